//! A node set as ListInstanceGroups and ListInstanceFleets show it.

use super::{Bid, Fleet, Group, NodeSet, NodeType, State, volume};
use crate::{
    rules::Effect,
    wire::{self, ClusterStateChangeReasonCode, Named},
};

/// The model has enums of the same names for groups and for fleets.
fn twin<To: Named>(name: &str) -> Option<To> {
    To::ALL.iter().copied().find(|value| value.name() == name)
}

fn signed(units: u32) -> Option<i32> {
    Some(i32::try_from(units).unwrap_or(i32::MAX))
}

impl NodeType {
    fn devices(&self, named: bool) -> Option<Vec<wire::EbsBlockDevice>> {
        let device = |(at, volume): (usize, &wire::VolumeSpecification)| wire::EbsBlockDevice {
            volume_specification: Some(volume.clone()),
            device: named.then(|| volume::device(at)),
        };
        Some(self.volumes.iter().enumerate().map(device).collect())
    }

    fn bid_price(&self) -> Option<String> {
        if let Bid::Price(text, _) = &self.bid {
            Some(text.clone())
        } else {
            None
        }
    }

    fn view(&self) -> wire::InstanceTypeSpecification {
        wire::InstanceTypeSpecification {
            instance_type: Some(self.kind.name.to_owned()),
            weighted_capacity: signed(self.weight),
            bid_price: self.bid_price(),
            bid_price_as_percentage_of_on_demand_price: match self.bid {
                Bid::Market => Some(100.0),
                Bid::Percent(percent) => Some(percent),
                Bid::Price(..) => None,
            },
            configurations: Some(self.configurations.clone()).filter(|list| !list.is_empty()),
            ebs_block_devices: self.devices(false),
            ebs_optimized: self.ebs_optimized,
            custom_ami_id: self.custom_ami.clone(),
            priority: self.priority,
        }
    }
}

impl NodeSet {
    /// The name of a reason's code, and its message.
    fn reason(&self) -> (&'static str, Option<String>) {
        match (self.state(), &self.suspension) {
            (State::Terminating | State::Terminated, _) => {
                ("CLUSTER_TERMINATED", Some("Job flow terminated".into()))
            }
            (State::Suspended, Some(failure)) => {
                let code = if let Effect::EndsCluster(code, _) = failure.rule.effect() {
                    code
                } else {
                    ClusterStateChangeReasonCode::InstanceFailure
                };
                (code.name(), Some(failure.message.clone()))
            }
            _ => ("", Some(String::new())),
        }
    }

    fn ended(&self) -> Option<crate::Time> {
        (self.state() == State::Terminated).then_some(self.status.changed)
    }

    pub(crate) fn group_view(&self, group: &Group) -> wire::InstanceGroup {
        let (node, (code, message)) = (&self.types[0], self.reason());
        wire::InstanceGroup {
            id: Some(self.spell_id()),
            name: self.name.clone(),
            market: Some(group.market),
            instance_group_type: twin(self.role.name()),
            bid_price: node.bid_price(),
            instance_type: Some(node.kind.name.to_owned()),
            requested_instance_count: signed(self.target.total()),
            running_instance_count: signed(self.running().total()),
            status: Some(wire::InstanceGroupStatus {
                state: twin(self.state().name()),
                state_change_reason: Some(wire::InstanceGroupStateChangeReason {
                    code: twin(code),
                    message,
                }),
                timeline: Some(wire::InstanceGroupTimeline {
                    creation_date_time: Some(self.status.created),
                    ready_date_time: self.ready,
                    end_date_time: self.ended(),
                }),
            }),
            configurations: Some(node.configurations.clone()),
            configurations_version: Some(self.version),
            last_successfully_applied_configurations: self
                .ready
                .map(|_| self.applied.1[0].configurations.clone()),
            last_successfully_applied_configurations_version: self.ready.map(|_| self.applied.0),
            ebs_block_devices: node.devices(true),
            ebs_optimized: node.ebs_optimized,
            shrink_policy: Some(group.shrink_policy.as_deref().cloned().unwrap_or_default()),
            auto_scaling_policy: group.policy.as_ref().map(|policy| policy.view()),
            custom_ami_id: node.custom_ami.clone(),
        }
    }

    pub(crate) fn fleet_view(&self, fleet: &Fleet) -> wire::InstanceFleet {
        let (running, (code, message)) = (self.running(), self.reason());
        wire::InstanceFleet {
            id: Some(self.spell_id()),
            name: self.name.clone(),
            status: Some(wire::InstanceFleetStatus {
                state: Some(self.state()),
                state_change_reason: Some(wire::InstanceFleetStateChangeReason {
                    code: twin(code),
                    message,
                }),
                timeline: Some(wire::InstanceFleetTimeline {
                    creation_date_time: Some(self.status.created),
                    ready_date_time: self.ready,
                    end_date_time: self.ended(),
                }),
            }),
            instance_fleet_type: twin(self.role.name()),
            target_on_demand_capacity: signed(self.target.on_demand),
            target_spot_capacity: signed(self.target.spot),
            provisioned_on_demand_capacity: signed(running.on_demand),
            provisioned_spot_capacity: signed(running.spot),
            instance_type_specifications: Some(self.types.iter().map(NodeType::view).collect()),
            launch_specifications: fleet.launch.clone(),
            resize_specifications: fleet.resize.clone(),
            context: fleet.context.clone(),
        }
    }
}
