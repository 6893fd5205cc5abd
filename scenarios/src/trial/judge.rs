//! Decides what a client has done wrong in a trial. It is blamed only for what the trouble demands
//! of it, and only for what it does not do anyway.

use std::collections::BTreeSet;

use emr_sim_report::{
    Verdict,
    checks::{
        Finding, NEVER_HAPPENED,
        kinds::{
            DOES_NOT_CONVERGE, DUPLICATE, FALSE_SUCCESS, GAVE_UP, GROUP_NOT_RUNNING, HANGS,
            IGNORED_MARKER, LEFT_RUNNING, NOT_CHECKED, POLLED_AFTER_END, REPEATED_REFUSAL,
            UNSEEN_FAILURE, WORK_DONE_TWICE,
        },
    },
    text::length,
    work::{Life, Work},
};

use super::{
    Baseline, Disturbance,
    kind::{Demand, Kind},
    usual_work::{completed_steps, ready_clusters, uploads},
};
use crate::{
    format::Trouble,
    run::{ClientRun, Halt, Observation, Wait},
};

/// A client that cannot make these calls cannot end its cluster.
const NEEDED_TO_END: [&str; 2] = ["TerminateJobFlows", "SetTerminationProtection"];

pub(super) struct Judge<'a> {
    baseline: &'a Baseline,
    disturbance: &'a Disturbance,
    observation: &'a Observation,
    demand: Demand,
    /// The run that met the trouble, and all that came after it.
    runs: &'a [ClientRun],
    /// The work that was begun before any client was run again.
    work: Work,
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        baseline: &'a Baseline,
        disturbance: &'a Disturbance,
        observation: &'a Observation,
    ) -> Self {
        let first = observation
            .runs
            .partition_point(|run| run.step < disturbance.step);
        let runs = &observation.runs[first..];
        let failed_program = runs.iter().find(|run| {
            run.failure.is_some() && baseline.scenario().steps[run.step].runs_program()
        });
        Self {
            baseline,
            disturbance,
            observation,
            demand: Demand::of(&disturbance.troubles),
            runs,
            work: observation.work_before(failed_program.map_or(u64::MAX, |run| run.entries.end)),
        }
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let mut findings = match (self.runs.last(), &self.observation.outcome.verdict) {
            (
                Some(ClientRun {
                    halt: Some(halt), ..
                }),
                _,
            ) => self.of_halt(*halt),
            (_, Verdict::Failed(text)) => Vec::from_iter(self.of_broken_trial(text)),
            _ => self.of_whole_run(),
        };
        let usual = &self.baseline.undisturbed.trial.findings;
        findings.retain(|finding| {
            let is_usual = usual.iter().any(|usual| usual.check == finding.check);
            !is_usual && !self.baseline.scenario().accepts(finding.check)
        });
        first_of_each(findings)
    }

    fn of_halt(&self, halt: Halt) -> Vec<Finding> {
        let mut findings = vec![match halt {
            Halt::Hung(wait) => hang(wait),
            Halt::OutOfTime(limit) => {
                let message = format!(
                    "the client had not ended after {} of real time, so the trial could not be judged",
                    length(limit)
                );
                NOT_CHECKED.finding(&message, &[])
            }
        }];
        // These may say why it never ended. It had no chance to clean up.
        let loops = [IGNORED_MARKER, POLLED_AFTER_END, REPEATED_REFUSAL];
        findings.extend(
            self.of_checks()
                .filter(|finding| loops.contains(&finding.check)),
        );
        findings
    }

    /// A step before the client's may not hold in the trouble's world, which shows nothing. Any
    /// other failure is a gap.
    fn of_broken_trial(&self, text: &str) -> Option<Finding> {
        let failure = self.observation.outcome.failure.as_ref();
        let step = failure.and_then(|failure| failure.step);
        if step.is_some_and(|step| step < self.disturbance.step) {
            return None;
        }
        let reason = failure.map_or_else(|| text.to_owned(), |failure| failure.summary());
        Some(NOT_CHECKED.finding(&format!("the trial could not be run: {reason}"), &[]))
    }

    fn of_whole_run(&self) -> Vec<Finding> {
        let compared = [
            self.false_success(),
            self.gave_up(),
            self.work_done_twice(),
            self.does_not_converge(),
        ];
        compared
            .into_iter()
            .flatten()
            .chain(self.of_checks())
            .collect()
    }

    fn has(&self, kind: Kind) -> bool {
        self.disturbance
            .troubles
            .iter()
            .any(|trouble| Kind::of(trouble) == kind)
    }

    fn is_program(&self, run: &ClientRun) -> bool {
        self.baseline.scenario().steps[run.step].runs_program()
    }

    fn must_succeed(&self, run: &ClientRun) -> bool {
        self.baseline.scenario().steps[run.step].client_must_succeed()
    }

    fn first_failed_run(&self) -> Option<&ClientRun> {
        self.runs
            .iter()
            .find(|run| run.failure.is_some() && self.must_succeed(run))
    }

    /// A client that is stopped or shut out after a lost answer may never learn of what it has made.
    fn could_know_its_work(&self) -> bool {
        self.demand != Demand::End || !self.has(Kind::LostAnswer)
    }
}

