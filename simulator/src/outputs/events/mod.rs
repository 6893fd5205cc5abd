//! The events that EMR sends to EventBridge. `docs/pipelines.md` says which words are AWS's.

use serde_json::{Value, json};

use crate::{
    cluster::{
        Cluster,
        machine::AnyState,
        nodes::{NodeSet, SetKind, SetState},
        steps::Step,
        timers::{Resource, Transition},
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
    serial: u64,
}

impl BusEvent {
    /// Returns the event for a transition, if EMR sends one. `change_start` is when a group or
    /// fleet began the change that it is leaving.
    pub(super) fn new(
        cluster: &Cluster,
        transition: &Transition,
        time: Time,
        change_start: Option<Time>,
        serial: u64,
    ) -> Option<Self> {
        let moment = Moment {
            cluster,
            transition,
            time,
        };
        let (detail_type, detail) = match (&transition.resource, transition.from, transition.to) {
            (_, _, AnyState::Cluster(to)) => {
                ("EMR Cluster State Change", moment.cluster_detail(to)?)
            }
            (&Resource::Step(id), _, AnyState::Step(to)) => (
                "EMR Step Status Change",
                moment.step_detail(cluster.steps.get(id)?, to)?,
            ),
            (&Resource::NodeSet(id), Some(AnyState::NodeSet(from)), AnyState::NodeSet(to)) => {
                let set = cluster.nodes.with_id(id)?;
                let start = change_start.unwrap_or(set.created());
                match set.kind() {
                    SetKind::Group(_) => (
                        "EMR Instance Group State Change",
                        moment.group_detail(set, from, to, start)?,
                    ),
                    SetKind::Fleet(_) => (
                        "EMR Instance Fleet State Change",
                        moment.fleet_detail(set, from, to, start)?,
                    ),
                }
            }
            (&Resource::Policy(group), _, AnyState::Policy(to)) => (
                "EMR Auto Scaling Policy State Change",
                moment.policy_detail(group, to)?,
            ),
            _ => return None,
        };
        Some(Self {
            time,
            resource: transition.resource.clone(),
            state: transition.to,
            detail_type,
            detail: detail.to_string().into(),
            serial,
        })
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

/// A transition, and the cluster as it is just afterwards.
struct Moment<'a> {
    cluster: &'a Cluster,
    transition: &'a Transition,
    time: Time,
}

impl Moment<'_> {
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

    fn cluster_detail(&self, state: ClusterState) -> Option<Value> {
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
            ClusterState::Waiting if self.transition.from == Some(ClusterState::Running.into()) => {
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
        } else if let Some(text) = &self.transition.reason {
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

    fn group_detail(
        &self,
        set: &NodeSet,
        from: SetState,
        to: SetState,
        start: Time,
    ) -> Option<Value> {
        let id = set.id();
        let cluster = self.named_cluster();
        let group = format!("instance group {id} in Amazon EMR cluster {cluster}");
        // The messages about reconfiguration have one word more.
        let reconfigured = format!("instance group {id} in the Amazon EMR cluster {cluster}");
        let time = minute(self.time);
        let running = set.running().total();
        let target = set.target().total();
        let message = match (from, to) {
            (_, SetState::Resizing) => format!(
                "A resize for {group} started at {time}. It is resizing from an instance count of \
                 {running} to {target}."
            ),
            (SetState::Resizing, SetState::Running) => format!(
                "The resizing operation for {group} is complete. It now has an instance count of \
                 {running}. {} to complete.",
                self.duration_of("The resize", start)
            ),
            (_, SetState::Suspended) => self.arrest_message("group", set),
            (_, SetState::Reconfiguring) => format!(
                "A reconfiguration for {reconfigured} started at {time}. It is configuring from \
                 version number {} to version number {}.",
                set.applied_version(),
                set.requested_version()
            ),
            (SetState::Reconfiguring, SetState::Running) if self.transition.rule.is_some() => {
                format!(
                    "Configurations were successfully reverted to the previous successful version {} \
                 for {reconfigured} at {time}. New configuration version is {}.",
                    set.last_good_version(),
                    set.requested_version()
                )
            }
            (SetState::Reconfiguring, SetState::Running) => format!(
                "The reconfiguration operation for {reconfigured} is complete. {} to complete. \
                 Current configuration version is {}.",
                self.duration_of("The reconfiguration", start),
                set.applied_version()
            ),
            _ => return None,
        };
        Some(json!({
            "market": set.kind().group_market()?.name(),
            "severity": self.node_set_severity(),
            "requestedInstanceCount": target.to_string(),
            "instanceType": set.first_type().instance_type.name(),
            "instanceGroupType": set.role().name(),
            "instanceGroupId": id.to_string(),
            "clusterId": self.cluster.id.to_string(),
            "runningInstanceCount": running.to_string(),
            "state": self.transition.to.name(),
            "message": message,
        }))
    }

    fn fleet_detail(
        &self,
        set: &NodeSet,
        from: SetState,
        to: SetState,
        start: Time,
    ) -> Option<Value> {
        let fleet = format!(
            "instance fleet {} in Amazon EMR cluster {}",
            set.id(),
            self.named_cluster()
        );
        let running = set.running();
        let target = set.target();
        let capacity = |conjunction: &str| {
            format!(
                "The instance fleet now has On-Demand capacity of {} and Spot capacity of {}. \
                 Target On-Demand capacity was {}{conjunction} target Spot capacity was {}.",
                running.on_demand, running.spot, target.on_demand, target.spot
            )
        };
        let is_short = running.total() < target.total();
        let mut severity = self.node_set_severity();
        let message = match (from, to) {
            (SetState::Provisioning | SetState::Bootstrapping, SetState::Running) => format!(
                "Provisioning for {fleet} is complete. {}. {}",
                self.duration_of("Provisioning", start),
                capacity(", and")
            ),
            (_, SetState::Resizing) => format!(
                "A resize for {fleet} started at {}. The instance fleet is resizing from an \
                 On-Demand capacity of {} to a target of {}, and from a Spot capacity of {} to a \
                 target of {}.",
                minute(self.time),
                running.on_demand,
                target.on_demand,
                running.spot,
                target.spot
            ),
            (SetState::Resizing, SetState::Running) if is_short => {
                severity = "WARN";
                format!(
                    "The resizing operation for {fleet} has reached the timeout and stopped. The \
                     resize started at {} and stopped after {} minutes. {}",
                    minute(start),
                    self.minutes_since(start),
                    capacity(" and")
                )
            }
            (SetState::Resizing, SetState::Running) => format!(
                "The resizing operation for {fleet} is complete. {}. {}",
                self.duration_of("The resize", start),
                capacity(" and")
            ),
            (_, SetState::Suspended) => self.arrest_message("fleet", set),
            _ => return None,
        };
        Some(json!({
            "severity": severity,
            "clusterId": self.cluster.id.to_string(),
            "instanceFleetId": set.id().to_string(),
            "instanceFleetType": set.role().name(),
            "targetOnDemandCapacity": target.on_demand.to_string(),
            "targetSpotCapacity": target.spot.to_string(),
            "provisionedOnDemandCapacity": running.on_demand.to_string(),
            "provisionedSpotCapacity": running.spot.to_string(),
            "state": self.transition.to.name(),
            "message": message,
        }))
    }

    fn node_set_severity(&self) -> &'static str {
        if self.transition.to == SetState::Suspended.into() {
            "ERROR"
        } else {
            "INFO"
        }
    }

    fn arrest_message(&self, noun: &str, set: &NodeSet) -> String {
        format!(
            "Instance {noun} {} in Amazon EMR cluster {} was arrested at {} for the following \
             reason: {}.",
            set.id(),
            self.named_cluster(),
            minute(self.time),
            set.suspension_message()
                .unwrap_or_default()
                .trim_end_matches('.')
        )
    }

    /// Only the first of these messages is AWS's.
    fn policy_detail(&self, group: NodeSetId, state: PolicyState) -> Option<Value> {
        let message = match state {
            PolicyState::Pending => "AutoScaling policy modified by user request",
            PolicyState::Attached => "AutoScaling policy attached",
            PolicyState::Detached => "AutoScaling policy detached",
            PolicyState::Failed => self.transition.reason.as_deref()?,
            _ => return None,
        };
        Some(json!({
            "resourceId": group.to_string(),
            "clusterId": self.cluster.id.to_string(),
            "state": self.transition.to.name(),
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
