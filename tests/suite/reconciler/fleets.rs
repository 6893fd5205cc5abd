//! A fleet's type loses its last configuration, under either reading of AWS's guide.

use aws_smithy_runtime_api::client::interceptors::context::BeforeTransmitInterceptorContextMut;
use emr_sim_client::{Reconciler, Spec};
use emr_sim_scenarios::{
    Operation, TestEmr,
    aws_sdk_emr::{
        Client,
        config::{ConfigBag, Intercept, RuntimeComponents},
        error::BoxError,
    },
};
use serde_json::{Value, json};

use crate::support::{block_on, items, manual};

fn configurations() -> Value {
    json!([{"Classification": "yarn-site", "Properties": {"a": "1"}}])
}

fn spec(configurations: Value) -> Spec {
    let configured = json!({"instance_type": "m5.xlarge", "configurations": configurations});
    let spec = json!({
        "name": "etl",
        "release_label": "emr-7.2.0",
        "service_role": "service",
        "instance_profile": "profile",
        "master": {"instance_type_configs": [{"instance_type": "m5.xlarge"}]},
        "core": {"instance_type_configs": [configured]},
    });
    spec.to_string().parse().unwrap()
}

/// Makes the simulator an EMR in which a type that is sent with no configuration keeps its own.
#[derive(Debug)]
struct KeepsConfigurations;

impl Intercept for KeepsConfigurations {
    fn name(&self) -> &'static str {
        "KeepsConfigurations"
    }

    fn modify_before_transmit(
        &self,
        context: &mut BeforeTransmitInterceptorContextMut,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let body = context.request_mut().body_mut();
        let mut request: Value = serde_json::from_slice(body.bytes().unwrap())?;
        if let Some(config) = request.pointer_mut("/InstanceFleet/InstanceTypeConfigs/0")
            && config["Configurations"][0].is_null()
        {
            config["Configurations"] = configurations();
            *body = request.to_string().into();
        }
        Ok(())
    }
}

/// Returns the configurations that the core fleet is left with.
fn remove_the_configuration(emr: &TestEmr, client: &Client) -> Value {
    let reconciler = Reconciler::new(client);
    let bare = spec(json!([]));
    block_on(async {
        reconciler.apply(&spec(configurations())).await.unwrap();
        reconciler.apply(&bare).await.unwrap();
        assert!(reconciler.plan(&bare).await.unwrap().is_empty());
    });
    let last_read = emr.calls(Operation::ListInstanceFleets).pop().unwrap();
    let fleets = items(&last_read.response["InstanceFleets"]);
    fleets[1]["InstanceTypeSpecifications"][0]["Configurations"].clone()
}

#[test]
fn the_last_configuration_goes_with_an_empty_list() {
    let emr = TestEmr::with(manual(), "us-east-1");

    let left = remove_the_configuration(&emr, emr.client());

    assert_eq!(left[0], Value::Null);
    let [change] = &emr.calls(Operation::ModifyInstanceFleet)[..] else {
        panic!("{}", emr.last_calls());
    };
    let sent = &change.request["InstanceFleet"]["InstanceTypeConfigs"][0];
    assert_eq!(sent["Configurations"], json!([]));
}

#[test]
fn where_an_empty_list_changes_nothing_the_classification_is_emptied() {
    let emr = TestEmr::with(manual(), "us-east-1");
    let config = emr.client().config().to_builder();
    let client = Client::from_conf(config.interceptor(KeepsConfigurations).build());

    let left = remove_the_configuration(&emr, &client);

    assert_eq!(
        left,
        json!([{"Classification": "yarn-site", "Properties": {}}])
    );
}
