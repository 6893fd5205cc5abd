//! `emr-sim exec`: runs a program against a private simulator, and checks its calls.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    io,
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
    time::{Duration, Instant},
};

use emr_sim_document::text::plain;
use emr_sim_scenarios::{
    Finding, Outcome, Verdict,
    internal::{
        CompanionLease, Program, Session, SessionOptions, allow, check_id, checked_simulator,
        final_findings, note_client_failure, text,
    },
};
use emr_sim_simulator::{
    AccountId, Clock, Shared,
    journal::{EntryKind, Recording},
};
use tokio::net::TcpListener;

use crate::{
    output::{self, NOTICE, counted},
    pauses::Pauses,
    reports,
    signals::Signals,
    simulation,
};

/// A report is of the whole run, so the journal is larger than a server's.
const JOURNAL_BYTES: usize = 256 << 20;
/// A shell exits with this status when it cannot find a program.
const NOT_FOUND: u8 = 127;
/// A shell exits with this status when it finds a program and cannot run it.
const NOT_RUNNABLE: u8 = 126;

const INTERRUPTED: &str = "the last deliveries to the companion were interrupted";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also exit with 1 if a client check finds a mistake, or no call arrives
    #[arg(long)]
    strict: bool,
    /// Turn a finding off. It can be given more than once
    #[arg(long, value_name = "FINDING", value_parser = check_id, value_delimiter = ',')]
    allow: Vec<&'static str>,
    /// The region that the program is given
    #[arg(long, default_value = "us-east-1")]
    region: String,
    #[command(flatten)]
    simulation: simulation::Args,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
    #[command(flatten)]
    reports: reports::Args,
}

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let mut config = args.simulation.config()?;
    config.journal_bytes = JOURNAL_BYTES;
    config.region = Some(args.region.clone());
    // The arguments could hold a password, so the run is named after the program alone.
    let name = args.program[0].to_string_lossy();
    let clock = config.clock;
    let simulator = checked_simulator(config);
    allow(&mut simulator.lock(), &args.allow);
    let mut companion = args.simulation.companion.lease()?;
    let pauses = Arc::new(Pauses::default());
    let session = start_serving(&args, &simulator, companion.as_ref(), pauses.clone()).await?;
    let program = Program {
        words: &args.program,
        session: &session,
        account: AccountId::default(),
        region: &args.region,
    };

    let words = args.program.iter().map(PathBuf::from);
    let inputs: Vec<PathBuf> = words.chain(args.simulation.world.clone()).collect();
    args.reports.prepare(&inputs)?;

    let started = Instant::now();
    let ended = if args.reports.has_page() {
        program.exec_and_listen().await
    } else {
        let exit_code = program.exec().await;
        exit_code.map(|exit_code| (exit_code, String::new()))
    };
    let (exit_code, printed) = match ended {
        Ok(ended) => ended,
        Err(error) => return report_not_run(&args, &name, &simulator, &error),
    };

    let run_time = started.elapsed();
    let signals = Signals::watch("interrupted")?;
    let interruption = tokio::select! {
        () = session.shell.finish() => None,
        () = signals.interrupt.wait() => Some(INTERRUPTED.to_owned()),
    };
    let exit_error = companion.as_mut().and_then(CompanionLease::exit_error);
    let failure = interruption.or(exit_error).or(session.shell.failure());

    if exit_code != 0 {
        note_client_failure(&mut simulator.lock());
    }
    let findings = final_findings(&mut simulator.lock());
    let recording = simulator.lock().recording(None);
    print_summary(&recording, &findings);
    if clock == Clock::Auto
        && let Some(asleep) = pauses.long_sleep(run_time)
    {
        output::print_to_stderr(format_args!(
            "emr-sim: the program slept for {} of its {}; with `--clock shared`, the sleeps of \
             Python, Node and shell scripts return at once",
            text::length(asleep),
            text::length(run_time)
        ));
    }

    let mut problems = Vec::from_iter(failure);
    problems.extend(fatal_findings(&findings, args.strict));
    if args.strict && has_no_call(&recording) {
        problems.push("no call arrived".to_owned());
    }
    for problem in &problems {
        output::print_error(problem);
    }
    let status = match exit_code {
        _ if args.strict && !findings.is_empty() => 1,
        0 => u8::from(!problems.is_empty()),
        _ => exit_code as u8,
    };

    let verdict = verdict(exit_code, problems);
    let printed = anstream::adapter::strip_str(&printed).to_string();
    let outcome = Outcome::of_program(&name, recording, findings, verdict, run_time, printed);
    args.reports.write(&[outcome])?;
    Ok(ExitCode::from(signals.exit_code().unwrap_or(status)))
}

