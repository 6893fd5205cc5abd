//! A request and its reply, with no transport.

use std::{borrow::Cow, time::Duration};

use bytes::Bytes;

use super::Principal;
use crate::{
    clock::ClientKind,
    id::{AccountId, ClusterId, is_plain_name},
    limits::MAX_BODY_BYTES,
    rules::{Refusal, Rule},
    time::Time,
    wire::Operation,
    world::FaultKind,
};

/// What `X-Amz-Target` starts with in a request to EMR.
const EMR_TARGET_PREFIX: &str = "ElasticMapReduce";
/// A workflow names itself in this header, in the encoding of a form.
const WORKFLOW_HEADER: &str = "x-emr-sim-workflow";
/// The journal keeps this many characters of that name.
const MAX_WORKFLOW_NAME: usize = 200;
/// The region of a request that names none.
pub const DEFAULT_REGION: &str = "us-east-1";

/// The service that a request is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Service<'a> {
    /// Its target or its signature names EMR.
    Emr,
    /// Its signature names this other service.
    Other(&'a str),
    /// It is not signed, and has no target of EMR's.
    Unknown,
}

/// The parts of an HTTP request that the simulator looks at. Its signature is not verified.
#[derive(Debug, Clone)]
pub struct Request<'a> {
    /// The service that it is for.
    pub service: Service<'a>,
    /// The operation that `X-Amz-Target` names, of whichever service.
    pub target: Option<&'a str>,
    /// That operation, if it is one of EMR's.
    pub operation: Option<Operation>,
    /// The access key that it is signed with.
    pub key: Option<&'a str>,
    /// Whose key that is. The request itself says so only with a session token of the simulator's,
    /// or with a key of twelve digits, which is that account's administrator's.
    pub principal: Option<Principal>,
    /// The region that it is signed for.
    pub region: &'a str,
    /// The body, which is empty if it is past the limit.
    pub body: &'a [u8],
    /// Who makes it.
    pub client: ClientKind,
    /// The real time at which it came, from any fixed start. If this stays zero, the client's
    /// pauses decide nothing.
    pub real_time: Duration,
    /// The header `X-Amz-Date`.
    signing_date: Option<&'a str>,
    workflow: Option<&'a str>,
    pub(crate) is_oversized: bool,
    pub(crate) is_from_waiter: bool,
}

impl<'a> Request<'a> {
    /// Makes a request. `header` returns the value of a header from its name in lower case.
    pub fn new(header: impl Fn(&str) -> Option<&'a str>, body: &'a [u8]) -> Self {
        let [key, region, signed_service] =
            credential_in(header("authorization").unwrap_or_default());
        let target = header("x-amz-target").and_then(|target| target.rsplit_once('.'));
        let emr_target = target.filter(|&(prefix, _)| prefix == EMR_TARGET_PREFIX);
        let service = match signed_service.filter(|name| is_plain_name(name)) {
            _ if emr_target.is_some() => Service::Emr,
            Some("elasticmapreduce") => Service::Emr,
            Some(name) => Service::Other(name),
            None => Service::Unknown,
        };
        let in_token = header("x-amz-security-token").and_then(Principal::from_session_token);
        let in_key = key.and_then(AccountId::from_digits);
        let head = Self {
            service,
            target: target.map(|(_, name)| name),
            operation: emr_target.and_then(|(_, name)| Operation::named(name)),
            key,
            principal: in_token.or(in_key.map(Principal::administrator)),
            region: region
                .filter(|name| is_plain_name(name))
                .unwrap_or(DEFAULT_REGION),
            body: &[],
            client: ClientKind::default(),
            real_time: Duration::ZERO,
            signing_date: header("x-amz-date"),
            workflow: header(WORKFLOW_HEADER),
            is_oversized: false,
            is_from_waiter: header("user-agent").is_some_and(is_waiter),
        };
        head.with_body(Some(body))
    }

    /// Returns the same request with another body. `None` stands for one that is past the limit.
    #[must_use]
    pub fn with_body(mut self, body: Option<&'a [u8]>) -> Self {
        let body = body.filter(|body| body.len() <= MAX_BODY_BYTES);
        self.is_oversized = body.is_none();
        self.body = body.unwrap_or_default();
        self
    }

