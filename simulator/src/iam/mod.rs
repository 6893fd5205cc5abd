//! IAM's policy language, and how policies combine to allow or deny an access.
//!
//! A simulator knows less than AWS does: it has no caller's address, no image's id, and no tags of
//! a subnet that nobody described. So every test has a third result, *unknown*, and only what is
//! sure denies. That, and saying why, are what the crates for this language do not do.

mod access;
mod condition;
mod entity;
mod explain;
mod judge;
mod pattern;
mod policy;
mod statement;

pub use self::{
    access::TagMap,
    entity::{Entity, Trust},
    policy::Policy,
};
pub(crate) use self::{
    access::{Access, KeyValue, NO_TAGS, Resource, service_names},
    entity::Actor,
    judge::{Denial, Judge},
};

#[cfg(test)]
mod tests;
