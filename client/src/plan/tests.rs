//! The planner as a table: a cluster, a spec, and the calls that lead from the one to the other.

use super::*;
use crate::{
    OWNER_TAG,
    observed::{Cluster, NodeSet},
    spec::{Nodes, Role},
    step_record::StepRecord,
};

const COMMON: &str = "
name: etl
release_label: emr-7.2.0
service_role: role
instance_profile: profile
autoscaling_role: scaler
master: {instance_type: m5.xlarge}
";

/// Returns the common spec with more lines. Unless they give `core`, it has one such node.
fn spec(lines: &str) -> Spec {
    let core = if lines.contains("core:") {
        ""
    } else {
        "core: {instance_type: m5.xlarge}\n"
    };
    format!("{COMMON}{core}{lines}").parse().unwrap()
}

/// Returns a cluster that is exactly as a spec says. Each group's id is `ig-` and its name.
fn cluster_of(mut spec: Spec) -> OwnedClusters {
    let group = |name: &str, role, nodes: &Nodes| NodeSet {
        id: format!("ig-{name}"),
        name: name.to_owned(),
        role,
        state: "RUNNING".to_owned(),
        reason: String::new(),
        nodes: nodes.canonical(),
        running: nodes.target(),
        policy: None,
        is_reconfiguring: false,
        configurations_version: Some(0),
        has_shrink_policy: false,
        instance_counts: None,
    };
    let mut sets = vec![group("master", Role::Master, &spec.master)];
    sets.extend(
        spec.core
            .iter()
            .map(|nodes| group("core", Role::Core, nodes)),
    );
    sets.extend(
        spec.task
            .iter()
            .map(|(name, nodes)| group(name, Role::Task, nodes)),
    );
    spec.tags
        .insert(OWNER_TAG.to_owned(), spec.owner_tag_value());
    let record = StepRecord::default().tags_with(&spec.steps, &spec.secret_values, 1);
    spec.tags.extend(record);
    spec.keep_job_flow_alive_when_no_steps.get_or_insert(true);
    let cluster = Cluster {
        id: "j-1".to_owned(),
        state: "WAITING".to_owned(),
        reason: String::new(),
        uses_fleets: false,
        created: None,
        ready: None,
        spec,
        sets,
        may_have_dropped_steps: false,
        unsupported_settings: Vec::new(),
    };
    OwnedClusters {
        current: Some(cluster),
        ..OwnedClusters::default()
    }
}

fn plan(have: &str, want: &str) -> Result<Plan, Error> {
    to_apply(&spec(want), &cluster_of(spec(have)))
}

struct Case {
    fact: &'static str,
    have: &'static str,
    want: &'static str,
    calls: &'static [&'static str],
}

const CASES: &[Case] = &[
    Case {
        fact: "another spelling of the same value is no change",
        have: "applications: [Spark, Hive]\nlog_uri: s3n://logs/",
        want: "applications: [hive, spark]\nlog_uri: s3://logs",
        calls: &[],
    },
    Case {
        fact: "a count changes in place",
        have: "",
        want: "core: {instance_type: m5.xlarge, instance_count: 3}",
        calls: &["resize ig-core to 3"],
    },
    Case {
        fact: "an ignored count stays",
        have: "core: {instance_type: m5.xlarge, instance_count: 3}",
        want: "lifecycle: {ignore_changes: [core.instance_count]}",
        calls: &[],
    },
    Case {
        fact: "tags are removed before others are set",
        have: "tags: {a: 1, b: 1}",
        want: "tags: {b: 2}",
        calls: &[r#"remove the tags ["a"]"#, r#"set the tags ["b"]"#],
    },
    Case {
        fact: "another core type needs a new cluster",
        have: "",
        want: "core: {instance_type: r5.xlarge}",
        calls: &["launch the cluster"],
    },
    Case {
        fact: "the old cluster goes first only if the spec says so",
        have: "",
        want: "key_name: new\nlifecycle: {create_before_destroy: false}",
        calls: &["terminate j-1"],
    },
    Case {
        fact: "protection is lifted if the spec says so",
        have: "termination_protection: true",
        want: "key_name: new\ntermination_protection: false\nlifecycle: {create_before_destroy: false}",
        calls: &["remove the termination protection of j-1", "terminate j-1"],
    },
    Case {
        fact: "a task group of another type is added before the old one is drained",
        have: "task: {a: {instance_type: m5.xlarge}}",
        want: "task: {a: {instance_type: r5.xlarge}}",
        calls: &[r#"add the task nodes "a""#, "resize ig-a to 0"],
    },
    Case {
        fact: "a group that is emptied comes after one that grows, whatever their names",
        have: "task: {a: {instance_type: m5.xlarge}, b: {instance_type: r5.xlarge}}",
        want: "task: {a: {instance_type: m5.xlarge, instance_count: 0}, \
               b: {instance_type: r5.xlarge, instance_count: 2}}",
        calls: &["resize ig-b to 2", "resize ig-a to 0"],
    },
    Case {
        fact: "a drained group serves again under another name",
        have: "task: {old: {instance_type: m5.xlarge, instance_count: 0}}",
        want: "task: {new: {instance_type: m5.xlarge, instance_count: 2}}",
        calls: &["resize ig-old to 2"],
    },
    Case {
        fact: "a stray's policy goes before it is drained",
        have: "task: {a: {instance_type: m5.xlarge, \
               autoscaling_policy: {min_capacity: 1, max_capacity: 5}}}",
        want: "",
        calls: &["remove the scaling policy of ig-a", "resize ig-a to 0"],
    },
    Case {
        fact: "a group's policy goes before managed scaling comes, and the count is left to it",
        have: "core: {instance_type: m5.xlarge, instance_count: 4, \
               autoscaling_policy: {min_capacity: 1, max_capacity: 5}}",
        want: "managed_scaling_policy: {minimum_capacity_units: 1, maximum_capacity_units: 5}",
        calls: &[
            "remove the scaling policy of ig-core",
            "set managed scaling",
        ],
    },
    Case {
        fact: "a step that is listed twice runs twice",
        have: "steps: [{name: load}]",
        want: "steps: [{name: load}, {name: load}]",
        calls: &[r#"add the steps ["load"]"#],
    },
    Case {
        fact: "keep-alive is turned off last",
        have: "",
        want: "keep_job_flow_alive_when_no_steps: false\nsteps: [{name: load}]",
        calls: &[r#"add the steps ["load"]"#, "set keep-alive to false"],
    },
];

#[test]
fn each_difference_gets_its_calls() {
    for case in CASES {
        let plan = plan(case.have, case.want).unwrap();
        let calls: Vec<String> = plan.actions.iter().map(PlannedWrite::to_string).collect();
        assert_eq!(calls, case.calls, "{}", case.fact);
        assert_eq!(plan.is_empty(), case.calls.is_empty(), "{}", case.fact);
    }
}

#[test]
fn a_replacement_is_refused_if_the_cluster_may_not_be_terminated() {
    let protected = plan("termination_protection: true", "key_name: new").unwrap_err();
    assert!(
        protected
            .to_string()
            .contains("to change key_name, but it is protected")
    );

    let prevented = plan("", "key_name: new\nlifecycle: {prevent_destroy: true}").unwrap_err();
    assert!(prevented.to_string().contains("`prevent_destroy`"));
}

#[test]
fn with_no_cluster_the_plan_is_a_launch() {
    let plan = to_apply(&spec(""), &OwnedClusters::default()).unwrap();
    assert_eq!(plan.actions, [PlannedWrite::Launch { replaces: None }]);
}
