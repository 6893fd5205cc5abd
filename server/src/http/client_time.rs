//! Puts the times that a client compares with its own clock on that clock.
//!
//! One run may have clients on simulated, real and frozen time. A signature says what each client's
//! clock shows.

use std::sync::LazyLock;

use axum::{
    body::Body,
    http::{HeaderValue, StatusCode, header},
    response::Response,
};
use emr_sim_simulator::{Time, protocol::lifetime_of_keys};
use regex::bytes::{NoExpand, Regex};

use super::{problem::Problem, read_body};

static EXPIRATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("<Expiration>[^<]*</Expiration>").expect("the pattern is valid"));

/// Sets the `Date` header. An SDK that finds it minutes from its own clock retries every refusal.
pub(super) fn set_date(response: &mut Response, now: Time) {
    if let Some(Ok(date)) = now.http_date().map(HeaderValue::try_from) {
        response.headers_mut().insert(header::DATE, date);
    }
}

/// Makes any keys in an answer of the companion's STS last from `now`. `form` is the request's body.
pub(super) async fn with_keys_from(
    now: Time,
    form: &[u8],
    response: Response,
) -> Result<Response, Problem> {
    let (mut head, body) = response.into_parts();
    let body = read_body(body).await?.ok_or_else(|| {
        let message = "an answer of the companion's STS is at most 8 MiB";
        Problem::new(StatusCode::BAD_GATEWAY, message)
    })?;
    let expiration = format!("<Expiration>{}</Expiration>", now + lifetime_of_keys(form));
    let body = EXPIRATION.replace(&body, NoExpand(expiration.as_bytes()));
    head.headers.remove(header::CONTENT_LENGTH);
    Ok(Response::from_parts(head, Body::from(body.into_owned())))
}
