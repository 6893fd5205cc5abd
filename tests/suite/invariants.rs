//! What holds after any sequence of calls, outside events and jumps of time, under every clock.

use std::collections::BTreeMap;

use emr_sim_simulator::{Fault, FaultKind, Operation};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    moves::{Played, moves},
    support::{Core, every_clock, items, launch_request, seeded},
};

/// Asserts that each group and fleet counts exactly the instances that are listed as running.
fn assert_counts_agree(cluster: &Value) {
    let running_in = |id_member: &str, set: &Value| {
        let instances = items(&cluster["ListInstances"]).iter();
        let members = instances.filter(|instance| instance[id_member] == set["Id"]);
        members.filter(|member| is_running(member)).count() as u64
    };
    for group in items(&cluster["ListInstanceGroups"]) {
        let running = running_in("InstanceGroupId", group);
        assert_eq!(group["RunningInstanceCount"], running, "{cluster:#}");
    }
    for fleet in items(&cluster["ListInstanceFleets"]) {
        if is_running(fleet) {
            let on_demand = fleet["ProvisionedOnDemandCapacity"].as_u64().unwrap();
            let spot = fleet["ProvisionedSpotCapacity"].as_u64().unwrap();
            let running = running_in("InstanceFleetId", fleet);
            assert_eq!(on_demand + spot, running, "{cluster:#}");
        }
    }
}

fn is_running(resource: &Value) -> bool {
    resource["Status"]["State"] == "RUNNING"
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn refusals_and_ended_clusters_change_nothing_and_counts_agree(
        moves in moves(),
        clock in every_clock(),
    ) {
        let mut core = Core::with_clock(clock);
        let mut ended_clusters = BTreeMap::new();
        let mut before = core.everything();
        for next in &moves {
            let played = next.play(&mut core);
            let after = core.everything();
            if played == Played::Refused {
                prop_assert!(after == before, "{next:?} was refused, and changed something");
            }
            for cluster in items(&after["clusters"]) {
                assert_counts_agree(cluster);
                let described = &cluster["DescribeCluster"]["Cluster"];
                if described["Status"]["State"].as_str().unwrap().starts_with("TERMINATED") {
                    let id = described["Id"].to_string();
                    let at_its_end = ended_clusters.entry(id).or_insert(cluster.clone());
                    prop_assert_eq!(&*at_its_end, cluster);
                }
            }
            before = after;
        }
    }

    #[test]
    fn one_long_jump_equals_many_short_ones(
        moves in moves(),
        clock in every_clock(),
        stride in 7..200u64,
    ) {
        let mut long = Core::with_clock(clock);
        let mut short = Core::with_clock(clock);
        for next in &moves {
            prop_assert_eq!(next.play(&mut long), next.play_in_strides(&mut short, stride));
        }
        prop_assert_eq!(long.everything(), short.everything());
    }

    #[test]
    fn walking_the_pages_gives_each_item_once(
        moves in moves(),
        clock in every_clock(),
        page_size in 1..4u32,
    ) {
        let mut core = Core::with_clock(clock);
        for next in &moves {
            next.play(&mut core);
        }
        let whole = core.everything();

        let mut short_pages = Fault::once(Operation::ListClusters, FaultKind::ShortPage);
        short_pages.operation = None;
        short_pages.times = None;
        short_pages.page_size = Some(page_size);
        core.add_fault(short_pages).unwrap();
        prop_assert_eq!(core.everything(), whole);
    }
}

#[test]
fn a_fault_for_one_cluster_hits_a_call_that_names_only_its_group() {
    let mut core = Core::new();
    let clusters = ["hit", "spared"].map(|name| core.call("RunJobFlow", &launch_request(name)));
    core.advance(600);
    let fault = "{fault: throttle, operation: ModifyInstanceGroups, cluster: hit}";
    core.add_fault(fault.parse().unwrap()).unwrap();

    let errors = clusters.map(|launched| {
        let groups = core.list(
            "ListInstanceGroups",
            json!({"ClusterId": launched["JobFlowId"]}),
        );
        let request = json!({"InstanceGroups": [{"InstanceGroupId": groups[0]["Id"]}]});
        core.call("ModifyInstanceGroups", &request)["__type"].clone()
    });

    assert_eq!(errors, [json!("ThrottlingException"), json!(null)]);
}
