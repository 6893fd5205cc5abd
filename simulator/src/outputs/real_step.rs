//! A step that is to be run outside the core.

use std::collections::BTreeMap;

use crate::{
    cluster::{Cluster, steps::Step},
    id::{ClusterId, Scope, StepId},
    time::Time,
    wire::{Configuration, items},
    world::Command,
};

/// A step that has started, with all that is needed to run it.
#[derive(Debug, Clone)]
pub struct RealStep {
    /// The account and the region that it runs in.
    pub scope: Scope,
    /// Its cluster.
    pub cluster: ClusterId,
    /// Its id.
    pub id: StepId,
    /// Its name, its jar and its arguments.
    pub command: Command,
    pub(crate) started: Time,
    /// The variables that the cluster's `spark-env` exports.
    pub environment: BTreeMap<String, String>,
    /// The properties of the cluster's `spark-defaults`.
    pub spark_defaults: BTreeMap<String, String>,
}

impl RealStep {
    pub(super) fn new(cluster: &Cluster, step: &Step, scope: &Scope) -> Self {
        let configurations = &cluster.launch.reported.configurations;
        let mut environment = BTreeMap::new();
        for spark_env in classified(configurations, "spark-env") {
            environment.extend(properties(items(&spark_env.configurations), "export"));
        }
        Self {
            scope: scope.clone(),
            cluster: cluster.id,
            id: step.id(),
            command: step.command().clone(),
            started: step.started().unwrap_or(cluster.now()),
            environment,
            spark_defaults: properties(configurations, "spark-defaults"),
        }
    }
}

fn classified<'a>(all: &'a [Configuration], name: &str) -> impl Iterator<Item = &'a Configuration> {
    all.iter()
        .filter(move |one| one.classification.as_deref() == Some(name))
}

fn properties(all: &[Configuration], classification: &str) -> BTreeMap<String, String> {
    let maps = classified(all, classification).filter_map(|one| one.properties.clone());
    maps.flatten().collect()
}
