//! Linux and macOS.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::{
        fs::{OpenOptionsExt, symlink},
        process::{CommandExt, ExitStatusExt},
    },
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::LazyLock,
};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::{Pid, getpgrp, tcgetpgrp},
};
use tokio::signal::unix::{self, SignalKind, signal};

use super::Stop;

pub(crate) const NULL_DEVICE: &str = "/dev/null";
pub(crate) const PATH_SEPARATOR: &str = ":";
pub(crate) const HAS_POSIX_SHELL: bool = true;
/// Whether a [`ProcessGroup`] can be sent signals.
pub const HAS_SIGNALS: bool = true;

/// Returns the exit code as a shell gives it.
pub fn exit_code(status: ExitStatus) -> i32 {
    let for_signal = status.signal().map(|signal| 128 + signal);
    status.code().or(for_signal).unwrap_or(1)
}

/// Makes `link` a command that runs `executable`.
pub(crate) fn link_command(executable: &Path, link: &Path) -> io::Result<()> {
    symlink(executable, link)
}

pub(crate) fn write_executable(file: &Path, content: &[u8]) -> io::Result<()> {
    let mut options = File::options();
    options.write(true).create_new(true).mode(0o700);
    options.open(file)?.write_all(content)
}

/// Returns the id of this process's parent.
pub(crate) fn parent_id() -> u32 {
    std::os::unix::process::parent_id()
}

/// Returns whether the script that started this process is only waiting for it, as against having
/// put it in the background. Only Linux can tell, so elsewhere this is false.
pub(crate) fn is_only_command() -> bool {
    let Some(mut process) = ProcessState::of(parent_id()) else {
        return false;
    };
    // A subshell has the name of the shell that it came from.
    while process.is_waiting_for_one_child {
        match ProcessState::of(process.parent) {
            Some(parent) if parent.name == process.name => process = parent,
            _ => return true,
        }
    }
    false
}

/// What Linux says of a process.
struct ProcessState {
    name: String,
    parent: u32,
    is_waiting_for_one_child: bool,
}

impl ProcessState {
    fn of(id: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name));
        let is_asleep = field("State:\t")?.starts_with('S');
        let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).ok()?;
        Some(Self {
            name: field("Name:\t")?.to_owned(),
            parent: field("PPid:\t")?.parse().ok()?,
            is_waiting_for_one_child: is_asleep && children.split_whitespace().count() == 1,
        })
    }
}

/// Sets the name under which a program sees itself started.
pub(crate) fn set_program_name(command: &mut Command, name: &str) {
    command.arg0(name);
}

/// Runs a command in this process's place. It returns only if that fails.
pub(crate) fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// A group of processes that cannot outlive this one. Dropping it kills them all.
///
/// The group's leader is a shell that waits for its input to close, and then kills the group. So
/// the group also ends if this process is killed, and has no chance to drop anything.
pub struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    /// Makes a group that has only its leader.
    pub fn new() -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { leader })
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.id().as_raw()).spawn()
    }

    pub(crate) fn spawn_async(
        &self,
        command: &mut tokio::process::Command,
    ) -> io::Result<tokio::process::Child> {
        command.process_group(self.id().as_raw()).spawn()
    }

    /// Sends SIGTERM to every process, as a scheduler does. The leader ignores it.
    pub fn terminate(&self) {
        // A group that has ended needs no signal.
        let _ = killpg(self.id(), Signal::SIGTERM);
    }

    /// Sends SIGKILL to every process.
    pub fn kill(&self) {
        let _ = killpg(self.id(), Signal::SIGKILL);
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.leader.id().cast_signed())
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
        // This cannot fail in a way that leaves anything to do.
        let _ = self.leader.wait();
    }
}

/// Whether this process was started with SIGHUP ignored. Only unsafe code can ask that directly,
/// but a child inherits it.
static IGNORES_HANGUP: LazyLock<bool> = LazyLock::new(|| {
    let mut shell = Command::new("/bin/sh");
    let status = shell.args(["-c", "kill -s HUP $$"]).status();
    status.is_ok_and(|status| status.success())
});

/// The signals that ask this process to stop. Once they are caught, they no longer end it.
pub struct StopSignals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    /// Under `nohup` this stays ignored.
    hangup: Option<unix::Signal>,
}

impl StopSignals {
    /// Starts to catch them. It needs a Tokio runtime.
    pub fn catch() -> io::Result<Self> {
        let hangup = (!*IGNORES_HANGUP).then(|| signal(SignalKind::hangup()));
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: hangup.transpose()?,
        })
    }

    /// Waits for the next one.
    pub async fn next(&mut self) -> Stop {
        let hangup = async { self.hangup.as_mut()?.recv().await };
        tokio::select! {
            _ = self.interrupt.recv() => Stop::Interrupt,
            _ = self.terminate.recv() => Stop::Terminate,
            Some(()) = hangup => Stop::Hangup,
        }
    }
}

/// Catches the signals that are meant for a program which this process runs.
pub(crate) struct SignalRelay {
    stops: StopSignals,
    quit: unix::Signal,
}

impl SignalRelay {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {
            stops: StopSignals::catch()?,
            quit: signal(SignalKind::quit())?,
        })
    }

    /// Passes each signal on to a child, and returns the child's exit code.
    pub(crate) async fn wait_for(mut self, mut child: tokio::process::Child) -> io::Result<i32> {
        loop {
            let signal = tokio::select! {
                status = child.wait() => return status.map(exit_code),
                stop = self.stops.next() => match stop {
                    Stop::Interrupt => Signal::SIGINT,
                    Stop::Terminate => Signal::SIGTERM,
                    Stop::Hangup => Signal::SIGHUP,
                },
                _ = self.quit.recv() => Signal::SIGQUIT,
            };
            // The terminal has sent Ctrl-C to the program too, and Terraform takes a second one as
            // "stop at once".
            let typed = [Signal::SIGINT, Signal::SIGQUIT].contains(&signal)
                && tcgetpgrp(io::stdin()) == Ok(getpgrp());
            if !typed && let Some(id) = child.id() {
                let _ = kill(Pid::from_raw(id.cast_signed()), signal);
            }
        }
    }
}
