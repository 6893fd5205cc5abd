//! The connection to another local AWS emulator.

use std::{
    error::Error,
    hash::{BuildHasher, RandomState},
    io,
    net::SocketAddr,
    time::Duration,
};

use axum::{
    body::{Body, Bytes, to_bytes},
    http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri, request, uri::Authority},
};
use emr_sim_simulator::{AccountId, Scope, is_aws_host};
use http_body_util::LengthLimitError;
use roxmltree::{Document, Node};
use tokio::net::TcpStream;

use crate::fetch::{self, HttpClient};

/// The simulator's own calls give up after this long. A forwarded one has its client's limit.
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// Each simulator that passes a request on adds its own mark under this header.
const VIA: &str = "x-emr-sim-via";
/// The pytest fixture answers with this header for a service that a test has not mocked.
const NOT_MOCKED: &str = "x-emr-sim-not-mocked";

/// Why a call to the companion did not work. Each message is ready for the user.
pub(crate) enum CompanionError {
    /// No answer came.
    Unreachable(String),
    /// The companion is broken, so what EMR would have done cannot be known.
    Broken(String),
    /// The companion will not do this, for example because it lacks the service.
    Refused(String),
    /// The test has left this service out on purpose, so that is no news to the user.
    NotMocked,
}

impl CompanionError {
    pub(crate) fn into_message(self) -> String {
        match self {
            Self::Unreachable(message) | Self::Broken(message) | Self::Refused(message) => message,
            Self::NotMocked => "no active mock of moto's serves this service".to_owned(),
        }
    }

    /// Returns the same error for a call that a run can do without.
    pub(super) fn tolerated(self) -> Self {
        match self {
            Self::Broken(message) => Self::Refused(message),
            other => other,
        }
    }
}

/// Another local AWS emulator, which serves everything but EMR.
#[derive(Debug, Clone)]
pub(crate) struct Companion {
    authority: Authority,
    client: HttpClient,
    /// This tells the requests that were sent from here from all others.
    mark: HeaderValue,
}

/// The companion's answer to one of the simulator's own calls.
pub(crate) struct CompanionReply {
    pub(super) status: StatusCode,
    pub(crate) body: Bytes,
}

impl CompanionReply {
    pub(super) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap_or_default()
    }

    /// Returns what `read` makes of the root of the answer's XML, if it is XML.
    pub(super) fn read<T>(&self, read: impl FnOnce(Node) -> Option<T>) -> Option<T> {
        read(Document::parse(self.text()).ok()?.root())
    }

    /// Returns an error if the companion broke on the call. A 501 only says that it lacks the
    /// service.
    pub(super) fn unless_broken(self, call: &str) -> Result<Self, CompanionError> {
        let status = self.status;
        if status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED {
            return Err(CompanionError::Broken(format!(
                "the companion answered {call} with {status}. Its log should say why"
            )));
        }
        Ok(self)
    }

    /// Returns an error unless the call succeeded. `consequence` says what the user loses if the
    /// companion has refused it.
    pub(crate) fn expect_success(
        self,
        call: &str,
        consequence: &str,
    ) -> Result<Self, CompanionError> {
        let answer = self.unless_broken(call)?;
        if answer.status.is_success() {
            return Ok(answer);
        }
        Err(CompanionError::Refused(format!(
            "the companion answered {call} with {}, so {consequence}",
            answer.status
        )))
    }
}

