//! The way of every request: identify, interfere, decode, perform, journal, encode.

use crate::{
    FaultKind, Operation, Reply, Request, Simulator,
    account::Account,
    api::{self, Call},
    id::{ClusterId, digest},
    journal::{CallRecord, Record},
    message::Caller,
    protocol::other_services,
    rules::*,
    simulator::{Held, MAX_SCOPES},
    time::Time,
};

/// What became of a call to EMR.
struct Outcome {
    result: Result<Vec<u8>, Refusal>,
    fault: Option<crate::Fault>,
    /// The cluster that it was about, and that cluster's time.
    subject: Option<(ClusterId, Time)>,
}

impl Simulator {
    /// Answers one request. A refused request changes nothing.
    pub fn handle(&mut self, request: &Request) -> Reply {
        self.handle_and_tell(request, |_, _| {})
    }

    /// `tell` gets the call as it is journalled, for a log line.
    pub(crate) fn handle_and_tell(
        &mut self,
        request: &Request,
        tell: impl FnOnce(&crate::journal::Stored, &CallRecord),
    ) -> Reply {
        let caller = request.caller();
        let known = self
            .accounts
            .get(&caller.account)
            .is_some_and(|account| account.regions.contains_key(caller.region));
        if !known && (self.held.regions >= MAX_SCOPES as u64 || !self.has_room_for(caller.account))
        {
            let refusal = SIMULATOR_LIMIT.refuse_with([
                &"10,000 pairs of account and region; reset those that are done with",
            ]);
            return Reply::json(String::new(), refusal.body("")).refused_by(refusal.rule);
        }
        let (seed, clock, held) = (self.seed, self.clock, self.held);
        self.with_account(caller.account, |account, log, now| {
            let (scope, id) = (
                account.region(caller.region, seed).scope.clone(),
                account.request_ids.uuid(),
            );
            if let Some(operation) = request.operation() {
                account.cause_events_before(operation, now);
                log.take_history(account);
            }
            let (name, reply, subject) = match other_services::service_of(request, &caller) {
                Some(service) => {
                    let other_services::Answered {
                        operation: name,
                        reply,
                    } = other_services::answer(request, service, &scope, id);
                    (name.into(), reply, None)
                }
                None => {
                    let outcome = call(
                        account,
                        request,
                        &caller,
                        Setting {
                            seed,
                            clock,
                            held,
                            now,
                        },
                    );
                    let typed = || {
                        request
                            .target()
                            .map_or("", |target| target.operation)
                            .chars()
                            .take(64)
                            .collect::<String>()
                            .into()
                    };
                    let name = request
                        .operation()
                        .map_or_else(typed, |operation| operation.name().into());
                    let subject = outcome.subject;
                    (name, encode(outcome, id), subject)
                }
            };
            let body = if reply.is_json() { request.body } else { &[] };
            let record = CallRecord {
                operation: name,
                request: body.into(),
                waiter: request.is_from_waiter(),
                reply: reply.clone(),
            };
            // What a jump brought about comes before the read that showed it, and what a write did
            // after the write.
            if request.operation().is_none_or(Operation::is_read) {
                log.take_history(account);
            }
            let time = subject.map_or(now, |(_, time)| time);
            let stored = log.push(
                account,
                time,
                Some(scope.region),
                subject.map(|(id, _)| id),
                Record::Call(record),
            );
            if let Record::Call(record) = &stored.record {
                tell(stored, record);
            }
            reply
        })
    }
}

#[derive(Clone, Copy)]
struct Setting {
    seed: u64,
    clock: crate::Clock,
    held: Held,
    now: Time,
}

fn call(
    account: &mut Account,
    request: &Request,
    caller: &Caller,
    Setting {
        seed,
        clock,
        held,
        now,
    }: Setting,
) -> Outcome {
    let refuse = |refusal, fault| Outcome {
        result: Err(refusal),
        fault,
        subject: None,
    };
    let Some(operation) = request.operation() else {
        return refuse(OPERATION_UNKNOWN.refuse(), None);
    };
    if account.world.rate_limits
        && !account
            .buckets
            .entry(caller.region.to_owned())
            .or_default()
            .try_admit(operation, now)
    {
        return refuse(THROTTLED.refuse(), None);
    }
    let since_write = account
        .region(caller.region, seed)
        .last_write
        .as_ref()
        .map(|write| now.since(write.time));
    let fault = account.faults.fire(operation, |fault| {
        fault.fault != FaultKind::StaleRead
            || since_write.is_some_and(|age| age <= fault.staleness())
    });
    let kind = fault.as_ref().map(|fault| fault.fault);
    match kind {
        Some(FaultKind::Throttle) => return refuse(THROTTLED.refuse(), fault),
        Some(FaultKind::InternalError) => return refuse(INTERNAL_ERROR.refuse(), fault),
        Some(FaultKind::Unavailable) => return refuse(SERVICE_UNAVAILABLE.refuse(), fault),
        Some(FaultKind::DropConnection) => {
            return Outcome {
                result: Ok(Vec::new()),
                fault,
                subject: None,
            };
        }
        _ => {}
    }
    let input = match check_limits(operation, request, held)
        .and_then(|()| crate::protocol::decode(operation, request.body))
    {
        Ok(input) => input,
        Err(refusal) => return refuse(refusal, fault),
    };

    let Account {
        regions,
        world,
        world_since,
        timed,
        ..
    } = account;
    let mut call = Call {
        operation,
        region: regions
            .get_mut(caller.region)
            .expect("the region was made above"),
        world,
        world_since: *world_since,
        timed,
        now,
        seed,
        clock,
        key: digest(&[operation.name().as_bytes(), request.body]),
        waiter: request.is_from_waiter(),
        stale: kind == Some(FaultKind::StaleRead),
        short_page: fault
            .as_ref()
            .filter(|it| it.fault == FaultKind::ShortPage)
            .map(|it| it.short_page_size()),
        subject: None,
    };
    let result = api::perform(&mut call, input);
    Outcome {
        result,
        fault,
        subject: call.subject,
    }
}

/// The simulator's own limits, which keep its memory bounded. Reads and TerminateJobFlows always
/// work.
fn check_limits(operation: Operation, request: &Request, held: Held) -> Result<(), Refusal> {
    let grows = !operation.is_read() && operation != Operation::TerminateJobFlows;
    if request.is_oversized {
        return Err(SIMULATOR_LIMIT.refuse_with([&"8 MiB in one request"]));
    }
    if grows && held.instances > 1_000_000 {
        return Err(SIMULATOR_LIMIT.refuse_with([&"1,000,000 instances in all; reset an account"]));
    }
    if operation == Operation::RunJobFlow && held.clusters >= 100_000 {
        Err(SIMULATOR_LIMIT.refuse_with([&"100,000 clusters in all; reset an account"]))
    } else {
        Ok(())
    }
}

fn encode(outcome: Outcome, request_id: String) -> Reply {
    let mut reply = match outcome.result {
        Ok(body) => Reply::json(request_id, body),
        Err(refusal) => {
            let body = refusal.body(&request_id);
            Reply::json(request_id, body).refused_by(refusal.rule)
        }
    };
    if let Some(fault) = outcome.fault {
        reply.fault = Some(fault.fault);
        reply.delay = fault.delay();
    }
    reply
}
