//! Every operation, through aws-sdk-emr.

use std::{collections::BTreeSet, error::Error, time::Duration};

use emr_sim_scenarios::{
    Journal, TestEmr,
    aws_sdk_emr::{Client, types::*},
    format::load,
    run::Options,
};
use serde_json::json;

use crate::{
    model,
    support::{Core, block_on, manual},
};

type Done<T = ()> = Result<T, Box<dyn Error>>;

const ROLE: &str = "arn:aws:iam::123456789012:role/analyst";
const POLICY: &str = "arn:aws:iam::123456789012:policy/analyst";

fn group(role: InstanceRoleType) -> InstanceGroupConfig {
    InstanceGroupConfig::builder()
        .instance_role(role)
        .instance_type("m5.xlarge")
        .instance_count(1)
        .build()
}

fn fleet(role: InstanceFleetType) -> InstanceFleetConfig {
    let kind = InstanceTypeConfig::builder()
        .instance_type("m5.xlarge")
        .build();
    InstanceFleetConfig::builder()
        .instance_fleet_type(role)
        .target_on_demand_capacity(1)
        .instance_type_configs(kind)
        .build()
}

/// A cluster that is ready, and its ARN.
async fn launch(emr: &TestEmr, release: &str, fleets: bool) -> Done<(String, String)> {
    let nodes = JobFlowInstancesConfig::builder().keep_job_flow_alive_when_no_steps(true);
    let nodes = match fleets {
        true => nodes
            .instance_fleets(fleet(InstanceFleetType::Master))
            .instance_fleets(fleet(InstanceFleetType::Core)),
        false => nodes
            .instance_groups(group(InstanceRoleType::Master))
            .instance_groups(group(InstanceRoleType::Core)),
    };
    let request = emr
        .client()
        .run_job_flow()
        .name("tour")
        .release_label(release)
        .instances(nodes.build());
    let request = request
        .service_role("service")
        .job_flow_role("profile")
        .auto_scaling_role("scaling");
    let request = request.applications(Application::builder().name("Spark").build());
    let sessions = release.contains("spark");
    let request = request.set_security_configuration(sessions.then(|| "runtime-roles".into()));
    let launched = request.session_enabled(sessions).send().await?;
    emr.advance(Duration::from_secs(600));
    Ok((launched.job_flow_id.unwrap(), launched.cluster_arn.unwrap()))
}

async fn settings(sdk: &Client, id: &str) -> Done {
    sdk.describe_cluster().cluster_id(id).send().await?;
    sdk.list_clusters().send().await?;
    sdk.list_bootstrap_actions().cluster_id(id).send().await?;
    sdk.list_instances().cluster_id(id).send().await?;
    sdk.modify_cluster()
        .cluster_id(id)
        .step_concurrency_level(2)
        .send()
        .await?;
    sdk.add_tags()
        .resource_id(id)
        .tags(Tag::builder().key("team").value("data").build())
        .send()
        .await?;
    sdk.remove_tags()
        .resource_id(id)
        .tag_keys("team")
        .send()
        .await?;
    sdk.set_termination_protection()
        .job_flow_ids(id)
        .termination_protected(false)
        .send()
        .await?;
    sdk.set_keep_job_flow_alive_when_no_steps()
        .job_flow_ids(id)
        .keep_job_flow_alive_when_no_steps(true)
        .send()
        .await?;
    sdk.set_unhealthy_node_replacement()
        .job_flow_ids(id)
        .unhealthy_node_replacement(true)
        .send()
        .await?;
    sdk.set_visible_to_all_users()
        .job_flow_ids(id)
        .visible_to_all_users(true)
        .send()
        .await?;
    let idle = AutoTerminationPolicy::builder().idle_timeout(3600).build();
    sdk.put_auto_termination_policy()
        .cluster_id(id)
        .auto_termination_policy(idle)
        .send()
        .await?;
    sdk.get_auto_termination_policy()
        .cluster_id(id)
        .send()
        .await?;
    sdk.remove_auto_termination_policy()
        .cluster_id(id)
        .send()
        .await?;
    Ok(())
}

