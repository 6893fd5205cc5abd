//! A group's automatic scaling policy: its own states, and how it moves the group's count.

use std::{cmp::Reverse, time::Duration};

use super::metrics::{Load, Metrics};
use crate::{
    cluster::{
        index::NodeSetIndex,
        machine::{Machine, Status, triggers},
        timers::{Resource, Timer, Timers},
    },
    id::{ClusterId, NodeSetId},
    limits::MAX_INSTANCES_IN_SET,
    rules::Failure,
    time::Time,
    wire::{self, AutoScalingPolicyState as State, ComparisonOperator},
};

/// Rules that undo each other would fire for ever, and a long jump of time would never finish. So
/// one policy makes at most this many changes.
const MAX_ACTIVITIES: u32 = 1000;

/// How long a policy stays in each passing state. This is an estimate.
const STATE_DURATION: Duration = Duration::from_secs(5);

/// Alarms are looked at this often, so even with no cooldown a rule does not fire again at once.
const ALARM_INTERVAL: Duration = Duration::from_secs(60);

/// What AWS does after a caller resizes a group out of its range is not known. Here the policy
/// undoes it after one period of EMR's metrics.
const RANGE_CORRECTION_DELAY: Duration = Duration::from_secs(300);

triggers!(Attach, Attached, RoleInvalid, Replace, Remove, Detached);

impl Machine for State {
    type Trigger = Trigger;
    const START: Self = Self::Pending;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use State::*;
        match (self, trigger) {
            (Pending, Trigger::Attach) => Some(Attaching),
            (Attaching, Trigger::Attached) => Some(Attached),
            (Attaching, Trigger::RoleInvalid) => Some(Failed),
            (Attaching | Attached | Failed | Detaching | Detached, Trigger::Replace) => {
                Some(Pending)
            }
            (Pending | Attaching | Attached | Failed, Trigger::Remove) => Some(Detaching),
            (Detaching, Trigger::Detached) => Some(Detached),
            _ => None,
        }
    }
}

/// A policy that has passed every check.
#[derive(Debug, Clone)]
pub(crate) struct PolicyDefinition {
    pub(crate) min_count: i64,
    pub(crate) max_count: i64,
    pub(crate) rules: Vec<ScalingRule>,
    /// This is kept only so that reads can give it back.
    pub(crate) as_sent: wire::AutoScalingPolicy,
}

#[derive(Debug, Clone)]
pub(crate) struct ScalingRule {
    pub(crate) name: String,
    pub(crate) metric: String,
    pub(crate) comparison: ComparisonOperator,
    pub(crate) threshold: f64,
    /// How long the metric must be past the threshold before the rule fires.
    pub(crate) breach_duration: Duration,
    pub(crate) action: CountChange,
    pub(crate) cooldown: Duration,
}

impl ScalingRule {
    fn is_breached_by(&self, value: f64) -> bool {
        match self.comparison {
            ComparisonOperator::GreaterThanOrEqual => value >= self.threshold,
            ComparisonOperator::GreaterThan => value > self.threshold,
            ComparisonOperator::LessThan => value < self.threshold,
            ComparisonOperator::LessThanOrEqual => value <= self.threshold,
        }
    }
}

/// What a rule does to its group's count. A negative amount shrinks the group.
#[derive(Debug, Clone, Copy)]
pub(crate) enum CountChange {
    Add(i64),
    AddPercent(i64),
    SetTo(i64),
}

impl CountChange {
    fn apply_to(self, count: i64) -> i64 {
        match self {
            Self::Add(amount) => count + amount,
            Self::SetTo(exact) => exact,
            Self::AddPercent(percent) => {
                // A percentage always changes the count by at least one.
                let instances = (count * percent.abs() / 100).max(1);
                count + instances * percent.signum()
            }
        }
    }
}

/// What a policy needs to know of its group.
#[derive(Debug, Clone, Copy)]
pub(crate) struct GroupSize {
    /// The count that the group has been asked for.
    pub(crate) count: u32,
    /// The least that the group can have, whatever its policy says.
    pub(crate) floor: u32,
    /// Whether the group is RUNNING, with no change under way.
    pub(crate) is_at_rest: bool,
}

