//! The cluster spec. Its names follow Terraform's, and `docs/reconciler.md` says what a change to
//! each does.

mod canonical;
mod check;
mod hbase;
mod monitoring;
mod nodes;
mod secrets;

use std::{collections::BTreeMap, str::FromStr};

use emr_sim_document::{Error, Source, json::remove_empty_members};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::{
    canonical::{GP3_BASELINE_IOPS, GP3_BASELINE_THROUGHPUT, missing_steps},
    monitoring::*,
    nodes::*,
    secrets::{Secrets, could_be_same, masked_fields},
};

/// The most task groups that EMR allows in one cluster, drained ones included.
pub(crate) const MAX_TASK_GROUPS: usize = 48;

pub(crate) type Tags = BTreeMap<String, String>;

/// The most tags that EMR allows on one cluster.
pub(crate) const MAX_TAGS: usize = 50;

/// The most steps that one request may add or cancel, from emr-7.14.0 on.
pub(crate) const MAX_STEPS_IN_REQUEST: usize = 100;

/// The jar of a step that names none.
pub(crate) const DEFAULT_JAR: &str = "command-runner.jar";

/// An EMR cluster as it should be.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Cluster")]
pub struct Spec {
    /// The cluster's name, and its identity: one name is one cluster in an account and region.
    pub(crate) name: String,
    /// The 12 digits of the only account in which the spec may be used.
    #[schemars(with = "Option<Scalar>")]
    pub(crate) account: Option<String>,
    /// The only region in which the spec may be used.
    pub(crate) region: Option<String>,
    /// An existing cluster to take over, by tagging it. Once that cluster has ended this has no
    /// effect.
    pub(crate) cluster_id: Option<String>,
    pub(crate) release_label: String,
    /// Left out, EMR chooses.
    #[serde(default)]
    pub(crate) applications: Vec<String>,
    pub(crate) service_role: String,
    pub(crate) instance_profile: String,
    pub(crate) autoscaling_role: Option<String>,
    pub(crate) security_configuration: Option<String>,
    pub(crate) kerberos_attributes: Option<Kerberos>,
    pub(crate) log_uri: Option<String>,
    pub(crate) log_encryption_kms_key_id: Option<String>,
    pub(crate) monitoring_configuration: Option<Monitoring>,
    pub(crate) custom_ami_id: Option<String>,
    /// For a custom AMI: `SECURITY` or `NONE`.
    pub(crate) repo_upgrade_on_boot: Option<String>,
    pub(crate) os_release_label: Option<String>,
    pub(crate) ebs_root_volume_size: Option<i32>,
    pub(crate) ebs_root_volume_iops: Option<i32>,
    /// In MiB/s.
    pub(crate) ebs_root_volume_throughput: Option<i32>,
    pub(crate) scale_down_behavior: Option<String>,
    pub(crate) session_enabled: Option<bool>,
    /// Sent at launch. EMR never gives it back, so a change is not seen.
    pub(crate) additional_info: Option<String>,
    /// The placement strategy of three masters: `SPREAD`.
    pub(crate) master_placement_strategy: Option<String>,

    pub(crate) subnet_id: Option<String>,
    /// Fleets choose among these. For groups they are tried in turn, if a zone lacks a type or has
    /// run out of it.
    #[serde(default)]
    pub(crate) subnet_ids: Vec<String>,
    pub(crate) availability_zone: Option<String>,
    /// Fleets choose among these.
    #[serde(default)]
    pub(crate) availability_zones: Vec<String>,
    pub(crate) key_name: Option<String>,
    pub(crate) emr_managed_master_security_group: Option<String>,
    pub(crate) emr_managed_slave_security_group: Option<String>,
    pub(crate) service_access_security_group: Option<String>,
    #[serde(default)]
    pub(crate) additional_master_security_groups: Vec<String>,
    #[serde(default)]
    pub(crate) additional_slave_security_groups: Vec<String>,

    /// True unless given.
    pub(crate) keep_job_flow_alive_when_no_steps: Option<bool>,
    /// Protection is lifted only if this says `false`.
    pub(crate) termination_protection: Option<bool>,
    pub(crate) unhealthy_node_replacement: Option<bool>,
    /// Sent at launch. It has no effect on AWS, so a change is not seen.
    pub(crate) visible_to_all_users: Option<bool>,
    pub(crate) extended_support: Option<bool>,
    /// 1 unless given.
    pub(crate) step_concurrency_level: Option<i32>,
    pub(crate) auto_termination_policy: Option<AutoTermination>,
    pub(crate) managed_scaling_policy: Option<ManagedScaling>,

