//! One run of the reconciler: its deadline, its pace, and what it makes of a call that went wrong.

use std::time::{Duration, SystemTime};

use aws_sdk_emr::{
    Client,
    config::AsyncSleep,
    error::{DisplayErrorContext, ProvideErrorMetadata, SdkError},
};
use emr_sim_document::Span;

use crate::{Error, Reconciler, observe::Memory};

const SHORTEST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(30);

/// Pauses that grow from 0.1 s to 30 s.
#[derive(Default)]
pub(crate) struct Backoff(Duration);

impl Backoff {
    pub(crate) fn next(&mut self) -> Duration {
        self.times(2)
    }

    /// What is polled takes minutes on AWS, and each read uses up the account's rate limit.
    pub(crate) fn next_poll(&mut self) -> Duration {
        self.times(5)
    }

    fn times(&mut self, factor: u32) -> Duration {
        self.0 = (self.0 * factor).clamp(SHORTEST, LONGEST);
        self.0
    }
}

pub(crate) enum Failure {
    Throttled,
    /// It may or may not have taken effect.
    Unsure(Error),
    /// It did not take effect, and would not if tried again.
    Refused(Error),
}

pub(crate) struct Run<'a> {
    reconciler: &'a Reconciler,
    pub(crate) emr: &'a Client,
    started: SystemTime,
    /// The pause before each call. It is zero until EMR throttles, and fades again.
    pace: Backoff,
    answered: bool,
    waiting_for: String,
    pub(crate) memory: Memory,
}

impl<'a> Run<'a> {
    pub(crate) fn new(reconciler: &'a Reconciler) -> Self {
        let (emr, waiting_for) = (&reconciler.emr, "an answer from EMR".to_owned());
        let started = emr.config().time_source().unwrap_or_default().now();
        Self {
            reconciler,
            emr,
            started,
            pace: Backoff::default(),
            answered: false,
            waiting_for,
            memory: Memory::default(),
        }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.emr
            .config()
            .time_source()
            .unwrap_or_default()
            .now()
            .duration_since(self.started)
            .unwrap_or_default()
    }

    pub(crate) fn report(&self, news: &str) {
        (self.reconciler.progress)(news);
    }

    pub(crate) fn wait_for(&mut self, what: String) {
        if what != self.waiting_for {
            self.report(&format!("waiting for {what}"));
            self.waiting_for = what;
        }
    }

    /// Every wait goes through here, so every wait ends at the deadline.
    pub(crate) async fn pause(&self, length: Duration) -> Result<(), Error> {
        let left = self.reconciler.timeout.saturating_sub(self.elapsed());
        if left.is_zero() {
            return Err(Error::TimedOut {
                after: Span(self.reconciler.timeout),
                waiting_for: self.waiting_for.clone(),
            });
        }
        if let Some(timer) = self.emr.config().sleep_impl() {
            timer.sleep(length.min(left)).await;
        }
        Ok(())
    }

    /// Sends a call once.
    pub(crate) async fn send<T, E>(
        &mut self,
        operation: &'static str,
        call: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<T, Failure>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        if !self.pace.0.is_zero() {
            self.pause(self.pace.0).await.map_err(Failure::Refused)?;
        }
        let result = Box::pin(call).await;
        let status = result.as_ref().map_or_else(
            |error| error.raw_response().map(|raw| raw.status().as_u16()),
            |_| Some(200),
        );
        self.answered |= status.is_some();
        let error = match result {
            Ok(output) => {
                self.pace.0 = Some(self.pace.0 * 3 / 4)
                    .filter(|&pace| pace >= SHORTEST)
                    .unwrap_or_default();
                return Ok(output);
            }
            Err(error) => error,
        };
        let (code, message) = (
            error.code().unwrap_or("an error").to_owned(),
            error.message().unwrap_or_default().to_owned(),
        );
        Err(match status {
            _ if status == Some(429)
                || code.starts_with("Throttl")
                || code == "RequestLimitExceeded" =>
            {
                self.pace.next();
                Failure::Throttled
            }
            Some(400..=499) => Failure::Refused(Error::Refused {
                operation,
                code,
                message,
            }),
            Some(status @ 500..) => Failure::Unsure(Error::Unanswered {
                operation,
                cause: format!("{status} {code}"),
            }),
            _ => Failure::Unsure(Error::Unanswered {
                operation,
                cause: cause(&error),
            }),
        })
    }

    /// Sends a read until it is answered. An endpoint that has never answered is given up on
    /// sooner.
    pub(crate) async fn read<T, E, F>(
        &mut self,
        operation: &'static str,
        call: impl Fn(&Client) -> F,
    ) -> Result<T, Error>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E>>>,
    {
        let (mut backoff, mut failures) = (Backoff::default(), 0);
        loop {
            match self.send(operation, call(self.emr)).await {
                Ok(output) => return Ok(output),
                Err(Failure::Throttled) => {}
                Err(Failure::Unsure(_)) if failures < if self.answered { 14 } else { 5 } => {
                    failures += 1;
                    self.pause(backoff.next()).await?;
                }
                Err(Failure::Unsure(error) | Failure::Refused(error)) => return Err(error),
            }
        }
    }

    /// Reads every page of a list. `split` gives a page's items and its marker.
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
        let (mut all, mut marker) = (Vec::new(), None);
        loop {
            let (items, next) = split(
                self.read(operation, |emr| call(emr, marker.clone()))
                    .await?,
            );
            all.extend(items.unwrap_or_default());
            marker = next.filter(|marker| !marker.is_empty());
            if marker.is_none() {
                return Ok(all);
            }
        }
    }
}

/// The chain of causes, without the dump of the SDK's types that follows it.
fn cause(error: &(impl std::error::Error + 'static)) -> String {
    let text = DisplayErrorContext(error).to_string();
    let dump = [
        " (DispatchFailure",
        " (TimeoutError",
        " (ResponseError",
        " (ServiceError",
        " (ConstructionFailure",
    ];
    dump.iter()
        .find_map(|start| text.split_once(start))
        .map_or(text.as_str(), |(causes, _)| causes)
        .to_owned()
}
