//! Catches the clients that ignore `AWS_ENDPOINT_URL`.
//!
//! A program is told to use this proxy, and to trust its authority. A request for an AWS host goes
//! to the simulator. Any other goes where it would have.

mod authority;
mod head;

use std::{
    env, fs,
    io::{self, Write},
    net::SocketAddr,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use emr_sim_simulator::is_aws_host;
use hyper_util::client::proxy::matcher::Matcher;
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpStream, ToSocketAddrs},
    task::JoinSet,
    time::timeout,
};

use self::{
    authority::Authority,
    head::{BadHead, Head, host_and_port},
};
use crate::{
    listen::{listen_on_loopback, serve_each},
    process::Environment,
};

/// S3 Control puts the account in front of the endpoint's host, which makes a name that only the
/// proxy can reach. Terraform reads a bucket's tags there.
const PREFIXED_ENDPOINT: &str = ".127.0.0.1";
const TIME_TO_READ_REFUSAL: Duration = Duration::from_secs(5);
const ESTABLISHED: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

type Client = BufReader<TcpStream>;

/// A running proxy on loopback. It stops when it is dropped.
pub(crate) struct Proxy {
    address: SocketAddr,
    /// The certificates that a program is to trust.
    bundle: NamedTempFile,
    _task: JoinSet<()>,
}

/// Where tunnels go.
struct Routes {
    endpoint: SocketAddr,
    authority: Authority,
    /// The proxy that the user had, and the hosts that it does not apply to.
    users_proxy: Matcher,
}

impl Proxy {
    /// Starts a proxy for the simulator that listens at `endpoint`.
    pub(crate) async fn start(endpoint: SocketAddr) -> io::Result<Self> {
        let listener = listen_on_loopback().await?;
        let address = listener.local_addr()?;
        let authority = Authority::new().map_err(io::Error::other)?;
        let bundle = write_bundle(&authority).map_err(|error| {
            io::Error::other(format!(
                "the proxy's certificate cannot be written: {error}"
            ))
        })?;
        let routes = Routes {
            endpoint,
            authority,
            users_proxy: Matcher::from_env(),
        };
        let mut task = JoinSet::new();
        let routes = Arc::new(routes);
        task.spawn(serve_each(listener, move |client| {
            serve(BufReader::new(client), routes.clone())
        }));
        Ok(Self {
            address,
            bundle,
            _task: task,
        })
    }

    /// Sets the variables that lead a program here.
    pub(crate) fn add_to(&self, environment: &mut Environment) {
        for name in ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"] {
            environment.set(name, format!("http://{}", self.address));
        }
        environment.set("AWS_CA_BUNDLE", self.bundle.path());
    }
}

/// Writes the authority's certificate, and then those that a client would otherwise have trusted.
fn write_bundle(authority: &Authority) -> io::Result<NamedTempFile> {
    let mut bundle = NamedTempFile::with_prefix("emr-sim-authority-")?;
    bundle.write_all(authority.certificate_pem.as_bytes())?;
    let users_own = env::var_os("AWS_CA_BUNDLE").map(PathBuf::from);
    let trusted = users_own.or_else(|| openssl_probe::probe().cert_file);
    if let Some(Ok(certificates)) = trusted.map(fs::read) {
        bundle.write_all(&certificates)?;
    }
    Ok(bundle)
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
    let is_for_simulator = is_aws_host(host) || host.ends_with(PREFIXED_ENDPOINT);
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

/// Acts as the AWS host, and passes the plain requests to the simulator.
async fn end_here(mut client: Client, host: &str, routes: &Routes) -> io::Result<()> {
    let acceptor = routes
        .authority
        .acceptor_for(host)
        .map_err(io::Error::other)?;
    client.write_all(ESTABLISHED).await?;
    let mut decrypted = acceptor.accept(client).await?;
    let mut endpoint = open(routes.endpoint, b"").await?;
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
