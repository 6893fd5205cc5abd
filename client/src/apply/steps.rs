//! Waits for the spec's own steps, and says whether they succeeded.

use crate::{error::Error, observe::Observer, observed::StepRun, run::Backoff, spec::Step};

/// Returns once every step has completed, or as soon as one has not and never will.
pub(super) async fn await_success(
    observer: &mut Observer<'_>,
    cluster_id: &str,
    wanted: &[Step],
) -> Result<(), Error> {
    let mut backoff = Backoff::default();
    loop {
        let newest_first = observer.list_steps(cluster_id, None).await?;
        let runs = latest_runs(wanted, &newest_first);
        if let Some(failed) = runs.iter().flatten().find(|run| run.has_failed()) {
            return Err(Error::Failed {
                what: format!("step {:?} ({})", failed.definition.name, failed.id),
                state: failed.state.clone(),
                reason: failed.reason_or_default(),
            });
        }
        let is_completed = |run: &Option<&StepRun>| run.is_some_and(|run| run.state == "COMPLETED");
        let Some(position) = runs.iter().position(|run| !is_completed(run)) else {
            return Ok(());
        };
        observer.run.set_waiting_for(match runs[position] {
            Some(run) => run.status(),
            None => format!("step {:?} to be listed", wanted[position].name),
        });
        observer.run.pause(backoff.next_poll()).await?;
    }
}

/// Returns the latest run of each step, so that one which someone has run again counts as it is
/// now.
fn latest_runs<'a>(wanted: &[Step], newest_first: &'a [StepRun]) -> Vec<Option<&'a StepRun>> {
    let mut unclaimed: Vec<&StepRun> = newest_first.iter().collect();
    let mut runs = Vec::new();
    for step in wanted {
        let mut candidates = unclaimed.iter();
        let position = candidates.position(|run| step.is_shown_as(&run.definition));
        runs.push(position.map(|position| unclaimed.remove(position)));
    }
    runs
}
