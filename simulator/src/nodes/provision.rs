//! Launches and removes instances until a set has its goal, as far as EC2 allows.

use super::{
    NodeSets,
    choice::{self, Candidate, RemovalRank},
    definition::{Bid, Kind, MARKETS, NodeType, Role},
    instance::{Departure, Instance},
    set::{NodeSet, Phase, State},
};
use crate::{
    environment::Environment,
    id::{IdGenerator, InstanceId},
    index::NodeSetIndex,
    rules::{self, Failure},
    timeline::Timeline,
    wire::MarketType,
};

/// The spot price unless a world or an event gives one, in dollars an hour for each vCPU.
const SPOT_PRICE_PER_VCPU: f64 = 0.015;

/// The on-demand price, of which a bid can be a percentage, in the same unit.
const ON_DEMAND_PRICE_PER_VCPU: f64 = 0.048;

/// Keeps a bid of exactly the price from losing through rounding.
const PRICE_MARGIN: f64 = 1e-9;

/// Where, and at what point in its cluster's life, a set is looking for instances.
pub(crate) struct Site<'a> {
    pub(crate) env: &'a Environment<'a>,
    pub(crate) zone: &'a str,
    pub(crate) phase: Phase,
    /// A shrink leaves at least this many core nodes.
    pub(crate) fewest_core_nodes: u32,
}

impl Site<'_> {
    fn offers(&self, node_type: &NodeType) -> bool {
        self.env
            .world
            .zone_offers(&self.env.scope.region, self.zone, &node_type.instance_type)
    }
}

impl NodeSets {
    /// Brings one set as near to its goal as it can get now, if it is launching or resizing.
    ///
    /// A shortage that waiting would not cure suspends the set of a live cluster. During a launch
    /// it is returned, and ends the cluster.
    pub(super) fn provision(
        &mut self,
        index: NodeSetIndex,
        site: &Site,
        ids: &mut IdGenerator,
        timeline: &mut Timeline,
    ) -> Result<(), Failure> {
        if site.phase == Phase::Live && self[index].state() != State::Resizing {
            return Ok(());
        }
        let Err(failure) = self.meet_goal(index, site, ids, timeline) else {
            return Ok(());
        };
        match site.phase {
            Phase::Live => {
                self[index].suspend(failure, timeline);
                Ok(())
            }
            Phase::Launching => Err(failure),
        }
    }

    fn meet_goal(
        &mut self,
        index: NodeSetIndex,
        site: &Site,
        ids: &mut IdGenerator,
        timeline: &mut Timeline,
    ) -> Result<(), Failure> {
        for market in MARKETS {
            self[index].keep_surplus_instances(market);
            self.grow(index, market, site, ids, timeline)?;
            self[index].shrink(market, site, timeline);
        }
        self[index].forget_old_instances();
        self[index].check_shrink_can_finish(site)
    }

    /// Launches what is missing. What cannot be had stays in the list as open requests, which are
    /// the first to be filled later.
    fn grow(
        &mut self,
        index: NodeSetIndex,
        market: MarketType,
        site: &Site,
        ids: &mut IdGenerator,
        timeline: &mut Timeline,
    ) -> Result<(), Failure> {
        let missing = self[index].missing(market);
        let types = self[index].requested.types.clone();
        let mut to_launch = Vec::new();
        if missing > 0 {
            let available = self.available_types(&self[index], &types, market, site)?;
            to_launch = choice::types_to_launch(&available, missing);
            self.check_vcpu_quota(&to_launch, site.env)?;
        }
        let requests_needed = if to_launch.is_empty() {
            missing.div_ceil(types[0].weight) as usize
        } else {
            to_launch.len()
        };
        self.open_requests(index, market, requests_needed, ids, timeline);

        let bootstrap_time = match site.phase {
            Phase::Launching => None,
            Phase::Live => Some(timeline.now() + site.env.timings().added_node_provisioning()),
        };
        let instances = self[index].instances.iter_mut();
        let requests = instances.filter(|instance| instance.is_open_request_in(market));
        for (position, request) in requests.enumerate() {
            if let Some(node_type) = to_launch.get(position) {
                request.fulfil(node_type, bootstrap_time, timeline);
            } else if position >= requests_needed {
                request.terminate(timeline);
            }
        }
        Ok(())
    }

    /// Adds requests until the set has at least `count` open ones in a market.
    fn open_requests(
        &mut self,
        index: NodeSetIndex,
        market: MarketType,
        count: usize,
        ids: &mut IdGenerator,
        timeline: &mut Timeline,
    ) {
        let set = &mut self.sets[index];
        let open = set
            .instances
            .iter()
            .filter(|instance| instance.is_open_request_in(market));
        let to_add = count.saturating_sub(open.count());
        set.instances.reserve_exact(to_add);
        for _ in 0..to_add {
            let id = InstanceId::generate(ids);
            let request =
                Instance::request(id, self.instances_made, set.first_type(), market, timeline);
            set.instances.push(request);
            self.instances_made = self.instances_made.saturating_add(1);
        }
    }

