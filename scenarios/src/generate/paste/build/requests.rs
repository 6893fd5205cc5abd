//! Makes a pasted request fit for a scenario.

use std::sync::LazyLock;

use emr_sim_document::json::for_each_string;
use emr_sim_simulator::Operation;
use regex::Regex;
use serde_json::{Value, json};

use super::draft::Draft;
use crate::{
    format::variables,
    generate::{self, paste::story::Story},
};

/// The account's number in an ARN, where someone has put something else.
static MASKED_ACCOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "^(arn:[a-z-]+:[a-z0-9-]+:[a-z0-9-]*:)[^:]*[^0-9:aws][^:]*:";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Returns the request with only the operation's own members, and with nothing that a scenario
/// would take for a variable.
pub(super) fn as_pasted(operation: Operation, request: &Value) -> Value {
    let mut request = operation.fit_request(request);
    generate::replace_masks(&mut request);
    variables::escape_all(request)
}

/// Replaces the ids that people have masked, which would cause another error.
pub(super) fn unmask(request: &mut Value) {
    let mut masked_subnets: Vec<String> = Vec::new();
    for_each_string(request, |path, text| {
        let name = path.last_key();
        if name.contains("SubnetId") && !text.is_empty() && !is_subnet_id(text) {
            if !masked_subnets.contains(text) {
                masked_subnets.push(text.clone());
            }
            let number = masked_subnets.iter().position(|masked| masked == text);
            *text = format!("subnet-{:017x}", number.unwrap_or(0) + 1);
        } else if name == "Value" && text.contains(['<', '*']) {
            "masked".clone_into(text);
        } else if MASKED_ACCOUNT.is_match(text) {
            *text = MASKED_ACCOUNT
                .replace(text, "${1}123456789012:")
                .into_owned();
        }
    });
}

fn is_subnet_id(text: &str) -> bool {
    let digits = text.strip_prefix("subnet-").unwrap_or_default();
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Returns the draft with a `call` of this request, aimed at the draft's own cluster and its parts.
pub(super) fn with_call(
    draft: &Draft,
    story: &Story,
    operation: Operation,
    request: &Value,
) -> Draft {
    let mut request = request.clone();
    let mut names_cluster = false;
    let mut names_step = false;
    let mut node_set = None;
    for_each_string(&mut request, |path, text| {
        let name = path.last_key();
        let variable = match name {
            "ClusterId" | "JobFlowId" | "JobFlowIds" => "cluster",
            "ResourceId" if !text.starts_with("es-") => "cluster",
            "InstanceGroupId" | "InstanceFleetId" => node_set.insert(role_of(text, story, draft)),
            "StepId" | "StepIds" => "step",
            _ => return,
        };
        names_cluster = true;
        names_step |= variable == "step";
        *text = format!("${{{variable}}}");
    });

    let mut draft = draft.clone();
    if names_cluster && draft.launch().is_none() {
        draft
            .steps
            .push(json!({"launch": default_launch(operation)}));
    }
    if names_step {
        draft = with_a_step(&draft).with_step(json!({
            "call": "ListSteps",
            "with": {"ClusterId": "${cluster}"},
            "save": {"step": "Steps[0].Id"},
        }));
    }
    draft.with_step(json!({"call": operation.name(), "with": request}))
}

/// Returns the members of a `launch` whose cluster an operation can be done to.
fn default_launch(operation: Operation) -> Value {
    if !operation.name().contains("Fleet") {
        return json!({});
    }
    let fleet = |role| {
        let types = json!([{"InstanceType": "m5.xlarge"}]);
        json!({
            "InstanceFleetType": role,
            "TargetOnDemandCapacity": 1,
            "InstanceTypeConfigs": types,
        })
    };
    json!({"Instances": {"InstanceFleets": [fleet("MASTER"), fleet("CORE")]}})
}

/// Returns the draft with a step on its cluster, if it has none yet.
pub(super) fn with_a_step(draft: &Draft) -> Draft {
    let adds_steps = |step: &Value| step["call"] == "AddJobFlowSteps" && step["error"].is_null();
    let mut draft = draft.clone();
    if !draft.steps.iter().any(adds_steps)
        && let Some(launch) = draft.launch_mut()
        && launch["Steps"][0].is_null()
    {
        launch["Steps"] = json!([{
            "Name": "job",
            "ActionOnFailure": "CONTINUE",
            "HadoopJarStep": {"Jar": "job.jar"},
        }]);
    }
    draft
}

/// Returns the variable for a group or fleet. One that no read showed is taken to be the newest.
fn role_of(id: &str, story: &Story, draft: &Draft) -> &'static str {
    for kind in ["InstanceGroup", "InstanceFleet"] {
        let sets = story
            .cluster
            .get(&format!("{kind}s"))
            .and_then(Value::as_array);
        if let Some(set) = sets.into_iter().flatten().find(|set| set["Id"] == id) {
            return match set[format!("{kind}Type")].as_str() {
                Some("MASTER") => "master",
                Some("TASK") => "task",
                _ => "core",
            };
        }
    }
    let steps = Value::from(draft.steps.as_slice()).to_string();
    if steps.contains("\"TASK\"") {
        "task"
    } else {
        "core"
    }
}

/// Adds a write that AWS accepted. The paste may not show that the cluster had come up by then.
pub(super) fn add_write(draft: &mut Draft, story: &Story, operation: Operation, request: &Value) {
    let mut request = as_pasted(operation, request);
    unmask(&mut request);
    let at_once = with_call(draft, story, operation, &request);
    let Err(why) = at_once.run() else {
        *draft = at_once;
        return;
    };
    let mut once_up = at_once;
    let position = once_up.steps.len() - 1;
    once_up
        .steps
        .insert(position, json!({"wait": ["RUNNING", "WAITING"]}));
    if once_up.run().is_ok() {
        *draft = once_up;
    } else {
        draft.warn(format!(
            "AWS accepted a {operation} that is left out, because here {why}"
        ));
    }
}