/// The findings that compare the trial with the undisturbed runs.
impl Judge<'_> {
    /// The reconciler promises a cluster, and not what its steps come to. Its plan is checked instead.
    fn false_success(&self) -> Option<Finding> {
        if self.first_failed_run().is_some() || !self.runs.iter().any(|run| self.is_program(run)) {
            return None;
        }
        let (missing, life) = self.missing_work()?;
        let calls = Vec::from_iter(life.map(|life| &life.made_by));
        Some(FALSE_SUCCESS.finding(
            &format!("the client exited with 0, though {missing}"),
            &calls,
        ))
    }

    /// Says what usual work was not done, and returns its step or cluster if it got that far.
    fn missing_work(&self) -> Option<(String, Option<&Life>)> {
        let (usual, work) = (&self.baseline.usual, &self.work);
        let waits = self.baseline.waits_for_steps();
        // A client that never waits for its steps has done its part once it has added them.
        let is_done = |step: &&Life| step.completes() || (!waits && step.ended_by.is_none());
        let done = work.steps.iter().filter(is_done);
        let done = Vec::from_iter(done.map(|step| step.name.as_str()));
        if let Some(name) = usual.steps.first_missing(&done) {
            let mut lost = work.steps.iter().filter(|step| !is_done(step));
            let step = lost.rfind(|step| usual.steps.may_be_same(name, &step.name));
            let never_added = || format!("it never added the step {name:?}");
            return Some((step.map_or_else(never_added, Life::fate), step));
        }
        if let Some(url) = usual.uploads.first_missing(&uploads(work)) {
            return Some((format!("it had not uploaded {url}"), None));
        }
        // A client that runs no step is there for its cluster.
        let name = usual
            .clusters
            .first_missing(&ready_clusters(work))
            .filter(|_| usual.steps.is_empty())?;
        let cluster = work.clusters.last();
        let message = format!("its cluster {name:?} was never ready");
        (cluster.is_none() || self.baseline.waits_for_clusters()).then_some((message, cluster))
    }

    fn gave_up(&self) -> Option<Finding> {
        let failed = self.first_failed_run();
        if self.has(Kind::Overlap) && failed.is_some_and(|run| run.step == self.disturbance.step) {
            return Some(GAVE_UP.finding("neither of two runs at once succeeded", &[]));
        }
        if self.demand != Demand::Succeed {
            return None;
        }
        let ended = self.healthy_work_that_it_ended();
        let calls = Vec::from_iter(ended.and_then(|life| life.ended_by.as_ref()));
        let message = match (failed, ended) {
            (Some(run), Some(life)) => format!(
                "the client ended the healthy {:?} ({}) and {}",
                life.name,
                life.id,
                run.ending()
            ),
            (Some(run), None) => format!("the client {}", run.ending()),
            (None, Some(life)) => {
                format!("the client ended the healthy {:?} ({})", life.name, life.id)
            }
            (None, None) => return None,
        };
        Some(GAVE_UP.finding(
            &format!("{message}, though the trouble would have passed"),
            &calls,
        ))
    }

    /// Returns a launch or a step that the client has cut short, if it did that more than usual. After
    /// a lost answer it is right to end a twin.
    fn healthy_work_that_it_ended(&self) -> Option<&Life> {
        let ended = cut_short(&self.work);
        let is_unusual = ended.len() > cut_short(&self.baseline.undisturbed.work).len();
        ended
            .first()
            .copied()
            .filter(|_| is_unusual && !self.has(Kind::LostAnswer))
    }

    fn work_done_twice(&self) -> Option<Finding> {
        if !self.could_know_its_work() {
            return None;
        }
        let usual = &self.baseline.usual.steps;
        let names = completed_steps(&self.work);
        let steps = Vec::from_iter(self.work.steps.iter().filter(|step| step.completes()));
        let (first, second) = steps.iter().enumerate().find_map(|(index, second)| {
            if !usual.has_too_many(&second.name, &names) {
                return None;
            }
            let first = steps[..index]
                .iter()
                .find(|first| self.is_repeated_by(first, second))?;
            Some((first, second))
        })?;
        let message = format!(
            "the step {:?} runs twice, as {} and as {}",
            first.name, first.id, second.id
        );
        Some(WORK_DONE_TWICE.finding(&message, &[&first.made_by, &second.made_by]))
    }

    /// A client that has lost its cluster, and a second run, may do finished work again.
    fn is_repeated_by(&self, first: &Life, second: &Life) -> bool {
        let is_same = self
            .baseline
            .usual
            .steps
            .may_be_same(&first.name, &second.name);
        let mut clusters = self.work.clusters.iter();
        let own_launch =
            clusters.find(|cluster| cluster.id == second.cluster && cluster.id != first.cluster);
        let begun = own_launch.unwrap_or(second).made_by.time;
        let was_under_way = first.ended.is_none_or(|ended| begun < ended);
        let is_from_later_call = first.made_by.position < second.made_by.position;
        is_same && is_from_later_call && (was_under_way || self.demand == Demand::Succeed)
    }

    fn does_not_converge(&self) -> Option<Finding> {
        let [disturbed, .., last] = self.runs else {
            return None;
        };
        if last.failure.is_none() || !self.must_succeed(last) || !self.observation.missed.is_empty()
        {
            return None;
        }
        if self.is_program(last) && self.has_reason_to_fail_again(disturbed, last) {
            return None;
        }
        let message = format!("the client {} after the trouble had stopped", last.ending());
        Some(DOES_NOT_CONVERGE.finding(&message, &[]))
    }

    /// A program may be right to fail once the trouble has stopped: its cluster is someone else's, or
    /// one from before is still there, or it reports on a step that was lost.
    fn has_reason_to_fail_again(&self, disturbed: &ClientRun, last: &ClientRun) -> bool {
        let was_alive = |cluster: &Life| {
            cluster
                .ended
                .is_none_or(|ended| ended > disturbed.times.end)
        };
        let has_reason = if last.step == disturbed.step {
            self.work.clusters.iter().any(was_alive)
        } else {
            !self.work.steps.iter().all(Life::completes)
        };
        has_reason
            || self.demand != Demand::End
            || !self.baseline.works_on_own_clusters()
            || self.disturbance.troubles.iter().any(outlasts_its_run)
    }
}

