//! Adding, listing and modifying instance fleets.

use super::{
    ApiResult, Call, Done,
    clusters::find_node_set,
    page::DEFAULT_PAGE_SIZE,
    request::{self, NodeContext},
};
use crate::{
    clock::Watch,
    cluster::nodes::{Capacity, NodeSet, NodeType, Role, SetKind},
    id::NodeSetKind,
    rules,
    wire::*,
};

pub(super) fn add(
    call: &mut Call,
    input: AddInstanceFleetInput,
) -> ApiResult<AddInstanceFleetOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let cluster = call.cluster(index);
    let role = input.instance_fleet.instance_fleet_type.into();
    request::nodes::check_addition(cluster, NodeSetKind::Fleet, &[role], call.world)?;
    if cluster.nodes.with_role(role).is_some() {
        return Err(rules::NODE_SET_REPEATED.refusal_with([&role.name(), &"fleet"]));
    }
    let context = NodeContext::of(cluster, call.region_name(), call.world);
    let new_fleet = request::nodes::fleet(input.instance_fleet, &context)?;

    Ok(call.write(index, |cluster, _| {
        let fleet = cluster.add_node_set(new_fleet);
        AddInstanceFleetOutput {
            cluster_id: Some(input.cluster_id),
            instance_fleet_id: Some(cluster.nodes[fleet].id().to_string()),
            cluster_arn: Some(cluster.launch.arn.clone()),
        }
    }))
}

pub(super) fn list(
    call: &mut Call,
    input: ListInstanceFleetsInput,
) -> ApiResult<ListInstanceFleetsOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let has_groups = call.cluster(index).launch.node_set_kind == NodeSetKind::Group;
    rules::FLEETS_OF_GROUP_CLUSTER.refuse_if(has_groups)?;
    let pager = call.pager(&input.cluster_id, &input.marker, DEFAULT_PAGE_SIZE)?;
    call.advance_for_poll(index, Watch::NodeSets);

    let page = pager.ascending(call.cluster(index).nodes.iter().enumerate());
    let mut views = Vec::new();
    for set in page.items {
        if let SetKind::Fleet(fleet) = set.kind() {
            views.push(set.fleet_view(fleet));
        }
    }
    Ok(ListInstanceFleetsOutput {
        instance_fleets: Some(views),
        marker: page.marker,
    })
}

pub(super) fn modify(call: &mut Call, input: ModifyInstanceFleetInput) -> ApiResult<Done> {
    let index = call.find_cluster(&input.cluster_id)?;
    let cluster = call.cluster(index);
    let context = NodeContext::of(cluster, call.region_name(), call.world);
    let wanted = input.instance_fleet;
    let fleet = find_node_set(cluster, NodeSetKind::Fleet, &wanted.instance_fleet_id)?;
    let set = &cluster.nodes[fleet];
    let SetKind::Fleet(old_settings) = set.kind() else {
        return Err(rules::NODE_SET_UNKNOWN.refusal_with([&"fleet", &wanted.instance_fleet_id]));
    };

    let new_target = new_target(&wanted)?;
    let target = new_target.unwrap_or(set.target());
    check_target(set, target, &context)?;
    let mut settings = (**old_settings).clone();
    if let Some(sent) = wanted.resize_specifications {
        settings.resize = request::nodes::resize_settings(sent, call.world)?;
    }
    if wanted.context.is_some() {
        settings.context = wanted.context;
    }
    let name = set.name().unwrap_or("null");
    let new_types = match items(&wanted.instance_type_configs) {
        [] => None,
        configs => Some(request::nodes::fleet_types(
            configs,
            &settings,
            set.role(),
            name,
            &context,
        )?),
    };
    let types = new_types.as_deref().unwrap_or(set.types());
    request::nodes::check_fleet_size(target, types, &settings, &context)?;
    let is_reconfigured = changes_configurations(set, types);
    if is_reconfigured {
        request::nodes::check_reconfiguration(cluster, call.world)?;
    }

    call.write(index, |cluster, _| {
        let set = &mut cluster.nodes[fleet];
        set.set_fleet_settings(settings);
        match new_types {
            Some(types) if is_reconfigured => cluster.reconfigure_fleet(fleet, types),
            Some(types) => set.replace_types(types),
            None => {}
        }
        if let Some(target) = new_target {
            cluster.resize(fleet, target, "by ModifyInstanceFleet");
        }
    });
    Ok(Done {})
}

/// A request gives both targets. It may give neither only if it changes something else.
fn new_target(wanted: &InstanceFleetModifyConfig) -> ApiResult<Option<Capacity>> {
    let id = &wanted.instance_fleet_id;
    let units = |target: i32| {
        u32::try_from(target).map_err(|_| rules::FLEET_TARGET_NEGATIVE.refusal_with([&target, id]))
    };
    let changes_something_else = wanted.instance_type_configs.is_some()
        || wanted.resize_specifications.is_some()
        || wanted.context.is_some();
    match (
        wanted.target_on_demand_capacity,
        wanted.target_spot_capacity,
    ) {
        (Some(on_demand), Some(spot)) => Ok(Some(Capacity {
            on_demand: units(on_demand)?,
            spot: units(spot)?,
        })),
        (None, None) if changes_something_else => Ok(None),
        _ => Err(rules::FLEET_NEEDS_BOTH_TARGETS.refusal_with([id])),
    }
}

fn check_target(set: &NodeSet, target: Capacity, context: &NodeContext) -> ApiResult<()> {
    if set.role() == Role::Master && target != set.target() {
        return Err(rules::MASTER_RESIZE.refusal_with([&"fleet"]));
    }
    if set.role() == Role::Core && target.total() == 0 {
        context
            .world
            .enforce(&rules::CORE_RESIZE_TO_ZERO, [&"fleet"])?;
    }
    if target.spot > set.target().spot {
        request::nodes::check_spot_market(context)?;
    }
    Ok(())
}

/// Returns whether any type that the fleet keeps gets other configurations.
fn changes_configurations(set: &NodeSet, new_types: &[NodeType]) -> bool {
    new_types.iter().any(|new| {
        let old = set
            .types()
            .iter()
            .find(|old| old.instance_type.name() == new.instance_type.name());
        old.is_some_and(|old| old.configurations != new.configurations)
    })
}
