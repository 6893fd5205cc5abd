//! `to-scenario` on what people paste. Every input here was written for these tests.

use emr_sim_document::Source;
use emr_sim_scenarios::generate::scenario_from_paste;
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use crate::support::{Folder, items, seeded};

const BOTOCORE_LOG: &str = include_str!("../pastes/botocore.log");
const OLD_TERRAFORM_LOG: &str = include_str!("../pastes/old-terraform.log");
const NEW_TERRAFORM_LOG: &str = include_str!("../pastes/new-terraform.log");
const CLOUDTRAIL: &str = include_str!("../pastes/cloudtrail.json");
const PYTHON_DESCRIPTION: &str = include_str!("../pastes/description.txt");

const LOGS: [&str; 5] = [
    BOTOCORE_LOG,
    OLD_TERRAFORM_LOG,
    NEW_TERRAFORM_LOG,
    CLOUDTRAIL,
    PYTHON_DESCRIPTION,
];

/// How each client prints a refusal of RunJobFlow.
const REFUSAL_LINES: [&str; 7] = [
    "It raises `Aws::EMR::Errors::ValidationException {}` each time.",
    "botocore.exceptions.ClientError: An error occurred (ValidationException) when calling the \
     RunJobFlow operation: {}",
    "Error: running EMR Job Flow (etl): operation error EMR: RunJobFlow, https response error \
     StatusCode: 400, RequestID: 1234, api error ValidationException: {}",
    "* aws_emr_cluster.etl: ValidationException: {}\n\tstatus code: 400, request id: 1234",
    "com.amazonaws.services.elasticmapreduce.model.AmazonElasticMapReduceException: {} \
     (Service: AmazonElasticMapReduce; Status Code: 400; Error Code: ValidationException; \
     Request ID: 1234)",
    "{} (Service: AmazonElasticMapReduce; Status Code: 400; Error Code: ValidationException; \
     Request ID: 1234)",
    "software.amazon.awssdk.services.emr.model.EmrException: {} (Service: Emr, Status Code: \
     400, Request ID: 1234)",
];

/// How each client prints the reason for a cluster's end.
const ENDING_LINES: [&str; 4] = [
    "Error: waiting for EMR Cluster (j-1F) create: unexpected state 'TERMINATING', wanted \
     target 'RUNNING, WAITING'. last error: VALIDATION_ERROR: {}",
    "Cluster j-1F, is in state TERMINATED_WITH_ERRORS and failed to stabilize due to the \
     following reason: {Code: VALIDATION_ERROR,Message: {}}",
    "AirflowException: EMR job failed for code: VALIDATION_ERROR with message {}",
    "State: TERMINATED_WITH_ERRORS\nStateChangeReason:\n  Code: VALIDATION_ERROR\n  Message: {}",
];

/// A scenario that has been made from a paste, and has passed.
struct Made {
    yaml: String,
    script: Value,
}

impl Made {
    #[track_caller]
    fn from(paste: &str) -> Self {
        let generated = scenario_from_paste(paste.as_bytes()).expect(paste);
        assert!(generated.passes, "{paste}\n{:?}", generated.warnings);
        Self {
            script: Source::new("made", &generated.yaml).parse().unwrap(),
            yaml: generated.yaml,
        }
    }

    fn last_step(&self) -> &Value {
        items(&self.script["steps"]).last().unwrap()
    }

    fn launch(&self) -> &Value {
        &self.script["steps"][0]["launch"]
    }

    fn has_real_cause(&self) -> bool {
        self.yaml.starts_with("# Real cause") && !self.yaml.contains("# Scripted")
    }
}

