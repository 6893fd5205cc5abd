//! Faults that hit a call to the companion. The core decides them, and the server carries them out.

use std::time::Duration;

use super::Simulator;
use crate::{
    id::Scope,
    journal::JournalReader,
    protocol::{Principal, form_value, message::Reply, other_services::error_reply},
    world::{Fault, FaultEffect, FaultKind},
};

/// What a fault does to a call to the companion.
pub struct CompanionFault {
    /// The kind of fault.
    pub kind: FaultKind,
    /// The error that the client gets. With one, the call does not reach the companion.
    pub error: Option<Reply>,
    /// How long the answer is held back.
    pub delay: Duration,
}

impl<R: JournalReader> Simulator<R> {
    /// Returns the fault that fires on a call to the companion, if one does. `operation` is as in
    /// `s3:PutObject`, and `form` is the request's body, if that is a form.
    pub fn fire_companion_fault(
        &mut self,
        scope: &Scope,
        caller: &Principal,
        operation: &str,
        form: &[u8],
    ) -> Option<CompanionFault> {
        let now = self.now(scope.account);
        let account = self.accounts.get_mut(&scope.account)?;
        let fired = account.faults.fire(operation, now, |_| true, |_| true)?;

        let (service, _) = operation.split_once(':')?;
        let fault = &fired.written;
        let own_arn = caller
            .clone()
            .in_world(&account.active.world)
            .arn(&scope.region);
        let caller_arn = fault.caller.as_deref().unwrap_or(&own_arn);
        let denial = format!("User: {caller_arn} is not authorized to perform: {operation}");
        let protocol = Protocol::of(service, form);
        let error = error_of(fault, protocol, &denial);
        Some(CompanionFault {
            kind: fault.fault,
            error: error
                .map(|(status, code, message)| error_reply(service, form, status, code, message)),
            delay: match fired.effect {
                FaultEffect::Delay(delay) => delay,
                _ => Duration::ZERO,
            },
        })
    }
}

/// The families of AWS's services. Each has its own errors for the same things.
#[derive(Clone, Copy)]
enum Protocol {
    S3,
    Ec2,
    Query,
    Json,
}

impl Protocol {
    fn of(service: &str, form: &[u8]) -> Self {
        match service {
            "s3" => Self::S3,
            "ec2" => Self::Ec2,
            _ if form_value(form, "Action").is_some() => Self::Query,
            _ => Self::Json,
        }
    }
}

/// Returns the status, the code and the message of a fault that is an error.
fn error_of<'a>(
    fault: &'a Fault,
    protocol: Protocol,
    denial: &'a str,
) -> Option<(u16, &'a str, &'a str)> {
    use FaultKind::{AccessDenied, InternalError, Throttle, Unavailable};
    use Protocol::{Ec2, Json, Query, S3};

    const INTERNAL: &str = "We encountered an internal error. Please try again.";
    const UNAVAILABLE: &str = "Service is unable to handle request.";
    Some(match (fault.fault, protocol) {
        (Throttle, S3) => (503, "SlowDown", "Please reduce your request rate."),
        (Throttle, Ec2) => (503, "RequestLimitExceeded", "Request limit exceeded."),
        (Throttle, Query) => (400, "Throttling", "Rate exceeded"),
        (Throttle, Json) => (400, "ThrottlingException", "Rate exceeded"),
        (InternalError, S3 | Ec2) => (500, "InternalError", INTERNAL),
        (InternalError, Query | Json) => (500, "InternalFailure", INTERNAL),
        (Unavailable, _) => (503, "ServiceUnavailable", UNAVAILABLE),
        (AccessDenied, S3 | Query) => (403, "AccessDenied", denial),
        (AccessDenied, Ec2) => (403, "UnauthorizedOperation", denial),
        (AccessDenied, Json) => (400, "AccessDeniedException", denial),
        (FaultKind::Error, _) => (
            fault.status.unwrap_or(400),
            fault.code.as_deref()?,
            fault.message.as_deref().unwrap_or_default(),
        ),
        _ => return None,
    })
}
