//! What a read can show of a cluster.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{
    cluster::Cluster,
    nodes::{NodeSet, Role, instance::Instance},
    step::Step,
    wire::InstanceState,
};

/// The filters of ListInstances. An empty list lets everything through.
#[derive(Default)]
pub(crate) struct InstanceFilter {
    pub(crate) set: Option<usize>,
    pub(crate) roles: Vec<Role>,
    pub(crate) states: Vec<InstanceState>,
}

impl InstanceFilter {
    fn sets<'a>(&self, cluster: &'a Cluster) -> impl Iterator<Item = &'a NodeSet> {
        let chosen = |at, set: &NodeSet| {
            self.set.is_none_or(|it| it == at)
                && (self.roles.is_empty() || self.roles.contains(&set.role))
        };
        cluster
            .sets
            .iter()
            .enumerate()
            .filter(move |(at, set)| chosen(*at, set))
            .map(|(_, set)| set)
    }

    pub(crate) fn apply<'a>(
        &self,
        cluster: &'a Cluster,
    ) -> impl Iterator<Item = (&'a NodeSet, &'a Instance)> {
        let all = self
            .sets(cluster)
            .flat_map(|set| set.instances.iter().map(move |instance| (set, instance)));
        all.filter(|(_, instance)| {
            self.states.is_empty() || self.states.contains(&instance.state())
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Watch<'a> {
    Cluster,
    NodeSets,
    Instances(&'a InstanceFilter),
    /// The steps at these places, or all.
    Steps(&'a [usize]),
    /// The session at this place, or all.
    Sessions(Option<usize>),
    Notebooks(Option<usize>),
    Ui(usize),
}

fn one_or_all<T>(items: &[T], at: Option<usize>) -> &[T] {
    at.map_or(items, |at| &items[at..=at])
}

fn steps<'a>(cluster: &'a Cluster, places: &'a [usize]) -> impl Iterator<Item = &'a Step> {
    cluster
        .steps
        .iter()
        .enumerate()
        .filter(|(at, _)| places.is_empty() || places.contains(at))
        .map(|(_, step)| step)
}

impl Watch<'_> {
    /// Whether what it shows is on its way somewhere, as against at rest.
    pub(super) fn is_moving(self, cluster: &Cluster) -> bool {
        match self {
            Self::Cluster => !cluster.state().is_up() && !cluster.state().has_ended(),
            Self::NodeSets => cluster
                .sets
                .iter()
                .any(|set| set.is_changing() || set.policy().is_some_and(|it| it.is_changing())),
            Self::Instances(filter) => filter.sets(cluster).any(NodeSet::is_changing),
            Self::Steps(places) => steps(cluster, places).any(Step::is_active),
            Self::Sessions(at) => one_or_all(&cluster.sessions, at)
                .iter()
                .any(|it| it.is_changing()),
            Self::Notebooks(at) => one_or_all(&cluster.notebooks, at)
                .iter()
                .any(|it| !it.has_ended()),
            Self::Ui(at) => cluster.uis[at].attached.is_none(),
        }
    }

    /// A digest of the states, reasons and counts that it shows. It is only ever compared with
    /// another.
    pub(super) fn sight(self, cluster: &Cluster) -> u64 {
        let seen = &mut DefaultHasher::new();
        match self {
            Self::Cluster => (cluster.state(), &cluster.reason.message).hash(seen),
            Self::NodeSets => {
                let policy = |set: &NodeSet| set.policy().map(|it| it.state());
                cluster.sets.iter().for_each(|set| {
                    (set.state(), set.target, set.running(), policy(set)).hash(seen)
                });
            }
            Self::Instances(filter) => filter
                .apply(cluster)
                .for_each(|(_, it)| (it.serial, it.state()).hash(seen)),
            Self::Steps(places) => steps(cluster, places).for_each(|step| step.state().hash(seen)),
            Self::Sessions(at) => one_or_all(&cluster.sessions, at)
                .iter()
                .for_each(|it| it.state().hash(seen)),
            Self::Notebooks(at) => one_or_all(&cluster.notebooks, at)
                .iter()
                .for_each(|it| it.state().hash(seen)),
            Self::Ui(at) => cluster.uis[at].attached.hash(seen),
        }
        seen.finish()
    }
}
