//! Brings about a refusal.

use emr_sim_document::json::for_each_string;
use emr_sim_simulator::{Operation, journal::Call};
use serde_json::{Value, json};

use super::{
    cause::{self, RuleExample},
    draft::{Draft, RequestOrigin},
    launch,
    permissions::PastedDenial,
    requests, words,
};
use crate::{
    format::variables,
    generate::{
        paste::story::{Refused, Story},
        rule_search,
    },
};

const UNKNOWN_CLUSTER: &str = "j-0000000000000";

pub(super) fn add(draft: &mut Draft, story: &Story, refused: &Refused) {
    if let Some(denied) = with_real_denial(draft, story, refused) {
        *draft = denied;
        return;
    }
    let error = &refused.error;
    let causes = cause::causes(&error.message, &error.code, draft, story);
    let likely = causes
        .first()
        .and_then(|cause| Operation::named(cause.operation()));
    let operation = refused
        .operation
        .or(likely)
        .unwrap_or_else(|| guess_operation(&error.message));
    let calls = calls(draft, story, refused, operation);

    let mut with_own_request = Vec::new();
    for call in &calls {
        with_own_request.extend(situations(call, &causes, refused, operation));
    }
    let examples = causes.iter().filter(|cause| {
        refused
            .operation
            .is_none_or(|operation| operation.name() == cause.operation())
    });
    let attempts: Vec<Draft> = if refused.request.is_object() {
        let after_setup = examples.flat_map(|cause| after_setup_of(draft, story, refused, cause));
        with_own_request.into_iter().chain(after_setup).collect()
    } else {
        let with_example = examples.map(|cause| cause.added_to(draft));
        with_example.chain(with_own_request).collect()
    };
    for attempt in attempts {
        if let Some((mut reproduced, call)) = expecting(attempt, refused) {
            let rule = call.rule.unwrap_or_default();
            match call.fault {
                Some(_) => reproduced.note_fault(&rule),
                None => reproduced.note_real_cause(&rule, origin_of(refused)),
            }
            *draft = reproduced;
            return;
        }
    }

    let call = calls.last().expect("there is always one form of the call");
    force_refusal(draft, call, refused, operation);
    if refused.operation.is_none() && likely.is_none() {
        draft.warn(format!(
            "the paste does not name the operation, so {operation} is a guess"
        ));
    }
}

/// Reproduces an AccessDeniedException with policies, if the simulator has that kind of policy.
fn with_real_denial(draft: &Draft, story: &Story, refused: &Refused) -> Option<Draft> {
    let denial = PastedDenial::read(&refused.error.message)?;
    let operation = refused.operation.or(denial.operation())?;
    let mut refused = refused.clone();
    refused.error.message.clone_from(&denial.message);
    let calls = calls(draft, story, &refused, operation);
    let origins = match origin_of(&refused) {
        RequestOrigin::AsPasted => [RequestOrigin::AsPasted, RequestOrigin::Completed],
        other => [other; 2],
    };
    let mut attempts = calls
        .iter()
        .flat_map(|call| denial.applied_to(call).into_iter().zip(origins));
    attempts.find_map(|(attempt, origin)| {
        let (mut reproduced, call) = expecting(attempt, &refused)?;
        reproduced.note_real_cause(&call.rule?, origin);
        Some(reproduced)
    })
}

fn origin_of(refused: &Refused) -> RequestOrigin {
    if refused.request.is_object() {
        RequestOrigin::AsPasted
    } else {
        RequestOrigin::NotShown
    }
}

fn guess_operation(message: &str) -> Operation {
    let message = message.to_lowercase();
    let hints = [
        ("studio", Operation::CreateStudio),
        (
            "security configuration",
            Operation::CreateSecurityConfiguration,
        ),
        ("job flow id", Operation::AddJobFlowSteps),
        ("cluster id", Operation::DescribeCluster),
    ];
    let hinted = hints.into_iter().find(|(words, _)| message.contains(words));
    hinted.map_or(Operation::RunJobFlow, |(_, operation)| operation)
}

/// Returns the draft with the call as its last step: first as it was pasted, since a malformed id
/// may be the bug, and then with masked ids replaced.
fn calls(draft: &Draft, story: &Story, refused: &Refused, operation: Operation) -> Vec<Draft> {
    let is_launch = operation == Operation::RunJobFlow;
    let mut forms = Vec::new();
    if refused.request.is_object() {
        let mut request = requests::as_pasted(operation, &refused.request);
        forms.push(request.clone());
        requests::unmask(&mut request);
        forms.push(request);
        forms.dedup();
    } else if is_launch {
        return vec![draft.with_step(json!({"launch": {}}))];
    } else {
        forms.push(operation.smallest_request());
    }
    let with_call = |request: Value| {
        if is_launch {
            draft.with_step(json!({"launch": launch::exactly(request)}))
        } else {
            requests::with_call(draft, story, operation, &request)
        }
    };
    forms.into_iter().map(with_call).collect()
}

