//! What can get in the way of a call before EMR looks at it: faults, and rate limits.

use std::collections::BTreeMap;

use crate::{Fault, Operation, id::Ids, time::Time};

/// An account's faults, with how many calls each has seen and how often it has fired.
pub(crate) struct Armed {
    faults: Vec<(Fault, u32, u32)>,
    dice: Ids,
}

impl Armed {
    pub(crate) fn new(dice: Ids) -> Self {
        Self {
            faults: Vec::new(),
            dice,
        }
    }

    pub(crate) fn add(&mut self, fault: Fault) {
        self.faults.push((fault, 0, 0));
    }

    pub(crate) fn clear(&mut self) {
        self.faults.clear();
    }

    pub(crate) fn unfired(&self) -> Vec<Fault> {
        self.faults
            .iter()
            .filter(|(_, _, fired)| *fired == 0)
            .map(|(fault, ..)| fault.clone())
            .collect()
    }

    /// Every matching fault counts the call. The first that is due, and `can_fire`, is the one that
    /// fires.
    pub(crate) fn draw(
        &mut self,
        operation: Operation,
        can_fire: impl Fn(&Fault) -> bool,
    ) -> Option<Fault> {
        let mut drawn = None;
        for (fault, seen, fired) in self
            .faults
            .iter_mut()
            .filter(|(fault, ..)| fault.matches(operation))
        {
            *seen = seen.saturating_add(1);
            let due = drawn.is_none()
                && *seen > fault.after
                && fault.times.is_none_or(|times| *fired < times);
            if due
                && can_fire(fault)
                && fault
                    .chance
                    .is_none_or(|chance| (self.dice.number() as f64) < chance * u64::MAX as f64)
            {
                *fired = fired.saturating_add(1);
                drawn = Some(fault.clone());
            }
        }
        drawn
    }
}

/// The burst and the refill a second, from Service Quotas' defaults. `None` is the bucket that all
/// calls share.
fn limit(operation: Option<Operation>) -> Option<(f64, f64)> {
    use Operation::*;
    let Some(operation) = operation else {
        return Some((25.0, 5.0));
    };
    Some(match operation {
        DescribeCluster | ListBootstrapActions | ListInstanceGroups => (10.0, 1.0),
        ListClusters => (20.0, 0.5),
        DescribeJobFlows => (20.0, 0.2),
        RunJobFlow | TerminateJobFlows | ModifyCluster | AddJobFlowSteps | CancelSteps
        | DescribeStep | ListSteps | ListInstances => (10.0, 0.5),
        AddInstanceFleet
        | ModifyInstanceFleet
        | ListInstanceFleets
        | ModifyInstanceGroups
        | PutAutoScalingPolicy
        | RemoveAutoScalingPolicy
        | AddTags
        | RemoveTags
        | CreateSecurityConfiguration
        | DescribeSecurityConfiguration
        | DeleteSecurityConfiguration
        | ListSecurityConfigurations => (5.0, 0.5),
        AddInstanceGroups | SetTerminationProtection | SetVisibleToAllUsers => (5.0, 0.2),
        _ => return None,
    })
}

/// Token buckets by region and operation: how many tokens were left, and when.
#[derive(Default)]
pub(crate) struct Buckets(BTreeMap<(String, Option<Operation>), (f64, Time)>);

impl Buckets {
    /// Takes a token from the operation's bucket and from the shared one, if both have one.
    pub(crate) fn admit(&mut self, region: &str, operation: Operation, now: Time) -> bool {
        let level = |bucket: Option<Operation>| {
            let ((burst, refill), key) = (limit(bucket)?, (region.to_owned(), bucket));
            let tokens = self.0.get(&key).map_or(burst, |&(left, then)| {
                left + refill * now.since(then).as_secs_f64()
            });
            Some((key, tokens.min(burst)))
        };
        let levels: Vec<_> = [None, Some(operation)]
            .into_iter()
            .filter_map(level)
            .collect();
        let admitted = levels.iter().all(|(_, tokens)| *tokens >= 1.0 - 1e-9);
        if admitted {
            self.0.extend(
                levels
                    .into_iter()
                    .map(|(key, tokens)| (key, (tokens - 1.0, now))),
            );
        }
        admitted
    }
}
