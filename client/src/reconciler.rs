//! The reconciler's commands.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use aws_sdk_emr::{Client, config::retry::RetryConfig};

use crate::{
    apply::{Outcome, Reconciliation},
    error::Error,
    observe::{Inspection, Observer, Search},
    observed::{Cluster, Role},
    plan::{self, Plan},
    run::{Backoff, Run, Settings},
    spec::{Spec, is_reserved_tag},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90 * 60);

/// Brings clusters to their specs.
#[derive(Clone)]
pub struct Reconciler {
    settings: Settings,
}

impl Reconciler {
    /// Makes a reconciler with the client's endpoint, credentials, clock and timer.
    ///
    /// It does not use the client's retries. The SDK would repeat a launch whose answer was lost,
    /// and so make a second cluster.
    pub fn new(emr: &Client) -> Self {
        let config = emr
            .config()
            .to_builder()
            .retry_config(RetryConfig::disabled())
            .build();
        let settings = Settings {
            emr: Client::from_conf(config),
            timeout: DEFAULT_TIMEOUT,
            progress: Arc::new(|_| {}),
        };
        Self { settings }
    }

    /// Sets the timeout of one whole command. The default is 90 minutes.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Calls `report` with a line whenever something is asked for, or is seen to change.
    #[must_use]
    pub fn on_progress(mut self, report: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.settings.progress = Arc::new(report);
        self
    }

    /// Returns what [`Reconciler::apply`] would do. It only reads.
    pub async fn plan(&self, spec: &Spec) -> Result<Plan, Error> {
        let mut observer = self.observer();
        let mut backoff = Backoff::default();
        loop {
            let mut owned = observer.find(spec, Search::Known).await?;
            if let Some(cluster) = &mut owned.current
                && observer.inspect(cluster, &spec.steps).await? == Inspection::ClusterGone
            {
                observer.run.pause(backoff.next()).await?;
                continue;
            }
            return plan::to_apply(spec, &owned);
        }
    }

    /// Returns what [`Reconciler::destroy`] would do. It only reads.
    pub async fn plan_destroy(&self, spec: &Spec) -> Result<Plan, Error> {
        let owned = self.observer().find(spec, Search::Known).await?;
        plan::to_destroy(spec, &owned)
    }

    /// Brings the cluster to its spec. It returns when the plan is empty and every group or fleet
    /// has its count.
    pub async fn apply(&self, spec: &Spec) -> Result<Outcome, Error> {
        Box::pin(Reconciliation::new(self.observer(), spec).apply()).await
    }

    /// Terminates the spec's cluster, and returns when it has ended.
    pub async fn destroy(&self, spec: &Spec) -> Result<Outcome, Error> {
        Box::pin(Reconciliation::new(self.observer(), spec).destroy()).await
    }

    /// Returns a spec for a cluster that exists. Applying it only adds the reconciler's tag.
    pub async fn import(&self, cluster_id: &str) -> Result<Spec, Error> {
        let refuse = |why: &str| {
            Err(Error::Forbidden(format!(
                "cluster {cluster_id} cannot be imported: {why}"
            )))
        };
        let mut observer = self.observer();
        let Some(mut cluster) = observer.describe(cluster_id).await? else {
            return refuse("this account and region have no such cluster");
        };
        if cluster.is_gone()
            || observer.inspect(&mut cluster, &[]).await? == Inspection::ClusterGone
        {
            return refuse("it is ending or has ended");
        }
        let spec = spec_of(cluster);
        if let Err((path, message)) = spec.check() {
            return refuse(&format!("a spec cannot describe its {path}: {message}"));
        }
        Ok(spec)
    }

    fn observer(&self) -> Observer<'_> {
        Observer::new(Run::new(&self.settings))
    }
}

/// Describes a cluster as a spec. Its steps are not read, since a replacement would run them again.
fn spec_of(cluster: Cluster) -> Spec {
    let mut spec = Spec {
        cluster_id: Some(cluster.id),
        task: BTreeMap::new(),
        ..cluster.spec
    };
    spec.tags.retain(|key, _| !is_reserved_tag(key));
    if spec.subnet_id.is_some() {
        spec.availability_zone = None;
    }
    for set in cluster.sets {
        let is_drained = set.nodes.size() == 0 && set.nodes.autoscaling_policy.is_none();
        match set.role {
            Role::Master => spec.master = set.nodes,
            Role::Core => spec.core = Some(set.nodes),
            Role::Task if is_drained => {}
            Role::Task => {
                let has_own_name = !set.name.is_empty() && !spec.task.contains_key(&set.name);
                let key = if has_own_name { set.name } else { set.id };
                spec.task.insert(key, set.nodes);
            }
        }
    }
    spec
}
