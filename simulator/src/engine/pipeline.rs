//! The way of every request.
//!
//! 1. The signature says which account and region the request is for.
//! 2. The account catches up with the present, and any event that waited for this call happens.
//! 3. A rate limit or a fault may refuse the call.
//! 4. The body is decoded, and the operation is performed.
//! 5. The call is journalled, and its reply is encoded.

use std::borrow::Cow;

use axum::body::Bytes;

use super::{Simulator, existing};
use crate::{
    api,
    api::{Call, CalledCluster},
    clock::{Clock, ReadBy},
    engine::account::Account,
    id::{AccountId, Scope, digest},
    journal::{CallRecord, Header, Log, Record, UnsimulatedWork},
    limits::{
        CLUSTERS_LIMIT, INSTANCES_LIMIT, KEPT_BYTES_LIMIT, MAX_CLUSTERS, MAX_INSTANCES,
        ResourceCounts, SCOPES_LIMIT, size,
    },
    protocol,
    protocol::{
        message::{Caller, Reply, Request},
        other_services,
    },
    region::timekeeper::Timekeeper,
    rules,
    rules::Refusal,
    time::Time,
    wire::Operation,
    world::{Fault, FaultEffect, ParsedFault},
};

/// The journal keeps this many characters of an operation's name that EMR does not have.
const MAX_UNKNOWN_NAME: usize = 64;

impl Simulator {
    /// Answers one request. A refused request changes nothing.
    pub fn handle(&mut self, request: &Request) -> Reply {
        self.handle_observed(request, |_, _| {})
    }

    /// Answers one request, and shows `observe` the call as it is journalled.
    pub(crate) fn handle_observed(
        &mut self,
        request: &Request,
        observe: impl FnOnce(&Header, &CallRecord),
    ) -> Reply {
        let caller = request.caller(self.default_account);
        if !self.has_room_for_scope(caller.account, caller.region) {
            return Reply::json_refusal(
                String::new(),
                &rules::SIMULATOR_LIMIT.refusal_with([&SCOPES_LIMIT]),
            );
        }
        let mut handler = Handler {
            request,
            operation: request.operation(),
            caller: &caller,
            seed: self.seed,
            clock: self.clock,
            counts: self.counts,
            limit_passed_by_world: None,
        };
        self.with_account(caller.account, |account, log, now| {
            let region = account.region(caller.region).scope.region.clone();
            if let Some(operation) = handler.operation {
                let launched =
                    existing::launch_all(account, caller.region, handler.seed, handler.counts, log);
                handler.limit_passed_by_world = launched.err();
                account.cause_events_before(operation, now);
                account.catch_up(handler.clock, now, log);
            }

            let handled = handler.handle(account, log, now);

            // What a jump of time brought about comes before the read that showed it. What a write
            // did comes after the write.
            if handler.operation.is_none_or(Operation::is_read) {
                account.move_changes_to(log);
            }
            let header = Header {
                time: handled.called.map_or(now, |called| called.time),
                account: caller.account,
                region: Some(region),
                cluster: handled.called.map(|called| called.cluster),
            };
            // Only JSON can be cleared of secrets, so no other body is kept.
            let body = if handled.reply.is_json() {
                request.body
            } else {
                &[]
            };
            let record = CallRecord {
                operation: handled.operation,
                request: Bytes::copy_from_slice(body),
                waiter: request.is_from_waiter(),
                account_time: now,
                reply: handled.reply.clone(),
                not_simulated: None,
            };
            observe(&header, &record);
            log.push(header, Record::Call(record));
            handled.reply
        })
    }

    /// Makes an account if there is room for it, and brings it up to its present.
    #[doc(hidden)]
    pub fn open_account(&mut self, account: AccountId) {
        if self.has_room_for(account) {
            self.with_account(account, |_, _, _| {});
        }
    }

    /// Does what [`Self::open_account`] does, but leaves an account that exists as it is.
    pub(crate) fn add_account(&mut self, account: AccountId) {
        if !self.accounts.contains_key(&account) {
            self.open_account(account);
        }
    }

    /// Journals a request that the companion has answered. Its bodies are never kept.
    pub(crate) fn note_forwarded(
        &mut self,
        scope: &Scope,
        operation: String,
        status: u16,
        not_simulated: Option<UnsimulatedWork>,
        observe: impl FnOnce(&Header, &CallRecord),
    ) {
        if !self.has_room_for(scope.account) {
            return;
        }
        self.with_account(scope.account, |_, log, now| {
            let header = Header {
                time: now,
                account: scope.account,
                region: Some(scope.region.clone()),
                cluster: None,
            };
            let mut reply = Reply::json(String::new(), Vec::new());
            reply.status = status;
            let record = CallRecord {
                operation: operation.into(),
                request: Bytes::new(),
                waiter: false,
                account_time: now,
                reply,
                not_simulated,
            };
            observe(&header, &record);
            log.push(header, Record::Call(record));
        });
    }
}

