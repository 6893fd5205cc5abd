//! Finds the spec's cluster, and reads what it is like.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_emr::types::{ClusterState, StepState, StepSummary};

use crate::{
    Error, OWNER_TAG, REPLACES_TAG,
    plan::missing_steps,
    run::Run,
    sdk::response,
    spec::{AutoTermination, BootstrapAction, Capacity, Nodes, Spec, Step},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Master,
    Core,
    Task,
}

/// A group or fleet as it was read.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct NodeSet {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) state: String,
    pub(crate) reason: String,
    pub(crate) nodes: Nodes,
    pub(crate) running: Capacity,
    /// The state of its scaling policy, and the reason.
    pub(crate) policy: Option<(String, String)>,
    pub(crate) reconfiguring: bool,
}

impl NodeSet {
    /// AWS's guides call this one condition by both names.
    pub(crate) fn is_suspended(&self) -> bool {
        matches!(self.state.as_str(), "SUSPENDED" | "ARRESTED")
    }

    pub(crate) fn is_gone(&self) -> bool {
        matches!(
            self.state.as_str(),
            "TERMINATING" | "TERMINATED" | "SHUTTING_DOWN" | "ENDED"
        )
    }

    pub(crate) fn has_failed_policy(&self) -> bool {
        self.policy
            .as_ref()
            .is_some_and(|(state, _)| state == "FAILED")
    }
}

/// A cluster as it was read. States stay text, so that one which EMR adds later is not mistaken for
/// another.
#[derive(Debug, Clone)]
pub(crate) struct Cluster {
    pub(crate) id: String,
    pub(crate) state: String,
    pub(crate) reason: String,
    pub(crate) fleets: bool,
    /// Everything but its nodes.
    pub(crate) spec: Spec,
    pub(crate) sets: Vec<NodeSet>,
}

impl Cluster {
    pub(crate) fn is_up(&self) -> bool {
        matches!(self.state.as_str(), "RUNNING" | "WAITING")
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state.as_str(), "TERMINATED" | "TERMINATED_WITH_ERRORS")
    }

    /// Nothing but these three states means gone: to think so of any other would leak a cluster.
    pub(crate) fn is_gone(&self) -> bool {
        self.state == "TERMINATING" || self.has_ended()
    }

    pub(crate) fn owner(&self) -> Option<&String> {
        self.spec.tags.get(OWNER_TAG)
    }

    pub(crate) fn status(&self) -> String {
        let reason = if self.reason.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.reason)
        };
        format!("cluster {}, which is {}{reason}", self.id, self.state)
    }
}

/// The live clusters that are the spec's.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sight {
    pub(crate) current: Option<Cluster>,
    /// The one that `current` was made to replace.
    pub(crate) retired: Option<Cluster>,
    /// The spec's clusters that have been seen to be ending or ended.
    pub(crate) gone: Vec<Cluster>,
}

/// What a run has learnt that cannot change, and need not be read again.
#[derive(Default)]
pub(crate) struct Memory {
    /// The spec's clusters that were live when last read. While there is one, the account is not
    /// listed again.
    pub(crate) ours: BTreeSet<String>,
    /// Clusters that are someone else's, or gone.
    dismissed: BTreeSet<String>,
    bootstrap_actions: BTreeMap<String, Vec<BootstrapAction>>,
    steps: BTreeMap<String, Vec<Step>>,
}

