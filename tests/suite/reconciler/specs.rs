//! Generates valid specs.

use emr_sim_client::Spec;
use proptest::{option, prelude::*, sample::select};
use serde_json::{Value, json};

fn one_of(choices: Value) -> impl Strategy<Value = Value> {
    select(choices.as_array().unwrap().clone())
}

/// Mostly the first, so that two specs often agree on what would need a new cluster.
fn rarely(usual: Value, other: Value) -> impl Strategy<Value = Value> {
    prop_oneof![9 => Just(usual), 1 => Just(other)]
}

/// Returns a spec with the members of `edit` in place of its own.
pub(super) fn edited(spec: &Spec, edit: Value) -> Spec {
    merged(&[spec.to_json(), edit]).to_string().parse().unwrap()
}

pub(super) fn merged(parts: &[Value]) -> Value {
    Value::Object(
        parts
            .iter()
            .flat_map(|part| part.as_object().unwrap().clone())
            .collect(),
    )
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Groups,
    Fleets,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Core,
    Task,
}

fn nodes(layout: Layout, role: Role) -> BoxedStrategy<Value> {
    let instance_type = match role {
        Role::Core => rarely(json!("m5.xlarge"), json!("r5.xlarge")).boxed(),
        Role::Task => one_of(json!(["m5.xlarge", "r5.xlarge"])).boxed(),
    };
    let count = if role == Role::Core { 1..4u32 } else { 0..4 };
    if layout == Layout::Fleets {
        // A task fleet with no On-Demand capacity needs some Spot.
        let spot = if role == Role::Core { 0..3u32 } else { 1..3 };
        // A core fleet of 4 or 5 gets a dfs.replication of 2, and cannot shrink below that.
        let count = if role == Role::Core { 2..4u32 } else { count };
        let fleet = |(instance_type, on_demand, spot)| {
            json!({
                "instance_type_configs": [{"instance_type": instance_type}],
                "target_on_demand_capacity": on_demand,
                "target_spot_capacity": spot,
            })
        };
        return (instance_type, count, spot).prop_map(fleet).boxed();
    }
    let group = |(instance_type, count, extra)| {
        let base = json!({"instance_type": instance_type, "instance_count": count});
        merged(&[base, extra])
    };
    let extra = select(group_extras(role));
    (instance_type, count, extra).prop_map(group).boxed()
}

fn masked_by_emr() -> Value {
    let properties = json!({"javax.jdo.option.ConnectionPassword": "hunter2"});
    json!([{"classification": "hive-site", "properties": properties}])
}

fn group_extras(role: Role) -> Vec<Value> {
    let rule = json!({
        "name": "grow",
        "metric_name": "AppsPending",
        "comparison_operator": "GREATER_THAN",
        "threshold": 5,
        "scaling_adjustment": 1,
    });
    let mut extras = vec![
        json!({}),
        json!({"configurations": [{"classification": "yarn-site", "properties": {"a": 1}}]}),
        json!({"configurations": masked_by_emr()}),
        json!({"autoscaling_policy": {"min_capacity": 2, "max_capacity": 5, "rules": [rule]}}),
    ];
    if role == Role::Task {
        extras.push(json!({"bid_price": "0.30"}));
        extras.push(json!({"ebs_config": [{"size": 64, "type": "gp3"}]}));
    }
    extras
}

/// Returns a few of the settings that can change in place.
fn settings() -> impl Strategy<Value = Vec<Value>> {
    let all = vec![
        json!({"tags": {"team": "data", "cost": 0.30}}),
        json!({"step_concurrency_level": 3}),
        json!({"auto_termination_policy": {"idle_timeout": 86400}}),
        json!({"unhealthy_node_replacement": false}),
        json!({"steps": [{"name": "load", "args": ["sleep", 60]}]}),
        json!({"lifecycle": {"create_before_destroy": false, "wait_for_steps": false}}),
        json!({"extended_support": true, "visible_to_all_users": false}),
    ];
    prop::sample::subsequence(all, 0..4)
}

pub(super) fn spec(layout: Layout) -> impl Strategy<Value = Spec> {
    let task_names = match layout {
        Layout::Groups => vec!["a", "b", "c"],
        Layout::Fleets => vec!["a"],
    };
    let task_count = 0..=task_names.len().min(2);
    let tasks =
        prop::collection::btree_map(select(task_names), nodes(layout, Role::Task), task_count);
    let master = match layout {
        Layout::Groups => json!({"instance_type": "m5.xlarge"}),
        Layout::Fleets => json!({"instance_type_configs": [{"instance_type": "m5.xlarge"}]}),
    };
    let fixed_at_launch = rarely(
        json!({"log_uri": "s3://logs/etl"}),
        json!({"release_label": "emr-6.15.0"}),
    );
    let limits = (2..5u32)
        .prop_map(|least| json!({"minimum_capacity_units": least, "maximum_capacity_units": 20}));
    let managed_scaling = option::weighted(0.2, limits);

    let parts = (
        nodes(layout, Role::Core),
        tasks,
        settings(),
        fixed_at_launch,
        managed_scaling,
    );
    parts.prop_filter_map(
        "it has both kinds of scaling",
        move |(core, tasks, settings, fixed_at_launch, managed_scaling)| {
            let base = json!({
                "name": "etl",
                "release_label": "emr-7.2.0",
                "applications": ["spark", "Hadoop"],
                "service_role": "service",
                "instance_profile": "profile",
                "autoscaling_role": "scaling",
                "configurations": masked_by_emr(),
                "master": master,
                "core": core,
                "task": tasks,
                "managed_scaling_policy": managed_scaling,
            });
            let parts = [vec![base, fixed_at_launch], settings].concat();
            merged(&parts).to_string().parse().ok()
        },
    )
}

pub(super) fn pair() -> impl Strategy<Value = (Spec, Spec)> {
    prop_oneof![
        6 => (spec(Layout::Groups), spec(Layout::Groups)),
        3 => (spec(Layout::Fleets), spec(Layout::Fleets)),
        1 => (spec(Layout::Groups), spec(Layout::Fleets)),
    ]
}
