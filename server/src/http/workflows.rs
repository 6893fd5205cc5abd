//! A client's call to Step Functions or CloudFormation, which may start a workflow or wait for one.

use axum::{
    body::Bytes,
    extract::Request as HttpRequest,
    http::{StatusCode, request::Parts},
    response::Response,
};
use emr_sim_simulator::{Arrival, Input, Principal, WorkflowId, digest};

use super::{Server, problem::Problem, read_body, relay::pass_on};
use crate::{
    companion::{
        AnsweredCall,
        workflows::{Context, Note, NotedAnswer},
    },
    driver::Need,
};

pub(super) struct WorkflowCall<'a> {
    pub(super) server: &'a Server,
    pub(super) call: &'a AnsweredCall<'a>,
    pub(super) caller: &'a Principal,
    /// How a client's call has arrived. A workflow's own call moves no time, and has none.
    pub(super) arrival: Option<Arrival>,
}

impl WorkflowCall<'_> {
    /// Passes the call on. If it turns out to be a poll, time moves and it is passed on again.
    pub(super) async fn pass_on(&self, head: &Parts) -> Result<(Response, Option<Note>), Problem> {
        let driver = &self.server.driver;
        if self.arrival.is_some() {
            driver.run_workflows(Need::Request).await;
        }
        let mut answer = self.answer(head).await?;
        if let Some(workflow) = self.awaited_in(&answer) {
            driver.run_workflows(Need::Poll(workflow)).await;
            if let Some(clock) = &self.server.shared_clock {
                clock.note_poll_of_workflow();
            }
            answer = self.answer(head).await?;
        }

        for &workflow in answer.shown() {
            driver.lock().apply(Input::WorkflowRead(workflow));
        }
        if !self.call.is_read() {
            driver.workflows.answers.forget();
        }
        Ok((answer.response.map(Into::into), answer.note))
    }

    /// Returns the workflow that the client is waiting for, if this call is a poll.
    fn awaited_in(&self, answer: &NotedAnswer) -> Option<WorkflowId> {
        let arrival = self.arrival?;
        let digest = self.digest();
        let mut simulator = self.server.driver.lock();
        let mut shown = answer.shown().iter().copied();
        shown.find(|&workflow| simulator.is_poll_of(workflow, digest, arrival))
    }

    fn digest(&self) -> u64 {
        let call = self.call;
        digest(&[
            call.scope.account.to_string().as_bytes(),
            call.scope.region.as_bytes(),
            call.operation.as_bytes(),
            call.body,
        ])
    }

    /// A client may poll hundreds of times between two wakings, and moto is slow to say the same.
    async fn answer(&self, head: &Parts) -> Result<NotedAnswer, Problem> {
        let driver = &self.server.driver;
        let answers = &driver.workflows.answers;
        let digest = self.digest();
        if let Some(known) = answers.get(digest) {
            return Ok(known);
        }
        let version = answers.version();
        let answer = self.ask_companion(head).await?;
        let is_running = |&workflow: &WorkflowId| driver.lock().is_workflow_running(workflow);
        if answer.is_simulated() && answer.shown().iter().any(is_running) {
            answers.keep(digest, &answer, version);
        }
        Ok(answer)
    }

    async fn ask_companion(&self, head: &Parts) -> Result<NotedAnswer, Problem> {
        let driver = &self.server.driver;
        let context = Context {
            simulator: driver.workflows.simulator,
            now: driver.lock().now(self.caller.account),
            token: self.caller.session_token(),
        };
        let body = Bytes::copy_from_slice(self.call.body);
        let mut request = HttpRequest::from_parts(head.clone(), body.into());
        context.add_to(request.headers_mut());

        let response = pass_on(driver, self.call, self.caller, request).await?;
        let (mut head, body) = response.into_parts();
        let body = read_body(body).await?.ok_or_else(|| {
            let message = "an answer of this kind from the companion is at most 8 MiB";
            Problem::new(StatusCode::BAD_GATEWAY, message)
        })?;
        Ok(NotedAnswer {
            note: Note::take(&mut head.headers),
            response: Response::from_parts(head, body),
        })
    }
}
