//! Brings about the end of a cluster, or the failure of a step.

use serde_json::{Value, json};

use super::{
    cause::{self, RuleExample},
    draft::{Draft, RequestOrigin},
    permissions, rebuild,
    refusal::why_scripted,
    requests, words,
};
use crate::{
    format::variables,
    generate::paste::{
        seen::is_failure_code,
        story::{Ending, Story, StoryEvent},
    },
};

pub(super) fn add(draft: &mut Draft, story: &Story, ending: &Ending) {
    let causes = cause::causes(&ending.message, &ending.code, draft, story);
    let shown = if story.shows_launch() {
        RequestOrigin::AsPasted
    } else {
        RequestOrigin::NotShown
    };
    let mut attempts = vec![(draft.clone(), shown)];
    if ending.code == "USER_REQUEST" {
        attempts.push((
            draft.with_step(json!({"event": {"event": "terminate"}})),
            shown,
        ));
    }
    for cause in causes.iter().filter(|cause| !cause.is_scripted()) {
        let own_launch = draft.with_world(&cause.world);
        let mut completed = own_launch.clone();
        if let Some(launch) = completed.launch_mut() {
            fill_in(launch, &cause.steps[0]["launch"], !story.shows_launch());
        }
        // A launch that the paste shows is changed only if it must be.
        attempts.extend(match shown {
            RequestOrigin::NotShown => [(completed, shown), (own_launch, shown)],
            _ => [(own_launch, shown), (completed, RequestOrigin::Completed)],
        });
    }
    let with_role = permissions::with_unfit_service_role(draft, &ending.message);
    attempts.extend(with_role.map(|attempt| (attempt, shown)));
    for (attempt, origin) in attempts {
        if let Some(reproduced) = expecting(attempt, story, ending) {
            *draft = reproduced;
            if let Some(cause) = causes.first() {
                draft.note_real_cause(&cause.rule.id(), origin);
            }
            return;
        }
    }
    force_ending(draft, story, ending, causes.first());
}

fn fill_in(launch: &mut Value, example: &Value, may_replace: bool) {
    for (key, value) in example.as_object().into_iter().flatten() {
        let member = &mut launch[key];
        if member.is_object() && value.is_object() {
            fill_in(member, value, may_replace);
        } else if may_replace || member.is_null() || *member == json!([]) {
            *member = value.clone();
        }
    }
}

/// Runs an attempt to its cluster's end. If that has AWS's reason, returns it with that
/// expectation.
fn expecting(attempt: Draft, story: &Story, ending: &Ending) -> Option<Draft> {
    let state = if is_failure_code(&ending.code) {
        "TERMINATED_WITH_ERRORS"
    } else {
        "TERMINATED"
    };
    let mut attempt = attempt.with_step(json!({"wait": state}));
    let call = attempt.last_call()?;
    let reason = &call.response["Cluster"]["Status"]["StateChangeReason"];
    let message = reason["Message"].as_str()?;
    if reason["Code"] != ending.code.as_str() || !words::says_the_same(message, &ending.message) {
        return None;
    }
    attempt.steps.last_mut()?["expect"] = json!({
        "Cluster.Status.StateChangeReason.Code": ending.code,
        "Cluster.Status.StateChangeReason.Message": words::wanted_message(message, &ending.message),
    });
    let detail_code = &call.response["Cluster"]["Status"]["ErrorDetails"][0]["ErrorCode"];
    let shown_status = story.cluster.get("Status").unwrap_or(&Value::Null);
    if detail_code.is_string() && *detail_code == shown_status["ErrorDetails"][0]["ErrorCode"] {
        let expected = &mut attempt.steps.last_mut()?["expect"];
        expected["Cluster.Status.ErrorDetails[0].ErrorCode"] = detail_code.clone();
    }
    attempt.run().ok()?;
    Some(attempt)
}

/// A cluster that had come up is ended by an event, and any other by the world's `launches`.
fn force_ending(draft: &mut Draft, story: &Story, ending: &Ending, cause: Option<&RuleExample>) {
    let mut reason = match cause {
        Some(cause) => json!({"failure": cause.rule.id()}),
        None => json!({"code": ending.code}),
    };
    reason["message"] = variables::escape(&ending.message).into();
    let mut event = reason.clone();
    event["event"] = "terminate".into();

    let has_come_up =
        |event: &StoryEvent| matches!(event, StoryEvent::Up | StoryEvent::StepFailed(_));
    let mut attempts = vec![
        draft.with_world(&json!({"launches": [reason]})),
        draft.with_step(json!({"event": event})),
    ];
    if story.events.iter().any(has_come_up) {
        attempts.reverse();
    }
    let Some(scripted) = attempts
        .into_iter()
        .find_map(|attempt| expecting(attempt, story, ending))
    else {
        let code = &ending.code;
        draft.warn(format!(
            "the cluster ended with {code} on AWS, which could not be reproduced"
        ));
        return;
    };
    *draft = scripted;
    match cause {
        _ if !is_failure_code(&ending.code) => {}
        Some(cause) if cause.is_scripted() => {
            draft.note_scripted(&format!(
                "the cause of `{}` is not simulated",
                cause.rule.id()
            ));
        }
        _ => draft.note_scripted(&why_scripted(&ending.message)),
    }
}

/// A step fails by its own arguments, or else because the world says so.
pub(super) fn add_failed_step(draft: &mut Draft, shown: &Value) {
    let name = shown["Name"].as_str();
    let mut submitted = draft.clone();
    let steps = Value::from(draft.steps.as_slice()).to_string();
    if let Some(config) = rebuild::step(shown)
        && !steps.contains(&format!("\"Name\":{},", config["Name"]))
    {
        let mut request = requests::as_pasted(
            emr_sim_simulator::Operation::AddJobFlowSteps,
            &json!({"Steps": [config]}),
        );
        request["JobFlowId"] = "${cluster}".into();
        submitted
            .steps
            .push(json!({"call": "AddJobFlowSteps", "with": request}));
    }
    let polled = requests::with_a_step(&submitted).with_step(json!({
        "poll": "ListSteps",
        "with": {"ClusterId": "${cluster}"},
        "until": {"contains(Steps[].Status.State, 'FAILED')": true},
    }));
    if polled.run().is_ok() {
        *draft = polled;
        draft
            .comments
            .push("Real cause: the step's own command fails.".to_owned());
        return;
    }

    let details = &shown["Status"]["FailureDetails"];
    let mut entry = json!({"exit_code": 1});
    if details["Reason"].is_string() {
        entry["failure_details"] =
            json!({"reason": details["Reason"], "message": details["Message"].as_str()});
    }
    for name in [name, None] {
        entry["name"] = name.into();
        let scripted = polled.with_world(&variables::escape_all(json!({"steps": [entry]})));
        if scripted.run().is_ok() {
            *draft = scripted;
            draft.note_scripted("the step is not run, and the world makes it fail");
            return;
        }
    }
    draft.warn("a step failed on AWS, which could not be reproduced".to_owned());
}
