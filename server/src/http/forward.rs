//! Streams the requests that are not for EMR to the companion.

use std::sync::Arc;

use axum::{
    body::Bytes,
    extract::Request as HttpRequest,
    http::{HeaderMap, HeaderValue, StatusCode, request::Parts},
    response::Response,
};
use emr_sim_simulator::{
    AccountId, ForwardedCall, Input, Occasion, Principal, Request, Scope, Service, Time,
    protocol::{companion_failed, form_value, role_in},
};

use super::{
    Server, header,
    problem::Problem,
    read_body,
    response::{respond, set_date},
    s3, sts,
};
use crate::companion::{AnsweredCall, Companion, CompanionError};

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

/// The journal keeps this many characters of an operation's name.
const MAX_OPERATION_NAME: usize = 64;

/// Returns the companion's service that a request is for, or `None` if it is for the simulator.
pub(super) fn service_of<'a>(request: &Request<'a>, head: &Parts) -> Option<&'a str> {
    match request.service {
        Service::Emr => None,
        Service::Other(name) => Some(name),
        // Of the requests that are not signed, those with a path are S3's.
        Service::Unknown if head.uri.path() != "/" => Some("s3"),
        Service::Unknown => (request.target.is_some() || is_form(head)).then_some("unknown"),
    }
}

/// What is known of a call to another service before its body is read.
pub(super) struct OtherCall {
    pub(super) caller: Principal,
    pub(super) region: Arc<str>,
    pub(super) service: String,
    /// What the client's clock shows, if that may differ from the companion's.
    pub(super) client_now: Option<Time>,
}

pub(super) async fn forward(
    server: &Server,
    companion: &Companion,
    call: OtherCall,
    request: HttpRequest,
) -> Result<Response, Problem> {
    let OtherCall {
        caller,
        region,
        service,
        client_now,
    } = call;
    let scope = Scope {
        account: caller.account,
        region,
    };
    let (mut head, mut body) = request.into_parts();
    let driver = &server.driver;
    if companion.has_sent(&head.headers) {
        let message = "the companion's URL leads back to this server; name another emulator";
        driver.problems.fail(message);
        return Err(Problem::new(StatusCode::LOOP_DETECTED, message));
    }
    // A body is streamed, unless it must be read to know what the request does.
    let mut content = Bytes::new();
    if is_read_first(&head, &service) {
        content = read_body(body).await?.ok_or_else(|| {
            let message = "a request of this kind for the companion is at most 8 MiB";
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        })?;
        body = content.clone().into();
    }
    let operation = operation_name(&head, &service, &content);
    let (resource, s3_change) = match service.as_str() {
        "s3" if !s3::is_for_control(&head) => (
            Some(s3::resource(&head, &content)),
            s3::change(&head, &content),
        ),
        "sts" => (role_in(&content), None),
        _ => (None, None),
    };

    // Whatever EMR has written by now must be there for this request to see.
    driver.lock().apply(Input::Account(scope.account));
    driver.deliver().await;

    remove_hop_headers(&mut head.headers);
    let needs_own_key = !caller.is_administrator() && KNOW_THEIR_KEYS.contains(&service.as_str());
    if !needs_own_key {
        sign_as(&mut head.headers, scope.account);
    }
    let mut response = match companion
        .forward(HttpRequest::from_parts(head, body), Some(scope.account))
        .await
    {
        Ok(response) => response,
        Err(CompanionError::Refused(message)) => {
            return Err(Problem::new(StatusCode::BAD_REQUEST, message));
        }
        Err(error @ CompanionError::NotMocked) => {
            respond(companion_failed(&service, &content, &error.into_message()))
        }
        Err(error) => {
            let message = error.into_message();
            driver.problems.fail(&message);
            respond(companion_failed(&service, &content, &message))
        }
    };
    if let Some(change) = s3_change {
        // A failure has been reported, and the client's own request has been answered.
        let _ = driver.look_up(Occasion::S3Change(&change)).await;
    }
    let call = AnsweredCall {
        companion,
        scope: &scope,
        service: &service,
        operation: &operation,
        body: &content,
    };
    let not_simulated = call.unsimulated_work().await.unwrap_or_else(|error| {
        if !matches!(error, CompanionError::NotMocked) {
            driver.problems.fail(&error.into_message());
        }
        None
    });
    let forwarded = ForwardedCall {
        scope,
        caller: caller.clone(),
        operation: format!("{service}:{operation}"),
        resource,
        status: response.status().as_u16(),
        not_simulated,
    };
    if let Some(log) = &server.log {
        log.add_forwarded(driver.lock().now(forwarded.scope.account), &forwarded);
    }
    let setup_change = forwarded.change();
    driver.lock().apply(Input::Forwarded(forwarded));
    if let Some(change) = setup_change {
        let _ = driver.look_up(Occasion::SetupChange(change)).await;
    }
    if let Some(clock) = &server.shared_clock {
        clock.note_forwarded_call();
    }

    if let Some(now) = client_now {
        set_date(&mut response, now);
    }
    if service == "sts" {
        response = sts::with_own_keys(response, &content, &caller, client_now).await?;
    }
    remove_hop_headers(response.headers_mut());
    // A page that is stored in S3 must not act with this server's origin.
    let headers = response.headers_mut();
    let sandbox = HeaderValue::from_static("sandbox");
    headers.insert("content-security-policy", sandbox);
    // Nor may another site's page take an object in, as a script or an image.
    let same_origin = HeaderValue::from_static("same-origin");
    headers.insert("cross-origin-resource-policy", same_origin);
    Ok(response)
}

/// Returns whether it takes the body to know what a request does. A form names its operation there.
fn is_read_first(head: &Parts, service: &str) -> bool {
    match service {
        "s3" => s3::deletes_many(head),
        _ => is_form(head) || AnsweredCall::needs_body_for(service),
    }
}

fn remove_hop_headers(headers: &mut HeaderMap) {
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

fn is_form(head: &Parts) -> bool {
    let content_type = header(&head.headers, "content-type").unwrap_or_default();
    content_type.starts_with("application/x-www-form-urlencoded")
}

/// Returns the operation's name or, where the protocol does not carry one, the HTTP method.
fn operation_name(head: &Parts, service: &str, form: &[u8]) -> String {
    let from_target =
        header(&head.headers, "x-amz-target").and_then(|target| target.rsplit('.').next());
    let from_path = head
        .uri
        .path()
        .split_once("/operation/")
        .map(|(_, name)| name);
    let name = if service == "s3" && !s3::is_for_control(head) {
        s3::operation(head).map(str::to_owned)
    } else {
        let named = from_target.or(from_path).map(str::to_owned);
        named.or_else(|| form_value(form, "Action"))
    };
    let name = name.unwrap_or_else(|| head.method.to_string());
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    letters.take(MAX_OPERATION_NAME).collect()
}
