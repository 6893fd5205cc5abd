//! Requests that are not for EMR. STS says who the caller is, and every other service is refused in
//! its own format.

use crate::{Reply, Request, id::Scope, message::Caller, rules::*};

fn form_action<'a>(request: &Request<'a>) -> Option<&'a str> {
    str::from_utf8(request.body)
        .ok()?
        .split('&')
        .find_map(|pair| pair.strip_prefix("Action="))
}

/// The service that the request is for, unless that is EMR.
pub(crate) fn service<'a>(request: &Request<'a>, caller: &Caller<'a>) -> Option<&'a str> {
    match (request.target(), caller.service) {
        (Some(("ElasticMapReduce", _)), _) | (_, Some("elasticmapreduce")) => None,
        (_, Some(service)) => Some(service),
        (None, None) if form_action(request) == Some("GetCallerIdentity") => Some("sts"),
        (None, None) if form_action(request).is_none() => None,
        _ => Some("another service"),
    }
}

/// The name for the journal, and the reply.
pub(crate) fn answer(
    request: &Request,
    service: &str,
    scope: &Scope,
    id: String,
) -> (String, Reply) {
    if service == "sts" && form_action(request) == Some("GetCallerIdentity") {
        let (account, arn) = (scope.account, scope.caller_arn());
        let body = format!(
            "<GetCallerIdentityResponse xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\"><GetCallerIdentityResult>\
             <Arn>{arn}</Arn><UserId>AIDAEMRSIM{account}</UserId><Account>{account}</Account></GetCallerIdentityResult>\
             <ResponseMetadata><RequestId>{id}</RequestId></ResponseMetadata></GetCallerIdentityResponse>"
        );
        return (
            "sts:GetCallerIdentity".into(),
            Reply::new(id, "text/xml", body.into()),
        );
    }
    let refusal = SERVICE_NOT_EMR.refuse_with([&service]);
    let error = format!(
        "<Error><Code>{}</Code><Message>{}</Message></Error>",
        refusal.rule.error_type(),
        refusal.message
    );
    let (content_type, body) = match service {
        "s3" => ("application/xml", error.into()),
        "ec2" => (
            "text/xml",
            format!("<Response><Errors>{error}</Errors><RequestID>{id}</RequestID></Response>")
                .into(),
        ),
        _ if form_action(request).is_some() => (
            "text/xml",
            format!("<ErrorResponse>{error}<RequestId>{id}</RequestId></ErrorResponse>").into(),
        ),
        _ => (Reply::JSON, refusal.body(&id)),
    };
    (
        format!("{service}:*"),
        Reply::new(id, content_type, body).refused_by(refusal.rule),
    )
}
