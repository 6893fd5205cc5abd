//! Managed scaling: the limits that a policy may have, and how the scaler moves capacity within
//! them.

use crate::{
    catalogue::Version,
    cluster::{Cluster, Env, Software, course::Due},
    nodes::{Bid, Capacity, Draft, Group, Kind, MAX_INSTANCES, NodeSet, Role},
    rules::*,
    wire::{self, ComputeLimitsUnitType as Unit, MarketType::*},
};

/// What the checks need to know of the cluster's nodes.
pub(crate) struct Shape {
    pub(crate) fleets: bool,
    pub(crate) on_demand_core_group: bool,
    pub(crate) has_policies: bool,
}

pub(crate) fn check(
    policy: &wire::ManagedScalingPolicy,
    software: Software,
    shape: &Shape,
) -> Result<(), Refusal> {
    let version = software.version;
    if version < Version(5, 30, 0) || version == Version(6, 0, 0) {
        return Err(MANAGED_NEEDS_RELEASE.refuse_with([&software.label()]));
    }
    let limits = policy
        .compute_limits
        .as_ref()
        .ok_or_else(|| MANAGED_LIMITS_MISSING.refuse())?;
    let (least, most) = (limits.minimum_capacity_units, limits.maximum_capacity_units);
    let (core, on_demand) = (
        limits.maximum_core_capacity_units,
        limits.maximum_on_demand_capacity_units,
    );
    MANAGED_UNIT_FOR_GROUPS
        .refuse_if(!shape.fleets && limits.unit_type == Unit::InstanceFleetUnits)?;
    MANAGED_UNIT_FOR_FLEETS
        .refuse_if(shape.fleets && limits.unit_type != Unit::InstanceFleetUnits)?;
    MANAGED_RANGE.refuse_if(least > most)?;
    MANAGED_LIMITS_MISSING.refuse_if(
        [Some(least), core, on_demand]
            .into_iter()
            .flatten()
            .any(i32::is_negative),
    )?;
    MANAGED_CORE_ABOVE_MAXIMUM.refuse_if(core > Some(most))?;
    MANAGED_ON_DEMAND_ABOVE_MAXIMUM.refuse_if(on_demand > Some(most))?;
    MANAGED_CORE_ABOVE_ON_DEMAND
        .refuse_if(shape.on_demand_core_group && on_demand.is_some() && core > on_demand)?;
    let index = policy.utilization_performance_index;
    let advanced =
        index.is_some() || policy.scaling_strategy == Some(wire::ScalingStrategy::Advanced);
    if advanced && version < Version(7, 0, 0) {
        return Err(MANAGED_ADVANCED_NEEDS_RELEASE.refuse_with([&software.label()]));
    }
    MANAGED_INDEX.refuse_if(index.is_some_and(|index| ![1, 25, 50, 75, 100].contains(&index)))?;
    SCALING_KINDS_MIXED.refuse_if(shape.has_policies)
}

/// A core or task set as the scaler sees it.
struct Slot {
    /// `None` for the spot task group that the scaler would add.
    at: Option<usize>,
    role: Role,
    /// A group's one market.
    market: Option<wire::MarketType>,
    /// What one unit of its target counts for.
    units: i64,
    target: Capacity,
}

fn used(slots: &[Slot], part: impl Fn(&Slot) -> u32) -> i64 {
    slots
        .iter()
        .map(|slot| slot.units * i64::from(part(slot)))
        .sum()
}

fn total(slots: &[Slot]) -> i64 {
    used(slots, |slot| slot.target.total())
}

/// Core before task, and on demand before spot, each up to its limit.
fn grow(slots: &mut [Slot], wanted: i64, limits: &wire::ComputeLimits) {
    let most = limits.maximum_capacity_units;
    for (at, market) in (0..slots.len()).flat_map(|at| [(at, OnDemand), (at, Spot)]) {
        let (slot, mut room) = (&slots[at], i64::from(most) - total(slots));
        if slot.role == Role::Core {
            room = room.min(
                i64::from(limits.maximum_core_capacity_units.unwrap_or(most))
                    - total(&slots[at..=at]),
            );
        }
        if market == OnDemand {
            let on_demand = used(slots, |slot| slot.target.on_demand);
            room = room.min(
                i64::from(limits.maximum_on_demand_capacity_units.unwrap_or(most)) - on_demand,
            );
        }
        let needed = (wanted - total(slots) + slot.units - 1) / slot.units;
        let more = needed
            .min(room / slot.units)
            .min(i64::from(MAX_INSTANCES) - i64::from(slot.target.total()));
        if more > 0 && slot.market.is_none_or(|own| own == market) {
            *slots[at].target.at(market) += more as u32;
        }
    }
}

