//! The way of every request.
//!
//! 1. The signature says who makes the request, and so in which account, and in which region.
//! 2. The account catches up with the present, and any event that waited for this call happens.
//! 3. A rate limit or a fault may refuse the call.
//! 4. The body is decoded, the caller's permissions are checked, and the operation is performed.
//! 5. The call is journalled, and its reply is encoded.

use std::time::Duration;

use bytes::Bytes;

use super::{Simulator, account::Account};
use crate::{
    api::{self, Call, CalledCluster, access::Caller},
    clock::{Arrival, Clock},
    id::digest,
    journal::{CallRecord, Header, JournalReader, Log, Record},
    limits::{
        CLUSTERS_LIMIT, INSTANCES_LIMIT, KEPT_BYTES_LIMIT, MAX_CLUSTERS, MAX_INSTANCES,
        ResourceCounts, SCOPES_LIMIT, size,
    },
    protocol::{
        self, Principal,
        message::{Reply, Request},
        other_services,
    },
    region::timekeeper::Timekeeper,
    rules::{self, Refusal},
    time::Time,
    wire::Operation,
    world::{Fault, FaultEffect, ParsedFault},
};

/// The journal keeps this many characters of an operation's name that EMR does not have.
const MAX_UNKNOWN_NAME: usize = 64;

impl<R: JournalReader> Simulator<R> {
    pub(super) fn caller_of(&self, request: &Request) -> Principal {
        let signer = request.caller(self.default_account);
        let world = self.world_of(signer.account);
        signer.in_world(world)
    }

    /// Answers one request. A refused request changes nothing.
    pub fn handle(&mut self, request: &Request) -> Reply {
        let caller = self.caller_of(request);
        let id = caller.account;
        if !self.has_room_for_scope(id, request.region) {
            let refusal = rules::SIMULATOR_LIMIT.refusal_with([&SCOPES_LIMIT]);
            let mut reply = Reply::json_refusal(String::new(), &refusal);
            reply.time = self.now(id);
            return reply;
        }
        let is_shared = self.time.is_shared();
        let is_read = request.operation.is_some_and(Operation::is_read);
        let mut longest_jump = Duration::ZERO;
        if is_shared && is_read {
            longest_jump = self.limit_poll(id, request.region);
        }
        let handler = Handler {
            request,
            caller: &caller,
            arrival: self.arrival_of(request, id),
            longest_jump,
            seed: self.seed,
            clock: self.time.clock,
            counts: self.counts,
        };
        let called_region = request.operation.and(Some(request.region));
        let reply = self.with_account_in(id, called_region, |account, log, now| {
            let scope = account.region(request.region).scope.clone();
            if let Some(operation) = request.operation {
                account.cause_events_before(operation, now);
                account.follow_changes(handler.clock, now, log);
            }

            let mut reply = handler.handle(account, log, now);
            if reply.cluster.is_none() {
                reply.time = now + reply.skipped;
            }

            // What a jump of time brought about comes before the read that showed it. What a write
            // did comes after the write.
            if request.operation.is_none_or(Operation::is_read) {
                account.move_changes_to(log);
            }
            let header = Header::in_region(&scope, reply.time, reply.cluster);
            log.push(
                header,
                record_of(request, &caller, &reply, now + reply.skipped),
            );
            reply
        });
        self.time.base = self.time.base + reply.skipped;
        self.skipped_by_polls += reply.skipped;
        reply
    }
}

fn record_of(request: &Request, caller: &Principal, reply: &Reply, account_time: Time) -> Record {
    // Only JSON can be cleared of secrets, so of any other body only a role is kept.
    let body = if reply.is_json() {
        Bytes::copy_from_slice(request.body)
    } else {
        let role = other_services::role_in(request.body);
        role.map(|members| members.to_string().into())
            .unwrap_or_default()
    };
    Record::Call(CallRecord {
        operation: reply.operation.clone(),
        request: body,
        caller: CallRecord::caller_of(caller),
        waiter: request.is_from_waiter,
        account_time,
        status: reply.status,
        response: reply.body.clone(),
        rule: reply.rule,
        why: reply.why.clone(),
        fault: reply.fault,
        not_simulated: None,
        obstacle: None,
        workflow: request.workflow().map(Into::into),
    })
}

/// One request, and what it needs to know of the simulator.
struct Handler<'a> {
    request: &'a Request<'a>,
    caller: &'a Principal,
    arrival: Arrival,
    /// The most that a poll may skip of a time that is shared.
    longest_jump: Duration,
    seed: u64,
    clock: Clock,
    counts: ResourceCounts,
}

/// What became of a call to EMR.
struct Performed {
    result: Result<Vec<u8>, Refusal>,
    called: Option<CalledCluster>,
    /// How far the call has moved a time that is shared.
    skipped: Duration,
}

impl Performed {
    /// Returns the result of a call that has reached no cluster.
    fn without_effect(result: Result<Vec<u8>, Refusal>) -> Self {
        Self {
            result,
            called: None,
            skipped: Duration::ZERO,
        }
    }
}

impl From<Refusal> for Performed {
    fn from(refusal: Refusal) -> Self {
        Self::without_effect(Err(refusal))
    }
}

