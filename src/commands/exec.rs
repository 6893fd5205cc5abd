//! `emr-sim exec`: runs a program against a private simulator, and checks its calls.

use std::{collections::BTreeSet, env, ffi::OsString, io, path::PathBuf, process::ExitCode};

use emr_sim_document::text::{one_line, plain};
use emr_sim_report::{
    Outcome, Verdict,
    checks::{Finding, check_id, false_successes, kinds::FALSE_SUCCESS},
    text,
    work::Work,
};
use emr_sim_server::{Session, SessionOptions, process::Program};
use emr_sim_simulator::{
    Config,
    journal::{EntryKind, Recording},
};

use super::first_finding;
use crate::{
    args::{ClientSettings, REPORTED_JOURNAL_BYTES, Reports, Simulation},
    output::{self, NOTICE, counted},
    signals::Signals,
};

/// A shell exits with this status when it cannot find a program.
const NOT_FOUND: u8 = 127;
/// A shell exits with this status when it finds a program and cannot run it.
const NOT_RUNNABLE: u8 = 126;

const LIMITS_NOT_TESTED: &str = "emr-sim: the program waited in a way that cannot be hooked, so its \
                                 polls moved time, and its time limits were not tested";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also exit with 1 if a client check finds a mistake, or no call arrives
    #[arg(long)]
    strict: bool,
    /// Turn a finding off. It can be given more than once
    #[arg(long, value_name = "FINDING", value_parser = check_id, value_delimiter = ',')]
    allow: Vec<&'static str>,
    #[command(flatten)]
    client: ClientSettings,
    #[command(flatten)]
    simulation: Simulation,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
    #[command(flatten)]
    reports: Reports,
}

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let config = Config {
        journal_bytes: REPORTED_JOURNAL_BYTES,
        region: Some(args.client.region.clone()),
        ..Config::default()
    };
    let driver = args.simulation.driver(config, &args.allow).await?;
    let options = SessionOptions {
        is_private: true,
        keeps_recording: true,
        ..args.simulation.session_options()
    };
    let mut session = Session::start(driver.clone(), options).await?;
    let words = args.program.iter().map(PathBuf::from);
    let inputs: Vec<PathBuf> = words.chain(args.simulation.world.clone()).collect();
    args.reports.prepare(&inputs)?;

    let executable = env::current_exe().ok();
    let setup = session.set_up(&args.client.setup_options(executable.as_deref()))?;
    let program = Program {
        words: &args.program,
        environment: &setup.environment,
    };
    let ended = program.exec(args.reports.has_page()).await;
    session.has_client_failed = ended.as_ref().is_ok_and(|&(exit_code, _)| exit_code != 0);
    let has_poll_moved_time = session.has_poll_moved_time();
    let has_failed_handshake = session.has_failed_handshake();
    let signals = Signals::watch("interrupted")?;
    tokio::select! {
        () = session.let_workflows_end() => {}
        () = signals.interrupt.wait() => {}
    }
    let mut outcome = session.finish(signals.interrupt.wait()).await;

    // An argument could be a password in no known form, so only the page has the whole command.
    outcome.name = args.program[0].to_string_lossy().into_owned();
    let words = args
        .program
        .iter()
        .map(|word| word.to_string_lossy().into_owned());
    outcome.command = Some(text::command_line(&Vec::from_iter(words)));
    outcome.origin = "exec".to_owned();
    let status = match ended {
        Ok((exit_code, printed)) => {
            outcome.output = anstream::adapter::strip_str(&printed).to_string();
            if exit_code == 0 && !args.allow.contains(&FALSE_SUCCESS.id) {
                add_false_successes(&mut outcome);
            }
            print_summary(&outcome);
            warn_of_missed_calls(&outcome, has_failed_handshake);
            if has_poll_moved_time {
                output::print_to_stderr(LIMITS_NOT_TESTED);
            }
            print_taken_on_trust(&driver.taken_on_trust());
            judge(&mut outcome, exit_code, args.strict)
        }
        Err(error) => judge_not_run(&mut outcome, &error),
    };
    args.reports.write(&[outcome.masked()])?;
    Ok(ExitCode::from(signals.exit_code().unwrap_or(status)))
}

