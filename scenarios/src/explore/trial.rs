//! What one seed does to a scenario.

use std::time::Duration;

use emr_sim_document::Span;
use emr_sim_simulator::{Event, EventKind, Fault, FaultKind, Operation};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};
use serde_json::json;

use crate::{
    Outcome, Scenario,
    format::{Script, Step},
};

const FAULTS: [FaultKind; 8] = {
    use FaultKind::*;
    [
        Throttle,
        InternalError,
        Unavailable,
        Delay,
        DropConnection,
        LoseResponse,
        StaleRead,
        ShortPage,
    ]
};
const EVENTS: [EventKind; 6] = {
    use EventKind::*;
    [
        Terminate,
        Resize,
        ReclaimSpot,
        LoseCoreNode,
        LoseMaster,
        FailStep,
    ]
};

/// The scenario's undisturbed run, which tells where there are calls to disturb.
pub(super) struct Baseline {
    /// The steps that run a client and succeed, each with the operations that it called.
    clients: Vec<(usize, Vec<Operation>)>,
    /// A program that takes much longer than this is taken to hang.
    patience: Duration,
}

#[derive(Clone)]
pub(super) struct Trial {
    pub(super) seed: u64,
    /// The first and the last step that are disturbed.
    first: usize,
    last: usize,
    /// `fault` and `event` steps.
    causes: Vec<Step>,
    patience: Duration,
}

impl Baseline {
    pub(super) fn new(script: &Script, outcome: &Outcome) -> Option<Self> {
        let journal = outcome.journal.as_ref()?;
        let ends = outcome
            .headings
            .iter()
            .skip(1)
            .map(|heading| heading.seq)
            .chain([u64::MAX]);
        let clients = outcome
            .headings
            .iter()
            .zip(ends)
            .filter_map(|(heading, end)| {
                let calls = journal
                    .calls()
                    .filter(|(entry, _)| (heading.seq..end).contains(&entry.seq));
                let operations: Vec<Operation> = calls
                    .filter_map(|(_, call)| call.operation.parse().ok())
                    .collect();
                let step = &script.steps[heading.step];
                (step.runs_client()
                    && step.error.is_none()
                    && !step.may_fail
                    && !operations.is_empty())
                .then_some((heading.step, operations))
            });
        let patience = Duration::from_secs((outcome.real.as_secs() + 1) * 10);
        Some(Self {
            clients: clients.collect(),
            patience,
        })
        .filter(|baseline| !baseline.clients.is_empty())
    }

    pub(super) fn trial(&self, seed: u64) -> Trial {
        let dice = &mut ChaCha8Rng::seed_from_u64(seed);
        let first = dice.random_range(0..self.clients.len());
        let last = if dice.random_bool(0.7) {
            first
        } else {
            dice.random_range(first..self.clients.len())
        };
        let calls: Vec<Operation> = self.clients[first..=last]
            .iter()
            .flat_map(|(_, calls)| calls.iter().copied())
            .collect();

        // Each seed turns on only some kinds, so that the common ones cannot hide the rare ones.
        let share = |kind| {
            if kind == FaultKind::LoseResponse {
                0.7
            } else {
                0.3
            }
        };
        let faults: Vec<_> = FAULTS
            .into_iter()
            .filter(|&kind| dice.random_bool(share(kind)))
            .collect();
        let events: Vec<_> = EVENTS
            .into_iter()
            .filter(|&kind| {
                dice.random_bool(if kind == EventKind::Terminate {
                    0.5
                } else {
                    0.15
                })
            })
            .collect();
        let mut causes = Vec::new();
        for _ in 0..dice.random_range(1..=5) {
            // Most calls are polls, and most bugs are at writes.
            let writes: Vec<usize> = (0..calls.len())
                .filter(|&at| !calls[at].is_read())
                .collect();
            let at = match writes.choose(dice).filter(|_| dice.random_bool(0.7)) {
                Some(&write) => {
                    (write + [0, 0, 0, 1, 2][dice.random_range(0..5)]).min(calls.len() - 1)
                }
                None => dice.random_range(0..calls.len()),
            };
            let (operation, after) = (
                calls[at],
                calls[..at].iter().filter(|&&it| it == calls[at]).count() as u32,
            );
            if let Some(&kind) = events
                .choose(dice)
                .filter(|_| faults.is_empty() || dice.random_bool(0.35))
            {
                let mut event = Event::new(kind);
                (event.before, event.after) = (Some(operation.to_string()), after);
                if kind == EventKind::Resize {
                    (event.group, event.count) = (
                        ["core", "task"].choose(dice).map(|&it| it.to_owned()),
                        Some(dice.random_range(0..5)),
                    );
                }
                causes.push(Step {
                    event: Some(event),
                    ..Step::default()
                });
            } else if let Some(&kind) = faults.choose(dice) {
                let mut fault = Fault::once(operation, kind);
                (fault.after, fault.times) = (after, Some(dice.random_range(1..=3)));
                // These two hit whichever reads they can, from the start.
                if matches!(kind, FaultKind::StaleRead | FaultKind::ShortPage)
                    && (fault.check().is_err() || dice.random_bool(0.5))
                {
                    (fault.operation, fault.after, fault.times) =
                        (None, 0, Some(dice.random_range(1..=12)));
                }
                causes.push(Step {
                    fault: Some(fault),
                    ..Step::default()
                });
            }
        }
        Trial {
            seed,
            first: self.clients[first].0,
            last: self.clients[last].0,
            causes,
            patience: self.patience,
        }
    }
}

