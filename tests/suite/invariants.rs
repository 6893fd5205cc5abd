//! What holds after any sequence of calls, outside events and jumps of time.

use std::collections::{BTreeMap, BTreeSet};

use emr_sim_simulator::{AccountId, Event, EventKind, Fault, FaultKind, Operation, journal::What};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Core, group, launch_request, seeded, step};

#[derive(Debug, Clone)]
enum Move {
    /// Which call, on which cluster, and a small number for it to use.
    Call(u8, usize, u32),
    Event(EventKind),
    Jump(u64),
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use EventKind::*;
    let one = prop_oneof![
        12 => (0..14u8, 0..3usize, 0..4u32).prop_map(|(call, cluster, number)| Move::Call(call, cluster, number)),
        1 => prop::sample::select(vec![Terminate, ReclaimSpot, LoseCoreNode, LoseMaster, FailStep]).prop_map(Move::Event),
        6 => prop_oneof![1..120u64, 120..900u64, 900..5000u64].prop_map(Move::Jump),
    ];
    prop::collection::vec(one, 1..40).prop_map(|rest| [vec![Move::Call(0, 0, 0)], rest].concat())
}

fn fleet(role: &str, on_demand: u32, spot: u32) -> Value {
    json!({"InstanceFleetType": role, "TargetOnDemandCapacity": on_demand, "TargetSpotCapacity": spot, "InstanceTypeConfigs": [{"InstanceType": "m5.xlarge"}]})
}

fn launch(kind: u32) -> Value {
    let mut request = launch_request("random");
    match kind {
        1 => request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = json!(false),
        2 => {
            request["BootstrapActions"] =
                json!([{"Name": "setup", "ScriptBootstrapAction": {"Path": "s3://scripts/a.sh"}}])
        }
        3 => {
            request["Instances"] = json!({"KeepJobFlowAliveWhenNoSteps": true, "InstanceFleets": [fleet("MASTER", 1, 0), fleet("CORE", 1, 1)]})
        }
        _ => {}
    }
    request
}

fn request(core: &mut Core, call: u8, cluster: usize, number: u32) -> (&'static str, Value) {
    let pick = |items: Vec<Value>, at: usize| {
        items
            .get(at % items.len().max(1))
            .map_or(json!("none"), |it| it["Id"].clone())
    };
    let id = pick(core.list("ListClusters", json!({})), cluster);
    let mut part = |list| pick(core.list(list, json!({"ClusterId": id})), cluster + 1);
    let n = number as usize;
    match call {
        0 => ("RunJobFlow", launch(number)),
        1 => {
            let (script, action) = (
                ["true", "false", "sleep 700", "exit 2"][n],
                ["CONTINUE", "CANCEL_AND_WAIT", "TERMINATE_CLUSTER"][cluster],
            );
            (
                "AddJobFlowSteps",
                json!({"JobFlowId": id, "Steps": [step(script, action), step("true", "CONTINUE")]}),
            )
        }
        2 => (
            "CancelSteps",
            json!({"ClusterId": id, "StepIds": [part("ListSteps")]}),
        ),
        3 => {
            let mut task = group("TASK", number);
            task["Market"] = json!(["ON_DEMAND", "SPOT"][cluster % 2]);
            (
                "AddInstanceGroups",
                json!({"JobFlowId": id, "InstanceGroups": [task]}),
            )
        }
        4 => {
            let resize = |group: Value| json!({"InstanceGroupId": group, "InstanceCount": number});
            let unknown = (cluster == 2).then(|| resize(json!("ig-1")));
            (
                "ModifyInstanceGroups",
                json!({"InstanceGroups": ([Some(resize(part("ListInstanceGroups"))), unknown].iter().flatten().collect::<Vec<_>>())}),
            )
        }
        5 => {
            let configurations = json!([{"Classification": "core-site", "Properties": {"number": number.to_string()}}]);
            (
                "ModifyInstanceGroups",
                json!({"ClusterId": id, "InstanceGroups": [{"InstanceGroupId": part("ListInstanceGroups"), "Configurations": configurations}]}),
            )
        }
        6 => (
            "AddInstanceFleet",
            json!({"ClusterId": id, "InstanceFleet": fleet("TASK", number, 1)}),
        ),
        7 => {
            let resize = json!({"InstanceFleetId": part("ListInstanceFleets"), "TargetOnDemandCapacity": number, "TargetSpotCapacity": cluster});
            (
                "ModifyInstanceFleet",
                json!({"ClusterId": id, "InstanceFleet": resize}),
            )
        }
        8 => {
            let alarm = json!({"MetricName": "YARNMemoryAvailablePercentage", "ComparisonOperator": "GREATER_THAN", "Threshold": 75, "Period": 300});
            let rule = json!({"Name": "shrink", "Action": {"SimpleScalingPolicyConfiguration": {"ScalingAdjustment": -1}}, "Trigger": {"CloudWatchAlarmDefinition": alarm}});
            let policy =
                json!({"Constraints": {"MinCapacity": number, "MaxCapacity": 3}, "Rules": [rule]});
            (
                "PutAutoScalingPolicy",
                json!({"ClusterId": id, "InstanceGroupId": part("ListInstanceGroups"), "AutoScalingPolicy": policy}),
            )
        }
        9 => {
            let limits = json!({"UnitType": (["Instances", "InstanceFleetUnits"][cluster % 2]), "MinimumCapacityUnits": number + 1, "MaximumCapacityUnits": 6});
            (
                "PutManagedScalingPolicy",
                json!({"ClusterId": id, "ManagedScalingPolicy": {"ComputeLimits": limits}}),
            )
        }
        10 => (
            "PutAutoTerminationPolicy",
            json!({"ClusterId": id, "AutoTerminationPolicy": {"IdleTimeout": number * 600}}),
        ),
        11 => (
            "SetTerminationProtection",
            json!({"JobFlowIds": [id], "TerminationProtected": number > 1}),
        ),
        12 => (
            "ModifyCluster",
            json!({"ClusterId": id, "StepConcurrencyLevel": number}),
        ),
        _ => ("TerminateJobFlows", json!({"JobFlowIds": [id]})),
    }
}