/// One request, and what it needs to know of the simulator.
struct Handler<'a> {
    request: &'a Request<'a>,
    operation: Option<Operation>,
    caller: &'a Caller<'a>,
    seed: u64,
    clock: Clock,
    counts: ResourceCounts,
    /// The limit that keeps the account from having its world's clusters, if one does.
    limit_passed_by_world: Option<&'static str>,
}

struct Handled {
    /// What the journal calls the operation.
    operation: Cow<'static, str>,
    reply: Reply,
    called: Option<CalledCluster>,
}

/// What became of a call to EMR.
struct Performed {
    result: Result<Vec<u8>, Refusal>,
    called: Option<CalledCluster>,
}

impl From<Refusal> for Performed {
    fn from(refusal: Refusal) -> Self {
        Self {
            result: Err(refusal),
            called: None,
        }
    }
}

impl Handler<'_> {
    fn handle(&self, account: &mut Account, log: &mut Log, now: Time) -> Handled {
        let request_id = account.request_ids.uuid();
        if let Some(service) = other_services::service_of(self.request, self.caller) {
            let scope = &account.region(self.caller.region).scope;
            let answered = other_services::answer(self.request, service, scope, now, request_id);
            return Handled {
                operation: answered.operation.into(),
                reply: answered.reply,
                called: None,
            };
        }
        let Some(operation) = self.operation else {
            let name = self.request.target().map_or("", |target| target.operation);
            return Handled {
                operation: name.chars().take(MAX_UNKNOWN_NAME).collect(),
                reply: Reply::json_refusal(request_id, &rules::OPERATION_UNKNOWN.refusal()),
                called: None,
            };
        };

        let is_admitted = self.is_within_rate_limits(operation, account, now);
        let fault = is_admitted
            .then(|| self.fire_fault(operation, account, now))
            .flatten();
        let effect = fault.as_ref().map(|fault| &fault.effect);
        let performed = match effect {
            _ if !is_admitted => rules::THROTTLED.refusal().into(),
            Some(FaultEffect::Refuse(refusal)) => refusal.clone().into(),
            Some(FaultEffect::Deny(caller)) => {
                let region = &account.regions[self.caller.region];
                api::access::deny(caller.as_deref(), operation, self.request.body, region).into()
            }
            Some(FaultEffect::DropConnection) => Performed {
                result: Ok(Vec::new()),
                called: None,
            },
            _ => self.perform(operation, effect, account, log, now),
        };
        let mut reply = match performed.result {
            Ok(body) => Reply::json(request_id, body),
            Err(refusal) => Reply::json_refusal(request_id, &refusal),
        };
        reply.fault = fault.as_ref().map(|fault| fault.written.fault);
        reply.waits_for_real_step = self.request.is_from_waiter()
            && self.clock.holds_waiters_for_real_steps()
            && performed
                .called
                .is_some_and(|called| called.waits_for_real_step);
        if let Some(&FaultEffect::Delay(delay)) = effect {
            reply.delay = delay;
        }
        Handled {
            operation: operation.name().into(),
            reply,
            called: performed.called,
        }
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
            .region(self.caller.region)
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
        let region = &account.regions[self.caller.region];
        let write_age = region
            .last_write
            .as_ref()
            .map(|write| now.since(write.time));
        let concerns = |fault: &Fault| api::access::concerns(fault, self.request.body, region);
        let can_fire = |effect: &FaultEffect| match *effect {
            FaultEffect::StaleRead(oldest) => write_age.is_some_and(|age| age <= oldest),
            _ => true,
        };
        account.faults.fire(operation, concerns, can_fire)
    }

    fn perform(
        &self,
        operation: Operation,
        fault: Option<&FaultEffect>,
        account: &mut Account,
        log: &mut Log,
        now: Time,
    ) -> Performed {
        if let Some(limit) = self.exceeded_limit(operation) {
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

        let region = account.regions.get_mut(self.caller.region);
        let mut call = Call {
            operation,
            region: region.expect("the region was made when the request arrived"),
            world: &account.active.world,
            world_since: account.active.since,
            scheduled_events: &account.scheduled_events,
            launch_entries: &mut account.launch_entries,
            now,
            seed: self.seed,
            timekeeper: Timekeeper {
                clock: self.clock,
                now,
                world: &account.active.world,
                log,
            },
            request_digest: digest(&[operation.name().as_bytes(), self.request.body]),
            read_by: if self.request.is_from_waiter() {
                ReadBy::Waiter
            } else {
                ReadBy::Other
            },
            fault,
            called: None,
        };
        let result = api::perform(&mut call, input);
        if result.is_ok() {
            account.request_bytes += kept_bytes;
        }
        Performed {
            result,
            called: call.called,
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
            self.limit_passed_by_world
        }
    }
}
