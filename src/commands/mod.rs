//! A file for each command, under its name.

pub(crate) mod apply;
pub(crate) mod completions;
pub(crate) mod destroy;
pub(crate) mod exec;
pub(crate) mod explore;
pub(crate) mod health;
pub(crate) mod import;
pub(crate) mod plan;
pub(crate) mod reconciling;
pub(crate) mod rules;
pub(crate) mod run;
pub(crate) mod schema;
pub(crate) mod serve;
pub(crate) mod to_scenario;

use std::process::ExitCode;

fn exit_status(all_went_well: bool) -> ExitCode {
    if all_went_well {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
