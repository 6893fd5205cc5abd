//! Three ways in: the core, the binary, and the binary as a server.

mod served;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use emr_sim_document::Mistake;
use emr_sim_report::checks::{CheckedSimulator, Checker, Finding, findings_so_far};
use emr_sim_simulator::{
    ClientKind, Clock, Config, Control, Event, Fault, Input, Journal, Request, Simulator, World,
};
use proptest::{
    sample::select,
    strategy::Strategy,
    test_runner::{Config as Cases, RngSeed},
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) use self::served::Served;

const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// The same cases on every run, unless `PROPTEST_CASES` asks for more.
pub(crate) fn seeded(cases: u32) -> Cases {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |more| more.parse().unwrap());
    Cases {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Cases::default()
    }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(future)
}

/// Waits for something that another process does. The limit only keeps a failure from hanging.
#[track_caller]
pub(crate) fn eventually(mut is_so: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if is_so() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

pub(crate) fn every_clock() -> impl Strategy<Value = Clock> {
    select(&[
        Clock::Auto,
        Clock::Shared,
        Clock::Manual,
        Clock::Instant,
        Clock::Scaled(60.0),
    ])
}

pub(crate) fn config_with(clock: Clock) -> Config {
    Config::default().with_clock(clock)
}

pub(crate) fn manual() -> Config {
    config_with(Clock::Manual)
}

pub(crate) fn group(role: &str, count: u32) -> Value {
    json!({"InstanceRole": role, "InstanceType": "m5.xlarge", "InstanceCount": count})
}

pub(crate) fn fleet(role: &str, on_demand: u32, spot: u32) -> Value {
    json!({
        "InstanceFleetType": role,
        "TargetOnDemandCapacity": on_demand,
        "TargetSpotCapacity": spot,
        "InstanceTypeConfigs": [{"InstanceType": "m5.xlarge"}],
    })
}

pub(crate) fn step(script: &str, on_failure: &str) -> Value {
    json!({
        "Name": script,
        "ActionOnFailure": on_failure,
        "HadoopJarStep": {"Jar": "job.jar", "Args": ["bash", "-c", script]},
    })
}

/// Returns a step for `command-runner.jar`, whose failure ends nothing.
pub(crate) fn command_step(args: &[&str]) -> Value {
    json!({
        "Name": args[0],
        "ActionOnFailure": "CONTINUE",
        "HadoopJarStep": {"Jar": "command-runner.jar", "Args": args},
    })
}

/// Returns a rule whose alarm is on while a cluster has memory to spare.
pub(crate) fn scaling_rule(name: &str, adjustment: i32) -> Value {
    json!({
        "Name": name,
        "Action": {"SimpleScalingPolicyConfiguration": {"ScalingAdjustment": adjustment}},
        "Trigger": {"CloudWatchAlarmDefinition": {
            "MetricName": "YARNMemoryAvailablePercentage",
            "ComparisonOperator": "GREATER_THAN",
            "Threshold": 15,
            "Period": 300,
        }},
    })
}

/// Returns a strategy for the programs that may call over HTTP.
pub(crate) fn every_program() -> impl Strategy<Value = ClientKind> {
    select(vec![ClientKind::Hooked { thread: 0 }, ClientKind::Unhooked])
}

pub(crate) fn launch_request(name: &str) -> Value {
    json!({
        "Name": name,
        "ReleaseLabel": "emr-7.2.0",
        "Applications": [{"Name": "Spark"}],
        "ServiceRole": "service",
        "JobFlowRole": "profile",
        "AutoScalingRole": "scaling",
        "Instances": {
            "KeepJobFlowAliveWhenNoSteps": true,
            "InstanceGroups": [group("MASTER", 1), group("CORE", 2)],
        },
    })
}

/// Returns the items of a JSON array.
#[track_caller]
pub(crate) fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

/// Returns an `authorization` header that names an access key and a service.
pub(crate) fn signature(key: &str, service: &str) -> String {
    let scope = format!("20260101/us-east-1/{service}/aws4_request");
    format!("AWS4-HMAC-SHA256 Credential={key}/{scope}, Signature=0")
}

/// The core, on the manual clock unless told otherwise.
pub(crate) struct Core(pub(crate) CheckedSimulator, pub(crate) Sender);

/// Who the next requests to a core come from, and when.
#[derive(Default)]
pub(crate) struct Sender {
    pub(crate) client: ClientKind,
    pub(crate) is_waiter: bool,
    pub(crate) real_time: Duration,
}

impl Core {
    pub(crate) fn new() -> Self {
        Self::with_clock(Clock::Manual)
    }

    pub(crate) fn with_clock(clock: Clock) -> Self {
        Self::with(config_with(clock))
    }

    pub(crate) fn with(config: Config) -> Self {
        Self(
            Simulator::new(config, Checker::default()),
            Sender::default(),
        )
    }

    pub(crate) fn set_world(&mut self, world: World) -> Result<(), Mistake> {
        self.0.control(None, Control::SetWorld(world.into()))
    }

    pub(crate) fn add_fault(&mut self, fault: Fault) -> Result<(), Mistake> {
        self.0.control(None, Control::AddFault(fault))
    }

    pub(crate) fn add_event(&mut self, event: Event) -> Result<(), Mistake> {
        self.0.control(None, Control::AddEvent(event))
    }

    pub(crate) fn journal(&mut self) -> Journal {
        self.0.history(None).recording().to_journal()
    }

    pub(crate) fn findings(&mut self) -> Vec<Finding> {
        findings_so_far(&mut self.0, None)
    }

    /// Lets `look` read with the clock stopped, so that its reads are not taken for polls.
    pub(crate) fn without_polling<R>(&mut self, look: impl FnOnce(&mut Self) -> R) -> R {
        let clock = self.0.time().clock;
        self.0.apply(Input::Clock(Clock::Manual));
        let result = look(self);
        self.0.apply(Input::Clock(clock));
        result
    }

    pub(crate) fn send(&mut self, operation: &str, body: &[u8]) -> (u16, Value) {
        let target = format!("ElasticMapReduce.{operation}");
        let header = |name: &str| match name {
            "x-amz-target" => Some(target.as_str()),
            "user-agent" if self.1.is_waiter => Some("test m/B"),
            _ => None,
        };
        let mut request = Request::new(header, body);
        request.client = self.1.client;
        request.real_time = self.1.real_time;
        let reply = self.0.handle(&request);
        (
            reply.status,
            serde_json::from_slice(&reply.body).unwrap_or_default(),
        )
    }

    pub(crate) fn call(&mut self, operation: &str, request: &Value) -> Value {
        self.send(operation, request.to_string().as_bytes()).1
    }

    pub(crate) fn advance(&mut self, seconds: u64) {
        self.0.apply(Input::Jump(Duration::from_secs(seconds)));
    }

    /// The items of every page.
    pub(crate) fn list(&mut self, operation: &str, mut request: Value) -> Vec<Value> {
        let mut items = Vec::new();
        loop {
            let page = self.call(operation, &request);
            // A call whose connection dropped has no page.
            let members = page.as_object().into_iter().flat_map(|page| page.values());
            items.extend(members.filter_map(Value::as_array).flatten().cloned());
            let Some(marker) = page.get("Marker") else {
                return items;
            };
            request["Marker"] = marker.clone();
        }
    }

    /// All that the reads show of one cluster.
    pub(crate) fn cluster(&mut self, id: &Value) -> Value {
        let request = json!({"ClusterId": id});
        let mut seen = json!({});
        for read in [
            "DescribeCluster",
            "GetAutoTerminationPolicy",
            "GetManagedScalingPolicy",
        ] {
            seen[read] = self.call(read, &request);
        }
        for list in [
            "ListInstanceGroups",
            "ListInstanceFleets",
            "ListInstances",
            "ListSteps",
            "ListSessions",
        ] {
            seen[list] = self.list(list, request.clone()).into();
        }
        seen
    }

    /// All that the reads show of the account. It moves no time.
    pub(crate) fn everything(&mut self) -> Value {
        self.without_polling(Self::read_everything)
    }

    /// All that the reads show of the account, with the clock free to take them for polls.
    pub(crate) fn read_everything(&mut self) -> Value {
        let mut seen =
            json!({"access": self.call("GetBlockPublicAccessConfiguration", &json!({}))});
        for list in [
            "ListStudios",
            "ListStudioSessionMappings",
            "ListSecurityConfigurations",
            "ListNotebookExecutions",
        ] {
            seen[list] = self.list(list, json!({})).into();
        }
        seen["clusters"] = self
            .list("ListClusters", json!({}))
            .iter()
            .map(|summary| self.cluster(&summary["Id"]))
            .collect();
        seen
    }
}

/// A scratch folder in which to run the binary, with none of the developer's AWS settings.
pub(crate) struct Folder(TempDir);

pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Asserts the exit status, and that the output holds each of `parts`.
    #[track_caller]
    pub(crate) fn shows(self, status: i32, parts: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.status, status, "{all}");
        for part in parts {
            assert!(all.contains(part), "no `{part}` in:\n{all}");
        }
        self
    }
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_emr-sim"));
        command
            .args(args)
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("PATH", SYSTEM_PATH)
            .env("HOME", self.0.path())
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }
}
