//! What `why` says, and where it shows. `scenarios/conformance/permissions.yaml` has the rules, and
//! `tests/python/test_permissions.py` has the tests with moto.

use emr_sim_report::text;
use emr_sim_simulator::World;
use serde_json::{Value, json};

use crate::{
    stand_in::StandIn,
    support::{Core, Folder, Served, command_step, eventually, launch_request, manual},
};

const TAG: &str = "for-use-with-amazon-emr-managed-policies";
const V2_WORLD: &str = "roles: {service: {policies: [AmazonEMRServicePolicy_v2]}}";
const V2_WHY: &str = "service may not iam:PassRole on role/profile: AmazonEMRServicePolicy_v2 \
                      allows it only on role/EMR_EC2_DefaultRole";

fn tagged_launch() -> Value {
    let mut request = launch_request("etl");
    request["Tags"] = json!([{"Key": TAG, "Value": "true"}]);
    request
}

/// Launches a cluster, lets an hour pass, and returns each cause without what it is the cause of.
fn whys(world: &str, request: &Value) -> Vec<String> {
    let mut core = Core::with(manual().with_world(world.parse().unwrap()));
    core.call("RunJobFlow", request);
    core.advance(3600);
    let lines = text::whys(&core.0.history(None).recording());
    let cause = |line: &String| line.split_once(": ").unwrap().1.to_owned();
    lines.iter().map(cause).collect()
}

#[test]
fn why_names_each_mistake_of_a_service_role_at_once() {
    assert_eq!(whys(V2_WORLD, &tagged_launch()), [V2_WHY]);

    let mut request = launch_request("etl");
    request["Instances"]["Ec2SubnetId"] = "subnet-1".into();
    let world = format!("{V2_WORLD}\nsubnets: {{subnet-1: {{tags: {{}}}}}}");
    let only_if = |action_on: &str, owner: &str| {
        format!(
            "service may not ec2:RunInstances on {action_on}: AmazonEMRServicePolicy_v2 allows it \
             only if {owner} has the tag {TAG}=true"
        )
    };
    let (instance, subnet) = (
        only_if("instance/*", "the cluster"),
        only_if("subnet/subnet-1", "that resource"),
    );
    assert_eq!(
        whys(&world, &request),
        [format!("{instance}; {subnet}; {V2_WHY}")]
    );
}

#[test]
fn why_names_the_policy_and_what_it_wants() {
    let mut request = launch_request("etl");
    request["LogUri"] = "s3://logs/emr".into();
    request["Instances"]["Ec2SubnetId"] = "subnet-1".into();
    request["Steps"] = json!([command_step(&["spark-submit", "s3://code/job.py"])]);
    let deny_large = "{Sid: Small, Effect: Deny, Action: 'ec2:*', Resource: '*',
                       Condition: {StringLike: {'ec2:InstanceType': '*.xlarge'}}}";
    let cases = [
        (
            "roles: {service: {policies: []}}".to_owned(),
            "service may not ec2:RunInstances on instance/*: it has no policy",
        ),
        (
            "roles: {service: {trusts: [ec2.amazonaws.com]}}".to_owned(),
            "service does not trust elasticmapreduce.amazonaws.com: it trusts only ec2.amazonaws.com",
        ),
        (
            "roles: {service: {trusts: {Statement: {Effect: Allow, Principal: '*', Action: 'sts:*',
                Condition: {StringEquals: {'aws:SourceAccount': 111122223333}}}}}}"
                .to_owned(),
            "service trusts elasticmapreduce.amazonaws.com only if aws:SourceAccount StringEquals \
             111122223333, but aws:SourceAccount=123456789012",
        ),
        (
            format!("organization_policies: [{{Id: cheap, Statement: {deny_large}}}]"),
            "service may not ec2:RunInstances on instance/*: the organisation's policy cheap denies \
             it in the statement Small, since ec2:InstanceType=m5.xlarge",
        ),
        (
            "{caller: ci, roles: {ci: {boundary: PowerUserAccess}}}".to_owned(),
            "ci may not iam:PassRole on role/service: its boundary PowerUserAccess does not allow it",
        ),
        (
            "roles: {profile: {policies: [AmazonS3ReadOnlyAccess]}}".to_owned(),
            "profile may not s3:PutObject on logs/emr/j-",
        ),
        (
            "bucket_policies: {code: {Statement: {Effect: Deny, Principal: '*', Action: '*'}}}"
                .to_owned(),
            "profile may not s3:GetObject on code/job.py: the resource's own policy denies it",
        ),
        (
            "exists: {s3_objects: []}".to_owned(),
            "s3://code/job.py does not exist",
        ),
        (
            "subnets: {subnet-1: {free_addresses: 2}}".to_owned(),
            "3 nodes need an address each, and subnet-1 has 2",
        ),
    ];
    for (world, start) in cases {
        let found = whys(&world, &request);
        assert!(found.len() == 1 && found[0].starts_with(start), "{found:?}");
    }
}

