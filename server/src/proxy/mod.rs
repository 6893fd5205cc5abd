//! Catches the clients that ignore `AWS_ENDPOINT_URL`.
//!
//! A program is told to use this proxy, and to trust its authority. A request for an AWS host goes
//! to the simulator, and so does one for a simulated cluster. Any other goes where it would have.

mod authority;
mod head;

use std::{
    env, io,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use emr_sim_simulator::{is_aws_host, is_cluster_host};
use hyper_util::client::proxy::matcher::Matcher;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpStream, ToSocketAddrs},
    task::JoinSet,
    time::timeout,
};

use self::{
    authority::Authority,
    head::{BadHead, Head, host_and_port},
};
use crate::{
    driver::Driver,
    listen::{listen_on_loopback, serve_each},
    setup::{ProxyAddress, SHELLS_PROXY_VARIABLE},
};

/// S3 Control puts the account in front of the endpoint's host, which makes a name that only the
/// proxy can reach. Terraform reads a bucket's tags there.
const PREFIXED_ENDPOINT: &str = ".127.0.0.1";
const TIME_TO_READ_REFUSAL: Duration = Duration::from_secs(5);
const ESTABLISHED: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

/// The first byte that a client of TLS sends.
const TLS_HANDSHAKE: u8 = 0x16;

type Client = BufReader<TcpStream>;

/// A running proxy on loopback. It stops when it is dropped.
pub(crate) struct Proxy {
    pub(crate) address: ProxyAddress,
    routes: Arc<Routes>,
    _task: JoinSet<()>,
}

/// Where tunnels go.
struct Routes {
    endpoint: SocketAddr,
    authority: Authority,
    /// The proxy that the user had, and the hosts that it does not apply to.
    users_proxy: Matcher,
    /// How many handshakes have begun, and have not succeeded.
    unfinished_handshakes: AtomicUsize,
    driver: Arc<Driver>,
}

impl Proxy {
    /// Starts a proxy for the simulator that listens at `endpoint`.
    pub(crate) async fn start(endpoint: SocketAddr, driver: Arc<Driver>) -> io::Result<Self> {
        let listener = listen_on_loopback().await?;
        let authority = Authority::new().map_err(io::Error::other)?;
        let address = ProxyAddress {
            socket: listener.local_addr()?,
            certificate: authority.certificate_pem.clone(),
        };
        let routes = Arc::new(Routes {
            endpoint,
            authority,
            users_proxy: users_proxy(),
            unfinished_handshakes: AtomicUsize::new(0),
            driver,
        });
        let mut task = JoinSet::new();
        let serving = routes.clone();
        task.spawn(serve_each(listener, move |client| {
            serve(BufReader::new(client), serving.clone())
        }));
        Ok(Self {
            address,
            routes,
            _task: task,
        })
    }

    /// Returns whether a client has come for AWS, and has not got through its handshake.
    pub(crate) fn has_failed_handshake(&self) -> bool {
        self.routes.unfinished_handshakes.load(Ordering::Relaxed) > 0
    }
}

/// Returns the user's own proxy. A shell that `emr-sim env` has set up has none: it names the proxy
/// of a server that may have ended since.
fn users_proxy() -> Matcher {
    let set_by_env_command = env::var_os(SHELLS_PROXY_VARIABLE);
    if set_by_env_command.is_some() && set_by_env_command == env::var_os("HTTPS_PROXY") {
        return Matcher::builder().build();
    }
    Matcher::from_env()
}

