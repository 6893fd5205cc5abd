//! A client's call to Step Functions or CloudFormation, which may start a workflow or wait for one.

use axum::{
    body::Bytes, extract::Request as HttpRequest, http::request::Parts, response::Response,
};
use emr_sim_simulator::{Arrival, Input, Principal, WorkflowId, digest};

use super::{Server, forward::pass_on, problem::Problem};
use crate::companion::{
    AnsweredCall,
    workflows::{Context, Note, WorkflowService},
};

pub(super) struct WorkflowCall<'a> {
    pub(super) server: &'a Server,
    pub(super) service: WorkflowService,
    pub(super) call: &'a AnsweredCall<'a>,
    pub(super) caller: &'a Principal,
    /// How a client's call has arrived. A workflow's own call moves no time, and has none.
    pub(super) arrival: Option<Arrival>,
}

impl WorkflowCall<'_> {
    /// Passes the call on. If it turns out to be a poll, time moves and it is passed on again.
    pub(super) async fn pass_on(
        &self,
        head: &Parts,
        body: &Bytes,
    ) -> Result<(Response, Option<Note>), Problem> {
        let driver = &self.server.driver;
        if self.arrival.is_some() {
            driver.run_workflows_for_request().await;
        }
        let (mut response, mut note) = self.pass_on_once(head, body).await?;
        if let Some(arrival) = self.arrival
            && let Some(shown) = note.as_ref().map(|note| &note.shown)
        {
            let request = digest(&[self.call.operation.as_bytes(), body]);
            let is_awaited = |id: &&WorkflowId| driver.lock().is_poll_of(**id, request, arrival);
            if let Some(&workflow) = shown.iter().find(is_awaited) {
                driver.skip_through(workflow).await;
                if let Some(clock) = &self.server.shared_clock {
                    clock.note_poll_of_workflow();
                }
                (response, note) = self.pass_on_once(head, body).await?;
            }
        }
        if let Some(note) = &note {
            for &workflow in &note.shown {
                driver.lock().apply(Input::WorkflowRead(workflow));
            }
            if note.is_simulated && !self.call.is_read() {
                driver.note_workflow_news(self.call.scope, self.service);
            }
        }
        Ok((response, note))
    }

    async fn pass_on_once(
        &self,
        head: &Parts,
        body: &Bytes,
    ) -> Result<(Response, Option<Note>), Problem> {
        let driver = &self.server.driver;
        let context = Context {
            simulator: driver.id_for_workflows(),
            now: driver.lock().now(self.caller.account),
            token: self.caller.session_token(),
        };
        let mut request = HttpRequest::from_parts(head.clone(), body.clone().into());
        context.add_to(request.headers_mut());
        let mut response = pass_on(driver, self.call, self.caller, request).await?;
        let note = Note::take(response.headers_mut());
        Ok((response, note))
    }
}
