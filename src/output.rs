//! Writing to the terminal. Colour is dropped when piped or under `NO_COLOR`, and a closed pipe is
//! no error.

use std::{fmt::Display, io::Write};

use anstyle::{AnsiColor, Style};
use emr_sim_scenarios::internal::text::plain;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const NOTICE: Style = AnsiColor::Yellow.on_default();
pub(crate) const DIM: Style = Style::new().dimmed();

/// A line of the result, to standard output.
pub(crate) fn say(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// Data, to standard output, byte for byte.
pub(crate) fn emit(text: impl Display) {
    let _ = write!(std::io::stdout(), "{text}");
}

/// A line about the work, to standard error.
pub(crate) fn tell(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub(crate) fn error(error: impl Display) {
    tell(format_args!(
        "{BAD}error{BAD:#}: {}",
        plain(&error.to_string())
    ));
}

pub(crate) fn indented(text: &str) -> String {
    text.lines()
        .map(|line| format!("    {line}"))
        .collect::<Vec<_>>()
        .join("\n")
}
