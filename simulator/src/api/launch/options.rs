//! The options of a launch that are checked each by itself: the root volume, bootstrap actions,
//! logging, and what the release supports.

use std::ops::RangeInclusive;

use crate::{
    api::{ApiResult, request},
    catalogue::{Software, Version},
    rules,
    wire::{
        BootstrapActionConfig, LogType, LogUploadPolicyValue, RunJobFlowInput, items, non_empty,
    },
    world::{World, is_emrs_bucket, s3_path},
};

const MAX_BOOTSTRAP_ACTIONS: usize = 16;
const ROOT_VOLUME_GIB: RangeInclusive<i32> = 10..=100;

/// Each of these two ranges starts at its default.
const ROOT_VOLUME_IOPS: RangeInclusive<i32> = 3000..=16_000;
const ROOT_VOLUME_THROUGHPUT: RangeInclusive<i32> = 125..=1000;

/// The size of the root volume by default, in every release that takes IOPS and throughput.
const DEFAULT_ROOT_VOLUME_GIB: i32 = 15;
const MAX_IOPS_PER_GIB: i64 = 500;
const MIN_IOPS_PER_THROUGHPUT: i64 = 4;

/// EMR's own bootstrap actions for AMI versions, which configurations and applications replaced.
const AMI_VERSION_ACTIONS: [&str; 7] = [
    "configure-daemons",
    "configure-hadoop",
    "configure-hbase",
    "configure-hbase-daemons",
    "install-ganglia",
    "s3get",
    "setup-hbase",
];

pub(super) fn check(input: &RunJobFlowInput, software: &Software, world: &World) -> ApiResult<()> {
    check_release(input, software, world)?;
    check_custom_ami(input, software, world)?;
    check_root_volume(input, world)?;
    check_bootstrap_actions(items(&input.bootstrap_actions), software, world)?;
    check_logging(input, software, world)
}

fn check_release(input: &RunJobFlowInput, software: &Software, world: &World) -> ApiResult<()> {
    let version = software.version;
    let too_new =
        |member: &str| world.enforce(&rules::SETTING_NEEDS_RELEASE, [&member, &software.label()]);
    if input.ebs_root_volume_iops.is_some() && version < Version(6, 15, 0) {
        too_new("EbsRootVolumeIops")?;
    }
    if input.ebs_root_volume_throughput.is_some() && version < Version(6, 15, 0) {
        too_new("EbsRootVolumeThroughput")?;
    }
    let can_encrypt_logs = version >= Version(5, 30, 0) && version != Version(6, 0, 0);
    if non_empty(&input.log_encryption_kms_key_id).is_some() && !can_encrypt_logs {
        too_new("LogEncryptionKmsKeyId")?;
    }
    if input.session_enabled == Some(true) && version < Version(8, 0, 0) {
        too_new("SessionEnabled")?;
    }
    if input.auto_termination_policy.is_some() {
        request::policies::check_auto_termination_release(software, world)?;
    }
    Ok(())
}

fn check_custom_ami(input: &RunJobFlowInput, software: &Software, world: &World) -> ApiResult<()> {
    if non_empty(&input.custom_ami_id).is_none() {
        return Ok(());
    }
    if software.release.is_none() {
        world.enforce(&rules::CUSTOM_AMI_WITH_AMI_VERSION, [])?;
    } else if software.version < Version(5, 7, 0) {
        world.enforce(&rules::CUSTOM_AMI_NEEDS_RELEASE, [])?;
    }
    let mut node_amis = Vec::new();
    for group in items(&input.instances.instance_groups) {
        node_amis.extend(non_empty(&group.custom_ami_id));
    }
    for fleet in items(&input.instances.instance_fleets) {
        for config in items(&fleet.instance_type_configs) {
            node_amis.extend(non_empty(&config.custom_ami_id));
        }
    }
    world.refuse_if(&rules::CUSTOM_AMI_AT_BOTH_LEVELS, !node_amis.is_empty())
}

