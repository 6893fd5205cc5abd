//! The reconciler's loop: observe, plan, make one write, and observe again.
//!
//! Nothing is carried from one run to the next but the clusters' own tags, so a run can be killed
//! anywhere.
//!
//! In each turn `observe` reads the spec's clusters, `plan` compares the two with no I/O, `review`
//! adds what needs more reads, and `approval` compares that with the plan that was approved. The
//! reconciler has no copy of EMR's rules for a launch: it launches first, and lets EMR judge.

mod approval;
mod attempts;
mod ending;
mod health;
mod launch;
mod nodes;
mod steps;
mod wait;
mod write;

use std::collections::BTreeMap;

use self::{approval::Approval, attempts::Attempts, health::SetFailure, launch::Launch};
use crate::{
    error::Error,
    observe::{Inspection, Observer},
    observed::{Cluster, OwnedClusters},
    plan::{Plan, PlannedWrite},
    review::{self, Reviewer},
    run::Backoff,
    spec::Spec,
};

/// What `apply` or `destroy` came to.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Reconciled {
    /// The cluster's id, or `None` if there was nothing to destroy.
    pub cluster_id: Option<String>,
    /// Whether the reconciler wrote anything.
    pub changed: bool,
}

/// What one turn of the loop came to.
enum Progress {
    /// The cluster with this id is as its spec says.
    Done(String),
    /// The clusters must be observed again.
    Continue,
}

/// One `apply` or `destroy` of one spec.
pub(crate) struct Reconciliation<'a> {
    observer: Observer<'a>,
    spec: &'a Spec,
    /// Whether the run succeeds only if all the spec's steps complete.
    needs_steps_to_complete: bool,
    reviewer: Reviewer,
    /// It is `None` until the first plan, unless a plan was shown.
    approval: Option<Approval>,
    attempts: Attempts,
    /// The version of each group's configurations, when this run last reconfigured it.
    versions_before: BTreeMap<String, i64>,
    /// The new cluster that this run is seeing through.
    launch: Option<Launch>,
    /// Which of the spec's subnets a launch of groups tries.
    subnet_index: usize,
    /// The ids of the steps that this run has just added to a cluster, by its id. They stay until
    /// they are known to repeat no other.
    added_steps: BTreeMap<String, Vec<String>>,
    /// The cluster whose steps have completed, as far as this run needs them to.
    proven_cluster: Option<String>,
    /// What had already failed when this run first looked. It is `None` until then.
    old_failures: Option<Vec<SetFailure>>,
    /// The pauses between looks that show nothing new.
    backoff: Backoff,
}

impl<'a> Reconciliation<'a> {
    /// `shown` is the plan that someone has agreed to, if anyone has.
    pub(crate) fn new(observer: Observer<'a>, spec: &'a Spec, shown: Option<&Plan>) -> Self {
        Self {
            observer,
            spec,
            needs_steps_to_complete: false,
            reviewer: Reviewer::default(),
            approval: shown.cloned().map(Approval::Shown),
            attempts: Attempts::default(),
            versions_before: BTreeMap::new(),
            launch: None,
            subnet_index: 0,
            added_steps: BTreeMap::new(),
            proven_cluster: None,
            old_failures: None,
            backoff: Backoff::default(),
        }
    }

    pub(crate) async fn apply(
        mut self,
        needs_steps_to_complete: bool,
    ) -> Result<Reconciled, Error> {
        self.needs_steps_to_complete = needs_steps_to_complete;
        loop {
            match self.take_turn().await {
                Ok(Progress::Continue) => {}
                Ok(Progress::Done(cluster_id)) => return Ok(self.outcome(Some(cluster_id))),
                Err(error) => {
                    self.leave_one_cluster(&error).await;
                    return Err(error);
                }
            }
        }
    }

    pub(crate) async fn destroy(mut self) -> Result<Reconciled, Error> {
        let ended = self.end_every_cluster().await?;
        Ok(self.outcome(ended.first().map(|cluster| cluster.id.clone())))
    }

    fn outcome(&self, cluster_id: Option<String>) -> Reconciled {
        Reconciled {
            cluster_id,
            changed: self.observer.run.has_written,
        }
    }

