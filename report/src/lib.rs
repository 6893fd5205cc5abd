//! What a run came to. The [`checks`] read the journal, an [`Outcome`] holds their findings and the
//! verdict, and each report renders outcomes: for a terminal, for CI, for programs or for a
//! browser.
//!
//! This crate is internal to emr-sim, and any release may change it.

pub mod checks;
pub mod machine;
mod outcome;
pub mod page;
pub mod text;
pub mod work;

pub use outcome::{Comparison, Failure, GridCell, Outcome, ScenarioPart, Verdict};
