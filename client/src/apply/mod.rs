//! The reconciler's loop: observe, plan, make one write, and observe again.
//!
//! Nothing is carried from one run to the next, so a run can be killed anywhere.

mod approval;
mod attempts;
mod health;
mod steps;
mod wait;

use std::{collections::BTreeMap, time::Duration};

use self::{
    approval::Approval,
    attempts::{Advice, Attempts, STALE_FOR},
    health::SetFailure,
};
use crate::{
    act,
    error::Error,
    observe::{Inspection, Observer, Search},
    observed::{Cluster, NodeSet, OwnedClusters},
    plan::{Action, Plan},
    review::{self, Reviewer},
    run::{Backoff, CallFailure},
    spec::Spec,
};

/// How long a new instance profile may take to reach EMR.
const IAM_LAG: Duration = Duration::from_secs(120);

/// The longest pause between two looks for a write that does not show yet.
const MAX_PAUSE_FOR_WRITE: Duration = Duration::from_secs(2);

/// A launch that fails with one of these may succeed in another zone.
const ZONE_FAILURES: [&str; 2] = [
    "not supported in the requested availability zone",
    "out of capacity",
];

/// What `apply` or `destroy` came to.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The cluster's id, or `None` if there was nothing to destroy.
    pub cluster_id: Option<String>,
    /// Whether the reconciler wrote anything.
    pub changed: bool,
}

#[derive(PartialEq, Eq)]
enum Progress {
    Done,
    /// The clusters must be observed again.
    Continue,
}

