//! A group's automatic scaling policy: its own states, and how it moves the group's count.

use std::collections::BTreeSet;

use crate::{
    cluster::{Cluster, Env, course::Due},
    machine::{Machine, Status, triggers},
    nodes::{Capacity, MAX_INSTANCES, Role, State, request::Context},
    rules::*,
    time::Time,
    wire::{
        self, AdjustmentType, AutoScalingPolicyState as PolicyState, ComparisonOperator, items,
    },
};

/// Rules that undo each other would fire for ever, and a long jump of time would never finish.
const MAX_ACTIVITIES: u32 = 1000;

triggers!(Trigger: Attach, Attached, RoleInvalid, Replace, Remove, Detached);

impl Machine for PolicyState {
    type Trigger = Trigger;
    const START: Self = Self::Pending;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use PolicyState::*;
        Some(match (self, trigger) {
            (Pending, Trigger::Attach) => Attaching,
            (Attaching, Trigger::Attached) => Attached,
            (Attaching, Trigger::RoleInvalid) => Failed,
            (Attaching | Attached | Failed | Detaching | Detached, Trigger::Replace) => Pending,
            (Pending | Attaching | Attached | Failed, Trigger::Remove) => Detaching,
            (Detaching, Trigger::Detached) => Detached,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Policy {
    definition: wire::AutoScalingPolicy,
    status: Status<PolicyState>,
    failure: Option<String>,
    /// For each rule, since when its alarm's condition has held.
    breached: Vec<Option<Time>>,
    /// The cooldown of an activity that is under way, which starts when it completes.
    cooldown: Option<u64>,
    quiet_until: Time,
    activities: u32,
}

pub(crate) fn check(
    policy: &wire::AutoScalingPolicy,
    role: Role,
    context: &Context,
) -> Result<(), Refusal> {
    SCALING_ON_MASTER.refuse_if(role == Role::Master)?;
    SCALING_ROLE_MISSING.refuse_if(!context.has_scaling_role)?;
    SCALING_KINDS_MIXED.refuse_if(context.has_managed_scaling)?;
    SCALING_RANGE.refuse_if(
        !(0..=policy.constraints.max_capacity).contains(&policy.constraints.min_capacity),
    )?;
    let mut names = BTreeSet::new();
    policy.rules.iter().try_for_each(|rule| {
        if !names.insert(&rule.name) {
            Err(SCALING_RULE_REPEATED.refuse_with([&rule.name]))
        } else {
            Ok(())
        }
    })
}

impl Policy {
    pub(crate) fn state(&self) -> PolicyState {
        self.status.state()
    }

    pub(crate) fn is_removed(&self) -> bool {
        matches!(self.state(), PolicyState::Detaching | PolicyState::Detached)
    }

    pub(crate) fn is_changing(&self) -> bool {
        !matches!(self.state(), PolicyState::Attached | PolicyState::Failed)
    }

    pub(crate) fn view(&self) -> wire::AutoScalingPolicyDescription {
        let reason = wire::AutoScalingPolicyStateChangeReason {
            code: self
                .failure
                .as_ref()
                .map(|_| wire::AutoScalingPolicyStateChangeReasonCode::ProvisionFailure),
            message: Some(self.failure.clone().unwrap_or_default()),
        };
        wire::AutoScalingPolicyDescription {
            status: Some(wire::AutoScalingPolicyStatus {
                state: Some(self.state()),
                state_change_reason: Some(reason),
            }),
            constraints: Some(self.definition.constraints.clone()),
            rules: Some(self.definition.rules.clone()),
        }
    }

    fn within_range(&self, count: i64, role: Role) -> u32 {
        let range = &self.definition.constraints;
        let count = count.clamp(range.min_capacity.into(), range.max_capacity.into());
        count.clamp((role == Role::Core).into(), MAX_INSTANCES.into()) as u32
    }

    /// The next rule to change the count: when, to what, and its cooldown. A larger count wins a
    /// tie, as on AWS.
    fn next_activity(&self, count: u32, role: Role) -> Option<(Time, u32, u64)> {
        let activities =
            self.definition
                .rules
                .iter()
                .zip(&self.breached)
                .filter_map(|(rule, since)| {
                    let (alarm, action) = (
                        &rule.trigger.cloud_watch_alarm_definition,
                        &rule.action.simple_scaling_policy_configuration,
                    );
                    let (now, by) = (i64::from(count), i64::from(action.scaling_adjustment));
                    let wanted = match action
                        .adjustment_type
                        .unwrap_or(AdjustmentType::ChangeInCapacity)
                    {
                        AdjustmentType::ChangeInCapacity => now + by,
                        AdjustmentType::ExactCapacity => by,
                        AdjustmentType::PercentChangeInCapacity => {
                            now + (now * by.abs() / 100).max(1) * by.signum()
                        }
                    };
                    let periods =
                        u64::from(alarm.evaluation_periods.unwrap_or(1).max(1).unsigned_abs());
                    let at = (*since)?
                        + std::time::Duration::from_secs(
                            u64::from(alarm.period.max(60).unsigned_abs()) * periods,
                        );
                    let cooldown = action.cool_down.unwrap_or(0).max(0).unsigned_abs().into();
                    Some((
                        at.max(self.quiet_until),
                        self.within_range(wanted, role),
                        cooldown,
                    ))
                    .filter(|it| it.1 != count)
                });
        activities
            .min_by_key(|&(at, count, _)| (at, std::cmp::Reverse(count)))
            .filter(|_| self.activities < MAX_ACTIVITIES)
    }
}

impl Cluster {
    fn policy_mut(&mut self, at: usize) -> Option<&mut Policy> {
        self.sets[at].group_mut()?.policy.as_deref_mut()
    }

    fn fire_policy(&mut self, at: usize, trigger: Trigger) {
        let id = self.sets[at].spell_id();
        if let Some(policy) = self.sets[at]
            .group_mut()
            .and_then(|group| group.policy.as_mut())
        {
            self.course
                .fire(&mut policy.status, trigger, || ("policy", id));
        }
        self.course.set(Due::Policy(at), None);
    }

    pub(crate) fn put_policy(&mut self, at: usize, mut definition: wire::AutoScalingPolicy) {
        let id = self.id.to_string();
        for alarm in definition
            .rules
            .iter_mut()
            .map(|rule| &mut rule.trigger.cloud_watch_alarm_definition)
        {
            if items(&alarm.dimensions).is_empty() {
                alarm.dimensions = Some(vec![wire::MetricDimension {
                    key: Some("JobFlowId".into()),
                    value: Some(id.clone()),
                }]);
            }
            for value in alarm
                .dimensions
                .iter_mut()
                .flatten()
                .filter_map(|dimension| dimension.value.as_mut())
            {
                *value = value.replace("${emr.clusterId}", &id);
            }
        }
        self.fire_policy(at, Trigger::Replace);
        let status = match self.sets[at].policy() {
            Some(old) => old.status,
            None => self
                .course
                .create(("policy", self.sets[at].spell_id()), None),
        };
        let (breached, quiet_until) = (vec![None; definition.rules.len()], self.now());
        let policy = Policy {
            definition,
            status,
            failure: None,
            breached,
            cooldown: None,
            quiet_until,
            activities: 0,
        };
        if let Some(group) = self.sets[at].group_mut() {
            group.policy = Some(Box::new(policy));
        }
    }

    pub(crate) fn remove_policy(&mut self, at: usize) {
        self.fire_policy(at, Trigger::Remove);
    }

    pub(crate) fn advance_policy(&mut self, at: usize, env: &Env) {
        let role = self
            .launch
            .described
            .auto_scaling_role
            .clone()
            .unwrap_or_default();
        match self.sets[at].policy().map(Policy::state) {
            Some(PolicyState::Pending) => self.fire_policy(at, Trigger::Attach),
            Some(PolicyState::Attaching) if env.world.exists.roles.contains(&role) => {
                self.fire_policy(at, Trigger::Attached);
                self.bring_into_range(at);
            }
            Some(PolicyState::Attaching) => {
                let failure = SCALING_ROLE_INVALID.fail_with([&env.scope.iam_arn("role", &role)]);
                self.fire_policy(at, Trigger::RoleInvalid);
                self.course.explain(&failure.message, Some(failure.rule));
                self.policy_mut(at)
                    .into_iter()
                    .for_each(|policy| policy.failure = Some(failure.message.clone()));
            }
            Some(PolicyState::Detaching) => self.fire_policy(at, Trigger::Detached),
            _ => self.sets[at]
                .group_mut()
                .into_iter()
                .for_each(|group| group.policy = None),
        }
    }

    /// The count that the range calls for, if the group has another.
    fn count_in_range(&self, at: usize) -> Option<u32> {
        let set = &self.sets[at];
        let policy = set
            .policy()
            .filter(|policy| policy.state() == PolicyState::Attached)?;
        Some(policy.within_range(set.target.total().into(), set.role))
            .filter(|&count| count != set.target.total())
    }

    pub(crate) fn bring_into_range(&mut self, at: usize) {
        if let Some(count) = self.count_in_range(at) {
            self.resize(at, Capacity::of(self.sets[at].market(), count));
        }
    }

    pub(crate) fn apply_scaling_rule(&mut self, at: usize) {
        let (count, role, market) = (
            self.sets[at].target.total(),
            self.sets[at].role,
            self.sets[at].market(),
        );
        let Some(policy) = self.policy_mut(at) else {
            return;
        };
        let Some((_, count, cooldown)) = policy.next_activity(count, role) else {
            return;
        };
        (policy.cooldown, policy.activities) = (Some(cooldown), policy.activities + 1);
        self.resize(at, Capacity::of(market, count));
    }

    pub(crate) fn settle_policy(&mut self, at: usize) {
        let (set, now) = (&self.sets[at], self.now());
        let Some(policy) = set.policy() else { return };
        let (changing, attached) = (
            policy.is_changing(),
            policy.state() == PolicyState::Attached,
        );
        let (count, role, at_rest) = (
            set.target.total(),
            set.role,
            set.state() == State::Running && !set.is_changing(),
        );
        let alarms: Vec<bool> = policy
            .definition
            .rules
            .iter()
            .map(|rule| attached && self.is_breached(rule))
            .collect();
        let Some(policy) = self.policy_mut(at) else {
            return;
        };

        for (since, breached) in policy.breached.iter_mut().zip(alarms) {
            *since = breached.then(|| since.unwrap_or(now));
        }
        // Alarms are looked at once a minute, so even with no cooldown a rule does not fire again
        // at once.
        if let Some(cooldown) = policy.cooldown.take_if(|_| at_rest) {
            policy.quiet_until = now + std::time::Duration::from_secs(cooldown.max(60));
        }
        let next = policy
            .next_activity(count, role)
            .filter(|_| at_rest)
            .map(|(time, ..)| time);
        self.course.set(Due::PolicyRule(at), next);
        self.course
            .while_true(changing, std::time::Duration::from_secs(5), Due::Policy(at));
        // What AWS does after a caller resizes out of range is not known. Here the next period
        // undoes it.
        self.course.while_true(
            self.count_in_range(at).is_some(),
            std::time::Duration::from_secs(300),
            Due::PolicyRange(at),
        );
    }

    fn is_breached(&self, rule: &wire::ScalingRule) -> bool {
        let alarm = &rule.trigger.cloud_watch_alarm_definition;
        self.metric(&alarm.metric_name)
            .is_some_and(|value| match alarm.comparison_operator {
                ComparisonOperator::GreaterThanOrEqual => value >= alarm.threshold,
                ComparisonOperator::GreaterThan => value > alarm.threshold,
                ComparisonOperator::LessThan => value < alarm.threshold,
                ComparisonOperator::LessThanOrEqual => value <= alarm.threshold,
            })
    }
}
