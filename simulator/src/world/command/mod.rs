//! What a step or a bootstrap action runs, and what can be told from its words.

use std::cell::RefCell;

use super::{
    files::{self, Direction, FileUse, spark_application},
    inventory::s3_path,
    shell_script::{self, file_name},
};

/// What a step or a bootstrap action runs.
#[derive(Debug, Clone)]
pub struct Command {
    /// The name that the caller gave it.
    pub name: String,
    /// A step's jar, or a bootstrap action's script.
    pub program: String,
    /// The arguments of that program.
    pub args: Vec<String>,
}

impl Command {
    /// Returns whether the step's jar only runs its arguments as a command.
    pub(crate) fn is_command_runner(&self) -> bool {
        file_name(&self.program) == "command-runner.jar"
    }

    /// Returns whether the step's jar fetches its first argument, and runs that.
    pub fn is_script_runner(&self) -> bool {
        file_name(&self.program) == "script-runner.jar"
    }

    /// Returns the name of the program that one of those two jars would run.
    pub(crate) fn executable(&self) -> Option<&str> {
        let is_plain_command = self.is_command_runner() || self.is_script_runner();
        let first = self.args.first()?;
        is_plain_command.then(|| file_name(first))
    }

    /// Returns the exit code that the command's own words make certain, or else 0.
    pub(super) fn exit_code(&self) -> u8 {
        let first = self.args.first().map_or("", |first| first.trim());
        if self.is_command_runner() {
            // There is no shell, so a whole command line is taken for the name of a program.
            if first.contains(char::is_whitespace) {
                return 1;
            }
            return shell_script::exit_code_of_command(&self.args);
        }
        // The text of a script or a jar is not known, so its arguments may stand in for it.
        let arguments = self.args.join(" ");
        let script = arguments.strip_prefix("-c ").unwrap_or(&arguments);
        if script.starts_with("exit ") || script.starts_with("sleep ") {
            return shell_script::exit_code_of_script(script);
        }
        let mut words = self.args.clone();
        if !self.is_script_runner() && !shell_script::is_shell(first) {
            words.insert(0, self.program.clone());
        }
        shell_script::exit_code_of_command(&words)
    }

    /// Returns the failure that the command cannot get past, if `failure_of` gives one for a file
    /// that the command is sure to use. The step's own jar is not among those.
    pub(crate) fn failure_on_files<T>(
        &self,
        failure_of: impl Fn(FileUse) -> Option<T>,
    ) -> Option<T> {
        if self.is_script_runner() {
            return failure_of(FileUse::of_object(self.args.first()?, Direction::Read)?);
        }
        if !self.is_command_runner() || !self.args.iter().any(|arg| arg.contains("://")) {
            return None;
        }
        let first_failure = RefCell::new(None);
        let fails = |words: &[String]| {
            let failure = files::used_by(words).into_iter().find_map(&failure_of);
            let has_failed = failure.is_some();
            first_failure.replace_with(|first: &mut Option<T>| first.take().or(failure));
            has_failed
        };
        let exit_code = shell_script::exit_code_given(&self.args, &fails);
        first_failure.into_inner().filter(|_| exit_code != 0)
    }

    /// Returns whether the step submits a Spark application, by itself or from inside a shell.
    pub(crate) fn uses_spark(&self) -> bool {
        let mut words = self.args.iter().flat_map(|arg| arg.split([' ', ';', '&']));
        self.executable().is_some()
            && words.any(|word| matches!(file_name(word), "spark-submit" | "spark-example"))
    }

    /// Returns whether a Spark driver would run in a container, and not in the step's own process.
    pub(crate) fn is_in_cluster_mode(&self) -> bool {
        let line = self.args.join(" ").replace('=', " ");
        line.contains("--deploy-mode cluster") || line.contains("spark.submit.deployMode cluster")
    }

    /// Returns the URL of the script or application that the step fetches from S3, if it does.
    pub fn script(&self) -> Option<&str> {
        let script = if self.executable()? == "spark-submit" {
            let args = &self.args[1..];
            &args[spark_application(args)?]
        } else if self.is_script_runner() {
            &self.args[0]
        } else {
            return None;
        };
        s3_path(script).map(|_| script.as_str())
    }

    /// Returns the objects in S3 without which the step fails.
    pub(crate) fn needed_objects(&self) -> impl Iterator<Item = &str> {
        let jar = s3_path(&self.program).map(|_| self.program.as_str());
        jar.into_iter().chain(self.script())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_is_certain_to_fail_has_an_exit_code() {
        let cases: [(&str, &[&str], u8); 12] = [
            ("job.jar", &["bash", "-c", "exit 4"], 4),
            ("command-runner.jar", &["false"], 1),
            ("command-runner.jar", &["sudo", "bash", "-c", "exit 3"], 3),
            ("command-runner.jar", &["spark-submit job.py"], 1),
            ("command-runner.jar", &["job", "--on-error", "exit", "1"], 0),
            ("command-runner.jar", &["spark-submit", "-c", "false"], 0),
            ("file:///bin/false", &[], 1),
            ("file:///bin/bash", &["-c", "true; false"], 1),
            ("s3://b/setup.sh", &["-c", "exit 17"], 17),
            ("s3://b/setup.sh", &["false", "prod"], 0),
            ("s3://b/job.jar", &["-c", "false"], 0),
            ("s3://b/script-runner.jar", &["s3://b/a.sh", "false"], 0),
        ];
        for (program, args, exit_code) in cases {
            let command = Command {
                name: String::new(),
                program: program.to_owned(),
                args: args.iter().map(|&arg| arg.to_owned()).collect(),
            };
            assert_eq!(command.exit_code(), exit_code, "{program} {args:?}");
        }
    }

    #[test]
    fn the_script_is_the_application_and_never_an_option_or_an_argument() {
        let runner = "s3://us-east-1.elasticmapreduce/libs/script-runner/script-runner.jar";
        let cases = [
            (
                "command-runner.jar spark-submit s3://b/a.py s3://b/in",
                Some("s3://b/a.py"),
            ),
            (
                "command-runner.jar /usr/bin/spark-submit -v s3a://b/a.py",
                Some("s3a://b/a.py"),
            ),
            (
                "command-runner.jar spark-submit --jars s3://b/x s3://b/a",
                Some("s3://b/a"),
            ),
            (
                "command-runner.jar spark-submit --conf=a=b s3://b/a",
                Some("s3://b/a"),
            ),
            (
                "command-runner.jar spark-submit /home/hadoop/a.py s3://b/in",
                None,
            ),
            ("command-runner.jar spark-submit --class", None),
            ("command-runner.jar aws s3 cp s3://b/a .", None),
            ("command-runner.jar", None),
            (
                &format!("{runner} s3://b/a.sh s3://b/in"),
                Some("s3://b/a.sh"),
            ),
            ("s3://b/own.jar s3://b/in", None),
        ];
        for (line, script) in cases {
            let mut words = line.split(' ').map(str::to_owned);
            let command = Command {
                name: String::new(),
                program: words.next().unwrap(),
                args: words.collect(),
            };
            assert_eq!(command.script(), script, "{line}");
        }
    }
}
