//! Runs a step as a process on this machine, for `--run-steps`.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
};

use emr_sim_simulator::{RealStep, RunStep, StepResult};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    platform::{PATH_SEPARATOR, ProcessGroup, exit_code, write_executable},
    sandbox::{self, Variables},
};

/// A log keeps this much of the end of each stream.
const MAX_LOG_BYTES: u64 = 16 << 20;

/// These properties of a cluster's `spark-defaults` make sense only on YARN.
const CLUSTER_ONLY_PROPERTIES: [&str; 3] =
    ["spark.master", "spark.submit.deployMode", "spark.eventLog."];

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
        let mut stdout = tempfile::tempfile()?;
        let mut stderr = tempfile::tempfile()?;
        let group = ProcessGroup::new()?;
        command
            .kill_on_drop(true)
            .stdin(Stdio::null())
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        let status = group.spawn_async(&mut command)?.wait().await?;
        drop(group);
        Ok(StepResult {
            exit_code: exit_code(status) as u8,
            stdout: read_end(&mut stdout)?,
            stderr: read_end(&mut stderr)?,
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
            include_bytes!("../hooks/spark-submit"),
        )?;
        fs::write(spark.join("spark-defaults.conf"), self.spark_defaults())?;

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

    /// Returns the cluster's own Spark properties, and then those for local mode and for S3.
    fn spark_defaults(&self) -> String {
        let mut lines = Vec::new();
        for (name, value) in &self.step.spark_defaults {
            if !CLUSTER_ONLY_PROPERTIES
                .iter()
                .any(|prefix| name.starts_with(prefix))
            {
                lines.push(format!(
                    "{name}={}",
                    value.replace('\\', r"\\").replace('\n', r"\n")
                ));
            }
        }
        let s3 = [
            ("s3.impl", "org.apache.hadoop.fs.s3a.S3AFileSystem"),
            ("s3n.impl", "org.apache.hadoop.fs.s3a.S3AFileSystem"),
            ("s3a.endpoint", &self.url),
            ("s3a.endpoint.region", self.step.region()),
            ("s3a.path.style.access", "true"),
            (
                "s3a.aws.credentials.provider",
                "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            ),
            ("s3a.access.key", &self.step.account().to_string()),
            ("s3a.secret.key", "fake"),
        ];
        lines.extend(s3.map(|(name, value)| format!("spark.hadoop.fs.{name}={value}")));
        lines.push("spark.master=local[*]".to_owned());
        lines.push("spark.driver.host=127.0.0.1".to_owned());
        lines.push("spark.ui.enabled=false".to_owned());
        lines.join("\n")
    }
}

fn read_end(file: &mut File) -> io::Result<String> {
    let start = file.metadata()?.len().saturating_sub(MAX_LOG_BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(MAX_LOG_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
