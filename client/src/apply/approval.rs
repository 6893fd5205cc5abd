//! Holds a run to the plan that it started from.
//!
//! The reconciler plans again after every write, and someone else may have changed the cluster
//! meanwhile. What is then needed can be more than anyone agreed to.

use super::launch::Launch;
use crate::{
    error::Error,
    plan::{Plan, PlannedWrite},
};

pub(super) enum Approval {
    /// Nobody saw this plan. The run may do whatever the spec needs, except end another cluster.
    FirstPlan(Plan),
    /// Someone agreed to this plan.
    Shown(Plan),
}

impl Approval {
    pub(super) fn plan(&self) -> &Plan {
        match self {
            Self::FirstPlan(plan) | Self::Shown(plan) => plan,
        }
    }

    /// Refuses a later plan that would launch, end or remove anything that the approved one did
    /// not. Anything may be done to the run's own `launch`.
    pub(super) fn check(&self, plan: &Plan, launch: Option<&Launch>) -> Result<(), Error> {
        let excess = match self {
            Self::FirstPlan(approved) => unapproved_termination(approved, plan),
            Self::Shown(approved) => unapproved_termination(approved, plan)
                .or_else(|| unapproved_loss_of_steps(approved, plan))
                .or_else(|| unapproved_change(approved, plan, launch)),
        };
        excess.map_or(Ok(()), |what| Err(Error::NotApproved(what)))
    }
}

fn unapproved_termination(approved: &Plan, plan: &Plan) -> Option<String> {
    let allowed = approved.terminated_clusters();
    let mut terminated = plan.terminated_clusters().into_iter();
    let id = terminated.find(|id| !allowed.contains(id))?;
    Some(format!("terminate {id}"))
}

fn unapproved_loss_of_steps(approved: &Plan, plan: &Plan) -> Option<String> {
    let is_listed = |id: &str| approved.cancelled_steps().any(|step| step.id == id);
    let step = plan.cancelled_steps().find(|step| !is_listed(&step.id))?;
    Some(format!("cancel the step {:?} ({})", step.name, step.id))
}

fn unapproved_change(approved: &Plan, plan: &Plan, launch: Option<&Launch>) -> Option<String> {
    if plan.launches_cluster() {
        return (!approved.launches_cluster()).then(|| "launch a cluster".to_owned());
    }
    let cluster = plan.cluster_id()?;
    let launch = launch.filter(|launch| launch.cluster_id == cluster);
    if plan.actions.is_empty() || launch.is_some_and(|launch| launch.is_own) {
        return None;
    }
    if !approved.knows_cluster(cluster) {
        // Another run's launch stands in for the one that was approved.
        let is_stand_in = launch.is_some() && approved.launches_cluster();
        if !is_stand_in {
            return Some(format!("change {cluster}, which is another cluster"));
        }
        // That run may end the old cluster at any moment, so this one cannot keep it as it planned.
        if let Some(step) = plan.added_steps().find(|step| step.can_end_cluster()) {
            let name = &step.name;
            return Some(format!("add the step {name:?}, which can end {cluster}"));
        }
    }
    if let Some(set) = plan
        .shrunk_sets
        .iter()
        .find(|set| !may_shrink(approved, plan, set))
    {
        return Some(format!("remove nodes from {set}"));
    }
    let lets_it_end = |plan: &Plan| plan.actions.contains(&PlannedWrite::KeepAlive(false));
    (lets_it_end(plan) && !lets_it_end(approved))
        .then(|| format!("let {cluster} end when it has no steps"))
}

/// If another run has added the same group at the same time, one of the two must go.
fn may_shrink(approved: &Plan, plan: &Plan, set_id: &str) -> bool {
    let doubled_entry = plan.twin_sets.get(set_id);
    approved.shows(set_id) || doubled_entry.is_some_and(|key| approved.adds_task(key))
}
