//! The events about the state of a group or a fleet.

use serde_json::{Value, json};

use super::{Content, Moment, minute};
use crate::{
    cluster::{
        machine::AnyState,
        nodes::{NodeSet, SetKind, SetState},
        timers::Transition,
    },
    time::Time,
    wire::Named,
};

impl Moment<'_> {
    /// `start` is when the set began the change that it is leaving.
    pub(super) fn node_set_change(
        &self,
        set: &NodeSet,
        transition: &Transition,
        start: Time,
    ) -> Vec<Content> {
        let (Some(AnyState::NodeSet(from)), AnyState::NodeSet(to)) =
            (transition.from, transition.to)
        else {
            return Vec::new();
        };
        let has_failed = transition.rule.is_some();
        let message = match (set.kind(), from, to) {
            (SetKind::Group(_), ..) => self.group_message(set, (from, to), start, has_failed),
            (_, _, SetState::Reconfiguring) | (_, SetState::Reconfiguring, SetState::Running) => {
                return self.fleet_reconfiguration(set, to, transition.reason.as_deref());
            }
            _ => self.fleet_message(set, (from, to), start),
        };
        let severity = match to {
            SetState::Suspended => "ERROR",
            _ => "INFO",
        };
        Vec::from_iter(message.map(|message| self.state_change(set, to, severity, &message)))
    }

    fn state_change(
        &self,
        set: &NodeSet,
        state: SetState,
        severity: &str,
        message: &str,
    ) -> Content {
        let detail_type = match set.kind() {
            SetKind::Group(_) => "EMR Instance Group State Change",
            SetKind::Fleet(_) => "EMR Instance Fleet State Change",
        };
        (
            detail_type,
            self.node_set_detail(set, state, severity, message),
        )
    }

    pub(super) fn node_set_detail(
        &self,
        set: &NodeSet,
        state: SetState,
        severity: &str,
        message: &str,
    ) -> Value {
        let (running, target) = (set.running(), set.target());
        match set.kind() {
            SetKind::Group(group) => json!({
                "market": group.market.name(),
                "severity": severity,
                "requestedInstanceCount": target.total().to_string(),
                "instanceType": set.first_type().instance_type.name(),
                "instanceGroupType": set.role().name(),
                "instanceGroupId": set.id().to_string(),
                "clusterId": self.cluster.id.to_string(),
                "runningInstanceCount": running.total().to_string(),
                "state": state.name(),
                "message": message,
            }),
            SetKind::Fleet(_) => json!({
                "severity": severity,
                "clusterId": self.cluster.id.to_string(),
                "instanceFleetId": set.id().to_string(),
                "instanceFleetType": set.role().name(),
                "targetOnDemandCapacity": target.on_demand.to_string(),
                "targetSpotCapacity": target.spot.to_string(),
                "provisionedOnDemandCapacity": running.on_demand.to_string(),
                "provisionedSpotCapacity": running.spot.to_string(),
                "state": state.name(),
                "message": message,
            }),
        }
    }

    fn group_message(
        &self,
        set: &NodeSet,
        (from, to): (SetState, SetState),
        start: Time,
        has_failed: bool,
    ) -> Option<String> {
        let id = set.id();
        let cluster = self.named_cluster();
        let group = format!("instance group {id} in Amazon EMR cluster {cluster}");
        // The messages about reconfiguration have one word more.
        let reconfigured = format!("instance group {id} in the Amazon EMR cluster {cluster}");
        let time = minute(self.time);
        let running = set.running().total();
        let target = set.target().total();
        Some(match (from, to) {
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
            (SetState::Reconfiguring, SetState::Running) if has_failed => {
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
        })
    }

    fn fleet_message(
        &self,
        set: &NodeSet,
        (from, to): (SetState, SetState),
        start: Time,
    ) -> Option<String> {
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
        Some(match (from, to) {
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
        })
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

    /// Returns a fleet as the messages about its reconfiguration name it.
    fn reconfigured_fleet(&self, fleet: &NodeSet) -> String {
        let (id, cluster) = (fleet.id(), self.named_cluster());
        format!("instance fleet {id} in the Amazon EMR cluster {cluster}")
    }

    /// A fleet that is not RUNNING is reconfigured later.
    pub(super) fn fleet_reconfiguration_request(&self, fleet: &NodeSet) -> Vec<Content> {
        let state = fleet.state();
        let mut messages = vec![format!(
            "A user has requested to reconfigure the instance fleet {} in Amazon EMR cluster {}.",
            fleet.id(),
            self.named_cluster()
        )];
        if state != SetState::Running {
            messages.push(format!(
                "Amazon EMR temporarily blocked the {} at {} because the instance fleet is in the \
                 {} state.",
                self.reconfigured_fleet(fleet),
                minute(self.time),
                state.name()
            ));
        }
        let content = |message: &String| self.state_change(fleet, state, "INFO", message);
        messages.iter().map(content).collect()
    }

    /// A reconfiguration that fails is reverted at once, so three events come together.
    fn fleet_reconfiguration(
        &self,
        fleet: &NodeSet,
        to: SetState,
        failure: Option<&str>,
    ) -> Vec<Content> {
        let (named, time) = (self.reconfigured_fleet(fleet), minute(self.time));
        let content = |state, severity, message: String| {
            self.state_change(fleet, state, severity, &format!("Amazon EMR {message}."))
        };
        let previous = "to the previous successful configuration";
        match (to, failure) {
            (SetState::Reconfiguring, _) => {
                let message = format!("has started a reconfiguration of the {named} at {time}");
                vec![content(to, "INFO", message)]
            }
            (_, None) => vec![content(
                to,
                "INFO",
                format!("has finished reconfiguring {named}"),
            )],
            (_, Some(reason)) => {
                let failed = format!(
                    "failed to reconfigure the {named} at {time}. The reconfiguration failed \
                     because {}",
                    reason.trim_end_matches('.')
                );
                let reverting = format!("is reverting the {named} {previous}");
                vec![
                    content(SetState::Reconfiguring, "WARNING", failed),
                    content(SetState::Reconfiguring, "INFO", reverting),
                    content(
                        to,
                        "INFO",
                        format!("finished reverting the {named} {previous}"),
                    ),
                ]
            }
        }
    }
}
