//! What a run makes of a cluster's groups and fleets: which to wait for, and when to stop.

use super::{Reconciliation, attempts::STALE_FOR, health};
use crate::{
    error::Error,
    observed::{Cluster, NodeSet},
    plan::{Plan, PlannedWrite},
};

impl Reconciliation<'_> {
    /// What had failed before this run gets one more try, through the plan. What fails during the
    /// run stops it.
    pub(super) fn check_health(&mut self, cluster: &Cluster) -> Result<(), Error> {
        let failures = health::failures(cluster);
        let is_own_launch = self.own_launch().is_some();
        let old_failures = self.old_failures.get_or_insert_with(|| failures.clone());
        if is_own_launch {
            old_failures.clear();
        }
        // An old failure that has recovered, or has had its try, counts as new if it shows again.
        let now = self.observer.run.elapsed();
        old_failures
            .retain(|old| failures.contains(old) && !self.attempts.has_retried(&old.set_id, now));
        match failures
            .into_iter()
            .find(|failure| !old_failures.contains(failure))
        {
            Some(new) => Err(new.error),
            None => Ok(()),
        }
    }

    /// Returns the groups or fleets that the plan's next write, or the end of the run, waits for.
    pub(super) fn awaited_sets<'c>(&self, cluster: &'c Cluster, plan: &Plan) -> Vec<&'c NodeSet> {
        let is_awaited = |set: &&NodeSet| {
            let Some(action) = plan.actions.first() else {
                return !health::is_settled(set, &self.attempts);
            };
            // Any set that stays may be the successor of one that is drained.
            let is_successor = plan.is_drain(action) && !plan.drained_sets.contains(&set.id);
            // New configurations may be what lets nodes go, as a lower dfs.replication does.
            let is_reconfiguring = set.is_reconfiguring && !set.is_suspended();
            (is_successor && !set.has_its_nodes()) || (plan.is_shrink(action) && is_reconfiguring)
        };
        cluster.sets.iter().filter(is_awaited).collect()
    }

    /// Returns the write to make for `action`: itself or, if that has had no effect, another way to
    /// ask for the same.
    pub(super) fn unless_reverted(
        &mut self,
        cluster: &Cluster,
        action: &PlannedWrite,
    ) -> Result<PlannedWrite, Error> {
        let Err(reverted) = self.check_not_reverted(cluster, action) else {
            return Ok(action.clone());
        };
        let reworded = action.with_blank_configurations().ok_or(reverted)?;
        self.check_not_reverted(cluster, &reworded)?;
        Ok(reworded)
    }

    /// If configurations fail, EMR goes back to the old ones, and the plan asks for the same write
    /// again. To send it would only restart the applications once more.
    fn check_not_reverted(
        &mut self,
        cluster: &Cluster,
        action: &PlannedWrite,
    ) -> Result<(), Error> {
        let is_reconfigured = |set: &&NodeSet| action.reconfigured_set() == Some(&set.id);
        let Some(set) = cluster.sets.iter().find(is_reconfigured) else {
            return Ok(());
        };
        let now = self.observer.run.elapsed();
        let Some(age) = self.attempts.time_since_accepted(action, now) else {
            if let Some(version) = set.configurations_version {
                self.versions_before.insert(set.id.clone(), version);
            }
            return Ok(());
        };
        // A stale read shows the old configurations too, but under the old version.
        let is_reverted = match self.versions_before.get(&set.id) {
            Some(&before) => set.configurations_version > Some(before),
            None => age >= STALE_FOR,
        };
        if !is_reverted {
            return Ok(());
        }
        let reason = match set.reason.as_str() {
            "" => "the new configurations failed, and EMR went back to the old ones",
            reason => reason,
        };
        Err(Error::Failed {
            what: format!("the reconfiguration of {}", set.id),
            state: "reverted".to_owned(),
            reason: reason.to_owned(),
        })
    }
}
