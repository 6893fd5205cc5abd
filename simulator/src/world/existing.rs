//! Clusters that a world has from the start, and the default launch that they share with scenarios.

use std::num::NonZero;

use emr_sim_document::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::is_default;
use crate::id::ClusterId;

/// A cluster that exists already. `left-running` leaves it out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExistingCluster {
    /// The id that a job's settings name, such as `j-0123456789ABC`. Left out, the seed decides it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) id: Option<String>,
    /// RunJobFlow, with these members laid over the default request.
    #[serde(default)]
    pub(crate) launch: Map<String, Value>,
    /// How long ago it was launched. It is an hour unless given.
    #[serde(default = "one_hour")]
    pub(crate) age: Span,
    /// How many such clusters there are. It is one unless given.
    #[serde(default, skip_serializing_if = "is_default")]
    count: Option<NonZero<u32>>,
    /// Left out, it is in the region that the program is given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) region: Option<String>,
}

fn one_hour() -> Span {
    Span::seconds(3600)
}

impl ExistingCluster {
    /// Returns the id that it is to have, if it names one that is well formed.
    pub(crate) fn chosen_id(&self) -> Option<ClusterId> {
        ClusterId::parse(self.id.as_deref()?)
    }

    pub(crate) fn count(&self) -> usize {
        self.count.map_or(1, |count| count.get() as usize)
    }

    pub(crate) fn request(&self) -> Value {
        launch_request("existing", &self.launch)
    }
}

/// Returns a small RunJobFlow request of this name, with `changes` laid over it.
pub fn launch_request(name: &str, changes: &Map<String, Value>) -> Value {
    let mut request = json!({
        "Name": name,
        "ReleaseLabel": "emr-7.2.0",
        "Applications": [{"Name": "Hadoop"}, {"Name": "Spark"}],
        "ServiceRole": "EMR_DefaultRole",
        "JobFlowRole": "EMR_EC2_DefaultRole",
        "Instances": {"KeepJobFlowAliveWhenNoSteps": true},
    });
    let instances = changes.get("Instances").unwrap_or(&Value::Null);
    let has_other_form = ["InstanceFleets", "MasterInstanceType", "InstanceCount"]
        .iter()
        .any(|key| instances.get(key).is_some());
    if !has_other_form {
        request["Instances"]["InstanceGroups"] = json!([
            {"InstanceRole": "MASTER", "InstanceType": "m5.xlarge", "InstanceCount": 1},
            {"InstanceRole": "CORE", "InstanceType": "m5.xlarge", "InstanceCount": 1},
        ]);
    }
    overlay(&mut request, changes);
    request
}

/// Maps merge, `null` removes, and anything else replaces.
fn overlay(base: &mut Value, changes: &Map<String, Value>) {
    let Value::Object(base) = base else { return };
    for (key, change) in changes {
        match (base.get_mut(key), change) {
            (_, Value::Null) => {
                base.shift_remove(key);
            }
            (Some(inner @ Value::Object(_)), Value::Object(changes)) => overlay(inner, changes),
            _ => {
                base.insert(key.clone(), change.clone());
            }
        }
    }
}
