//! Writing to the terminal.
//!
//! Colour is dropped when the output is piped or `NO_COLOR` is set. A closed pipe is no error, but
//! any other failure to write the result is kept for [`check_written`].

use std::{
    fmt::Display,
    io::{self, Write},
    sync::OnceLock,
};

use anstyle::{AnsiColor, Style};
use anyhow::bail;
use emr_sim_document::{secrets::mask_text, text::plain};

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const NOTICE: Style = AnsiColor::Yellow.on_default();
pub(crate) const DIM: Style = Style::new().dimmed();

static FIRST_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Prints a line of the result to standard output.
pub(crate) fn print_line(text: impl Display) {
    note_result(writeln!(anstream::stdout(), "{text}"));
}

/// Prints data to standard output, byte for byte.
pub(crate) fn print_exactly(text: impl Display) {
    note_result(write!(io::stdout(), "{text}"));
}

/// Takes the result of a write to standard output.
pub(crate) fn note_result(result: io::Result<()>) {
    if let Err(error) = result
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        FIRST_FAILURE.get_or_init(|| error);
    }
}

/// Returns an error if anything that was printed to standard output has been lost.
pub(crate) fn check_written() -> anyhow::Result<()> {
    note_result(io::stdout().flush());
    if let Some(error) = FIRST_FAILURE.get() {
        bail!("cannot write to standard output: {error}");
    }
    Ok(())
}

/// Prints a line about the work to standard error.
pub(crate) fn print_to_stderr(text: impl Display) {
    // There is nowhere left to report a failure to print.
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Prints an error to standard error, without any secrets or control characters that it holds.
pub(crate) fn print_error(error: impl Display) {
    let message = plain(&mask_text(&error.to_string()));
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

pub(crate) fn print_note(note: &str) {
    print_to_stderr(format_args!("{NOTICE}note{NOTICE:#}: {}", plain(note)));
}
