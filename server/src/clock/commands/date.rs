//! `date` on the shared clock: the system's `date`, told which moment to show.

use std::{
    ffi::{OsStr, OsString},
    path::Path,
    process::ExitCode,
};

use emr_sim_simulator::Time;

use super::{hand_over, system_command};
use crate::clock::file::ClockReading;

/// With one of these options, `date` does not show the present.
const OTHER_MOMENT_OPTIONS: [&str; 6] = ["-f", "--file", "-r", "--reference", "-s", "--set"];

const WEEKDAYS: [&str; 7] = [
    "sunday",
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
];

pub(super) fn run(clock_file: &Path, mut arguments: Vec<OsString>) -> ExitCode {
    let names_another_moment = arguments.iter().any(|argument| {
        let text = argument.to_string_lossy();
        OTHER_MOMENT_OPTIONS
            .iter()
            .any(|option| text.starts_with(option))
    });
    if let Ok(reading) = ClockReading::read(clock_file)
        && !reading.is_real
        && !names_another_moment
    {
        let moment = match take_date_option(&mut arguments) {
            Some(wanted) => vec!["-d".to_owned(), counted_from(reading.now, wanted)],
            None => options_to_show(reading.now),
        };
        arguments.splice(0..0, moment.into_iter().map(OsString::from));
    }
    hand_over("date", &arguments)
}

/// Removes `-d TEXT`, in any of its spellings, and returns the text.
fn take_date_option(arguments: &mut Vec<OsString>) -> Option<String> {
    for (index, argument) in arguments.iter().enumerate() {
        let argument = argument.to_str()?;
        // `-u` is the one flag that people join to `-d`.
        let (flag, rest) = match argument.strip_prefix("-ud") {
            Some(rest) => (Some("-u"), rest),
            None => match ["--date", "-d"]
                .iter()
                .find_map(|name| argument.strip_prefix(name))
            {
                Some(rest) => (None, rest),
                None => continue,
            },
        };
        let (text, last) = match rest {
            "" => (arguments.get(index + 1)?.to_str()?, index + 1),
            joined => (joined.strip_prefix('=').unwrap_or(joined), index),
        };
        let text = text.to_owned();
        arguments.splice(index..=last, flag.map(OsString::from));
        return Some(text);
    }
    None
}

/// Returns the options that make the system's `date` show a moment.
fn options_to_show(time: Time) -> Vec<String> {
    let seconds = time.millis().div_euclid(1000);
    let milliseconds = time.millis().rem_euclid(1000);
    let gnu = format!("@{seconds}.{milliseconds:03}");
    let busybox = format!("@{seconds}");
    match [gnu, busybox].into_iter().find(|text| is_understood(text)) {
        Some(text) => vec!["-d".to_owned(), text],
        // This is how BSD's and macOS's `date` take it.
        None => vec!["-r".to_owned(), seconds.to_string()],
    }
}

/// Makes a relative date, such as `1 hour ago` or `yesterday 06:00`, count from `now`.
///
/// GNU `date` refuses a text with two dates or two times. So the fullest start that it accepts in
/// front of the text is the part that the text leaves to the present.
fn counted_from(now: Time, wanted: String) -> String {
    let shown = format!("@{}", now.millis().div_euclid(1000));
    let Some(present) = output_of(&["-d", &shown, "+%w,%F,%T %z"]) else {
        return wanted;
    };
    let [weekday, date, time] = present.trim().split(',').collect::<Vec<_>>()[..] else {
        return wanted;
    };
    let candidates = match with_weekday_as_days(&wanted, weekday.parse().unwrap_or(0)) {
        Some(text) => vec![format!("{date} {text}")],
        None if wanted.trim().is_empty() => vec![date.to_owned()],
        None => vec![
            format!("{date} {time} {wanted}"),
            format!("{date} {wanted}"),
        ],
    };
    let mut candidates = candidates.into_iter();
    candidates
        .find(|text| is_understood(text))
        .unwrap_or(wanted)
}

/// Turns `last monday` and the like into a number of days, because GNU `date` ignores a weekday
/// beside a date. `today` counts from 0 for Sunday. Returns `None` if the text names no weekday.
fn with_weekday_as_days(text: &str, today: usize) -> Option<String> {
    let lower_case = text.to_lowercase();
    let mut words: Vec<&str> = lower_case.split_whitespace().collect();
    let (index, weekday) = words.iter().enumerate().find_map(|(index, word)| {
        let is_named = |name: &&str| word.len() >= 3 && name.starts_with(word);
        Some((index, WEEKDAYS.iter().position(is_named)?))
    })?;
    words.remove(index);

    let days_ahead = ((weekday + 7 - today) % 7) as i32;
    let word_before = index.checked_sub(1).map(|before| words[before]);
    let days = match word_before {
        Some("last") => days_ahead - 7,
        Some("next") if days_ahead == 0 => 7,
        _ => days_ahead,
    };
    if matches!(word_before, Some("last" | "next" | "this")) {
        words.remove(index - 1);
    }
    Some(format!("{days} days {}", words.join(" ")))
}

fn is_understood(text: &str) -> bool {
    output_of(&["-d", text]).is_some()
}

/// Runs the system's `date`, and returns what it printed if it succeeded.
fn output_of(arguments: &[&str]) -> Option<String> {
    let mut date = system_command("date").ok()?;
    let output = date.args(arguments.iter().map(OsStr::new)).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    output.status.success().then_some(text)
}
