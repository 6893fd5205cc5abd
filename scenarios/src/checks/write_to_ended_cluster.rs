//! A cluster that ends between a fresh read and the write is no mistake. A read is fresh if it is
//! the client's last word on the cluster: no write since, and not long ago.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use emr_sim_simulator::{RefusalCause, Rule};

use super::{Check, Evidence, Made, Slip, evidence::is_gone, shown_states};

pub(super) static CHECK: Check = Check {
    id: "write-to-ended-cluster",
    why: "A cluster can end at any time, by itself or from outside, and EMR then refuses every change. Draining the \
          group of an ended cluster left Terraform unable to apply or destroy: \
          https://github.com/hashicorp/terraform-provider-aws/issues/9400",
    advice: "Read the cluster just before changing it, and take TERMINATING and TERMINATED to mean that it and its groups are gone.",
    find,
};

const FRESH_FOR: Duration = Duration::from_secs(300);

enum Belief<'a> {
    Alive(Made<'a>),
    Ended(Made<'a>),
    /// It has written since it last looked.
    Unchecked(Made<'a>),
}

fn find<'a>(evidence: &Evidence<'a>) -> Vec<Slip<'a>> {
    let (mut beliefs, mut reported, mut slips) =
        (HashMap::<&str, Belief>::new(), HashSet::new(), Vec::new());
    for &made in evidence
        .calls
        .iter()
        .filter(|made| made.call.was_answered())
    {
        for (id, state) in shown_states(made.call) {
            let cluster = if id.starts_with("j-") {
                Some(id)
            } else {
                made.cluster
                    .filter(|_| id.starts_with("ig-") || id.starts_with("if-"))
            };
            if let Some(cluster) = cluster.filter(|cluster| {
                is_gone(state) || !matches!(beliefs.get(cluster), Some(Belief::Ended(_)))
            }) {
                beliefs.insert(
                    cluster,
                    if is_gone(state) {
                        Belief::Ended(made)
                    } else {
                        Belief::Alive(made)
                    },
                );
            }
        }
        let Some(cluster) = made.cluster.filter(|_| made.call.is_write()) else {
            continue;
        };
        if made.call.succeeded() && !matches!(beliefs.get(cluster), Some(Belief::Ended(_))) {
            beliefs.insert(cluster, Belief::Unchecked(made));
        }
        let refused = made.call.rule.as_deref().is_some_and(|rule| {
            matches!(
                Rule::find(rule).map(Rule::cause),
                Some(RefusalCause::ClusterNotUp | RefusalCause::ClusterEnded)
            )
        });
        let Some(state) = evidence
            .state_at(cluster, made.seq)
            .filter(|state| refused && is_gone(state))
        else {
            continue;
        };
        let (how, earlier) = match beliefs.get(cluster) {
            Some(Belief::Ended(read)) => ("had read it as ended", Some(*read)),
            Some(Belief::Alive(read)) if made.time.since(read.time) <= FRESH_FOR => continue,
            Some(Belief::Alive(read)) => {
                ("had not read it for more than five minutes", Some(*read))
            }
            Some(Belief::Unchecked(write)) => {
                ("had not read it since its last write", Some(*write))
            }
            None if evidence.is_complete => ("had not read it first", None),
            None => continue,
        };
        if reported.insert((cluster, &made.call.operation)) {
            let message = format!(
                "{} was sent to {cluster}, which was {state}; the client {how}",
                made.call.operation
            );
            slips.push((message, earlier.into_iter().chain([made]).collect()));
        }
    }
    slips
}
