//! What the core would like to know from the companion.
//!
//! A file counts as it is when its step starts. It is asked about when the step is added, and
//! again when a client writes to it. One that is missing may also be uploaded straight to the
//! companion, so it is asked about whenever its step may be about to start.
//!
//! Roles and networks are asked about at each write that needs them, and again when a client
//! changes IAM or EC2 while a cluster may still need them. A read asks only about a caller whose
//! policies are not known, or would refuse it. So a poll asks nothing.

use std::{collections::BTreeSet, time::Duration};

use serde_json::Value;

use super::{
    Simulator,
    questions::{self, Gathered},
};
use crate::{
    api::access::{self, Caller},
    cluster::Cluster,
    id::{AccountId, Scope},
    journal::JournalReader,
    protocol::{Principal, message::Request},
    region::Region,
    wire::Operation,
    world::{
        World, bucket_in,
        facts::{Fact, Question, Subject},
        s3_path,
    },
};

/// Time goes on between a question and its use, so what is due this soon counts as due.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

/// Each question comes with the account and region that would like to know.
type Questions = Vec<(Scope, Question)>;

/// What is about to happen, or has just happened.
pub enum Occasion<'a> {
    /// This request is about to be handled.
    Request(&'a Request<'a>),
    /// The outputs are about to be polled, which runs the timers that are due.
    Outputs,
    /// A client has written to the companion's S3.
    S3Change(&'a S3Change),
    /// A client has written to the companion's IAM or EC2.
    SetupChange(SetupChange),
    /// The companion has just said this to an account and a region.
    Fact(&'a Scope, &'a Fact),
}

/// What a client may have changed in one account of the companion, outside S3.
#[derive(Clone, Copy)]
pub struct SetupChange {
    pub(super) account: AccountId,
    pub(super) of_roles: bool,
    pub(super) of_network: bool,
}

/// What a client may have changed in the companion's S3. An object is given as `bucket/key`.
pub enum S3Change {
    /// This object may have been written.
    Upload(String),
    /// These objects may have gone.
    Removal(BTreeSet<String>),
    /// The bucket of this name may have come or gone, or anything in it.
    Bucket(String),
}

impl<R: JournalReader> Simulator<R> {
    /// Returns what the simulator would like to know from the companion, and for whom.
    pub fn questions(&self, occasion: Occasion) -> Vec<(Scope, Question)> {
        match occasion {
            Occasion::Request(request) => self.questions_for(request),
            Occasion::Outputs => self.questions_for_timers(),
            Occasion::S3Change(change) => self.questions_after(change),
            Occasion::SetupChange(change) => self.questions_after_setup(change),
            Occasion::Fact(scope, fact) => {
                in_scope(scope, fact.next_question(self.world_of(scope.account)))
            }
        }
    }

    fn questions_for(&self, request: &Request) -> Questions {
        let Some(operation) = request.operation else {
            return Vec::new();
        };
        let caller = self.caller_of(request);
        let world = self.world_of(caller.account);
        let account = self.accounts.get(&caller.account);
        let region = account.and_then(|account| account.regions.get(request.region));
        let mut all = match region {
            Some(region) if operation.is_read() && self.time.clock.jumps_for_reads() => {
                before_poll(request, region, world, self.time.is_shared())
            }
            _ => Vec::new(),
        };
        // The answers would only take more room, and a write will be refused.
        if !self.counts.has_room_for_bytes(1) {
            return all;
        }

        let mut gathered = Gathered::new(world);
        let body = || serde_json::from_slice(request.body).unwrap_or_default();
        if !operation.is_read() {
            gathered.add_caller(&caller);
            gather_for_write(&mut gathered, operation, &body(), region);
        } else if region.is_none_or(|region| self.doubts(&caller, operation, body, region)) {
            gathered.add_caller(&caller);
        }
        let scope = || Scope {
            account: caller.account,
            region: request.region.into(),
        };
        all.extend(
            gathered
                .into_questions()
                .map(|question| (scope(), question)),
        );
        all
    }

