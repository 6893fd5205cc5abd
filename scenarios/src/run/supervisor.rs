//! Watches a client call by call. It sends the signals and starts the second runs that a trial asks
//! for, and stops a client that hangs.

use std::{future::poll_fn, task::Poll, time::Duration};

use emr_sim_server::{CallStage, Driver, HeldCall};
use emr_sim_simulator::{DEFAULT_STALENESS, Input, Time};
use tokio::time::{Instant, sleep_until};

use super::{
    answer::{CallError, StepAnswer, StepFailure},
    clients::{Client, ClientResult, StartedClient},
    waiting::{Wait, WaitWatch},
};
use crate::format::Trouble;

/// A second run that has made this many calls is going its own way, and is not waited for.
const MAX_CALLS_TO_CATCH_UP: usize = 30;

/// How long a client is given.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    /// The real time for the whole run.
    pub(crate) real: Duration,
    /// The real time for a second run to catch up with the first.
    pub(crate) to_catch_up: Duration,
    /// The simulated time for which it may poll while nothing can happen.
    pub(crate) in_vain: Duration,
}

/// Why a client was stopped before it had ended.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Halt {
    /// It was polling in vain.
    Hung(Wait),
    /// This much real time had passed.
    OutOfTime(Duration),
}

/// What came of a client that was watched.
pub(super) struct Supervised {
    /// Of two runs at once, this is the answer of one that has succeeded, if either has.
    pub(super) answer: StepAnswer,
    pub(super) halt: Option<Halt>,
    pub(super) longest_wait: Duration,
    /// Whether the simulator saw the sleeps of every caller.
    pub(super) is_hooked: bool,
    /// Whether the call has come at which something was to be done to the client.
    pub(super) has_met_trouble: bool,
}

/// The first run's call, which waits for a second run.
struct WaitingCall {
    call: HeldCall,
    until: Instant,
    calls_since: usize,
}

pub(super) struct Supervisor<'a> {
    driver: &'a Driver,
    client: &'a Client,
    patience: Patience,
    /// What is still to be done to the client.
    trouble: Option<&'a Trouble>,
    /// How many calls of that trouble's operation have passed.
    calls_passed: u32,
    runs: Vec<StartedClient<'a>>,
    answers: Vec<StepAnswer>,
    waiting: Option<WaitingCall>,
    waits: WaitWatch,
    is_hooked: bool,
    /// When the last call was answered, in real time and in simulated time.
    last_answer: Option<(Instant, Time)>,
}

impl<'a> Supervisor<'a> {
    pub(super) fn new(
        driver: &'a Driver,
        client: &'a Client,
        troubles: &'a [Trouble],
        patience: Patience,
    ) -> Self {
        Self {
            driver,
            client,
            patience,
            trouble: troubles.iter().find(|trouble| trouble.call().is_some()),
            calls_passed: 0,
            runs: Vec::new(),
            answers: Vec::new(),
            waiting: None,
            waits: WaitWatch::new(&mut driver.lock()),
            is_hooked: true,
            last_answer: None,
        }
    }

    /// Runs the client until every run of it has ended, or it must be stopped.
    pub(super) async fn run(mut self) -> Result<Supervised, StepFailure> {
        let halt = self.watch().await?;
        if halt.is_some() {
            self.answers.clear();
            for run in std::mem::take(&mut self.runs) {
                self.answers.extend(run.kill().await);
            }
        }
        let answers = self.answers.into_iter();
        let best = answers.rev().min_by_key(|answer| answer.error.is_some());
        Ok(Supervised {
            answer: best.unwrap_or_else(|| CallError::default().into()),
            halt,
            longest_wait: self.waits.longest(),
            is_hooked: self.is_hooked,
            has_met_trouble: self.trouble.is_none(),
        })
    }

