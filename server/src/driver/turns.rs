//! Lets one task at a time call the companion, so that whoever has waited finds the work done.
//!
//! The companion may hand a call to a user's handler, and wait for it. If that handler calls EMR,
//! each would wait for the other. Such a request always arrives during the call that caused it. So
//! a task stops waiting once a call that was already under way has lasted too long.

use std::{future::pending, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

pub(super) struct Turns {
    turn: tokio::sync::Mutex<()>,
    /// When the call that is under way was made.
    call_started: Mutex<Option<Instant>>,
    /// A call that lasts longer than this may be waiting for a handler.
    patience: Duration,
}

/// One task's turn, which ends when this is dropped.
pub(super) struct Turn<'a> {
    turns: &'a Turns,
    _guard: tokio::sync::MutexGuard<'a, ()>,
}

impl Turns {
    pub(super) fn new(patience: Duration) -> Self {
        Self {
            turn: tokio::sync::Mutex::default(),
            call_started: Mutex::default(),
            patience,
        }
    }

    /// Waits for a turn, however long that takes.
    pub(super) async fn wait(&self) -> Turn<'_> {
        Turn {
            turns: self,
            _guard: self.turn.lock().await,
        }
    }

    /// Waits for a turn. Returns `None` if the task that has it may be waiting for this one.
    pub(super) async fn wait_unless_stuck(&self) -> Option<Turn<'_>> {
        let earlier_call = *self.call_started.lock();
        let is_stuck = async {
            if let Some(started) = earlier_call {
                sleep_until(started + self.patience).await;
                if *self.call_started.lock() == earlier_call {
                    return;
                }
            }
            pending().await
        };
        tokio::select! {
            biased;
            turn = self.wait() => Some(turn),
            () = is_stuck => None,
        }
    }
}

impl Turn<'_> {
    /// Makes one call to the companion.
    pub(super) async fn call<T>(&self, call: impl Future<Output = T>) -> T {
        *self.turns.call_started.lock() = Some(Instant::now());
        let result = call.await;
        *self.turns.call_started.lock() = None;
        result
    }
}
