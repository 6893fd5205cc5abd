//! Where a cluster lands: its subnet, its zone and its security groups.

use super::nodes;
use crate::{
    api::{ApiResult, Call},
    catalogue,
    cluster::{ChosenGroup, Network, NewNodeSet, SecurityGroups, nodes::fewest_instances_for},
    id::{IdGenerator, NodeSetKind, looks_like_id},
    rules,
    wire::{JobFlowInstancesConfig, items, non_empty},
};

pub(super) fn place(
    call: &Call,
    instances: &JobFlowInstancesConfig,
    node_sets: &[NewNodeSet],
) -> ApiResult<Network> {
    let subnets = one_and_many(&instances.ec2_subnet_id, &instances.ec2_subnet_ids);
    call.world.refuse_if(
        &rules::SUBNET_MALFORMED,
        subnets.iter().any(|id| !looks_like_id("subnet-", id)),
    )?;
    let has_groups = nodes::kind(node_sets) == NodeSetKind::Group;
    call.world
        .refuse_if(&rules::SUBNETS_WITH_GROUPS, has_groups && subnets.len() > 1)?;

    let region_zones = catalogue::zone_names(call.region_name());
    let requested_zones = match &instances.placement {
        Some(placement) => {
            one_and_many(&placement.availability_zone, &placement.availability_zones)
        }
        None => Vec::new(),
    };
    if let Some(unknown) = requested_zones
        .iter()
        .find(|zone| !catalogue::has_zone(call.region_name(), zone))
    {
        call.world.enforce(&rules::ZONE_UNKNOWN, [unknown])?;
    }

    let placement = instances.placement.as_ref();
    let lists_zones = placement.is_some_and(|place| !items(&place.availability_zones).is_empty());
    let lists_subnets = !items(&instances.ec2_subnet_ids).is_empty();
    call.world
        .refuse_if(&rules::SUBNETS_WITH_ZONES, lists_zones && lists_subnets)?;

    let has_master_group = non_empty(&instances.emr_managed_master_security_group).is_some();
    let has_worker_group = non_empty(&instances.emr_managed_slave_security_group).is_some();
    call.world.refuse_if(
        &rules::SECURITY_GROUPS_UNPAIRED,
        has_master_group != has_worker_group,
    )?;

    let allowed_zones = if requested_zones.is_empty() {
        &region_zones
    } else {
        &requested_zones
    };
    let chosen = best_of(&candidates(call, &subnets, allowed_zones), node_sets, call);
    let known_subnet = chosen.subnet.and_then(|id| call.surroundings().subnet(id));
    let is_private = known_subnet.is_some_and(|subnet| subnet.private == Some(true));

    let access = &instances.service_access_security_group;
    let security_groups = SecurityGroups {
        master: own_or_made(call, &instances.emr_managed_master_security_group, "master"),
        worker: own_or_made(call, &instances.emr_managed_slave_security_group, "slave"),
        service_access: if is_private {
            Some(own_or_made(call, access, "access"))
        } else {
            access.clone().map(ChosenGroup::Own)
        },
        additional_master: instances.additional_master_security_groups.clone(),
        additional_worker: instances.additional_slave_security_groups.clone(),
    };
    Ok(Network {
        zone: chosen.zone.to_owned(),
        subnet: chosen.subnet.map(str::to_owned),
        vpc: known_subnet.and_then(|subnet| subnet.vpc.clone()),
        is_private,
        requested_subnets: subnets,
        requested_zones,
        key_pair: instances.ec2_key_name.clone(),
        security_groups,
    })
}

/// Joins a pair of members such as `Ec2SubnetId` and `Ec2SubnetIds`.
fn one_and_many(one: &Option<String>, many: &Option<Vec<String>>) -> Vec<String> {
    let mut all = items(many).to_vec();
    if let Some(one) = one
        && !all.contains(one)
    {
        all.push(one.clone());
    }
    all.retain(|value| !value.is_empty());
    all
}

#[derive(Default, Clone, Copy)]
struct SubnetAndZone<'a> {
    subnet: Option<&'a str>,
    zone: &'a str,
}

