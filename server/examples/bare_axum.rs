//! The floor for the benchmarks: axum reading a request and sending a fixed body. Usage: `bare_axum
//! PORT BYTES`.

use axum::{Router, body::Bytes};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let argument = |at| std::env::args().nth(at).unwrap_or_default();
    let body = Bytes::from(vec![b' '; argument(2).parse()?]);
    let listener =
        tokio::net::TcpListener::bind(("127.0.0.1", argument(1).parse::<u16>()?)).await?;
    Ok(axum::serve(listener, Router::new().fallback(async move |_: Bytes| body)).await?)
}
