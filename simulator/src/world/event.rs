use std::fmt;

use emr_sim_document::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Mistake, ensure, is_default, known_type, price};
use crate::{Operation, nodes::MAX_INSTANCES};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EventKind {
    /// Someone else terminates the cluster, even if it is protected.
    Terminate,
    /// Someone else sets `group` to `count`.
    Resize,
    /// EC2 takes back `count` spot instances, or all, of `group` or of the cluster.
    ReclaimSpot,
    /// `count` core nodes fail, or one.
    LoseCoreNode,
    /// `count` masters fail, or one.
    LoseMaster,
    /// The running step called `name` fails, or the oldest running step.
    FailStep,
    /// The CloudWatch metric `name` has `value` from now on.
    Metric,
    /// The spot price of the instance type `name` is `value` from now on.
    SpotPrice,
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Something done to clusters from outside: now, `at` a time, or just `before` a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Event {
    pub event: EventKind,
    /// A cluster's id or name. Left out, every live cluster of the account.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Option<String>,
    /// `master`, `core`, `task`, or the name or id of a group or fleet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub count: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<f64>,
    /// How long after it is set up. It reaches each cluster at that cluster's own time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<Span>,
    /// An operation. It happens once, just before that call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub before: Option<String>,
    /// How many calls of `before` pass first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: u32,
}

impl Event {
    /// An event for every live cluster, now.
    pub fn new(event: EventKind) -> Self {
        Self {
            event,
            cluster: None,
            group: None,
            count: None,
            name: None,
            value: None,
            at: None,
            before: None,
            after: 0,
        }
    }

    pub fn check(&self) -> Result<(), Mistake> {
        use EventKind::*;
        let (needs, may_have): (&[&str], &[&str]) = match self.event {
            Terminate => (&[], &[]),
            Resize => (&["group", "count"], &[]),
            ReclaimSpot => (&[], &["group", "count"]),
            LoseCoreNode | LoseMaster => (&[], &["count"]),
            FailStep => (&[], &["name"]),
            Metric | SpotPrice => (&["name", "value"], &[]),
        };
        let keys = [
            ("group", self.group.is_some()),
            ("count", self.count.is_some()),
            ("name", self.name.is_some()),
            ("value", self.value.is_some()),
        ];
        for (key, given) in keys {
            let needed = needs.contains(&key);
            ensure(
                given || !needed,
                "event".into(),
                &format!("`{}` needs `{key}`", self.event),
            )?;
            ensure(
                !given || needed || may_have.contains(&key),
                key.into(),
                &format!("`{}` takes no `{key}`", self.event),
            )?;
        }
        ensure(
            self.count.is_none_or(|count| count <= MAX_INSTANCES),
            "count".into(),
            "a count is at most 2000",
        )?;
        ensure(
            self.value.is_none_or(f64::is_finite),
            "value".into(),
            "a value is a finite number",
        )?;
        if let (SpotPrice, Some(name), Some(value)) = (self.event, &self.name, self.value) {
            known_type(name, "name".into())?;
            price(value, "value".into())?;
        }
        self.before
            .as_deref()
            .map(str::parse::<Operation>)
            .transpose()
            .map_err(|message| ("before".into(), message))?;
        ensure(
            self.at.is_none() || self.before.is_none(),
            "at".into(),
            "give `at` or `before`, not both",
        )?;
        ensure(
            self.after == 0 || self.before.is_some(),
            "after".into(),
            "`after` counts the calls of `before`",
        )
    }
}
