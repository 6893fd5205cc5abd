//! What users of earlier releases rely on: the Rust interface, the rule ids, and stored files.
//!
//! These tests only ever grow. If one stops compiling or passing, the change breaks a user.
//! Items that are hidden from the crates' documentation are no promise, and are left out.

mod client;
mod document;
mod files;
mod harness;
mod simulator;

use std::path::PathBuf;

/// Returns the path of a file that was stored with format version 1.
fn version_1(name: &str) -> PathBuf {
    PathBuf::from("tests/released/version-1").join(name)
}

/// Compiles only if the type has each of the traits.
macro_rules! assert_implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn implements<T: $($bounds)+>() {}
        implements::<$type>();
    }};
}
use assert_implements;