    /// Returns whether a read needs its caller's policies afresh. A test may have mended them
    /// straight in the companion, so nothing is refused on old facts.
    fn doubts(
        &self,
        caller: &Principal,
        operation: Operation,
        body: impl Fn() -> Value,
        region: &Region,
    ) -> bool {
        let world = self.world_of(caller.account);
        questions::about_caller(caller, world).is_some_and(|question| {
            let known = Caller::new(caller, region, world, self.now(caller.account));
            !region.common.facts.is_up_to_date(&question)
                || known.authorize(operation, &body()).is_err()
        })
    }

    /// Returns the questions about what clusters have yet to use. Terraform, for one, may attach a
    /// policy or add a route just after the launch that needs it.
    fn questions_after_setup(&self, change: SetupChange) -> Questions {
        let account = self.accounts.get(&change.account);
        let mut all = Vec::new();
        for region in account.iter().flat_map(|account| account.regions.values()) {
            let mut gathered = Gathered::new(self.world_of(change.account));
            for cluster in working_clusters(region) {
                if change.of_roles {
                    gathered.add_service_roles(cluster);
                    gathered.add_node_roles(cluster);
                }
                if change.of_network && cluster.ready().is_none() {
                    gathered.add_network(cluster);
                }
            }
            all.extend(in_scope(&region.scope, gathered.into_questions()));
        }
        all
    }

    /// Returns the questions about the missing objects that the timers which are due may need.
    fn questions_for_timers(&self) -> Questions {
        let mut all = Vec::new();
        for id in self.agenda.due_by(self.time.now() + TIME_TO_ANSWER) {
            let account = &self.accounts[&id];
            let soon = self.now(id) + TIME_TO_ANSWER;
            let regions = account.regions.values();
            for region in regions.filter(|region| region.common.facts.has_missing_object()) {
                let needed = region.clusters.due_by(soon).flat_map(|due| {
                    let cluster = &region.clusters[due.cluster];
                    let step_count = cluster.steps.most_starts_in(soon.since(due.time));
                    cluster.objects_still_needed(step_count)
                });
                all.extend(ask_about_missing(needed, region, &account.active.world));
            }
        }
        all
    }

    /// Returns the questions whose answers a change in S3 may have changed. All accounts share S3's
    /// names.
    fn questions_after(&self, change: &S3Change) -> Questions {
        let mut all = Vec::new();
        for account in self.accounts.values() {
            let world = &account.active.world;
            for region in account.regions.values() {
                all.extend(match change {
                    S3Change::Upload(path) => {
                        ask_about_missing(object_and_folders(path), region, world)
                    }
                    S3Change::Removal(paths) => {
                        ask_about_needed(|path| paths.contains(path), region, world)
                    }
                    S3Change::Bucket(name) => {
                        let is_in_bucket = |path: &str| bucket_in(path) == name;
                        let mut questions = ask_about_needed(is_in_bucket, region, world);
                        questions.extend(ask_about_policy(name, region, world));
                        questions
                    }
                });
            }
        }
        all
    }
}

fn in_scope(scope: &Scope, questions: impl IntoIterator<Item = Question>) -> Questions {
    let questions = questions.into_iter();
    questions
        .map(|question| (scope.clone(), question))
        .collect()
}

fn working_clusters(region: &Region) -> impl Iterator<Item = &Cluster> {
    let live = region.clusters.live().map(|index| &region.clusters[index]);
    live.filter(|cluster| cluster.has_work() || cluster.ready().is_none())
}

/// Gathers what a write names, and the roles of its cluster that it will put to use.
fn gather_for_write(
    gathered: &mut Gathered,
    operation: Operation,
    body: &Value,
    region: Option<&Region>,
) {
    use Operation::*;
    gathered.add_request(body);
    let clusters = region.map(|region| access::clusters_of(body, region));
    for cluster in clusters.into_iter().flatten() {
        match operation {
            AddJobFlowSteps => {
                gathered.add_node_roles(cluster);
                gathered.add_logs(cluster);
            }
            AddInstanceFleet
            | AddInstanceGroups
            | ModifyInstanceFleet
            | ModifyInstanceGroups
            | PutAutoScalingPolicy
            | PutManagedScalingPolicy => gathered.add_service_roles(cluster),
            _ => {}
        }
    }
}

