//! Random sequences of calls, outside events and jumps of time, for the property tests.

use emr_sim_simulator::{AccountId, Event, EventKind};
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use crate::support::{Core, fleet, group, launch_request, step};

#[derive(Debug, Clone)]
pub(crate) enum Move {
    Call(Call),
    Event(EventKind),
    Jump {
        seconds: u64,
    },
    /// The same read several times in a row, which moves the `auto` clock.
    Poll {
        read: &'static str,
        choice: usize,
        times: u32,
    },
}

/// A write, and two small numbers from which its request is built.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Call {
    write: Write,
    /// Picks the cluster, and makes any choice among three.
    choice: usize,
    /// Gives counts, and makes any choice among four.
    number: u32,
}

#[derive(Debug, Clone, Copy)]
enum Write {
    Launch,
    AddSteps,
    CancelStep,
    AddGroup,
    ResizeGroup,
    Reconfigure,
    AddFleet,
    ResizeFleet,
    PutAutoScaling,
    PutManagedScaling,
    PutIdleTimeout,
    SetProtection,
    SetConcurrency,
    Terminate,
}

/// Returns a strategy for a launch followed by up to 40 moves.
pub(crate) fn moves() -> impl Strategy<Value = Vec<Move>> {
    let writes = select(vec![
        Write::Launch,
        Write::AddSteps,
        Write::CancelStep,
        Write::AddGroup,
        Write::ResizeGroup,
        Write::Reconfigure,
        Write::AddFleet,
        Write::ResizeFleet,
        Write::PutAutoScaling,
        Write::PutManagedScaling,
        Write::PutIdleTimeout,
        Write::SetProtection,
        Write::SetConcurrency,
        Write::Terminate,
    ]);
    let calls = (writes, 0..3usize, 0..4u32).prop_map(|(write, choice, number)| Call {
        write,
        choice,
        number,
    });
    let events = select(vec![
        EventKind::Terminate,
        EventKind::ReclaimSpot,
        EventKind::LoseCoreNode,
        EventKind::LoseMaster,
        EventKind::FailStep,
        EventKind::CancelStep,
        EventKind::InterruptStep,
        EventKind::NoCapacity,
    ]);
    let jumps = prop_oneof![1..120u64, 120..900u64, 900..5000u64];
    let reads = select(&[
        "DescribeCluster",
        "ListSteps",
        "ListInstances",
        "ListInstanceGroups",
    ]);
    let polls = (reads, 0..3usize, 1..8u32).prop_map(|(read, choice, times)| Move::Poll {
        read,
        choice,
        times,
    });
    let one_move = prop_oneof![
        4 => polls,
        12 => calls.prop_map(Move::Call),
        1 => events.prop_map(Move::Event),
        6 => jumps.prop_map(|seconds| Move::Jump { seconds }),
    ];
    let launch = Move::Call(Call {
        write: Write::Launch,
        choice: 0,
        number: 0,
    });
    prop::collection::vec(one_move, 1..40).prop_map(move |mut moves| {
        moves.insert(0, launch.clone());
        moves
    })
}

#[derive(Debug, PartialEq)]
pub(crate) enum Played {
    Done,
    Refused,
}

impl Move {
    pub(crate) fn play(&self, core: &mut Core) -> Played {
        self.play_in_strides(core, u64::MAX)
    }

    /// Makes the move with no help from the simulator's controls, so that its own reads count as
    /// polls, and can meet faults.
    pub(crate) fn play_as_client(&self, core: &mut Core) {
        match *self {
            Move::Call(call) => {
                let request = call.request(core).to_string();
                core.send(call.operation(), request.as_bytes());
            }
            _ => drop(self.play(core)),
        }
    }

    /// Makes the move, with a jump cut into pieces of at most `stride` seconds.
    pub(crate) fn play_in_strides(&self, core: &mut Core, stride: u64) -> Played {
        let account = AccountId::default();
        match *self {
            Move::Call(call) => {
                let request = core.without_polling(|core| call.request(core)).to_string();
                let (status, _answer) = core.send(call.operation(), request.as_bytes());
                if status != 200 {
                    return Played::Refused;
                }
            }
            // An event that finds no cluster to act on is no mistake here.
            Move::Event(kind) => drop(core.add_event(Event::new(kind))),
            Move::Poll {
                read,
                choice,
                times,
            } => {
                let cluster = pick_id(&core.list("ListClusters", json!({})), choice);
                for _ in 0..times {
                    core.call(read, &json!({"ClusterId": cluster}));
                }
            }
            Move::Jump { mut seconds } => {
                while seconds > 0 {
                    let piece = stride.min(seconds);
                    core.advance(piece);
                    // Time is applied lazily, and this makes every cluster catch up.
                    core.0.next_timeout(account);
                    seconds -= piece;
                }
            }
        }
        Played::Done
    }
}

