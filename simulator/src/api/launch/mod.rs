//! RunJobFlow: its checks in AWS's order where that is known, and the defaults that it fills in.

mod network;
mod nodes;
mod software;

use super::{Answer, Call, policies::idle_timeout};
use crate::{
    EventKind,
    catalogue::Version,
    cluster::{Cluster, Launch, Settings, Software},
    id::{ClusterId, IdGenerator},
    nodes::{Draft, Kind, Role, request::Context},
    rules::*,
    scaling::managed,
    step,
    tags::Tags,
    wire::{self, *},
    world::iam_name,
};

pub(super) fn run_job_flow(
    call: &mut Call,
    mut input: RunJobFlowInput,
) -> Answer<RunJobFlowOutput> {
    let software = software::resolve(&input, &call.region.scope.region)?;
    check_roles(call, &input)?;
    check_options(call, &input, software)?;
    let applications = software::applications(&input, software)?;
    let configurations =
        crate::configuration::accept(items(&input.configurations), software.version)?;
    let context = Context {
        software,
        region: &call.region.scope.region,
        world: call.world,
        has_scaling_role: non_empty(&input.auto_scaling_role).is_some(),
        has_managed_scaling: input.managed_scaling_policy.is_some(),
    };
    let drafts = nodes::drafts(
        &mut input.instances,
        items(&input.placement_group_configs),
        &context,
    )?;
    let fleets = matches!(drafts[0].kind, Kind::Fleet(_));
    let settings = settings(&input, software, &drafts)?;
    let placed = network::place(call, &input, &drafts)?;
    if let Some(quota) = call.world.quotas.clusters
        && call.region.usage.active >= quota
    {
        return Err(CLUSTER_QUOTA.refuse_with([&quota]));
    }

    let id: ClusterId = ClusterId::generate(&mut call.region.ids);
    let (steps, arn) = (
        input.steps.take().unwrap_or_default(),
        call.region.scope.arn(format_args!("cluster/{id}")),
    );
    let launch = Launch {
        software,
        fleets,
        zone: placed.zone,
        private: placed.private,
        own_groups: placed.own_groups,
        bootstrap_actions: input.bootstrap_actions.take().unwrap_or_default(),
        step_role: input.step_execution_role_arn.take(),
        described: wire::Cluster {
            id: Some(id.to_string()),
            cluster_arn: Some(arn.clone()),
            ec2_instance_attributes: Some(placed.attributes),
            instance_collection_type: Some(if fleets {
                InstanceCollectionType::InstanceFleet
            } else {
                InstanceCollectionType::InstanceGroup
            }),
            applications: Some(applications),
            configurations: Some(configurations),
            ..echo(input, software)
        },
    };
    let ids = IdGenerator::new(call.region.ids.number(), &[]);
    let at = call.region.insert(Cluster::new(
        id, launch, settings, ids, call.now, call.world,
    ));
    let (timed, now) = (call.timed, call.now);
    call.subject = Some((id, now));
    call.change(at, |cluster, env| {
        for draft in drafts {
            cluster.add_set(draft);
        }
        cluster.add_steps(steps, None);
        for (time, event) in timed {
            if *time > now {
                cluster.expect(*time, event.clone());
            } else if event.event == EventKind::SpotPrice {
                cluster.suffer(event, env);
            }
        }
    });
    Ok(RunJobFlowOutput {
        job_flow_id: Some(id.to_string()),
        cluster_arn: Some(arn),
    })
}

/// The instance profile is the only reference that is resolved during the call.
fn check_roles(call: &Call, input: &RunJobFlowInput) -> Answer<()> {
    let (world, profile) = (
        call.world,
        non_empty(&input.job_flow_role).ok_or_else(|| INSTANCE_PROFILE_MISSING.refuse())?,
    );
    let is_this = |name: &String| iam_name(name) == iam_name(profile);
    let exists = match world.late_profiles.iter().find(|(name, _)| is_this(name)) {
        Some((_, delay)) => call.now >= call.world_since + delay.0,
        None => world.exists.instance_profiles.contains(profile),
    };
    if !exists {
        return Err(INSTANCE_PROFILE_UNKNOWN.refuse_with([&profile]));
    }
    if world.untrusted_profiles.iter().any(is_this) {
        return Err(INSTANCE_PROFILE_UNTRUSTED
            .refuse_with([&call.region.scope.iam_arn("instance-profile", profile)]));
    }
    SERVICE_ROLE_MISSING.refuse_if(non_empty(&input.service_role).is_none())
}

fn check_options(call: &Call, input: &RunJobFlowInput, software: Software) -> Answer<()> {
    let version = software.version;
    let no_log_encryption = version < Version(5, 30, 0) || version == Version(6, 0, 0);
    let too_new = [
        (
            "EbsRootVolumeIops",
            input.ebs_root_volume_iops.is_some() && version < Version(6, 15, 0),
        ),
        (
            "EbsRootVolumeThroughput",
            input.ebs_root_volume_throughput.is_some() && version < Version(6, 15, 0),
        ),
        (
            "LogEncryptionKmsKeyId",
            non_empty(&input.log_encryption_kms_key_id).is_some() && no_log_encryption,
        ),
        (
            "SessionEnabled",
            input.session_enabled == Some(true) && version < Version(8, 0, 0),
        ),
    ];
    too_new.iter().try_for_each(|(name, broken)| {
        if *broken {
            Err(SETTING_NEEDS_RELEASE.refuse_with([name, &software.label()]))
        } else {
            Ok(())
        }
    })?;
    CUSTOM_AMI_NEEDS_RELEASE
        .refuse_if(non_empty(&input.custom_ami_id).is_some() && version < Version(5, 7, 0))?;
    ROOT_VOLUME_SIZE.refuse_if(
        input
            .ebs_root_volume_size
            .is_some_and(|size| !(10..=100).contains(&size)),
    )?;
    BOOTSTRAP_ACTIONS_TOO_MANY.refuse_if(items(&input.bootstrap_actions).len() > 16)?;
    if let Some(name) = non_empty(&input.security_configuration)
        && !call
            .region
            .settings
            .security_configurations
            .contains_key(name)
    {
        return Err(LAUNCH_SECURITY_CONFIGURATION_UNKNOWN.refuse_with([&name]));
    }
    step::check(items(&input.steps), 0)
}