/// Asks about a bucket's policy, if a cluster has yet to use that bucket.
fn ask_about_policy(bucket: &str, region: &Region, world: &World) -> Questions {
    let mut gathered = Gathered::new(world);
    working_clusters(region).for_each(|cluster| gathered.add_buckets(cluster));
    let questions = gathered.into_questions();
    in_scope(
        &region.scope,
        questions.filter(|question| question.name == bucket),
    )
}

/// Returns the questions about the missing objects that a read may take its cluster past. If time
/// is shared, it takes the other clusters with it.
fn before_poll(request: &Request, region: &Region, world: &World, is_shared: bool) -> Questions {
    if !region.common.facts.has_missing_object() {
        return Vec::new();
    }
    let body: Value = serde_json::from_slice(request.body).unwrap_or_default();
    let id = body["ClusterId"].as_str().unwrap_or_default();
    let Some(polled) = region.clusters.find(id) else {
        return Vec::new();
    };
    let cluster = &region.clusters[polled];
    let step_count = most_starts_for_poll(request.operation, &body, cluster);
    let mut needed = cluster.objects_still_needed(step_count);
    if is_shared {
        for other in region.clusters.live().filter(|&index| index != polled) {
            needed.extend(region.clusters[other].objects_still_needed(usize::MAX));
        }
    }
    ask_about_missing(needed, region, world)
}

/// Returns the most steps that can start before a read shows a change.
fn most_starts_for_poll(operation: Option<Operation>, body: &Value, cluster: &Cluster) -> usize {
    let at_once = usize::from(cluster.steps.concurrency());
    match operation {
        _ if cluster.is_held() => 0,
        Some(Operation::ListSteps) if body["StepIds"].get(0).is_none() => at_once,
        Some(Operation::DescribeStep) => {
            let mut pending = cluster.steps.pending();
            let earlier = pending.position(|step| body["StepId"] == step.id().to_string());
            // The other slots can take any number of steps while this one runs.
            match at_once {
                1 => earlier.map_or(0, |earlier| earlier + 1),
                _ => usize::MAX,
            }
        }
        _ => usize::MAX,
    }
}

/// Returns the URL of the object at `bucket/key`, and that of each folder above it.
fn object_and_folders(path: &str) -> impl Iterator<Item = String> {
    let ends = path.match_indices('/').skip(1).map(|(end, _)| end);
    ends.chain([path.len()])
        .map(|end| format!("s3://{}", &path[..end]))
}

/// Asks about those of `urls` that were missing.
fn ask_about_missing(
    urls: impl IntoIterator<Item = String>,
    region: &Region,
    world: &World,
) -> Questions {
    let facts = &region.common.facts;
    let urls = urls.into_iter();
    let missing = urls.filter(|url| facts.says_missing(Subject::S3Object, url));
    ask_about(missing, region, world)
}

/// Asks about each object that is still needed, and whose `bucket/key` passes `is_chosen`.
fn ask_about_needed(is_chosen: impl Fn(&str) -> bool, region: &Region, world: &World) -> Questions {
    let live = region.clusters.live();
    let needed = live.flat_map(|index| region.clusters[index].objects_still_needed(usize::MAX));
    let chosen = needed.filter(|url| s3_path(url).is_some_and(&is_chosen));
    ask_about(chosen, region, world)
}

fn ask_about(urls: impl Iterator<Item = String>, region: &Region, world: &World) -> Questions {
    let questions = urls.filter_map(|url| questions::about_object(&url, world));
    in_scope(&region.scope, BTreeSet::from_iter(questions))
}
