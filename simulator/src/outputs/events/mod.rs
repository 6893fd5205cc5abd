//! The events that EMR sends to EventBridge. `docs/pipelines.md` says which words are AWS's.

mod capacity;
mod node_sets;

use serde_json::{Value, json};

use crate::{
    cluster::{
        Cluster,
        machine::AnyState,
        steps::Step,
        timers::{Notice, Resource, Transition},
    },
    id::{IdGenerator, NodeSetId, Scope},
    time::Time,
    wire::{AutoScalingPolicyState as PolicyState, ClusterState, Named, StepState},
};

/// A step's name is cut to this many characters in a message, if it is more than 3 longer.
const NAME_IN_MESSAGE: usize = 27;

/// One event, apart from what its region and account give.
#[derive(Debug, Clone)]
pub struct BusEvent {
    /// When the change happened.
    pub time: Time,
    /// What the event is about, and the state that this has entered.
    pub(crate) resource: Resource,
    pub(crate) state: AnyState,
    /// The event's `detail-type`.
    pub detail_type: &'static str,
    /// This is JSON, which is how PutEvents takes it.
    pub detail: Box<str>,
    /// The event's place among those of its region, which decides its id.
    pub(super) serial: u64,
}

impl BusEvent {
    /// Returns the events that EMR sends for a transition. `change_start` is when a group or fleet
    /// began the change that it is leaving.
    pub(super) fn for_transition(
        cluster: &Cluster,
        transition: &Transition,
        time: Time,
        change_start: Option<Time>,
    ) -> Vec<Self> {
        let moment = Moment { cluster, time };
        let single = |detail_type, detail: Option<Value>| {
            Vec::from_iter(detail.map(|detail| (detail_type, detail)))
        };
        let contents = match (&transition.resource, transition.to) {
            (_, AnyState::Cluster(to)) => single(
                "EMR Cluster State Change",
                moment.cluster_detail(transition, to),
            ),
            (&Resource::Step(id), AnyState::Step(to)) => {
                let step = cluster.steps.get(id);
                let detail = step.and_then(|step| moment.step_detail(step, to));
                single("EMR Step Status Change", detail)
            }
            (&Resource::NodeSet(id), _) => cluster.nodes.with_id(id).map_or(Vec::new(), |set| {
                moment.node_set_change(set, transition, change_start.unwrap_or(set.created()))
            }),
            (&Resource::Policy(group), AnyState::Policy(to)) => single(
                "EMR Auto Scaling Policy State Change",
                moment.policy_detail(group, to),
            ),
            _ => Vec::new(),
        };
        moment.events(&transition.resource, transition.to, contents)
    }

    /// Returns the events for something that has happened to a group or fleet within one state.
    pub(super) fn for_notice(
        cluster: &Cluster,
        id: NodeSetId,
        notice: Notice,
        time: Time,
        change_start: Option<Time>,
    ) -> Vec<Self> {
        let Some(set) = cluster.nodes.with_id(id) else {
            return Vec::new();
        };
        let moment = Moment { cluster, time };
        let contents = match notice {
            Notice::Shortage(shortage) => {
                vec![moment.shortage(set, shortage, change_start.unwrap_or(time))]
            }
            Notice::ResizeTimeout(market) => vec![moment.resize_timeout(set, market)],
            Notice::FleetReconfigurationRequest => moment.fleet_reconfiguration_request(set),
        };
        moment.events(&Resource::NodeSet(id), set.state().into(), contents)
    }

    /// Returns the id of the step or cluster, if the event says that one has failed.
    pub fn failed_resource(&self) -> Option<String> {
        let failures = [
            StepState::Failed.into(),
            ClusterState::TerminatedWithErrors.into(),
        ];
        failures.contains(&self.state).then(|| self.resource.id())
    }

    /// Returns the event as a rule's target gets it.
    pub(crate) fn envelope(&self, scope: &Scope, seed: u64) -> Value {
        let account = scope.account.to_string();
        let serial = self.serial.to_string();
        let whole_seconds =
            Time::from_millis(self.time.millis() - self.time.millis().rem_euclid(1000));
        json!({
            "version": "0",
            "id": IdGenerator::new(seed, &["events", &account, &scope.region, &serial]).uuid(),
            "detail-type": self.detail_type,
            "source": "aws.emr",
            "account": account,
            "time": whole_seconds.to_string(),
            "region": scope.region,
            "resources": [],
            "detail": serde_json::from_str::<Value>(&self.detail).unwrap_or_default(),
        })
    }
}

/// An event's `detail-type` and its `detail`.
type Content = (&'static str, Value);

/// The time of a change, and the cluster as it is just afterwards.
struct Moment<'a> {
    cluster: &'a Cluster,
    time: Time,
}

