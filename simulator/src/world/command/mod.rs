//! What a step or a bootstrap action runs, and what can be told from its words.

mod effects;
mod files;
pub(crate) mod installed;
mod shell;
mod spark_submit;
mod streaming;

pub(crate) use self::{
    effects::{Places, Reach},
    files::{Direction, FileUse, used_by},
    shell::Program,
};
use self::{
    shell::{Script, file_name},
    spark_submit::SparkSubmit,
};
use super::inventory::s3_path;
use crate::rules::Failure;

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
    /// Returns the command as someone would type it on a node.
    pub(crate) fn words(&self) -> Vec<String> {
        let only_runs_args = self.executable().is_some();
        let program = (!only_runs_args).then_some(&self.program);
        program.into_iter().chain(&self.args).cloned().collect()
    }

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

    /// Reads what the command runs. The text of a script in S3 or of a jar is not known, so its
    /// arguments may stand in for it.
    pub(crate) fn script(&self) -> Script {
        // EMR drops an empty argument.
        let mut words = Vec::from_iter(self.args.iter().filter(|arg| !arg.is_empty()).cloned());
        if self.is_command_runner() {
            return Script::of_command(words);
        }
        let arguments = words.join(" ");
        let text = arguments.strip_prefix("-c ").unwrap_or(&arguments);
        if text.starts_with("exit ") || text.starts_with("sleep ") {
            return Script::of_text(text);
        }
        let starts_shell = words.first().is_some_and(|first| shell::is_shell(first));
        if !self.is_script_runner() && !starts_shell {
            words.insert(0, self.program.clone());
        }
        Script::of_command(words)
    }

    /// Returns the exit code that the command's own words make certain, or else 0.
    pub(super) fn exit_code(&self) -> u8 {
        self.script().exit_code()
    }

    fn names_urls(&self) -> bool {
        self.args.iter().any(|arg| arg.contains("://"))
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
        if !self.is_command_runner() || !self.names_urls() {
            return None;
        }
        let script = self.script();
        let failure_at = |index: usize| {
            let mut files = used_by(&script.programs[index]).into_iter();
            files.find_map(&failure_of)
        };
        let failure = script.sure_failure(&|index| failure_at(index).map(|_| 1))?;
        failure_at(failure.culprit?)
    }

    /// Returns whether the step submits a Spark application, by itself or from inside a shell.
    pub(crate) fn uses_spark(&self) -> bool {
        let mut words = self.args.iter().flat_map(|arg| arg.split([' ', ';', '&']));
        self.executable().is_some()
            && words.any(|word| matches!(file_name(word), "spark-submit" | "spark-example"))
    }

    /// Returns whether a Spark driver would run in a container, and not in the step's own process.
    /// `default_mode` is the cluster's `spark.submit.deployMode`.
    pub(crate) fn is_in_cluster_mode(&self, default_mode: Option<&str>) -> bool {
        self.script().programs.iter().any(|program| {
            let mode = || {
                SparkSubmit::read(&program.args)
                    .deploy_mode()
                    .or(default_mode)
            };
            matches!(program.name(), "spark-submit" | "spark-example") && mode() == Some("cluster")
        })
    }

    /// Returns the URL of the script or application that the step fetches from S3, if it does.
    pub fn main_file(&self) -> Option<&str> {
        if self.executable()? == "spark-submit" {
            return files::spark_application(&self.args[1..]);
        }
        let first = self.args.first().filter(|_| self.is_script_runner())?;
        s3_path(first).map(|_| first.as_str())
    }

    /// Returns the URLs of the objects in S3 without which the step may fail.
    pub(crate) fn needed_objects(&self) -> Vec<String> {
        let jar = s3_path(&self.program).map(|_| self.program.as_str());
        let mut urls = Vec::from_iter(jar.into_iter().chain(self.main_file()).map(str::to_owned));
        if self.names_urls() {
            let script = self.script();
            let files = script.programs.iter().flat_map(used_by);
            urls.extend(files.filter(|file| file.must_exist).map(FileUse::url));
        }
        urls
    }

    /// Returns how far the command's effects can go.
    pub(crate) fn reach(&self) -> Reach {
        if !self.is_command_runner() {
            return Reach::Anything;
        }
        let script = self.script();
        let reaches = script.programs.iter().map(Reach::of);
        reaches.max().unwrap_or_default()
    }

    /// Returns the places in S3 that the command names, and may write to.
    pub(crate) fn places(&self) -> Places {
        if !self.names_urls() {
            return Places::default();
        }
        let first_argument = usize::from(self.is_script_runner());
        Places::named_in(&self.args[first_argument..], &self.script().programs)
    }
}

/// Returns the failure that a program's own arguments make certain, if they do.
pub(crate) fn failure_on_arguments(program: &Program) -> Option<Failure> {
    if program.is_streaming_job() {
        streaming::failure_of_tasks(&program.args)
    } else if program.name() == "spark-submit" {
        SparkSubmit::read(&program.args).refusal
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_is_certain_to_fail_has_an_exit_code() {
        let cases: [(&str, &[&str], u8); 11] = [
            ("job.jar", &["bash", "-c", "exit 4"], 4),
            ("command-runner.jar", &["false"], 1),
            ("command-runner.jar", &["sudo", "bash", "-c", "exit 3"], 3),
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
    fn the_main_file_is_the_application_and_never_an_option_or_an_argument() {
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
            assert_eq!(command.main_file(), script, "{line}");
        }
    }
}
