//! Finds a spec's clusters, and reads what they are like.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_emr::{
    Client,
    types::{ClusterState, StepState},
};

use crate::{
    error::Error,
    observed::{Cluster, NodeSet, OwnedClusters},
    run::Run,
    sdk::response,
    spec::{AutoTermination, BootstrapAction, ReleaseNumber, Spec, Step, missing_steps},
};

/// Where to look for a spec's clusters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    /// Read the clusters that are known to be the spec's. List the account only if there is none.
    Known,
    /// List the account in any case, since it may hold a launch whose answer was lost.
    WholeAccount,
    /// As `Known`, but a listing also finds clusters that are terminating.
    KnownOrTerminating,
}

/// What came of reading a cluster in full.
#[must_use]
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Inspection {
    Complete,
    /// The cluster started to terminate while it was being read.
    ClusterGone,
}

/// Reads clusters during one run, and remembers what cannot change.
pub(crate) struct Observer<'a> {
    pub(crate) run: Run<'a>,
    /// The spec's clusters that were live when last read.
    owned: BTreeSet<String>,
    /// The clusters that are someone else's, or gone.
    dismissed: BTreeSet<String>,
    bootstrap_actions: BTreeMap<String, Vec<BootstrapAction>>,
    steps: BTreeMap<String, Vec<Step>>,
}

impl<'a> Observer<'a> {
    pub(crate) fn new(run: Run<'a>) -> Self {
        Self {
            run,
            owned: BTreeSet::new(),
            dismissed: BTreeSet::new(),
            bootstrap_actions: BTreeMap::new(),
            steps: BTreeMap::new(),
        }
    }

    pub(crate) fn note_launch(&mut self, id: &str) {
        self.owned.insert(id.to_owned());
    }

