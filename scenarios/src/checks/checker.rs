//! Shows each entry of a journal to every check, and gathers what they find.

use std::collections::BTreeMap;

use emr_sim_simulator::{
    AccountId, Config, Journal, Shared, Simulator,
    journal::{Change, Entry, EntryKind, Reader, StoredEntry},
};

use super::{
    CHECKS, Finding, Violation, Watcher,
    answer::LastAnswer,
    call::ClientCall,
    evidence::{Evidence, Forecast, KnownWrite, is_gone},
    first_release, never_happened, not_checked,
};

/// The checks of one account stop once they remember this many things.
const MAX_REMEMBERED: usize = 1_000_000;

/// Makes a simulator whose every call is checked, however little of the journal is kept.
pub fn checked_simulator(config: Config) -> Shared {
    let simulator = Shared::new(config);
    start_checking(&mut simulator.lock());
    simulator
}

/// Does for a new simulator what [`checked_simulator`] does.
pub fn start_checking(simulator: &mut Simulator) {
    simulator.set_reader(Checker::default());
}

/// Returns what the checks of a [`checked_simulator`] would say if the client exited now.
pub fn findings_so_far(simulator: &mut Simulator, account: Option<AccountId>) -> Vec<Finding> {
    let head = simulator.journal_head(account);
    let endless = head.endless.clone().unwrap_or_default();
    let limits_reached = simulator.limits_reached(account);
    let checker = Checker::of(simulator);
    let mut findings = checker.findings(&Forecast::new(&head, &endless), account);
    for (account, message) in limits_reached {
        let calls = Vec::new();
        findings.push(Finding::not_checked(account, Violation { message, calls }));
    }
    findings.retain(|finding| !checker.allows(finding.check));
    findings
}

/// Returns what [`findings_so_far`] does, and also what has never happened. It is for a run's end.
pub fn final_findings(simulator: &mut Simulator) -> Vec<Finding> {
    let mut findings = findings_so_far(simulator, None);
    if !Checker::of(simulator).allows(never_happened::ID) {
        findings.extend(simulator.unused(None).iter().map(never_happened::finding));
    }
    findings
}

/// Has a [`checked_simulator`] leave out the findings with these ids.
pub fn allow(simulator: &mut Simulator, ids: &[impl AsRef<str>]) {
    let ids = ids.iter().map(|id| id.as_ref().to_owned());
    Checker::of(simulator).allowed.extend(ids);
}

/// Tells the checks of a [`checked_simulator`] that the client has just ended with an error.
pub fn note_client_failure(simulator: &mut Simulator) {
    for account in Checker::of(simulator).accounts.values_mut() {
        for watcher in &mut account.watchers {
            watcher.see_client_fail();
        }
    }
}

/// Sets whether the calls from now on are a client's. A scenario's own are often wrong on purpose.
pub(crate) fn check_calls(simulator: &mut Simulator, are_checked: bool) {
    Checker::of(simulator).ignores_calls = !are_checked;
}

/// Runs every check, as if the client had exited where the journal ends.
///
/// If the journal has dropped entries, one of the findings is `not-checked`.
pub fn findings(journal: &Journal) -> Vec<Finding> {
    let mut checker = Checker {
        lacks_start: journal.dropped > 0,
        ..Checker::default()
    };
    for entry in &journal.entries {
        let (request, response) = match &entry.kind {
            EntryKind::Call(call) => (call.request.to_string(), call.response.to_string()),
            _ => Default::default(),
        };
        checker.see(entry, request.as_bytes(), response.as_bytes());
    }
    let endless = journal.endless.clone();
    let endless = endless.unwrap_or_else(|| first_release::endless_clusters(journal));
    let mut findings = checker.findings(&Forecast::new(journal, &endless), None);
    if journal.dropped > 0 {
        let account = journal.entries.first().map(|entry| entry.account);
        let unknown = not_checked::dropped_entries(journal.dropped);
        findings.push(Finding::not_checked(account.unwrap_or_default(), unknown));
    }
    findings
}

#[derive(Default)]
struct Checker {
    accounts: BTreeMap<AccountId, AccountChecks>,
    /// The ids of the findings that are left out.
    allowed: Vec<String>,
    ignores_calls: bool,
    last_answer: LastAnswer,
    /// Whether there were entries before the first that the checker was shown.
    lacks_start: bool,
}

