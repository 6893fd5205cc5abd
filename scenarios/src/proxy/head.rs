//! The head of a client's request to the proxy.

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

/// Why the proxy does not take a request.
pub(super) enum BadHead {
    TooLarge,
    /// It is neither a CONNECT nor a request for an `http://` URL.
    NotForAProxy,
}

impl Head {
    pub(super) async fn read(client: impl AsyncBufRead + Unpin) -> Result<Self, BadHead> {
        let mut lines = client.take(MAX_HEAD_BYTES).lines();
        let mut head = Vec::new();
        while let Ok(Some(line)) = lines.next_line().await {
            if line.is_empty() {
                return Self::parse(&head).ok_or(BadHead::NotForAProxy);
            }
            head.push(line);
        }
        Err(match lines.into_inner().limit() {
            0 => BadHead::TooLarge,
            _ => BadHead::NotForAProxy,
        })
    }

    fn parse(lines: &[String]) -> Option<Self> {
        let (first, headers) = lines.split_first()?;
        let (method, url) = match first.split(' ').collect::<Vec<_>>()[..] {
            ["CONNECT", authority, _version] => ("CONNECT", format!("https://{authority}")),
            [method, url, _version] if url.starts_with("http://") => (method, url.to_owned()),
            _ => return None,
        };
        Some(Self {
            method: method.to_owned(),
            target: url.parse().ok()?,
            headers: headers.to_vec(),
        })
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
