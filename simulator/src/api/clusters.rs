//! Reading, adjusting and terminating clusters.

use std::cmp::Reverse;

use super::{
    ApiResult, Call, Done,
    page::DEFAULT_PAGE_SIZE,
    request::steps::{self, MAX_CONCURRENCY, MAX_DISTRIBUTED_CONCURRENCY},
};
use crate::{
    clock::{InstanceFilter, Watch},
    cluster::{
        Cluster, Settings,
        index::{ClusterIndex, NodeSetIndex},
        nodes::Role,
    },
    id::{NodeSetId, NodeSetKind},
    rules,
    wire::{self, *},
};

const MAX_CLUSTERS_TO_TERMINATE: usize = 10;

pub(super) fn describe(
    call: &mut Call,
    input: DescribeClusterInput,
) -> ApiResult<DescribeClusterOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    call.advance_for_poll(index, Watch::Cluster);
    Ok(DescribeClusterOutput {
        cluster: Some(call.cluster(index).view(call.region_name())),
    })
}

pub(super) fn list(call: &mut Call, input: ListClustersInput) -> ApiResult<ListClustersOutput> {
    if let Some(after) = input.created_after
        && let Some(before) = input.created_before
    {
        call.world
            .refuse_if(&rules::DATES_BACKWARDS, after > before)?;
    }
    let pager = call.pager::<usize>("", &input.marker, DEFAULT_PAGE_SIZE)?;
    // A page starts where the last one ended, so that a long list is not walked from its top.
    let count = call.region.clusters.count();
    let end = pager.last_key().map_or(count, |&last| last.min(count));
    let newest_first = (0..end)
        .rev()
        .map(|position| (position, ClusterIndex::from(position)));
    let page = pager.descending(newest_first.filter(|&(_, index)| {
        call.visible_cluster(index)
            .is_some_and(|cluster| passes_filters(cluster, &input))
    }));

    let mut summaries = Vec::with_capacity(page.items.len());
    for index in page.items {
        call.region.clusters.sync_clock(index, call.now);
        summaries.push(call.cluster(index).summary());
    }
    Ok(ListClustersOutput {
        clusters: Some(summaries),
        marker: page.marker,
    })
}

fn passes_filters(cluster: &Cluster, input: &ListClustersInput) -> bool {
    let states = items(&input.cluster_states);
    (states.is_empty() || states.contains(&cluster.state()))
        && input
            .created_after
            .is_none_or(|after| cluster.created() >= after)
        && input
            .created_before
            .is_none_or(|before| cluster.created() <= before)
}

pub(super) fn list_bootstrap_actions(
    call: &mut Call,
    input: ListBootstrapActionsInput,
) -> ApiResult<ListBootstrapActionsOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let pager = call.pager(&input.cluster_id, &input.marker, DEFAULT_PAGE_SIZE)?;
    let actions = call.cluster(index).launch.bootstrap_actions.iter();
    let views = actions.map(|action| wire::Command {
        name: Some(action.name.clone()),
        script_path: Some(action.program.clone()),
        args: Some(action.args.clone()),
    });
    let page = pager.ascending(views.enumerate());
    Ok(ListBootstrapActionsOutput {
        bootstrap_actions: Some(page.items),
        marker: page.marker,
    })
}

pub(super) fn list_instances(
    call: &mut Call,
    input: ListInstancesInput,
) -> ApiResult<ListInstancesOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let pager = call.pager(&input.cluster_id, &input.marker, DEFAULT_PAGE_SIZE)?;
    let filter = instance_filter(call.cluster(index), input)?;
    call.advance_for_poll(index, Watch::Instances(&filter));

    let cluster = call.cluster(index);
    let mut found = Vec::new();
    for set in filter.sets(cluster) {
        found.extend(filter.instances(set).map(|instance| (set.id(), instance)));
    }
    found.sort_unstable_by_key(|(_, instance)| Reverse(instance.serial()));
    let page = pager.descending(
        found
            .into_iter()
            .map(|(set_id, instance)| (instance.serial(), (set_id, instance))),
    );
    let addressing = cluster.addressing(call.region_name());
    let views = page
        .items
        .iter()
        .map(|&(set_id, instance)| instance.view(set_id, addressing));
    Ok(ListInstancesOutput {
        instances: Some(views.collect()),
        marker: page.marker,
    })
}