    pub(crate) master: Nodes,
    pub(crate) core: Option<Nodes>,
    /// Task groups by name, or the one task fleet.
    #[serde(default)]
    pub(crate) task: BTreeMap<String, Nodes>,

    #[serde(default)]
    pub(crate) configurations: Vec<Configuration>,
    #[serde(default)]
    pub(crate) bootstrap_actions: Vec<BootstrapAction>,
    /// Each runs once on a cluster. Removing one from the spec does nothing.
    #[serde(default)]
    pub(crate) steps: Vec<Step>,
    /// The runtime role of the steps. A change counts for the steps that are added later.
    pub(crate) step_execution_role_arn: Option<String>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(crate) tags: Tags,
    #[serde(default)]
    pub(crate) lifecycle: Lifecycle,
    /// Environment variables. `${NAME}` stands for one of these in any value of the spec.
    #[serde(default)]
    pub(crate) secrets: Vec<String>,
    /// These are known only inside a run, once the secrets have been resolved.
    #[serde(skip)]
    pub(crate) secret_values: Secrets,
}

/// For the schema: text that may be written without quotes.
#[derive(JsonSchema)]
#[schemars(extend("type" = ["string", "number", "boolean"]))]
struct Scalar;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lifecycle {
    /// Unless this is `false`, a replacement is ready before the old cluster is terminated. `true`
    /// also leaves the launch to EMR: no check stops it, and no timeout ends it while it starts.
    pub(crate) create_before_destroy: Option<bool>,
    /// Refuse any plan that would terminate the cluster.
    pub(crate) prevent_destroy: Option<bool>,
    /// Unless this is `false`, the cluster is replaced or terminated only once its running and
    /// pending steps have ended.
    pub(crate) wait_for_steps: Option<bool>,
    /// Fields that count only at creation, such as `tags.owner` or `core.instance_count`.
    #[serde(default)]
    pub(crate) ignore_changes: Vec<String>,
}

impl Lifecycle {
    pub(crate) fn creates_first(&self) -> bool {
        self.create_before_destroy != Some(false)
    }

    pub(crate) fn leaves_launch_to_emr(&self) -> bool {
        self.create_before_destroy == Some(true)
    }