impl Handler<'_> {
    fn handle(&self, account: &mut Account, log: &mut Log, now: Time) -> Reply {
        let request_id = account.request_ids.uuid();
        if let Some(service) = other_services::service_of(self.request) {
            return other_services::answer(self.request, service, self.caller, now, request_id);
        }
        let Some(operation) = self.request.operation else {
            let name = self.request.target.unwrap_or_default().chars();
            let reply = Reply::json_refusal(request_id, &rules::OPERATION_UNKNOWN.refusal());
            return reply.named(String::from_iter(name.take(MAX_UNKNOWN_NAME)));
        };

        let is_admitted = self.is_within_rate_limits(operation, account, now);
        let fault = is_admitted
            .then(|| self.fire_fault(operation, account, now))
            .flatten();
        let effect = fault.as_ref().map(|fault| &fault.effect);
        let performed = match effect {
            _ if !is_admitted => rules::THROTTLED.refusal().into(),
            Some(FaultEffect::Refuse(refusal)) => refusal.clone().into(),
            Some(FaultEffect::Deny(named_caller)) => {
                let region = &account.regions[self.request.region];
                let caller = Caller::new(self.caller, region, &account.active.world, now);
                let request = serde_json::from_slice(self.request.body).unwrap_or_default();
                caller
                    .scripted_denial(named_caller.as_deref(), operation, &request)
                    .into()
            }
            Some(FaultEffect::DropConnection) => Performed::without_effect(Ok(Vec::new())),
            _ => self.perform(operation, effect, account, log, now),
        };
        let mut reply = match performed.result {
            Ok(body) => Reply::json(request_id, body),
            Err(refusal) => Reply::json_refusal(request_id, &refusal),
        };
        reply.fault = fault.as_ref().map(|fault| fault.written.fault);
        if let Some(&FaultEffect::Delay(delay)) = effect {
            reply.delay = delay;
        }
        if let Some(called) = performed.called {
            reply.cluster = Some(called.cluster);
            reply.time = called.time;
            reply.waits_for_real_step = called.awaits_real_step && called.has_sleepless_waiter;
        }
        reply.skipped = performed.skipped;
        reply.named(operation.name())
    }

    fn is_within_rate_limits(
        &self,
        operation: Operation,
        account: &mut Account,
        now: Time,
    ) -> bool {
        if !account.active.world.rate_limits {
            return true;
        }
        account
            .region(self.request.region)
            .rate_limits
            .try_admit(operation, now)
    }

    /// A `stale-read` fault fires only if there is a recent write to hide.
    fn fire_fault(
        &self,
        operation: Operation,
        account: &mut Account,
        now: Time,
    ) -> Option<ParsedFault> {
        let region = &account.regions[self.request.region];
        let write_age = region
            .last_write
            .as_ref()
            .map(|write| now.since(write.time));
        let concerns = |fault: &Fault| api::access::concerns(fault, self.request.body, region);
        let can_fire = |effect: &FaultEffect| match *effect {
            FaultEffect::StaleRead(oldest) => write_age.is_some_and(|age| age <= oldest),
            _ => true,
        };
        account
            .faults
            .fire(operation.name(), now, concerns, can_fire)
    }

    fn perform(
        &self,
        operation: Operation,
        fault: Option<&FaultEffect>,
        account: &mut Account,
        log: &mut Log,
        now: Time,
    ) -> Performed {
        if let Some(limit) = self
            .exceeded_limit(operation)
            .or(account.limit_passed_by_world)
        {
            return rules::SIMULATOR_LIMIT.refusal_with([&limit]).into();
        }
        let input = match protocol::decode(operation, self.request.body) {
            Ok(input) => input,
            Err(refusal) => return refusal.into(),
        };

        let kept_bytes = size::kept_by(operation, &input);
        if !self.counts.has_room_for_bytes(kept_bytes) {
            return rules::SIMULATOR_LIMIT
                .refusal_with([&KEPT_BYTES_LIMIT])
                .into();
        }

        let region = account.regions.get_mut(self.request.region);
        let mut call = Call {
            operation,
            caller: self.caller,
            region: region.expect("the region was made when the request arrived"),
            world: &account.active.world,
            world_since: account.active.since,
            scheduled_events: &account.scheduled_events,
            launch_entries: &mut account.launch_entries,
            has_linked_role: &mut account.has_linked_role,
            now,
            seed: self.seed,
            timekeeper: Timekeeper {
                clock: self.clock,
                now,
                world: &account.active.world,
                log,
            },
            request_digest: digest(&[operation.name().as_bytes(), self.request.body]),
            arrival: self.arrival,
            latest: now + self.longest_jump,
            fault,
            cluster_id: None,
            chosen_ids: &account.active.chosen_ids,
            called: None,
        };
        if let Err(refusal) = call.as_caller().authorize(operation, &input) {
            return refusal.into();
        }
        let result = api::perform(&mut call, input);
        if result.is_ok() {
            account.request_bytes += kept_bytes;
        }
        Performed {
            result,
            called: call.called,
            skipped: call.now.since(now),
        }
    }

    /// Names the simulator's own limit that the request would pass, if any. These limits keep
    /// memory bounded. Reads and TerminateJobFlows work however much is held.
    fn exceeded_limit(&self, operation: Operation) -> Option<&'static str> {
        let can_grow = !operation.is_read() && operation != Operation::TerminateJobFlows;
        if self.request.is_oversized {
            Some("8 MiB in one request")
        } else if can_grow && self.counts.instances > MAX_INSTANCES {
            Some(INSTANCES_LIMIT)
        } else if operation == Operation::RunJobFlow && self.counts.clusters >= MAX_CLUSTERS {
            Some(CLUSTERS_LIMIT)
        } else {
            None
        }
    }
}
