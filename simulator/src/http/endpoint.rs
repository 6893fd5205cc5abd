//! The EMR endpoint: from HTTP to the simulator, and back.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    body::{Body, Bytes},
    extract::{Request as HttpRequest, State},
    http::{HeaderValue, Method, StatusCode, request::Parts},
    response::Response,
};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::{Server, header, origin, problem::Problem};
use crate::{
    journal::{CallRecord, Header},
    limits::MAX_BODY_BYTES,
    message::{Reply, Request},
};

/// Answers every request that no route of the control API has taken.
pub(super) async fn answer(
    State(server): State<Arc<Server>>,
    request: HttpRequest,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    origin::check_origin(&head.headers)?;
    if !is_for_aws(&head) {
        let hint = "there is no such route. EMR is `POST /`, and `GET /_sim/` shows what has \
                    happened";
        return Err(Problem::new(StatusCode::NOT_FOUND, hint));
    }

    let body = read_body(body).await?;
    let mut request = Request::new(
        |name| header(&head.headers, name),
        body.as_deref().unwrap_or_default(),
    );
    request.is_oversized = body.is_none();
    tell_observers(&server, &request);
    let reply = server
        .simulator
        .lock()
        .handle_observed(&request, |header, call| log_call(&server, header, call));

    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    Ok(respond(reply))
}

/// An SDK signs its requests, and EMR's are always POSTs. A browser's GET is neither.
fn is_for_aws(head: &Parts) -> bool {
    let is_from_sdk = head.method == Method::POST || head.headers.contains_key("authorization");
    is_from_sdk && !head.uri.path().starts_with("/_sim")
}

/// Returns `None` for a body that is past the limit, which the simulator refuses in EMR's format.
async fn read_body(body: Body) -> Result<Option<Bytes>, Problem> {
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(body) => Ok(Some(body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => Ok(None),
        Err(_) => Err(Problem::new(
            StatusCode::BAD_REQUEST,
            "the body was cut short",
        )),
    }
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

fn log_call(server: &Server, header: &Header, call: &CallRecord) {
    let Some(log) = &server.log else { return };
    let Header { time, account, .. } = header;
    let region = header.region.as_deref().unwrap_or_default();
    let operation = &call.operation;
    let cluster = header.cluster.map(|id| id.to_string()).unwrap_or_default();
    let status = call.reply.status;
    let rule = call
        .reply
        .rule
        .map(|rule| format!(" {}", rule.id()))
        .unwrap_or_default();
    let fault = call
        .reply
        .fault
        .map(|fault| format!(" (fault: {fault})"))
        .unwrap_or_default();
    log(format_args!(
        "{time} {account} {region} {operation} {cluster} {status}{rule}{fault}"
    ));
}

fn respond(reply: Reply) -> Response {
    if reply.is_dropped() {
        return Response::new(Body::new(BrokenBody));
    }
    let mut response = Response::new(Body::from(reply.body.clone()));
    *response.status_mut() = StatusCode::from_u16(reply.status).unwrap_or_default();
    for (name, value) in reply.headers() {
        if let Ok(value) = HeaderValue::try_from(value) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}

/// A body that fails before the head is flushed. That makes hyper close the connection with
/// nothing sent.
struct BrokenBody;

impl http_body::Body for BrokenBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<io::Result<http_body::Frame<Bytes>>>> {
        Poll::Ready(Some(Err(io::ErrorKind::ConnectionAborted.into())))
    }
}
