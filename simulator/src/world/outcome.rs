//! How a step or a bootstrap action turns out. Nothing is run: the world's scripts decide, or else
//! the arguments.

use std::time::Duration;

use emr_sim_document::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Mistake, ensure, is_default};

/// The outcome of the steps or bootstrap actions that match. With neither `name` nor `args`, all
/// do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Script {
    /// Text that the name holds.
    #[serde(skip_serializing_if = "is_default")]
    name: Option<String>,
    /// Text that the command holds: the jar or path, and the arguments, joined by spaces.
    #[serde(skip_serializing_if = "is_default")]
    args: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    duration: Option<Span>,
    /// Anything but 0 is a failure.
    #[serde(skip_serializing_if = "is_default")]
    exit_code: Option<u8>,
    /// For a step: what EMR makes of its failure. Giving this makes it fail.
    #[serde(skip_serializing_if = "is_default")]
    failure_details: Option<Details>,
    /// For a bootstrap action: it matches only on nodes that are added once the cluster is up.
    #[serde(skip_serializing_if = "is_default")]
    added_nodes_only: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Details {
    pub(crate) reason: Option<String>,
    pub(crate) message: Option<String>,
    pub(crate) log_file: Option<String>,
}

impl Script {
    pub(super) fn check(&self, for_steps: bool) -> Result<(), Mistake> {
        ensure(
            for_steps || self.failure_details.is_none(),
            "failure_details".into(),
            "only a step has these",
        )?;
        ensure(
            !for_steps || !self.added_nodes_only,
            "added_nodes_only".into(),
            "this is for bootstrap actions",
        )
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Outcome {
    /// `None` is the world's usual duration.
    pub(crate) duration: Option<Duration>,
    pub(crate) exit_code: u32,
    pub(crate) details: Option<Details>,
}

impl Outcome {
    pub(crate) fn of(
        scripts: &[Script],
        name: &str,
        program: &str,
        args: &[String],
        added_node: bool,
    ) -> Self {
        let command = format!("{program} {}", args.join(" "));
        let holds = |text: &str, part: &Option<String>| {
            part.as_ref().is_none_or(|part| text.contains(part))
        };
        let mut outcome = Self::read(args);
        if program.ends_with("/false") {
            outcome.exit_code = 1;
        }
        let matches = |it: &&Script| {
            holds(name, &it.name)
                && holds(&command, &it.args)
                && (added_node || !it.added_nodes_only)
        };
        if let Some(script) = scripts.iter().find(matches) {
            outcome.duration = script.duration.map(|span| span.0).or(outcome.duration);
            let implied = outcome
                .exit_code
                .max(script.failure_details.is_some().into());
            outcome.exit_code = script.exit_code.map_or(implied, u32::from);
            outcome.details.clone_from(&script.failure_details);
        }
        outcome
    }

    /// Looks for `sleep N`, `exit N`, and `false` where a command can stand.
    fn read(args: &[String]) -> Self {
        let mut outcome = Self::default();
        for command in args.join(" ").split([';', '&', '|', '\n', '(', ')']) {
            let words: Vec<&str> = command
                .split([' ', '\t', '"', '\''])
                .filter(|word| !word.is_empty())
                .collect();
            for (at, word) in words.iter().enumerate() {
                let (before, after) = (
                    at.checked_sub(1).map(|at| words[at]),
                    words.get(at + 1).copied(),
                );
                let code = match word.trim_start_matches("/usr").trim_start_matches("/bin/") {
                    "sleep" => {
                        if let Some(length) = after.and_then(sleep_length) {
                            outcome.duration =
                                Some(outcome.duration.unwrap_or_default().saturating_add(length));
                        }
                        0
                    }
                    "exit" => after
                        .and_then(|code| code.parse::<i64>().ok())
                        .map_or(0, |code| code as u32),
                    "false" => before
                        .is_none_or(|word| ["-c", "sudo", "then", "do"].contains(&word))
                        .into(),
                    _ => 0,
                };
                if outcome.exit_code == 0 {
                    outcome.exit_code = code;
                }
            }
        }
        outcome
    }
}

fn sleep_length(word: &str) -> Option<Duration> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
    let (number, scale) = units
        .iter()
        .find_map(|&(unit, scale)| Some((word.strip_suffix(unit)?, scale)))
        .unwrap_or((word, 1.0));
    let seconds = number
        .parse::<f64>()
        .ok()
        .filter(|seconds| *seconds >= 0.0)?
        * scale;
    // `sleep infinity` gets ten years.
    Some(Duration::from_millis((seconds.min(315e6) * 1000.0) as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(args: &[&str]) -> (Option<u64>, u32) {
        let outcome = Outcome::read(&args.iter().map(|&arg| arg.to_owned()).collect::<Vec<_>>());
        (
            outcome.duration.map(|length| length.as_secs()),
            outcome.exit_code,
        )
    }

    #[test]
    fn arguments_decide_length_and_exit_code() {
        assert_eq!(read(&["sleep", "300"]), (Some(300), 0));
        assert_eq!(
            read(&["bash", "-c", "sleep 2m && sleep 5; exit 7"]),
            (Some(125), 7)
        );
        assert_eq!(read(&["bash", "-c", "echo a;false"]), (None, 1));
        assert_eq!(read(&["/bin/false"]), (None, 1));
    }

    #[test]
    fn false_as_a_value_is_no_failure() {
        assert_eq!(
            read(&["spark-submit", "--verbose", "false", "exit", "0"]),
            (None, 0)
        );
    }
}
