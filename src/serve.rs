//! `emr-sim serve`: an EMR endpoint that runs until it is stopped.

use std::{env, io, process::ExitCode, thread};

use anyhow::{Context, bail};
use emr_sim_scenarios::internal::{
    CompanionLease, Session, SessionOptions, StopSignals, allow, check_id, checked_simulator,
};
use emr_sim_simulator::AccountId;
use serde_json::Value;
use tokio::{net::TcpListener, sync::oneshot};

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
    #[command(flatten)]
    fixture: FixtureArgs,
}

/// The flags that only the pytest fixture passes.
#[derive(clap::Args)]
struct FixtureArgs {
    /// The account of every access key that is not 12 digits
    #[arg(long, hide = true)]
    account: Option<AccountId>,
    /// The region of a world's clusters that name none
    #[arg(long, hide = true)]
    region: Option<String>,
    /// Catch the clients that ignore the endpoint
    #[arg(long, hide = true)]
    proxy: bool,
    /// Leave the companion alone until a control call attaches it
    #[arg(long, hide = true)]
    companion_detached: bool,
    /// The size past which the journal drops its oldest entries
    #[arg(long, hide = true)]
    journal_bytes: Option<usize>,
    /// The findings that are turned off
    #[arg(long, hide = true, value_parser = check_id)]
    allow: Vec<&'static str>,
}

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let mut config = args.simulation.config()?;
    config.account = args.fixture.account.unwrap_or_default();
    config.region = args.fixture.region.clone();
    config.journal_bytes = args.fixture.journal_bytes.unwrap_or(config.journal_bytes);
    let listener = listen(&args.host, args.port).await?;
    let mut stops = StopSignals::catch()?;
    let companion = args.simulation.companion.lease()?;
    let executable = env::current_exe().ok();
    let options = SessionOptions {
        companion: companion.as_ref().map(CompanionLease::url),
        starts_detached: args.fixture.companion_detached,
        runs_steps: args.simulation.run_steps,
        has_proxy: args.fixture.proxy,
        executable: executable.as_deref(),
    };
    let simulator = checked_simulator(config);
    allow(&mut simulator.lock(), &args.fixture.allow);
    let session = Session::open(simulator, &listener, options).await?;
    let address = listener.local_addr()?;
    output::print_line(format_args!("listening on http://{address}"));
    print_environment(&session);
    if let Some(companion) = &companion {
        output::print_line(format_args!("companion: {}", companion.url()));
    }

    let mut server = session.server();
    let log = CallLog::start();
    if !args.quiet {
        let log = log.clone();
        server = server.log(move |line| log.add(line));
    }
    tokio::select! {
        result = server.serve(listener) => result?,
        _ = stops.next() => {}
        () = stdin_closed(), if args.exit_with_stdin => {}
    }
    log.finish();
    Ok(ExitCode::SUCCESS)
}

/// Prints the variables that lead a program to the shared clock and the proxy, if there are any.
/// The pytest fixture reads this line.
fn print_environment(session: &Session) {
    let variables = session.variables();
    if variables.is_empty() {
        return;
    }
    let as_text = variables
        .into_iter()
        .map(|(name, value)| (name, value.to_string_lossy().into_owned()));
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
