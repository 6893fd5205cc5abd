//! The routes through which a test's callback runs steps. The pytest fixture uses them.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Path, State},
    routing::{post, put},
};
use serde_json::json;

use super::{
    Server,
    control_request::{Answer, ControlRequest, ServerState, json_answer},
    problem::Problem,
};
use crate::cluster::context::StepRunner;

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

async fn register(State(server): ServerState, _: ControlRequest) -> Answer {
    server.shell.set_step_runner(StepRunner::Callback);
    json_answer(json!({}))
}

/// Waits for the steps that are under way, so that a test's result does not depend on a race.
async fn settle(State(server): ServerState, _: ControlRequest) -> Answer {
    let shell = &server.shell;
    let all_ended = async {
        while shell.steps().has_running() {
            shell.steps().one_ended(shell.simulator()).await;
            shell.deliver().await;
        }
    };
    // A step that is still running then is the finding `not-checked`.
    let _ = tokio::time::timeout(TIME_TO_SETTLE, all_ended).await;
    json_answer(json!({}))
}

async fn next_step(State(server): ServerState, _: ControlRequest) -> Answer {
    let next = server.shell.steps().next_for_callback();
    let Ok(step) = tokio::time::timeout(LONGEST_WAIT, next).await else {
        return json_answer(json!(null));
    };
    json_answer(json!({
        "id": step.id(),
        "name": step.name(),
        "jar": step.jar(),
        "args": step.args(),
        "cluster_id": step.cluster_id(),
        "environment": step.environment,
    }))
}

async fn finish_step(
    State(server): ServerState,
    Path(step): Path<String>,
    request: ControlRequest,
) -> Answer {
    let result = serde_json::from_slice(&request.body).map_err(Problem::bad_request)?;
    let shell = &server.shell;
    shell
        .steps()
        .finish_callback(&step, result, shell.simulator());
    shell.deliver().await;
    json_answer(json!({}))
}
