//! The clock that a program shares with the simulator: time jumps to the end of its sleeps.
//!
//! A program's time is real time plus an offset. A small hook in the program (`hooks/`, `commands`)
//! reads the offset from a file (`file`), and sends its sleeps to a port on loopback (`message`).
//! `purpose` decides which sleeps may make time jump, and `sleepers` when it does.

pub mod commands;
mod file;
mod message;
mod purpose;
mod sleepers;
mod state;
mod unhooked;

use std::{io, path::PathBuf, sync::Arc};

use emr_sim_simulator::{CommonTime, Input, Reply, Request, Time};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    sync::Notify,
    task::JoinSet,
};

pub use self::file::ClockReading;
use self::{
    file::ClockFile,
    message::{MAX_LINE_BYTES, Message},
    sleepers::LinkId,
    state::ClockState,
};
use crate::{
    driver::{Driver, Need},
    listen::{listen_on_loopback, serve_each},
};

/// Keeps programs on a simulator's clock, for as long as it lives.
pub(crate) struct SharedClock {
    pub(crate) server: Arc<ClockServer>,
    /// The file from which programs read the time.
    pub(crate) file: PathBuf,
    _folder: TempDir,
    /// Dropping these ends them, and so wakes every sleeper.
    _tasks: JoinSet<()>,
    followed_wall_clock: bool,
}

impl SharedClock {
    /// Starts to take sleeps.
    pub(crate) async fn start(driver: &Arc<Driver>) -> io::Result<Self> {
        let folder = TempDir::with_prefix("emr-sim-clock-")?;
        let path = folder.path().join("clock");
        let listener = listen_on_loopback().await?;
        let time = driver.lock().time();
        let is_strict = !time.clock.jumps_for_reads();
        let follows_wall_clock = time.follows_wall_clock || is_strict;
        driver
            .lock()
            .apply(Input::FollowWallClock(follows_wall_clock));
        driver.lock().apply(Input::ShareTime(true));

        let port = listener.local_addr()?.port();
        let file = ClockFile::create(&path, port, is_strict, driver)?;
        let server = Arc::new(ClockServer {
            driver: driver.clone(),
            state: Mutex::new(ClockState::new(file, is_strict)),
            changed: Notify::new(),
        });
        let publisher = server.clone();
        driver.report_jumps_to(Some(Box::new(move |time| publisher.publish(time))));
        let mut tasks = JoinSet::new();
        tasks.spawn(server.clone().keep_time());
        let serving = server.clone();
        tasks.spawn(serve_each(listener, move |connection| {
            serving.clone().serve(connection)
        }));
        Ok(Self {
            server,
            file: path,
            _folder: folder,
            _tasks: tasks,
            followed_wall_clock: time.follows_wall_clock,
        })
    }
}

impl Drop for SharedClock {
    fn drop(&mut self) {
        let driver = &self.server.driver;
        driver.report_jumps_to(None);
        driver.lock().apply(Input::ShareTime(false));
        driver
            .lock()
            .apply(Input::FollowWallClock(self.followed_wall_clock));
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
    /// Shows programs a jump that something other than a sleep has made.
    fn publish(&self, time: CommonTime) {
        self.change(|state| state.publish(time));
    }

    /// Returns the present by a hooked program's clock.
    pub(crate) fn now(&self) -> Time {
        let time = self.driver.lock().time();
        self.state.lock().program_time(time)
    }

    /// Returns whether a client has waited in a way that no hook saw.
    pub(crate) fn has_poll_moved_time(&self) -> bool {
        self.state.lock().has_poll_moved_time()
    }

    pub(crate) fn note_answer(&self, request: &Request, reply: &Reply) {
        self.change(|state| state.note_answer(request, reply));
    }

    pub(crate) fn note_forwarded_call(&self, has_met_fault: bool) {
        self.state.lock().note_forwarded_call(has_met_fault);
    }

    pub(crate) fn note_poll_of_workflow(&self) {
        self.state.lock().note_poll_of_workflow();
    }

    fn change<R>(&self, change: impl FnOnce(&mut ClockState) -> R) -> R {
        let result = change(&mut self.state.lock());
        self.changed.notify_one();
        result
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            let step_ended = self.driver.steps.next_end();
            self.driver.run_workflows(Need::Time).await;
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

    /// Serves one hook's connection, until either side closes it.
    async fn serve(self: Arc<Self>, mut connection: TcpStream) {
        // A connection on which this fails is only slower.
        let _ = connection.set_nodelay(true);
        let (reader, mut writer) = connection.split();
        let (link, mut woken) = self.state.lock().open_link();
        let wake = async {
            let mut numbers = Vec::new();
            while woken.recv_many(&mut numbers, usize::MAX).await > 0 {
                // The program may look at the companion next, without a word to the simulator.
                self.driver.run_workflows(Need::Time).await;
                self.driver.deliver().await;
                let lines = String::from_iter(numbers.drain(..).map(|n| format!("{n}\n")));
                // The program may have gone in the meantime, which is no error.
                let _ = writer.write_all(lines.as_bytes()).await;
            }
        };
        tokio::select! {
            () = wake => {}
            _ = self.take_messages(link, reader) => {}
        }
        self.change(|state| state.close_link(link));
    }

    /// Returns at the end of the connection, or at a line that is no message.
    async fn take_messages(&self, link: LinkId, reader: impl AsyncRead + Unpin) -> Option<()> {
        let mut reader = BufReader::new(reader);
        loop {
            let mut line = String::new();
            let mut one_line = (&mut reader).take(MAX_LINE_BYTES);
            one_line.read_line(&mut line).await.ok()?;
            let message = Message::parse(line.strip_suffix('\n')?)?;
            let is_in_trial = self.driver.gate.is_watched();
            let mut simulator = self.driver.lock();
            self.change(|state| state.take(link, message, is_in_trial, &mut simulator));
        }
    }
}
