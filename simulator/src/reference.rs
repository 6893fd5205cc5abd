//! The two pages of the manual that are made from the code. A test fails when the committed ones
//! differ.

use std::{collections::BTreeMap, fmt::Write};

use crate::{
    Basis, Operation, Rule,
    api::admission,
    machine::Machine,
    nodes,
    rules::TOPICS,
    wire::{
        AutoScalingPolicyState, ClusterState, InstanceState, Named, NotebookExecutionStatus,
        SessionState, StepState,
    },
};

const NOTICE: &str = "<!-- Generated from the code. To rewrite it: UPDATE_DOCS=1 cargo test --test suite generated -->";

pub fn rules_page() -> String {
    let count = |basis| Rule::all().filter(|rule| rule.basis() == basis).count();
    let mut page = format!(
        "{NOTICE}\n# Rules\n\nEach refusal and each failure after a launch is a rule. A refusal names its rule in the \
         `x-emr-sim-rule` header and in the journal, and `emr-sim rules ID` explains one.\n\n\
         There are {} rules: {} observed on AWS, {} documented by AWS, and {} inferred from a limit, another service or \
         another mock. The basis links to the source. Nobody has run this project against AWS: \"observed\" means that \
         the source saw it there.\n\n\
         The basis is about what is refused. The wording is a separate matter: a message marked † comes from another \
         mock or AWS service, and one marked ‡ is ours, because AWS's is not known. Do not match on either. \
         `{{}}` is a variable part.\n",
        Rule::all().count(),
        count(Basis::Observed),
        count(Basis::Documented),
        count(Basis::Inferred),
    );
    for (topic, rules) in TOPICS {
        let _ = write!(
            page,
            "\n## {topic}\n\n| rule | when | outcome | message | basis |\n|---|---|---|---|---|\n"
        );
        for rule in *rules {
            let message = if rule.message().is_empty() {
                "none".to_owned()
            } else {
                format!("`{}`", rule.message())
            };
            let (basis, source) = (rule.basis(), rule.source().trim_start_matches("docs/"));
            let _ = writeln!(
                page,
                "| `{}` | {} | {} | {message}{} | [{basis}]({source}) |",
                rule.id(),
                rule.about(),
                rule.outcome(),
                rule.wording_mark()
            );
        }
    }
    page
}

fn diagram<S: Machine>(title: &str, note: &str) -> String {
    let mut text = format!(
        "\n## {title}\n\n{note}\n\n```mermaid\nstateDiagram-v2\n    [*] --> {}\n",
        S::START.name()
    );
    let mut reached = vec![S::START];
    let mut done = 0;
    while let Some(&from) = reached.get(done) {
        for (trigger, to) in S::TRIGGERS
            .iter()
            .filter_map(|&trigger| Some((trigger, from.next(trigger)?)))
        {
            let _ = writeln!(text, "    {} --> {}: {trigger:?}", from.name(), to.name());
            reached.extend(Some(to).filter(|to| !reached.contains(to)));
        }
        done += 1;
    }
    text + "```\n"
}

fn admission_table() -> String {
    let mut rows: BTreeMap<Vec<String>, Vec<&str>> = BTreeMap::new();
    for operation in
        Operation::all().filter(|&operation| admission::unknown_cluster(operation).is_some())
    {
        let cell = |&state: &ClusterState| {
            admission::refused_in(operation, state)
                .map_or("yes".into(), |rule| format!("`{}`", rule.id()))
        };
        rows.entry(ClusterState::ALL.iter().map(cell).collect())
            .or_default()
            .push(operation.name());
    }
    let states: Vec<_> = ClusterState::ALL.iter().map(|state| state.name()).collect();
    let mut table = format!(
        "| operations | {} |\n|---|{}\n",
        states.join(" | "),
        "---|".repeat(states.len())
    );
    for (cells, operations) in rows.iter().rev() {
        let _ = writeln!(
            table,
            "| {} | {} |",
            operations.join(", "),
            cells.join(" | ")
        );
    }
    table
}

pub fn state_machines_page() -> String {
    let parts = [
        format!(
            "{NOTICE}\n# State machines\n\nAWS has not published these. They are the simulator's, pieced together from \
             recorded responses, bug reports and the guides, and they are the only moves that it makes. A state of the \
             API model that is not drawn is never entered.\n"
        ),
        diagram::<ClusterState>(
            "Cluster",
            "BOOTSTRAPPING shows only with bootstrap actions. The reason for the end is there from TERMINATING on.",
        ),
        diagram::<nodes::State>(
            "Group",
            "A group that is added to a live cluster passes RESIZING. An accepted resize shows after 5 s. No call deletes a group.",
        ),
        diagram::<nodes::State>(
            "Fleet",
            "The same machine as a group's. A resize that times out settles with its target unmet.",
        ),
        diagram::<InstanceState>(
            "Instance",
            "A request that can be filled leaves AWAITING_FULFILLMENT at once.",
        ),
        diagram::<StepState>(
            "Step",
            "A step that is running when its cluster ends is CANCELLED.",
        ),
        diagram::<AutoScalingPolicyState>(
            "Scaling policy",
            "A policy moves only while its cluster is up. A DETACHED one then disappears.",
        ),
        diagram::<SessionState>("Session", "No work reaches a session, so it is never BUSY."),
        diagram::<NotebookExecutionStatus>(
            "Notebook execution",
            "It fails if its cluster ends, or lacks JupyterEnterpriseGateway.",
        ),
        format!(
            "\n## Which operation is allowed in which state\n\nA cell is `yes`, or the [rule](rules.md) that refuses the \
             call while the cluster is in that state.\n\n{}",
            admission_table()
        ),
    ];
    parts.concat()
}
