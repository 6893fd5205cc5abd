//! Limits that several modules enforce. `docs/limits.md` lists them for users.

pub(crate) mod size;

/// The most instances in one group or fleet, which is AWS's quota.
pub(crate) const MAX_INSTANCES_IN_SET: u32 = 2000;

/// The most instances in a fleet that has an allocation strategy, from emr-7.7.0 on.
pub(crate) const MAX_INSTANCES_WITH_STRATEGY: u32 = 4000;

/// The most task groups in one cluster, drained ones included.
pub(crate) const MAX_TASK_GROUPS: usize = 48;

/// The largest body of a request, to EMR or to the control API.
pub const MAX_BODY_BYTES: usize = 8 * 1024 * 1024;

/// The most faults and events that one account may have waiting.
pub(crate) const MAX_WAITING: usize = 10_000;

/// An account remembers this many events that had no effect, and as many parts of earlier worlds.
pub(crate) const MAX_UNUSED_KEPT: usize = 100;

/// The longest text of an event or of a `launches` entry. Every cluster that it reaches keeps it.
pub(crate) const MAX_MESSAGE_BYTES: usize = 16 * 1024;

/// The most accounts, and also the most pairs of account and region.
pub(crate) const MAX_SCOPES: usize = 10_000;
pub(crate) const MAX_CLUSTERS: usize = 100_000;
pub(crate) const MAX_INSTANCES: u64 = 1_000_000;

/// The most memory, by estimate, that accepted requests, worlds, faults and events may keep.
const MAX_KEPT_BYTES: usize = 1 << 30;

// These are the words in which a refusal names each of those four limits.
pub(crate) const SCOPES_LIMIT: &str =
    "10,000 pairs of account and region; reset those that are done with";
pub(crate) const CLUSTERS_LIMIT: &str = "100,000 clusters in all; reset an account";
pub(crate) const INSTANCES_LIMIT: &str = "1,000,000 instances in all; reset an account";
pub(crate) const KEPT_BYTES_LIMIT: &str =
    "1 GiB of requests, worlds, faults and events in all; reset an account";

/// How much an account holds, or all together, of what the simulator limits.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ResourceCounts {
    pub(crate) regions: usize,
    pub(crate) clusters: usize,
    pub(crate) instances: u64,
    pub(crate) kept_bytes: usize,
}

impl ResourceCounts {
    /// Updates a total when one account's share goes from `old` to `new`.
    pub(crate) fn replace(&mut self, old: Self, new: Self) {
        self.regions = self.regions - old.regions + new.regions;
        self.clusters = self.clusters - old.clusters + new.clusters;
        self.instances = self.instances - old.instances + new.instances;
        self.kept_bytes = self.kept_bytes - old.kept_bytes + new.kept_bytes;
    }

    pub(crate) fn has_room_for_bytes(self, bytes: usize) -> bool {
        bytes == 0 || self.kept_bytes.saturating_add(bytes) <= MAX_KEPT_BYTES
    }

    /// Adds to a total. The error names the limit that this would pass.
    pub(crate) fn plus(mut self, more: Self) -> Result<Self, &'static str> {
        let has_room_for_bytes = self.has_room_for_bytes(more.kept_bytes);
        self.replace(Self::default(), more);
        if more.regions > 0 && self.regions > MAX_SCOPES {
            Err(SCOPES_LIMIT)
        } else if more.clusters > 0 && self.clusters > MAX_CLUSTERS {
            Err(CLUSTERS_LIMIT)
        } else if more.instances > 0 && self.instances > MAX_INSTANCES {
            Err(INSTANCES_LIMIT)
        } else if !has_room_for_bytes {
            Err(KEPT_BYTES_LIMIT)
        } else {
            Ok(self)
        }
    }
}
