//! The proxy's tunnels to hosts that are not AWS. `tests/python/test_caught_clients.py` has the
//! rest.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
};

use serde_json::json;

use crate::support::{Core, Folder, launch_request};

/// A running `exec`, and the address of its proxy.
struct Proxied {
    exec: Child,
    address: String,
}

impl Proxied {
    fn new(variables: &[(&str, &str)]) -> Self {
        let mut command = Folder::new().command(&["exec", "sh", "-c", "echo $HTTPS_PROXY; cat"]);
        let command = command.current_dir("/").envs(variables.iter().copied());
        let streams = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut exec = streams.spawn().unwrap();
        let mut url = String::new();
        BufReader::new(exec.stdout.as_mut().unwrap())
            .read_line(&mut url)
            .unwrap();
        let address = url.trim().strip_prefix("http://").unwrap().to_owned();
        Self { exec, address }
    }

    fn send(&self, text: &str) -> TcpStream {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection.write_all(text.as_bytes()).unwrap();
        connection
    }
}

impl Drop for Proxied {
    fn drop(&mut self) {
        // This closes the program's input, which ends it.
        self.exec.wait().unwrap();
    }
}

fn read_all(mut connection: TcpStream) -> String {
    let mut text = String::new();
    connection.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn another_host_is_reached_directly() {
    let host = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxied = Proxied::new(&[]);
    assert!(proxied.address.starts_with("127.0.0.1:"));

    let client = proxied.send(&format!(
        "CONNECT {} HTTP/1.1\r\n\r\n",
        host.local_addr().unwrap()
    ));
    host.accept().unwrap().0.write_all(b"hello").unwrap();
    assert_eq!(
        read_all(client),
        "HTTP/1.1 200 Connection established\r\n\r\nhello"
    );

    let plain = proxied.send(&format!(
        "GET http://{}/a?b HTTP/1.1\r\n\r\n",
        host.local_addr().unwrap()
    ));
    let mut first_line = String::new();
    BufReader::new(host.accept().unwrap().0)
        .read_line(&mut first_line)
        .unwrap();
    assert_eq!(first_line, "GET /a?b HTTP/1.1\r\n");
    drop(plain);

    assert!(read_all(proxied.send("GET / HTTP/1.1\r\n\r\n")).starts_with("HTTP/1.1 400"));
    let closed = proxied.send("CONNECT 127.0.0.1:1 HTTP/1.1\r\n\r\n");
    assert!(read_all(closed).starts_with("HTTP/1.1 502"));
}

#[test]
fn another_host_is_reached_through_the_users_own_proxy() {
    let users_proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://me:secret@{}", users_proxy.local_addr().unwrap());
    let proxied = Proxied::new(&[("HTTPS_PROXY", &url)]);

    let client = proxied.send("CONNECT example.invalid:443 HTTP/1.1\r\n\r\n");
    let (mut onward, _) = users_proxy.accept().unwrap();
    let lines = BufReader::new(&onward).lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    assert_eq!(head[0], "CONNECT example.invalid:443 HTTP/1.1");
    assert!(head.contains(&"Proxy-Authorization: Basic bWU6c2VjcmV0".to_owned()));
    onward.write_all(b"HTTP/1.1 200 Mine\r\n\r\n").unwrap();
    drop(onward);
    assert_eq!(read_all(client), "HTTP/1.1 200 Mine\r\n\r\n");
}

#[test]
fn the_hosts_of_every_partition_are_caught() {
    let users_proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", users_proxy.local_addr().unwrap());
    // A host that is passed on then gets a 502, and nothing is looked up.
    drop(users_proxy);
    let proxied = Proxied::new(&[("HTTPS_PROXY", &url)]);
    let status_for = |host: &str| {
        let client = proxied.send(&format!("CONNECT {host}:443 HTTP/1.1\r\n\r\n"));
        let first_line = BufReader::new(client).lines().next().unwrap().unwrap();
        first_line.split(' ').nth(1).unwrap().to_owned()
    };

    for domain in [
        "us-east-1.amazonaws.com",
        "us-east-1.api.aws",
        "us-east-1.on.aws",
        "cn-north-1.api.amazonwebservices.com.cn",
        "cn-north-1.on.amazonwebservices.com.cn",
        "eusc-de-east-1.api.amazonwebservices.eu",
        "us-iso-east-1.api.aws.ic.gov",
        "us-isob-east-1.api.aws.scloud",
        "eu-isoe-west-1.api.cloud-aws.adc-e.uk",
        "us-isof-east-1.api.aws.hci.ic.gov",
    ] {
        let host = format!("elasticmapreduce.{domain}");
        assert_eq!(status_for(&host), "200", "{host}");
    }
    assert_eq!(status_for("notamazonaws.com"), "502");
}

#[test]
fn a_head_past_the_limit_is_refused_by_name() {
    let proxied = Proxied::new(&[]);
    for length in [64 << 10, 4 << 20] {
        let header = "a".repeat(length);
        let client = proxied.send(&format!("GET http://a/ HTTP/1.1\r\nX: {header}\r\n\r\n"));
        let answer = read_all(client);
        assert!(answer.starts_with("HTTP/1.1 431"), "{answer}");
        assert!(answer.contains("64 KiB"), "{answer}");
    }
}

#[test]
fn a_clusters_own_host_says_that_it_is_not_simulated() {
    let mut core = Core::new();
    let id = &core.call("RunJobFlow", &launch_request("livy"))["JobFlowId"];
    core.advance(600);
    let node = &core.list("ListInstances", json!({"ClusterId": id}))[0];
    let proxied = Proxied::new(&[]);
    for member in ["PublicDnsName", "PrivateDnsName"] {
        let host = format!("{}:8998", node[member].as_str().unwrap());
        let headers = format!("HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
        for start in [
            format!("POST http://{host}/batches"),
            format!("CONNECT {host} HTTP/1.1\r\n\r\nGET /batches"),
        ] {
            let answer = read_all(proxied.send(&format!("{start} {headers}")));
            assert!(answer.contains("HTTP/1.1 501"), "{answer}");
            assert!(answer.contains("Livy") && answer.contains("is not simulated"));
        }
    }
}
