//! Things that are done to clusters from outside.

use std::fmt;

use emr_sim_document::{Path, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    check::{Mistake, check_instance_type, check_length, check_price, mistake},
    ending::Ending,
    is_default,
};
use crate::{limits::MAX_INSTANCES_IN_SET, wire::Operation};

/// What an event does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EventKind {
    /// The cluster ends, even if it is protected. Unless `failure` or `code` gives another reason,
    /// someone else has terminated it.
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

impl EventKind {
    fn required_keys(self) -> &'static [&'static str] {
        match self {
            Self::Resize => &["group", "count"],
            Self::Metric | Self::SpotPrice => &["name", "value"],
            _ => &[],
        }
    }

    fn optional_keys(self) -> &'static [&'static str] {
        match self {
            Self::ReclaimSpot => &["group", "count"],
            Self::LoseCoreNode | Self::LoseMaster => &["count"],
            Self::FailStep => &["name"],
            Self::Terminate => &["failure", "code", "message"],
            _ => &[],
        }
    }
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
    /// What happens.
    pub event: EventKind,
    /// A cluster's id or name. Left out, every live cluster of the account.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Option<String>,
    /// `master`, `core`, `task`, or the name or id of a group or fleet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
    /// A number of instances.
    #[serde(default, skip_serializing_if = "is_default")]
    pub count: Option<u32>,
    /// The name of a step, a metric or an instance type.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The value of a metric, or a price in dollars an hour.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<f64>,
    /// For `terminate`: the id of a rule that ends a cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure: Option<String>,
    /// For `terminate`, in place of `failure`: the code of the reason, such as `INTERNAL_ERROR`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<String>,
    /// For `terminate`: the message of the reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Option<String>,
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
    /// Makes an event that happens now, to every live cluster.
    pub fn new(event: EventKind) -> Self {
        Self {
            event,
            cluster: None,
            group: None,
            count: None,
            name: None,
            value: None,
            failure: None,
            code: None,
            message: None,
            at: None,
            before: None,
            after: 0,
        }
    }

    /// Finds the first key that is missing, that this kind of event does not take, or whose value
    /// cannot work.
    pub fn check(&self) -> Result<(), Mistake> {
        self.check_key("group", &self.group)?;
        self.check_key("count", &self.count)?;
        self.check_key("name", &self.name)?;
        self.check_key("value", &self.value)?;
        self.check_key("failure", &self.failure)?;
        self.check_key("code", &self.code)?;
        self.check_key("message", &self.message)?;
        check_length("name", self.name.as_deref())?;
        self.ending()?;
        self.check_values()?;
        self.check_timing()
    }

    /// Returns the reason that a `terminate` gives, if it gives one.
    pub(crate) fn ending(&self) -> Result<Option<Ending>, Mistake> {
        Ending::parse(
            self.failure.as_deref(),
            self.code.as_deref(),
            self.message.as_deref(),
        )
    }

    /// An event in a world is set up before any cluster exists, so it must say when it happens.
    pub(super) fn check_in_world(&self) -> Result<(), Mistake> {
        self.check()?;
        if self.at.is_none() && self.before.is_none() {
            return mistake(Path::default(), "a world's event needs `at` or `before`");
        }
        Ok(())
    }

    fn check_key<T>(&self, key: &str, value: &Option<T>) -> Result<(), Mistake> {
        let kind = self.event;
        let is_required = kind.required_keys().contains(&key);
        let is_allowed = is_required || kind.optional_keys().contains(&key);
        match value {
            None if is_required => mistake("event", format!("`{kind}` needs `{key}`")),
            Some(_) if !is_allowed => mistake(key, format!("`{kind}` takes no `{key}`")),
            _ => Ok(()),
        }
    }

    fn check_values(&self) -> Result<(), Mistake> {
        if self.count.is_some_and(|count| count > MAX_INSTANCES_IN_SET) {
            return mistake(
                "count",
                format!("a count is at most {MAX_INSTANCES_IN_SET}"),
            );
        }
        if self.value.is_some_and(|value| !value.is_finite()) {
            return mistake("value", "a value is a finite number");
        }
        if self.event == EventKind::SpotPrice
            && let Some(instance_type) = &self.name
            && let Some(dollars) = self.value
        {
            check_instance_type(instance_type, "name".into())?;
            check_price(dollars, "value".into())?;
        }
        Ok(())
    }

    fn check_timing(&self) -> Result<(), Mistake> {
        if let Some(operation) = &self.before {
            if let Err(message) = operation.parse::<Operation>() {
                return mistake("before", message);
            }
            if self.at.is_some() {
                return mistake("at", "give `at` or `before`, not both");
            }
        } else if self.after != 0 {
            return mistake("after", "`after` counts the calls of `before`");
        }
        Ok(())
    }
}
