//! The waits of a run. Each says what it waits for, so that a timeout gives the present reason.

use std::time::Duration;

use super::Reconciliation;
use crate::{
    error::Error,
    observed::{Cluster, NodeSet},
    plan::HOW_TO_CANCEL,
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
        let status = oldest.status();
        let what = format!("{status}, before {cluster_id} can go. {HOW_TO_CANCEL}");
        self.observer.run.set_waiting_for(what);
        let mut backoff = Backoff::default();
        loop {
            self.observer.run.pause(backoff.next_poll()).await?;
            if self.observer.active_steps(cluster_id).await? != steps {
                return Ok(());
            }
        }
    }

    pub(super) async fn await_end(&mut self, mut cluster: Cluster) -> Result<(), Error> {
        while !cluster.has_ended() {
            cluster = self.await_cluster_change(&cluster, None).await?;
        }
        self.observer
            .run
            .report(&format!("cluster {} is {}", cluster.id, cluster.state));
        self.observer.note_end(cluster);
        Ok(())
    }

    /// Returns the cluster once its state or its reason has changed, or the run is `until` old.
    pub(super) async fn await_cluster_change(
        &mut self,
        cluster: &Cluster,
        until: Option<Duration>,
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
            if until.is_some_and(|until| self.observer.run.elapsed() >= until) {
                return Ok(cluster.clone());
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
