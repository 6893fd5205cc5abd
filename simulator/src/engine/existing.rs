//! Launches the clusters that a world has from the start, and checks that they can be launched.

use std::collections::BTreeSet;

use emr_sim_document::{Mistake, Path};

use super::account::{Account, ActiveWorld};
use crate::{
    api::{self, Call},
    clock::{Arrival, Clock},
    id::{AccountId, ClusterId, is_plain_name},
    journal::Log,
    limits::{ResourceCounts, size},
    protocol::{self, Principal, message::DEFAULT_REGION},
    region::timekeeper::Timekeeper,
    rules::Refusal,
    time::Time,
    wire::Operation,
    world::{ExistingCluster, LaunchEntries, World, past_limit},
};

impl World {
    /// Finds the first value that cannot work.
    ///
    /// [`World::parse`] does this already. Call it for a world that was deserialised as part of
    /// something else.
    pub fn check(&self) -> Result<(), Mistake> {
        self.check_values()?;
        self.try_clusters().map(drop)
    }

    /// Launches the world's `clusters` in an account that is then thrown away, and returns what
    /// they take up.
    pub(super) fn try_clusters(&self) -> Result<ResourceCounts, Mistake> {
        if self.clusters.is_empty() {
            return Ok(ResourceCounts::default());
        }
        let within_limits = |counts| {
            let total = ResourceCounts::default().plus(counts);
            total.map_err(|limit| past_limit(limit).under("clusters"))
        };
        let regions = BTreeSet::from_iter(self.clusters.iter().map(|cluster| &cluster.region));
        let mut counts = within_limits(ResourceCounts {
            regions: regions.len(),
            clusters: self.clusters.iter().map(ExistingCluster::count).sum(),
            ..ResourceCounts::default()
        })?;

        let start = Time::DEFAULT_START;
        let active = ActiveWorld::new(self.clone(), counts, start);
        let mut account = Account::new(AccountId::default(), 0, active, start);
        for (index, cluster) in self.clusters.iter().enumerate() {
            let path = Path::from("clusters").join(index);
            let region = cluster.region.as_deref().unwrap_or(DEFAULT_REGION);
            if !is_plain_name(region) || !region.contains('-') {
                return Err(Mistake::new(
                    path.join("region"),
                    format!("`{region}` is not a region"),
                ));
            }
            check_id(cluster, &account).map_err(|advice| Mistake::new(path.join("id"), advice))?;
            let path = path.join("launch");
            if let Some(mistake) = Operation::RunJobFlow.unknown_member(&cluster.request()) {
                return Err(mistake.under(path));
            }
            if let Err(refusal) =
                launch_each(&mut account, cluster, region, 0, &mut Log::new(0, ()))
            {
                let message = format!("EMR refuses this launch: {}", refusal.message);
                return Err(Mistake::new(path, message));
            }
        }
        counts.instances = account.counts().instances;
        counts.kept_bytes = account.request_bytes;
        within_limits(counts)
    }
}

/// Checks the id that a cluster has chosen. `account` holds the world's earlier clusters.
fn check_id(cluster: &ExistingCluster, account: &Account) -> Result<(), String> {
    if cluster.id.is_some() && cluster.chosen_id().is_none() {
        return Err(format!(
            "a cluster's id is `j-` and then up to {} digits and capital letters",
            ClusterId::MAX_LENGTH
        ));
    }
    if cluster.id.is_some() && cluster.count() > 1 {
        return Err("an `id` is for one cluster, so it does not go with a `count`".to_owned());
    }
    if is_there_already(cluster, account) {
        return Err("an earlier cluster of the world has this id".to_owned());
    }
    Ok(())
}

fn is_there_already(cluster: &ExistingCluster, account: &Account) -> bool {
    let mut regions = account.regions.values();
    let id = cluster.chosen_id();
    id.is_some_and(|id| regions.any(|region| region.clusters.has(id)))
}

/// Launches the clusters of an account's world, unless that has been done. `home` is the region for
/// those that name none.
///
/// `in_use` is what all accounts hold. If there is no room for every cluster, none is launched, and
/// the error names the limit.
pub(super) fn launch_all(
    account: &mut Account,
    home: &str,
    seed: u64,
    in_use: ResourceCounts,
    log: &mut Log,
) -> Result<(), &'static str> {
    if !account.awaits_existing_clusters {
        return Ok(());
    }
    in_use.plus(account.active.existing)?;
    account.awaits_existing_clusters = false;
    let world = account.active.world.clone();
    let mut oldest_first: Vec<&ExistingCluster> = world.clusters.iter().collect();
    oldest_first.sort_by_key(|cluster| std::cmp::Reverse(cluster.age));
    for cluster in oldest_first {
        if is_there_already(cluster, account) {
            continue;
        }
        let region = cluster.region.as_deref().unwrap_or(home);
        if let Err(refusal) = launch_each(account, cluster, region, seed, log) {
            // The check could not know the region, or what the account holds by now.
            let problem = format!(
                "a cluster of the world was not launched: {}",
                refusal.message
            );
            account.problems.push(problem);
        }
    }
    Ok(())
}

/// Launches the clusters of one entry, until one is refused.
fn launch_each(
    account: &mut Account,
    cluster: &ExistingCluster,
    region: &str,
    seed: u64,
    log: &mut Log,
) -> Result<(), Refusal> {
    (0..cluster.count()).try_for_each(|_| launch(account, cluster, region, seed, log))
}

/// Launches one cluster in the past. Its timers bring it up to the present.
fn launch(
    account: &mut Account,
    cluster: &ExistingCluster,
    region: &str,
    seed: u64,
    log: &mut Log,
) -> Result<(), Refusal> {
    let operation = Operation::RunJobFlow;
    let input = protocol::decode(operation, cluster.request().to_string().as_bytes())?;
    let kept_bytes = size::kept_by(operation, &input);
    let ActiveWorld {
        world,
        since,
        chosen_ids,
        ..
    } = account.active.clone();
    let scheduled_events = account.scheduled_events.clone();
    let caller = Principal::administrator(account.id);
    let region = account.region(region);
    region.reporter.send_no_events_before(since);
    let now = since - cluster.age.0;
    let mut call = Call {
        operation,
        caller: &caller,
        region,
        world: &world,
        world_since: since,
        scheduled_events: &scheduled_events,
        launch_entries: &mut LaunchEntries::default(),
        has_linked_role: &mut true,
        now,
        seed,
        timekeeper: Timekeeper {
            clock: Clock::Manual,
            now,
            world: &world,
            log,
        },
        request_digest: 0,
        arrival: Arrival::default(),
        latest: now,
        fault: None,
        cluster_id: cluster.chosen_id(),
        chosen_ids: &chosen_ids,
        called: None,
    };
    api::perform(&mut call, input)?;
    // The launch is no client's write, so neither a stale read nor the `instant` clock may see it.
    call.region.last_write = None;
    call.region.take_changed_clusters();
    account.request_bytes += kept_bytes;
    Ok(())
}
