//! A step that is to be run outside the core.

use std::collections::BTreeMap;

use crate::{
    cluster::{Cluster, steps::Step},
    id::{AccountId, ClusterId, Scope, StepId},
    time::Time,
    wire::{Configuration, items},
    world::Command,
};

/// A step that has started, with all that is needed to run it.
#[derive(Debug, Clone)]
pub struct RealStep {
    pub(crate) scope: Scope,
    pub(crate) cluster: ClusterId,
    pub(crate) id: StepId,
    pub(crate) command: Command,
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

    /// Returns the step's id.
    pub fn id(&self) -> String {
        self.id.to_string()
    }

    /// Returns the step's name.
    pub fn name(&self) -> &str {
        &self.command.name
    }

    /// Returns the step's jar.
    pub fn jar(&self) -> &str {
        &self.command.program
    }

    /// Returns the id of the step's cluster.
    pub fn cluster_id(&self) -> String {
        self.cluster.to_string()
    }

    /// Returns the account that the step runs in.
    pub fn account(&self) -> AccountId {
        self.scope.account
    }

    /// Returns the region that the step runs in.
    pub fn region(&self) -> &str {
        &self.scope.region
    }

    /// Returns the step's arguments, of which the first is the program.
    pub fn args(&self) -> &[String] {
        &self.command.args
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
