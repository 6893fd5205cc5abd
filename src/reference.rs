//! The commands that print what the program knows: rules, schemas and completions.

use std::process::ExitCode;

use anyhow::bail;
use emr_sim_document::unknown;
use emr_sim_simulator::Rule;
use schemars::schema_for;

use crate::output::{self, DIM};

/// Lists the rules, or explains the one that `id` names.
pub(crate) fn rules(id: Option<&str>) -> anyhow::Result<ExitCode> {
    match id {
        Some(id) => explain_rule(id)?,
        None => list_rules(),
    }
    Ok(ExitCode::SUCCESS)
}

fn list_rules() {
    for rule in Rule::all() {
        output::print_line(format_args!(
            "{:40} {DIM}{:11}{DIM:#} {}",
            rule.id(),
            rule.basis(),
            rule.about()
        ));
    }
}

fn explain_rule(id: &str) -> anyhow::Result<()> {
    let Some(rule) = Rule::find(id) else {
        let ids: Vec<String> = Rule::all().map(Rule::id).collect();
        bail!(unknown("rule", id, ids.iter().map(String::as_str)));
    };
    output::print_line(format_args!("{id}\n{}\n", rule.about()));
    output::print_line(format_args!("outcome: {}", rule.outcome()));
    if rule.message().is_empty() {
        output::print_line("message: none");
    } else {
        output::print_line(format_args!("message: {}", rule.message()));
        output::print_line(format_args!("wording: {}", rule.wording()));
    }
    output::print_line(format_args!("basis:   {}", rule.basis()));
    output::print_line(format_args!("source:  {}", rule.source()));
    Ok(())
}

/// A kind of file that has a schema.

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Kind {
    Scenario,
    World,
    Cluster,
}

pub(crate) fn schema(kind: Kind) -> ExitCode {
    let schema = match kind {
        Kind::Scenario => emr_sim_scenarios::Scenario::schema(),
        Kind::World => schema_for!(emr_sim_simulator::World).into(),
        Kind::Cluster => schema_for!(emr_sim_client::Spec).into(),
    };
    output::print_exactly(format_args!("{schema:#}\n"));
    ExitCode::SUCCESS
}

pub(crate) fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "emr-sim", &mut script);
    output::print_exactly(String::from_utf8_lossy(&script));
    ExitCode::SUCCESS
}
