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

use std::{collections::BTreeSet, process::ExitCode, time::Duration};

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
