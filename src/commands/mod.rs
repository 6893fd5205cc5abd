//! A file for each command, under its name.

pub(crate) mod apply;
pub(crate) mod completions;
pub(crate) mod destroy;
pub(crate) mod env;
pub(crate) mod exec;
pub(crate) mod explore;
pub(crate) mod fixture;
pub(crate) mod health;
pub(crate) mod import;
pub(crate) mod plan;
pub(crate) mod policy;
pub(crate) mod reconciling;
pub(crate) mod rules;
pub(crate) mod run;
pub(crate) mod schema;
pub(crate) mod serve;
pub(crate) mod to_scenario;

use std::{process::ExitCode, time::Duration};

use emr_sim_report::checks::Finding;

use crate::output::counted;

/// The port of `serve`, unless it is given another.
const DEFAULT_PORT: u16 = 4599;
/// Once a server is told to stop, its last deliveries get this long.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);

/// Runs a command on a runtime that ends with it.
pub(crate) fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(future)
}

fn exit_status(all_went_well: bool) -> ExitCode {
    if all_went_well {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Names the first of some findings, for the verdict of the run that they have failed.
fn first_finding(findings: &[&Finding]) -> Option<String> {
    let (Finding { check, message, .. }, others) = findings.split_first()?;
    Some(match others.len() {
        0 => format!("{check}: {message}"),
        count => format!(
            "{check}: {message} (and {})",
            counted(count, "more finding")
        ),
    })
}
