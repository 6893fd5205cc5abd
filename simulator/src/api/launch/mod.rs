//! RunJobFlow. Its checks are in AWS's order, where that is known.

mod network;
mod nodes;
mod options;
mod reported;
mod software;

use super::{
    ApiResult, Call,
    request::{
        self, NodeContext,
        steps::{MAX_CONCURRENCY, MAX_DISTRIBUTED_CONCURRENCY},
    },
};
use crate::{
    catalogue::{Software, Version},
    cluster::{
        Cluster, Launch, NewCluster, NewNodeSet, ScheduledEvent, Settings, configuration,
        context::Context,
        nodes::Role,
        scaling::{ManagedPolicy, Scaling},
        steps::StepQueue,
        tags::Tags,
    },
    id::{ClusterId, IdGenerator},
    rules,
    wire::{self, RunJobFlowInput, RunJobFlowOutput, items, non_empty},
    world::{Command, World, facts::Subject, iam_name},
};

pub(super) fn run_job_flow(
    call: &mut Call,
    mut input: RunJobFlowInput,
) -> ApiResult<RunJobFlowOutput> {
    let world = call.world;
    let software = software::resolve(&input, call.region_name(), world)?;
    check_roles(call, &input)?;
    options::check(&input, &software, world)?;
    check_security_configuration(call, &input)?;
    request::steps::check(items(&input.steps), 0, world)?;
    let applications = software::applications(&input, &software, world)?;
    let configurations =
        configuration::accept(items(&input.configurations), software.version, world)?;
    let context = NodeContext {
        software: &software,
        region: call.region_name(),
        world: call.world,
        has_scaling_role: non_empty(&input.auto_scaling_role).is_some(),
        has_managed_scaling: input.managed_scaling_policy.is_some(),
    };
    let node_sets = nodes::take_node_sets(&mut input, &context)?;
    software::check_metastore(&input, &node_sets, world)?;
    let concurrency = step_concurrency(&input)?;
    request::steps::check_concurrency_release(concurrency, &software, world)?;
    let managed_policy = managed_policy(&input, &software, &node_sets, world)?;
    let settings = settings(&input, &software, &node_sets, world)?;
    let network = network::place(call, &input.instances, &node_sets)?;
    check_cluster_quota(call)?;

    // Every check has passed. Nothing below can refuse the call.
    let id = call.cluster_id.unwrap_or_else(|| unused_id(call));
    let serial = call.region.clusters.count() as u32;
    let arn = call.region.scope.arn(format_args!("cluster/{id}"));
    let scripted_failure = call.launch_entries.take_failure(&input.name);
    let launch = Launch {
        maps_roles_for_s3: maps_roles_for_s3(call, &input),
        has_custom_ami: has_custom_ami(&input, &node_sets),
        linked_role_denial: make_linked_role(call).err(),
        reported: reported::from_input(&input, &software, configurations),
        name: input.name,
        arn: arn.clone(),
        serial,
        software,
        applications,
        node_set_kind: nodes::kind(&node_sets),
        network,
        bootstrap_actions: input
            .bootstrap_actions
            .into_iter()
            .flatten()
            .map(bootstrap_action)
            .collect(),
        service_role: input.service_role.unwrap_or_default(),
        instance_profile: input.job_flow_role.unwrap_or_default(),
        auto_scaling_role: input.auto_scaling_role,
        default_replication: nodes::default_replication(&node_sets),
        security_configuration: input.security_configuration,
        log_uri: non_empty(&input.log_uri).map(reported::log_uri),
        sessions_enabled: input.session_enabled,
    };
    let new = NewCluster {
        id,
        launch,
        settings,
        steps: StepQueue::new(concurrency),
        scaling: Scaling::new(managed_policy),
        ids: IdGenerator::new(call.region.ids.number(), &[]),
    };
    let scheduled_events = call.scheduled_events;
    call.launch(
        Cluster::new(new, call.now, &call.world.timings),
        |cluster, context| {
            for node_set in node_sets {
                cluster.add_node_set(node_set);
            }
            let role = non_empty(&input.step_execution_role_arn);
            for step in input.steps.unwrap_or_default() {
                cluster.add_step(request::steps::definition(step, role));
            }
            if let Some(failure) = scripted_failure {
                cluster.script_failure(failure, context.timings());
            }
            inherit_events(cluster, scheduled_events, context);
        },
    );
    Ok(RunJobFlowOutput {
        job_flow_id: Some(id.to_string()),
        cluster_arn: Some(arn),
    })
}

/// An account's first launch makes the service-linked role, if its caller may. The error says why
/// it may not.
fn make_linked_role(call: &mut Call) -> Result<(), String> {
    if !*call.has_linked_role {
        call.as_caller().check_may_make_linked_role()?;
        *call.has_linked_role = true;
    }
    Ok(())
}

fn has_custom_ami(input: &RunJobFlowInput, node_sets: &[NewNodeSet]) -> bool {
    let types = node_sets.iter().flat_map(|set| &set.nodes.types);
    let of_types = types.map(|node_type| &node_type.custom_ami);
    let mut images = of_types.chain([&input.custom_ami_id]);
    images.any(|image| non_empty(image).is_some())
}

fn maps_roles_for_s3(call: &Call, input: &RunJobFlowInput) -> bool {
    let configurations = &call.region.security_configurations;
    let named = non_empty(&input.security_configuration).and_then(|name| configurations.get(name));
    named.is_some_and(|configuration| configuration.maps_roles_for_s3)
}

