//! Launches and removes instances until a set has its goal, as far as EC2 allows.

use super::{
    NodeSets,
    choice::{self, Candidate, Offer, RemovalRank},
    definition::{MARKETS, NodeType, Role, SetKind},
    instance::{Departure, Instance},
    set::{NodeSet, Phase, SetState},
};
use crate::{
    cluster::{context::Context, index::NodeSetIndex, timers::Timers},
    id::{IdGenerator, InstanceId},
    rules::{self, Failure},
    wire::MarketType,
};

/// Where, and at what point in its cluster's life, a set is looking for instances.
pub(crate) struct Placement<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) zone: &'a str,
    pub(crate) subnet: Option<&'a str>,
    /// Checks that the service role may add an instance of one of these types to a live cluster.
    pub(crate) check_permission: &'a dyn Fn(&[NodeType]) -> Result<(), Failure>,
    pub(crate) phase: Phase,
    /// A shrink leaves at least this many core nodes.
    pub(crate) fewest_core_nodes: u32,
}

impl Placement<'_> {
    /// Checks that the subnet has room for the cluster to have this many nodes in all.
    pub(crate) fn check_addresses(&self, count: impl FnOnce() -> u64) -> Result<(), Failure> {
        let context = self.context;
        let described = |id| Some((id, context.surroundings().subnet(id)?.free_addresses?));
        let Some((id, free)) = self.subnet.and_then(described) else {
            return Ok(());
        };
        let (count, taken) = (count(), context.elsewhere.addresses);
        if count + taken <= free {
            return Ok(());
        }
        let mut why = format!("{count} nodes need an address each, and {id} has {free}");
        if taken > 0 {
            why += &format!(", of which other clusters have taken {taken}");
        }
        let failure = rules::SUBNET_TOO_SMALL.failure().because(why);
        context.world.unless_disabled(failure)
    }

    fn offers(&self, node_type: &NodeType) -> bool {
        self.context.world.zone_offers(
            &self.context.scope.region,
            self.zone,
            &node_type.instance_type,
        )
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
        placement: &Placement,
        ids: &mut IdGenerator,
        timers: &mut Timers,
    ) -> Result<(), Failure> {
        if placement.phase == Phase::Live && self[index].state() != SetState::Resizing {
            return Ok(());
        }
        let Err(failure) = self.meet_goal(index, placement, ids, timers) else {
            return Ok(());
        };
        match placement.phase {
            Phase::Live => {
                self[index].suspend(failure, timers);
                Ok(())
            }
            Phase::Launching => Err(failure),
        }
    }

    fn meet_goal(
        &mut self,
        index: NodeSetIndex,
        placement: &Placement,
        ids: &mut IdGenerator,
        timers: &mut Timers,
    ) -> Result<(), Failure> {
        for market in MARKETS {
            self[index].keep_surplus_instances(market);
            self.grow(index, market, placement, ids, timers)?;
            self[index].shrink(market, placement, timers);
        }
        self[index].forget_old_instances();
        self[index].check_shrink_can_finish(placement)
    }

    /// Launches what is missing. What cannot be had stays in the list as open requests, which are
    /// the first to be filled later.
    fn grow(
        &mut self,
        index: NodeSetIndex,
        market: MarketType,
        placement: &Placement,
        ids: &mut IdGenerator,
        timers: &mut Timers,
    ) -> Result<(), Failure> {
        let missing = self[index].missing(market);
        let types = self[index].requested.types.clone();
        let mut to_launch = Vec::new();
        if missing > 0 {
            self[index].check_zone(placement)?;
            if !types.iter().any(|one| self.is_in_stock(one, placement)) {
                self[index].note_shortage(placement.phase, timers);
            }
            let offers = self.offers(&self[index], &types, market, placement)?;
            to_launch = choice::types_to_launch(offers, self[index].strategy(market), missing);
            self.check_vcpu_quota(&to_launch, placement.context)?;
            placement.check_addresses(|| self.addresses() + to_launch.len() as u64)?;
            if placement.phase == Phase::Live {
                (placement.check_permission)(&types)?;
            }
        }
        let requests_needed = if to_launch.is_empty() {
            missing.div_ceil(types[0].weight) as usize
        } else {
            to_launch.len()
        };
        self.open_requests(index, market, requests_needed, ids, timers);

        let bootstrap_time = match placement.phase {
            Phase::Launching => None,
            Phase::Live => {
                Some(timers.now() + placement.context.timings().added_node_provisioning())
            }
        };
        let instances = self[index].instances.iter_mut();
        let requests = instances.filter(|instance| instance.is_open_request_in(market));
        for (position, request) in requests.enumerate() {
            if let Some(node_type) = to_launch.get(position) {
                request.fulfil(node_type, bootstrap_time, timers);
            } else if position >= requests_needed {
                request.terminate(timers);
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
        timers: &mut Timers,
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
                Instance::request(id, self.instances_made, set.first_type(), market, timers);
            set.instances.push(request);
            self.instances_made = self.instances_made.saturating_add(1);
        }
    }

    fn is_in_stock(&self, node_type: &NodeType, placement: &Placement) -> bool {
        let world = placement.context.world;
        placement.offers(node_type)
            && !self.is_out_of_capacity
            && world.has_capacity(placement.zone, &node_type.instance_type)
    }

    /// Returns those of a set's `types` that EC2 can supply now.
    fn offers<'a>(
        &self,
        set: &NodeSet,
        types: &'a [NodeType],
        market: MarketType,
        placement: &Placement,
    ) -> Result<Vec<Offer<'a>>, Failure> {
        let world = placement.context.world;
        let mut available = Vec::new();
        for node_type in types {
            let is_priced_out = market == MarketType::Spot && self.is_outbid(node_type, world);
            if self.is_in_stock(node_type, placement) && !is_priced_out {
                available.push(Offer {
                    node_type,
                    price: self.price(&node_type.instance_type, market, world),
                    units_held: set.units_of(node_type, market),
                });
            }
        }
        // Everything else waits for capacity. A launch's on-demand master and core nodes do not.
        let cannot_wait = placement.phase == Phase::Launching
            && set.role() != Role::Task
            && market == MarketType::OnDemand;
        if available.is_empty() && cannot_wait {
            let type_name = set.first_type().instance_type.name();
            let failure = rules::NO_CAPACITY.failure_with([&type_name, &placement.zone]);
            return Err(failure
                .with_data("instance-type", type_name)
                .with_data("availability-zone", placement.zone));
        }
        Ok(available)
    }

    fn check_vcpu_quota(&self, to_launch: &[&NodeType], context: &Context) -> Result<(), Failure> {
        let Some(quota) = context.world.quotas.vcpus else {
            return Ok(());
        };
        let Some(last) = to_launch.last() else {
            return Ok(());
        };
        let added: u64 = to_launch
            .iter()
            .map(|node_type| u64::from(node_type.instance_type.ec2_vcpu))
            .sum();
        if context.elsewhere.vcpus + self.vcpus() + added > quota {
            return Err(rules::VCPU_QUOTA.failure_with([&last.instance_type.name()]));
        }
        Ok(())
    }
}