    async fn take_turn(&mut self) -> Result<Progress, Error> {
        let mut owned = self.observe().await?;
        // A race is settled before anything else, so that its loser never runs a step.
        if let Some(loser) = owned.spares.iter().find(|spare| self.is_newcomer(spare)) {
            self.end_spare(loser).await?;
            return Ok(Progress::Continue);
        }
        if let Some(launch) = self.missing_launch(&owned) {
            return self.resolve_missing_launch(&launch, &owned).await;
        }
        if let Some(cluster) = &owned.current {
            if self.can_only_wait_for(cluster) {
                self.await_start(cluster).await?;
                return Ok(Progress::Continue);
            }
            if self.added_steps.contains_key(&cluster.id) {
                self.withdraw_repeated_steps(&cluster.id).await?;
                return Ok(Progress::Continue);
            }
        }
        if review::inspect(&mut self.observer, self.spec, &mut owned).await?
            == Inspection::ClusterGone
        {
            self.back_off("the cluster to show that it is ending".to_owned())
                .await?;
            return Ok(Progress::Continue);
        }

        let plan = self.plan(&owned).await?;
        match &owned.current {
            Some(cluster) if plan.works_on(cluster) => self.bring_to_spec(cluster, &plan).await,
            _ => {
                self.act_on_first(&plan).await?;
                Ok(Progress::Continue)
            }
        }
    }

    /// Returns the plan, if all of it can be carried out and was approved.
    async fn plan(&mut self, owned: &OwnedClusters) -> Result<Plan, Error> {
        self.follow_unfinished_launch(owned);
        let spec = match self.own_launch() {
            Some(_) => &self.spec.after_launch(),
            None => self.spec,
        };
        let plan = self.reviewer.plan(&mut self.observer, spec, owned).await?;
        self.check_own_launch(&plan)?;
        self.authorize(&plan)?;
        Ok(plan)
    }

    fn authorize(&mut self, plan: &Plan) -> Result<(), Error> {
        let approval = self
            .approval
            .get_or_insert_with(|| Approval::FirstPlan(plan.clone()));
        approval.check(plan, self.launch.as_ref())?;
        plan.check()
    }

    /// Makes the next write to a cluster that stays, or waits for it, or finds that all is done.
    async fn bring_to_spec(&mut self, cluster: &Cluster, plan: &Plan) -> Result<Progress, Error> {
        self.check_health(cluster)?;
        let awaited = self.awaited_sets(cluster, plan);
        let now = self.observer.run.elapsed();
        if !cluster.is_up() {
            match self.steps_left_out_of_launch(plan) {
                Some(action) => self.act(plan, action).await?,
                None => self.await_start(cluster).await?,
            }
        } else if !awaited.is_empty() {
            self.await_node_change(cluster, &awaited).await?;
        } else if let Some(action) = plan.actions.first() {
            let action = self.unless_reverted(cluster, action)?;
            self.act(plan, &action).await?;
        } else if let Some(fleet) = self.attempts.newly_reconfigured_fleet(now) {
            let what = format!("the reconfiguration of {fleet} to start");
            self.back_off(what).await?;
        } else if let Some(action) = plan.afterwards.first() {
            self.hand_over_to(cluster, plan, action).await?;
        } else {
            return self.finish(cluster).await;
        }
        Ok(Progress::Continue)
    }

    /// Ends the old cluster by `action`, once the new one has passed its steps.
    async fn hand_over_to(
        &mut self,
        new: &Cluster,
        plan: &Plan,
        action: &PlannedWrite,
    ) -> Result<(), Error> {
        let steps = self.steps_before_handover(new).await?;
        if steps.is_empty() {
            return self.act(plan, action).await;
        }
        // This can take hours, so both clusters are read again before the old one ends.
        self.await_success(&new.id, &steps).await
    }

    async fn finish(&mut self, cluster: &Cluster) -> Result<Progress, Error> {
        for ending in self.observer.terminating() {
            // An earlier run may have been killed before it saw the old cluster end.
            if self.has_terminated(&ending.id) || cluster.predecessor() == Some(&ending.id) {
                self.await_end(ending).await?;
            }
        }
        self.observer.read_steps(&cluster.id).await?;
        self.await_steps_if_asked(&cluster.id).await?;
        Ok(Progress::Done(cluster.id.clone()))
    }
}
