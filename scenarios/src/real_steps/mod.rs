//! Runs a step as a process on this machine, for `--run-steps`.

mod output;
mod spark;

use std::{
    env,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
};

use emr_sim_simulator::{RealStep, RunStep, StepResult};
use tempfile::TempDir;
use tokio::process::Command;

use self::output::OutputEnd;
use crate::{
    platform::{PATH_SEPARATOR, ProcessGroup, exit_code, write_executable},
    sandbox::{self, Variables},
    transcript::read_until_exit,
};

/// These variables of `spark-env` name a file on EMR's nodes, and are dropped if it is not here
/// too.
const PATH_VARIABLES: [&str; 3] = ["JAVA_HOME", "PYSPARK_DRIVER_PYTHON", "PYSPARK_PYTHON"];

/// Returns the function that runs steps against the endpoint at `url`. Each also gets `variables`.
pub(crate) fn runner(url: String, variables: Variables) -> RunStep {
    Arc::new(move |step, script| {
        let process = StepProcess {
            url: url.clone(),
            variables: variables.clone(),
            step,
            script,
        };
        Box::pin(async move {
            let result = process.run().await;
            result.unwrap_or_else(|error| {
                StepResult::failed(format!("emr-sim cannot run the step: {error}"))
            })
        })
    })
}

struct StepProcess {
    url: String,
    variables: Variables,
    step: RealStep,
    /// What `script-runner.jar` has fetched.
    script: Option<Vec<u8>>,
}

impl StepProcess {
    async fn run(&self) -> io::Result<StepResult> {
        let folder = TempDir::with_prefix("emr-sim-step-")?;
        let mut command = self.prepare(folder.path())?;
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
    fn prepare(&self, folder: &Path) -> io::Result<Command> {
        let [work, commands, spark] = ["work", "commands", "spark"].map(|name| folder.join(name));
        for inner in [&work, &commands, &spark] {
            fs::create_dir(inner)?;
        }
        write_executable(
            &commands.join("spark-submit"),
            include_bytes!("../../hooks/spark-submit"),
        )?;
        spark::write_settings(&spark, &self.step, &self.url)?;

        let (first, args) = self
            .step
            .args()
            .split_first()
            .ok_or(io::ErrorKind::InvalidInput)?;
        let mut program = PathBuf::from(first);
        if let Some(script) = &self.script {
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
        for (name, value) in &self.step.environment {
            let is_elsewhere = PATH_VARIABLES.contains(&name.as_str())
                && value.starts_with('/')
                && !Path::new(value).exists();
            if !is_elsewhere && !name.starts_with("AWS_") {
                command.env(name, value);
            }
        }
        sandbox::point_at(
            command.as_std_mut(),
            &self.url,
            self.step.account(),
            self.step.region(),
        );
        // The Java SDK, which Spark uses, logs a stack trace for a settings file that is a device.
        let no_settings = folder.join("aws-config");
        fs::write(&no_settings, "")?;
        command.env("AWS_CONFIG_FILE", no_settings);
        let mut path = OsString::from(commands);
        path.push(PATH_SEPARATOR);
        path.push(env::var_os("PATH").unwrap_or_default());
        command
            .envs(self.variables.clone())
            .env("PATH", path)
            .env("SPARK_CONF_DIR", spark)
            .current_dir(work);
        Ok(command)
    }
}
