//! `emr-sim policy`. `tests/python/test_permissions.py` has its tests with a companion.

use emr_sim_simulator::{Journal, LeastPolicy, Operation};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    moves::moves,
    support::{Core, Folder, items, manual, seeded},
};

fn policy_for(journal: &Journal) -> Value {
    let mut policy = LeastPolicy::default();
    policy.add(journal, None);
    policy
        .document()
        .unwrap_or_else(|| panic!("{:?}", journal.entries))
}

/// Returns the journal of a run whose caller has only this policy, or may do anything.
fn run_under(policy: Option<&Value>, run: &impl Fn(&mut Core)) -> Journal {
    let policies = policy.map(|policy| [policy]);
    let world = json!({"caller": "job", "roles": {"job": {"policies": policies}}});
    let mut core = Core::with(manual().with_world(world.to_string().parse().unwrap()));
    run(&mut core);
    core.journal()
}

/// Returns the policy without each of its actions in turn, and that action.
fn without_each_action(policy: &Value) -> Vec<(Value, String)> {
    let mut all = Vec::new();
    for (index, statement) in items(&policy["Statement"]).iter().enumerate() {
        for position in 0..items(&statement["Action"]).len() {
            let mut smaller = policy.clone();
            let actions = smaller["Statement"][index]["Action"].as_array_mut();
            let removed = actions.unwrap().remove(position);
            all.push((smaller, removed.as_str().unwrap().to_owned()));
        }
    }
    all
}

fn assert_policy_is_enough_and_least(run: impl Fn(&mut Core)) {
    let free = run_under(None, &run);
    let policy = policy_for(&free);
    assert_eq!(run_under(Some(&policy), &run).entries, free.entries);
    for (smaller, action) in without_each_action(&policy) {
        let journal = run_under(Some(&smaller), &run);
        let mut whys = journal.calls().filter_map(|(_, call)| call.why.as_deref());
        let first = whys.next().unwrap_or_default();
        assert!(
            first.starts_with(&format!("job may not {action}")),
            "{action}: {first}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_run_passes_under_its_policy_and_fails_without_any_one_action(moves in moves()) {
        assert_policy_is_enough_and_least(|core| moves.iter().for_each(|one| one.play_as_client(core)));
    }
}

#[test]
fn every_operation_needs_what_its_policy_has() {
    for operation in Operation::all() {
        let mut request = operation.smallest_request();
        // A request that the model refuses never reaches IAM.
        let arn = "arn:aws:iam::123456789012:role/example";
        for member in [
            "ExecutionRoleArn",
            "ServiceRole",
            "JobFlowRole",
            "TargetResourceArn",
        ] {
            request[member] = arn.into();
        }
        request["Tags"] = json!([{"Key": "team", "Value": "data"}]);
        let request = operation.fit_request(&request);
        assert_policy_is_enough_and_least(|core| drop(core.call(operation.name(), &request)));
    }
}

fn folder_with_journal() -> Folder {
    let scenario = "
name: job
steps:
  - {call: ListClusters, caller: auditor}
  - launch: {JobFlowRole: etl-nodes, Tags: [{Key: team, Value: data}]}
  - wait: WAITING";
    let folder = Folder::new().with("job.yaml", scenario);
    let ran = folder.run(&["run", "job.yaml", "--journal", "run.json"]);
    ran.shows(0, &[]);
    folder
}

#[test]
fn the_command_prints_json_alone_with_roles_and_without_ids() {
    let folder = folder_with_journal();
    let ran = folder
        .run(&["policy", "run.json", "run.json"])
        .shows(0, &[]);
    let passing = |role: &str, service: &str| {
        json!({
            "Effect": "Allow",
            "Action": ["iam:PassRole"],
            "Resource": [format!("arn:aws:iam::*:role/{role}")],
            "Condition": {"StringLike": {"iam:PassedToService": format!("{service}.amazonaws.com*")}},
        })
    };
    let expected = json!({"Version": "2012-10-17", "Statement": [
        {
            "Effect": "Allow",
            "Action": ["elasticmapreduce:ListClusters", "elasticmapreduce:RunJobFlow"],
            "Resource": ["*"],
        },
        {
            "Effect": "Allow",
            "Action": ["elasticmapreduce:AddTags", "elasticmapreduce:DescribeCluster"],
            "Resource": ["arn:aws:elasticmapreduce:us-east-1:*:cluster/*"],
        },
        passing("EMR_DefaultRole", "elasticmapreduce"),
        passing("etl-nodes", "ec2"),
    ]});
    assert_eq!(
        serde_json::from_str::<Value>(&ran.stdout).unwrap(),
        expected
    );
    assert_eq!(ran.stderr, "");

    let of_one = folder.run(&["policy", "--caller=auditor", "run.json"]);
    assert_eq!(of_one.stdout.matches("elasticmapreduce:").count(), 1);
}

#[test]
fn the_command_prints_no_policy_that_could_be_wrong() {
    let folder = folder_with_journal();
    let cut = folder
        .read("run.json")
        .replacen("\"dropped\":0", "\"dropped\":7", 1);
    let cut = cut.replacen("\"dropped\": 0", "\"dropped\": 7", 1);
    let folder = folder.with("cut.json", cut).with("empty.json", "");
    for (args, message) in [
        (&["run.json", "job.yaml"][..], "job.yaml is not a journal"),
        (&["run.json", "empty.json"], "empty.json is empty"),
        (&["cut.json"], "dropped its first 7 entries"),
        (&["--caller=nobody", "run.json"], "nobody made no call"),
    ] {
        let ran = folder
            .run(&[&["policy"], args].concat())
            .shows(2, &[message]);
        assert_eq!(ran.stdout, "");
    }
}