impl NodeSet {
    /// A fleet skips the types that its zone lacks, but every set needs one that the zone offers.
    pub(crate) fn check_zone(&self, placement: &Placement) -> Result<(), Failure> {
        if self
            .types()
            .iter()
            .any(|node_type| placement.offers(node_type))
        {
            return Ok(());
        }
        let names: Vec<&str> = self
            .types()
            .iter()
            .map(|node_type| node_type.instance_type.name())
            .collect();
        let failure = rules::TYPE_NOT_IN_ZONE.failure_with([&names[0]]);
        Err(failure
            .with_data("instance-types", names.join(", "))
            .with_data("availability-zones", placement.zone))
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
    fn count_removable(&self, placement: &Placement) -> usize {
        if self.role() != Role::Core {
            return usize::MAX;
        }
        let is_staying = |instance: &&Instance| instance.is_staying_in(instance.market());
        let staying = self.instances.iter().filter(is_staying).count();
        match placement.fewest_core_nodes {
            // Without replicas the target alone decides, and no valid target is zero.
            1 => staying,
            floor => staying.saturating_sub(floor as usize),
        }
    }

    /// A core set that has shrunk as far as HDFS allows, and is still too large, gets no further.
    fn check_shrink_can_finish(&self, placement: &Placement) -> Result<(), Failure> {
        let is_too_large = MARKETS
            .into_iter()
            .any(|market| self.has_unneeded_instance(market));
        if placement.phase == Phase::Live
            && is_too_large
            && self.instances.iter().all(Instance::is_at_rest)
        {
            return Err(rules::CORE_BELOW_REPLICATION.failure_with([&placement.fewest_core_nodes]));
        }
        Ok(())
    }

    fn shrink(&mut self, market: MarketType, placement: &Placement, timers: &mut Timers) {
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
        for position in chosen.into_iter().take(self.count_removable(placement)) {
            let delay = placement.context.timings().surplus_node_removal();
            self.instances[position].remove(Departure::Surplus, delay, timers);
        }
    }

    fn removal_rank(&self, instance: &Instance) -> RemovalRank {
        let mut rank = RemovalRank {
            is_protected: false,
            is_unnamed: true,
            has_run: instance.has_run(),
        };
        if let SetKind::Group(group) = self.kind()
            && let Some(policy) = &group.shrink_policy
        {
            let ec2_id = instance.id().ec2_id();
            rank.is_protected = policy.to_protect.contains(&ec2_id);
            rank.is_unnamed = !policy.to_terminate.contains(&ec2_id);
        }
        rank
    }
}
