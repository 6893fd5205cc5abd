use std::{collections::BTreeMap, sync::Arc, time::Duration};

use aws_sdk_emr::{Client, config::retry::RetryConfig};

use crate::{
    Error, Plan, Spec,
    apply::Loop,
    observe::{Cluster, Role},
    plan,
    run::{Backoff, Run},
};

/// Brings clusters to their specs.
#[derive(Clone)]
pub struct Reconciler {
    pub(crate) emr: Client,
    pub(crate) timeout: Duration,
    pub(crate) progress: Arc<dyn Fn(&str) + Send + Sync>,
}

/// What `apply` or `destroy` came to.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// `None` if there was nothing to destroy.
    pub cluster_id: Option<String>,
    /// Whether it wrote anything.
    pub changed: bool,
}

impl Reconciler {
    /// Uses the client's endpoint, credentials, clock and timer, but not its retries: the SDK would
    /// repeat a launch whose answer was lost, and so make a second cluster.
    pub fn new(emr: &Client) -> Self {
        let emr = Client::from_conf(
            emr.config()
                .to_builder()
                .retry_config(RetryConfig::disabled())
                .build(),
        );
        Self {
            emr,
            timeout: Duration::from_secs(90 * 60),
            progress: Arc::new(|_| {}),
        }
    }

    /// For one whole command. 90 minutes unless set.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// `report` gets a line whenever something is asked for, or is seen to change.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            progress: Arc::new(report),
            ..self
        }
    }

    /// What `apply` would do. It only reads.
    pub async fn plan(&self, spec: &Spec) -> Result<Plan, Error> {
        let (mut run, mut backoff) = (Run::new(self), Backoff::default());
        loop {
            let mut sight = run.find(spec, false, false).await?;
            let Some(cluster) = &mut sight.current else {
                return plan::to_apply(spec, &sight);
            };
            if run.inspect(cluster, &spec.steps).await? {
                return plan::to_apply(spec, &sight);
            }
            run.pause(backoff.next()).await?;
        }
    }

    /// What `destroy` would do. It only reads.
    pub async fn plan_destroy(&self, spec: &Spec) -> Result<Plan, Error> {
        plan::to_destroy(spec, &Run::new(self).find(spec, false, false).await?)
    }

    /// Returns when the plan is empty and every group or fleet has its count.
    pub async fn apply(&self, spec: &Spec) -> Result<Outcome, Error> {
        Box::pin(Loop::new(Run::new(self), spec).apply()).await
    }

    /// Returns when the cluster has ended.
    pub async fn destroy(&self, spec: &Spec) -> Result<Outcome, Error> {
        Box::pin(Loop::new(Run::new(self), spec).destroy()).await
    }

    /// A spec for a cluster that exists. Applying it only adds the reconciler's tag.
    pub async fn import(&self, cluster_id: &str) -> Result<Spec, Error> {
        let mut run = Run::new(self);
        let refuse =
            |why: &str| Error::Forbidden(format!("cluster {cluster_id} cannot be imported: {why}"));
        let mut cluster = run
            .describe(cluster_id)
            .await?
            .ok_or_else(|| refuse("this account and region have no such cluster"))?;
        if cluster.is_gone() || !run.inspect(&mut cluster, &[]).await? {
            return Err(refuse("it is ending or has ended"));
        }
        let spec = as_spec(cluster);
        spec.check().map_err(|(at, message)| {
            refuse(&format!("a spec cannot describe its {at}: {message}"))
        })?;
        Ok(spec)
    }
}

/// Steps are left out, since a replacement would run them again.
fn as_spec(cluster: Cluster) -> Spec {
    let mut spec = Spec {
        cluster_id: Some(cluster.id),
        task: BTreeMap::new(),
        ..cluster.spec
    };
    spec.tags
        .retain(|key, _| !key.starts_with("aws:") && !key.starts_with("emr-sim:"));
    spec.availability_zone.take_if(|_| spec.subnet_id.is_some());
    for set in cluster.sets {
        match set.role {
            Role::Master => spec.master = set.nodes,
            Role::Core => spec.core = Some(set.nodes),
            Role::Task if set.nodes.size() == 0 && set.nodes.autoscaling_policy.is_none() => {}
            Role::Task => {
                let usable = !set.name.is_empty() && !spec.task.contains_key(&set.name);
                spec.task
                    .insert(if usable { set.name } else { set.id }, set.nodes);
            }
        }
    }
    spec
}
