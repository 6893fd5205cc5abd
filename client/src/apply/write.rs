//! Makes one write, and notes what came of it.

use std::time::Duration;

use super::{Reconciliation, attempts::Advice};
use crate::{
    act::{self, Made},
    error::Error,
    plan::{Plan, PlannedWrite},
    run::{Backoff, CallFailure},
};

/// How long a new instance profile may take to reach EMR.
const IAM_LAG: Duration = Duration::from_secs(120);

/// The longest pause between two looks for a write that does not show yet.
const MAX_PAUSE_FOR_WRITE: Duration = Duration::from_secs(2);

impl Reconciliation<'_> {
    pub(super) async fn act_on_first(&mut self, plan: &Plan) -> Result<(), Error> {
        match plan.actions.first() {
            Some(action) => self.act(plan, action).await,
            None => Ok(()),
        }
    }

    /// Makes one of a plan's writes, unless it ends or replaces a cluster whose steps must end first.
    pub(super) async fn act(&mut self, plan: &Plan, action: &PlannedWrite) -> Result<(), Error> {
        let outgoing = action.endangered_cluster().or(action.replaced_cluster());
        if let Some(cluster) = outgoing
            && plan.awaits_steps_of(cluster)
        {
            return self.await_step_change(cluster).await;
        }
        if action.is_launch() && !self.is_clear_to_launch(outgoing).await? {
            return Ok(());
        }
        // Such an action names its own cluster, which need not be the plan's.
        let cluster = outgoing.or(plan.cluster_id()).unwrap_or_default();
        self.attempt(cluster, action).await
    }

    /// Makes one write, unless an earlier try of it may still show.
    pub(super) async fn attempt(
        &mut self,
        cluster: &str,
        action: &PlannedWrite,
    ) -> Result<(), Error> {
        let run = &mut self.observer.run;
        match self.attempts.advise(cluster, action, run.elapsed()) {
            Advice::Send => {}
            Advice::Wait => {
                let what = format!("reads to show that EMR was asked to {action}");
                let length = self.backoff.next().min(MAX_PAUSE_FOR_WRITE);
                return run.pause_for(what, length).await;
            }
            Advice::GiveUp(error) => return Err(error),
        }

        run.report(&format!("asking EMR to {action}"));
        let doubt = match act::send(run, self.spec, cluster, action, self.subnet_index).await {
            Ok(made) => {
                self.note(made, cluster, action);
                None
            }
            Err(CallFailure::Throttled) => return Ok(()),
            Err(CallFailure::Unsure(error)) => Some(error),
            // The cluster ended between the read and the write. The next look will show it.
            Err(CallFailure::Refused(error)) if error.says_cluster_is_gone() => Some(error),
            Err(CallFailure::Refused(error))
                if error.says_profile_is_unusable() && run.elapsed() < IAM_LAG =>
            {
                run.set_waiting_for(format!("the instance profile, in case it is new ({error})"));
                return run.pause(self.backoff.next()).await;
            }
            Err(CallFailure::Refused(error)) => return Err(error),
        };
        self.attempts
            .record(cluster, action, doubt, self.observer.run.elapsed());
        self.backoff = Backoff::default();
        self.observer.run.has_written = true;
        Ok(())
    }

    fn note(&mut self, made: Made, cluster: &str, action: &PlannedWrite) {
        match made {
            Made::Nothing => {}
            Made::Steps(ids) => {
                self.added_steps.insert(cluster.to_owned(), ids);
            }
            Made::Cluster(id) => {
                self.observer.note_launch(&id);
                self.watch_own_launch(&id, action.replaced_cluster());
            }
        }
    }
}