/// The findings of the client checks.
impl Judge<'_> {
    /// Returns those that hold under this trouble. What a run has left behind counts even if a later
    /// run clears it away.
    fn of_checks(&self) -> impl Iterator<Item = Finding> {
        let at_exit = self.runs.first().into_iter().flat_map(|run| &run.findings);
        let left_behind = at_exit
            .filter(|finding| finding.check == LEFT_RUNNING && self.is_unusual_at_exit(finding));
        let all = left_behind.chain(&self.observation.outcome.findings);
        all.filter(|finding| self.holds(finding)).cloned()
    }

    /// Returns whether the disturbed run has launched a cluster that it leaves running, and does not
    /// usually leave one.
    fn is_unusual_at_exit(&self, finding: &Finding) -> bool {
        let usual_runs = self.baseline.observation().runs.iter();
        let usual = usual_runs.filter(|run| run.step == self.disturbance.step);
        let usually_leaves_one = usual
            .flat_map(|run| &run.findings)
            .any(|usual| usual.check == LEFT_RUNNING);
        let launch = self
            .cluster_of(finding)
            .map(|cluster| cluster.made_by.position);
        !usually_leaves_one
            && launch.is_some_and(|position| self.runs[0].entries.contains(&position))
    }

    fn holds(&self, finding: &Finding) -> bool {
        let has_succeeded = self.first_failed_run().is_none();
        match finding.check {
            NEVER_HAPPENED => false,
            LEFT_RUNNING => self.could_have_ended(finding),
            DUPLICATE => self.could_know_its_work(),
            IGNORED_MARKER => self.demand == Demand::Succeed && !self.has_read_as_much_as_usual(),
            GROUP_NOT_RUNNING => has_succeeded,
            UNSEEN_FAILURE if self.baseline.usual.steps.is_empty() => {
                self.baseline.waits_for_clusters()
            }
            UNSEEN_FAILURE => self.missing_work().is_some(),
            // The calls of two runs at once cannot be told apart.
            REPEATED_REFUSAL | POLLED_AFTER_END => !self.has(Kind::Overlap),
            _ => true,
        }
    }

    fn cluster_of(&self, left_running: &Finding) -> Option<&Life> {
        let (seq, _) = left_running.calls.first()?;
        let mut clusters = self.work.clusters.iter();
        clusters.find(|cluster| {
            cluster.made_by.seq == *seq && cluster.made_by.account == left_running.account
        })
    }

    fn could_have_ended(&self, left_running: &Finding) -> bool {
        let is_unknown = self
            .cluster_of(left_running)
            .is_some_and(|cluster| !cluster.made_by.was_answered);
        // A second run may rightly refuse to go on, and leave the cluster to a person.
        let has_refused = self.has(Kind::Sigkill) && self.first_failed_run().is_some();
        // A later step of the scenario may be the one that ends the cluster.
        let usual_last = self.baseline.observation().runs.last().map(|run| run.step);
        let is_cut_short = self.runs.last().map(|run| run.step) != usual_last;
        let is_excused =
            (is_unknown && !self.could_know_its_work()) || has_refused || self.was_shut_out();
        !is_excused && (!is_cut_short || self.is_unusual_at_exit(left_running))
    }

    /// Returns whether a lasting fault has hit the call that ends a cluster, or a last search for it.
    fn was_shut_out(&self) -> bool {
        let last_call = self
            .runs
            .first()
            .and_then(|run| self.calls_of(run).next_back());
        self.disturbance.troubles.iter().any(|trouble| {
            let Trouble::Fault(fault) = trouble else {
                return false;
            };
            let is_needed = fault.operation.as_deref().is_none_or(|operation| {
                NEEDED_TO_END.contains(&operation)
                    || (operation == "ListClusters" && last_call == Some(operation))
            });
            is_needed
                && Kind::of(trouble).demand() == Demand::End
                && !self.observation.missed.contains(trouble)
        })
    }

    fn calls_of(&self, run: &ClientRun) -> impl DoubleEndedIterator<Item = &str> {
        let entries = self.observation.entries_of(run).iter();
        entries.filter_map(|entry| entry.operation())
    }

    /// Returns whether a program that only reads has printed what it usually does. Its search has
    /// then stopped at its match, though no later call shows that.
    fn has_read_as_much_as_usual(&self) -> bool {
        let [run] = self.runs else {
            return false;
        };
        let mut usual = self.baseline.observation().runs.iter();
        let is_same = usual.any(|usual| usual.step == run.step && usual.output == run.output);
        let only_reads = self
            .calls_of(run)
            .all(|name| name.starts_with("List") || name.starts_with("Describe"));
        is_same && only_reads && run.failure.is_none() && !run.output.is_empty()
    }
}

/// Returns whether a trouble can fail a later run too. Of a world, only the failing launches stop.
fn outlasts_its_run(trouble: &Trouble) -> bool {
    let is_world = matches!(trouble, Trouble::World(changes) if !changes.contains_key("launches"));
    is_world && Kind::of(trouble).demand() == Demand::End
}

/// Returns the steps and the launches that the client has ended before they were done.
fn cut_short(work: &Work) -> Vec<&Life> {
    let launches = work
        .clusters
        .iter()
        .filter(|cluster| cluster.started.is_none());
    let all = launches.chain(&work.steps);
    all.filter(|life| life.ended_by.is_some()).collect()
}

pub(super) fn hang(wait: Wait) -> Finding {
    let message = if wait.has_no_pause() {
        format!(
            "the client made {} calls with no pause, while nothing happened",
            wait.calls_without_pause
        )
    } else {
        format!(
            "the client was still polling {} after nothing more could happen",
            length(wait.length)
        )
    };
    HANGS.finding(&message, &[])
}

pub(super) fn first_of_each(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut seen = BTreeSet::new();
    findings.retain(|finding| seen.insert(finding.check));
    findings
}
