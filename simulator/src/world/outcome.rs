//! How a step or a bootstrap action turns out.
//!
//! An entry of the world decides, or else the command's arguments do. A step may also really run,
//! outside the core, which then hands in a [`StepResult`].

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use emr_sim_document::{Mistake, Path, Span, require};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{command::Command, inventory::s3_path, is_default};
use crate::rules::Failure;

/// The length of `sleep infinity`, and of any longer sleep: about ten years.
const LONGEST_SLEEP_SECONDS: f64 = 315e6;

/// The outcome of the steps or bootstrap actions that match. With neither `name` nor `args`, all
/// do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CommandEntry {
    /// Text that the name holds.
    #[serde(skip_serializing_if = "is_default")]
    name: Option<String>,
    /// Text that the command holds: the jar or path, and the arguments, joined by spaces.
    #[serde(skip_serializing_if = "is_default")]
    args: Option<String>,
    /// How long it runs.
    #[serde(skip_serializing_if = "is_default")]
    duration: Option<Span>,
    /// Anything but 0 is a failure.
    #[serde(skip_serializing_if = "is_default")]
    exit_code: Option<u8>,
    /// For a step: how many vCPUs it asks of the cluster while it runs. The default is 2.
    #[serde(skip_serializing_if = "is_default")]
    vcpus: Option<u32>,
    /// What it prints to standard output.
    #[serde(skip_serializing_if = "is_default")]
    stdout: Arc<str>,
    /// What it prints to standard error.
    #[serde(skip_serializing_if = "is_default")]
    stderr: Arc<str>,
    /// For a step: the objects that it writes to S3 by its end, by URL.
    #[serde(skip_serializing_if = "is_default")]
    outputs: Arc<BTreeMap<String, Arc<str>>>,
    /// For a step: the entry applies to this many steps in each region, and is then passed over.
    #[serde(skip_serializing_if = "is_default")]
    times: Option<u32>,
    /// For a step: what EMR makes of its failure. Giving this makes it fail.
    #[serde(skip_serializing_if = "is_default")]
    failure_details: Option<Arc<FailureDetails>>,
    /// For a bootstrap action: it matches only on nodes that are added once the cluster is up.
    #[serde(skip_serializing_if = "is_default")]
    added_nodes_only: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Details")]
pub(crate) struct FailureDetails {
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
    pub(crate) log_file: Option<String>,
}

/// How many steps each entry of the world has applied to, by the entry's index.
#[derive(Debug, Clone, Default)]
pub(crate) struct EntryUses(BTreeMap<usize, u32>);

impl EntryUses {
    pub(crate) fn get(&self, entry: usize) -> u32 {
        self.0.get(&entry).copied().unwrap_or(0)
    }

    pub(crate) fn add_one(&mut self, entry: usize) {
        *self.0.entry(entry).or_default() += 1;
    }

    pub(crate) fn add(&mut self, more: Self) {
        for (entry, count) in more.0 {
            *self.0.entry(entry).or_default() += count;
        }
    }
}

/// How a step that really ran has ended.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StepResult {
    /// Anything but 0 is a failure.
    pub exit_code: u8,
    /// What the step printed to standard output.
    pub stdout: String,
    /// What the step printed to standard error.
    pub stderr: String,
}

impl StepResult {
    /// Makes the result of a step that could not be run.
    pub fn failed(stderr: String) -> Self {
        Self {
            exit_code: 1,
            stdout: String::new(),
            stderr,
        }
    }
}

/// The nodes on which a command runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeOrigin {
    /// The nodes that the cluster was launched with.
    Launch,
    /// Nodes that were added once the cluster was up.
    Added,
}

impl CommandEntry {
    /// Makes an entry for the next step of this name.
    pub(super) fn once(name: &str, duration: Span, exit_code: u8) -> Self {
        Self {
            name: Some(name.to_owned()),
            duration: Some(duration),
            exit_code: Some(exit_code),
            times: Some(1),
            ..Self::default()
        }
    }