impl Call {
    fn operation(self) -> &'static str {
        match self.write {
            Write::Launch => "RunJobFlow",
            Write::AddSteps => "AddJobFlowSteps",
            Write::CancelStep => "CancelSteps",
            Write::AddGroup => "AddInstanceGroups",
            Write::ResizeGroup | Write::Reconfigure => "ModifyInstanceGroups",
            Write::AddFleet => "AddInstanceFleet",
            Write::ResizeFleet => "ModifyInstanceFleet",
            Write::PutAutoScaling => "PutAutoScalingPolicy",
            Write::PutManagedScaling => "PutManagedScalingPolicy",
            Write::PutIdleTimeout => "PutAutoTerminationPolicy",
            Write::SetProtection => "SetTerminationProtection",
            Write::SetConcurrency => "ModifyCluster",
            Write::Terminate => "TerminateJobFlows",
        }
    }

    fn request(self, core: &mut Core) -> Value {
        let Call { choice, number, .. } = self;
        let cluster = pick_id(&core.list("ListClusters", json!({})), choice);
        let mut id_from = |list| {
            let items = core.list(list, json!({"ClusterId": cluster}));
            pick_id(&items, choice + 1)
        };
        match self.write {
            Write::Launch => launch(number),
            Write::AddSteps => {
                let script = ["true", "false", "sleep 700", "exit 2"][number as usize];
                let on_failure = ["CONTINUE", "CANCEL_AND_WAIT", "TERMINATE_CLUSTER"][choice];
                let steps = [step(script, on_failure), step("true", "CONTINUE")];
                json!({"JobFlowId": cluster, "Steps": steps})
            }
            Write::CancelStep => json!({"ClusterId": cluster, "StepIds": [id_from("ListSteps")]}),
            Write::AddGroup => {
                let mut task = group("TASK", number);
                task["Market"] = json!(["ON_DEMAND", "SPOT"][choice % 2]);
                json!({"JobFlowId": cluster, "InstanceGroups": [task]})
            }
            Write::ResizeGroup => {
                let resize = |id: Value| json!({"InstanceGroupId": id, "InstanceCount": number});
                let mut resizes = vec![resize(id_from("ListInstanceGroups"))];
                // An unknown group after a good one shows whether a refusal is atomic.
                if choice == 2 {
                    resizes.push(resize(json!("ig-1")));
                }
                json!({"InstanceGroups": resizes})
            }
            Write::Reconfigure => json!({
                "ClusterId": cluster,
                "InstanceGroups": [{
                    "InstanceGroupId": id_from("ListInstanceGroups"),
                    "Configurations": [{
                        "Classification": "core-site",
                        "Properties": {"number": number.to_string()},
                    }],
                }],
            }),
            Write::AddFleet => {
                json!({"ClusterId": cluster, "InstanceFleet": fleet("TASK", number, 1)})
            }
            Write::ResizeFleet => json!({
                "ClusterId": cluster,
                "InstanceFleet": {
                    "InstanceFleetId": id_from("ListInstanceFleets"),
                    "TargetOnDemandCapacity": number,
                    "TargetSpotCapacity": choice,
                },
            }),
            Write::PutAutoScaling => json!({
                "ClusterId": cluster,
                "InstanceGroupId": id_from("ListInstanceGroups"),
                "AutoScalingPolicy": shrinking_policy(number),
            }),
            Write::PutManagedScaling => json!({
                "ClusterId": cluster,
                "ManagedScalingPolicy": {"ComputeLimits": {
                    "UnitType": (["Instances", "InstanceFleetUnits"][choice % 2]),
                    "MinimumCapacityUnits": number + 1,
                    "MaximumCapacityUnits": 6,
                }},
            }),
            Write::PutIdleTimeout => json!({
                "ClusterId": cluster,
                "AutoTerminationPolicy": {"IdleTimeout": number * 600},
            }),
            Write::SetProtection => {
                json!({"JobFlowIds": [cluster], "TerminationProtected": number > 1})
            }
            Write::SetConcurrency => json!({"ClusterId": cluster, "StepConcurrencyLevel": number}),
            Write::Terminate => json!({"JobFlowIds": [cluster]}),
        }
    }
}

/// Returns the id of one of the items, or an id of nothing if there are none.
fn pick_id(items: &[Value], choice: usize) -> Value {
    if items.is_empty() {
        return json!("none");
    }
    items[choice % items.len()]["Id"].clone()
}

/// Returns a launch that is plain, ends by itself, has a bootstrap action, or has fleets.
fn launch(variant: u32) -> Value {
    let mut request = launch_request("random");
    match variant {
        1 => request["Instances"]["KeepJobFlowAliveWhenNoSteps"] = json!(false),
        2 => {
            let script = json!({"Path": "s3://scripts/a.sh"});
            request["BootstrapActions"] =
                json!([{"Name": "setup", "ScriptBootstrapAction": script}]);
        }
        3 => {
            request["Instances"] = json!({
                "KeepJobFlowAliveWhenNoSteps": true,
                "InstanceFleets": [fleet("MASTER", 1, 0), fleet("CORE", 1, 1)],
            });
        }
        _ => {}
    }
    request
}

/// Returns a policy that takes one instance from an idle group at each evaluation.
fn shrinking_policy(minimum: u32) -> Value {
    json!({
        "Constraints": {"MinCapacity": minimum, "MaxCapacity": 3},
        "Rules": [{
            "Name": "shrink",
            "Action": {"SimpleScalingPolicyConfiguration": {"ScalingAdjustment": -1}},
            "Trigger": {"CloudWatchAlarmDefinition": {
                "MetricName": "YARNMemoryAvailablePercentage",
                "ComparisonOperator": "GREATER_THAN",
                "Threshold": 75,
                "Period": 300,
            }},
        }],
    })
}
