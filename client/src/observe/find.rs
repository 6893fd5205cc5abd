//! Finds the clusters that belong to a spec.

use aws_sdk_emr::{
    Client,
    types::{ClusterState, ClusterSummary},
};

use super::Observer;
use crate::{
    error::Error,
    observed::{Cluster, OwnedClusters},
    spec::Spec,
};

/// The search for a spec's last cluster reads no more than this many pages of ended ones.
const MAX_PAGES_OF_HISTORY: usize = 10;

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

impl Observer<'_> {
    /// ListClusters shows no tags, so each live cluster of the account is described, once in a run.
    pub(crate) async fn find(
        &mut self,
        spec: &Spec,
        search: Search,
    ) -> Result<OwnedClusters, Error> {
        let mut listed = Vec::new();
        if search == Search::WholeAccount || self.owned.is_empty() {
            listed = self.list_new_clusters(search).await?;
        }
        let mut clusters = Vec::new();
        for id in self.owned.clone() {
            clusters.extend(self.describe(&id).await?);
        }
        for summary in &listed {
            clusters.extend(self.describe_listed(spec, summary).await?);
        }
        clusters.sort_by(|a, b| a.id.cmp(&b.id));

        let mut live = Vec::new();
        let mut gone = Vec::new();
        for cluster in clusters {
            let id = cluster.id.clone();
            if !belongs_to(&cluster, spec)? {
                if cluster.spec.name == spec.name && !cluster.is_gone() {
                    self.strangers.namesakes.insert(id.clone());
                }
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
        let (current, retired) = identify(spec, live)?;
        Ok(OwnedClusters {
            current,
            retired,
            gone,
            strangers: self.strangers.clone(),
        })
    }

    /// Lists the clusters that are not yet known to be the spec's, or someone else's.
    async fn list_new_clusters(&mut self, search: Search) -> Result<Vec<ClusterSummary>, Error> {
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
        let mut summaries = self
            .run
            .read_all("ListClusters", list, |page| (page.clusters, page.marker))
            .await?;
        summaries.retain(|summary| {
            let id = summary.id().unwrap_or_default();
            !self.dismissed.contains(id) && !self.owned.contains(id)
        });
        summaries.sort_by(|a, b| a.id.cmp(&b.id));
        summaries.dedup_by(|a, b| a.id == b.id);
        self.strangers.hidden_namesakes.clear();
        Ok(summaries)
    }

    /// IAM can deny single clusters to a caller. One of another name cannot be the spec's, so it is
    /// passed over.
    async fn describe_listed(
        &mut self,
        spec: &Spec,
        summary: &ClusterSummary,
    ) -> Result<Option<Cluster>, Error> {
        let id = summary.id().unwrap_or_default();
        match self.describe(id).await {
            Err(error) if error.is_access_denied() && spec.cluster_id.as_deref() != Some(id) => {
                if summary.name() == Some(&spec.name) {
                    self.strangers.hidden_namesakes.insert(id.to_owned());
                } else {
                    self.dismiss(id.to_owned());
                }
                Ok(None)
            }
            result => result,
        }
    }

    fn dismiss(&mut self, id: String) {
        self.owned.remove(&id);
        self.dismissed.insert(id);
    }

    /// Returns the newest of the spec's clusters that has ended or is ending.
    pub(crate) async fn find_previous(&mut self, spec: &Spec) -> Result<Option<Cluster>, Error> {
        for summary in self.list_ended_clusters().await? {
            if summary.name() == Some(&spec.name)
                && let Some(cluster) = self.describe(summary.id().unwrap_or_default()).await?
                && cluster.owner() == Some(&spec.owner_tag_value())
            {
                return Ok(Some(cluster));
            }
        }
        Ok(None)
    }

    /// Lists the newest clusters that have ended or are ending, the newest first.
    async fn list_ended_clusters(&mut self) -> Result<Vec<ClusterSummary>, Error> {
        use ClusterState::*;
        let mut summaries = Vec::new();
        let mut marker = None;
        for _ in 0..MAX_PAGES_OF_HISTORY {
            let list = |emr: &Client| {
                emr.list_clusters()
                    .set_cluster_states(Some(vec![Terminating, Terminated, TerminatedWithErrors]))
                    .set_marker(marker.clone())
                    .send()
            };
            let page = self.run.read("ListClusters", list).await?;
            summaries.extend(page.clusters.unwrap_or_default());
            marker = page.marker.filter(|marker| !marker.is_empty());
            if marker.is_none() {
                break;
            }
        }
        Ok(summaries)
    }
}

/// A cluster is the spec's if it has the spec's tag, or has no owner and is the one to adopt. It is
/// an error if `cluster_id` names a live cluster that cannot be the spec's.
fn belongs_to(cluster: &Cluster, spec: &Spec) -> Result<bool, Error> {
    let has_our_tag = cluster.owner() == Some(&spec.owner_tag_value());
    if has_our_tag || spec.cluster_id.as_ref() != Some(&cluster.id) {
        return Ok(has_our_tag);
    }
    let obstacle = match cluster.owner() {
        Some(owner) => format!("the spec `{owner}` owns"),
        None if cluster.spec.name != spec.name => format!("is named `{}`", cluster.spec.name),
        None => return Ok(true),
    };
    if cluster.is_gone() {
        return Ok(false);
    }
    Err(wrong_cluster_id(spec, cluster, &obstacle))
}

fn wrong_cluster_id(spec: &Spec, named: &Cluster, obstacle: &str) -> Error {
    Error::Forbidden(format!(
        "the `cluster_id` of `{}` is {}, which {obstacle}. Nothing was changed: correct \
         `cluster_id`, or take it out",
        spec.name, named.id
    ))
}

/// Returns the current cluster, and the one that it replaces. Any other pair, or a renamed copy, is
/// not guessed at.
fn identify(spec: &Spec, live: Vec<Cluster>) -> Result<(Option<Cluster>, Option<Cluster>), Error> {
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
    let has_our_name = |cluster: &Cluster| cluster.spec.name == spec.name;
    if is_explained && oldest_first.iter().all(has_our_name) {
        let current = oldest_first.pop();
        let retired = oldest_first.pop();
        return Ok((current, retired));
    }

    let is_untagged = |cluster: &&Cluster| cluster.owner().is_none();
    if let Some(named) = oldest_first.iter().find(is_untagged) {
        let obstacle = "is not the cluster that this spec already has";
        return Err(wrong_cluster_id(spec, named, obstacle));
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
