//! One run of the reconciler: its deadline, its pace, and what it makes of a call that went wrong.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use aws_sdk_emr::{
    Client,
    config::{AsyncSleep, http::HttpResponse},
    error::{DisplayErrorContext, ErrorMetadata, ProvideErrorMetadata, SdkError},
};
use emr_sim_document::Span;

use crate::{error::Error, spec::Secrets};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const REQUEST_TIMEOUT: u16 = 408;

/// These are EMR's own failures, whatever their status. Its API reference gives the first as 400.
const SERVER_ERRORS: [&str; 4] = [
    "InternalServerError",
    "InternalServerException",
    "InternalFailure",
    "ServiceUnavailable",
];

/// How often a read is tried again when it gets no answer.
const READ_RETRIES: u32 = 14;

/// The same, for an endpoint that has never answered, and so is probably the wrong one.
const READ_RETRIES_BEFORE_FIRST_ANSWER: u32 = 5;

/// The same, for a read that is refused because of who is asking, once the run has written. A token
/// can be renewed and IAM can lag, and to stop then would leave a change with nobody watching it.
const READ_RETRIES_WHEN_UNAUTHORIZED: u32 = 6;

/// The same, for a read that does not know of a new cluster yet. The pauses add up to over 12 s.
const READ_RETRIES_WHEN_STALE: u32 = 7;

/// What every run of one reconciler shares.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) emr: Client,
    pub(crate) timeout: Duration,
    pub(crate) progress: Arc<dyn Fn(&str) + Send + Sync>,
}

/// Pauses that grow from 0.1 s to 30 s.
#[derive(Default)]
pub(crate) struct Backoff {
    current: Duration,
}

impl Backoff {
    pub(crate) fn next(&mut self) -> Duration {
        self.grow_by(2)
    }

    /// Grows faster. What is polled takes minutes on AWS, and each read uses up the account's rate
    /// limit.
    pub(crate) fn next_poll(&mut self) -> Duration {
        self.grow_by(5)
    }

    fn grow_by(&mut self, factor: u32) -> Duration {
        self.current = (self.current * factor).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.current
    }

    /// Shrinks by a quarter, and to nothing once it is below the shortest pause.
    fn fade(&mut self) {
        self.current = self.current * 3 / 4;
        if self.current < SHORTEST_PAUSE {
            self.current = Duration::ZERO;
        }
    }
}

/// How often one read has been tried again.
#[derive(Default)]
struct Retries {
    count: u32,
    backoff: Backoff,
}

/// How one call went wrong.
pub(crate) enum CallFailure {
    Throttled,
    /// The call may or may not have taken effect.
    Unsure(Error),
    /// The call did not take effect, and would not if it were tried again.
    Refused(Error),
}

