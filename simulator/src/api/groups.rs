//! Adding, listing and modifying instance groups.

use super::{Answer, Call, Done};
use crate::{
    api::page::*,
    catalogue::Version,
    clock::Watch,
    cluster::Cluster,
    id::NodeSetId,
    nodes::{Capacity, Role, noun, request},
    rules::*,
    wire::*,
};

/// What both AddInstanceGroups and AddInstanceFleet ask of the cluster.
pub(super) fn check_addition(
    cluster: &Cluster,
    fleet: bool,
    mut roles: impl Iterator<Item = Role>,
) -> Answer<()> {
    GROUPS_AND_FLEETS_MIXED.refuse_if(cluster.launch.fleets != fleet)?;
    if roles.any(|role| role != Role::Task) {
        return Err(ADD_NOT_TASK.refuse_with([&noun(fleet)]));
    }
    if cluster.set(Role::Core).is_none() {
        Err(ADD_TO_MASTER_ONLY.refuse_with([&noun(fleet)]))
    } else {
        Ok(())
    }
}

pub(super) fn place_of(cluster: &Cluster, id: &str) -> Answer<usize> {
    let found = cluster
        .sets
        .iter()
        .position(|set| !set.is_fleet() && set.spell_id() == id);
    found.ok_or_else(|| GROUP_UNKNOWN.refuse_with([&id]))
}

pub(super) fn add(
    call: &mut Call,
    input: AddInstanceGroupsInput,
) -> Answer<AddInstanceGroupsOutput> {
    let at = call.find(&input.job_flow_id)?;
    check_addition(
        call.cluster(at),
        false,
        input
            .instance_groups
            .iter()
            .map(|group| group.instance_role),
    )?;
    TASK_GROUPS_TOO_MANY
        .refuse_if(call.cluster(at).sets.len() - 2 + input.instance_groups.len() > 48)?;
    let context = call.node_context(at);
    let drafts = input
        .instance_groups
        .into_iter()
        .map(|group| context.group(group))
        .collect::<Answer<Vec<_>>>()?;
    Ok(call.change(at, |cluster, _| {
        let places: Vec<usize> = drafts
            .into_iter()
            .map(|draft| cluster.add_set(draft))
            .collect();
        AddInstanceGroupsOutput {
            job_flow_id: Some(input.job_flow_id),
            instance_group_ids: Some(
                places
                    .into_iter()
                    .map(|at| cluster.sets[at].spell_id())
                    .collect(),
            ),
            cluster_arn: cluster.arn(),
        }
    }))
}

pub(super) fn list(
    call: &mut Call,
    input: ListInstanceGroupsInput,
) -> Answer<ListInstanceGroupsOutput> {
    let at = call.find(&input.cluster_id)?;
    GROUPS_OF_FLEET_CLUSTER.refuse_if(call.cluster(at).launch.fleets)?;
    let pager = call.pager(
        &input.cluster_id,
        input.marker.as_deref(),
        DEFAULT_PAGE_SIZE,
    )?;
    let Page {
        items: page,
        marker,
    } = pager.ascending(call.look(at, Watch::NodeSets).sets.iter().enumerate());
    let views = page
        .into_iter()
        .filter_map(|set| Some(set.group_view(set.group()?)));
    Ok(ListInstanceGroupsOutput {
        instance_groups: Some(views.collect()),
        marker,
    })
}

/// One entry of ModifyInstanceGroups that has passed its checks.
struct Modification {
    cluster: usize,
    group: usize,
    count: Option<u32>,
    chosen: Vec<String>,
    shrink_policy: Option<ShrinkPolicy>,
    configurations: Option<Vec<Configuration>>,
}

