//! Says what the other checks could not know, so that their silence is not taken for success.

use super::{Violation, call::CallRef};

pub(super) const ID: &str = "not-checked";
pub(super) const WHY: &str = "A mistake could hide in what the checks did not see.";
pub(super) const ADVICE: &str = "Remove the cause, or allow `not-checked` if you accept the gap.";

pub(super) fn too_much_to_remember(limit: usize) -> Violation {
    Violation {
        message: format!(
            "the checks can keep track of {limit} things in an account, so its later calls were \
             not checked"
        ),
        calls: Vec::new(),
    }
}

pub(super) fn undecided_step(id: &str, added_by: &CallRef) -> Violation {
    Violation {
        message: format!(
            "the client did not wait for step {id}, and steps really run, so nobody can tell \
             whether it fails"
        ),
        calls: vec![added_by.clone()],
    }
}
