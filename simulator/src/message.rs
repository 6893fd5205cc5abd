//! A request and its reply, with no transport.

use std::time::Duration;

use axum::body::Bytes;

use crate::{AccountId, FaultKind, Operation, Rule};

pub(crate) const MAX_BODY: usize = 8 << 20;

/// The parts of an HTTP request that the simulator looks at.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    target: &'a str,
    authorization: &'a str,
    user_agent: &'a str,
    pub(crate) body: &'a [u8],
    /// The body was past the limit, and is not here.
    pub(crate) oversized: bool,
}

/// Who is calling what, from the scope of the signature. The signature itself is not verified.
pub(crate) struct Caller<'a> {
    pub(crate) account: AccountId,
    pub(crate) region: &'a str,
    pub(crate) service: Option<&'a str>,
}

impl<'a> Request<'a> {
    /// `header` gives the value of a header from its name in lower case.
    pub fn new(header: impl Fn(&str) -> Option<&'a str>, body: &'a [u8]) -> Self {
        let header = |name| header(name).unwrap_or_default();
        let oversized = body.len() > MAX_BODY;
        let body = if oversized { &[] } else { body };
        Self {
            target: header("x-amz-target"),
            authorization: header("authorization"),
            user_agent: header("user-agent"),
            body,
            oversized,
        }
    }

    pub(crate) fn caller(&self) -> Caller<'a> {
        let scope = self
            .authorization
            .split_once("Credential=")
            .map_or("", |(_, rest)| rest);
        // From the right, since a made-up key may hold a slash.
        let mut parts = scope
            .split(',')
            .next()
            .unwrap_or_default()
            .rsplitn(5, '/')
            .skip(1);
        let (service, region, key) = (parts.next(), parts.next(), parts.nth(1));
        let is_name = |name: &&str| {
            (1..=40).contains(&name.len())
                && name
                    .bytes()
                    .all(|it| it.is_ascii_alphanumeric() || it == b'-')
        };
        Caller {
            account: key
                .filter(|key| key.len() == 12)
                .and_then(|key| key.parse().ok())
                .unwrap_or_default(),
            region: region.filter(is_name).unwrap_or("us-east-1"),
            service: service.filter(is_name),
        }
    }

    /// What X-Amz-Target names: the service's prefix, and the operation.
    pub(crate) fn target(&self) -> Option<(&'a str, &'a str)> {
        self.target.rsplit_once('.')
    }

    pub(crate) fn operation(&self) -> Option<Operation> {
        self.target()
            .filter(|(service, _)| *service == "ElasticMapReduce")
            .and_then(|(_, name)| Operation::named(name))
    }

    /// The SDKs list the features in use after `m/`, and `B` is a waiter.
    pub(crate) fn is_from_waiter(&self) -> bool {
        self.user_agent
            .split(' ')
            .filter_map(|part| part.strip_prefix("m/"))
            .flat_map(|list| list.split(','))
            .any(|it| it == "B")
    }
}

/// The simulator's answer, and what the transport must do with it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reply {
    pub status: u16,
    pub body: Bytes,
    /// The rule behind a refusal.
    pub rule: Option<&'static Rule>,
    /// The fault that fired on this call.
    pub fault: Option<FaultKind>,
    /// How long to hold the answer back.
    pub delay: Duration,
    pub(crate) request_id: String,
    pub(crate) content_type: &'static str,
}

impl Reply {
    pub(crate) const JSON: &'static str = "application/x-amz-json-1.1";

    pub(crate) fn new(request_id: String, content_type: &'static str, body: Vec<u8>) -> Self {
        let body = body.into_boxed_slice().into();
        Self {
            status: 200,
            body,
            rule: None,
            fault: None,
            delay: Duration::ZERO,
            request_id,
            content_type,
        }
    }

    pub(crate) fn refused_by(self, rule: &'static Rule) -> Self {
        Self {
            status: rule.http_status(),
            rule: Some(rule),
            ..self
        }
    }

    /// Whether the connection must drop, with nothing sent.
    pub fn is_dropped(&self) -> bool {
        matches!(
            self.fault,
            Some(FaultKind::DropConnection | FaultKind::LoseResponse)
        )
    }

    pub fn headers(&self) -> impl Iterator<Item = (&'static str, String)> {
        let always = [
            ("content-type", self.content_type.to_owned()),
            ("x-amzn-requestid", self.request_id.clone()),
        ];
        always
            .into_iter()
            .chain(self.rule.map(|rule| ("x-emr-sim-rule", rule.id())))
    }
}
