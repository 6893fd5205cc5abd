//! Notices a client that waits in real time under `shared`, because no hook has reached its sleeps.

use std::{
    collections::HashMap,
    io::{self, Write},
    sync::Once,
    time::Duration,
};

use emr_sim_simulator::{ClientKind, Request, digest};

/// A client is taken to be waiting after this much real time.
const WAITING_AFTER: Duration = Duration::from_secs(2);
/// This many identical reads, with no sleep and no write between them, are a polling loop.
const READS_IN_A_LOOP: u32 = 3;
/// Reads are forgotten when there are this many different ones.
const MAX_READS: usize = 10_000;

const UNHOOKED_WARNING: &str = "\
emr-sim: the program seems to be waiting in real time, which `--clock shared` cannot shorten. It \
reaches the sleeps of Python, Node and the `sleep` command, but not Go (Terraform), Java, Rust, \
the AWS CLI v2, `python -I`, a program whose PYTHONPATH or NODE_OPTIONS was overwritten, or a \
wait on a lock or an event. The default clock serves those too.";

/// Tells the user. `explore` runs a program many times, and one warning is enough.
pub(super) fn warn_once() {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| drop(writeln!(io::stderr(), "{UNHOOKED_WARNING}")));
}

struct RepeatedRead {
    first_made: Duration,
    times: u32,
}

/// Real time is passed in as a value, counted from any fixed start.
#[derive(Default)]
pub(super) struct UnhookedWatch {
    has_met_a_hook: bool,
    /// When the latest call was made, if it was a read.
    last_read: Option<Duration>,
    /// The reads since the last sleep or write, by digest.
    reads: HashMap<u64, RepeatedRead>,
    has_seen_a_real_loop: bool,
}

impl UnhookedWatch {
    pub(super) fn note_sleep(&mut self) {
        self.has_met_a_hook = true;
        self.reads.clear();
    }

    pub(super) fn note_call(&mut self, request: &Request, real_now: Duration) {
        let Some(operation) = request.operation else {
            return;
        };
        self.has_met_a_hook |= request.client != ClientKind::Unhooked;
        if !operation.is_read() {
            self.last_read = None;
            self.reads.clear();
            return;
        }
        if self.reads.len() >= MAX_READS {
            self.reads.clear();
        }
        self.last_read = Some(real_now);
        let key = digest(&[operation.name().as_bytes(), request.body]);
        let read = self.reads.entry(key).or_insert(RepeatedRead {
            first_made: real_now,
            times: 0,
        });
        read.times = read.times.saturating_add(1);
        if read.times >= READS_IN_A_LOOP && real_now - read.first_made >= WAITING_AFTER {
            self.has_seen_a_real_loop = true;
        }
    }

    /// Returns how long it is until the user should be told, if nothing else happens first.
    ///
    /// Silence after a read may be real work, so it counts only if no hook has ever spoken.
    pub(super) fn time_to_warning(&self, real_now: Duration) -> Option<Duration> {
        if self.has_seen_a_real_loop {
            Some(Duration::ZERO)
        } else if self.has_met_a_hook {
            None
        } else {
            Some((self.last_read? + WAITING_AFTER).saturating_sub(real_now))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const HOOKED: ClientKind = ClientKind::Hooked { thread: 0 };

    fn read(watch: &mut UnhookedWatch, client: ClientKind, second: u32) {
        let target = "ElasticMapReduce.DescribeCluster";
        let mut request = Request::new(|name| (name == "x-amz-target").then_some(target), b"{}");
        request.client = client;
        watch.note_call(&request, SECOND * second);
    }

    #[test]
    fn silence_after_a_read_counts_only_without_a_hook() {
        let mut watch = UnhookedWatch::default();
        assert_eq!(watch.time_to_warning(SECOND), None);
        read(&mut watch, ClientKind::Unhooked, 1);
        assert_eq!(watch.time_to_warning(SECOND), Some(WAITING_AFTER));
        read(&mut watch, HOOKED, 1);
        assert_eq!(watch.time_to_warning(SECOND), None);
    }

    #[test]
    fn a_slow_loop_counts_unless_its_sleeps_reach_the_clock() {
        let mut hooked = UnhookedWatch::default();
        let mut blocking = UnhookedWatch::default();
        for second in 0..3 {
            read(&mut hooked, HOOKED, second);
            hooked.note_sleep();
            assert_eq!(blocking.time_to_warning(SECOND * second), None);
            read(&mut blocking, HOOKED, second);
        }
        assert_eq!(hooked.time_to_warning(SECOND * 9), None);
        assert_eq!(blocking.time_to_warning(SECOND * 2), Some(Duration::ZERO));
    }
}