pub(super) fn modify(call: &mut Call, input: ModifyInstanceGroupsInput) -> Answer<Done> {
    let named = non_empty(&input.cluster_id)
        .map(|id| call.find(id))
        .transpose()?;
    let entries = input.instance_groups.unwrap_or_default().into_iter();
    let mut checked = entries
        .map(|entry| check(call, named, entry))
        .collect::<Answer<Vec<_>>>()?;
    while let Some(at) = checked.first().map(|first| first.cluster) {
        call.change(at, |cluster, env| {
            for it in checked.extract_if(.., |it| it.cluster == at) {
                if let (Some(policy), Some(group)) =
                    (it.shrink_policy, cluster.sets[it.group].group_mut())
                {
                    group.shrink_policy = Some(Box::new(policy));
                }
                cluster.terminate_chosen(it.group, &it.chosen, env);
                if let Some(count) = it.count {
                    cluster.resize(
                        it.group,
                        Capacity::of(cluster.sets[it.group].market(), count),
                    );
                }
                if let Some(configurations) = it.configurations {
                    let mut types = cluster.sets[it.group].types.to_vec();
                    types[0].configurations = configurations;
                    cluster.change_types(it.group, types, true);
                }
            }
        });
    }
    Ok(Done {})
}

fn check(
    call: &mut Call,
    named: Option<usize>,
    entry: InstanceGroupModifyConfig,
) -> Answer<Modification> {
    let id = &entry.instance_group_id;
    let owner = || {
        NodeSetId::parse(crate::id::NodeSetKind::Group, id)
            .and_then(|id| call.region.owner_of(id))
            .ok_or_else(|| GROUP_UNKNOWN.refuse_with([id]))
    };
    let at = match named {
        Some(at) => at,
        None => call.admit(owner()?)?,
    };
    let (cluster, software) = (call.cluster(at), call.cluster(at).launch.software);
    let group = place_of(cluster, id)?;
    let set = &cluster.sets[group];

    let mut chosen = entry.ec2_instance_ids_to_terminate.unwrap_or_default();
    chosen.sort_unstable();
    chosen.dedup();
    let live: Vec<String> = set
        .instances
        .iter()
        .filter(|it| !chosen.is_empty() && it.has_machine())
        .map(|it| it.id.ec2_id())
        .collect();
    chosen.iter().try_for_each(|one| {
        if !live.contains(one) {
            Err(INSTANCE_UNKNOWN.refuse_with([one, id]))
        } else {
            Ok(())
        }
    })?;
    let staying = set
        .instances
        .iter()
        .filter(|it| !it.is_leaving() && !chosen.is_empty() && chosen.contains(&it.id.ec2_id()))
        .count();
    let fewer = (!chosen.is_empty()).then(|| set.target.total().saturating_sub(staying as u32));
    let count = entry
        .instance_count
        .map(request::count)
        .transpose()?
        .or(fewer);
    let master_changes =
        count.is_some_and(|count| count != set.target.total()) || !chosen.is_empty();
    if set.role == Role::Master && master_changes {
        return Err(MASTER_RESIZE.refuse_with([&"group"]));
    }
    if set.role == Role::Core && count == Some(0) {
        return Err(CORE_RESIZE_TO_ZERO.refuse_with([&"group"]));
    }
    call.node_context(at)
        .check_spot(set.market() == MarketType::Spot && count > Some(set.target.total()))?;
    SHRINK_POLICY_NEEDS_RELEASE
        .refuse_if(entry.shrink_policy.is_some() && software.release.is_none())?;

    // Some clients send an empty list with every resize. Where there is nothing to clear, that is
    // no reconfiguration.
    let current = &set.types[0].configurations;
    let mut configurations = entry
        .configurations
        .filter(|given| !given.is_empty() || !current.is_empty());
    if let Some(given) = &mut configurations {
        if software.version < Version(5, 21, 0) {
            return Err(RECONFIGURATION_NEEDS_RELEASE.refuse_with([&software.label()]));
        }
        *given = crate::configuration::accept(given, software.version)?;
        if entry.reconfiguration_type == Some(ReconfigurationType::Merge) {
            *given = crate::configuration::merge(current, given);
        }
    }
    Ok(Modification {
        cluster: at,
        group,
        count,
        chosen,
        shrink_policy: entry.shrink_policy,
        configurations,
    })
}