impl Trial {
    pub(super) fn causes(&self) -> Vec<String> {
        self.causes
            .iter()
            .map(|step| {
                step.fault
                    .as_ref()
                    .map_or_else(|| json!(step.event), |fault| json!(fault))
                    .to_string()
            })
            .collect()
    }

    /// Trials with one cause fewer, and then trials in which one fault fires only once.
    pub(super) fn smaller(&self) -> Vec<Self> {
        let changed = |change: &dyn Fn(&mut Vec<Step>)| {
            let mut trial = self.clone();
            change(&mut trial.causes);
            trial
        };
        let fewer = (0..self.causes.len()).map(|at| changed(&|causes| drop(causes.remove(at))));
        let repeating = (0..self.causes.len()).filter(|&at| {
            self.causes[at]
                .fault
                .as_ref()
                .is_some_and(|fault| fault.times > Some(1))
        });
        let once = repeating.map(|at| {
            changed(&|causes| {
                causes[at]
                    .fault
                    .iter_mut()
                    .for_each(|fault| fault.times = Some(1))
            })
        });
        fewer.chain(once).collect()
    }

    /// From the first fault on, the scenario's own expectations no longer hold. Only its clients'
    /// success is asked for.
    pub(super) fn script(&self, original: &Script) -> Script {
        let loosened = |step: &Step, may_fail: bool| Step {
            expect: Default::default(),
            may_fail: may_fail || !step.runs_client() || step.error.is_some() || step.may_fail,
            timeout: step
                .timeout
                .or(step.run.as_ref().map(|_| Span(self.patience))),
            ..step.clone()
        };
        let acts = |step: &&Step| step.calls.is_none() && step.checks.is_none();
        let calm = Step {
            note: Some("The faults stop, and the client must converge.".into()),
            calm: true,
            ..Step::default()
        };
        let last = &original.steps[self.last];

        let mut steps = original.steps[..self.first].to_vec();
        steps.extend(self.causes.iter().map(|cause| Step {
            account: original.steps[self.first].account.clone(),
            ..cause.clone()
        }));
        steps.extend(
            original.steps[self.first..=self.last]
                .iter()
                .filter(acts)
                .map(|step| loosened(step, true)),
        );
        steps.push(Step {
            account: original.steps[self.first].account.clone(),
            ..calm
        });
        // A program may do its work twice if it is run twice, so it is run again only if it failed.
        steps.push(Step {
            if_failed: last.run.is_some(),
            note: None,
            ..loosened(last, false)
        });
        if last.apply.is_some() {
            let (region, account, expect) = (
                last.region.clone(),
                last.account.clone(),
                [("changes".to_owned(), json!([]))].into_iter().collect(),
            );
            steps.push(Step {
                plan: last.apply.clone(),
                region,
                account,
                expect,
                ..Step::default()
            });
        }
        steps.extend(
            original.steps[self.last + 1..]
                .iter()
                .filter(acts)
                .map(|step| loosened(step, false)),
        );
        steps.extend([
            Step {
                calm: true,
                ..Step::default()
            },
            Step {
                checks: Some(Vec::new()),
                ..Step::default()
            },
        ]);

        // The point of `apply` is to leave a cluster running.
        let ends_with_apply = original
            .steps
            .iter()
            .rfind(|step| step.apply.is_some() || step.destroy.is_some() || step.run.is_some())
            .is_some_and(|it| it.apply.is_some());
        let mut allow = original.allow.clone();
        allow.extend(
            Some("left-running".to_owned())
                .filter(|id| ends_with_apply && !original.allow.contains(id)),
        );
        Script {
            seed: Some(self.seed),
            steps,
            allow,
            basis: None,
            ..original.clone()
        }
    }
}

/// The file is written to another folder, so its programs are told where the original's is.
pub(super) fn anchor_programs(script: &mut Script, original: &Scenario, out: &std::path::Path) {
    for step in script.steps.iter_mut().filter(|step| step.run.is_some()) {
        let absolute =
            |path: &std::path::Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let (target, from) = (absolute(&original.folder_of(step)), absolute(out));
        step.dir = Some(
            pathdiff::diff_paths(
                target.canonicalize().unwrap_or(target.clone()),
                from.canonicalize().unwrap_or(from),
            )
            .unwrap_or(target),
        );
        step.dir.take_if(|dir| dir.as_os_str().is_empty());
    }
}
