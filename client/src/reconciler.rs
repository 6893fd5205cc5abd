//! The reconciler's commands.

use std::{env, pin::Pin, sync::Arc, time::Duration};

use aws_sdk_emr::{Client, config::retry::RetryConfig};

use crate::{
    apply::{Reconciled, Reconciliation},
    destination::Destination,
    error::Error,
    import::{self, Import},
    observe::{Inspection, Observer, Search},
    plan::Plan,
    review::{self, Reviewer},
    run::{Backoff, Run, Settings},
    spec::{Secrets, Spec},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90 * 60);

/// A command that is under way.
///
/// An `async fn` is compiled again, with all that it awaits, in every crate that calls it. Behind
/// this box, the reconciler and the SDK's calls are compiled once.
type Work<'a, T> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send + 'a>>;

/// Brings clusters to their specs.
#[derive(Clone)]
pub struct Reconciler {
    settings: Settings,
    destination: Destination,
    needs_steps_to_complete: bool,
    cancels_steps: bool,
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
        let destination = Destination {
            account: None,
            region: emr.config().region().map(ToString::to_string),
        };
        Self {
            settings,
            destination,
            needs_steps_to_complete: false,
            cancels_steps: false,
        }
    }

    /// Says which account the client's credentials belong to, as STS gives it. Without this, a
    /// spec that pins its `account` is refused.
    #[must_use]
    pub fn account(mut self, id: impl Into<String>) -> Self {
        self.destination.account = Some(id.into());
        self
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

    /// Makes `apply` also wait for the spec's steps, and fail unless each of them completes.
    #[must_use]
    pub fn wait_for_steps(mut self, wait: bool) -> Self {
        self.needs_steps_to_complete = wait;
        self
    }

    /// Lets a cluster be terminated while it has steps, as `wait_for_steps: false` in a spec does.
    #[must_use]
    pub fn cancel_steps(mut self, cancel: bool) -> Self {
        self.cancels_steps = cancel;
        self
    }

    /// Returns what [`Reconciler::apply`] would do. It only reads.
    pub fn plan<'a>(&'a self, spec: &'a Spec) -> Work<'a, Plan> {
        masking_errors(spec, async move {
            let spec = &with_secrets(&self.admit(spec)?)?;
            let mut observer = self.observer(secrets_of(spec));
            let mut backoff = Backoff::default();
            loop {
                let mut owned = observer.find(spec, Search::Known).await?;
                if review::inspect(&mut observer, spec, &mut owned).await?
                    == Inspection::ClusterGone
                {
                    observer.run.pause(backoff.next()).await?;
                    continue;
                }
                let mut reviewer = Reviewer::default();
                let mut plan = Box::pin(reviewer.plan(&mut observer, spec, &owned)).await?;
                Box::pin(reviewer.explain(&mut observer, spec, &owned, &mut plan)).await?;
                plan.hide_secrets(&spec.secret_values);
                plan.destination = self.destination.clone();
                return Ok(plan);
            }
        })
    }

    /// Returns what [`Reconciler::destroy`] would do. It only reads.
    pub fn plan_destroy<'a>(&'a self, spec: &'a Spec) -> Work<'a, Plan> {
        masking_errors(spec, async move {
            let spec = &self.admit(spec)?;
            let mut observer = self.observer(secrets_of(spec));
            let owned = observer.find(spec, Search::Known).await?;
            let mut plan = review::plan_destroy(&mut observer, spec, &owned).await?;
            plan.hide_secrets(&secrets_of(spec));
            plan.destination = self.destination.clone();
            Ok(plan)
        })
    }

    /// Brings the cluster to its spec. It returns when the plan is empty and every group or fleet
    /// has its count. It terminates only the clusters that its first look gave it reason to, a
    /// replacement that fails, and the loser of a race with another run.
    pub async fn apply(&self, spec: &Spec) -> Result<Reconciled, Error> {
        self.start_apply(spec, None).await
    }

    /// As [`Reconciler::apply`], but stops with [`Error::NotApproved`] before it launches,
    /// terminates, cancels or removes anything that `plan` did not show.
    pub async fn apply_approved(&self, spec: &Spec, plan: &Plan) -> Result<Reconciled, Error> {
        self.start_apply(spec, Some(plan)).await
    }

    /// Terminates the spec's cluster, and returns when it has ended.
    pub async fn destroy(&self, spec: &Spec) -> Result<Reconciled, Error> {
        self.start_destroy(spec, None).await
    }

    /// As [`Reconciler::destroy`], but stops with [`Error::NotApproved`] before it terminates or
    /// cancels anything that `plan` did not show.
    pub async fn destroy_approved(&self, spec: &Spec, plan: &Plan) -> Result<Reconciled, Error> {
        self.start_destroy(spec, Some(plan)).await
    }

    /// Returns a spec for a cluster that exists or has ended, with notes on what it lacks.
    pub fn import<'a>(&'a self, cluster_id: &'a str) -> Work<'a, Import> {
        Box::pin(import::import(
            self.observer(Secrets::default()),
            cluster_id,
        ))
    }

    fn start_apply<'a>(&'a self, spec: &'a Spec, shown: Option<&'a Plan>) -> Work<'a, Reconciled> {
        masking_errors(spec, async move {
            let spec = with_secrets(&self.admit(spec)?)?;
            let run = Reconciliation::new(self.observer(secrets_of(&spec)), &spec, shown);
            run.apply(self.needs_steps_to_complete).await
        })
    }

    fn start_destroy<'a>(
        &'a self,
        spec: &'a Spec,
        shown: Option<&'a Plan>,
    ) -> Work<'a, Reconciled> {
        masking_errors(spec, async move {
            let spec = &self.admit(spec)?;
            let run = Reconciliation::new(self.observer(secrets_of(spec)), spec, shown);
            run.destroy().await
        })
    }

    /// Returns the spec as this reconciler carries it out, unless it is for another place.
    fn admit(&self, spec: &Spec) -> Result<Spec, Error> {
        self.destination.admit(spec)?;
        let mut spec = spec.clone();
        if self.cancels_steps {
            spec.lifecycle.wait_for_steps = Some(false);
        }
        Ok(spec)
    }

    /// Starts a run whose lines of progress do not show `secrets`.
    fn observer(&self, secrets: Secrets) -> Observer<'_> {
        Observer::new(Run::new(&self.settings, secrets))
    }
}

fn with_secrets(spec: &Spec) -> Result<Spec, Error> {
    spec.resolve_secrets(|name| env::var(name).ok())
}

fn secrets_of(spec: &Spec) -> Secrets {
    spec.secrets_that_are_set(|name| env::var(name).ok())
}

/// Boxes some work on a spec, and masks the secrets in its error.
fn masking_errors<'a, T>(
    spec: &'a Spec,
    work: impl Future<Output = Result<T, Error>> + Send + 'a,
) -> Work<'a, T> {
    Box::pin(async move {
        work.await
            .map_err(|error| secrets_of(spec).mask_error(error))
    })
}
