//! A simulator and an SDK client in one value, for Rust tests.

use std::time::Duration;

use aws_sdk_emr::Client;
use emr_sim_simulator::{Config, Event, Fault, Journal, Mistake, Time, World};

use crate::{
    checks::{Finding, checked_simulator, findings_so_far},
    transport::InProcessTransport,
};

/// A simulator and an SDK client wired to it, for a Rust test. The client's sleeps move simulated
/// time.
///
/// # Panics
///
/// It panics like an assertion on a fault, event or world that cannot work, and when it is dropped
/// with a fault that never fired.
pub struct TestEmr {
    transport: InProcessTransport,
    client: Client,
}

#[track_caller]
fn accept(result: Result<(), Mistake>) {
    if let Err((at, message)) = result {
        panic!("{at}: {message}");
    }
}

impl TestEmr {
    /// Makes a simulator with seed 0 and the `auto` clock, and a client in us-east-1.
    pub fn new() -> Self {
        Self::with(Config::default(), "us-east-1")
    }

    /// Makes a simulator from `config`, and a client in `region`.
    #[track_caller]
    pub fn with(config: Config, region: &str) -> Self {
        accept(config.world.check());
        let seed = config.seed;
        let account = config.account;
        let transport = InProcessTransport {
            simulator: checked_simulator(config),
            account,
            shell: None,
        };
        Self {
            client: transport.client(region, seed),
            transport,
        }
    }

    /// Returns the SDK client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Returns the simulated time.
    pub fn now(&self) -> Time {
        self.transport.simulator.lock().now(self.transport.account)
    }

    /// Moves simulated time on.
    pub fn advance(&self, by: Duration) {
        self.transport.simulator.lock().advance(None, by);
    }

    /// Replaces the world, which drops the faults and events that are waiting.
    #[track_caller]
    pub fn set_world(&self, world: World) {
        let result = self.transport.simulator.lock().set_world(None, world);
        accept(result);
    }

    /// Arms a fault for the calls that it matches.
    #[track_caller]
    pub fn fault(&self, fault: Fault) {
        let result = self
            .transport
            .simulator
            .lock()
            .add_fault(self.transport.account, fault);
        accept(result);
    }

    /// Makes an event happen, now or at the moment that it names.
    #[track_caller]
    pub fn event(&self, event: Event) {
        let result = self
            .transport
            .simulator
            .lock()
            .add_event(self.transport.account, event);
        accept(result);
    }

    /// Drops the faults and events that are waiting.
    pub fn calm(&self) {
        self.transport.simulator.lock().calm(self.transport.account);
    }

    /// Returns the calls and state changes so far.
    pub fn journal(&self) -> Journal {
        self.transport.simulator.lock().journal(None)
    }

    /// Returns what the client checks would say if the client exited now.
    pub fn findings(&self) -> Vec<Finding> {
        findings_so_far(&mut self.transport.simulator.lock(), None)
    }
}

impl Default for TestEmr {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for TestEmr {
    fn drop(&mut self) {
        if !std::thread::panicking()
            && let Some(unfired) = self.transport.first_unfired()
        {
            panic!("{unfired}");
        }
    }
}
