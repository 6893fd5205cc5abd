//! The way to stop scenarios that are running on other threads.

use std::sync::Arc;

use tokio::sync::SetOnce;

/// A flag that all its clones share. Once it is set, a scenario fails at its present step, ends its
/// program, and terminates what it launched on another endpoint.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<SetOnce<()>>);

impl Interrupt {
    /// Sets the flag, unless it is set already.
    pub fn set(&self) {
        let _ = self.0.set(());
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.initialized()
    }

    /// Waits until the flag is set.
    pub async fn wait(&self) {
        self.0.wait().await;
    }
}
