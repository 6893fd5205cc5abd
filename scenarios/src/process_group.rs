//! A group of processes that cannot outlive this one, however it ends.

use std::{
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};

/// Returns the exit code as a shell gives it.
pub(crate) fn exit_code(status: ExitStatus) -> i32 {
    let for_signal = status.signal().map(|signal| 128 + signal);
    status.code().or(for_signal).unwrap_or(1)
}

/// Dropping this kills every process in the group.
///
/// The group's leader is a shell that waits for its input to close, and then kills the group. So
/// the group also ends if this process is killed, and has no chance to drop anything.
pub(crate) struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    pub(crate) fn new() -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { leader })
    }

    /// Returns the number to give to `process_group`, for a command that is to join.
    pub(crate) fn id(&self) -> i32 {
        Pid::from_child(&self.leader).as_raw_pid()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // Neither call can fail in a way that leaves anything to do.
        let _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
        let _ = self.leader.wait();
    }
}
