//! The EMR endpoint: from HTTP to the core, and back.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    body::{Body, Bytes},
    extract::{Request as HttpRequest, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode},
    response::{IntoResponse, Response},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::{Server, control::Problem, origin};
use crate::{
    Reply, Request,
    journal::{CallRecord, Stored},
    limits::MAX_BODY_BYTES,
};

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub(super) async fn answer(State(server): State<Arc<Server>>, request: HttpRequest) -> Response {
    let (head, body) = request.into_parts();
    if let Err(problem) = origin::check_origin(&head.headers) {
        return problem.into_response();
    }
    if head.uri.path().starts_with("/_sim")
        || head.method != Method::POST && !head.headers.contains_key("authorization")
    {
        let hint =
            "there is no such route. EMR is `POST /`, and `GET /_sim/` shows what has happened";
        return Problem::new(StatusCode::NOT_FOUND, hint).into_response();
    }
    let (body, oversized) = match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(body) => (body.to_bytes(), false),
        Err(error) if error.is::<LengthLimitError>() => (Bytes::new(), true),
        Err(_) => {
            return Problem::new(StatusCode::BAD_REQUEST, "the body was cut short").into_response();
        }
    };
    let mut request = Request::new(|name| header(&head.headers, name), &body);
    request.is_oversized = oversized;
    let reply = server
        .simulator
        .lock()
        .handle_and_tell(&request, |stored, call| tell(&server, stored, call));
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    respond(reply)
}

fn tell(server: &Server, stored: &Stored, call: &CallRecord) {
    let Some(log) = &server.log else { return };
    let (time, account, region) = (
        stored.time,
        stored.account,
        stored.region.as_deref().unwrap_or_default(),
    );
    let cluster = stored.cluster.map_or(String::new(), |id| id.to_string());
    let rule = call
        .reply
        .rule
        .map_or(String::new(), |rule| format!(" {}", rule.id()));
    let fault = call
        .reply
        .fault
        .map_or(String::new(), |fault| format!(" (fault: {fault})"));
    log(format_args!(
        "{time} {account} {region} {} {cluster} {}{rule}{fault}",
        call.operation, call.reply.status
    ));
}

fn respond(reply: Reply) -> Response {
    if reply.is_dropped() {
        return Response::new(Body::new(Broken));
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

/// A body that fails before the head is flushed, which makes hyper close the connection with
/// nothing sent.
struct Broken;

impl http_body::Body for Broken {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<io::Result<http_body::Frame<Bytes>>>> {
        Poll::Ready(Some(Err(io::ErrorKind::ConnectionAborted.into())))
    }
}
