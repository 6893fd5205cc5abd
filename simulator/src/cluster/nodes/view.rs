//! Groups, fleets and instances as the List operations show them.

use super::{
    definition::{Bid, Fleet, Group, NodeType},
    instance::{Addressing, Instance},
    set::{NodeSet, SetState},
};
use crate::{
    cluster::configuration::{masked, none_if_empty},
    id::{NodeSetId, NodeSetKind},
    rules::{Effect, Failure},
    wire::{
        self, ClusterStateChangeReasonCode as ClusterCode,
        InstanceFleetStateChangeReasonCode as FleetCode,
        InstanceGroupStateChangeReasonCode as GroupCode, InstanceState,
    },
};

impl NodeSet {
    pub(crate) fn group_view(
        &self,
        group: &Group,
        scaling_policy: Option<wire::AutoScalingPolicyDescription>,
    ) -> wire::InstanceGroup {
        let node_type = self.first_type();
        let reason = self.reason();
        let has_been_ready = self.ready.is_some();
        let shrink_policy = group
            .shrink_policy
            .as_ref()
            .map(|policy| policy.as_sent.clone());
        wire::InstanceGroup {
            id: Some(self.id().to_string()),
            name: self.name().map(str::to_owned),
            market: Some(group.market),
            instance_group_type: Some(self.role().into()),
            bid_price: node_type.bid_price(),
            instance_type: Some(node_type.instance_type.name().to_owned()),
            requested_instance_count: Some(to_i32(self.target().total())),
            running_instance_count: Some(to_i32(self.running().total())),
            status: Some(wire::InstanceGroupStatus {
                state: Some(group_state(self.state())),
                state_change_reason: Some(wire::InstanceGroupStateChangeReason {
                    code: reason.code.map(group_code),
                    message: reason.message,
                }),
                timeline: Some(wire::InstanceGroupTimeline {
                    creation_date_time: Some(self.status.created()),
                    ready_date_time: self.ready,
                    end_date_time: self.status.in_state_since(SetState::Terminated),
                }),
            }),
            configurations: Some(masked(&node_type.configurations)),
            configurations_version: Some(self.requested.version),
            last_successfully_applied_configurations: has_been_ready
                .then(|| masked(self.applied_configurations())),
            last_successfully_applied_configurations_version: has_been_ready
                .then_some(self.applied.version),
            ebs_block_devices: Some(node_type.block_devices(NodeSetKind::Group)),
            ebs_optimized: node_type.ebs_optimized,
            shrink_policy: Some(shrink_policy.unwrap_or_default()),
            auto_scaling_policy: scaling_policy,
            custom_ami_id: node_type.custom_ami.clone(),
        }
    }

    pub(crate) fn fleet_view(&self, fleet: &Fleet) -> wire::InstanceFleet {
        let running = self.running();
        wire::InstanceFleet {
            id: Some(self.id().to_string()),
            name: self.name().map(str::to_owned),
            status: Some(wire::InstanceFleetStatus {
                state: Some(self.state()),
                state_change_reason: Some(self.reason()),
                timeline: Some(wire::InstanceFleetTimeline {
                    creation_date_time: Some(self.status.created()),
                    ready_date_time: self.ready,
                    end_date_time: self.status.in_state_since(SetState::Terminated),
                }),
            }),
            instance_fleet_type: Some(self.role().into()),
            target_on_demand_capacity: Some(to_i32(self.target().on_demand)),
            target_spot_capacity: Some(to_i32(self.target().spot)),
            provisioned_on_demand_capacity: Some(to_i32(running.on_demand)),
            provisioned_spot_capacity: Some(to_i32(running.spot)),
            instance_type_specifications: Some(self.types().iter().map(NodeType::view).collect()),
            launch_specifications: fleet.launch.as_sent.clone(),
            resize_specifications: fleet.resize.as_sent.clone(),
            context: fleet.context.clone(),
        }
    }

    /// Returns the reason for the present state. A group's has the same codes as a fleet's.
    fn reason(&self) -> wire::InstanceFleetStateChangeReason {
        match (self.state(), &self.suspension) {
            (SetState::Terminating | SetState::Terminated, _) => {
                wire::InstanceFleetStateChangeReason {
                    code: Some(FleetCode::ClusterTerminated),
                    message: Some("Job flow terminated".to_owned()),
                }
            }
            (SetState::Suspended, Some(failure)) => wire::InstanceFleetStateChangeReason {
                code: Some(suspension_code(failure)),
                message: Some(failure.message.clone()),
            },
            _ => wire::InstanceFleetStateChangeReason {
                code: None,
                message: Some(String::new()),
            },
        }
    }
}

/// A suspended set gives the code with which the same failure would have ended a launch.
fn suspension_code(failure: &Failure) -> FleetCode {
    match failure.rule.effect() {
        Effect::EndsCluster(ClusterCode::InternalError, _) => FleetCode::InternalError,
        Effect::EndsCluster(ClusterCode::ValidationError, _) => FleetCode::ValidationError,
        _ => FleetCode::InstanceFailure,
    }
}

