//! Takes the core's outputs, and does what each asks for.

use std::time::Duration;

use tokio::task::JoinHandle;

use super::{
    BoxFuture, Shell,
    companion::{Companion, CompanionError},
    lock,
    turns::Turn,
    writes,
};
use crate::{
    id::Scope,
    outputs::{BusEvent, Output},
};

/// Outputs are also delivered this often, because time passes when no request comes.
const DELIVERY_INTERVAL: Duration = Duration::from_millis(200);

impl Shell {
    /// Does everything outside that the core has asked for by now.
    pub async fn deliver(&self) {
        if !self.is_active() {
            return;
        }
        // A task of its own finishes the delivery even if the client that waits for it hangs up.
        let _ = self.spawn_delivery().await;
    }

    fn spawn_delivery(&self) -> JoinHandle<()> {
        let shell = self.clone();
        tokio::spawn(async move {
            if let Some(turn) = shell.0.writing.wait_unless_stuck().await {
                shell.write_outputs(turn).await;
            }
            if let Some(turn) = shell.0.sending.wait_unless_stuck().await {
                shell.send_events(turn).await;
            }
        })
    }

    /// Makes the last deliveries, and ends the steps that are still running.
    pub fn finish(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if self.is_active() {
                self.write_outputs(self.0.writing.wait().await).await;
                self.send_events(self.0.sending.wait().await).await;
            }
            self.steps().stop_all(self.simulator()).await;
        })
    }

    /// Delivers outputs as time passes, until the future is dropped.
    pub(crate) async fn keep_delivering(&self) {
        loop {
            tokio::time::sleep(DELIVERY_INTERVAL).await;
            self.deliver().await;
            self.collect_problems();
        }
    }

    /// Takes the core's outputs, and does all but send the events.
    async fn write_outputs(&self, turn: Turn<'_>) {
        let questions = self.simulator().lock().questions_for_timers();
        // A failure has been reported, and the outputs must be taken all the same.
        let _ = self.answer(questions).await;

        let outputs = self.simulator().lock().take_outputs();
        self.steps().stop_unwanted(self.simulator()).await;
        let mut companion = self.companion();
        for (scope, output) in outputs {
            let result = match (output, companion) {
                (Output::RunStep(step), _) => {
                    self.steps().start(step, self);
                    Ok(())
                }
                (_, None) => Ok(()),
                (Output::Object(object), Some(companion)) => {
                    turn.call(writes::put_object(companion, &scope, object))
                        .await
                }
                (Output::Metrics(cluster, points), Some(companion)) => {
                    turn.call(writes::put_points(companion, &scope, cluster, &points))
                        .await
                }
                (Output::Events(events), Some(_)) => {
                    lock(&self.0.unsent_events).push((scope, events));
                    Ok(())
                }
            };
            if !self.is_reachable_after(result) {
                companion = None;
            }
        }
    }

    /// Sends the events that are waiting. Those that their handlers cause wait for the next turn.
    async fn send_events(&self, turn: Turn<'_>) {
        let unsent = std::mem::take(&mut *lock(&self.0.unsent_events));
        let Some(companion) = self.companion() else {
            return;
        };
        for (scope, events) in unsent {
            let noted = self.note_failures_heard(companion, &scope, &events).await;
            if !self.is_reachable_after(noted) {
                return;
            }
            for event in &events {
                let sent = turn.call(writes::put_event(companion, &scope, event));
                if !self.is_reachable_after(sent.await) {
                    return;
                }
            }
        }
    }

    /// Journals the failures that will reach a rule of EventBridge, since a client can learn of
    /// them that way.
    async fn note_failures_heard(
        &self,
        companion: &Companion,
        scope: &Scope,
        events: &[BusEvent],
    ) -> Result<(), CompanionError> {
        let failed: Vec<String> = events
            .iter()
            .filter_map(BusEvent::failed_resource)
            .collect();
        if !failed.is_empty() && writes::has_event_rule(companion, scope).await? {
            self.simulator()
                .lock()
                .note_heard_by_rule(scope.account, failed);
        }
        Ok(())
    }

    /// Reports a delivery that did not work, and returns whether the next is worth trying.
    fn is_reachable_after(&self, result: Result<(), CompanionError>) -> bool {
        let Err(error) = result else { return true };
        let is_reachable = !matches!(error, CompanionError::Unreachable(_));
        // No request waits to be told of this.
        let _ = self.problems().report(error);
        is_reachable
    }
}
