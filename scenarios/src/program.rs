//! Runs any program against a private simulator on a loopback port.

use std::{
    ffi::OsString,
    io,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{ExitStatus, Output, Stdio},
    time::Duration,
};

use emr_sim_simulator::{AccountId, Clock, Server, Shared};
use rustix::process::{Pid, Signal, getpgrp, kill_process, kill_process_group};
use tokio::{
    net::TcpListener,
    process::Command,
    signal::unix::{SignalKind, signal},
};

use crate::{checks::findings, hooks::SharedClock, report};

/// A program, and the simulated account that it is to run in.
pub struct Program<'a> {
    /// The program's name, and then its arguments.
    pub words: &'a [OsString],
    /// The simulator that it is pointed at.
    pub simulator: Shared,
    /// The account that its keys name.
    pub account: AccountId,
    /// The region that it is given.
    pub region: &'a str,
    /// The `emr-sim` binary, which acts as `sleep` and `date` under the shared clock.
    pub executable: Option<&'a Path>,
}

/// A program that is ready to start, and what must be kept running beside it.
struct Prepared {
    command: Command,
    listener: TcpListener,
    server: Server,
    shared_clock: Option<SharedClock>,
}

impl Program<'_> {
    async fn prepare(&self, mut server: Server) -> io::Result<Prepared> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let mut command = sandboxed(self.words, &listener, self.account, self.region)?;
        let mut shared_clock = None;
        if self.simulator.lock().clock() == Clock::Shared {
            let clock = SharedClock::start(self.simulator.clone(), self.executable).await?;
            command.envs(clock.environment());
            server = clock.attach_to(server);
            shared_clock = Some(clock);
        }
        Ok(Prepared {
            command,
            listener,
            server,
            shared_clock,
        })
    }
}

/// Makes a server with the page and the client checks beside the control API.
pub fn server(simulator: Shared) -> Server {
    Server::new(simulator)
        .view("", "text/html; charset=utf-8", report::live_page)
        .view("findings", "application/json", |journal| {
            serde_json::json!(findings(journal)).to_string()
        })
}

/// Makes a command with none of the user's AWS settings, and with the simulator's.
fn sandboxed(
    words: &[OsString],
    listener: &TcpListener,
    account: AccountId,
    region: &str,
) -> io::Result<Command> {
    let (program, args) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let url = format!("http://{}", listener.local_addr()?);
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"AWS_") {
            command.env_remove(name);
        }
    }
    for name in ["NO_PROXY", "no_proxy"] {
        command.env(
            name,
            std::env::var(name).map_or("127.0.0.1".into(), |others| format!("127.0.0.1,{others}")),
        );
    }
    command.args(args).kill_on_drop(true).envs([
        ("AWS_ENDPOINT_URL", url.as_str()),
        ("AWS_REGION", region),
        ("AWS_DEFAULT_REGION", region),
        ("AWS_ACCESS_KEY_ID", &account.to_string()),
        ("AWS_SECRET_ACCESS_KEY", "fake"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ("BOTO_CONFIG", "/dev/null"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
    Ok(command)
}

/// Returns the exit code as a shell gives it.
pub(crate) fn exit_code(status: ExitStatus) -> i32 {
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .unwrap_or(1)
}

fn pid(id: Option<u32>) -> Option<Pid> {
    Pid::from_raw(id?.try_into().ok()?)
}

/// Runs a program with this process's streams, passes signals on to it, and gives its exit code.
///
/// `server` must serve the program's simulator.
pub async fn exec(program: Program<'_>, server: Server) -> io::Result<i32> {
    let mut prepared = program.prepare(server).await?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut quit = signal(SignalKind::quit())?;
    let mut child = prepared.command.spawn()?;
    let _shared_clock = prepared.shared_clock;
    tokio::spawn(prepared.server.serve(prepared.listener));
    loop {
        let signal = tokio::select! {
            status = child.wait() => return status.map(exit_code),
            _ = interrupt.recv() => Signal::INT,
            _ = quit.recv() => Signal::QUIT,
            _ = terminate.recv() => Signal::TERM,
            _ = hangup.recv() => Signal::HUP,
        };
        // The terminal has sent Ctrl-C to the program too, and Terraform takes a second one as
        // "stop at once".
        let typed = [Signal::INT, Signal::QUIT].contains(&signal)
            && rustix::termios::tcgetpgrp(io::stdin()) == Ok(getpgrp());
        if !typed && let Some(pid) = pid(child.id()) {
            let _ = kill_process(pid, signal);
        }
    }
}

/// Ends everything that a scenario's program started, however its step ends.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            // The group is already gone if the program left nothing behind.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// Runs a program for a scenario, in `folder`, and keeps its output. Returns `None` if it did not
/// end in time.
pub(crate) async fn capture(
    program: Program<'_>,
    folder: &Path,
    limit: Duration,
) -> io::Result<Option<Output>> {
    let mut prepared = program.prepare(server(program.simulator.clone())).await?;
    let _shared_clock = prepared.shared_clock;
    let child = prepared
        .command
        .current_dir(folder)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let _group = ProcessGroup(pid(child.id()));
    tokio::select! {
        output = tokio::time::timeout(limit, child.wait_with_output()) => output.ok().transpose(),
        ended = prepared.server.serve(prepared.listener) => ended.map(|()| None),
    }
}