fn group_code(code: FleetCode) -> GroupCode {
    match code {
        FleetCode::InternalError => GroupCode::InternalError,
        FleetCode::ValidationError => GroupCode::ValidationError,
        FleetCode::InstanceFailure => GroupCode::InstanceFailure,
        FleetCode::ClusterTerminated => GroupCode::ClusterTerminated,
    }
}

fn group_state(state: SetState) -> wire::InstanceGroupState {
    match state {
        SetState::Provisioning => wire::InstanceGroupState::Provisioning,
        SetState::Bootstrapping => wire::InstanceGroupState::Bootstrapping,
        SetState::Running => wire::InstanceGroupState::Running,
        SetState::Resizing => wire::InstanceGroupState::Resizing,
        SetState::Reconfiguring => wire::InstanceGroupState::Reconfiguring,
        SetState::Suspended => wire::InstanceGroupState::Suspended,
        SetState::Terminating => wire::InstanceGroupState::Terminating,
        SetState::Terminated => wire::InstanceGroupState::Terminated,
    }
}

fn to_i32(units: u32) -> i32 {
    i32::try_from(units).unwrap_or(i32::MAX)
}

/// Returns the device of a node's volume. The first is `/dev/sdb`.
fn device_name(volume_number: usize) -> String {
    format!("/dev/sd{}", char::from(b'b' + volume_number as u8))
}

impl NodeType {
    fn view(&self) -> wire::InstanceTypeSpecification {
        wire::InstanceTypeSpecification {
            instance_type: Some(self.instance_type.name().to_owned()),
            weighted_capacity: Some(to_i32(self.weight)),
            bid_price: self.bid_price(),
            bid_price_as_percentage_of_on_demand_price: match self.bid {
                Bid::PercentOfOnDemand(percent) => Some(percent),
                Bid::Dollars { .. } => None,
            },
            configurations: none_if_empty(masked(&self.configurations)),
            ebs_block_devices: Some(self.block_devices(NodeSetKind::Fleet)),
            ebs_optimized: self.ebs_optimized,
            custom_ami_id: self.custom_ami.clone(),
            priority: self.priority,
        }
    }

    fn bid_price(&self) -> Option<String> {
        match &self.bid {
            Bid::Dollars { as_sent, .. } => Some(as_sent.clone()),
            _ => None,
        }
    }

    /// A group names the device of each volume, and a fleet does not.
    fn block_devices(&self, kind: NodeSetKind) -> Vec<wire::EbsBlockDevice> {
        let mut devices = Vec::new();
        for (number, volume) in self.volumes.iter().enumerate() {
            devices.push(wire::EbsBlockDevice {
                volume_specification: Some(volume.clone()),
                device: (kind == NodeSetKind::Group).then(|| device_name(number)),
            });
        }
        devices
    }
}

impl Instance {
    pub(crate) fn view(&self, set_id: NodeSetId, addressing: Addressing) -> wire::Instance {
        let mut view = wire::Instance {
            id: Some(self.id().to_string()),
            status: Some(self.status_view()),
            market: Some(self.market()),
            instance_type: Some(self.instance_type().name().to_owned()),
            ebs_volumes: Some(self.volumes_view()),
            ..wire::Instance::default()
        };
        match set_id.kind() {
            NodeSetKind::Group => view.instance_group_id = Some(set_id.to_string()),
            NodeSetKind::Fleet => view.instance_fleet_id = Some(set_id.to_string()),
        }
        if !self.was_fulfilled() {
            return view;
        }
        view.ec2_instance_id = Some(self.id().ec2_id());
        view.private_dns_name = Some(self.private_name(addressing));
        view.private_ip_address = Some(self.private_address(addressing).to_string());
        if addressing.is_private {
            view.public_dns_name = Some(String::new());
        } else {
            view.public_dns_name = Some(self.public_name(addressing));
            view.public_ip_address = Some(self.public_address(addressing).to_string());
        }
        view
    }

    fn status_view(&self) -> wire::InstanceStatus {
        let mut reason = wire::InstanceStateChangeReason::default();
        if self.has_ended() {
            // AWS gives this reason even after a clean end.
            reason.code = Some(wire::InstanceStateChangeReasonCode::InstanceFailure);
            reason.message = Some("Instance was terminated.".to_owned());
        }
        wire::InstanceStatus {
            state: Some(self.state()),
            state_change_reason: Some(reason),
            timeline: Some(wire::InstanceTimeline {
                creation_date_time: Some(self.status.created()),
                ready_date_time: self.ready,
                end_date_time: self.status.in_state_since(InstanceState::Terminated),
            }),
        }
    }

    fn volumes_view(&self) -> Vec<wire::EbsVolume> {
        (0..usize::from(self.volume_count))
            .map(device_name)
            .map(|device| wire::EbsVolume {
                volume_id: Some(self.id().volume_id(&device)),
                device: Some(device),
            })
            .collect()
    }
}
