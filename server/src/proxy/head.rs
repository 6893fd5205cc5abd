//! The head of a client's request to the proxy.

use axum::http::Uri;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const MAX_HEAD_BYTES: u64 = 64 << 10;
/// These headers are for the proxy, and are not passed on.
const HOP_HEADERS: [&str; 3] = ["connection", "proxy-authorization", "proxy-connection"];

pub(super) struct Head {
    method: String,
    /// The URL that is asked for. That of a tunnel is its host and port, after `https://`.
    pub(super) target: Uri,
    /// The lines of the headers that are to be passed on.
    headers: Vec<u8>,
}

/// Why the proxy does not take a request.
pub(super) enum BadHead {
    TooLarge,
    /// It is neither a CONNECT nor a request for an `http://` URL.
    NotForAProxy,
}

impl Head {
    pub(super) async fn read(client: impl AsyncBufRead + Unpin) -> Result<Self, BadHead> {
        let mut client = client.take(MAX_HEAD_BYTES);
        let mut head = Vec::new();
        while let Ok(1..) = client.read_until(b'\n', &mut head).await {
            if head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n") {
                return Self::parse(&head).ok_or(BadHead::NotForAProxy);
            }
        }
        Err(match client.limit() {
            0 => BadHead::TooLarge,
            _ => BadHead::NotForAProxy,
        })
    }

    fn parse(head: &[u8]) -> Option<Self> {
        let line_count = head.split(|&byte| byte == b'\n').count();
        let mut room = vec![httparse::EMPTY_HEADER; line_count];
        let mut request = httparse::Request::new(&mut room);
        request.parse(head).ok()?;
        let url = match (request.method?, request.path?) {
            ("CONNECT", authority) => format!("https://{authority}"),
            (_, url) if url.starts_with("http://") => url.to_owned(),
            _ => return None,
        };
        let mut headers = Vec::new();
        for header in request.headers.iter() {
            if !HOP_HEADERS.contains(&header.name.to_ascii_lowercase().as_str()) {
                headers.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        Some(Self {
            method: request.method?.to_owned(),
            target: url.parse().ok()?,
            headers,
        })
    }

    pub(super) fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    /// Returns the head of a plain request, as the host itself takes it.
    pub(super) fn for_host(&self) -> Vec<u8> {
        let path = self
            .target
            .path_and_query()
            .map_or("/", |path| path.as_str());
        self.with_target(path, None)
    }

    /// Returns the head as another proxy takes it.
    pub(super) fn for_proxy(&self, credentials: Option<&str>) -> Vec<u8> {
        if self.is_tunnel() {
            self.with_target(&host_and_port(&self.target), credentials)
        } else {
            self.with_target(&self.target.to_string(), credentials)
        }
    }

    fn with_target(&self, target: &str, credentials: Option<&str>) -> Vec<u8> {
        let mut start = format!("{} {target} HTTP/1.1\r\n", self.method);
        if let Some(credentials) = credentials {
            start += &format!("Proxy-Authorization: {credentials}\r\n");
        }
        // The client's next request may be for another host, so it must come on a new connection.
        if !self.is_tunnel() {
            start += "Connection: close\r\n";
        }
        [start.as_bytes(), &self.headers, b"\r\n"].concat()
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
