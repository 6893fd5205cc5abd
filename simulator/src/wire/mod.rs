//! EMR's API model as Rust: its operations, the types of their inputs and outputs, and the
//! constraints on inputs. The types and constraints are generated, under AWS's own names.

mod operation;
pub(crate) mod shape;
pub(crate) mod untyped;
#[rustfmt::skip]
#[path = "generated/shapes.rs"]
mod shapes;
#[rustfmt::skip]
#[allow(dead_code, clippy::enum_variant_names, clippy::upper_case_acronyms)]
#[path = "generated/types.rs"]
mod types;

pub use operation::{is_name_of_read, is_of_companion};
pub use shapes::Operation;
pub(crate) use types::*;

/// An enum whose values have names on the wire.
pub(crate) trait Named: Copy + 'static {
    const ALL: &[Self];

    fn name(self) -> &'static str;
}

/// Returns a member's text unless it is missing or empty.
///
/// Clients such as Terraform send `""` for "not set", and EMR takes it so.
pub(crate) fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// Returns the items of a list member. A list that was left out has none.
pub(crate) fn items<T>(list: &Option<Vec<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}
