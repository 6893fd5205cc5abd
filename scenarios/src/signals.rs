//! The signals that this process gets while it runs a program, which are meant for that program.

use std::io;

use rustix::process::{Pid, Signal, getpgrp, kill_process};
use tokio::{
    process::Child,
    signal::unix::{self, SignalKind, signal},
};

use crate::process_group::exit_code;

pub(crate) struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hangup: unix::Signal,
    quit: unix::Signal,
}

impl Signals {
    /// Starts to catch them, so that none of them ends this process.
    pub(crate) fn catch() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
            quit: signal(SignalKind::quit())?,
        })
    }

    /// Passes each signal on to a child, and returns the child's exit code.
    pub(crate) async fn pass_on_until_exit(mut self, mut child: Child) -> io::Result<i32> {
        loop {
            let signal = tokio::select! {
                status = child.wait() => return status.map(exit_code),
                _ = self.interrupt.recv() => Signal::INT,
                _ = self.quit.recv() => Signal::QUIT,
                _ = self.terminate.recv() => Signal::TERM,
                _ = self.hangup.recv() => Signal::HUP,
            };
            // The terminal has sent Ctrl-C to the program too, and Terraform takes a second one as
            // "stop at once".
            let typed = [Signal::INT, Signal::QUIT].contains(&signal)
                && rustix::termios::tcgetpgrp(io::stdin()) == Ok(getpgrp());
            if !typed && let Some(pid) = pid_of(&child) {
                let _ = kill_process(pid, signal);
            }
        }
    }
}

fn pid_of(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}
