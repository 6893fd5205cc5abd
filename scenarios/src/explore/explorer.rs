//! Runs the trials of one exploration, and gathers what they find.

use std::{collections::BTreeSet, ops::ControlFlow};

use emr_sim_report::{GridCell, Outcome, Verdict, checks::Finding};
use parking_lot::RwLock;

use super::{
    Discovery, Exploration, Explored, Listener, random,
    sweep::{FollowUps, Plan, Sweep},
};
use crate::{
    run::{Options, in_order},
    trial::{Baseline, Trial, Undisturbed, describe_all},
};

const NO_CALL: &str =
    "it has no step in which the reconciler or a program makes a call and succeeds";
const ONE_AT_A_TIME: &str = "the client fails beside a copy of itself, as over a shared file or port, so the trials run one at a time";

pub(super) struct Explorer<'a> {
    exploration: &'a Exploration<'a>,
    options: &'a Options,
    listener: &'a mut dyn Listener,
    explored: Explored,
    jobs: usize,
    planned: u64,
    /// The label of each point.
    points: Vec<String>,
    tried_points: BTreeSet<usize>,
}

impl<'a> Explorer<'a> {
    pub(super) fn new(
        exploration: &'a Exploration,
        options: &'a Options,
        listener: &'a mut dyn Listener,
    ) -> Self {
        Self {
            exploration,
            options,
            listener,
            explored: Explored::default(),
            jobs: exploration.jobs,
            planned: 0,
            points: Vec::new(),
            tried_points: BTreeSet::new(),
        }
    }

    pub(super) fn is_over(&self) -> bool {
        let has_enough = self.exploration.fails_fast && !self.explored.has_passed();
        has_enough || self.explored.failure.is_some() || self.options.interrupt.is_set()
    }

    pub(super) fn finish(mut self) -> Explored {
        self.explored
            .discoveries
            .sort_by_key(|(discovery, _)| discovery.is_common);
        Explored {
            points_tried: self.tried_points.len(),
            points: self.points.len(),
            ..self.explored
        }
    }

    /// Saves the findings of an undisturbed run, and notes if it has failed.
    pub(super) fn take_undisturbed(&mut self, run: &Undisturbed) -> Result<(), String> {
        if self.options.interrupt.is_set() {
            return Ok(());
        }
        match run.failure() {
            Some(_) if run.has_client_failed() => self.explored.failure = Some(run.tell_failure()),
            Some(text) => {
                return Err(format!(
                    "it fails as it is written, before any trouble is added:\n{text}"
                ));
            }
            None if !run.has_made_a_call() => return Err(NO_CALL.to_owned()),
            None => {}
        }
        for finding in &run.trial.findings {
            if self.index_of_discovery(&run.trial, finding).is_none() {
                self.save(Discovery::new(
                    &run.trial,
                    finding,
                    &run.scenario,
                    self.options,
                    self.exploration.out,
                ))?;
            }
        }
        let mut outcome = run.outcome(|finding| self.replay_command(&run.trial, finding));
        outcome.name = format!("{}: undisturbed", outcome.name);
        self.keep(outcome);
        Ok(())
    }

    pub(super) fn sweep(&mut self, baseline: &Baseline) -> Result<(), String> {
        let Exploration {
            seeds, shard, also, ..
        } = self.exploration;
        let has_companion = self.options.companion.is_some();
        let sweep = Sweep::new(baseline, also, has_companion);
        if sweep.calls.is_empty() {
            return Err(NO_CALL.to_owned());
        }
        self.points.clone_from(&sweep.points);
        self.check_copies_can_run_at_once(baseline);

        let plans = shard.of(sweep.plans.iter());
        let plans = Vec::from_iter(plans);
        let own_seeds = shard.of(seeds.start as usize..seeds.end as usize);
        self.planned = (plans.len() + own_seeds.len()) as u64;

        let mut follow_ups = FollowUps::new(&sweep, has_companion);
        self.run_trials(
            baseline,
            plans.len(),
            |index| plans[index].clone(),
            Some(&mut follow_ups),
        )?;
        let plans = follow_ups.plans;
        self.run_trials(baseline, plans.len(), |index| plans[index].clone(), None)?;
        let draw = |index| {
            random::plan(
                &sweep,
                own_seeds.clone().nth(index).unwrap_or_default() as u64,
            )
        };
        self.run_trials(baseline, own_seeds.len(), draw, None)
    }

    /// A program may use a file, a lock or a port that all its runs share.
    fn check_copies_can_run_at_once(&mut self, baseline: &Baseline) {
        let has_program = baseline
            .scenario()
            .steps
            .iter()
            .any(|step| step.runs_program());
        if self.jobs == 1 || !has_program {
            return;
        }
        let mut have_all_succeeded = true;
        let run_copy = |_| baseline.undisturbed.again().failure().is_none();
        in_order(2, 2, run_copy, |has_succeeded| {
            have_all_succeeded &= has_succeeded;
            ControlFlow::Continue(())
        });
        if !have_all_succeeded && !self.is_over() {
            self.jobs = 1;
            self.listener.note(ONE_AT_A_TIME);
        }
    }

