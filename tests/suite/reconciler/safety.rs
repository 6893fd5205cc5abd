//! The reconciler destroys nothing that it was not asked to, whatever else goes on.

use emr_sim_client::{Error, Plan, Reconciler, Spec};
use emr_sim_scenarios::{Clock, Fault, FaultKind, Operation, TestEmr};
use emr_sim_simulator::journal::Call;
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use super::{
    PAST_STALE_READS, add_steps, alive,
    specs::{Layout, edited, pair, spec},
    step_states,
};
use crate::support::{block_on, config_with, every_clock, items, manual, seeded};

/// What someone else does between the plan and its approval.
#[derive(Debug, Clone)]
enum Meddling {
    Nothing,
    Terminate,
    Apply(Box<Spec>),
    Replace(Box<Spec>),
    AddStep,
    GrowCore,
}

fn meddling() -> impl Strategy<Value = Meddling> {
    let other_spec = || spec(Layout::Groups).prop_map(Box::new);
    prop_oneof![
        Just(Meddling::Nothing),
        Just(Meddling::Terminate),
        other_spec().prop_map(Meddling::Apply),
        other_spec().prop_map(Meddling::Replace),
        Just(Meddling::AddStep),
        Just(Meddling::GrowCore),
    ]
}

async fn meddle(emr: &TestEmr, cluster: &str, meddling: &Meddling) {
    let other = Reconciler::new(emr.client());
    let event = |event: Value| emr.event(serde_json::from_value(event).unwrap());
    match meddling {
        Meddling::Nothing => {}
        Meddling::Terminate => event(json!({"event": "terminate"})),
        Meddling::GrowCore => event(json!({"event": "resize", "group": "core", "count": 9})),
        Meddling::Apply(spec) => drop(other.apply(spec).await.unwrap()),
        Meddling::Replace(spec) => {
            other.destroy(spec).await.unwrap();
            other.apply(spec).await.unwrap();
        }
        Meddling::AddStep => assert!(add_steps(emr, cluster, "long", 99_999, 1).await),
    }
    emr.advance(PAST_STALE_READS);
}

pub(super) fn faults(kinds: &'static [FaultKind]) -> impl Strategy<Value = Vec<Fault>> {
    let fault = (select(kinds), 0..25u32, 1..4u32).prop_map(|(kind, after, times)| {
        let mut fault = Fault::once(Operation::ListClusters, kind);
        fault.operation = None;
        fault.after = after;
        fault.times = Some(times);
        fault
    });
    prop::collection::vec(fault, 0..3)
}

/// The last of these can hide a mistake from the check of a launch.
pub(super) const FAULTS: [FaultKind; 7] = [
    FaultKind::Throttle,
    FaultKind::InternalError,
    FaultKind::DropConnection,
    FaultKind::LoseResponse,
    FaultKind::StaleRead,
    FaultKind::ShortPage,
    FaultKind::AccessDenied,
];

/// Returns the calls after the first `skipped`.
fn calls_after(emr: &TestEmr, skipped: usize) -> Vec<Call> {
    let journal = emr.journal();
    let calls = journal.calls().skip(skipped);
    calls.map(|(_, call)| call.clone()).collect()
}

/// Returns whether the plan, as a person or a script sees it, has one of these verbs for the id.
fn plan_says(plan: &Plan, verbs: &[&str], id: &Value) -> bool {
    let has_verb = |change: &Value| verbs.iter().any(|verb| change["action"] == *verb);
    let shown = json!(plan);
    let mut changes = items(&shown["changes"]).iter();
    changes.any(|change| change["id"] == *id && has_verb(change))
}

fn assert_was_approved(call: &Call, plan: &Plan) {
    let request = &call.request;
    match call.operation.as_str() {
        "TerminateJobFlows" => {
            let id = &request["JobFlowIds"][0];
            assert!(plan_says(plan, &["replace", "destroy"], id), "{id}\n{plan}");
        }
        "RunJobFlow" => assert!(plan.launches_cluster(), "{plan}"),
        "ModifyInstanceGroups" if request["InstanceGroups"][0]["InstanceCount"] == 0 => {
            let id = &request["InstanceGroups"][0]["InstanceGroupId"];
            let verbs = ["update", "replace", "destroy"];
            assert!(plan_says(plan, &verbs, id), "{id}\n{plan}");
        }
        _ => {}
    }
}

