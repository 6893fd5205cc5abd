//! Adding, listing and modifying instance groups.

use super::{
    ApiResult, Call, Done,
    page::DEFAULT_PAGE_SIZE,
    request::{self, NodeContext},
};
use crate::{
    clock::Watch,
    cluster::{
        Cluster, configuration,
        context::Context,
        index::{ClusterIndex, NodeSetIndex},
        nodes::{NodeSet, Role, SetKind, ShrinkPolicy},
    },
    id::{NodeSetId, NodeSetKind},
    limits::MAX_TASK_GROUPS,
    rules,
    wire::{self, *},
    world::World,
};

pub(super) fn find_group<'a>(cluster: &'a Cluster, id: &str) -> ApiResult<&'a NodeSet> {
    NodeSetId::parse(NodeSetKind::Group, id)
        .and_then(|id| cluster.nodes.with_id(id))
        .ok_or_else(|| rules::GROUP_UNKNOWN.refusal_with([&id]))
}

pub(super) fn add(
    call: &mut Call,
    input: AddInstanceGroupsInput,
) -> ApiResult<AddInstanceGroupsOutput> {
    let index = call.find_cluster(&input.job_flow_id)?;
    let cluster = call.cluster(index);
    let roles: Vec<Role> = input
        .instance_groups
        .iter()
        .map(|group| group.instance_role.into())
        .collect();
    request::nodes::check_addition(cluster, NodeSetKind::Group, &roles, call.world)?;
    let task_groups = cluster
        .nodes
        .iter()
        .filter(|set| set.role() == Role::Task)
        .count();
    rules::TASK_GROUPS_TOO_MANY.refuse_if(task_groups + roles.len() > MAX_TASK_GROUPS)?;
    let context = NodeContext::of(cluster, call.region_name(), call.world);
    let mut new_groups = Vec::new();
    for config in input.instance_groups {
        new_groups.push(request::nodes::group(config, &context)?);
    }

    Ok(call.write(index, |cluster, _| {
        let mut ids = Vec::new();
        for new_group in new_groups {
            let group = cluster.add_node_set(new_group);
            ids.push(cluster.nodes[group].id().to_string());
        }
        AddInstanceGroupsOutput {
            job_flow_id: Some(input.job_flow_id),
            instance_group_ids: Some(ids),
            cluster_arn: Some(cluster.launch.arn.clone()),
        }
    }))
}

pub(super) fn list(
    call: &mut Call,
    input: ListInstanceGroupsInput,
) -> ApiResult<ListInstanceGroupsOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let has_fleets = call.cluster(index).launch.node_set_kind == NodeSetKind::Fleet;
    rules::GROUPS_OF_FLEET_CLUSTER.refuse_if(has_fleets)?;
    let pager = call.pager(&input.cluster_id, &input.marker, DEFAULT_PAGE_SIZE)?;
    call.advance_for_poll(index, Watch::NodeSets);

    let cluster = call.cluster(index);
    let page = pager.ascending(cluster.nodes.iter().enumerate());
    let mut views = Vec::new();
    for set in page.items {
        if let SetKind::Group(group) = set.kind() {
            views.push(set.group_view(group, cluster.policy_view(set.index())));
        }
    }
    Ok(ListInstanceGroupsOutput {
        instance_groups: Some(views),
        marker: page.marker,
    })
}

/// A request may leave its cluster out, and then its groups can belong to several. Every entry is
/// checked before any is applied, and each cluster gets one write.
pub(super) fn modify(call: &mut Call, input: ModifyInstanceGroupsInput) -> ApiResult<Done> {
    let named_cluster = match non_empty(&input.cluster_id) {
        Some(id) => Some(call.find_cluster(id)?),
        None => None,
    };
    let mut modifications = Vec::new();
    for entry in input.instance_groups.unwrap_or_default() {
        let index = match named_cluster {
            Some(index) => index,
            None => find_owner(call, &entry.instance_group_id)?,
        };
        modifications.push(Modification::check(call, index, entry)?);
    }

    while let Some(first) = modifications.first() {
        let index = first.cluster;
        let for_this_cluster = modifications.extract_if(.., |other| other.cluster == index);
        call.write(index, |cluster, context| {
            for modification in for_this_cluster {
                modification.apply(cluster, context);
            }
        });
    }
    Ok(Done {})
}

fn find_owner(call: &mut Call, group_id: &str) -> ApiResult<ClusterIndex> {
    let index = NodeSetId::parse(NodeSetKind::Group, group_id)
        .and_then(|id| call.region.clusters.owner_of(id))
        .ok_or_else(|| rules::GROUP_UNKNOWN.refusal_with([&group_id]))?;
    call.admit(index)?;
    Ok(index)
}

