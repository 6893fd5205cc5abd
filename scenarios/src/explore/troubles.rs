//! The troubles that are tried at each point.

use std::time::Duration;

use emr_sim_document::Span;
use emr_sim_server::process::HAS_SIGNALS;
use emr_sim_simulator::{DEFAULT_STALENESS, Event, EventKind, Fault, FaultKind};
use serde_json::{Value, json};

use super::{
    Also,
    points::{Phase, Point, PointKind, SeenCall},
};
use crate::{
    format::{Trouble, variables::escape},
    trial::Baseline,
};

const SLOW_NODES: Span = Span::seconds(20 * 60);
const SLOW_STEP: Duration = Duration::from_secs(3600);
const LATE_LOGS: Span = Span::seconds(5 * 60);
/// Any pause between two tries outlasts this.
const NO_PAUSE: Span = Span(Duration::from_millis(10));
/// A client that retries with no pause and no limit gets through after this many tries.
const MAX_TRIES_WITHOUT_PAUSE: u32 = 20;
/// This many clusters are more than a page of ListClusters holds.
const CROWD: u32 = 51;
const LAUNCH_FAILURE: &str = "launch-internal-error";

const RESIZES: [&str; 4] = [
    "AddInstanceGroups",
    "AddInstanceFleet",
    "ModifyInstanceGroups",
    "ModifyInstanceFleet",
];

/// What decides which troubles fit a point.
pub(super) struct Menu<'a> {
    pub(super) baseline: &'a Baseline,
    /// Every call of the undisturbed run.
    pub(super) calls: &'a [SeenCall],
    pub(super) also: &'a [Also],
}

impl Menu<'_> {
    /// Returns the troubles of each trial at a point. The first of each gives the trial its column.
    pub(super) fn at(&self, point: &Point) -> Vec<Vec<Trouble>> {
        let mut trials = match &point.kind {
            PointKind::Call(call) => self.at_call(call),
            PointKind::Phase(phase) => {
                Vec::from_iter(self.in_phase(phase).into_iter().map(|one| vec![one]))
            }
        };
        let can_be_signalled =
            HAS_SIGNALS && self.baseline.scenario().steps[point.step].runs_program();
        trials.retain(|troubles| can_be_signalled || !matches!(troubles[0], Trouble::Sigterm(_)));
        trials
    }

    fn at_call(&self, call: &SeenCall) -> Vec<Vec<Trouble>> {
        let mut troubles = passing_at(call);
        troubles.push(lasting(call, FaultKind::AccessDenied));
        // A patient client that waits in real time would retry this for an hour.
        if call.is_hooked || !self.baseline.scenario().steps[call.step].runs_program() {
            troubles.push(lasting(call, FaultKind::InternalError));
        }
        if call.is_of_emr() && call.is_hooked && call.number.after == 0 {
            troubles.push(until_pause(once(call, FaultKind::Throttle)));
        }
        if call.operation() == "ListClusters" {
            troubles.extend(self.crowd());
        }
        if call.is_write && call.is_of_emr() {
            troubles.extend(self.at_write(call));
        }
        let mut trials = Vec::from_iter(troubles.into_iter().map(|one| vec![one]));
        if can_lose_answer(call) && call.is_of_emr() {
            let mut stale = once(call, FaultKind::StaleRead);
            (stale.operation, stale.after) = (None, call.reads_before);
            trials.push(vec![
                Trouble::Fault(once(call, FaultKind::LoseResponse)),
                Trouble::Fault(stale),
            ]);
        }
        trials
    }

    fn at_write(&self, call: &SeenCall) -> Vec<Trouble> {
        let mut troubles = self.second_runs(call);
        if call.cluster.is_some() && call.operation() != "RunJobFlow" {
            troubles.push(Trouble::Event(before(call, EventKind::Terminate)));
        }
        if RESIZES.contains(&call.operation()) {
            troubles.push(Trouble::Event(before(call, EventKind::NoCapacity)));
            troubles.extend(self.slower("resize", SLOW_NODES));
            let next = self.calls.iter().find(|next| next.position > call.position);
            let poll = next.filter(|next| {
                next.step == call.step
                    && !next.is_write
                    && !next.is_from_workflow
                    && self.is_polled_again(next)
            });
            troubles.extend(poll.map(|poll| Trouble::Sigterm(poll.number.clone())));
        }
        troubles
    }

    fn is_polled_again(&self, read: &SeenCall) -> bool {
        let mut later = self
            .calls
            .iter()
            .filter(|call| call.position > read.position);
        later.any(|call| call.is_repeat && call.operation() == read.operation())
    }

    fn in_phase(&self, phase: &Phase) -> Vec<Trouble> {
        let mut troubles = if phase.is_launch {
            self.in_launch(phase)
        } else {
            self.in_step(phase)
        };
        troubles.extend(meanwhile(phase, EventKind::Terminate).map(Trouble::Event));
        if let Some(poll) = &phase.poll {
            troubles.push(Trouble::Sigterm(poll.number.clone()));
            troubles.extend(self.second_runs(poll));
        }
        troubles
    }

    fn in_launch(&self, phase: &Phase) -> Vec<Trouble> {
        let mut troubles = Vec::from_iter(self.slower("launch", SLOW_NODES));
        let first = self.baseline.undisturbed.work.clusters.first();
        // A world can fail only the first launch, but does so even if the client does not wait.
        if first.is_some_and(|first| first.id == phase.life.id) {
            troubles.push(world(
                json!({"launches": [{"failure": LAUNCH_FAILURE, "times": 1}]}),
            ));
        } else if let Some(mut event) = meanwhile(phase, EventKind::Terminate) {
            event.failure = Some(LAUNCH_FAILURE.to_owned());
            troubles.push(Trouble::Event(event));
        }
        troubles
    }

    fn in_step(&self, phase: &Phase) -> Vec<Trouble> {
        let name =
            Some(&phase.life.name).filter(|name| self.baseline.usual.steps.is_constant(name));
        let steps = self.baseline.undisturbed.work.steps.iter();
        let has_own_name = steps.filter(|step| Some(&step.name) == name).count() == 1;
        let mut troubles = Vec::new();
        for kind in [
            EventKind::FailStep,
            EventKind::CancelStep,
            EventKind::InterruptStep,
            EventKind::DelayStep,
        ] {
            if let Some(mut event) = meanwhile(phase, kind) {
                event.name = name.map(|name| escape(name));
                // Threads launch in any order, so an id may be another cluster's in the next run.
                event.cluster.take_if(|_| has_own_name);
                if kind == EventKind::DelayStep {
                    event.by = Some(Span(SLOW_STEP.max(phase.length * 3) - phase.length));
                }
                troubles.push(Trouble::Event(event));
            }
        }
        if troubles.is_empty() {
            let mut entry = json!({"exit_code": 1, "times": 1});
            if let Some(name) = name {
                entry["name"] = name.as_str().into();
            }
            troubles.push(world(json!({"steps": [entry]})));
        }
        troubles.extend(meanwhile(phase, EventKind::LoseMaster).map(Trouble::Event));
        if self
            .calls
            .iter()
            .any(|call| !call.is_write && call.operation().starts_with("s3:"))
        {
            troubles.extend(self.slower("log_delay", LATE_LOGS));
        }
        troubles
    }

    fn second_runs(&self, call: &SeenCall) -> Vec<Trouble> {
        let to_trouble = |also: &Also| match also {
            Also::Kill => Trouble::Sigkill(call.number.clone()),
            Also::Overlap => Trouble::Overlap(call.number.clone()),
        };
        // A second run that starts at a workflow's call would wait for that workflow.
        let also = self.also.iter().filter(|_| !call.is_from_workflow);
        also.map(to_trouble).collect()
    }

    fn own_world(&self) -> Value {
        json!(self.baseline.scenario().written.world)
    }

    /// Returns a world in which a timing is this long, unless it is that long already.
    fn slower(&self, timing: &str, length: Span) -> Option<Trouble> {
        let usual = self.own_world()["timings"][timing]
            .as_str()
            .and_then(|text| text.parse().ok());
        (usual < Some(length)).then(|| world(json!({"timings": {timing: length}})))
    }

    /// Other people's clusters would use up a world's quotas, which is another trouble.
    fn crowd(&self) -> Option<Trouble> {
        let cluster = json!({"launch": {"Name": "someone else's"}, "count": CROWD, "age": "10m"});
        self.own_world()["quotas"]
            .is_null()
            .then(|| world(json!({"clusters": [cluster]})))
    }
}

