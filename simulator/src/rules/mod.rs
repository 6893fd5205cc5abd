//! Every way in which a call is refused or a launch fails, each with its evidence.
//!
//! A rule is declared once, in the file for its topic. The check, the `x-emr-sim-rule` header,
//! `emr-sim rules` and the manual all use that declaration. A rule's id is the name of its
//! constant, in lower case with hyphens.
//!
//! # Adding a rule
//!
//! Refusing what AWS accepts is as bad as accepting what it refuses, so a rule needs a source.
//!
//! 1. Declare it: what it is about, its error, its basis and source, and its message, marked `Aws`,
//!    `Borrowed` or `Ours`. If time can cure the refusal, give it a `cause`.
//! 2. Check it in the handler, before any change. If the call could go on without the rule, say
//!    `can_be_disabled`, and have the world `enforce` it.
//! 3. Write its example in `scenarios/rules/`, under its id. A test fails for a rule that has none.
//! 4. Rewrite the generated pages, as `docs/contributing.md` shows.

mod declare;
mod refusal;
mod rule;
mod sources;

mod account;
mod cluster;
mod failure;
mod interactive;
mod launch;
mod nodes;
mod permissions;
mod protocol;
mod scaling;
mod scripted;
mod steps;

pub(crate) use account::*;
pub(crate) use cluster::*;
pub(crate) use declare::RefusalRule;
use emr_sim_document::unknown;
pub(crate) use failure::*;
pub(crate) use interactive::*;
pub(crate) use launch::*;
pub(crate) use nodes::*;
pub(crate) use permissions::*;
pub(crate) use protocol::*;
pub(crate) use refusal::{Failure, Refusal, ScriptedError};
pub(crate) use rule::Effect;
pub use rule::{Basis, RefusalCause, Rule};
pub(crate) use scaling::*;
pub(crate) use scripted::*;
pub(crate) use steps::*;

/// A section of the manual's list of rules.
pub(crate) struct Topic {
    pub(crate) title: &'static str,
    pub(crate) rules: &'static [&'static Rule],
}

pub(crate) static TOPICS: &[Topic] = &[
    Topic {
        title: "Protocol",
        rules: protocol::ALL,
    },
    Topic {
        title: "Launch",
        rules: launch::ALL,
    },
    Topic {
        title: "Failures after the call",
        rules: failure::ALL,
    },
    Topic {
        title: "Steps that cannot work",
        rules: steps::ALL,
    },
    Topic {
        title: "Permissions",
        rules: permissions::ALL,
    },
    Topic {
        title: "Failures that only a world's `launches` or an event brings about",
        rules: scripted::ALL,
    },
    Topic {
        title: "Clusters, steps and tags",
        rules: cluster::ALL,
    },
    Topic {
        title: "Groups and fleets",
        rules: nodes::ALL,
    },
    Topic {
        title: "Scaling",
        rules: scaling::ALL,
    },
    Topic {
        title: "Account settings and Studios",
        rules: account::ALL,
    },
    Topic {
        title: "Sessions, notebooks and application UIs",
        rules: interactive::ALL,
    },
];

impl Rule {
    /// Returns every rule, in the order of the manual.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        TOPICS.iter().flat_map(|topic| topic.rules.iter().copied())
    }

    /// Returns the rule with this id, such as `cluster-unknown`.
    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.has_id(id))
    }

    /// Returns the rule with this id, or a message for a user who gave a wrong one.
    pub fn named(id: &str) -> Result<&'static Self, String> {
        Self::find(id).ok_or_else(|| {
            let ids: Vec<String> = Self::all().map(Self::id).collect();
            unknown("rule", id, ids.iter().map(String::as_str))
        })
    }

    /// Says which setting of a world lifts the rule, if one does.
    pub fn way_out(&self) -> Option<String> {
        let release_rules = [
            RELEASE_UNKNOWN.rule(),
            DESCRIBED_RELEASE_UNKNOWN.rule(),
            LISTED_RELEASE_UNKNOWN.rule(),
        ];
        if release_rules.contains(&self) {
            return Some("if AWS has the release, add it to the world's `releases`".to_owned());
        }
        if self == TYPE_UNSUPPORTED.rule() {
            return Some("if AWS has the type, add it to the world's `instance_types`".to_owned());
        }
        let id = self.id();
        self.can_be_disabled
            .then(|| format!("if AWS accepts this, give the world `disabled_rules: [{id}]`"))
    }
}