fn check_root_volume(input: &RunJobFlowInput, world: &World) -> ApiResult<()> {
    let size = input
        .ebs_root_volume_size
        .unwrap_or(DEFAULT_ROOT_VOLUME_GIB);
    world.refuse_if(&rules::ROOT_VOLUME_SIZE, !ROOT_VOLUME_GIB.contains(&size))?;

    let iops = input
        .ebs_root_volume_iops
        .unwrap_or(*ROOT_VOLUME_IOPS.start());
    let throughput = input
        .ebs_root_volume_throughput
        .unwrap_or(*ROOT_VOLUME_THROUGHPUT.start());
    let is_in_range =
        ROOT_VOLUME_IOPS.contains(&iops) && ROOT_VOLUME_THROUGHPUT.contains(&throughput);
    world.refuse_if(&rules::ROOT_VOLUME_SPEED, !is_in_range)?;

    // A custom AMI brings its own values for what the launch leaves out, and they are not known.
    let has_defaults = non_empty(&input.custom_ami_id).is_none();
    let knows_size = has_defaults || input.ebs_root_volume_size.is_some();
    let knows_iops = has_defaults || input.ebs_root_volume_iops.is_some();
    let has_too_many_iops = i64::from(iops) > i64::from(size) * MAX_IOPS_PER_GIB;
    let has_too_few_iops = i64::from(iops) < i64::from(throughput) * MIN_IOPS_PER_THROUGHPUT;
    let gives_iops = input.ebs_root_volume_iops.is_some();
    world.refuse_if(
        &rules::ROOT_VOLUME_RATIO,
        gives_iops && knows_size && has_too_many_iops,
    )?;
    world.refuse_if(&rules::ROOT_VOLUME_RATIO, knows_iops && has_too_few_iops)
}

fn check_bootstrap_actions(
    actions: &[BootstrapActionConfig],
    software: &Software,
    world: &World,
) -> ApiResult<()> {
    world.refuse_if(
        &rules::BOOTSTRAP_ACTIONS_TOO_MANY,
        actions.len() > MAX_BOOTSTRAP_ACTIONS,
    )?;
    let mut outdated = Vec::new();
    for action in actions {
        let path = &action.script_bootstrap_action.path;
        let is_reachable = s3_path(path).is_some() || path.starts_with("file:");
        world.refuse_if(&rules::BOOTSTRAP_PATH_INVALID, !is_reachable)?;
        if software.release.is_some() && is_for_ami_versions(path) {
            outdated.push(format!("'{}'", action.name));
        }
    }
    if !outdated.is_empty() {
        let names = outdated.join(", ");
        world.enforce(
            &rules::BOOTSTRAP_ACTION_NEEDS_AMI_VERSION,
            [&names, &software.label()],
        )?;
    }
    Ok(())
}

fn is_for_ami_versions(url: &str) -> bool {
    let path = s3_path(url).unwrap_or_default();
    let Some((bucket, script)) = path.split_once("/bootstrap-actions/") else {
        return false;
    };
    is_emrs_bucket(bucket) && AMI_VERSION_ACTIONS.contains(&script)
}

fn check_logging(input: &RunJobFlowInput, software: &Software, world: &World) -> ApiResult<()> {
    let Some(monitoring) = &input.monitoring_configuration else {
        return Ok(());
    };
    if let Some(cloud_watch) = &monitoring.cloud_watch_log_configuration
        && cloud_watch.enabled
    {
        let has_agent = super::software::asks_for(input, "AmazonCloudWatchAgent");
        let can_send = has_agent && software.version >= Version(7, 11, 0);
        world.refuse_if(&rules::CLOUDWATCH_LOGS_NEED_AGENT, !can_send)?;
    }
    let Some(s3) = &monitoring.s3_logging_configuration else {
        return Ok(());
    };
    for (&log_type, &policy) in s3.log_type_upload_policy.iter().flatten() {
        let is_possible =
            non_empty(&input.log_uri).is_some() && log_type != LogType::PersistentUiLogs;
        let is_for_own_bucket = policy == LogUploadPolicyValue::OnCustomerS3only;
        world.refuse_if(
            &rules::LOG_POLICY_INVALID,
            is_for_own_bucket && !is_possible,
        )?;
    }
    Ok(())
}
