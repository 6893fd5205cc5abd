//! Runs several clients of one simulator at once, in a chosen order and on one simulated clock.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
    time::{Duration, SystemTime},
};

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use emr_sim_scenarios::{
    TestEmr,
    aws_sdk_emr::{
        Client,
        config::{
            AsyncSleep, HttpClient, RuntimeComponents, SharedHttpClient, Sleep, http::HttpRequest,
        },
    },
};

/// A program under way. It lets the others have a turn before each call, and while it sleeps.
pub(super) struct Process<'a, T> {
    work: Pin<Box<dyn Future<Output = T> + 'a>>,
    timer: Timer,
    /// How many more turns it gets before it is killed.
    turns_left: usize,
    wakes_at: SystemTime,
    result: Option<T>,
}

impl<'a, T> Process<'a, T> {
    /// Gives `program` a client of its own.
    pub(super) fn new<F>(emr: &TestEmr, program: impl FnOnce(Client) -> F) -> Self
    where
        F: Future<Output = T> + 'a,
    {
        let timer = Timer::default();
        let config = emr.client().config();
        let config = config
            .to_builder()
            .http_client(TakesTurns(config.http_client().unwrap()))
            .sleep_impl(timer.clone());
        Self {
            work: Box::pin(program(Client::from_conf(config.build()))),
            timer,
            turns_left: usize::MAX,
            wakes_at: now(emr),
            result: None,
        }
    }

    pub(super) fn started_after(mut self, delay: Duration) -> Self {
        self.wakes_at += delay;
        self
    }

    pub(super) fn killed_after(mut self, turns: Option<usize>) -> Self {
        self.turns_left = turns.unwrap_or(usize::MAX);
        self
    }

    fn is_running(&self) -> bool {
        self.result.is_none() && self.turns_left > 0
    }

    fn take_turn(&mut self, emr: &TestEmr) {
        self.turns_left -= 1;
        let context = &mut Context::from_waker(Waker::noop());
        if let Poll::Ready(result) = self.work.as_mut().poll(context) {
            self.result = Some(result);
        }
        let sleep = self.timer.0.lock().unwrap().take();
        // Simulated time is in whole milliseconds.
        let milliseconds = sleep.unwrap_or_default().as_micros().div_ceil(1000);
        self.wakes_at = now(emr) + Duration::from_millis(milliseconds as u64);
    }
}

/// Returns each process's result, or `None` if it was killed. Whenever several are awake, the next
/// number of `order` picks one.
pub(super) fn interleave<T>(
    emr: &TestEmr,
    mut processes: Vec<Process<T>>,
    order: &[usize],
) -> Vec<Option<T>> {
    for choice in order.iter().cycle() {
        let mut running =
            Vec::from_iter(processes.iter_mut().filter(|process| process.is_running()));
        let Some(next) = running.iter().map(|process| process.wakes_at).min() else {
            break;
        };
        if let Ok(wait) = next.duration_since(now(emr)) {
            emr.advance(wait);
        }
        running.retain(|process| process.wakes_at <= now(emr));
        let awake = running.len();
        running[choice % awake].take_turn(emr);
    }
    processes
        .into_iter()
        .map(|process| process.result)
        .collect()
}

fn now(emr: &TestEmr) -> SystemTime {
    emr.client().config().time_source().unwrap().now()
}

async fn end_turn() {
    let mut has_ended = false;
    poll_fn(|_| match std::mem::replace(&mut has_ended, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await
}

/// The sleep that a process has just begun.
#[derive(Debug, Clone, Default)]
struct Timer(Arc<Mutex<Option<Duration>>>);

impl AsyncSleep for Timer {
    fn sleep(&self, length: Duration) -> Sleep {
        *self.0.lock().unwrap() = Some(length);
        Sleep::new(end_turn())
    }
}

#[derive(Debug)]
struct TakesTurns<Inner>(Inner);

impl HttpClient for TakesTurns<SharedHttpClient> {
    fn http_connector(
        &self,
        settings: &HttpConnectorSettings,
        components: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(TakesTurns(self.0.http_connector(settings, components)))
    }
}

impl HttpConnector for TakesTurns<SharedHttpConnector> {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.0.clone();
        HttpConnectorFuture::new(async move {
            end_turn().await;
            connector.call(request).await
        })
    }
}
