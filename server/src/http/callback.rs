//! The routes through which a test's callback runs steps. The pytest fixture uses them.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Path, State},
    routing::{post, put},
};
use emr_sim_simulator::{Input, StepRunner};
use serde_json::json;

use super::{
    Server,
    control_request::{ControlRequest, ControlResult, ServerState, json_answer},
    problem::Problem,
};

/// A request for the next step is answered with null after this long.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// At the end of a test, the steps that are under way get this long to end.
const TIME_TO_SETTLE: Duration = Duration::from_secs(3);

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/_sim/callback", put(register))
        .route("/_sim/callback/settle", post(settle))
        .route("/_sim/callback/next", post(next_step))
        .route("/_sim/callback/result/{step}", post(finish_step))
}

async fn register(State(server): ServerState, _: ControlRequest) -> ControlResult {
    server.driver.set_step_runner(StepRunner::Callback);
    json_answer(json!({}))
}

/// Waits for the steps that are under way, so that a test's result does not depend on a race.
async fn settle(State(server): ServerState, _: ControlRequest) -> ControlResult {
    let steps = &server.driver.steps;
    let all_ended = async {
        while steps.has_running() {
            steps.next_end().await;
            server.driver.deliver().await;
        }
    };
    // A step that is still running then is the finding `not-checked`.
    let _ = tokio::time::timeout(TIME_TO_SETTLE, all_ended).await;
    json_answer(json!({}))
}

async fn next_step(State(server): ServerState, _: ControlRequest) -> ControlResult {
    let next = server.driver.steps.next_for_callback();
    let Ok(step) = tokio::time::timeout(LONGEST_WAIT, next).await else {
        return json_answer(json!(null));
    };
    json_answer(json!({
        "id": step.id.to_string(),
        "name": step.command.name,
        "jar": step.command.program,
        "args": step.command.args,
        "cluster_id": step.cluster.to_string(),
        "environment": step.environment,
    }))
}

async fn finish_step(
    State(server): ServerState,
    Path(step): Path<String>,
    request: ControlRequest,
) -> ControlResult {
    let result = serde_json::from_slice(&request.body).map_err(Problem::bad_request)?;
    if let Some(id) = server.driver.steps.in_callback(&step) {
        server.driver.lock().apply(Input::StepResult(id, result));
    }
    server.driver.deliver().await;
    json_answer(json!({}))
}
