//! Draws the faults and events of a seed, aimed at the calls of the undisturbed run.
//!
//! The order of the draws decides what each seed means, so a change to it changes every trial.

use std::time::Duration;

use emr_sim_report::{Outcome, ScenarioPart};
use emr_sim_simulator::{Event, EventKind, Fault, FaultKind, Operation, Rule};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};

use super::trial::{Trial, Trouble};
use crate::format::Scenario;

/// Each seed turns on only some kinds, with these chances, so that the common kinds cannot hide
/// the rare ones.
const FAULT_CHANCES: [(FaultKind, f64); 10] = [
    (FaultKind::Throttle, 0.3),
    (FaultKind::InternalError, 0.3),
    (FaultKind::Unavailable, 0.3),
    (FaultKind::Delay, 0.3),
    (FaultKind::DropConnection, 0.3),
    (FaultKind::LoseResponse, 0.7),
    (FaultKind::StaleRead, 0.3),
    (FaultKind::ShortPage, 0.3),
    (FaultKind::AccessDenied, 0.2),
    (FaultKind::Error, 0.2),
];
const EVENT_CHANCES: [(EventKind, f64); 6] = [
    (EventKind::Terminate, 0.5),
    (EventKind::Resize, 0.15),
    (EventKind::ReclaimSpot, 0.15),
    (EventKind::LoseCoreNode, 0.15),
    (EventKind::LoseMaster, 0.15),
    (EventKind::FailStep, 0.15),
];

/// What an `error` fault answers: errors that any call to AWS can get, and no other fault gives.
const ERRORS: [(u16, &str, &str); 3] = [
    (
        400,
        "ExpiredTokenException",
        "The security token included in the request is expired",
    ),
    (408, "RequestTimeoutException", "The request timed out."),
    (502, "BadGateway", "Bad Gateway"),
];

/// The chance that a `terminate` gives the reason of a failure, and not a user's request.
const FAILURE_REASON_CHANCE: f64 = 0.5;
const FAILED_LAUNCH_CHANCE: f64 = 0.15;
const ONE_STEP_CHANCE: f64 = 0.7;
const EVENT_CHANCE: f64 = 0.35;

/// Most calls are polls, and most bugs are at writes.
const NEAR_WRITE_CHANCE: f64 = 0.7;
const DISTANCES_FROM_WRITE: [usize; 5] = [0, 0, 0, 1, 2];

/// The scenario's undisturbed run, which tells where there are calls to disturb.
pub(super) struct Baseline {
    client_steps: Vec<ClientStep>,
    /// The step that makes the run's first launch, which is the one that a world can fail.
    first_launch_step: Option<usize>,
    /// A program that takes longer than this is taken to hang.
    patience: Duration,
}

/// A step that runs a client and succeeds.
struct ClientStep {
    index: usize,
    calls: Vec<Operation>,
}

/// The call that a fault or an event is aimed at.
#[derive(Clone, Copy)]
struct Aim {
    operation: Operation,
    /// How many calls of the same operation come before it.
    after: u32,
}

impl Baseline {
    /// Returns `None` if the run has no call to disturb.
    pub(super) fn new(scenario: &Scenario, outcome: &Outcome) -> Option<Self> {
        let recording = outcome.recording.as_ref()?;
        let calls_of = |run: &ScenarioPart| -> Vec<Operation> {
            let entries = recording.between(run.entries.start, run.entries.end);
            entries
                .iter()
                .filter_map(|entry| Operation::named(entry.operation()?))
                .collect()
        };
        let mut client_steps = Vec::new();
        let mut first_launch_step = None;
        for run in &outcome.steps {
            let step = &scenario.steps[run.index];
            let calls = calls_of(run);
            if calls.contains(&Operation::RunJobFlow) {
                first_launch_step.get_or_insert(run.index);
            }
            if step.client_must_succeed() && !calls.is_empty() {
                client_steps.push(ClientStep {
                    index: run.index,
                    calls,
                });
            }
        }
        let patience = Duration::from_secs((outcome.real.as_secs() + 1) * 10);
        (!client_steps.is_empty()).then_some(Self {
            client_steps,
            first_launch_step,
            patience,
        })
    }