/// Edits that any one of EMR's reads would show to be wrong.
fn mistakes() -> Vec<Value> {
    let stars = json!({"javax.jdo.option.ConnectionPassword": "********"});
    vec![
        json!({"release_label": "emr-7.20.0"}),
        json!({"applications": ["Sparc"]}),
        json!({"applications": ["Ganglia"], "release_label": "emr-7.3.0"}),
        json!({"security_configuration": "missing"}),
        json!({"master": {"instance_type": "m5.xlarg"}}),
        json!({"core": {"instance_type": "m7g.xlarge"}, "release_label": "emr-5.30.0"}),
        json!({"task": {"a": {"instance_type": "r5.xlarg"}}, "key_name": "new"}),
        json!({
            "configurations": [{"classification": "hive-site", "properties": stars}],
            "key_name": "new",
        }),
    ]
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn nothing_is_launched_ended_or_drained_unless_the_approved_plan_said_so(
        (old, new) in pair(),
        forces_replacement: bool,
        meddling in meddling(),
        faults in faults(&FAULTS),
        clock in every_clock(),
    ) {
        let emr = TestEmr::with(config_with(clock), "us-east-1");
        let reconciler = Reconciler::new(emr.client());
        let edit = if forces_replacement { json!({"key_name": "new"}) } else { json!({}) };
        let new = edited(&new, edit);
        block_on(async {
            let cluster = reconciler.apply(&old).await.unwrap().cluster_id.unwrap();
            let plan = reconciler.plan(&new).await.unwrap();
            meddle(&emr, &cluster, &meddling).await;
            let earlier_calls = calls_after(&emr, 0).len();
            let is_undisturbed = faults.is_empty() && matches!(meddling, Meddling::Nothing);
            faults.into_iter().for_each(|fault| emr.fault(fault));

            let result = reconciler.apply_approved(&new, &plan).await;

            assert!(result.is_ok() || !is_undisturbed, "{result:?}\n{plan}");
            emr.calm();
            let calls = calls_after(&emr, earlier_calls);
            calls.iter().for_each(|call| assert_was_approved(call, &plan));
            let states = step_states(&emr, &cluster, "long").await;
            let is_cancelled = states.iter().any(|state| state.starts_with("CANCEL"));
            assert!(!is_cancelled, "{result:?}\n{plan}");
        });
    }

    #[test]
    fn a_mistake_that_a_read_can_show_leaves_the_old_cluster_running(
        old in spec(Layout::Groups),
        new in spec(Layout::Groups),
        mistake in select(mistakes()),
        faults in faults(&FAULTS[..FAULTS.len() - 1]),
    ) {
        let emr = TestEmr::with(manual(), "us-east-1");
        let reconciler = Reconciler::new(emr.client());
        let new = edited(&new, mistake);
        block_on(async {
            let cluster = reconciler.apply(&old).await.unwrap().cluster_id.unwrap();
            emr.advance(PAST_STALE_READS);
            let plan = reconciler.plan(&new).await.unwrap();
            assert!(plan.check().is_err(), "{plan}");
            faults.into_iter().for_each(|fault| emr.fault(fault));

            let error = reconciler.apply(&new).await.unwrap_err();

            emr.calm();
            // Enough dropped connections stop the run before it has seen the mistake.
            let is_expected = matches!(
                error,
                Error::Forbidden(_) | Error::Refused { .. } | Error::Unanswered { .. }
            );
            assert!(is_expected, "{error}");
            let is_termination = |call: &Call| call.operation == "TerminateJobFlows";
            assert!(!calls_after(&emr, 0).iter().any(is_termination), "{error}");
            assert_eq!(alive(&emr).await, [cluster]);
        });
    }
}

#[test]
fn destroy_spares_a_cluster_that_came_after_its_plan() {
    let emr = TestEmr::new();
    let reconciler = Reconciler::new(emr.client());
    let spec: Spec = super::GROUPS.parse().unwrap();
    block_on(async {
        let plan = reconciler.plan_destroy(&spec).await.unwrap();
        let cluster = reconciler.apply(&spec).await.unwrap().cluster_id.unwrap();

        let error = reconciler.destroy_approved(&spec, &plan).await.unwrap_err();

        assert_eq!(error, Error::NotApproved(format!("terminate {cluster}")));
    });
}

#[test]
fn nodes_that_were_added_after_the_plan_are_not_removed() {
    let emr = TestEmr::with(manual(), "us-east-1");
    let reconciler = Reconciler::new(emr.client());
    let spec: Spec = super::GROUPS.parse().unwrap();
    block_on(async {
        let cluster = reconciler.apply(&spec).await.unwrap().cluster_id.unwrap();
        let plan = reconciler.plan(&spec).await.unwrap();
        meddle(&emr, &cluster, &Meddling::GrowCore).await;

        let error = reconciler.apply_approved(&spec, &plan).await.unwrap_err();

        assert!(
            error.to_string().contains("remove nodes from ig-"),
            "{error}"
        );
    });
}

#[test]
fn a_stale_read_of_the_new_cluster_does_not_stop_a_replacement() {
    let spec: Spec = super::GROUPS.parse().unwrap();
    let newer = edited(&spec, json!({"key_name": "new"}));
    for operation in [
        Operation::ListBootstrapActions,
        Operation::ListSteps,
        Operation::GetManagedScalingPolicy,
        Operation::ListInstanceGroups,
    ] {
        // The cluster is up at once, so it is read within moments of its launch.
        let emr = TestEmr::with(config_with(Clock::Instant), "us-east-1");
        let reconciler = Reconciler::new(emr.client());
        block_on(reconciler.apply(&spec)).unwrap();
        emr.advance(PAST_STALE_READS);
        let mut fault = Fault::once(operation, FaultKind::StaleRead);
        fault.times = None;
        emr.fault(fault);

        let result = block_on(reconciler.apply(&newer));

        assert!(result.is_ok(), "{result:?}");
    }
}
