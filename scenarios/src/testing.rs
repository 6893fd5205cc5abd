use std::time::Duration;

use aws_sdk_emr::Client;
use emr_sim_simulator::{AccountId, Config, Event, Fault, Journal, Mistake, Shared, Time, World};

use crate::{Finding, findings, run::unfired, transport::Wire};

/// A simulator and an SDK client wired to it, for a Rust test. The client's sleeps move simulated
/// time.
///
/// # Panics
///
/// Like an assertion: on a fault, event or world that cannot work, and when dropped with a fault
/// that never fired.
pub struct TestEmr {
    wire: Wire,
    client: Client,
}

#[track_caller]
fn accept(result: Result<(), Mistake>) {
    if let Err((at, message)) = result {
        panic!("{at}: {message}");
    }
}

impl TestEmr {
    /// In us-east-1, with seed 0 and the `auto` clock.
    pub fn new() -> Self {
        Self::with(Config::default(), "us-east-1")
    }

    #[track_caller]
    pub fn with(config: Config, region: &str) -> Self {
        accept(config.world.check());
        let (seed, wire) = (
            config.seed,
            Wire {
                simulator: Shared::new(config),
                account: AccountId::default(),
            },
        );
        Self {
            client: wire.client(region, seed),
            wire,
        }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn now(&self) -> Time {
        self.wire.simulator.lock().now(self.wire.account)
    }

    pub fn advance(&self, by: Duration) {
        self.wire.simulator.lock().advance(None, by);
    }

    #[track_caller]
    pub fn set_world(&self, world: World) {
        let result = self.wire.simulator.lock().set_world(None, world);
        accept(result);
    }

    #[track_caller]
    pub fn fault(&self, fault: Fault) {
        let result = self
            .wire
            .simulator
            .lock()
            .add_fault(self.wire.account, fault);
        accept(result);
    }

    #[track_caller]
    pub fn event(&self, event: Event) {
        let result = self
            .wire
            .simulator
            .lock()
            .add_event(self.wire.account, event);
        accept(result);
    }

    /// Drops the faults and events that are waiting.
    pub fn calm(&self) {
        self.wire.simulator.lock().calm(self.wire.account);
    }

    pub fn journal(&self) -> Journal {
        self.wire.simulator.lock().journal(None)
    }

    /// What the client checks would say if the client exited now.
    pub fn findings(&self) -> Vec<Finding> {
        findings(&self.journal())
    }
}

impl Default for TestEmr {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for TestEmr {
    fn drop(&mut self) {
        if let Some(complaint) = unfired(&self.wire).filter(|_| !std::thread::panicking()) {
            panic!("{complaint}");
        }
    }
}