fn add_false_successes(outcome: &mut Outcome) {
    if let Some(recording) = &outcome.recording {
        let work = Work::read(recording, |_| true);
        outcome.findings.extend(false_successes(&work));
    }
}

/// Gives the outcome its verdict, prints what has failed the run, and returns the exit status.
fn judge(outcome: &mut Outcome, exit_code: i32, is_strict: bool) -> u8 {
    let mut problems = Vec::new();
    if let Verdict::Failed(error) = &outcome.verdict {
        problems.push(error.clone());
    }
    if is_strict && outcome.recording.as_ref().is_none_or(has_no_call) {
        problems.push("no call arrived".to_owned());
    }
    problems.iter().for_each(output::print_error);

    let is_fatal = |finding: &&Finding| is_strict || finding.is_gap();
    let fatal = Vec::from_iter(outcome.findings.iter().filter(is_fatal));
    if let Some(first) = first_finding(&fatal) {
        let ids = BTreeSet::from_iter(fatal.iter().map(|finding| finding.check));
        output::print_error(format_args!(
            "the checks made {} ({}); `--allow` turns one off",
            counted(fatal.len(), "finding"),
            Vec::from_iter(ids).join(", ")
        ));
        problems.push(first);
    }
    if exit_code != 0 {
        problems.insert(0, format!("the program exited with {exit_code}"));
    }
    if !problems.is_empty() {
        outcome.verdict = Verdict::Failed(problems.join(", and "));
    }
    match exit_code {
        _ if is_strict && !outcome.findings.is_empty() => 1,
        0 => u8::from(!problems.is_empty()),
        _ => exit_code as u8,
    }
}

/// Does the same for a program that could not be started, and returns a shell's status.
fn judge_not_run(outcome: &mut Outcome, error: &io::Error) -> u8 {
    let reason = format!("cannot run {}: {error}", outcome.name);
    output::print_error(&reason);
    outcome.verdict = Verdict::Failed(reason);
    outcome.findings.clear();
    match error.kind() {
        io::ErrorKind::NotFound => NOT_FOUND,
        _ => NOT_RUNNABLE,
    }
}

fn print_summary(outcome: &Outcome) {
    let findings = &outcome.findings;
    let Some(recording) = &outcome.recording else {
        return;
    };
    for finding in findings {
        let finding = plain(&finding.to_string());
        output::print_to_stderr(format_args!("{NOTICE}finding{NOTICE:#} {finding}"));
    }
    text::whys(recording)
        .iter()
        .for_each(output::print_to_stderr);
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
        // A refusal that has a `why` is the user's own doing, and no guess of the simulator's.
        if let (Some(way_out), None) = (call.way_out, call.why)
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
}

fn print_taken_on_trust(things: &[String]) {
    if !things.is_empty() {
        output::print_to_stderr(format_args!(
            "emr-sim: taken on trust, since neither the world nor the companion describes them: {}",
            one_line(&things.join(", "))
        ));
    }
}

fn warn_of_missed_calls(outcome: &Outcome, has_failed_handshake: bool) {
    let warning = if has_failed_handshake {
        "a client did not trust the proxy's certificate, which is in the file AWS_CA_BUNDLE, so \
         its calls reached neither AWS nor the simulator"
    } else if outcome.recording.as_ref().is_some_and(has_no_call) {
        "the program made no call to the simulator. If it calls AWS, its client may ignore both \
         AWS_ENDPOINT_URL and HTTPS_PROXY; give it the endpoint yourself"
    } else {
        return;
    };
    output::print_to_stderr(format_args!("{NOTICE}warning{NOTICE:#}: {warning}"));
}

fn has_no_call(recording: &Recording) -> bool {
    recording.calls().next().is_none() && recording.head.dropped == 0
}