/// Returns every place where the cluster may land, in the caller's order. A subnet to which the
/// world gives no zone can be in any that is allowed.
fn candidates<'a>(
    call: &'a Call,
    subnets: &'a [String],
    zones: &'a [String],
) -> Vec<SubnetAndZone<'a>> {
    let in_every_zone = |subnet| zones.iter().map(move |zone| SubnetAndZone { subnet, zone });
    if subnets.is_empty() {
        return in_every_zone(None).collect();
    }
    let mut places = Vec::new();
    for subnet in subnets {
        let known = call.surroundings().subnet(subnet);
        match known.and_then(|known| known.zone.as_deref()) {
            Some(zone) => places.push(SubnetAndZone {
                subnet: Some(subnet),
                zone,
            }),
            None => places.extend(in_every_zone(Some(subnet))),
        }
    }
    places
}

/// Returns the first of the places that lack least.
fn best_of<'a>(
    places: &[SubnetAndZone<'a>],
    node_sets: &[NewNodeSet],
    call: &Call,
) -> SubnetAndZone<'a> {
    let shortfall = |place: &&SubnetAndZone| Shortfall::of(place, node_sets, call);
    // The first place usually lacks nothing, and then the rest need no look.
    let lacks_nothing = |place: &&SubnetAndZone| shortfall(place) == Shortfall::default();
    let perfect = places.iter().find(lacks_nothing);
    let best = perfect.or_else(|| places.iter().min_by_key(shortfall));
    best.copied().unwrap_or_default()
}

/// What a place lacks for a launch. Places compare field by field, and the least shortfall wins.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Shortfall {
    /// The subnet has too few free addresses.
    lacks_addresses: bool,
    /// The zone offers none of the types of some group or fleet.
    lacks_a_set: bool,
    /// The zone has capacity for none of the types of some group or fleet.
    lacks_capacity: bool,
    /// The zone does not offer every type that was asked for.
    lacks_a_type: bool,
}

impl Shortfall {
    fn of(place: &SubnetAndZone, node_sets: &[NewNodeSet], call: &Call) -> Self {
        let (region, zone) = (call.region_name(), place.zone);
        let mut shortfall = Self {
            lacks_addresses: place
                .subnet
                .is_some_and(|id| lacks_addresses(id, node_sets, call)),
            ..Self::default()
        };
        for set in node_sets {
            let mut has_offered_type = false;
            let mut has_type_in_stock = false;
            for node_type in &set.nodes.types {
                let instance_type = &node_type.instance_type;
                if call.world.zone_offers(region, zone, instance_type) {
                    has_offered_type = true;
                    has_type_in_stock |= call.world.has_capacity(zone, instance_type);
                } else {
                    shortfall.lacks_a_type = true;
                }
            }
            shortfall.lacks_a_set |= !has_offered_type;
            shortfall.lacks_capacity |= !has_type_in_stock;
        }
        shortfall
    }
}

fn lacks_addresses(subnet: &str, node_sets: &[NewNodeSet], call: &Call) -> bool {
    let described = call.surroundings().subnet(subnet);
    let Some(free) = described.and_then(|described| described.free_addresses) else {
        return false;
    };
    let fewest = |set: &NewNodeSet| fewest_instances_for(set.nodes.target, &set.nodes.types);
    let needed: u64 = node_sets.iter().map(fewest).sum();
    needed + call.region.clusters.addresses_in(subnet) > free
}

/// EMR makes each of its groups once in a region, and every later launch uses the same.
fn own_or_made(call: &Call, sent: &Option<String>, purpose: &str) -> ChosenGroup {
    if let Some(id) = non_empty(sent) {
        return ChosenGroup::Own(id.to_owned());
    }
    let scope = &call.region.scope;
    let mut ids = IdGenerator::new(
        call.seed,
        &[purpose, &scope.account.to_string(), &scope.region],
    );
    ChosenGroup::MadeByEmr(format!("sg-0{:016x}", ids.number()))
}