/// Says that the program could not be started, in the reports too, and returns a shell's status.
fn report_not_run(
    args: &Args,
    name: &str,
    simulator: &Shared,
    error: &io::Error,
) -> anyhow::Result<ExitCode> {
    let reason = format!("cannot run {name}: {error}");
    output::print_error(&reason);
    let recording = simulator.lock().recording(None);
    let verdict = Verdict::Failed(reason);
    let outcome = Outcome::of_program(
        name,
        recording,
        Vec::new(),
        verdict,
        Duration::ZERO,
        String::new(),
    );
    args.reports.write(&[outcome])?;
    Ok(match error.kind() {
        io::ErrorKind::NotFound => ExitCode::from(NOT_FOUND),
        _ => ExitCode::from(NOT_RUNNABLE),
    })
}

/// Serves the simulator on a loopback port, in the background.
async fn start_serving(
    args: &Args,
    simulator: &Shared,
    companion: Option<&CompanionLease>,
    pauses: Arc<Pauses>,
) -> io::Result<Session> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let executable = env::current_exe().ok();
    let options = SessionOptions {
        companion: companion.map(CompanionLease::url),
        runs_steps: args.simulation.run_steps,
        has_proxy: true,
        executable: executable.as_deref(),
        ..SessionOptions::default()
    };
    let session = Session::open(simulator.clone(), &listener, options).await?;
    let server = session
        .server()
        .observe_calls(move |call| pauses.note_call(call));
    tokio::spawn(server.serve(listener));
    Ok(session)
}

fn print_summary(recording: &Recording, findings: &[Finding]) {
    for finding in findings {
        let finding = plain(&finding.to_string());
        output::print_to_stderr(format_args!("{NOTICE}finding{NOTICE:#} {finding}"));
    }
    let mut rules_told = BTreeSet::new();
    let mut calls = 0;
    let mut refusals = 0;
    for stored in recording.calls() {
        calls += 1;
        let EntryKind::Call(call) = stored.without_bodies().kind else {
            continue;
        };
        let Some(rule) = call.rule else { continue };
        refusals += 1;
        if let Some(way_out) = call.way_out
            && rules_told.insert(rule.clone())
        {
            let operation = &call.operation;
            output::print_to_stderr(format_args!("{operation} was refused by {rule}; {way_out}"));
        }
    }
    let mut summary = format!(
        "emr-sim: {}, {refusals} refused, {}",
        counted(calls, "call"),
        counted(findings.len(), "finding")
    );
    if recording.head.dropped > 0 {
        summary.push_str(
            "; every call was checked, but the journal keeps 256 MiB, so the earliest are in \
             neither these counts nor the reports",
        );
    }
    output::print_to_stderr(summary);
    if has_no_call(recording) {
        output::print_to_stderr(format_args!(
            "{NOTICE}warning{NOTICE:#}: the program made no call to the simulator. If it calls \
             AWS, its client may ignore both AWS_ENDPOINT_URL and HTTPS_PROXY; give it the \
             endpoint yourself"
        ));
    }
}

fn has_no_call(recording: &Recording) -> bool {
    recording.calls().next().is_none() && recording.head.dropped == 0
}

/// Says which findings fail the run, if any do. A gap always does.
fn fatal_findings(findings: &[Finding], is_strict: bool) -> Option<String> {
    let is_fatal = |finding: &&Finding| is_strict || finding.is_gap();
    let fatal = Vec::from_iter(findings.iter().filter(is_fatal));
    if fatal.is_empty() {
        return None;
    }
    let ids = BTreeSet::from_iter(fatal.iter().map(|finding| finding.check));
    Some(format!(
        "the checks made {} ({}); `--allow` turns one off",
        counted(fatal.len(), "finding"),
        Vec::from_iter(ids).join(", ")
    ))
}

fn verdict(exit_code: i32, mut problems: Vec<String>) -> Verdict {
    if exit_code != 0 {
        problems.insert(0, format!("the program exited with {exit_code}"));
    }
    if problems.is_empty() {
        Verdict::Passed
    } else {
        Verdict::Failed(problems.join(", and "))
    }
}
