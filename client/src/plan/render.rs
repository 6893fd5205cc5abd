//! A plan as text, in the manner of Terraform's.

use std::fmt;

use serde_json::Value;

use super::{CLUSTER, Change, Plan, Verb, diff::Field};

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_empty() {
            return match &self.cluster_id {
                Some(id) => writeln!(f, "No changes. Cluster {:?} ({id}) needs none.", self.name),
                None => writeln!(f, "No changes. There is no cluster {:?}.", self.name),
            };
        }
        for change in &self.changes {
            write_heading(f, change, &self.name)?;
            for field in &change.fields {
                write_field(f, field)?;
            }
            writeln!(f)?;
        }
        let count = |verb| {
            self.changes
                .iter()
                .filter(|change| change.action == verb)
                .count()
        };
        let added = count(Verb::Create) + count(Verb::Replace);
        let changed = count(Verb::Update);
        let destroyed = count(Verb::Destroy) + count(Verb::Replace);
        writeln!(
            f,
            "Plan: {added} to add, {changed} to change, {destroyed} to destroy."
        )
    }
}

fn write_heading(f: &mut fmt::Formatter, change: &Change, cluster_name: &str) -> fmt::Result {
    let is_cluster = change.address == CLUSTER;
    let (sign, fate) = match change.action {
        Verb::Create => ("+", "will be created"),
        Verb::Update => ("~", "will be updated in place"),
        Verb::Replace => ("-/+", "must be replaced"),
        Verb::Destroy if is_cluster => ("-", "will be terminated"),
        Verb::Destroy => ("-", "will be drained"),
    };
    write!(f, "{sign:>3} {}", change.address.escape_debug())?;
    if is_cluster {
        write!(f, " {cluster_name:?}")?;
    }
    if let Some(id) = &change.id {
        write!(f, " ({id})")?;
    }
    writeln!(f, " {fate}")
}

fn write_field(f: &mut fmt::Formatter, field: &Field) -> fmt::Result {
    let name = field.field.escape_debug();
    let note = if field.forces_replacement {
        "  # forces replacement"
    } else {
        ""
    };
    match (&field.from, &field.to) {
        (Value::Null, to) => writeln!(f, "      + {name} = {to}{note}"),
        (from, Value::Null) => writeln!(f, "      - {name} = {from}{note}"),
        (from, to) => writeln!(f, "      ~ {name} = {from} -> {to}{note}"),
    }
}