async fn steps(sdk: &Client, id: &str) -> Done {
    let step = StepConfig::builder()
        .name("job")
        .hadoop_jar_step(HadoopJarStepConfig::builder().jar("job.jar").build());
    let added = sdk
        .add_job_flow_steps()
        .job_flow_id(id)
        .steps(step.action_on_failure(ActionOnFailure::Continue).build());
    let step = added.send().await?.step_ids.unwrap().remove(0);
    sdk.describe_step()
        .cluster_id(id)
        .step_id(&step)
        .send()
        .await?;
    sdk.cancel_steps()
        .cluster_id(id)
        .step_ids(step)
        .send()
        .await?;
    sdk.list_steps().cluster_id(id).send().await?;
    Ok(())
}

async fn groups(emr: &TestEmr, id: &str) -> Done {
    let sdk = emr.client();
    let added = sdk
        .add_instance_groups()
        .job_flow_id(id)
        .instance_groups(group(InstanceRoleType::Task))
        .send()
        .await?;
    let task = &added.instance_group_ids()[0];
    emr.advance(Duration::from_secs(600));
    let resize = InstanceGroupModifyConfig::builder()
        .instance_group_id(task)
        .instance_count(2)
        .build();
    sdk.modify_instance_groups()
        .instance_groups(resize)
        .send()
        .await?;

    let alarm = CloudWatchAlarmDefinition::builder()
        .metric_name("AppsPending")
        .period(300)
        .threshold(1.0);
    let alarm = alarm
        .comparison_operator(ComparisonOperator::GreaterThan)
        .build();
    let grow = SimpleScalingPolicyConfiguration::builder()
        .scaling_adjustment(1)
        .build();
    let rule = ScalingRule::builder().name("grow");
    let rule = rule.action(
        ScalingAction::builder()
            .simple_scaling_policy_configuration(grow)
            .build(),
    );
    let rule = rule
        .trigger(
            ScalingTrigger::builder()
                .cloud_watch_alarm_definition(alarm)
                .build(),
        )
        .build();
    let range = ScalingConstraints::builder()
        .min_capacity(1)
        .max_capacity(4)
        .build();
    let policy = AutoScalingPolicy::builder()
        .constraints(range)
        .rules(rule)
        .build();
    sdk.put_auto_scaling_policy()
        .cluster_id(id)
        .instance_group_id(task)
        .auto_scaling_policy(policy)
        .send()
        .await?;
    sdk.list_instance_groups().cluster_id(id).send().await?;
    sdk.remove_auto_scaling_policy()
        .cluster_id(id)
        .instance_group_id(task)
        .send()
        .await?;
    Ok(())
}

async fn fleets(emr: &TestEmr) -> Done {
    let sdk = emr.client();
    let (id, _) = &launch(emr, "emr-7.2.0", true).await?;
    let added = sdk
        .add_instance_fleet()
        .cluster_id(id)
        .instance_fleet(fleet(InstanceFleetType::Task))
        .send()
        .await?;
    emr.advance(Duration::from_secs(600));
    let resize =
        InstanceFleetModifyConfig::builder().set_instance_fleet_id(added.instance_fleet_id);
    let resize = resize
        .target_on_demand_capacity(2)
        .target_spot_capacity(0)
        .build();
    sdk.modify_instance_fleet()
        .cluster_id(id)
        .instance_fleet(resize)
        .send()
        .await?;
    sdk.list_instance_fleets().cluster_id(id).send().await?;
    let limits = ComputeLimits::builder().unit_type(ComputeLimitsUnitType::InstanceFleetUnits);
    let limits = limits
        .minimum_capacity_units(1)
        .maximum_capacity_units(4)
        .build();
    let policy = ManagedScalingPolicy::builder()
        .compute_limits(limits)
        .build();
    sdk.put_managed_scaling_policy()
        .cluster_id(id)
        .managed_scaling_policy(policy)
        .send()
        .await?;
    sdk.get_managed_scaling_policy()
        .cluster_id(id)
        .send()
        .await?;
    sdk.remove_managed_scaling_policy()
        .cluster_id(id)
        .send()
        .await?;
    Ok(())
}

