//! Faults and events for every account. A test cannot know which accounts its client will reach by
//! assuming a role.

use emr_sim_document::Mistake;

use super::{Simulator, account::Account};
use crate::{
    id::AccountId,
    journal::{ControlUse, Header, JournalReader, Log, Record},
    limits::size,
    time::Time,
    world::{Event, EventMoment, Fault},
};

/// A fault or an event that has passed its checks, and waits in every account.
pub(super) enum CommonTrouble {
    Fault(Fault),
    /// An event, and when it was added.
    Event(Event, Time),
}

impl CommonTrouble {
    /// Gives it to an account that has just been made.
    pub(super) fn add_to(&self, account: &mut Account, log: &mut Log, now: Time) {
        match self {
            Self::Fault(fault) => {
                account.added_bytes += size::of(fault);
                if let Ok(parsed) = fault.parse() {
                    account.faults.add(parsed);
                }
            }
            Self::Event(event, added) => {
                account.added_bytes += size::of(event);
                if let Ok(parsed) = event.parse() {
                    account.add_event(parsed, *added, now);
                }
                let event = Box::new(event.clone());
                let record = Record::Control(ControlUse::AddEvent { event });
                log.push(Header::of_account(account.id, *added), record);
            }
        }
    }
}

impl<R: JournalReader> Simulator<R> {
    pub(super) fn add_fault_everywhere(&mut self, fault: &Fault) -> Result<(), Mistake> {
        for id in self.accounts_with_default() {
            self.add_fault(id, fault)?;
        }
        self.common_troubles
            .push(CommonTrouble::Fault(fault.clone()));
        Ok(())
    }

    /// An immediate event is refused only if it can reach no cluster of any account.
    pub(super) fn add_event_everywhere(&mut self, event: &Event) -> Result<(), Mistake> {
        let parsed = event.parse()?;
        let ids = self.accounts_with_default().into_iter();
        let results = Vec::from_iter(ids.map(|id| self.add_event(id, event.clone())));
        if parsed.moment == EventMoment::Now && !parsed.lasts() {
            return results.into_iter().reduce(Result::or).unwrap_or(Ok(()));
        }
        results.into_iter().collect::<Result<(), Mistake>>()?;
        let trouble = CommonTrouble::Event(event.clone(), self.time.now());
        self.common_troubles.push(trouble);
        Ok(())
    }

    fn accounts_with_default(&mut self) -> Vec<AccountId> {
        self.apply(super::Input::Account(self.default_account));
        self.existing_accounts(None)
    }
}