/// One `apply` or `destroy` of one spec.
pub(crate) struct Reconciliation<'a> {
    observer: Observer<'a>,
    spec: &'a Spec,
    reviewer: Reviewer,
    /// It is `None` until the first plan, unless a plan was shown.
    approval: Option<Approval>,
    attempts: Attempts,
    /// The version of each group's configurations, when this run last reconfigured it.
    versions_before: BTreeMap<String, i64>,
    /// The id of the cluster that this run launched.
    launched: Option<String>,
    /// Which of the spec's subnets a launch of groups tries.
    subnet_index: usize,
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
            reviewer: Reviewer::default(),
            approval: shown.cloned().map(Approval::Shown),
            attempts: Attempts::default(),
            versions_before: BTreeMap::new(),
            launched: None,
            subnet_index: 0,
            old_failures: None,
            backoff: Backoff::default(),
        }
    }

    pub(crate) async fn apply(mut self, waits_for_steps: bool) -> Result<Outcome, Error> {
        let outcome = self.converge().await?;
        if waits_for_steps && let Some(id) = &outcome.cluster_id {
            steps::await_success(&mut self.observer, id, &self.spec.steps).await?;
        }
        Ok(outcome)
    }

    async fn converge(&mut self) -> Result<Outcome, Error> {
        loop {
            let mut owned = self.observe().await?;
            if let Some(id) = self.missing_launch(&owned) {
                match owned.gone.iter().find(|cluster| cluster.id == id) {
                    Some(ended) if self.completed_all_steps(ended) => {
                        return Ok(Outcome {
                            cluster_id: Some(id),
                            changed: true,
                        });
                    }
                    Some(ended) => {
                        // The run may stop here, so it tells of the old cluster's failed steps now.
                        if let Some(old) = &owned.current {
                            self.observer.read_steps(&old.id).await?;
                        }
                        self.try_next_subnet(ended)?;
                    }
                    None => {
                        self.back_off(format!("the new cluster {id} to show"))
                            .await?
                    }
                }
                continue;
            }
            self.await_own_terminations(&owned).await?;

            if let Some(cluster) = &mut owned.current {
                if self.launched.is_some() && !cluster.is_up() {
                    self.await_cluster_change(cluster).await?;
                    continue;
                }
                if self.observer.inspect(cluster, &self.spec.steps).await?
                    == Inspection::ClusterGone
                {
                    let what = format!("cluster {} to show that it is ending", cluster.id);
                    self.back_off(what).await?;
                    continue;
                }
                self.check_health(cluster)?;
            }
            if self.act_or_wait(&owned).await? == Progress::Done {
                return self.finish(owned).await;
            }
        }
    }

    pub(crate) async fn destroy(mut self) -> Result<Outcome, Error> {
        let mut ending = Vec::new();
        loop {
            let mut owned = self
                .observer
                .find(self.spec, Search::KnownOrTerminating)
                .await?;
            let plan = review::plan_destroy(&mut self.observer, self.spec, &owned).await?;
            ending.append(&mut owned.gone);
            self.authorize(&plan)?;
            match plan.actions.first() {
                Some(action) => self.act(&plan, action).await?,
                None => break,
            }
        }
        let cluster_id = ending.first().map(|cluster| cluster.id.clone());
        for cluster in ending {
            self.await_end(cluster).await?;
        }
        Ok(Outcome {
            cluster_id,
            changed: self.observer.run.has_written,
        })
    }

    /// Finds the spec's clusters. One that appears after a launch whose answer was lost is taken to
    /// be that launch, unless it is the cluster that was to be replaced.
    async fn observe(&mut self) -> Result<OwnedClusters, Error> {
        let is_launch_in_doubt = self.launched.is_none() && self.attempts.any(Action::is_launch);
        if !is_launch_in_doubt {
            return self.observer.find(self.spec, Search::Known).await;
        }
        let owned = self.observer.find(self.spec, Search::WholeAccount).await?;
        if let Some(cluster) = &owned.current {
            let its_replacement = Action::Launch {
                replaces: Some(cluster.id.clone()),
            };
            if !self.attempts.contains(&its_replacement) {
                self.launched = Some(cluster.id.clone());
            }
        }
        Ok(owned)
    }

    /// Returns the id of this run's launch, if that is not the live cluster. Either it does not
    /// show yet, or it has ended.
    fn missing_launch(&self, owned: &OwnedClusters) -> Option<String> {
        let id = self.launched.as_ref()?;
        match &owned.current {
            Some(cluster) if cluster.id == *id => None,
            _ => Some(id.clone()),
        }
    }

    fn completed_all_steps(&self, ended: &Cluster) -> bool {
        let is_transient = self.spec.keep_job_flow_alive_when_no_steps == Some(false);
        is_transient && ended.reason.starts_with("ALL_STEPS_COMPLETED")
    }

    /// Gets ready to launch in the next subnet, or returns the failure if that cannot help.
    fn try_next_subnet(&mut self, ended: &Cluster) -> Result<(), Error> {
        let subnets = self.spec.subnets();
        let has_another = !self.spec.uses_fleets() && self.subnet_index + 1 < subnets.len();
        let blames_zone = ZONE_FAILURES
            .iter()
            .any(|phrase| ended.reason.contains(phrase));
        if !has_another || !blames_zone {
            return Err(Error::Failed {
                what: format!("cluster {}", ended.id),
                state: ended.state.clone(),
                reason: ended.reason.clone(),
            });
        }
        self.subnet_index += 1;
        self.launched = None;
        self.attempts.forget_launch();
        let subnet = &subnets[self.subnet_index];
        self.observer.run.report(&format!(
            "cluster {} failed, so trying {subnet}: {}",
            ended.id, ended.reason
        ));
        Ok(())
    }

    /// What had failed before this run gets one more try, through the plan. What fails during the
    /// run stops it.
    fn check_health(&mut self, cluster: &Cluster) -> Result<(), Error> {
        let failures = health::failures(cluster);
        let old_failures = self
            .old_failures
            .get_or_insert_with(|| match self.launched {
                Some(_) => Vec::new(),
                None => failures.clone(),
            });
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

    /// Makes the plan's next write, or waits for the cluster to change.
    async fn act_or_wait(&mut self, owned: &OwnedClusters) -> Result<Progress, Error> {
        let plan = self
            .reviewer
            .plan(&mut self.observer, self.spec, owned)
            .await?;
        if self.launched.is_some() && plan.launches_cluster() {
            return Err(Error::NoEffect(format!(
                "launch a cluster that fits the spec:\n{plan}"
            )));
        }
        self.authorize(&plan)?;
        if let Some(cluster) = &owned.current {
            if !cluster.is_up() && !plan.launches_cluster() {
                self.await_cluster_change(cluster).await?;
                return Ok(Progress::Continue);
            }
            let awaited = self.awaited_sets(cluster, &plan);
            if !awaited.is_empty() {
                self.await_node_change(cluster, &awaited).await?;
                return Ok(Progress::Continue);
            }
            if let Some(action) = plan.actions.first()
                && let Err(reverted) = self.check_not_reverted(cluster, action)
            {
                let reworded = action.with_blank_configurations().ok_or(reverted)?;
                self.check_not_reverted(cluster, &reworded)?;
                self.act(&plan, &reworded).await?;
                return Ok(Progress::Continue);
            }
        }
        let now = self.observer.run.elapsed();
        if plan.actions.is_empty()
            && let Some(fleet) = self.attempts.newly_reconfigured_fleet(now)
        {
            let what = format!("the reconfiguration of {fleet} to start");
            self.back_off(what).await?;
            return Ok(Progress::Continue);
        }
        let Some(action) = plan.actions.first().or(plan.afterwards.first()) else {
            return Ok(Progress::Done);
        };
        self.act(&plan, action).await?;
        Ok(Progress::Continue)
    }

    /// Returns the groups or fleets that the plan's next write, or the end of the run, waits for.
    fn awaited_sets<'c>(&self, cluster: &'c Cluster, plan: &Plan) -> Vec<&'c NodeSet> {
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

    /// Stops the run unless the whole plan can be carried out, and was approved.
    fn authorize(&mut self, plan: &Plan) -> Result<(), Error> {
        let approval = self
            .approval
            .get_or_insert_with(|| Approval::FirstPlan(plan.clone()));
        approval.check(plan, self.launched.as_deref())?;
        plan.check()
    }

    /// If configurations fail, EMR goes back to the old ones, and the plan asks for the same write
    /// again. To send it would only restart the applications once more.
    fn check_not_reverted(&mut self, cluster: &Cluster, action: &Action) -> Result<(), Error> {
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

    /// Makes one of a plan's writes, unless it ends a cluster whose steps must end first.
    async fn act(&mut self, plan: &Plan, action: &Action) -> Result<(), Error> {
        match action.endangered_cluster() {
            Some(cluster) if plan.awaits_steps_of(cluster) => self.await_step_change(cluster).await,
            // Such an action names its own cluster, which need not be the plan's.
            Some(cluster) => self.attempt(cluster, action).await,
            None => {
                self.attempt(plan.cluster_id().unwrap_or_default(), action)
                    .await
            }
        }
    }

    async fn finish(&mut self, owned: OwnedClusters) -> Result<Outcome, Error> {
        if let Some(cluster) = &owned.current {
            self.await_predecessor(cluster).await?;
            self.observer.read_steps(&cluster.id).await?;
        }
        Ok(Outcome {
            cluster_id: owned.current.map(|cluster| cluster.id),
            changed: self.observer.run.has_written,
        })
    }

    /// Makes one write, unless an earlier try of it may still show.
    async fn attempt(&mut self, cluster: &str, action: &Action) -> Result<(), Error> {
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
            Ok(Some(new_cluster)) => {
                self.observer.note_launch(&new_cluster);
                self.launched = Some(new_cluster);
                None
            }
            Ok(None) => None,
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
}