async fn interactive(emr: &TestEmr) -> Done {
    let certificates =
        json!({"CertificateProviderType": "PEM", "S3Object": "s3://keys/certificates.zip"});
    let roles = json!({
        "AuthorizationConfiguration": {
            "IAMConfiguration": {"EnableApplicationScopedIAMRole": true},
        },
        "EncryptionConfiguration": {
            "EnableAtRestEncryption": false, "EnableInTransitEncryption": true,
            "InTransitEncryptionConfiguration": {"TLSCertificateConfiguration": certificates},
        },
    });
    let create = emr
        .client()
        .create_security_configuration()
        .name("runtime-roles");
    create
        .security_configuration(roles.to_string())
        .send()
        .await?;
    let sdk = emr.client();
    let (id, arn) = &launch(emr, "emr-spark-8.0.0", false).await?;
    let session = &sdk
        .start_session()
        .cluster_id(id)
        .name("work")
        .send()
        .await?
        .id
        .unwrap();
    let ui = &sdk
        .create_persistent_app_ui()
        .target_resource_arn(arn)
        .send()
        .await?
        .persistent_app_ui_id
        .unwrap();
    emr.advance(Duration::from_secs(600));
    sdk.get_session()
        .cluster_id(id)
        .session_id(session)
        .send()
        .await?;
    sdk.get_session_endpoint()
        .cluster_id(id)
        .session_id(session)
        .send()
        .await?;
    sdk.list_sessions().cluster_id(id).send().await?;
    sdk.terminate_session()
        .cluster_id(id)
        .session_id(session)
        .send()
        .await?;
    sdk.describe_persistent_app_ui()
        .persistent_app_ui_id(ui)
        .send()
        .await?;
    let url = sdk
        .get_persistent_app_ui_presigned_url()
        .persistent_app_ui_type(PersistentAppUiType::Shs);
    url.persistent_app_ui_id(ui).send().await?;
    sdk.get_on_cluster_app_ui_presigned_url()
        .cluster_id(id)
        .send()
        .await?;
    sdk.get_cluster_session_credentials()
        .cluster_id(id)
        .execution_role_arn(ROLE)
        .send()
        .await?;

    let start = sdk
        .start_notebook_execution()
        .editor_id("e-1")
        .relative_path("a.ipynb")
        .service_role("notebooks");
    let start = start.execution_engine(ExecutionEngineConfig::builder().id(id).build());
    let notebook = &start.send().await?.notebook_execution_id.unwrap();
    sdk.describe_notebook_execution()
        .notebook_execution_id(notebook)
        .send()
        .await?;
    sdk.stop_notebook_execution()
        .notebook_execution_id(notebook)
        .send()
        .await?;
    sdk.list_notebook_executions().send().await?;
    Ok(())
}

async fn studios(sdk: &Client) -> Done {
    let create = sdk
        .create_studio()
        .name("lab")
        .auth_mode(AuthMode::Sso)
        .service_role(ROLE)
        .user_role(ROLE);
    let create = create
        .vpc_id("vpc-00000000000000001")
        .subnet_ids("subnet-0000000000000000a");
    let create = create
        .workspace_security_group_id("sg-00000000000000001")
        .engine_security_group_id("sg-00000000000000002");
    let id = &create
        .default_s3_location("s3://lab/")
        .send()
        .await?
        .studio_id
        .unwrap();
    sdk.update_studio()
        .studio_id(id)
        .description("For analysts")
        .send()
        .await?;
    sdk.describe_studio().studio_id(id).send().await?;
    sdk.list_studios().send().await?;
    macro_rules! mapping {
        ($operation:ident) => {
            sdk.$operation()
                .studio_id(id)
                .identity_name("analyst")
                .identity_type(IdentityType::User)
        };
    }
    mapping!(create_studio_session_mapping)
        .session_policy_arn(POLICY)
        .send()
        .await?;
    mapping!(update_studio_session_mapping)
        .session_policy_arn(POLICY)
        .send()
        .await?;
    mapping!(get_studio_session_mapping).send().await?;
    sdk.list_studio_session_mappings()
        .studio_id(id)
        .send()
        .await?;
    mapping!(delete_studio_session_mapping).send().await?;
    sdk.delete_studio().studio_id(id).send().await?;
    Ok(())
}

