//! Finds a fault, an event or an entry of a world that had no effect. It is no mistake of the
//! client's, and can be judged only once the run is over.

use emr_sim_simulator::{AccountId, Simulator};

use super::Finding;

pub(super) const ID: &str = "never-happened";

/// Returns a finding for each thing that was set up and never happened, in any account.
pub fn never_happened(simulator: &mut Simulator) -> Vec<Finding> {
    let to_finding = |message| Finding {
        check: ID,
        message,
        account: AccountId::default(),
        calls: Vec::new(),
        why: "The run did not test what it was set up to test.",
        advice: "Check its names against those that the client uses, or remove it.",
    };
    simulator.unused(None).into_iter().map(to_finding).collect()
}
