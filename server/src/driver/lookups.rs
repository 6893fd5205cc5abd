//! Answers the simulator's questions from the companion, and notes what it could not answer.

use std::collections::{BTreeSet, VecDeque};

use emr_sim_document::secrets::mask_text;
use emr_sim_simulator::{
    Input, Occasion, Scope, World,
    facts::{Fact, Question},
};

use super::Driver;
use crate::{
    BoxFuture,
    companion::{Companion, CompanionError, lookup},
};

/// No more than this many things that were taken on trust are remembered.
const MAX_TAKEN_ON_TRUST: usize = 100;

impl Driver {
    /// Answers the simulator's questions, and those that the answers raise. An error means that the
    /// companion has failed, and has been reported.
    pub(crate) fn look_up(&self, occasion: Occasion) -> BoxFuture<'_, Result<(), String>> {
        let is_for_request = matches!(occasion, Occasion::Request(_));
        let mut questions = VecDeque::from(self.lock().questions(occasion));
        Box::pin(async move {
            let Some(companion) = self.companion() else {
                if is_for_request && questions.iter().any(|(_, question)| question.is_strict) {
                    self.problems.fail(World::NEEDS_COMPANION);
                    return Err(World::NEEDS_COMPANION.to_owned());
                }
                return Ok(());
            };
            let mut asked = BTreeSet::new();
            // Two questions about one thing differ in their strictness, and the strict one decides.
            questions
                .make_contiguous()
                .sort_by_key(|(_, question)| !question.is_strict);
            while let Some((scope, question)) = questions.pop_front() {
                let region = scope.region.clone();
                if !asked.insert((
                    scope.account,
                    region,
                    question.subject,
                    question.name.clone(),
                )) {
                    continue;
                }
                let fact = self.answer(companion, &scope, &question).await?;
                self.note_taken_on_trust(&fact);
                let mut simulator = self.lock();
                questions.extend(simulator.questions(Occasion::Fact(&scope, &fact)));
                simulator.apply(Input::Fact(scope, Box::new(fact)));
            }
            Ok(())
        })
    }

    /// What the companion will not speak of is taken to exist.
    async fn answer(
        &self,
        companion: &Companion,
        scope: &Scope,
        question: &Question,
    ) -> Result<Fact, String> {
        match lookup::answer(companion, scope, question).await {
            Ok(fact) => return Ok(fact),
            Err(error @ CompanionError::NotMocked) if question.is_strict => {
                let (name, cause) = (&question.name, error.into_message());
                self.problems
                    .warn(&format!("{name} is taken to exist, since {cause}"));
            }
            Err(error) => self.problems.report(error)?,
        }
        Ok(question.found())
    }

    fn note_taken_on_trust(&self, fact: &Fact) {
        let mut all = self.taken_on_trust.lock();
        for thing in fact.left_to_trust() {
            if all.len() < MAX_TAKEN_ON_TRUST {
                all.insert(mask_text(&thing).into_owned());
            }
        }
    }

    /// Names the roles and the parts of networks that were used, and that neither the world nor the
    /// companion described.
    pub fn taken_on_trust(&self) -> Vec<String> {
        self.taken_on_trust.lock().iter().cloned().collect()
    }
}
