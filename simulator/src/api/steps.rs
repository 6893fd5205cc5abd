//! Adding, reading and cancelling steps.

use super::{Answer, Call};
use crate::{api::page::*, catalogue::Version, clock::Watch, rules::*, step::MAX_ACTIVE, wire::*};

pub(super) fn add(call: &mut Call, input: AddJobFlowStepsInput) -> Answer<AddJobFlowStepsOutput> {
    let at = call.find(&input.job_flow_id)?;
    call.cluster(at).check_added_steps(&input.steps)?;
    let ids = call.change(at, |cluster, _| {
        cluster.add_steps(input.steps, input.execution_role_arn)
    });
    Ok(AddJobFlowStepsOutput {
        step_ids: Some(ids),
    })
}

pub(super) fn describe(call: &mut Call, input: DescribeStepInput) -> Answer<DescribeStepOutput> {
    let at = call.find(&input.cluster_id)?;
    let step = call.cluster(at).step_at(&input.step_id)?;
    let cluster = call.look(at, Watch::Steps(&[step]));
    Ok(DescribeStepOutput {
        step: Some(cluster.steps[step].view(cluster)),
    })
}

pub(super) fn list(call: &mut Call, input: ListStepsInput) -> Answer<ListStepsOutput> {
    let at = call.find(&input.cluster_id)?;
    let (ids, states) = (items(&input.step_ids), items(&input.step_states));
    STEP_FILTERS_MIXED.refuse_if(!ids.is_empty() && !states.is_empty())?;
    if ids.len() > 10 {
        return Err(STEP_IDS_TOO_MANY.refuse_with([&10]));
    }
    let chosen = ids
        .iter()
        .map(|id| call.cluster(at).step_at(id))
        .collect::<Answer<Vec<_>>>()?;
    let pager = call.pager(
        &input.cluster_id,
        input.marker.as_deref(),
        DEFAULT_PAGE_SIZE,
    )?;

    let cluster = call.look(at, Watch::Steps(&chosen));
    let Page {
        items: page,
        marker,
    } = if chosen.is_empty() {
        let wanted = cluster
            .steps
            .iter()
            .rev()
            .filter(|step| states.is_empty() || states.contains(&step.state()));
        pager.descending(wanted.map(|step| (step.serial, step)))
    } else {
        pager.ascending((0..).zip(chosen.iter().map(|&step| &cluster.steps[step])))
    };
    Ok(ListStepsOutput {
        steps: Some(page.iter().map(|step| step.summary(cluster)).collect()),
        marker,
    })
}

pub(super) fn cancel(call: &mut Call, input: CancelStepsInput) -> Answer<CancelStepsOutput> {
    let at = call.find(&input.cluster_id)?;
    let software = call.cluster(at).launch.software;
    let too_old = software.version < Version(4, 8, 0) || software.version == Version(5, 0, 0);
    if too_old {
        return Err(CANCEL_NEEDS_RELEASE.refuse_with([&software.label()]));
    }
    if input.step_ids.len() > MAX_ACTIVE {
        return Err(STEP_IDS_TOO_MANY.refuse_with([&MAX_ACTIVE]));
    }
    let answers = call.change(at, |cluster, _| {
        let answer = |id: String| {
            let reason = cluster.cancel_step(&id).err();
            let status = if reason.is_none() {
                CancelStepsRequestStatus::Submitted
            } else {
                CancelStepsRequestStatus::Failed
            };
            CancelStepsInfo {
                step_id: Some(id),
                status: Some(status),
                reason,
            }
        };
        input.step_ids.into_iter().map(answer).collect()
    });
    Ok(CancelStepsOutput {
        cancel_steps_info_list: Some(answers),
    })
}
