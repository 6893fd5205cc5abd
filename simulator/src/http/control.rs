//! The control API. `docs/control-api.md` is its reference.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::StatusCode,
    routing::{get, post, put},
};
use emr_sim_document::Span;
use serde::Deserialize;
use serde_json::json;

use super::{
    Server, View, callback,
    control_request::{AccountChoice, Answer, ControlRequest, ServerState, json_answer},
    problem::{JSON, Problem, typed_response},
};
use crate::{
    id::AccountId,
    world::{Event, Fault, Unused, World},
};

const JOURNAL: View = View {
    path: "journal",
    content_type: JSON,
    render: |simulator, account| {
        let recording = simulator.lock().recording(account);
        serde_json::to_string(&recording).unwrap_or_default()
    },
};

pub(super) fn routes(views: &[View]) -> Router<Arc<Server>> {
    let mut routes = Router::new()
        .route("/_sim/health", get(health))
        .route("/_sim/reset", post(reset))
        .route("/_sim/advance", post(advance))
        .route("/_sim/world", put(set_world))
        .route("/_sim/events", post(add_event))
        .route("/_sim/faults", post(add_fault))
        .route("/_sim/eventbridge", get(eventbridge))
        .route("/_sim/unused", get(unused))
        .route("/_sim/companion", put(attach_companion))
        .merge(callback::routes());
    for &view in views.iter().chain([&JOURNAL]) {
        let show = async move |State(server): ServerState, request: ControlRequest| {
            // A long journal takes a while to render, and calls must be answered meanwhile.
            let render = move || (view.render)(server.shell.simulator(), request.account);
            match tokio::task::spawn_blocking(render).await {
                Ok(text) => Ok(typed_response(view.content_type, text)),
                Err(error) => Err(Problem::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    error.to_string(),
                )),
            }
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

/// Refuses a control that would make one account too many.
fn check_room(server: &Server, account: Option<AccountId>) -> Result<(), Problem> {
    if let Some(account) = account
        && !server.shell.simulator().lock().has_room_for(account)
    {
        let message = "emr-sim takes at most 10,000 accounts; reset one";
        return Err(Problem::new(StatusCode::BAD_REQUEST, message));
    }
    Ok(())
}

/// Answers a control that may have made outputs, once they have been delivered.
async fn done(server: &Server) -> Answer {
    server.shell.deliver().await;
    json_answer(json!({}))
}

async fn health(State(server): ServerState, request: ControlRequest) -> Answer {
    let failure = server.shell.failure();
    let simulator = server.shell.simulator().lock();
    let account = request.account.unwrap_or(server.default_account);
    let mut health = json!({
        "status": "ok",
        "version": env!("CARGO_PKG_VERSION"),
        "clock": simulator.clock().to_string(),
        "seed": simulator.seed(),
        "now": simulator.now(account).to_string(),
    });
    if let Some(failure) = failure {
        health["problem"] = failure.into();
    }
    json_answer(health)
}

async fn reset(State(server): ServerState, request: ControlRequest) -> Answer {
    let body: AccountChoice = request.source()?.parse()?;
    server
        .shell
        .simulator()
        .lock()
        .reset(body.account.or(request.account));
    done(&server).await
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
    let now = {
        let mut simulator = server.shell.simulator().lock();
        simulator.advance(account, body.by.0);
        if let Some(clock) = &server.shared_clock {
            clock.publish(&simulator);
        }
        simulator.now(account.unwrap_or(server.default_account))
    };
    server.shell.deliver().await;
    json_answer(json!({"now": now.to_string()}))
}

async fn set_world(State(server): ServerState, request: ControlRequest) -> Answer {
    let world = World::parse(&request.source()?)?;
    check_room(&server, request.account)?;
    if world.needs_companion() && !server.shell.knows_a_companion() {
        return Err(Problem::bad_request(World::NEEDS_COMPANION));
    }
    server
        .shell
        .simulator()
        .lock()
        .set_world(request.account, world)?;
    done(&server).await
}

async fn add_event(State(server): ServerState, request: ControlRequest) -> Answer {
    let event: Event = request.source()?.parse()?;
    check_room(&server, request.account)?;
    server
        .shell
        .simulator()
        .lock()
        .add_event(request.account.unwrap_or(server.default_account), event)?;
    done(&server).await
}

async fn add_fault(State(server): ServerState, request: ControlRequest) -> Answer {
    let fault: Fault = request.source()?.parse()?;
    check_room(&server, request.account)?;
    server
        .shell
        .simulator()
        .lock()
        .add_fault(request.account.unwrap_or(server.default_account), fault)?;
    json_answer(json!({}))
}

async fn eventbridge(State(server): ServerState, request: ControlRequest) -> Answer {
    let events = server
        .shell
        .simulator()
        .lock()
        .eventbridge_events(request.account);
    json_answer(events.into())
}

async fn unused(State(server): ServerState, request: ControlRequest) -> Answer {
    let unused = server.shell.simulator().lock().unused(request.account);
    json_answer(unused.iter().map(Unused::to_string).collect())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Attachment {
    attached: bool,
}

/// Starts or stops using the companion that the command line named. No request can name another.
async fn attach_companion(State(server): ServerState, request: ControlRequest) -> Answer {
    let body: Attachment = request.source()?.parse()?;
    if !server.shell.knows_a_companion() {
        return Err(Problem::bad_request(
            "the server was started without `--companion`",
        ));
    }
    server.shell.set_attached(body.attached);
    done(&server).await
}
