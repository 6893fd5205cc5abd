//! A region as the page needs it: what is there now, whatever the journal has dropped.

use super::Region;
use crate::{
    cluster::Cluster,
    journal::{ClusterOverview, Header, SentEvent, StoredEntry},
    time::Time,
};

impl Region {
    /// Describes each cluster at the account's time `now`, oldest first.
    pub(crate) fn overview(&self, now: Time) -> impl Iterator<Item = ClusterOverview> {
        let clusters = self.clusters.iter();
        clusters.map(move |cluster| self.overview_of(cluster, now))
    }

    fn overview_of(&self, cluster: &Cluster, now: Time) -> ClusterOverview {
        let mut states = Vec::new();
        for (time, transition) in cluster.present_states() {
            let header = Header::in_region(&self.scope, time, Some(cluster.id));
            states.push(StoredEntry::outside_journal(header, transition));
        }
        let sets = cluster.nodes.iter();
        ClusterOverview {
            created: cluster.created(),
            now: cluster.time_at(now),
            states,
            roles: sets
                .map(|set| (set.id().to_string(), set.role().name()))
                .collect(),
        }
    }

    /// Returns the events that the region still keeps, oldest first.
    pub(crate) fn sent_events(&self) -> impl Iterator<Item = SentEvent> {
        self.reporter.events().map(|event| SentEvent {
            resource: event.resource.kind(),
            id: event.resource.id(),
            state: event.state.name(),
            time: event.time,
            detail_type: event.detail_type,
            detail: event.detail.clone(),
        })
    }
}