    /// Returns `None` if EMR does not know the cluster. Just after a launch, that means not yet.
    pub(crate) async fn describe(&mut self, id: &str) -> Result<Option<Cluster>, Error> {
        let describe = |emr: &Client| emr.describe_cluster().cluster_id(id).send();
        match self.run.read("DescribeCluster", describe).await {
            Ok(output) => Ok(output.cluster().map(response::cluster)),
            Err(error) if error.says_cluster_is_unknown() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// ListClusters shows no tags, so each live cluster of the account is described, once in a run.
    pub(crate) async fn find(
        &mut self,
        spec: &Spec,
        search: Search,
    ) -> Result<OwnedClusters, Error> {
        let mut candidates = self.owned.clone();
        if search == Search::WholeAccount || candidates.is_empty() {
            candidates.extend(self.list_unseen_clusters(search).await?);
        }

        let mut live = Vec::new();
        let mut gone = Vec::new();
        for id in candidates {
            let Some(cluster) = self.describe(&id).await? else {
                continue;
            };
            if !belongs_to(&cluster, spec) {
                self.dismiss(id);
            } else if cluster.is_gone() {
                self.read_steps(&id).await?;
                gone.push(cluster);
                self.dismiss(id);
            } else {
                live.push(cluster);
                self.owned.insert(id);
            }
        }
        identify(spec, live, gone)
    }

    async fn list_unseen_clusters(&mut self, search: Search) -> Result<Vec<String>, Error> {
        use ClusterState::*;
        let mut states = vec![Starting, Bootstrapping, Running, Waiting];
        if search == Search::KnownOrTerminating {
            states.push(Terminating);
        }
        let list = |emr: &Client, marker| {
            emr.list_clusters()
                .set_cluster_states(Some(states.clone()))
                .set_marker(marker)
                .send()
        };
        let summaries = self
            .run
            .read_all("ListClusters", list, |page| (page.clusters, page.marker))
            .await?;
        let ids = summaries.into_iter().filter_map(|summary| summary.id);
        Ok(ids.filter(|id| !self.dismissed.contains(id)).collect())
    }

    fn dismiss(&mut self, id: String) {
        self.owned.remove(&id);
        self.dismissed.insert(id);
    }

    /// Reads a cluster's steps. The reconciler does not wait for steps, but it reports any failure
    /// that it comes across.
    pub(crate) async fn read_steps(&mut self, id: &str) -> Result<Vec<Step>, Error> {
        let list = |emr: &Client, marker| emr.list_steps().cluster_id(id).set_marker(marker).send();
        let steps = self
            .run
            .read_all("ListSteps", list, |page| (page.steps, page.marker))
            .await?;
        for step in &steps {
            if step.status().and_then(|status| status.state()) == Some(&StepState::Failed) {
                let name = step.name().unwrap_or_default();
                self.run
                    .report(&format!("step {name:?} of cluster {id} has FAILED"));
            }
        }
        Ok(steps.iter().map(response::step).collect())
    }

    /// Fills in what DescribeCluster does not show: bootstrap actions, steps, policies and nodes.
    pub(crate) async fn inspect(
        &mut self,
        cluster: &mut Cluster,
        wanted_steps: &[Step],
    ) -> Result<Inspection, Error> {
        let id = cluster.id.clone();
        cluster.spec.bootstrap_actions = self.bootstrap_actions(&id).await?;
        cluster.spec.steps = self.steps_covering(&id, wanted_steps).await?;
        cluster.spec.auto_termination_policy = self.auto_termination(&id).await?;
        if cluster.spec.is_at_least(ReleaseNumber::MANAGED_SCALING) {
            let get = |emr: &Client| emr.get_managed_scaling_policy().cluster_id(&id).send();
            let output = match self.run.read("GetManagedScalingPolicy", get).await {
                Ok(output) => output,
                Err(error) if error.says_cluster_is_gone() => return Ok(Inspection::ClusterGone),
                Err(error) => return Err(error),
            };
            cluster.spec.managed_scaling_policy = output
                .managed_scaling_policy()
                .and_then(response::managed_scaling);
        }
        cluster.sets = self.node_sets(cluster).await?;
        if cluster.sets.iter().any(NodeSet::is_gone) {
            return Ok(Inspection::ClusterGone);
        }
        Ok(Inspection::Complete)
    }

    async fn bootstrap_actions(&mut self, id: &str) -> Result<Vec<BootstrapAction>, Error> {
        if let Some(known) = self.bootstrap_actions.get(id) {
            return Ok(known.clone());
        }
        let list = |emr: &Client, marker| {
            emr.list_bootstrap_actions()
                .cluster_id(id)
                .set_marker(marker)
                .send()
        };
        let commands = self
            .run
            .read_all("ListBootstrapActions", list, |page| {
                (page.bootstrap_actions, page.marker)
            })
            .await?;
        let actions: Vec<_> = commands.iter().map(response::bootstrap_action).collect();
        self.bootstrap_actions
            .insert(id.to_owned(), actions.clone());
        Ok(actions)
    }

    /// Returns a cluster's steps. They are read again only while some wanted step has not been
    /// seen.
    async fn steps_covering(&mut self, id: &str, wanted: &[Step]) -> Result<Vec<Step>, Error> {
        let known = self.steps.get(id).cloned().unwrap_or_default();
        if missing_steps(wanted, &known).is_empty() {
            return Ok(known);
        }
        let steps = self.read_steps(id).await?;
        self.steps.insert(id.to_owned(), steps.clone());
        Ok(steps)
    }

    async fn auto_termination(&mut self, id: &str) -> Result<Option<AutoTermination>, Error> {
        let get = |emr: &Client| emr.get_auto_termination_policy().cluster_id(id).send();
        match self.run.read("GetAutoTerminationPolicy", get).await {
            Ok(output) => {
                let timeout = output
                    .auto_termination_policy
                    .and_then(|policy| policy.idle_timeout);
                Ok(timeout.map(|idle_timeout| AutoTermination { idle_timeout }))
            }
            // Old releases and some regions have no such policy, and may say so with an error.
            Err(Error::Refused { code, .. })
                if code == "ValidationException" || code == "UnknownOperationException" =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn node_sets(&mut self, cluster: &Cluster) -> Result<Vec<NodeSet>, Error> {
        let id = &cluster.id;
        let mut sets: Vec<NodeSet> = if cluster.uses_fleets {
            let list = |emr: &Client, marker| {
                emr.list_instance_fleets()
                    .cluster_id(id)
                    .set_marker(marker)
                    .send()
            };
            let fleets = self
                .run
                .read_all("ListInstanceFleets", list, |page| {
                    (page.instance_fleets, page.marker)
                })
                .await?;
            fleets.iter().map(response::fleet).collect()
        } else {
            let list = |emr: &Client, marker| {
                emr.list_instance_groups()
                    .cluster_id(id)
                    .set_marker(marker)
                    .send()
            };
            let groups = self
                .run
                .read_all("ListInstanceGroups", list, |page| {
                    (page.instance_groups, page.marker)
                })
                .await?;
            groups
                .iter()
                .map(|group| response::group(group, id))
                .collect()
        };
        // AWS lists them in no fixed order, and a plan must not depend on the order.
        sets.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(sets)
    }
}

/// A cluster is the spec's if it has the spec's tag, or has no owner and is the one to adopt.
fn belongs_to(cluster: &Cluster, spec: &Spec) -> bool {
    match cluster.owner() {
        Some(owner) => *owner == spec.owner_tag_value(),
        None => spec.cluster_id.as_ref() == Some(&cluster.id),
    }
}

/// Tells the current cluster from the one that it replaces. Any other pair, or a renamed copy, is
/// not guessed at.
fn identify(spec: &Spec, live: Vec<Cluster>, gone: Vec<Cluster>) -> Result<OwnedClusters, Error> {
    let replaces = |new: &Cluster, old: &Cluster| new.predecessor() == Some(&old.id);
    let mut oldest_first = live;
    if let [first, second] = &oldest_first[..]
        && replaces(first, second)
    {
        oldest_first.reverse();
    }
    let is_explained = match &oldest_first[..] {
        [] | [_] => true,
        [old, new] => replaces(new, old),
        _ => false,
    };
    if is_explained
        && oldest_first
            .iter()
            .all(|cluster| cluster.spec.name == spec.name)
    {
        let current = oldest_first.pop();
        let retired = oldest_first.pop();
        return Ok(OwnedClusters {
            current,
            retired,
            gone,
        });
    }
    let describe = |cluster: &Cluster| {
        format!(
            "{} (named `{}`, {})",
            cluster.id, cluster.spec.name, cluster.state
        )
    };
    Err(Error::Ambiguous {
        name: spec.name.clone(),
        clusters: oldest_first.iter().map(describe).collect(),
    })
}
