//! What the clock's server knows, and what it does about each piece of news.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use emr_sim_report::checks::CheckedSimulator;
use emr_sim_simulator::{CommonTime, Input, Operation, Time};
use tokio::sync::oneshot;

use super::{
    file::ClockFile,
    message::SleepRequest,
    sleepers::{Drive, REAL_PART_OF_SLEEP, SleepId, Sleepers},
    unhooked::{self, UnhookedWatch},
};

/// Simulated time is rounded down to a millisecond, and a sleep must never be short.
const ROUNDING: Duration = Duration::from_millis(1);
/// Scripts are forgotten when there are this many.
const MAX_SCRIPTS: usize = 10_000;

pub(super) struct ClockState {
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
}

pub(super) struct StartedSleep {
    pub(super) id: SleepId,
    pub(super) woken: oneshot::Receiver<()>,
}

impl ClockState {
    pub(super) fn new(file: ClockFile) -> Self {
        Self {
            file,
            started: Instant::now(),
            sleepers: Sleepers::default(),
            wakers: HashMap::new(),
            emr_calls: 0,
            calls_at_script_sleep: HashMap::new(),
            calls_at_any_sleep: 0,
            watch: UnhookedWatch::default(),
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
        now: Time,
    ) -> Option<StartedSleep> {
        let drive = request.drive.or_else(|| self.drive_for_script(request))?;
        if drive != Drive::Never {
            self.watch.note_sleep();
            self.calls_at_any_sleep = self.emr_calls;
        }
        let length = request.length + ROUNDING;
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

    pub(super) fn publish(&mut self, time: CommonTime) {
        // The bytes are overwritten in place, so not even a full disk should fail this. If it does
        // fail, a woken hook sees that its sleep is not over, and sleeps out the rest.
        let _ = self.file.update(time);
    }

    /// Jumps if it may, and wakes whoever is due. Returns how long it is until there may be more to
    /// do, or `None` if only news can bring that about.
    pub(super) fn move_on(&mut self, simulator: &mut CheckedSimulator) -> Option<Duration> {
        let real_now = self.started.elapsed();
        self.wake_due(simulator.time().now(), real_now);
        let mut is_held = false;
        if let Some(target) = self.sleepers.jump(real_now) {
            match simulator.limit_jump(target.since(simulator.time().now())) {
                Some(length) => {
                    simulator.apply(Input::Jump(length));
                    self.publish(simulator.time());
                    self.wake_due(simulator.time().now(), real_now);
                }
                None => is_held = true,
            }
        }

        let mut until_warning = self.watch.time_to_warning(real_now);
        if until_warning.take_if(|wait| wait.is_zero()).is_some() {
            unhooked::warn_once();
        }
        let now = simulator.time().now();
        let until_move = if is_held {
            self.sleepers.time_to_next_waking(now)
        } else {
            self.sleepers.time_to_next_move(now, real_now)
        };
        until_move.into_iter().chain(until_warning).min()
    }

    fn wake_due(&mut self, now: Time, real_now: Duration) {
        for id in self.sleepers.wake_due(now, real_now) {
            if let Some(waker) = self.wakers.remove(&id) {
                // The connection may have just closed.
                let _ = waker.send(());
            }
        }
    }
}
