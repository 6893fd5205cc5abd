//! Finds a write to a cluster that had ended, which a read beforehand would have avoided.
//!
//! A cluster that ends between a fresh read and the write is no mistake of the client's. A read is
//! fresh if it is recent, and the client has not written to the cluster since.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use emr_sim_simulator::RefusalCause;

use super::{
    Check, Violation,
    evidence::{ClientCall, Evidence, is_gone, shown_states},
};

pub(super) static CHECK: Check = Check {
    id: "write-to-ended-cluster",
    why: "A cluster can end at any time, by itself or from outside, and EMR then refuses every \
          change. Draining the group of an ended cluster left Terraform unable to apply or \
          destroy: https://github.com/hashicorp/terraform-provider-aws/issues/9400",
    advice: "Read the cluster just before changing it, and take TERMINATING and TERMINATED to \
             mean that it and its groups are gone.",
    find,
};

/// A read stays fresh for this long.
const FRESH_FOR: Duration = Duration::from_secs(300);

/// What the client last learnt about a cluster, and from which call.
#[derive(Clone, Copy)]
enum Knowledge<'a> {
    /// This read showed the cluster alive.
    ReadAlive(ClientCall<'a>),
    /// This read showed the cluster ending or ended.
    ReadEnded(ClientCall<'a>),
    /// The client made this write, and has not read the cluster since.
    Wrote(ClientCall<'a>),
}

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Violation<'a>> {
    let mut knowledge = HashMap::new();
    let mut reported = HashSet::new();
    let mut violations = Vec::new();
    for &call in &evidence.calls {
        if !call.call.was_answered() {
            continue;
        }
        learn_from(call, &mut knowledge);
        let Some(cluster) = call.cluster else {
            continue;
        };
        let known = knowledge.get(cluster).copied();
        if let Some(violation) = judge(call, known, evidence)
            && reported.insert((cluster, &call.call.operation))
        {
            violations.push(violation);
        }
    }
    violations
}

/// Notes what a call and its answer told the client about each cluster.
fn learn_from<'a>(call: ClientCall<'a>, knowledge: &mut HashMap<&'a str, Knowledge<'a>>) {
    let mut learn = |cluster: &'a str, learnt: Knowledge<'a>| {
        // A cluster never comes back, so nothing but another such read replaces a read of its end.
        let knew_end = matches!(knowledge.get(cluster), Some(Knowledge::ReadEnded(_)));
        if !knew_end || matches!(learnt, Knowledge::ReadEnded(_)) {
            knowledge.insert(cluster, learnt);
        }
    };
    for shown in shown_states(call.call) {
        // The state of a group or a fleet also tells whether its cluster has ended.
        let cluster = match shown.id.split_once('-') {
            Some(("j", _)) => Some(shown.id),
            Some(("ig" | "if", _)) => call.cluster,
            _ => None,
        };
        match cluster {
            Some(cluster) if is_gone(shown.state) => learn(cluster, Knowledge::ReadEnded(call)),
            Some(cluster) => learn(cluster, Knowledge::ReadAlive(call)),
            None => {}
        }
    }
    if call.is_known_write()
        && let Some(cluster) = call.cluster
    {
        learn(cluster, Knowledge::Wrote(call));
    }
}

/// Returns a violation if the call is a write that an ended cluster refused, and the client could
/// have known.
fn judge<'a>(
    write: ClientCall<'a>,
    known: Option<Knowledge<'a>>,
    evidence: &Evidence<'a>,
) -> Option<Violation<'a>> {
    let cluster = write.cluster?;
    let state = evidence.cluster_state_at(&write)?;
    let is_refused_by_state = matches!(
        write.refusal_cause(),
        Some(RefusalCause::ClusterNotUp | RefusalCause::ClusterEnded)
    );
    if !write.call.is_write() || !is_refused_by_state || !is_gone(state) {
        return None;
    }

    let (mistake, calls) = match known {
        Some(Knowledge::ReadEnded(read)) => ("had read it as ended", vec![read, write]),
        Some(Knowledge::ReadAlive(read)) if write.time.since(read.time) <= FRESH_FOR => {
            return None;
        }
        Some(Knowledge::ReadAlive(read)) => (
            "had not read it for more than five minutes",
            vec![read, write],
        ),
        Some(Knowledge::Wrote(earlier)) => {
            ("had not read it since its last write", vec![earlier, write])
        }
        None if evidence.is_complete => ("had not read it first", vec![write]),
        // The read may be among the entries that the journal has dropped.
        None => return None,
    };
    let message = format!(
        "{} was sent to {cluster}, which was {state}; the client {mistake}",
        write.call.operation
    );
    Some(Violation { message, calls })
}
