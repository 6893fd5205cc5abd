//! `sleep` on the shared clock.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    net::{Ipv4Addr, TcpStream},
    path::Path,
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use super::hand_over;
use crate::{
    clock::{file::ClockReading, message::LONGEST_SLEEP},
    process::platform::{is_only_command, parent_id},
};

pub(super) fn run(clock_file: &Path, arguments: Vec<OsString>) -> ExitCode {
    let Some(length) = total_length(&arguments) else {
        return hand_over("sleep", &arguments);
    };
    let Ok(reading) = ClockReading::read(clock_file) else {
        return hand_over("sleep", &arguments);
    };
    let started = Instant::now();
    if let Ok(true) = sleep_on_clock(reading.port, length) {
        return ExitCode::SUCCESS;
    }
    // The simulator has gone.
    thread::sleep(length.saturating_sub(started.elapsed()));
    ExitCode::SUCCESS
}

/// Returns whether the simulator saw the sleep to its end.
fn sleep_on_clock(port: u16, length: Duration) -> io::Result<bool> {
    let mut connection = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    // Every `sleep` of one script has the same parent, and so counts as the same sleeper.
    let script = parent_id();
    let milliseconds = length.as_micros().div_ceil(1000);
    let standing = if is_only_command() { "alone" } else { "beside" };
    let message = format!("sleep 0 script.{script} {milliseconds} command {standing}\n");
    connection.write_all(message.as_bytes())?;
    Ok(connection.read(&mut [0])? > 0)
}

/// Adds up lengths such as `30`, `0.5` and `2m`. Returns `None` for anything else.
fn total_length(arguments: &[OsString]) -> Option<Duration> {
    let mut total = Duration::ZERO;
    for argument in arguments {
        let text = argument.to_str()?;
        let (number, unit_seconds) = match text.split_at_checked(text.len().checked_sub(1)?)? {
            (number, "s") => (number, 1.0),
            (number, "m") => (number, 60.0),
            (number, "h") => (number, 3600.0),
            (number, "d") => (number, 86_400.0),
            _ => (text, 1.0),
        };
        let seconds = number.parse::<f64>().ok()? * unit_seconds;
        total = total.checked_add(Duration::try_from_secs_f64(seconds).ok()?)?;
    }
    (!total.is_zero() && total < LONGEST_SLEEP).then_some(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_added_up_and_anything_else_is_left_to_the_system() {
        let seconds = |words: &str| {
            let arguments: Vec<OsString> = words.split_whitespace().map(Into::into).collect();
            total_length(&arguments).map(|length| length.as_secs_f64())
        };
        assert_eq!(seconds("30"), Some(30.0));
        assert_eq!(seconds(".5s 2m 1h 1d"), Some(90_120.5));
        for words in [
            "", "0", "-1", "infinity", "1e30", "nan", "--help", "5é", "m",
        ] {
            assert_eq!(seconds(words), None, "{words}");
        }
    }
}
