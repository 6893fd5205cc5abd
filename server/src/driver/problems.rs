//! What has gone wrong around the simulator, and which of it fails the run.

use std::{
    collections::BTreeSet,
    io::{self, Write},
};

use emr_sim_document::{secrets::mask_text, text::plain};
use parking_lot::Mutex;

use crate::companion::CompanionError;

/// No more than this many different warnings are given.
const MAX_WARNINGS: usize = 100;

#[derive(Default)]
pub(crate) struct Problems {
    warnings: Mutex<BTreeSet<String>>,
    /// The first problem that makes the run's result untrustworthy.
    first_error: Mutex<Option<String>>,
}

impl Problems {
    /// Tells the user of an error. Unless it is only a refusal, it fails the run and is passed on.
    pub(super) fn report(&self, error: CompanionError) -> Result<(), String> {
        match error {
            CompanionError::NotMocked => {}
            CompanionError::Refused(message) => self.warn(&message),
            CompanionError::Unreachable(message) | CompanionError::Broken(message) => {
                self.fail(&message);
                return Err(message);
            }
        }
        Ok(())
    }

    pub(crate) fn fail(&self, message: &str) {
        self.first_error
            .lock()
            .get_or_insert_with(|| mask_text(message).into_owned());
        self.warn(message);
    }

    pub(super) fn first_error(&self) -> Option<String> {
        self.first_error.lock().clone()
    }

    /// Prints a message to standard error, unless it has been printed already.
    pub(crate) fn warn(&self, message: &str) {
        let mut warnings = self.warnings.lock();
        if warnings.len() < MAX_WARNINGS && warnings.insert(message.to_owned()) {
            // There is nowhere left to report a failure to print.
            let _ = writeln!(io::stderr(), "emr-sim: {}", plain(&mask_text(message)));
        }
    }
}
