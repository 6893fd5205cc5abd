//! One EC2 instance of a group or fleet.

use std::{net::Ipv4Addr, time::Duration};

use super::definition::NodeType;
use crate::{
    catalogue::NamedType,
    cluster::{
        machine::{Machine, Status, triggers},
        timers::{Resource, Timers},
    },
    id::InstanceId,
    time::Time,
    wire::{InstanceState, MarketType},
};

/// RFC 2544 keeps 198.18.0.0/15 for tests. No real host has such an address.
const FIRST_PUBLIC_NETWORK: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 0);
const FIRST_PRIVATE_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 0);
/// That range holds this many networks of 256 addresses.
const NETWORKS: u64 = 512;
/// AWS reserves the first four addresses of a subnet.
const FIRST_HOST: u64 = 4;
const HOSTS_IN_NETWORK: u64 = 250;

/// NormalizedInstanceHours lags on AWS, and is 0 on a cluster that is just up. How long it lags is
/// an estimate.
const BILLING_LAG: Duration = Duration::from_secs(15 * 60);

triggers!(Fulfil, Bootstrap, Ready, Terminate);

impl Machine for InstanceState {
    type Trigger = Trigger;
    const START: Self = Self::AwaitingFulfillment;
    const TRIGGERS: &[Trigger] = Trigger::ALL;

    fn next(self, trigger: Trigger) -> Option<Self> {
        use InstanceState::*;
        match (self, trigger) {
            (AwaitingFulfillment, Trigger::Fulfil) => Some(Provisioning),
            (Provisioning, Trigger::Bootstrap) => Some(Bootstrapping),
            (Bootstrapping, Trigger::Ready) => Some(Running),
            (AwaitingFulfillment | Provisioning | Bootstrapping | Running, Trigger::Terminate) => {
                Some(Terminated)
            }
            _ => None,
        }
    }
}

/// Why a running instance is being decommissioned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Departure {
    /// Its set has shrunk. It stays after all if the set grows again in time.
    Surplus,
    /// A caller named it.
    Named,
}

/// What decides the names and addresses of a cluster's instances.
#[derive(Clone, Copy)]
pub(crate) struct Addressing<'a> {
    pub(crate) region: &'a str,
    /// Instances in a private subnet have no public address.
    pub(crate) is_private: bool,
    pub(crate) cluster_serial: u32,
}

/// An instance, or a request for one that EC2 has not filled.
#[derive(Debug, Clone)]
pub(crate) struct Instance {
    id: InstanceId,
    serial: u32,
    instance_type: NamedType,
    market: MarketType,
    weight: u32,
    pub(super) volume_count: u8,
    pub(super) status: Status<InstanceState>,
    was_fulfilled: bool,
    /// When the instance became RUNNING.
    pub(super) ready: Option<Time>,
    due: Option<Time>,
    departure: Option<Departure>,
}

/// Reading the instance.
impl Instance {
    pub(crate) fn id(&self) -> InstanceId {
        self.id
    }

    /// Returns the instance's place among all the instances that its cluster has had.
    pub(crate) fn serial(&self) -> u32 {
        self.serial
    }

    pub(crate) fn market(&self) -> MarketType {
        self.market
    }

    pub(crate) fn state(&self) -> InstanceState {
        self.status.state()
    }

    /// Returns whether there is a machine behind the instance now.
    pub(crate) fn has_machine(&self) -> bool {
        self.was_fulfilled && !self.has_ended()
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.departure.is_some()
    }

    pub(crate) fn instance_type(&self) -> &NamedType {
        &self.instance_type
    }

    pub(super) fn weight(&self) -> u32 {
        self.weight
    }

    /// Returns when the instance next moves. The instances of a launch have no time of their own,
    /// and move with their cluster.
    pub(super) fn due(&self) -> Option<Time> {
        self.due
    }

    pub(super) fn was_fulfilled(&self) -> bool {
        self.was_fulfilled
    }

    pub(super) fn has_run(&self) -> bool {
        self.ready.is_some()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state() == InstanceState::Terminated
    }

    pub(super) fn is_at_rest(&self) -> bool {
        self.has_ended() || (self.state() == InstanceState::Running && !self.is_leaving())
    }

    /// Returns whether the instance counts towards its set's goal in this market.
    pub(super) fn is_staying_in(&self, market: MarketType) -> bool {
        self.market == market && self.has_machine() && !self.is_leaving()
    }

    pub(super) fn is_open_request_in(&self, market: MarketType) -> bool {
        self.market == market && self.state() == InstanceState::AwaitingFulfillment
    }

    pub(super) fn is_leaving_as_surplus(&self) -> bool {
        self.has_machine() && self.departure == Some(Departure::Surplus)
    }

