//! Sorts the calls of a paste by cluster, and keeps what happened to each.

use emr_sim_simulator::{Operation, named_clusters};
use serde_json::{Map, Value};

use super::seen::{PastedAnswer, SeenCall, SeenError, is_failure_code};

/// A scenario tells at most this many stories, and this many of a story's writes and refusals.
const MAX_STORIES: usize = 5;
const MAX_CALLS_IN_STORY: usize = 20;

/// One cluster, or one refusal that concerns none.
#[derive(Default)]
pub(super) struct Story {
    id: Option<String>,
    /// The RunJobFlow that AWS accepted, if the paste shows it.
    pub(super) launch: Option<Value>,
    /// What reads showed of the cluster, with its groups, fleets and steps, as the CLI joins them.
    pub(super) cluster: Map<String, Value>,
    pub(super) events: Vec<StoryEvent>,
}

pub(super) enum StoryEvent {
    /// The cluster was seen RUNNING or WAITING.
    Up,
    /// AWS accepted this request.
    Write(Operation, Value),
    Refused(Refused),
    /// This step, as a read showed it, had failed.
    StepFailed(Value),
    Ended(Ending),
    /// A part of some cluster failed with this message of a rule.
    Symptom(String),
}

#[derive(Clone)]
pub(super) struct Refused {
    pub(super) operation: Option<Operation>,
    /// This is null if the paste does not show it.
    pub(super) request: Value,
    pub(super) error: SeenError,
}

#[derive(PartialEq)]
pub(super) struct Ending {
    pub(super) code: String,
    pub(super) message: String,
}

/// Returns the stories that have a failure or, if none has, the last story.
pub(super) fn stories(calls: Vec<SeenCall>) -> Vec<Story> {
    let mut stories: Vec<Story> = Vec::new();
    for call in calls {
        let id = cluster_id(&call);
        let index = match find_story(&stories, &call, id.as_deref()) {
            Some(index) => index,
            None => {
                stories.push(Story::default());
                stories.len() - 1
            }
        };
        let story = &mut stories[index];
        story.id = story.id.take().or(id);
        story.add(call);
    }
    stories.retain(|story| !story.is_empty());
    if stories.iter().any(Story::has_failure) {
        stories.retain(Story::has_failure);
    } else {
        // A story that shows how its cluster was launched is worth more than one that does not.
        let best = stories.into_iter().max_by_key(Story::shows_launch);
        stories = Vec::from_iter(best);
    }
    stories.split_off(stories.len().saturating_sub(MAX_STORIES))
}

fn cluster_id(call: &SeenCall) -> Option<String> {
    let mut id = named_clusters(&call.request).next();
    if let PastedAnswer::Output(output) = &call.answer {
        id = id.or(output["JobFlowId"].as_str());
        id = id.or(output["Cluster"]["Id"].as_str());
    }
    id.map(str::to_owned)
}

/// A call that names no cluster goes with the latest story, unless it tells another.
fn find_story(stories: &[Story], call: &SeenCall, id: Option<&str>) -> Option<usize> {
    if call.operation == Some(Operation::RunJobFlow) {
        return None;
    }
    if id.is_some() {
        let same_cluster = stories.iter().rposition(|story| story.id.as_deref() == id);
        let last = stories.len().checked_sub(1)?;
        // The answer to a launch may have been cut from the paste.
        let is_unanswered = stories[last].id.is_none() && stories[last].launch.is_some();
        return same_cluster.or(is_unanswered.then_some(last));
    }
    let latest = stories.iter().rposition(Story::has_cluster)?;
    let Some(ending) = shown_ending(call) else {
        return Some(latest);
    };
    let is_told = |story: &Story| story.ending().is_some_and(|told| told.is_like(&ending));
    let has_no_ending = stories[latest].ending().is_none();
    stories
        .iter()
        .position(is_told)
        .or(has_no_ending.then_some(latest))
}

fn shown_ending(call: &SeenCall) -> Option<Ending> {
    match &call.answer {
        PastedAnswer::Output(output) => Ending::of(&output["Cluster"]),
        _ => None,
    }
}

impl Ending {
    fn of(cluster: &Value) -> Option<Self> {
        let reason = &cluster["Status"]["StateChangeReason"];
        let code = reason["Code"].as_str()?;
        let is_ending =
            is_failure_code(code) || matches!(code, "USER_REQUEST" | "ALL_STEPS_COMPLETED");
        is_ending.then(|| Self {
            code: code.to_owned(),
            message: reason["Message"].as_str().unwrap_or_default().to_owned(),
        })
    }

    /// One of two sights of the same ending may be cut short.
    fn is_like(&self, other: &Self) -> bool {
        self.code == other.code
            && (self.message.starts_with(&other.message)
                || other.message.starts_with(&self.message))
    }
}