    pub(super) fn check_for_steps(&self) -> Result<(), Mistake> {
        require(self.times != Some(0), "times", "times must be 1 or more")?;
        for url in self.outputs.keys() {
            let bucket_and_key = s3_path(url).and_then(|path| path.split_once('/'));
            if bucket_and_key.is_none_or(|(bucket, key)| bucket.is_empty() || key.is_empty()) {
                let message = "an output is named by a URL such as s3://bucket/key";
                return Err(Mistake::new(Path::from("outputs").join(url), message));
            }
        }
        let advice = "this is for bootstrap actions";
        require(!self.added_nodes_only, "added_nodes_only", advice)
    }

    pub(super) fn check_for_bootstrap_actions(&self) -> Result<(), Mistake> {
        let advice = "only a step has these";
        require(self.failure_details.is_none(), "failure_details", advice)?;
        require(self.outputs.is_empty(), "outputs", advice)?;
        require(self.vcpus.is_none(), "vcpus", advice)?;
        require(self.times.is_none(), "times", "this is for steps")
    }

    /// Returns whether the entry says how a command ends, and not only how long it takes or what it
    /// puts out.
    pub(crate) fn decides_result(&self) -> bool {
        self.exit_code.is_some() || self.failure_details.is_some()
    }

    /// Returns whether the entry's `name` and `args` fit a command.
    pub(crate) fn names(&self, command: &Command) -> bool {
        self.matches(&command.name, &searched_text(command), NodeOrigin::Added)
    }

    fn matches(&self, name: &str, command_line: &str, nodes: NodeOrigin) -> bool {
        let name_matches = self.name.as_ref().is_none_or(|part| name.contains(part));
        let args_match = self
            .args
            .as_ref()
            .is_none_or(|part| command_line.contains(part));
        let nodes_match = !self.added_nodes_only || nodes == NodeOrigin::Added;
        name_matches && args_match && nodes_match
    }

    /// Replaces the parts of an outcome that the entry gives.
    fn apply_to(&self, outcome: &mut CommandOutcome) {
        if let Some(duration) = self.duration {
            outcome.duration = Some(duration.0);
        }
        if let Some(exit_code) = self.exit_code {
            outcome.exit_code = exit_code.into();
        } else if self.failure_details.is_some() && outcome.exit_code == 0 {
            outcome.exit_code = 1;
        }
        outcome.vcpus = self.vcpus;
        outcome.details.clone_from(&self.failure_details);
        outcome.stdout.clone_from(&self.stdout);
        outcome.stderr.clone_from(&self.stderr);
        outcome.outputs.clone_from(&self.outputs);
    }
}

/// Every step that an entry matches shares the entry's texts, which may be long.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct CommandOutcome {
    /// `None` stands for the world's usual duration.
    pub(crate) duration: Option<Duration>,
    pub(crate) exit_code: u32,
    /// `None` stands for a step's usual demand.
    pub(crate) vcpus: Option<u32>,
    pub(crate) details: Option<Arc<FailureDetails>>,
    pub(crate) stdout: Arc<str>,
    pub(crate) stderr: Arc<str>,
    /// The objects to write, by URL.
    pub(crate) outputs: Arc<BTreeMap<String, Arc<str>>>,
    pub(crate) cause: OutcomeCause,
    /// The failure that kept the command from running, if a rule is behind that.
    pub(crate) failure: Option<Arc<Failure>>,
}

/// What decided an outcome.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum OutcomeCause {
    #[default]
    Arguments,
    /// The world's entry with this index did.
    Entry(usize),
    MissingJar,
    /// The step could not work, for the reason in the outcome's `failure`.
    Flaw,
    RealRun,
}

impl From<StepResult> for CommandOutcome {
    fn from(result: StepResult) -> Self {
        Self {
            exit_code: result.exit_code.into(),
            stdout: result.stdout.into(),
            stderr: result.stderr.into(),
            cause: OutcomeCause::RealRun,
            ..Self::default()
        }
    }
}

