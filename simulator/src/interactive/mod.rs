//! What people attach to a cluster to work on it. Each shares the cluster's time.

pub(crate) mod notebook;
pub(crate) mod session;
pub(crate) mod ui;
