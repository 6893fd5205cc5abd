//! The part of a spec that says where logs go, besides `log_uri`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Monitoring {
    pub(crate) cloud_watch_log_configuration: Option<CloudWatchLogs>,
    /// For each type of log, such as `system-logs`: `emr-managed`, `on-customer-s3only` or
    /// `disabled`.
    pub(crate) log_type_upload_policy: BTreeMap<String, String>,
}

/// What is left out has EMR's default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CloudWatchLogs {
    pub(crate) enabled: bool,
    pub(crate) log_group_name: Option<String>,
    pub(crate) log_stream_name_prefix: Option<String>,
    pub(crate) encryption_key_arn: Option<String>,
    /// The streams of each type of log, such as `STEP_LOGS: [STDOUT, STDERR]`.
    #[serde(default)]
    pub(crate) log_types: BTreeMap<String, Vec<String>>,
}

impl Monitoring {
    /// Returns these settings with the cluster's own for whatever they leave out.
    pub(crate) fn completed_from(&self, have: &Self) -> Self {
        let mut log_type_upload_policy = have.log_type_upload_policy.clone();
        log_type_upload_policy.extend(self.log_type_upload_policy.clone());
        let have_logs = have.cloud_watch_log_configuration.clone();
        let logs = match (self.cloud_watch_log_configuration.clone(), have_logs) {
            (Some(given), Some(have)) => Some(given.completed_from(have)),
            (Some(given), None) => given.enabled.then_some(given),
            (None, have) => have,
        };
        Self {
            cloud_watch_log_configuration: logs,
            log_type_upload_policy,
        }
    }
}

impl CloudWatchLogs {
    fn completed_from(mut self, have: Self) -> Self {
        self.log_group_name = self.log_group_name.or(have.log_group_name);
        self.log_stream_name_prefix = self.log_stream_name_prefix.or(have.log_stream_name_prefix);
        self.encryption_key_arn = self.encryption_key_arn.or(have.encryption_key_arn);
        if self.log_types.is_empty() {
            self.log_types = have.log_types;
        }
        self
    }
}
