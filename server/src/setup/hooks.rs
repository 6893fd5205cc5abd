//! Changes how Python, Node and a shell behave, through their environment alone.
//!
//! The hooks under `hooks/` are built into this crate, and written to a temporary folder for each
//! run. So the user installs nothing.

use std::{fs, io, path::Path};

use emr_sim_simulator::aws_domains;
use serde_json::json;

use crate::process::{
    Environment,
    platform::{PATH_SEPARATOR, link_command},
};

/// The variable that names the clock's file.
pub(crate) const CLOCK_FILE_VARIABLE: &str = "EMR_SIM_CLOCK_FILE";
/// This variable tells Python that it is a moto server.
pub(super) const MOTO_VARIABLE: &str = "EMR_SIM_IS_MOTO";
/// A hook adds this header to each request that may be a poll for EMR.
/// Its value names the thread or task.
pub(crate) const HOOKED_HEADER: &str = "x-emr-sim-hooked";
/// The name of the folder that holds the stand-ins for `sleep` and `date`.
pub(crate) const COMMANDS_FOLDER: &str = "emr-sim-commands";

macro_rules! hook_files {
    ($($path:literal,)*) => { [$(($path, include_str!(concat!("../../hooks/", $path)))),*] };
}

const PROGRAM_FILES: &[(&str, &str)] = &hook_files![
    "node/aws_hosts.cjs",
    "node/clock.cjs",
    "node/clocks.cjs",
    "node/pollers.cjs",
    "node/runners.cjs",
    "node/scheduler.cjs",
    "node/shared_clock.cjs",
    "node/timers.cjs",
    "node/work.cjs",
    "python/sitecustomize.py",
    "python/_emr_sim_patches.py",
    "python/_emr_sim_profiles.py",
    "python/_emr_sim_clock/__init__.py",
    "python/_emr_sim_clock/calls.py",
    "python/_emr_sim_clock/clocks.py",
    "python/_emr_sim_clock/frozen.py",
    "python/_emr_sim_clock/link.py",
    "python/_emr_sim_clock/tasks.py",
    "python/_emr_sim_clock/threads.py",
    "python/_emr_sim_clock/shared_clock.py",
];

const MOTO_FILES: &[(&str, &str)] = &hook_files![
    "python/_emr_sim_moto/__init__.py",
    "python/_emr_sim_moto/dispatch.py",
    "python/_emr_sim_moto/emr.py",
    "python/_emr_sim_moto/event_rules.py",
    "python/_emr_sim_moto/fit.py",
    "python/_emr_sim_moto/machines/__init__.py",
    "python/_emr_sim_moto/machines/definition.py",
    "python/_emr_sim_moto/machines/emr_api.py",
    "python/_emr_sim_moto/machines/emr_tasks.py",
    "python/_emr_sim_moto/machines/execution.py",
    "python/_emr_sim_moto/machines/jsonata_expressions.py",
    "python/_emr_sim_moto/machines/language.py",
    "python/_emr_sim_moto/machines/other_tasks.py",
    "python/_emr_sim_moto/machines/response.py",
    "python/_emr_sim_moto/machines/seams.py",
    "python/_emr_sim_moto/machines/timing.py",
    "python/_emr_sim_moto/policies.py",
    "python/_emr_sim_moto/roles_and_subnets.py",
    "python/_emr_sim_moto/stacks/__init__.py",
    "python/_emr_sim_moto/stacks/change_set.py",
    "python/_emr_sim_moto/stacks/emr_kinds.py",
    "python/_emr_sim_moto/stacks/emr_nodes.py",
    "python/_emr_sim_moto/stacks/expressions.py",
    "python/_emr_sim_moto/stacks/kind.py",
    "python/_emr_sim_moto/stacks/moto_kinds.py",
    "python/_emr_sim_moto/stacks/nested.py",
    "python/_emr_sim_moto/stacks/operation.py",
    "python/_emr_sim_moto/stacks/parameters.py",
    "python/_emr_sim_moto/stacks/plain.py",
    "python/_emr_sim_moto/stacks/response.py",
    "python/_emr_sim_moto/stacks/schema.py",
    "python/_emr_sim_moto/stacks/schemas.json",
    "python/_emr_sim_moto/stacks/stack.py",
    "python/_emr_sim_moto/stacks/template.py",
    "python/_emr_sim_moto/template_urls.py",
    "python/_emr_sim_moto/workflows.py",
];

/// Writes a program's hooks, and turns on those that every program gets. Each variable keeps what it
/// holds.
pub(super) fn write(folder: &Path, environment: &mut Environment) -> io::Result<()> {
    write_files(PROGRAM_FILES, folder)?;
    let domains = json!(aws_domains()).to_string();
    fs::write(folder.join("node/aws_domains.json"), domains)?;

    environment.prefix("PYTHONPATH", folder.join("python"), PATH_SEPARATOR);
    preload(&folder.join("node/aws_hosts.cjs"), environment);
    Ok(())
}

/// Writes moto's hooks. They are most of the files, so only a process that will import them gets them.
pub(super) fn write_for_moto(folder: &Path) -> io::Result<()> {
    write_files(MOTO_FILES, folder)
}

fn write_files(files: &[(&str, &str)], folder: &Path) -> io::Result<()> {
    for (name, text) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}

/// Turns on those of the clock. Without `executable`, `sleep` and `date` keep real time.
pub(super) fn add_clock(
    clock_file: &Path,
    executable: Option<&Path>,
    folder: &Path,
    environment: &mut Environment,
) -> io::Result<()> {
    fs::create_dir(folder.join(COMMANDS_FOLDER))?;
    if let Some(executable) = executable {
        for command in ["sleep", "date"] {
            link_command(executable, &folder.join(COMMANDS_FOLDER).join(command))?;
        }
    }
    environment.set(CLOCK_FILE_VARIABLE, clock_file);
    environment.prefix("PATH", folder.join(COMMANDS_FOLDER), PATH_SEPARATOR);
    preload(&folder.join("node/clock.cjs"), environment);
    Ok(())
}

/// Makes Node load a file at its start.
fn preload(file: &Path, environment: &mut Environment) {
    let escaped = file
        .to_string_lossy()
        .replace('\\', r"\\")
        .replace('"', r#"\""#);
    environment.prefix("NODE_OPTIONS", format!("--require \"{escaped}\""), " ");
}
