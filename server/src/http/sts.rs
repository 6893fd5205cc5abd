//! Makes the keys that the companion's STS issues work as the simulator's own do.

use std::sync::LazyLock;

use axum::{
    body::Body,
    http::{StatusCode, header},
    response::Response,
};
use emr_sim_simulator::{
    Principal, Time,
    protocol::{lifetime_of_keys, owner_of_keys},
};
use regex::bytes::{Captures, Regex};

use super::{problem::Problem, read_body};

static MEMBER_OF_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("<(?<name>SessionToken|Expiration)>[^<]*").expect("the pattern is valid")
});

/// Gives any keys in an answer a token that says whose they are. `form` is the request's body.
///
/// It is the client that decides when its keys are too old, so they last from `client_now`.
pub(super) async fn with_own_keys(
    response: Response,
    form: &[u8],
    caller: &Principal,
    client_now: Option<Time>,
) -> Result<Response, Problem> {
    let (mut head, body) = response.into_parts();
    let body = read_body(body).await?.ok_or_else(|| {
        let message = "an answer of the companion's STS is at most 8 MiB";
        Problem::new(StatusCode::BAD_GATEWAY, message)
    })?;
    let token = owner_of_keys(form, caller).session_token();
    let expiration = client_now.map(|now| now + lifetime_of_keys(form));
    let replace = |member: &Captures| match (&member["name"], expiration) {
        (b"SessionToken", _) => format!("<SessionToken>{token}").into_bytes(),
        (_, Some(time)) => format!("<Expiration>{time}").into_bytes(),
        (_, None) => member[0].to_vec(),
    };
    let body = MEMBER_OF_KEYS.replace_all(&body, replace).into_owned();
    head.headers.remove(header::CONTENT_LENGTH);
    Ok(Response::from_parts(head, Body::from(body)))
}
