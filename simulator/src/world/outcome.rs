//! How a step or a bootstrap action turns out.
//!
//! Nothing is run. A script of the world decides, or else the command's arguments do.

use std::time::Duration;

use emr_sim_document::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    check::{Mistake, mistake},
    is_default,
};

/// The length of `sleep infinity`, and of any longer sleep: about ten years.
const LONGEST_SLEEP_SECONDS: f64 = 315e6;

/// The outcome of the steps or bootstrap actions that match. With neither `name` nor `args`, all
/// do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Script {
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
    /// For a step: what EMR makes of its failure. Giving this makes it fail.
    #[serde(skip_serializing_if = "is_default")]
    failure_details: Option<FailureDetails>,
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

/// What a step or a bootstrap action runs.
#[derive(Debug, Clone)]
pub(crate) struct Command {
    pub(crate) name: String,
    /// A step's jar, or a bootstrap action's script.
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
}

/// The nodes on which a command runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeOrigin {
    /// The nodes that the cluster was launched with.
    Launch,
    /// Nodes that were added once the cluster was up.
    Added,
}

impl Script {
    pub(super) fn check_for_steps(&self) -> Result<(), Mistake> {
        if self.added_nodes_only {
            return mistake("added_nodes_only", "this is for bootstrap actions");
        }
        Ok(())
    }

    pub(super) fn check_for_bootstrap_actions(&self) -> Result<(), Mistake> {
        if self.failure_details.is_some() {
            return mistake("failure_details", "only a step has these");
        }
        Ok(())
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

    /// Replaces the parts of an outcome that the script gives.
    fn apply_to(&self, outcome: &mut Outcome) {
        if let Some(duration) = self.duration {
            outcome.duration = Some(duration.0);
        }
        if let Some(exit_code) = self.exit_code {
            outcome.exit_code = exit_code.into();
        } else if self.failure_details.is_some() && outcome.exit_code == 0 {
            outcome.exit_code = 1;
        }
        outcome.details.clone_from(&self.failure_details);
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Outcome {
    /// `None` stands for the world's usual duration.
    pub(crate) duration: Option<Duration>,
    pub(crate) exit_code: u32,
    pub(crate) details: Option<FailureDetails>,
}

impl Outcome {
    pub(super) fn decide(scripts: &[Script], command: &Command, nodes: NodeOrigin) -> Self {
        let arguments = command.args.join(" ");
        let mut outcome = Self::from_arguments(&arguments);
        if command.program.ends_with("/false") {
            outcome.exit_code = 1;
        }
        let command_line = format!("{} {arguments}", command.program);
        let script = scripts
            .iter()
            .find(|script| script.matches(&command.name, &command_line, nodes));
        if let Some(script) = script {
            script.apply_to(&mut outcome);
        }
        outcome
    }

    /// Adds up each `sleep N`, and takes the exit code of the first `exit N` or `false` that fails.
    fn from_arguments(arguments: &str) -> Self {
        let mut outcome = Self::default();
        for shell_command in arguments.split([';', '&', '|', '\n', '(', ')']) {
            let mut words = shell_command
                .split([' ', '\t', '"', '\''])
                .filter(|word| !word.is_empty())
                .peekable();
            let mut previous = None;
            while let Some(word) = words.next() {
                let next = words.peek().copied().unwrap_or_default();
                match word.trim_start_matches("/usr").trim_start_matches("/bin/") {
                    "sleep" => outcome.add_sleep(next),
                    "exit" => outcome.exit_with(next.parse::<i64>().unwrap_or(0) as u32),
                    "false" if can_precede_a_command(previous) => outcome.exit_with(1),
                    _ => {}
                }
                previous = Some(word);
            }
        }
        outcome
    }

    fn add_sleep(&mut self, argument: &str) {
        if let Some(length) = parse_sleep(argument) {
            self.duration = Some(self.duration.unwrap_or_default().saturating_add(length));
        }
    }

    fn exit_with(&mut self, code: u32) {
        if self.exit_code == 0 {
            self.exit_code = code;
        }
    }
}

/// Tells the command `false` from the value of an option, by the word before it.
fn can_precede_a_command(word: Option<&str>) -> bool {
    matches!(word, None | Some("-c" | "sudo" | "then" | "do"))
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

    fn seconds_of(arguments: &str) -> Option<u64> {
        Outcome::from_arguments(arguments)
            .duration
            .map(|length| length.as_secs())
    }

    fn exit_code_of(arguments: &str) -> u32 {
        Outcome::from_arguments(arguments).exit_code
    }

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
            assert_eq!(seconds_of(arguments), seconds, "{arguments}");
        }
    }

    #[test]
    fn the_first_failure_decides_the_exit_code() {
        let cases = [
            ("bash -c 'sleep 5; exit 7'", 7),
            ("bash -c 'exit 3; exit 4'", 3),
            ("bash -c echo a;false", 1),
            ("/bin/false", 1),
            ("sudo false", 1),
            ("exit 0", 0),
            ("exit $STATUS", 0),
        ];
        for (arguments, exit_code) in cases {
            assert_eq!(exit_code_of(arguments), exit_code, "{arguments}");
        }
    }

    #[test]
    fn false_as_the_value_of_an_option_is_no_failure() {
        assert_eq!(exit_code_of("spark-submit --verbose false"), 0);
    }

    fn sleep_then_exit_2() -> Command {
        Command {
            name: "load orders".to_owned(),
            program: "command-runner.jar".to_owned(),
            args: vec!["sleep 10; exit 2".to_owned()],
        }
    }

    #[test]
    fn the_first_matching_script_replaces_only_what_it_gives() {
        let script = |name: &str, seconds| Script {
            name: Some(name.to_owned()),
            duration: Some(Span::seconds(seconds)),
            ..Script::default()
        };
        let scripts = [script("export", 1), script("load", 2), script("orders", 3)];

        let outcome = Outcome::decide(&scripts, &sleep_then_exit_2(), NodeOrigin::Launch);

        assert_eq!(outcome.duration, Some(Duration::from_secs(2)));
        assert_eq!(outcome.exit_code, 2);
    }

    #[test]
    fn a_script_for_added_nodes_spares_the_launch() {
        let scripts = [Script {
            exit_code: Some(9),
            added_nodes_only: true,
            ..Script::default()
        }];
        let exit_code = |nodes| Outcome::decide(&scripts, &sleep_then_exit_2(), nodes).exit_code;
        assert_eq!(exit_code(NodeOrigin::Launch), 2);
        assert_eq!(exit_code(NodeOrigin::Added), 9);
    }
}
