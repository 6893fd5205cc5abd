//! Tells a client that is polling a cluster from one that only looks.

/// How many identical reads in a row show that a client is waiting on something that is at rest.
const READS_BEFORE_IDLE_JUMP: u32 = 5;

/// The most distinct requests that are remembered for one cluster.
const MAX_REMEMBERED: usize = 512;

/// The requests that one cluster has had since its last write or jump, each as a digest.
#[derive(Debug, Clone, Default)]
pub(crate) struct PollHistory {
    /// The oldest request is first.
    seen: Vec<u64>,
    latest: u64,
    latest_was_seen_before: bool,
    times_in_a_row: u32,
}

impl PollHistory {
    /// Notes any request about the cluster, be it a read or a write.
    pub(crate) fn note(&mut self, request: u64) {
        if request == self.latest {
            self.times_in_a_row = self.times_in_a_row.saturating_add(1);
        } else {
            self.times_in_a_row = 1;
        }
        self.latest = request;
        self.latest_was_seen_before = self.seen.contains(&request);
        if !self.latest_was_seen_before {
            if self.seen.len() == MAX_REMEMBERED {
                self.seen.remove(0);
            }
            self.seen.push(request);
        }
    }

    /// Starts afresh after a write or a jump. The request that caused it counts as made afterwards,
    /// so a polling loop gets a jump on every read.
    pub(crate) fn restart(&mut self) {
        self.seen.clear();
        self.seen.push(self.latest);
        self.times_in_a_row = 1;
    }

    /// Returns whether the latest request had been made before.
    pub(super) fn is_repeat(&self) -> bool {
        self.latest_was_seen_before
    }

    /// Returns whether the latest request has come often enough in a row to move a cluster that is
    /// at rest.
    pub(super) fn is_insistent(&self) -> bool {
        self.times_in_a_row >= READS_BEFORE_IDLE_JUMP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(requests: impl IntoIterator<Item = u64>) -> PollHistory {
        let mut history = PollHistory::default();
        for request in requests {
            history.note(request);
        }
        history
    }

    #[test]
    fn a_read_is_a_repeat_even_with_other_reads_between() {
        assert!(!after([1, 2, 3]).is_repeat());
        assert!(after([1, 2, 1]).is_repeat());
    }

    #[test]
    fn only_the_fifth_identical_read_in_a_row_is_insistent() {
        assert!(!after([1, 1, 1, 1]).is_insistent());
        assert!(after([1, 1, 1, 1, 1]).is_insistent());
        assert!(!after([1, 1, 1, 1, 2, 1]).is_insistent());
    }

    #[test]
    fn a_restart_forgets_every_request_but_the_one_that_caused_it() {
        let is_repeat_after_restart = |request| {
            let mut history = after([1, 2]);
            history.restart();
            history.note(request);
            history.is_repeat()
        };
        assert!(!is_repeat_after_restart(1));
        assert!(is_repeat_after_restart(2));
    }

    #[test]
    fn the_oldest_request_is_forgotten_when_there_are_too_many() {
        let limit = MAX_REMEMBERED as u64;
        assert!(after((1..=limit).chain([1])).is_repeat());
        assert!(!after((1..=limit + 1).chain([1])).is_repeat());
    }
}
