use emr_sim_document::Span;

/// Why the reconciler stopped. Running it again is always safe.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{operation} was refused: {code}: {message}")]
    Refused {
        operation: &'static str,
        code: String,
        message: String,
    },
    #[error("{operation} got no answer: {cause}")]
    Unanswered {
        operation: &'static str,
        cause: String,
    },
    /// A cluster, group, fleet or policy failed. The reason is AWS's.
    #[error("{what} is {state}: {reason}")]
    Failed {
        what: String,
        state: String,
        reason: String,
    },
    #[error("timed out after {after}, waiting for {waiting_for}")]
    TimedOut { after: Span, waiting_for: String },
    /// It is not clear which cluster is the spec's.
    #[error("cannot tell which cluster is `{name}`, so nothing was changed: {}. End the wrong one, or take its `{}` tag off", .clusters.join(", "), crate::OWNER_TAG)]
    Ambiguous { name: String, clusters: Vec<String> },
    /// The spec, or the cluster's protection, forbids what would be needed.
    #[error("{0}")]
    Forbidden(String),
    #[error("tried to {0}, but the cluster does not show it")]
    NoEffect(String),
}
