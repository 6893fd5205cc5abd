//! Everything that differs between Unix and Windows. No other module names either.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;

pub(crate) use self::system::{
    HAS_POSIX_SHELL, NULL_DEVICE, PATH_SEPARATOR, ProcessGroup, SignalRelay, exit_code,
    link_command, write_executable,
};
pub use self::system::{
    StopSignals, parent_id, processor_time_of_children, replace_process, set_program_name,
};

/// The ways in which this process is asked to stop.
#[derive(Clone, Copy)]
pub enum Stop {
    /// The user has pressed Ctrl-C.
    Interrupt,
    /// Another program has sent SIGTERM or, on Windows, Ctrl-Break.
    Terminate,
}
