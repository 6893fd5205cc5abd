//! `emr-sim policy`: prints the least IAM policy that allows the calls of some journals.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, ensure};
use emr_sim_simulator::LeastPolicy;

use crate::{input::InputFile, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Count only the calls of this role or user
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,
    /// Files that `--journal` has written; `-` for standard input
    #[arg(required = true, value_name = "JOURNAL")]
    journals: Vec<PathBuf>,
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let mut policy = LeastPolicy::default();
    for path in &args.journals {
        let input = InputFile::open(path)?;
        let name = input.name.clone();
        for journal in input.journals()? {
            ensure!(
                journal.dropped == 0,
                "{name} has dropped its first {} entries, so the policy could lack their calls",
                journal.dropped
            );
            policy.add(&journal, args.caller.as_deref());
        }
    }
    policy.notes().for_each(output::print_note);
    let document = policy.document().with_context(|| match &args.caller {
        Some(caller) => format!("{caller} made no call that needs a permission"),
        None => "there is no call that needs a permission".to_owned(),
    })?;
    output::print_exactly(format!("{document:#}\n"));
    Ok(ExitCode::SUCCESS)
}
