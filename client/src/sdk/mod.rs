//! Between a spec and the SDK's types, in both directions.

pub(crate) mod request;
pub(crate) mod response;