/// A change that a rule will make if its alarm holds.
struct Activity<'a> {
    rule: &'a ScalingRule,
    time: Time,
    count: u32,
}

#[derive(Debug, Clone)]
pub(crate) struct Policy {
    group: NodeSetIndex,
    group_id: NodeSetId,
    definition: PolicyDefinition,
    status: Status<State>,
    failure: Option<String>,
    /// For each rule, since when its metric has been past the threshold.
    breached_since: Vec<Option<Time>>,
    /// The cooldown of the change that is under way. It starts when the change is done.
    pending_cooldown: Option<Duration>,
    cooldown_end: Time,
    activity_count: u32,
}

/// The policy's own life.
impl Policy {
    pub(super) fn new(
        group: NodeSetIndex,
        group_id: NodeSetId,
        definition: PolicyDefinition,
        timers: &mut Timers,
    ) -> Self {
        Self {
            group,
            group_id,
            status: timers.create(Resource::Policy(group_id), None),
            failure: None,
            breached_since: vec![None; definition.rules.len()],
            pending_cooldown: None,
            cooldown_end: timers.now(),
            activity_count: 0,
            definition,
        }
    }

    /// Returns the policy with a new definition. It is attached again, and its alarms start afresh.
    pub(super) fn replace(mut self, definition: PolicyDefinition, timers: &mut Timers) -> Self {
        self.fire(Trigger::Replace, timers);
        Self {
            failure: None,
            breached_since: vec![None; definition.rules.len()],
            pending_cooldown: None,
            cooldown_end: timers.now(),
            activity_count: 0,
            definition,
            ..self
        }
    }

    pub(super) fn remove(&mut self, timers: &mut Timers) {
        self.fire(Trigger::Remove, timers);
    }

    pub(super) fn advance(&mut self, role_check: Result<(), Failure>, timers: &mut Timers) {
        match self.state() {
            State::Pending => self.fire(Trigger::Attach, timers),
            State::Attaching => match role_check {
                Ok(()) => self.fire(Trigger::Attached, timers),
                Err(failure) => {
                    self.fire(Trigger::RoleInvalid, timers);
                    timers.explain_failure(&failure);
                    self.failure = Some(failure.message);
                }
            },
            State::Detaching => self.fire(Trigger::Detached, timers),
            State::Attached | State::Failed | State::Detached => {}
        }
    }

    /// Makes a move. The wait for the next move starts again.
    fn fire(&mut self, trigger: Trigger, timers: &mut Timers) {
        timers.change_state(Resource::Policy(self.group_id), &mut self.status, trigger);
        timers.cancel(Timer::AdvancePolicy(self.group));
    }

    pub(crate) fn state(&self) -> State {
        self.status.state()
    }

    pub(crate) fn is_removed(&self) -> bool {
        matches!(self.state(), State::Detaching | State::Detached)
    }

    /// Returns whether the policy has made as many changes as the simulator lets it.
    pub(super) fn has_stopped(&self) -> bool {
        self.activity_count >= MAX_ACTIVITIES
    }

    /// Returns whether one of the policy's rules acts on a metric.
    pub(super) fn watches(&self, metric: &str) -> bool {
        let mut rules = self.definition.rules.iter();
        !self.is_removed() && rules.any(|rule| rule.metric == metric)
    }

    pub(crate) fn is_changing(&self) -> bool {
        !matches!(self.state(), State::Attached | State::Failed)
    }
}

/// Moving the group's count.
impl Policy {
    pub(super) fn watch_alarms(&mut self, metrics: &Metrics, load: Load, now: Time) {
        let is_attached = self.state() == State::Attached;
        for (rule, since) in self.definition.rules.iter().zip(&mut self.breached_since) {
            let value = metrics.value(&rule.metric, load);
            if is_attached && value.is_some_and(|value| rule.is_breached_by(value)) {
                since.get_or_insert(now);
            } else {
                *since = None;
            }
        }
    }

