//! `emr-sim schema`: prints the JSON Schema of a kind of file.

use std::process::ExitCode;

use schemars::schema_for;

use crate::output;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum FileKind {
    Scenario,
    World,
    Cluster,
}

pub(crate) fn main(kind: FileKind) -> ExitCode {
    let schema = match kind {
        FileKind::Scenario => emr_sim_scenarios::format::Scenario::schema(),
        FileKind::World => schema_for!(emr_sim_simulator::World).into(),
        FileKind::Cluster => schema_for!(emr_sim_client::Spec).into(),
    };
    output::print_exactly(format_args!("{schema:#}\n"));
    ExitCode::SUCCESS
}
