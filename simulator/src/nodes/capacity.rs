//! Finds instances for a set, and chooses the ones that go, until it has what it is trying for.

use std::collections::BTreeMap;

use super::{
    Bid, Capacity, MARKETS, NodeSet, NodeType, Role,
    instance::{Instance, Leaving, Trigger},
};
use crate::{
    catalogue::InstanceType,
    cluster::{Cluster, Env, Stage},
    rules::*,
    wire::{InstanceState, MarketType, items},
};

/// Dollars an hour for each vCPU.
const SPOT_PRICE: f64 = 0.015;
const ON_DEMAND_PRICE: f64 = 0.048;

impl NodeType {
    /// `prices` are those that events have set, which go before the world's.
    fn is_outbid(&self, prices: &BTreeMap<String, f64>, env: &Env) -> bool {
        let vcpus = f64::from(self.kind.ec2_vcpu);
        let price = prices
            .get(self.kind.name)
            .or(env.world.spot_prices.get(self.kind.name));
        let bid = match self.bid {
            Bid::Market => return false,
            Bid::Price(_, dollars) => dollars,
            Bid::Percent(percent) => ON_DEMAND_PRICE * vcpus * percent / 100.0,
        };
        // The margin keeps a bid of exactly the price from losing to rounding.
        price.copied().unwrap_or(SPOT_PRICE * vcpus) > bid + 1e-9
    }
}

impl NodeSet {
    fn staying(&self, market: MarketType) -> impl Iterator<Item = &Instance> {
        self.instances
            .iter()
            .filter(move |it| it.market == market && it.has_machine() && it.leaving.is_none())
    }

    fn has(&self, market: MarketType) -> u32 {
        self.staying(market)
            .map(|it| it.weight)
            .fold(0, u32::saturating_add)
    }

    pub(super) fn lacks(&self, market: MarketType) -> u32 {
        self.goal.get(market).saturating_sub(self.has(market))
    }

    pub(crate) fn is_short(&self) -> bool {
        MARKETS.iter().any(|&market| self.lacks(market) > 0)
    }

    /// The capacity of the instances that are running.
    pub(crate) fn running(&self) -> Capacity {
        let mut capacity = Capacity::default();
        for it in self
            .instances
            .iter()
            .filter(|it| it.state() == InstanceState::Running)
        {
            *capacity.at(it.market) = capacity.get(it.market).saturating_add(it.weight);
        }
        capacity
    }

    /// Whether every live instance runs and is needed, and none is missing.
    pub(crate) fn is_settled(&self) -> bool {
        let at_rest = |it: &Instance| {
            it.ended().is_some() || it.state() == InstanceState::Running && it.leaving.is_none()
        };
        let fits = |market| {
            let spare = self.has(market).checked_sub(self.goal.get(market));
            spare.is_some_and(|spare| self.staying(market).all(|it| it.weight > spare))
        };
        self.instances.iter().all(at_rest) && MARKETS.into_iter().all(fits)
    }

    /// Makes do with what it has in a market.
    pub(crate) fn give_up(&mut self, market: MarketType) {
        *self.goal.at(market) -= self.lacks(market);
    }

    /// A fleet skips the types that its zone lacks, but needs one.
    pub(crate) fn check_zone(&self, zone: &str, env: &Env) -> Result<(), Failure> {
        let offered = self
            .types
            .iter()
            .any(|node| env.world.zone_offers(&env.scope.region, zone, node.kind));
        if !offered {
            Err(TYPE_NOT_IN_ZONE.fail_with([&self.types[0].kind.name]))
        } else {
            Ok(())
        }
    }

    /// The order in which instances go: named ones, unfinished ones, then the newest, and protected
    /// ones last.
    fn surplus(&self, market: MarketType) -> Vec<usize> {
        let policy = self.group().and_then(|group| {
            group
                .shrink_policy
                .as_ref()?
                .instance_resize_policy
                .as_ref()
        });
        let mut order: Vec<usize> = (0..self.instances.len()).rev().collect();
        order.retain(|&at| self.instances[at].market == market && self.instances[at].has_machine());
        order.retain(|&at| self.instances[at].leaving.is_none());
        order.sort_by_cached_key(|&at| {
            let it = &self.instances[at];
            let listed = |list| items(list).contains(&it.id.ec2_id());
            let (named, protected) = policy.map_or((false, false), |p| {
                (
                    listed(&p.instances_to_terminate),
                    listed(&p.instances_to_protect),
                )
            });
            (protected, !named, it.ready.is_some())
        });
        let mut spare = self.has(market).saturating_sub(self.goal.get(market));
        order.retain(|&at| {
            spare
                .checked_sub(self.instances[at].weight)
                .map(|left| spare = left)
                .is_some()
        });
        order
    }
}

impl Cluster {
    pub(crate) fn vcpus(&self) -> u64 {
        let machines = self
            .sets
            .iter()
            .flat_map(|set| &set.instances)
            .filter(|it| it.has_machine());
        machines.map(|it| u64::from(it.kind.ec2_vcpu)).sum()
    }

