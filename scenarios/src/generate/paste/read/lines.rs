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

static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!("(?x) ^ {MARKS} (?<log> (?: {LOG_PREFIX} )+ {MARKS} )?");
    Regex::new(&pattern).expect("the pattern is valid")
});

static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is valid"));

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
            let text = COLOUR.replace_all(&text, "");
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
    let length = PREFIX.find(line).map_or(0, |prefix| prefix.end());
    let (prefix, rest) = line.split_at(length);
    // Only a log's prefix has a time in it.
    if prefix.contains(':') {
        window.push(NEW_RECORD);
    }
    rest
}
