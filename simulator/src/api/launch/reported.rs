//! The members of a launch that DescribeCluster gives back, in the form in which it gives them.

use emr_sim_document::secrets::MASK;

use crate::{
    catalogue::{Software, Version},
    cluster::Reported,
    wire::{
        self, KerberosAttributes, PlacementGroupConfig, PlacementGroupStrategy, RepoUpgradeOnBoot,
        RunJobFlowInput, ScaleDownBehavior, items, non_empty,
    },
};

pub(super) fn from_input(
    input: &RunJobFlowInput,
    software: &Software,
    configurations: Vec<wire::Configuration>,
) -> Reported {
    let has_custom_ami = non_empty(&input.custom_ami_id).is_some();
    let default_os_release = match software.release {
        Some(release) if !has_custom_ami => release.os_release(),
        _ => None,
    };
    let default_upgrade = has_custom_ami.then_some(RepoUpgradeOnBoot::Security);
    Reported {
        configurations,
        requested_ami_version: match software.release {
            Some(_) => None,
            None => input.ami_version.clone(),
        },
        os_release: non_empty(&input.os_release_label)
            .or(default_os_release)
            .map(str::to_owned),
        custom_ami: input.custom_ami_id.clone(),
        repo_upgrade_on_boot: input.repo_upgrade_on_boot.or(default_upgrade),
        root_volume_size: input.ebs_root_volume_size,
        root_volume_iops: input.ebs_root_volume_iops,
        root_volume_throughput: input.ebs_root_volume_throughput,
        log_encryption_key: input.log_encryption_kms_key_id.clone(),
        scale_down_behavior: input
            .scale_down_behavior
            .unwrap_or(default_scale_down(software.version)),
        kerberos: mask_passwords(input.kerberos_attributes.clone().unwrap_or_default()),
        placement_groups: placement_groups(items(&input.placement_group_configs)),
        monitoring: input.monitoring_configuration.clone(),
    }
}

/// EMR rewrites `s3://` as `s3n://`, and ends the folder with a slash.
pub(super) fn log_uri(sent: &str) -> String {
    let mut uri = match sent.strip_prefix("s3://") {
        Some(path) => format!("s3n://{path}"),
        None => sent.to_owned(),
    };
    if !uri.ends_with('/') {
        uri.push('/');
    }
    uri
}

fn default_scale_down(version: Version) -> ScaleDownBehavior {
    if (Version(5, 1, 0)..Version(5, 10, 0)).contains(&version) {
        ScaleDownBehavior::TerminateAtInstanceHour
    } else {
        ScaleDownBehavior::TerminateAtTaskCompletion
    }
}

fn mask_passwords(sent: KerberosAttributes) -> KerberosAttributes {
    let mask = |password: Option<String>| password.map(|_| MASK.to_owned());
    KerberosAttributes {
        kdc_admin_password: mask(sent.kdc_admin_password),
        cross_realm_trust_principal_password: mask(sent.cross_realm_trust_principal_password),
        ad_domain_join_user: mask(sent.ad_domain_join_user),
        ad_domain_join_password: mask(sent.ad_domain_join_password),
        ..sent
    }
}

/// The default strategy is SPREAD, and a group whose strategy is NONE is not reported.
fn placement_groups(sent: &[PlacementGroupConfig]) -> Vec<PlacementGroupConfig> {
    let mut groups = Vec::new();
    for group in sent {
        let strategy = group
            .placement_strategy
            .unwrap_or(PlacementGroupStrategy::Spread);
        if strategy != PlacementGroupStrategy::None {
            groups.push(PlacementGroupConfig {
                instance_role: group.instance_role,
                placement_strategy: Some(strategy),
            });
        }
    }
    groups
}
