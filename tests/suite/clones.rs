//! The simulator accepts what it gives out, so that a client can clone a cluster.

use emr_sim_simulator::{Clock, Request};
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use crate::support::{Core, fleet, group, items, launch_request, seeded};

fn call_in(core: &mut Core, region: &str, operation: &str, request: &Value) -> Value {
    let target = format!("ElasticMapReduce.{operation}");
    let signature = format!("Credential=key/20260101/{region}/elasticmapreduce/aws4_request");
    let header = |name: &str| match name {
        "x-amz-target" => Some(target.as_str()),
        "authorization" => Some(signature.as_str()),
        _ => None,
    };
    let reply = core
        .0
        .handle(&Request::new(header, request.to_string().as_bytes()));
    let answer: Value = serde_json::from_slice(&reply.body).unwrap();
    assert_eq!(reply.status, 200, "{region} {request}: {answer}");
    answer
}

fn with_volumes(shown: &Value) -> Value {
    let mut config = shown.clone();
    config["EbsConfiguration"] = json!({
        "EbsBlockDeviceConfigs": shown["EbsBlockDevices"],
        "EbsOptimized": shown["EbsOptimized"],
    });
    config
}

/// Returns a launch that holds every value that reads give of a cluster, each as it was given.
fn clone_of(core: &mut Core, id: &Value) -> Value {
    let cluster = core.call("DescribeCluster", &json!({"ClusterId": id}))["Cluster"].take();
    let ec2 = &cluster["Ec2InstanceAttributes"];
    let mut instances = ec2.clone();
    instances["Ec2SubnetIds"] = ec2["RequestedEc2SubnetIds"].clone();
    instances["Placement"] = json!({"AvailabilityZone": ec2["Ec2AvailabilityZone"]});
    instances["KeepJobFlowAliveWhenNoSteps"] = json!(cluster["AutoTerminate"] == false);
    instances["TerminationProtected"] = cluster["TerminationProtected"].clone();
    instances["UnhealthyNodeReplacement"] = cluster["UnhealthyNodeReplacement"].clone();

    let mut groups = core.list("ListInstanceGroups", json!({"ClusterId": id}));
    for group in &mut groups {
        *group = with_volumes(group);
        group["InstanceRole"] = group["InstanceGroupType"].clone();
        group["InstanceCount"] = group["RequestedInstanceCount"].clone();
    }
    let mut fleets = core.list("ListInstanceFleets", json!({"ClusterId": id}));
    for fleet in &mut fleets {
        let types = items(&fleet["InstanceTypeSpecifications"])
            .iter()
            .map(with_volumes);
        fleet["InstanceTypeConfigs"] = types.collect();
    }
    instances["InstanceGroups"] = groups.into();
    instances["InstanceFleets"] = fleets.into();

    let mut launch = cluster.clone();
    launch["JobFlowRole"] = ec2["IamInstanceProfile"].clone();
    launch["PlacementGroupConfigs"] = cluster["PlacementGroups"].clone();
    launch["Instances"] = instances;
    launch
}

/// Leaves out what differs between two clusters that are set up alike.
fn settings(mut value: Value) -> Value {
    if let Value::Object(members) = &mut value {
        for own in [
            "Id",
            "ClusterArn",
            "Status",
            "RequestedEc2AvailabilityZones",
        ] {
            members.remove(own);
        }
        for member in members.values_mut() {
            *member = settings(member.take());
        }
    }
    if let Value::Array(list) = value {
        return list.into_iter().map(settings).collect();
    }
    value
}

fn options() -> Vec<(&'static str, Value)> {
    let properties = json!({"javax.jdo.option.ConnectionPassword": "secret"});
    vec![
        ("LogUri", json!("s3://logs/emr")),
        ("Applications", json!([{"Name": "spark"}, {"Name": "Hive"}])),
        (
            "Configurations",
            json!([{"Classification": "hive-site", "Properties": properties}]),
        ),
        ("CustomAmiId", json!("ami-0123456789abcdef0")),
        (
            "KerberosAttributes",
            json!({"Realm": "A", "KdcAdminPassword": "b"}),
        ),
        ("Tags", json!([{"Key": "team"}])),
        ("EbsRootVolumeSize", json!(20)),
        ("StepConcurrencyLevel", json!(3)),
    ]
}