/// Wraps at spaces, or else at the very column, and quotes each line.
fn wrapped(text: &str, width: usize, cuts_words: bool, prefix: &str) -> String {
    let mut lines = Vec::new();
    for mut rest in text.lines() {
        while rest.len() > width {
            let space = if cuts_words {
                None
            } else {
                rest[..width].rfind(' ')
            };
            lines.push(&rest[..space.unwrap_or(width)]);
            rest = &rest[space.map_or(width, |space| space + 1)..];
        }
        lines.push(rest);
    }
    let quoted: String = lines
        .iter()
        .map(|line| format!("{prefix}{line}\r\n"))
        .collect();
    format!("\u{feff}This is what I get:\r\n\r\n```\r\n{quoted}```\r\nAny ideas?\r\n")
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_known_refusal_gets_its_real_cause_however_it_is_printed_wrapped_and_quoted(
        line in select(&REFUSAL_LINES),
        message in select(&[
            "Instance type 'm5.xlarg' is not supported.",
            "Invalid InstanceProfile: nodes-prod.",
            "Classification 'spark-default' is not valid for parent classification 'null'.",
            "The instance fleet: Core contains duplicate instance types [c5.xlarge]. Revise \
             the configuration and resubmit.",
        ]),
        width in 60..200usize,
        cuts_words: bool,
        prefix in select(&["", "> ", "│ ", "> # "]),
    ) {
        let made = Made::from(&wrapped(&line.replace("{}", message), width, cuts_words, prefix));
        prop_assert!(made.has_real_cause(), "{}", made.yaml);
        prop_assert_eq!(&made.last_step()["error"]["message"], message);
    }

    #[test]
    fn a_known_ending_gets_its_real_cause_however_it_is_printed_wrapped_and_quoted(
        line in select(&ENDING_LINES),
        message in select(&[
            "The given SSH key name was invalid",
            "EMR service role arn:aws:iam::111122223333:role/service is invalid",
            "The security group 'sg-1234' does not exist",
        ]),
        width in 60..200usize,
        cuts_words: bool,
        prefix in select(&["", "> ", "│ "]),
    ) {
        let made = Made::from(&wrapped(&line.replace("{}", message), width, cuts_words, prefix));
        prop_assert!(made.has_real_cause(), "{}", made.yaml);
        let expected = &made.last_step()["expect"];
        prop_assert_eq!(&expected["Cluster.Status.StateChangeReason.Message"], message);
    }

    #[test]
    fn a_damaged_paste_gives_a_scenario_that_passes_or_none(
        paste in select([&LOGS[..], &REFUSAL_LINES, &ENDING_LINES].concat()),
        edits in prop::collection::vec(
            (
                any::<prop::sample::Index>(),
                0..30usize,
                select(&["", "\n", "\"", "[", "}", "é", "${x}", "\\", "null", "7"]),
            ),
            1..4,
        ),
    ) {
        let mut bytes = paste.as_bytes().to_vec();
        for (place, length, inserted) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), inserted.bytes());
        }
        if let Ok(generated) = scenario_from_paste(bytes.as_slice()) {
            prop_assert!(generated.passes, "{}\n{:?}", generated.yaml, generated.warnings);
        }
    }
}

#[test]
fn a_message_that_no_rule_has_is_scripted_and_says_so() {
    let message = "The moon is not in the right phase for this request. Try again on Tuesday.";
    for line in REFUSAL_LINES {
        let made = Made::from(&wrapped(&line.replace("{}", message), 400, false, ""));
        assert!(made.yaml.starts_with("# Scripted"), "{}", made.yaml);
        assert_eq!(made.last_step()["error"]["message"], message);
    }
    for line in ENDING_LINES {
        let made = Made::from(&line.replace("{}", message));
        assert!(made.yaml.starts_with("# Scripted"), "{}", made.yaml);
        assert_eq!(made.script["world"]["launches"][0]["message"], message);
    }
}

#[test]
fn a_failure_with_no_reason_is_scripted() {
    let launch = Made::from(
        "WaiterError: Waiter ClusterRunning failed: Waiter encountered a terminal failure state",
    );
    assert!(launch.yaml.starts_with("# Scripted"), "{}", launch.yaml);
    assert_eq!(launch.last_step()["wait"], "TERMINATED_WITH_ERRORS");

    let step = Made::from("j-1A is WAITING: Cluster ready after last step failed.");
    assert_eq!(step.script["world"]["steps"][0]["exit_code"], 1);
}

#[test]
fn a_refusal_is_reproduced_for_the_operation_that_it_names() {
    let cases = [
        (
            "InvalidRequestException",
            "ListSteps",
            "Cluster id 'j-XXXXXX' is not valid.",
        ),
        (
            "ValidationException",
            "AddInstanceGroups",
            "Specified job flow ID not valid.",
        ),
        (
            "ValidationException",
            "SetTerminationProtection",
            "A job flow that is shutting down, terminated, or finished may not be modified.",
        ),
        ("ThrottlingException", "DescribeStep", "Rate exceeded"),
        (
            "AccessDeniedException",
            "ListClusters",
            "User: arn:aws:iam::111122223333:user/a is not authorized to perform: \
             elasticmapreduce:ListClusters on resource: *",
        ),
    ];
    for (code, operation, message) in cases {
        let line =
            format!("An error occurred ({code}) when calling the {operation} operation: {message}");
        let made = Made::from(&line);
        assert_eq!(made.last_step()["call"], operation);
        assert!(!made.yaml.contains("fault: error"), "{}", made.yaml);
    }
}