/// Draws an id. A world may have chosen one that was copied from an earlier run.
fn unused_id(call: &mut Call) -> ClusterId {
    loop {
        let id = ClusterId::generate(&mut call.region.ids);
        if !call.region.clusters.has(id) && !call.chosen_ids.contains(&id) {
            return id;
        }
    }
}

/// A new cluster meets the events that are still to come, and the spot prices that earlier ones
/// have set.
fn inherit_events(cluster: &mut Cluster, events: &[ScheduledEvent], context: &Context) {
    for scheduled in events {
        if scheduled.time > cluster.now() {
            cluster.schedule_event(scheduled);
        } else if scheduled.event.lasts() {
            cluster.apply_event(&scheduled.event, context);
        }
    }
}

fn bootstrap_action(config: wire::BootstrapActionConfig) -> Command {
    let script = config.script_bootstrap_action;
    Command {
        name: config.name,
        program: script.path,
        args: script.args.unwrap_or_default(),
    }
}

/// The instance profile is the only reference that EMR resolves during the call.
fn check_roles(call: &Call, input: &RunJobFlowInput) -> ApiResult<()> {
    let world = call.world;
    let profile = input.job_flow_role.as_deref().unwrap_or_default();
    world.refuse_if(&rules::INSTANCE_PROFILE_MISSING, profile.is_empty())?;
    let is_this_profile = |name: &String| iam_name(name) == iam_name(profile);
    let exists = match world
        .late_profiles
        .iter()
        .find(|(name, _)| is_this_profile(name))
    {
        Some((_, delay)) => call.now >= call.world_since + delay.0,
        None => call.surroundings().has(Subject::InstanceProfile, profile),
    };
    if !exists {
        call.world
            .enforce(&rules::INSTANCE_PROFILE_UNKNOWN, [&profile])?;
    }
    if world.unauthorized_profiles.iter().any(is_this_profile) {
        let arn = call.region.scope.iam_arn("instance-profile", profile);
        call.world
            .enforce(&rules::INSTANCE_PROFILE_UNTRUSTED, [&arn])?;
    }
    call.world.refuse_if(
        &rules::SERVICE_ROLE_MISSING,
        non_empty(&input.service_role).is_none(),
    )
}

fn check_security_configuration(call: &Call, input: &RunJobFlowInput) -> ApiResult<()> {
    if let Some(name) = non_empty(&input.security_configuration)
        && !call.region.security_configurations.contains_key(name)
    {
        call.world
            .enforce(&rules::LAUNCH_SECURITY_CONFIGURATION_UNKNOWN, [&name])?;
    }
    Ok(())
}

fn step_concurrency(input: &RunJobFlowInput) -> ApiResult<u16> {
    match u16::try_from(input.step_concurrency_level.unwrap_or(1)) {
        Ok(level @ 1..=MAX_CONCURRENCY) => Ok(level),
        Ok(level @ 1..=MAX_DISTRIBUTED_CONCURRENCY) => {
            Err(rules::LAUNCH_CONCURRENCY_TOO_HIGH.refusal_with([&level]))
        }
        _ => Err(rules::LAUNCH_CONCURRENCY_INVALID.refusal()),
    }
}

fn managed_policy(
    input: &RunJobFlowInput,
    software: &Software,
    node_sets: &[NewNodeSet],
    world: &World,
) -> ApiResult<Option<ManagedPolicy>> {
    let Some(sent) = input.managed_scaling_policy.clone() else {
        return Ok(None);
    };
    let core = node_sets.iter().find(|set| set.nodes.role == Role::Core);
    let core_kind = core.map(|set| &set.nodes.kind);
    request::policies::managed_policy(sent, software, nodes::kind(node_sets), core_kind, world)
        .map(Some)
}

fn settings(
    input: &RunJobFlowInput,
    software: &Software,
    node_sets: &[NewNodeSet],
    world: &World,
) -> ApiResult<Settings> {
    let idle_timeout = input
        .auto_termination_policy
        .as_ref()
        .map(|policy| request::policies::idle_timeout(policy, world))
        .transpose()?;
    let tags = Tags::new(items(&input.tags), world)
        .map_err(|refusal| rules::LAUNCH_TAGS_INVALID.refusal_with([&refusal.message]))?;
    // Three masters turn protection on and auto-termination off, whatever was asked.
    let has_three_masters = nodes::count_masters(node_sets) == 3;
    let instances = &input.instances;
    let is_protected = has_three_masters || instances.termination_protected == Some(true);
    let replaces_by_default = !is_protected || software.version >= Version(7, 1, 0);
    Ok(Settings {
        keep_alive: has_three_masters || instances.keep_job_flow_alive_when_no_steps == Some(true),
        termination_protected: is_protected,
        replace_unhealthy_nodes: instances
            .unhealthy_node_replacement
            .unwrap_or(replaces_by_default),
        extended_support: input.extended_support,
        idle_timeout,
        tags,
    })
}

fn check_cluster_quota(call: &Call) -> ApiResult<()> {
    if let Some(quota) = call.world.quotas.clusters
        && call.region.clusters.usage().active_clusters >= quota
    {
        call.world.enforce(&rules::CLUSTER_QUOTA, [&quota])?;
    }
    Ok(())
}
