//! The `auto` clock: time jumps for a client that is waiting, and for nobody else. `docs/time.md`
//! has the rules.
//!
//! To find where a jump ends, a copy of the cluster is run ahead. If the read would never show a
//! change, the copy is dropped and time stays.

use super::Watch;
use crate::{
    cluster::{Cluster, Env, course::Due},
    time::Time,
};

/// How many identical reads in a row show that a client is waiting on something that is at rest.
const PATIENCE: u32 = 5;
const MAX_REMEMBERED: usize = 512;

/// The requests that a cluster has had, each as a digest.
#[derive(Debug, Clone, Default)]
pub(crate) struct Attention {
    since_change: Vec<u64>,
    last: u64,
    in_a_row: u32,
    repeat: bool,
}

impl Attention {
    /// Notes any request about the cluster.
    pub(crate) fn note(&mut self, request: u64) {
        self.in_a_row = if self.last == request {
            self.in_a_row.saturating_add(1)
        } else {
            1
        };
        self.last = request;
        self.repeat = self.since_change.contains(&request);
        if !self.repeat {
            if self.since_change.len() == MAX_REMEMBERED {
                self.since_change.remove(0);
            }
            self.since_change.push(request);
        }
    }

    /// After a write or a jump. The request that caused it counts as made afterwards.
    pub(crate) fn restart(&mut self) {
        self.since_change.clear();
        self.since_change.push(self.last);
        self.in_a_row = 1;
    }
}

impl Cluster {
    /// Where the read that was just noted takes this cluster's time, if anywhere.
    pub(crate) fn jump_for(&self, watch: Watch, waiter: bool, env: &Env) -> Option<Time> {
        self.course.next()?;
        if waiter {
            return self.next_rest(watch, env);
        }
        let insistent = self.attention.in_a_row >= PATIENCE;
        let polling = self.attention.repeat && watch.is_moving(self);
        if !insistent && !polling {
            return None;
        }
        let (sight, mut future) = (watch.sight(self), self.clone());
        while watch.sight(&future) == sight {
            future
                .course
                .next()
                .map(|(time, _)| future.jump(time, env))?;
            future.course.history.clear();
        }
        // A step's end is worth the jump even if the cluster ends with it. Nothing else ends a live
        // cluster casually.
        let ends_cluster =
            self.state().is_up() && future.state().is_gone() && !matches!(watch, Watch::Steps(_));
        Some(future.now()).filter(|_| insistent || !ends_cluster)
    }

    /// A stock waiter sleeps 30 s between reads, so it goes straight to the next state at rest.
    fn next_rest(&self, watch: Watch, env: &Env) -> Option<Time> {
        let (sight, mut future, mut changed) = (watch.sight(self), self.clone(), None);
        while changed.is_none() || watch.is_moving(&future) {
            let Some((time, _)) = future
                .course
                .next()
                .filter(|(_, due)| *due != Due::IdleTimeout)
            else {
                break;
            };
            future.jump(time, env);
            future.course.history.clear();
            changed = changed
                .or(Some(time).filter(|_| watch.sight(&future) != sight))
                .map(|_| time);
        }
        changed
    }
}
