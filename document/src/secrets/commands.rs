//! Finds the passwords that a program takes after an option such as `-p`, which other programs use
//! for other things.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    ByteRange,
    named_values::{length_of_value, length_of_word},
    names::{announces_secret, is_name, is_secret},
};

/// Some programs, and the options after which they take a password.
struct Programs {
    names: &'static [&'static str],
    options: &'static [&'static str],
    /// What stands between a user and the password, if the option takes both.
    after_user: Option<char>,
}

const fn taking(options: &'static [&'static str], names: &'static [&'static str]) -> Programs {
    Programs {
        names,
        options,
        after_user: None,
    }
}

/// `login` and `credential` stand for `docker login`, `hadoop credential` and their like.
const PROGRAMS: [Programs; 10] = [
    taking(
        &["-p"],
        &["7z", "7za", "beeline", "cqlsh", "login", "sshpass"],
    ),
    taking(
        &["-p"],
        &[
            "mariadb",
            "mariadb-dump",
            "mysql",
            "mysqladmin",
            "mysqldump",
            "mysqlimport",
            "mysqlsh",
        ],
    ),
    taking(
        &["-p"],
        &[
            "mongo",
            "mongodump",
            "mongoexport",
            "mongoimport",
            "mongorestore",
            "mongosh",
        ],
    ),
    taking(&["-P"], &["bcp", "isql", "sqlcmd", "unzip", "zip"]),
    taking(&["-a"], &["redis-cli", "valkey-cli"]),
    taking(
        &["-w"],
        &[
            "kadmin",
            "ldapadd",
            "ldapmodify",
            "ldapsearch",
            "ldapwhoami",
            "vsql",
        ],
    ),
    taking(&["-value", "-k"], &["credential", "openssl"]),
    Programs {
        after_user: Some(':'),
        ..taking(&["-u", "-U", "--user", "--proxy-user"], &["curl"])
    },
    Programs {
        after_user: Some(','),
        ..taking(&["-u"], &["lftp"])
    },
    Programs {
        after_user: Some('%'),
        ..taking(&["-U", "--user"], &["smbclient"])
    },
];

/// A word in a command line, or in a list of arguments as JSON or Python prints it.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[^\s"'`\\,;|&()\[\]]+"#).expect("the pattern is valid"));

impl Programs {
    fn named(word: &str) -> Option<&'static Self> {
        let name = word.rsplit(['/', '=']).next()?;
        PROGRAMS.iter().find(|some| some.names.contains(&name))
    }

    /// If a word starts with one of the options, returns how much of it that takes. A value may
    /// follow at once.
    fn length_of_option(&self, word: &str) -> Option<usize> {
        self.options.iter().find_map(|option| {
            let value = word.strip_prefix(option);
            match option.as_bytes() {
                // curl lets short options run together, as in `-su`.
                [b'-', last] if value.is_none() && self.after_user.is_some() => {
                    let letters = word.strip_prefix('-')?.as_bytes();
                    let are_flags = letters.iter().all(u8::is_ascii_alphabetic);
                    (are_flags && letters.last() == Some(last)).then_some(word.len())
                }
                [b'-', _] => value.map(|_| option.len()),
                _ if value?.starts_with('=') => Some(option.len() + 1),
                _ => value?.is_empty().then_some(option.len()),
            }
        })
    }

    /// Returns where the password starts in an option's value, if that has one.
    fn start_of_password(&self, value: &str) -> Option<usize> {
        match self.after_user {
            Some(sign) => value.find(sign).map(|index| index + 1),
            // An option that is given no password asks for one.
            None => (!value.starts_with("--")).then_some(0),
        }
    }
}

/// Finds the passwords in a text that holds commands.
pub(super) fn find(text: &str) -> Vec<ByteRange> {
    let mut places = Vec::new();
    if !text.contains('-') {
        return places;
    }
    let mut program = None;
    let mut searched = 0;
    while let Some(word) = WORD.find_at(text, searched) {
        if ends_command(&text[searched..word.start()], word.as_str()) {
            program = None;
        }
        searched = word.end();
        let option = program.and_then(|program: &Programs| program.length_of_option(word.as_str()));
        let (Some(found), Some(length)) = (program, option) else {
            program = Programs::named(word.as_str()).or(program);
            continue;
        };
        let value = value_at(text, word.start() + length);
        searched = searched.max(value.end);
        if let Some(start) = found.start_of_password(&text[value.clone()]) {
            let start = value.start + start;
            // In `user:'password'`, the quotes are around the password alone.
            if start > value.start {
                searched = searched.max(start + length_of_value(&text[start..]));
            }
            places.push(start..searched);
        }
    }
    places
}

/// Returns whether a command ends in the separator before a word. A `;` may also be inside an
/// argument, as in SQL, so it counts only before a program whose `-p` is well known.
fn ends_command(separator: &str, word: &str) -> bool {
    let is_new_line = separator.contains('\n') && !separator.contains(['\\', ',']);
    let is_other_program = ["cp", "docker", "mkdir", "psql", "scp", "ssh"].contains(&word);
    is_new_line || (is_other_program && separator.contains([';', '&', '|']))
}

/// Returns the value that follows an option which ends at `position`.
fn value_at(text: &str, position: usize) -> ByteRange {
    let rest = &text[position..];
    let closed = rest.trim_start_matches(['\\', '"', '\'']);
    let value = match closed.strip_prefix(',') {
        Some(next_item) if closed.len() < rest.len() => next_item.trim_start(),
        _ => rest
            .trim_start_matches([' ', '\t'])
            .trim_start_matches("\\\n")
            .trim_start_matches(' '),
    };
    let start = text.len() - value.len();
    // A quote straight after the option may close the whole command, and open no value.
    if start == position && length_of_word(value) == 0 {
        return start..start;
    }
    start..start + length_of_value(value)
}

/// Reads a command whose arguments are already apart, as a step's are.
#[derive(Default)]
pub(super) struct Arguments {
    program: Option<&'static Programs>,
    next: Expected,
}

/// What the last argument says of the next.
#[derive(Default)]
enum Expected {
    #[default]
    Anything,
    Secret,
    /// It is the value of one of a program's options for a password.
    ValueFor(&'static Programs),
    /// It is a shell's script, in which a space ends a value.
    Script,
}

impl Arguments {
    /// Takes the next argument. If the rest of it is a secret from some point on, returns that.
    pub(super) fn start_of_secret(&mut self, word: &str) -> Option<usize> {
        match std::mem::take(&mut self.next) {
            _ if announces_secret(word) => self.next = Expected::Secret,
            Expected::Secret => return Some(0),
            Expected::ValueFor(program) => return program.start_of_password(word),
            Expected::Script => self.program = Programs::named(word).or(self.program),
            Expected::Anything => return self.read(word),
        }
        None
    }

    fn read(&mut self, word: &str) -> Option<usize> {
        if let Some(program) = self.program
            && let Some(length) = program.length_of_option(word)
        {
            if length < word.len() {
                return Some(length + program.start_of_password(&word[length..])?);
            }
            self.next = Expected::ValueFor(program);
        } else if let Some((name, _)) = word.split_once('=') {
            return (is_name(name) && is_secret(name)).then_some(name.len() + 1);
        } else if matches!(word, "-c" | "-ec" | "-lc" | "-xc" | "-exc") {
            self.next = Expected::Script;
        } else {
            self.program = Programs::named(word).or(self.program);
        }
        None
    }
}
