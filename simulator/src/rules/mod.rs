//! Every way in which a call is refused or a launch fails, each with its evidence.
//!
//! A rule stands once, in the file for its topic. The check, the `x-emr-sim-rule` header, `emr-sim rules` and the
//! docs all use that entry. Its id is the name of its constant, in lower case with hyphens.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::wire::{ClusterStateChangeReasonCode, Named};

/// Declares rules: what it is about, then `NAME: effect, basis(source), whose words "message";`.
macro_rules! rules {
    ($(#[doc = $about:literal] $name:ident: $effect:expr, $basis:ident($source:expr), $words:ident $message:literal;)*) => {
        use super::{Effect::*, *};

        $(pub(crate) static $name: Rule = Rule {
            name: stringify!($name),
            about: $about,
            effect: $effect,
            basis: Basis::$basis,
            source: $source,
            wording: Wording::$words,
            message: $message,
        };)*

        pub(super) static ALL: &[&Rule] = &[$(&$name),*];
    };
}

macro_rules! github {
    ($($path:literal),*) => { concat!("https://github.com/", $($path),*) };
}

/// A check that was verified on AWS.
macro_rules! suite {
    ($check:literal) => {
        github!(
            "aws/aws-emulator-evaluation-suite/blob/4df2823b/behavioral/emr/check_",
            $check,
            ".py"
        )
    };
}

/// Text seen in public code whose repository is not known.
macro_rules! search {
    ($words:literal) => {
        github!("search?type=code&q=%22", $words, "%22")
    };
}

macro_rules! guide {
    ($page:literal) => {
        concat!(
            "https://docs.aws.amazon.com/emr/latest/ManagementGuide/",
            $page,
            ".html"
        )
    };
}

macro_rules! api {
    ($page:literal) => {
        concat!(
            "https://docs.aws.amazon.com/emr/latest/APIReference/API_",
            $page,
            ".html"
        )
    };
}

const MRJOB: &str =
    github!("Yelp/mrjob/blob/091572e87bc24cc64be40278dd0f5c3617c98d4b/tests/mock_boto3/emr.py");
const RECORDED: &str = github!(
    "aws/aws-emulator/blob/57b88df2bc4b14849e9c08e6976e5d20772fc6b5/",
    "services/service-com-amazonaws-emr-elasticmapreduce/src/state.rs"
);
const RECORDED_LAUNCHES: &str = github!(
    "Abimael10/aws-emulator/blob/86ca25f9f600b5024e2641911bd7e226ad178988/",
    "services/service-com-amazonaws-emr-elasticmapreduce/src/state/launch_shape_refusals.rs"
);
const ZONE_REPORT: &str = github!("hashicorp/terraform-provider-aws/pull/11688");
const QUOTAS: &str = "https://docs.aws.amazon.com/general/latest/gr/emr.html";
/// The source of the few rules that are the simulator's and not AWS's.
const OWN: &str = "docs/limits.md";

pub(crate) mod account;
pub(crate) mod cluster;
pub(crate) mod failure;
pub(crate) mod interactive;
pub(crate) mod launch;
pub(crate) mod nodes;
pub(crate) mod protocol;
pub(crate) mod scaling;

/// How far a rule can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// Someone saw AWS do it.
    Observed,
    /// AWS says that it does it.
    Documented,
    /// Reasoned from a limit, another service or another mock.
    Inferred,
}

impl Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Wording {
    Aws,
    Borrowed,
    Ours,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Validation,
    Invalid,
    /// InvalidRequestException with an `ErrorCode`.
    Coded(&'static str),
    /// InvalidRequestException passed on from a service behind EMR, which signs the message.
    Relayed(&'static str),
    /// Any other error, and its HTTP status.
    Other(&'static str, u16),
    /// The call was accepted, and the cluster later ends with this reason and perhaps an `ErrorDetails` code.
    Ends(ClusterStateChangeReasonCode, Option<&'static str>),
    /// The call was accepted, and a part of the cluster later shows this state.
    Leaves(&'static str),
}

/// One thing that EMR refuses, or one way in which it fails.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    name: &'static str,
    about: &'static str,
    pub(crate) effect: Effect,
    basis: Basis,
    source: &'static str,
    wording: Wording,
    message: &'static str,
}

pub(crate) static TOPICS: &[(&str, &[&Rule])] = &[
    ("Protocol", protocol::ALL),
    ("Launch", launch::ALL),
    ("Failures after the call", failure::ALL),
    ("Clusters, steps and tags", cluster::ALL),
    ("Groups and fleets", nodes::ALL),
    ("Scaling", scaling::ALL),
    ("Account settings and Studios", account::ALL),
    ("Sessions, notebooks and application UIs", interactive::ALL),
];

impl Rule {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        TOPICS.iter().flat_map(|(_, rules)| rules.iter().copied())
    }

    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.id() == id)
    }

    pub fn id(&self) -> String {
        self.name.to_lowercase().replace('_', "-")
    }

    pub fn about(&self) -> &'static str {
        self.about.trim_ascii()
    }

