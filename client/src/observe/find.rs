//! Finds the clusters that belong to a spec.

use aws_sdk_emr::{
    Client,
    types::{ClusterState, ClusterSummary},
};

use super::{
    Observer,
    identify::{belongs_to, identify},
};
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
    /// List the account in any case. It may hold a launch whose answer was lost, or another run's.
    WholeAccount,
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
            listed = self.list_new_clusters(spec).await?;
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
        for cluster in clusters {
            let id = cluster.id.clone();
            if !belongs_to(&cluster, spec)? {
                if cluster.spec.name == spec.name && !cluster.is_gone() {
                    self.strangers.namesakes.insert(id.clone());
                }
                self.dismiss(id);
            } else if cluster.is_gone() {
                self.read_steps(&id).await?;
                self.gone.push(cluster);
                self.dismiss(id);
            } else {
                live.push(cluster);
                self.owned.insert(id);
            }
        }
        Ok(OwnedClusters {
            gone: self.gone.clone(),
            strangers: self.strangers.clone(),
            ..identify(spec, live, &self.launched)?
        })
    }

    /// Lists the clusters that are not yet known to be the spec's, or someone else's. One that is
    /// terminating matters only if it has the spec's name.
    async fn list_new_clusters(&mut self, spec: &Spec) -> Result<Vec<ClusterSummary>, Error> {
        use ClusterState::*;
        let states = vec![Starting, Bootstrapping, Running, Waiting, Terminating];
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
            let is_new = !self.dismissed.contains(id) && !self.owned.contains(id);
            is_new && (!is_terminating(summary) || summary.name() == Some(&spec.name))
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
                if summary.name() == Some(&spec.name) && !is_terminating(summary) {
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

    /// Lists clusters that have ended or are ending, the newest first.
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
        // EMR documents its list as unsorted.
        summaries.sort_by_key(|summary| {
            let timeline = summary.status().and_then(|status| status.timeline());
            std::cmp::Reverse(timeline.and_then(|timeline| timeline.creation_date_time))
        });
        Ok(summaries)
    }
}

fn is_terminating(summary: &ClusterSummary) -> bool {
    let state = summary.status().and_then(|status| status.state());
    state == Some(&ClusterState::Terminating)
}