impl Reader for Checker {
    fn read(&mut self, entry: &StoredEntry) {
        if !entry.is_about_an_instance() {
            let (request, response) = entry.raw_bodies();
            self.see(&entry.without_bodies(), request, response);
        }
    }

    fn forget(&mut self, account: Option<AccountId>) {
        match account {
            Some(id) => drop(self.accounts.remove(&id)),
            None => self.accounts.clear(),
        }
    }
}

impl Checker {
    fn of(simulator: &mut Simulator) -> &mut Self {
        let checker = simulator.reader();
        checker.expect("the simulator was made with a checker")
    }

    fn see(&mut self, entry: &Entry, request: &[u8], response: &[u8]) {
        let account = self.accounts.entry(entry.account);
        let account = account.or_insert_with(|| AccountChecks::new(self.lacks_start));
        if account.is_full() {
            return;
        }
        match &entry.kind {
            EntryKind::Call(_) if self.ignores_calls => account.evidence.cause = None,
            EntryKind::Call(call) => {
                let answer = self.last_answer.read(response);
                account.see_call(&ClientCall::new(entry, call, request, answer));
            }
            EntryKind::Change(change) => account.see_change(entry, change),
            EntryKind::DeliveredEvents(delivered) => {
                for watcher in &mut account.watchers {
                    watcher.see_events(delivered);
                }
            }
            _ => {}
        }
    }

    fn findings(&self, forecast: &Forecast, only: Option<AccountId>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (&id, account) in &self.accounts {
            if only.is_none_or(|only| only == id) {
                findings.extend(account.findings(id, forecast));
            }
        }
        findings
    }

    fn allows(&self, id: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed == id)
    }
}

struct AccountChecks {
    evidence: Evidence,
    /// There is one for each of [`CHECKS`].
    watchers: [Box<dyn Watcher>; CHECKS.len()],
}

impl AccountChecks {
    fn new(lacks_start: bool) -> Self {
        Self {
            evidence: Evidence {
                lacks_start,
                ..Evidence::default()
            },
            watchers: CHECKS.map(|check| (check.start)()),
        }
    }

    fn is_full(&self) -> bool {
        let sizes = self.watchers.iter().map(|watcher| watcher.size());
        sizes.sum::<usize>() >= MAX_REMEMBERED
    }

    fn see_call(&mut self, call: &ClientCall) {
        for watcher in &mut self.watchers {
            watcher.see_call(call, &self.evidence);
        }
        self.evidence.cause = match call.cluster {
            Some(cluster) if call.is_known_write() => Some(KnownWrite {
                call: call.reference(),
                cluster: cluster.to_owned(),
            }),
            _ => None,
        };
    }

    fn see_change(&mut self, entry: &Entry, change: &Change) {
        // A scaling policy has the id of its group, and would be taken for it.
        if change.resource == "policy" {
            return;
        }
        if change.resource == "cluster" && is_gone(&change.to) {
            let end_states = &mut self.evidence.end_states;
            end_states.insert(change.id.clone(), change.to.clone());
        }
        // What a write makes comes straight after it, so a change elsewhere has another cause.
        self.evidence
            .cause
            .take_if(|write| entry.cluster.as_ref() != Some(&write.cluster));
        for watcher in &mut self.watchers {
            watcher.see_change(change, &self.evidence);
        }
    }

    fn findings(&self, id: AccountId, forecast: &Forecast) -> Vec<Finding> {
        if self.is_full() {
            let unknown = not_checked::too_much_to_remember(MAX_REMEMBERED);
            return vec![Finding::not_checked(id, unknown)];
        }
        let mut findings = Vec::new();
        for (check, watcher) in CHECKS.iter().zip(&self.watchers) {
            let mut violations = watcher.violations(forecast);
            violations.sort_by(Violation::compare);
            findings.extend(
                violations
                    .into_iter()
                    .map(|violation| Finding::new(check, id, violation)),
            );
        }
        for watcher in &self.watchers {
            let unknowns = watcher.unknowns(forecast).into_iter();
            findings.extend(unknowns.map(|unknown| Finding::not_checked(id, unknown)));
        }
        findings
    }
}
