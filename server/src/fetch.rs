//! Requests to other servers on this machine.

use std::{error::Error, time::Duration};

use axum::{
    body::{Body, to_bytes},
    http::Request,
};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use tokio::time::timeout;

const TIME_FOR_HEALTH: Duration = Duration::from_secs(5);
const MAX_HEALTH_BYTES: usize = 4096;

pub(crate) type HttpClient = Client<HttpConnector, Body>;

/// Makes a client that gives each request a connection of its own. One that is kept alive may be
/// closed just as it is used again, and a body that is streamed cannot be sent twice.
pub(crate) fn client() -> HttpClient {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_max_idle_per_host(0).build(connector)
}

/// Returns the answer to `GET /_sim/health` of the server at a port on loopback.
pub async fn fetch_health(port: u16) -> Result<String, Box<dyn Error + Send + Sync>> {
    let request = Request::get(format!("http://127.0.0.1:{port}/_sim/health"));
    let exchange = async {
        let response = client().request(request.body(Body::empty())?).await?;
        if !response.status().is_success() {
            return Err("what answers there is not emr-sim".into());
        }
        let body = to_bytes(Body::new(response.into_body()), MAX_HEALTH_BYTES).await?;
        Ok(String::from_utf8_lossy(&body).into_owned())
    };
    timeout(TIME_FOR_HEALTH, exchange).await?
}
