//! What EMR finds wrong with a launch's subnet, key pair and security groups.

use std::ops::Range;

use super::{
    context::Context,
    launch::{ChosenGroup, Launch, Network},
};
use crate::{
    catalogue::Version,
    rules::{self, Failure},
    wire::{items, non_empty},
    world::facts::Subject,
};

/// On this port the master calls EMR, through the service access group.
const SERVICE_PORT: u16 = 9443;
/// Later releases call EMR through a VPC endpoint.
const RELEASES_WITH_SERVICE_PORT: Range<Version> = Version(5, 30, 0)..Version(8, 0, 0);

pub(super) fn check_subnets_exist(network: &Network, context: &Context) -> Result<(), Failure> {
    for id in &network.requested_subnets {
        if !context.surroundings().has_subnet(id, &context.scope.region) {
            return Err(rules::SUBNET_UNKNOWN.failure_with([id]));
        }
    }
    Ok(())
}

/// Makes every check but that the subnets exist, which EMR makes earlier.
pub(super) fn check_the_rest(launch: &Launch, context: &Context) -> Result<(), Failure> {
    let network = &launch.network;
    check_chosen_subnet(network, context)?;
    check_key_pair(network, context)?;
    check_security_groups(network, context)?;
    check_groups_share_vpc(network, context)?;
    if RELEASES_WITH_SERVICE_PORT.contains(&launch.software.version) {
        check_service_port(network, context)?;
    }
    Ok(())
}

fn check_chosen_subnet(network: &Network, context: &Context) -> Result<(), Failure> {
    let Some(id) = &network.subnet else {
        return Ok(());
    };
    let Some(subnet) = context.surroundings().subnet(id) else {
        return Ok(());
    };
    if subnet.no_route || subnet.deleted_gateway.is_some() {
        let why = match &subnet.deleted_gateway {
            Some(gateway) => format!("{id} routes to {gateway}, which has been deleted"),
            None => format!("{id} has no route to a gateway, a NAT or an endpoint"),
        };
        let failure = rules::SUBNET_WITHOUT_ROUTE.failure_with([id, &network.vpc_in_messages()]);
        context.world.unless_disabled(failure.because(why))?;
    }
    let groups = &network.security_groups;
    let has_own_access_group = groups.own_service_access_id().is_some();
    match subnet.private {
        Some(true) if groups.has_own_managed_groups() && !has_own_access_group => context
            .world
            .unless_disabled(rules::SERVICE_ACCESS_GROUP_MISSING.failure()),
        Some(false) if has_own_access_group => context
            .world
            .unless_disabled(rules::SERVICE_ACCESS_GROUP_IN_PUBLIC.failure()),
        _ => Ok(()),
    }
}

fn check_key_pair(network: &Network, context: &Context) -> Result<(), Failure> {
    if let Some(name) = non_empty(&network.key_pair)
        && !context.surroundings().has(Subject::KeyPair, name)
    {
        return Err(rules::KEY_PAIR_UNKNOWN.failure().with_data("ssh-key", name));
    }
    Ok(())
}

/// The caller's own groups must exist. In a public subnet they must obey block public access, and so
/// must those that EMR made for an earlier launch.
fn check_security_groups(network: &Network, context: &Context) -> Result<(), Failure> {
    let (groups, surroundings) = (&network.security_groups, context.surroundings());
    let mut open_groups = groups.own_ids();
    for id in &open_groups {
        if !surroundings.has(Subject::SecurityGroup, id) {
            return Err(rules::SECURITY_GROUP_UNKNOWN.failure_with([id]));
        }
    }
    if !groups.has_own_managed_groups() {
        open_groups.extend([groups.master.id(), groups.worker.id()]);
    }
    let is_forbidden = |port| context.common.public_access.forbids(port);
    open_groups.retain(|id| surroundings.is_open(id, is_forbidden));
    if open_groups.is_empty() || network.is_private {
        return Ok(());
    }
    let permitted: Vec<String> = context
        .common
        .public_access
        .permitted
        .iter()
        .map(ToString::to_string)
        .collect();
    Err(rules::PUBLIC_ACCESS_BLOCKED.failure_with([&open_groups.join(", "), &permitted.join(", ")]))
}

fn check_groups_share_vpc(network: &Network, context: &Context) -> Result<(), Failure> {
    let (Some(subnet), Some(vpc)) = (&network.subnet, &network.vpc) else {
        return Ok(());
    };
    for id in network.security_groups.own_ids() {
        let group = context.surroundings().security_group(id);
        if let Some(other) = group.and_then(|group| group.vpc.as_ref())
            && other != vpc
        {
            let failure = rules::SECURITY_GROUP_IN_OTHER_VPC.failure_with([&id, subnet]);
            let why = format!("{id} is in {other}, and {subnet} is in {vpc}");
            context.world.unless_disabled(failure.because(why))?;
        }
    }
    Ok(())
}

/// EMR writes the rules of the other two managed groups, but only checks this one's.
fn check_service_port(network: &Network, context: &Context) -> Result<(), Failure> {
    let groups = &network.security_groups;
    if let Some(access) = groups.own_service_access_id()
        && let Some(master) = groups.master.own_id()
        && let Some(described) = context.surroundings().security_group(access)
        && described.shuts_out(master, SERVICE_PORT)
    {
        let why = format!("no rule of {access} lets {master} in on port {SERVICE_PORT}");
        let failure = rules::SERVICE_ACCESS_PORT_CLOSED.failure();
        return context.world.unless_disabled(failure.because(why));
    }
    Ok(())
}

/// Checks that at least one of a node's groups lets something out.
pub(super) fn check_egress(
    network: &Network,
    has_workers: bool,
    context: &Context,
) -> Result<(), Failure> {
    let groups = &network.security_groups;
    check_egress_of(&groups.master, &groups.additional_master, context)?;
    if has_workers {
        check_egress_of(&groups.worker, &groups.additional_worker, context)?;
    }
    Ok(())
}

fn check_egress_of(
    managed: &ChosenGroup,
    additional: &Option<Vec<String>>,
    context: &Context,
) -> Result<(), Failure> {
    let Some(managed) = managed.own_id() else {
        return Ok(());
    };
    let mut ids = vec![managed];
    ids.extend(items(additional).iter().map(String::as_str));
    let is_closed = |id: &&str| {
        let group = context.surroundings().security_group(id);
        group.is_some_and(|group| group.egress == Some(false))
    };
    if !ids.iter().all(is_closed) {
        return Ok(());
    }
    let why = format!("no rule of {} lets anything out", ids.join(" or "));
    let failure = rules::NODES_WITHOUT_EGRESS.failure();
    context.world.unless_disabled(failure.because(why))
}
