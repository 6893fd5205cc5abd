//! One EC2 instance of a group or fleet.

use super::{NodeSet, NodeType, volume};
use crate::{
    catalogue::InstanceType,
    cluster::course::Course,
    id::InstanceId,
    machine::{Machine, Status, triggers},
    time::Time,
    wire::{self, InstanceState, InstanceStateChangeReasonCode as Code, MarketType},
};

triggers!(Trigger: Fulfil, Bootstrap, Ready, Terminate);

impl Machine for InstanceState {
    type Trigger = Trigger;
    const START: Self = Self::AwaitingFulfillment;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use InstanceState::*;
        Some(match (self, trigger) {
            (AwaitingFulfillment, Trigger::Fulfil) => Provisioning,
            (Provisioning, Trigger::Bootstrap) => Bootstrapping,
            (Bootstrapping, Trigger::Ready) => Running,
            (AwaitingFulfillment | Provisioning | Bootstrapping | Running, Trigger::Terminate) => {
                Terminated
            }
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leaving {
    /// The set has shrunk. It stays after all if the set grows again in time.
    Surplus,
    /// A caller named it.
    Chosen,
}

#[derive(Debug, Clone)]
pub(crate) struct Instance {
    pub(crate) id: InstanceId,
    /// Its place among all the instances of its cluster.
    pub(crate) serial: u32,
    pub(crate) kind: &'static InstanceType,
    pub(crate) market: MarketType,
    pub(super) weight: u32,
    volumes: u8,
    pub(crate) status: Status<InstanceState>,
    pub(super) fulfilled: bool,
    pub(crate) ready: Option<Time>,
    /// When it next moves. The nodes of a launch have no time of their own, and move with the
    /// cluster.
    pub(super) due: Option<Time>,
    pub(super) leaving: Option<Leaving>,
}

impl Instance {
    pub(super) fn request(
        id: InstanceId,
        serial: u32,
        node: &NodeType,
        market: MarketType,
        course: &mut Course,
    ) -> Self {
        Self {
            id,
            serial,
            kind: node.kind,
            market,
            weight: node.weight,
            volumes: 0,
            status: course.create(("instance", id.to_string()), None),
            fulfilled: false,
            ready: None,
            due: None,
            leaving: None,
        }
    }

    pub(super) fn fulfil(&mut self, node: &NodeType, due: Option<Time>, course: &mut Course) {
        self.fire(Trigger::Fulfil, course);
        (self.kind, self.weight, self.volumes) = (node.kind, node.weight, node.volumes.len() as u8);
        (self.fulfilled, self.due) = (true, due);
    }

    pub(crate) fn fire(&mut self, trigger: Trigger, course: &mut Course) {
        if course.fire(&mut self.status, trigger, || {
            ("instance", self.id.to_string())
        }) {
            self.due = None;
            if trigger == Trigger::Ready {
                self.ready = Some(course.now);
            }
        }
    }

    pub(crate) fn state(&self) -> InstanceState {
        self.status.state()
    }

    pub(crate) fn ended(&self) -> Option<Time> {
        (self.state() == InstanceState::Terminated).then_some(self.status.changed)
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.leaving.is_some()
    }

    /// Whether there is a machine behind it now.
    pub(crate) fn has_machine(&self) -> bool {
        self.fulfilled && self.ended().is_none()
    }

    /// Public addresses are from the ranges kept for documentation.
    fn address(&self, public: bool) -> [u8; 4] {
        let host = (self.serial % 250) as u8 + 4;
        if public {
            let [a, b, c] =
                [[192, 0, 2], [198, 51, 100], [203, 0, 113]][(self.serial / 250 % 3) as usize];
            [a, b, c, host]
        } else {
            [
                10,
                (self.serial / 64_000) as u8,
                (self.serial / 250) as u8,
                host,
            ]
        }
    }

    pub(crate) fn host_name(&self, public: bool, region: &str) -> String {
        let [a, b, c, d] = self.address(public);
        format!(
            "{}-{a}-{b}-{c}-{d}.{region}.compute.invalid",
            if public { "ec2" } else { "ip" }
        )
    }

    pub(crate) fn view(&self, set: &NodeSet, private: bool, region: &str) -> wire::Instance {
        let address = |public| std::net::Ipv4Addr::from(self.address(public)).to_string();
        let public = self.fulfilled && !private;
        // AWS gives this reason even after a clean end.
        let reason = self.ended().map(|_| wire::InstanceStateChangeReason {
            code: Some(Code::InstanceFailure),
            message: Some("Instance was terminated.".into()),
        });
        let volume = |at| {
            let device = volume::device(at);
            wire::EbsVolume {
                volume_id: Some(self.id.volume_id(&device)),
                device: Some(device),
            }
        };
        wire::Instance {
            id: Some(self.id.to_string()),
            ec2_instance_id: self.fulfilled.then(|| self.id.ec2_id()),
            public_dns_name: if public {
                Some(self.host_name(true, region))
            } else {
                self.fulfilled.then(String::new)
            },
            public_ip_address: public.then(|| address(true)),
            private_dns_name: self.fulfilled.then(|| self.host_name(false, region)),
            private_ip_address: self.fulfilled.then(|| address(false)),
            status: Some(wire::InstanceStatus {
                state: Some(self.state()),
                state_change_reason: Some(reason.unwrap_or_default()),
                timeline: Some(wire::InstanceTimeline {
                    creation_date_time: Some(self.status.created),
                    ready_date_time: self.ready,
                    end_date_time: self.ended(),
                }),
            }),
            instance_group_id: (!set.is_fleet()).then(|| set.spell_id()),
            instance_fleet_id: set.is_fleet().then(|| set.spell_id()),
            market: Some(self.market),
            instance_type: Some(self.kind.name.to_owned()),
            ebs_volumes: Some((0..self.volumes.into()).map(volume).collect()),
        }
    }
}
