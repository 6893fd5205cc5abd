//! What lies ahead in a region if nobody does anything more. The client checks ask for it.

use super::Region;
use crate::{
    cluster::{
        Cluster,
        index::ClusterIndex,
        timers::{ClusterChange, Transition},
    },
    wire::Named,
    world::World,
};

#[derive(Default)]
pub(crate) struct RegionForecast {
    /// The failures that lie ahead of the work under way.
    pub(crate) failures: Vec<Transition>,
    /// The id and state of each cluster that nothing will end.
    pub(crate) endless_clusters: Vec<(String, String)>,
    /// The ids of the steps whose end depends on one that really runs.
    pub(crate) undecided_steps: Vec<String>,
}

impl Region {
    pub(crate) fn forecast(&self, world: &World) -> RegionForecast {
        let mut forecast = RegionForecast::default();
        for (position, cluster) in self.clusters.iter().enumerate() {
            if cluster.state().is_gone() {
                continue;
            }
            let future = self.run_ahead(position.into(), world, &mut forecast.failures);
            if future.is_held() {
                let unfinished = future.steps.iter().filter(|step| step.is_active());
                let ids = unfinished.map(|step| step.id().to_string());
                forecast.undecided_steps.extend(ids);
            }
            if !future.state().is_gone() && !future.ends_by_itself() {
                let state = cluster.state().name().to_owned();
                forecast
                    .endless_clusters
                    .push((cluster.id.to_string(), state));
            }
        }
        forecast
    }

    /// Says where one of the simulator's own limits has made the region differ from AWS.
    pub(crate) fn limits_reached(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for cluster in self.clusters.iter() {
            if cluster.scaling.has_stopped_policy() {
                sentences.push(format!(
                    "a scaling policy of {} reached the limit of 1,000 activities, and stopped",
                    cluster.id
                ));
            }
        }
        if self.reporter.has_lost_events {
            sentences.push(format!(
                "the limit of 5,000 dropped EventBridge events of {} before they were read",
                self.scope.region
            ));
        }
        sentences
    }

    /// Returns a copy of a cluster that has done the work under way, and adds the failures that it
    /// met to `failures`.
    fn run_ahead(
        &self,
        index: ClusterIndex,
        world: &World,
        failures: &mut Vec<Transition>,
    ) -> Cluster {
        let elsewhere = self.clusters.usage_outside(index);
        let context = self.common.context(&self.scope, world, elsewhere);
        let mut future = self.clusters[index].clone();
        future.cancel_scheduled_events();
        while let Some(time) = future.next_time_while_working() {
            future.jump_to(time, &context);
            for timed in future.take_changes() {
                if let ClusterChange::Transition(transition) = timed.change
                    && transition.is_failure()
                {
                    failures.push(transition);
                }
            }
        }
        future
    }
}
