//! What the server and the package `_emr_sim_moto`, inside moto, say to each other.
//!
//! It all rides on calls to Step Functions and CloudFormation, so any other companion ignores it.
//!
//! | header | on | holds |
//! |---|---|---|
//! | `x-emr-sim-context` | a client's call, as it is passed on | a [`Context`] |
//! | `x-emr-sim-note` | the answer to that | a [`Note`] |
//! | `x-emr-sim-order` | a call of the server's own | `run`, with an [`Order`], or `abandon` |

use std::{collections::BTreeMap, time::Duration};

use axum::{
    body::Bytes,
    http::{HeaderMap, HeaderValue, Request, Response},
};
use emr_sim_simulator::{AccountId, Scope, Time, WorkflowId, WorkflowReport};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::{Companion, CompanionError, CompanionReply};

const CONTEXT_HEADER: &str = "x-emr-sim-context";
const NOTE_HEADER: &str = "x-emr-sim-note";
const ORDER_HEADER: &str = "x-emr-sim-order";

/// A service that runs workflows.
#[derive(Clone, Copy)]
pub(crate) enum WorkflowService {
    StepFunctions,
    CloudFormation,
}

impl WorkflowService {
    const ALL: [Self; 2] = [Self::StepFunctions, Self::CloudFormation];

    /// Takes a service's name as a signature has it.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|service| service.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::StepFunctions => "states",
            Self::CloudFormation => "cloudformation",
        }
    }
}

/// What the package needs to know of a client's call.
#[derive(Serialize)]
pub(crate) struct Context {
    pub(crate) simulator: u64,
    /// The account's time.
    pub(crate) now: Time,
    /// A session token of the caller's, with which a stack calls EMR.
    pub(crate) token: String,
}

impl Context {
    pub(crate) fn add_to(&self, headers: &mut HeaderMap) {
        if let Ok(value) = HeaderValue::try_from(json!(self).to_string()) {
            headers.insert(CONTEXT_HEADER, value);
        }
    }
}

/// Keeps a client from speaking to the package in the server's name.
pub(crate) fn remove_own_headers(headers: &mut HeaderMap) {
    headers.remove(CONTEXT_HEADER);
    headers.remove(ORDER_HEADER);
}

/// What the package has made of a client's call.
#[derive(Clone, Deserialize)]
pub(crate) struct Note {
    /// Whether the call was about a machine or a stack that calls the simulator.
    pub(crate) is_simulated: bool,
    /// Why it could not be, if it should have been.
    pub(crate) obstacle: Option<String>,
    /// The workflows whose state the answer shows.
    shown: Vec<WorkflowId>,
}

impl Note {
    /// Takes the note out of an answer's headers. Only a moto with the package adds one.
    pub(crate) fn take(headers: &mut HeaderMap) -> Option<Self> {
        serde_json::from_slice(headers.remove(NOTE_HEADER)?.as_bytes()).ok()
    }
}

/// The companion's answer to a client's call, and the package's note on it.
#[derive(Clone)]
pub(crate) struct NotedAnswer {
    pub(crate) response: Response<Bytes>,
    pub(crate) note: Option<Note>,
}

impl NotedAnswer {
    pub(crate) fn is_simulated(&self) -> bool {
        self.note.as_ref().is_some_and(|note| note.is_simulated)
    }

    pub(crate) fn shown(&self) -> &[WorkflowId] {
        self.note.as_ref().map_or(&[], |note| &note.shown)
    }
}

/// Tells the package to run the workflows that are due.
#[derive(Serialize)]
pub(crate) struct Order {
    pub(crate) simulator: u64,
    pub(crate) endpoint: String,
    /// The time of each account.
    pub(crate) now: BTreeMap<AccountId, Time>,
    pub(crate) lead: Option<Lead>,
}

/// A workflow's gain on its account's time.
#[derive(Serialize)]
pub(crate) struct Lead {
    workflow: WorkflowId,
    milliseconds: u128,
}

impl Lead {
    pub(crate) fn new(workflow: WorkflowId, gained: Duration) -> Self {
        Self {
            workflow,
            milliseconds: gained.as_millis(),
        }
    }
}

/// The answer to an [`Order`].
#[derive(Deserialize)]
pub(crate) struct OrderAnswer {
    pub(crate) report: WorkflowReport,
    /// What the user should know, such as a resource that moto cannot make.
    pub(crate) warnings: Vec<String>,
    /// What has broken inside a workflow.
    pub(crate) errors: Vec<String>,
}

pub(crate) async fn run(
    companion: &Companion,
    scope: &Scope,
    service: WorkflowService,
    order: &Order,
) -> Result<OrderAnswer, CompanionError> {
    let call = "the order to run its state machines and stacks";
    let answer = send(companion, scope, service, "run", json!(order).to_string()).await?;
    let answer = answer.expect_success(call, "they have stopped")?;
    serde_json::from_slice(&answer.body).map_err(|error| {
        CompanionError::Broken(format!(
            "the companion's answer to {call} cannot be read: {error}"
        ))
    })
}

pub(crate) async fn abandon(
    companion: &Companion,
    scope: &Scope,
    service: WorkflowService,
    simulator: u64,
) -> Result<CompanionReply, CompanionError> {
    let body = json!({"simulator": simulator}).to_string();
    send(companion, scope, service, "abandon", body).await
}

async fn send(
    companion: &Companion,
    scope: &Scope,
    service: WorkflowService,
    order: &'static str,
    body: String,
) -> Result<CompanionReply, CompanionError> {
    let request = Request::post("/")
        .header("content-type", "application/json")
        .header(ORDER_HEADER, order);
    companion
        .call(scope, service.name(), request, body.into())
        .await
}