#[test]
fn a_denial_with_no_code_around_it_is_read_only_if_it_is_from_emr() {
    let denial = "User: arn:aws:iam::111122223333:user/audit is not authorized to perform: \
                  elasticmapreduce:ListSteps";
    for line in [
        "{}",
        "2024-03-01 09:00:00 WARNING scan failed - {}\n2024-03-01 09:00:01 INFO next account",
        "The console says `{}` whenever I open a cluster.",
    ] {
        let made = Made::from(&line.replace("{}", denial));
        let step = made.last_step();
        assert_eq!(step["call"], "ListSteps", "{}", made.yaml);
        assert_eq!(step["error"]["code"], "AccessDeniedException");
        let fault = &made.script["steps"][1]["fault"];
        assert_eq!(fault["caller"], "arn:aws:iam::111122223333:user/audit");
        assert!(!made.yaml.contains("next account"), "{}", made.yaml);
    }

    let from_s3 = denial.replace("elasticmapreduce:ListSteps", "s3:GetObject");
    assert!(scenario_from_paste(from_s3.as_bytes()).is_err());
}

#[test]
fn a_botocore_log_gives_its_launch_and_its_failed_step_but_no_secret() {
    let made = Made::from(BOTOCORE_LOG);

    assert_eq!(made.script["region"], "eu-west-1");
    assert_eq!(made.launch()["Name"], "it's café $${day}");
    assert_eq!(
        made.script["world"]["steps"][0]["failure_details"]["reason"],
        "Out of memory."
    );
    assert!(
        made.script["world"]["disabled_rules"].is_null(),
        "{}",
        made.yaml
    );
    assert!(!made.yaml.contains("hunter2") && !made.yaml.contains("Not from EMR"));
}

#[test]
fn an_old_terraform_log_with_no_launch_has_one_rebuilt_from_its_reads() {
    let made = Made::from(OLD_TERRAFORM_LOG);

    assert!(made.has_real_cause(), "{}", made.yaml);
    assert_eq!(made.launch()["ReleaseLabel"], "emr-5.30.0");
    assert_eq!(made.script["steps"][1]["wait"], "TERMINATED");
    assert_eq!(made.last_step()["call"], "ModifyInstanceGroups");
}

#[test]
fn a_new_terraform_log_gets_the_world_that_its_launch_failed_in() {
    let made = Made::from(NEW_TERRAFORM_LOG);

    let world = &made.script["world"];
    assert!(made.has_real_cause(), "{}", made.yaml);
    assert_eq!(
        world["zones"],
        json!({"us-west-2b": {"lacks": ["m5.xlarge"]}})
    );
    assert!(world["releases"]["emr-7.99.0"].is_string());
}

#[test]
fn cloudtrail_records_are_put_in_order_and_keep_the_keys_of_their_maps() {
    let made = Made::from(CLOUDTRAIL);

    assert!(made.has_real_cause(), "{}", made.yaml);
    assert_eq!(
        made.launch()["Configurations"][0]["Properties"],
        json!({"name": "kept"})
    );
    assert_eq!(
        made.last_step()["with"],
        json!({"JobFlowIds": ["${cluster}"]})
    );
}

#[test]
fn a_described_cluster_fails_at_the_bootstrap_action_that_its_reason_names() {
    let made = Made::from(PYTHON_DESCRIPTION);

    assert_eq!(
        made.script["world"]["bootstrap_actions"],
        json!([{"name": "two", "exit_code": 1}])
    );
}

#[test]
fn a_runners_prefixes_and_terminal_codes_change_nothing() {
    let wrapped_error = "Error: ValidationException: The moon is not in the right phase for this\n\
                         request, which was sent on a Monday\n\tstatus code: 400, request id: 1";
    for paste in [
        wrapped_error,
        BOTOCORE_LOG,
        NEW_TERRAFORM_LOG,
        PYTHON_DESCRIPTION,
    ] {
        let plain = Made::from(paste).yaml;
        for (start, end) in [
            ("launcher-1  | ", ""),
            ("launcher_1  | 2026-03-04T20:47:19.303000000Z ", ""),
            ("[2026-03-04T20:47:19.303Z] ", ""),
            ("20:47:19  \x1b[8mha:////4Ab+c=\x1b[0m", ""),
            ("2026-03-04T20:47:19.3030000Z ##[error]", ""),
            ("deploy\tRun the job\t2026-03-04T20:47:19.3030000Z ", "\r"),
            ("\x1b[01;31m\x1b[K", "\x1b[m\x1b[K"),
            ("\x1b]0;a title\x07\x1b[2K\x1b[?25l", "\x1b(B\x1b[m"),
            ("\\u001b[1;31m", "[0m"),
        ] {
            let lines = paste.lines().map(|line| format!("{start}{line}{end}\n"));
            assert_eq!(
                Made::from(&String::from_iter(lines)).yaml,
                plain,
                "{start:?}"
            );
        }
    }
}

