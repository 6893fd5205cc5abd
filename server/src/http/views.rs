//! The routes of the control API that show what has happened.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    routing::{MethodRouter, get},
};
use emr_sim_report::{
    checks::{Finding, check_id, final_findings, findings_so_far},
    page::LivePage,
    text::last_calls,
};
use emr_sim_simulator::{AccountId, Unused};
use serde::Serialize;
use serde_json::json;

use super::{
    Server,
    control_request::{ControlRequest, ControlResult, ServerState, json_answer},
    problem::{JSON, Problem, typed_response},
};
use crate::driver::Driver;

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/_sim/", view("text/html; charset=utf-8", page))
        .route("/_sim/timeline", view(JSON, page_data))
        .route("/_sim/journal", view(JSON, journal))
        .route("/_sim/findings", view(JSON, findings))
        .route("/_sim/gaps", view(JSON, gaps))
        .route("/_sim/unused", view(JSON, unused))
        .route("/_sim/eventbridge", view(JSON, eventbridge))
        .route("/_sim/last-calls/{count}", get(show_last_calls))
        .route("/_sim/checks/{id}", get(find_check))
        .route("/_sim/health", get(health))
        .route("/_sim/address", get(address))
}

/// Makes a route of a rendering of one account or, given `None`, of all.
fn view(
    content_type: &'static str,
    render: fn(&Driver, Option<AccountId>) -> String,
) -> MethodRouter<Arc<Server>> {
    get(
        async move |State(server): ServerState, request: ControlRequest| {
            // A long journal takes a while to render, and calls must be answered meanwhile.
            let rendering =
                tokio::task::spawn_blocking(move || render(&server.driver, request.account));
            match rendering.await {
                Ok(text) => Ok(typed_response(content_type, text)),
                Err(error) => Err(Problem::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    error.to_string(),
                )),
            }
        },
    )
}

fn to_json(value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_default()
}

fn page(driver: &Driver, account: Option<AccountId>) -> String {
    let page = LivePage::of(&mut driver.lock(), account);
    page.html()
}

fn page_data(driver: &Driver, account: Option<AccountId>) -> String {
    let page = LivePage::of(&mut driver.lock(), account);
    page.data()
}

fn journal(driver: &Driver, account: Option<AccountId>) -> String {
    let recording = driver.lock().history(account).recording();
    to_json(recording)
}

fn findings(driver: &Driver, account: Option<AccountId>) -> String {
    to_json(findings_so_far(&mut driver.lock(), account))
}

fn gaps(driver: &Driver, _: Option<AccountId>) -> String {
    let mut findings = final_findings(&mut driver.lock());
    findings.retain(Finding::is_gap);
    to_json(findings)
}

fn unused(driver: &Driver, account: Option<AccountId>) -> String {
    let unused = driver.lock().history(account).unused();
    to_json(Vec::from_iter(unused.iter().map(Unused::to_string)))
}

fn eventbridge(driver: &Driver, account: Option<AccountId>) -> String {
    to_json(driver.lock().history(account).read_eventbridge_events())
}

async fn show_last_calls(
    State(server): ServerState,
    Path(count): Path<usize>,
    request: ControlRequest,
) -> ControlResult {
    let recording = server.driver.lock().history(request.account).recording();
    json_answer(last_calls(&recording, count).into())
}

/// Refuses an id that is no check's, and says what was probably meant.
async fn find_check(Path(id): Path<String>, _: ControlRequest) -> ControlResult {
    json_answer(check_id(&id).map_err(Problem::bad_request)?.into())
}

async fn health(State(server): ServerState, request: ControlRequest) -> ControlResult {
    let problem = server.driver.first_error();
    let simulator = server.driver.lock();
    let mut health = json!({
        "status": "ok",
        "version": env!("CARGO_PKG_VERSION"),
        "clock": simulator.time().clock.to_string(),
        "seed": server.driver.config.seed,
        "now": simulator.now(server.account_or_default(request.account)).to_string(),
    });
    if let Some(problem) = problem {
        health["problem"] = problem.into();
    }
    json_answer(health)
}

async fn address(State(server): ServerState, _: ControlRequest) -> ControlResult {
    json_answer(json!(server.address))
}