    /// No rule fires while the group is changing.
    pub(super) fn update_timers(&mut self, size: GroupSize, timers: &mut Timers) {
        let mut next_rule_time = None;
        if size.is_at_rest {
            if let Some(cooldown) = self.pending_cooldown.take() {
                self.cooldown_end = timers.now() + cooldown.max(ALARM_INTERVAL);
            }
            next_rule_time = self.next_activity(size).map(|activity| activity.time);
        }
        timers.schedule_or_cancel(Timer::PolicyRule(self.group), next_rule_time);
        timers.run_while(
            self.is_changing(),
            Timer::AdvancePolicy(self.group),
            STATE_DURATION,
        );

        let is_out_of_range = self.count_for_range(size).is_some();
        timers.run_while(
            is_out_of_range,
            Timer::PolicyRange(self.group),
            RANGE_CORRECTION_DELAY,
        );
    }

    pub(super) fn count_for_range(&self, size: GroupSize) -> Option<u32> {
        if self.state() != State::Attached {
            return None;
        }
        let count = self.clamp(size.count.into(), size);
        (count != size.count).then_some(count)
    }

    pub(super) fn fire_rule(&mut self, size: GroupSize) -> Option<(u32, String)> {
        let Activity { rule, count, .. } = self.next_activity(size)?;
        let name = rule.name.clone();
        self.pending_cooldown = Some(rule.cooldown);
        self.activity_count += 1;
        Some((count, name))
    }

    /// Returns the next change that a rule will make. The larger count wins a tie, as on AWS.
    fn next_activity(&self, size: GroupSize) -> Option<Activity<'_>> {
        if self.has_stopped() {
            return None;
        }
        let mut activities = Vec::new();
        for (rule, breached_since) in self.definition.rules.iter().zip(&self.breached_since) {
            let Some(since) = *breached_since else {
                continue;
            };
            let count = self.clamp(rule.action.apply_to(size.count.into()), size);
            if count != size.count {
                let time = (since + rule.breach_duration).max(self.cooldown_end);
                activities.push(Activity { rule, time, count });
            }
        }
        activities
            .into_iter()
            .min_by_key(|activity| (activity.time, Reverse(activity.count)))
    }

    /// Brings a count within the policy's range, and then within what the group can have.
    fn clamp(&self, count: i64, size: GroupSize) -> u32 {
        let in_range = count.clamp(self.definition.min_count, self.definition.max_count);
        in_range.clamp(size.floor.into(), MAX_INSTANCES_IN_SET.into()) as u32
    }
}

/// The policy as reads show it.
impl Policy {
    pub(crate) fn view(&self, cluster: ClusterId) -> wire::AutoScalingPolicyDescription {
        let mut reason = wire::AutoScalingPolicyStateChangeReason {
            code: None,
            message: Some(String::new()),
        };
        if let Some(message) = &self.failure {
            reason.code = Some(wire::AutoScalingPolicyStateChangeReasonCode::ProvisionFailure);
            reason.message = Some(message.clone());
        }
        let mut sent = self.definition.as_sent.clone();
        for rule in &mut sent.rules {
            name_cluster(&mut rule.trigger.cloud_watch_alarm_definition, cluster);
        }
        wire::AutoScalingPolicyDescription {
            status: Some(wire::AutoScalingPolicyStatus {
                state: Some(self.state()),
                state_change_reason: Some(reason),
            }),
            constraints: Some(sent.constraints),
            rules: Some(sent.rules),
        }
    }
}

/// EMR gives an alarm with no dimensions the cluster's id, and fills in `${emr.clusterId}`.
fn name_cluster(alarm: &mut wire::CloudWatchAlarmDefinition, cluster: ClusterId) {
    let id = cluster.to_string();
    let dimensions = alarm.dimensions.get_or_insert_default();
    if dimensions.is_empty() {
        let key = Some("JobFlowId".to_owned());
        dimensions.push(wire::MetricDimension {
            key,
            value: Some(id.clone()),
        });
    }
    for dimension in dimensions {
        if let Some(value) = &mut dimension.value {
            *value = value.replace("${emr.clusterId}", &id);
        }
    }
}
