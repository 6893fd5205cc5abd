//! A simulated Amazon EMR, as a pure state machine: its rules, its lifecycles, and the things that
//! can go wrong around it. [`Simulator`] says how to drive it.
//!
//! This crate is internal to emr-sim, and any release may change it.

mod agenda;
mod api;
mod catalogue;
mod clock;
mod cluster;
mod engine;
mod iam;
mod id;
pub mod journal;
mod least_policy;
mod limits;
pub mod outputs;
pub mod protocol;
pub mod reference;
mod region;
mod rules;
mod time;
mod wire;
mod world;

pub use catalogue::{aws_domains, is_aws_host};
pub use clock::{Arrival, ClientKind, Clock, CommonTime};
pub use cluster::{context::StepRunner, nodes::is_cluster_host};
pub use engine::{
    Activity, CompanionFault, Config, Control, ForwardedCall, History, Input, Occasion, S3Change,
    SetupChange, Simulator, WorkflowId, WorkflowReport,
};
pub use iam::{Entity, Policy, TagMap, Trust};
pub use id::{AccountId, ClusterId, Scope, StepId, digest};
pub use journal::Journal;
pub use least_policy::LeastPolicy;
pub use limits::MAX_BODY_BYTES;
pub use protocol::{
    Principal,
    message::{DEFAULT_REGION, Reply, Request, Service},
};
pub use rules::{Basis, RefusalCause, Rule};
pub use time::Time;
pub use wire::{
    Operation, is_name_of_read, is_of_companion,
    untyped::{error_code, error_in, named_clusters},
};
pub use world::{
    Command, DEFAULT_STALENESS, Event, EventKind, Fault, FaultKind, IngressRule, Ports,
    SecurityGroup, StepResult, Subnet, Unused, Vpc, World, bucket_in, check_operation_name, facts,
    launch_request, s3_path,
};
