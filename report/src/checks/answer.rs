//! The few members of an answer that the checks read.

use serde::Deserialize;

/// An answer has at most one of each member, under one of its names.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ReplyMembers {
    #[serde(rename = "Cluster", alias = "Step")]
    described: Option<Shown>,
    #[serde(rename = "Clusters", alias = "Steps", alias = "Instances")]
    #[serde(alias = "InstanceGroups", alias = "InstanceFleets")]
    listed: Vec<Shown>,
    #[serde(rename = "JobFlowId")]
    cluster_id: Option<String>,
    #[serde(rename = "InstanceFleetId")]
    fleet_id: Option<String>,
    #[serde(rename = "StepIds", alias = "InstanceGroupIds")]
    step_or_group_ids: Vec<String>,
    #[serde(rename = "Marker", alias = "NextToken")]
    pub(super) marker: Option<String>,
}

/// A cluster, group, fleet, instance or step, as an answer showed it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Shown {
    pub(super) id: String,
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Status {
    state: String,
    #[serde(default)]
    state_change_reason: Reason,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Reason {
    pub(super) code: String,
    pub(super) message: String,
}

impl ReplyMembers {
    /// A body of any other form has none of the members.
    pub(crate) fn parse(body: &[u8]) -> Self {
        serde_json::from_slice(body).unwrap_or_default()
    }

    /// Returns the resources whose state the answer shows.
    pub(crate) fn shown(&self) -> &[Shown] {
        match &self.described {
            Some(described) => std::slice::from_ref(described),
            None => &self.listed,
        }
    }

    /// Returns the ids of the steps, groups, fleet or cluster that the call made.
    pub(crate) fn created_ids(&self) -> Vec<&str> {
        if self.step_or_group_ids.is_empty() {
            return Vec::from_iter(self.fleet_id.as_deref().or(self.cluster_id.as_deref()));
        }
        self.step_or_group_ids.iter().map(String::as_str).collect()
    }
}

impl Shown {
    pub(crate) fn state(&self) -> &str {
        &self.status.state
    }

    pub(super) fn reason(&self) -> &Reason {
        &self.status.state_change_reason
    }
}

/// The last answer that was read. A client that polls gets the same one again and again.
#[derive(Default)]
pub(super) struct LastAnswer {
    body: Vec<u8>,
    answer: ReplyMembers,
}

impl LastAnswer {
    pub(super) fn read(&mut self, body: &[u8]) -> &ReplyMembers {
        if self.body != body {
            body.clone_into(&mut self.body);
            self.answer = ReplyMembers::parse(body);
        }
        &self.answer
    }
}
