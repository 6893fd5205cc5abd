//! A plan as text, in the manner of Terraform's.

use std::fmt;

use serde_json::Value;

use super::{Action, Plan, Verb};

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_empty() {
            return match &self.cluster_id {
                Some(id) => writeln!(f, "No changes. Cluster {:?} ({id}) needs none.", self.name),
                None => writeln!(f, "No changes. There is no cluster {:?}.", self.name),
            };
        }
        for change in &self.changes {
            let (sign, fate) = match change.action {
                Verb::Create => ("+", "will be created"),
                Verb::Update => ("~", "will be updated in place"),
                Verb::Replace => ("-/+", "must be replaced"),
                Verb::Destroy if change.address == "cluster" => ("-", "will be terminated"),
                Verb::Destroy => ("-", "will be drained"),
            };
            let name = if change.address == "cluster" {
                format!(" {:?}", self.name)
            } else {
                String::new()
            };
            let id = change
                .id
                .as_ref()
                .map_or(String::new(), |id| format!(" ({id})"));
            writeln!(
                f,
                "{sign:>3} {}{name}{id} {fate}",
                change.address.escape_debug()
            )?;
            for it in &change.fields {
                let (field, note) = (
                    it.field.escape_debug(),
                    if it.forces_replacement {
                        "  # forces replacement"
                    } else {
                        ""
                    },
                );
                match (&it.from, &it.to) {
                    (Value::Null, to) => writeln!(f, "      + {field} = {to}{note}")?,
                    (from, Value::Null) => writeln!(f, "      - {field} = {from}{note}")?,
                    (from, to) => writeln!(f, "      ~ {field} = {from} -> {to}{note}")?,
                }
            }
            writeln!(f)?;
        }
        let count = |verbs: &[Verb]| {
            self.changes
                .iter()
                .filter(|change| verbs.contains(&change.action))
                .count()
        };
        let (add, destroy) = (
            count(&[Verb::Create, Verb::Replace]),
            count(&[Verb::Destroy, Verb::Replace]),
        );
        writeln!(
            f,
            "Plan: {add} to add, {} to change, {destroy} to destroy.",
            count(&[Verb::Update])
        )
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verb = |present: bool| if present { "set" } else { "remove" };
        match self {
            Self::Launch { .. } => write!(f, "launch the cluster"),
            Self::Terminate { cluster } => write!(f, "terminate {cluster}"),
            Self::Protect { cluster, on } => {
                write!(f, "{} the termination protection of {cluster}", verb(*on))
            }
            Self::Tag(tags) => write!(f, "set the tags {:?}", tags.keys()),
            Self::Untag(keys) => write!(f, "remove the tags {keys:?}"),
            Self::KeepAlive(on) => write!(f, "set keep-alive to {on}"),
            Self::ReplaceUnhealthy(on) => write!(f, "set unhealthy node replacement to {on}"),
            Self::Visible(on) => write!(f, "set visibility to {on}"),
            Self::Concurrency(level) => write!(f, "set step concurrency to {level}"),
            Self::IdleTimeout(policy) => write!(f, "{} the idle timeout", verb(policy.is_some())),
            Self::ManagedScaling(policy) => write!(f, "{} managed scaling", verb(policy.is_some())),
            Self::AddSteps(steps) => {
                write!(
                    f,
                    "add the steps {:?}",
                    steps.iter().map(|step| &step.name).collect::<Vec<_>>()
                )
            }
            Self::AddNodes { name, .. } => write!(f, "add the task nodes {name:?}"),
            Self::Resize {
                set,
                to: (count, 0),
            } => write!(f, "resize {set} to {count}"),
            Self::Resize {
                set,
                to: (on_demand, spot),
            } => {
                write!(f, "resize {set} to {on_demand} on demand and {spot} spot")
            }
            Self::Retype { fleet, .. } => write!(f, "change the instance types of {fleet}"),
            Self::Reconfigure { group, .. } => write!(f, "reconfigure {group}"),
            Self::Policy { group, to } => {
                write!(f, "{} the scaling policy of {group}", verb(to.is_some()))
            }
        }
    }
}
