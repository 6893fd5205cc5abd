//! The EMR endpoint: from HTTP to the simulator, and back.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{Request as HttpRequest, State},
    http::{Method, StatusCode, header::LOCATION, request::Parts},
    response::{IntoResponse, Response},
};
use tokio::time::{Instant, timeout_at};

use super::{Server, forward, header, origin, problem::Problem, read_body, response::respond};
use crate::protocol::{
    message::{Reply, Request},
    other_services,
};

/// A waiter's read waits at most this long for a real step. SDKs wait 60 s for an answer.
const LONGEST_HOLD: Duration = Duration::from_secs(50);

/// Answers every request that no route of the control API has taken.
pub(super) async fn answer(
    State(server): State<Arc<Server>>,
    request: HttpRequest,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    server.check_origin(&head.headers)?;
    if let Some(companion) = server.shell.companion()
        && let Some(destination) = forward::destination(&head, server.default_account)
    {
        origin::check_host_for_sdk(&head.headers)?;
        return forward::forward(&server, companion, destination, head, body).await;
    }
    if !is_for_aws(&head) {
        if server.has_page() && ["/", "/_sim"].contains(&head.uri.path()) {
            return Ok(redirect_to_page(&head));
        }
        let hint = "there is no such route. EMR is `POST /`, and `GET /_sim/` shows what has \
                    happened";
        return Err(Problem::new(StatusCode::NOT_FOUND, hint));
    }

    // A browser names its origin on every POST, and on no GET of its own origin.
    if head.method != Method::POST {
        origin::check_host_for_sdk(&head.headers)?;
    }
    let body = read_body(body).await?;
    let mut request = Request::new(
        |name| header(&head.headers, name),
        body.as_deref().unwrap_or_default(),
    );
    request.is_oversized = body.is_none();
    tell_observers(&server, &request);
    let mut reply = handle(&server, &request).await;

    // The waiter would sleep 30 s next, which is a waste if its step ends sooner.
    let deadline = Instant::now() + LONGEST_HOLD;
    while reply.waits_for_real_step {
        let one_ended = server.shell.steps().one_ended(server.shell.simulator());
        if timeout_at(deadline, one_ended).await.is_err() || Instant::now() >= deadline {
            break;
        }
        reply = handle(&server, &request).await;
    }

    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    Ok(respond(reply))
}

/// Sends a browser on from the server's own address to the page.
fn redirect_to_page(head: &Parts) -> Response {
    let location = match head.uri.query() {
        Some(query) => format!("/_sim/?{query}"),
        None => "/_sim/".to_owned(),
    };
    let text = "This is emr-sim. EMR is `POST /`, and `GET /_sim/` shows what has happened.\n";
    (StatusCode::TEMPORARY_REDIRECT, [(LOCATION, location)], text).into_response()
}

/// Has the core handle a request, with the look-ups before it and the deliveries after it.
async fn handle(server: &Server, request: &Request<'_>) -> Reply {
    let shell = &server.shell;
    if let Err(problem) = shell.prepare_for(request).await {
        return other_services::companion_failed("elasticmapreduce", &[], &problem);
    }
    let log = |header: &_, call: &_| server.log_call(header, call);
    let reply = shell.simulator().lock().handle_observed(request, log);
    shell.deliver().await;
    reply
}

/// An SDK signs its requests, and EMR's are always POSTs. A browser's GET is neither.
fn is_for_aws(head: &Parts) -> bool {
    let is_from_sdk = head.method == Method::POST || head.headers.contains_key("authorization");
    is_from_sdk && !head.uri.path().starts_with("/_sim")
}

fn tell_observers(server: &Server, request: &Request) {
    if let Some(observe) = &server.call_observer
        && let Some(operation) = request.operation()
    {
        observe(operation);
    }
    if let Some(clock) = &server.shared_clock
        && let Some(operation) = request.operation()
    {
        clock.note_call(operation, request.body);
    }
}
