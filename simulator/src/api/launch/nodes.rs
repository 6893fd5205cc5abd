//! The nodes of a launch, in any of the three forms, and what must hold of them together.

use crate::{
    api::{
        ApiResult,
        request::{self, NodeContext},
    },
    catalogue::Version,
    cluster::{NewNodeSet, nodes::Role},
    id::NodeSetKind,
    limits::MAX_TASK_GROUPS,
    rules,
    wire::{
        InstanceFleetConfig, InstanceGroupConfig, JobFlowInstancesConfig, PlacementGroupConfig,
        PlacementGroupStrategy, RunJobFlowInput, items, non_empty,
    },
    world::World,
};

/// Takes the groups or fleets out of a request. There is always at least a master.
pub(super) fn take_node_sets(
    input: &mut RunJobFlowInput,
    context: &NodeContext,
) -> ApiResult<Vec<NewNodeSet>> {
    let instances = &mut input.instances;
    let groups = instances.instance_groups.take().unwrap_or_default();
    let fleets = instances.instance_fleets.take().unwrap_or_default();
    let has_plain_types = non_empty(&instances.master_instance_type).is_some()
        || non_empty(&instances.slave_instance_type).is_some();
    let has_plain_count = instances.instance_count.is_some_and(|count| count != 0);
    let node_sets = match (!groups.is_empty(), !fleets.is_empty(), has_plain_types) {
        (true, false, false) => from_groups(groups, context)?,
        (false, true, false) => from_fleets(fleets, context)?,
        (false, false, _) if has_plain_types || has_plain_count => {
            from_groups(groups_of_plain_count(instances), context)?
        }
        _ => return Err(rules::CAPACITY_FORMS_MIXED.refusal()),
    };

    let masters = count_masters(&node_sets);
    let version = context.software.version;
    context.world.refuse_if(
        &rules::THREE_MASTERS_NEED_RELEASE,
        masters > 1 && version < Version(5, 23, 0),
    )?;
    context.world.refuse_if(
        &rules::THREE_MASTERS_WITHOUT_CORE,
        masters == 3 && node_sets.len() == 1,
    )?;
    if masters == 3 {
        check_three_masters(&node_sets, context)?;
    }
    check_placement(
        items(&input.placement_group_configs),
        masters,
        context.world,
    )?;
    Ok(node_sets)
}

fn check_three_masters(node_sets: &[NewNodeSet], context: &NodeContext) -> ApiResult<()> {
    let world = context.world;
    let is_on_spot = |set: &NewNodeSet| set.nodes.role == Role::Master && set.nodes.target.spot > 0;
    world.refuse_if(
        &rules::THREE_MASTERS_ON_SPOT,
        node_sets.iter().any(is_on_spot),
    )?;
    let release_has_them = match context.software.version {
        Version(5, 36, patch) | Version(6, 8..=11, patch) => patch >= 1,
        version => version >= Version(6, 12, 0),
    };
    if kind(node_sets) == NodeSetKind::Fleet && !release_has_them {
        world.enforce(
            &rules::THREE_MASTER_FLEET_NEEDS_RELEASE,
            [&context.software.label()],
        )?;
    }
    Ok(())
}

/// Returns the `dfs.replication` that EMR sets, which follows the number of core nodes.
pub(super) fn default_replication(node_sets: &[NewNodeSet]) -> u32 {
    let Some(core) = node_sets.iter().find(|set| set.nodes.role == Role::Core) else {
        return 1;
    };
    let heaviest = core
        .nodes
        .types
        .iter()
        .map(|node_type| node_type.weight)
        .max();
    match core.nodes.target.total().div_ceil(heaviest.unwrap_or(1)) {
        0..=3 => 1,
        4..=9 => 2,
        _ => 3,
    }
}

pub(super) fn kind(node_sets: &[NewNodeSet]) -> NodeSetKind {
    node_sets[0].nodes.kind.node_set_kind()
}

pub(super) fn count_masters(node_sets: &[NewNodeSet]) -> u32 {
    let master_set = node_sets.iter().find(|set| set.nodes.role == Role::Master);
    master_set.map_or(0, |set| set.nodes.target.total())
}