    pub(super) fn trial(&self, seed: u64) -> Trial {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let first = random.random_range(0..self.client_steps.len());
        let last = if random.random_bool(ONE_STEP_CHANCE) {
            first
        } else {
            random.random_range(first..self.client_steps.len())
        };
        let calls: Vec<Operation> = self.client_steps[first..=last]
            .iter()
            .flat_map(|step| step.calls.iter().copied())
            .collect();
        let fault_kinds = draw_kinds(random, &FAULT_CHANCES);
        let event_kinds = draw_kinds(random, &EVENT_CHANCES);

        let mut troubles = Vec::new();
        for _ in 0..random.random_range(1..=5) {
            let aim = draw_aim(random, &calls);
            if let Some(&kind) = event_kinds.choose(random)
                && (fault_kinds.is_empty() || random.random_bool(EVENT_CHANCE))
            {
                troubles.push(Trouble::Event(draw_event(random, kind, aim)));
            } else if let Some(&kind) = fault_kinds.choose(random) {
                troubles.push(Trouble::Fault(draw_fault(random, kind, aim)));
            }
        }
        let disturbed = self.client_steps[first].index..=self.client_steps[last].index;
        let can_fail_launch = self
            .first_launch_step
            .is_some_and(|step| disturbed.contains(&step));
        if can_fail_launch && random.random_bool(FAILED_LAUNCH_CHANCE) {
            troubles.extend(draw_failure(random).map(Trouble::FailedLaunch));
        }
        Trial {
            seed,
            first: *disturbed.start(),
            last: *disturbed.end(),
            troubles,
            patience: self.patience,
        }
    }
}

fn draw_kinds<Kind: Copy>(random: &mut ChaCha8Rng, chances: &[(Kind, f64)]) -> Vec<Kind> {
    chances
        .iter()
        .filter(|(_, chance)| random.random_bool(*chance))
        .map(|(kind, _)| *kind)
        .collect()
}

fn draw_aim(random: &mut ChaCha8Rng, calls: &[Operation]) -> Aim {
    let writes: Vec<usize> = (0..calls.len())
        .filter(|&index| !calls[index].is_read())
        .collect();
    let index = match writes.choose(random) {
        Some(&write) if random.random_bool(NEAR_WRITE_CHANCE) => {
            let distance = DISTANCES_FROM_WRITE[random.random_range(0..DISTANCES_FROM_WRITE.len())];
            (write + distance).min(calls.len() - 1)
        }
        _ => random.random_range(0..calls.len()),
    };
    let operation = calls[index];
    let earlier = calls[..index].iter().filter(|&&call| call == operation);
    Aim {
        operation,
        after: earlier.count() as u32,
    }
}

fn draw_event(random: &mut ChaCha8Rng, kind: EventKind, aim: Aim) -> Event {
    let mut event = Event::new(kind);
    event.before = Some(aim.operation.to_string());
    event.after = aim.after;
    if kind == EventKind::Resize {
        event.group = ["core", "task"].choose(random).map(|&role| role.to_owned());
        event.count = Some(random.random_range(0..5));
    }
    if kind == EventKind::Terminate && random.random_bool(FAILURE_REASON_CHANCE) {
        event.failure = draw_failure(random);
    }
    event
}

/// Returns the id of a rule with which AWS ends a cluster.
fn draw_failure(random: &mut ChaCha8Rng) -> Option<String> {
    let failures: Vec<&Rule> = Rule::all()
        .filter(|rule| rule.ends_cluster() && rule.has_aws_words())
        .collect();
    failures.choose(random).map(|rule| rule.id())
}

fn draw_fault(random: &mut ChaCha8Rng, kind: FaultKind, aim: Aim) -> Fault {
    let mut fault = Fault::once(aim.operation, kind);
    fault.after = aim.after;
    fault.times = Some(random.random_range(1..=3));
    if kind == FaultKind::Error
        && let Some(&(status, code, message)) = ERRORS.choose(random)
    {
        fault.status = Some(status);
        fault.code = Some(code.to_owned());
        fault.message = Some(message.to_owned());
    }
    let is_for_reads = matches!(kind, FaultKind::StaleRead | FaultKind::ShortPage);
    if is_for_reads && (fault.check().is_err() || random.random_bool(0.5)) {
        // The fault hits whichever reads it can, from the start.
        fault.operation = None;
        fault.after = 0;
        fault.times = Some(random.random_range(1..=12));
    }
    fault
}
