//! Things that are done to clusters from outside.

use std::{fmt, time::Duration};

use emr_sim_document::{Mistake, Path, Span, require};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    check::{check_instance_type, check_length, check_price},
    ending::Ending,
    is_default,
};
use crate::{limits::MAX_INSTANCES_IN_SET, wire::Operation};

/// What an event does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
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
    /// Someone else cancels that step.
    CancelStep,
    /// That step becomes INTERRUPTED.
    InterruptStep,
    /// That step takes longer, by the time in `by`.
    DelayStep,
    /// EC2 has no more instances for the cluster, until `calm`.
    NoCapacity,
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
    /// For `delay-step`: how much longer the step takes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Span>,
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
            by: None,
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
        self.parse().map(drop)
    }

    /// An event in a world is set up before any cluster exists, so it must say when it happens.
    pub(super) fn check_in_world(&self) -> Result<(), Mistake> {
        let is_for_later = self.parse()?.moment != EventMoment::Now;
        require(
            is_for_later,
            Path::default(),
            "a world's event needs `at` or `before`",
        )
    }

    pub(crate) fn parse(&self) -> Result<ParsedEvent, Mistake> {
        let mut left = self.clone();
        let effect = left.take_effect()?;
        let keys_left = [
            ("group", left.group.is_some()),
            ("count", left.count.is_some()),
            ("name", left.name.is_some()),
            ("value", left.value.is_some()),
            ("by", left.by.is_some()),
            ("failure", left.failure.is_some()),
            ("code", left.code.is_some()),
            ("message", left.message.is_some()),
        ];
        for (key, is_left) in keys_left {
            require(!is_left, key, &format!("`{}` takes no `{key}`", self.event))?;
        }

        check_length("name", self.name.as_deref())?;
        let advice = format!("a count is at most {MAX_INSTANCES_IN_SET}");
        require(self.count <= Some(MAX_INSTANCES_IN_SET), "count", &advice)?;
        let is_finite = self.value.is_none_or(f64::is_finite);
        require(is_finite, "value", "a value is a finite number")?;
        if let EventEffect::SpotPrice(instance_type, dollars) = &effect {
            check_instance_type(instance_type, "name".into())?;
            check_price(*dollars, "value".into())?;
        }
        Ok(ParsedEvent {
            written: self.clone(),
            effect,
            moment: self.moment()?,
        })
    }

    /// Takes out the keys that this kind of event uses.
    fn take_effect(&mut self) -> Result<EventEffect, Mistake> {
        let kind = self.event;
        let needs = |key: &str| Mistake::new("event", format!("`{kind}` needs `{key}`"));
        Ok(match kind {
            EventKind::Terminate => EventEffect::Terminate(Ending::parse(
                self.failure.take().as_deref(),
                self.code.take().as_deref(),
                self.message.take().as_deref(),
            )?),
            EventKind::Resize => {
                self.group.take().ok_or(needs("group"))?;
                EventEffect::Resize(self.count.take().ok_or(needs("count"))?)
            }
            EventKind::ReclaimSpot => {
                self.group = None;
                EventEffect::Lose(NodeLoss::Spot, self.count.take().unwrap_or(u32::MAX))
            }
            EventKind::LoseCoreNode => {
                EventEffect::Lose(NodeLoss::Core, self.count.take().unwrap_or(1))
            }
            EventKind::LoseMaster => {
                EventEffect::Lose(NodeLoss::Master, self.count.take().unwrap_or(1))
            }
            EventKind::FailStep => EventEffect::Step(self.name.take(), StepUpset::Fail),
            EventKind::CancelStep => EventEffect::Step(self.name.take(), StepUpset::Cancel),
            EventKind::InterruptStep => EventEffect::Step(self.name.take(), StepUpset::Interrupt),
            EventKind::DelayStep => {
                let delay = self.by.take().ok_or(needs("by"))?;
                EventEffect::Step(self.name.take(), StepUpset::Delay(delay.0))
            }
            EventKind::NoCapacity => EventEffect::NoCapacity,
            EventKind::Metric => EventEffect::Metric(
                self.name.take().ok_or(needs("name"))?,
                self.value.take().ok_or(needs("value"))?,
            ),
            EventKind::SpotPrice => EventEffect::SpotPrice(
                self.name.take().ok_or(needs("name"))?,
                self.value.take().ok_or(needs("value"))?,
            ),
        })
    }

    fn moment(&self) -> Result<EventMoment, Mistake> {
        let Some(name) = &self.before else {
            require(
                self.after == 0,
                "after",
                "`after` counts the calls of `before`",
            )?;
            return Ok(self.at.map_or(EventMoment::Now, EventMoment::At));
        };
        let operation = name
            .parse()
            .map_err(|why: String| Mistake::new("before", why))?;
        require(self.at.is_none(), "at", "give `at` or `before`, not both")?;
        Ok(EventMoment::Before(operation))
    }
}

/// An event that has passed its checks.
#[derive(Debug)]
pub(crate) struct ParsedEvent {
    pub(crate) written: Event,
    pub(crate) effect: EventEffect,
    pub(crate) moment: EventMoment,
}

/// What an event does. [`EventKind`] describes each.
#[derive(Debug)]
pub(crate) enum EventEffect {
    Terminate(Option<Ending>),
    Resize(u32),
    /// At most this many nodes are lost.
    Lose(NodeLoss, u32),
    /// This happens to the oldest running step, or to the oldest of this name.
    Step(Option<String>, StepUpset),
    NoCapacity,
    Metric(String, f64),
    SpotPrice(String, f64),
}

/// What an event does to a running step.
#[derive(Debug, Clone, Copy)]
pub(crate) enum StepUpset {
    Fail,
    Cancel,
    Interrupt,
    Delay(Duration),
}

/// Which nodes an event takes away.
#[derive(Debug, Clone, Copy)]
pub(crate) enum NodeLoss {
    Spot,
    Core,
    Master,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum EventMoment {
    Now,
    At(Span),
    Before(Operation),
}

impl ParsedEvent {
    /// Returns whether the event also holds for the clusters that are launched after it.
    pub(crate) fn lasts(&self) -> bool {
        matches!(self.effect, EventEffect::SpotPrice(..))
    }
}