    pub fn basis(&self) -> Basis {
        self.basis
    }

    pub fn source(&self) -> &'static str {
        self.source
    }

    /// The message, with `{}` for each variable part.
    pub fn message(&self) -> &'static str {
        self.message
    }

    /// Whose words the message is in.
    pub fn wording(&self) -> &'static str {
        match self.wording {
            Wording::Aws => "AWS's words",
            Wording::Borrowed => "words from another mock or AWS service",
            Wording::Ours => "our words; AWS's are not known",
        }
    }

    pub(crate) fn wording_mark(&self) -> &'static str {
        ["", " †", " ‡"][self.wording as usize]
    }

    /// What the caller sees: an error, or a later state.
    pub fn outcome(&self) -> String {
        match self.effect {
            Effect::Ends(code, _) => format!("the cluster ends with {}", code.name()),
            Effect::Leaves(state) => state.to_owned(),
            _ => format!("{} {}", self.error().1, self.error().0),
        }
    }

    pub(crate) fn error(&self) -> (&'static str, u16) {
        match self.effect {
            Effect::Validation => ("ValidationException", 400),
            Effect::Invalid | Effect::Coded(_) | Effect::Relayed(_) => {
                ("InvalidRequestException", 400)
            }
            Effect::Other(code, status) => (code, status),
            Effect::Ends(..) | Effect::Leaves(_) => ("InternalServerError", 500),
        }
    }

    pub(crate) fn refuse(&'static self) -> Refusal {
        self.with([])
    }

    /// Fills the message's variable parts in order.
    pub(crate) fn with<const N: usize>(&'static self, values: [&dyn Display; N]) -> Refusal {
        let mut values = values.iter().map(ToString::to_string);
        let mut parts = self.message.split("{}");
        let first = parts.next().unwrap_or_default().to_owned();
        let message = parts.fold(first, |message, part| {
            message + &values.next().unwrap_or_default() + part
        });
        Refusal {
            rule: self,
            message,
        }
    }

    pub(crate) fn when(&'static self, broken: bool) -> Result<(), Refusal> {
        self.when_with(broken, [])
    }

    pub(crate) fn when_with<const N: usize>(
        &'static self,
        broken: bool,
        values: [&dyn Display; N],
    ) -> Result<(), Refusal> {
        if broken {
            Err(self.with(values))
        } else {
            Ok(())
        }
    }
}

/// A rule that applies, and its message.
#[derive(Debug, Clone)]
pub(crate) struct Refusal {
    pub(crate) rule: &'static Rule,
    pub(crate) message: String,
}

#[derive(Serialize)]
struct ErrorBody<'a> {
    __type: &'a str,
    #[serde(rename = "ErrorCode", skip_serializing_if = "Option::is_none")]
    code: Option<&'a str>,
    #[serde(rename = "Message", skip_serializing_if = "Option::is_none")]
    modelled_message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
}

impl Refusal {
    /// The error as EMR sends it. Some errors spell `Message` with a capital, and some do not.
    pub(crate) fn body(&self, request_id: &str) -> Vec<u8> {
        let (kind, _) = self.rule.error();
        let mut text = self.message.clone();
        if let Effect::Relayed(service) = self.rule.effect {
            text += &format!(
                " (Service: {service}; Status Code: 400; Error Code: {kind}; Request ID: {request_id}; Proxy: null)"
            );
        }
        let text = Some(text.as_str()).filter(|text| !text.is_empty());
        let capital = matches!(
            kind,
            "InvalidRequestException" | "SerializationException" | "AccessDeniedException"
        );
        let body = ErrorBody {
            __type: kind,
            code: if let Effect::Coded(code) = self.rule.effect {
                Some(code)
            } else {
                None
            },
            modelled_message: text.filter(|_| capital),
            message: text.filter(|_| !capital),
        };
        serde_json::to_vec(&body).unwrap_or_default()
    }
}
