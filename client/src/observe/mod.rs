//! Finds a spec's clusters, and reads what they are like.

mod find;
mod identify;
mod steps;

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_emr::{
    Client,
    types::{Instance, InstanceState, MarketType},
};

pub(crate) use self::find::Search;
use self::steps::StepHistory;
use crate::{
    error::Error,
    observed::{Cluster, NodeSet, Strangers},
    run::Run,
    sdk::response,
    spec::{AutoTermination, BootstrapAction, Capacity, ReleaseNumber, Spec},
};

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
    /// The spec's clusters that are gone, each as it was last read.
    gone: Vec<Cluster>,
    /// The clusters that this run is known to have launched.
    launched: BTreeSet<String>,
    strangers: Strangers,
    bootstrap_actions: BTreeMap<String, Vec<BootstrapAction>>,
    steps: BTreeMap<String, StepHistory>,
}

impl<'a> Observer<'a> {
    pub(crate) fn new(run: Run<'a>) -> Self {
        Self {
            run,
            owned: BTreeSet::new(),
            dismissed: BTreeSet::new(),
            gone: Vec::new(),
            launched: BTreeSet::new(),
            strangers: Strangers::default(),
            bootstrap_actions: BTreeMap::new(),
            steps: BTreeMap::new(),
        }
    }

    pub(crate) fn note_launch(&mut self, id: &str) {
        self.owned.insert(id.to_owned());
        self.launched.insert(id.to_owned());
    }

    /// Returns whether EMR has answered one of this run's launches with this id.
    pub(crate) fn has_launched(&self, id: &str) -> bool {
        self.launched.contains(id)
    }

    /// Returns the spec's clusters that were terminating when they were last read.
    pub(crate) fn terminating(&self) -> Vec<Cluster> {
        let unfinished = self.gone.iter().filter(|cluster| !cluster.has_ended());
        unfinished.cloned().collect()
    }

    pub(crate) fn note_end(&mut self, ended: Cluster) {
        if let Some(known) = self.gone.iter_mut().find(|known| known.id == ended.id) {
            *known = ended;
        }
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

    /// Fills in what DescribeCluster does not show: bootstrap actions, steps, policies and nodes.
    /// The steps are read only if `spec` has some.
    pub(crate) async fn inspect(
        &mut self,
        cluster: &mut Cluster,
        spec: &Spec,
    ) -> Result<Inspection, Error> {
        let id = cluster.id.clone();
        cluster.spec.bootstrap_actions = self.bootstrap_actions(&id).await?;
        self.fill_in_steps(cluster, spec).await?;
        cluster.spec.auto_termination_policy = self.auto_termination(&id).await?;
        if cluster.spec.is_at_least(ReleaseNumber::MANAGED_SCALING) {
            let get = |emr: &Client| emr.get_managed_scaling_policy().cluster_id(&id).send();
            match self.run.read("GetManagedScalingPolicy", get).await {
                Ok(output) => {
                    let policy = output.managed_scaling_policy();
                    cluster.spec.managed_scaling_policy =
                        policy.and_then(response::managed_scaling);
                }
                // What else there is of a cluster that had already ended can still be read.
                Err(error) if error.says_cluster_is_gone() && cluster.is_gone() => {}
                Err(error) if error.says_cluster_is_gone() => return Ok(Inspection::ClusterGone),
                Err(error) => return Err(error),
            }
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
            Err(error) if error.says_cluster_is_gone() => Ok(None),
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
        for set in &mut sets {
            if cluster.uses_fleets && set.state == "RUNNING" && set.is_over_target() {
                set.instance_counts = Error::if_allowed(self.count_instances(id, set).await)?;
            }
        }
        Ok(sets)
    }

    /// Counts a fleet's running instances in each market.
    async fn count_instances(&mut self, id: &str, fleet: &NodeSet) -> Result<Capacity, Error> {
        let list = |emr: &Client, marker| {
            emr.list_instances()
                .cluster_id(id)
                .instance_fleet_id(&fleet.id)
                .instance_states(InstanceState::Running)
                .set_marker(marker)
                .send()
        };
        let instances = self
            .run
            .read_all("ListInstances", list, |page| (page.instances, page.marker))
            .await?;
        let mut counts = Capacity::default();
        for instance in instances {
            match instance.market() {
                Some(MarketType::Spot) => counts.spot += 1,
                _ => counts.on_demand += 1,
            }
        }
        Ok(counts)
    }

    /// Counts the instances that a group had when its cluster came up. EMR forgets an instance 30
    /// days after its end, so the count can be too low.
    pub(crate) async fn count_at_launch(
        &mut self,
        cluster: &Cluster,
        group: &NodeSet,
    ) -> Result<usize, Error> {
        let Some(ready) = cluster.ready else {
            return Ok(0);
        };
        let list = |emr: &Client, marker| {
            emr.list_instances()
                .cluster_id(&cluster.id)
                .instance_group_id(&group.id)
                .set_marker(marker)
                .send()
        };
        let instances = self
            .run
            .read_all("ListInstances", list, |page| (page.instances, page.marker))
            .await?;
        let was_there = |instance: &&Instance| {
            let timeline = instance.status().and_then(|status| status.timeline());
            timeline.is_some_and(|timeline| {
                let had_started = timeline.creation_date_time.is_some_and(|time| time < ready);
                had_started && timeline.end_date_time.is_none_or(|time| time > ready)
            })
        };
        Ok(instances.iter().filter(was_there).count())
    }
}
