//! `emr-sim serve`: an EMR endpoint that runs until it is stopped.

use std::{io, process::ExitCode, thread};

use anyhow::{Context, bail};
use emr_sim_scenarios::internal::server;
use emr_sim_simulator::Shared;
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
    let address = listener.local_addr()?;
    output::print_line(format_args!("listening on http://{address}"));

    let mut server = server(simulator);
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