    async fn watch(&mut self) -> Result<Option<Halt>, StepFailure> {
        let deadline = Instant::now() + self.patience.real;
        let mut calls = self.driver.hold_calls();
        self.runs.push(self.client.start()?);
        while !self.runs.is_empty() {
            let end_of_wait = self.waiting.as_ref().map(|waiting| waiting.until);
            tokio::select! {
                biased;
                () = sleep_until(deadline) => return Ok(Some(Halt::OutOfTime(self.patience.real))),
                () = sleep_until(end_of_wait.unwrap_or(deadline)) => self.waiting = None,
                result = next_to_end(&mut self.runs) => {
                    self.answers.push(result?);
                    self.waiting = None;
                }
                Some(call) = calls.recv() => {
                    if let Some(wait) = self.take(call).await? {
                        return Ok(Some(Halt::Hung(wait)));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Does what is due at a call. Returns the client's wait, if that shows it to hang.
    async fn take(&mut self, call: HeldCall) -> Result<Option<Wait>, StepFailure> {
        self.count_real_pause(call.stage);
        if call.stage == CallStage::Arrived {
            self.is_hooked &= call.is_hooked != Some(false);
            let wait = self.waits.note_call(&mut self.driver.lock());
            if wait.is_hang(self.patience.in_vain) {
                return Ok(Some(wait));
            }
            self.waiting.take_if(|waiting| {
                waiting.calls_since += 1;
                let has_caught_up = call.operation == waiting.call.operation;
                has_caught_up || waiting.calls_since > MAX_CALLS_TO_CATCH_UP
            });
        }
        match self.trouble_at(&call) {
            Some(Trouble::Sigterm(_)) => {
                let groups = self.runs.iter().flat_map(|run| &run.processes);
                groups.for_each(|group| group.terminate());
            }
            Some(Trouble::Sigkill(_)) => self.kill_and_start_again().await?,
            Some(Trouble::Overlap(_)) => {
                self.runs.push(self.client.start()?);
                self.waiting = Some(WaitingCall {
                    call,
                    until: Instant::now() + self.patience.to_catch_up,
                    calls_since: 0,
                });
            }
            _ => {}
        }
        Ok(None)
    }

    /// A trial's time does not follow the wall clock. But a program that has really waited for reads
    /// to catch up must not get a stale one.
    fn count_real_pause(&mut self, stage: CallStage) {
        let mut simulator = self.driver.lock();
        let now = simulator.time().now();
        if stage == CallStage::Handled {
            self.last_answer = Some((Instant::now(), now));
        } else if let Some((real, simulated)) = self.last_answer.take()
            && real.elapsed() >= DEFAULT_STALENESS.0
            && now.since(simulated) <= DEFAULT_STALENESS.0
        {
            simulator.apply(Input::Jump(DEFAULT_STALENESS.0 + Duration::from_secs(1)));
        }
    }

    /// Counts a call, and returns the trouble if this is its moment.
    fn trouble_at(&mut self, call: &HeldCall) -> Option<&'a Trouble> {
        let trouble = self.trouble?;
        let wanted = trouble.call()?;
        let stage = match trouble {
            Trouble::Overlap(_) => CallStage::Arrived,
            _ => CallStage::Handled,
        };
        if call.operation != wanted.operation || call.stage != stage {
            return None;
        }
        self.calls_passed += 1;
        self.trouble.take_if(|_| self.calls_passed > wanted.after)
    }

    async fn kill_and_start_again(&mut self) -> Result<(), StepFailure> {
        for run in std::mem::take(&mut self.runs) {
            run.kill().await;
        }
        self.driver.lock().reader().note_client_failure();
        self.driver.lock().reader().note_second_run();
        self.runs.push(self.client.start()?);
        Ok(())
    }
}

/// Waits for any run to end, and takes it out.
async fn next_to_end(runs: &mut Vec<StartedClient<'_>>) -> ClientResult {
    poll_fn(|context| {
        for (index, run) in runs.iter_mut().enumerate() {
            if let Poll::Ready(result) = run.result.as_mut().poll(context) {
                runs.remove(index);
                return Poll::Ready(result);
            }
        }
        Poll::Pending
    })
    .await
}
