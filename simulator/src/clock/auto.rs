//! The `auto` clock: time jumps for a client that is waiting, and for nobody else.
//!
//! To find where a jump ends, a copy of the cluster is run ahead, timer by timer. If the read would
//! never show a change, the copy is dropped and time stays where it is.

use super::{polls::PollHistory, watch::Watch};
use crate::{cluster::Cluster, environment::Environment, time::Time, timeline::Timer};

/// Returns the time to jump to for the read that `polls` noted last, or `None` if the client is
/// not polling.
pub(crate) fn jump_for_poll(
    cluster: &Cluster,
    watch: Watch,
    polls: &PollHistory,
    env: &Environment,
) -> Option<Time> {
    // Most clusters that are read have nothing due, and need no closer look.
    cluster.next_timer()?;
    let is_polling = polls.is_repeat() && watch.is_moving(cluster);
    if !is_polling && !polls.is_insistent() {
        return None;
    }

    let before = watch.fingerprint(cluster);
    let mut future = cluster.clone();
    while watch.fingerprint(&future) == before {
        let next = future.next_timer()?;
        look_ahead_to(&mut future, next.time, env);
    }

    // A casual look never ends a live cluster. A step's end is worth the jump even so.
    let ends_cluster = cluster.state().is_up() && future.state().is_gone();
    let watches_steps = matches!(watch, Watch::Steps(_));
    if ends_cluster && !watches_steps && !polls.is_insistent() {
        return None;
    }
    Some(future.now())
}

/// Returns the time to jump to for a stock waiter's read, or `None` if it would never show a
/// change.
///
/// A waiter sleeps 30 s between reads, so it is taken straight to the next state at rest. It is
/// never taken to an idle timeout.
pub(crate) fn jump_for_waiter(cluster: &Cluster, watch: Watch, env: &Environment) -> Option<Time> {
    cluster.next_timer()?;
    let before = watch.fingerprint(cluster);
    let mut future = cluster.clone();
    let mut has_changed = false;
    while !has_changed || watch.is_moving(&future) {
        match future.next_timer() {
            Some(next) if next.timer != Timer::IdleTimeout => {
                look_ahead_to(&mut future, next.time, env);
            }
            _ => break,
        }
        if watch.fingerprint(&future) != before {
            has_changed = true;
        }
    }
    has_changed.then(|| future.now())
}

/// Moves a copy ahead. What happens to a copy never reaches the journal.
fn look_ahead_to(future: &mut Cluster, time: Time, env: &Environment) {
    future.jump_to(time, env);
    future.take_changes();
}
