//! News from outside. What a replay needs of it is journalled.

use std::time::Duration;

use serde_json::Value;

use super::{
    Simulator,
    account::{Account, Connections},
    lookups::SetupChange,
    workflows::{WorkflowId, WorkflowReport},
};
use crate::{
    clock::Clock,
    cluster::context::StepRunner,
    id::{AccountId, Scope, StepId},
    journal::{CallRecord, DeliveredEvents, Header, JournalReader, Record, UnsimulatedWork},
    limits::size,
    protocol::Principal,
    wire::is_name_of_read,
    world::{FaultKind, StepResult, facts::Fact},
};

/// Something that has happened outside the simulator.
pub enum Input {
    /// This much real time has passed since the start.
    WallTime(Duration),
    /// A sleep skips this much time, in every account.
    Jump(Duration),
    /// Time moves by this clock from now on.
    Clock(Clock),
    /// Time starts or stops moving with the wall clock.
    FollowWallClock(bool),
    /// A program starts or stops sharing the simulator's time. While it does, a poll moves every
    /// account and cluster, so that none is ever ahead of the program.
    ShareTime(bool),
    /// A companion starts or stops taking log files, data points and events.
    Companion(bool),
    /// From now on, this decides the steps that no entry of the world matches.
    StepRunner(StepRunner),
    /// An account is in use. If it is new and there is room for it, it is made.
    Account(AccountId),
    /// This is so about something outside EMR.
    Fact(Scope, Box<Fact>),
    /// A step that was handed over has ended. This is ignored if it had been ended from inside.
    StepResult(StepId, StepResult),
    /// No step that was handed over will have a result.
    StepsAbandoned,
    /// The events about these failed steps and clusters go to a rule of EventBridge.
    EventsDelivered(AccountId, Vec<String>),
    /// The companion has answered a client.
    Forwarded(ForwardedCall),
    /// The companion is running its workflows. No clock jumps until they are asleep again.
    WorkflowsAwake,
    /// They are asleep, or have ended.
    WorkflowsAsleep(Box<WorkflowReport>),
    /// None of them will ever wake.
    WorkflowsAbandoned,
    /// They have gone on for long after their client's end, and nobody will wait for theirs.
    WorkflowsOverdue,
    /// A client has been shown a workflow's state.
    WorkflowRead(WorkflowId),
}

/// A call that the companion has answered. Its bodies are never kept.
pub struct ForwardedCall {
    /// Where it was made.
    pub scope: Scope,
    /// Who made it.
    pub caller: Principal,
    /// The service and the operation, as in `s3:PutObject`.
    pub operation: String,
    /// The members that name its resource, such as `Bucket` and `Key`.
    pub resource: Option<Value>,
    /// The HTTP status.
    pub status: u16,
    /// The fault that fired on it.
    pub fault: Option<FaultKind>,
    /// The work for EMR that it gave to the companion.
    pub not_simulated: Option<UnsimulatedWork>,
    /// What kept that work from the simulator, if that is known.
    pub obstacle: Option<String>,
    /// The execution or the stack that made it, if a client did not.
    pub workflow: Option<String>,
}

impl ForwardedCall {
    /// Returns what the call may have changed, of the things that EMR depends on outside S3.
    pub fn change(&self) -> Option<SetupChange> {
        let (service, operation) = self.operation.split_once(':')?;
        let is_read = is_name_of_read(operation);
        let change = SetupChange {
            account: self.scope.account,
            of_roles: matches!(service, "iam" | "cloudformation"),
            of_network: matches!(service, "ec2" | "cloudformation"),
        };
        (!is_read && (change.of_roles || change.of_network)).then_some(change)
    }
}

