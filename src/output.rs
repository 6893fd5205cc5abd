//! Writing to the terminal.
//!
//! Colour is dropped when the output is piped or `NO_COLOR` is set. A closed pipe is no error.

use std::{fmt::Display, io::Write};

use anstyle::{AnsiColor, Style};
use emr_sim_scenarios::internal::text::plain;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const NOTICE: Style = AnsiColor::Yellow.on_default();
pub(crate) const DIM: Style = Style::new().dimmed();

/// Prints a line of the result to standard output.
pub(crate) fn print_line(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// Prints data to standard output, byte for byte.
pub(crate) fn print_exactly(text: impl Display) {
    let _ = write!(std::io::stdout(), "{text}");
}

/// Prints a line about the work to standard error.
pub(crate) fn print_to_stderr(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Prints an error to standard error, without any control characters that it holds.
pub(crate) fn print_error(error: impl Display) {
    let message = plain(&error.to_string());
    print_to_stderr(format_args!("{BAD}error{BAD:#}: {message}"));
}

/// Returns the text with every line indented by four spaces.
pub(crate) fn indented(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(|line| format!("    {line}")).collect();
    lines.join("\n")
}

/// Returns a number and its noun, such as "1 call" or "2 calls".
pub(crate) fn counted(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}
