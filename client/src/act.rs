//! Each action as its one call.

use aws_sdk_emr::types::{InstanceFleetModifyConfig, InstanceGroupModifyConfig};

use crate::{
    OWNER_TAG, REPLACES_TAG,
    plan::Action,
    run::{Failure, Run},
    sdk::request,
    spec::Spec,
};

impl Action {
    /// Whether doing it twice is the same as doing it once. EMR has no idempotency token for the
    /// others.
    pub(crate) fn is_idempotent(&self) -> bool {
        !matches!(
            self,
            Self::Launch { .. } | Self::AddNodes { .. } | Self::AddSteps(_)
        )
    }
}

impl Run<'_> {
    /// `id` is the plan's cluster. A launch gives the id of the new one.
    pub(crate) async fn act(
        &mut self,
        spec: &Spec,
        id: &str,
        action: &Action,
        subnet: usize,
    ) -> Result<Option<String>, Failure> {
        let emr = self.emr;
        macro_rules! send {
            ($operation:literal, $call:expr) => {
                self.send($operation, Box::pin($call.send()))
                    .await
                    .map(|_| None)
            };
        }
        let group = |group: &str| InstanceGroupModifyConfig::builder().instance_group_id(group);
        let fleet = |fleet: &str, (on_demand, spot)| {
            InstanceFleetModifyConfig::builder()
                .instance_fleet_id(fleet)
                .target_on_demand_capacity(on_demand)
                .target_spot_capacity(spot)
        };
        match action {
            Action::Launch { replaces } => {
                let mut tags = spec.tags.clone();
                tags.insert(OWNER_TAG.to_owned(), spec.owner_tag_value());
                tags.extend(replaces.clone().map(|old| (REPLACES_TAG.to_owned(), old)));
                let launch = Box::pin(request::launch(emr, spec, subnet, &tags).send());
                Ok(self.send("RunJobFlow", launch).await?.job_flow_id)
            }
            Action::Terminate { cluster } => {
                send!(
                    "TerminateJobFlows",
                    emr.terminate_job_flows().job_flow_ids(cluster)
                )
            }
            Action::Protect { cluster, on } => {
                send!(
                    "SetTerminationProtection",
                    emr.set_termination_protection()
                        .job_flow_ids(cluster)
                        .termination_protected(*on)
                )
            }
            Action::Tag(tags) => send!(
                "AddTags",
                emr.add_tags()
                    .resource_id(id)
                    .set_tags(Some(request::tags(tags)))
            ),
            Action::Untag(keys) => {
                send!(
                    "RemoveTags",
                    emr.remove_tags()
                        .resource_id(id)
                        .set_tag_keys(Some(keys.clone()))
                )
            }
            Action::KeepAlive(on) => send!(
                "SetKeepJobFlowAliveWhenNoSteps",
                emr.set_keep_job_flow_alive_when_no_steps()
                    .job_flow_ids(id)
                    .keep_job_flow_alive_when_no_steps(*on)
            ),
            Action::ReplaceUnhealthy(on) => {
                send!(
                    "SetUnhealthyNodeReplacement",
                    emr.set_unhealthy_node_replacement()
                        .job_flow_ids(id)
                        .unhealthy_node_replacement(*on)
                )
            }
            Action::Visible(on) => {
                send!(
                    "SetVisibleToAllUsers",
                    emr.set_visible_to_all_users()
                        .job_flow_ids(id)
                        .visible_to_all_users(*on)
                )
            }
            Action::Concurrency(level) => {
                send!(
                    "ModifyCluster",
                    emr.modify_cluster()
                        .cluster_id(id)
                        .step_concurrency_level(*level)
                )
            }
            Action::IdleTimeout(Some(policy)) => send!(
                "PutAutoTerminationPolicy",
                emr.put_auto_termination_policy()
                    .cluster_id(id)
                    .auto_termination_policy(request::idle_timeout(*policy))
            ),
            Action::IdleTimeout(None) => {
                send!(
                    "RemoveAutoTerminationPolicy",
                    emr.remove_auto_termination_policy().cluster_id(id)
                )
            }
            Action::ManagedScaling(Some(policy)) => send!(
                "PutManagedScalingPolicy",
                emr.put_managed_scaling_policy()
                    .cluster_id(id)
                    .managed_scaling_policy(request::managed_scaling(policy, spec.uses_fleets()))
            ),
            Action::ManagedScaling(None) => {
                send!(
                    "RemoveManagedScalingPolicy",
                    emr.remove_managed_scaling_policy().cluster_id(id)
                )
            }
            Action::AddSteps(steps) => {
                send!(
                    "AddJobFlowSteps",
                    emr.add_job_flow_steps()
                        .job_flow_id(id)
                        .set_steps(request::steps(steps))
                )
            }
            Action::AddNodes { name, nodes } if nodes.is_fleet() => {
                send!(
                    "AddInstanceFleet",
                    emr.add_instance_fleet()
                        .cluster_id(id)
                        .instance_fleet(request::fleet("TASK", name, nodes))
                )
            }
            Action::AddNodes { name, nodes } => {
                send!(
                    "AddInstanceGroups",
                    emr.add_instance_groups()
                        .job_flow_id(id)
                        .instance_groups(request::group("TASK", name, nodes))
                )
            }
            Action::Resize { set, to } if spec.uses_fleets() => {
                send!(
                    "ModifyInstanceFleet",
                    emr.modify_instance_fleet()
                        .cluster_id(id)
                        .instance_fleet(fleet(set, *to).build())
                )
            }
            Action::Resize { set, to } => {
                send!(
                    "ModifyInstanceGroups",
                    emr.modify_instance_groups()
                        .cluster_id(id)
                        .instance_groups(group(set).instance_count(to.0).build())
                )
            }
            Action::Retype {
                fleet: set,
                types,
                target,
            } => {
                let change =
                    fleet(set, *target).set_instance_type_configs(request::fleet_types(types));
                send!(
                    "ModifyInstanceFleet",
                    emr.modify_instance_fleet()
                        .cluster_id(id)
                        .instance_fleet(change.build())
                )
            }
            Action::Reconfigure { group: set, to } => {
                let change = group(set)
                    .set_configurations(Some(to.iter().map(request::configuration).collect()));
                send!(
                    "ModifyInstanceGroups",
                    emr.modify_instance_groups()
                        .cluster_id(id)
                        .instance_groups(change.build())
                )
            }
            Action::Policy {
                group,
                to: Some(policy),
            } => send!(
                "PutAutoScalingPolicy",
                emr.put_auto_scaling_policy()
                    .cluster_id(id)
                    .instance_group_id(group)
                    .auto_scaling_policy(request::scaling_policy(policy))
            ),
            Action::Policy { group, to: None } => {
                send!(
                    "RemoveAutoScalingPolicy",
                    emr.remove_auto_scaling_policy()
                        .cluster_id(id)
                        .instance_group_id(group)
                )
            }
        }
    }
}
