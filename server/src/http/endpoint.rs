//! The EMR endpoint: from HTTP to the simulator, and back.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{Request as HttpRequest, State},
    http::{Method, StatusCode, header::LOCATION, request::Parts},
    response::{IntoResponse, Response},
};
use emr_sim_simulator::{
    ClientKind, Reply, Request, digest, is_cluster_host, protocol::companion_failed,
};
use tokio::time::{Instant, timeout_at};

use super::{
    Server,
    forward::{self, OtherCall},
    header, origin,
    problem::Problem,
    query_value, read_body,
    response::{respond, set_date},
};
use crate::{companion::Companion, setup::HOOKED_HEADER};

/// A waiter's read waits at most this long for a real step. SDKs wait 60 s for an answer.
const LONGEST_HOLD: Duration = Duration::from_secs(50);

/// Answers every request that no route of the control API has taken.
pub(super) async fn answer(
    State(server): State<Arc<Server>>,
    request: HttpRequest,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    server.check_origin(&head.headers)?;
    refuse_if_for_cluster(&server, &head)?;
    if head.uri.path() == "/_sim" || head.uri.path().starts_with("/_sim/") {
        return no_such_route(&head);
    }
    // A presigned URL has its signature and its token in the query.
    let presigned =
        query_value(&head, "X-Amz-Credential").map(|scope| format!("Credential={scope}"));
    let presigned_token = query_value(&head, "X-Amz-Security-Token");
    let value_of = |name: &str| match header(&head.headers, name) {
        None if name == "authorization" => presigned.as_deref(),
        None if name == "x-amz-security-token" => presigned_token.as_deref(),
        value => value,
    };
    let mut request = Request::new(value_of, &[]);
    let workflow = request.workflow();
    request.client = match header(&head.headers, HOOKED_HEADER) {
        _ if workflow.is_some() => ClientKind::Onlooker,
        Some(thread) => ClientKind::Hooked {
            thread: digest(&[thread.as_bytes()]),
        },
        None => ClientKind::Unhooked,
    };
    if let Some(start) = server.pauses_from {
        request.real_time = start.elapsed();
    }
    // Without a shared clock, a client is on real time, as the companion and the `Date` header are.
    let clock = server.shared_clock.as_ref();
    let client_now = clock.map(|clock| request.signed_at().unwrap_or_else(|| clock.now()));
    if let Some(companion) = server.driver.companion()
        && let Some(service) = forward::service_of(&request, &head)
    {
        origin::check_host_for_sdk(&head.headers)?;
        // Two simulators that are each other's companion would ask about a key without end.
        if !Companion::is_from_a_simulator(&head.headers) {
            // If the companion has failed, the request that is passed on will find that out too.
            let _ = Box::pin(server.driver.identify(&mut request)).await;
        }
        let caller = request.caller(server.driver.config.account);
        let call = OtherCall {
            arrival: server.driver.lock().arrival_of(&request, caller.account),
            caller,
            workflow,
            region: request.region.into(),
            service: service.to_owned(),
            client_now,
        };
        let forwarded = HttpRequest::from_parts(head, body);
        return Box::pin(forward::forward(&server, companion, call, forwarded)).await;
    }
    // An SDK signs its requests, and EMR's are always POSTs. A browser's GET is neither.
    if head.method != Method::POST && !head.headers.contains_key("authorization") {
        return no_such_route(&head);
    }

    // A browser names its origin on every POST, and on no GET of its own origin.
    if head.method != Method::POST {
        origin::check_host_for_sdk(&head.headers)?;
    }
    let body = read_body(body).await?;
    let reply = handle_and_hold(&server, request.with_body(body.as_deref())).await;
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    let mut response = respond(reply);
    if let Some(now) = client_now {
        set_date(&mut response, now);
    }
    Ok(response)
}

/// Refuses a request that the proxy has caught on its way to a cluster's own host.
fn refuse_if_for_cluster(server: &Server, head: &Parts) -> Result<(), Problem> {
    let authority = header(&head.headers, "host").unwrap_or_default();
    let host = authority.split(':').next().unwrap_or_default();
    if !is_cluster_host(host) {
        return Ok(());
    }
    let message = format!(
        "{authority} is a host of a simulated cluster, and what runs there, such as Livy, YARN or \
         a web UI, is not simulated. Submit the work as a step, or mock that service"
    );
    server.driver.problems.warn(&message);
    Err(Problem::new(StatusCode::NOT_IMPLEMENTED, message))
}

/// Has the driver handle a request. A waiter would sleep 30 s next, which is a waste if its step
/// really runs and ends sooner, so its read is then made again.
async fn handle_and_hold(server: &Server, mut request: Request<'_>) -> Reply {
    if server.driver.companion().is_some()
        && let Err(problem) = Box::pin(server.driver.identify(&mut request)).await
    {
        return companion_failed("elasticmapreduce", &[], &problem);
    }
    let request = &request;
    let deadline = Instant::now() + LONGEST_HOLD;
    loop {
        let step_ended = server.driver.steps.next_end();
        let reply = match server.driver.handle(request).await {
            Ok(reply) => reply,
            Err(problem) => return companion_failed("elasticmapreduce", &[], &problem),
        };
        if let Some(clock) = &server.shared_clock
            && request.client != ClientKind::Onlooker
        {
            clock.note_answer(request, &reply);
        }
        if let Some(log) = &server.log {
            let account = request.caller(server.driver.config.account).account;
            log.add_reply(account, request.region, &reply);
            let entries = server.driver.lock().poll_whys();
            log.add_whys(&entries);
        }
        let is_held = reply.waits_for_real_step && Instant::now() < deadline;
        if !is_held || timeout_at(deadline, step_ended).await.is_err() {
            return reply;
        }
    }
}

/// Refuses a request, unless it is a browser's for the server's own address, which leads on to the
/// page.
fn no_such_route(head: &Parts) -> Result<Response, Problem> {
    let hint = "EMR is `POST /`, and `GET /_sim/` shows what has happened";
    if !["/", "/_sim"].contains(&head.uri.path()) {
        let message = format!("there is no such route. {hint}");
        return Err(Problem::new(StatusCode::NOT_FOUND, message));
    }
    let location = match head.uri.query() {
        Some(query) => format!("/_sim/?{query}"),
        None => "/_sim/".to_owned(),
    };
    let text = format!("This is emr-sim. {hint}.\n");
    Ok((StatusCode::TEMPORARY_REDIRECT, [(LOCATION, location)], text).into_response())
}
