//! Holds each call for a watcher, who can then act at an exact point of a client's run.

use parking_lot::Mutex;
use tokio::sync::{
    mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    oneshot,
};

/// A call to EMR or to the companion. It goes on when this is dropped.
pub struct HeldCall {
    /// Its operation, as the journal names it.
    pub operation: String,
    /// How far it has come.
    pub stage: CallStage,
    /// Whether the simulator sees the sleeps of whoever made it. Only a call to EMR says so.
    pub is_hooked: Option<bool>,
    _release: oneshot::Sender<()>,
}

/// Each call is held twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallStage {
    /// It has had no effect yet.
    Arrived,
    /// It has had its effect, and has not been answered.
    Handled,
}

#[derive(Default)]
pub(crate) struct Gate(Mutex<Option<UnboundedSender<HeldCall>>>);

impl Gate {
    pub(super) fn watch(&self) -> UnboundedReceiver<HeldCall> {
        let (sender, calls) = unbounded_channel();
        *self.0.lock() = Some(sender);
        calls
    }

    /// Returns whether calls are being held, as they are in a trial.
    pub(crate) fn is_watched(&self) -> bool {
        let watcher = self.0.lock();
        watcher.as_ref().is_some_and(|watcher| !watcher.is_closed())
    }

    /// Waits until the watcher lets a call go on, if there is a watcher.
    pub(crate) async fn pass(&self, operation: &str, stage: CallStage, is_hooked: Option<bool>) {
        let Some(watcher) = self.0.lock().clone() else {
            return;
        };
        let (release, released) = oneshot::channel();
        // If the watcher has gone, the call is dropped here, which releases it.
        let _ = watcher.send(HeldCall {
            operation: operation.to_owned(),
            stage,
            is_hooked,
            _release: release,
        });
        let _ = released.await;
    }
}
