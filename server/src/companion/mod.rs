//! The companion: another local AWS emulator, which serves everything but EMR.

mod client;
pub(crate) mod lookup;
mod moto;
pub(crate) mod s3;
mod source;
mod unsimulated;
pub(crate) mod workflows;
pub(crate) mod writes;
pub(crate) mod xml;

pub use self::source::{CompanionLease, CompanionSource};
pub(crate) use self::{
    client::{Companion, CompanionError},
    unsimulated::{AnsweredCall, Unsimulated},
};
