//! For a container's health check, since the image has no curl.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, TcpStream},
    process::ExitCode,
    time::Duration,
};

use crate::{output, status};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, env = "EMR_SIM_PORT", default_value_t = 4599)]
    port: u16,
}

fn ask(port: u16) -> io::Result<String> {
    let (mut connection, mut answer) = (
        TcpStream::connect((Ipv4Addr::LOCALHOST, port))?,
        String::new(),
    );
    connection.set_read_timeout(Some(Duration::from_secs(5)))?;
    connection.write_all(b"GET /_sim/health HTTP/1.0\r\n\r\n")?;
    connection.take(4096).read_to_string(&mut answer)?;
    let body = answer
        .split_once("\r\n\r\n")
        .filter(|(head, _)| head.split(' ').nth(1) == Some("200"));
    body.map(|(_, body)| body.to_owned())
        .ok_or_else(|| io::Error::other("what answers there is not emr-sim"))
}

pub(crate) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let answer = ask(args.port);
    match &answer {
        Ok(body) => output::say(body),
        Err(error) => output::error(format_args!(
            "no healthy server on port {}: {error}",
            args.port
        )),
    }
    status(answer.is_ok())
}