    /// Returns what the instance adds to NormalizedInstanceHours. Each started hour counts.
    pub(crate) fn normalized_hours(&self, now: Time) -> u64 {
        let ended = self.status.in_state_since(InstanceState::Terminated);
        let age = ended.unwrap_or(now).since(self.status.created());
        let is_billed = self.has_run() && (self.has_ended() || age >= BILLING_LAG);
        if !is_billed {
            return 0;
        }
        let hours = age.as_secs().div_ceil(3600).max(1);
        hours * u64::from(self.instance_type.normalization_factor())
    }
}

/// The instance's addresses, which follow from its own serial number and its cluster's.
impl Instance {
    /// Returns an address in the networks that start at `first`.
    fn address(&self, first: Ipv4Addr, addressing: Addressing) -> Ipv4Addr {
        // Each cluster starts one network and one host after the last, so that masters differ even
        // once the networks have come round again.
        let offset = u64::from(addressing.cluster_serial) * (HOSTS_IN_NETWORK + 1);
        let number = offset + u64::from(self.serial);
        let network = number / HOSTS_IN_NETWORK % NETWORKS;
        let host = FIRST_HOST + number % HOSTS_IN_NETWORK;
        Ipv4Addr::from_bits(first.to_bits() + (network * 256 + host) as u32)
    }

    pub(super) fn public_address(&self, addressing: Addressing) -> Ipv4Addr {
        self.address(FIRST_PUBLIC_NETWORK, addressing)
    }

    pub(super) fn private_address(&self, addressing: Addressing) -> Ipv4Addr {
        self.address(FIRST_PRIVATE_NETWORK, addressing)
    }

    pub(super) fn public_name(&self, addressing: Addressing) -> String {
        dns_name("ec2", self.public_address(addressing), addressing.region)
    }

    pub(super) fn private_name(&self, addressing: Addressing) -> String {
        dns_name("ip", self.private_address(addressing), addressing.region)
    }

    /// Returns the public name, or the private one if the instance has no other.
    pub(crate) fn reachable_name(&self, addressing: Addressing) -> String {
        if addressing.is_private {
            self.private_name(addressing)
        } else {
            self.public_name(addressing)
        }
    }
}

fn dns_name(prefix: &str, address: Ipv4Addr, region: &str) -> String {
    let [a, b, c, d] = address.octets();
    format!("{prefix}-{a}-{b}-{c}-{d}.{region}.compute.invalid")
}

/// Returns whether a host's name is one that the simulator gives out for a node, a UI, a session or
/// a Studio.
pub fn is_cluster_host(host: &str) -> bool {
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    let signs = [
        ".compute.",
        ".emrappui-prod.",
        ".emrstudio-prod.",
        ".emr-sessions.",
    ];
    host.ends_with(".invalid") && signs.iter().any(|sign| host.contains(sign))
}

/// Changing the instance.
impl Instance {
    /// Makes an open request. It shows `node_type` until it is filled, perhaps with another.
    pub(super) fn request(
        id: InstanceId,
        serial: u32,
        node_type: &NodeType,
        market: MarketType,
        timers: &mut Timers,
    ) -> Self {
        Self {
            id,
            serial,
            instance_type: node_type.instance_type.clone(),
            market,
            weight: node_type.weight,
            volume_count: 0,
            status: timers.create(Resource::Instance(id), None),
            was_fulfilled: false,
            ready: None,
            due: None,
            departure: None,
        }
    }

    /// Gives an open request a machine.
    pub(super) fn fulfil(
        &mut self,
        node_type: &NodeType,
        bootstrap_time: Option<Time>,
        timers: &mut Timers,
    ) {
        self.fire(Trigger::Fulfil, timers);
        self.instance_type = node_type.instance_type.clone();
        self.weight = node_type.weight;
        self.volume_count = node_type.volumes.len() as u8;
        self.was_fulfilled = true;
        self.due = bootstrap_time;
    }

    pub(super) fn start_bootstrapping(&mut self, ready_time: Time, timers: &mut Timers) {
        self.fire(Trigger::Bootstrap, timers);
        self.due = Some(ready_time);
    }

    /// A running instance is decommissioned, and ends after `delay`. Any other ends at once.
    pub(super) fn remove(&mut self, departure: Departure, delay: Duration, timers: &mut Timers) {
        if self.state() == InstanceState::Running {
            self.departure = Some(departure);
            self.due = Some(timers.now() + delay);
        } else {
            self.terminate(timers);
        }
    }

    pub(super) fn cancel_departure(&mut self) {
        self.departure = None;
        self.due = None;
    }

    pub(super) fn terminate(&mut self, timers: &mut Timers) {
        self.fire(Trigger::Terminate, timers);
    }

    pub(super) fn fire(&mut self, trigger: Trigger, timers: &mut Timers) {
        if !timers.change_state(Resource::Instance(self.id), &mut self.status, trigger) {
            return;
        }
        self.due = None;
        if trigger == Trigger::Ready {
            self.ready = Some(timers.now());
        }
    }
}
