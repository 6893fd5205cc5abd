//! What the core has done outside itself: its outputs, and the steps that really run.

use serde_json::Value;

use super::Simulator;
use crate::{
    cluster::{Cluster, context::StepRunner},
    id::{AccountId, Scope},
    journal::{DeliveredEvents, Header, RealStepRun, Record},
    outputs::{Output, RealStep},
    region::Region,
    time::Time,
    world::StepResult,
};

/// Outputs.
impl Simulator {
    /// Sets whether log files, data points and events are made for a companion.
    pub(crate) fn set_has_companion(&mut self, has_companion: bool) {
        self.settings.has_companion = has_companion;
        self.apply_settings();
    }

    pub(crate) fn set_step_runner(&mut self, step_runner: StepRunner) {
        self.settings.step_runner = step_runner;
        self.apply_settings();
    }

    pub(crate) fn step_runner(&self) -> StepRunner {
        self.settings.step_runner
    }

    fn apply_settings(&mut self) {
        for id in self.existing_accounts(None) {
            let settings = self.settings;
            self.with_account(id, |account, _, _| account.apply(settings));
        }
    }

    /// Hands over all that is to be done outside by now.
    pub(crate) fn take_outputs(&mut self) -> Vec<(Scope, Output)> {
        let mut all = Vec::new();
        for id in self.agenda.due_by(self.common_now()) {
            self.with_account(id, |account, _, now| {
                for region in account.regions.values_mut() {
                    let outputs = region.take_outputs(now).into_iter();
                    all.extend(outputs.map(|output| (region.scope.clone(), output)));
                }
            });
        }
        all
    }

    /// Journals that the events about these failed steps and clusters have gone to a rule.
    pub(crate) fn note_heard_by_rule(&mut self, account: AccountId, about: Vec<String>) {
        if self.accounts.contains_key(&account) {
            let header = Header::of_account(account, self.now(account));
            let heard = DeliveredEvents {
                about,
                by_rule: true,
            };
            self.log.push(header, Record::DeliveredEvents(heard));
        }
    }

    /// Returns the EventBridge events that an account has sent, oldest first. The journal notes
    /// the failures that they make known.
    #[doc(hidden)]
    pub fn eventbridge_events(&mut self, account: Option<AccountId>) -> Vec<Value> {
        let seed = self.seed;
        let mut events = Vec::new();
        for id in self.existing_accounts(account) {
            self.with_account(id, |account, log, now| {
                for region in account.regions.values_mut() {
                    let failed = region.reporter.note_events_read();
                    if !failed.is_empty() {
                        let heard = DeliveredEvents {
                            about: failed,
                            by_rule: false,
                        };
                        log.push(Header::of_account(id, now), Record::DeliveredEvents(heard));
                    }
                    let sent = region.reporter.events();
                    events.extend(
                        sent.map(|event| (event.time, event.envelope(&region.scope, seed))),
                    );
                }
            });
        }
        events.sort_by_key(|(time, _)| *time);
        events.into_iter().map(|(_, event)| event).collect()
    }

    /// Returns what could not be done as the user asked, and has not been reported yet.
    pub(crate) fn take_problems(&mut self) -> Vec<String> {
        let accounts = self.accounts.values_mut();
        accounts
            .flat_map(|account| std::mem::take(&mut account.problems))
            .collect()
    }
}

/// Steps that really run.
impl Simulator {
    /// From now on, a step that no entry of the world matches runs until it is given a result.
    #[doc(hidden)]
    pub fn leave_steps_to_callback(&mut self) {
        self.set_step_runner(StepRunner::Callback);
    }

    /// Hands over the steps that wait to be run. This is for a simulator that has no shell, since
    /// every other output is dropped.
    #[doc(hidden)]
    pub fn take_started_steps(&mut self) -> Vec<RealStep> {
        let mut steps = Vec::new();
        for (_, output) in self.take_outputs() {
            let Output::RunStep(step) = output else {
                continue;
            };
            // The step may have been cancelled in the same jump that started it.
            if self.is_running(&step) {
                steps.push(step);
            } else {
                self.note_end_of_run(&step, None);
            }
        }
        steps
    }

    /// Ends a step that was run outside. It does nothing if the step has ended meanwhile.
    #[doc(hidden)]
    pub fn finish_real_step(&mut self, step: &RealStep, result: StepResult) {
        if !self.accounts.contains_key(&step.scope.account) {
            return;
        }
        // An event that is due by now may end the step first.
        self.with_account(step.scope.account, |_, _, _| {});
        if !self.is_running(step) {
            return;
        }
        self.note_end_of_run(step, Some(result.exit_code));
        let clock = self.clock;
        self.with_account(step.scope.account, |account, log, now| {
            let world = account.active.world.clone();
            let region = account.region(&step.scope.region);
            let Some(index) = region.clusters.find(&step.cluster.to_string()) else {
                return;
            };
            region.change_cluster(index, now, &world, |cluster, _| {
                cluster.finish_real_step(step.id, result);
            });
            // This ends the step, which makes its logs.
            account.catch_up(clock, now, log);
            let region = account.region(&step.scope.region);
            let kept_bytes = region.update_cluster(index, now, &world, |cluster, _| {
                cluster.steps.shorten_output(step.id)
            });
            account.request_bytes += kept_bytes;
        });
    }

    /// Journals how a real step ended, which is all that a replay needs of it.
    pub(crate) fn note_end_of_run(&mut self, step: &RealStep, exit_code: Option<u8>) {
        let Some(cluster) = self.cluster_of(step) else {
            return;
        };
        let header = Header {
            time: cluster.time_at(self.now(step.scope.account)),
            account: step.scope.account,
            region: Some(step.scope.region.clone()),
            cluster: Some(step.cluster),
        };
        let run = RealStepRun {
            step: step.id.to_string(),
            name: step.command.name.clone(),
            started: step.started,
            exit_code,
        };
        self.log.push(header, Record::RealStepRun(Box::new(run)));
    }

    fn cluster_of(&self, step: &RealStep) -> Option<&Cluster> {
        let account = self.accounts.get(&step.scope.account)?;
        let clusters = &account.regions.get(&step.scope.region)?.clusters;
        Some(&clusters[clusters.find(&step.cluster.to_string())?])
    }

    /// Returns whether a real step has been given its result.
    pub(crate) fn has_result(&self, step: &RealStep) -> bool {
        let found = self
            .cluster_of(step)
            .and_then(|cluster| cluster.steps.get(step.id));
        found.is_some_and(|step| step.outcome().is_some())
    }

    /// Returns whether a real step is still wanted. It is not once its account has been reset.
    pub(crate) fn is_running(&self, step: &RealStep) -> bool {
        let found = self
            .cluster_of(step)
            .and_then(|cluster| cluster.steps.get(step.id));
        found.is_some_and(|step| step.held_since().is_some())
    }

    /// Returns how far a sleep may take time towards `target`, or `None` if it must wait.
    ///
    /// No clock jumps past a step that really runs. So with a runner, time goes timer by timer, and
    /// stops when one starts such a step.
    pub(crate) fn limit_jump(&mut self, target: Time) -> Option<Time> {
        if self.settings.step_runner == StepRunner::Simulated {
            return Some(target);
        }
        let mut limit = target;
        for id in self.existing_accounts(None) {
            if let Some(delay) = self.next_due(id) {
                limit = limit.min(self.common_now() + delay);
            }
            for Region { clusters, .. } in self.accounts[&id].regions.values() {
                if clusters.live().any(|index| clusters[index].is_held()) {
                    return None;
                }
            }
        }
        Some(limit)
    }
}
