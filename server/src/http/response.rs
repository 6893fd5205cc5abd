//! Turns the simulator's reply into an HTTP response.

use std::io;

use axum::{
    body::{Body, Bytes},
    http::{HeaderValue, StatusCode},
    response::Response,
};
use emr_sim_simulator::Reply;
use futures_util::stream;

pub(super) fn respond(reply: Reply) -> Response {
    if reply.is_dropped() {
        // A body that fails before the head is flushed makes hyper close the connection with
        // nothing sent.
        let failure: io::Result<Bytes> = Err(io::ErrorKind::ConnectionAborted.into());
        return Response::new(Body::from_stream(stream::iter([failure])));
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
