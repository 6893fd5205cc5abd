//! What every route of the control API takes, and how it answers.

use std::sync::Arc;

use axum::{
    body::Bytes,
    extract::{FromRequest, Query, Request, State},
    http::{StatusCode, request::Parts},
    response::Response,
};
use emr_sim_document::Source;
use emr_sim_simulator::AccountId;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Server, header, origin,
    problem::{JSON, Problem, typed_response},
    read_body,
};

pub(super) type ServerState = State<Arc<Server>>;
pub(super) type ControlResult = Result<Response, Problem>;

pub(super) fn json_answer(body: Value) -> ControlResult {
    Ok(typed_response(JSON, body.to_string()))
}

/// What `?account=` may be in place of one account.
const ALL_ACCOUNTS: &str = "all";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ControlQuery {
    account: Option<String>,
}

pub(super) struct ControlRequest {
    /// The account that the query names, or else the one that signed the request.
    pub(super) account: Option<AccountId>,
    /// Whether the query has `account=all`.
    pub(super) is_for_all: bool,
    pub(super) body: Bytes,
}

impl FromRequest<Arc<Server>> for ControlRequest {
    type Rejection = Problem;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        server.check_origin(&head.headers)?;
        origin::check_host(&head.headers)?;
        let query = Query::<ControlQuery>::try_from_uri(&head.uri)
            .map_err(|error| Problem::new(error.status(), error.body_text()))?;
        let named = query.account.as_deref();
        let account = match named {
            Some(ALL_ACCOUNTS) => None,
            Some(digits) => Some(digits.parse::<AccountId>().map_err(Problem::bad_request)?),
            None => signing_account(&head, server),
        };
        let Some(body) = read_body(body).await? else {
            let message = "the body is larger than the limit of 8 MiB";
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        };
        // A control brings its account up to the present, so the facts must be fresh by then.
        server.driver.deliver().await;
        Ok(Self {
            account,
            is_for_all: named == Some(ALL_ACCOUNTS),
            body,
        })
    }
}

impl ControlRequest {
    pub(super) fn source(&self) -> Result<Source, Problem> {
        Ok(Source::from_bytes("the body", &self.body)?)
    }
}

fn signing_account(head: &Parts, server: &Server) -> Option<AccountId> {
    if !head.headers.contains_key("authorization") {
        return None;
    }
    let request = emr_sim_simulator::Request::new(|name| header(&head.headers, name), &[]);
    Some(request.caller(server.driver.config.account).account)
}
