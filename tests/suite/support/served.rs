//! The binary as a server.

use std::{
    fs,
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use super::{Folder, Ran, SYSTEM_PATH, signature};

/// `emr-sim serve` on a free port. Its log is the file `log` of its folder.
pub(crate) struct Served {
    pub(crate) url: String,
    pub(crate) child: Child,
    pub(crate) folder: Folder,
    stdout: Lines<BufReader<ChildStdout>>,
}

impl Served {
    pub(crate) fn new(flags: &[&str]) -> Self {
        Self::with_path(flags, SYSTEM_PATH)
    }

    pub(crate) fn with_path(flags: &[&str], path: &str) -> Self {
        let folder = Folder::new();
        let log = fs::File::create(folder.0.path().join("log")).unwrap();
        let mut command = folder.command(&["serve"]);
        let mut child = command
            .env("EMR_SIM_PORT", "0")
            .args(flags)
            .env("PATH", path)
            .stdout(Stdio::piped())
            .stderr(log)
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines();
        let first = stdout.next().unwrap().unwrap();
        Self {
            url: first.rsplit(' ').next().unwrap().to_owned(),
            child,
            folder,
            stdout,
        }
    }

    /// Starts a private simulator, as the pytest fixture does, and returns its variables too.
    pub(crate) fn for_test(flags: &[&str]) -> (Self, Value) {
        let folder = Folder::new();
        let mut command = folder.command(&["fixture"]);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = piped.env("TMPDIR", folder.0.path()).spawn().unwrap();
        let flags = json!([flags, &["--region=us-east-1"]].concat());
        writeln!(child.stdin.as_mut().unwrap(), "{flags}").unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines();
        let line = stdout.next().unwrap().unwrap();
        let answer: Value = serde_json::from_str(&line["answer: ".len()..]).unwrap();
        let served = Self {
            url: answer["url"].as_str().unwrap().to_owned(),
            child,
            folder,
            stdout,
        };
        (served, answer["variables"].clone())
    }

    pub(crate) fn next_line(&mut self) -> String {
        self.stdout.next().unwrap().unwrap()
    }

    pub(crate) fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// `route` is a method and a path.
    pub(crate) fn http(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Result<(u16, String), ureq::Error> {
        let (method, path) = route.split_once(' ').unwrap();
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        let mut response = agent.run(request.body(body)?)?;
        Ok((
            response.status().as_u16(),
            response.body_mut().read_to_string()?,
        ))
    }

    pub(crate) fn control(&self, route: &str, body: &str) -> (u16, Value) {
        let (status, text) = self.http(route, &[], body).unwrap();
        (status, serde_json::from_str(&text).unwrap())
    }

    pub(crate) fn call_as(
        &self,
        key: &str,
        operation: &str,
        request: &Value,
    ) -> Result<Value, ureq::Error> {
        let signature = signature(key, "elasticmapreduce");
        let target = format!("ElasticMapReduce.{operation}");
        let headers = [
            ("authorization", signature.as_str()),
            ("x-amz-target", &target),
            ("x-amz-security-token", "TOKEN-1"),
        ];
        Ok(serde_json::from_str(&self.http("POST /", &headers, &request.to_string())?.1).unwrap())
    }

    pub(crate) fn call(&self, operation: &str, request: &Value) -> Value {
        self.call_as("AKIAFAKEKEY", operation, request).unwrap()
    }

    /// Runs a command that is pointed at this server, such as `plan`.
    pub(crate) fn reconcile(&self, folder: &Folder, args: &[&str]) -> Ran {
        let settings = [
            ("AWS_ACCESS_KEY_ID", "fake"),
            ("AWS_SECRET_ACCESS_KEY", "fake"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ENDPOINT_URL", &self.url),
        ];
        Ran::of(folder.command(args).envs(settings))
    }

    /// Returns the most resident memory that the server has had.
    #[cfg(target_os = "linux")]
    pub(crate) fn peak_memory_mib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM"));
        let kib = line.unwrap().split_whitespace().nth(1).unwrap();
        kib.parse::<u64>().unwrap() / 1024
    }

    /// Sends a signal, and gives the exit status.
    pub(crate) fn stop(&mut self, signal: &str) -> Option<i32> {
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", self.child.id())])
            .status()
            .unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