/// Makes the move, with a jump cut into pieces of `stride`. True if it was a call that was refused.
fn play(core: &mut Core, next: &Move, stride: u64) -> bool {
    match *next {
        Move::Call(call, cluster, number) => {
            let (operation, request) = request(core, call, cluster, number);
            return core.send(operation, request.to_string().as_bytes()).0 != 200;
        }
        Move::Event(kind) => drop(core.0.add_event(AccountId::default(), Event::new(kind))),
        Move::Jump(seconds) => (0..seconds).step_by(stride as usize).for_each(|done| {
            core.advance(stride.min(seconds - done));
            core.0.next_due(AccountId::default());
        }),
    }
    false
}

/// The edges of the published diagrams, as resource, from and to.
fn published() -> BTreeSet<(&'static str, &'static str, &'static str)> {
    let titles = [
        ("Cluster", "cluster"),
        ("Group", "group"),
        ("Fleet", "fleet"),
        ("Instance", "instance"),
        ("Step", "step"),
        ("Scaling", "policy"),
    ];
    let mut edges = BTreeSet::new();
    for section in include_str!("../../docs/state-machines.md").split("\n## ") {
        let Some((_, resource)) = titles.iter().find(|(title, _)| section.starts_with(title))
        else {
            continue;
        };
        let arrows = section
            .lines()
            .filter_map(|line| line.trim().split(':').next()?.split_once(" --> "));
        edges.extend(arrows.map(|(from, to)| (*resource, from, to)));
    }
    edges
}

fn assert_counts_agree(cluster: &Value) {
    let instances = cluster["ListInstances"].as_array().unwrap();
    let running = |key: &str, set: &Value| {
        instances
            .iter()
            .filter(|it| it[key] == set["Id"] && it["Status"]["State"] == "RUNNING")
            .count() as u64
    };
    for group in cluster["ListInstanceGroups"].as_array().unwrap() {
        assert_eq!(
            group["RunningInstanceCount"],
            running("InstanceGroupId", group),
            "{cluster:#}"
        );
    }
    for fleet in cluster["ListInstanceFleets"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["Status"]["State"] == "RUNNING")
    {
        let provisioned = ["ProvisionedOnDemandCapacity", "ProvisionedSpotCapacity"]
            .map(|key| fleet[key].as_u64().unwrap());
        assert_eq!(
            provisioned[0] + provisioned[1],
            running("InstanceFleetId", fleet),
            "{cluster:#}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn refusals_and_ended_clusters_change_nothing_and_counts_agree(moves in moves()) {
        let (mut core, mut ended) = (Core::new(), BTreeMap::new());
        let mut before = core.everything();
        for next in &moves {
            let refused = play(&mut core, next, 10_000);
            let after = core.everything();
            prop_assert!(!refused || after == before, "{next:?} was refused, and changed something");
            for cluster in after["clusters"].as_array().unwrap() {
                assert_counts_agree(cluster);
                let described = &cluster["DescribeCluster"]["Cluster"];
                if described["Status"]["State"].as_str().unwrap().starts_with("TERMINATED") {
                    prop_assert_eq!(&*ended.entry(described["Id"].to_string()).or_insert(cluster.clone()), cluster);
                }
            }
            before = after;
        }
    }

    #[test]
    fn every_transition_is_in_the_published_machine(moves in moves()) {
        let (mut core, edges, mut states) = (Core::new(), published(), BTreeMap::new());
        moves.iter().for_each(|next| _ = play(&mut core, next, 10_000));
        for entry in core.0.journal(None).entries {
            let What::Change(change) = entry.what else { continue };
            let from = change.from.as_deref().unwrap_or("[*]");
            prop_assert!(edges.contains(&(change.resource.as_str(), from, change.to.as_str())), "{change:?}");
            let last = states.insert((change.resource.clone(), change.id.clone()), change.to.clone());
            prop_assert!(change.from.is_none() || last == change.from, "{change:?} after {last:?}");
        }
    }

    #[test]
    fn one_long_jump_equals_many_short_ones(moves in moves(), stride in 7..200u64) {
        let (mut long, mut short) = (Core::new(), Core::new());
        for next in &moves {
            prop_assert_eq!(play(&mut long, next, 10_000), play(&mut short, next, stride));
        }
        prop_assert_eq!(long.everything(), short.everything());
    }

    #[test]
    fn walking_the_pages_gives_each_item_once(moves in moves(), page_size in 1..4u32) {
        let mut core = Core::new();
        moves.iter().for_each(|next| _ = play(&mut core, next, 10_000));
        let whole = core.everything();
        let mut short = Fault::once(Operation::ListClusters, FaultKind::ShortPage);
        (short.operation, short.times, short.page_size) = (None, None, Some(page_size));
        core.0.add_fault(AccountId::default(), short).unwrap();
        prop_assert_eq!(core.everything(), whole);
    }
}
