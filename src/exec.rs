use std::{ffi::OsString, io, process::ExitCode, time::Instant};

use emr_sim_scenarios::{
    Outcome, Verdict, findings,
    internal::{check_id, exec, text},
};
use emr_sim_simulator::Shared;

use crate::{
    output::{self, NOTICE},
    reports, simulation,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Exit with 1 if a client check finds anything
    #[arg(long)]
    strict: bool,
    /// Turn a client check off. It can be given more than once
    #[arg(long, value_name = "CHECK", value_parser = check_id, value_delimiter = ',')]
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
    config.journal_bytes = 256 << 20;
    args.reports.prepare()?;
    let (simulator, started, name) = (
        Shared::new(config),
        Instant::now(),
        args.program[0].to_string_lossy(),
    );
    let code = match exec(simulator.clone(), &args.program, &args.region).await {
        Ok(code) => code,
        Err(error) => {
            output::error(format_args!("cannot run {name}: {error}"));
            return Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound {
                127
            } else {
                126
            }));
        }
    };

    let journal = simulator.lock().journal(None);
    let mut found = findings(&journal);
    found.retain(|finding| !args.allow.contains(&finding.check));
    for finding in &found {
        output::tell(format_args!(
            "{NOTICE}finding{NOTICE:#} {}",
            text::plain(&finding.to_string())
        ));
    }
    let count = |number: usize, noun: &str| {
        format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
    };
    let refused = journal
        .calls()
        .filter(|(_, call)| call.rule.is_some())
        .count();
    let dropped = if journal.dropped > 0 {
        "; the journal was full, so earlier calls were not checked"
    } else {
        ""
    };
    output::tell(format_args!(
        "emr-sim: {}, {refused} refused, {}{dropped}",
        count(journal.calls().count(), "call"),
        count(found.len(), "finding")
    ));

    let strictly_failed = args.strict && !found.is_empty();
    let problems = (code != 0)
        .then(|| format!("the program exited with {code}"))
        .into_iter();
    let problems: Vec<String> = problems
        .chain(
            strictly_failed
                .then(|| format!("the client checks made {}", count(found.len(), "finding"))),
        )
        .collect();
    let verdict = if problems.is_empty() {
        Verdict::Passed
    } else {
        Verdict::Failed(problems.join(", and "))
    };
    // The arguments could hold a password, so the run is named after the program alone.
    args.reports.write(&[Outcome::of_journal(
        &name,
        journal,
        found,
        verdict,
        started.elapsed(),
    )])?;
    Ok(ExitCode::from(if strictly_failed { 1 } else { code as u8 }))
}
