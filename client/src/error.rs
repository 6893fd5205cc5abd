//! Why the reconciler stops.

use emr_sim_document::Span;

/// Why the reconciler stopped. Running it again is always safe.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// EMR refused a call.
    #[error("{operation} was refused: {code}: {message}")]
    Refused {
        /// The operation's name, such as `RunJobFlow`.
        operation: &'static str,
        /// The type of EMR's error, such as `ValidationException`.
        code: String,
        /// EMR's message.
        message: String,
    },
    /// A call kept failing without a clear answer, so it may or may not have taken effect.
    #[error("{operation} got no answer: {cause}")]
    Unanswered {
        /// The operation's name.
        operation: &'static str,
        /// The last status or network error.
        cause: String,
    },
    /// A cluster, group, fleet or policy failed.
    #[error("{what} is {state}: {reason}")]
    Failed {
        /// What failed, with its id.
        what: String,
        /// The state that it is in.
        state: String,
        /// The reason that EMR gives.
        reason: String,
    },
    /// The command's timeout passed.
    #[error("timed out after {after}, waiting for {waiting_for}")]
    TimedOut {
        /// The timeout.
        after: Span,
        /// What the reconciler was last waiting for.
        waiting_for: String,
    },
    /// It is not clear which cluster is the spec's.
    #[error(
        "cannot tell which cluster is `{name}`, so the run has stopped: {}. End the wrong one, or \
         take its `{}` tag off",
        .clusters.join(", "),
        crate::OWNER_TAG
    )]
    Ambiguous {
        /// The spec's name.
        name: String,
        /// A description of each cluster that could be meant.
        clusters: Vec<String>,
    },
    /// The spec pins an account or a region, and the calls are not known to go there.
    #[error(
        "the spec is for the {field} {pinned}, and this run's is {}. Nothing was changed",
        .actual.as_deref().unwrap_or("not known")
    )]
    WrongDestination {
        /// `account` or `region`.
        field: &'static str,
        /// What the spec says.
        pinned: String,
        /// Where the calls go, if that is known.
        actual: Option<String>,
    },
    /// The environment variable of this name is one of the spec's secrets, and is not set.
    #[error("the spec needs the secret {0}, and that environment variable is not set")]
    MissingSecret(String),
    /// The spec, or the cluster's protection, forbids what would be needed.
    #[error("{0}")]
    Forbidden(String),
    /// EMR accepted the write that the text describes, but reads never showed it.
    #[error("tried to {0}, but the cluster does not show it")]
    NoEffect(String),
    /// The cluster changed after the plan was made. The text says what would now be needed.
    #[error(
        "something has changed since the plan was made, and going on would {0}. That was not in \
         the plan, so the run has stopped; run it again to see the new plan"
    )]
    NotApproved(String),
}

impl Error {
    /// For the error of a plan, returns whether it came before the cluster could be compared with
    /// its spec. Any other such error says that the two differ in a way that cannot be mended.
    pub fn could_not_look(&self) -> bool {
        !matches!(self, Self::Ambiguous { .. } | Self::Forbidden(_))
    }
}

/// EMR tells some refusals apart only by their words.
impl Error {
    pub(crate) fn says_cluster_is_unknown(&self) -> bool {
        let names_for_id = ["Cluster id", "clusterId", "Job flow id", "jobFlowId"];
        self.is_refusal_with(&names_for_id) && self.is_refusal_with(&["is not valid"])
    }

    /// DescribeCluster is always the first read of a cluster. So a later read that does not know the
    /// cluster is stale.
    pub(crate) fn is_stale_read(&self) -> bool {
        let is_first_read = matches!(
            self,
            Self::Refused {
                operation: "DescribeCluster",
                ..
            }
        );
        self.says_cluster_is_unknown() && !is_first_read
    }

    pub(crate) fn is_invalid_request(&self) -> bool {
        self.has_code("InvalidRequestException") || self.has_code("ValidationException")
    }

    pub(crate) fn is_access_denied(&self) -> bool {
        self.has_code("AccessDeniedException") || self.has_code("AccessDenied")
    }

    pub(crate) fn is_unauthorized(&self) -> bool {
        self.is_access_denied() || self.has_code("ExpiredTokenException")
    }

    /// The caller may not make the read, or the region does not have it.
    pub(crate) fn says_read_is_unavailable(&self) -> bool {
        self.is_access_denied() || self.has_code("UnknownOperationException")
    }

    /// Turns the result of a read that a run can do without into `None`, if it is unavailable.
    pub(crate) fn if_allowed<T>(result: Result<T, Self>) -> Result<Option<T>, Self> {
        match result {
            Err(error) if error.says_read_is_unavailable() => Ok(None),
            result => result.map(Some),
        }
    }

    fn has_code(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code == wanted)
    }

    pub(crate) fn says_cluster_is_gone(&self) -> bool {
        self.is_refusal_with(&[
            "may not be modified",
            "when the cluster is running or waiting",
            "on terminated clusters",
        ])
    }

    pub(crate) fn says_profile_is_unusable(&self) -> bool {
        self.is_refusal_with(&[
            "Invalid InstanceProfile",
            "Failed to authorize instance profile",
        ])
    }

    fn is_refusal_with(&self, phrases: &[&str]) -> bool {
        let Self::Refused { message, .. } = self else {
            return false;
        };
        phrases.iter().any(|phrase| message.contains(phrase))
    }
}
