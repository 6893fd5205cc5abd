//! Managed scaling: how it shares capacity among a cluster's core and task nodes.
//!
//! Nothing here changes any state.

use crate::{
    cluster::{
        index::NodeSetIndex,
        nodes::{Capacity, Role},
    },
    limits::MAX_TASK_GROUPS,
    wire::{self, MarketType},
};

/// What a policy's limits count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    /// A group's instances, or a fleet's units of weight.
    Target,
    Vcpu,
}

/// A policy that has passed every check. Its limits cover the core and task nodes together.
#[derive(Debug, Clone)]
pub(crate) struct ManagedPolicy {
    pub(crate) unit: Unit,
    pub(crate) min: i64,
    pub(crate) max: i64,
    pub(crate) max_core: i64,
    pub(crate) max_on_demand: i64,
    /// This is kept only so that reads can give it back.
    pub(crate) as_sent: wire::ManagedScalingPolicy,
}

/// What a change of size is for. The cluster is always brought within its limits too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    Limits,
    /// The core and task nodes are to have at least this many vCPUs.
    GrowTo(u64),
    /// They are to keep only what it takes to have this many vCPUs.
    ShrinkTo(u64),
}

/// What managed scaling needs to know of a core or task set.
#[derive(Debug, Clone, Copy)]
pub(crate) struct WorkerSet {
    pub(crate) index: NodeSetIndex,
    pub(crate) role: Role,
    /// A group's one market. A fleet can be in both.
    pub(crate) group_market: Option<MarketType>,
    /// This and the weight are those of a fleet's first type.
    pub(crate) vcpus_per_instance: u32,
    pub(crate) weight: u32,
    pub(crate) target: Capacity,
    /// The target below which the set is not taken.
    pub(crate) floor: u32,
    /// The target above which the set is not taken.
    pub(crate) ceiling: u32,
}

/// A change that the cluster is to make.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Adjustment {
    Resize(NodeSetIndex, Capacity),
    /// Add a task group of this many instances, of the core group's type.
    AddTaskGroup(MarketType, u32),
}

/// A set while its new target is being worked out.
struct Share {
    /// This is `None` for a task group that does not exist yet.
    index: Option<NodeSetIndex>,
    role: Role,
    group_market: Option<MarketType>,
    /// How many of the policy's units one unit of the target counts for.
    scale: i64,
    /// How many vCPUs one unit of the target brings.
    vcpus_per_unit: f64,
    floor: u32,
    ceiling: u32,
    old_target: Capacity,
    target: Capacity,
}

impl Share {
    fn units(&self) -> i64 {
        self.scale * i64::from(self.target.total())
    }

    fn on_demand_units(&self) -> i64 {
        self.scale * i64::from(self.target.on_demand)
    }
}

fn total_units(shares: &[Share]) -> i64 {
    shares.iter().map(Share::units).sum()
}

/// Returns by how many units of one set's target all the sets fall short of some vCPUs. It is
/// negative if they have more.
fn shortfall(shares: &[Share], share: &Share, vcpus: u64) -> i64 {
    /// Keeps a whole number from growing by one through rounding.
    const MARGIN: f64 = 1e-6;
    let held = |share: &Share| share.vcpus_per_unit * f64::from(share.target.total());
    let lacking = vcpus as f64 - shares.iter().map(held).sum::<f64>();
    (lacking / share.vcpus_per_unit - MARGIN).ceil() as i64
}

fn divide_rounding_up(units: i64, scale: i64) -> i64 {
    (units + scale - 1) / scale
}

impl ManagedPolicy {
    /// Returns the changes that bring the sets to the size that `aim` calls for.
    pub(super) fn adjustments(&self, workers: &[WorkerSet], aim: Aim) -> Vec<Adjustment> {
        let mut shares = self.shares(workers);
        match aim {
            Aim::Limits if total_units(&shares) < self.min => self.grow(&mut shares, 0),
            Aim::Limits => self.shrink(&mut shares, u64::MAX),
            Aim::GrowTo(vcpus) => self.grow(&mut shares, vcpus),
            Aim::ShrinkTo(vcpus) => self.shrink(&mut shares, vcpus),
        }
        shares
            .iter()
            .filter(|share| share.target != share.old_target)
            .map(|share| match share.index {
                Some(index) => Adjustment::Resize(index, share.target),
                None => {
                    let market = share.group_market.unwrap_or(MarketType::Spot);
                    Adjustment::AddTaskGroup(market, share.target.total())
                }
            })
            .collect()
    }

