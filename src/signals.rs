//! Ctrl-C, SIGTERM and SIGHUP, for a command that has work to finish before it exits.

use std::{
    io, process,
    sync::{Arc, OnceLock},
    thread,
};

use emr_sim_scenarios::run::Interrupt;
use emr_sim_server::process::{Stop, StopSignals};

use crate::output;

/// Sets an [`Interrupt`] on the first signal, and exits at once on the second.
#[derive(Clone, Default)]
pub(crate) struct Signals {
    pub(crate) interrupt: Interrupt,
    exit_code: Arc<OnceLock<u8>>,
}

impl Signals {
    /// Starts to watch. `notice` is printed on the first signal.
    pub(crate) fn watch(notice: &'static str) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let context = runtime.enter();
        let mut stops = StopSignals::catch()?;
        drop(context);

        let signals = Self::default();
        let watched = signals.clone();
        thread::spawn(move || {
            let first = runtime.block_on(stops.next());
            watched.exit_code.get_or_init(|| first.exit_code());
            watched.interrupt.set();
            output::print_to_stderr(notice);
            // A terminal that closes may send more than one hangup.
            loop {
                let next = runtime.block_on(stops.next());
                if next != Stop::Hangup {
                    process::exit(next.exit_code().into());
                }
            }
        });
        Ok(signals)
    }

    /// Returns the status to exit with, if a signal has come.
    pub(crate) fn exit_code(&self) -> Option<u8> {
        self.exit_code.get().copied()
    }
}
