//! Sees a new cluster through: from the last look before its launch, until it is up or has ended.

use std::time::Duration;

use super::{Progress, Reconciliation, attempts::STALE_FOR};
use crate::{
    error::Error,
    observe::Search,
    observed::{Cluster, OwnedClusters},
    plan::{Plan, PlannedWrite},
};

/// A launch that fails with one of these may succeed in another zone.
const ZONE_FAILURES: [&str; 2] = [
    "not supported in the requested availability zone",
    "out of capacity",
];

/// A new cluster that a run is seeing through.
#[derive(Clone)]
pub(super) struct Launch {
    pub(super) cluster_id: String,
    /// The cluster that it is to take over from.
    pub(super) replaces: Option<String>,
    /// Whether this run launched it. If another run did, this one only follows.
    pub(super) is_own: bool,
    /// From this time in the run, no stale read can hide a launch that came just before this one.
    settles_at: Duration,
}

impl Reconciliation<'_> {
    /// Finds the spec's clusters. Once there is a launch, every look takes in the whole account.
    ///
    /// A cluster that appears after a launch whose answer was lost is taken to be that launch,
    /// unless it is the one that was to be replaced.
    pub(super) async fn observe(&mut self) -> Result<OwnedClusters, Error> {
        if self.launch.is_none() && !self.attempts.any(PlannedWrite::is_launch) {
            return self.observer.find(self.spec, Search::Known).await;
        }
        let owned = self.observer.find(self.spec, Search::WholeAccount).await?;
        if self.launch.is_none()
            && let Some(cluster) = &owned.current
        {
            let id = cluster.id.as_str();
            if !self
                .attempts
                .any(|action| action.replaced_cluster() == Some(id))
            {
                self.watch_own_launch(id, cluster.predecessor().map(String::as_str));
            }
        }
        Ok(owned)
    }

    /// Takes a last look, and returns whether the spec has no live cluster but the one that the
    /// launch `replaces`. If a cluster that is terminating must end first, it waits for that instead.
    pub(super) async fn is_clear_to_launch(
        &mut self,
        replaces: Option<&str>,
    ) -> Result<bool, Error> {
        let owned = self.observer.find(self.spec, Search::WholeAccount).await?;
        let must_be_alone =
            !self.spec.lifecycle.creates_first() || !self.spec.hbase_roots().is_empty();
        for ending in self.observer.terminating() {
            if must_be_alone || self.has_terminated(&ending.id) {
                self.await_end(ending).await?;
                return Ok(false);
            }
        }
        let live = owned.live().map(|cluster| cluster.id.as_str());
        Ok(live.eq(replaces) && owned.strangers.hidden_namesakes.is_empty())
    }

    pub(super) fn watch_own_launch(&mut self, cluster_id: &str, replaces: Option<&str>) {
        self.launch = Some(Launch {
            cluster_id: cluster_id.to_owned(),
            replaces: replaces.map(str::to_owned),
            is_own: true,
            settles_at: self.observer.run.elapsed() + STALE_FOR,
        });
    }

    /// Takes up what another run has begun: a replacement, or a launch since this run's first plan.
    pub(super) fn follow_unfinished_launch(&mut self, owned: &OwnedClusters) {
        let (None, Some(cluster)) = (&self.launch, &owned.current) else {
            return;
        };
        let has_just_begun = self.is_newcomer(cluster) && !cluster.is_up();
        if owned.retired.is_some() || has_just_begun {
            self.follow(cluster);
        }
    }

    fn follow(&mut self, cluster: &Cluster) {
        let news = format!("going on with {}, which another run launched", cluster.id);
        self.observer.run.report(&news);
        self.launch = Some(Launch {
            cluster_id: cluster.id.clone(),
            replaces: cluster.predecessor().cloned(),
            is_own: false,
            settles_at: Duration::ZERO,
        });
    }

    /// Returns the id of the cluster that this run has launched, and has not given up.
    pub(super) fn own_launch(&self) -> Option<&str> {
        let launch = self.launch.as_ref().filter(|launch| launch.is_own)?;
        Some(&launch.cluster_id)
    }

    /// Checks that this run's launch is what it asked for. If not, and the launch's answer was lost,
    /// then the cluster is another run's.
    pub(super) fn check_own_launch(&mut self, plan: &Plan) -> Result<(), Error> {
        let Some(launch) = self.launch.as_mut().filter(|launch| launch.is_own) else {
            return Ok(());
        };
        let fits = !plan.terminated_clusters().contains(&launch.cluster_id);
        if !self.observer.has_launched(&launch.cluster_id) {
            let has_its_steps =
                plan.added_steps().next().is_none() || self.spec.has_more_steps_than_a_launch();
            launch.is_own = fits && has_its_steps;
        } else if !fits {
            let what = format!("launch a cluster that fits the spec:\n{plan}");
            return Err(Error::NoEffect(what));
        }
        Ok(())
    }

    /// Returns whether a cluster is this run's launch, and has no use for a plan until it is up.
    pub(super) fn can_only_wait_for(&self, cluster: &Cluster) -> bool {
        let can_add_steps = self.spec.has_more_steps_than_a_launch() && self.next_look().is_none();
        self.own_launch().is_some() && !cluster.is_up() && !can_add_steps
    }

    /// Returns the write that gives this run's launch more of its steps. It is made before the first
    /// step runs, so that a step which fails can cancel all those after it.
    pub(super) fn steps_left_out_of_launch<'p>(&self, plan: &'p Plan) -> Option<&'p PlannedWrite> {
        self.own_launch()?;
        let mut actions = plan.actions.iter();
        actions.find(|action| matches!(action, PlannedWrite::AddSteps { .. }))
    }

    /// Returns once a cluster that is starting has changed, or it is time to look for a rival.
    pub(super) async fn await_start(&mut self, cluster: &Cluster) -> Result<(), Error> {
        let latest = self.await_cluster_change(cluster, self.next_look()).await;
        latest.map(drop)
    }

    /// Returns when to look at the account again, while a stale read may hide another run's launch.
    fn next_look(&self) -> Option<Duration> {
        let settles_at = self.launch.as_ref()?.settles_at;
        (self.observer.run.elapsed() < settles_at).then_some(settles_at)
    }

    /// Returns the launch, if it is not the current cluster.
    pub(super) fn missing_launch(&self, owned: &OwnedClusters) -> Option<Launch> {
        let launch = self.launch.as_ref()?;
        match &owned.current {
            Some(cluster) if cluster.id == launch.cluster_id => None,
            _ => Some(launch.clone()),
        }
    }

    /// Finds out why a launch is not the current cluster, and goes on if the run can.
    pub(super) async fn resolve_missing_launch(
        &mut self,
        launch: &Launch,
        owned: &OwnedClusters,
    ) -> Result<Progress, Error> {
        let id = &launch.cluster_id;
        if let Some(ended) = owned.gone.iter().find(|cluster| cluster.id == *id) {
            if self.spec.is_transient() && ended.reason.starts_with("ALL_STEPS_COMPLETED") {
                return self.finish_transient(launch, owned).await;
            }
            self.recover_from(launch, ended).await?;
        } else if owned.live().any(|cluster| cluster.id == *id)
            && let Some(newer) = &owned.current
        {
            self.follow(newer);
        } else {
            self.back_off(format!("the new cluster {id} to show"))
                .await?;
        }
        Ok(Progress::Continue)
    }

    /// Ends a run whose cluster has done its work, and has shut itself down as the spec says.
    async fn finish_transient(
        &mut self,
        launch: &Launch,
        owned: &OwnedClusters,
    ) -> Result<Progress, Error> {
        self.await_steps_if_asked(&launch.cluster_id).await?;
        let is_replaced = |cluster: &Cluster| launch.replaces.as_ref() == Some(&cluster.id);
        if owned.live().any(is_replaced) {
            self.end_every_cluster().await?;
        }
        Ok(Progress::Done(launch.cluster_id.clone()))
    }

    /// After a launch has ended, follows the cluster that beat it, or gets ready to launch again. It
    /// returns the failure if neither can help.
    async fn recover_from(&mut self, launch: &Launch, ended: &Cluster) -> Result<(), Error> {
        // The last listing may be older than the end, and so miss the winner of a race.
        let owned = self.observer.find(self.spec, Search::WholeAccount).await?;
        if let Some(cluster) = &owned.current {
            if launch.replaces.as_ref() != Some(&cluster.id) {
                self.follow(cluster);
                return Ok(());
            }
            // The run may stop here, so it tells of the old cluster's failed steps now.
            self.observer.read_steps(&cluster.id).await?;
        }

        let Cluster { id, reason, .. } = ended;
        let terminating = self.observer.terminating();
        let is_quota_held = terminating.iter().any(|cluster| cluster.id != *id);
        if launch.is_own && reason.contains("quota") && is_quota_held {
            let news = format!("cluster {id} failed while an older one was ending: {reason}");
            self.observer.run.report(&news);
            for cluster in terminating {
                self.await_end(cluster).await?;
            }
        } else if launch.is_own
            && let Some(subnet) = self.next_subnet_after(ended)
        {
            self.subnet_index += 1;
            let news = format!("cluster {id} failed, so trying {subnet}: {reason}");
            self.observer.run.report(&news);
        } else {
            return Err(Error::Failed {
                what: format!("cluster {id}"),
                state: ended.state.clone(),
                reason: reason.clone(),
            });
        }
        self.launch = None;
        self.attempts.forget_launch();
        Ok(())
    }

    /// Returns the subnet in which a launch of groups that has failed might succeed.
    fn next_subnet_after(&self, ended: &Cluster) -> Option<String> {
        let blames_zone = ZONE_FAILURES
            .iter()
            .any(|phrase| ended.reason.contains(phrase));
        if self.spec.uses_fleets() || !blames_zone {
            return None;
        }
        self.spec.subnets().into_iter().nth(self.subnet_index + 1)
    }
}
