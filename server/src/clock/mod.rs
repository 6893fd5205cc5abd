//! The `shared` clock: time jumps to the end of a program's sleep.
//!
//! A program's time is real time plus an offset. A small hook in the program (`hooks`, `commands`)
//! reads the offset from a file (`file`), and sends its sleeps to a port on loopback (`message`).
//! `sleepers` decides when time jumps.

pub mod commands;
mod file;
mod hooks;
mod message;
pub(crate) mod pauses;
mod sleepers;
mod state;
mod unhooked;

use std::{io, path::Path, sync::Arc};

use emr_sim_simulator::{CommonTime, Input, Operation};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    sync::Notify,
    task::JoinSet,
};

pub use self::file::ClockReading;
use self::{file::ClockFile, hooks::Hooks, message::Message, state::ClockState};
use crate::{
    driver::Driver,
    listen::{listen_on_loopback, serve_each},
    process::Environment,
};

/// A connection is closed after this many bytes. A joined thread's `drive` may come many times.
const MAX_MESSAGE_BYTES: u64 = 1 << 20;

/// Keeps programs on a simulator's clock, for as long as it lives.
pub(crate) struct SharedClock {
    pub(crate) server: Arc<ClockServer>,
    _hooks: Hooks,
    /// Dropping these ends them, and so wakes every sleeper.
    _tasks: JoinSet<()>,
    followed_wall_clock: bool,
}

impl SharedClock {
    /// Starts to take sleeps, and adds what leads a program here to `environment`.
    ///
    /// `executable` is the `emr-sim` binary, which also acts as `sleep` and `date`. Without it,
    /// those commands keep real time.
    pub(crate) async fn start(
        driver: &Arc<Driver>,
        executable: Option<&Path>,
        environment: &mut Environment,
    ) -> io::Result<Self> {
        let hooks = Hooks::write(executable)?;
        hooks.add_to(environment);
        let listener = listen_on_loopback().await?;
        // A program's clock cannot stand still, so the simulator's must not either.
        let followed_wall_clock = driver.lock().time().follows_wall_clock;
        driver.lock().apply(Input::FollowWallClock(true));
        let file = ClockFile::create(&hooks.clock_file(), listener.local_addr()?.port(), driver)?;
        let server = Arc::new(ClockServer {
            driver: driver.clone(),
            state: Mutex::new(ClockState::new(file)),
            changed: Notify::new(),
        });
        let mut tasks = JoinSet::new();
        tasks.spawn(server.clone().keep_time());
        let serving = server.clone();
        tasks.spawn(serve_each(listener, move |connection| {
            serving.clone().serve(connection)
        }));
        Ok(Self {
            server,
            _hooks: hooks,
            _tasks: tasks,
            followed_wall_clock,
        })
    }
}

impl Drop for SharedClock {
    fn drop(&mut self) {
        let as_before = Input::FollowWallClock(self.followed_wall_clock);
        self.server.driver.lock().apply(as_before);
    }
}

/// The simulator's end of the clock.
pub(crate) struct ClockServer {
    /// Whoever needs both locks takes the simulator's first.
    driver: Arc<Driver>,
    state: Mutex<ClockState>,
    changed: Notify,
}

impl ClockServer {
    /// Shows programs a jump that something other than a sleep has made. Call it with the simulator
    /// locked, so that no answer can be ahead of a program's clock.
    pub(crate) fn publish(&self, time: CommonTime) {
        self.change(|state| state.publish(time));
    }

    pub(crate) fn note_call(&self, operation: Operation, body: &[u8]) {
        self.change(|state| state.note_call(operation, body));
    }

    fn change<R>(&self, change: impl FnOnce(&mut ClockState) -> R) -> R {
        let result = change(&mut self.state.lock());
        self.changed.notify_one();
        result
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            let step_ended = self.driver.steps.next_end();
            // A jump may start a step, which needs fresh facts and may have to be run.
            self.driver.deliver().await;
            let wait = {
                let mut simulator = self.driver.lock();
                self.state.lock().move_on(&mut simulator)
            };
            tokio::select! {
                () = self.changed.notified() => {}
                () = step_ended => {}
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
    }

    /// Serves one connection, which carries one sleep or one greeting.
    async fn serve(self: Arc<Self>, mut connection: TcpStream) {
        let (reader, mut writer) = connection.split();
        let mut lines = BufReader::new(reader.take(MAX_MESSAGE_BYTES)).lines();
        let mut next_message = async || Message::parse(&lines.next_line().await.ok()??);

        let request = match next_message().await {
            Some(Message::Sleep(request)) => request,
            Some(Message::Hello) => return self.change(ClockState::note_hello),
            _ => return,
        };
        let now = self.driver.lock().time().now();
        let started = self.change(|state| state.start_sleep(&request, now));
        let Some(mut sleep) = started else { return };
        loop {
            tokio::select! {
                _ = &mut sleep.woken => {
                    // The program may look at the companion next, without a word to the simulator.
                    self.driver.deliver().await;
                    // The program may have gone in the meantime, which is no error.
                    let _ = writer.write_all(b"\n").await;
                    return;
                }
                message = next_message() => match message {
                    Some(Message::Drive) => self.change(|state| state.drive(sleep.id)),
                    _ => return self.change(|state| state.cancel(sleep.id)),
                },
            }
        }
    }
}
