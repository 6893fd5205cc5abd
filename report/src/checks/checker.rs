//! Shows each entry of a journal to every check, and gathers what they find.

use std::collections::BTreeMap;

use emr_sim_simulator::{
    AccountId, Simulator,
    journal::{Change, Entry, EntryKind, JournalReader, StoredEntry},
};

use super::{
    CHECKS, Finding, Violation, Watcher,
    answer::LastAnswer,
    call::ClientCall,
    evidence::{Evidence, Forecast, KnownWrite, is_gone},
    never_happened, not_checked, unseen_failure,
};

/// The checks of one account stop once they remember this many things.
const MAX_REMEMBERED: usize = 1_000_000;

/// A simulator whose every call is checked, however little of the journal is kept.
pub type CheckedSimulator = Simulator<Checker>;

/// Returns what the checks would say if the client exited now.
pub fn findings_so_far(simulator: &mut CheckedSimulator, only: Option<AccountId>) -> Vec<Finding> {
    let history = simulator.history(only);
    let head = history.head();
    let limits_reached = history.limits_reached();
    let failed_workflows = history.unseen_workflow_failures();
    let forecast = Forecast::new(&head);
    let checker = simulator.reader();
    let mut findings = Vec::new();
    for (&id, account) in &checker.accounts {
        if only.is_none_or(|only| only == id) {
            findings.extend(account.findings(id, &forecast));
        }
    }
    if !checker.has_client_failed {
        for (account, failure) in failed_workflows {
            let violation = unseen_failure::of_workflow(&failure);
            findings.push(Finding::new(&unseen_failure::CHECK, account, violation));
        }
    }
    for (account, message) in limits_reached {
        let calls = Vec::new();
        findings.push(Finding::not_checked(account, Violation { message, calls }));
    }
    findings.retain(|finding| !checker.allows(finding.check));
    findings
}

/// Returns what [`findings_so_far`] does, and also what has never happened. It is for a run's end.
pub fn final_findings(simulator: &mut CheckedSimulator) -> Vec<Finding> {
    let mut findings = findings_so_far(simulator, None);
    if !simulator.reader().allows(never_happened::ID) {
        let unused = simulator.history(None).unused();
        findings.extend(unused.iter().map(never_happened::finding));
    }
    findings
}

/// All the checks, for every account.
#[derive(Default)]
pub struct Checker {
    /// Whether the calls from now on are left out. A scenario's own are often wrong on purpose.
    pub ignores_calls: bool,
    /// Whether a trial has begun to disturb the client, which then has less that it can know.
    pub is_disturbed: bool,
    has_client_failed: bool,
    accounts: BTreeMap<AccountId, AccountChecks>,
    allowed: Vec<String>,
    last_answer: LastAnswer,
}

impl Checker {
    /// Leaves out the findings with these ids.
    pub fn allow(&mut self, ids: &[impl AsRef<str>]) {
        self.allowed
            .extend(ids.iter().map(|id| id.as_ref().to_owned()));
    }

    /// Returns whether the findings with this id are left out.
    pub fn allows(&self, id: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed == id)
    }

    /// Takes the news that the client has just ended with an error.
    pub fn note_client_failure(&mut self) {
        self.has_client_failed = true;
        self.watchers()
            .for_each(|watcher| watcher.see_client_fail());
    }

    /// Takes the news that the client is started again.
    pub fn note_second_run(&mut self) {
        self.watchers().for_each(|watcher| watcher.see_second_run());
    }

    fn watchers(&mut self) -> impl Iterator<Item = &mut Box<dyn Watcher>> {
        let accounts = self.accounts.values_mut();
        accounts.flat_map(|account| &mut account.watchers)
    }
}

impl JournalReader for Checker {
    fn read(&mut self, stored: &StoredEntry) {
        if stored.is_about_an_instance() {
            return;
        }
        let entry = stored.without_bodies();
        let account = self
            .accounts
            .entry(entry.account)
            .or_insert_with(AccountChecks::new);
        if account.is_full() {
            return;
        }
        account.evidence.is_disturbed = self.is_disturbed;
        match &entry.kind {
            EntryKind::Call(_) if self.ignores_calls => account.evidence.cause = None,
            EntryKind::Call(call) => {
                let (request, response) = stored.raw_bodies();
                let answer = self.last_answer.read(response);
                account.see_call(&ClientCall::new(&entry, call, request, answer));
            }
            EntryKind::Change(change) => account.see_change(&entry, change),
            EntryKind::DeliveredEvents(delivered) => {
                for watcher in &mut account.watchers {
                    watcher.see_events(delivered);
                }
            }
            _ => {}
        }
    }

    fn forget(&mut self, account: Option<AccountId>) {
        self.accounts
            .retain(|&id, _| account.is_some_and(|reset| reset != id));
    }
}

struct AccountChecks {
    evidence: Evidence,
    /// There is one for each of [`CHECKS`].
    watchers: [Box<dyn Watcher>; CHECKS.len()],
}

impl AccountChecks {
    fn new() -> Self {
        Self {
            evidence: Evidence::default(),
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
