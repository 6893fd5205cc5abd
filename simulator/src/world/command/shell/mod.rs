//! Tells whether a command is sure to fail, without running it.
//!
//! Nothing is known of most programs, so each may succeed or fail, and a script can take many
//! courses. It is sure to fail only if every one of them ends in failure. Whatever is not
//! understood may succeed.

mod parse;
#[cfg(test)]
mod tests;
mod tokens;

use self::parse::{Node, Options, When};
pub(crate) use self::{
    parse::{Program, file_name, is_shell},
    tokens::EXPANSION,
};

/// A command, and any shell script in it, as far as it can be read.
pub(crate) struct Script {
    /// These are in the order in which they are written.
    pub(crate) programs: Vec<Program>,
    root: Node,
}

/// How a script fails on every course.
pub(crate) struct SureFailure {
    pub(crate) exit_code: u8,
    /// The index of the last program that `exit_code_of` said would fail, on the way there.
    pub(crate) culprit: Option<usize>,
}

impl Script {
    pub(super) fn of_command(words: Vec<String>) -> Self {
        let mut programs = Vec::new();
        let root = parse::command(words, &mut programs);
        Self { programs, root }
    }

    pub(super) fn of_text(script: &str) -> Self {
        Self::of_command(["bash", "-c", script].map(str::to_owned).into())
    }

    /// Returns how the script is sure to fail, if it is. Given a program's index, `exit_code_of`
    /// returns the code with which that is sure to fail, if it is.
    pub(crate) fn sure_failure(
        &self,
        exit_code_of: &dyn Fn(usize) -> Option<u8>,
    ) -> Option<SureFailure> {
        let shell = Shell {
            programs: &self.programs,
            exit_code_of,
            errexit: false,
            pipefail: false,
            exits: Vec::new(),
        };
        let start = Course {
            status: 0,
            is_expected: true,
            culprit: None,
        };
        let ends = shell.run_to_end(&self.root, vec![start], false);
        let likeliest = ends.first()?;
        ends.iter().all(Course::has_failed).then_some(SureFailure {
            exit_code: likeliest.status,
            culprit: likeliest.culprit,
        })
    }

    /// Returns the code with which the script's own words make it fail, or else 0.
    pub(super) fn exit_code(&self) -> u8 {
        let failure = self.sure_failure(&|_| None);
        failure.map_or(0, |failure| failure.exit_code)
    }
}

/// One way in which a script can have run so far.
#[derive(Clone, Copy)]
struct Course {
    /// The exit code of its last command.
    status: u8,
    /// Whether every program has succeeded that could.
    is_expected: bool,
    culprit: Option<usize>,
}

impl Course {
    fn has_failed(&self) -> bool {
        self.status != 0
    }

    fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    /// Returns the course on which a program fails that need not.
    fn with_mishap(self) -> Self {
        Self {
            status: 1,
            is_expected: false,
            ..self
        }
    }
}

/// Keeps one course that has succeeded and one that has failed. The expected one is first.
fn merged(mut courses: Vec<Course>) -> Vec<Course> {
    courses.sort_by_key(|course| (course.has_failed(), !course.is_expected));
    courses.dedup_by_key(|course| course.has_failed());
    courses.sort_by_key(|course| !course.is_expected);
    courses
}

/// The conditions under which a command runs.
#[derive(Clone, Copy)]
struct Conditions {
    /// It is left of `&&` or `||`, where `set -e` has no effect.
    is_tested: bool,
    /// Some courses go round it.
    is_optional: bool,
}

struct Shell<'a> {
    programs: &'a [Program],
    exit_code_of: &'a dyn Fn(usize) -> Option<u8>,
    /// This and the next are true only if they are on every course.
    errexit: bool,
    pipefail: bool,
    /// The courses that have left the shell.
    exits: Vec<Course>,
}

