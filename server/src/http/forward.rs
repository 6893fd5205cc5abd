//! Streams the requests that are not for EMR to the companion.

use std::sync::Arc;

use axum::{
    body::Bytes,
    extract::Request as HttpRequest,
    http::{HeaderMap, HeaderValue, StatusCode, request::Parts},
    response::Response,
};
use emr_sim_simulator::{
    Arrival, CompanionFault, FaultKind, ForwardedCall, Input, Occasion, Principal, Reply, Request,
    Scope, Service, Time,
    protocol::{form_value, role_in},
};
use http_body_util::BodyExt;

use super::{
    Server, header,
    problem::Problem,
    read_body,
    relay::{pass_on, remove_hop_headers},
    response::{dropped_connection, respond, set_date},
    s3, sts,
    workflows::WorkflowCall,
};
use crate::{
    companion::{
        AnsweredCall, Companion, CompanionError, Unsimulated,
        workflows::{self, Note, WorkflowService},
    },
    driver::{CallStage, Driver, Need},
};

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
    pub(super) arrival: Arrival,
    /// The execution or the stack that makes it, if a client does not.
    pub(super) workflow: Option<String>,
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
        arrival,
        workflow,
    } = call;
    let is_clients = workflow.is_none();
    let scope = Scope {
        account: caller.account,
        region,
    };
    let (mut head, mut body) = request.into_parts();
    workflows::remove_own_headers(&mut head.headers);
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

    let full_name = format!("{service}:{operation}");
    driver.gate.pass(&full_name, CallStage::Arrived, None).await;

    // Whatever EMR has written by now must be there for this request to see.
    driver.lock().apply(Input::Account(scope.account));
    driver.deliver().await;

    let mut fault = driver
        .lock()
        .fire_companion_fault(&scope, &caller, &full_name, &content);
    let call = AnsweredCall {
        companion,
        scope: &scope,
        service: &service,
        operation: &operation,
        body: &content,
    };
    let workflow_service = WorkflowService::named(&service);
    let mut unsimulated = None;
    let mut may_wake_workflow = false;
    let mut response = match fault.as_mut().and_then(reply_in_place_of_companion) {
        Some(reply) => {
            // A client that is still sending would get a broken pipe, and not this reply.
            while let Some(Ok(_)) = body.frame().await {}
            respond(reply)
        }
        None => {
            let (response, note) = if workflow_service.is_some() {
                let call = WorkflowCall {
                    server,
                    call: &call,
                    caller: &caller,
                    arrival: is_clients.then_some(arrival),
                };
                call.pass_on(&head).await?
            } else {
                let request = HttpRequest::from_parts(head, body);
                (pass_on(driver, &call, &caller, request).await?, None)
            };
            may_wake_workflow =
                !call.is_read() && note.as_ref().is_some_and(|note| note.is_simulated);
            if let Some(change) = s3_change {
                // A failure has been reported, and the client's own request has been answered.
                let _ = driver.look_up(Occasion::S3Change(&change)).await;
            }
            unsimulated = unsimulated_work(driver, &call, note).await;
            response
        }
    };
    let forwarded = ForwardedCall {
        scope: scope.clone(),
        caller: caller.clone(),
        operation: full_name.clone(),
        resource,
        status: response.status().as_u16(),
        fault: fault.as_ref().map(|fault| fault.kind),
        not_simulated: unsimulated.as_ref().map(|found| found.work),
        obstacle: unsimulated.and_then(|found| found.obstacle),
        workflow,
    };
    if let Some(log) = &server.log {
        log.add_forwarded(driver.lock().now(forwarded.scope.account), &forwarded);
    }
    let setup_change = forwarded.change();
    driver.lock().apply(Input::Forwarded(forwarded));
    if let Some(change) = setup_change {
        let _ = driver.look_up(Occasion::SetupChange(change)).await;
    }
    if is_clients && let Some(clock) = &server.shared_clock {
        clock.note_forwarded_call(fault.is_some());
    }
    // Only now, so that what the workflow does comes after this call in the journal.
    if may_wake_workflow && let Some(service) = workflow_service {
        driver.note_workflow_news(&scope, service);
        if is_clients {
            driver.run_workflows(Need::Request).await;
        }
    }
    driver.gate.pass(&full_name, CallStage::Handled, None).await;
    if let Some(fault) = fault {
        tokio::time::sleep(fault.delay).await;
        if fault.kind.drops_connection() {
            return Ok(dropped_connection());
        }
    }

    if let Some(now) = client_now {
        set_date(&mut response, now);
    }
    if service == "sts" {
        response = sts::with_own_keys(response, &content, &caller, client_now).await?;
    }
    remove_hop_headers(response.headers_mut());
    confine(response.headers_mut());
    Ok(response)
}

/// Returns the reply of a fault that keeps a call from the companion.
fn reply_in_place_of_companion(fault: &mut CompanionFault) -> Option<Reply> {
    let never_arrives = fault.kind == FaultKind::DropConnection;
    fault.error.take().or(never_arrives.then(Reply::default))
}

async fn unsimulated_work(
    driver: &Driver,
    call: &AnsweredCall<'_>,
    note: Option<Note>,
) -> Option<Unsimulated> {
    call.unsimulated(note).await.unwrap_or_else(|error| {
        if !matches!(error, CompanionError::NotMocked) {
            driver.problems.fail(&error.into_message());
        }
        None
    })
}

/// Keeps what is stored in S3 from acting in a browser.
fn confine(headers: &mut HeaderMap) {
    // A page that is stored there must not act with this server's origin.
    let sandbox = HeaderValue::from_static("sandbox");
    headers.insert("content-security-policy", sandbox);
    // Nor may another site's page take an object in, as a script or an image.
    let same_origin = HeaderValue::from_static("same-origin");
    headers.insert("cross-origin-resource-policy", same_origin);
}

/// Returns whether it takes the body to know what a request does. A form names its operation there.
fn is_read_first(head: &Parts, service: &str) -> bool {
    match service {
        "s3" => s3::deletes_many(head),
        _ => is_form(head) || AnsweredCall::needs_body_for(service),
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
