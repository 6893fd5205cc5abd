//! Windows. `unix.rs` says what each item is for, and this file says only how it differs.

use std::{
    fs, io,
    os::windows::io::AsRawHandle,
    path::Path,
    process::{self, Child, Command, ExitStatus},
};

use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};
use win32job::{ExtendedLimitInfo, Job};

use super::Stop;

pub(crate) const NULL_DEVICE: &str = "NUL";
pub(crate) const PATH_SEPARATOR: &str = ";";
pub(crate) const HAS_POSIX_SHELL: bool = false;
/// A group can only be dropped here.
pub const HAS_SIGNALS: bool = false;

/// Returns the exit code.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

/// A link needs a privilege here, so none is made, and `sleep` and `date` keep real time.
pub(crate) fn link_command(_executable: &Path, _link: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn write_executable(file: &Path, content: &[u8]) -> io::Result<()> {
    fs::write(file, content)
}

/// The standard library does not know the parent here, so every script counts as the same one.
pub(crate) fn parent_id() -> u32 {
    0
}

/// A program's name is always that of its file here.
pub(crate) fn set_program_name(_command: &mut Command, _name: &str) {}

/// No process can take another's place here, so this one waits, and exits as the command did.
pub(crate) fn replace_process(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => process::exit(exit_code(status)),
        Err(error) => error,
    }
}

/// This cannot be told here.
pub(crate) fn is_only_command() -> bool {
    false
}

/// Windows kills a job's processes when its last handle closes, however this process ends.
pub struct ProcessGroup {
    job: Job,
}

impl ProcessGroup {
    /// Makes an empty group.
    pub fn new() -> io::Result<Self> {
        let mut limits = ExtendedLimitInfo::new();
        limits.limit_kill_on_job_close();
        let job = Job::create_with_limit_info(&limits)?;
        Ok(Self { job })
    }

    /// Does nothing here.
    pub fn terminate(&self) {}

    /// Does nothing here.
    pub fn kill(&self) {}

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let child = command.spawn()?;
        self.job.assign_process(child.as_raw_handle() as isize)?;
        Ok(child)
    }

    pub(crate) fn spawn_async(
        &self,
        command: &mut tokio::process::Command,
    ) -> io::Result<tokio::process::Child> {
        let child = command.spawn()?;
        if let Some(handle) = child.raw_handle() {
            self.job.assign_process(handle as isize)?;
        }
        Ok(child)
    }
}

/// These are Ctrl-C and Ctrl-Break.
pub struct StopSignals {
    interrupt: CtrlC,
    terminate: CtrlBreak,
}

impl StopSignals {
    /// Starts to catch them. It needs a Tokio runtime.
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            interrupt: ctrl_c()?,
            terminate: ctrl_break()?,
        })
    }

    /// Waits for the next one.
    pub async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.interrupt.recv() => Stop::Interrupt,
            _ = self.terminate.recv() => Stop::Terminate,
        }
    }
}

/// The console sends its keys to the child too, so this process has only to outlive them.
pub(crate) struct SignalRelay {
    _stops: StopSignals,
}

impl SignalRelay {
    pub(crate) fn new() -> io::Result<Self> {
        let stops = StopSignals::catch()?;
        Ok(Self { _stops: stops })
    }

    pub(crate) async fn wait_for(self, mut child: tokio::process::Child) -> io::Result<i32> {
        child.wait().await.map(exit_code)
    }
}
