//! The control API. `docs/control-api.md` is its reference.

use std::sync::Arc;

use axum::{
    Router,
    body::{Bytes, to_bytes},
    extract::{FromRequest, Query, Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use emr_sim_document::{Source, Span};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Server, View, endpoint, origin};
use crate::{AccountId, Event, Fault, Mistake, World, limits::MAX_BODY_BYTES};

type Served = State<Arc<Server>>;
type Answer = Result<Response, Problem>;

pub(super) struct Problem {
    status: StatusCode,
    message: String,
    line: Option<usize>,
}

impl Problem {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            line: None,
        }
    }
}

impl From<emr_sim_document::Error> for Problem {
    fn from(error: emr_sim_document::Error) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            message: error.message().to_owned(),
            line: error.line(),
        }
    }
}

impl From<Mistake> for Problem {
    fn from((at, message): Mistake) -> Self {
        Self::new(
            StatusCode::BAD_REQUEST,
            format!("{at}: {message}").trim_start_matches(": "),
        )
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut body = json!({"error": self.message});
        if let Some(line) = self.line {
            body["line"] = line.into();
        }
        (self.status, content("application/json", body.to_string())).into_response()
    }
}

fn content(content_type: &'static str, body: String) -> Response {
    (
        [
            (header::CONTENT_TYPE, content_type),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ],
        body,
    )
        .into_response()
}

fn ok(body: Value) -> Answer {
    Ok(content("application/json", body.to_string()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Naming {
    account: Option<AccountId>,
}

/// A control call: the account that it names or is signed with, and its body.
struct Control {
    account: Option<AccountId>,
    body: Bytes,
}

impl<S: Sync> FromRequest<S> for Control {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        origin::check_origin(&head.headers)?;
        origin::check_host(&head.headers)?;
        let named = Query::<Naming>::try_from_uri(&head.uri)
            .map_err(|error| Problem::new(error.status(), error.body_text()))?;
        let signer = || {
            crate::Request::new(|name| endpoint::header(&head.headers, name), &[])
                .caller()
                .account
        };
        let too_large = |_| {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the body is larger than the limit of 8 MiB",
            )
        };
        Ok(Self {
            account: named
                .account
                .or(head.headers.contains_key("authorization").then(signer)),
            body: to_bytes(body, MAX_BODY_BYTES).await.map_err(too_large)?,
        })
    }
}

impl Control {
    fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        Ok(Source::from_bytes("the body", &self.body)?.parse()?)
    }

    /// The account, if the simulator has room for it.
    fn admitted(
        &self,
        server: &Server,
        in_body: Option<AccountId>,
    ) -> Result<Option<AccountId>, Problem> {
        let account = in_body.or(self.account);
        if account.is_some_and(|account| !server.simulator.lock().has_room_for(account)) {
            return Err(Problem::new(
                StatusCode::BAD_REQUEST,
                "emr-sim takes at most 10,000 accounts; reset one",
            ));
        }
        Ok(account)
    }
}

pub(super) fn routes(views: &[View]) -> Router<Arc<Server>> {
    let mut routes = Router::new()
        .route("/_sim/health", get(health))
        .route("/_sim/reset", post(reset))
        .route("/_sim/advance", post(advance))
        .route("/_sim/world", put(world))
        .route("/_sim/events", post(event))
        .route("/_sim/faults", post(fault))
        .route("/_sim/journal", get(journal));
    for &View {
        path,
        content_type,
        render,
    } in views
    {
        let view = async move |State(server): Served, call: Control| {
            let journal = server.simulator.lock().journal(call.account);
            content(content_type, render(&journal))
        };
        routes = routes.route(&format!("/_sim/{path}"), get(view));
    }
    routes.method_not_allowed_fallback(async || {
        Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route takes another method",
        )
    })
}

async fn health(State(server): Served, call: Control) -> Answer {
    let simulator = server.simulator.lock();
    let (clock, now) = (
        simulator.clock().to_string(),
        simulator.now(call.account.unwrap_or_default()).to_string(),
    );
    ok(
        json!({"status": "ok", "version": env!("CARGO_PKG_VERSION"), "clock": clock, "seed": simulator.seed, "now": now}),
    )
}

async fn reset(State(server): Served, call: Control) -> Answer {
    let account = call.parse::<Naming>()?.account.or(call.account);
    server.simulator.lock().reset(account);
    ok(json!({}))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advance {
    by: Span,
    account: Option<AccountId>,
}

async fn advance(State(server): Served, call: Control) -> Answer {
    let Advance { by, account } = call.parse()?;
    let account = call.admitted(&server, account)?;
    let mut simulator = server.simulator.lock();
    simulator.advance(account, by.0);
    ok(json!({"now": simulator.now(account.unwrap_or_default()).to_string()}))
}

async fn world(State(server): Served, call: Control) -> Answer {
    let (world, account) = (
        World::parse(&Source::from_bytes("the body", &call.body)?)?,
        call.admitted(&server, None)?,
    );
    server.simulator.lock().set_world(account, world)?;
    ok(json!({}))
}

async fn event(State(server): Served, call: Control) -> Answer {
    let (event, account) = (call.parse::<Event>()?, call.admitted(&server, None)?);
    server
        .simulator
        .lock()
        .add_event(account.unwrap_or_default(), event)?;
    ok(json!({}))
}

async fn fault(State(server): Served, call: Control) -> Answer {
    let (fault, account) = (call.parse::<Fault>()?, call.admitted(&server, None)?);
    server
        .simulator
        .lock()
        .add_fault(account.unwrap_or_default(), fault)?;
    ok(json!({}))
}

async fn journal(State(server): Served, call: Control) -> Response {
    let journal = server.simulator.lock().journal(call.account);
    content(
        "application/json",
        serde_json::to_string(&journal).unwrap_or_default(),
    )
}
