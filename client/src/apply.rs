//! The loop: observe, plan, make one write, and observe again.
//!
//! Nothing is carried from one run to the next, so a run can be killed anywhere. Within a run it
//! remembers its writes, because a read may not show one yet and an answer may be lost.

use std::time::Duration;

use crate::{
    Error, Outcome, REPLACES_TAG, Spec,
    observe::{Cluster, NodeSet, Sight, says_cluster_is_gone},
    plan::{self, Action},
    run::{Backoff, Failure, Run},
};

/// How long a write may take to show in reads. Until then it is not tried again.
const STALE_FOR: Duration = Duration::from_secs(12);
/// How long a new instance profile may take to reach EMR.
const IAM_LAG: Duration = Duration::from_secs(120);
const MAX_TRIES: u32 = 8;

struct Attempt {
    cluster: String,
    action: Action,
    at: Duration,
    /// Why it is not known to have taken effect.
    doubt: Option<Error>,
    tries: u32,
}

pub(crate) struct Loop<'a> {
    run: Run<'a>,
    spec: &'a Spec,
    attempts: Vec<Attempt>,
    /// The cluster that this run launched.
    launched: Option<String>,
    /// Which of the spec's subnets a launch of groups tries.
    subnet: usize,
    /// The groups, fleets and policies that had already failed when this run first looked.
    failed_before: Option<Vec<Error>>,
    patience: Backoff,
    changed: bool,
}

impl<'a> Loop<'a> {
    pub(crate) fn new(run: Run<'a>, spec: &'a Spec) -> Self {
        Self {
            run,
            spec,
            attempts: Vec::new(),
            launched: None,
            subnet: 0,
            failed_before: None,
            patience: Backoff::default(),
            changed: false,
        }
    }

    pub(crate) async fn apply(mut self) -> Result<Outcome, Error> {
        loop {
            let mut sight = self
                .run
                .find(self.spec, self.launch_is_in_doubt(), false)
                .await?;
            self.recognise_lost_launch(&sight);
            if let Some(id) = self
                .launched
                .clone()
                .filter(|id| sight.current.as_ref().is_none_or(|it| it.id != *id))
            {
                match sight.gone.iter().find(|it| it.id == id) {
                    Some(ended) if self.ran_its_course(ended) => {
                        return Ok(Outcome {
                            cluster_id: Some(id),
                            changed: true,
                        });
                    }
                    Some(ended) => self.try_next_subnet(ended)?,
                    None => self.run.pause(self.patience.next()).await?,
                }
                continue;
            }
            // What this run terminated must have ended before its successor starts, as both count
            // towards a quota.
            for ending in &sight.gone {
                if self.has_tried(|action| {
                    *action
                        == Action::Terminate {
                            cluster: ending.id.clone(),
                        }
                }) {
                    self.await_end(ending.clone()).await?;
                }
            }
            if let Some(cluster) = &mut sight.current {
                if self.launched.is_some() && !cluster.is_up() {
                    self.await_cluster_change(cluster).await?;
                    continue;
                }
                if !self.run.inspect(cluster, &self.spec.steps).await? {
                    self.run.pause(self.patience.next()).await?;
                    continue;
                }
                self.check_health(cluster)?;
            }
            if self.step(&sight).await? {
                self.await_predecessor(&sight).await?;
                if let Some(cluster) = &sight.current {
                    self.run.steps(&cluster.id).await?;
                }
                return Ok(Outcome {
                    cluster_id: sight.current.map(|it| it.id),
                    changed: self.changed,
                });
            }
        }
    }

    /// An earlier run may have been killed between terminating the old cluster and seeing it end.
    async fn await_predecessor(&mut self, sight: &Sight) -> Result<(), Error> {
        let Some(id) = sight
            .current
            .as_ref()
            .and_then(|it| it.spec.tags.get(REPLACES_TAG))
        else {
            return Ok(());
        };
        match self.run.describe(id).await?.filter(Cluster::is_gone) {
            Some(old) => self.await_end(old).await,
            None => Ok(()),
        }
    }

