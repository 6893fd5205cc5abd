use std::{
    io::{self, Write},
    process::ExitCode,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use anyhow::{Context, bail};
use emr_sim_scenarios::internal::server;
use emr_sim_simulator::Shared;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};

use crate::{output, simulation};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, env = "EMR_SIM_HOST", default_value = "127.0.0.1")]
    host: String,
    /// 0 picks a free port
    #[arg(long, env = "EMR_SIM_PORT", default_value_t = 4599)]
    port: u16,
    #[command(flatten)]
    simulation: simulation::Args,
    /// Do not log each call to standard error
    #[arg(long, short)]
    quiet: bool,
    /// Stop when standard input closes, so that the server cannot outlive the process that started
    /// it
    #[arg(long, hide = true)]
    exit_with_stdin: bool,
}

/// Lines wait here for a thread of their own, so that a reader who has stopped reading holds up no
/// call.
#[derive(Default)]
struct Log {
    waiting: Mutex<Vec<u8>>,
    has_lines: Condvar,
}

impl Log {
    const MAX_WAITING: usize = 4 << 20;

    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, line: std::fmt::Arguments) {
        let mut waiting = self.lock();
        if waiting.is_empty() {
            self.has_lines.notify_one();
        }
        if waiting.len() < Self::MAX_WAITING {
            let _ = writeln!(waiting, "{line}");
        }
    }

    fn write_forever(&self) {
        loop {
            drop(
                self.has_lines
                    .wait_while(self.lock(), |waiting| waiting.is_empty()),
            );
            thread::sleep(Duration::from_millis(10));
            let lines = std::mem::take(&mut *self.lock());
            let _ = io::stderr().write_all(&lines);
        }
    }
}

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let (config, Args { host, port, .. }) = (args.simulation.config()?, &args);
    let listener = match TcpListener::bind((host.as_str(), *port)).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
            bail!(
                "port {port} on {host} is already in use; stop what is using it, or choose another with --port (0 picks a free one)"
            )
        }
        bound => bound.with_context(|| format!("cannot listen on {host}, port {port}"))?,
    };
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    output::say(format_args!(
        "listening on http://{}",
        listener.local_addr()?
    ));

    let (mut server, log) = (server(Shared::new(config)), Arc::new(Log::default()));
    if !args.quiet {
        let (for_calls, for_thread) = (log.clone(), log.clone());
        server = server.log(move |line| for_calls.add(line));
        thread::spawn(move || for_thread.write_forever());
    }
    let (stdin_closed, parent_gone) = oneshot::channel();
    if args.exit_with_stdin {
        thread::spawn(move || stdin_closed.send(io::copy(&mut io::stdin(), &mut io::sink())));
    }
    tokio::select! {
        ended = server.serve(listener) => ended?,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = parent_gone, if args.exit_with_stdin => {}
    }
    if !log.lock().is_empty() {
        thread::sleep(Duration::from_millis(50));
    }
    Ok(ExitCode::SUCCESS)
}
