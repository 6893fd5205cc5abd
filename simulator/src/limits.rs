//! Limits that several modules enforce. `docs/limits.md` lists them for users.

/// The most instances in one group or fleet, which is AWS's quota.
pub(crate) const MAX_INSTANCES_IN_SET: u32 = 2000;

/// The most instances in a fleet that has an allocation strategy, from emr-7.7.0 on.
pub(crate) const MAX_INSTANCES_WITH_STRATEGY: u32 = 4000;

/// The most task groups in one cluster, drained ones included.
pub(crate) const MAX_TASK_GROUPS: usize = 48;

/// The largest body of a request, to EMR or to the control API.
pub(crate) const MAX_BODY_BYTES: usize = 8 * 1024 * 1024;

/// The most memory, by estimate, that accepted requests, worlds, faults and events may keep.
pub(crate) const MAX_KEPT_BYTES: usize = 1 << 30;

/// How a refusal names [`MAX_KEPT_BYTES`].
pub(crate) const KEPT_BYTES_LIMIT: &str =
    "1 GiB of requests, worlds, faults and events in all; reset an account";

/// The most faults and events that one account may have waiting.
pub(crate) const MAX_WAITING: usize = 10_000;

/// The longest text of an event or of a `launches` entry. Every cluster that it reaches keeps it.
pub(crate) const MAX_MESSAGE_BYTES: usize = 16 * 1024;