    /// Makes the next write, or waits for the next change. True if there is nothing left to do.
    async fn step(&mut self, sight: &Sight) -> Result<bool, Error> {
        let plan = plan::to_apply(self.spec, sight)?;
        if self.launched.is_some() && plan.launches_cluster() {
            return Err(Error::NoEffect(format!(
                "launch a cluster that fits the spec:\n{plan}"
            )));
        }
        let (next, id) = (plan.actions.first(), plan.cluster_id().unwrap_or_default());
        match &sight.current {
            Some(cluster) if !cluster.is_up() && !plan.launches_cluster() => {
                drop(self.await_cluster_change(cluster).await?)
            }
            Some(cluster)
                if next.is_none() && cluster.sets.iter().any(|set| !self.is_settled(set)) =>
            {
                self.await_node_change(cluster).await?;
            }
            _ => match next.or(plan.afterwards.first()) {
                Some(action) => self.attempt(id, action).await?,
                None => return Ok(true),
            },
        }
        Ok(false)
    }

    pub(crate) async fn destroy(mut self) -> Result<Outcome, Error> {
        let mut ending = Vec::new();
        loop {
            let mut sight = self.run.find(self.spec, false, true).await?;
            ending.append(&mut sight.gone);
            match plan::to_destroy(self.spec, &sight)?.actions.first() {
                Some(action) => self.attempt("", action).await?,
                None => break,
            }
        }
        let cluster_id = ending.first().map(|cluster| cluster.id.clone());
        for cluster in ending {
            self.await_end(cluster).await?;
        }
        Ok(Outcome {
            cluster_id,
            changed: self.changed,
        })
    }

    fn has_tried(&self, wanted: impl Fn(&Action) -> bool) -> bool {
        self.attempts.iter().any(|attempt| wanted(&attempt.action))
    }

    fn launch_is_in_doubt(&self) -> bool {
        self.launched.is_none() && self.has_tried(|action| matches!(action, Action::Launch { .. }))
    }

    /// A cluster that appears after a launch whose answer was lost is that launch.
    fn recognise_lost_launch(&mut self, sight: &Sight) {
        let Some(cluster) = sight.current.as_ref().filter(|_| self.launch_is_in_doubt()) else {
            return;
        };
        if !self.has_tried(|action| {
            *action
                == Action::Launch {
                    replaces: Some(cluster.id.clone()),
                }
        }) {
            self.launched = Some(cluster.id.clone());
        }
    }

    fn ran_its_course(&self, ended: &Cluster) -> bool {
        self.spec.keep_job_flow_alive_when_no_steps == Some(false)
            && ended.reason.starts_with("ALL_STEPS_COMPLETED")
    }

    fn try_next_subnet(&mut self, ended: &Cluster) -> Result<(), Error> {
        let signs = [
            "not supported in the requested availability zone",
            "out of capacity",
        ];
        let another = !self.spec.uses_fleets() && self.subnet + 1 < self.spec.subnets().len();
        if !another || !signs.iter().any(|sign| ended.reason.contains(sign)) {
            return Err(Error::Failed {
                what: format!("cluster {}", ended.id),
                state: ended.state.clone(),
                reason: ended.reason.clone(),
            });
        }
        (self.subnet, self.launched) = (self.subnet + 1, None);
        self.attempts
            .retain(|attempt| !matches!(attempt.action, Action::Launch { .. }));
        self.run.report(&format!(
            "cluster {} failed, so trying {}: {}",
            ended.id,
            self.spec.subnets()[self.subnet],
            ended.reason
        ));
        Ok(())
    }

