//! The user's own AWS settings: credentials, region, endpoint and certificate authorities.

use std::{env, fs, path::Path, time::Duration};

use anyhow::{Context, ensure};
use aws_config::{BehaviorVersion, SdkConfig, timeout::TimeoutConfig};
use aws_credential_types::provider::ProvideCredentials;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_http_client::{
    Connector,
    proxy::ProxyConfig,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::http::{
    HttpConnectorSettings, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_types::service_config::ServiceConfigKey;
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

const CONNECT_WITHIN: Duration = Duration::from_secs(5);
const ANSWER_WITHIN: Duration = Duration::from_secs(60);

/// Most runs can do without the account's id, so a network with no way to STS must not hold them
/// up for long.
const LEARN_ACCOUNT_WITHIN: Duration = Duration::from_secs(10);

const CA_BUNDLE: &str = "AWS_CA_BUNDLE";

const NO_CREDENTIALS: &str = "no AWS credentials were found; for the simulator, set \
                              AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to anything";

/// Loads the settings, and checks that they have a region and credentials.
pub(crate) async fn load_checked() -> anyhow::Result<SdkConfig> {
    let config = load().await?;
    ensure!(
        config.region().is_some(),
        "no region is set; set AWS_REGION, or use a profile that has one"
    );
    let provider = config.credentials_provider().context(NO_CREDENTIALS)?;
    ensure!(provider.provide_credentials().await.is_ok(), NO_CREDENTIALS);
    Ok(config)
}

/// Loads the settings, with the bundle of authorities that Rust's SDK would ignore.
pub(crate) async fn load() -> anyhow::Result<SdkConfig> {
    let loader = || {
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(CONNECT_WITHIN)
            .operation_attempt_timeout(ANSWER_WITHIN);
        aws_config::defaults(BehaviorVersion::latest()).timeout_config(timeouts.build())
    };
    let config = loader().load().await;
    let Some(bundle) = setting(&config, "EMR", CA_BUNDLE, "ca_bundle") else {
        return Ok(config);
    };
    // The providers of credentials need the bundle too, and only a loader can hand it to them.
    let client = http_client(trusting(Path::new(&bundle))?);
    Ok(loader().http_client(client).load().await)
}

/// Returns the endpoint that is set for a service, if one is.
pub(crate) fn endpoint_of(config: &SdkConfig, service: &str) -> Option<String> {
    setting(config, service, "AWS_ENDPOINT_URL", "endpoint_url")
}

/// Asks STS which account the credentials belong to.
///
/// If EMR has an endpoint of its own and STS has none, EMR's is asked. Someone who points only EMR
/// at the simulator does not expect a call to AWS.
pub(crate) async fn ask_for_account(config: &SdkConfig) -> anyhow::Result<String> {
    let mut sts = aws_sdk_sts::config::Builder::from(config);
    sts.set_endpoint_url(endpoint_of(config, "STS").or(endpoint_of(config, "EMR")));
    let sts = aws_sdk_sts::Client::from_conf(sts.build());
    let call = sts.get_caller_identity().send();
    let identity = tokio::time::timeout(LEARN_ACCOUNT_WITHIN, call).await??;
    identity.account.context("its answer names none")
}

/// Returns what a client that reads no profile is to trust.
pub(crate) fn tls_from_environment() -> anyhow::Result<TlsContext> {
    match env::var_os(CA_BUNDLE) {
        Some(bundle) if !bundle.is_empty() => trusting(Path::new(&bundle)),
        _ => Ok(TlsContext::default()),
    }
}

/// Returns a setting from its environment variable, or else from its key in the profile.
fn setting(config: &SdkConfig, service: &str, variable: &str, key: &str) -> Option<String> {
    let key = ServiceConfigKey::builder()
        .service_id(service)
        .env(variable)
        .profile(key);
    config.service_config()?.load_config(key.build().ok()?)
}

/// Trusts a bundle's authorities in place of the system's, as botocore does.
fn trusting(bundle: &Path) -> anyhow::Result<TlsContext> {
    let name = format!("the certificate bundle {} ({CA_BUNDLE})", bundle.display());
    let text = fs::read_to_string(bundle).with_context(|| format!("cannot read {name}"))?;
    let text = text.trim_start_matches('\u{feff}');
    let blocks = text.split_inclusive("-----END CERTIFICATE-----");
    // The SDK panics on a certificate that it cannot use, and a large bundle may well have one.
    let usable: Vec<&str> = blocks.filter(|block| is_authority(block)).collect();
    ensure!(!usable.is_empty(), "{name} has no certificate in PEM");

    let store = TrustStore::empty().with_pem_certificate(usable.join("\n"));
    Ok(TlsContext::builder().with_trust_store(store).build()?)
}

fn is_authority(pem: &str) -> bool {
    let certificate = CertificateDer::from_pem_slice(pem.as_bytes());
    certificate.is_ok_and(|certificate| RootCertStore::empty().add(certificate).is_ok())
}

/// Returns a client that is like the SDK's own, but for whom it trusts.
fn http_client(tls: TlsContext) -> SharedHttpClient {
    let settings = HttpConnectorSettings::builder().connect_timeout(CONNECT_WITHIN);
    let connector = Connector::builder()
        .connector_settings(settings.build())
        .sleep_impl(TokioSleep::new())
        .proxy_config(ProxyConfig::from_env())
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(tls);
    let connector = SharedHttpConnector::new(connector.build());
    http_client_fn(move |_, _| connector.clone())
}
