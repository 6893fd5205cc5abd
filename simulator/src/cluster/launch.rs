//! What a cluster is launched with.

use std::{collections::BTreeMap, time::Duration};

use super::tags::Tags;
use crate::{
    catalogue::Software,
    id::NodeSetKind,
    wire::{self, non_empty},
    world::Command,
};

/// What is fixed at launch.
///
/// Optional text is kept as it was sent, since reads give `""` back. Logic takes `""` to mean
/// "not set".
#[derive(Debug)]
pub(crate) struct Launch {
    pub(crate) name: String,
    pub(crate) arn: String,
    /// How many clusters the region had before this one.
    pub(crate) serial: u32,
    pub(crate) software: Software,
    pub(crate) applications: Vec<Application>,
    /// Whether the cluster has groups or fleets.
    pub(crate) node_set_kind: NodeSetKind,
    pub(crate) network: Network,
    pub(crate) bootstrap_actions: Vec<Command>,
    /// Whether the cluster, or any of its first groups or fleets, has an image of the caller's.
    pub(crate) has_custom_ami: bool,
    pub(crate) service_role: String,
    pub(crate) instance_profile: String,
    pub(crate) auto_scaling_role: Option<String>,
    /// The `dfs.replication` that holds unless a configuration gives another.
    pub(crate) default_replication: u32,
    pub(crate) security_configuration: Option<String>,
    /// Whether that has some jobs reach S3 with other roles than the instance profile's.
    pub(crate) maps_roles_for_s3: bool,
    /// Why the caller could not make the service-linked role, if the account lacked it.
    pub(crate) linked_role_denial: Option<String>,
    pub(crate) log_uri: Option<String>,
    pub(crate) sessions_enabled: Option<bool>,
    pub(crate) reported: Reported,
}

impl Launch {
    pub(crate) fn has_auto_scaling_role(&self) -> bool {
        non_empty(&self.auto_scaling_role).is_some()
    }

    pub(super) fn has_application(&self, name: &str) -> bool {
        self.applications
            .iter()
            .any(|application| application.name.eq_ignore_ascii_case(name))
    }
}

#[derive(Debug)]
pub(crate) struct Application {
    /// The name, in the case in which the caller wrote it.
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    pub(crate) args: Option<Vec<String>>,
    pub(crate) additional_info: Option<BTreeMap<String, String>>,
}

/// Where a cluster is, and who can reach it.
#[derive(Debug)]
pub(crate) struct Network {
    pub(crate) zone: String,
    pub(crate) subnet: Option<String>,
    /// The id of the subnet's VPC, if that is known.
    pub(crate) vpc: Option<String>,
    /// Whether the subnet is known to be private.
    pub(crate) is_private: bool,
    pub(crate) requested_subnets: Vec<String>,
    pub(crate) requested_zones: Vec<String>,
    pub(crate) key_pair: Option<String>,
    pub(crate) security_groups: SecurityGroups,
}

impl Network {
    /// A VPC that is not known is named after its subnet.
    pub(super) fn vpc_in_messages(&self) -> String {
        let subnet = self.subnet.as_deref().unwrap_or("subnet-00000000");
        let made_up = || subnet.replace("subnet", "vpc");
        self.vpc.clone().unwrap_or_else(made_up)
    }

    /// Returns what tells this network from others. It is empty for the default VPC.
    pub(super) fn name(&self) -> &str {
        let known = self.vpc.as_deref().or(self.subnet.as_deref());
        known.unwrap_or_default()
    }
}

#[derive(Debug)]
pub(crate) struct SecurityGroups {
    pub(crate) master: ChosenGroup,
    /// The group of the core and task nodes.
    pub(crate) worker: ChosenGroup,
    /// The group through which EMR reaches a cluster in a private subnet.
    pub(crate) service_access: Option<ChosenGroup>,
    pub(crate) additional_master: Option<Vec<String>>,
    pub(crate) additional_worker: Option<Vec<String>>,
}

impl SecurityGroups {
    /// The master and worker groups are the caller's own together, or not at all.
    pub(super) fn has_own_managed_groups(&self) -> bool {
        self.master.own_id().is_some()
    }

    pub(super) fn own_service_access_id(&self) -> Option<&str> {
        self.service_access.as_ref()?.own_id()
    }

    /// Returns the ids of the groups that the caller named, sorted and each once.
    pub(crate) fn own_ids(&self) -> Vec<&str> {
        let mut ids = Vec::new();
        ids.extend(self.master.own_id());
        ids.extend(self.worker.own_id());
        ids.extend(self.own_service_access_id());
        ids.extend(
            wire::items(&self.additional_master)
                .iter()
                .map(String::as_str),
        );
        ids.extend(
            wire::items(&self.additional_worker)
                .iter()
                .map(String::as_str),
        );
        ids.retain(|id| !id.is_empty());
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

/// A security group's id, and who chose it.
#[derive(Debug)]
pub(crate) enum ChosenGroup {
    /// The caller named it, so it may not exist.
    Own(String),
    MadeByEmr(String),
}

impl ChosenGroup {
    pub(super) fn id(&self) -> &str {
        match self {
            Self::Own(id) | Self::MadeByEmr(id) => id,
        }
    }

    pub(super) fn own_id(&self) -> Option<&str> {
        match self {
            Self::Own(id) if !id.is_empty() => Some(id),
            _ => None,
        }
    }
}

/// What DescribeCluster reports and no logic looks at, with EMR's defaults filled in.
#[derive(Debug)]
pub(crate) struct Reported {
    pub(crate) configurations: Vec<wire::Configuration>,
    pub(crate) requested_ami_version: Option<String>,
    pub(crate) os_release: Option<String>,
    pub(crate) custom_ami: Option<String>,
    pub(crate) repo_upgrade_on_boot: Option<wire::RepoUpgradeOnBoot>,
    pub(crate) root_volume_size: Option<i32>,
    pub(crate) root_volume_iops: Option<i32>,
    pub(crate) root_volume_throughput: Option<i32>,
    pub(crate) log_encryption_key: Option<String>,
    pub(crate) scale_down_behavior: wire::ScaleDownBehavior,
    /// The passwords are masked.
    pub(crate) kerberos: wire::KerberosAttributes,
    pub(crate) placement_groups: Vec<wire::PlacementGroupConfig>,
    pub(crate) monitoring: Option<wire::MonitoringConfiguration>,
}

/// What a caller can change after the launch.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    /// Without this, the cluster ends after its last step.
    pub(crate) keep_alive: bool,
    pub(crate) termination_protected: bool,
    pub(crate) replace_unhealthy_nodes: bool,

    pub(crate) extended_support: Option<bool>,
    /// The timeout of the auto-termination policy.
    pub(crate) idle_timeout: Option<Duration>,
    pub(crate) tags: Tags,
}
