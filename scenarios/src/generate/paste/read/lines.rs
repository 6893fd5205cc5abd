//! Takes off what quoting and logging put around the lines of a paste.

use std::{
    io::{self, BufRead, Read},
    sync::LazyLock,
};

use regex::Regex;

/// This stands at the start of a line in place of a log's time and level. It is white space, so
/// only a reader that cares where a record starts will see it.
pub(super) const NEW_RECORD: char = '\x0c';

/// A longer line is taken in pieces.
const MAX_PIECE_BYTES: u64 = 1 << 20;

/// Marks of quoting, and Terraform's frame. They can stack.
const MARKS: &str = r"(?: [\ \t]* (?: [>\#*|│╷╵] (?:\ |$) | > ) )*";

/// A time, and then any of a level, Airflow's file name, and the name of a Terraform plugin.
const LOG_PREFIX: &str = r"
    \[? [0-9]{4}[-/][0-9]{2}[-/][0-9]{2} [T\ ,]+ [0-9:.,]{8,} (?: Z | [+-][0-9:]{4,5} | \ UTC )? \]?
    (?: \ + (?: \[[A-Z]+\] | [A-Z]+\ - | \{[^\ ]+:[0-9]+\} | (?:plugin|provider)\.[^\ ]+: ) )* \ ?";

/// Airflow's prefix without its time, which can look like that of Jenkins.
const AIRFLOW_SOURCE: &str = r"\{[^\ ]+:[0-9]+\}\ [A-Z]+\ -\ ";

static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!("(?x) ^ {MARKS} (?: (?: {LOG_PREFIX} | {AIRFLOW_SOURCE} )+ {MARKS} )?");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// What a runner puts before every line of a program's output. Unlike the prefix of the program's
/// own log, it does not show where a record starts.
static RUNNER_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let time = "[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}";
    let pattern = format!(
        r"(?x) ^ {MARKS} (?:
            [A-Za-z0-9][A-Za-z0-9_.-]* \ + \| (?:\ |$)                    # Compose
          | (?: [^\t]*\t[^\t]*\t\u{{feff}}? )? {time} \.[0-9]{{7,9}} Z \ ?  # GitHub Actions, Docker
          | \#\#\[[a-z]+\]                                                # GitHub Actions
          | \[ {time} \.[0-9]{{3}} Z \] \ ?                               # Jenkins
          | [0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}} (?: \ {{1,2}} | $ )          # Jenkins
        )+"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Jenkins hides these in a log. Only the colour code after one shows where it ends.
static JENKINS_NOTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("ha:////[A-Za-z0-9+/=]+").expect("the pattern is valid"));

/// Colours whose escape character was spelled out or lost.
static VISIBLE_CODES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (?: (?: \\u001[bB] | \\x1[bB] | \\033 | \\e | \^\[ | [←␛\u{fffd}] ) \[ | \u{9b} ) [0-9;]* [mK]
        | \[ [0-9]{1,2} (?: ;[0-9]{1,3} )* m";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Default)]
pub(super) struct Lines {
    /// Whether the last piece ended before its line did.
    is_inside_line: bool,
}

impl Lines {
    /// Adds clean lines to `window` until it has `wanted` bytes. Returns false at the input's end.
    pub(super) fn fill(
        &mut self,
        input: &mut impl BufRead,
        window: &mut String,
        wanted: usize,
    ) -> io::Result<bool> {
        let mut piece = Vec::new();
        while window.len() < wanted {
            piece.clear();
            if input.take(MAX_PIECE_BYTES).read_until(b'\n', &mut piece)? == 0 {
                return Ok(false);
            }
            let text = String::from_utf8_lossy(&piece);
            let text = JENKINS_NOTE.replace_all(&text, "");
            let text = anstream::adapter::strip_str(&text).to_string();
            let text = VISIBLE_CODES.replace_all(&text, "");
            let mut line = text
                .trim_start_matches('\u{feff}')
                .trim_end_matches(['\r', '\n']);
            if !self.is_inside_line {
                line = strip_prefix(line, window);
            }
            window.push_str(&line.replace('\u{a0}', " "));
            self.is_inside_line = !piece.ends_with(b"\n");
            if !self.is_inside_line {
                window.push('\n');
            }
        }
        Ok(true)
    }
}

fn strip_prefix<'a>(line: &'a str, window: &mut String) -> &'a str {
    let line = &line[RUNNER_PREFIX.find(line).map_or(0, |prefix| prefix.end())..];
    let length = PREFIX.find(line).map_or(0, |prefix| prefix.end());
    let (prefix, rest) = line.split_at(length);
    // Only a log's prefix has a time in it.
    if prefix.contains(':') {
        window.push(NEW_RECORD);
    }
    rest
}
