//! `emr-sim serve`: an EMR endpoint that runs until it is stopped.

use std::{env, io, process::ExitCode, thread};

use anyhow::{Context, bail};
use emr_sim_scenarios::internal::{SharedClock, server};
use emr_sim_simulator::{Clock, Shared};
use serde_json::Value;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};

use crate::{call_log::CallLog, output, simulation};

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
    /// Stop when standard input closes, so that the server cannot outlive its parent
    #[arg(long, hide = true)]
    exit_with_stdin: bool,
}

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let simulator = Shared::new(args.simulation.config()?);
    let listener = listen(&args.host, args.port).await?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let shared_clock = start_shared_clock(&simulator).await?;
    let address = listener.local_addr()?;
    output::print_line(format_args!("listening on http://{address}"));

    let mut server = server(simulator);
    if let Some(clock) = &shared_clock {
        server = clock.attach_to(server);
        print_environment(clock);
    }
    let log = CallLog::start();
    if !args.quiet {
        let log = log.clone();
        server = server.log(move |line| log.add(line));
    }
    tokio::select! {
        result = server.serve(listener) => result?,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        () = stdin_closed(), if args.exit_with_stdin => {}
    }
    log.finish();
    Ok(ExitCode::SUCCESS)
}

/// Starts the shared clock, if that is the simulator's.
async fn start_shared_clock(simulator: &Shared) -> io::Result<Option<SharedClock>> {
    if simulator.lock().clock() != Clock::Shared {
        return Ok(None);
    }
    let executable = env::current_exe().ok();
    let clock = SharedClock::start(simulator.clone(), executable.as_deref()).await?;
    Ok(Some(clock))
}

/// Prints the variables that put a program on the clock. The pytest fixture reads this line.
fn print_environment(clock: &SharedClock) {
    let variables = clock.environment().into_iter();
    let as_text = variables.map(|(name, value)| (name, value.to_string_lossy().into_owned()));
    output::print_line(format_args!("environment: {}", Value::from_iter(as_text)));
}

async fn listen(host: &str, port: u16) -> anyhow::Result<TcpListener> {
    match TcpListener::bind((host, port)).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => bail!(
            "port {port} on {host} is already in use; stop what is using it, or choose another \
             with --port (0 picks a free one)"
        ),
        result => result.with_context(|| format!("cannot listen on {host}, port {port}")),
    }
}

/// Waits until standard input reaches its end.
async fn stdin_closed() {
    let (sender, receiver) = oneshot::channel();
    thread::spawn(move || sender.send(io::copy(&mut io::stdin(), &mut io::sink())));
    let _ = receiver.await;
}
