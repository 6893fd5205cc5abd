//! The launch of a story: the pasted one, one rebuilt from reads, or the default.

use emr_sim_document::json::remove_empty_members;
use emr_sim_simulator::{Operation, Rule, journal::EntryKind};
use serde_json::{Map, Value, json};

use super::{draft::Draft, rebuild, requests, words};
use crate::generate::{
    paste::story::{Story, StoryEvent},
    rule_search,
};

/// A launch that is still refused after this many rules have been lifted is given up.
const MAX_LIFTS: usize = 12;

/// A release that the catalogue lacks is taken to be like the last of its line, or else the newest.
const LAST_RELEASES: [&str; 3] = ["emr-5.36.2", "emr-6.15.0", "emr-7.14.0"];

/// Returns the zone that reads showed the cluster in.
pub(super) fn zone(story: &Story) -> Option<&str> {
    story.cluster.get("Ec2InstanceAttributes")?["Ec2AvailabilityZone"].as_str()
}

/// Returns the members of a `launch` that sends exactly this request. A null takes away what the
/// default launch would add.
pub(super) fn exactly(request: Value) -> Value {
    let mut members = request.as_object().cloned().unwrap_or_default();
    let default = emr_sim_simulator::launch_request("", &members);
    let instances = members.entry("Instances").or_insert(Map::new().into());
    if let Some(instances) = instances.as_object_mut() {
        remove_defaults(instances, &default["Instances"]);
    }
    remove_defaults(&mut members, &default);
    members.into()
}

fn remove_defaults(members: &mut Map<String, Value>, with_defaults: &Value) {
    for key in with_defaults.as_object().into_iter().flat_map(Map::keys) {
        members.entry(key).or_insert(Value::Null);
    }
}

pub(super) fn add(draft: &mut Draft, story: &Story) {
    let mut launched = with_launch(draft, story, members(story));
    for _ in 0..MAX_LIFTS {
        match obstacle(&launched, story) {
            None => {
                *draft = launched;
                return;
            }
            Some(obstacle) => match lift(&launched, story, &obstacle) {
                Some(lifted) => launched = lifted,
                None => {
                    let message = obstacle.message;
                    draft.warn(format!(
                        "the default launch is used, as the paste's is refused here: {message}"
                    ));
                    break;
                }
            },
        }
    }
    draft.steps.push(json!({"launch": {}}));
}

fn members(story: &Story) -> Value {
    let operation = Operation::RunJobFlow;
    if let Some(request) = &story.launch
        && request["Instances"].is_object()
    {
        let mut request = requests::as_pasted(operation, request);
        requests::unmask(&mut request);
        return exactly(request);
    }
    let mut rebuilt = rebuild::launch(&story.cluster);
    for event in &story.events {
        if let StoryEvent::StepFailed(step) = event {
            rebuilt["Steps"] = Vec::from_iter(rebuild::step(step)).into();
        }
    }
    let mut members = requests::as_pasted(operation, &rebuilt);
    remove_empty_members(&mut members);
    requests::unmask(&mut members);
    if members["AmiVersion"].is_string() {
        members["ReleaseLabel"] = Value::Null;
        members["Applications"] = Value::Null;
    }
    members
}

/// Adds the launch, with what it needs to exist: its security configuration, and its subnet's zone.
fn with_launch(draft: &Draft, story: &Story, members: Value) -> Draft {
    let mut draft = draft.clone();
    if let Some(name) = members["SecurityConfiguration"].as_str()
        && !name.is_empty()
    {
        let request = json!({"Name": name, "SecurityConfiguration": "{}"});
        draft
            .steps
            .push(json!({"call": "CreateSecurityConfiguration", "with": request}));
    }
    let subnet = members["Instances"]["Ec2SubnetId"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    draft.steps.push(json!({"launch": members}));
    if let Some(zone) = zone(story)
        && !subnet.is_empty()
        && words::region_in(zone).as_ref() == Some(&draft.region)
    {
        let placed = draft.with_world(&json!({"subnets": {subnet: zone}}));
        if placed.last_call().is_some() {
            return placed;
        }
    }
    draft
}

/// A rule that stops here what worked on AWS.
struct Obstacle {
    rule: Option<&'static Rule>,
    message: String,
}

fn obstacle(draft: &Draft, story: &Story) -> Option<Obstacle> {
    let Some(call) = draft.last_call() else {
        let message = draft.run().err().unwrap_or_default();
        return Some(Obstacle {
            rule: None,
            message,
        });
    };
    if let Some((_, message)) = call.error() {
        return Some(Obstacle {
            rule: call.rule.as_deref().and_then(Rule::find),
            message: message.to_owned(),
        });
    }
    // A launch can also fail later. Whether it did on AWS shows only if the paste goes on.
    story.events.first()?;
    let journal = draft.with_step(json!({"advance": "1h"})).run().ok()?;
    journal.entries.into_iter().find_map(|entry| {
        let EntryKind::Change(change) = entry.kind else {
            return None;
        };
        let rule = Rule::find(&change.rule?)?;
        let message = change.reason?;
        let ending = story.ending();
        let is_as_on_aws = if change.resource == "step" {
            has_failed_step(story) && !is_for_want_of_applications(rule, story)
        } else {
            ending.is_some_and(|ending| words::says_the_same(&message, &ending.message))
        };
        (rule.can_be_disabled() && !is_as_on_aws).then_some(Obstacle {
            rule: Some(rule),
            message,
        })
    })
}

fn has_failed_step(story: &Story) -> bool {
    story.events.iter().any(|event| match event {
        StoryEvent::Ended(ending) => ending.code == "STEP_FAILURE",
        other => matches!(other, StoryEvent::StepFailed(_)),
    })
}

/// Returns whether a step fails only because the paste does not show the cluster's applications.
fn is_for_want_of_applications(rule: &Rule, story: &Story) -> bool {
    let shows_applications = story.launch.is_some() || story.cluster.contains_key("Applications");
    rule.id() == "step-program-missing" && !shows_applications
}

/// Returns the draft with the setting that gets past a rule, if there is one.
fn lift(draft: &Draft, story: &Story, obstacle: &Obstacle) -> Option<Draft> {
    let rule = obstacle.rule?;
    let id = rule.id();
    let found = rule_search::matching(&obstacle.message).into_iter().next();
    let name = found
        .and_then(|found| found.values.into_iter().next())
        .unwrap_or_default();
    let disabled = draft.world.get("disabled_rules").and_then(Value::as_array);
    let is_disabled = disabled.is_some_and(|ids| ids.contains(&json!(id)));
    let setting = match id.as_str() {
        "release-unknown" => json!({"releases": {&name: release_like(&name)}}),
        _ if rule.can_be_disabled() && !is_disabled => json!({"disabled_rules": [id]}),
        _ => return None,
    };
    let mut lifted = draft.with_world(&setting);
    let message = &obstacle.message;
    if !is_for_want_of_applications(rule, story) {
        lifted.warn(format!(
            "the simulator disagrees with AWS, so the world has {setting}. It says: {message}"
        ));
    }
    Some(lifted)
}

fn release_like(label: &str) -> &'static str {
    let line = label.split('.').next();
    let same_line = LAST_RELEASES
        .into_iter()
        .find(|last| last.split('.').next() == line);
    same_line.unwrap_or(LAST_RELEASES[2])
}