/// One entry of ModifyInstanceGroups that has passed its checks.
struct Modification {
    cluster: ClusterIndex,
    group: NodeSetIndex,
    count: Option<u32>,
    /// The EC2 ids of the instances to terminate.
    named_instances: Vec<String>,
    shrink_policy: Option<ShrinkPolicy>,
    configurations: Option<Vec<Configuration>>,
}

impl Modification {
    fn check(
        call: &Call,
        index: ClusterIndex,
        entry: InstanceGroupModifyConfig,
    ) -> ApiResult<Self> {
        let cluster = call.cluster(index);
        let software = &cluster.launch.software;
        let set = find_group(cluster, &entry.instance_group_id)?;
        let old_count = set.target().total();

        let mut named_instances = items(&entry.ec2_instance_ids_to_terminate).to_vec();
        named_instances.sort_unstable();
        named_instances.dedup();
        let count_without_named = count_without(set, &named_instances)?;
        let count = match entry.instance_count {
            Some(count) => Some(request::nodes::instance_count(count)?),
            None => count_without_named,
        };

        let new_count = count.unwrap_or(old_count);
        if set.role() == Role::Master && (new_count != old_count || !named_instances.is_empty()) {
            return Err(rules::MASTER_RESIZE.refusal_with([&"group"]));
        }
        if set.role() == Role::Core && count == Some(0) {
            call.world
                .enforce(&rules::CORE_RESIZE_TO_ZERO, [&"group"])?;
        }
        if set.kind().group_market() == Some(MarketType::Spot) && new_count > old_count {
            let context = NodeContext::of(cluster, call.region_name(), call.world);
            request::nodes::check_spot_market(&context)?;
        }
        call.world.refuse_if(
            &rules::SHRINK_POLICY_NEEDS_RELEASE,
            entry.shrink_policy.is_some() && software.release.is_none(),
        )?;

        Ok(Self {
            cluster: index,
            group: set.index(),
            count,
            named_instances,
            configurations: new_configurations(cluster, set, &entry, call.world)?,
            shrink_policy: entry.shrink_policy.map(shrink_policy),
        })
    }

    fn apply(self, cluster: &mut Cluster, context: &Context) {
        if let Some(policy) = self.shrink_policy {
            cluster.nodes[self.group].set_shrink_policy(policy);
        }
        cluster.remove_named_instances(self.group, &self.named_instances, context);
        if let Some(count) = self.count {
            cluster.resize_to_count(self.group, count, "by ModifyInstanceGroups");
        }
        if let Some(configurations) = self.configurations {
            let set = &mut cluster.nodes[self.group];
            let mut node_type = set.first_type().clone();
            node_type.configurations = configurations;
            set.reconfigure(vec![node_type]);
        }
    }
}

/// Checks the instances that a caller has named, and returns the group's count without them. With
/// none named, it returns `None`.
fn count_without(set: &NodeSet, ec2_ids: &[String]) -> ApiResult<Option<u32>> {
    if ec2_ids.is_empty() {
        return Ok(None);
    }
    let mut count = set.target().total();
    let mut unmatched: Vec<&String> = ec2_ids.iter().collect();
    for instance in set.instances() {
        let ec2_id = instance.id().ec2_id();
        if instance.has_machine() && ec2_ids.contains(&ec2_id) {
            unmatched.retain(|id| **id != ec2_id);
            // The count has already been lowered for an instance that is leaving.
            if !instance.is_leaving() {
                count = count.saturating_sub(1);
            }
        }
    }
    match unmatched.first() {
        Some(unknown) => Err(rules::INSTANCE_UNKNOWN.refusal_with([unknown, &set.id()])),
        None => Ok(Some(count)),
    }
}

fn shrink_policy(sent: wire::ShrinkPolicy) -> ShrinkPolicy {
    let lists = sent.instance_resize_policy.clone().unwrap_or_default();
    ShrinkPolicy {
        to_terminate: lists.instances_to_terminate.unwrap_or_default(),
        to_protect: lists.instances_to_protect.unwrap_or_default(),
        as_sent: sent,
    }
}

/// Returns the configurations that the group is to have, or `None` if it is not reconfigured.
fn new_configurations(
    cluster: &Cluster,
    set: &NodeSet,
    entry: &InstanceGroupModifyConfig,
    world: &World,
) -> ApiResult<Option<Vec<Configuration>>> {
    let Some(sent) = &entry.configurations else {
        return Ok(None);
    };
    let current = &set.first_type().configurations;
    // Some clients send an empty list with every resize. With nothing to clear, it means nothing.
    if sent.is_empty() && current.is_empty() {
        return Ok(None);
    }
    request::nodes::check_reconfiguration(cluster, world)?;
    let accepted = configuration::accept(sent, cluster.launch.software.version, world)?;
    match entry.reconfiguration_type {
        Some(ReconfigurationType::Merge) => Ok(Some(configuration::merge(current, &accepted))),
        _ => Ok(Some(accepted)),
    }
}