pub(crate) struct Run<'a> {
    settings: &'a Settings,
    /// No line of progress shows these.
    secrets: Secrets,
    started: SystemTime,
    /// When every wait ends, from the start.
    deadline: Duration,
    /// The pause before each call. It is zero until EMR throttles, and then fades again.
    pace: Backoff,
    has_been_answered: bool,
    /// Whether a write has taken effect, or may have.
    pub(crate) has_written: bool,
    waiting_for: String,
    /// Why the latest call failed, until one succeeds. A timeout then names this instead.
    obstacle: Option<String>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(settings: &'a Settings, secrets: Secrets) -> Self {
        Self {
            settings,
            secrets,
            started: now(&settings.emr),
            deadline: settings.timeout,
            pace: Backoff::default(),
            has_been_answered: false,
            has_written: false,
            waiting_for: "an answer from EMR".to_owned(),
            obstacle: None,
        }
    }

    pub(crate) fn emr(&self) -> &'a Client {
        &self.settings.emr
    }

    pub(crate) fn elapsed(&self) -> Duration {
        now(self.emr())
            .duration_since(self.started)
            .unwrap_or_default()
    }

    /// Puts the deadline off, if less than `time` is left.
    pub(crate) fn allow_at_least(&mut self, time: Duration) {
        self.deadline = self.deadline.max(self.elapsed() + time);
    }

    pub(crate) fn report(&self, news: &str) {
        let mut news = news.to_owned();
        self.secrets.mask(&mut news);
        (self.settings.progress)(&news);
    }

    /// Reports what the run is waiting for, if that is news. A timeout names it too.
    pub(crate) fn set_waiting_for(&mut self, what: String) {
        if what != self.waiting_for {
            self.report(&format!("waiting for {what}"));
            self.waiting_for = what;
        }
    }

    /// Pauses for something that is too brief to report, and that only a timeout names.
    pub(crate) async fn pause_for(&mut self, what: String, length: Duration) -> Result<(), Error> {
        self.waiting_for = what;
        self.pause(length).await
    }

    /// Sleeps. Every wait goes through here, so every wait ends at the deadline.
    pub(crate) async fn pause(&self, length: Duration) -> Result<(), Error> {
        let time_left = self.deadline.saturating_sub(self.elapsed());
        if time_left.is_zero() {
            return Err(Error::TimedOut {
                after: Span(self.settings.timeout),
                waiting_for: self.obstacle.as_ref().unwrap_or(&self.waiting_for).clone(),
            });
        }
        if let Some(timer) = self.emr().config().sleep_impl() {
            timer.sleep(length.min(time_left)).await;
        }
        Ok(())
    }

    /// Sends a call once.
    ///
    /// This and [`Run::read`] are compiled again for every operation, so they do as little as they
    /// can, and leave the rest to functions that are not generic.
    pub(crate) async fn send<T, E>(
        &mut self,
        operation: &'static str,
        call: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<T, CallFailure>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        self.keep_pace().await?;
        match Box::pin(call).await {
            Ok(output) => {
                self.note_success();
                Ok(output)
            }
            Err(error) => {
                let response = error.raw_response();
                Err(self.note_failure(operation, response, error.meta(), &error))
            }
        }
    }

    async fn keep_pace(&self) -> Result<(), CallFailure> {
        if self.pace.current.is_zero() {
            return Ok(());
        }
        let paused = self.pause(self.pace.current).await;
        paused.map_err(CallFailure::Refused)
    }

    fn note_success(&mut self) {
        self.has_been_answered = true;
        self.obstacle = None;
        self.pace.fade();
    }

    fn note_failure(
        &mut self,
        operation: &'static str,
        response: Option<&HttpResponse>,
        details: &ErrorMetadata,
        error: &dyn std::error::Error,
    ) -> CallFailure {
        self.has_been_answered |= response.is_some();
        let status = response.map(|response| response.status().as_u16());
        let failure = classify(operation, status, details, error);
        self.obstacle = match &failure {
            CallFailure::Throttled => {
                self.pace.next();
                Some(format!("EMR to stop throttling {operation}"))
            }
            CallFailure::Unsure(error) => Some(format!("EMR to answer ({error})")),
            CallFailure::Refused(_) => None,
        };
        failure
    }

    /// Sends a read until it is answered.
    pub(crate) async fn read<T, E, F>(
        &mut self,
        operation: &'static str,
        call: impl Fn(&Client) -> F,
    ) -> Result<T, Error>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E>>>,
    {
        let mut retries = Retries::default();
        loop {
            match self.send(operation, call(self.emr())).await {
                Ok(output) => return Ok(output),
                Err(failure) => self.wait_to_retry(failure, &mut retries).await?,
            }
        }
    }

    /// Waits until a read may be tried again, or returns its error if it may not.
    async fn wait_to_retry(
        &self,
        failure: CallFailure,
        retries: &mut Retries,
    ) -> Result<(), Error> {
        match failure {
            // The next call waits by itself, since the pace has slowed.
            CallFailure::Throttled => Ok(()),
            failure if retries.count < self.max_read_retries(&failure) => {
                retries.count += 1;
                self.pause(retries.backoff.next()).await
            }
            CallFailure::Unsure(error) | CallFailure::Refused(error) => Err(error),
        }
    }

    fn max_read_retries(&self, failure: &CallFailure) -> u32 {
        match failure {
            CallFailure::Refused(error) if self.has_written && error.is_unauthorized() => {
                READ_RETRIES_WHEN_UNAUTHORIZED
            }
            CallFailure::Refused(error) if error.is_stale_read() => READ_RETRIES_WHEN_STALE,
            CallFailure::Refused(_) => 0,
            _ if self.has_been_answered => READ_RETRIES,
            _ => READ_RETRIES_BEFORE_FIRST_ANSWER,
        }
    }

    /// Reads every page of a list. `split` returns a page's items, and its marker.
    pub(crate) async fn read_all<T, Item, E, F>(
        &mut self,
        operation: &'static str,
        call: impl Fn(&Client, Option<String>) -> F,
        split: impl Fn(T) -> (Option<Vec<Item>>, Option<String>),
    ) -> Result<Vec<Item>, Error>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E>>>,
    {
        let mut all = Vec::new();
        let mut marker = None;
        loop {
            let page = self
                .read(operation, |emr| call(emr, marker.clone()))
                .await?;
            let (items, next_marker) = split(page);
            all.extend(items.unwrap_or_default());
            if next_marker.as_deref().is_none_or(str::is_empty) {
                return Ok(all);
            }
            marker = next_marker;
        }
    }
}

/// Reads the client's own clock, which a test may have replaced.
fn now(emr: &Client) -> SystemTime {
    emr.config().time_source().unwrap_or_default().now()
}

fn classify(
    operation: &'static str,
    status: Option<u16>,
    details: &ErrorMetadata,
    error: &dyn std::error::Error,
) -> CallFailure {
    let code = details.code().unwrap_or("an error").to_owned();
    if status == Some(429) || code.starts_with("Throttl") || code == "RequestLimitExceeded" {
        return CallFailure::Throttled;
    }
    let cause = match status {
        Some(status @ (REQUEST_TIMEOUT | 500..)) => format!("{status} {code}"),
        Some(status) if SERVER_ERRORS.contains(&code.as_str()) => format!("{status} {code}"),
        Some(400..=499) => {
            let message = details.message().unwrap_or_default().to_owned();
            return CallFailure::Refused(Error::Refused {
                operation,
                code,
                message,
            });
        }
        _ => chain_of_causes(error),
    };
    CallFailure::Unsure(Error::Unanswered { operation, cause })
}

/// Returns the SDK's chain of causes, without the dump of its types that follows.
fn chain_of_causes(error: &dyn std::error::Error) -> String {
    let text = DisplayErrorContext(error).to_string();
    let dump_starts = [
        " (DispatchFailure",
        " (TimeoutError",
        " (ResponseError",
        " (ServiceError",
        " (ConstructionFailure",
    ];
    for start in dump_starts {
        if let Some((causes, _dump)) = text.split_once(start) {
            return causes.to_owned();
        }
    }
    text
}