impl Moment<'_> {
    fn events(
        &self,
        resource: &Resource,
        state: AnyState,
        contents: Vec<Content>,
    ) -> Vec<BusEvent> {
        let event = |(detail_type, detail): Content| BusEvent {
            time: self.time,
            resource: resource.clone(),
            state,
            detail_type,
            detail: detail.to_string().into(),
            serial: 0,
        };
        contents.into_iter().map(event).collect()
    }

    /// Returns the cluster as messages name it.
    fn named_cluster(&self) -> String {
        format!("{} ({})", self.cluster.id, self.cluster.launch.name)
    }

    fn minutes_since(&self, start: Time) -> u64 {
        self.time.since(start).as_secs() / 60
    }

    /// Returns the sentence with which the message for a finished change ends.
    fn duration_of(&self, change: &str, start: Time) -> String {
        let minutes = self.minutes_since(start);
        format!(
            "{change} started at {} and took {minutes} minutes",
            minute(start)
        )
    }

    fn cluster_detail(&self, transition: &Transition, state: ClusterState) -> Option<Value> {
        let cluster = self.named_cluster();
        let time = minute(self.time);
        let code = if state.has_ended() {
            self.cluster.reason_code()?.name()
        } else {
            ""
        };
        let has_failed = state == ClusterState::TerminatedWithErrors;
        let message = match state {
            ClusterState::Starting => format!(
                "Amazon EMR cluster {cluster} was requested at {time} and is being created."
            ),
            ClusterState::Running => {
                format!("Amazon EMR cluster {cluster} began running steps at {time}.")
            }
            ClusterState::Waiting if transition.from == Some(ClusterState::Running.into()) => {
                format!(
                    "Amazon EMR cluster {cluster} finished running all pending steps at {time}."
                )
            }
            ClusterState::Waiting => {
                let created = minute(self.cluster.created());
                format!(
                    "Amazon EMR cluster {cluster} was created at {created} and is ready for use."
                )
            }
            ClusterState::Terminated => format!(
                "Amazon EMR Cluster {cluster} has terminated at {time} with a reason of {code}."
            ),
            ClusterState::TerminatedWithErrors => format!(
                "Amazon EMR Cluster {cluster} has terminated with errors at {time} with a reason \
                 of {code}."
            ),
            _ => return None,
        };
        let mut reason = json!({"code": code});
        if !code.is_empty() {
            reason["message"] = self.cluster.reason_message().into();
        } else if let Some(text) = &transition.reason {
            reason["message"] = text.as_ref().into();
        }
        Some(json!({
            "severity": if has_failed { "CRITICAL" } else { "INFO" },
            "stateChangeReason": reason.to_string(),
            "name": self.cluster.launch.name,
            "clusterId": self.cluster.id.to_string(),
            "state": state.name(),
            "message": message,
        }))
    }

    fn step_detail(&self, step: &Step, state: StepState) -> Option<Value> {
        let named = format!("{} ({})", step.id(), shortened(step.name()));
        let cluster = format!("Amazon EMR cluster {}", self.named_cluster());
        let time = minute(self.time);
        let message = match state {
            StepState::Pending => {
                format!("Step {named} was added to {cluster} at {time} and is pending execution.")
            }
            StepState::Running => format!("Step {named} in {cluster} started running at {time}."),
            StepState::Completed => format!(
                "Step {named} in {cluster} completed execution at {time}. The step started running \
                 at {} and took {} minutes to complete.",
                minute(step.started()?),
                self.minutes_since(step.started()?)
            ),
            StepState::Failed => format!("Step {named} in {cluster} failed at {time}."),
            StepState::CancelPending => format!(
                "Step {named} in {cluster} was cancelled at {time} and is pending cancellation."
            ),
            StepState::Cancelled => format!(
                "Cancellation request has succeeded for cluster step {named} in {cluster} at \
                 {time}, and the step is now cancelled."
            ),
            _ => return None,
        };
        let severity = match state {
            StepState::Failed => "ERROR",
            StepState::CancelPending | StepState::Cancelled => "WARN",
            _ => "INFO",
        };
        Some(json!({
            "severity": severity,
            "actionOnFailure": step.action_on_failure().name(),
            "stepId": step.id().to_string(),
            "name": step.name(),
            "clusterId": self.cluster.id.to_string(),
            "state": state.name(),
            "message": message,
        }))
    }

    fn policy_detail(&self, group: NodeSetId, state: PolicyState) -> Option<Value> {
        let policy = format!(
            "The Auto Scaling policy for instance group {group} in Amazon EMR cluster {}",
            self.named_cluster()
        );
        let time = minute(self.time);
        let message = match state {
            PolicyState::Pending => "AutoScaling policy modified by user request".to_owned(),
            PolicyState::Attached => format!("{policy} was attached at {time}."),
            PolicyState::Detached => format!("{policy} was detached at {time}."),
            PolicyState::Failed => format!("{policy} could not attach and failed at {time}."),
            _ => return None,
        };
        Some(json!({
            "resourceId": group.to_string(),
            "clusterId": self.cluster.id.to_string(),
            "state": state.name(),
            "message": message,
            "scalingResourceType": "INSTANCE_GROUP",
        }))
    }
}

/// Returns a time as messages show it: `2018-10-13 14:12 UTC`.
fn minute(time: Time) -> String {
    let mut text = time.to_string();
    text.truncate("2018-10-13T14:12".len());
    text.replace('T', " ") + " UTC"
}

fn shortened(name: &str) -> String {
    if name.chars().count() <= NAME_IN_MESSAGE + "...".len() {
        return name.to_owned();
    }
    name.chars()
        .take(NAME_IN_MESSAGE)
        .chain("...".chars())
        .collect()
}
