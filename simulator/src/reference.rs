//! The two pages of the manual that are made from the code.
//!
//! A test fails when the committed pages differ from these.

use std::collections::BTreeMap;

use crate::{
    api::admission,
    cluster::{machine::Machine, nodes},
    rules::{Basis, Rule, TOPICS},
    wire::{
        AutoScalingPolicyState, ClusterState, InstanceState, Named, NotebookExecutionStatus,
        Operation, SessionState, StepState,
    },
};

const NOTICE: &str = "<!-- Generated from the code. To rewrite it: \
                      UPDATE_DOCS=1 cargo test --test suite generated -->";

/// Returns the text of `docs/rules.md`.
pub fn rules_page() -> String {
    let count = |basis| Rule::all().filter(|rule| rule.basis() == basis).count();
    let total = Rule::all().count();
    let observed = count(Basis::Observed);
    let documented = count(Basis::Documented);
    let reported = count(Basis::Reported);
    let inferred = count(Basis::Inferred);
    let in_aws_words = Rule::all().filter(|rule| rule.has_aws_words()).count();
    let mut page = format!(
        "{NOTICE}\n# Rules\n\n\
         Each refusal and each failure after a launch is a rule. A refusal names its rule in the \
         `x-emr-sim-rule` header and in the journal. `emr-sim rules ID` explains one, and \
         `emr-sim rules \"a message\"` finds one.\n\n\
         There are {total} rules. The basis of each links to its source. Nobody has run this \
         project against AWS.\n\n\
         | basis | rules | meaning |\n|---|--:|---|\n\
         | observed | {observed} | The source shows AWS's answer. |\n\
         | documented | {documented} | AWS's guides or its API model say so. |\n\
         | reported | {reported} | Someone's code or comment says that AWS does it. |\n\
         | inferred | {inferred} | It follows from a limit, another service or another mock. |\n\n\
         The basis is about what is refused. The wording is a separate matter: {in_aws_words} \
         rules have the words that are seen on AWS. A message marked † comes from another mock or AWS service, \
         and one marked ‡ is ours, because AWS's is not known. Do not match on either. `{{}}` is \
         a variable part. A rule marked ° can be switched off with a world's `disabled_rules`.\n"
    );
    for topic in TOPICS {
        page += &format!("\n## {}\n\n", topic.title);
        page += "| rule | when | outcome | message | basis |\n|---|---|---|---|---|\n";
        for rule in topic.rules {
            page += &rule_row(rule);
        }
    }
    page
}

fn rule_row(rule: &Rule) -> String {
    let id = rule.id();
    let about = rule.about();
    let outcome = rule.outcome();
    let message = match rule.message() {
        "" => "none".to_owned(),
        text => format!("`{text}`"),
    };
    let mark = rule.wording_mark();
    let basis = rule.basis();
    let link = rule.source().trim_start_matches("docs/");
    let switch = if rule.can_be_disabled() { "°" } else { "" };
    format!("| `{id}`{switch} | {about} | {outcome} | {message}{mark} | [{basis}]({link}) |\n")
}

/// Returns the text of `docs/state-machines.md`.
pub fn state_machines_page() -> String {
    let mut page = format!(
        "{NOTICE}\n# State machines\n\n\
         AWS has not published these. They are the simulator's, pieced together from recorded \
         responses, bug reports and the guides, and they are the only moves that it makes. A state \
         of the API model that is not drawn is never entered.\n"
    );
    page += &diagram::<ClusterState>(
        "Cluster",
        "BOOTSTRAPPING shows only with bootstrap actions. The reason for the end is there from \
         TERMINATING on.",
    );
    page += &diagram::<nodes::SetState>(
        "Group",
        "A group that is added to a live cluster passes RESIZING. An accepted resize shows after \
         5 s. No call deletes a group.",
    );
    page += &diagram::<nodes::SetState>(
        "Fleet",
        "The same machine as a group's. A resize that times out settles with its target unmet.",
    );
    page += &diagram::<InstanceState>(
        "Instance",
        "A request that can be filled leaves AWAITING_FULFILLMENT at once.",
    );
    page += &diagram::<StepState>(
        "Step",
        "A step that is running when its cluster ends is CANCELLED.",
    );
    page += &diagram::<AutoScalingPolicyState>(
        "Scaling policy",
        "A policy moves only while its cluster is up. A DETACHED one then disappears.",
    );
    page += &diagram::<SessionState>("Session", "No work reaches a session, so it is never BUSY.");
    page += &diagram::<NotebookExecutionStatus>(
        "Notebook execution",
        "It fails if its cluster ends, or lacks JupyterEnterpriseGateway.",
    );
    page += "\n## Which operation is allowed in which state\n\n\
             A cell is `yes`, or the [rule](rules.md) that refuses the call while the cluster is \
             in that state.\n\n";
    page + &admission_table()
}

/// Draws every move that can be reached from the machine's first state, breadth first.
fn diagram<S: Machine>(title: &str, note: &str) -> String {
    let mut text = format!("\n## {title}\n\n{note}\n\n```mermaid\nstateDiagram-v2\n");
    text += &format!("    [*] --> {}\n", S::START.name());
    let mut reached = vec![S::START];
    let mut drawn = 0;
    while let Some(&from) = reached.get(drawn) {
        for &trigger in S::TRIGGERS {
            let Some(to) = from.next(trigger) else {
                continue;
            };
            text += &format!("    {} --> {}: {trigger:?}\n", from.name(), to.name());
            if !reached.contains(&to) {
                reached.push(to);
            }
        }
        drawn += 1;
    }
    text + "```\n"
}

/// Draws a column for each cluster state. Operations that are treated alike share a row.
fn admission_table() -> String {
    let mut operations_by_cells: BTreeMap<Vec<String>, Vec<&str>> = BTreeMap::new();
    for operation in Operation::all() {
        if admission::is_about_a_cluster(operation) {
            let cells = ClusterState::ALL
                .iter()
                .map(|&state| admission_cell(operation, state));
            operations_by_cells
                .entry(cells.collect())
                .or_default()
                .push(operation.name());
        }
    }
    let states: Vec<&str> = ClusterState::ALL.iter().map(|state| state.name()).collect();
    let mut table = format!("| operations | {} |\n", states.join(" | "));
    table += &format!("|---|{}\n", "---|".repeat(states.len()));
    for (cells, operations) in operations_by_cells.iter().rev() {
        table += &format!("| {} | {} |\n", operations.join(", "), cells.join(" | "));
    }
    table
}

fn admission_cell(operation: Operation, state: ClusterState) -> String {
    match admission::check_state(operation, &"any cluster", state) {
        Ok(()) => "yes".to_owned(),
        Err(refusal) => format!("`{}`", refusal.rule.id()),
    }
}
