//! The spec's own steps: that each runs once, and whether they succeed.

use super::Reconciliation;
use crate::{
    error::Error,
    observed::{AddedStep, Cluster},
    plan::PlannedWrite,
    run::Backoff,
    spec::Step,
};

impl Reconciliation<'_> {
    /// Two runs at once can both add a step. The one that came second cancels its own, while that is
    /// still pending.
    pub(super) async fn withdraw_repeated_steps(&mut self, cluster_id: &str) -> Result<(), Error> {
        let newest_first = self.observer.all_steps(cluster_id).await?;
        let is_own = |run: &AddedStep| self.added_steps[cluster_id].contains(&run.id);
        if !newest_first.iter().any(is_own) {
            let what = "reads to show the steps that were added".to_owned();
            return self.back_off(what).await;
        }
        let mut repeats = Vec::new();
        for (position, run) in newest_first.iter().enumerate() {
            let earlier = &newest_first[position + 1..];
            if is_own(run) && run.state == "PENDING" && is_repeat(run, earlier, &self.spec.steps) {
                repeats.push(run.id.clone());
            }
        }
        if repeats.is_empty() {
            self.added_steps.remove(cluster_id);
            return Ok(());
        }
        self.attempt(cluster_id, &PlannedWrite::CancelSteps(repeats))
            .await
    }

    /// Returns the steps that a new cluster must still complete before the old one ends. Those whose
    /// failure would end it are always among them, or there might be no cluster left.
    pub(super) async fn steps_before_handover(
        &mut self,
        new: &Cluster,
    ) -> Result<Vec<Step>, Error> {
        if self.is_proven(&new.id) {
            return Ok(Vec::new());
        }
        let is_meant_to_stay = !self.spec.is_transient();
        let mut steps = self.spec.steps.clone();
        if !self.needs_steps_to_complete {
            steps.retain(|step| step.can_end_cluster() && is_meant_to_stay);
        }
        if !is_meant_to_stay || new.is_protected() {
            return Ok(steps);
        }
        // Another run's launch can bring steps that this spec does not have.
        for run in self.observer.all_steps(&new.id).await? {
            let is_awaited = steps.iter().any(|step| step.is_shown_as(&run.definition));
            if run.may_yet_end_cluster() && !is_awaited {
                steps.push(run.definition);
            }
        }
        Ok(steps)
    }

    fn is_proven(&self, cluster_id: &str) -> bool {
        self.proven_cluster.as_deref() == Some(cluster_id)
    }

    pub(super) async fn await_steps_if_asked(&mut self, cluster_id: &str) -> Result<(), Error> {
        if !self.needs_steps_to_complete || self.is_proven(cluster_id) {
            return Ok(());
        }
        self.await_success(cluster_id, &self.spec.steps).await
    }

    /// Returns once every step has completed, or as soon as one has not and never will. The cluster
    /// has been given them all, so one that EMR does not list has ended long ago.
    pub(super) async fn await_success(
        &mut self,
        cluster_id: &str,
        wanted: &[Step],
    ) -> Result<(), Error> {
        let mut backoff = Backoff::default();
        loop {
            let newest_first = self.observer.all_steps(cluster_id).await?;
            let runs = latest_runs(wanted, &newest_first);
            if let Some(failed) = runs.iter().flatten().find(|run| run.has_failed()) {
                return Err(Error::Failed {
                    what: format!("step {:?} ({})", failed.definition.name, failed.id),
                    state: failed.state.clone(),
                    reason: failed.reason_or_default(),
                });
            }
            let Some(unfinished) = runs.iter().flatten().find(|run| run.state != "COMPLETED")
            else {
                self.report_unlisted(wanted, &runs);
                self.proven_cluster = Some(cluster_id.to_owned());
                return Ok(());
            };
            self.observer.run.set_waiting_for(unfinished.status());
            self.observer.run.pause(backoff.next_poll()).await?;
        }
    }

    fn report_unlisted(&self, wanted: &[Step], runs: &[Option<&AddedStep>]) {
        for (Step { name, .. }, run) in wanted.iter().zip(runs) {
            if run.is_none() {
                let news = format!("EMR does not list step {name:?}, so its result is not known");
                self.observer.run.report(&news);
            }
        }
    }
}

/// Returns whether the earlier runs of a step are already as many as the spec wants.
fn is_repeat(run: &AddedStep, earlier: &[AddedStep], wanted: &[Step]) -> bool {
    let same = Vec::from_iter(
        wanted
            .iter()
            .filter(|step| step.is_shown_as(&run.definition)),
    );
    let Some(step) = same.first() else {
        return false;
    };
    let earlier_runs = earlier
        .iter()
        .filter(|run| step.is_shown_as(&run.definition));
    earlier_runs.count() >= same.len()
}

/// Returns the latest run of each step, so that one which someone has run again counts as it is
/// now. A run that was withdrawn counts only if there is no other.
fn latest_runs<'a>(wanted: &[Step], newest_first: &'a [AddedStep]) -> Vec<Option<&'a AddedStep>> {
    let mut unclaimed: Vec<&AddedStep> = newest_first.iter().collect();
    unclaimed.sort_by_key(|run| run.is_withdrawn());
    let mut runs = Vec::new();
    for step in wanted {
        let mut candidates = unclaimed.iter();
        let position = candidates.position(|run| step.is_shown_as(&run.definition));
        runs.push(position.map(|position| unclaimed.remove(position)));
    }
    runs
}