    fn run_trials(
        &mut self,
        baseline: &Baseline,
        count: usize,
        plan_of: impl Fn(usize) -> Plan + Sync,
        mut follow_ups: Option<&mut FollowUps>,
    ) -> Result<(), String> {
        if self.is_over() {
            return Ok(());
        }
        // Each trial shares this lock. One that is to run alone has it to itself.
        let machine = RwLock::new(());
        let run_trial = |index| {
            let plan = plan_of(index);
            let _shared = machine.read();
            let trial = baseline.try_out(plan.disturbance.clone());
            (plan, trial)
        };
        let mut result = Ok(());
        in_order(count, self.jobs, run_trial, |(plan, trial)| {
            if let Some(follow_ups) = &mut follow_ups {
                let before = follow_ups.plans.len();
                follow_ups.take(&trial, &mut self.points);
                self.planned += (follow_ups.plans.len() - before) as u64;
            }
            result = self.take_trial(baseline, &machine, &plan, trial);
            if result.is_err() || self.is_over() {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        result
    }

    fn take_trial(
        &mut self,
        baseline: &Baseline,
        machine: &RwLock<()>,
        plan: &Plan,
        mut trial: Trial,
    ) -> Result<(), String> {
        let is_new = |finding| self.index_of_discovery(&trial, finding).is_none();
        let mut unrepeated = Vec::new();
        if trial.findings.iter().any(is_new) && !self.options.interrupt.is_set() {
            let _alone = machine.write();
            let again = baseline.try_out(trial.disturbance.clone());
            let first_findings = std::mem::replace(&mut trial, again).findings;
            unrepeated = Vec::from_iter(first_findings.iter().map(|finding| finding.check));
            unrepeated.retain(|&check| !has_finding(&trial, check));
            trial.findings.retain(|finding| {
                first_findings
                    .iter()
                    .any(|first| first.check == finding.check)
            });
            self.save_new_findings(baseline, &trial)?;
        }
        // A run that was interrupted says nothing of the client.
        if self.options.interrupt.is_set() {
            return Ok(());
        }
        for finding in &trial.findings {
            if let Some(index) = self.index_of_discovery(&trial, finding) {
                self.explored.discoveries[index].0.trials += 1;
            }
        }
        let mut outcome = self.outcome_of(baseline, plan, &trial);
        if !unrepeated.is_empty() {
            let troubles = describe_all(&trial.disturbance.troubles);
            let news = format!(
                "{} came once, and not again, when {troubles}",
                unrepeated.join(" and ")
            );
            self.listener.note(&news);
            if outcome.verdict == Verdict::Passed {
                outcome.verdict = Verdict::Skipped(news);
            }
        }
        if !matches!(outcome.verdict, Verdict::Skipped(_)) {
            self.tried_points.extend(plan.point);
        }
        self.keep(outcome);
        self.explored.trials += 1;
        self.listener.progress(self.explored.trials, self.planned);
        Ok(())
    }

    fn save_new_findings(&mut self, baseline: &Baseline, trial: &Trial) -> Result<(), String> {
        for finding in &trial.findings {
            if self.index_of_discovery(trial, finding).is_some() {
                continue;
            }
            let smallest = shrink(baseline, trial.clone(), finding.check);
            let mut findings = smallest.findings.iter();
            if let Some(finding) = findings.find(|found| found.check == finding.check)
                && !self.options.interrupt.is_set()
            {
                self.save(Discovery::new(
                    &smallest,
                    finding,
                    baseline.scenario(),
                    self.options,
                    self.exploration.out,
                ))?;
            }
        }
        Ok(())
    }

    fn save(&mut self, discovery: Discovery) -> Result<(), String> {
        let command = self.listener.save(&discovery)?;
        self.explored.discoveries.push((discovery, command));
        Ok(())
    }

    fn index_of_discovery(&self, trial: &Trial, finding: &Finding) -> Option<usize> {
        let mut discoveries = self.explored.discoveries.iter();
        discoveries.position(|(discovery, _)| discovery.explains(trial, finding))
    }

    fn replay_command(&self, trial: &Trial, finding: &Finding) -> String {
        let index = self.index_of_discovery(trial, finding);
        index
            .map(|index| self.explored.discoveries[index].1.clone())
            .unwrap_or_default()
    }

    fn outcome_of(&self, baseline: &Baseline, plan: &Plan, trial: &Trial) -> Outcome {
        let client = baseline.scenario().name();
        let troubles = describe_all(&trial.disturbance.troubles);
        let cell = GridCell {
            client: client.to_owned(),
            point: plan.point.map_or("random mixes".to_owned(), |index| {
                self.points[index].clone()
            }),
            row: plan.point.unwrap_or(usize::MAX),
            trouble: plan.kind.label(),
            column: plan.kind as usize,
        };
        let name = match baseline.observation().runs.len() {
            1 => format!("{client}: {troubles}"),
            _ => format!("{client}, step {}: {troubles}", trial.disturbance.step + 1),
        };
        Outcome {
            name,
            cell: Some(cell),
            ..trial.outcome(|finding| self.replay_command(trial, finding))
        }
    }

    fn keep(&mut self, mut outcome: Outcome) {
        if !self.options.keep_recording {
            outcome.recording = None;
        }
        if self.exploration.keeps_outcomes {
            self.explored.outcomes.push(outcome.masked());
        }
    }
}

fn has_finding(trial: &Trial, check: &str) -> bool {
    trial.findings.iter().any(|finding| finding.check == check)
}

/// Drops one trouble at a time, for as long as the finding is left.
fn shrink(baseline: &Baseline, mut trial: Trial, check: &str) -> Trial {
    let mut index = 0;
    while trial.disturbance.troubles.len() > index.max(1) {
        let mut fewer = trial.disturbance.clone();
        fewer.troubles.remove(index);
        let smaller = baseline.try_out(fewer);
        if has_finding(&smaller, check) {
            trial = smaller;
        } else {
            index += 1;
        }
    }
    trial
}
