//! Who makes a call, and in which account it lands. `tests/python/test_profiles.py` has real clients.

use regex::Regex;
use serde_json::{Value, json};

use crate::{
    stand_in::StandIn,
    support::{Served, items, launch_request, signature},
};

const OTHER_ACCOUNT: &str = "111122223333";
const SESSION_ARN: &str = "arn:aws:sts::111122223333:assumed-role/deploy/ci";

/// A client that signs with a key and a session token.
struct Signer<'a> {
    server: &'a Served,
    key: String,
    token: String,
}

impl<'a> Signer<'a> {
    fn with_key(server: &'a Served, key: &str) -> Self {
        Self {
            server,
            key: key.to_owned(),
            token: "none".to_owned(),
        }
    }

    fn send(&self, service: &str, header: (&str, &str), body: &str) -> String {
        let signature = signature(&self.key, service);
        let headers = [
            ("authorization", signature.as_str()),
            ("x-amz-security-token", &self.token),
            header,
        ];
        self.server.http("POST /", &headers, body).unwrap().1
    }

    fn sts(&self, form: &str) -> String {
        self.send(
            "sts",
            ("content-type", "application/x-www-form-urlencoded"),
            form,
        )
    }

    fn emr(&self, operation: &str, request: &Value) -> Value {
        let target = format!("ElasticMapReduce.{operation}");
        let answer = self.send(
            "elasticmapreduce",
            ("x-amz-target", &target),
            &request.to_string(),
        );
        serde_json::from_str(&answer).unwrap()
    }

    fn assume(&self, role_arn: &str) -> Self {
        let answer = self.sts(&format!(
            "Action=AssumeRole&RoleArn={role_arn}&RoleSessionName=ci"
        ));
        Self {
            server: self.server,
            key: element(&answer, "AccessKeyId"),
            token: element(&answer, "SessionToken"),
        }
    }

    fn arn(&self) -> String {
        element(&self.sts("Action=GetCallerIdentity"), "Arn")
    }
}

fn element(xml: &str, name: &str) -> String {
    Regex::new(&format!("<{name}>([^<]*)"))
        .unwrap()
        .captures(xml)
        .unwrap()[1]
        .to_owned()
}

fn deployer(server: &Served) -> Signer<'_> {
    Signer::with_key(server, "fake").assume("arn:aws:iam::111122223333:role/team/deploy")
}

#[test]
fn sts_emr_its_events_and_the_journal_agree_on_a_role() {
    let server = Served::new(&["--clock=manual"]);
    let role = deployer(&server);
    assert_eq!(role.arn(), SESSION_ARN);

    let launched = role.emr("RunJobFlow", &launch_request("job"));
    assert!(
        launched["ClusterArn"]
            .as_str()
            .unwrap()
            .contains(OTHER_ACCOUNT)
    );
    assert_eq!(
        server.call("ListClusters", &json!({}))["Clusters"],
        json!([])
    );
    assert_eq!(
        server.control("GET /_sim/eventbridge", "").1[0]["account"],
        OTHER_ACCOUNT
    );

    let (_, journal) = server.control("GET /_sim/journal", "");
    let calls = items(&journal["entries"])
        .iter()
        .filter(|entry| entry["kind"] == "call");
    let callers = Vec::from_iter(calls.map(|call| call["caller"].as_str()));
    assert_eq!(callers, [None, Some(SESSION_ARN), Some(SESSION_ARN), None]);
    assert!(!journal.to_string().contains(&role.token));
}

#[test]
fn emr_names_the_role_where_aws_names_the_caller() {
    let server = Served::new(&[]);
    let role = deployer(&server);
    let blocked =
        json!({"BlockPublicAccessConfiguration": {"BlockPublicSecurityGroupRules": true}});
    role.emr("PutBlockPublicAccessConfiguration", &blocked);
    let read = Signer::with_key(&server, OTHER_ACCOUNT)
        .emr("GetBlockPublicAccessConfiguration", &json!({}));
    assert_eq!(
        read["BlockPublicAccessConfigurationMetadata"]["CreatedByArn"],
        SESSION_ARN
    );

    server.control(
        "POST /_sim/faults?account=111122223333",
        "fault: access-denied",
    );
    let refusal = role.emr("ListClusters", &json!({})).to_string();
    assert!(
        refusal.contains(&format!("User: {SESSION_ARN} is not")),
        "{refusal}"
    );
}

