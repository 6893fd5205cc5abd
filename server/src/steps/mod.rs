//! Runs a step as a process on this machine, for `--run-steps`.

mod output;
mod spark;

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
};

use emr_sim_simulator::{StepResult, outputs::RealStep};
use tempfile::TempDir;
use tokio::process::Command;

use self::output::OutputEnd;
use crate::{
    process::{
        Environment,
        platform::{PATH_SEPARATOR, ProcessGroup, exit_code, write_executable},
        transcript::read_until_exit,
    },
    setup::{SessionAddress, Setup},
};

/// These variables of `spark-env` name a file on EMR's nodes, and are dropped if it is not here
/// too.
const PATH_VARIABLES: [&str; 3] = ["JAVA_HOME", "PYSPARK_DRIVER_PYTHON", "PYSPARK_PYTHON"];

/// Runs steps as processes. Dropping the future of a run ends its process.
pub(crate) struct ProcessRunner {
    pub(crate) address: SessionAddress,
}

impl ProcessRunner {
    /// Runs a step to its end. `script` is what `script-runner.jar` has fetched.
    pub(crate) async fn run(
        &self,
        step: &RealStep,
        script: Option<&[u8]>,
    ) -> io::Result<StepResult> {
        let folder = TempDir::with_prefix("emr-sim-step-")?;
        let exports = step.environment.iter();
        let exports = exports.filter(|(name, value)| applies_here(name, value));
        let mut setup = Setup::write_for_step(&self.address, &step.scope, exports)?;
        let mut command = self.prepare(step, script, folder.path(), &mut setup.environment)?;
        let group = ProcessGroup::new()?;
        command
            .kill_on_drop(true)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = group.spawn_async(&mut command)?;
        let mut stdout = OutputEnd::default();
        let mut stderr = OutputEnd::default();
        let read_stdout = stdout.read(child.stdout.take());
        let read_stderr = stderr.read(child.stderr.take());
        let reading = async { tokio::try_join!(read_stdout, read_stderr).map(drop) };
        let exit = async move {
            let status = child.wait().await;
            drop(group);
            status
        };
        let status = read_until_exit(reading, exit).await?;
        Ok(StepResult {
            exit_code: exit_code(status) as u8,
            stdout: stdout.into_text(),
            stderr: stderr.into_text(),
        })
    }

    /// Fills the step's folder, and returns its command.
    fn prepare(
        &self,
        step: &RealStep,
        script: Option<&[u8]>,
        folder: &Path,
        environment: &mut Environment,
    ) -> io::Result<Command> {
        let [work, commands, spark] = ["work", "commands", "spark"].map(|name| folder.join(name));
        for inner in [&work, &commands, &spark] {
            fs::create_dir(inner)?;
        }
        write_executable(
            &commands.join("spark-submit"),
            include_bytes!("../../hooks/spark-submit"),
        )?;
        spark::write_settings(&spark, step, &self.address.url())?;

        let (first, args) = step
            .command
            .args
            .split_first()
            .ok_or(io::ErrorKind::InvalidInput)?;
        let mut program = PathBuf::from(first);
        if let Some(script) = script {
            program = folder.join("script");
            write_executable(&program, script)?;
        } else if program.ends_with("spark-submit") {
            program = commands.join("spark-submit");
        }

        // The shell runs a script that has no `#!` line, and explains a program that is missing.
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", r#"exec "$@""#, "step"])
            .arg(program)
            .args(args);
        environment.set("SPARK_CONF_DIR", spark);
        environment.prefix("PATH", commands, PATH_SEPARATOR);
        environment.apply_to(command.as_std_mut());
        command.current_dir(work);
        Ok(command)
    }
}

/// Returns whether a step gets a variable that its cluster's `spark-env` exports.
fn applies_here(name: &str, value: &str) -> bool {
    let is_elsewhere =
        PATH_VARIABLES.contains(&name) && value.starts_with('/') && !Path::new(value).exists();
    let is_ours = name.starts_with("AWS_") || ["BOTO_CONFIG", "PATH"].contains(&name);
    !is_elsewhere && !is_ours
}
