//! The AWS settings that the reconciler's commands follow.

use std::{
    io::{self, Read, Write},
    net::TcpListener,
    process::Command,
    sync::Arc,
    thread,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer,
};

use super::commands::SPEC;
use crate::support::{Folder, Ran, Served};

const EMPTY_ANSWER: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}";

/// An HTTPS server that answers `{}` to everything. To the reconciler that is an empty account,
/// whose STS names nobody.
struct HttpsServer {
    url: String,
    certificate: String,
}

impl HttpsServer {
    fn new() -> Self {
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![own.cert.der().clone()], key.into());
        let config = Arc::new(config.unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let session = ServerConnection::new(config.clone()).unwrap();
                // A client that does not trust the certificate hangs up.
                let _ = answer(StreamOwned::new(session, socket));
            }
        });
        Self {
            url,
            certificate: own.cert.pem(),
        }
    }
}

fn answer(mut stream: impl Read + Write) -> io::Result<()> {
    stream.read_exact(&mut [0])?;
    stream.write_all(EMPTY_ANSWER)?;
    io::copy(&mut stream, &mut io::sink()).map(drop)
}

fn plan(folder: &Folder, endpoint_variable: &str, url: &str) -> Command {
    let mut command = folder.command(&["plan", "spec.yaml"]);
    command.envs([
        (endpoint_variable, url),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", "fake"),
        ("AWS_SECRET_ACCESS_KEY", "fake"),
    ]);
    command
}

#[test]
fn the_authorities_of_the_bundle_are_trusted_and_no_others() {
    let server = HttpsServer::new();
    let unusable = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let untidy = format!("\u{feff}{}\n# A comment\n{unusable}", server.certificate);
    let folder = Folder::new()
        .with("spec.yaml", SPEC)
        .with("clean.pem", &server.certificate)
        .with("untidy.pem", untidy.replace('\n', "\r\n"))
        .with("another.pem", HttpsServer::new().certificate)
        .with("unusable.pem", unusable)
        .with("config", "[default]\nca_bundle = clean.pem\n");
    let plan_with = |variable: &str, file: &str| {
        Ran::of(plan(&folder, "AWS_ENDPOINT_URL", &server.url).env(variable, file))
    };

    plan_with("AWS_CA_BUNDLE", "clean.pem").shows(0, &["will be created"]);
    plan_with("AWS_CA_BUNDLE", "untidy.pem").shows(0, &["will be created"]);
    plan_with("AWS_CONFIG_FILE", "config").shows(0, &["will be created"]);
    plan_with("AWS_CA_BUNDLE", "another.pem").shows(1, &["invalid peer certificate"]);
    plan_with("AWS_CA_BUNDLE", "unusable.pem").shows(2, &["unusable.pem", "no certificate"]);
    plan_with("AWS_CA_BUNDLE", "missing.pem").shows(2, &["missing.pem", "AWS_CA_BUNDLE"]);
}

#[test]
fn a_scenario_at_another_endpoint_trusts_the_bundle_too() {
    let server = HttpsServer::new();
    let folder = Folder::new()
        .with("bundle.pem", &server.certificate)
        .with("a.yaml", "{name: a, steps: [{call: ListClusters}]}");
    let mut command = folder.command(&["run", "a.yaml", "--endpoint", &server.url]);

    Ran::of(command.env("AWS_CA_BUNDLE", "bundle.pem")).shows(0, &["1 passed"]);
}

#[test]
fn an_account_that_sts_does_not_name_stops_only_a_spec_that_pins_one() {
    let server = HttpsServer::new();
    let plan_of = |spec: &str| {
        let folder = Folder::new()
            .with("spec.yaml", spec)
            .with("bundle.pem", &server.certificate);
        Ran::of(plan(&folder, "AWS_ENDPOINT_URL", &server.url).env("AWS_CA_BUNDLE", "bundle.pem"))
    };

    plan_of(SPEC).shows(0, &["Account:  not known"]);
    plan_of(&format!("{SPEC}account: 123456789012")).shows(1, &["this run's is not known"]);
}

#[test]
fn sts_is_asked_at_the_simulator_when_only_emr_is_pointed_there() {
    let server = Served::new(&[]);
    let folder = Folder::new().with("spec.yaml", SPEC);
    let mut command = plan(&folder, "AWS_ENDPOINT_URL_EMR", &server.url);
    // Were the call meant for AWS, it would get no further than this.
    command.env("HTTPS_PROXY", &server.url);

    Ran::of(&mut command).shows(0, &["Account:  123456789012"]);
}