    /// Returns the sets in the order in which they grow. A cluster with no core nodes has none.
    fn shares(&self, workers: &[WorkerSet]) -> Vec<Share> {
        let Some(core) = workers.iter().find(|set| set.role == Role::Core) else {
            return Vec::new();
        };
        let mut shares: Vec<Share> = workers.iter().map(|set| self.share_of(set)).collect();
        shares.sort_by_key(|share| (share.role, share.group_market));

        let task_sets = || workers.iter().filter(|set| set.role == Role::Task);
        let new_group = |market| Share {
            index: None,
            role: Role::Task,
            group_market: Some(market),
            floor: 0,
            old_target: Capacity::default(),
            target: Capacity::default(),
            ..self.share_of(core)
        };
        if core.group_market == Some(MarketType::OnDemand) && task_sets().count() == 0 {
            shares.push(new_group(MarketType::OnDemand));
        }
        // A cluster of groups that are all on demand gets spot nodes only past an on-demand limit.
        let may_use_spot = match core.group_market {
            Some(MarketType::OnDemand) => self.max_on_demand < self.max,
            Some(MarketType::Spot) => true,
            None => false,
        };
        let has_spot_group = task_sets().any(|set| set.group_market == Some(MarketType::Spot));
        if may_use_spot && !has_spot_group && task_sets().count() < MAX_TASK_GROUPS {
            shares.push(new_group(MarketType::Spot));
        }
        shares
    }

    fn share_of(&self, set: &WorkerSet) -> Share {
        Share {
            index: Some(set.index),
            role: set.role,
            group_market: set.group_market,
            scale: match self.unit {
                Unit::Target => 1,
                Unit::Vcpu => set.vcpus_per_instance.into(),
            },
            vcpus_per_unit: f64::from(set.vcpus_per_instance) / f64::from(set.weight),
            floor: set.floor,
            ceiling: set.ceiling,
            old_target: set.target,
            target: set.target,
        }
    }

    /// Grows core before task, and on demand before spot, each up to its limit.
    fn grow(&self, shares: &mut [Share], vcpus: u64) {
        for position in 0..shares.len() {
            for market in [MarketType::OnDemand, MarketType::Spot] {
                let share = &shares[position];
                if share.group_market.is_some_and(|own| own != market) {
                    continue;
                }
                let to_minimum = divide_rounding_up(self.min - total_units(shares), share.scale);
                let needed = to_minimum.max(shortfall(shares, share, vcpus));
                let allowed = self.headroom(shares, share, market) / share.scale;
                let room_in_set = i64::from(share.ceiling) - i64::from(share.target.total());
                let added = needed.min(allowed).min(room_in_set);
                if added > 0 {
                    shares[position].target.add(market, added as u32);
                }
            }
        }
    }

    /// Returns how many units a set can add in a market before it meets one of the three limits.
    fn headroom(&self, shares: &[Share], share: &Share, market: MarketType) -> i64 {
        let mut headroom = self.max - total_units(shares);
        if share.role == Role::Core {
            headroom = headroom.min(self.max_core - share.units());
        }
        if market == MarketType::OnDemand {
            let on_demand_units: i64 = shares.iter().map(Share::on_demand_units).sum();
            headroom = headroom.min(self.max_on_demand - on_demand_units);
        }
        headroom
    }

    /// Shrinks task before core, and spot before on demand.
    fn shrink(&self, shares: &mut [Share], vcpus: u64) {
        for role in [Role::Task, Role::Core] {
            for market in [MarketType::Spot, MarketType::OnDemand] {
                for position in (0..shares.len()).rev() {
                    if shares[position].role == role {
                        let removed = self.removable(shares, &shares[position], market, vcpus);
                        shares[position].target.subtract(market, removed);
                    }
                }
            }
        }
    }

