//! The `auto` clock: time jumps for a client that is waiting, and for nobody else.
//!
//! To find where a jump ends, a copy of the cluster is run ahead, timer by timer. If the read would
//! never show a change, time stays where it is. What the copy showed is remembered, so that the
//! same read does not run it again.

use super::{
    polls::{NextChange, PollHistory, ReadForecast},
    waiting::{Arrival, Look},
    watch::{Reach, Watch},
};
use crate::{
    cluster::{Cluster, context::Context, timers::Timer},
    time::Time,
};

/// What the clock makes of a read.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ReadOutcome {
    /// The time to jump to, by the cluster's own clock.
    pub(crate) jump: Option<Time>,
    /// Whether it is from a waiter whose sleeps the simulator does not see.
    pub(crate) is_from_sleepless_waiter: bool,
}

/// Judges the read that `polls` noted last. There is no jump if the client is not waiting for
/// anything that will come.
pub(super) fn judge_read(
    arrival: Arrival,
    watch: Watch,
    cluster: &Cluster,
    polls: &mut PollHistory,
    context: &Context,
) -> ReadOutcome {
    polls.note_shown(
        watch.fingerprint(cluster),
        arrival.moment,
        arrival.loop_id(),
    );
    let look = Look {
        arrival,
        watch,
        cluster,
        polls,
    };
    let mut outcome = ReadOutcome {
        jump: None,
        is_from_sleepless_waiter: arrival.is_from_sleepless_waiter(polls),
    };
    // Most clusters that are read have nothing due, and need no closer look.
    if cluster.next_timer().is_none() || cluster.is_held() {
        return outcome;
    }

    let is_repeated_often = look.is_repeated_often();
    let change = match look.reach() {
        None => None,
        Some(Reach::NextChange) => {
            // A casual look never ends a live cluster. A step's end is worth the jump even so.
            let may_end_cluster = is_repeated_often || matches!(watch, Watch::Steps(_));
            next_change(Reach::NextChange, watch, cluster, polls, context)
                .filter(|change| may_end_cluster || !change.ends_cluster)
        }
        Some(Reach::LastingState) if is_repeated_often => {
            // Only this takes a poller to an idle timeout.
            next_change(Reach::LastingState, watch, cluster, polls, context)
                .or_else(|| next_change(Reach::NextChange, watch, cluster, polls, context))
        }
        Some(reach) => next_change(reach, watch, cluster, polls, context),
    };
    outcome.jump = change.map(|change| change.time);
    outcome
}

/// Returns the change that the reader would be taken to, or `None` if there will never be one.
fn next_change(
    reach: Reach,
    watch: Watch,
    cluster: &Cluster,
    polls: &mut PollHistory,
    context: &Context,
) -> Option<NextChange> {
    if let Some(forecast) = polls.forecast()
        && forecast.reach == reach
        && forecast.elsewhere == context.elsewhere
        && forecast.change.is_none_or(|next| next.time > cluster.now())
    {
        return forecast.change;
    }
    let future = match reach {
        Reach::NextChange => run_to_next_change(cluster, watch, context),
        Reach::LastingState => {
            run_to_next_state(cluster, watch, context, |future| watch.is_lasting(future))
        }
        Reach::Rest => {
            run_to_next_state(cluster, watch, context, |future| !watch.is_moving(future))
        }
    };
    let change = future.map(|future| NextChange {
        time: future.now(),
        ends_cluster: cluster.state().is_up() && future.state().is_gone(),
    });
    polls.set_forecast(ReadForecast {
        reach,
        elsewhere: context.elsewhere,
        change,
    });
    change
}

/// Returns a copy of the cluster at the first moment that the read would show anything else.
fn run_to_next_change(cluster: &Cluster, watch: Watch, context: &Context) -> Option<Cluster> {
    let before = watch.fingerprint(cluster);
    let mut future = cluster.clone();
    while watch.fingerprint(&future) == before {
        // What a real step leads to cannot be known. A poll of something that moves still starts
        // it.
        if future.is_held() {
            return watch.is_moving(cluster).then_some(future);
        }
        let next = future.next_timer()?;
        look_ahead_to(&mut future, next.time, context);
    }
    Some(future)
}

/// Returns a copy of the cluster at the next state that the read would show and `is_goal` accepts.
/// It is never taken to an idle timeout.
fn run_to_next_state(
    cluster: &Cluster,
    watch: Watch,
    context: &Context,
    is_goal: impl Fn(&Cluster) -> bool,
) -> Option<Cluster> {
    let before = watch.fingerprint(cluster);
    let mut future = cluster.clone();
    let mut has_changed = false;
    while !has_changed || !is_goal(&future) {
        if future.is_held() {
            return Some(future);
        }
        match future.next_timer() {
            Some(next) if next.timer != Timer::IdleTimeout => {
                look_ahead_to(&mut future, next.time, context);
            }
            _ => break,
        }
        if watch.fingerprint(&future) != before {
            has_changed = true;
        }
    }
    has_changed.then_some(future)
}

/// Moves a copy ahead. What happens to a copy never reaches the journal.
fn look_ahead_to(future: &mut Cluster, time: Time, context: &Context) {
    future.jump_to(time, context);
    future.take_changes();
}
