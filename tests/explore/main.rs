//! The explorer's tests. This program is also the clients that they explore: given `--client`, it is
//! the one that its next argument names.

mod explorations;
mod job;
mod naive;
mod trials;

use std::{
    env,
    error::Error,
    path::Path,
    process::{Command, ExitCode},
};

use libtest_mimic::Arguments;

/// Runs the binary, and returns its exit status and all that it printed.
fn emr_sim(folder: &Path, args: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_emr-sim"));
    let output = command.current_dir(folder).args(args).output().unwrap();
    let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

fn job_command(habits: &[impl ToString]) -> Vec<String> {
    let program = env::current_exe().unwrap().display().to_string();
    let start = [program, "--client".to_owned(), "job".to_owned()];
    Vec::from_iter(
        start
            .into_iter()
            .chain(habits.iter().map(ToString::to_string)),
    )
}

fn be_client(name: &str, habits: Vec<String>) -> Result<(), Box<dyn Error>> {
    match name {
        "up" => Ok(naive::up()?),
        "down" => Ok(naive::down()?),
        _ => job::Job { habits }.run(),
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let words = Vec::from_iter(env::args());
    if let [_, flag, name, habits @ ..] = &words[..]
        && flag == "--client"
    {
        return be_client(name, habits.to_vec()).map(|()| ExitCode::SUCCESS);
    }
    let tests = Vec::from_iter(explorations::all().into_iter().chain(trials::all()));
    Ok(libtest_mimic::run(&Arguments::from_args(), tests).exit_code())
}