    /// Returns how much of a set's target in a market can go. The cluster never falls below the
    /// policy's minimum, and no set below its floor.
    fn removable(&self, shares: &[Share], share: &Share, market: MarketType, vcpus: u64) -> u32 {
        let current = total_units(shares);
        let above_maximum = divide_rounding_up(current - self.max, share.scale);
        let excess = above_maximum.max(-shortfall(shares, share, vcpus));
        let above_minimum = (current - self.min) / share.scale;
        let above_floor = share.target.total().saturating_sub(share.floor);
        let held = share.target.get(market).min(above_floor);
        excess.min(above_minimum).clamp(0, held.into()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::MarketType::{OnDemand, Spot};

    fn policy(min: i64, max: i64) -> ManagedPolicy {
        let as_sent = wire::ManagedScalingPolicy::default();
        ManagedPolicy {
            unit: Unit::Target,
            min,
            max,
            max_core: max,
            max_on_demand: max,
            as_sent,
        }
    }

    fn group(index: usize, role: Role, market: MarketType, count: u32) -> WorkerSet {
        WorkerSet {
            index: index.into(),
            role,
            group_market: Some(market),
            vcpus_per_instance: 4,
            weight: 1,
            target: Capacity::of(market, count),
            floor: role.fewest_instances(),
            ceiling: 2000,
        }
    }

    fn resize(index: usize, market: MarketType, count: u32) -> Adjustment {
        Adjustment::Resize(index.into(), Capacity::of(market, count))
    }

    #[test]
    fn what_the_core_limit_leaves_over_goes_on_demand_and_then_to_spot() {
        let policy = ManagedPolicy {
            max_core: 4,
            max_on_demand: 7,
            ..policy(1, 12)
        };
        let workers = [group(1, Role::Core, OnDemand, 2)];
        assert_eq!(
            policy.adjustments(&workers, Aim::GrowTo(1000)),
            [
                resize(1, OnDemand, 4),
                Adjustment::AddTaskGroup(OnDemand, 3),
                Adjustment::AddTaskGroup(Spot, 5)
            ]
        );
    }

    #[test]
    fn the_cluster_gets_the_fewest_nodes_that_hold_its_demand() {
        let workers = [group(1, Role::Core, OnDemand, 4)];
        let adjustments = |aim| policy(1, 100).adjustments(&workers, aim);
        assert_eq!(adjustments(Aim::GrowTo(16)), []);
        assert_eq!(adjustments(Aim::GrowTo(17)), [resize(1, OnDemand, 5)]);
        assert_eq!(adjustments(Aim::ShrinkTo(13)), []);
        assert_eq!(adjustments(Aim::ShrinkTo(8)), [resize(1, OnDemand, 2)]);
    }

    #[test]
    fn task_nodes_go_before_core_nodes() {
        let workers = [
            group(1, Role::Core, OnDemand, 4),
            group(2, Role::Task, Spot, 4),
        ];
        assert_eq!(
            policy(1, 5).adjustments(&workers, Aim::Limits),
            [resize(2, Spot, 1)]
        );
    }

    #[test]
    fn the_last_core_node_stays_even_with_a_minimum_of_zero() {
        let workers = [group(1, Role::Core, OnDemand, 4)];
        assert_eq!(
            policy(0, 5).adjustments(&workers, Aim::ShrinkTo(0)),
            [resize(1, OnDemand, 1)]
        );
    }

    #[test]
    fn vcpu_limits_are_met_with_whole_instances() {
        let policy = ManagedPolicy {
            unit: Unit::Vcpu,
            ..policy(10, 23)
        };
        let workers = [group(1, Role::Core, OnDemand, 4)];
        assert_eq!(
            policy.adjustments(&workers, Aim::GrowTo(1000)),
            [resize(1, OnDemand, 5)]
        );
        assert_eq!(
            policy.adjustments(&workers, Aim::ShrinkTo(0)),
            [resize(1, OnDemand, 3)]
        );
    }
}
