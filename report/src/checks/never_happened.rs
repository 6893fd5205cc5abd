//! Finds a fault, an event or an entry of a world that had no effect. It is no mistake of the
//! client's, and can be judged only once the run is over.

use emr_sim_simulator::{AccountId, Unused};

use super::Finding;

/// The id of this finding.
pub const ID: &str = "never-happened";

pub(super) fn finding(unused: &Unused) -> Finding {
    Finding {
        check: ID,
        message: unused.to_string(),
        account: AccountId::default(),
        calls: Vec::new(),
        why: "The run did not test what it was set up to test.",
        advice: "Check its names against those that the client uses, remove it, or allow \
                 `never-happened`.",
    }
}
