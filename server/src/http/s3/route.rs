//! What tells one operation of S3 from the others.

/// What a request's host and path name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Account,
    Bucket,
    Object,
}

pub(super) struct Route {
    pub(super) operation: &'static str,
    pub(super) method: &'static str,
    pub(super) target: Target,
    /// The query has at least these.
    pub(super) parameters: &'static [&'static str],
    /// Whether the request has the header `x-amz-copy-source`.
    pub(super) copies: bool,
}
