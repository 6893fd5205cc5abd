//! Limits that several modules enforce. `docs/limits.md` lists them for users.

/// The most instances in one group or fleet, which is AWS's quota.
pub(crate) const MAX_INSTANCES_IN_SET: u32 = 2000;

/// The most instances in a fleet that has an allocation strategy, from emr-7.7.0 on.
pub(crate) const MAX_INSTANCES_WITH_STRATEGY: u32 = 4000;

/// The most task groups in one cluster, drained ones included.
pub(crate) const MAX_TASK_GROUPS: usize = 48;

/// The largest body of a request, to EMR or to the control API.
pub(crate) const MAX_BODY_BYTES: usize = 8 * 1024 * 1024;
