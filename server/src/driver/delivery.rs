//! Takes the simulator's outputs, and does what each asks for.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use emr_sim_simulator::{
    Input, Occasion, Scope,
    outputs::{BusEvent, Output},
};
use tokio::task::JoinHandle;

use super::{Driver, Need, turns::Turn};
use crate::{
    BoxFuture,
    companion::{Companion, CompanionError, lookup, writes},
};

/// Outputs are also delivered this often, because time passes when no request comes.
const DELIVERY_INTERVAL: Duration = Duration::from_millis(200);

impl Driver {
    /// Does everything outside that the simulator has asked for by now.
    pub async fn deliver(self: &Arc<Self>) {
        if !self.is_active.load(Ordering::Relaxed) {
            return;
        }
        // A task of its own finishes the delivery even if the client that waits for it hangs up.
        let _ = self.spawn_delivery().await;
    }

    pub(super) fn spawn_delivery(self: &Arc<Self>) -> JoinHandle<()> {
        let driver = self.clone();
        tokio::spawn(async move {
            if let Some(turn) = driver.writing.wait_unless_stuck().await {
                driver.write_outputs(turn).await;
            }
            if let Some(turn) = driver.sending.wait_unless_stuck().await {
                driver.send_events(turn).await;
            }
        })
    }

    /// Makes the last deliveries, and ends the steps that are still running.
    pub(crate) fn finish(self: &Arc<Self>) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            self.write_outputs(self.writing.wait().await).await;
            self.send_events(self.sending.wait().await).await;
            self.lock().apply(Input::StepsAbandoned);
            self.steps.stop(|_| true).await;
        })
    }

    /// Runs workflows and delivers outputs as time passes, until the future is dropped.
    pub(crate) async fn keep_delivering(self: &Arc<Self>) {
        loop {
            tokio::time::sleep(DELIVERY_INTERVAL).await;
            self.run_workflows(Need::Time).await;
            self.deliver().await;
            self.collect_problems();
        }
    }

    /// Takes the simulator's outputs, and does all but send the events.
    async fn write_outputs(self: &Arc<Self>, turn: Turn<'_>) {
        // A failure has been reported, and the outputs must be taken all the same.
        let _ = self.look_up(Occasion::Outputs).await;

        let outputs = self.lock().poll_outputs();
        let mut companion = self.companion();
        for (scope, output) in outputs {
            let result = match (output, companion) {
                (Output::RunStep(step), _) => {
                    self.start_step(step);
                    Ok(())
                }
                (Output::StopStep(id), _) => {
                    self.steps.stop(|running| running == id).await;
                    Ok(())
                }
                (_, None) => Ok(()),
                (Output::Bucket(name), Some(companion)) => {
                    turn.call(writes::create_bucket(companion, &scope, &name))
                        .await
                }
                (Output::Object(object), Some(companion)) => {
                    turn.call(writes::put_object(companion, &scope, object))
                        .await
                }
                (Output::Metrics(cluster, points), Some(companion)) => {
                    turn.call(writes::put_points(companion, &scope, cluster, &points))
                        .await
                }
                (Output::Events(events), Some(_)) => {
                    self.unsent_events.lock().push((scope, events));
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
        let unsent = std::mem::take(&mut *self.unsent_events.lock());
        let Some(companion) = self.companion() else {
            return;
        };
        for (scope, events) in unsent {
            let noted = self
                .note_failures_delivered(companion, &scope, &events)
                .await;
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
    async fn note_failures_delivered(
        &self,
        companion: &Companion,
        scope: &Scope,
        events: &[BusEvent],
    ) -> Result<(), CompanionError> {
        let failed: Vec<String> = events
            .iter()
            .filter_map(BusEvent::failed_resource)
            .collect();
        if !failed.is_empty() && lookup::has_event_rule(companion, scope).await? {
            self.lock()
                .apply(Input::EventsDelivered(scope.account, failed));
        }
        Ok(())
    }

    /// Reports a delivery that did not work, and returns whether the next is worth trying.
    fn is_reachable_after(&self, result: Result<(), CompanionError>) -> bool {
        let Err(error) = result else { return true };
        let is_reachable = !matches!(error, CompanionError::Unreachable(_));
        // No request waits to be told of this.
        let _ = self.problems.report(error);
        is_reachable
    }
}