impl Shell<'_> {
    fn subshell(&self) -> Self {
        Self {
            exits: Vec::new(),
            ..*self
        }
    }

    /// Runs all that a shell has to do, and returns how it can end. It can always fail.
    fn run_to_end(mut self, node: &Node, courses: Vec<Course>, is_tested: bool) -> Vec<Course> {
        let conditions = Conditions {
            is_tested,
            is_optional: false,
        };
        let mishap = courses.first().map(|course| course.with_mishap());
        let mut ends = self.run(node, courses, conditions);
        ends.extend(self.exits.into_iter().chain(mishap));
        merged(ends)
    }

    /// Takes the courses that reach a node, and returns those that go on after it.
    fn run(
        &mut self,
        node: &Node,
        mut courses: Vec<Course>,
        conditions: Conditions,
    ) -> Vec<Course> {
        let Some(&course) = courses.first() else {
            return courses;
        };
        let either_way = vec![course.with_status(0), course.with_mishap()];
        match node {
            &Node::Run(index) => {
                let ends = self.failure_of(index, course).map(|failed| vec![failed]);
                self.apply_errexit(ends.unwrap_or(either_way), conditions)
            }
            Node::Exit(code) => {
                let exit = |course: Course| course.with_status(code.unwrap_or(course.status));
                self.exits.extend(courses.into_iter().map(exit));
                Vec::new()
            }
            &Node::Set(options) => {
                self.set(options, conditions.is_optional);
                either_way
            }
            Node::Sequence(nodes) => {
                for node in nodes {
                    courses = self.run(node, courses, conditions);
                }
                courses
            }
            Node::Chain(links) => self.run_chain(links, courses, conditions),
            Node::Pipeline(nodes) => {
                let ends = self.run_pipeline(nodes, &courses, conditions);
                self.apply_errexit(ends, conditions)
            }
            Node::Subshell(body) => {
                let ends = self
                    .subshell()
                    .run_to_end(body, courses, conditions.is_tested);
                self.apply_errexit(ends, conditions)
            }
            Node::Redirected(body) => {
                let conditions = Conditions {
                    is_optional: true,
                    ..conditions
                };
                let mut ends = self.run(body, courses, conditions);
                ends.push(course.with_mishap());
                merged(ends)
            }
            Node::Shell(options, body) => {
                let mut shell = self.subshell();
                shell.errexit = options.errexit == Some(true);
                shell.pipefail = options.pipefail == Some(true);
                let ends = shell.run_to_end(body, vec![course.with_status(0)], false);
                self.apply_errexit(ends, conditions)
            }
            Node::Opaque => either_way,
            Node::Doubt => {
                self.exits.push(course.with_status(0));
                either_way
            }
        }
    }

    /// Returns the course after a program, if that is sure to fail.
    fn failure_of(&self, index: usize, course: Course) -> Option<Course> {
        if self.programs[index].name() == "false" {
            return Some(course.with_status(1));
        }
        Some(Course {
            status: (self.exit_code_of)(index)?,
            culprit: Some(index),
            ..course
        })
    }

    fn apply_errexit(&mut self, mut courses: Vec<Course>, conditions: Conditions) -> Vec<Course> {
        if self.errexit && !conditions.is_tested {
            self.exits
                .extend(courses.extract_if(.., |course| course.has_failed()));
        }
        courses
    }

    fn set(&mut self, options: Options, is_optional: bool) {
        let settings = [
            (&mut self.errexit, options.errexit),
            (&mut self.pipefail, options.pipefail),
        ];
        for (setting, wanted) in settings {
            match wanted {
                Some(true) if !is_optional => *setting = true,
                Some(false) => *setting = false,
                _ => {}
            }
        }
    }

    fn run_chain(
        &mut self,
        links: &[(When, Node)],
        mut courses: Vec<Course>,
        conditions: Conditions,
    ) -> Vec<Course> {
        for (position, (when, node)) in links.iter().enumerate() {
            let reaches = |course: &mut Course| match when {
                When::Always => true,
                When::AfterSuccess => !course.has_failed(),
                When::AfterFailure => course.has_failed(),
            };
            let reaching = courses.extract_if(.., reaches).collect();
            let conditions = Conditions {
                is_tested: conditions.is_tested || position + 1 < links.len(),
                is_optional: conditions.is_optional || position > 0,
            };
            courses.extend(self.run(node, reaching, conditions));
            courses = merged(courses);
        }
        courses
    }

    /// The last command decides, unless `pipefail` is on and an earlier one is sure to fail.
    fn run_pipeline(
        &self,
        nodes: &[Node],
        courses: &[Course],
        conditions: Conditions,
    ) -> Vec<Course> {
        let mut deciding: Vec<Course> = Vec::new();
        for node in nodes {
            let ends = self
                .subshell()
                .run_to_end(node, courses.to_vec(), conditions.is_tested);
            let is_sure = |ends: &[Course]| !ends.is_empty() && ends.iter().all(Course::has_failed);
            if !self.pipefail || !is_sure(&deciding) || is_sure(&ends) {
                deciding = ends;
            }
        }
        deciding
    }
}