async fn account(sdk: &Client) -> Done {
    let imds =
        r#"{"InstanceMetadataServiceConfiguration": {"MinimumInstanceMetadataServiceVersion": 2}}"#;
    sdk.create_security_configuration()
        .name("imds")
        .security_configuration(imds)
        .send()
        .await?;
    sdk.describe_security_configuration()
        .name("imds")
        .send()
        .await?;
    sdk.list_security_configurations().send().await?;
    sdk.delete_security_configuration()
        .name("imds")
        .send()
        .await?;
    let access = BlockPublicAccessConfiguration::builder()
        .block_public_security_group_rules(true)
        .build();
    sdk.put_block_public_access_configuration()
        .block_public_access_configuration(access)
        .send()
        .await?;
    sdk.get_block_public_access_configuration().send().await?;
    sdk.list_release_labels().send().await?;
    sdk.describe_release_label()
        .release_label("emr-7.2.0")
        .send()
        .await?;
    sdk.list_supported_instance_types()
        .release_label("emr-7.2.0")
        .send()
        .await?;
    #[allow(deprecated)]
    sdk.describe_job_flows()
        .send()
        .await
        .expect_err("AWS has retired it");
    Ok(())
}

/// The journal of a call of each operation that the SDK has, and that of the two that it lacks.
pub(crate) fn tour() -> [Journal; 2] {
    let emr = TestEmr::with(manual(), "us-east-1");
    let done: Done = block_on(async {
        let sdk = emr.client();
        let (id, _) = &launch(&emr, "emr-7.2.0", false).await?;
        Box::pin(settings(sdk, id)).await?;
        Box::pin(steps(sdk, id)).await?;
        Box::pin(groups(&emr, id)).await?;
        sdk.terminate_job_flows().job_flow_ids(id).send().await?;
        Box::pin(fleets(&emr)).await?;
        Box::pin(interactive(&emr)).await?;
        Box::pin(studios(sdk)).await?;
        Box::pin(account(sdk)).await
    });
    done.unwrap();

    let mut core = Core::new();
    let tables = json!({"Platforms": [{"Platform": "EMR_EC2", "SystemTables": {"Mode": "ALL"}}]});
    core.call("PutSystemTablesConfiguration", &tables);
    core.call(
        "GetSystemTablesConfiguration",
        &json!({"Platform": "EMR_EC2"}),
    );
    [emr.journal(), core.journal()]
}

fn violations(journals: &[Journal]) -> BTreeSet<String> {
    let calls = journals
        .iter()
        .flat_map(Journal::calls)
        .map(|(_, call)| call);
    let answered = calls
        .filter(|call| call.succeeded() && model::operations().contains(&call.operation.as_str()));
    answered
        .flat_map(|call| model::violations(&call.operation, &call.response))
        .collect()
}

#[test]
fn all_67_are_called_and_answer_as_the_model_says() {
    let journals = tour();
    let calls = || {
        journals
            .iter()
            .flat_map(Journal::calls)
            .map(|(_, call)| call)
    };

    let called: BTreeSet<&str> = calls().map(|call| call.operation.as_str()).collect();
    assert_eq!(called, model::operations().into_iter().collect());
    assert_eq!(called.len(), 67);
    let refused: Vec<_> = calls()
        .filter(|call| !call.succeeded())
        .map(|call| &call.operation)
        .collect();
    assert_eq!(refused, ["DescribeJobFlows"]);
    assert_eq!(violations(&journals), BTreeSet::new());
}

#[test]
fn every_answer_in_the_conformance_cases_is_as_the_model_says() {
    let options = Options {
        keep_recording: true,
        ..Options::default()
    };
    let cases = load(&["scenarios/conformance".into()]).unwrap();
    let journals: Vec<_> = cases
        .iter()
        .map(|case| case.run(&options).recording.unwrap().to_journal())
        .collect();
    assert_eq!(violations(&journals), BTreeSet::new());
}