fn from_groups(
    groups: Vec<InstanceGroupConfig>,
    context: &NodeContext,
) -> ApiResult<Vec<NewNodeSet>> {
    let count = |role: Role| {
        groups
            .iter()
            .filter(|group| role == group.instance_role.into())
            .count()
    };
    rules::MASTER_GROUP_MISSING.refuse_if(count(Role::Master) == 0)?;
    rules::MASTER_GROUP_REPEATED.refuse_if(count(Role::Master) > 1)?;
    if count(Role::Core) > 1 {
        return Err(rules::NODE_SET_REPEATED.refusal_with([&Role::Core.name(), &"group"]));
    }
    context.world.refuse_if(
        &rules::TASK_GROUP_WITHOUT_CORE,
        count(Role::Task) > 0 && count(Role::Core) == 0,
    )?;
    rules::TASK_GROUPS_TOO_MANY.refuse_if(count(Role::Task) > MAX_TASK_GROUPS)?;
    context.world.refuse_if(
        &rules::GROUP_EMPTY_AT_LAUNCH,
        groups.iter().any(|group| group.instance_count < 1),
    )?;
    groups
        .into_iter()
        .map(|group| request::nodes::group(group, context))
        .collect()
}

fn from_fleets(
    fleets: Vec<InstanceFleetConfig>,
    context: &NodeContext,
) -> ApiResult<Vec<NewNodeSet>> {
    let version = context.software.version;
    if version < Version(4, 8, 0) || matches!(version, Version(5, 0, _)) {
        context
            .world
            .enforce(&rules::FLEETS_NEED_RELEASE, [&context.software.label()])?;
    }
    let count = |role: Role| {
        fleets
            .iter()
            .filter(|fleet| role == fleet.instance_fleet_type.into())
            .count()
    };
    rules::MASTER_FLEET_MISSING.refuse_if(count(Role::Master) == 0)?;
    for role in [Role::Master, Role::Core, Role::Task] {
        if count(role) > 1 {
            return Err(rules::NODE_SET_REPEATED.refusal_with([&role.name(), &"fleet"]));
        }
    }
    context.world.refuse_if(
        &rules::TASK_FLEET_WITHOUT_CORE,
        count(Role::Task) > 0 && count(Role::Core) == 0,
    )?;
    fleets
        .into_iter()
        .map(|fleet| request::nodes::fleet(fleet, context))
        .collect()
}

/// Rewrites the oldest form as groups. Its `InstanceCount` includes the master.
fn groups_of_plain_count(instances: &JobFlowInstancesConfig) -> Vec<InstanceGroupConfig> {
    let group = |name: &str, role: Role, instance_type: &Option<String>, instance_count| {
        InstanceGroupConfig {
            name: Some(name.to_owned()),
            instance_role: role.into(),
            instance_type: instance_type.as_deref().unwrap_or("null").to_owned(),
            instance_count,
            ..Default::default()
        }
    };
    let count = instances.instance_count.unwrap_or(1);
    let mut groups = vec![group(
        "master",
        Role::Master,
        &instances.master_instance_type,
        count.min(1),
    )];
    if count > 1 {
        groups.push(group(
            "slave",
            Role::Core,
            &instances.slave_instance_type,
            count - 1,
        ));
    }
    groups
}

fn check_placement(configs: &[PlacementGroupConfig], masters: u32, world: &World) -> ApiResult<()> {
    let Some(first) = configs.first() else {
        return Ok(());
    };
    let is_for_masters =
        |config: &PlacementGroupConfig| Role::Master == config.instance_role.into();
    world.refuse_if(&rules::PLACEMENT_ROLE, !configs.iter().all(is_for_masters))?;
    world.refuse_if(&rules::PLACEMENT_REPEATED, configs.len() > 1)?;
    world.refuse_if(
        &rules::PLACEMENT_STRATEGY,
        matches!(
            first.placement_strategy,
            Some(PlacementGroupStrategy::Cluster | PlacementGroupStrategy::Partition)
        ),
    )?;
    let places_masters = first.placement_strategy != Some(PlacementGroupStrategy::None);
    world.refuse_if(
        &rules::PLACEMENT_NEEDS_THREE_MASTERS,
        places_masters && masters != 3,
    )
}
