//! Finds what keeps a step from working, where its request and S3 already show it.
//!
//! Most steps and all bootstrap actions are not really run, so what they would have installed or
//! written is not there. Nothing that one of them could have provided counts as missing.

use crate::{
    cluster::{context::Context, launch::Launch},
    rules::{self, Failure},
    world::{
        Command,
        command::{self, Places, Program, Reach, installed},
        facts::Subject,
        s3_path,
    },
};

/// A shell reports this for a program that it cannot find.
const NOT_FOUND: u8 = 127;

/// Why a step is sure to fail.
pub(super) struct Flaw {
    pub(super) failure: Failure,
    /// What the real program would print.
    pub(super) stderr: String,
    pub(super) exit_code: u8,
}

impl From<Failure> for Flaw {
    fn from(failure: Failure) -> Self {
        Self {
            stderr: failure.message.clone(),
            failure,
            exit_code: 1,
        }
    }
}

/// What a cluster's steps may have done that the simulator has not seen.
#[derive(Debug, Clone, Default)]
pub(super) struct UnseenWork {
    may_have_installed: bool,
    may_have_written_anywhere: bool,
    /// The places that the region has not been told of yet.
    pub(super) places: Places,
}

impl UnseenWork {
    /// Notes that a step has started. What a real one writes is in the companion.
    pub(super) fn add_step(&mut self, command: &Command, really_runs: bool) {
        let reach = command.reach();
        if really_runs {
            self.may_have_installed |= reach == Reach::Anything;
        } else {
            self.add(reach, command.places());
        }
    }

    fn add(&mut self, reach: Reach, places: Places) {
        self.may_have_installed |= reach == Reach::Anything;
        self.may_have_written_anywhere |= reach >= Reach::AnyObject;
        self.places.add(places);
    }
}

/// Looks at a step that is about to start.
pub(super) struct Inspection<'a> {
    pub(super) launch: &'a Launch,
    pub(super) context: &'a Context<'a>,
    pub(super) unseen: &'a UnseenWork,
}

impl Inspection<'_> {
    /// Returns whether an object is not in S3, and no command that was not really run, in any
    /// cluster of the region, has named it or a folder above it.
    pub(super) fn is_missing(&self, url: &str) -> bool {
        let Some(path) = s3_path(url) else {
            return false;
        };
        let names_it = |action: &Command| action.places().overlaps(path);
        !self.context.surroundings().has(Subject::S3Object, url)
            && !self.unseen.places.overlaps(path)
            && !self.context.common.unseen_places.overlaps(path)
            && !self.launch.bootstrap_actions.iter().any(names_it)
    }

    /// A step's own script is code, which other steps hardly ever write without naming it.
    pub(super) fn flaw_of_main_file(&self, command: &Command) -> Option<Flaw> {
        let url = command.main_file().filter(|url| self.is_missing(url))?;
        self.unless_disabled(missing_file(url).into())
    }

    /// Returns the flaw of a program that the command cannot get past.
    pub(super) fn flaw_of_programs(&self, command: &Command) -> Option<Flaw> {
        let script = command.script();
        let has_actions = !self.launch.bootstrap_actions.is_empty();
        let mut earlier = UnseenWork {
            may_have_installed: has_actions || self.unseen.may_have_installed,
            may_have_written_anywhere: has_actions || self.unseen.may_have_written_anywhere,
            places: Places::default(),
        };
        let mut flaws = Vec::new();
        for program in &script.programs {
            flaws.push(self.flaw_of(program, &earlier));
            earlier.add(Reach::of(program), Places::of_program(program));
        }
        let failure = script.sure_failure(&|index| Some(flaws[index].as_ref()?.exit_code))?;
        Some(Flaw {
            exit_code: failure.exit_code,
            ..flaws.swap_remove(failure.culprit?)?
        })
    }

    fn flaw_of(&self, program: &Program, earlier: &UnseenWork) -> Option<Flaw> {
        let flaws = [
            self.flaw_of_installation(program, earlier),
            command::failure_on_arguments(program).map(Flaw::from),
            self.flaw_of_files(program, earlier),
        ];
        let mut flaws = flaws.into_iter().flatten();
        flaws.find_map(|flaw| self.unless_disabled(flaw))
    }

    fn flaw_of_installation(&self, program: &Program, earlier: &UnseenWork) -> Option<Flaw> {
        let path = &program.path;
        let first_of_several_words = path.trim().split_once(char::is_whitespace);
        let is_command_line = first_of_several_words.is_some_and(|(word, _)| !word.contains("://"));
        let why = if is_command_line && !program.is_in_shell {
            "there is no shell, so each word of the command must be an argument of its own".into()
        } else if !earlier.may_have_installed && self.lacks(program) {
            let owner = installed::owner_of(program)?;
            format!("the cluster was launched without the application {owner}")
        } else {
            return None;
        };
        let failure = rules::STEP_PROGRAM_MISSING
            .failure_with([path])
            .because(why);
        let (stderr, exit_code) = if program.is_in_shell {
            (format!("bash: {path}: command not found"), NOT_FOUND)
        } else {
            (format!("java.io.IOException: {}", failure.message), 1)
        };
        Some(Flaw {
            failure,
            stderr,
            exit_code,
        })
    }

    fn lacks(&self, program: &Program) -> bool {
        let launch = self.launch;
        let mut applications = launch.applications.iter();
        launch.software.release.is_some()
            && !launch.has_custom_ami
            && applications.all(|application| installed::lacks(&application.name, program))
    }

    fn flaw_of_files(&self, program: &Program, earlier: &UnseenWork) -> Option<Flaw> {
        if earlier.may_have_written_anywhere {
            return None;
        }
        let file = command::used_by(program).into_iter().find(|file| {
            file.must_exist && !earlier.places.overlaps(file.path) && self.is_missing(&file.url())
        })?;
        let url = file.url();
        let mut flaw = Flaw::from(missing_file(&url));
        match (program.name(), &program.args[..]) {
            ("aws", _) => {
                let (_bucket, key) = file.path.split_once('/')?;
                flaw.stderr = format!(
                    "fatal error: An error occurred (404) when calling the HeadObject operation: \
                     Key \"{key}\" does not exist"
                );
            }
            ("hadoop" | "hdfs", [_, option, ..]) if !program.is_streaming_job() => {
                let verb = option.trim_start_matches('-');
                flaw.stderr = format!("{verb}: `{url}': No such file or directory");
            }
            _ => {}
        }
        Some(flaw)
    }

    fn unless_disabled(&self, flaw: Flaw) -> Option<Flaw> {
        (!self.context.world.is_disabled(flaw.failure.rule)).then_some(flaw)
    }
}

fn missing_file(url: &str) -> Failure {
    let failure = rules::STEP_FILE_MISSING.failure_with([&url]);
    failure.because(format!("{url} does not exist"))
}
