//! Puts programs on the `shared` clock, through their environment alone.
//!
//! The hooks under `hooks/` are built into this crate, and written to a temporary folder for each
//! run. So the user installs nothing, and nothing is left behind.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Once,
};

use emr_sim_simulator::{ClockServer, Server, Shell};
use tempfile::TempDir;

use crate::platform::{PATH_SEPARATOR, link_command};

/// The variable that names the clock's file.
pub const TIMELINE_VARIABLE: &str = "EMR_SIM_TIMELINE";
/// The name of the folder that holds the stand-ins for `sleep` and `date`.
pub const COMMANDS_FOLDER: &str = "emr-sim-commands";

macro_rules! hook_files {
    ($($path:literal,)*) => { [$(($path, include_str!(concat!("../hooks/", $path)))),*] };
}

const HOOK_FILES: [(&str, &str); 13] = hook_files![
    "node/clock.cjs",
    "node/requests.cjs",
    "node/scheduler.cjs",
    "node/timeline.cjs",
    "node/timers.cjs",
    "python/sitecustomize.py",
    "python/_emr_sim_clock/__init__.py",
    "python/_emr_sim_clock/clocks.py",
    "python/_emr_sim_clock/frozen.py",
    "python/_emr_sim_clock/patches.py",
    "python/_emr_sim_clock/tasks.py",
    "python/_emr_sim_clock/threads.py",
    "python/_emr_sim_clock/timeline.py",
];

const UNHOOKED_WARNING: &str = "\
emr-sim: the program seems to be waiting in real time, which `--clock shared` cannot shorten. It \
reaches the sleeps of Python, Node and the `sleep` command, but not Go (Terraform), Java, Rust, \
the AWS CLI v2, `python -I`, a program whose PYTHONPATH or NODE_OPTIONS was overwritten, or a \
wait on a lock or an event. Use `--clock auto` for those.";

/// A running shared clock, and the hooks that lead to it.
pub(crate) struct SharedClock {
    server: ClockServer,
    folder: TempDir,
}

impl SharedClock {
    /// Starts the clock. It needs a Tokio runtime.
    ///
    /// `executable` is the `emr-sim` binary, which also acts as `sleep` and `date`. Without it,
    /// those commands keep real time.
    pub(crate) async fn start(shell: Shell, executable: Option<&Path>) -> io::Result<Self> {
        let start = async {
            let folder = TempDir::with_prefix("emr-sim-clock-")?;
            write_hooks(folder.path(), executable)?;
            let file = folder.path().join("timeline");
            let server = ClockServer::start(shell, &file, warn_of_unhooked_program).await?;
            Ok(Self { server, folder })
        };
        start.await.map_err(|error: io::Error| {
            io::Error::other(format!("the shared clock cannot start: {error}"))
        })
    }

    /// Returns `server`, made to keep this clock up to date.
    pub(crate) fn attach_to(&self, server: Server) -> Server {
        server.shared_clock(&self.server)
    }

    /// Returns the variables that put a program on this clock. Each keeps what it holds now.
    pub(crate) fn environment(&self) -> [(&'static str, OsString); 4] {
        let path = |name: &str| self.folder.path().join(name);
        [
            (TIMELINE_VARIABLE, path("timeline").into()),
            (
                "PATH",
                prefixed("PATH", path(COMMANDS_FOLDER).into(), PATH_SEPARATOR),
            ),
            (
                "PYTHONPATH",
                prefixed("PYTHONPATH", path("python").into(), PATH_SEPARATOR),
            ),
            (
                "NODE_OPTIONS",
                prefixed("NODE_OPTIONS", node_require(path("node/clock.cjs")), " "),
            ),
        ]
    }
}

fn write_hooks(folder: &Path, executable: Option<&Path>) -> io::Result<()> {
    for name in ["node", "python/_emr_sim_clock", COMMANDS_FOLDER] {
        fs::create_dir_all(folder.join(name))?;
    }
    for (name, text) in HOOK_FILES {
        fs::write(folder.join(name), text)?;
    }
    if let Some(executable) = executable {
        for command in ["sleep", "date"] {
            link_command(executable, &folder.join(COMMANDS_FOLDER).join(command))?;
        }
    }
    Ok(())
}

/// Returns `first`, followed by whatever the variable holds now.
fn prefixed(variable: &str, mut first: OsString, separator: &str) -> OsString {
    if let Some(rest) = env::var_os(variable)
        && !rest.is_empty()
    {
        first.push(separator);
        first.push(rest);
    }
    first
}

/// Returns the option that makes Node load a file, quoted as NODE_OPTIONS wants it.
fn node_require(file: PathBuf) -> OsString {
    let escaped = file
        .to_string_lossy()
        .replace('\\', r"\\")
        .replace('"', r#"\""#);
    format!("--require \"{escaped}\"").into()
}

/// `explore` runs a program many times, and one warning is enough.
fn warn_of_unhooked_program() {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| drop(writeln!(io::stderr(), "{UNHOOKED_WARNING}")));
}
