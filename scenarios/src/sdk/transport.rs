//! The real SDK and the real wire format, with no socket and no real time.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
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
use emr_sim_server::Driver;
use emr_sim_simulator::{AccountId, ClientKind, Input, Reply, Request};

use super::step_callback::StepCallback;

/// One account's way into a simulator. It is the SDK's connector, its timer and its clock.
#[derive(Clone)]
pub(crate) struct InProcessTransport {
    pub(super) driver: Arc<Driver>,
    pub(crate) account: AccountId,
    /// Who the SDK's requests are taken to come from.
    pub(super) client: ClientKind,
    pub(super) callback: StepCallback,
}

impl std::fmt::Debug for InProcessTransport {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "emr-sim account {}", self.account)
    }
}

impl InProcessTransport {
    pub(crate) fn new(driver: Arc<Driver>, account: AccountId) -> Self {
        let callback = StepCallback::default();
        Self {
            driver,
            account,
            client: ClientKind::Scenario,
            callback,
        }
    }

    /// Returns the reply, or else why there is none.
    pub(crate) async fn send(&self, request: &Request<'_>) -> Result<Reply, String> {
        let reply = self.driver.handle(request).await?;
        self.advance(reply.delay);
        if reply.is_dropped() {
            return Err("the connection dropped".to_owned());
        }
        Ok(reply)
    }

    /// Moves time on. With a callback it goes timer by timer, so that each step runs in its turn.
    pub(super) fn advance(&self, mut left: Duration) {
        self.callback.run_started_steps(&self.driver);
        while !left.is_zero() {
            let length = self.driver.lock().limit_jump(left).unwrap_or(left);
            self.driver.lock().apply(Input::Jump(length));
            self.callback.run_started_steps(&self.driver);
            left -= length;
        }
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

impl HttpConnector for InProcessTransport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let transport = self.clone();
        HttpConnectorFuture::new(async move {
            let body = request.body().bytes().unwrap_or_default();
            let mut request = Request::new(|name| request.headers().get(name), body);
            request.client = transport.client;
            let response = transport.send(&request).await.ok().and_then(http_response);
            let reset = io::Error::from(io::ErrorKind::ConnectionReset);
            response.ok_or(ConnectorError::io(reset.into()))
        })
    }
}

fn http_response(reply: Reply) -> Option<HttpResponse> {
    let mut response = HttpResponse::new(reply.status.try_into().ok()?, reply.body.clone().into());
    for (name, value) in reply.headers() {
        response.headers_mut().insert(name, value);
    }
    Some(response)
}

impl AsyncSleep for InProcessTransport {
    fn sleep(&self, duration: Duration) -> Sleep {
        let transport = self.clone();
        // Simulated time is in whole milliseconds, and a sleep must move it.
        Sleep::new(async move { transport.advance(duration + Duration::from_nanos(999_999)) })
    }
}

impl TimeSource for InProcessTransport {
    fn now(&self) -> SystemTime {
        let now = self.driver.lock().now(self.account);
        SystemTime::UNIX_EPOCH + now.since(Default::default())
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
