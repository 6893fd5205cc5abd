//! A plan as text, in the manner of Terraform's.

use std::fmt;

use emr_sim_document::text::{one_line, plain_json};
use serde_json::Value;

use super::{ActiveStep, CLUSTER, Plan, PlannedChange, Verb, field::Field};

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.cluster_id {
            _ if !self.is_empty() => self.write_changes(f)?,
            Some(id) => writeln!(f, "No changes. Cluster {:?} ({id}) needs none.", self.name)?,
            None => writeln!(f, "No changes. There is no cluster {:?}.", self.name)?,
        }
        if !self.notes.is_empty() || !self.problems.is_empty() {
            writeln!(f)?;
        }
        for note in &self.notes {
            writeln!(f, "Note: {}", on_one_line(note))?;
        }
        for problem in &self.problems {
            writeln!(f, "Problem: {}", on_one_line(problem))?;
        }
        Ok(())
    }
}

/// A remark can hold names and reasons that others wrote.
fn on_one_line(text: &str) -> String {
    one_line(&text.replace('\n', " "))
}

impl Plan {
    fn write_active_steps(&self, f: &mut fmt::Formatter, change: &PlannedChange) -> fmt::Result {
        for step in &self.active_steps {
            if change.id.as_ref() != Some(&step.cluster_id) {
                continue;
            }
            let fate = if step.will_be_cancelled {
                "will be cancelled"
            } else {
                "will be waited for"
            };
            let ActiveStep {
                name, id, state, ..
            } = step;
            writeln!(f, "      ! step {name:?} ({id}) is {state}, and {fate}")?;
        }
        Ok(())
    }

    fn write_changes(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for change in &self.changes {
            write_heading(f, change, self)?;
            for field in &change.fields {
                write_field(f, field)?;
            }
            self.write_active_steps(f, change)?;
            if change.launches_cluster() {
                for name in &self.steps_to_run {
                    writeln!(f, "      > step {name:?} will run on the new cluster")?;
                }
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

fn write_heading(f: &mut fmt::Formatter, change: &PlannedChange, plan: &Plan) -> fmt::Result {
    let is_cluster = change.address == CLUSTER;
    let (sign, fate) = match change.action {
        Verb::Create => ("+", "will be created"),
        Verb::Update => ("~", "will be updated in place"),
        Verb::Replace if plan.create_before_destroy || !is_cluster => ("+/-", "must be replaced"),
        Verb::Replace => ("-/+", "must be replaced"),
        Verb::Destroy if is_cluster => ("-", "will be terminated"),
        Verb::Destroy => ("-", "will be drained"),
    };
    write!(f, "{sign:>3} {}", change.address.escape_debug())?;
    if is_cluster {
        write!(f, " {:?}", plan.name)?;
    }
    if let Some(id) = &change.id {
        write!(f, " ({id})")?;
    }
    writeln!(f, " {fate}")
}

fn write_field(f: &mut fmt::Formatter, field: &Field) -> fmt::Result {
    let note = if field.forces_replacement {
        "  # forces replacement"
    } else {
        ""
    };
    for line in &field.lines {
        let name = line.path.escape_debug();
        let from = plain_json(&line.from.to_string());
        let to = plain_json(&line.to.to_string());
        match (&line.from, &line.to) {
            (Value::Null, _) => writeln!(f, "      + {name} = {to}{note}")?,
            (_, Value::Null) => writeln!(f, "      - {name} = {from}{note}")?,
            _ => writeln!(f, "      ~ {name} = {from} -> {to}{note}")?,
        }
    }
    Ok(())
}
