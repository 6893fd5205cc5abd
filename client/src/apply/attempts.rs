//! The writes that a run has made.
//!
//! A read may not show a write yet, and an answer may be lost. So a run must remember what it has
//! asked for, or it would ask twice.

use std::time::Duration;

use crate::{error::Error, plan::PlannedWrite};

/// How long a write may take to show in reads. Until then it is not tried again.
pub(super) const STALE_FOR: Duration = Duration::from_secs(12);

/// How long to wait for an accepted write that must never be repeated, before giving up.
const UNREPEATABLE_STALE_FOR: Duration = Duration::from_secs(120);

const MAX_TRIES: u32 = 8;

struct Attempt {
    cluster: String,
    action: PlannedWrite,
    /// When it was last tried, from the start of the run.
    time: Duration,
    /// Why it is not known to have taken effect.
    doubt: Option<Error>,
    tries: u32,
}

impl Attempt {
    fn is_same_write(&self, cluster: &str, action: &PlannedWrite) -> bool {
        // A launch is the same launch even if the cluster that it was to replace has ended since.
        let both_launch = self.action.is_launch() && action.is_launch();
        both_launch || (self.cluster == cluster && self.action == *action)
    }
}

/// What to do about a write that the plan calls for.
pub(super) enum Advice {
    Send,
    /// The write has been made, and reads may not show it yet.
    Wait,
    GiveUp(Error),
}

#[derive(Default)]
pub(super) struct Attempts(Vec<Attempt>);

impl Attempts {
    pub(super) fn advise(&self, cluster: &str, action: &PlannedWrite, now: Duration) -> Advice {
        let Some(earlier) = self
            .0
            .iter()
            .find(|attempt| attempt.is_same_write(cluster, action))
        else {
            return Advice::Send;
        };
        let must_not_repeat = earlier.doubt.is_none() && !action.is_idempotent();
        let patience = if must_not_repeat {
            UNREPEATABLE_STALE_FOR
        } else {
            STALE_FOR
        };
        if now.saturating_sub(earlier.time) < patience {
            Advice::Wait
        } else if must_not_repeat || earlier.tries >= MAX_TRIES {
            let no_effect = || Error::NoEffect(action.to_string());
            Advice::GiveUp(earlier.doubt.clone().unwrap_or_else(no_effect))
        } else {
            Advice::Send
        }
    }

    pub(super) fn record(
        &mut self,
        cluster: &str,
        action: &PlannedWrite,
        doubt: Option<Error>,
        now: Duration,
    ) {
        let mut tries = 1;
        if let Some(position) = self
            .0
            .iter()
            .position(|attempt| attempt.is_same_write(cluster, action))
        {
            tries += self.0.swap_remove(position).tries;
        }
        self.0.push(Attempt {
            cluster: cluster.to_owned(),
            action: action.clone(),
            time: now,
            doubt,
            tries,
        });
    }

    pub(super) fn any(&self, is_wanted: impl Fn(&PlannedWrite) -> bool) -> bool {
        self.0.iter().any(|attempt| is_wanted(&attempt.action))
    }

    pub(super) fn contains(&self, action: &PlannedWrite) -> bool {
        self.any(|tried| tried == action)
    }

    /// Returns whether the run has changed the target or the types of a group or fleet.
    pub(super) fn has_resized(&self, set_id: &str) -> bool {
        self.any(|action| match action {
            PlannedWrite::Resize { set, .. } | PlannedWrite::Retype { fleet: set, .. } => {
                set == set_id
            }
            _ => false,
        })
    }

    /// Returns whether a resize or a new policy was accepted for a set, long enough ago to show.
    pub(super) fn has_retried(&self, set_id: &str, now: Duration) -> bool {
        self.0.iter().any(|attempt| {
            let is_for_set = match &attempt.action {
                PlannedWrite::Resize { set, .. } | PlannedWrite::Policy { group: set, .. } => {
                    set == set_id
                }
                _ => false,
            };
            is_for_set && attempt.doubt.is_none() && now >= attempt.time + STALE_FOR
        })
    }

    /// Returns how long ago EMR accepted this very write, if it did.
    pub(super) fn time_since_accepted(
        &self,
        action: &PlannedWrite,
        now: Duration,
    ) -> Option<Duration> {
        let is_accepted = |attempt: &&Attempt| attempt.action == *action && attempt.doubt.is_none();
        let attempt = self.0.iter().find(is_accepted)?;
        Some(now.saturating_sub(attempt.time))
    }

    /// Returns a fleet whose reconfiguration may not have started yet. Until then a fleet shows the
    /// new configurations as if they were in force.
    pub(super) fn newly_reconfigured_fleet(&self, now: Duration) -> Option<&str> {
        let is_new = |attempt: &&Attempt| {
            matches!(attempt.action, PlannedWrite::Retype { .. }) && now < attempt.time + STALE_FOR
        };
        let mut recent = self.0.iter().filter(is_new);
        recent.find_map(|attempt| attempt.action.reconfigured_set())
    }

    pub(super) fn forget_launch(&mut self) {
        self.0.retain(|attempt| !attempt.action.is_launch());
    }
}
