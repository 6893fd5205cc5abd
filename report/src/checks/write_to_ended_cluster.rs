//! Finds a write to a cluster that had ended, which a read beforehand would have avoided.
//!
//! A cluster that ends between a fresh read and the write is no mistake of the client's. A read is
//! fresh if it is recent, and the client has not written to the cluster since. A trial ends a
//! cluster at the worst moment, so there the client is blamed only for an end that it has read.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use emr_sim_simulator::{RefusalCause, Time};

use super::{
    Check, Violation, Watcher,
    call::{CallRef, ClientCall},
    evidence::{Evidence, Forecast, is_gone},
};

pub(super) const CHECK: Check = Check {
    id: "write-to-ended-cluster",
    why: "A cluster can end at any time, by itself or from outside, and EMR then refuses every \
          change. Draining the group of an ended cluster left Terraform unable to apply or \
          destroy: https://github.com/hashicorp/terraform-provider-aws/issues/9400",
    advice: "Read the cluster just before changing it, and take TERMINATING and TERMINATED to \
             mean that it and its groups are gone.",
    depends_on_exit: false,
    start: || Box::new(Writes::default()),
};

/// A read stays fresh for this long.
const FRESH_FOR: Duration = Duration::from_secs(300);

#[derive(Default)]
struct Writes {
    /// What the client last learnt about each cluster, by id.
    knowledge: HashMap<String, Knowledge>,
    /// Each operation is reported once for each cluster.
    reported: HashSet<(String, String)>,
    violations: Vec<Violation>,
}

enum Knowledge {
    /// This read showed the cluster alive, at this time.
    ReadAlive(CallRef, Time),
    /// This read showed the cluster ending or ended.
    ReadEnded(CallRef),
    /// The client made this write, and has not read the cluster since.
    Wrote(CallRef),
}

impl Watcher for Writes {
    fn see_call(&mut self, call: &ClientCall, evidence: &Evidence) {
        if !call.call.was_answered() {
            return;
        }
        self.learn_from(call);
        if let Some(cluster) = call.cluster
            && let Some(violation) = self.judge(call, cluster, evidence)
            && self
                .reported
                .insert((cluster.to_owned(), call.call.operation.clone()))
        {
            self.violations.push(violation);
        }
    }

    fn violations(&self, _: &Forecast) -> Vec<Violation> {
        self.violations.clone()
    }

    fn size(&self) -> usize {
        self.knowledge.len() + self.violations.len()
    }
}

impl Writes {
    /// Notes what a call and its answer told the client about each cluster.
    fn learn_from(&mut self, call: &ClientCall) {
        for shown in call.shown() {
            // A group, a fleet or a cancelled step can also tell that its cluster has ended.
            let has_ended_with_cluster = shown.reason().message == "Job terminated";
            let cluster = match shown.id.split_once('-') {
                Some(("j", _)) => Some(shown.id.as_str()),
                Some(("ig" | "if", _)) => call.cluster,
                Some(("s", _)) if has_ended_with_cluster => call.cluster,
                _ => None,
            };
            let Some(cluster) = cluster else { continue };
            if is_gone(shown.state()) || has_ended_with_cluster {
                self.learn(cluster, Knowledge::ReadEnded(call.reference()));
            } else {
                self.learn(cluster, Knowledge::ReadAlive(call.reference(), call.time));
            }
        }
        if call.is_known_write()
            && let Some(cluster) = call.cluster
        {
            self.learn(cluster, Knowledge::Wrote(call.reference()));
        }
    }

    fn learn(&mut self, cluster: &str, learnt: Knowledge) {
        let Some(known) = self.knowledge.get_mut(cluster) else {
            self.knowledge.insert(cluster.to_owned(), learnt);
            return;
        };
        // A cluster never comes back, so nothing but another such read replaces a read of its end.
        if !matches!(known, Knowledge::ReadEnded(_)) || matches!(learnt, Knowledge::ReadEnded(_)) {
            *known = learnt;
        }
    }

    /// Returns a violation if the call is a write that an ended cluster refused, and the client
    /// could have known.
    fn judge(&self, write: &ClientCall, cluster: &str, evidence: &Evidence) -> Option<Violation> {
        let is_refused_by_state = matches!(
            write.refusal_cause(),
            Some(RefusalCause::ClusterNotUp | RefusalCause::ClusterEnded)
        );
        if !write.is_write || !is_refused_by_state {
            return None;
        }
        let state = evidence.end_state_of(Some(cluster))?;

        let (mistake, earlier) = match self.knowledge.get(cluster) {
            Some(Knowledge::ReadEnded(read)) => ("had read it as ended", Some(read)),
            _ if evidence.is_disturbed => return None,
            Some(Knowledge::ReadAlive(_, time)) if write.time.since(*time) <= FRESH_FOR => {
                return None;
            }
            Some(Knowledge::ReadAlive(read, _)) => {
                ("had not read it for more than five minutes", Some(read))
            }
            Some(Knowledge::Wrote(earlier)) => {
                ("had not read it since its last write", Some(earlier))
            }
            None => ("had not read it first", None),
        };
        let mut calls = Vec::from_iter(earlier.cloned());
        calls.push(write.reference());
        let message = format!(
            "{} was sent to {cluster}, which was {state}; the client {mistake}",
            write.call.operation
        );
        Some(Violation { message, calls })
    }
}
