//! The way to stop scenarios that are running on other threads.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// A flag that all its clones share. Once it is set, a scenario fails at its present step, ends its
/// program, and terminates what it launched on another endpoint.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Sets the flag.
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Waits until the flag is set.
    pub async fn wait(&self) {
        while !self.is_set() {
            tokio::time::sleep(TIME_BETWEEN_LOOKS).await;
        }
    }
}
