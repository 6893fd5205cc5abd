//! `emr-sim health`: a container's health check, since the image has no curl.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, TcpStream},
    process::ExitCode,
    time::Duration,
};

use crate::output;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_RESPONSE_BYTES: u64 = 4096;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, env = "EMR_SIM_PORT", default_value_t = 4599)]
    port: u16,
}

pub(crate) fn main(args: &Args) -> ExitCode {
    let port = args.port;
    match fetch_health(port) {
        Ok(body) => {
            output::print_line(body);
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::print_error(format_args!("no healthy server on port {port}: {error}"));
            ExitCode::FAILURE
        }
    }
}

/// Returns the body of the server's answer to `GET /_sim/health`.
fn fetch_health(port: u16) -> io::Result<String> {
    let mut connection = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    connection.set_read_timeout(Some(TIMEOUT))?;
    connection.write_all(b"GET /_sim/health HTTP/1.0\r\n\r\n")?;
    let mut response = String::new();
    let mut limited = connection.take(MAX_RESPONSE_BYTES);
    limited.read_to_string(&mut response)?;

    match response.split_once("\r\n\r\n") {
        Some((head, body)) if head.split(' ').nth(1) == Some("200") => Ok(body.to_owned()),
        _ => Err(io::Error::other("what answers there is not emr-sim")),
    }
}