impl<R: JournalReader> Simulator<R> {
    /// Takes news from outside.
    pub fn apply(&mut self, input: Input) {
        let time = &mut self.time;
        match input {
            Input::WallTime(elapsed) => time.wall_time = time.wall_time.max(elapsed),
            Input::Jump(by) => time.base = time.base + by,
            Input::Clock(clock) => time.set_pace(clock, time.follows_wall_clock),
            Input::FollowWallClock(follows) => time.set_pace(time.clock, follows),
            Input::ShareTime(is_shared) => time.has_program = is_shared,
            Input::Companion(has_companion) => {
                self.connect(Connections {
                    has_companion,
                    ..self.connections
                });
                // A companion that comes back may have been emptied.
                self.await_buckets(None);
            }
            Input::StepRunner(step_runner) => self.connect(Connections {
                step_runner,
                ..self.connections
            }),
            Input::Account(id) => {
                if !self.accounts.contains_key(&id) && self.has_room_for(id) {
                    self.catch_up(id);
                }
            }
            Input::Fact(scope, fact) => self.learn(scope, fact),
            Input::StepResult(id, result) => self.finish_real_step(id, result),
            Input::StepsAbandoned => {
                for step in std::mem::take(&mut self.real_steps) {
                    self.note_if_cut_short(&step);
                }
            }
            Input::EventsDelivered(id, about) => {
                if self.accounts.contains_key(&id) {
                    let header = Header::of_account(id, self.now(id));
                    let by_rule = true;
                    self.log.push(
                        header,
                        Record::DeliveredEvents(DeliveredEvents { about, by_rule }),
                    );
                }
            }
            Input::Forwarded(call) => self.note_forwarded(call),
            Input::WorkflowsAwake => self.workflows.are_awake = true,
            Input::WorkflowsAsleep(report) => self.workflows.take_report(*report),
            Input::WorkflowsAbandoned => self.workflows.abandon(),
            Input::WorkflowsOverdue => self.workflows.are_overdue = true,
            Input::WorkflowRead(id) => self.workflows.note_read(id),
        }
    }

    fn connect(&mut self, connections: Connections) {
        self.connections = connections;
        for id in self.existing_accounts(None) {
            self.with_account(id, |account, _, _| account.connect(connections));
        }
    }

    /// Takes a fact, and journals it if it is news. No cluster moves on first, so the fact is in
    /// place before it is needed.
    fn learn(&mut self, scope: Scope, fact: Box<Fact>) {
        let is_known = |account: &Account| account.regions.contains_key(&scope.region);
        if !self.accounts.get(&scope.account).is_some_and(is_known) {
            if !self.has_room_for_scope(scope.account, &scope.region) {
                return;
            }
            self.with_account(scope.account, |account, _, _| {
                account.region(&scope.region);
            });
        }
        let header = Header::in_region(&scope, self.now(scope.account), None);
        if let Some(account) = self.accounts.get_mut(&scope.account)
            && account.region(&scope.region).learn(&fact)
        {
            let bytes = size::of(&fact);
            account.request_bytes += bytes;
            self.counts.kept_bytes += bytes;
            self.log.push(header, Record::Fact(fact));
        }
    }

    fn note_forwarded(&mut self, call: ForwardedCall) {
        if !self.has_room_for(call.scope.account) {
            return;
        }
        self.with_account(call.scope.account, |account, log, now| {
            if call.change().is_some_and(|change| change.of_roles) {
                for region in account.regions.values_mut() {
                    region.common.facts.doubt_entities();
                }
            }
            let request = call.resource.as_ref().map(Value::to_string);
            let record = CallRecord {
                request: request.unwrap_or_default().into(),
                operation: call.operation.into(),
                caller: CallRecord::caller_of(&call.caller.in_world(&account.active.world)),
                account_time: now,
                status: call.status,
                fault: call.fault,
                not_simulated: call.not_simulated,
                obstacle: call.obstacle.map(Into::into),
                workflow: call.workflow.map(Into::into),
                ..CallRecord::default()
            };
            log.push(
                Header::in_region(&call.scope, now, None),
                Record::Call(record),
            );
        });
    }
}
