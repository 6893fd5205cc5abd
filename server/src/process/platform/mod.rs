//! Everything that differs between Unix and Windows. No other module names either.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use self::system::{
    HAS_POSIX_SHELL, NULL_DEVICE, PATH_SEPARATOR, SignalRelay, is_only_command, link_command,
    parent_id, replace_process, set_program_name, write_executable,
};
pub use self::system::{HAS_SIGNALS, ProcessGroup, StopSignals, exit_code};
#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;

/// The ways in which this process is asked to stop.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// The user has pressed Ctrl-C.
    Interrupt,
    /// Another program has sent SIGTERM or, on Windows, Ctrl-Break.
    Terminate,
    /// The terminal has closed.
    Hangup,
}

impl Stop {
    /// Returns the status with which a shell's command exits when it is stopped in this way.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Hangup => 129,
            Self::Interrupt => 130,
            Self::Terminate => 143,
        }
    }
}
