//! What is known about one rule.

use std::fmt::{self, Display};

use crate::wire::{ClusterStateChangeReasonCode, Named};

/// How far a rule can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Someone saw AWS do it.
    Observed,
    /// AWS says that it does it.
    Documented,
    /// It is reasoned from a limit, another service or another mock.
    Inferred,
    /// A source says that AWS does it, in code or a comment, and does not show AWS's answer.
    Reported,
}

impl Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Observed => "observed",
            Self::Documented => "documented",
            Self::Inferred => "inferred",
            Self::Reported => "reported",
        })
    }
}

/// What a refusal depends on, which decides whether the same request can succeed later.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusalCause {
    /// The request is wrong. Time cannot cure that.
    Request,
    /// Something outside the request is in the way for now, such as a rate limit or a quota.
    Temporary,
    /// The cluster is not RUNNING or WAITING. Time cures that if the cluster is still starting.
    ClusterNotUp,
    /// The cluster is ending or has ended. Time cannot cure that.
    ClusterEnded,
}

/// Whose words a rule's message is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wording {
    Aws,
    /// The words are those of the program that a step runs, such as Spark.
    Program,
    /// The words are from another mock or another AWS service.
    Borrowed,
    Ours,
}

/// What the caller sees when a rule applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The call gets a ValidationException.
    Validation,
    /// The call gets an InvalidRequestException.
    InvalidRequest,
    /// The call gets an InvalidRequestException with this `ErrorCode`.
    InvalidRequestWithCode(&'static str),
    /// The call gets an InvalidRequestException from this service behind EMR, which adds its name
    /// to the message.
    RelayedFrom(&'static str),
    /// The call gets an error of this type, with this HTTP status.
    OtherError(&'static str, u16),
    /// The cluster later ends with this reason, and perhaps with a code in `ErrorDetails`.
    EndsCluster(ClusterStateChangeReasonCode, Option<&'static str>),
    /// A part of the cluster later shows the state that the text describes.
    LeavesState(&'static str),
}

/// One thing that EMR refuses, or one way in which it fails.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub(super) name: &'static str,
    pub(super) about: &'static str,
    pub(super) effect: Effect,
    pub(super) cause: RefusalCause,
    pub(super) can_be_disabled: bool,
    pub(super) basis: Basis,
    pub(super) source: &'static str,
    pub(super) wording: Wording,
    pub(super) message: &'static str,
}

impl Rule {
    /// Returns the id by which the journal and the `x-emr-sim-rule` header name the rule.
    pub fn id(&self) -> String {
        self.id_characters().collect()
    }

    pub(crate) fn has_id(&self, id: &str) -> bool {
        self.id_characters().eq(id.chars())
    }

    fn id_characters(&self) -> impl Iterator<Item = char> {
        self.name.chars().map(|character| match character {
            '_' => '-',
            other => other.to_ascii_lowercase(),
        })
    }

    /// Returns a sentence that says when the rule applies.
    pub fn about(&self) -> &'static str {
        self.about.trim_ascii()
    }

    /// Returns whether a world's `disabled_rules` may name the rule.
    pub fn can_be_disabled(&self) -> bool {
        self.can_be_disabled
    }

    /// Returns how far the rule can be trusted.
    pub fn basis(&self) -> Basis {
        self.basis
    }

    /// Returns the address of the evidence for the rule.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// Returns the message, with `{}` for each variable part.
    pub fn message(&self) -> &'static str {
        self.message
    }

    /// Says whose words the message is in.
    pub fn wording(&self) -> &'static str {
        match self.wording {
            Wording::Aws => "AWS's words",
            Wording::Program => "the words of the program that fails",
            Wording::Borrowed => "words from another mock or AWS service",
            Wording::Ours => "our words; AWS's are not known",
        }
    }

    /// Returns the footnote mark that the manual puts after the message.
    pub(crate) fn wording_mark(&self) -> &'static str {
        match self.wording {
            Wording::Aws | Wording::Program => "",
            Wording::Borrowed => " †",
            Wording::Ours => " ‡",
        }
    }

    /// Says what the caller sees: an error, or a later state.
    pub fn outcome(&self) -> String {
        match self.effect {
            Effect::EndsCluster(code, _) => format!("the cluster ends with {}", code.name()),
            Effect::LeavesState(state) => state.to_owned(),
            _ => format!("{} {}", self.http_status(), self.error_type()),
        }
    }

    /// Returns the code of the error, or of the reason with which the cluster ends.
    pub fn code(&self) -> Option<&'static str> {
        match self.effect {
            Effect::EndsCluster(code, _) => Some(code.name()),
            Effect::LeavesState(_) => None,
            _ => Some(self.error_type()),
        }
    }

    /// Returns the code that `ErrorDetails` gives for a cluster that the rule has ended, if any.
    pub fn detail_code(&self) -> Option<&'static str> {
        match self.effect {
            Effect::EndsCluster(_, detail_code) => detail_code,
            _ => None,
        }
    }

    /// Returns whether a world's `launches` can name the rule.
    pub fn ends_cluster(&self) -> bool {
        matches!(self.effect, Effect::EndsCluster(..))
    }

    /// Returns whether the message is known to be the one that is seen on AWS.
    pub fn has_aws_words(&self) -> bool {
        matches!(self.wording, Wording::Aws | Wording::Program)
    }

    /// Returns what a refusal by this rule depends on.
    pub fn cause(&self) -> RefusalCause {
        self.cause
    }

    pub(crate) fn effect(&self) -> Effect {
        self.effect
    }

    /// Returns the `__type` of the error with which a call is refused.
    pub(crate) fn error_type(&self) -> &'static str {
        match self.effect {
            Effect::Validation => "ValidationException",
            Effect::InvalidRequest | Effect::InvalidRequestWithCode(_) | Effect::RelayedFrom(_) => {
                "InvalidRequestException"
            }
            Effect::OtherError(error_type, _) => error_type,
            Effect::EndsCluster(..) | Effect::LeavesState(_) => "InternalServerError",
        }
    }

    pub(crate) fn http_status(&self) -> u16 {
        match self.effect {
            Effect::OtherError(_, status) => status,
            Effect::EndsCluster(..) | Effect::LeavesState(_) => 500,
            _ => 400,
        }
    }
}
