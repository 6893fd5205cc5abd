//! Where a cluster lands: its subnet, its zone and its security groups.

use super::{Answer, Call};
use crate::{
    catalogue,
    id::{IdGenerator, looks_like_id},
    nodes::{Draft, Kind, NodeType},
    rules::*,
    wire::{Ec2InstanceAttributes, RunJobFlowInput, items, non_empty},
};

pub(super) struct Placed {
    pub(super) attributes: Ec2InstanceAttributes,
    pub(super) zone: String,
    pub(super) private: bool,
    pub(super) own_groups: (bool, bool),
}

fn all_given<'a>(one: &'a Option<String>, more: &'a Option<Vec<String>>) -> Vec<&'a str> {
    let mut all: Vec<&str> = items(more)
        .iter()
        .map(String::as_str)
        .filter(|it| !it.is_empty())
        .collect();
    all.extend(non_empty(one).filter(|one| !all.contains(one)));
    all
}

pub(super) fn place(call: &Call, input: &RunJobFlowInput, drafts: &[Draft]) -> Answer<Placed> {
    let (instances, world, scope) = (&input.instances, call.world, &call.region.scope);
    let subnets = all_given(&instances.ec2_subnet_id, &instances.ec2_subnet_ids);
    SUBNET_MALFORMED.refuse_if(subnets.iter().any(|id| !looks_like_id("subnet-", id)))?;
    SUBNETS_WITH_GROUPS.refuse_if(subnets.len() > 1 && matches!(drafts[0].kind, Kind::Group(_)))?;
    let all_zones = catalogue::zone_names(&scope.region);
    let asked = instances
        .placement
        .as_ref()
        .map(|it| all_given(&it.availability_zone, &it.availability_zones))
        .unwrap_or_default();
    asked.iter().try_for_each(|zone| {
        if !all_zones.iter().any(|it| it == zone) {
            Err(ZONE_UNKNOWN.refuse_with([zone]))
        } else {
            Ok(())
        }
    })?;
    let own_managed = non_empty(&instances.emr_managed_master_security_group).is_some();
    SECURITY_GROUPS_UNPAIRED.refuse_if(
        own_managed != non_empty(&instances.emr_managed_slave_security_group).is_some(),
    )?;

    // Of the places allowed, the first that has everything; or else that offers it; or else the
    // first.
    let open: Vec<&str> = if asked.is_empty() {
        all_zones.iter().map(String::as_str).collect()
    } else {
        asked.clone()
    };
    let zones_of = |subnet: Option<&str>| {
        let fixed = subnet.and_then(|id| world.zone_of_subnet(id));
        fixed.map_or_else(|| open.clone(), |zone| vec![zone])
    };
    let choices = subnets
        .iter()
        .copied()
        .map(Some)
        .chain(subnets.is_empty().then_some(None));
    let places =
        choices.flat_map(|subnet| zones_of(subnet).into_iter().map(move |zone| (subnet, zone)));
    let shortcomings = |&(_, zone): &(Option<&str>, &str)| {
        let offered = |node: &NodeType| world.zone_offers(&scope.region, zone, node.kind);
        let lacks = |has: &dyn Fn(&NodeType) -> bool| {
            drafts.iter().any(|draft| !draft.types.iter().any(has))
        };
        let partly = drafts.iter().any(|draft| !draft.types.iter().all(offered));
        (
            lacks(&offered),
            lacks(&|node| offered(node) && world.has_capacity(zone, node.kind)),
            partly,
        )
    };
    let (subnet, zone) = places.min_by_key(shortcomings).unwrap_or_default();

    let private = subnet.and_then(|id| world.subnets.get(id)?.private) == Some(true);
    // EMR makes its groups once, and every later launch uses the same.
    let managed = |sent: &Option<String>, which: &str| {
        let made = || {
            format!(
                "sg-0{:016x}",
                IdGenerator::new(
                    call.seed,
                    &[which, &scope.account.to_string(), &scope.region]
                )
                .number()
            )
        };
        Some(non_empty(sent).map_or_else(made, str::to_owned))
    };
    let access = &instances.service_access_security_group;
    let owned = |list: &[&str]| Some(list.iter().map(|&it| it.to_owned()).collect());
    let attributes = Ec2InstanceAttributes {
        ec2_key_name: instances.ec2_key_name.clone(),
        ec2_subnet_id: subnet.map(str::to_owned),
        requested_ec2_subnet_ids: owned(&subnets),
        ec2_availability_zone: Some(zone.to_owned()),
        requested_ec2_availability_zones: owned(&asked),
        iam_instance_profile: input.job_flow_role.clone(),
        emr_managed_master_security_group: managed(
            &instances.emr_managed_master_security_group,
            "master",
        ),
        emr_managed_slave_security_group: managed(
            &instances.emr_managed_slave_security_group,
            "slave",
        ),
        service_access_security_group: if private {
            managed(access, "access")
        } else {
            access.clone()
        },
        additional_master_security_groups: instances.additional_master_security_groups.clone(),
        additional_slave_security_groups: instances.additional_slave_security_groups.clone(),
    };
    Ok(Placed {
        attributes,
        zone: zone.to_owned(),
        private,
        own_groups: (own_managed, non_empty(access).is_some()),
    })
}
