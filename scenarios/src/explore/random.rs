//! Draws the trial of a seed: a few passing faults, and perhaps one trouble that is slow or lasts.
//!
//! The order of the draws decides what each seed means, so a change to it changes every trial.

use emr_sim_simulator::{EventKind, Fault, FaultKind, Rule};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};

use super::{
    points::SeenCall,
    sweep::{Plan, Sweep},
    troubles::{before, once, passing_at},
};
use crate::{
    format::Trouble,
    trial::{Demand, Disturbance, Kind},
};

/// Most calls are polls, and most bugs are at writes.
const NEAR_WRITE_CHANCE: f64 = 0.7;
const DISTANCES_FROM_WRITE: [usize; 5] = [0, 0, 0, 1, 2];

pub(super) fn plan(sweep: &Sweep, seed: u64) -> Plan {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let step = sweep.calls[random.random_range(0..sweep.calls.len())].step;
    let calls = Vec::from_iter(sweep.calls.iter().filter(|call| call.step == step));

    let mut troubles = Vec::new();
    match random.random_range(0..3) {
        0 => troubles.extend(draw_from_sweep(random, sweep, step)),
        1 => {
            let call = draw_call(random, &calls);
            troubles.push(draw_rare(random, call));
        }
        _ => {}
    }
    for _ in 0..random.random_range(2..=3) {
        let call = draw_call(random, &calls);
        // Several errors in a row would be a trouble that lasts.
        let is_hit = |trouble: &Trouble| matches!(trouble, Trouble::Fault(fault) if fault.operation.as_deref() == Some(call.operation()));
        if !troubles.iter().any(is_hit) {
            let mut choices = passing_at(call);
            choices.push(Trouble::Fault(once(call, FaultKind::Unavailable)));
            if !call.is_from_workflow {
                choices.push(Trouble::Fault(once(call, FaultKind::DropConnection)));
            }
            troubles.extend(choices.choose(random).cloned());
        }
    }
    Plan {
        point: None,
        kind: Kind::of(&troubles[0]),
        disturbance: Disturbance { step, troubles },
    }
}

fn draw_call<'a>(random: &mut ChaCha8Rng, calls: &[&'a SeenCall]) -> &'a SeenCall {
    let writes = Vec::from_iter((0..calls.len()).filter(|&index| calls[index].is_write));
    match writes.choose(random) {
        Some(&write) if random.random_bool(NEAR_WRITE_CHANCE) => {
            let distance = DISTANCES_FROM_WRITE[random.random_range(0..DISTANCES_FROM_WRITE.len())];
            calls[(write + distance).min(calls.len() - 1)]
        }
        _ => calls[random.random_range(0..calls.len())],
    }
}

/// Draws one of the sweep's troubles that are slow or last. A second run meets no other trouble.
fn draw_from_sweep(random: &mut ChaCha8Rng, sweep: &Sweep, step: usize) -> Option<Trouble> {
    let fits = |plan: &&Plan| {
        plan.disturbance.step == step
            && plan.kind >= Kind::Crowd
            && plan.kind.demand() != Demand::NotRepeat
    };
    let plans = Vec::from_iter(sweep.plans.iter().filter(fits));
    Some(plans.choose(random)?.disturbance.troubles[0].clone())
}

/// Draws a trouble that the sweep does not have.
fn draw_rare(random: &mut ChaCha8Rng, call: &SeenCall) -> Trouble {
    let kinds = [
        EventKind::Terminate,
        EventKind::Resize,
        EventKind::ReclaimSpot,
        EventKind::LoseCoreNode,
    ];
    let kind = kinds.get(random.random_range(0..=kinds.len()));
    let Some(&kind) = kind.filter(|_| call.is_of_emr() && call.operation() != "RunJobFlow") else {
        return Trouble::Fault(Fault {
            code: Some("ExpiredTokenException".to_owned()),
            message: Some("The security token included in the request is expired".to_owned()),
            ..once(call, FaultKind::Error)
        });
    };
    let mut event = before(call, kind);
    if kind == EventKind::Resize {
        event.group = ["core", "task"].choose(random).map(|&role| role.to_owned());
        event.count = Some(random.random_range(0..5));
    }
    if kind == EventKind::Terminate {
        let failures =
            Vec::from_iter(Rule::all().filter(|rule| rule.ends_cluster() && rule.has_aws_words()));
        event.failure = failures.choose(random).map(|rule| rule.id());
    }
    Trouble::Event(event)
}
