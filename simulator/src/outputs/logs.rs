//! The files that EMR writes under a LogUri, and the objects that a scripted step writes.
//!
//! `docs/pipelines.md` says which keys and lines are AWS's.

use std::{sync::Arc, time::Duration};

use crate::{
    cluster::{
        Cluster, configuration,
        context::Context,
        machine::AnyState,
        steps::Step,
        timers::{Resource, Transition},
    },
    id::InstanceId,
    rules,
    time::Time,
    wire::{InstanceState, LogType, LogUploadPolicyValue, StepState},
    world::{CommandOutcome, NodeOrigin, OutcomeCause, s3_path},
};

const COMMAND_RUNNER_PATH: &str = "/var/lib/aws/emr/step-runner/hadoop-jars/command-runner.jar";
/// A shell reports this for a process that was ended by SIGTERM.
const TERMINATED: u32 = 143;
/// Only this many nodes of a group or fleet get bootstrap logs, as each file costs a request.
const NODES_WITH_LOGS: usize = 10;

/// An object for S3.
pub struct Object {
    /// Its `s3://` URL.
    pub url: String,
    /// The text, in pieces. What a step printed may be long, so it is shared and never copied.
    pub parts: Vec<Arc<str>>,
    /// A log is compressed, and is left out in silence if its bucket is missing.
    pub is_log: bool,
}

impl Object {
    /// Returns the length of the text, in bytes.
    pub(crate) fn len(&self) -> usize {
        self.parts.iter().map(|part| part.len()).sum()
    }
}

fn log(folder: &str, name: &str, parts: Vec<Arc<str>>) -> Object {
    Object {
        url: format!("{folder}{name}.gz"),
        parts,
        is_log: true,
    }
}

/// Returns false if the cluster's `LogTypeUploadPolicy` disables a type of log.
fn uploads(cluster: &Cluster, log_type: LogType) -> bool {
    let policy = || {
        let monitoring = cluster.launch.reported.monitoring.as_ref()?;
        let s3 = monitoring.s3_logging_configuration.as_ref()?;
        s3.log_type_upload_policy.as_ref()?.get(&log_type)
    };
    policy() != Some(&LogUploadPolicyValue::Disabled)
}

/// Returns the step that a transition ends, if that step had started.
fn ended_step<'a>(cluster: &'a Cluster, transition: &Transition) -> Option<&'a Step> {
    let (&Resource::Step(id), AnyState::Step(state)) = (&transition.resource, transition.to) else {
        return None;
    };
    let step = cluster.steps.get(id)?;
    (state.is_end() && step.started().is_some()).then_some(step)
}

/// Returns the objects that the world's entry has a step write, if this is that step's end.
pub(super) fn step_outputs(cluster: &Cluster, transition: &Transition) -> Vec<Object> {
    let outcome = ended_step(cluster, transition).and_then(Step::outcome);
    let Some(outcome) = outcome else {
        return Vec::new();
    };
    // A step that was cancelled, or failed from outside, did not reach the end of its script.
    let planned_end = if outcome.exit_code == 0 {
        StepState::Completed
    } else {
        StepState::Failed
    };
    if transition.to != planned_end.into() {
        return Vec::new();
    }
    let to_object = |(url, text): (&String, &Arc<str>)| Object {
        url: url.clone(),
        parts: vec![text.clone()],
        is_log: false,
    };
    outcome.outputs.iter().map(to_object).collect()
}

