//! `emr-sim serve`: an EMR endpoint that runs until it is stopped.

use std::{env, io, process::ExitCode, thread};

use anyhow::{Context, bail};
use emr_sim_report::{Verdict, checks::check_id};
use emr_sim_server::{
    Session, SessionOptions,
    process::StopSignals,
    setup::{SessionAddress, Setup},
};
use emr_sim_simulator::Config;
use tokio::{net::TcpListener, sync::oneshot};

use super::{DEFAULT_PORT, TIME_TO_FINISH, first_finding};
use crate::{
    args::{REPORTED_JOURNAL_BYTES, Reports, Simulation},
    output,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, env = "EMR_SIM_HOST", default_value = "127.0.0.1")]
    host: String,
    /// 0 picks a free port
    #[arg(long, env = "EMR_SIM_PORT", default_value_t = DEFAULT_PORT)]
    port: u16,
    #[command(flatten)]
    simulation: Simulation,
    /// Do not log each call to standard error
    #[arg(long, short)]
    quiet: bool,
    /// Leave a finding out of the reports. It can be given more than once
    #[arg(long, value_name = "FINDING", value_parser = check_id, value_delimiter = ',')]
    allow: Vec<&'static str>,
    /// Stop when standard input closes, so that the server cannot outlive its parent
    #[arg(long, hide = true)]
    exit_with_stdin: bool,
    #[command(flatten)]
    reports: Reports,
}

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let listener = listen(&args.host, args.port).await?;
    let address = listener.local_addr()?;
    let mut stops = StopSignals::catch()?;
    let mut config = Config::default();
    if args.reports.any() {
        config.journal_bytes = REPORTED_JOURNAL_BYTES;
    }
    let driver = args.simulation.driver(config, &args.allow).await?;
    let options = SessionOptions {
        listener: Some(listener),
        logs_calls: !args.quiet,
        keeps_recording: args.reports.any(),
        ..args.simulation.session_options()
    };
    let session = Session::start(driver.clone(), options).await?;
    args.reports.prepare(args.simulation.world.as_slice())?;
    let mut hooks = None;
    if session.address.clock_file.is_some() {
        let executable = env::current_exe().ok();
        hooks = Some(Setup::write_hooks(&session.address, executable.as_deref())?);
    }

    output::print_line(format_args!("listening on http://{address}"));
    if let Some(hooks) = &hooks {
        output::print_line(format_args!("environment: {}", hooks.environment.to_json()));
    }
    if let Some(companion) = &driver.lease {
        output::print_line(format_args!("companion: {}", companion.url()));
    }
    output::print_line(advice_for(&session.address));
    tokio::select! {
        _ = stops.next() => {}
        () = stdin_closed(), if args.exit_with_stdin => {}
    }

    let mut outcome = session.finish(tokio::time::sleep(TIME_TO_FINISH)).await;
    outcome.name = "serve".to_owned();
    outcome.origin = "serve".to_owned();
    let gaps = Vec::from_iter(outcome.findings.iter().filter(|finding| finding.is_gap()));
    if outcome.verdict == Verdict::Passed
        && let Some(gap) = first_finding(&gaps)
    {
        outcome.verdict = Verdict::Failed(gap);
    }
    args.reports.write(&[outcome.masked()])?;
    Ok(ExitCode::SUCCESS)
}

/// Says how to keep clients from AWS.
fn advice_for(address: &SessionAddress) -> String {
    if address.proxy.is_none() {
        let advice = "there is no proxy beyond loopback, so give each client this endpoint and \
                      fake keys: some ignore AWS_ENDPOINT_URL, and would call AWS";
        return advice.to_owned();
    }
    let flag = match address.endpoint.port() {
        DEFAULT_PORT => String::new(),
        port => format!(" --port {port}"),
    };
    format!(
        "to point a shell here, with fake keys and a proxy that keeps it from AWS: \
         eval \"$(emr-sim env{flag})\""
    )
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
