//! The companion's answers about running workflows, which hold until one of those wakes.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::companion::workflows::NotedAnswer;

const MAX_ANSWERS_KEPT: usize = 100;

#[derive(Default)]
pub(crate) struct KnownAnswers(Mutex<Answers>);

#[derive(Default)]
struct Answers {
    /// This counts the times that they have been forgotten.
    version: u64,
    by_request: HashMap<u64, NotedAnswer>,
}

impl KnownAnswers {
    pub(crate) fn get(&self, request: u64) -> Option<NotedAnswer> {
        self.0.lock().by_request.get(&request).cloned()
    }

    pub(crate) fn version(&self) -> u64 {
        self.0.lock().version
    }

    /// Keeps an answer, unless it may have become stale since it was asked for, at `version`.
    pub(crate) fn keep(&self, request: u64, answer: &NotedAnswer, version: u64) {
        let mut answers = self.0.lock();
        if answers.version == version && answers.by_request.len() < MAX_ANSWERS_KEPT {
            answers.by_request.insert(request, answer.clone());
        }
    }

    pub(crate) fn forget(&self) {
        let mut answers = self.0.lock();
        answers.version += 1;
        answers.by_request.clear();
    }
}