impl Companion {
    /// Takes a URL such as `http://127.0.0.1:4566`. One under an AWS domain is refused.
    pub(crate) fn new(url: &str) -> Result<Self, String> {
        let uri: Uri = url.parse().unwrap_or_default();
        if uri.host().is_some_and(is_aws_host) {
            return Err(format!(
                "`{url}` is AWS itself, and a companion must be a local emulator"
            ));
        }
        let advice = "a companion is `moto`, or a URL such as http://127.0.0.1:4566";
        if uri.scheme_str() != Some("http") || uri.path() != "/" {
            return Err(advice.to_owned());
        }
        let authority = uri.authority().ok_or(advice)?;
        Ok(Self {
            authority: authority.clone(),
            client: fetch::client(),
            mark: RandomState::new().hash_one(url).into(),
        })
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.authority)
    }

    fn port(&self) -> u16 {
        self.authority.port_u16().unwrap_or(80)
    }

    /// Returns an error if nothing listens at the companion's URL.
    pub(super) async fn check_listens(&self) -> io::Result<()> {
        let address = format!("{}:{}", self.authority.host(), self.port());
        TcpStream::connect(address).await.map(drop)
    }

    /// Empties a moto server, and returns whether that worked.
    pub(super) async fn reset_moto(&self) -> bool {
        let request = Request::post(self.url() + "/moto-api/reset").body(Body::empty());
        let response = self.client.request(request.unwrap_or_default()).await;
        response.is_ok_and(|response| response.status().is_success())
    }

    /// Returns whether the companion's URL leads to a server that listens at `address`.
    pub(crate) async fn is_at(&self, address: SocketAddr) -> bool {
        if self.authority.port_u16() != Some(address.port()) {
            return false;
        }
        let Ok(mut found) = tokio::net::lookup_host(self.authority.as_str()).await else {
            return false;
        };
        let is_everywhere = address.ip().is_unspecified();
        found.any(|other| other == address || (is_everywhere && other.ip().is_loopback()))
    }

    /// Returns whether a request with these headers was sent from here, and has come back.
    pub(crate) fn has_sent(&self, headers: &HeaderMap) -> bool {
        headers.get_all(VIA).iter().any(|mark| *mark == self.mark)
    }

    /// Returns whether any simulator has sent a request with these headers.
    pub(crate) fn is_from_a_simulator(headers: &HeaderMap) -> bool {
        headers.contains_key(VIA)
    }

    /// Sends a request on, and streams both bodies. Given no account, the companion goes by the key.
    pub(crate) async fn forward(
        &self,
        mut request: Request<Body>,
        account: Option<AccountId>,
    ) -> Result<Response<Body>, CompanionError> {
        let path = request
            .uri()
            .path_and_query()
            .map_or("/", |path| path.as_str());
        let uri = Uri::builder()
            .scheme("http")
            .authority(self.authority.clone())
            .path_and_query(path);
        *request.uri_mut() = uri.build().map_err(|error| self.unreachable(&error))?;
        if let Some(Ok(account)) = account.map(|id| HeaderValue::try_from(id.to_string())) {
            request.headers_mut().insert("x-moto-account-id", account);
        }
        request.headers_mut().append(VIA, self.mark.clone());
        match self.client.request(request).await {
            Ok(response) if response.headers().contains_key(NOT_MOCKED) => {
                Err(CompanionError::NotMocked)
            }
            Ok(response) => Ok(response.map(Body::new)),
            // The client's own body broke off, which is no fault of the companion's.
            Err(error) if is_callers_fault(&error) => Err(CompanionError::Refused(
                "a request for the companion was cut short".to_owned(),
            )),
            Err(error) => Err(self.unreachable(&error)),
        }
    }

    /// Calls an operation of a service that takes forms, such as EC2, IAM or CloudWatch.
    pub(super) async fn query(
        &self,
        scope: &Scope,
        service: &str,
        form: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<CompanionReply, CompanionError> {
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(form)
            .finish();
        self.call(scope, service, form_request(), body.into()).await
    }

    /// Calls GetCallerIdentity with a client's key.
    pub(super) async fn identify(
        &self,
        key: &str,
        region: &str,
    ) -> Result<CompanionReply, CompanionError> {
        let body = b"Action=GetCallerIdentity&Version=2011-06-15".to_vec();
        let request = signed(form_request(), key, region, "sts");
        self.exchange(None, "sts", request, body).await
    }

    /// Calls an operation of a service that takes JSON. `target` is as in `X-Amz-Target`.
    pub(super) async fn json(
        &self,
        scope: &Scope,
        service: &str,
        target: &str,
        body: String,
    ) -> Result<CompanionReply, CompanionError> {
        let request = Request::post("/")
            .header("content-type", "application/x-amz-json-1.1")
            .header("x-amz-target", target);
        self.call(scope, service, request, body.into()).await
    }

    /// Makes a call as the administrator of an account.
    pub(crate) async fn call(
        &self,
        scope: &Scope,
        service: &str,
        request: request::Builder,
        body: Vec<u8>,
    ) -> Result<CompanionReply, CompanionError> {
        let request = signed(request, &scope.account.to_string(), &scope.region, service);
        self.exchange(Some(scope.account), service, request, body)
            .await
    }

    async fn exchange(
        &self,
        account: Option<AccountId>,
        service: &str,
        request: request::Builder,
        body: Vec<u8>,
    ) -> Result<CompanionReply, CompanionError> {
        // An emulator takes the first word of a name with a dot in it for a bucket.
        let host = format!("localhost:{}", self.port());
        let request = request
            .header("host", host)
            .header("content-length", body.len())
            .body(Body::from(body))
            .map_err(|error| {
                CompanionError::Refused(format!("{service} cannot be asked: {error}"))
            })?;
        let exchange = async {
            let response = self.forward(request, account).await?;
            let status = response.status();
            let body = to_bytes(response.into_body(), MAX_ANSWER_BYTES).await;
            let body = body.map_err(|error| unreadable(service, &error))?;
            Ok(CompanionReply { status, body })
        };
        let answer = tokio::time::timeout(TIMEOUT, exchange).await;
        answer.unwrap_or_else(|_| {
            Err(CompanionError::Unreachable(format!(
                "the companion at http://{} did not answer a call to {service} within the limit \
                 of 60 s",
                self.authority
            )))
        })
    }

    fn unreachable(&self, error: &(dyn Error + 'static)) -> CompanionError {
        let cause = causes(error).last().unwrap_or(error);
        CompanionError::Unreachable(format!(
            "the companion at http://{} cannot be reached ({cause}). Start it or, if it has died, \
             see why and run again",
            self.authority
        ))
    }
}

fn form_request() -> request::Builder {
    Request::post("/").header("content-type", "application/x-www-form-urlencoded")
}

/// Emulators read the key, the region and the service from a signature and do not verify it, so it
/// has only those.
fn signed(request: request::Builder, key: &str, region: &str, service: &str) -> request::Builder {
    let signature = format!(
        "AWS4-HMAC-SHA256 Credential={key}/20260101/{region}/{service}/aws4_request, \
         SignedHeaders=host, Signature=0"
    );
    request.header("authorization", signature)
}

/// Explains why the body of an answer could not be read.
fn unreadable(service: &str, error: &(dyn Error + 'static)) -> CompanionError {
    let answer = format!("the answer of the companion's {service}");
    CompanionError::Broken(
        if causes(error).any(|cause| cause.is::<LengthLimitError>()) {
            format!("{answer} is larger than the limit of 64 MiB")
        } else {
            format!("{answer} was cut short: {error}")
        },
    )
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// An error in reading the client's body reaches the companion's connection as one of axum's.
fn is_callers_fault(error: &(dyn Error + 'static)) -> bool {
    causes(error).any(|cause| cause.is::<axum::Error>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_companion_is_a_plain_local_url() {
        for url in [
            "http://127.0.0.1:4566",
            "http://moto:5000/",
            "http://notamazonaws.com",
        ] {
            assert!(Companion::new(url).is_ok(), "{url}");
        }
        for url in [
            "https://s3.amazonaws.com",
            "http://EC2.cn-north-1.amazonaws.com.cn.:80",
        ] {
            assert!(
                Companion::new(url).unwrap_err().contains("AWS itself"),
                "{url}"
            );
        }
        for url in [
            "",
            "motto",
            "127.0.0.1:4566",
            "https://localhost",
            "http://localhost/s3",
        ] {
            assert!(
                Companion::new(url).unwrap_err().contains("such as"),
                "{url}"
            );
        }
    }
}