/// Returns the troubles at a call that a client must simply get past.
pub(super) fn passing_at(call: &SeenCall) -> Vec<Trouble> {
    let mut troubles = vec![
        Trouble::Fault(once(call, FaultKind::Throttle)),
        Trouble::Fault(once(call, FaultKind::InternalError)),
    ];
    if can_lose_answer(call) {
        troubles.push(Trouble::Fault(once(call, FaultKind::LoseResponse)));
    } else if call.is_of_emr()
        && !call.is_write
        && call
            .since_write
            .is_some_and(|age| age < DEFAULT_STALENESS.0)
    {
        let stale = once(call, FaultKind::StaleRead);
        troubles.push(if call.is_hooked {
            until_pause(stale)
        } else {
            Trouble::Fault(stale)
        });
    }
    if FaultKind::ShortPage.can_happen_to(call.operation()) {
        troubles.push(lasting(call, FaultKind::ShortPage));
    }
    troubles
}

/// No machine or template can guard against an answer that is lost between two of AWS's services.
fn can_lose_answer(call: &SeenCall) -> bool {
    call.is_write && !call.is_from_workflow
}

pub(super) fn once(call: &SeenCall, kind: FaultKind) -> Fault {
    Fault {
        after: call.number.after,
        ..Fault::once(call.operation(), kind)
    }
}

fn lasting(call: &SeenCall, kind: FaultKind) -> Trouble {
    Trouble::Fault(Fault {
        times: None,
        ..once(call, kind)
    })
}

/// Makes a fault hit each retry too, until the client pauses.
fn until_pause(fault: Fault) -> Trouble {
    Trouble::Fault(Fault {
        times: Some(MAX_TRIES_WITHOUT_PAUSE),
        lasts_for: Some(NO_PAUSE),
        ..fault
    })
}

pub(super) fn before(call: &SeenCall, kind: EventKind) -> Event {
    Event {
        cluster: call.cluster.clone(),
        before: Some(call.operation().to_owned()),
        after: call.number.after,
        ..Event::new(kind)
    }
}

fn meanwhile(phase: &Phase, kind: EventKind) -> Option<Event> {
    Some(Event {
        cluster: Some(phase.life.cluster.clone()),
        at: Some(Span(phase.middle?)),
        ..Event::new(kind)
    })
}

fn world(changes: Value) -> Trouble {
    Trouble::World(changes.as_object().cloned().unwrap_or_default())
}
