//! A companion whose every answer a test decides.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

/// A request that the stand-in got.
#[derive(Clone, Debug)]
pub(crate) struct Asked {
    /// The method and the path, such as `HEAD /data/job.py`.
    pub(crate) route: String,
    /// The headers, in lower case and one to a line.
    pub(crate) headers: String,
    pub(crate) body: Vec<u8>,
}

impl Asked {
    /// Returns whether the route, the headers or the body has a text.
    pub(crate) fn has(&self, text: &str) -> bool {
        let body = String::from_utf8_lossy(&self.body);
        self.route.contains(text) || self.headers.contains(text) || body.contains(text)
    }

    pub(crate) fn is_event(&self) -> bool {
        self.headers.contains("awsevents.putevents")
    }
}

pub(crate) struct StandIn {
    /// The flag that makes it a companion.
    pub(crate) flag: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl StandIn {
    /// `answer` gives the status for each request. Every body is `{}`.
    pub(crate) fn new(answer: impl Fn(&Asked) -> u16 + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let flag = format!("--companion=http://{}", listener.local_addr().unwrap());
        let asked = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::new((answer, asked.clone()));
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || serve(&connection, &shared.0, &shared.1));
            }
        });
        Self { flag, asked }
    }

    /// Returns the requests since this was last called.
    pub(crate) fn take(&self) -> Vec<Asked> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

/// Answers one request. It then keeps the connection alive, and closes it at the next byte, as a
/// server does whose idle timeout comes just then.
fn serve(
    mut connection: &TcpStream,
    answer: &impl Fn(&Asked) -> u16,
    all_asked: &Mutex<Vec<Asked>>,
) -> Option<()> {
    let mut reader = BufReader::new(connection);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let route = lines.next()?.trim_end_matches(" HTTP/1.1").to_owned();
    let headers = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let headers = headers.join("\n").to_lowercase();
    let length = headers
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;

    let asked = Asked {
        route,
        headers,
        body,
    };
    all_asked.lock().unwrap().push(asked.clone());
    let status = answer(&asked);
    let body = if asked.route.starts_with("HEAD") {
        ""
    } else {
        "{}"
    };
    let response = format!("HTTP/1.1 {status} -\r\ncontent-length: 2\r\n\r\n{body}");
    connection.write_all(response.as_bytes()).ok()?;
    reader.read_exact(&mut [0]).ok()
}