    /// What had failed before this run gets one more try, through the plan. What fails during it
    /// stops it.
    fn check_health(&mut self, cluster: &Cluster) -> Result<(), Error> {
        let failures = failures(cluster);
        let earlier = self.failed_before.get_or_insert_with(|| {
            failures
                .iter()
                .filter(|_| self.launched.is_none())
                .map(|it| it.1.clone())
                .collect()
        });
        // Once it has been seen to recover, or has had its try, an old failure counts as a new one.
        let retried = |id: &str| {
            let mut settled = self
                .attempts
                .iter()
                .filter(|it| it.doubt.is_none() && self.run.elapsed() >= it.at + STALE_FOR);
            settled.any(
                |it| matches!(&it.action, Action::Resize { set, .. } | Action::Policy { group: set, .. } if set == id),
            )
        };
        earlier.retain(|old| {
            failures
                .iter()
                .any(|(id, failure)| failure == old && !retried(id))
        });
        failures
            .into_iter()
            .map(|(_, failure)| failure)
            .find(|failure| !earlier.contains(failure))
            .map_or(Ok(()), Err)
    }

    /// RUNNING is not enough: straight after a resize a group is still RUNNING, with its old count.
    fn is_settled(&self, set: &NodeSet) -> bool {
        let (nodes, (on_demand, spot)) = (&set.nodes, set.running);
        let (want_on_demand, want_spot) = nodes.target();
        let heaviest = nodes
            .instance_type_configs
            .iter()
            .filter_map(|it| it.weighted_capacity)
            .max()
            .unwrap_or(1);
        let meets = |have: i32, want: i32| (0..heaviest).contains(&have.saturating_sub(want));

        // A fleet whose first spot request timed out may have made it up on demand.
        let timeout = nodes
            .launch_specifications
            .as_ref()
            .and_then(|it| it.spot_specification.as_ref());
        let resized = self.has_tried(
            |it| matches!(it, Action::Resize { set: id, .. } | Action::Retype { fleet: id, .. } if *id == set.id),
        );
        let may_switch =
            !resized && timeout.is_some_and(|it| it.timeout_action == "SWITCH_TO_ON_DEMAND");
        let switched = if may_switch {
            want_spot.saturating_sub(spot).max(0)
        } else {
            0
        };

        let in_range = nodes
            .autoscaling_policy
            .as_ref()
            .is_none_or(|it| (it.min_capacity..=it.max_capacity).contains(&nodes.size()));
        let policy_at_rest = set
            .policy
            .as_ref()
            .is_none_or(|(state, _)| matches!(state.as_str(), "ATTACHED" | "DETACHED"));
        set.state == "RUNNING"
            && meets(on_demand, want_on_demand.saturating_add(switched))
            && meets(spot, want_spot - switched)
            && in_range
            && policy_at_rest
            && !set.reconfiguring
    }

    async fn attempt(&mut self, cluster: &str, action: &Action) -> Result<(), Error> {
        // A launch is the same launch even if the cluster that it was to replace has ended
        // meanwhile.
        let is_same = |it: &Attempt| match (&it.action, action) {
            (Action::Launch { .. }, Action::Launch { .. }) => true,
            _ => it.cluster == cluster && it.action == *action,
        };
        let earlier = self.attempts.iter().position(is_same);
        if let Some(attempt) = earlier.map(|at| &self.attempts[at]) {
            let (age, must_not_repeat) = (
                self.run.elapsed().saturating_sub(attempt.at),
                attempt.doubt.is_none() && !action.is_idempotent(),
            );
            if age
                < if must_not_repeat {
                    STALE_FOR * 10
                } else {
                    STALE_FOR
                }
            {
                return self
                    .run
                    .pause(self.patience.next().min(Duration::from_secs(2)))
                    .await;
            }
            if must_not_repeat || attempt.tries >= MAX_TRIES {
                return Err(attempt
                    .doubt
                    .clone()
                    .unwrap_or_else(|| Error::NoEffect(action.to_string())));
            }
        }

        self.run.report(&format!("asking EMR to {action}"));
        let doubt = match self.run.act(self.spec, cluster, action, self.subnet).await {
            Ok(launched) => {
                self.run.memory.ours.extend(launched.clone());
                self.launched = launched.or(self.launched.take());
                None
            }
            Err(Failure::Throttled) => return Ok(()),
            Err(Failure::Unsure(error)) => Some(error),
            // The cluster ended between the read and the write. The next look will show it.
            Err(Failure::Refused(error)) if says_cluster_is_gone(&error) => Some(error),
            Err(Failure::Refused(error)) if is_iam_lag(&error) && self.run.elapsed() < IAM_LAG => {
                self.run
                    .wait_for(format!("the instance profile, in case it is new ({error})"));
                return self.run.pause(self.patience.next()).await;
            }
            Err(Failure::Refused(error)) => return Err(error),
        };
        let tries = 1 + earlier.map_or(0, |at| self.attempts.swap_remove(at).tries);
        self.attempts.push(Attempt {
            cluster: cluster.to_owned(),
            action: action.clone(),
            at: self.run.elapsed(),
            doubt,
            tries,
        });
        (self.patience, self.changed) = (Backoff::default(), true);
        Ok(())
    }