    pub(crate) fn waits_for_steps(&self) -> bool {
        self.wait_for_steps != Some(false)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Kerberos {
    pub(crate) realm: String,
    pub(crate) kdc_admin_password: String,
    pub(crate) cross_realm_trust_principal_password: Option<String>,
    pub(crate) ad_domain_join_user: Option<String>,
    pub(crate) ad_domain_join_password: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AutoTermination {
    /// In seconds.
    pub(crate) idle_timeout: i64,
}

/// With this, the counts of core and task nodes are only where they start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ManagedScaling {
    /// Unless given, `Instances` for groups and `InstanceFleetUnits` for fleets.
    pub(crate) unit_type: Option<String>,
    pub(crate) minimum_capacity_units: i32,
    pub(crate) maximum_capacity_units: i32,
    pub(crate) maximum_core_capacity_units: Option<i32>,
    pub(crate) maximum_ondemand_capacity_units: Option<i32>,
    pub(crate) scaling_strategy: Option<String>,
    pub(crate) utilization_performance_index: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Configuration {
    #[serde(alias = "Classification")]
    pub(crate) classification: String,
    #[serde(default, alias = "Properties")]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(crate) properties: BTreeMap<String, String>,
    #[serde(default, alias = "Configurations")]
    pub(crate) configurations: Vec<Configuration>,
}

impl Configuration {
    /// Returns a classification that sets nothing.
    pub(crate) fn blank(classification: String) -> Self {
        Self {
            classification,
            properties: BTreeMap::new(),
            configurations: Vec::new(),
        }
    }

    fn is_blank(&self) -> bool {
        self.properties.is_empty() && self.configurations.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BootstrapAction {
    pub(crate) name: String,
    pub(crate) path: String,
    #[serde(default)]
    #[schemars(with = "Vec<Scalar>")]
    pub(crate) args: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    pub(crate) name: String,
    /// `CONTINUE` unless given.
    pub(crate) action_on_failure: Option<String>,
    /// `command-runner.jar` unless given.
    pub(crate) jar: Option<String>,
    pub(crate) main_class: Option<String>,
    #[serde(default)]
    #[schemars(with = "Vec<Scalar>")]
    pub(crate) args: Vec<String>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(crate) properties: BTreeMap<String, String>,
    /// Where this step's logs go, in place of the cluster's `log_uri`.
    pub(crate) log_uri: Option<String>,
    /// The KMS key of this step's logs.
    pub(crate) encryption_key_arn: Option<String>,
}

impl Step {
    pub(crate) fn can_end_cluster(&self) -> bool {
        let action = self.action_on_failure.as_deref();
        matches!(action, Some("TERMINATE_CLUSTER" | "TERMINATE_JOB_FLOW"))
    }
}

/// The major and minor numbers of a release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReleaseNumber {
    major: u32,
    minor: u32,
}

/// The first release that has each feature.
impl ReleaseNumber {
    pub(crate) const RECONFIGURATION: Self = Self::new(5, 21);
    const THREE_MASTERS: Self = Self::new(5, 23);
    pub(crate) const MANAGED_SCALING: Self = Self::new(5, 30);

    const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }
}

impl Spec {
    /// Reads a spec. One that cannot work is refused at the line of its mistake.
    pub fn parse(source: &Source) -> Result<Self, Error> {
        let spec: Self = source.parse()?;
        spec.check().map_err(|mistake| source.error(0, mistake))?;
        Ok(spec)
    }

    /// Returns the cluster's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the spec as YAML that [`Spec::parse`] reads back.
    pub fn to_yaml(&self) -> String {
        emr_sim_document::to_yaml(&self.to_json())
    }

    /// Returns the spec as JSON, without the fields that were left out.
    pub fn to_json(&self) -> Value {
        without_empty_members(self)
    }

    pub(crate) fn uses_fleets(&self) -> bool {
        self.master.is_fleet()
    }

    /// Returns whether the cluster ends by itself once it has run its steps.
    pub(crate) fn is_transient(&self) -> bool {
        self.keep_job_flow_alive_when_no_steps == Some(false)
    }

    /// Returns whether some steps must be added after the launch.
    pub(crate) fn has_more_steps_than_a_launch(&self) -> bool {
        self.steps.len() > MAX_STEPS_IN_REQUEST
    }

    /// Returns what one RunJobFlow can ask for. A cluster with steps still to come is kept alive.
    pub(crate) fn at_launch(&self) -> Self {
        let mut spec = self.clone();
        if self.has_more_steps_than_a_launch() {
            spec.steps.truncate(MAX_STEPS_IN_REQUEST);
            spec.keep_job_flow_alive_when_no_steps = None;
        }
        spec
    }

    /// Returns the spec for a cluster that has just been launched. It does not ignore what
    /// [`Spec::at_launch`] has put off.
    pub(crate) fn after_launch(&self) -> Self {
        let put_off = ["steps", "keep_job_flow_alive_when_no_steps"];
        let mut spec = self.clone();
        if self.has_more_steps_than_a_launch() {
            let ignored = &mut spec.lifecycle.ignore_changes;
            ignored.retain(|field| !put_off.contains(&field.as_str()));
        }
        spec
    }

    /// Reads a label such as `emr-7.2.0` or `emr-spark-8.0.0`.
    fn release_number(&self) -> Option<ReleaseNumber> {
        let numbers = self
            .release_label
            .strip_prefix("emr-")?
            .trim_start_matches("spark-");
        let mut parts = numbers.split('.');
        let major = parts.next()?.parse().ok()?;
        let minor = parts.next()?.parse().ok()?;
        let _patch = parts.next()?;
        Some(ReleaseNumber { major, minor })
    }

    pub(crate) fn is_at_least(&self, release: ReleaseNumber) -> bool {
        self.release_number().is_some_and(|own| own >= release)
    }

    pub(crate) fn subnets(&self) -> Vec<String> {
        self.subnet_id
            .iter()
            .chain(&self.subnet_ids)
            .cloned()
            .collect()
    }

    /// Returns each group or fleet with its address, such as `core` or `task.workers`.
    pub(crate) fn node_sets(&self) -> Vec<(String, &Nodes)> {
        let mut sets = vec![("master".to_owned(), &self.master)];
        sets.extend(self.core.iter().map(|core| ("core".to_owned(), core)));
        for (name, nodes) in &self.task {
            sets.push((format!("task.{name}"), nodes));
        }
        sets
    }

    pub(crate) fn owner_tag_value(&self) -> String {
        self.name.replace(|character| !fits_a_tag(character), "_")
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(&Source::new("the spec", text))
    }
}

/// Returns whether a tag's key belongs to AWS or to the reconciler, and not to the spec.
pub(crate) fn is_reserved_tag(key: &str) -> bool {
    key.starts_with("aws:") || key.starts_with("emr-sim:")
}

fn fits_a_tag(character: char) -> bool {
    character.is_alphanumeric() || character.is_whitespace() || "_.:/=+-@".contains(character)
}

/// Returns a value as JSON, without the members that are null or empty at any depth.
pub(crate) fn without_empty_members(value: &impl Serialize) -> Value {
    let mut json = serde_json::to_value(value).unwrap_or_default();
    remove_empty_members(&mut json);
    json
}
