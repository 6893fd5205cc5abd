//! Reads a cluster's steps, and works out which it has had, although EMR drops old ones.

use std::collections::HashSet;

use aws_sdk_emr::{Client, types::StepState};

use super::Observer;
use crate::{
    error::Error,
    observed::{AddedStep, Cluster},
    sdk::response,
    spec::{Spec, Step, missing_steps, without_empty_members},
    step_record::StepRecord,
};

/// EMR starts to drop finished steps once it lists this many.
const STEPS_ALWAYS_LISTED: usize = 1000;

/// What one run knows of a cluster's steps.
#[derive(Default)]
pub(super) struct StepHistory {
    /// Every step that a read has shown, as it was last shown, the newest first.
    seen: Vec<AddedStep>,
    /// The spec's steps that EMR had dropped by the first read. It is `None` until then.
    dropped: Option<Vec<Step>>,
}

impl StepHistory {
    fn definitions(&self) -> Vec<Step> {
        let seen = self.seen.iter().map(|run| &run.definition);
        seen.chain(self.dropped.iter().flatten()).cloned().collect()
    }

    /// Returns the spec's steps that the cluster's record has, and that no read has shown.
    fn recorded_but_unseen(&self, cluster: &Cluster, spec: &Spec) -> Vec<Step> {
        let record = StepRecord::read(&cluster.spec.tags).unwrap_or_default();
        let mut unseen = missing_steps(&record.steps_of(spec), &self.definitions());
        // The record cannot tell two values of a secret apart, but a step that is still listed can.
        let ran_with_another_secret = |step: &Step| {
            let is_listed = self.seen.iter().any(|run| run.definition.name == step.name);
            is_listed && spec.secret_values.are_in(&without_empty_members(step))
        };
        unseen.retain(|step| !ran_with_another_secret(step));
        unseen
    }
}

impl Observer<'_> {
    /// Returns the steps that are running or pending, the oldest first.
    pub(crate) async fn active_steps(&mut self, id: &str) -> Result<Vec<AddedStep>, Error> {
        let states = vec![StepState::Pending, StepState::Running];
        let mut steps = self.list_steps(id, Some(states)).await?;
        steps.reverse();
        Ok(steps)
    }

    /// Reads a cluster's steps. It returns all that this run has seen, the newest first.
    pub(crate) async fn all_steps(&mut self, id: &str) -> Result<Vec<AddedStep>, Error> {
        let mut steps = self.list_steps(id, None).await?;
        let history = self.history(id);
        let listed: HashSet<&String> = steps.iter().map(|step| &step.id).collect();
        history.seen.retain(|step| !listed.contains(&step.id));
        steps.append(&mut history.seen);
        history.seen.clone_from(&steps);
        Ok(steps)
    }

    /// As [`Observer::all_steps`], and reports any that have failed.
    pub(crate) async fn read_steps(&mut self, id: &str) -> Result<Vec<AddedStep>, Error> {
        let steps = self.all_steps(id).await?;
        for step in steps.iter().filter(|step| step.state == "FAILED") {
            let name = &step.definition.name;
            self.run
                .report(&format!("step {name:?} of cluster {id} has FAILED"));
        }
        Ok(steps)
    }

    /// Gives a cluster the steps that it has had. They are read again only while one of the spec's
    /// is not among them.
    pub(super) async fn fill_in_steps(
        &mut self,
        cluster: &mut Cluster,
        spec: &Spec,
    ) -> Result<(), Error> {
        let id = &cluster.id;
        if !missing_steps(&spec.steps, &self.history(id).definitions()).is_empty() {
            self.read_steps(id).await?;
        }
        let history = self.history(id);
        if history.dropped.is_none() {
            history.dropped = Some(history.recorded_but_unseen(cluster, spec));
        }
        cluster.spec.steps = history.definitions();
        cluster.may_have_dropped_steps = history.seen.len() >= STEPS_ALWAYS_LISTED;
        Ok(())
    }

    fn history(&mut self, id: &str) -> &mut StepHistory {
        self.steps.entry(id.to_owned()).or_default()
    }

    /// Returns a cluster's steps, the newest first: all, or those in some states.
    async fn list_steps(
        &mut self,
        id: &str,
        states: Option<Vec<StepState>>,
    ) -> Result<Vec<AddedStep>, Error> {
        let list = |emr: &Client, marker| {
            emr.list_steps()
                .cluster_id(id)
                .set_step_states(states.clone())
                .set_marker(marker)
                .send()
        };
        let steps = self
            .run
            .read_all("ListSteps", list, |page| (page.steps, page.marker))
            .await?;
        Ok(steps.iter().map(response::step).collect())
    }
}
