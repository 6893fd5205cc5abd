//! What the journal gives as the cause of each change in a group's size.

use emr_sim_simulator::journal::EntryKind;
use serde_json::{Value, json};

use crate::support::{Core, group, launch_request, manual};

/// Returns a simulator with a cluster that is up, and that cluster's id.
fn launched(request: &Value) -> (Core, Value) {
    let mut core = Core::with(manual());
    let id = core.call("RunJobFlow", request)["JobFlowId"].clone();
    core.advance(900);
    (core, id)
}

fn happen(core: &mut Core, event: Value) {
    core.add_event(serde_json::from_value(event).unwrap())
        .unwrap();
}

fn resizes(core: &mut Core) -> Vec<String> {
    let kinds = core.journal().entries.into_iter().map(|entry| entry.kind);
    let told = kinds.filter_map(|kind| match kind {
        EntryKind::Resize(it) => Some(format!(
            "{} {} to {}, {}",
            it.role, it.from, it.to, it.cause
        )),
        _ => None,
    });
    told.collect()
}

#[test]
fn a_resize_names_the_call_that_asked_for_it_and_the_same_count_is_none() {
    let (mut core, id) = launched(&launch_request("etl"));
    let groups = core.list("ListInstanceGroups", json!({"ClusterId": id}));
    let workers = groups.iter().find(|it| it["InstanceGroupType"] == "CORE");
    for count in [2, 4] {
        let change = json!({"InstanceGroupId": workers.unwrap()["Id"], "InstanceCount": count});
        core.call("ModifyInstanceGroups", &json!({"InstanceGroups": [change]}));
    }

    assert_eq!(resizes(&mut core), ["CORE 2 to 4, by ModifyInstanceGroups"]);
}

#[test]
fn managed_scaling_says_whether_it_follows_the_work_or_its_limits() {
    let (mut core, id) = launched(&launch_request("etl"));
    let limits =
        json!({"UnitType": "Instances", "MinimumCapacityUnits": 3, "MaximumCapacityUnits": 5});
    let request = json!({"ClusterId": id, "ManagedScalingPolicy": {"ComputeLimits": limits}});
    core.call("PutManagedScalingPolicy", &request);
    core.advance(900);
    for pending in [100, 0] {
        happen(
            &mut core,
            json!({"event": "metric", "name": "ContainerPending", "value": pending}),
        );
        core.advance(3600);
    }

    assert_eq!(
        resizes(&mut core),
        [
            "CORE 2 to 3, by the limits of managed scaling",
            "CORE 3 to 5, by managed scaling, for work that wants 412 vCPUs",
            "CORE 5 to 3, by managed scaling, as there is no work"
        ]
    );
}

#[test]
fn a_loss_says_whether_nodes_failed_or_were_outbid() {
    let mut spot = group("TASK", 2);
    spot["Market"] = "SPOT".into();
    spot["BidPrice"] = "0.10".into();
    let mut request = launch_request("etl");
    request["Instances"]["InstanceGroups"] = json!([group("MASTER", 1), group("CORE", 3), spot]);
    let (mut core, _) = launched(&request);

    happen(&mut core, json!({"event": "lose-core-node"}));
    happen(
        &mut core,
        json!({"event": "spot-price", "name": "m5.xlarge", "value": 0.15}),
    );
    core.advance(300);

    assert_eq!(
        resizes(&mut core),
        [
            "CORE 3 to 2, as nodes failed",
            "TASK 2 to 0, as the Spot price rose above the bid"
        ]
    );
}
