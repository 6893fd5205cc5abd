//! Streams the requests that are not for EMR to the companion.

use axum::{
    body::{Body, Bytes, to_bytes},
    extract::Request as HttpRequest,
    http::{HeaderMap, HeaderValue, Method, StatusCode, request::Parts},
    response::Response,
};

use super::{Server, header, origin, problem::Problem, response::respond};
use crate::{
    id::{AccountId, Scope},
    limits::MAX_BODY_BYTES,
    message::Request,
    protocol::other_services::{self, form_value},
    shell::{Companion, CompanionError},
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

/// The journal keeps this many characters of an operation's name.
const MAX_OPERATION_NAME: usize = 64;

/// Whose request it is, and for which service.
pub(super) struct Destination {
    scope: Scope,
    service: String,
}

/// Returns where a request goes, or `None` if it is for the simulator itself.
pub(super) fn destination(head: &Parts, default_account: AccountId) -> Option<Destination> {
    // A presigned URL has its signature in the query.
    let presigned =
        query_value(head, "X-Amz-Credential").map(|scope| format!("Credential={scope}"));
    let value_of = |name: &str| match header(&head.headers, name) {
        None if name == "authorization" => presigned.as_deref(),
        value => value,
    };
    let request = Request::new(value_of, &[]);
    let caller = request.caller(default_account);
    let target = request.target();

    let path = head.uri.path();
    let is_for_emr = target.as_ref().is_some_and(|target| target.is_emr())
        || caller.service == Some("elasticmapreduce");
    let is_control = path == "/_sim" || path.starts_with("/_sim/");
    let names_nothing =
        caller.service.is_none() && target.is_none() && path == "/" && !is_form(head);
    if is_for_emr || is_control || names_nothing {
        return None;
    }
    // Of the requests that are not signed, those with a path are S3's.
    let unsigned_service = if path == "/" { "unknown" } else { "s3" };
    Some(Destination {
        scope: Scope {
            account: caller.account,
            region: caller.region.into(),
        },
        service: caller.service.unwrap_or(unsigned_service).to_owned(),
    })
}

pub(super) async fn forward(
    server: &Server,
    companion: &Companion,
    destination: Destination,
    mut head: Parts,
    mut body: Body,
) -> Result<Response, Problem> {
    let Destination { scope, service } = destination;
    // A web page can send a GET with no Origin, but not one with a signature in its headers.
    if !head.headers.contains_key("authorization") {
        origin::check_host_or_aws(&head.headers)?;
    }
    // A form names its operation in its body. Every other body is streamed.
    let mut form = Bytes::new();
    if is_form(&head) && service != "s3" {
        form = to_bytes(body, MAX_BODY_BYTES)
            .await
            .map_err(|_| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "a form is at most 8 MiB"))?;
        body = form.clone().into();
    }
    let operation = format!("{service}:{}", operation_name(&head, &service, &form));
    let may_change_s3 = service == "s3" && !head.method.is_safe();

    // Whatever EMR has written by now must be there for this request to see.
    let shell = &server.shell;
    shell.simulator().lock().open_account(scope.account);
    shell.deliver().await;

    remove_hop_headers(&mut head.headers);
    sign_as(&mut head.headers, scope.account);
    let mut response = match companion
        .forward(HttpRequest::from_parts(head, body), &scope)
        .await
    {
        Ok(response) => response,
        Err(CompanionError::Refused(message)) => {
            return Err(Problem::new(StatusCode::BAD_REQUEST, message));
        }
        Err(unreachable) => {
            let message = shell.report(unreachable).err().unwrap_or_default();
            respond(other_services::companion_unreachable(
                &service, &form, &message,
            ))
        }
    };
    if may_change_s3 {
        shell.note_s3_write();
    }
    let status = response.status().as_u16();
    let log = |header: &_, call: &_| server.log_call(header, call);
    shell
        .simulator()
        .lock()
        .note_forwarded(&scope, operation, status, log);

    remove_hop_headers(response.headers_mut());
    // A page that is stored in S3 must not act with this server's origin.
    let sandbox = HeaderValue::from_static("sandbox");
    response
        .headers_mut()
        .insert("content-security-policy", sandbox);
    Ok(response)
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

/// Puts the account in place of the access key, which is where most emulators look for it. A
/// temporary key stays, because the companion knows the role behind it.
fn sign_as(headers: &mut HeaderMap, account: AccountId) {
    let signature = header(headers, "authorization").unwrap_or_default();
    if let Some((algorithm, credential)) = signature.split_once("Credential=")
        && let Some((key, scope)) = credential.split_once('/')
        && !key.starts_with("ASIA")
        && let Ok(value) = HeaderValue::try_from(format!("{algorithm}Credential={account}/{scope}"))
    {
        headers.insert("authorization", value);
    }
}

fn is_form(head: &Parts) -> bool {
    let content_type = header(&head.headers, "content-type").unwrap_or_default();
    content_type.starts_with("application/x-www-form-urlencoded")
}

fn query_value(head: &Parts, name: &str) -> Option<String> {
    form_value(head.uri.query()?.as_bytes(), name)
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
    let name = if service == "s3" {
        s3_operation(head)
    } else {
        let named = from_target.or(from_path).map(str::to_owned);
        named.or_else(|| form_value(form, "Action"))
    };
    let name = name.unwrap_or_else(|| head.method.to_string());
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    letters.take(MAX_OPERATION_NAME).collect()
}

/// Names the usual operations of S3, which only their method, path and query tell apart.
fn s3_operation(head: &Parts) -> Option<String> {
    let has = |name: &str| query_value(head, name).is_some();
    let path = head.uri.path().trim_matches('/');
    let has_bucket_in_host = header(&head.headers, "host").is_some_and(|host| host.contains(".s3"));
    let is_object = path.contains('/') || (has_bucket_in_host && !path.is_empty());
    let is_bucket = !is_object && (has_bucket_in_host || !path.is_empty());
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    // A parameter with no value, such as `?tagging`, names another part of the object or bucket.
    let is_plain = query
        .into_iter()
        .all(|(key, value)| !value.is_empty() || key == "prefix");

    let name = match head.method {
        Method::POST if has("delete") => "DeleteObjects",
        Method::POST if has("uploads") => "CreateMultipartUpload",
        Method::POST if has("uploadId") => "CompleteMultipartUpload",
        Method::PUT if has("uploadId") => "UploadPart",
        Method::GET if has("list-type") => "ListObjectsV2",
        _ if !is_plain || has("uploadId") => return None,
        Method::PUT if head.headers.contains_key("x-amz-copy-source") => "CopyObject",
        Method::GET if is_object => "GetObject",
        Method::HEAD if is_object => "HeadObject",
        Method::PUT if is_object => "PutObject",
        Method::DELETE if is_object => "DeleteObject",
        Method::GET if is_bucket => "ListObjects",
        Method::HEAD if is_bucket => "HeadBucket",
        Method::PUT if is_bucket => "CreateBucket",
        Method::DELETE if is_bucket => "DeleteBucket",
        Method::GET => "ListBuckets",
        _ => return None,
    };
    Some(name.to_owned())
}
