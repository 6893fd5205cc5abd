//! Finds the steps that a client has lost, when there is no other run to compare with.

use std::collections::HashMap;

use super::{Finding, kinds::FALSE_SUCCESS};
use crate::work::Work;

/// Returns the findings for a client that has exited with 0: one for each step that has ended
/// without completing. A step is left out if the client cancelled it, or ran it again.
pub fn false_successes(work: &Work) -> Vec<Finding> {
    let mut last_of_name = HashMap::new();
    for step in work.steps.iter().filter(|step| step.completes()) {
        last_of_name.insert(&step.name, step.made_by.position);
    }
    let mut findings = Vec::new();
    for step in &work.steps {
        let ended_by = step.ended_by.as_ref();
        let was_withdrawn = ended_by.is_some_and(|call| call.operation == "CancelSteps");
        let completed_copy = last_of_name.get(&step.name);
        let was_run_again = completed_copy.is_some_and(|&made| made > step.made_by.position);
        let is_lost = step.ended.is_some() && !step.completes();
        if is_lost && step.made_by.was_answered && !was_withdrawn && !was_run_again {
            let message = format!("the client exited with 0, though {}", step.fate());
            findings.push(FALSE_SUCCESS.finding(&message, &[&step.made_by]));
        }
    }
    findings
}
