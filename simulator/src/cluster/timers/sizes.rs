//! What the journal is told of a cluster's size.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A change in the size of a group or fleet. A fleet's size is in units of capacity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resize {
    /// `group` or `fleet`.
    pub resource: String,
    /// Its id.
    pub id: String,
    /// `MASTER`, `CORE` or `TASK`.
    pub role: String,
    /// The size before.
    pub from: u32,
    /// The new target, or what is left after a loss.
    pub to: u32,
    /// What brought it about, as in `by the rule out-on-low-memory`.
    pub cause: String,
}

impl fmt::Display for Resize {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let unit = if self.resource == "fleet" {
            " units"
        } else {
            ""
        };
        write!(
            f,
            "{} {} → {}{unit}, {}",
            self.role, self.from, self.to, self.cause
        )
    }
}

/// How many nodes of each role are RUNNING in a cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeCount {
    /// The master nodes.
    pub master: u32,
    /// The core nodes.
    pub core: u32,
    /// The task nodes.
    pub task: u32,
}
