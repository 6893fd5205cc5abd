//! A cluster as DescribeCluster and ListClusters show it.

use super::{Cluster, Stage};
use crate::{
    nodes::{Role, instance::Instance},
    time::minutes,
    wire,
};

impl Cluster {
    /// The master whose name the cluster gives.
    pub(crate) fn master(&self) -> Option<&Instance> {
        let masters = &self.set(Role::Master)?.instances;
        masters
            .iter()
            .find(|it| it.has_machine())
            .or(masters.first())
    }

    pub(crate) fn arn(&self) -> Option<String> {
        self.launch.described.cluster_arn.clone()
    }

    pub(crate) fn describe(&self, region: &str) -> wire::Cluster {
        let master = self.master().filter(|_| self.stage >= Stage::Configuring);
        let settings = &self.settings;
        wire::Cluster {
            status: Some(self.status_view()),
            auto_terminate: Some(!settings.keep_alive),
            termination_protected: Some(settings.protected),
            unhealthy_node_replacement: Some(settings.replace_unhealthy),
            visible_to_all_users: Some(settings.visible),
            step_concurrency_level: Some(settings.concurrency),
            extended_support: settings.extended_support,
            tags: Some(settings.tags.view()),
            normalized_instance_hours: Some(self.normalized_hours()),
            master_public_dns_name: master.map(|it| it.host_name(!self.launch.private, region)),
            ..self.launch.described.clone()
        }
    }

    pub(crate) fn summary(&self) -> wire::ClusterSummary {
        wire::ClusterSummary {
            id: self.launch.described.id.clone(),
            name: self.launch.described.name.clone(),
            status: Some(self.status_view()),
            normalized_instance_hours: Some(self.normalized_hours()),
            cluster_arn: self.arn(),
            outpost_arn: None,
        }
    }

    fn status_view(&self) -> wire::ClusterStatus {
        let message = self.reason.message.as_deref().map(str::to_owned);
        wire::ClusterStatus {
            state: Some(self.state()),
            state_change_reason: Some(wire::ClusterStateChangeReason {
                code: self.reason.code,
                message,
            }),
            timeline: Some(wire::ClusterTimeline {
                creation_date_time: Some(self.status.created),
                ready_date_time: self.ready,
                end_date_time: self.state().has_ended().then_some(self.status.changed),
            }),
            error_details: self
                .reason
                .detail
                .as_deref()
                .map(|detail| vec![detail.clone()]),
        }
    }

    /// Each started hour of each instance that ran. AWS's figure lags, and is 0 on a cluster that
    /// is just up.
    fn normalized_hours(&self) -> i32 {
        let hours = self
            .sets
            .iter()
            .flat_map(|set| &set.instances)
            .filter(|it| it.ready.is_some())
            .map(|it| {
                let age = it.ended().unwrap_or(self.now()).since(it.status.created);
                let counted = it.ended().is_some() || age >= minutes(15);
                u64::from(counted)
                    * age.as_secs().div_ceil(3600).max(1)
                    * u64::from(it.kind.normalization_factor())
            });
        i32::try_from(hours.fold(0, u64::saturating_add)).unwrap_or(i32::MAX)
    }
}