#[test]
fn a_role_can_assume_another_and_its_keys_outlive_their_server() {
    let (first, second) = (Served::new(&[]), Served::new(&[]));
    let chained = deployer(&first).assume("arn:aws:iam::444455556666:role/etl");
    let cached = Signer {
        server: &second,
        ..chained
    };
    assert_eq!(
        cached.arn(),
        "arn:aws:sts::444455556666:assumed-role/etl/ci"
    );
    assert_eq!(
        cached.assume("no-arn").arn(),
        "arn:aws:sts::444455556666:assumed-role/no-arn/ci"
    );
}

#[test]
fn the_companion_is_asked_once_about_a_key_and_is_called_in_the_roles_account() {
    let companion = StandIn::new(|_| 200);
    let server = Served::new(&[&companion.flag]);
    let user = Signer::with_key(&server, "AKIAIOSFODNN7EXAMPLE");
    for signer in [&user, &user, &Signer::with_key(&server, "fake")] {
        signer.emr("ListClusters", &json!({}));
    }
    let asked = companion.take();
    assert_eq!(asked.len(), 1);
    assert!(asked[0].has("GetCallerIdentity") && !asked[0].has("x-moto-account-id"));

    let alone = Served::new(&[]);
    let role = Signer {
        server: &server,
        ..deployer(&alone)
    };
    role.send("sqs", ("x-amz-target", "AmazonSQS.ListQueues"), "{}");
    assert!(companion.take()[0].has("x-moto-account-id: 111122223333"));
}

#[test]
fn a_companion_that_breaks_on_a_key_does_not_make_it_the_administrators() {
    let companion = StandIn::new(|_| 500);
    let server = Served::new(&[&companion.flag]);
    let answer = Signer::with_key(&server, "AKIAIOSFODNN7EXAMPLE").emr("ListClusters", &json!({}));
    assert_eq!(answer["__type"], "CompanionFailed");
}

#[test]
fn trouble_for_all_accounts_reaches_one_that_is_made_later_and_is_unused_only_if_none_had_it() {
    let server = Served::new(&["--clock=manual"]);
    let add = |route: &str, body: &str| {
        server
            .control(&format!("POST /_sim/{route}?account=all"), body)
            .0
    };
    assert_eq!(
        add(
            "faults",
            "{fault: throttle, operation: ListClusters, times: 1}"
        ),
        200
    );
    assert_eq!(
        add("faults", "{fault: throttle, operation: ListSteps}"),
        200
    );
    assert_eq!(
        add("events", "{event: terminate, before: DescribeCluster}"),
        200
    );
    assert_eq!(add("events", "event: lose-master"), 400);

    let role = deployer(&server);
    assert_eq!(
        role.emr("ListClusters", &json!({}))["__type"],
        "ThrottlingException"
    );
    let id = &role.emr("RunJobFlow", &launch_request("job"))["JobFlowId"];
    let described = role.emr("DescribeCluster", &json!({"ClusterId": id}));
    assert_eq!(described["Cluster"]["Status"]["State"], "TERMINATING");
    role.emr("RunJobFlow", &launch_request("second"));
    assert_eq!(add("events", "event: terminate"), 200);

    // A new world drops the trouble, and keeps the verdict on it.
    for _ in 0..2 {
        let (_, unused) = server.control("GET /_sim/unused", "");
        assert_eq!(items(&unused).len(), 1, "{unused}");
        assert!(unused.to_string().contains("ListSteps"));
        server.control("PUT /_sim/world", "{}");
    }
    let newest = Signer::with_key(&server, "444455556666");
    assert_eq!(
        newest.emr("ListClusters", &json!({}))["Clusters"],
        json!([])
    );
}
