//! Ends clusters: all of a spec's, the loser of a race, or a replacement that will not take over.

use std::time::Duration;

use super::{Reconciliation, launch::Launch};
use crate::{
    error::Error,
    observe::Search,
    observed::{AddedStep, Cluster},
    plan::PlannedWrite,
    review,
};

/// How long a run may go on past its timeout, to end a replacement that it will not finish.
const TIME_TO_UNDO: Duration = Duration::from_secs(120);

impl Reconciliation<'_> {
    /// Terminates the spec's clusters, and returns them once they have ended.
    pub(super) async fn end_every_cluster(&mut self) -> Result<Vec<Cluster>, Error> {
        loop {
            let owned = self.observer.find(self.spec, Search::Known).await?;
            let plan = review::plan_destroy(&mut self.observer, self.spec, &owned).await?;
            self.authorize(&plan)?;
            if plan.actions.is_empty() {
                for cluster in &owned.gone {
                    self.await_end(cluster.clone()).await?;
                }
                return Ok(owned.gone);
            }
            self.act_on_first(&plan).await?;
        }
    }

    pub(super) fn has_terminated(&self, id: &str) -> bool {
        let cluster = id.to_owned();
        self.attempts.contains(&PlannedWrite::Terminate { cluster })
    }

    /// Returns whether a cluster was launched after this run's first plan.
    pub(super) fn is_newcomer(&self, cluster: &Cluster) -> bool {
        let first_plan = self.approval.as_ref().map(|approval| approval.plan());
        first_plan.is_some_and(|plan| !plan.knows_cluster(&cluster.id))
    }

    /// Makes the next write that ends a cluster which never took over, or waits for its steps.
    pub(super) async fn end_spare(&mut self, spare: &Cluster) -> Result<(), Error> {
        let steps = self.observer.active_steps(&spare.id).await?;
        if !steps.iter().all(|step| self.may_cancel(spare, step)) {
            return self.await_step_change(&spare.id).await;
        }
        let actions = PlannedWrite::to_terminate(spare);
        self.attempt(&spare.id, &actions[0]).await
    }

    /// The steps that a launch has brought during this run go with their cluster. Any other is
    /// someone's work.
    fn may_cancel(&self, spare: &Cluster, step: &AddedStep) -> bool {
        let mut wanted = self.spec.steps.iter();
        let is_from_spec = wanted.any(|wanted| wanted.is_shown_as(&step.definition));
        (is_from_spec && self.is_newcomer(spare)) || !self.spec.lifecycle.waits_for_steps()
    }

    /// Once `error` has stopped a replacement, ends the new cluster if that is safe, and says what
    /// is left.
    pub(super) async fn leave_one_cluster(&mut self, error: &Error) {
        let Some(launch) = self.launch.clone() else {
            return;
        };
        let Some(old) = launch.replaces.as_deref() else {
            return;
        };
        let new = &launch.cluster_id;
        self.observer.run.allow_at_least(TIME_TO_UNDO);
        let news = match self.undo(&launch, old, error).await {
            Ok(StillLive::New) => return,
            Ok(StillLive::Old) => {
                format!("{new} has not taken over, and the old cluster {old} stays")
            }
            Ok(StillLive::Both) => {
                format!("{old} and {new} are both running. Run `apply` again to finish")
            }
            Err(obstacle) => {
                format!(
                    "{old} and {new} may both be running ({obstacle}). Run `apply` again to finish"
                )
            }
        };
        self.observer.run.report(&news);
    }

    async fn undo(
        &mut self,
        launch: &Launch,
        old_id: &str,
        error: &Error,
    ) -> Result<StillLive, Error> {
        loop {
            let Some(new) = self.observer.describe(&launch.cluster_id).await? else {
                self.back_off("the new cluster to show".to_owned()).await?;
                continue;
            };
            let old = self.observer.describe(old_id).await?;
            if old.is_none_or(|old| old.is_gone()) {
                return Ok(StillLive::New);
            }
            if new.is_gone() {
                return Ok(StillLive::Old);
            }
            // The run that has just launched it may be about to end the old cluster.
            if !launch.is_own && self.is_newcomer(&new) {
                return Ok(StillLive::Both);
            }
            // A termination may take effect although no read has shown it yet.
            if self.has_terminated(old_id) || !self.must_give_up(&new, error).await? {
                return Ok(StillLive::Both);
            }
            self.end_spare(&new).await?;
        }
    }

    /// Returns whether a replacement is to be ended, after `error` has stopped the run.
    async fn must_give_up(&mut self, new: &Cluster, error: &Error) -> Result<bool, Error> {
        if !matches!(error, Error::TimedOut { .. }) {
            return Ok(blames_new_cluster(error));
        }
        if !new.is_up() && self.spec.lifecycle.leaves_launch_to_emr() {
            return Ok(false);
        }
        // A timeout is no verdict on the cluster, so it cuts no work short.
        let steps = self.observer.active_steps(&new.id).await?;
        let can_go = |step: &AddedStep| step.state == "PENDING" && self.may_cancel(new, step);
        Ok(steps.iter().all(can_go))
    }
}

/// Which clusters are live after a replacement has stopped.
enum StillLive {
    Old,
    New,
    Both,
}

/// Returns whether an error shows that the new cluster cannot be what the spec says. A denial or a
/// lost connection shows nothing of it, and nor does a refusal to end the old one.
fn blames_new_cluster(error: &Error) -> bool {
    match error {
        Error::Failed { .. } | Error::NoEffect(_) => true,
        Error::Refused { operation, .. } => {
            error.is_invalid_request() && *operation != "TerminateJobFlows"
        }
        _ => false,
    }
}
