//! `emr-sim serve`: an EMR endpoint that runs until it is stopped.

use std::{io, process::ExitCode, thread, time::Duration};

use anyhow::{Context, bail};
use emr_sim_report::checks::check_id;
use emr_sim_server::{
    Session, SessionOptions,
    process::{Environment, StopSignals},
};
use emr_sim_simulator::{AccountId, Config};
use tokio::{net::TcpListener, sync::oneshot};

use crate::{args::Simulation, output};

/// Once the server is told to stop, its last deliveries get this long.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, env = "EMR_SIM_HOST", default_value = "127.0.0.1")]
    host: String,
    /// 0 picks a free port
    #[arg(long, env = "EMR_SIM_PORT", default_value_t = 4599)]
    port: u16,
    #[command(flatten)]
    simulation: Simulation,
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
    /// The region of the test. With this, the `environment` line has all of the test's variables
    #[arg(long, hide = true)]
    region: Option<String>,
    /// Serve one test: share its time, and catch the clients that ignore the endpoint
    #[arg(long, hide = true)]
    private: bool,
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
    let fixture = &args.fixture;
    let mut config = Config {
        account: fixture.account.unwrap_or_default(),
        region: fixture.region.clone(),
        ..Config::default()
    };
    config.journal_bytes = fixture.journal_bytes.unwrap_or(config.journal_bytes);
    let listener = listen(&args.host, args.port).await?;
    let address = listener.local_addr()?;
    let mut stops = StopSignals::catch()?;
    let driver = args.simulation.driver(config, &fixture.allow).await?;
    if fixture.companion_detached {
        driver.set_attached(false);
    }
    let options = SessionOptions {
        listener: Some(listener),
        is_private: fixture.private,
        has_proxy: fixture.private,
        logs_calls: !args.quiet,
        ..args.simulation.session_options()
    };
    let session = Session::start(driver.clone(), options).await?;

    output::print_line(format_args!("listening on http://{address}"));
    let environment = match &fixture.region {
        Some(region) => session.environment(driver.config.account, region),
        None => session.redirections.clone(),
    };
    if environment != Environment::default() {
        output::print_line(format_args!("environment: {}", environment.to_json()));
    }
    if let Some(companion) = &driver.lease {
        output::print_line(format_args!("companion: {}", companion.url()));
    }
    tokio::select! {
        _ = stops.next() => {}
        () = stdin_closed(), if args.exit_with_stdin => {}
    }
    session.finish(tokio::time::sleep(TIME_TO_FINISH)).await;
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
