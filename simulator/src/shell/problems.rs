//! What has gone wrong around the simulator, and which of it fails the run.

use std::{collections::BTreeSet, sync::Mutex};

use emr_sim_document::secrets::mask_text;

use super::{companion::CompanionError, lock};

/// No more than this many different warnings are given.
const MAX_WARNINGS: usize = 100;

pub(crate) struct Problems {
    warn: Option<fn(&str)>,
    warnings: Mutex<BTreeSet<String>>,
    /// The first problem that makes the run's result untrustworthy.
    failure: Mutex<Option<String>>,
}

impl Problems {
    pub(super) fn new(warn: Option<fn(&str)>) -> Self {
        Self {
            warn,
            warnings: Mutex::default(),
            failure: Mutex::default(),
        }
    }

    /// Tells the user of an error. Unless it is only a refusal, it fails the run and is passed on.
    pub(super) fn report(&self, error: CompanionError) -> Result<(), String> {
        if let CompanionError::Refused(message) = &error {
            self.warn(message);
            return Ok(());
        }
        let message = error.into_message();
        self.fail(&message);
        Err(message)
    }

    pub(crate) fn fail(&self, message: &str) {
        lock(&self.failure).get_or_insert_with(|| mask_text(message).into_owned());
        self.warn(message);
    }

    pub(super) fn failure(&self) -> Option<String> {
        lock(&self.failure).clone()
    }

    fn warn(&self, message: &str) {
        let mut warnings = lock(&self.warnings);
        if warnings.len() < MAX_WARNINGS
            && warnings.insert(message.to_owned())
            && let Some(warn) = self.warn
        {
            warn(&mask_text(message));
        }
    }
}
