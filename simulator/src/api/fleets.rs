//! Adding, listing and modifying instance fleets.

use super::{Answer, Call, Done, groups::check_addition};
use crate::{
    api::page::*,
    clock::Watch,
    nodes::{Capacity, Kind, NodeType, Role, request},
    rules::*,
    wire::*,
};

pub(super) fn add(call: &mut Call, input: AddInstanceFleetInput) -> Answer<AddInstanceFleetOutput> {
    let at = call.find(&input.cluster_id)?;
    check_addition(
        call.cluster(at),
        true,
        [request::fleet_role(
            input.instance_fleet.instance_fleet_type,
        )]
        .into_iter(),
    )?;
    if call.cluster(at).set(Role::Task).is_some() {
        return Err(NODE_SET_REPEATED.refuse_with([&"TASK", &"fleet"]));
    }
    let draft = call.node_context(at).fleet(input.instance_fleet)?;
    Ok(call.change(at, |cluster, _| {
        let fleet = cluster.add_set(draft);
        let instance_fleet_id = Some(cluster.sets[fleet].spell_id());
        AddInstanceFleetOutput {
            cluster_id: Some(input.cluster_id),
            instance_fleet_id,
            cluster_arn: cluster.arn(),
        }
    }))
}

pub(super) fn list(
    call: &mut Call,
    input: ListInstanceFleetsInput,
) -> Answer<ListInstanceFleetsOutput> {
    let at = call.find(&input.cluster_id)?;
    FLEETS_OF_GROUP_CLUSTER.refuse_if(!call.cluster(at).launch.fleets)?;
    let pager = call.pager(
        &input.cluster_id,
        input.marker.as_deref(),
        DEFAULT_PAGE_SIZE,
    )?;
    let Page {
        items: page,
        marker,
    } = pager.ascending(call.look(at, Watch::NodeSets).sets.iter().enumerate());
    let views = page.into_iter().filter_map(|set| {
        if let Kind::Fleet(fleet) = &set.kind {
            Some(set.fleet_view(fleet))
        } else {
            None
        }
    });
    Ok(ListInstanceFleetsOutput {
        instance_fleets: Some(views.collect()),
        marker,
    })
}

pub(super) fn modify(call: &mut Call, input: ModifyInstanceFleetInput) -> Answer<Done> {
    let (at, wanted) = (call.find(&input.cluster_id)?, input.instance_fleet);
    let (id, context) = (&wanted.instance_fleet_id, call.node_context(at));
    let found = call
        .cluster(at)
        .sets
        .iter()
        .enumerate()
        .find(|(_, set)| set.spell_id() == *id);
    let Some((place, set, Kind::Fleet(fleet))) = found.map(|(place, set)| (place, set, &set.kind))
    else {
        return Err(NODE_SET_UNKNOWN.refuse_with([&"fleet", id]));
    };

    let units = |target: i32| {
        u32::try_from(target).map_err(|_| FLEET_TARGET_NEGATIVE.refuse_with([&target, id]))
    };
    let changes_more = wanted.instance_type_configs.is_some()
        || wanted.resize_specifications.is_some()
        || wanted.context.is_some();
    let target = match (
        wanted.target_on_demand_capacity,
        wanted.target_spot_capacity,
    ) {
        (Some(on_demand), Some(spot)) => Some(Capacity {
            on_demand: units(on_demand)?,
            spot: units(spot)?,
        }),
        (None, None) if changes_more => None,
        _ => return Err(FLEET_NEEDS_BOTH_TARGETS.refuse_with([id])),
    };
    let after = target.unwrap_or(set.target);
    if set.role == Role::Master && after != set.target {
        return Err(MASTER_RESIZE.refuse_with([&"fleet"]));
    }
    if set.role == Role::Core && after.total() == 0 {
        return Err(CORE_RESIZE_TO_ZERO.refuse_with([&"fleet"]));
    }
    context.check_spot(after.spot > set.target.spot)?;
    request::check_resize_timeouts(wanted.resize_specifications.as_ref())?;

    let mut fleet = fleet.clone();
    fleet.resize = wanted.resize_specifications.or(fleet.resize);
    fleet.context = wanted.context.or(fleet.context);
    let configs = wanted
        .instance_type_configs
        .filter(|configs| !configs.is_empty());
    let name = set.name.as_deref().unwrap_or("null");
    let types = configs
        .map(|configs| context.fleet_types(&configs, set.role, name, fleet.most_types()))
        .transpose()?;
    request::check_fleet_size(after, types.as_deref().unwrap_or(&set.types))?;
    let differs = |new: &NodeType| {
        set.types
            .iter()
            .any(|old| old.kind.name == new.kind.name && old.configurations != new.configurations)
    };
    let reconfigure = types.iter().flatten().any(differs);

    call.change(at, |cluster, _| {
        cluster.sets[place].kind = Kind::Fleet(fleet);
        if let Some(types) = types {
            cluster.change_types(place, types, reconfigure);
        }
        if let Some(target) = target {
            cluster.resize(place, target);
        }
    });
    Ok(Done {})
}
