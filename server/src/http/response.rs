//! Turns the simulator's reply into an HTTP response.

use std::io;

use axum::{
    body::{Body, Bytes},
    http::{HeaderValue, StatusCode, header::DATE},
    response::Response,
};
use emr_sim_simulator::{Reply, Time};
use futures_util::stream;

pub(super) fn respond(reply: Reply) -> Response {
    if reply.is_dropped() {
        return dropped_connection();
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

/// A body that fails before the head is flushed makes hyper close the connection with nothing sent.
pub(super) fn dropped_connection() -> Response {
    let failure: io::Result<Bytes> = Err(io::ErrorKind::ConnectionAborted.into());
    Response::new(Body::from_stream(stream::iter([failure])))
}

/// Sets the `Date` header to what the client's own clock shows. An SDK that finds it minutes from
/// that retries every refusal, and one run may have clients on simulated, real and frozen time.
pub(super) fn set_date(response: &mut Response, client_now: Time) {
    if let Some(Ok(date)) = client_now.http_date().map(HeaderValue::try_from) {
        response.headers_mut().insert(DATE, date);
    }
}
