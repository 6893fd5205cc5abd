//! Turns a journal into a scenario that makes the same calls.
//!
//! Ids become variables (`ids`), and each loop of reads becomes one step that polls (`polls`).

mod ids;
mod polls;
mod real_steps;

use emr_sim_simulator::{
    AccountId, Event, Fact, Fault, FaultKind, Journal, Operation, World,
    journal::{Call, Entry, What},
};
use serde_json::Value;

use crate::format::{Names, Script, WantedError, WrittenStep};
use ids::Ids;

/// Returns the scenario as YAML. The error says why the journal cannot make one.
pub fn scenario_from(journal: &Journal) -> Result<String, String> {
    if journal.dropped > 0 {
        return Err(format!(
            "the journal has dropped its first {} entries, so the run cannot be told from \
             its start",
            journal.dropped
        ));
    }
    let mut writer = Writer::new(journal);
    for (index, entry) in journal.entries.iter().enumerate() {
        writer.add_entry(entry, &journal.entries[index + 1..]);
    }
    writer.write_pending_reads();
    if writer.steps.is_empty() {
        return Err("the journal has no call to EMR".into());
    }

    // Each cluster keeps a time of its own under `auto`, as it did in the run. The other clocks
    // become `manual`, the default, under which polls move time.
    let clock = match journal.clock.as_str() {
        "auto" | "instant" => Some(journal.clock.clone()),
        _ => None,
    };
    let call_count = journal.calls().count();
    let script = Script {
        name: journal.name.clone().unwrap_or("from-a-journal".into()),
        about: Some(format!("Made from a journal of {call_count} calls.")),
        region: writer.region.filter(|region| region != "us-east-1"),
        seed: Some(journal.seed),
        clock,
        world: real_steps::world_for_replay(&journal.world, &journal.entries),
        steps: writer.steps,
        ..Script::default()
    };
    Ok(emr_sim_document::to_yaml(&script))
}

/// A call to EMR in the journal.
#[derive(Clone, Copy)]
struct RecordedCall<'a> {
    entry: &'a Entry,
    call: &'a Call,
    operation: Operation,
}

/// Writes the steps of the scenario, one journal entry at a time.
struct Writer<'a> {
    ids: Ids,
    /// The scenario's region, which is that of the first call to EMR.
    region: Option<String>,
    /// The reads since the last write. They are thinned out before they are written.
    pending_reads: Vec<RecordedCall<'a>>,
    steps: Vec<WrittenStep>,
}

impl<'a> Writer<'a> {
    fn new(journal: &Journal) -> Self {
        Self {
            ids: Ids::needed_by(journal),
            region: journal
                .calls()
                .find(|(_, call)| call.operation.parse::<Operation>().is_ok())
                .and_then(|(entry, _)| entry.region.clone()),
            pending_reads: Vec::new(),
            steps: Vec::new(),
        }
    }

    fn add_entry(&mut self, entry: &'a Entry, later: &[Entry]) {
        match &entry.what {
            What::Call(call) => self.add_call(entry, call),
            What::Event(event) => self.add_event(entry, event),
            What::World(world) => self.add_world(real_steps::world_for_replay(world, later)),
            What::Fact(fact) => self.add_fact(entry, fact),
            _ => {}
        }
    }

    /// Adds a call. Calls to other services, and calls that a rate limit throttled, are left out.
    fn add_call(&mut self, entry: &'a Entry, call: &'a Call) {
        let Ok(operation) = call.operation.parse::<Operation>() else {
            return;
        };
        if call.fault.is_none() && call.rule.as_deref() == Some("throttled") {
            return;
        }
        let recorded = RecordedCall {
            entry,
            call,
            operation,
        };
        if operation.is_read() && call.fault.is_none() {
            self.pending_reads.push(recorded);
        } else {
            self.write_pending_reads();
            self.write_call(recorded);
        }
    }

    /// Adds an event as one that happens at once, since the steps before it have reached its time.
    fn add_event(&mut self, entry: &Entry, event: &Event) {
        self.write_pending_reads();
        let mut event = event.clone();
        event.cluster = self.ids.reference_to(&entry.cluster).or(event.cluster);
        event.group = self.ids.reference_to(&event.group).or(event.group);
        event.at = None;
        event.before = None;
        event.after = 0;
        self.steps.push(WrittenStep {
            event: Some(event),
            account: account_key(entry),
            ..WrittenStep::default()
        });
    }

