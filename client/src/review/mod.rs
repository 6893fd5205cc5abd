//! Completes a plan with what only more reads can show: whether it can work, and what it costs.

mod launch;
mod replication;

use std::collections::BTreeMap;

use self::launch::LaunchCheck;
use crate::{
    error::Error,
    observe::{Inspection, Observer},
    observed::OwnedClusters,
    plan::{self, Plan},
    spec::Spec,
};

/// Plans for one spec during one run, and makes each check of the launch only once.
#[derive(Default)]
pub(crate) struct Reviewer {
    launch_check: Option<LaunchCheck>,
}

impl Reviewer {
    /// Returns the plan, with all that `apply` must know before it writes.
    pub(crate) async fn plan(
        &mut self,
        observer: &mut Observer<'_>,
        spec: &Spec,
        owned: &OwnedClusters,
    ) -> Result<Plan, Error> {
        let mut plan = plan::to_apply(spec, owned)?;
        if let Some(cluster) = &owned.current {
            plan.problems
                .extend(replication::problem(observer, spec, cluster, &plan).await?);
        }
        if is_launch_check_binding(spec, &plan) {
            let check = self.check_launch(observer, spec, owned).await?;
            plan.problems.extend(check.mistakes.iter().cloned());
        }
        // This read comes last, so that a step has the least time to arrive unseen.
        add_active_steps(observer, &mut plan).await?;
        Ok(plan)
    }

    /// Adds the notes that only a person needs.
    pub(crate) async fn explain(
        &mut self,
        observer: &mut Observer<'_>,
        spec: &Spec,
        owned: &OwnedClusters,
        plan: &mut Plan,
    ) -> Result<(), Error> {
        if owned.current.is_none() {
            plan.notes.extend(history(observer, spec).await?);
        }
        if plan.launches_cluster() {
            let check = self.check_launch(observer, spec, owned).await?;
            plan.notes
                .extend(check.notes(is_launch_check_binding(spec, plan)));
        }
        Ok(())
    }

    async fn check_launch(
        &mut self,
        observer: &mut Observer<'_>,
        spec: &Spec,
        owned: &OwnedClusters,
    ) -> Result<&LaunchCheck, Error> {
        let check = match self.launch_check.take() {
            Some(check) => check,
            None => launch::check(&mut observer.run, spec, owned.current.as_ref()).await?,
        };
        Ok(self.launch_check.insert(check))
    }
}

/// A replacement may wait hours for steps, or end the old cluster, before EMR sees its launch. So a
/// mistake that EMR's reads show stops it at once.
fn is_launch_check_binding(spec: &Spec, plan: &Plan) -> bool {
    plan.replaces_cluster() && !spec.lifecycle.leaves_launch_to_emr()
}

/// Reads the current cluster in full. If that is an unfinished replacement which no longer fits the
/// spec, it becomes a spare, and the cluster before it is current again.
pub(crate) async fn inspect(
    observer: &mut Observer<'_>,
    spec: &Spec,
    owned: &mut OwnedClusters,
) -> Result<Inspection, Error> {
    while let Some(cluster) = &mut owned.current {
        if observer.inspect(cluster, spec).await? == Inspection::ClusterGone {
            return Ok(Inspection::ClusterGone);
        }
        if owned.retired.is_none() || plan::can_keep(spec, cluster) {
            break;
        }
        owned.spares.extend(owned.current.take());
        owned.current = owned.retired.take();
    }
    Ok(Inspection::Complete)
}

/// Returns the plan that ends the spec's clusters.
pub(crate) async fn plan_destroy(
    observer: &mut Observer<'_>,
    spec: &Spec,
    owned: &OwnedClusters,
) -> Result<Plan, Error> {
    let mut plan = plan::to_destroy(spec, owned)?;
    add_active_steps(observer, &mut plan).await?;
    Ok(plan)
}

/// Lists the steps of each cluster that the plan terminates.
async fn add_active_steps(observer: &mut Observer<'_>, plan: &mut Plan) -> Result<(), Error> {
    let mut clusters = BTreeMap::new();
    for cluster_id in plan.terminated_clusters() {
        let steps = observer.active_steps(&cluster_id).await?;
        clusters.insert(cluster_id, steps);
    }
    plan.set_active_steps(clusters);
    Ok(())
}

/// Says why a spec has no cluster: what became of the last one, or of the one that it names.
async fn history(observer: &mut Observer<'_>, spec: &Spec) -> Result<Option<String>, Error> {
    let previous = Error::if_allowed(observer.find_previous(spec).await)?.flatten();
    if let Some(cluster) = previous {
        return Ok(Some(format!("The last one was {}.", cluster.status())));
    }
    let Some(id) = &spec.cluster_id else {
        return Ok(None);
    };
    let note = match Error::if_allowed(observer.describe(id).await)? {
        Some(Some(cluster)) => format!("`cluster_id` names {}.", cluster.status()),
        Some(None) => {
            format!("`cluster_id` names {id}, which this account and region do not have.")
        }
        None => return Ok(None),
    };
    Ok(Some(note))
}