/// Returns the draft in each situation that could get its last call refused.
fn situations(
    call: &Draft,
    causes: &[RuleExample],
    refused: &Refused,
    operation: Operation,
) -> Vec<Draft> {
    let mut drafts = vec![call.clone()];
    for cause in causes.iter().filter(|cause| cause.world.is_object()) {
        drafts.push(call.with_world(&cause.world));
    }
    if operation != Operation::RunJobFlow && call.launch().is_some() {
        let end = json!({"event": {"event": "terminate"}});
        drafts.push(preceded_by(call, [json!({"wait": ["RUNNING", "WAITING"]})]));
        drafts.push(preceded_by(call, [end, json!({"wait": "TERMINATED"})]));
        drafts.push(about_unknown_cluster(call, &refused.error.message));
    }
    let fault = match refused.error.code.as_str() {
        "ThrottlingException" => json!({"fault": "throttle"}),
        "InternalFailure" => json!({"fault": "internal-error"}),
        "AccessDeniedException" => {
            let caller = refused.error.message.split(' ').nth(1).unwrap_or_default();
            json!({"fault": "access-denied", "caller": variables::escape(caller)})
        }
        _ => return drafts,
    };
    drafts.push(with_fault(call, fault, operation));
    drafts
}

fn preceded_by(call: &Draft, steps: impl IntoIterator<Item = Value>) -> Draft {
    let mut draft = call.clone();
    let last = draft.steps.len() - 1;
    draft.steps.splice(last..last, steps);
    draft
}

fn with_fault(call: &Draft, mut fault: Value, operation: Operation) -> Draft {
    fault["operation"] = operation.name().into();
    fault["times"] = 1.into();
    preceded_by(call, [json!({"fault": fault})])
}

/// Aims the call at the id that the message blames. A launch that was there only for this call
/// goes.
fn about_unknown_cluster(call: &Draft, message: &str) -> Draft {
    let found = rule_search::matching(message).into_iter().next();
    let blamed = found.and_then(|found| found.values.into_iter().next());
    let id = variables::escape(blamed.as_deref().unwrap_or(UNKNOWN_CLUSTER));
    let mut draft = call.clone();
    let Some(mut step) = draft.steps.pop() else {
        return draft;
    };
    for_each_string(&mut step, |_, text| match text.as_str() {
        "${cluster}" => text.clone_from(&id),
        "${step}" => "s-0000000000000".clone_into(text),
        _ => {}
    });
    let needs_launch = variables::names(&step.to_string()).next().is_some();
    if draft.steps.first() == Some(&json!({"launch": {}}))
        && draft.steps.len() == 1
        && !needs_launch
    {
        draft.steps.clear();
    }
    draft.with_step(step)
}

/// Returns the pasted call after what the example does before its own, such as protecting a cluster.
/// That would contradict a launch which the paste shows.
fn after_setup_of(
    draft: &Draft,
    story: &Story,
    refused: &Refused,
    cause: &RuleExample,
) -> Vec<Draft> {
    let Some(operation) = refused.operation.filter(|_| !story.shows_launch()) else {
        return Vec::new();
    };
    let mut prepared = cause.added_to(draft);
    prepared.steps.pop();
    calls(&prepared, story, refused, operation)
}

/// Runs an attempt. If its last call is refused as AWS refused it, returns it with that
/// expectation, and that call.
fn expecting(mut attempt: Draft, refused: &Refused) -> Option<(Draft, Call)> {
    let call = attempt.last_call()?;
    let (code, message) = call.error()?;
    let pasted = &refused.error;
    let is_same_operation = refused
        .operation
        .is_none_or(|operation| operation.name() == call.operation);
    if !is_same_operation || code != pasted.code || !words::says_the_same(message, &pasted.message)
    {
        return None;
    }
    attempt.steps.last_mut()?["error"] = words::wanted_error(code, message, &pasted.message);
    attempt.run().ok()?;
    Some((attempt, call))
}

fn force_refusal(draft: &mut Draft, call: &Draft, refused: &Refused, operation: Operation) {
    let error = &refused.error;
    let usual_status = if error.code.starts_with("Internal") {
        500
    } else {
        400
    };
    let status = error.status.filter(|status| (400..600).contains(status));
    let fault = json!({
        "fault": "error",
        "status": status.unwrap_or(usual_status),
        "code": variables::escape(&error.code),
        "message": variables::escape(&error.message),
    });
    let bare_call = draft.with_step(json!({"call": operation.name()}));
    for call in [call, &bare_call] {
        if let Some((scripted, _)) = expecting(with_fault(call, fault.clone(), operation), refused)
        {
            *draft = scripted;
            let rule = rule_search::matching(&error.message).into_iter().next();
            draft.note_scripted(&match rule.filter(|_| refused.request.is_object()) {
                Some(found) => format!(
                    "the pasted request does not break `{}` here",
                    found.rule.id()
                ),
                None => why_scripted(&error.message),
            });
            return;
        }
    }
    draft.warn(format!(
        "a refusal of {operation} could not be reproduced, and is left out"
    ));
}

pub(super) fn why_scripted(message: &str) -> String {
    match rule_search::rules_for(message).first() {
        Some(rule) => format!(
            "no rule gives exactly this answer; the nearest is `{}`",
            rule.id()
        ),
        None => "no rule has this message".to_owned(),
    }
}