impl CommandOutcome {
    pub(super) fn decide(
        entries: &[CommandEntry],
        command: &Command,
        nodes: NodeOrigin,
        uses: impl Fn(usize) -> u32,
    ) -> Self {
        let arguments = command.args.join(" ");
        let mut outcome = Self {
            duration: total_sleep(&arguments),
            exit_code: command.exit_code().into(),
            ..Self::default()
        };
        let command_line = searched_text(command);
        for (index, entry) in entries.iter().enumerate() {
            let is_used_up = entry.times.is_some_and(|times| uses(index) >= times);
            if !is_used_up && entry.matches(&command.name, &command_line, nodes) {
                entry.apply_to(&mut outcome);
                outcome.cause = OutcomeCause::Entry(index);
                break;
            }
        }
        outcome
    }
}

/// Returns the text in which an entry's `args` is looked for.
fn searched_text(command: &Command) -> String {
    format!("{} {}", command.program, command.args.join(" "))
}

/// Adds up each `sleep N`. Returns `None` if there is none.
fn total_sleep(arguments: &str) -> Option<Duration> {
    let words: Vec<&str> = arguments
        .split([' ', '\t', '\n', '"', '\'', ';', '&', '|', '(', ')'])
        .filter(|word| !word.is_empty())
        .collect();
    let mut total = None;
    for pair in words.windows(2) {
        if pair[0]
            .trim_start_matches("/usr")
            .trim_start_matches("/bin/")
            == "sleep"
            && let Some(length) = parse_sleep(pair[1])
        {
            total = Some(length.saturating_add(total.unwrap_or_default()));
        }
    }
    total
}

/// Reads the argument of `sleep`: a number, with or without a unit.
fn parse_sleep(argument: &str) -> Option<Duration> {
    let seconds_in_unit = match argument.chars().last()? {
        's' => Some(1.0),
        'm' => Some(60.0),
        'h' => Some(3600.0),
        'd' => Some(86_400.0),
        _ => None,
    };
    let seconds = match seconds_in_unit {
        Some(unit) => argument[..argument.len() - 1].parse::<f64>().ok()? * unit,
        None => argument.parse().ok()?,
    };
    if seconds.is_nan() || seconds < 0.0 {
        return None;
    }
    Some(Duration::from_millis(
        (seconds.min(LONGEST_SLEEP_SECONDS) * 1000.0) as u64,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleeps_decide_the_duration() {
        let cases = [
            ("sleep 300", Some(300)),
            ("/usr/bin/sleep 1.5h", Some(5400)),
            ("bash -c 'sleep 2m && sleep 5; exit 7'", Some(125)),
            ("sleep 1d", Some(86_400)),
            ("sleep infinity", Some(315_000_000)),
            ("sleep -5", None),
            ("sleep nan", None),
            ("sleep $DELAY", None),
            ("sleep", None),
            ("spark-submit job.py", None),
        ];
        for (arguments, seconds) in cases {
            let total = total_sleep(arguments).map(|length| length.as_secs());
            assert_eq!(total, seconds, "{arguments}");
        }
    }

    fn sleep_then_exit_2() -> Command {
        Command {
            name: "load orders".to_owned(),
            program: "command-runner.jar".to_owned(),
            args: ["sh", "-c", "sleep 10; exit 2"].map(str::to_owned).into(),
        }
    }

    #[test]
    fn the_first_matching_entry_replaces_only_what_it_gives() {
        let entry = |name: &str, seconds| CommandEntry {
            name: Some(name.to_owned()),
            duration: Some(Span::seconds(seconds)),
            ..CommandEntry::default()
        };
        let entries = [entry("export", 1), entry("load", 2), entry("orders", 3)];

        let outcome =
            CommandOutcome::decide(&entries, &sleep_then_exit_2(), NodeOrigin::Launch, |_| 0);

        assert_eq!(outcome.duration, Some(Duration::from_secs(2)));
        assert_eq!(outcome.exit_code, 2);
    }

    #[test]
    fn an_entry_for_added_nodes_spares_the_launch() {
        let entries = [CommandEntry {
            exit_code: Some(9),
            added_nodes_only: true,
            ..CommandEntry::default()
        }];
        let exit_code =
            |nodes| CommandOutcome::decide(&entries, &sleep_then_exit_2(), nodes, |_| 0).exit_code;
        assert_eq!(exit_code(NodeOrigin::Launch), 2);
        assert_eq!(exit_code(NodeOrigin::Added), 9);
    }
}