fn node_sets() -> Vec<(&'static str, Value)> {
    let mut spot_group = group("TASK", 2);
    spot_group["Market"] = json!("SPOT");
    spot_group["InstanceType"] = json!("r5.24xlarge");
    let mut with_strategies = fleet("CORE", 1, 1);
    with_strategies["InstanceTypeConfigs"][0]["Priority"] = json!(1);
    with_strategies["LaunchSpecifications"] = json!({
        "OnDemandSpecification": {"AllocationStrategy": "prioritized"},
        "SpotSpecification": {
            "TimeoutAction": "TERMINATE_CLUSTER",
            "TimeoutDurationMinutes": 5,
            "AllocationStrategy": "price-capacity-optimized",
        },
    });
    with_strategies["ResizeSpecifications"] =
        json!({"OnDemandResizeSpecification": {"AllocationStrategy": "lowest-price"}});
    vec![
        ("InstanceGroups", json!([group("MASTER", 1)])),
        (
            "InstanceGroups",
            json!([group("MASTER", 1), group("CORE", 2), spot_group]),
        ),
        (
            "InstanceFleets",
            json!([
                fleet("MASTER", 0, 1),
                fleet("CORE", 2, 0),
                fleet("TASK", 0, 0)
            ]),
        ),
        (
            "InstanceFleets",
            json!([fleet("MASTER", 1, 0), with_strategies]),
        ),
    ]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_cluster_can_be_launched_again_from_what_reads_show_of_it(
        release in select(&["emr-5.30.0", "emr-5.36.2", "emr-6.15.0", "emr-7.14.0"]),
        options in prop::sample::subsequence(options(), 0..=8),
        (kind, sets) in select(node_sets()),
        subnet in prop::option::of(Just("subnet-0123456789abcdef0")),
    ) {
        let mut request = launch_request("original");
        request["ReleaseLabel"] = json!(release);
        request["Instances"] = json!({kind: sets, "Ec2SubnetId": subnet});
        for (member, value) in options {
            request[member] = value;
        }
        let mut core = Core::with_clock(Clock::Manual);
        let original = call_in(&mut core, "us-east-1", "RunJobFlow", &request)["JobFlowId"].take();

        let copied = clone_of(&mut core, &original);
        let clone = call_in(&mut core, "us-east-1", "RunJobFlow", &copied)["JobFlowId"].take();

        prop_assert_eq!(settings(clone_of(&mut core, &clone)), settings(copied));
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn every_listed_instance_type_can_be_launched(
        region in select(&["us-east-1", "us-east-2", "eu-west-3", "me-south-1", "us-gov-west-1"]),
        release: prop::sample::Index,
    ) {
        let mut core = Core::with_clock(Clock::Manual);
        let labels = call_in(&mut core, region, "ListReleaseLabels", &json!({}));
        let label = release.get(items(&labels["ReleaseLabels"]));
        let mut listing = json!({"ReleaseLabel": label});
        let mut launched = 0;
        loop {
            let page = call_in(&mut core, region, "ListSupportedInstanceTypes", &listing);
            for listed in items(&page["SupportedInstanceTypes"]) {
                let mut request = launch_request("listed");
                request["ReleaseLabel"] = label.clone();
                request["Instances"] =
                    json!({"MasterInstanceType": listed["Type"], "InstanceCount": 1});
                call_in(&mut core, region, "RunJobFlow", &request);
                launched += 1;
            }
            let Some(marker) = page.get("Marker") else { break };
            listing["Marker"] = marker.clone();
        }

        core.advance(60);
        let failed = json!({"ClusterStates": ["TERMINATING", "TERMINATED_WITH_ERRORS"]});
        let listing = call_in(&mut core, region, "ListClusters", &failed);
        prop_assert_eq!(&listing["Clusters"], &json!([]));
        prop_assert!(launched > 20);
    }
}
