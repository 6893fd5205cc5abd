//! Requests to other servers on this machine.

use std::{error::Error, net::Ipv4Addr, time::Duration};

use axum::{
    body::{Body, to_bytes},
    http::Request,
};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use tokio::{
    net::TcpStream,
    time::{Instant, sleep, timeout},
};

use crate::setup::SessionAddress;

const TIME_FOR_HEALTH: Duration = Duration::from_secs(5);
const TIME_TO_LISTEN: Duration = Duration::from_secs(2);
const TIME_BETWEEN_TRIES: Duration = Duration::from_millis(20);
/// A server that listens answers once its companion has started, for which it allows 60 s.
const TIME_TO_START: Duration = Duration::from_secs(65);
const MAX_ANSWER_BYTES: usize = 16 << 10;
const NOT_EMR_SIM: &str = "what answers there is not emr-sim";

pub(crate) type HttpClient = Client<HttpConnector, Body>;

/// Makes a client that gives each request a connection of its own. One that is kept alive may be
/// closed just as it is used again, and a body that is streamed cannot be sent twice.
pub(crate) fn client() -> HttpClient {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_max_idle_per_host(0).build(connector)
}

type FetchError = Box<dyn Error + Send + Sync>;

/// Returns the answer to `GET /_sim/health` of the server at a port on loopback.
pub async fn fetch_health(port: u16) -> Result<String, FetchError> {
    timeout(TIME_FOR_HEALTH, fetch(port, "health")).await?
}

/// Asks the server at a port on loopback where its parts are. It may have been started just now.
pub async fn fetch_address(port: u16) -> Result<SessionAddress, FetchError> {
    let deadline = Instant::now() + TIME_TO_LISTEN;
    while TcpStream::connect((Ipv4Addr::LOCALHOST, port))
        .await
        .is_err()
        && Instant::now() < deadline
    {
        sleep(TIME_BETWEEN_TRIES).await;
    }
    let body = timeout(TIME_TO_START, fetch(port, "address")).await??;
    Ok(serde_json::from_str(&body).map_err(|_| NOT_EMR_SIM)?)
}

async fn fetch(port: u16, route: &str) -> Result<String, FetchError> {
    let request = Request::get(format!("http://127.0.0.1:{port}/_sim/{route}"));
    let response = client().request(request.body(Body::empty())?).await?;
    if !response.status().is_success() {
        return Err(NOT_EMR_SIM.into());
    }
    let body = to_bytes(Body::new(response.into_body()), MAX_ANSWER_BYTES).await?;
    Ok(String::from_utf8_lossy(&body).into_owned())
}
