//! Scripts against a simulated Amazon EMR. For a Rust test, one line gives a simulator and a real
//! SDK client wired to it, with no socket:
//!
//! ```
//! # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
//! let emr = emr_sim_scenarios::TestEmr::new();
//!
//! let refusal = emr.client().describe_cluster().cluster_id("j-1").send().await.unwrap_err();
//! assert!(refusal.into_service_error().is_invalid_request_exception());
//! assert_eq!(emr.findings(), []);
//! # });
//! ```
//!
//! What the manual shows of [`TestEmr`] keeps working. The modules are internal to emr-sim, and any
//! release may change them.

pub mod explore;
pub mod format;
pub mod generate;
pub mod run;
mod sdk;
mod trial;

pub use aws_sdk_emr;
pub use emr_sim_report::checks::Finding;
pub use emr_sim_simulator::{
    AccountId, Clock, Config, Event, EventKind, Fault, FaultKind, Journal, Operation, Time, World,
    journal::Call,
};
pub use sdk::{StartedStep, TestEmr};
