//! The head of a client's request to the proxy.

use std::io;

use http::Uri;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const MAX_HEAD_BYTES: u64 = 64 << 10;
/// These headers are for the proxy, and are not passed on.
const HOP_HEADERS: [&str; 3] = ["connection:", "proxy-authorization:", "proxy-connection:"];

pub(super) struct Head {
    method: String,
    /// The URL that is asked for. That of a tunnel is its host and port, after `https://`.
    pub(super) target: Uri,
    headers: Vec<String>,
}

impl Head {
    /// Returns `None` for anything but a CONNECT or a request for an `http://` URL.
    pub(super) async fn read(client: impl AsyncBufRead + Unpin) -> io::Result<Option<Self>> {
        let mut lines = client.take(MAX_HEAD_BYTES).lines();
        let first = lines.next_line().await?.unwrap_or_default();
        let mut headers = Vec::new();
        loop {
            match lines.next_line().await? {
                Some(header) if header.is_empty() => break,
                Some(header) => headers.push(header),
                None => return Ok(None),
            }
        }
        let (method, url) = match first.split(' ').collect::<Vec<_>>()[..] {
            ["CONNECT", authority, _version] => ("CONNECT", format!("https://{authority}")),
            [method, url, _version] if url.starts_with("http://") => (method, url.to_owned()),
            _ => return Ok(None),
        };
        Ok(url.parse().ok().map(|target| Self {
            method: method.to_owned(),
            target,
            headers,
        }))
    }

    pub(super) fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    /// Returns the head of a plain request, as the host itself takes it.
    pub(super) fn for_host(&self) -> String {
        let path = self
            .target
            .path_and_query()
            .map_or("/", |path| path.as_str());
        self.with_target(path, None)
    }

    /// Returns the head as another proxy takes it.
    pub(super) fn for_proxy(&self, credentials: Option<&str>) -> String {
        if self.is_tunnel() {
            self.with_target(&host_and_port(&self.target), credentials)
        } else {
            self.with_target(&self.target.to_string(), credentials)
        }
    }

    fn with_target(&self, target: &str, credentials: Option<&str>) -> String {
        let mut lines = vec![format!("{} {target} HTTP/1.1", self.method)];
        for header in &self.headers {
            let lower_case = header.to_ascii_lowercase();
            if !HOP_HEADERS.iter().any(|name| lower_case.starts_with(name)) {
                lines.push(header.clone());
            }
        }
        lines.extend(credentials.map(|value| format!("Proxy-Authorization: {value}")));
        // The client's next request may be for another host, so it must come on a new connection.
        if !self.is_tunnel() {
            lines.push("Connection: close".to_owned());
        }
        lines.join("\r\n") + "\r\n\r\n"
    }
}

pub(super) fn host_and_port(uri: &Uri) -> String {
    let default_port = if uri.scheme_str() == Some("https") {
        443
    } else {
        80
    };
    format!(
        "{}:{}",
        uri.host().unwrap_or_default(),
        uri.port_u16().unwrap_or(default_port)
    )
}