async fn serve(mut client: Client, routes: Arc<Routes>) -> io::Result<()> {
    client.get_ref().set_nodelay(true)?;
    let head = match Head::read(&mut client).await {
        Ok(head) => head,
        Err(BadHead::TooLarge) => {
            let reason = "the head of a request to the proxy is at most 64 KiB";
            return refuse(client, "431 Request Header Fields Too Large", reason).await;
        }
        Err(BadHead::NotForAProxy) => {
            return refuse(client, "400 Bad Request", "this port is only a proxy").await;
        }
    };
    let host = head.target.host().unwrap_or_default();
    let is_for_simulator =
        is_aws_host(host) || is_cluster_host(host) || host.ends_with(PREFIXED_ENDPOINT);
    if is_for_simulator && head.is_tunnel() {
        return end_here(client, host, &routes).await;
    }
    let onward = if is_for_simulator {
        open(routes.endpoint, &head.for_host()).await
    } else {
        open_onward(&head, &routes, &mut client).await
    };
    match onward {
        Ok(mut onward) => copy_bidirectional(&mut client, &mut onward).await.map(drop),
        Err(error) => refuse(client, "502 Bad Gateway", &format!("{host}: {error}")).await,
    }
}

async fn refuse(mut client: Client, status: &str, reason: &str) -> io::Result<()> {
    let response = format!("HTTP/1.1 {status}\r\nconnection: close\r\n\r\nemr-sim: {reason}\n");
    client.write_all(response.as_bytes()).await?;
    client.shutdown().await?;
    // Closing with unread bytes would reset the connection, and the client would lose the reason.
    let mut nowhere = tokio::io::sink();
    let read_rest = tokio::io::copy(&mut client, &mut nowhere);
    timeout(TIME_TO_READ_REFUSAL, read_rest).await?.map(drop)
}

/// Acts as the host, and passes the plain requests to the simulator.
async fn end_here(mut client: Client, host: &str, routes: &Routes) -> io::Result<()> {
    client.write_all(ESTABLISHED).await?;
    let mut endpoint = open(routes.endpoint, b"").await?;
    // Some clients open a tunnel for plain HTTP too, or open one and never use it.
    if client.fill_buf().await?.first() != Some(&TLS_HANDSHAKE) {
        return copy_bidirectional(&mut client, &mut endpoint)
            .await
            .map(drop);
    }

    let acceptor = routes
        .authority
        .acceptor_for(host)
        .map_err(io::Error::other)?;
    routes.unfinished_handshakes.fetch_add(1, Ordering::Relaxed);
    let mut decrypted = acceptor.accept(client).await.inspect_err(|_| {
        routes.driver.problems.warn(&format!(
            "a client's TLS handshake for {host} failed, so its call did not arrive. It probably \
             does not trust the proxy's certificate; have it trust the file in AWS_CA_BUNDLE, or \
             give it the endpoint in AWS_ENDPOINT_URL"
        ));
    })?;
    routes.unfinished_handshakes.fetch_sub(1, Ordering::Relaxed);
    copy_bidirectional(&mut decrypted, &mut endpoint)
        .await
        .map(drop)
}

/// Connects to the target, or to the user's own proxy, which then answers a CONNECT itself.
async fn open_onward(head: &Head, routes: &Routes, client: &mut Client) -> io::Result<TcpStream> {
    if let Some(proxy) = routes.users_proxy.intercept(&head.target) {
        if proxy.uri().scheme_str() != Some("http") {
            let advice = "only an http:// proxy can be gone through; add this host to NO_PROXY";
            return Err(io::Error::other(advice));
        }
        let credentials = proxy.basic_auth().and_then(|value| value.to_str().ok());
        return open(&host_and_port(proxy.uri()), &head.for_proxy(credentials)).await;
    }
    let destination = host_and_port(&head.target);
    if !head.is_tunnel() {
        return open(&destination, &head.for_host()).await;
    }
    let onward = open(&destination, b"").await?;
    client.write_all(ESTABLISHED).await?;
    Ok(onward)
}

/// Connects to an address, and sends `first` at once.
async fn open(address: impl ToSocketAddrs, first: &[u8]) -> io::Result<TcpStream> {
    let mut connection = TcpStream::connect(address).await?;
    connection.set_nodelay(true)?;
    connection.write_all(first).await?;
    Ok(connection)
}
