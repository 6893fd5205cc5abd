//! A simulator behind a lock, for the shells that serve it.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use crate::engine::{Config, Simulator};

/// A simulator that several tasks can use, and that follows the wall clock where its own clock says
/// so.
#[derive(Clone)]
pub struct Shared {
    simulator: Arc<Mutex<Simulator>>,
    started: Instant,
}

impl Shared {
    /// Makes a simulator, and starts to measure the wall clock.
    pub fn new(config: Config) -> Self {
        Self {
            simulator: Arc::new(Mutex::new(Simulator::new(config))),
            started: Instant::now(),
        }
    }

    /// Waits for the simulator, and tells it how much real time has passed.
    pub fn lock(&self) -> MutexGuard<'_, Simulator> {
        let mut simulator = self
            .simulator
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        simulator.set_wall_time(self.started.elapsed());
        simulator
    }
}