impl Story {
    pub(super) fn ending(&self) -> Option<&Ending> {
        self.events.iter().find_map(|event| match event {
            StoryEvent::Ended(ending) => Some(ending),
            _ => None,
        })
    }

    pub(super) fn has_cluster(&self) -> bool {
        self.launch.is_some() || !self.cluster.is_empty()
    }

    /// Returns whether the paste says anything of how the cluster was launched.
    pub(super) fn shows_launch(&self) -> bool {
        let members = [
            "ReleaseLabel",
            "RunningAmiVersion",
            "InstanceGroups",
            "InstanceFleets",
        ];
        self.launch.is_some()
            || members
                .iter()
                .any(|&member| self.cluster.contains_key(member))
    }

    fn is_empty(&self) -> bool {
        !self.has_cluster() && self.events.is_empty()
    }

    fn has_failure(&self) -> bool {
        self.events.iter().any(|event| match event {
            StoryEvent::Refused(_) | StoryEvent::StepFailed(_) | StoryEvent::Symptom(_) => true,
            StoryEvent::Ended(ending) => is_failure_code(&ending.code),
            StoryEvent::Up | StoryEvent::Write(..) => false,
        })
    }

    fn add(&mut self, call: SeenCall) {
        let SeenCall {
            operation, request, ..
        } = call;
        match (call.answer, operation) {
            (PastedAnswer::Error(error), _) => self.add_call(StoryEvent::Refused(Refused {
                operation,
                request,
                error,
            })),
            (PastedAnswer::Symptom(message), _) => self.events.push(StoryEvent::Symptom(message)),
            (_, Some(Operation::RunJobFlow)) => self.launch = Some(request),
            (_, Some(operation)) if !operation.is_read() && request.is_object() => {
                self.add_call(StoryEvent::Write(operation, request));
            }
            (PastedAnswer::Output(output), _) => self.add_read(output),
            _ => {}
        }
    }

    /// When the story is full, its oldest write makes room, or else its oldest refusal.
    fn add_call(&mut self, event: StoryEvent) {
        if self.events.len() >= MAX_CALLS_IN_STORY {
            let position_of =
                |is_wanted: fn(&StoryEvent) -> bool| self.events.iter().position(is_wanted);
            let write = position_of(|event| matches!(event, StoryEvent::Write(..)));
            let refusal = position_of(|event| matches!(event, StoryEvent::Refused(_)));
            self.events.remove(write.or(refusal).unwrap_or(0));
        }
        self.events.push(event);
    }

    fn add_read(&mut self, mut output: Value) {
        let Some(members) = output.as_object_mut() else {
            return;
        };
        for list in ["InstanceGroups", "InstanceFleets", "BootstrapActions"] {
            if let Some(items) = members.remove(list) {
                self.cluster.insert(list.to_owned(), items);
            }
        }
        let listed_steps = output["Steps"].as_array().into_iter().flatten().rev();
        for step in listed_steps.chain([&output["Step"]]) {
            if step["Status"]["State"] == "FAILED" {
                self.add_failed_step(step);
            }
        }
        self.add_description(&output["Cluster"]);
    }

    /// Only the first step to fail is kept. It failed before its cluster ended, whichever was read
    /// first.
    fn add_failed_step(&mut self, step: &Value) {
        self.cluster.entry("Status").or_insert(Value::Null);
        for event in &mut self.events {
            if let StoryEvent::StepFailed(known) = event {
                if known["Name"].is_null() && !step["Name"].is_null() {
                    *known = step.clone();
                }
                return;
            }
        }
        let end = self
            .events
            .iter()
            .position(|event| matches!(event, StoryEvent::Ended(_)));
        let position = end.unwrap_or(self.events.len());
        self.events
            .insert(position, StoryEvent::StepFailed(step.clone()));
    }

    fn add_description(&mut self, cluster: &Value) {
        let Some(members) = cluster.as_object() else {
            return;
        };
        if self.ending().is_some() && !members.contains_key("Id") {
            return;
        }
        self.cluster.extend(members.clone());
        if self.ending().is_some() {
            return;
        }
        let status = &cluster["Status"];
        let is_up = status["State"] == "WAITING" || status["State"] == "RUNNING";
        let has_been_up = is_up || !status["Timeline"]["ReadyDateTime"].is_null();
        if has_been_up
            && !self
                .events
                .iter()
                .any(|event| matches!(event, StoryEvent::Up))
        {
            self.events.push(StoryEvent::Up);
        }
        self.events
            .extend(Ending::of(cluster).map(StoryEvent::Ended));
    }
}
