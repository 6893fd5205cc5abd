//! What the proxy, the shared clock and a private endpoint have in common.

use std::{io, net::Ipv4Addr};

use axum::serve::Listener;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

pub(crate) async fn listen_on_loopback() -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await
}

/// Serves each connection in a task of its own. They all end when the future is dropped.
pub(crate) async fn serve_each<F>(mut listener: TcpListener, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut tasks = JoinSet::new();
    loop {
        let (connection, _) = Listener::accept(&mut listener).await;
        tasks.spawn(serve(connection));
        // A connection that has failed is its client's to notice.
        while tasks.try_join_next().is_some() {}
    }
}
