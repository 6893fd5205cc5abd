//! Reads the files that people write for emr-sim: scenarios, worlds and cluster specs, in YAML or
//! JSON.
//!
//! It knows nothing of EMR. It exists so that the simulator and the reconciler, which must not
//! import each other, read files, point at a mistake and mask a secret in the same way. It is
//! internal to emr-sim, and any release may change it.
//!
//! ```
//! use emr_sim_document::Source;
//!
//! #[derive(Debug, serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! struct Group { count: u32 }
//!
//! let error = Source::new("group.yaml", "cuont: 2").parse::<Group>().unwrap_err();
//! assert_eq!(error.message(), "unknown key `cuont`; did you mean `count`?");
//! assert_eq!(error.line(), Some(1));
//! ```

mod error;
pub mod json;
mod locate;
mod mistake;
mod parser;
mod quoted;
pub mod secrets;
mod source;
mod span;
mod suggest;
pub mod text;

pub use error::Error;
pub use locate::Path;
pub use mistake::{Mistake, require};
pub use source::{Source, as_utf_8, to_yaml};
pub use span::Span;
pub use suggest::unknown;
