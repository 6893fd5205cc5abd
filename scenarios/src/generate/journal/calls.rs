//! One recorded call as a step: its request, what it must answer, and the fault behind it.

use emr_sim_document::Span;
use emr_sim_simulator::{
    Fault, FaultKind, Operation,
    journal::{Call, Entry},
};
use serde_json::{Map, Value};

use super::polls;
use crate::{
    format::{Names, WantedError, WrittenStep, variables},
    generate,
};

/// The oldest write that any `stale-read` fault can hide.
const LONGEST_STALENESS: Span = Span::seconds(3600);

/// A call to EMR in the journal.
#[derive(Clone, Copy)]
pub(super) struct RecordedCall<'a> {
    pub(super) entry: &'a Entry,
    pub(super) call: &'a Call,
    pub(super) operation: Operation,
}

impl RecordedCall<'_> {
    pub(super) fn hit_rate_limit(&self) -> bool {
        self.call.fault.is_none() && self.call.rule.as_deref() == Some("throttled")
    }

    /// Returns the request to send again.
    pub(super) fn request(&self) -> Value {
        let call = self.call;
        // The journal has null for an empty body too, which EMR takes as an empty object.
        if call.request.is_null() && call.rule.as_deref() != Some("body-not-json") {
            return Map::new().into();
        }
        let mut request = call.request.clone();
        // If a tag's own value was refused, its mask is refused in the same way.
        let (_, message) = call.error().unwrap_or_default();
        if !message.starts_with("Invalid tag value") {
            generate::replace_masks(&mut request);
        }
        request
    }

    /// Returns the fault that makes the call fail again as it did. A delay changes no answer.
    pub(super) fn fault(&self) -> Option<Fault> {
        let call = self.call;
        let kind = match call.fault {
            None if self.hit_rate_limit() => FaultKind::Throttle,
            None | Some(FaultKind::Delay) => return None,
            Some(kind) => kind,
        };
        let mut fault = Fault::once(self.operation, kind);
        match kind {
            FaultKind::StaleRead => fault.by = Some(LONGEST_STALENESS),
            FaultKind::ShortPage => {
                let members = call.response.as_object()?;
                let page = members.values().find_map(Value::as_array)?;
                fault.page_size = Some(page.len().max(1) as u32);
            }
            FaultKind::Error => {
                let (code, message) = call.error()?;
                fault.status = Some(call.status);
                fault.code = Some(variables::escape(code));
                fault.message = Some(variables::escape(message));
            }
            _ => {}
        }
        Some(fault)
    }

    /// Returns a `wait` or a `poll` for the answer, if clients poll this operation.
    pub(super) fn poll_step(&self, request: &Value) -> Option<WrittenStep> {
        if !self.call.succeeded() || self.call.fault.is_some() || !self.fits_model(request) {
            return None;
        }
        let awaited = polls::awaited_by(self.call)?;
        let mut step = WrittenStep::default();
        let is_first_cluster =
            self.operation == Operation::DescribeCluster && request["ClusterId"] == "${cluster}";
        if is_first_cluster && let Value::String(state) = &awaited.value {
            step.wait = Some(Names::One(state.clone()));
        } else {
            step.poll = Some(self.call.operation.clone());
            step.with = Some(request.clone());
            step.until.insert(awaited.expression.into(), awaited.value);
        }
        Some(step)
    }

    /// Returns a step that sends the request once.
    pub(super) fn call_step(&self, request: Value) -> WrittenStep {
        let mut step = WrittenStep {
            call: Some(self.call.operation.clone()),
            waiter: self.call.waiter,
            error: self.error(),
            ..WrittenStep::default()
        };
        if self.fits_model(&request) {
            step.with = Some(request);
        } else {
            step.body = Some(request.to_string());
        }
        if step.error.is_none()
            && let Some(awaited) = polls::awaited_by(self.call)
        {
            step.expect.insert(awaited.expression.into(), awaited.value);
        }
        step
    }

    /// `with` takes only members that the operation has, so any other request is sent as text.
    fn fits_model(&self, request: &Value) -> bool {
        request.is_object() && self.operation.unknown_member(request).is_none()
    }

    /// Returns the error that the client saw, if it saw one.
    fn error(&self) -> Option<WantedError> {
        if !self.call.was_answered() {
            return Some(WantedError {
                dropped: true,
                ..WantedError::default()
            });
        }
        let (code, _message) = self.call.error()?;
        Some(WantedError {
            code: Some(Names::One(variables::escape(code))),
            rule: self.call.rule.clone(),
            ..WantedError::default()
        })
    }
}
