//! Any other EMR as the endpoint: another mock, a served simulator, or AWS.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use aws_sdk_emr::{
    Client,
    config::{
        BehaviorVersion, ConfigBag, Credentials, Intercept, Region, RuntimeComponents,
        http::HttpRequest, interceptors::AfterDeserializationInterceptorContextRef,
    },
    error::{BoxError, DisplayErrorContext},
    operation::run_job_flow::RunJobFlowOutput,
};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_smithy_http_client::{Connector, tls};
use aws_smithy_runtime_api::client::http::{HttpConnector, SharedHttpConnector, http_client_fn};
use aws_smithy_types::byte_stream::ByteStream;
use parking_lot::Mutex;
use serde_json::json;

use super::answer::{CallError, StepAnswer};
use crate::format::{Scenario, Step};

const ANSWER_WITHIN: Duration = Duration::from_secs(60);

/// How often a cluster that would not terminate is unprotected and tried again.
const TERMINATION_RETRIES: u64 = 4;

/// An endpoint that scenarios run against in place of the simulator.
#[derive(Clone)]
pub struct Remote {
    url: String,
    credentials: Credentials,
    /// The longest that one `poll` or `wait` goes on.
    patience: Duration,
    tls: tls::TlsContext,
}

impl Remote {
    /// With no credentials it signs with fake ones.
    pub fn new(
        url: &str,
        credentials: Option<Credentials>,
        patience: Duration,
        tls: tls::TlsContext,
    ) -> Self {
        let credentials = credentials.unwrap_or_else(|| {
            Credentials::new("AKIAIOSFODNN7EXAMPLE", "fake", None, None, "emr-sim")
        });
        Self {
            url: url.trim_end_matches('/').to_owned(),
            credentials,
            patience,
            tls,
        }
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }
}

pub(super) fn reason_to_skip(scenario: &Scenario) -> Option<String> {
    let key = if scenario.written.world != Default::default() {
        "world"
    } else if scenario.written.clock.is_some() {
        "clock"
    } else if scenario.written.start_time.is_some() {
        "start_time"
    } else if scenario.written.companion.is_some() {
        "companion"
    } else {
        scenario
            .steps
            .iter()
            .find_map(Step::key_needing_simulator)?
    };
    Some(format!("`{key}` needs a simulator's controls"))
}

/// The clusters that a scenario has launched, by region and id.
#[derive(Debug, Clone, Default)]
struct Launched(Arc<Mutex<Vec<(String, String)>>>);

impl Intercept for Launched {
    fn name(&self) -> &'static str {
        "Launched"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let id = context.output_or_error().ok().and_then(|output| {
            output
                .downcast_ref::<RunJobFlowOutput>()?
                .job_flow_id
                .clone()
        });
        self.0
            .lock()
            .extend(config.load::<Region>().map(Region::to_string).zip(id));
        Ok(())
    }
}

/// One scenario's use of the endpoint.
pub(super) struct RemoteRun<'a> {
    remote: &'a Remote,
    connector: SharedHttpConnector,
    launched: Launched,
}

impl<'a> RemoteRun<'a> {
    pub(super) fn new(remote: &'a Remote) -> Self {
        // Loading the system's certificates takes longer than most scenarios do.
        let connector = if remote.url.starts_with("https:") {
            Connector::builder()
                .tls_provider(tls::Provider::Rustls(
                    tls::rustls_provider::CryptoMode::AwsLc,
                ))
                .tls_context(remote.tls.clone())
                .build()
        } else {
            Connector::builder().build_http()
        };
        Self {
            remote,
            connector: SharedHttpConnector::new(connector),
            launched: Launched::default(),
        }
    }

    pub(super) fn account(&self) -> Option<String> {
        self.remote
            .credentials
            .account_id()
            .map(|id| id.as_str().to_owned())
    }

    pub(super) fn reconciler_timeout(&self) -> Duration {
        self.remote.patience * 4
    }

