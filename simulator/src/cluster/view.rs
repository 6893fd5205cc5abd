//! A cluster as DescribeCluster and ListClusters show it, and what its parts need to show
//! themselves.

use std::collections::BTreeMap;

use super::{
    Cluster, configuration, index::NodeSetIndex, launch::Launch, nodes::Addressing, state::Stage,
    steps::ClusterLogs,
};
use crate::{
    id::NodeSetKind,
    rules::{Effect, Failure},
    wire,
};

impl Cluster {
    pub(crate) fn view(&self, region: &str) -> wire::Cluster {
        let launch = &self.launch;
        let software = &launch.software;
        let reported = &launch.reported;
        let settings = &self.settings;
        wire::Cluster {
            id: Some(self.id.to_string()),
            name: Some(launch.name.clone()),
            cluster_arn: Some(launch.arn.clone()),
            outpost_arn: None,
            status: Some(self.status_view()),
            normalized_instance_hours: Some(self.normalized_hours()),
            master_public_dns_name: self.master_name(region),

            release_label: software.release_label().map(str::to_owned),
            running_ami_version: software
                .release
                .is_none()
                .then(|| software.version.to_string()),
            applications: Some(launch.applications_view()),
            ec2_instance_attributes: Some(launch.ec2_attributes_view()),
            instance_collection_type: Some(match launch.node_set_kind {
                NodeSetKind::Group => wire::InstanceCollectionType::InstanceGroup,
                NodeSetKind::Fleet => wire::InstanceCollectionType::InstanceFleet,
            }),
            service_role: Some(launch.service_role.clone()),
            auto_scaling_role: launch.auto_scaling_role.clone(),
            security_configuration: launch.security_configuration.clone(),
            log_uri: launch.log_uri.clone(),
            session_enabled: launch.sessions_enabled,

            configurations: Some(configuration::masked(&reported.configurations)),
            requested_ami_version: reported.requested_ami_version.clone(),
            os_release_label: reported.os_release.clone(),
            custom_ami_id: reported.custom_ami.clone(),
            repo_upgrade_on_boot: reported.repo_upgrade_on_boot,
            ebs_root_volume_size: reported.root_volume_size,
            ebs_root_volume_iops: reported.root_volume_iops,
            ebs_root_volume_throughput: reported.root_volume_throughput,
            log_encryption_kms_key_id: reported.log_encryption_key.clone(),
            scale_down_behavior: Some(reported.scale_down_behavior),
            kerberos_attributes: Some(reported.kerberos.clone()),
            placement_groups: Some(reported.placement_groups.clone()),
            monitoring_configuration: reported.monitoring.clone(),

            auto_terminate: Some(!settings.keep_alive),
            termination_protected: Some(settings.termination_protected),
            unhealthy_node_replacement: Some(settings.replace_unhealthy_nodes),
            visible_to_all_users: Some(true),
            extended_support: settings.extended_support,
            tags: Some(settings.tags.view()),
            step_concurrency_level: Some(self.steps.concurrency().into()),
        }
    }

    pub(crate) fn summary(&self) -> wire::ClusterSummary {
        wire::ClusterSummary {
            id: Some(self.id.to_string()),
            name: Some(self.launch.name.clone()),
            status: Some(self.status_view()),
            normalized_instance_hours: Some(self.normalized_hours()),
            cluster_arn: Some(self.launch.arn.clone()),
            outpost_arn: None,
        }
    }

    pub(crate) fn policy_view(
        &self,
        group: NodeSetIndex,
    ) -> Option<wire::AutoScalingPolicyDescription> {
        Some(self.scaling.policy(group)?.view(self.id))
    }

    pub(crate) fn logs(&self) -> ClusterLogs<'_> {
        ClusterLogs {
            cluster: self.id,
            uri: self.launch.log_uri.as_deref(),
        }
    }

    pub(crate) fn addressing<'a>(&self, region: &'a str) -> Addressing<'a> {
        Addressing {
            region,
            is_private: self.launch.network.is_private,
            cluster_serial: self.launch.serial,
        }
    }

    /// The master has a name only once it has started.
    fn master_name(&self, region: &str) -> Option<String> {
        if self.stage < Stage::Configuring {
            return None;
        }
        Some(self.nodes.master()?.reachable_name(self.addressing(region)))
    }

    fn status_view(&self) -> wire::ClusterStatus {
        let error_detail = self.reason.failure.as_deref().and_then(error_detail);
        wire::ClusterStatus {
            state: Some(self.state()),
            state_change_reason: Some(wire::ClusterStateChangeReason {
                code: self.reason.code,
                message: self.reason_message().map(str::to_owned),
            }),
            timeline: Some(wire::ClusterTimeline {
                creation_date_time: Some(self.created()),
                ready_date_time: self.ready,
                end_date_time: self.state().has_ended().then_some(self.status.changed()),
            }),
            error_details: error_detail.map(|detail| vec![detail]),
        }
    }

    fn normalized_hours(&self) -> i32 {
        let hours = self
            .nodes
            .iter()
            .map(|set| set.normalized_hours(self.now()))
            .fold(0, u64::saturating_add);
        i32::try_from(hours).unwrap_or(i32::MAX)
    }
}

/// Returns the entry of `ErrorDetails`, for the failures that have an error code.
fn error_detail(failure: &Failure) -> Option<wire::ErrorDetail> {
    let Effect::EndsCluster(_, Some(error_code)) = failure.rule.effect() else {
        return None;
    };
    let page = format!("https://docs.aws.amazon.com/emr/latest/ManagementGuide/{error_code}.html");
    let mut data = Vec::new();
    for (key, value) in failure.data.iter().cloned().chain([("public-doc", page)]) {
        data.push(BTreeMap::from([(key.to_owned(), value)]));
    }
    Some(wire::ErrorDetail {
        error_code: Some(error_code.to_owned()),
        error_data: Some(data),
        error_message: Some(failure.message.clone()),
    })
}

impl Launch {
    fn applications_view(&self) -> Vec<wire::Application> {
        self.applications
            .iter()
            .map(|application| wire::Application {
                name: Some(application.name.clone()),
                version: application.version.clone(),
                args: application.args.clone(),
                additional_info: application.additional_info.clone(),
            })
            .collect()
    }

    fn ec2_attributes_view(&self) -> wire::Ec2InstanceAttributes {
        let network = &self.network;
        let groups = &network.security_groups;
        let service_access = groups
            .service_access
            .as_ref()
            .map(|group| group.id().to_owned());
        wire::Ec2InstanceAttributes {
            ec2_key_name: network.key_pair.clone(),
            ec2_subnet_id: network.subnet.clone(),
            requested_ec2_subnet_ids: Some(network.requested_subnets.clone()),
            ec2_availability_zone: Some(network.zone.clone()),
            requested_ec2_availability_zones: Some(network.requested_zones.clone()),
            iam_instance_profile: Some(self.instance_profile.clone()),
            emr_managed_master_security_group: Some(groups.master.id().to_owned()),
            emr_managed_slave_security_group: Some(groups.worker.id().to_owned()),
            service_access_security_group: service_access,
            additional_master_security_groups: groups.additional_master.clone(),
            additional_slave_security_groups: groups.additional_worker.clone(),
        }
    }
}
