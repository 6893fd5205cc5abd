//! EMR's JSON protocol: the model's types and constraints, and the way from bytes to a typed
//! request.

mod constraint;
mod decode;
mod operation;
pub(crate) mod page;
mod shape;
#[rustfmt::skip]
#[path = "generated/shapes.rs"]
mod shapes;
#[rustfmt::skip]
#[allow(dead_code, clippy::enum_variant_names, clippy::upper_case_acronyms)]
#[path = "generated/types.rs"]
mod types;

pub(crate) use decode::decode;
pub use shapes::Operation;
pub(crate) use types::*;

/// An enum whose values have names on the wire.
pub(crate) trait Named: Copy + 'static {
    const ALL: &[Self];

    fn name(self) -> &'static str;
}

/// Clients such as Terraform send `""` for "not set", and EMR takes it so.
pub(crate) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// A list that was left out is an empty one.
pub(crate) fn items<T>(list: &Option<Vec<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}
