//! Puts programs on the simulator's clock, through their environment alone.
//!
//! The hooks under `hooks/` are built into this crate, and written to a temporary folder for each
//! run. So the user installs nothing, and nothing is left behind.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::process::{
    Environment,
    platform::{PATH_SEPARATOR, link_command},
};

/// The variable that names the clock's file.
pub(super) const CLOCK_FILE_VARIABLE: &str = "EMR_SIM_CLOCK_FILE";
/// A hook adds this header to each request for EMR. Its value names the thread or task.
pub(crate) const HOOKED_HEADER: &str = "x-emr-sim-hooked";
/// The name of the folder that holds the stand-ins for `sleep` and `date`.
pub(super) const COMMANDS_FOLDER: &str = "emr-sim-commands";

macro_rules! hook_files {
    ($($path:literal,)*) => { [$(($path, include_str!(concat!("../../hooks/", $path)))),*] };
}

const HOOK_FILES: &[(&str, &str)] = &hook_files![
    "node/clock.cjs",
    "node/clocks.cjs",
    "node/pollers.cjs",
    "node/runners.cjs",
    "node/scheduler.cjs",
    "node/shared_clock.cjs",
    "node/timers.cjs",
    "node/work.cjs",
    "python/sitecustomize.py",
    "python/_emr_sim_clock/__init__.py",
    "python/_emr_sim_clock/calls.py",
    "python/_emr_sim_clock/clocks.py",
    "python/_emr_sim_clock/frozen.py",
    "python/_emr_sim_clock/link.py",
    "python/_emr_sim_clock/patches.py",
    "python/_emr_sim_clock/tasks.py",
    "python/_emr_sim_clock/threads.py",
    "python/_emr_sim_clock/shared_clock.py",
];

/// The hooks, in a folder that goes when this is dropped.
pub(super) struct Hooks(TempDir);

impl Hooks {
    pub(super) fn write(executable: Option<&Path>) -> io::Result<Self> {
        let hooks = Self(TempDir::with_prefix("emr-sim-clock-")?);
        for name in ["node", "python/_emr_sim_clock", COMMANDS_FOLDER] {
            fs::create_dir_all(hooks.path(name))?;
        }
        for (name, text) in HOOK_FILES {
            fs::write(hooks.path(name), text)?;
        }
        if let Some(executable) = executable {
            for command in ["sleep", "date"] {
                link_command(executable, &hooks.path(COMMANDS_FOLDER).join(command))?;
            }
        }
        Ok(hooks)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(super) fn clock_file(&self) -> PathBuf {
        self.path("clock")
    }

    /// Sets the variables that put a program on the clock. Each keeps what it holds now.
    pub(super) fn add_to(&self, environment: &mut Environment) {
        environment.set(CLOCK_FILE_VARIABLE, self.clock_file());
        environment.prefix("PATH", self.path(COMMANDS_FOLDER), PATH_SEPARATOR);
        environment.prefix("PYTHONPATH", self.path("python"), PATH_SEPARATOR);
        environment.prefix(
            "NODE_OPTIONS",
            node_require(&self.path("node/clock.cjs")),
            " ",
        );
    }
}

/// Returns the option that makes Node load a file, quoted as NODE_OPTIONS wants it.
fn node_require(file: &Path) -> String {
    let escaped = file
        .to_string_lossy()
        .replace('\\', r"\\")
        .replace('"', r#"\""#);
    format!("--require \"{escaped}\"")
}