#[test]
fn an_error_is_read_from_each_of_these_shapes() {
    let cases = [
        (
            "botocore.errorfactory.InvalidRequestException: An error occurred \
             (InvalidRequestException) when calling the ListSteps operation: Cluster id 'j-1' is \
             not valid.",
            ["call: ListSteps", "rules cluster-unknown"],
        ),
        (
            "RuntimeError (EMR says (ValidationException): Instance type 'm9.huge' is not \
             supported.):",
            ["m9.huge", "rules type-unsupported"],
        ),
        (
            "ValidationException: Invalid InstanceProfile: nodes. Has anyone seen this?",
            ["JobFlowRole: nodes\n", "rules instance-profile-unknown"],
        ),
        (
            "It ends with 'The requested instance type c4.large is not supported in the req...'",
            ["c4.large", "rules type-not-in-zone"],
        ),
        (
            "All we have is INTERNAL_ERROR_EC2_INSUFFICIENT_CAPACITY_AZ",
            ["ErrorDetails[0].ErrorCode", "rules no-capacity"],
        ),
        (
            "Terminated with errorsThe moon is not in the right phase.",
            ["message: The moon is not in the right phase.", "# Scripted"],
        ),
        (
            "Amazon EMR Cluster j-1 (etl) has terminated with errors at 2026-03-04 20:57 UTC with a \
             reason of STEP_FAILURE.",
            ["STEP_FAILURE", "rules step-failed"],
        ),
        (
            "EmrException: The token has expired\n(Error Code: ExpiredTokenException)",
            [
                "code: ExpiredTokenException",
                "message: The token has expired\n",
            ],
        ),
        (
            "We get `EmrException: ThrottlingException` at night.",
            ["code: ThrottlingException", "Rate exceeded"],
        ),
        (
            "Error: Unrecognized option: --num_executors\nCommand exiting with ret '1'",
            ["--num_executors", "rules spark-option-unknown"],
        ),
        (
            "It says `Instance type \"t2.xlarge\" is not supported`, and I am stuck.",
            ["t2.xlarge", "rules type-unsupported"],
        ),
        (
            "It says “Instance type ‘t2.xlarge’ is not supported”.",
            ["t2.xlarge", "rules type-unsupported"],
        ),
        (
            "java.lang.NoSuchMethodError: a.B.c()\nCommand exiting with ret '1'",
            ["exit_code: 1", "# Scripted: the step"],
        ),
        (
            "SparkException: Application application_17_0001 finished with failed status",
            ["exit_code: 1", "# Scripted: the step"],
        ),
    ];
    for (paste, parts) in cases {
        let yaml = Made::from(paste).yaml;
        assert!(
            parts.iter().all(|part| yaml.contains(part)),
            "{paste}\n{yaml}"
        );
    }
}

fn cloudtrail_record(operation: &str, message: &str, request: &Value) -> String {
    let record = json!({
        "eventSource": "elasticmapreduce.amazonaws.com",
        "eventName": operation,
        "errorCode": "ValidationException",
        "errorMessage": message,
        "requestParameters": request,
    });
    record.to_string()
}

