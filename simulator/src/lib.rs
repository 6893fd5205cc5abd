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

mod account;
mod agenda;
mod api;
mod bootstrap;
mod catalogue;
mod clock;
mod cluster;
mod configuration;
mod copy_on_write;
mod environment;
mod facts;
mod faults;
mod http;
mod id;
mod index;
mod interactive;
pub mod journal;
mod limits;
mod machine;
mod message;
mod nodes;
mod outputs;
mod protocol;
mod public_access;
mod questions;
mod rate_limits;
#[doc(hidden)]
pub mod reference;
mod region;
mod rules;
mod scaling;
mod shared;
mod shared_clock;
mod shell;
mod simulator;
mod size;
mod steps;
mod tags;
mod time;
mod timekeeper;
mod timeline;
mod wire;
mod world;

pub use clock::Clock;
pub use facts::Fact;
pub use http::Server;
pub use id::AccountId;
pub use journal::Journal;
pub use message::{Reply, Request};
pub use rules::{Basis, RefusalCause, Rule};
pub use shared::Shared;
#[doc(hidden)]
pub use shared_clock::{ClockReading, ClockServer};
pub use simulator::{Config, Simulator};
pub use time::Time;
pub use wire::Operation;
pub use world::{Event, EventKind, Fault, FaultKind, Mistake, World};
#[doc(hidden)]
pub use {
    catalogue::is_aws_host,
    outputs::RealStep,
    shell::{Companion, RunStep, Shell, ShellOptions, StepFuture},
    world::{StepResult, Unused, launch_request},
};
