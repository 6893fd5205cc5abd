//! Requests that are not for EMR, when there is no companion to take them.
//!
//! STS says who the caller is, and lets it assume any role. Every other service is refused, in that
//! service's own format.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Principal,
    message::{Reply, Request, Service},
};
use crate::{rules, time::Time};

const GET_CALLER_IDENTITY: &str = "GetCallerIdentity";
const ASSUME_ROLE: &str = "AssumeRole";
const ROLE_KEY_SECONDS: u64 = 3600;
const USER_KEY_SECONDS: u64 = 12 * 3600;
/// This is "Failed Dependency", which no SDK retries.
const COMPANION_FAILED_STATUS: u16 = 424;

/// Returns the other service that a request is for, or `None` if EMR is to answer it.
pub(crate) fn service_of<'a>(request: &Request<'a>) -> Option<&'a str> {
    match request.service {
        Service::Emr => None,
        Service::Other(name) => Some(name),
        Service::Unknown => match (
            request.target,
            form_value(request.body, "Action").as_deref(),
        ) {
            (None, None) => None,
            (None, Some(GET_CALLER_IDENTITY)) => Some("sts"),
            _ => Some("another service"),
        },
    }
}

pub(crate) fn answer(
    request: &Request,
    service: &str,
    caller: &Principal,
    now: Time,
    request_id: String,
) -> Reply {
    let action = form_value(request.body, "Action").unwrap_or_default();
    let result = match (service, action.as_str()) {
        ("sts", GET_CALLER_IDENTITY) => caller_identity(caller, request.region),
        ("sts", ASSUME_ROLE) => assumed_role(request, caller, request.signed_at().unwrap_or(now)),
        _ => return refuse(request, service, request_id).named(format!("{service}:*")),
    };
    let body = format!(
        "<{action}Response xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\">\
         <{action}Result>{result}</{action}Result>\
         <ResponseMetadata><RequestId>{request_id}</RequestId></ResponseMetadata>\
         </{action}Response>"
    );
    Reply::new(request_id, "text/xml", body.into()).named(format!("sts:{action}"))
}

/// Returns a member of a request in AWS's query protocol, whose body is a form.
pub fn form_value(body: &[u8], name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(body);
    pairs
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
}

fn escaped(text: &str) -> String {
    let printable = text.replace(char::is_control, " ");
    printable
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn caller_identity(caller: &Principal, region: &str) -> String {
    let account = caller.account;
    let arn = escaped(&caller.arn(region));
    let user_id = escaped(&caller.user_id());
    format!("<Arn>{arn}</Arn><UserId>{user_id}</UserId><Account>{account}</Account>")
}

/// Returns what the journal keeps of a request to STS, which is the role that it names.
pub fn role_in(form: &[u8]) -> Option<Value> {
    form_value(form, "RoleArn").map(|arn| json!({"RoleArn": arn}))
}

/// Returns who will own the keys that a request to STS asks for: a role, or else the caller.
pub fn owner_of_keys(form: &[u8], caller: &Principal) -> Principal {
    let session = form_value(form, "RoleSessionName").unwrap_or_default();
    match form_value(form, "RoleArn") {
        Some(role_arn) => caller.assuming(&role_arn, &session),
        None => caller.clone(),
    }
}

/// Returns how long the keys last that a request to STS asks for.
pub fn lifetime_of_keys(form: &[u8]) -> Duration {
    let is_for_role = form_value(form, "Action").is_some_and(|name| name.starts_with(ASSUME_ROLE));
    let default = if is_for_role {
        ROLE_KEY_SECONDS
    } else {
        USER_KEY_SECONDS
    };
    let wanted = form_value(form, "DurationSeconds").and_then(|text| text.parse().ok());
    Duration::from_secs(wanted.unwrap_or(default))
}

/// `now` is by the client's clock, since it is the client that decides when its keys are too old.
fn assumed_role(request: &Request, caller: &Principal, now: Time) -> String {
    let role = owner_of_keys(request.body, caller);
    let account = role.account;
    let token = role.session_token();
    let expiration = now + lifetime_of_keys(request.body);
    let arn = escaped(&role.arn(request.region));
    let user_id = escaped(&role.user_id());
    format!(
        "<Credentials>\
         <AccessKeyId>{account}</AccessKeyId><SecretAccessKey>fake</SecretAccessKey>\
         <SessionToken>{token}</SessionToken><Expiration>{expiration}</Expiration>\
         </Credentials>\
         <AssumedRoleUser>\
         <Arn>{arn}</Arn><AssumedRoleId>{user_id}</AssumedRoleId>\
         </AssumedRoleUser>"
    )
}

fn refuse(request: &Request, service: &str, request_id: String) -> Reply {
    let refusal = rules::SERVICE_NOT_EMR.refusal_with([&service]);
    match xml_error(
        service,
        request.body,
        refusal.rule.error_type(),
        &refusal.message,
        &request_id,
    ) {
        Some(reply) => reply.refused_by(refusal.rule),
        None => Reply::json_refusal(request_id, &refusal),
    }
}

/// Returns the error for a request that needs a companion which has failed. `form` is the
/// request's body, if that is a form.
pub fn companion_failed(service: &str, form: &[u8], problem: &str) -> Reply {
    let message = format!("emr-sim: {problem}");
    error_reply(
        service,
        form,
        COMPANION_FAILED_STATUS,
        "CompanionFailed",
        &message,
    )
}

/// Returns an error in a service's own format.
pub(crate) fn error_reply(
    service: &str,
    form: &[u8],
    status: u16,
    code: &str,
    message: &str,
) -> Reply {
    let mut reply = xml_error(service, form, code, message, "").unwrap_or_else(|| {
        let body = json!({"__type": code, "message": message});
        Reply::json(String::new(), body.to_string().into())
    });
    reply.status = status;
    reply
}

/// Returns an error in a service's own XML, or `None` if the service speaks JSON.
fn xml_error(
    service: &str,
    form: &[u8],
    code: &str,
    message: &str,
    request_id: &str,
) -> Option<Reply> {
    let (code, message) = (escaped(code), escaped(message));
    let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
    let body = match service {
        "s3" => {
            return Some(Reply::new(
                request_id.to_owned(),
                "application/xml",
                error.into(),
            ));
        }
        "ec2" => format!(
            "<Response><Errors>{error}</Errors><RequestID>{request_id}</RequestID></Response>"
        ),
        _ if form_value(form, "Action").is_some() => {
            format!("<ErrorResponse>{error}<RequestId>{request_id}</RequestId></ErrorResponse>")
        }
        _ => return None,
    };
    Some(Reply::new(request_id.to_owned(), "text/xml", body.into()))
}