    /// Returns who makes the request. A key that is nobody's is the administrator's of `default`.
    pub fn caller(&self, default: AccountId) -> Principal {
        let known = self.principal.clone();
        known.unwrap_or(Principal::administrator(default))
    }

    /// Returns the name of the execution or the stack that makes the request, if one does.
    pub fn workflow(&self) -> Option<String> {
        let (name, _) = form_urlencoded::parse(self.workflow?.as_bytes()).next()?;
        Some(name.chars().take(MAX_WORKFLOW_NAME).collect())
    }

    /// Returns what the client's own clock showed when it signed the request.
    pub fn signed_at(&self) -> Option<Time> {
        Time::from_signing_date(self.signing_date?)
    }
}

/// Returns the key, region and service in `Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn credential_in(authorization: &str) -> [Option<&str>; 3] {
    let (_, rest) = authorization.split_once("Credential=").unwrap_or_default();
    let credential = rest.split(',').next().unwrap_or_default();

    // The parts are read from the right, since a made-up key may hold a slash.
    let mut parts = credential.rsplitn(5, '/');
    let [_terminator, service, region, _date, key] = std::array::from_fn(|_| parts.next());
    [key, region, service]
}

/// Returns whether a User-Agent is that of a stock waiter. An SDK lists the features in use after
/// `m/`, and `B` stands for a waiter.
fn is_waiter(user_agent: &str) -> bool {
    let mut lists = user_agent
        .split(' ')
        .filter_map(|part| part.strip_prefix("m/"));
    lists.any(|features| features.split(',').any(|feature| feature == "B"))
}

/// The simulator's answer, and what the transport must do with it.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    /// What the journal calls the operation.
    pub operation: Cow<'static, str>,
    /// The cluster that the call was about.
    pub cluster: Option<ClusterId>,
    /// That cluster's own time, or else the account's.
    pub time: Time,
    /// The HTTP status.
    pub status: u16,
    /// The HTTP body.
    pub body: Bytes,
    /// The rule behind a refusal.
    pub rule: Option<&'static Rule>,
    /// The cause of a refusal, where its message does not name it.
    pub(crate) why: Option<Box<str>>,
    /// The fault that fired on this call.
    pub fault: Option<FaultKind>,
    /// How long the transport must hold the answer back.
    pub delay: Duration,
    /// Whether this tells a waiter that its step has not ended, while a step really runs.
    pub waits_for_real_step: bool,
    /// How far this poll has moved a time that a program shares.
    pub skipped: Duration,
    request_id: String,
    content_type: &'static str,
}

impl Reply {
    const JSON: &'static str = "application/x-amz-json-1.1";

    pub(crate) fn new(request_id: String, content_type: &'static str, body: Vec<u8>) -> Self {
        Self {
            status: 200,
            // The journal keeps the body, so it is copied without its spare capacity. Shrinking it
            // in place would leave a hole in the heap beside each entry.
            body: Bytes::copy_from_slice(&body),
            request_id,
            content_type,
            ..Self::default()
        }
    }

    pub(crate) fn json(request_id: String, body: Vec<u8>) -> Self {
        Self::new(request_id, Self::JSON, body)
    }

    pub(crate) fn json_refusal(request_id: String, refusal: &Refusal) -> Self {
        let body = refusal.body(&request_id);
        Self {
            status: refusal.http_status(),
            rule: Some(refusal.rule),
            why: refusal.why.clone(),
            ..Self::json(request_id, body)
        }
    }

    pub(crate) fn refused_by(self, rule: &'static Rule) -> Self {
        Self {
            status: rule.http_status(),
            rule: Some(rule),
            ..self
        }
    }

    pub(crate) fn named(mut self, operation: impl Into<Cow<'static, str>>) -> Self {
        self.operation = operation.into();
        self
    }

    pub(crate) fn is_json(&self) -> bool {
        self.content_type == Self::JSON
    }

    /// Returns whether the transport must drop the connection, and send nothing.
    pub fn is_dropped(&self) -> bool {
        self.fault.is_some_and(FaultKind::drops_connection)
    }

    /// Returns the HTTP headers, with their names in lower case.
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, String)> {
        let headers = [
            ("content-type", self.content_type.to_owned()),
            ("x-amzn-requestid", self.request_id.clone()),
        ];
        let rule_header = self.rule.map(|rule| ("x-emr-sim-rule", rule.id()));
        headers.into_iter().chain(rule_header)
    }
}
