//! Plans the sweep: one trouble at one point in each trial, and then the calls that only trouble
//! brings out.

use std::collections::BTreeSet;

use super::{
    Also,
    points::{Point, SeenCall, calls_of, chosen, points_of},
    troubles::{Menu, passing_at},
};
use crate::{
    format::{Trouble, check_troubles},
    trial::{Baseline, Demand, Disturbance, Family, Kind, Trial, describe_all},
};

/// These find the most bugs, so they are tried first.
const LIKELIEST: [Kind; 12] = [
    Kind::StepFails,
    Kind::SlowStep,
    Kind::StepCancelled,
    Kind::LaunchFails,
    Kind::ClusterEnded,
    Kind::SlowNodes,
    Kind::StepInterrupted,
    Kind::LateLogs,
    Kind::Sigterm,
    Kind::StaleRead,
    Kind::LostAnswer,
    Kind::Denied,
];

/// A trial that is to be run.
#[derive(Clone)]
pub(super) struct Plan {
    /// The index of its point. A random trial has none.
    pub(super) point: Option<usize>,
    /// The kind of the trouble that is at that point.
    pub(super) kind: Kind,
    pub(super) disturbance: Disturbance,
}

pub(super) struct Sweep {
    /// Every call of the undisturbed run.
    pub(super) calls: Vec<SeenCall>,
    /// The trials with one trouble, likeliest first.
    pub(super) plans: Vec<Plan>,
    /// The label of each point of the undisturbed run.
    pub(super) points: Vec<String>,
}

impl Sweep {
    pub(super) fn new(baseline: &Baseline, also: &[Also], has_companion: bool) -> Self {
        let (scenario, observation) = (baseline.scenario(), baseline.observation());
        let can_be_disturbed = |step: usize| {
            scenario.steps[step].client_must_succeed() && !scenario.steps[step].if_failed
        };
        let runs = Vec::from_iter(
            observation
                .runs
                .iter()
                .filter(|run| can_be_disturbed(run.step)),
        );
        let calls = Vec::from_iter(
            runs.iter()
                .flat_map(|run| calls_of(observation, run, has_companion)),
        );
        let points = points_of(&runs, &calls, &baseline.undisturbed.work);

        let menu = Menu {
            baseline,
            calls: &calls,
            also,
        };
        let mut plans: Vec<Plan> = Vec::new();
        for index in chosen(&points) {
            let step = points[index].step;
            for troubles in menu.at(&points[index]) {
                // A change to the world is the same trial wherever it is planned.
                let is_world = matches!(troubles[0], Trouble::World(_));
                let is_same = |plan: &Plan| {
                    plan.disturbance.troubles == troubles
                        && (is_world || plan.disturbance.step == step)
                };
                if !plans.iter().any(is_same)
                    && check_troubles(&troubles, &scenario.written.world, true).is_ok()
                {
                    let kind = Kind::of(&troubles[0]);
                    plans.push(Plan {
                        point: Some(index),
                        kind,
                        disturbance: Disturbance { step, troubles },
                    });
                }
            }
        }
        plans.sort_by_key(|plan| {
            let place = LIKELIEST.iter().position(|&kind| kind == plan.kind);
            (
                place.unwrap_or(LIKELIEST.len()),
                plan.kind,
                plan.disturbance.troubles.len(),
            )
        });

        let label = |point: &Point| match runs.len() {
            1 => point.label.clone(),
            _ => format!("step {}: {}", point.step + 1, point.label),
        };
        Self {
            points: points.iter().map(label).collect(),
            calls,
            plans,
        }
    }
}

/// Gathers the calls that only trouble brings out, such as a clean-up or a search after a lost answer.
pub(super) struct FollowUps {
    has_companion: bool,
    /// Each operation of the undisturbed run, with the one that came before it.
    usual_pairs: BTreeSet<(String, String)>,
    /// What has been planned for: a step, an operation, and the trouble that brought it out.
    planned: BTreeSet<(usize, String, Family)>,
    pub(super) plans: Vec<Plan>,
}

impl FollowUps {
    pub(super) fn new(sweep: &Sweep, has_companion: bool) -> Self {
        Self {
            has_companion,
            usual_pairs: sweep.calls.windows(2).map(pair).collect(),
            planned: BTreeSet::new(),
            plans: Vec::new(),
        }
    }

    /// Plans trials for the new calls of a trial that has passed. It adds their labels to `points`.
    pub(super) fn take(&mut self, trial: &Trial, points: &mut Vec<String>) {
        let Disturbance { step, troubles } = &trial.disturbance;
        let ([first], Some(run)) = (&troubles[..], trial.disturbed_run()) else {
            return;
        };
        let kind = Kind::of(first);
        if !trial.findings.is_empty()
            || !trial.observation.missed.is_empty()
            || kind.demand() == Demand::NotRepeat
        {
            return;
        }
        let calls = calls_of(&trial.observation, run, self.has_companion);
        let last_write = calls
            .iter()
            .rfind(|call| call.is_write)
            .map(|call| call.position);
        for calls in calls.windows(2) {
            let (previous, call) = (&calls[0], &calls[1]);
            let is_new = previous.operation() != call.operation()
                && !self.usual_pairs.contains(&pair(calls));
            // A clean-up after a failure may be other code, though it makes the usual call.
            let is_clean_up = run.failure.is_some()
                && Some(call.position) == last_write
                && call.operation() != "RunJobFlow";
            let is_disturbed = call.has_met_fault
                || matches!(first, Trouble::Fault(fault) if fault.operation.as_deref() == Some(call.operation()));
            let key = (*step, call.operation().to_owned(), kind.family());
            if (is_new || is_clean_up) && !is_disturbed && self.planned.insert(key) {
                points.push(format!("{}, once {}", call.label(), describe_all(troubles)));
                self.plan_at(call, points.len() - 1, first);
            }
        }
    }

    fn plan_at(&mut self, call: &SeenCall, point: usize, first: &Trouble) {
        for second in passing_at(call) {
            self.plans.push(Plan {
                point: Some(point),
                kind: Kind::of(&second),
                disturbance: Disturbance {
                    step: call.step,
                    troubles: vec![first.clone(), second],
                },
            });
        }
    }
}

fn pair(calls: &[SeenCall]) -> (String, String) {
    (
        calls[0].operation().to_owned(),
        calls[1].operation().to_owned(),
    )
}
