//! A simulator and an SDK client in one value, for Rust tests.

mod step_callback;
pub(crate) mod transport;

use std::{env, time::Duration};

use aws_sdk_emr::Client;
use emr_sim_document::{Mistake, secrets};
use emr_sim_report::{
    checks::{Finding, check_id, final_findings, findings_so_far},
    text::{LAST_CALLS_SHOWN, last_calls},
};
use emr_sim_server::Driver;
use emr_sim_simulator::{
    AccountId, ClientKind, Config, Control, DEFAULT_REGION, Event, Fault, Input, Journal,
    Operation, Time, World, journal::Call,
};
use serde_json::Value;

pub use self::step_callback::StartedStep;
use self::transport::InProcessTransport;

/// A simulator and an SDK client wired to it, for a Rust test. The client's sleeps move simulated
/// time.
///
/// # Panics
///
/// It panics like an assertion on a fault, event or world that cannot work, and when it is dropped
/// with a gap: a finding such as `never-happened`, which is about the test.
pub struct TestEmr {
    transport: InProcessTransport,
    client: Client,
}

#[track_caller]
fn accept(result: Result<(), Mistake>) {
    if let Err(mistake) = result {
        panic!("{mistake}");
    }
}

#[track_caller]
fn accept_check_ids(ids: &[&str]) {
    for id in ids {
        if let Err(message) = check_id(id) {
            panic!("{message}");
        }
    }
}

#[track_caller]
fn assert_none(findings: &[Finding]) {
    let texts: Vec<String> = findings.iter().map(Finding::to_string).collect();
    assert!(texts.is_empty(), "{}", texts.join("\n"));
}

impl TestEmr {
    /// Makes a simulator with seed 0 and the `auto` clock, and a client in us-east-1.
    pub fn new() -> Self {
        Self::with(Config::default(), DEFAULT_REGION)
    }

    /// Makes a simulator from `config`, and a client in `region`.
    #[track_caller]
    pub fn with(config: Config, region: &str) -> Self {
        secrets::mask_values_of(env::vars_os());
        accept(config.world.check());
        let seed = config.seed;
        let account = config.account;
        let shares_time = config.clock.jumps_for_sleeps(true);
        let mut transport = InProcessTransport::new(Driver::new(config).into(), account);
        // The SDK's sleeps and its clock are the simulator's, as a hooked program's are.
        transport.client = ClientKind::Hooked { thread: 0 };
        transport.driver.lock().apply(Input::ShareTime(shares_time));
        Self {
            client: transport.client(region, seed),
            transport,
        }
    }

    fn driver(&self) -> &Driver {
        &self.transport.driver
    }

    #[track_caller]
    fn control(&self, control: Control) {
        let result = self.driver().lock().control(None, control);
        accept(result);
    }

    /// Returns the SDK client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Returns the account that the client is in.
    pub fn account(&self) -> AccountId {
        self.transport.account
    }

    /// Returns the client's region.
    pub fn region(&self) -> &str {
        self.client.config().region().map_or("", AsRef::as_ref)
    }

    /// Returns the simulated time.
    pub fn now(&self) -> Time {
        self.driver().lock().now(self.transport.account)
    }

    /// Moves simulated time on.
    pub fn advance(&self, by: Duration) {
        self.transport.advance(by);
    }

    /// Replaces the world, which drops the faults and events that are waiting.
    #[track_caller]
    pub fn set_world(&self, world: World) {
        self.control(Control::SetWorld(world.into()));
    }

    /// Arms a fault for the calls that it matches.
    #[track_caller]
    pub fn fault(&self, fault: Fault) {
        self.control(Control::AddFault(fault));
    }

    /// Makes an event happen, now or at the moment that it names.
    #[track_caller]
    pub fn event(&self, event: Event) {
        self.control(Control::AddEvent(event));
    }

    /// Drops the faults and events that are waiting.
    pub fn calm(&self) {
        self.control(Control::Calm);
    }

    /// Calls `function` when a step starts, unless an entry of the world matches that step. The
    /// step ends at once, with the exit code that the function returns.
    ///
    /// The function runs inside a call of the client or inside [`TestEmr::advance`], so it must
    /// use neither.
    pub fn on_step(&self, function: impl FnMut(&StartedStep) -> u8 + Send + 'static) {
        self.transport
            .callback
            .set(self.driver(), Box::new(function));
    }

    /// Returns the events that EMR has sent to EventBridge, oldest first.
    pub fn eventbridge_events(&self) -> Vec<Value> {
        self.driver().lock().history(None).read_eventbridge_events()
    }

    /// Returns the calls of one operation, oldest first. It panics if the journal was too full to
    /// keep them all.
    #[track_caller]
    pub fn calls(&self, operation: Operation) -> Vec<Call> {
        let journal = self.journal();
        assert!(
            journal.dropped == 0,
            "the journal has dropped its oldest entries; see `Config::with_journal_bytes`"
        );
        let calls = journal.calls().map(|(_, call)| call);
        calls
            .filter(|call| call.operation == operation.name())
            .cloned()
            .collect()
    }

    /// Returns a line for each of the last few calls, for the message of a failed assertion.
    pub fn last_calls(&self) -> String {
        last_calls(
            &self.driver().lock().history(None).recording(),
            LAST_CALLS_SHOWN,
        )
    }

    /// Returns the calls and state changes so far.
    pub fn journal(&self) -> Journal {
        self.driver().lock().history(None).recording().to_journal()
    }

    /// Returns what the client checks would say if the client exited now.
    pub fn findings(&self) -> Vec<Finding> {
        findings_so_far(&mut self.driver().lock(), None)
    }

    /// Panics if a client check finds anything, apart from the checks whose ids are in `allow`.
    #[track_caller]
    pub fn assert_no_findings(&self, allow: &[&str]) {
        accept_check_ids(allow);
        let mut findings = self.findings();
        findings.retain(|finding| !allow.contains(&finding.check));
        assert_none(&findings);
    }

    /// Turns the findings with these ids off, such as `never-happened`.
    #[track_caller]
    pub fn allow(&self, ids: &[&str]) {
        accept_check_ids(ids);
        self.driver().lock().reader().allow(ids);
    }

    /// Returns a sentence on each fault, event and entry of a world that has had no effect.
    pub fn never_happened(&self) -> Vec<String> {
        let unused = self.driver().lock().history(None).unused();
        unused.iter().map(ToString::to_string).collect()
    }
}

impl Default for TestEmr {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for TestEmr {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let mut findings = final_findings(&mut self.driver().lock());
            findings.retain(Finding::is_gap);
            assert_none(&findings);
        }
    }
}
