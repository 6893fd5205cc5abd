//! How things outside the core come in and go out: questions and facts, outputs, and real steps.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Simulator;
use crate::{
    account::Account,
    cluster::Cluster,
    environment::StepRunner,
    facts::{Fact, Question, Subject},
    id::{AccountId, Scope},
    journal::{Header, Heard, Record, StepRun},
    message::Request,
    outputs::{Output, RealStep},
    questions,
    time::Time,
    world::StepResult,
};

/// Which objects to ask about again, of those that unstarted steps and bootstrap actions need.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recheck {
    /// Only those that were missing, which may have been uploaded since.
    Missing,
    All,
}

/// Questions and facts. Nothing here moves a cluster on, so a fact is in place before it is needed.
impl Simulator {
    /// Returns what the core would like to know before it handles a request.
    pub(crate) fn questions_for(&self, request: &Request) -> Vec<(Scope, Question)> {
        let caller = request.caller(self.default_account);
        let world = match self.accounts.get(&caller.account) {
            Some(account) => &account.active.world,
            None => &self.shared_world.world,
        };
        let scope = Scope {
            account: caller.account,
            region: caller.region.into(),
        };
        let questions = questions::for_request(request, world).into_iter();
        questions
            .map(|question| (scope.clone(), question))
            .collect()
    }

    /// Returns the questions whose answers may have changed since they were asked.
    pub(crate) fn open_questions(&self, recheck: Recheck) -> Vec<(Scope, Question)> {
        let mut all = Vec::new();
        for account in self.accounts.values() {
            for region in account.regions.values() {
                let clusters = region.clusters.iter();
                let urls: BTreeSet<&str> = clusters
                    .flat_map(|cluster| cluster.objects_still_needed())
                    .collect();
                for url in urls {
                    let was_missing = region.outside.facts.says_missing(Subject::S3Object, url);
                    if (was_missing || recheck == Recheck::All)
                        && let Some(question) = questions::for_object(url, &account.active.world)
                    {
                        all.push((region.scope.clone(), question));
                    }
                }
            }
        }
        all
    }

    /// Tells a region what is so about something outside EMR. The journal notes it if it is news.
    #[doc(hidden)]
    pub fn add_fact(&mut self, account: AccountId, region: &str, fact: Fact) {
        let is_known = |known: &Account| known.regions.contains_key(region);
        if !self.accounts.get(&account).is_some_and(is_known) {
            if !self.has_room_for_scope(account, region) {
                return;
            }
            self.with_account(account, |account, _, _| {
                account.region(region);
            });
        }
        let time = self.now(account);
        let Some(known) = self.accounts.get_mut(&account) else {
            return;
        };
        let region = known.region(region);
        if region.learn(&fact) {
            let header = Header {
                time,
                account,
                region: Some(region.scope.region.clone()),
                cluster: None,
            };
            self.log.push(header, Record::Fact(Box::new(fact)));
        }
    }
}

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

    /// Brings every account up to the present, and hands over all that is to be done outside.
    pub(crate) fn take_outputs(&mut self) -> Vec<(Scope, Output)> {
        let mut all = Vec::new();
        for id in self.existing_accounts(None) {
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
            let heard = Heard {
                about,
                by_rule: true,
            };
            self.log.push(header, Record::Heard(heard));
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
                        let heard = Heard {
                            about: failed,
                            by_rule: false,
                        };
                        log.push(Header::of_account(id, now), Record::Heard(heard));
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
        self.with_account(step.scope.account, |account, _, now| {
            let world = account.active.world.clone();
            let region = account.region(&step.scope.region);
            if let Some(index) = region.clusters.find(&step.cluster.to_string()) {
                region.change_cluster(index, now, &world, |cluster, _| {
                    cluster.finish_real_step(step.id, result);
                });
            }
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
        let run = StepRun {
            step: step.id.to_string(),
            name: step.command.name.clone(),
            started: step.started,
            exit_code,
        };
        self.log.push(header, Record::StepRun(Box::new(run)));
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
                limit = limit.min(self.shared_now() + delay);
            }
            let mut regions = self.accounts[&id].regions.values();
            if regions.any(|region| region.clusters.iter().any(|cluster| cluster.is_held())) {
                return None;
            }
        }
        Some(limit)
    }
}
