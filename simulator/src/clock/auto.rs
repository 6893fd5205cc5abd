//! The `auto` clock: time jumps for a client that is waiting, and for nobody else.
//!
//! To find where a jump ends, a copy of the cluster is run ahead, timer by timer. If the read would
//! never show a change, time stays where it is. What the copy showed is remembered, so that the
//! same read does not run it again.

use super::{
    polls::{NextChange, PollHistory, ReadForecast},
    watch::{Read, ReadBy, Watch},
};
use crate::{
    cluster::{Cluster, context::Context, timers::Timer},
    time::Time,
};

/// Returns the time to jump to for the read that `polls` noted last, or `None` if the client is
/// not waiting for anything that will come.
pub(super) fn jump_for_read(
    read: Read,
    cluster: &Cluster,
    polls: &mut PollHistory,
    context: &Context,
) -> Option<Time> {
    polls.note_shown(read.watch.fingerprint(cluster));
    // Most clusters that are read have nothing due, and need no closer look.
    cluster.next_timer()?;
    if cluster.is_held() {
        return None;
    }
    if read.read_by == ReadBy::Waiter {
        return Some(next_change(read, cluster, polls, context)?.time);
    }

    let is_polling = polls.is_repeat() && read.watch.is_moving(cluster);
    if !is_polling && !polls.is_repeated_often() {
        return None;
    }
    let change = next_change(read, cluster, polls, context)?;
    // A casual look never ends a live cluster. A step's end is worth the jump even so.
    let watches_steps = matches!(read.watch, Watch::Steps(_));
    if change.ends_cluster && !watches_steps && !polls.is_repeated_often() {
        return None;
    }
    Some(change.time)
}

/// Returns the change that the reader would be taken to, or `None` if there will never be one.
fn next_change(
    read: Read,
    cluster: &Cluster,
    polls: &mut PollHistory,
    context: &Context,
) -> Option<NextChange> {
    if let Some(forecast) = polls.forecast()
        && forecast.read_by == read.read_by
        && forecast.vcpus_elsewhere == context.vcpus_elsewhere
        && forecast.change.is_none_or(|next| next.time > cluster.now())
    {
        return forecast.change;
    }
    let future = match read.read_by {
        ReadBy::Waiter => run_to_next_rest(cluster, read.watch, context),
        ReadBy::Other => run_to_next_change(cluster, read.watch, context),
    };
    let change = future.map(|future| NextChange {
        time: future.now(),
        ends_cluster: cluster.state().is_up() && future.state().is_gone(),
    });
    polls.set_forecast(ReadForecast {
        read_by: read.read_by,
        vcpus_elsewhere: context.vcpus_elsewhere,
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

/// Returns a copy of the cluster at the next state at rest that the read would show.
///
/// A waiter sleeps 30 s between reads, so it is taken straight there. It is never taken to an idle
/// timeout.
fn run_to_next_rest(cluster: &Cluster, watch: Watch, context: &Context) -> Option<Cluster> {
    let before = watch.fingerprint(cluster);
    let mut future = cluster.clone();
    let mut has_changed = false;
    while !has_changed || watch.is_moving(&future) {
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
