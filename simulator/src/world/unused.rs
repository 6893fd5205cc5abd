//! Something that a test set up, and that had no effect.

use std::fmt;

use emr_sim_document::secrets::mask_secrets;
use serde::Serialize;
use serde_json::json;

/// A description quotes at most this many characters.
const MAX_QUOTED: usize = 300;

/// A fault, an event, a metric or an entry of a world that had no effect.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unused {
    complaint: &'static str,
    /// The start of the part as JSON, with its secrets masked.
    quoted: String,
}

impl Unused {
    pub(crate) fn new(complaint: &'static str, part: &impl Serialize) -> Self {
        Self {
            complaint,
            quoted: quote(part),
        }
    }

    /// Returns whether this is about `part`.
    pub fn is(&self, part: &impl Serialize) -> bool {
        self.quoted == quote(part)
    }
}

impl fmt::Display for Unused {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.complaint, self.quoted)
    }
}

fn quote(part: &impl Serialize) -> String {
    let mut value = json!(part);
    mask_secrets(&mut value);
    value.to_string().chars().take(MAX_QUOTED).collect()
}