    fn add_fact(&mut self, entry: &Entry, fact: &Fact) {
        self.write_pending_reads();
        self.steps.push(WrittenStep {
            fact: Some(fact.clone()),
            account: account_key(entry),
            region: self.region_key(entry),
            ..WrittenStep::default()
        });
    }

    /// Returns the `region` of a step, which is left out for the scenario's own.
    fn region_key(&self, entry: &Entry) -> Option<String> {
        if entry.region == self.region {
            None
        } else {
            entry.region.clone()
        }
    }

    fn add_world(&mut self, world: World) {
        self.write_pending_reads();
        self.steps.push(WrittenStep {
            world: Some(world),
            ..WrittenStep::default()
        });
    }

    /// Writes the pending reads that end a polling loop, and those that give a variable its value.
    fn write_pending_reads(&mut self) {
        let reads = std::mem::take(&mut self.pending_reads);
        let worth_keeping = polls::reads_worth_keeping(&reads);
        for (index, read) in reads.into_iter().enumerate() {
            if worth_keeping.contains(&index) || self.ids.has_new_ids(read.call) {
                self.write_call(read);
            }
        }
    }

    fn write_call(&mut self, recorded: RecordedCall) {
        let RecordedCall { entry, call, .. } = recorded;
        if let Some(fault) = fault_behind(recorded) {
            self.steps.push(WrittenStep {
                fault: Some(fault),
                account: account_key(entry),
                ..WrittenStep::default()
            });
        }

        let mut step = request_step(recorded, self.ids.with_variables(&call.request));
        step.account = account_key(entry);
        step.region = self.region_key(entry);
        step.error = error_of(call);
        if step.error.is_none() {
            step.save = self.ids.save_new_ids(call);
        }
        self.steps.push(step);
    }
}

/// Returns the `account` of a step, which is left out for the default account.
fn account_key(entry: &Entry) -> Option<String> {
    if entry.account == AccountId::default() {
        None
    } else {
        Some(entry.account.to_string())
    }
}

/// Returns the fault that makes a call fail again as it did. A delay changes no answer.
fn fault_behind(recorded: RecordedCall) -> Option<Fault> {
    let kind = recorded.call.fault?;
    if kind == FaultKind::Delay {
        return None;
    }
    let mut fault = Fault::once(recorded.operation, kind);
    if kind == FaultKind::ShortPage
        && let Some(members) = recorded.call.response.as_object()
        && let Some(page) = members.values().find_map(Value::as_array)
    {
        fault.page_size = Some(page.len().max(1) as u32);
    }
    Some(fault)
}

/// Returns a `wait`, `poll` or `call` step that sends the request.
fn request_step(recorded: RecordedCall, request: Value) -> WrittenStep {
    let call = recorded.call;
    let mut step = WrittenStep::default();
    let is_clean_answer = call.succeeded() && call.fault.is_none();
    if is_clean_answer && let Some(awaited) = polls::awaited_by(call) {
        let is_first_cluster = recorded.operation == Operation::DescribeCluster
            && request["ClusterId"] == "${cluster}";
        if is_first_cluster && let Value::String(state) = &awaited.value {
            step.wait = Some(Names::One(state.clone()));
        } else {
            step.poll = Some(call.operation.clone());
            step.with = Some(request);
            step.until.insert(awaited.expression.into(), awaited.value);
        }
        return step;
    }

    step.call = Some(call.operation.clone());
    // `with` takes only members that the operation has, so any other request is sent as text.
    if request.is_object() && recorded.operation.unknown_member(&request).is_none() {
        step.with = Some(request);
    } else {
        step.body = Some(request.to_string());
    }
    step
}

/// Returns the error that the client saw, if it saw one.
fn error_of(call: &Call) -> Option<WantedError> {
    if !call.was_answered() {
        return Some(WantedError {
            dropped: true,
            ..WantedError::default()
        });
    }
    let (code, _message) = call.error()?;
    Some(WantedError {
        code: Some(Names::One(code.to_owned())),
        rule: call.rule.clone(),
        ..WantedError::default()
    })
}
