//! Hands one of a client's requests to the companion, in its caller's account.

use axum::{
    extract::Request as HttpRequest,
    http::{HeaderMap, HeaderValue, StatusCode},
    response::Response,
};
use emr_sim_simulator::{AccountId, Principal, protocol::companion_failed};

use super::{header, problem::Problem, response::respond};
use crate::{
    companion::{AnsweredCall, CompanionError},
    driver::Driver,
};

/// These headers are about one connection, and are not passed on to the next.
const HOP_HEADERS: [&str; 6] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
];

/// These services tell a user or a role who they are, from the key that they have issued.
const KNOW_THEIR_KEYS: [&str; 2] = ["iam", "sts"];

/// Sends a request to the companion. If that has failed, the response says so.
pub(super) async fn pass_on(
    driver: &Driver,
    call: &AnsweredCall<'_>,
    caller: &Principal,
    mut request: HttpRequest,
) -> Result<Response, Problem> {
    let account = call.scope.account;
    remove_hop_headers(request.headers_mut());
    let needs_own_key = !caller.is_administrator() && KNOW_THEIR_KEYS.contains(&call.service);
    if !needs_own_key {
        sign_as(request.headers_mut(), account);
    }
    let message = match call.companion.forward(request, Some(account)).await {
        Ok(response) => return Ok(response),
        Err(CompanionError::Refused(message)) => {
            return Err(Problem::new(StatusCode::BAD_REQUEST, message));
        }
        Err(error @ CompanionError::NotMocked) => error.into_message(),
        Err(error) => {
            let message = error.into_message();
            driver.problems.fail(&message);
            message
        }
    };
    Ok(respond(companion_failed(call.service, call.body, &message)))
}

pub(super) fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

/// Puts the account in place of the access key, which is where most emulators look for it.
fn sign_as(headers: &mut HeaderMap, account: AccountId) {
    let signature = header(headers, "authorization").unwrap_or_default();
    if let Some((algorithm, credential)) = signature.split_once("Credential=")
        && let Some((_key, scope)) = credential.split_once('/')
        && let Ok(value) = HeaderValue::try_from(format!("{algorithm}Credential={account}/{scope}"))
    {
        headers.insert("authorization", value);
    }
}