/// Returns the logs that are complete once a transition has been made.
pub(super) fn for_transition(
    cluster: &Cluster,
    transition: &Transition,
    time: Time,
    context: &Context,
) -> Vec<Object> {
    if let Some(step) = ended_step(cluster, transition) {
        let role = cluster.node_role(context);
        let mut logs = step_logs(cluster, step, time);
        logs.retain(|log| role.check_step_logs(&log.url, step.runtime_role()).is_ok());
        return logs;
    }
    let has_failed_bootstrap = transition.rule.is_some_and(|rule| {
        rules::BOOTSTRAP_ACTION_FAILED.is(rule) || rules::BOOTSTRAP_DOWNLOAD_FAILED.is(rule)
    });
    match transition.resource {
        Resource::Instance(id)
            if transition.to == InstanceState::Running.into()
                && is_among_first_nodes(cluster, id) =>
        {
            let origin = if cluster.ready() == Some(time) {
                NodeOrigin::Launch
            } else {
                NodeOrigin::Added
            };
            bootstrap_logs(cluster, id, origin, context)
        }
        Resource::Cluster(_) if has_failed_bootstrap => match cluster.nodes.master() {
            Some(master) => bootstrap_logs(cluster, master.id(), NodeOrigin::Launch, context),
            None => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn is_among_first_nodes(cluster: &Cluster, id: InstanceId) -> bool {
    let sets = cluster.nodes.iter();
    let mut first_nodes = sets.flat_map(|set| set.instances().iter().take(NODES_WITH_LOGS));
    first_nodes.any(|instance| instance.id() == id)
}

/// Returns the logs of one node's bootstrap actions, up to the first that fails.
fn bootstrap_logs(
    cluster: &Cluster,
    node: InstanceId,
    origin: NodeOrigin,
    context: &Context,
) -> Vec<Object> {
    let mut logs = Vec::new();
    let is_wanted = uploads(cluster, LogType::SystemLogs);
    let Some(root) = cluster.log_folder().filter(|_| is_wanted) else {
        return logs;
    };
    let run = cluster.run_bootstrap_actions(origin, context);
    for (index, action) in cluster.launch.bootstrap_actions.iter().enumerate() {
        let folder = format!(
            "{root}node/{}/bootstrap-actions/{}/",
            node.ec2_id(),
            index + 1
        );
        if run.could_not_fetch(index + 1) {
            let controller = format!("INFO Failed to download: {}\n", action.program);
            logs.push(log(&folder, "controller", vec![controller.into()]));
            break;
        }
        let outcome = context.world.bootstrap_outcome(action, origin);
        let controller = format!(
            "INFO startExec '{} {}'\nINFO waitProcessCompletion ended with exit code {}\n",
            action.program,
            action.args.join(" "),
            outcome.exit_code
        );
        logs.push(log(&folder, "controller", vec![controller.into()]));
        logs.push(log(&folder, "stderr", stderr_of(&outcome)));
        logs.push(log(&folder, "stdout", vec![outcome.stdout.clone()]));
        if outcome.exit_code != 0 {
            break;
        }
    }
    let role = cluster.node_role(context);
    logs.retain(|log| role.check_logs(&log.url).is_ok());
    logs
}

/// Returns what a command wrote to standard error. A failure that was only simulated says so.
fn stderr_of(outcome: &CommandOutcome) -> Vec<Arc<str>> {
    let mut text = outcome.stderr.clone();
    if text.is_empty() && outcome.exit_code != 0 && outcome.cause != OutcomeCause::RealRun {
        let details = outcome.details.as_ref();
        let message = details.and_then(|details| details.message.as_deref());
        text = message
            .unwrap_or("emr-sim did not run this command, and simulates its failure.")
            .into();
    }
    if text.is_empty() || text.ends_with('\n') {
        vec![text]
    } else {
        vec![text, "\n".into()]
    }
}

/// A step that has ended, as its logs tell it.
struct EndedStep<'a> {
    step: &'a Step,
    outcome: CommandOutcome,
    started: Time,
    ended: Time,
}

/// AWS does not say which type a step's own logs are, so it takes both to turn them off.
fn step_logs(cluster: &Cluster, step: &Step, time: Time) -> Vec<Object> {
    let is_wanted =
        uploads(cluster, LogType::SystemLogs) || uploads(cluster, LogType::ApplicationLogs);
    let Some(folder) = step.log_folder(cluster.logs()).filter(|_| is_wanted) else {
        return Vec::new();
    };
    let ended = EndedStep::new(step, time);
    let mut logs = vec![log(&folder, "controller", vec![ended.controller().into()])];
    if ended.outcome.cause == OutcomeCause::MissingJar {
        return logs;
    }

    let command = step.command();
    let mut stdout = vec![ended.outcome.stdout.clone()];
    let mut stderr = stderr_of(&ended.outcome);
    if command.uses_spark() && ended.outcome.cause != OutcomeCause::Flaw {
        let id = format!("{}_{:04}", cluster.created().millis(), step.serial() + 1);
        let (mut driver_stdout, mut driver_stderr) = (Vec::new(), Vec::new());
        if command.is_in_cluster_mode(default_deploy_mode(cluster)) {
            driver_stdout = std::mem::take(&mut stdout);
            driver_stderr = std::mem::take(&mut stderr);
            if step.state() == StepState::Failed {
                let verdict = format!(
                    "Exception in thread \"main\" org.apache.spark.SparkException: Application \
                     application_{id} finished with failed status\n"
                );
                stderr.push(verdict.into());
            }
        }
        let submission =
            format!("INFO Client: Submitting application application_{id} to ResourceManager\n");
        stderr.insert(0, submission.into());
        if let Some(root) = cluster.log_folder()
            && uploads(cluster, LogType::ApplicationLogs)
        {
            let container = format!("{root}containers/application_{id}/container_{id}_01_000001/");
            logs.push(log(&container, "stdout", driver_stdout));
            logs.push(log(&container, "stderr", driver_stderr));
        }
    }
    stderr.push(format!("Command exiting with ret '{}'\n", ended.outcome.exit_code).into());
    logs.push(log(&folder, "stderr", stderr));
    logs.push(log(&folder, "stdout", stdout));

    let is_hadoop_job = matches!(
        command.executable(),
        None | Some("hadoop" | "hadoop-streaming" | "s3-dist-cp")
    );
    if is_hadoop_job {
        logs.push(log(&folder, "syslog", Vec::new()));
    }
    logs
}

fn default_deploy_mode(cluster: &Cluster) -> Option<&str> {
    let configurations = &cluster.launch.reported.configurations;
    configuration::property(configurations, "spark-defaults", "spark.submit.deployMode")
        .map(String::as_str)
}

impl<'a> EndedStep<'a> {
    fn new(step: &'a Step, ended: Time) -> Self {
        let mut outcome = step.outcome().cloned().unwrap_or_default();
        match step.state() {
            _ if step.was_cut_short() => {
                outcome = CommandOutcome {
                    exit_code: TERMINATED,
                    cause: OutcomeCause::RealRun,
                    ..CommandOutcome::default()
                };
            }
            StepState::Failed if outcome.exit_code == 0 => outcome.exit_code = 1,
            _ => {}
        }
        Self {
            step,
            outcome,
            started: step.started().unwrap_or(ended),
            ended,
        }
    }

    fn controller(&self) -> String {
        let command = self.step.command();
        let jar = &command.program;
        let number = self.step.serial() + 1;
        let start = timestamp(self.started);
        let first_line = format!("{start} INFO Ensure step {number} jar file {jar}\n");
        if self.outcome.cause == OutcomeCause::MissingJar {
            return format!("{first_line}INFO Failed to download: {jar}\n");
        }

        let jar_path = match s3_path(jar).and_then(|path| path.rsplit('/').next()) {
            Some(name) => format!("/mnt/var/lib/hadoop/steps/{}/{name}", self.step.id()),
            None if command.is_command_runner() => COMMAND_RUNNER_PATH.to_owned(),
            None => jar.clone(),
        };
        let end = timestamp(self.ended);
        let seconds = self.ended.since(self.started).as_secs();
        let code = self.outcome.exit_code;
        let verdict = if code == 0 {
            "INFO Step succeeded"
        } else {
            "WARN Step failed"
        };
        let lines = [
            format!("{start} INFO StepRunner: Created Runner for step {number}"),
            format!(
                "INFO startExec 'hadoop jar {jar_path} {}'",
                command.args.join(" ")
            ),
            "INFO Environment:".to_owned(),
            format!("INFO waitProcessCompletion ended with exit code {code}"),
            format!("INFO total process run time: {seconds} seconds"),
            format!("{end} INFO Step created jobs: "),
            format!("{end} {verdict} with exitCode {code} and took {seconds} seconds"),
        ];
        first_line + &lines.join("\n") + "\n"
    }
}

/// Returns a time as the controller shows it, always with milliseconds: `2024-03-04T20:47:19.303Z`.
fn timestamp(time: Time) -> String {
    let milliseconds = time.millis().rem_euclid(1000) as u64;
    let whole_seconds = (time - Duration::from_millis(milliseconds)).to_string();
    format!("{}.{milliseconds:03}Z", whole_seconds.trim_end_matches('Z'))
}
