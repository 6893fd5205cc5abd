//! What a hook says to the clock's port. A process has one connection, and a message is one line.
//!
//! | line | meaning |
//! |---|---|
//! | `process` | The connection lasts as long as its process, and its hook will say `done`. |
//! | `sleep ID SLEEPER MILLISECONDS FOLLOWS STANDING` | Starts a sleep. See [`SleepRequest`]. |
//! | `foreground ID` | The program has nothing left to wait for but this background sleep. |
//! | `cancel ID` | The sleep is not wanted any more. |
//! | `done SLEEPER` | This sleeper has woken, and is not about to sleep again. |
//! | `pause`, `resume` | In between, none of the process's sleeps makes time jump. |
//!
//! When a sleep is over, the server sends its `ID` as a line. Closing the connection cancels every
//! sleep. If the server closes it, the hook sleeps out the rest in real time.

use std::time::Duration;

/// A connection is closed at a longer line.
pub(super) const MAX_LINE_BYTES: u64 = 200;

/// A longer sleep means "for ever", and is not taken.
pub(super) const LONGEST_SLEEP: Duration = Duration::from_secs(100 * 365 * 86_400);

#[derive(Debug, PartialEq)]
pub(super) enum Message {
    Process,
    Sleep(u64, SleepRequest),
    Foreground(u64),
    Cancel(u64),
    Done(String),
    Pause,
    Resume,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct SleepRequest {
    /// The name of the thread, task or script, which is the same for all its sleeps.
    pub(super) sleeper: String,
    pub(super) length: Duration,
    pub(super) follows: Follows,
    pub(super) standing: Standing,
}

/// What a sleeper has done since its last sleep.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Follows {
    Call(CallKind),
    /// It has run another program, whose calls it cannot see.
    Command,
    Nothing,
}

/// The kinds of call to AWS.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CallKind {
    EmrRead,
    EmrWrite,
    OtherService,
}

/// Where a sleeper stands in its program.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// Nothing else of the program is running.
    Alone,
    /// It does the program's work, beside other threads, tasks or processes.
    Beside,
    /// It may be a heartbeat, a watchdog or a log reader.
    Background,
}

impl Message {
    pub(super) fn parse(line: &str) -> Option<Self> {
        Some(match line.split(' ').collect::<Vec<_>>()[..] {
            ["process"] => Self::Process,
            ["pause"] => Self::Pause,
            ["resume"] => Self::Resume,
            ["foreground", id] => Self::Foreground(id.parse().ok()?),
            ["cancel", id] => Self::Cancel(id.parse().ok()?),
            ["done", sleeper] => Self::Done(sleeper.to_owned()),
            ["sleep", id, sleeper, milliseconds, follows, standing] => {
                let length = Duration::from_millis(milliseconds.parse().ok()?);
                let request = SleepRequest {
                    sleeper: sleeper.to_owned(),
                    length: (length <= LONGEST_SLEEP).then_some(length)?,
                    follows: Follows::parse(follows)?,
                    standing: Standing::parse(standing)?,
                };
                Self::Sleep(id.parse().ok()?, request)
            }
            _ => return None,
        })
    }
}

impl Follows {
    fn parse(word: &str) -> Option<Self> {
        match word {
            "read" => Some(Self::Call(CallKind::EmrRead)),
            "write" => Some(Self::Call(CallKind::EmrWrite)),
            "other-service" => Some(Self::Call(CallKind::OtherService)),
            "command" => Some(Self::Command),
            "nothing" => Some(Self::Nothing),
            _ => None,
        }
    }
}

impl Standing {
    fn parse(word: &str) -> Option<Self> {
        match word {
            "alone" => Some(Self::Alone),
            "beside" => Some(Self::Beside),
            "background" => Some(Self::Background),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_is_read_and_anything_malformed_is_not() {
        let sleep = SleepRequest {
            sleeper: "12.0".to_owned(),
            length: Duration::from_secs(30),
            follows: Follows::Call(CallKind::EmrRead),
            standing: Standing::Beside,
        };
        assert_eq!(
            Message::parse("sleep 7 12.0 30000 read beside"),
            Some(Message::Sleep(7, sleep))
        );
        for line in [
            "",
            "POST / HTTP/1.1",
            "cancel all",
            "sleep 1 a -1 read alone",
            "sleep 1 a 1.5 read alone",
            "sleep 1 a 18446744073709551615 read alone",
            "sleep 1 a 1 lunch alone",
            "sleep 1 a 1 read",
        ] {
            assert_eq!(Message::parse(line), None, "{line}");
        }
    }
}
