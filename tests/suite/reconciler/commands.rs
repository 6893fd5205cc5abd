//! The flags and the secrets of `plan`, `apply` and `import`.

use serde_json::{Value, json};

use crate::support::{Folder, Ran, Served, items, launch_request, step};

pub(super) const SPEC: &str = "
name: etl
release_label: emr-7.2.0
service_role: role
instance_profile: profile
master: {instance_type: m5.xlarge}
";

/// A server, and a folder in which to run the reconciler against it.
struct Account(Served);

impl Account {
    fn new() -> Self {
        Self(Served::new(&["--clock", "instant"]))
    }

    fn live_clusters(&self) -> Vec<Value> {
        let live = json!({"ClusterStates": ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"]});
        let listed = self.0.call("ListClusters", &live);
        let clusters = items(&listed["Clusters"]).iter();
        clusters.map(|cluster| cluster["Id"].clone()).collect()
    }

    /// Runs a command on the common spec with more lines.
    fn run(&self, args: &[&str], lines: &str) -> Ran {
        let folder = Folder::new().with("spec.yaml", format!("{SPEC}{lines}"));
        let mut command = folder.command(&[args, &["spec.yaml"]].concat());
        command.env("AWS_ENDPOINT_URL", &self.0.url);
        command.env("AWS_REGION", "us-east-1");
        for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
            command.env(name, "fake");
        }
        Ran::of(command.env("OLD_KEY", "hunter1").env("NEW_KEY", "hunter2"))
    }
}

#[test]
fn no_replace_changes_in_place_or_not_at_all() {
    let account = Account::new();
    let apply = ["apply", "--yes", "--no-replace"];
    account.run(&apply, "").shows(0, &["Done."]);
    account.run(&apply, "tags: {a: b}").shows(0, &["Done."]);

    account
        .run(&apply, "tags: {a: c}\nkey_name: new")
        .shows(1, &["--no-replace"]);

    account
        .run(&["plan", "--check"], "tags: {a: b}")
        .shows(0, &[]);
}

#[test]
fn wait_for_steps_exits_with_1_if_a_step_fails() {
    let account = Account::new();
    let apply = ["apply", "--yes", "--wait-for-steps"];
    let failing = "steps: [{name: load, args: [sleep, 600]}, {name: check, args: ['false']}]";
    account
        .run(&apply, "steps: [{name: load, args: [sleep, 600]}]")
        .shows(0, &["Done."]);
    account
        .run(&apply, failing)
        .shows(1, &["step \"check\"", "is FAILED"]);
    account.run(&["apply", "--yes"], failing).shows(0, &[]);
}

#[test]
fn under_wait_for_steps_a_replacement_whose_step_fails_is_ended_and_the_old_cluster_stays() {
    let account = Account::new();
    let apply = ["apply", "--yes", "--wait-for-steps"];
    account.run(&apply, "").shows(0, &[]);
    let old = account.live_clusters();

    for action in ["CONTINUE", "CANCEL_AND_WAIT", "TERMINATE_CLUSTER"] {
        let smoke = format!("{{name: smoke, args: ['false'], action_on_failure: {action}}}");
        account
            .run(&apply, &format!("key_name: new\nsteps: [{smoke}]"))
            .shows(1, &["step \"smoke\"", "has not taken over"]);
        assert_eq!(account.live_clusters(), old, "{action}");
    }
}

#[test]
fn steps_are_cancelled_only_with_the_flag() {
    let account = Account(Served::new(&["--clock", "manual"]));
    let mut launch = launch_request("etl");
    launch["Tags"] = json!([{"Key": "emr-sim:cluster", "Value": "etl"}]);
    launch["Steps"] = json!([step("sleep 36000", "CONTINUE")]);
    let cluster = account.0.call("RunJobFlow", &launch)["JobFlowId"].clone();
    account.0.control("POST /_sim/advance", "by: 10m");

    for command in ["apply", "destroy"] {
        let ran = account.run(&[command, "--yes", "--timeout", "1s"], "");
        let ran = ran.shows(1, &["will be waited for", "timed out"]);
        let first_line = ran.stderr.lines().next().unwrap();
        assert!(
            first_line.contains("waiting for step \"sleep 36000\""),
            "{first_line}"
        );
        assert!(first_line.contains("--cancel-steps"), "{first_line}");
        assert_eq!(account.live_clusters(), std::slice::from_ref(&cluster));
    }

    let cancelled = ["is RUNNING, and will be cancelled"];
    account
        .run(&["plan", "--cancel-steps"], "")
        .shows(0, &cancelled);
    // On this clock the cluster never gets past TERMINATING.
    let destroy = ["destroy", "--yes", "--cancel-steps", "--timeout", "1s"];
    account.run(&destroy, "").shows(1, &cancelled);
    assert_eq!(account.live_clusters(), [""; 0]);
}

#[test]
fn a_step_runs_again_with_another_secret() {
    let account = Account::new();
    for name in ["OLD_KEY", "NEW_KEY"] {
        let lines = format!("secrets: [{name}]\nsteps: [{{name: load, args: ['${{{name}}}']}}]");
        account.run(&["apply", "--yes"], &lines).shows(0, &[]);
    }

    let cluster = json!({"ClusterId": account.live_clusters()[0]});
    assert_eq!(
        items(&account.0.call("ListSteps", &cluster)["Steps"]).len(),
        2
    );
}

#[test]
fn a_plan_with_a_problem_exits_with_1() {
    let account = Account::new();
    account.run(&["apply", "--yes"], "").shows(0, &[]);
    for command in [&["plan"][..], &["apply", "--yes"]] {
        account
            .run(command, "applications: [Sparc]")
            .shows(1, &["Problem:", "did you mean `Spark`?"]);
    }
    let insisting = "applications: [Sparc]\nlifecycle: {create_before_destroy: true}";
    account
        .run(&["apply", "--yes"], insisting)
        .shows(1, &["likely to be refused", "RunJobFlow was refused"]);
}

#[test]
fn plan_check_tells_drift_from_a_failure_to_look() {
    let account = Account::new();
    let check = ["plan", "--check"];
    account.run(&["apply", "--yes"], "").shows(0, &[]);

    account.run(&check, "").shows(0, &[]);
    account.run(&check, "tags: {a: b}").shows(1, &[]);
    let forbidden = "key_name: new\nlifecycle: {prevent_destroy: true}";
    account
        .run(&check, forbidden)
        .shows(1, &["prevent_destroy"]);

    let secret = "secrets: [UNSET]\nkey_name: ${UNSET}";
    account.run(&check, secret).shows(3, &["is not set"]);
    account.run(&check, "region: eu-west-1").shows(3, &[]);
    for operation in ["ListClusters", "DescribeCluster", "ListInstanceGroups"] {
        let fault = json!({"operation": operation, "fault": "access-denied", "times": 1});
        account.0.control("POST /_sim/faults", &fault.to_string());
        account.run(&check, "").shows(3, &[operation]);
    }
}

#[test]
fn the_account_and_the_region_are_shown_and_can_be_pinned() {
    let account = Account::new();
    let pinned = "account: 123456789012\nregion: us-east-1";
    let shown = ["Account:  123456789012\n", "Region:   us-east-1\n"];
    account.run(&["plan"], pinned).shows(0, &shown);
    account.run(&["apply", "--yes"], pinned).shows(0, &shown);
    let printed = account.run(&["plan", "--json"], "").stdout;
    let plan: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(plan["account"], "123456789012");
    assert_eq!(plan["region"], "us-east-1");

    for command in ["apply", "destroy"] {
        account
            .run(&[command, "--yes"], "account: 000000000007\nkey_name: new")
            .shows(1, &["for the account 000000000007"]);
    }
    account.run(&["plan", "--check"], "").shows(0, &[]);
    account
        .run(&["plan"], "account: 1234-5678-9012")
        .shows(2, &["12 digits"]);
}

#[test]
fn a_secret_comes_from_the_environment_and_is_never_shown() {
    let account = Account::new();
    let lines = |name: &str| {
        format!(
            "secrets: [{name}]\n\
             configurations: [{{classification: core-site, properties: {{plain: 'a${{{name}}}'}}}}]"
        )
    };
    let applied = account
        .run(&["apply", "--yes"], &lines("OLD_KEY"))
        .shows(0, &["plain = \"a********\""]);
    let text = account
        .run(&["plan"], &lines("NEW_KEY"))
        .shows(0, &["forces replacement"]);
    let as_json = account.run(&["plan", "--json"], &lines("NEW_KEY"));

    for ran in [applied, text, as_json] {
        assert!(!ran.stdout.contains("hunter"), "{}", ran.stdout);
    }
    let id = &account.0.call("ListClusters", &json!({}))["Clusters"][0]["Id"];
    let described = account.0.call("DescribeCluster", &json!({"ClusterId": id}));
    let properties = &described["Cluster"]["Configurations"][0]["Properties"];
    assert_eq!(properties["plain"], "ahunter1");
    account
        .run(&["plan"], &lines("UNSET_KEY"))
        .shows(1, &["UNSET_KEY", "is not set"]);
}