#[test]
fn why_shows_in_the_journal_the_page_a_failed_scenario_and_the_servers_log() {
    let steps = json!([{"launch": tagged_launch()}, {"wait": "WAITING"}]);
    let folder = Folder::new()
        .with(
            "a.yaml",
            format!("name: a\nworld: {{{V2_WORLD}}}\nsteps: {steps}"),
        )
        .with("world.yaml", V2_WORLD);
    let ran = folder.run(&["run", "a.yaml", "--journal=run.json", "--html=run.html"]);
    ran.shows(1, &[V2_WHY]);
    assert!(folder.read("run.json").contains(V2_WHY));
    assert!(folder.read("run.html").contains(V2_WHY));

    let world = folder.path("world.yaml");
    let server = Served::new(&["--clock=manual", "--world", world.to_str().unwrap()]);
    server.call("RunJobFlow", &tagged_launch());
    server.control("POST /_sim/advance", "by: 1h");
    server.call("ListClusters", &json!({}));
    eventually(|| server.folder.read("log").matches(V2_WHY).count() == 1);
}

#[test]
fn a_secret_in_a_policy_or_a_tag_stays_out_of_the_journal() {
    let world = r#"
        caller: ci
        roles:
          ci:
            tags: {api_token: hunter2}
            trusts: '{"Statement": {"Effect": "Allow", "Principal": "*", "Action": "sts:*",
                      "Condition": {"StringEquals": {"sts:ExternalId": "hunter2"}}}}'
            policies:
              - Statement:
                  Effect: Allow
                  Action: "*"
                  Condition: {StringLike: {"aws:RequestTag/password": hunter2}}
        subnets: {subnet-1: {tags: {password: hunter2}}}"#;
    let mut core = Core::with(manual().with_world(world.parse().unwrap()));
    let mut request = launch_request("etl");
    request["Tags"] = json!([{"Key": "password", "Value": "hunter3"}]);
    assert_eq!(
        core.call("RunJobFlow", &request)["__type"],
        "AccessDeniedException"
    );
    let journal = json!(core.journal()).to_string();
    assert!(
        journal.contains("ci may not") && !journal.contains("hunter"),
        "{journal}"
    );
}

#[test]
fn a_mistake_in_a_description_is_refused_and_never_taken_to_allow() {
    let with_statement =
        |text: &str| format!("roles: {{a: {{policies: [{{Statement: [{text}]}}]}}}}");
    let cases = [
        (
            "roles: {a: {policies: [AmazonEMRServicePolicy_V2]}}".to_owned(),
            "`AmazonEMRServicePolicy_v2`?",
        ),
        (
            "roles: {a: {policy: []}}".to_owned(),
            "unknown key `policy`",
        ),
        (
            "roles: {a: {policies: ['{\"Statement\":']}}".to_owned(),
            "is not JSON",
        ),
        (
            "roles: {a: {trusts: {Statement: {Effect: Allow, Action: '*'}}}}".to_owned(),
            "`Principal`",
        ),
        (
            with_statement("{Effect: allow, Action: '*'}"),
            "`Allow` or `Deny`",
        ),
        (
            with_statement("{Effect: Allow, Actions: '*'}"),
            "did you mean `Action`?",
        ),
        (
            with_statement(&format!("{{Effect: Allow, Action: {}}}", "a".repeat(3000))),
            "2,048",
        ),
        (
            "organization_policies: [{Effect: Deny}]".to_owned(),
            "unknown key `Effect`",
        ),
        (
            "security_groups: {sg-1: {ingress: [{ports: 70000, from: sg-2}]}}".to_owned(),
            "`ports` is",
        ),
        (
            "security_groups: {sg-1: {ingress: [{ports: 22, from: master}]}}".to_owned(),
            "`from` is",
        ),
        ("subnets: {subnet-1: {vpc: main}}".to_owned(), "`vpc-`"),
    ];
    for (world, expected) in cases {
        let error = world.parse::<World>().unwrap_err();
        assert!(
            error.message().contains(expected) && error.line() == Some(1),
            "{world}: {error}"
        );
    }
}

