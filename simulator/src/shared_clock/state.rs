//! What the clock's server knows, and what it does about each piece of news.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{file::ClockFile, message::SleepRequest, unhooked::UnhookedWatch};
use crate::{
    clock::{Drive, REAL_PART_OF_SLEEP, SleepId, Sleepers},
    engine::Simulator,
    wire::Operation,
};

/// Simulated time is rounded down to a millisecond, and a sleep must never be short.
const ROUNDING: Duration = Duration::from_millis(1);
/// While a real step keeps time from jumping, the clock looks this often whether it has ended.
const REAL_STEP_CHECK: Duration = Duration::from_millis(20);
/// Scripts are forgotten when there are this many.
const MAX_SCRIPTS: usize = 10_000;

pub(super) struct State {
    file: ClockFile,
    started: Instant,
    sleepers: Sleepers,
    wakers: HashMap<SleepId, oneshot::Sender<()>>,
    emr_calls: u64,
    /// The count of EMR calls when each script last ran `sleep`.
    calls_at_script_sleep: HashMap<String, u64>,
    /// The count of EMR calls when anyone last slept, for a script that has not slept yet.
    calls_at_any_sleep: u64,
    watch: UnhookedWatch,
    /// This is taken when it is called, so the user is told once.
    on_unhooked: Option<fn()>,
}

pub(super) struct StartedSleep {
    pub(super) id: SleepId,
    pub(super) woken: oneshot::Receiver<()>,
}

impl State {
    pub(super) fn new(file: ClockFile, on_unhooked: fn()) -> Self {
        Self {
            file,
            started: Instant::now(),
            sleepers: Sleepers::default(),
            wakers: HashMap::new(),
            emr_calls: 0,
            calls_at_script_sleep: HashMap::new(),
            calls_at_any_sleep: 0,
            watch: UnhookedWatch::default(),
            on_unhooked: Some(on_unhooked),
        }
    }

    pub(super) fn note_hello(&mut self) {
        self.watch.note_hello();
    }

    pub(super) fn note_call(&mut self, operation: Operation, body: &[u8]) {
        self.emr_calls += 1;
        let real_now = self.started.elapsed();
        self.watch.note_call(operation, body, real_now);
    }

    /// Returns `None` if the sleep is to be real.
    pub(super) fn start_sleep(
        &mut self,
        request: &SleepRequest,
        simulator: &Simulator,
    ) -> Option<StartedSleep> {
        let drive = request.drive.or_else(|| self.drive_for_script(request))?;
        if drive != Drive::Never {
            self.watch.note_sleep();
            self.calls_at_any_sleep = self.emr_calls;
        }
        let length = request.length + ROUNDING;
        let now = simulator.common_now();
        let real_now = self.started.elapsed();
        let id = self
            .sleepers
            .start(&request.sleeper, length, drive, now, real_now);
        let (waker, woken) = oneshot::channel();
        self.wakers.insert(id, waker);
        Some(StartedSleep { id, woken })
    }

    /// A script's sleep drives at once if EMR has been called since its last one. Otherwise a short
    /// sleep is real, and gives `None`.
    fn drive_for_script(&mut self, request: &SleepRequest) -> Option<Drive> {
        let scripts = &mut self.calls_at_script_sleep;
        if scripts.len() >= MAX_SCRIPTS {
            scripts.clear();
        }
        let calls_before = scripts.insert(request.sleeper.clone(), self.emr_calls);
        if self.emr_calls > calls_before.unwrap_or(self.calls_at_any_sleep) {
            Some(Drive::Now)
        } else if request.length >= REAL_PART_OF_SLEEP {
            Some(Drive::Later)
        } else {
            None
        }
    }

    pub(super) fn drive(&mut self, id: SleepId) {
        self.watch.note_sleep();
        self.sleepers.drive(id, self.started.elapsed());
    }

    pub(super) fn cancel(&mut self, id: SleepId) {
        self.sleepers.cancel(id);
        self.wakers.remove(&id);
    }

    pub(super) fn publish(&mut self, simulator: &Simulator) {
        // The bytes are overwritten in place, so not even a full disk should fail this. If it does
        // fail, a woken hook sees that its sleep is not over, and sleeps out the rest.
        let _ = self.file.update(simulator);
    }

    /// Jumps if it may, and wakes whoever is due. Returns how long it is until there may be more to
    /// do, or `None` if only news can bring that about.
    pub(super) fn move_on(&mut self, simulator: &mut Simulator) -> Option<Duration> {
        let real_now = self.started.elapsed();
        self.wake_due(simulator, real_now);
        let mut is_held = false;
        if let Some(target) = self.sleepers.jump(real_now) {
            match simulator.limit_jump(target) {
                Some(time) => {
                    simulator.advance(None, time.since(simulator.common_now()));
                    self.publish(simulator);
                    self.wake_due(simulator, real_now);
                }
                None => is_held = true,
            }
        }

        let mut until_warning = self.watch.time_to_warning(real_now);
        if until_warning == Some(Duration::ZERO) {
            until_warning = None;
            if let Some(warn) = self.on_unhooked.take() {
                warn();
            }
        }
        if is_held {
            return Some(REAL_STEP_CHECK);
        }
        let now = simulator.common_now();
        let until_move = self.sleepers.time_to_next_move(now, real_now);
        until_move.into_iter().chain(until_warning).min()
    }

    fn wake_due(&mut self, simulator: &Simulator, real_now: Duration) {
        for id in self.sleepers.wake_due(simulator.common_now(), real_now) {
            if let Some(waker) = self.wakers.remove(&id) {
                // The connection may have just closed.
                let _ = waker.send(());
            }
        }
    }
}
