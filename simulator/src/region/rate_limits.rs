//! AWS's limits on the rate of calls, as token buckets.

use std::collections::BTreeMap;

use crate::{time::Time, wire::Operation};

/// Keeps a bucket that has refilled to exactly one token from being refused through rounding.
const ROUNDING_MARGIN: f64 = 1e-9;

/// Which calls draw on a bucket.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Calls {
    All,
    Only(Operation),
}

struct Limit {
    burst: f64,
    refill_per_second: f64,
}

impl Limit {
    const fn new(burst: f64, refill_per_second: f64) -> Self {
        Self {
            burst,
            refill_per_second,
        }
    }

    /// Returns the default of Service Quotas, or `None` for an operation with no limit of its own.
    fn of(calls: Calls) -> Option<Self> {
        use Operation::*;
        let Calls::Only(operation) = calls else {
            return Some(Self::new(200.0, 50.0));
        };
        let limit = match operation {
            DescribeCluster | ListBootstrapActions | ListInstanceGroups => Self::new(10.0, 1.0),
            ListClusters => Self::new(20.0, 0.5),
            DescribeJobFlows => Self::new(20.0, 0.2),
            RunJobFlow | TerminateJobFlows | ModifyCluster | AddJobFlowSteps | CancelSteps
            | DescribeStep | ListSteps | ListInstances => Self::new(10.0, 0.5),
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
            | ListSecurityConfigurations
            | GetAutoTerminationPolicy
            | PutAutoTerminationPolicy
            | RemoveAutoTerminationPolicy
            | GetManagedScalingPolicy
            | PutManagedScalingPolicy
            | RemoveManagedScalingPolicy
            | GetBlockPublicAccessConfiguration
            | PutBlockPublicAccessConfiguration
            | GetClusterSessionCredentials
            | ListReleaseLabels
            | ListSupportedInstanceTypes
            | SetKeepJobFlowAliveWhenNoSteps => Self::new(5.0, 0.5),
            AddInstanceGroups | SetTerminationProtection | SetVisibleToAllUsers => {
                Self::new(5.0, 0.2)
            }
            _ => return None,
        };
        Some(limit)
    }
}

struct Bucket {
    tokens: f64,
    /// When `tokens` was counted.
    counted: Time,
}

/// The buckets of one account in one region. A bucket that is not in the map is full.
#[derive(Default)]
pub(crate) struct RateLimits {
    buckets: BTreeMap<Calls, Bucket>,
}

impl RateLimits {
    /// Takes a token from the shared bucket and one from the operation's own. If either is empty,
    /// it takes nothing and returns false.
    pub(crate) fn try_admit(&mut self, operation: Operation, now: Time) -> bool {
        let mut drawn = Vec::new();
        for calls in [Calls::All, Calls::Only(operation)] {
            let Some(tokens) = self.tokens(calls, now) else {
                continue;
            };
            if tokens < 1.0 - ROUNDING_MARGIN {
                return false;
            }
            drawn.push((
                calls,
                Bucket {
                    tokens: tokens - 1.0,
                    counted: now,
                },
            ));
        }
        self.buckets.extend(drawn);
        true
    }

    /// Returns the tokens that a bucket holds now, or `None` if those calls have no limit.
    fn tokens(&self, calls: Calls, now: Time) -> Option<f64> {
        let limit = Limit::of(calls)?;
        let Some(bucket) = self.buckets.get(&calls) else {
            return Some(limit.burst);
        };
        let refill = limit.refill_per_second * now.since(bucket.counted).as_secs_f64();
        Some((bucket.tokens + refill).min(limit.burst))
    }
}
