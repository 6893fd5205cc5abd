//! Other programs: their environment, their output and their signals.

mod environment;
pub(crate) mod platform;
mod program;
pub(crate) mod transcript;

pub use self::{
    environment::Environment,
    platform::{HAS_SIGNALS, ProcessGroup, Stop, StopSignals, exit_code},
    program::Program,
};