    /// Ends the spot instances whose price has risen above their bid.
    pub(super) fn lose_outbid_instances(&mut self, at: usize, env: &Env) {
        let (id, types) = (self.sets[at].id, &self.sets[at].types);
        let outbid: Vec<&InstanceType> = types
            .iter()
            .filter(|node| node.is_outbid(&self.spot_prices, env))
            .map(|node| node.kind)
            .collect();
        if !outbid.is_empty() {
            let priced_out = |it: &Instance| {
                it.market == MarketType::Spot && outbid.iter().any(|kind| kind.name == it.kind.name)
            };
            self.lose(u32::MAX, true, env, |set, it| {
                set.id == id && priced_out(it)
            });
        }
    }

    /// An error is one that waiting would not cure.
    pub(super) fn meet_goal(&mut self, at: usize, env: &Env) -> Result<(), Failure> {
        for market in MARKETS {
            self.keep_surplus(at, market);
            self.grow(at, market, env)?;
            self.shrink(at, market, env);
        }
        self.sets[at].forget_old_instances();
        Ok(())
    }

    fn keep_surplus(&mut self, at: usize, market: MarketType) {
        let mut lacking = self.sets[at].lacks(market);
        for it in &mut self.sets[at].instances {
            if lacking > 0
                && it.market == market
                && it.has_machine()
                && it.leaving == Some(Leaving::Surplus)
            {
                (it.leaving, it.due, lacking) = (None, None, lacking.saturating_sub(it.weight));
            }
        }
    }

    fn shrink(&mut self, at: usize, market: MarketType, env: &Env) {
        let set = &mut self.sets[at];
        if set.has(market) <= set.goal.get(market) {
            return;
        }
        for index in set.surplus(market) {
            let it = &mut set.instances[index];
            if it.state() == InstanceState::Running {
                (it.leaving, it.due) = (
                    Some(Leaving::Surplus),
                    Some(self.course.now + env.world.timings.surplus_node_removal()),
                );
            } else {
                it.fire(Trigger::Terminate, &mut self.course);
            }
        }
    }

    fn grow(&mut self, at: usize, market: MarketType, env: &Env) -> Result<(), Failure> {
        let mut lacking = self.sets[at].lacks(market);
        let types = self.sets[at].types.clone();
        let mut wanted = Vec::new();
        if lacking > 0 {
            let usable = self.usable_types(at, &types, market, env)?;
            // The first type that does not overshoot, or else the one that overshoots least.
            while let Some(&node) = usable
                .iter()
                .find(|it| it.weight <= lacking)
                .or(usable.iter().min_by_key(|it| it.weight))
                .filter(|_| lacking > 0)
            {
                wanted.push(node);
                lacking = lacking.saturating_sub(node.weight);
            }
        }
        if let (Some(quota), Some(last)) = (env.world.quotas.vcpus, wanted.last()) {
            let more: u64 = wanted
                .iter()
                .map(|node| u64::from(node.kind.ec2_vcpu))
                .sum();
            if env.vcpus_elsewhere + self.vcpus() + more > quota {
                return Err(VCPU_QUOTA.fail_with([&last.kind.name]));
            }
        }

        // What cannot be had stays on the list as open requests, which are the first to be filled
        // later.
        let requests = wanted.len() + lacking.div_ceil(types[0].weight) as usize;
        let is_open =
            |it: &Instance| it.market == market && it.state() == InstanceState::AwaitingFulfillment;
        let open = self.sets[at]
            .instances
            .iter()
            .filter(|it| is_open(it))
            .count();
        self.sets[at]
            .instances
            .reserve_exact(requests.saturating_sub(open));
        for _ in open..requests {
            let request = Instance::request(
                crate::id::InstanceId::generate(&mut self.ids),
                self.instances_made,
                &types[0],
                market,
                &mut self.course,
            );
            self.sets[at].instances.push(request);
            self.instances_made = self.instances_made.saturating_add(1);
        }
        let due = (self.stage == Stage::Ready)
            .then(|| self.now() + env.world.timings.added_node_provisioning());
        for (number, it) in self.sets[at]
            .instances
            .iter_mut()
            .filter(|it| is_open(it))
            .enumerate()
        {
            match wanted.get(number) {
                Some(node) => it.fulfil(node, due, &mut self.course),
                None if number >= requests => it.fire(Trigger::Terminate, &mut self.course),
                None => {}
            }
        }
        Ok(())
    }

    /// The types that can be had now, best first.
    fn usable_types<'a>(
        &self,
        at: usize,
        types: &'a [NodeType],
        market: MarketType,
        env: &Env,
    ) -> Result<Vec<&'a NodeType>, Failure> {
        let (set, zone) = (&self.sets[at], &self.launch.zone);
        set.check_zone(zone, env)?;
        let can_be_had = |node: &&NodeType| {
            env.world.zone_offers(&env.scope.region, zone, node.kind)
                && env.world.has_capacity(zone, node.kind)
                && (market == MarketType::OnDemand || !node.is_outbid(&self.spot_prices, env))
        };
        let mut usable: Vec<_> = types.iter().filter(can_be_had).collect();
        usable.sort_by(|a, b| {
            a.priority
                .unwrap_or(f64::MAX)
                .total_cmp(&b.priority.unwrap_or(f64::MAX))
        });
        let essential =
            self.stage < Stage::Ready && set.role != Role::Task && market == MarketType::OnDemand;
        if essential && usable.is_empty() {
            return Err(NO_CAPACITY.fail_with([&types[0].kind.name, zone]));
        }
        Ok(usable)
    }
}
