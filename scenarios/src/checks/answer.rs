//! The few members of an answer that the checks read.

use std::borrow::Cow;

use serde::Deserialize;

/// An answer has at most one of each member, under one of its names.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Answer<'a> {
    #[serde(borrow, rename = "Cluster", alias = "Step")]
    described: Option<Shown<'a>>,
    #[serde(borrow, rename = "Clusters", alias = "Steps", alias = "Instances")]
    #[serde(alias = "InstanceGroups", alias = "InstanceFleets")]
    listed: Vec<Shown<'a>>,
    #[serde(rename = "JobFlowId")]
    cluster_id: Option<&'a str>,
    #[serde(rename = "InstanceFleetId")]
    fleet_id: Option<&'a str>,
    #[serde(borrow, rename = "StepIds", alias = "InstanceGroupIds")]
    step_or_group_ids: Vec<&'a str>,
    #[serde(rename = "Marker", alias = "NextToken")]
    pub(super) marker: Option<String>,
}

/// A cluster, group, fleet, instance or step, as an answer showed it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Shown<'a> {
    pub(super) id: &'a str,
    #[serde(borrow)]
    status: Status<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Status<'a> {
    state: &'a str,
    #[serde(borrow, default)]
    state_change_reason: Reason<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Reason<'a> {
    #[serde(borrow)]
    pub(super) code: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) message: Cow<'a, str>,
}

impl<'a> Answer<'a> {
    /// A body of any other form has none of the members.
    pub(crate) fn parse(body: &'a [u8]) -> Self {
        serde_json::from_slice(body).unwrap_or_default()
    }

    /// Returns the resources whose state the answer shows.
    pub(crate) fn shown(&self) -> &[Shown<'a>] {
        match &self.described {
            Some(described) => std::slice::from_ref(described),
            None => &self.listed,
        }
    }

    /// Returns the ids of the steps, groups, fleet or cluster that the call made.
    pub(crate) fn created_ids(&self) -> Vec<&'a str> {
        if self.step_or_group_ids.is_empty() {
            return Vec::from_iter(self.fleet_id.or(self.cluster_id));
        }
        self.step_or_group_ids.clone()
    }
}

impl<'a> Shown<'a> {
    pub(crate) fn state(&self) -> &'a str {
        self.status.state
    }

    pub(super) fn reason(&self) -> &Reason<'a> {
        &self.status.state_change_reason
    }
}
