//! The commands that print what the program knows: rules, schemas and completions.

use std::process::ExitCode;

use anyhow::anyhow;
use clap::CommandFactory;
use emr_sim_document::unknown;
use emr_sim_simulator::Rule;
use schemars::schema_for;

use crate::{
    Cli,
    output::{self, DIM},
    status,
};

pub(crate) fn rules(id: Option<&str>) -> anyhow::Result<ExitCode> {
    let Some(id) = id else {
        for rule in Rule::all() {
            output::say(format_args!(
                "{:40} {DIM}{:11}{DIM:#} {}",
                rule.id(),
                rule.basis(),
                rule.about()
            ));
        }
        return status(true);
    };
    let ids: Vec<String> = Rule::all().map(Rule::id).collect();
    let rule = Rule::find(id)
        .ok_or_else(|| anyhow!(unknown("rule", id, ids.iter().map(String::as_str))))?;
    let message = if rule.message().is_empty() {
        "none".to_owned()
    } else {
        format!("{}\nwording: {}", rule.message(), rule.wording())
    };
    let (about, outcome, basis, source) =
        (rule.about(), rule.outcome(), rule.basis(), rule.source());
    output::say(format_args!(
        "{id}\n{about}\n\noutcome: {outcome}\nmessage: {message}\nbasis:   {basis}\nsource:  {source}"
    ));
    status(true)
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Kind {
    Scenario,
    World,
    Cluster,
}

pub(crate) fn schema(kind: Kind) -> anyhow::Result<ExitCode> {
    let schema = match kind {
        Kind::Scenario => emr_sim_scenarios::Scenario::schema(),
        Kind::World => schema_for!(emr_sim_simulator::World).into(),
        Kind::Cluster => schema_for!(emr_sim_client::Spec).into(),
    };
    output::emit(format_args!("{schema:#}\n"));
    status(true)
}

pub(crate) fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "emr-sim", &mut script);
    output::emit(String::from_utf8_lossy(&script));
    status(true)
}