#[test]
fn a_cause_is_real_only_if_the_pasted_request_itself_fails() {
    let with_bid = |bid: &str| {
        let master = json!({"instanceRole": "MASTER", "instanceType": "m5.xlarge", "instanceCount": 1, "market": "SPOT", "bidPrice": bid});
        let request = json!({"name": "mine", "releaseLabel": "emr-7.2.0", "serviceRole": "r", "jobFlowRole": "p", "instances": {"instanceGroups": [master]}});
        let message = "The bid price is invalid. Revise the configuration and resubmit.";
        Made::from(&cloudtrail_record("RunJobFlow", message, &request))
    };
    let (wrong, sound) = (with_bid("cheap"), with_bid("0.25"));
    assert!(wrong.has_real_cause() && !wrong.yaml.contains("does not show"));
    assert!(
        sound
            .yaml
            .starts_with("# Scripted: the pasted request does not break `bid-")
    );
    assert_eq!(sound.last_step()["launch"]["Name"], "mine");

    let protected =
        "Could not shut down one or more job flows since they are termination protected.";
    let request = json!({"jobFlowIds": ["j-1K48EXAMPLE7Q"]});
    assert!(
        Made::from(&cloudtrail_record("TerminateJobFlows", protected, &request)).has_real_cause()
    );

    let reason =
        json!({"Code": "VALIDATION_ERROR", "Message": "The given SSH key name was invalid"});
    let status = json!({"State": "TERMINATED_WITH_ERRORS", "StateChangeReason": reason});
    let without_key = json!({"Cluster": {"ReleaseLabel": "emr-7.2.0", "Status": status}});
    assert!(
        Made::from(&without_key.to_string())
            .yaml
            .starts_with("# Likely cause")
    );
}

#[test]
fn a_step_is_not_blamed_for_applications_that_the_paste_does_not_show() {
    let failed = |args: &[&str]| {
        let config = json!({"Jar": "command-runner.jar", "Args": args});
        let step = json!({"Name": "job", "Config": config, "Status": {"State": "FAILED"}});
        Made::from(&json!({"Step": step}).to_string())
    };
    assert!(failed(&["spark-submit", "--deploy_mode", "cluster", "a.py"]).has_real_cause());
    assert!(!failed(&["hive-script", "--run-hive-script"]).has_real_cause());
}

#[test]
fn rare_characters_and_what_looks_like_a_variable_stay_as_they_are() {
    let text = "no 😀 in ${a}";
    let escaped = r"no \ud83d\ude00 in ${a}";
    let reason =
        format!(r#""StateChangeReason": {{"Code": "INTERNAL_ERROR", "Message": "{escaped}"}}"#);
    let details = format!(r#""FailureDetails": {{"Reason": "{escaped}"}}"#);
    let pastes = [
        format!(
            "An error occurred (ValidationException) when calling the RunJobFlow operation: {text}"
        ),
        format!(r#"{{"error": "EmrException: {escaped}"}}"#),
        "Terminated with errorsThere is ".to_owned() + text,
        "An error occurred (ValidationException) when calling the RunJobFlow operation: Invalid \
         InstanceProfile: "
            .to_owned()
            + text,
        json!(reason).to_string(),
        reason.replace(r"\ud83d\ude00", r"\U0001f600"),
        // A second story's world is a step, in which variables do count.
        format!("{}\n{reason}", reason.replace("no ", "one ")),
        reason,
        details,
    ];
    for paste in pastes {
        let folder = Folder::new().with("made.yaml", Made::from(&paste).yaml);
        folder
            .run(&["run", "made.yaml", "--journal", "run.json"])
            .shows(0, &["1 passed"]);
        let journal: Value = serde_json::from_str(&folder.read("run.json")).unwrap();
        let responses = items(&journal["entries"])
            .iter()
            .map(|entry| entry["response"].to_string());
        assert!(String::from_iter(responses).contains(text), "{paste}");
    }
}

#[test]
fn a_failure_after_a_long_log_is_found() {
    let noise =
        "2026-01-01 10:00:00,000 botocore.hooks [DEBUG] Event needs-retry\n".repeat(100_000);

    let made = Made::from(&format!("{noise}{OLD_TERRAFORM_LOG}"));

    assert_eq!(made.yaml, Made::from(OLD_TERRAFORM_LOG).yaml);
}

#[test]
fn a_paste_with_nothing_from_emr_says_what_to_paste_instead() {
    let pastes = [
        "",
        "An error occurred (AccessDenied) when calling the PutObject operation: Access Denied",
        "An error occurred (ResourceNotFoundException) when calling the DescribeCluster \
         operation: No cluster",
        "An error occurred (ThrottlingException) when calling the PutItem operation: Rate exceeded",
        "Error: aws_dynamodb_table.a: ValidationException: One or more values were invalid",
        r#""StateChangeReason": {"Code": "CLUSTER_TERMINATED", "Message": "Job flow terminated"}"#,
    ];
    for paste in pastes {
        let ran = Folder::new()
            .with("paste.txt", paste)
            .run(&["to-scenario", "paste.txt"]);
        assert_eq!(
            ran.shows(2, &["nothing to reproduce", "describe-cluster"])
                .stdout,
            ""
        );
    }
}
