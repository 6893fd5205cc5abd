//! Reading, adjusting and terminating clusters.

use super::{Answer, Call, Done};
use crate::{
    api::page::*,
    clock::{InstanceFilter, Watch},
    cluster::Settings,
    nodes::{Role, noun, request::fleet_role},
    rules::*,
    wire::*,
};

pub(super) fn describe(
    call: &mut Call,
    input: DescribeClusterInput,
) -> Answer<DescribeClusterOutput> {
    let at = call.find(&input.cluster_id)?;
    call.look(at, Watch::Cluster);
    Ok(DescribeClusterOutput {
        cluster: Some(call.cluster(at).describe(&call.region.scope.region)),
    })
}

pub(super) fn list(call: &mut Call, input: ListClustersInput) -> Answer<ListClustersOutput> {
    let (after, before, states) = (
        input.created_after,
        input.created_before,
        items(&input.cluster_states),
    );
    DATES_BACKWARDS.refuse_if(before.is_some() && after > before)?;
    let pager = call.pager::<usize>("", input.marker.as_deref(), DEFAULT_PAGE_SIZE)?;
    let wanted = |&at: &usize| {
        call.visible(at).is_some_and(|cluster| {
            let created = cluster.status.created;
            (states.is_empty() || states.contains(&cluster.state()))
                && after.is_none_or(|after| created >= after)
                && before.is_none_or(|before| created <= before)
        })
    };
    let end = pager
        .last_key()
        .copied()
        .unwrap_or(usize::MAX)
        .min(call.region.slots.len());
    let Page {
        items: places,
        marker,
    } = pager.descending((0..end).rev().filter(wanted).map(|at| (at, at)));
    let summary = |at| {
        call.region.at(at, call.now);
        call.cluster(at).summary()
    };
    Ok(ListClustersOutput {
        clusters: Some(places.into_iter().map(summary).collect()),
        marker,
    })
}

pub(super) fn list_bootstrap_actions(
    call: &mut Call,
    input: ListBootstrapActionsInput,
) -> Answer<ListBootstrapActionsOutput> {
    let at = call.find(&input.cluster_id)?;
    let pager = call.pager(
        &input.cluster_id,
        input.marker.as_deref(),
        DEFAULT_PAGE_SIZE,
    )?;
    let commands = call
        .cluster(at)
        .launch
        .bootstrap_actions
        .iter()
        .map(|action| Command {
            name: Some(action.name.clone()),
            script_path: Some(action.script_bootstrap_action.path.clone()),
            args: Some(items(&action.script_bootstrap_action.args).to_vec()),
        });
    let Page {
        items: page,
        marker,
    } = pager.ascending(commands.enumerate());
    Ok(ListBootstrapActionsOutput {
        bootstrap_actions: Some(page),
        marker,
    })
}

pub(super) fn list_instances(
    call: &mut Call,
    input: ListInstancesInput,
) -> Answer<ListInstancesOutput> {
    let at = call.find(&input.cluster_id)?;
    let pager = call.pager(
        &input.cluster_id,
        input.marker.as_deref(),
        DEFAULT_PAGE_SIZE,
    )?;
    let mut filter = InstanceFilter {
        states: input.instance_states.unwrap_or_default(),
        ..Default::default()
    };
    for (id, fleet) in [
        (non_empty(&input.instance_group_id), false),
        (non_empty(&input.instance_fleet_id), true),
    ] {
        if let Some(id) = id {
            let found = call
                .cluster(at)
                .sets
                .iter()
                .position(|set| set.is_fleet() == fleet && set.spell_id() == id);
            filter.set =
                Some(found.ok_or_else(|| NODE_SET_UNKNOWN.refuse_with([&noun(fleet), &id]))?);
        }
    }
    let group_roles = items(&input.instance_group_types)
        .iter()
        .map(|&kind| Role::ALL[kind as usize]);
    filter.roles = group_roles
        .chain(input.instance_fleet_type.map(fleet_role))
        .collect();

    call.look(at, Watch::Instances(&filter));
    let cluster = call.cluster(at);
    let mut found: Vec<_> = filter.apply(cluster).collect();
    found.sort_unstable_by_key(|(_, instance)| std::cmp::Reverse(instance.serial));
    let Page {
        items: page,
        marker,
    } = pager.descending(found.into_iter().map(|found| (found.1.serial, found)));
    let views = page.iter().map(|(set, instance)| {
        instance.view(set, cluster.launch.private, &call.region.scope.region)
    });
    Ok(ListInstancesOutput {
        instances: Some(views.collect()),
        marker,
    })
}

pub(super) fn modify(call: &mut Call, input: ModifyClusterInput) -> Answer<ModifyClusterOutput> {
    let at = call.find(&input.cluster_id)?;
    if let Some(level) = input.step_concurrency_level {
        CONCURRENCY_INVALID.refuse_if(!(1..=6400).contains(&level))?;
        CONCURRENCY_TOO_HIGH.refuse_if(level > 256)?;
    }
    Ok(call.change(at, |cluster, _| {
        let settings = &mut cluster.settings;
        settings.concurrency = input.step_concurrency_level.unwrap_or(settings.concurrency);
        settings.extended_support = input.extended_support.or(settings.extended_support);
        ModifyClusterOutput {
            step_concurrency_level: Some(settings.concurrency),
            extended_support: settings.extended_support,
        }
    }))
}

pub(super) fn terminate(call: &mut Call, input: TerminateJobFlowsInput) -> Answer<Done> {
    let mut places = call.find_all(&input.job_flow_ids)?;
    places.retain(|&at| !call.cluster(at).state().is_gone());
    TERMINATION_PROTECTED
        .refuse_if(places.iter().any(|&at| call.cluster(at).settings.protected))?;
    places
        .into_iter()
        .for_each(|at| call.change(at, |cluster, env| cluster.terminate(env)));
    Ok(Done {})
}

fn set(call: &mut Call, ids: &[String], change: impl Fn(&mut Settings)) -> Answer<Done> {
    call.find_all(ids)?
        .into_iter()
        .for_each(|at| call.change(at, |cluster, _| change(&mut cluster.settings)));
    Ok(Done {})
}

pub(super) fn set_protection(
    call: &mut Call,
    input: SetTerminationProtectionInput,
) -> Answer<Done> {
    set(call, &input.job_flow_ids, |settings| {
        settings.protected = input.termination_protected
    })
}

pub(super) fn set_keep_alive(
    call: &mut Call,
    input: SetKeepJobFlowAliveWhenNoStepsInput,
) -> Answer<Done> {
    set(call, &input.job_flow_ids, |settings| {
        settings.keep_alive = input.keep_job_flow_alive_when_no_steps
    })
}

pub(super) fn set_node_replacement(
    call: &mut Call,
    input: SetUnhealthyNodeReplacementInput,
) -> Answer<Done> {
    set(call, &input.job_flow_ids, |settings| {
        settings.replace_unhealthy = input.unhealthy_node_replacement
    })
}

pub(super) fn set_visibility(call: &mut Call, input: SetVisibleToAllUsersInput) -> Answer<Done> {
    set(call, &input.job_flow_ids, |settings| {
        settings.visible = input.visible_to_all_users
    })
}
