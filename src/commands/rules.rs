//! `emr-sim rules`: lists the rules, or finds and explains one.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use emr_sim_scenarios::generate::{rule_example, rules_for};
use emr_sim_simulator::Rule;

use crate::output::{self, DIM};

/// More rules than this are only listed.
const MAX_RULES_EXPLAINED: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A rule's id, or an error message to find the rule for
    id: Option<String>,
    /// Print the smallest scenario that triggers the rule
    #[arg(long, requires = "id")]
    example: bool,
}

/// Lists the rules, or explains those that an id or a message leads to.
pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let Some(wanted) = &args.id else {
        list_rules(Rule::all());
        return Ok(ExitCode::SUCCESS);
    };
    let found = find_rules(wanted)?;
    if args.example {
        output::print_exactly(rule_example(found[0]).context("the rule has no example")?);
    } else if found.len() > MAX_RULES_EXPLAINED {
        list_rules(found);
    } else {
        for (index, rule) in found.into_iter().enumerate() {
            if index > 0 {
                output::print_line("");
            }
            explain_rule(rule);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns at least one rule. Text that looks like an id is taken for one.
fn find_rules(wanted: &str) -> anyhow::Result<Vec<&'static Rule>> {
    let looks_like_id = wanted.contains('-') && !wanted.contains(' ');
    if looks_like_id || Rule::find(wanted).is_some() {
        return Ok(vec![Rule::named(wanted).map_err(anyhow::Error::msg)?]);
    }
    let found = rules_for(wanted);
    ensure!(
        !found.is_empty(),
        "no rule has such a message; `emr-sim to-scenario` can still script the error"
    );
    Ok(found)
}

fn list_rules(rules: impl IntoIterator<Item = &'static Rule>) {
    for rule in rules {
        output::print_line(format_args!(
            "{:40} {DIM}{:11}{DIM:#} {}",
            rule.id(),
            rule.basis(),
            rule.about()
        ));
    }
}

fn explain_rule(rule: &Rule) {
    let id = rule.id();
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
    if let Some(way_out) = rule.way_out() {
        output::print_line(format_args!("to lift: {way_out}"));
    }
}
