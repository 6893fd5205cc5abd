//! What a hook says to the clock's port. Each message is one line, and each sleep one connection.
//!
//! | line | meaning |
//! |---|---|
//! | `hello` | A process that calls EMR is on the clock. |
//! | `sleep NAME MILLISECONDS DRIVE` | Starts a sleep. `NAME` is the same for all of a sleeper's. |
//! | `drive` | Makes this connection's sleep drive from now on. |
//!
//! The server sends one byte when the sleep is over. Closing the connection cancels the sleep. If
//! the server closes it with no byte, the hook sleeps out the rest in real time.

use std::time::Duration;

use super::sleepers::Drive;

const MAX_NAME_BYTES: usize = 64;

#[derive(Debug, PartialEq)]
pub(super) enum Message {
    Hello,
    Sleep(SleepRequest),
    Drive,
}

#[derive(Debug, PartialEq)]
pub(super) struct SleepRequest {
    pub(super) sleeper: String,
    pub(super) length: Duration,
    /// This is `None` for `if-called`, which the `sleep` command sends since it cannot see whether
    /// its script has called EMR.
    pub(super) drive: Option<Drive>,
}

impl Message {
    pub(super) fn parse(line: &str) -> Option<Self> {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["hello"] => Some(Self::Hello),
            ["drive"] => Some(Self::Drive),
            ["sleep", name, milliseconds, drive] if name.len() <= MAX_NAME_BYTES => {
                let drive = match drive {
                    "now" => Some(Drive::Now),
                    "later" => Some(Drive::Later),
                    "never" => Some(Drive::Never),
                    "if-called" => None,
                    _ => return None,
                };
                Some(Self::Sleep(SleepRequest {
                    sleeper: name.to_owned(),
                    length: Duration::from_millis(milliseconds.parse().ok()?),
                    drive,
                }))
            }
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
            drive: Some(Drive::Later),
        };
        assert_eq!(
            Message::parse("sleep 12.0 30000 later"),
            Some(Message::Sleep(sleep))
        );
        for line in [
            "",
            "POST / HTTP/1.1",
            "sleep a -1 now",
            "sleep a 1.5 now",
            "sleep a 1 soon",
        ] {
            assert_eq!(Message::parse(line), None, "{line}");
        }
    }
}
