//! The real SDK and the real wire format, with no socket and no real time.

use std::{
    io,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, SystemTime},
};

use aws_sdk_emr::{
    Client,
    config::{
        AsyncSleep, BehaviorVersion, ConfigBag, Credentials, IdentityCache, Intercept, Region,
        RuntimeComponents, Sleep, StalledStreamProtectionConfig,
        http::{HttpRequest, HttpResponse},
        interceptors::FinalizerInterceptorContextRef,
        retry::{RetryConfig, RetryPartition},
        timeout::TimeoutConfig,
    },
    error::{BoxError, ConnectorError},
};
use aws_smithy_async::time::TimeSource;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use emr_sim_simulator::{AccountId, Reply, Request, Shared};

/// One account's way into a simulator. It is the SDK's connector, its timer and its clock.
#[derive(Clone)]
pub(crate) struct Wire {
    pub(crate) simulator: Shared,
    pub(crate) account: AccountId,
}

impl std::fmt::Debug for Wire {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "emr-sim account {}", self.account)
    }
}

impl Wire {
    /// `None` if the connection dropped.
    pub(crate) fn send(&self, request: &Request) -> Option<Reply> {
        let mut simulator = self.simulator.lock();
        let reply = simulator.handle(request);
        if !reply.delay.is_zero() {
            simulator.advance(None, reply.delay);
        }
        Some(reply).filter(|reply| !reply.is_dropped())
    }

    pub(crate) fn client(&self, region: &str, seed: u64) -> Client {
        let connector = SharedHttpConnector::new(self.clone());
        let config = aws_sdk_emr::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region.to_owned()))
            .endpoint_url("http://emr-sim.invalid")
            .credentials_provider(Credentials::new(
                self.account.to_string(),
                "fake",
                None,
                None,
                "emr-sim",
            ))
            .identity_cache(IdentityCache::no_cache())
            .http_client(http_client_fn(move |_, _| connector.clone()))
            .sleep_impl(self.clone())
            .time_source(self.clone())
            .retry_config(RetryConfig::standard())
            // The default partition's token bucket is shared by the whole process.
            .retry_partition(RetryPartition::custom("emr-sim").build())
            .interceptor(SeededJitter(AtomicU64::new(seed)))
            // These two need a clock that moves by itself.
            .timeout_config(TimeoutConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        Client::from_conf(config.build())
    }
}

impl HttpConnector for Wire {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let reply = self.send(&Request::new(
            |name| request.headers().get(name),
            request.body().bytes().unwrap_or_default(),
        ));
        let response = reply.and_then(|reply| {
            let mut response =
                HttpResponse::new(reply.status.try_into().ok()?, reply.body.clone().into());
            reply
                .headers()
                .for_each(|(name, value)| drop(response.headers_mut().insert(name, value)));
            Some(response)
        });
        HttpConnectorFuture::ready(response.ok_or_else(|| {
            ConnectorError::io(io::Error::from(io::ErrorKind::ConnectionReset).into())
        }))
    }
}

impl AsyncSleep for Wire {
    fn sleep(&self, duration: Duration) -> Sleep {
        let simulator = self.simulator.clone();
        // Simulated time is in whole milliseconds, and a sleep must move it.
        Sleep::new(async move {
            simulator
                .lock()
                .advance(None, duration + Duration::from_nanos(999_999))
        })
    }
}

impl TimeSource for Wire {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
            + self
                .simulator
                .lock()
                .now(self.account)
                .since(Default::default())
    }
}

/// The SDK draws its retry jitter from a thread-local generator, just after an attempt.
#[derive(Debug)]
struct SeededJitter(AtomicU64);

impl Intercept for SeededJitter {
    fn name(&self) -> &'static str {
        "SeededJitter"
    }

    fn read_after_attempt(
        &self,
        _: &FinalizerInterceptorContextRef,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        fastrand::seed(self.0.fetch_add(1, Ordering::Relaxed));
        Ok(())
    }
}
