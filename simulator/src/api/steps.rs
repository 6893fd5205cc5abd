//! Adding, reading and cancelling steps.

use super::{ApiResult, Call, page::DEFAULT_PAGE_SIZE, request};
use crate::{
    catalogue::Version,
    clock::Watch,
    cluster::{
        Cluster,
        index::ClusterIndex,
        steps::{MAX_ACTIVE_STEPS, Step},
    },
    id::StepId,
    rules,
    wire::*,
};

const MAX_IDS_TO_LIST: usize = 10;

/// From emr-7.14.0, one request adds or cancels at most this many steps.
const MAX_STEPS_IN_REQUEST: usize = 100;

fn find_step<'a>(cluster: &'a Cluster, id: &str) -> ApiResult<&'a Step> {
    StepId::parse(id)
        .and_then(|id| cluster.steps.get(id))
        .ok_or_else(|| rules::STEP_UNKNOWN.refusal_with([&id]))
}

pub(super) fn add(
    call: &mut Call,
    input: AddJobFlowStepsInput,
) -> ApiResult<AddJobFlowStepsOutput> {
    let index = call.find_cluster(&input.job_flow_id)?;
    let queue = &call.cluster(index).steps;
    for action in input.steps.iter().filter_map(|step| step.action_on_failure) {
        if action != ActionOnFailure::Continue && !queue.is_serial() {
            call.world
                .enforce(&rules::STEP_ACTION_NEEDS_SERIAL, [&action.name()])?;
        }
    }
    check_steps_in_request(call, index, input.steps.len())?;
    request::steps::check(&input.steps, queue.active().count(), call.world)?;
    let role = non_empty(&input.execution_role_arn);
    check_runtime_role(call, index, role.is_some())?;

    Ok(call.write(index, |cluster, _| {
        let mut ids = Vec::new();
        for step in input.steps {
            let id = cluster.add_step(request::steps::definition(step, role));
            ids.push(id.to_string());
        }
        AddJobFlowStepsOutput {
            step_ids: Some(ids),
        }
    }))
}

fn check_steps_in_request(call: &Call, index: ClusterIndex, count: usize) -> ApiResult<()> {
    let is_limited = call.cluster(index).launch.software.version >= Version(7, 14, 0);
    let is_too_many = is_limited && count > MAX_STEPS_IN_REQUEST;
    call.world
        .refuse_if(&rules::STEPS_IN_REQUEST_TOO_MANY, is_too_many)
}

/// Whether IAM Identity Center alone needs a role for each step is not known, so either will do.
fn check_runtime_role(call: &Call, index: ClusterIndex, has_role: bool) -> ApiResult<()> {
    let security = super::security::of_cluster(call, index);
    let needs_role = security.is_some_and(|security| security.has_runtime_roles);
    let takes_role =
        security.is_some_and(|security| security.has_runtime_identities || security.is_from_world);
    call.world
        .refuse_if(&rules::RUNTIME_ROLE_MISSING, needs_role && !has_role)?;
    call.world
        .refuse_if(&rules::RUNTIME_ROLE_UNSUPPORTED, has_role && !takes_role)
}

pub(super) fn describe(call: &mut Call, input: DescribeStepInput) -> ApiResult<DescribeStepOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let id = find_step(call.cluster(index), &input.step_id)?.id();
    call.advance_for_poll(index, Watch::Steps(&[id]));
    let cluster = call.cluster(index);
    let step = find_step(cluster, &input.step_id)?;
    let is_unfinished = matches!(step.state(), StepState::Pending | StepState::Running);
    let awaits_real_step = is_unfinished && cluster.is_held();
    let step = Some(step.view(cluster.logs()));
    if let Some(called) = &mut call.called {
        called.awaits_real_step = awaits_real_step;
    }
    Ok(DescribeStepOutput { step })
}

/// Steps that are named come in the caller's order. Otherwise the newest is first.
pub(super) fn list(call: &mut Call, input: ListStepsInput) -> ApiResult<ListStepsOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let named = items(&input.step_ids);
    let states = items(&input.step_states);
    call.world.refuse_if(
        &rules::STEP_FILTERS_MIXED,
        !named.is_empty() && !states.is_empty(),
    )?;
    if named.len() > MAX_IDS_TO_LIST {
        call.world
            .enforce(&rules::STEP_IDS_TOO_MANY, [&MAX_IDS_TO_LIST])?;
    }
    let mut ids = Vec::new();
    for id in named {
        ids.push(find_step(call.cluster(index), id)?.id());
    }
    let pager = call.pager(&input.cluster_id, &input.marker, DEFAULT_PAGE_SIZE)?;
    call.advance_for_poll(index, Watch::Steps(&ids));

    let cluster = call.cluster(index);
    let page = if ids.is_empty() {
        let newest_first = cluster.steps.iter().rev();
        let wanted =
            newest_first.filter(|step| states.is_empty() || states.contains(&step.state()));
        pager.descending(wanted.map(|step| (step.serial(), step)))
    } else {
        let wanted = ids.iter().filter_map(|&id| cluster.steps.get(id));
        pager.ascending((0..).zip(wanted))
    };
    let summaries = page.items.iter().map(|step| step.summary(cluster.logs()));
    Ok(ListStepsOutput {
        steps: Some(summaries.collect()),
        marker: page.marker,
    })
}

/// A step that cannot be cancelled does not refuse the call. It has its own entry in the answer.
pub(super) fn cancel(call: &mut Call, input: CancelStepsInput) -> ApiResult<CancelStepsOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let software = &call.cluster(index).launch.software;
    if software.version < Version(4, 8, 0) || software.version == Version(5, 0, 0) {
        call.world
            .enforce(&rules::CANCEL_NEEDS_RELEASE, [&software.label()])?;
    }
    check_steps_in_request(call, index, input.step_ids.len())?;
    if input.step_ids.len() > MAX_ACTIVE_STEPS {
        call.world
            .enforce(&rules::STEP_IDS_TOO_MANY, [&MAX_ACTIVE_STEPS])?;
    }
    Ok(call.write(index, |cluster, _| {
        let mut entries = Vec::new();
        for id in input.step_ids {
            entries.push(cancel_one(cluster, id));
        }
        CancelStepsOutput {
            cancel_steps_info_list: Some(entries),
        }
    }))
}

fn cancel_one(cluster: &mut Cluster, id: String) -> CancelStepsInfo {
    let result = match find_step(cluster, &id) {
        Ok(step) => cluster.cancel_step(step.id()),
        Err(refusal) => Err(refusal.message),
    };
    let status = match result {
        Ok(()) => CancelStepsRequestStatus::Submitted,
        Err(_) => CancelStepsRequestStatus::Failed,
    };
    CancelStepsInfo {
        step_id: Some(id),
        status: Some(status),
        reason: result.err(),
    }
}
