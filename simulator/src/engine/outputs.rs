//! What the simulator has done outside itself: its outputs, and the steps that really run.

use super::Simulator;
use crate::{
    cluster::{Cluster, steps::Step},
    id::{AccountId, Scope, StepId},
    journal::{Header, JournalReader, RealStepRun, Record, StoredEntry},
    outputs::{Output, RealStep},
    protocol::message::DEFAULT_REGION,
    world::StepResult,
};

impl<R: JournalReader> Simulator<R> {
    /// Hands over all that is to be done outside by now, in order.
    pub fn poll_outputs(&mut self) -> Vec<(Scope, Output)> {
        let mut due = Vec::new();
        for id in self.agenda.due_by(self.time.now()) {
            self.with_account(id, |account, _, now| {
                for region in account.regions.values_mut() {
                    let outputs = region.take_outputs(now).into_iter();
                    due.extend(outputs.map(|output| (region.scope.clone(), output)));
                }
            });
        }

        let mut all = self.take_buckets();
        for step in std::mem::take(&mut self.real_steps) {
            if self.is_running(&step) {
                self.real_steps.push(step);
            } else {
                self.note_if_cut_short(&step);
                all.push((step.scope, Output::StopStep(step.id)));
            }
        }
        for (scope, output) in due {
            if let Output::RunStep(step) = &output {
                // It may have been cancelled, or its cluster ended, in the jump that started it.
                if !self.is_running(step) {
                    self.note_if_cut_short(step);
                    continue;
                }
                self.real_steps.push(step.clone());
            }
            all.push((scope, output));
        }
        all
    }

    /// Has the `buckets` of an account's world made or, given `None`, those of every account's.
    pub(super) fn await_buckets(&mut self, account: Option<AccountId>) {
        let existing = self.existing_accounts(account);
        self.awaiting_buckets.extend(existing);
        // A client may go straight to the companion, before it has an account here.
        self.awaiting_buckets
            .insert(account.unwrap_or(self.default_account));
    }

    fn take_buckets(&mut self) -> Vec<(Scope, Output)> {
        let region = self.home_region.as_deref().unwrap_or(DEFAULT_REGION);
        let mut all = Vec::new();
        for account in std::mem::take(&mut self.awaiting_buckets) {
            for name in &self.world_of(account).buckets {
                let region = region.into();
                all.push((Scope { account, region }, Output::Bucket(name.clone())));
            }
        }
        all
    }

    /// Hands over what could not be done as the user asked, each as a message.
    pub fn poll_problems(&mut self) -> Vec<String> {
        let accounts = self.accounts.values_mut();
        accounts
            .flat_map(|account| account.problems.drain(..))
            .collect()
    }

    /// Hands over the journal's new entries that name the cause of a refusal or a failure.
    pub fn poll_whys(&mut self) -> Vec<StoredEntry> {
        self.log.take_unpolled_whys()
    }

    pub(super) fn finish_real_step(&mut self, id: StepId, result: StepResult) {
        let step = self.real_steps.iter().find(|step| step.id == id).cloned();
        let Some(step) = step.filter(|step| self.is_running(step)) else {
            return;
        };
        // An event that is due by now may end the step first.
        self.catch_up(step.scope.account);
        if !self.is_running(&step) {
            return;
        }
        self.note_end_of_run(&step, Some(result.exit_code));
        let clock = self.time.clock;
        self.with_account(step.scope.account, |account, log, now| {
            let world = account.active.world.clone();
            let region = account.region(&step.scope.region);
            let Some(index) = region.clusters.find(&step.cluster.to_string()) else {
                return;
            };
            region.change_cluster(index, now, &world, |cluster, _| {
                cluster.finish_real_step(id, result);
            });
            // This ends the step, which makes its logs.
            account.follow_changes(clock, now, log);
            let region = account.region(&step.scope.region);
            let kept_bytes = region.update_cluster(index, now, &world, |cluster, _| {
                cluster.steps.shorten_output(id)
            });
            account.request_bytes += kept_bytes;
        });
    }

    /// Journals the end of a real step, unless it was given a result.
    pub(super) fn note_if_cut_short(&mut self, step: &RealStep) {
        if self.step_of(step).and_then(Step::outcome).is_none() {
            self.note_end_of_run(step, None);
        }
    }

    /// Journals how a real step ended, which is all that a replay needs of it.
    fn note_end_of_run(&mut self, step: &RealStep, exit_code: Option<u8>) {
        let Some(cluster) = self.cluster_of(step) else {
            return;
        };
        let time = cluster.time_at(self.now(step.scope.account));
        let run = RealStepRun {
            step: step.id.to_string(),
            name: step.command.name.clone(),
            started: step.started,
            exit_code,
        };
        let header = Header::in_region(&step.scope, time, Some(step.cluster));
        self.log.push(header, Record::RealStepRun(Box::new(run)));
    }

    /// Returns whether a real step is still wanted. It is not once its account has been reset.
    fn is_running(&self, step: &RealStep) -> bool {
        self.step_of(step).and_then(Step::held_since).is_some()
    }

    fn step_of(&self, step: &RealStep) -> Option<&Step> {
        self.cluster_of(step)?.steps.get(step.id)
    }

    fn cluster_of(&self, step: &RealStep) -> Option<&Cluster> {
        let account = self.accounts.get(&step.scope.account)?;
        let clusters = &account.regions.get(&step.scope.region)?.clusters;
        Some(&clusters[clusters.find(&step.cluster.to_string())?])
    }
}
