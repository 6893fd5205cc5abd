//! Requests that are not for EMR.
//!
//! STS says who the caller is. Every other service is refused, in that service's own format.

use crate::{
    id::Scope,
    message::{Caller, Reply, Request},
    rules,
};

const GET_CALLER_IDENTITY: &str = "GetCallerIdentity";

/// The reply to a request for another service.
pub(crate) struct Answered {
    /// What the journal calls the operation.
    pub(crate) operation: String,
    pub(crate) reply: Reply,
}

/// Returns the service that a request is for, or `None` if that is EMR.
pub(crate) fn service_of<'a>(request: &Request<'a>, caller: &Caller<'a>) -> Option<&'a str> {
    let target = request.target();
    let targets_emr = target.as_ref().is_some_and(|target| target.is_emr());
    if targets_emr || caller.service == Some("elasticmapreduce") {
        return None;
    }
    if caller.service.is_some() {
        return caller.service;
    }
    // The request is not signed, so only its form can tell.
    match (target, query_action(request)) {
        (None, None) => None,
        (None, Some(GET_CALLER_IDENTITY)) => Some("sts"),
        _ => Some("another service"),
    }
}

pub(crate) fn answer(
    request: &Request,
    service: &str,
    scope: &Scope,
    request_id: String,
) -> Answered {
    if service == "sts" && query_action(request) == Some(GET_CALLER_IDENTITY) {
        return Answered {
            operation: format!("sts:{GET_CALLER_IDENTITY}"),
            reply: caller_identity(scope, request_id),
        };
    }
    Answered {
        operation: format!("{service}:*"),
        reply: refuse(request, service, request_id),
    }
}

/// Returns the `Action` of a request in AWS's query protocol, whose body is a form.
fn query_action<'a>(request: &Request<'a>) -> Option<&'a str> {
    let form = str::from_utf8(request.body).ok()?;
    form.split('&')
        .find_map(|pair| pair.strip_prefix("Action="))
}

fn caller_identity(scope: &Scope, request_id: String) -> Reply {
    let account = scope.account;
    let arn = scope.caller_arn();
    let body = format!(
        "<GetCallerIdentityResponse xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\">\
         <GetCallerIdentityResult>\
         <Arn>{arn}</Arn><UserId>AIDAEMRSIM{account}</UserId><Account>{account}</Account>\
         </GetCallerIdentityResult>\
         <ResponseMetadata><RequestId>{request_id}</RequestId></ResponseMetadata>\
         </GetCallerIdentityResponse>"
    );
    Reply::new(request_id, "text/xml", body.into())
}

fn refuse(request: &Request, service: &str, request_id: String) -> Reply {
    let refusal = rules::SERVICE_NOT_EMR.refuse_with([&service]);
    let code = refusal.rule.error_type();
    let message = &refusal.message;
    let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
    let reply = if service == "s3" {
        Reply::new(request_id, "application/xml", error.into())
    } else if service == "ec2" {
        let body = format!(
            "<Response><Errors>{error}</Errors><RequestID>{request_id}</RequestID></Response>"
        );
        Reply::new(request_id, "text/xml", body.into())
    } else if query_action(request).is_some() {
        let body =
            format!("<ErrorResponse>{error}<RequestId>{request_id}</RequestId></ErrorResponse>");
        Reply::new(request_id, "text/xml", body.into())
    } else {
        return Reply::json_refusal(request_id, &refusal);
    };
    reply.refused_by(refusal.rule)
}
