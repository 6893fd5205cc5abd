//! `emr-sim completions`: prints completions for a shell.

use std::process::ExitCode;

use crate::output;

pub(crate) fn main(shell: clap_complete::Shell, mut command: clap::Command) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "emr-sim", &mut script);
    output::print_exactly(String::from_utf8_lossy(&script));
    ExitCode::SUCCESS
}