fn settings(input: &RunJobFlowInput, software: Software, drafts: &[Draft]) -> Answer<Settings> {
    let concurrency = input.step_concurrency_level.unwrap_or(1);
    LAUNCH_CONCURRENCY_INVALID.refuse_if(!(1..=6400).contains(&concurrency))?;
    if concurrency > 256 {
        return Err(LAUNCH_CONCURRENCY_TOO_HIGH.refuse_with([&concurrency]));
    }
    if let Some(policy) = &input.managed_scaling_policy {
        let core = drafts
            .iter()
            .find(|draft| draft.role == Role::Core)
            .map(|draft| &draft.kind);
        let on_demand_core_group =
            matches!(core, Some(Kind::Group(group)) if group.market == MarketType::OnDemand);
        let shape = managed::Shape {
            fleets: matches!(drafts[0].kind, Kind::Fleet(_)),
            on_demand_core_group,
            has_policies: false,
        };
        managed::check(policy, software, &shape)?;
    }
    // Three masters turn protection on and auto-termination off, whatever was asked.
    let (instances, three_masters) = (&input.instances, nodes::masters(drafts) == 3);
    Ok(Settings {
        keep_alive: three_masters || instances.keep_job_flow_alive_when_no_steps == Some(true),
        protected: three_masters || instances.termination_protected == Some(true),
        replace_unhealthy: instances.unhealthy_node_replacement.unwrap_or(true),
        visible: input.visible_to_all_users.unwrap_or(true),
        concurrency,
        extended_support: input.extended_support,
        idle_timeout: input
            .auto_termination_policy
            .as_ref()
            .map(idle_timeout)
            .transpose()?,
        managed_scaling: input.managed_scaling_policy.clone(),
        tags: Tags::default()
            .with(items(&input.tags))
            .map_err(|refusal| LAUNCH_TAGS_INVALID.refuse_with([&refusal.message]))?,
    })
}

/// The members that DescribeCluster gives back, as it gives them.
fn echo(input: RunJobFlowInput, software: Software) -> wire::Cluster {
    let mask = |password: Option<String>| password.map(|_| "********".to_owned());
    let log_uri = non_empty(&input.log_uri).map(|uri| {
        let uri = uri
            .strip_prefix("s3://")
            .map_or_else(|| uri.to_owned(), |path| format!("s3n://{path}"));
        if uri.ends_with('/') { uri } else { uri + "/" }
    });
    let custom_ami = non_empty(&input.custom_ami_id).is_some();
    let os_release = software
        .release
        .and_then(|release| release.default_os_release())
        .filter(|_| !custom_ami);
    let mut placement_groups = input.placement_group_configs.unwrap_or_default();
    placement_groups.retain_mut(|it| {
        *it.placement_strategy
            .get_or_insert(PlacementGroupStrategy::Spread)
            != PlacementGroupStrategy::None
    });
    let hourly = (Version(5, 1, 0)..Version(5, 10, 0)).contains(&software.version);
    let scale_down = if hourly {
        ScaleDownBehavior::TerminateAtInstanceHour
    } else {
        ScaleDownBehavior::TerminateAtTaskCompletion
    };
    let Version(major, minor, patch) = software.version;
    wire::Cluster {
        name: Some(input.name),
        log_uri,
        log_encryption_kms_key_id: input.log_encryption_kms_key_id,
        requested_ami_version: input.ami_version.filter(|_| software.release.is_none()),
        running_ami_version: software
            .release
            .is_none()
            .then(|| format!("{major}.{minor}.{patch}")),
        release_label: software.release.map(|release| release.label.to_owned()),
        service_role: input.service_role,
        security_configuration: input.security_configuration,
        auto_scaling_role: input.auto_scaling_role,
        scale_down_behavior: input.scale_down_behavior.or(Some(scale_down)),
        repo_upgrade_on_boot: input
            .repo_upgrade_on_boot
            .or(custom_ami.then_some(RepoUpgradeOnBoot::Security)),
        custom_ami_id: input.custom_ami_id,
        ebs_root_volume_size: input.ebs_root_volume_size,
        ebs_root_volume_iops: input.ebs_root_volume_iops,
        ebs_root_volume_throughput: input.ebs_root_volume_throughput,
        kerberos_attributes: Some(input.kerberos_attributes.map_or_else(
            KerberosAttributes::default,
            |it| KerberosAttributes {
                kdc_admin_password: mask(it.kdc_admin_password),
                cross_realm_trust_principal_password: mask(it.cross_realm_trust_principal_password),
                ad_domain_join_password: mask(it.ad_domain_join_password),
                ..it
            },
        )),
        placement_groups: Some(placement_groups),
        os_release_label: non_empty(&input.os_release_label)
            .or(os_release)
            .map(str::to_owned),
        monitoring_configuration: input.monitoring_configuration,
        session_enabled: input.session_enabled,
        ..Default::default()
    }
}