/// Task before core, and spot before on demand, never below `least` or to no core node.
fn shrink(slots: &mut [Slot], wanted: i64, least: i64) {
    for (role, market) in [
        (Role::Task, Spot),
        (Role::Task, OnDemand),
        (Role::Core, Spot),
        (Role::Core, OnDemand),
    ] {
        for at in (0..slots.len()).rev() {
            let (slot, now) = (&slots[at], total(slots));
            let removable = i64::from(slot.target.get(market))
                .min(i64::from(slot.target.total()) - i64::from(role == Role::Core));
            let fewer = ((now - wanted + slot.units - 1) / slot.units)
                .min((now - least) / slot.units)
                .min(removable);
            if fewer > 0 && slot.role == role {
                *slots[at].target.at(market) -= fewer as u32;
            }
        }
    }
}

impl Cluster {
    pub(crate) fn scaling_shape(&self) -> Shape {
        Shape {
            fleets: self.launch.fleets,
            on_demand_core_group: self
                .set(Role::Core)
                .and_then(NodeSet::group)
                .is_some_and(|it| it.market == OnDemand),
            has_policies: self
                .sets
                .iter()
                .filter_map(NodeSet::policy)
                .any(|policy| !policy.is_removed()),
        }
    }

    fn has_queued_work(&self) -> bool {
        self.metric("ContainerPending") > Some(0.0)
    }

    /// The targets that would change. By range alone, or also by load: to the maximum if work
    /// queues, and to the minimum if none runs.
    fn managed_changes(&self, by_load: bool) -> Vec<Slot> {
        let limits = self
            .settings
            .managed_scaling
            .as_ref()
            .and_then(|policy| policy.compute_limits.as_ref());
        let (Some(limits), Some(core)) = (limits, self.set(Role::Core)) else {
            return Vec::new();
        };
        let units = |set: &NodeSet| {
            if limits.unit_type == Unit::Vcpu {
                set.types[0].kind.vcpu.into()
            } else {
                1
            }
        };
        let slot = |(at, set): (usize, &NodeSet)| Slot {
            at: Some(at),
            role: set.role,
            market: set.group().map(|group| group.market),
            units: units(set),
            target: set.target,
        };
        let mut slots: Vec<Slot> = self
            .sets
            .iter()
            .enumerate()
            .filter(|(_, set)| set.role != Role::Master)
            .map(slot)
            .collect();
        slots.sort_by_key(|slot| (slot.role, slot.market));
        if !self.launch.fleets
            && slots.len() <= 48
            && !slots
                .iter()
                .any(|it| it.role == Role::Task && it.market == Some(Spot))
        {
            slots.push(Slot {
                at: None,
                role: Role::Task,
                market: Some(Spot),
                units: units(core),
                target: Capacity::default(),
            });
        }

        let (least, most) = (
            limits.minimum_capacity_units.into(),
            limits.maximum_capacity_units.into(),
        );
        let wanted = match by_load {
            true if self.has_queued_work() => most,
            true if !self.has_active_steps() => least,
            _ => total(&slots).clamp(least, most),
        };
        if wanted > total(&slots) {
            grow(&mut slots, wanted, limits);
        } else {
            shrink(&mut slots, wanted, least);
        }
        slots.retain(|slot| {
            slot.target
                != slot
                    .at
                    .map_or(Capacity::default(), |at| self.sets[at].target)
        });
        slots
    }

    pub(crate) fn settle_managed_scaling(&mut self, env: &Env) {
        let (out_of_range, off_load) = (
            !self.managed_changes(false).is_empty(),
            !self.managed_changes(true).is_empty(),
        );
        let patience = if self.has_queued_work() {
            std::time::Duration::from_secs(60)
        } else {
            env.world.timings.managed_scale_in()
        };
        self.course.while_true(
            out_of_range,
            std::time::Duration::from_secs(60),
            Due::ManagedRange,
        );
        self.course
            .while_true(off_load && !out_of_range, patience, Due::ManagedLoad);
    }

    pub(crate) fn scale_managed(&mut self, by_load: bool) {
        for Slot { at, target, .. } in self.managed_changes(by_load) {
            if let Some(at) = at {
                self.resize(at, target);
            } else if let Some(core) = self.set(Role::Core) {
                let mut node = core.types[0].clone();
                node.bid = Bid::Market;
                let kind = Kind::Group(Group {
                    market: Spot,
                    shrink_policy: None,
                    policy: None,
                });
                self.add_set(Draft {
                    name: None,
                    role: Role::Task,
                    kind,
                    types: vec![node],
                    target,
                    policy: None,
                });
            }
        }
    }
}
