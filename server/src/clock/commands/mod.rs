//! `sleep` and `date` on the shared clock.
//!
//! A folder at the front of a program's PATH has links of those names to this binary.
//! Whatever they do not understand is left to the system's own command.

mod date;
mod sleep;

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use crate::process::platform::{replace_process, set_program_name};
use crate::setup::{CLOCK_FILE_VARIABLE, COMMANDS_FOLDER};

/// A shell exits with this status when it cannot find a program.
const NOT_FOUND: u8 = 127;

/// Acts as `sleep` or `date` if the binary was started under that name, and otherwise returns
/// `None`.
pub fn run_if_called_as_one() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let program = PathBuf::from(arguments.next()?);
    let name = program.file_name()?.to_str()?;
    let run = match name {
        "sleep" => sleep::run,
        "date" => date::run,
        _ => return None,
    };
    let clock_file = PathBuf::from(env::var_os(CLOCK_FILE_VARIABLE).unwrap_or_default());
    Some(run(&clock_file, arguments.collect()))
}

/// Returns the system's command of this name, which ours hides.
fn system_command(name: &str) -> io::Result<Command> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let file = env::split_paths(&folders)
        .filter(|folder| !folder.ends_with(COMMANDS_FOLDER))
        .map(|folder| folder.join(name))
        .find(|file| Path::is_file(file))
        .ok_or(io::ErrorKind::NotFound)?;
    let mut command = Command::new(file);
    set_program_name(&mut command, name);
    Ok(command)
}

/// Replaces this process with the system's command. It returns only if that cannot be run.
fn hand_over(name: &str, arguments: &[OsString]) -> ExitCode {
    let error = match system_command(name) {
        Ok(mut command) => replace_process(command.args(arguments)),
        Err(error) => error,
    };
    let _ = writeln!(
        io::stderr(),
        "error: cannot run the system's {name}: {error}"
    );
    ExitCode::from(NOT_FOUND)
}