    pub(super) fn client(&self, region: &str) -> Client {
        let connector = self.connector.clone();
        let config = aws_sdk_emr::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region.to_owned()))
            .endpoint_url(self.remote.url.replace("{region}", region))
            .credentials_provider(self.remote.credentials.clone())
            .http_client(http_client_fn(move |_, _| connector.clone()))
            .interceptor(self.launched.clone());
        Client::from_conf(config.build())
    }

    /// Waits between two reads: briefly at first, for a mock, and longer with time, for AWS.
    /// Returns false once patience has run out.
    pub(super) async fn pause(&self, reads: usize, since: Instant) -> bool {
        let pause = Duration::from_millis(reads.min(40) as u64)
            .max(since.elapsed() / 10)
            .min(Duration::from_secs(15));
        tokio::time::sleep(pause).await;
        since.elapsed() < self.remote.patience
    }

    pub(super) async fn send(&self, region: &str, operation: &str, body: &str) -> StepAnswer {
        let exchanged =
            tokio::time::timeout(ANSWER_WITHIN, self.exchange(region, operation, body)).await;
        let answer = exchanged
            .unwrap_or_else(|late| Err(late.into()))
            .unwrap_or_else(|error| {
                let cause = DisplayErrorContext(&*error).to_string();
                let message = format!(
                    "no answer from {}: {}",
                    self.remote.url,
                    cause.split(" (ConnectorError").next().unwrap_or_default()
                );
                CallError::dropped(message).into()
            });
        if operation == "RunJobFlow"
            && let Some(id) = answer.result["JobFlowId"].as_str()
        {
            self.launched
                .0
                .lock()
                .push((region.to_owned(), id.to_owned()));
        }
        answer
    }

    async fn exchange(
        &self,
        region: &str,
        operation: &str,
        body: &str,
    ) -> Result<StepAnswer, BoxError> {
        let url = self.remote.url.replace("{region}", region) + "/";
        let target = format!("ElasticMapReduce.{operation}");
        let headers = [
            ("content-type", "application/x-amz-json-1.1"),
            ("x-amz-target", target.as_str()),
        ];
        let identity = self.remote.credentials.clone().into();
        let scope = aws_sigv4::sign::v4::SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name("elasticmapreduce");
        let scope = scope
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?
            .into();
        let signable = SignableRequest::new(
            "POST",
            &url,
            headers.into_iter(),
            SignableBody::Bytes(body.as_bytes()),
        )?;
        let (signature, _) = sign(signable, &scope)?.into_parts();

        let mut request = HttpRequest::new(body.to_owned().into());
        request.set_uri(url.as_str())?;
        request.set_method("POST")?;
        for (name, value) in headers.into_iter().chain(signature.headers()) {
            request
                .headers_mut()
                .try_insert(name.to_owned(), value.to_owned())?;
        }
        let response = self.connector.call(request).await?;
        let status = response.status().as_u16();
        let error_type = response
            .headers()
            .get("x-amzn-errortype")
            .map(str::to_owned);
        let body = ByteStream::new(response.into_body())
            .collect()
            .await?
            .into_bytes();
        Ok(StepAnswer::decode(
            status,
            &body,
            error_type.as_deref(),
            None,
        ))
    }
}

/// Cleaning up.
impl RemoteRun<'_> {
    /// On AWS a cluster that is left behind costs money, so one that cannot be ended is named.
    pub(super) async fn terminate_launched_clusters(&self) {
        let launched = std::mem::take(&mut *self.launched.0.lock());
        for (region, id) in launched {
            if let Some(error) = self.terminate(&region, &id).await {
                eprintln!(
                    "warning: cluster {id} in {region} could not be terminated, \
                     and may still be running: {error}"
                );
            }
        }
    }

    /// Returns the last error if every attempt failed.
    async fn terminate(&self, region: &str, id: &str) -> Option<CallError> {
        let terminate = json!({"JobFlowIds": [id]}).to_string();
        let unprotect = json!({"JobFlowIds": [id], "TerminationProtected": false}).to_string();
        let mut answer = self.send(region, "TerminateJobFlows", &terminate).await;
        for retry in 0..TERMINATION_RETRIES {
            if answer.error.is_none() {
                break;
            }
            tokio::time::sleep(Duration::from_secs(retry * retry)).await;
            self.send(region, "SetTerminationProtection", &unprotect)
                .await;
            answer = self.send(region, "TerminateJobFlows", &terminate).await;
        }
        answer.error
    }
}