    /// Returns those of a set's `types` that EC2 can supply now.
    fn available_types<'a>(
        &self,
        set: &NodeSet,
        types: &'a [NodeType],
        market: MarketType,
        site: &Site,
    ) -> Result<Vec<&'a NodeType>, Failure> {
        set.check_zone(site)?;
        let mut available = Vec::new();
        for node_type in types {
            let is_priced_out = market == MarketType::Spot && self.is_outbid(node_type, site);
            let is_in_stock = site
                .env
                .world
                .has_capacity(site.zone, &node_type.instance_type);
            if site.offers(node_type) && is_in_stock && !is_priced_out {
                available.push(node_type);
            }
        }
        // Everything else waits for capacity. A launch's on-demand master and core nodes do not.
        let cannot_wait = site.phase == Phase::Launching
            && set.role() != Role::Task
            && market == MarketType::OnDemand;
        if available.is_empty() && cannot_wait {
            let type_name = set.first_type().instance_type.name();
            let failure = rules::NO_CAPACITY.fail_with([&type_name, &site.zone]);
            return Err(failure
                .with_data("instance-type", type_name)
                .with_data("availability-zone", site.zone));
        }
        Ok(available)
    }

    fn check_vcpu_quota(&self, to_launch: &[&NodeType], env: &Environment) -> Result<(), Failure> {
        let Some(quota) = env.world.quotas.vcpus else {
            return Ok(());
        };
        let Some(last) = to_launch.last() else {
            return Ok(());
        };
        let added: u64 = to_launch
            .iter()
            .map(|node_type| u64::from(node_type.instance_type.ec2_vcpu))
            .sum();
        if env.vcpus_elsewhere + self.vcpus() + added > quota {
            return Err(rules::VCPU_QUOTA.fail_with([&last.instance_type.name()]));
        }
        Ok(())
    }

    /// Returns whether the spot price of a type is above its bid.
    pub(super) fn is_outbid(&self, node_type: &NodeType, site: &Site) -> bool {
        let vcpus = f64::from(node_type.instance_type.ec2_vcpu);
        let bid = match node_type.bid {
            Bid::AnyPrice => return false,
            Bid::Dollars { amount, .. } => amount,
            Bid::PercentOfOnDemand(percent) => ON_DEMAND_PRICE_PER_VCPU * vcpus * percent / 100.0,
        };
        let name = node_type.instance_type.name();
        let set_price = self
            .spot_prices
            .get(name)
            .or(site.env.world.spot_prices.get(name));
        let price = set_price.copied().unwrap_or(SPOT_PRICE_PER_VCPU * vcpus);
        price > bid + PRICE_MARGIN
    }
}

impl NodeSet {
    /// A fleet skips the types that its zone lacks, but every set needs one that the zone offers.
    pub(crate) fn check_zone(&self, site: &Site) -> Result<(), Failure> {
        if self.types().iter().any(|node_type| site.offers(node_type)) {
            return Ok(());
        }
        let names: Vec<&str> = self
            .types()
            .iter()
            .map(|node_type| node_type.instance_type.name())
            .collect();
        let failure = rules::TYPE_NOT_IN_ZONE.fail_with([&names[0]]);
        Err(failure
            .with_data("instance-types", names.join(", "))
            .with_data("availability-zones", site.zone))
    }

    /// Keeps instances that were leaving as surplus, as far as the set needs them again.
    fn keep_surplus_instances(&mut self, market: MarketType) {
        let mut missing = self.missing(market);
        for instance in self.instances.iter_mut() {
            if missing == 0 {
                break;
            }
            if instance.market() == market && instance.is_leaving_as_surplus() {
                instance.cancel_departure();
                missing = missing.saturating_sub(instance.weight());
            }
        }
    }

    /// Returns how many more instances may go.
    fn count_removable(&self, site: &Site) -> usize {
        if self.role() != Role::Core {
            return usize::MAX;
        }
        let is_staying = |instance: &&Instance| instance.is_staying_in(instance.market());
        let staying = self.instances.iter().filter(is_staying).count();
        match site.fewest_core_nodes {
            // Without replicas the target alone decides, and no valid target is zero.
            1 => staying,
            floor => staying.saturating_sub(floor as usize),
        }
    }

    /// A core set that has shrunk as far as HDFS allows, and is still too large, gets no further.
    fn check_shrink_can_finish(&self, site: &Site) -> Result<(), Failure> {
        let is_too_large = MARKETS
            .into_iter()
            .any(|market| self.has_unneeded_instance(market));
        if site.phase == Phase::Live
            && is_too_large
            && self.instances.iter().all(Instance::is_at_rest)
        {
            return Err(rules::CORE_BELOW_REPLICATION.fail_with([&site.fewest_core_nodes]));
        }
        Ok(())
    }

    fn shrink(&mut self, market: MarketType, site: &Site, timeline: &mut Timeline) {
        let spare = self.spare(market);
        if spare == 0 {
            return;
        }
        let mut candidates = Vec::new();
        for (position, instance) in self.instances.iter().enumerate() {
            if instance.is_staying_in(market) {
                let rank = self.removal_rank(instance);
                candidates.push(Candidate {
                    position,
                    weight: instance.weight(),
                    rank,
                });
            }
        }
        let chosen = choice::instances_to_remove(candidates, spare);
        for position in chosen.into_iter().take(self.count_removable(site)) {
            let delay = site.env.timings().surplus_node_removal();
            self.instances[position].remove(Departure::Surplus, delay, timeline);
        }
    }

    fn removal_rank(&self, instance: &Instance) -> RemovalRank {
        let mut rank = RemovalRank {
            is_protected: false,
            is_unnamed: true,
            has_run: instance.has_run(),
        };
        if let Kind::Group(group) = self.kind()
            && let Some(policy) = &group.shrink_policy
        {
            let ec2_id = instance.id().ec2_id();
            rank.is_protected = policy.to_protect.contains(&ec2_id);
            rank.is_unnamed = !policy.to_terminate.contains(&ec2_id);
        }
        rank
    }
}
