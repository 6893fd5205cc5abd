//! What happens to a request before any operation sees it.
//!
//! A request to EMR is decoded and checked against the API model. A request to another service is
//! answered here.

mod constraint;
mod decode;
pub(crate) mod message;
pub(crate) mod other_services;
mod principal;

pub(crate) use decode::decode;
pub use other_services::{companion_failed, form_value, lifetime_of_keys, owner_of_keys, role_in};
pub use principal::Principal;
