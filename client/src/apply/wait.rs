//! The waits of a run. Each says what it waits for, so that a timeout gives the present reason.

use super::Reconciliation;
use crate::{
    error::Error,
    observed::{Cluster, NodeSet, OwnedClusters},
    plan::Action,
    run::Backoff,
};

impl Reconciliation<'_> {
    pub(super) async fn back_off(&mut self, what: String) -> Result<(), Error> {
        self.observer.run.pause_for(what, self.backoff.next()).await
    }

    /// Returns once the running and pending steps of a cluster are no longer as they were.
    pub(super) async fn await_step_change(&mut self, cluster_id: &str) -> Result<(), Error> {
        let steps = self.observer.active_steps(cluster_id).await?;
        let Some(oldest) = steps.first() else {
            return Ok(());
        };
        let what = format!("{}, before {cluster_id} is terminated", oldest.status());
        self.observer.run.set_waiting_for(what);
        let mut backoff = Backoff::default();
        loop {
            self.observer.run.pause(backoff.next_poll()).await?;
            if self.observer.active_steps(cluster_id).await? != steps {
                return Ok(());
            }
        }
    }

    /// What this run terminated must end before its successor starts, as both count towards a
    /// quota.
    pub(super) async fn await_own_terminations(
        &mut self,
        owned: &OwnedClusters,
    ) -> Result<(), Error> {
        for cluster in &owned.gone {
            if self.attempts.contains(&Action::Terminate {
                cluster: cluster.id.clone(),
            }) {
                self.await_end(cluster.clone()).await?;
            }
        }
        Ok(())
    }

    /// An earlier run may have been killed between terminating the old cluster and seeing it end.
    pub(super) async fn await_predecessor(&mut self, cluster: &Cluster) -> Result<(), Error> {
        if let Some(id) = cluster.predecessor()
            && let Some(old) = self.observer.describe(id).await?
            && old.is_gone()
        {
            self.await_end(old).await?;
        }
        Ok(())
    }

    pub(super) async fn await_end(&mut self, mut cluster: Cluster) -> Result<(), Error> {
        while !cluster.has_ended() {
            cluster = self.await_cluster_change(&cluster).await?;
        }
        self.observer
            .run
            .report(&format!("cluster {} is {}", cluster.id, cluster.state));
        Ok(())
    }

    /// Returns the cluster once its state or its reason has changed.
    pub(super) async fn await_cluster_change(
        &mut self,
        cluster: &Cluster,
    ) -> Result<Cluster, Error> {
        self.observer.run.set_waiting_for(cluster.status());
        let mut backoff = Backoff::default();
        loop {
            self.observer.run.pause(backoff.next_poll()).await?;
            if let Some(latest) = self.observer.describe(&cluster.id).await?
                && latest.status() != cluster.status()
            {
                return Ok(latest);
            }
        }
    }

    /// Returns once any of a cluster's sets has changed. `awaited` are those that a person is told of.
    pub(super) async fn await_node_change(
        &mut self,
        cluster: &Cluster,
        awaited: &[&NodeSet],
    ) -> Result<(), Error> {
        let statuses: Vec<String> = awaited.iter().map(|set| set.status()).collect();
        self.observer.run.set_waiting_for(statuses.join("; "));
        let mut backoff = Backoff::default();
        loop {
            self.observer.run.pause(backoff.next_poll()).await?;
            if self.observer.node_sets(cluster).await? != cluster.sets {
                return Ok(());
            }
        }
    }
}
