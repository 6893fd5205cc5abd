//! What a command would have done for later steps, had it really run.

use std::collections::BTreeSet;

use super::{
    files::{self, Direction},
    installed,
    shell::Program,
};

/// These leave nothing in S3 but what their arguments name, and install nothing.
const PLAIN_PROGRAMS: [&str; 27] = [
    ":",
    "[",
    "aws",
    "cat",
    "cd",
    "chmod",
    "date",
    "echo",
    "export",
    "false",
    "grep",
    "head",
    "hostname",
    "ls",
    "mkdir",
    "printf",
    "pwd",
    "rm",
    "s3-dist-cp",
    "sleep",
    "state-pusher-script",
    "tail",
    "tee",
    "test",
    "touch",
    "true",
    "wc",
];

/// How far a program's effects can go. Each level includes the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// It writes only where its arguments say.
    #[default]
    NamedPlaces,
    /// It runs a job of the user's, which may write anywhere in S3.
    AnyObject,
    /// It may also install programs.
    Anything,
}

impl Reach {
    pub(crate) fn of(program: &Program) -> Self {
        let verb = program.args.first().map_or("", String::as_str);
        let copies_to_system =
            program.name() == "aws" && program.args.iter().any(|arg| arg.starts_with("/usr/"));
        match program.name() {
            _ if copies_to_system => Self::Anything,
            "aws" if verb != "s3" => Self::AnyObject,
            name if PLAIN_PROGRAMS.contains(&name) => Self::NamedPlaces,
            "hadoop" | "hdfs" if matches!(verb, "fs" | "dfs") => Self::NamedPlaces,
            "hadoop" | "hadoop-streaming" | "yarn" => Self::AnyObject,
            _ if installed::owner_of(program).is_some() => Self::AnyObject,
            _ => Self::Anything,
        }
    }
}

/// Places in S3 that something may have written to. Each is a bucket and the start of some keys.
#[derive(Debug, Clone, Default)]
pub(crate) struct Places(BTreeSet<String>);

impl Places {
    /// Returns the places that some arguments name, but for those that are only read.
    pub(super) fn named_in(args: &[String], programs: &[Program]) -> Self {
        let mut named = BTreeSet::from_iter(args.iter().flat_map(|arg| files::paths_in(arg)));
        let uses = Vec::from_iter(programs.iter().flat_map(files::used_by));
        for file in uses.iter().filter(|file| file.direction == Direction::Read) {
            named.remove(file.path);
        }
        let written = uses
            .iter()
            .filter(|file| file.direction == Direction::Write);
        named.extend(written.map(|file| file.path));
        let with_slash = |path: &str| {
            let slash = if path.contains('/') { "" } else { "/" };
            format!("{path}{slash}")
        };
        Self(named.into_iter().map(with_slash).collect())
    }

    pub(crate) fn of_program(program: &Program) -> Self {
        Self::named_in(&program.args, std::slice::from_ref(program))
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Returns whether an object is in one of the places, or a folder holds one.
    pub(crate) fn overlaps(&self, path: &str) -> bool {
        let mut ends = path.char_indices().map(|(end, _)| end).chain([path.len()]);
        let folder = format!("{path}/");
        let first_after = self.0.range(folder.clone()..).next();
        first_after.is_some_and(|place| place.starts_with(&folder))
            || ends.any(|end| self.0.contains(&path[..end]))
    }
}
