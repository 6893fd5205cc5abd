//! The routes of the control API that change something. `docs/control-api.md` is its reference.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::StatusCode,
    routing::{post, put},
};
use emr_sim_document::Span;
use emr_sim_simulator::{AccountId, Control, World};
use serde::Deserialize;
use serde_json::json;

use super::{
    Server, callback,
    control_request::{ControlRequest, ControlResult, ServerState, json_answer},
    problem::Problem,
    views,
};

pub(super) fn routes() -> Router<Arc<Server>> {
    let refuse_method = async || {
        Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route takes another method",
        )
    };
    Router::new()
        .route("/_sim/reset", post(reset))
        .route("/_sim/advance", post(advance))
        .route("/_sim/world", put(set_world))
        .route("/_sim/events", post(add_event))
        .route("/_sim/faults", post(add_fault))
        .route("/_sim/companion", put(attach_companion))
        .merge(callback::routes())
        .merge(views::routes())
        .method_not_allowed_fallback(refuse_method)
}

/// Works a control, and answers once its outputs have been delivered.
async fn control(server: &Server, account: Option<AccountId>, control: Control) -> ControlResult {
    server.driver.control(account, control)?;
    server.driver.deliver().await;
    json_answer(json!({}))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reset {
    account: Option<AccountId>,
}

async fn reset(State(server): ServerState, request: ControlRequest) -> ControlResult {
    let body: Reset = request.source()?.parse()?;
    control(&server, body.account.or(request.account), Control::Reset).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advance {
    by: Span,
    account: Option<AccountId>,
}

async fn advance(State(server): ServerState, request: ControlRequest) -> ControlResult {
    let body: Advance = request.source()?.parse()?;
    let account = body.account.or(request.account);
    server.driver.advance(account, body.by.0).await?;
    server.driver.deliver().await;
    let now = server.driver.lock().now(server.account_or_default(account));
    json_answer(json!({"now": now.to_string()}))
}

async fn set_world(State(server): ServerState, request: ControlRequest) -> ControlResult {
    let world = World::parse(&request.source()?)?;
    server
        .driver
        .check_can_serve(&world)
        .map_err(Problem::bad_request)?;
    control(&server, request.account, Control::SetWorld(world.into())).await
}

async fn add_event(State(server): ServerState, request: ControlRequest) -> ControlResult {
    let event = request.source()?.parse()?;
    let addition = if request.is_for_all {
        Control::AddEventEverywhere(event)
    } else {
        Control::AddEvent(event)
    };
    control(&server, request.account, addition).await
}

async fn add_fault(State(server): ServerState, request: ControlRequest) -> ControlResult {
    let fault = request.source()?.parse()?;
    let addition = if request.is_for_all {
        Control::AddFaultEverywhere(fault)
    } else {
        Control::AddFault(fault)
    };
    control(&server, request.account, addition).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Attachment {
    attached: bool,
}

/// Starts or stops using the companion that the command line named. No request can name another.
async fn attach_companion(State(server): ServerState, request: ControlRequest) -> ControlResult {
    let body: Attachment = request.source()?.parse()?;
    if server.driver.lease.is_none() {
        return Err(Problem::bad_request(
            "the server was started without `--companion`",
        ));
    }
    if !body.attached {
        server.driver.abandon_workflows().await;
    }
    server.driver.set_attached(body.attached);
    server.driver.deliver().await;
    json_answer(json!({}))
}