impl Run<'_> {
    /// `None` if EMR does not know it, which just after a launch means not yet.
    pub(crate) async fn describe(&mut self, id: &str) -> Result<Option<Cluster>, Error> {
        match self
            .read("DescribeCluster", |emr| {
                emr.describe_cluster().cluster_id(id).send()
            })
            .await
        {
            Err(Error::Refused { code, message, .. })
                if code == "InvalidRequestException" && message.contains("is not valid") =>
            {
                Ok(None)
            }
            other => Ok(other?.cluster().map(response::cluster)),
        }
    }

    /// ListClusters shows no tags, so each live cluster is described, once in a run.
    pub(crate) async fn find(
        &mut self,
        spec: &Spec,
        relist: bool,
        with_ending: bool,
    ) -> Result<Sight, Error> {
        let mut candidates = self.memory.ours.clone();
        if relist || candidates.is_empty() {
            use ClusterState::*;
            let states: Vec<_> = [Starting, Bootstrapping, Running, Waiting]
                .into_iter()
                .chain(with_ending.then_some(Terminating))
                .collect();
            let list = |emr: &aws_sdk_emr::Client, marker| {
                emr.list_clusters()
                    .set_cluster_states(Some(states.clone()))
                    .set_marker(marker)
                    .send()
            };
            let listed = self
                .read_all("ListClusters", list, |page| (page.clusters, page.marker))
                .await?;
            candidates.extend(
                listed
                    .into_iter()
                    .filter_map(|it| it.id)
                    .filter(|id| !self.memory.dismissed.contains(id)),
            );
        }

        let (mut sight, mut live) = (Sight::default(), Vec::new());
        for id in candidates {
            let Some(cluster) = self.describe(&id).await? else {
                continue;
            };
            let adoptable = cluster.owner().is_none() && spec.cluster_id.as_ref() == Some(&id);
            let ours = adoptable || cluster.owner() == Some(&spec.owner_tag_value());
            if ours && !cluster.is_gone() {
                self.memory.ours.insert(id);
                live.push(cluster);
            } else {
                if ours {
                    self.steps(&id).await?;
                    sight.gone.push(cluster);
                }
                self.memory.ours.remove(&id);
                self.memory.dismissed.insert(id);
            }
        }
        (sight.current, sight.retired) = identify(spec, live)?;
        Ok(sight)
    }

    /// The reconciler does not wait for steps, but it tells of any failure that it comes across.
    pub(crate) async fn steps(&mut self, id: &str) -> Result<Vec<StepSummary>, Error> {
        let list = |emr: &aws_sdk_emr::Client, marker| {
            emr.list_steps().cluster_id(id).set_marker(marker).send()
        };
        let steps = self
            .read_all("ListSteps", list, |page| (page.steps, page.marker))
            .await?;
        for step in steps
            .iter()
            .filter(|it| it.status().and_then(|it| it.state()) == Some(&StepState::Failed))
        {
            self.report(&format!(
                "step {:?} of cluster {id} has FAILED",
                step.name().unwrap_or_default()
            ));
        }
        Ok(steps)
    }

    /// Reads the rest of a cluster. False if it turns out to have ended meanwhile.
    pub(crate) async fn inspect(
        &mut self,
        cluster: &mut Cluster,
        wanted_steps: &[Step],
    ) -> Result<bool, Error> {
        let id = &cluster.id.clone();
        if !self.memory.bootstrap_actions.contains_key(id) {
            let list = |emr: &aws_sdk_emr::Client, marker| {
                emr.list_bootstrap_actions()
                    .cluster_id(id)
                    .set_marker(marker)
                    .send()
            };
            let actions = self
                .read_all("ListBootstrapActions", list, |page| {
                    (page.bootstrap_actions, page.marker)
                })
                .await?;
            self.memory.bootstrap_actions.insert(
                id.clone(),
                actions.iter().map(response::bootstrap_action).collect(),
            );
        }
        if !missing_steps(
            wanted_steps,
            self.memory.steps.entry(id.clone()).or_default(),
        )
        .is_empty()
        {
            let steps = self.steps(id).await?;
            self.memory
                .steps
                .insert(id.clone(), steps.iter().map(response::step).collect());
        }
        cluster
            .spec
            .bootstrap_actions
            .clone_from(&self.memory.bootstrap_actions[id]);
        cluster.spec.steps.clone_from(&self.memory.steps[id]);

        let idle = self
            .read("GetAutoTerminationPolicy", |emr| {
                emr.get_auto_termination_policy().cluster_id(id).send()
            })
            .await;
        // Old releases and some regions have no such policy, and may say so with an error.
        let idle = match idle {
            Err(Error::Refused { code, .. })
                if code == "ValidationException" || code == "UnknownOperationException" =>
            {
                None
            }
            other => other?
                .auto_termination_policy
                .and_then(|policy| policy.idle_timeout),
        };
        cluster.spec.auto_termination_policy =
            idle.map(|idle_timeout| AutoTermination { idle_timeout });
        if cluster.spec.release() >= Some((5, 30)) {
            match self
                .read("GetManagedScalingPolicy", |emr| {
                    emr.get_managed_scaling_policy().cluster_id(id).send()
                })
                .await
            {
                Err(error) if says_cluster_is_gone(&error) => return Ok(false),
                other => {
                    cluster.spec.managed_scaling_policy = other?
                        .managed_scaling_policy()
                        .and_then(response::managed_scaling)
                }
            }
        }
        cluster.sets = self.node_sets(cluster).await?;
        Ok(!cluster.sets.iter().any(NodeSet::is_gone))
    }

    pub(crate) async fn node_sets(&mut self, cluster: &Cluster) -> Result<Vec<NodeSet>, Error> {
        let id = &cluster.id;
        let mut sets: Vec<NodeSet> = if cluster.fleets {
            let list = |emr: &aws_sdk_emr::Client, marker| {
                emr.list_instance_fleets()
                    .cluster_id(id)
                    .set_marker(marker)
                    .send()
            };
            self.read_all("ListInstanceFleets", list, |page| {
                (page.instance_fleets, page.marker)
            })
            .await?
            .iter()
            .map(response::fleet)
            .collect()
        } else {
            let list = |emr: &aws_sdk_emr::Client, marker| {
                emr.list_instance_groups()
                    .cluster_id(id)
                    .set_marker(marker)
                    .send()
            };
            let groups = self
                .read_all("ListInstanceGroups", list, |page| {
                    (page.instance_groups, page.marker)
                })
                .await?;
            groups
                .iter()
                .map(|group| response::group(group, id))
                .collect()
        };
        // AWS lists them in no fixed order, and a plan must not depend on it.
        sets.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(sets)
    }
}

pub(crate) fn says_cluster_is_gone(error: &Error) -> bool {
    let signs = [
        "may not be modified",
        "when the cluster is running or waiting",
        "on terminated clusters",
    ];
    matches!(error, Error::Refused { message, .. } if signs.iter().any(|sign| message.contains(sign)))
}

/// The current cluster, and the one that it replaces. Any other pair, or a renamed copy, is not
/// guessed at.
fn identify(
    spec: &Spec,
    mut live: Vec<Cluster>,
) -> Result<(Option<Cluster>, Option<Cluster>), Error> {
    let replaces = |new: &Cluster, old: &Cluster| new.spec.tags.get(REPLACES_TAG) == Some(&old.id);
    if matches!(&live[..], [new, old] if replaces(new, old)) {
        live.swap(0, 1);
    }
    let explained = live.len() < 2 || matches!(&live[..], [old, new] if replaces(new, old));
    if explained && live.iter().all(|cluster| cluster.spec.name == spec.name) {
        return Ok((live.pop(), live.pop()));
    }
    let clusters = live
        .iter()
        .map(|it| format!("{} (named `{}`, {})", it.id, it.spec.name, it.state))
        .collect();
    Err(Error::Ambiguous {
        name: spec.name.clone(),
        clusters,
    })
}
