//! Works a launch out from what reads show of its cluster.
//!
//! Most members have the same name in both. These functions add those that differ, and the API
//! model then drops all that a request cannot hold.

use serde_json::{Map, Value, json};

/// The members of `Ec2InstanceAttributes` that a launch has in `Instances`, under the same name.
const EC2_MEMBERS: [&str; 7] = [
    "Ec2KeyName",
    "Ec2SubnetId",
    "EmrManagedMasterSecurityGroup",
    "EmrManagedSlaveSecurityGroup",
    "ServiceAccessSecurityGroup",
    "AdditionalMasterSecurityGroups",
    "AdditionalSlaveSecurityGroups",
];

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter(|item| item.is_object())
}

/// Returns a request that would have launched this cluster. What is not shown is null.
pub(super) fn launch(described: &Map<String, Value>) -> Value {
    let cluster = Value::Object(described.clone());
    let mut launch = cluster.clone();
    launch["JobFlowRole"] = cluster["Ec2InstanceAttributes"]["IamInstanceProfile"].clone();
    launch["PlacementGroupConfigs"] = cluster["PlacementGroups"].clone();
    launch["Instances"] = instances(&cluster);
    launch["BootstrapActions"] = items(&cluster["BootstrapActions"])
        .map(bootstrap_action)
        .collect();
    launch["Applications"] = items(&cluster["Applications"])
        .map(|application| json!({"Name": application["Name"]}))
        .collect();
    if cluster["ReleaseLabel"].is_null() && cluster["RunningAmiVersion"].is_string() {
        launch["AmiVersion"] = cluster["RunningAmiVersion"].clone();
        launch["Applications"] = Value::Null;
    }
    // EMR fills these in, and naming them adds nothing.
    launch["OSReleaseLabel"] = Value::Null;
    launch["VisibleToAllUsers"] = Value::Null;
    launch
}

fn instances(cluster: &Value) -> Value {
    let ec2 = &cluster["Ec2InstanceAttributes"];
    let mut instances = json!({
        "KeepJobFlowAliveWhenNoSteps": cluster["AutoTerminate"].as_bool().map(|ends| !ends),
        "TerminationProtected": cluster["TerminationProtected"],
        "UnhealthyNodeReplacement": cluster["UnhealthyNodeReplacement"],
        "InstanceGroups": items(&cluster["InstanceGroups"]).map(group).collect::<Value>(),
        "InstanceFleets": items(&cluster["InstanceFleets"]).map(fleet).collect::<Value>(),
    });
    for member in EC2_MEMBERS {
        instances[member] = ec2[member].clone();
    }
    if ec2["Ec2SubnetId"].is_null() {
        instances["Placement"] = json!({"AvailabilityZone": ec2["Ec2AvailabilityZone"]});
    }
    instances
}

fn bootstrap_action(shown: &Value) -> Value {
    let script = json!({"Path": shown["ScriptPath"], "Args": shown["Args"]});
    json!({"Name": shown["Name"], "ScriptBootstrapAction": script})
}

/// A group that has been drained since was launched with at least one instance.
fn group(shown: &Value) -> Value {
    let mut group = with_volumes(shown);
    group["InstanceRole"] = shown["InstanceGroupType"].clone();
    group["InstanceCount"] = shown["RequestedInstanceCount"]
        .as_u64()
        .unwrap_or(1)
        .max(1)
        .into();
    group
}

fn fleet(shown: &Value) -> Value {
    let mut fleet = shown.clone();
    fleet["InstanceTypeConfigs"] = items(&shown["InstanceTypeSpecifications"])
        .map(with_volumes)
        .collect();
    fleet
}

fn with_volumes(shown: &Value) -> Value {
    let devices: Value = items(&shown["EbsBlockDevices"]).cloned().collect();
    let mut config = shown.clone();
    config["EbsConfiguration"] =
        json!({"EbsBlockDeviceConfigs": devices, "EbsOptimized": shown["EbsOptimized"]});
    // The CLI shows this in place of a spot group's missing bid, and EMR refuses it.
    if shown["BidPrice"] == "OnDemandPrice" {
        config["BidPrice"] = Value::Null;
    }
    config
}

/// Returns the `StepConfig` of a step, if the read shows what it ran.
pub(super) fn step(shown: &Value) -> Option<Value> {
    let config = &shown["Config"];
    config["Jar"].as_str()?;
    Some(json!({
        "Name": shown["Name"].as_str().unwrap_or("job"),
        "ActionOnFailure": shown["ActionOnFailure"],
        "HadoopJarStep": {
            "Jar": config["Jar"],
            "MainClass": config["MainClass"],
            "Args": config["Args"],
        },
    }))
}
