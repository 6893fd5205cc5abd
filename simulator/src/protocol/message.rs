//! A request and its reply, with no transport.

use std::time::Duration;

use axum::body::Bytes;

use crate::{
    id::AccountId,
    limits::MAX_BODY_BYTES,
    rules::{Refusal, Rule},
    wire::Operation,
    world::FaultKind,
};

/// What `X-Amz-Target` starts with in a request to EMR.
const EMR_TARGET_PREFIX: &str = "ElasticMapReduce";
pub(crate) const DEFAULT_REGION: &str = "us-east-1";

/// The parts of an HTTP request that the simulator looks at.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    target: &'a str,
    authorization: &'a str,
    user_agent: &'a str,
    pub(crate) body: &'a [u8],
    /// The body was past the limit, and has been left out.
    pub(crate) is_oversized: bool,
}

/// Who is calling which service, by the scope of the signature. The signature is not verified.
pub(crate) struct Caller<'a> {
    pub(crate) account: AccountId,
    pub(crate) region: &'a str,
    pub(crate) service: Option<&'a str>,
}

/// The two parts of `X-Amz-Target`, such as `ElasticMapReduce.ListClusters`.
pub(crate) struct Target<'a> {
    prefix: &'a str,
    pub(crate) operation: &'a str,
}

impl Target<'_> {
    pub(crate) fn is_emr(&self) -> bool {
        self.prefix == EMR_TARGET_PREFIX
    }
}

impl<'a> Request<'a> {
    /// Makes a request. `header` returns the value of a header from its name in lower case.
    pub fn new(header: impl Fn(&str) -> Option<&'a str>, body: &'a [u8]) -> Self {
        let is_oversized = body.len() > MAX_BODY_BYTES;
        Self {
            target: header("x-amz-target").unwrap_or_default(),
            authorization: header("authorization").unwrap_or_default(),
            user_agent: header("user-agent").unwrap_or_default(),
            body: if is_oversized { &[] } else { body },
            is_oversized,
        }
    }

    /// Reads `Credential=KEY/DATE/REGION/SERVICE/aws4_request`. A key of twelve digits is the
    /// account, and any other key stands for `default_account`.
    pub(crate) fn caller(&self, default_account: AccountId) -> Caller<'a> {
        let (_, rest) = self
            .authorization
            .split_once("Credential=")
            .unwrap_or_default();
        let credential = rest.split(',').next().unwrap_or_default();

        // The parts are read from the right, since a made-up key may hold a slash.
        let mut parts = credential.rsplitn(5, '/');
        let _terminator = parts.next();
        let service = parts.next();
        let region = parts.next();
        let _date = parts.next();
        let key = parts.next();
        Caller {
            account: key
                .and_then(AccountId::from_digits)
                .unwrap_or(default_account),
            region: region
                .filter(|name| is_plain_name(name))
                .unwrap_or(DEFAULT_REGION),
            service: service.filter(|name| is_plain_name(name)),
        }
    }

    pub(crate) fn target(&self) -> Option<Target<'a>> {
        let (prefix, operation) = self.target.rsplit_once('.')?;
        Some(Target { prefix, operation })
    }

    /// Returns the operation of EMR that the request names, if it names one.
    pub(crate) fn operation(&self) -> Option<Operation> {
        let target = self.target()?;
        if target.is_emr() {
            Operation::named(target.operation)
        } else {
            None
        }
    }

    /// Returns whether a stock waiter sent the request.
    ///
    /// An SDK lists the features in use after `m/` in its User-Agent, and `B` stands for a waiter.
    pub(crate) fn is_from_waiter(&self) -> bool {
        self.user_agent
            .split(' ')
            .filter_map(|part| part.strip_prefix("m/"))
            .any(|features| features.split(',').any(|feature| feature == "B"))
    }
}

/// Returns whether the text could name a region or a service, and so is safe in ARNs and XML.
pub(crate) fn is_plain_name(name: &str) -> bool {
    (1..=40).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// The simulator's answer, and what the transport must do with it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The HTTP body.
    pub body: Bytes,
    /// The rule behind a refusal.
    pub rule: Option<&'static Rule>,
    /// The fault that fired on this call.
    pub fault: Option<FaultKind>,
    /// How long the transport must hold the answer back.
    pub delay: Duration,
    /// Whether this tells a waiter that its step has not ended, while a step really runs.
    pub(crate) waits_for_real_step: bool,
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
            rule: None,
            fault: None,
            delay: Duration::ZERO,
            waits_for_real_step: false,
            request_id,
            content_type,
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
