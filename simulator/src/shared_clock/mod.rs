//! The simulator's end of the `shared` clock. A small hook in each program is the other end.
//!
//! A program's time is real time plus an offset. It reads the offset from a file (`file`), and
//! sends its sleeps to a port on loopback (`message`). `clock::sleepers` decides when time jumps.

mod file;
mod message;
mod state;
mod unhooked;

use std::{
    io,
    net::Ipv4Addr,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::Notify,
    task::JoinSet,
};

pub use self::file::ClockReading;
use self::{file::ClockFile, message::Message, state::State};
use crate::{engine::Simulator, shared::Shared, shell::Shell, wire::Operation};

/// A connection is closed after this many bytes. A joined thread's `drive` may come many times.
const MAX_MESSAGE_BYTES: u64 = 1 << 20;
/// After a failure to accept, such as when too many files are open, the server waits this long.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

/// Keeps programs on a simulator's clock, for as long as it lives.
pub struct ClockServer {
    handle: ClockHandle,
    /// Dropping these ends them, and so wakes every sleeper.
    _tasks: JoinSet<()>,
    followed_wall_clock: bool,
}

impl ClockServer {
    /// Writes the clock's file at `path`, and starts to take sleeps. It needs a Tokio runtime.
    ///
    /// `on_unhooked` is called once if a client seems to be waiting in real time.
    pub async fn start(shell: Shell, path: &Path, on_unhooked: fn()) -> io::Result<Self> {
        let simulator = shell.simulator().clone();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        // A program's clock cannot stand still, so the simulator's must not either.
        let followed_wall_clock = simulator.lock().follow_wall_clock(true);
        let file = ClockFile::create(path, listener.local_addr()?.port(), &simulator)?;
        let handle = ClockHandle(Arc::new(Inner {
            simulator,
            shell,
            state: Mutex::new(State::new(file, on_unhooked)),
            changed: Notify::new(),
        }));
        let mut tasks = JoinSet::new();
        tasks.spawn(handle.clone().keep_time());
        tasks.spawn(handle.clone().accept(listener));
        Ok(Self {
            handle,
            _tasks: tasks,
            followed_wall_clock,
        })
    }

    pub(crate) fn handle(&self) -> ClockHandle {
        self.handle.clone()
    }
}

impl Drop for ClockServer {
    fn drop(&mut self) {
        let mut simulator = self.handle.0.simulator.lock();
        simulator.follow_wall_clock(self.followed_wall_clock);
    }
}

struct Inner {
    /// Whoever needs both locks takes this one first.
    simulator: Shared,
    shell: Shell,
    state: Mutex<State>,
    changed: Notify,
}

/// The way to a running [`ClockServer`], for its own tasks and for the HTTP server.
#[derive(Clone)]
pub(crate) struct ClockHandle(Arc<Inner>);

impl ClockHandle {
    /// Shows programs a jump that something other than a sleep has made. It takes the locked
    /// simulator, so that no answer can be ahead of a program's clock.
    pub(crate) fn publish(&self, simulator: &Simulator) {
        self.change(|state| state.publish(simulator));
    }

    pub(crate) fn note_call(&self, operation: Operation, body: &[u8]) {
        self.change(|state| state.note_call(operation, body));
    }

    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let result = change(&mut self.state());
        self.0.changed.notify_one();
        result
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn keep_time(self) {
        loop {
            // A jump may start a step, which needs fresh facts and may have to be run.
            self.0.shell.deliver().await;
            let wait = {
                let mut simulator = self.0.simulator.lock();
                self.state().move_on(&mut simulator)
            };
            let changed = self.0.changed.notified();
            match wait {
                Some(wait) => drop(tokio::time::timeout(wait, changed).await),
                None => changed.await,
            }
        }
    }

    async fn accept(self, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((connection, _)) => drop(connections.spawn(self.clone().serve(connection))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    /// Serves one connection, which carries one sleep or one greeting.
    async fn serve(self, mut connection: TcpStream) {
        let (reader, mut writer) = connection.split();
        let mut lines = BufReader::new(reader.take(MAX_MESSAGE_BYTES)).lines();
        let mut next_message = async || Message::parse(&lines.next_line().await.ok()??);

        let request = match next_message().await {
            Some(Message::Sleep(request)) => request,
            Some(Message::Hello) => return self.change(State::note_hello),
            _ => return,
        };
        let started = {
            let simulator = self.0.simulator.lock();
            self.change(|state| state.start_sleep(&request, &simulator))
        };
        let Some(mut sleep) = started else { return };
        loop {
            tokio::select! {
                _ = &mut sleep.woken => {
                    // The program may look at the companion next, without a word to the simulator.
                    self.0.shell.deliver().await;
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
