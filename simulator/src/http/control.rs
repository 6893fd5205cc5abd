//! The control API. `docs/control-api.md` is its reference.

use std::sync::Arc;

use axum::{
    Router,
    body::{Bytes, to_bytes},
    extract::{FromRequest, Query, Request, State},
    http::{StatusCode, request::Parts},
    response::Response,
    routing::{get, post, put},
};
use emr_sim_document::{Source, Span};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Server, View, header, origin,
    problem::{JSON, Problem, typed_response},
};
use crate::{
    id::AccountId,
    limits::MAX_BODY_BYTES,
    message,
    world::{Event, Fault, World},
};

type ServerState = State<Arc<Server>>;
type Answer = Result<Response, Problem>;

pub(super) fn routes(views: &[View]) -> Router<Arc<Server>> {
    let mut routes = Router::new()
        .route("/_sim/health", get(health))
        .route("/_sim/reset", post(reset))
        .route("/_sim/advance", post(advance))
        .route("/_sim/world", put(set_world))
        .route("/_sim/events", post(add_event))
        .route("/_sim/faults", post(add_fault))
        .route("/_sim/journal", get(journal));
    for &view in views {
        let show = async move |State(server): ServerState, request: ControlRequest| {
            let journal = server.simulator.lock().journal(request.account);
            typed_response(view.content_type, (view.render)(&journal))
        };
        routes = routes.route(&format!("/_sim/{}", view.path), get(show));
    }
    routes.method_not_allowed_fallback(async || {
        Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route takes another method",
        )
    })
}

/// A query or a body that may name an account.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AccountChoice {
    account: Option<AccountId>,
}

struct ControlRequest {
    /// The account that the query names, or else the one that signed the request.
    account: Option<AccountId>,
    body: Bytes,
}

impl<S: Sync> FromRequest<S> for ControlRequest {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        origin::check_origin(&head.headers)?;
        origin::check_host(&head.headers)?;
        let query = Query::<AccountChoice>::try_from_uri(&head.uri)
            .map_err(|error| Problem::new(error.status(), error.body_text()))?;
        let Ok(body) = to_bytes(body, MAX_BODY_BYTES).await else {
            let message = "the body is larger than the limit of 8 MiB";
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        };
        Ok(Self {
            account: query.account.or_else(|| signing_account(&head)),
            body,
        })
    }
}

impl ControlRequest {
    fn source(&self) -> Result<Source, Problem> {
        Ok(Source::from_bytes("the body", &self.body)?)
    }
}

fn signing_account(head: &Parts) -> Option<AccountId> {
    if !head.headers.contains_key("authorization") {
        return None;
    }
    let request = message::Request::new(|name| header(&head.headers, name), &[]);
    Some(request.caller().account)
}

/// Refuses a control that would make one account too many.
fn check_room(server: &Server, account: Option<AccountId>) -> Result<(), Problem> {
    if let Some(account) = account
        && !server.simulator.lock().has_room_for(account)
    {
        let message = "emr-sim takes at most 10,000 accounts; reset one";
        return Err(Problem::new(StatusCode::BAD_REQUEST, message));
    }
    Ok(())
}

fn json_answer(body: Value) -> Answer {
    Ok(typed_response(JSON, body.to_string()))
}

async fn health(State(server): ServerState, request: ControlRequest) -> Answer {
    let simulator = server.simulator.lock();
    json_answer(json!({
        "status": "ok",
        "version": env!("CARGO_PKG_VERSION"),
        "clock": simulator.clock().to_string(),
        "seed": simulator.seed(),
        "now": simulator.now(request.account.unwrap_or_default()).to_string(),
    }))
}

async fn reset(State(server): ServerState, request: ControlRequest) -> Answer {
    let body: AccountChoice = request.source()?.parse()?;
    server
        .simulator
        .lock()
        .reset(body.account.or(request.account));
    json_answer(json!({}))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advance {
    by: Span,
    account: Option<AccountId>,
}

async fn advance(State(server): ServerState, request: ControlRequest) -> Answer {
    let body: Advance = request.source()?.parse()?;
    let account = body.account.or(request.account);
    check_room(&server, account)?;
    let mut simulator = server.simulator.lock();
    simulator.advance(account, body.by.0);
    if let Some(clock) = &server.shared_clock {
        clock.publish(&simulator);
    }
    json_answer(json!({"now": simulator.now(account.unwrap_or_default()).to_string()}))
}

async fn set_world(State(server): ServerState, request: ControlRequest) -> Answer {
    let world = World::parse(&request.source()?)?;
    check_room(&server, request.account)?;
    server.simulator.lock().set_world(request.account, world)?;
    json_answer(json!({}))
}

async fn add_event(State(server): ServerState, request: ControlRequest) -> Answer {
    let event: Event = request.source()?.parse()?;
    check_room(&server, request.account)?;
    server
        .simulator
        .lock()
        .add_event(request.account.unwrap_or_default(), event)?;
    json_answer(json!({}))
}

async fn add_fault(State(server): ServerState, request: ControlRequest) -> Answer {
    let fault: Fault = request.source()?.parse()?;
    check_room(&server, request.account)?;
    server
        .simulator
        .lock()
        .add_fault(request.account.unwrap_or_default(), fault)?;
    json_answer(json!({}))
}

async fn journal(State(server): ServerState, request: ControlRequest) -> Response {
    let journal = server.simulator.lock().journal(request.account);
    typed_response(JSON, serde_json::to_string(&journal).unwrap_or_default())
}