#[test]
fn a_description_means_the_same_with_or_without_quotes() {
    let world = |quote: &str| {
        let text = format!(
            "{{subnets: {{subnet-1: {{tags: {{{TAG}: Qtrue Q, size: Q0.30 Q}}}}}},
              security_groups: {{sg-1: {{ingress: [{{ports: Q9443 Q, from: sg-2}}]}}}}}}"
        );
        text.replace(" Q,", "Q,")
            .replace(" Q}", "Q}")
            .replace('Q', quote)
            .parse::<World>()
            .unwrap()
    };
    assert_eq!(world(""), world("'"));
}

#[test]
fn a_poll_asks_the_companion_nothing() {
    let companion = StandIn::new(|_| 200);
    let server = Served::new(&[&companion.flag]);
    server.control("PUT /_sim/world", "caller: deployer");
    let read = json!({"ClusterId": server.call("RunJobFlow", &launch_request("etl"))["JobFlowId"]});
    assert!(
        companion
            .take()
            .iter()
            .any(|asked| asked.has("RoleName=deployer"))
    );
    let state = || server.call("DescribeCluster", &read)["Cluster"]["Status"]["State"].clone();
    eventually(|| state() == "WAITING");
    let mut asked = companion.take();
    asked.retain(|asked| !asked.is_event() && !asked.has("PutMetricData"));
    assert!(asked.is_empty(), "{asked:?}");
}

#[test]
fn a_pasted_denial_or_launch_failure_gets_a_real_cause() {
    let denied = |operation: &str, rest: &str| {
        format!(
            "An error occurred (AccessDeniedException) when calling the {operation} operation: User: arn:aws:{rest}"
        )
    };
    let ended = |message: &str| format!("TERMINATED_WITH_ERRORS: VALIDATION_ERROR: {message}");
    let (role, emr) = (
        "sts::111122223333:assumed-role/ci/run-7 is not authorized to perform:",
        "arn:aws:elasticmapreduce:eu-west-1:111122223333",
    );
    let no_policy =
        |kind: &str, action: &str| format!("because no {kind} allows the {action} action");
    let add_tags = "elasticmapreduce:AddTags";
    let terminate = "elasticmapreduce:TerminateJobFlows";
    let pastes = [
        denied(
            "RunJobFlow",
            &format!(
                "{role} {add_tags} on resource: {emr}:cluster/* {}",
                no_policy("identity-based policy", add_tags)
            ),
        ),
        denied(
            "RunJobFlow",
            &format!(
                "{role} iam:PassRole on resource: arn:aws:iam::111122223333:role/service-role/etl {}",
                no_policy("permissions boundary", "iam:PassRole")
            ),
        ),
        denied(
            "RunJobFlow",
            &format!("{role} iam:PassRole on resource: arn:aws:iam::111122223333:role/etl-nodes"),
        ),
        denied(
            "TerminateJobFlows",
            &format!(
                "{role} {terminate} on resource: {emr}:cluster/j-2AXXXXXXGAPLF with an explicit deny in a service control policy: arn:aws:organizations::1:policy/p-1"
            ),
        ),
        denied(
            "ListClusters",
            "iam::XXXX:user/team/ada is not authorized to perform: elasticmapreduce:ListClusters on resource: * with an explicit deny",
        ),
        ended("Service role arn:aws:iam::111122223333:role/emr has insufficient EC2 permissions"),
        ended("Service role emr has insufficient EC2 permissions"),
        ended("EMR service role emr is invalid"),
        ended(
            "Service-linked role 'AWSServiceRoleForEMRCleanup' for EMR is required. Please create this role directly or add permission to create it in your IAM entity.",
        ),
        ended(
            "ServiceAccessSecurityGroup is missing ingress rule from EmrManagedMasterSecurityGroup on port 9443",
        ),
        ended(
            "The subnet is not large enough: the default subnet in your VPC is not large enough.",
        ),
    ];
    for paste in pastes {
        let folder = Folder::new().with("paste.txt", &paste);
        let ran = folder
            .run(&["to-scenario", "paste.txt"])
            .shows(0, &["# Real cause"]);
        assert!(
            ran.stderr.is_empty() && !ran.stdout.contains("fault:"),
            "{paste}\n{}",
            ran.stdout
        );
        folder
            .with("a.yaml", ran.stdout)
            .run(&["run", "a.yaml"])
            .shows(0, &["1 passed"]);
    }
}
