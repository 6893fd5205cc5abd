//! A simulated Amazon EMR: its rules, its lifecycles, and the things that can go wrong around it.
//!
//! [`Simulator`] is the core. It does no I/O and reads no clock or global randomness, so the same
//! seed and requests give the same bytes. [`Server`] puts it on a socket. This crate knows nothing
//! of the reconciler or of scenarios.
//!
//! ```
//! use emr_sim_simulator::{Config, Request, Simulator};
//!
//! let mut emr = Simulator::new(Config::default());
//! let target = "ElasticMapReduce.DescribeCluster";
//! let header = |name: &str| (name == "x-amz-target").then_some(target);
//! let reply = emr.handle(&Request::new(header, br#"{"ClusterId": "j-1"}"#));
//! assert_eq!(reply.status, 400);
//! assert_eq!(reply.rule.unwrap().id(), "cluster-unknown");
//! ```

mod agenda;
mod api;
mod catalogue;
mod clock;
mod cluster;
mod engine;
mod http;
mod id;
pub mod journal;
mod limits;
mod outputs;
mod protocol;
#[doc(hidden)]
pub mod reference;
mod region;
mod rules;
mod shared;
mod shared_clock;
mod shell;
mod time;
mod wire;
mod world;

pub use clock::Clock;
pub use engine::{Config, Simulator};
pub use http::Server;
pub use id::AccountId;
pub use journal::Journal;
pub use protocol::message::{Reply, Request};
pub use rules::{Basis, RefusalCause, Rule};
pub use shared::Shared;
#[doc(hidden)]
pub use shared_clock::{ClockReading, ClockServer};
pub use time::Time;
pub use wire::{
    Operation,
    untyped::{error_code, error_in, named_clusters},
};
pub use world::{Event, EventKind, Fault, FaultKind, World, facts::Fact};
#[doc(hidden)]
pub use {
    catalogue::is_aws_host,
    outputs::RealStep,
    shell::{Companion, RunStep, Shell, ShellOptions, StepFuture},
    world::{StepResult, Unused, launch_request},
};