fn instance_filter(cluster: &Cluster, input: ListInstancesInput) -> ApiResult<InstanceFilter> {
    let mut set = None;
    if let Some(id) = non_empty(&input.instance_group_id) {
        set = Some(find_node_set(cluster, NodeSetKind::Group, id)?);
    }
    if let Some(id) = non_empty(&input.instance_fleet_id) {
        set = Some(find_node_set(cluster, NodeSetKind::Fleet, id)?);
    }
    let mut roles: Vec<Role> = items(&input.instance_group_types)
        .iter()
        .map(|&role| role.into())
        .collect();
    roles.extend(input.instance_fleet_type.map(Role::from));
    Ok(InstanceFilter {
        set,
        roles,
        states: input.instance_states.unwrap_or_default(),
    })
}

pub(super) fn find_node_set(
    cluster: &Cluster,
    kind: NodeSetKind,
    id: &str,
) -> ApiResult<NodeSetIndex> {
    match NodeSetId::parse(kind, id).and_then(|id| cluster.nodes.with_id(id)) {
        Some(set) => Ok(set.index()),
        None => Err(rules::NODE_SET_UNKNOWN.refusal_with([&kind.noun(), &id])),
    }
}

pub(super) fn modify(call: &mut Call, input: ModifyClusterInput) -> ApiResult<ModifyClusterOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let concurrency = input
        .step_concurrency_level
        .map(step_concurrency)
        .transpose()?;
    let software = &call.cluster(index).launch.software;
    steps::check_concurrency_release(concurrency.unwrap_or(1), software, call.world)?;
    Ok(call.write(index, |cluster, _| {
        if let Some(concurrency) = concurrency {
            cluster.steps.set_concurrency(concurrency);
        }
        if input.extended_support.is_some() {
            cluster.settings.extended_support = input.extended_support;
        }
        ModifyClusterOutput {
            step_concurrency_level: Some(cluster.steps.concurrency().into()),
            extended_support: cluster.settings.extended_support,
        }
    }))
}

fn step_concurrency(level: i32) -> ApiResult<u16> {
    match u16::try_from(level) {
        Ok(level @ 1..=MAX_CONCURRENCY) => Ok(level),
        Ok(1..=MAX_DISTRIBUTED_CONCURRENCY) => Err(rules::CONCURRENCY_TOO_HIGH.refusal()),
        _ => Err(rules::CONCURRENCY_INVALID.refusal()),
    }
}

/// Terminating a cluster that is already terminating, or has ended, is no error.
pub(super) fn terminate(call: &mut Call, input: TerminateJobFlowsInput) -> ApiResult<Done> {
    let is_too_long = input.job_flow_ids.len() > MAX_CLUSTERS_TO_TERMINATE;
    call.world
        .refuse_if(&rules::TERMINATE_TOO_MANY, is_too_long)?;
    let mut indices = call.find_clusters(&input.job_flow_ids)?;
    indices.retain(|&index| !call.cluster(index).state().is_gone());
    for &index in &indices {
        call.world.refuse_if(
            &rules::TERMINATION_PROTECTED,
            call.cluster(index).settings.termination_protected,
        )?;
    }
    for index in indices {
        call.write(index, Cluster::terminate);
    }
    Ok(Done {})
}

fn change_settings(
    call: &mut Call,
    ids: &[String],
    change: impl Fn(&mut Settings),
) -> ApiResult<Done> {
    for index in call.find_clusters(ids)? {
        call.write(index, |cluster, _| change(&mut cluster.settings));
    }
    Ok(Done {})
}

pub(super) fn set_protection(
    call: &mut Call,
    input: SetTerminationProtectionInput,
) -> ApiResult<Done> {
    change_settings(call, &input.job_flow_ids, |settings| {
        settings.termination_protected = input.termination_protected;
    })
}

pub(super) fn set_keep_alive(
    call: &mut Call,
    input: SetKeepJobFlowAliveWhenNoStepsInput,
) -> ApiResult<Done> {
    change_settings(call, &input.job_flow_ids, |settings| {
        settings.keep_alive = input.keep_job_flow_alive_when_no_steps;
    })
}

pub(super) fn set_node_replacement(
    call: &mut Call,
    input: SetUnhealthyNodeReplacementInput,
) -> ApiResult<Done> {
    change_settings(call, &input.job_flow_ids, |settings| {
        settings.replace_unhealthy_nodes = input.unhealthy_node_replacement;
    })
}

/// AWS still checks the call, but every cluster stays visible.
pub(super) fn set_visibility(call: &mut Call, input: SetVisibleToAllUsersInput) -> ApiResult<Done> {
    call.find_clusters(&input.job_flow_ids)?;
    Ok(Done {})
}
