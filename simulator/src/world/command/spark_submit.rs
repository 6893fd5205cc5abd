//! How `spark-submit` reads its arguments.

use super::shell::EXPANSION;
use crate::rules::{self, Failure};

/// The options that take a value, in any version from 1.4 to 4.1.
const OPTIONS: [&str; 32] = [
    "--archives",
    "--class",
    "--conf",
    "-c",
    "--deploy-mode",
    "--driver-class-path",
    "--driver-cores",
    "--driver-default-class-path",
    "--driver-java-options",
    "--driver-library-path",
    "--driver-memory",
    "--exclude-packages",
    "--executor-cores",
    "--executor-memory",
    "--extra-properties-file",
    "--files",
    "--jars",
    "--keytab",
    "--kill",
    "--master",
    "--name",
    "--num-executors",
    "--packages",
    "--principal",
    "--properties-file",
    "--proxy-user",
    "--py-files",
    "--queue",
    "--remote",
    "--repositories",
    "--status",
    "--total-executor-cores",
];

const SWITCHES: [&str; 4] = ["--load-spark-defaults", "--supervise", "--verbose", "-v"];

/// With one of these, `spark-submit` does something else than run an application.
const OTHER_TASKS: [&str; 5] = ["--help", "-h", "--version", "--kill", "--status"];

const FILE_OPTIONS: [&str; 4] = ["--archives", "--files", "--jars", "--py-files"];

#[derive(Default)]
pub(super) struct SparkSubmit<'a> {
    options: Vec<(&'a str, &'a str)>,
    pub(super) application: Option<&'a str>,
    /// Why `spark-submit` is sure to refuse the arguments.
    pub(super) refusal: Option<Failure>,
}

impl<'a> SparkSubmit<'a> {
    pub(super) fn read(args: &'a [String]) -> Self {
        let mut submit = Self::default();
        let mut rest = args.iter();
        let refusal = submit.read_up_to_application(&mut rest).err();
        // What a shell fills in may be any number of words.
        let read = &args[..args.len() - rest.len()];
        let is_certain = !read.iter().any(|arg| arg.contains(EXPANSION));
        submit.refusal = refusal.filter(|_| is_certain);
        submit
    }

    fn read_up_to_application(
        &mut self,
        args: &mut impl Iterator<Item = &'a String>,
    ) -> Result<(), Failure> {
        while let Some(arg) = args.next() {
            let (name, attached) = match arg.split_once('=') {
                Some((name, value)) if arg.starts_with("--") && !value.is_empty() => {
                    (name, Some(value))
                }
                _ => (arg.as_str(), None),
            };
            if OTHER_TASKS.contains(&name) {
                return Ok(());
            } else if OPTIONS.contains(&name) {
                let value = attached.or_else(|| args.next().map(String::as_str));
                let value =
                    value.ok_or_else(|| rules::SPARK_VALUE_MISSING.failure_with([&name]))?;
                check_value(name, value)?;
                self.options.push((name, value));
            } else if !name.starts_with('-') {
                self.application = Some(name);
                return Ok(());
            } else if !SWITCHES.contains(&name) {
                return Err(unknown_option(name));
            }
        }
        Err(rules::SPARK_APPLICATION_MISSING.failure())
    }

    /// Returns the last value of an option, which is the one that counts.
    fn value_of(&self, option: &str) -> Option<&'a str> {
        let found = self.options.iter().rfind(|(name, _)| *name == option);
        found.map(|&(_, value)| value)
    }

    /// Returns the lists of files that go with the application.
    pub(super) fn file_lists(&self) -> impl Iterator<Item = &'a str> {
        let options = FILE_OPTIONS.into_iter();
        options.filter_map(|option| self.value_of(option))
    }

    /// Returns `client` or `cluster`, if the arguments choose one.
    pub(super) fn deploy_mode(&self) -> Option<&'a str> {
        let mut values = self.options.iter().rev().map(|&(_, value)| value);
        let in_conf = values.find_map(|value| value.strip_prefix("spark.submit.deployMode="));
        let in_master = || self.value_of("--master")?.strip_prefix("yarn-");
        self.value_of("--deploy-mode")
            .or(in_conf)
            .or_else(in_master)
    }
}

fn check_value(option: &str, value: &str) -> Result<(), Failure> {
    match option {
        "--conf" | "-c" if !value.contains('=') => {
            Err(rules::SPARK_CONF_MALFORMED.failure_with([&value]))
        }
        "--deploy-mode" if !matches!(value, "client" | "cluster") => {
            Err(rules::SPARK_DEPLOY_MODE_UNKNOWN.failure())
        }
        _ => Ok(()),
    }
}

fn unknown_option(name: &str) -> Failure {
    let failure = rules::SPARK_OPTION_UNKNOWN.failure_with([&name]);
    match name.split_once(' ') {
        Some((option, _)) if OPTIONS.contains(&option) => {
            failure.because(format!("{option} and its value must be two arguments"))
        }
        _ => failure,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(line: &str) -> Vec<String> {
        line.split_terminator('|').map(str::to_owned).collect()
    }

    /// Each message is the one that Spark 3.5.6 prints for these arguments.
    #[test]
    fn wrong_arguments_get_sparks_own_message() {
        let cases = [
            (
                "--deploy-mode cluster|a.py",
                "Unrecognized option: --deploy-mode cluster",
            ),
            (
                "--deploy_mode|cluster|a.py",
                "Unrecognized option: --deploy_mode",
            ),
            ("--conf a=b|a.py", "Unrecognized option: --conf a"),
            ("--master=", "Unrecognized option: --master="),
            ("--class|X", "Missing application resource."),
            ("--class", "Missing argument for option '--class'."),
            ("--conf|foo|a.py", "Invalid argument to --conf: foo"),
            (
                "--deploy-mode|Cluster|a.py",
                "must be either \"client\" or \"cluster\"",
            ),
        ];
        for (line, message) in cases {
            let refusal = SparkSubmit::read(&args(line)).refusal.expect(line);
            assert!(refusal.message.ends_with(message), "{}", refusal.message);
        }
    }

    #[test]
    fn an_applications_own_arguments_and_what_a_shell_fills_in_are_never_refused() {
        for line in [
            "a.py|--deploy_mode|x",
            "-v|--conf=a=b|-c|c=d|--name|--odd|a.py",
            "--version",
            "--status|driver-1",
            "--class|\0CLASS",
            "--deploy-mode|\0MODE|a.py",
        ] {
            assert_eq!(SparkSubmit::read(&args(line)).refusal, None, "{line}");
        }
    }

    #[test]
    fn the_deploy_mode_can_be_chosen_in_three_ways() {
        for (line, mode) in [
            ("--deploy-mode=cluster|a.py", Some("cluster")),
            (
                "--conf|spark.submit.deployMode=cluster|a.py",
                Some("cluster"),
            ),
            ("--master|yarn-cluster|a.py", Some("cluster")),
            ("--master|yarn|a.py|--deploy-mode|cluster", None),
        ] {
            assert_eq!(SparkSubmit::read(&args(line)).deploy_mode(), mode, "{line}");
        }
    }
}
