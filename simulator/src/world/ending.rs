//! Ends that are scripted for clusters: a world's `launches`, and the reason of a `terminate`.

use emr_sim_document::{Mistake, Path, Span, require, unknown};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{check::check_length, is_default};
use crate::{
    rules::{Effect, Rule},
    wire::{ClusterStateChangeReasonCode as Code, Named},
};

/// The reason that a cluster is to end with.
#[derive(Debug, Clone)]
pub(crate) struct Ending {
    pub(crate) code: Code,
    /// The rule that gives the message and the error's details, if one was named.
    pub(crate) rule: Option<&'static Rule>,
    /// This goes before the rule's own message.
    pub(crate) message: Option<String>,
}

impl Ending {
    /// Reads the three keys that give a reason. Returns `None` if none of them is there.
    pub(super) fn parse(
        failure: Option<&str>,
        code: Option<&str>,
        message: Option<&str>,
    ) -> Result<Option<Self>, Mistake> {
        check_length("message", message)?;
        let message = message.map(str::to_owned);
        match (failure, code) {
            (Some(_), Some(_)) => Err(Mistake::new("code", "give `failure` or `code`, not both")),
            (Some(id), None) => {
                let rule = Rule::named(id).map_err(|why| Mistake::new("failure", why))?;
                let Effect::EndsCluster(code, _) = rule.effect() else {
                    let why = format!("`{id}` ends no cluster; its outcome is {}", rule.outcome());
                    return Err(Mistake::new("failure", why));
                };
                Ok(Some(Self {
                    code,
                    rule: Some(rule),
                    message,
                }))
            }
            (None, Some(name)) => Ok(Some(Self {
                code: parse_code(name).map_err(|why| Mistake::new("code", why))?,
                rule: None,
                message,
            })),
            (None, None) if message.is_some() => Err(Mistake::new(
                "message",
                "a message needs `code` or `failure`",
            )),
            (None, None) => Ok(None),
        }
    }
}

fn parse_code(name: &str) -> Result<Code, String> {
    let found = Code::ALL.iter().copied().find(|code| code.name() == name);
    found.ok_or_else(|| unknown("code", name, Code::ALL.iter().map(|code| code.name())))
}

/// A launch that is accepted, and never becomes ready. With no `name`, every launch matches.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LaunchEntry {
    /// Text that the cluster's name holds.
    #[serde(skip_serializing_if = "is_default")]
    name: Option<String>,
    /// The id of a rule that ends a cluster.
    #[serde(skip_serializing_if = "is_default")]
    failure: Option<String>,
    /// In place of `failure`: the code of the reason, such as `INTERNAL_ERROR`.
    #[serde(skip_serializing_if = "is_default")]
    code: Option<String>,
    /// The message of the reason. With `failure`, it replaces the rule's own.
    #[serde(skip_serializing_if = "is_default")]
    message: Option<String>,
    /// How long after the launch the cluster starts to terminate.
    #[serde(skip_serializing_if = "is_default")]
    after: Option<Span>,
    /// The entry applies to this many launches in each account, and is then passed over.
    #[serde(skip_serializing_if = "is_default")]
    times: Option<u32>,
}

/// How and when one launch is to fail.
#[derive(Debug, Clone)]
pub(crate) struct LaunchFailure {
    pub(crate) ending: Ending,
    /// Without this, the launch fails at the point where such a failure comes on AWS.
    pub(crate) after: Option<Span>,
}

impl LaunchEntry {
    fn ending(&self) -> Result<Option<Ending>, Mistake> {
        Ending::parse(
            self.failure.as_deref(),
            self.code.as_deref(),
            self.message.as_deref(),
        )
    }

    pub(super) fn check(&self) -> Result<(), Mistake> {
        require(self.times != Some(0), "times", "times must be 1 or more")?;
        let advice = "an entry needs `failure` or `code`";
        require(self.ending()?.is_some(), Path::default(), advice)
    }
}

/// The entries of an account's world, and how many launches each has failed.
#[derive(Debug, Default)]
pub(crate) struct LaunchEntries(Vec<ArmedEntry>);

#[derive(Debug)]
struct ArmedEntry {
    entry: LaunchEntry,
    uses: u32,
}

impl LaunchEntries {
    pub(crate) fn new(entries: &[LaunchEntry]) -> Self {
        let arm = |entry: &LaunchEntry| ArmedEntry {
            entry: entry.clone(),
            uses: 0,
        };
        Self(entries.iter().map(arm).collect())
    }

    /// Returns the entries that have failed no launch.
    pub(crate) fn unused(&self) -> impl Iterator<Item = &LaunchEntry> {
        let unused = self.0.iter().filter(|armed| armed.uses == 0);
        unused.map(|armed| &armed.entry)
    }

    /// Returns how the launch of a cluster with this name fails, if it does, and counts that.
    pub(crate) fn take_failure(&mut self, cluster_name: &str) -> Option<LaunchFailure> {
        for armed in &mut self.0 {
            let entry = &armed.entry;
            let is_used_up = entry.times.is_some_and(|times| armed.uses >= times);
            let part = entry.name.as_deref().unwrap_or_default();
            if !is_used_up && cluster_name.contains(part) {
                armed.uses = armed.uses.saturating_add(1);
                return Some(LaunchFailure {
                    ending: entry.ending().ok()??,
                    after: entry.after,
                });
            }
        }
        None
    }
}
