//! Every way in which a call is refused or a launch fails, each with its evidence.
//!
//! A rule is declared once, in the file for its topic. The check, the `x-emr-sim-rule` header,
//! `emr-sim rules` and the manual all use that declaration. A rule's id is the name of its
//! constant, in lower case with hyphens.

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
mod protocol;
mod scaling;

pub(crate) use account::*;
pub(crate) use cluster::*;
pub(crate) use failure::*;
pub(crate) use interactive::*;
pub(crate) use launch::*;
pub(crate) use nodes::*;
pub(crate) use protocol::*;
pub(crate) use refusal::{Failure, Refusal};
pub(crate) use rule::Effect;
pub use rule::{Basis, RefusalCause, Rule};
pub(crate) use scaling::*;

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
}
