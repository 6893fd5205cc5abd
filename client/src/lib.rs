//! A reconciler for Amazon EMR: it brings a cluster to its [`Spec`], by the smallest change that
//! EMR allows.
//!
//! It observes, plans, acts, and observes again. It keeps no state: it finds its cluster by a tag.
//! It is an ordinary client of aws-sdk-emr, and knows nothing of the simulator. It has never been
//! run against AWS.
//!
//! What the manual shows of [`Reconciler`] keeps working. The rest is internal to emr-sim.
//!
//! ```
//! use emr_sim_client::Spec;
//!
//! let spec: Spec = "
//! name: etl
//! release_label: emr-7.2.0
//! service_role: EMR_DefaultRole
//! instance_profile: EMR_EC2_DefaultRole
//! master: {instance_type: m5.xlarge}
//! ".parse()?;
//! assert_eq!(spec.name(), "etl");
//! // Then: Reconciler::new(&emr_client).apply(&spec).await
//! # Ok::<(), emr_sim_document::Error>(())
//! ```

mod act;
mod apply;
mod destination;
mod error;
mod import;
mod observe;
mod observed;
mod plan;
mod reconciler;
mod review;
mod run;
mod sdk;
mod spec;
mod step_record;

pub use apply::Reconciled;
pub use error::Error;
pub use import::Import;
pub use plan::Plan;
pub use reconciler::Reconciler;
pub use spec::Spec;

/// The tag by which the reconciler knows its cluster. Its value is the spec's name, with `_` for
/// any symbol that a tag cannot hold.
pub const OWNER_TAG: &str = "emr-sim:cluster";

/// The tag of a cluster that was launched beside the one that it replaces. Its value is that
/// cluster's id.
pub const REPLACES_TAG: &str = "emr-sim:replaces";