    /// Gives the cluster once its state or reason is another.
    async fn await_cluster_change(&mut self, cluster: &Cluster) -> Result<Cluster, Error> {
        self.run.wait_for(cluster.status());
        let mut backoff = Backoff::default();
        loop {
            self.run.pause(backoff.next_poll()).await?;
            if let Some(now) = self
                .run
                .describe(&cluster.id)
                .await?
                .filter(|now| now.status() != cluster.status())
            {
                return Ok(now);
            }
        }
    }

    async fn await_end(&mut self, mut cluster: Cluster) -> Result<(), Error> {
        while !cluster.has_ended() {
            cluster = self.await_cluster_change(&cluster).await?;
        }
        self.run
            .report(&format!("cluster {} is {}", cluster.id, cluster.state));
        Ok(())
    }

    async fn await_node_change(&mut self, cluster: &Cluster) -> Result<(), Error> {
        let status = |set: &NodeSet| {
            let policy = set.policy.as_ref().map_or(String::new(), |(state, _)| {
                format!(" and its policy {state}")
            });
            format!(
                "{}, which is {} with {} of {} running{policy}",
                set.id,
                set.state,
                set.running.0 + set.running.1,
                set.nodes.size()
            )
        };
        self.run.wait_for(
            cluster
                .sets
                .iter()
                .filter(|set| !self.is_settled(set))
                .map(status)
                .collect::<Vec<_>>()
                .join("; "),
        );
        let mut backoff = Backoff::default();
        loop {
            self.run.pause(backoff.next_poll()).await?;
            if self.run.node_sets(cluster).await? != cluster.sets {
                return Ok(());
            }
        }
    }
}

/// Each with the id of its group or fleet.
fn failures(cluster: &Cluster) -> Vec<(&str, Error)> {
    let mut all = Vec::new();
    for set in &cluster.sets {
        let nodes = set.is_suspended().then(|| {
            (
                if cluster.fleets { "fleet" } else { "group" },
                (set.state.clone(), set.reason.clone()),
            )
        });
        let policy = set
            .policy
            .clone()
            .filter(|_| set.has_failed_policy())
            .map(|status| ("the scaling policy of", status));
        for (noun, (state, reason)) in nodes.into_iter().chain(policy) {
            all.push((
                set.id.as_str(),
                Error::Failed {
                    what: format!("{noun} {}", set.id),
                    state,
                    reason,
                },
            ));
        }
    }
    all
}

fn is_iam_lag(error: &Error) -> bool {
    let signs = [
        "Invalid InstanceProfile",
        "Failed to authorize instance profile",
    ];
    matches!(error, Error::Refused { message, .. } if signs.iter().any(|sign| message.contains(sign)))
}
