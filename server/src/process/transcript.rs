//! Reads a program's output for as long as it lasts. It can pass that on, and keep its end for the
//! page.

use std::{collections::VecDeque, io, time::Duration};

use emr_sim_document::text::last_lines;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::{Mutex, SetOnce},
    time::{Instant, sleep_until},
};

/// A program's children get this long, once it has exited, to finish what they are printing.
pub(crate) const TIME_FOR_CHILDREN: Duration = Duration::from_secs(1);

/// This much of the end of the output is kept.
const KEPT_BYTES: usize = 256 << 10;

/// No pipe holds more than this. What comes after it was not printed by a program that has exited.
const MAX_BYTES_IN_PIPE: usize = 1 << 20;

/// The end of what a program has printed to both of its streams.
///
/// Lines are kept whole. If one stream cut into a line of the other, it could part a secret from
/// the name by which it is masked.
#[derive(Default)]
pub(crate) struct Transcript {
    end: Mutex<VecDeque<u8>>,
    deadline: SetOnce<Instant>,
}

impl Transcript {
    /// Copies a stream until it ends, until nobody reads the copy, or until the deadline.
    pub(crate) async fn copy(
        &self,
        from: Option<impl AsyncRead + Unpin>,
        mut to: impl AsyncWrite + Unpin,
    ) {
        let Some(mut from) = from else { return };
        let mut buffer = vec![0; 64 << 10];
        let mut unfinished_line = Vec::new();
        let mut late_bytes = 0;
        while late_bytes <= MAX_BYTES_IN_PIPE {
            // What is already in the pipe comes first, so a slow reader of the copy loses nothing.
            let length = tokio::select! {
                biased;
                result = from.read(&mut buffer) => result.unwrap_or_default(),
                () = async { sleep_until(*self.deadline.wait().await).await } => 0,
            };
            let chunk = &buffer[..length];
            self.keep_whole_lines(&mut unfinished_line, chunk).await;
            if length == 0 || to.write_all(chunk).await.is_err() || to.flush().await.is_err() {
                break;
            }
            if self
                .deadline
                .get()
                .is_some_and(|&deadline| deadline < Instant::now())
            {
                late_bytes += length;
            }
        }
        if !unfinished_line.is_empty() {
            self.keep_whole_lines(&mut unfinished_line, b"\n").await;
        }
    }

    /// Notes that the program has exited. A child of it may still hold the streams open.
    pub(crate) fn stop_after(&self, grace: Duration) {
        // A program exits only once.
        let _ = self.deadline.set(Instant::now() + grace);
    }

    /// Keeps the lines that `chunk` finishes, and leaves the rest in `unfinished_line`.
    async fn keep_whole_lines(&self, unfinished_line: &mut Vec<u8>, chunk: &[u8]) {
        let last_newline = chunk.iter().rposition(|&byte| byte == b'\n');
        let (finished, rest) = chunk.split_at(last_newline.map_or(0, |index| index + 1));
        // A line that is too long to be kept whole is not held back, so memory stays bounded.
        if !finished.is_empty() || unfinished_line.len() > KEPT_BYTES {
            unfinished_line.extend(finished);
            self.keep(unfinished_line).await;
            unfinished_line.clear();
        }
        unfinished_line.extend(rest);
    }

    async fn keep(&self, chunk: &[u8]) {
        let mut end = self.end.lock().await;
        end.extend(chunk);
        // One byte more shows that something was cut off.
        let excess = end.len().saturating_sub(KEPT_BYTES + 1);
        end.drain(..excess);
    }

    pub(crate) fn into_text(self) -> String {
        let bytes = Vec::from(self.end.into_inner());
        let text = String::from_utf8_lossy(&bytes);
        if text.len() <= KEPT_BYTES {
            return text.into_owned();
        }
        format!(
            "(only the last 256 KiB are kept)\n{}",
            last_lines(&text, KEPT_BYTES)
        )
    }
}

/// Waits for a program to exit, and meanwhile reads its output.
///
/// The output ends with the program, unless a child in the background still holds it open.
pub(crate) async fn read_until_exit<T>(
    reading: impl Future<Output = io::Result<()>>,
    exit: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::pin!(reading, exit);
    tokio::select! {
        result = &mut reading => {
            result?;
            exit.await
        }
        status = &mut exit => {
            tokio::time::timeout(TIME_FOR_CHILDREN, reading).await.unwrap_or(Ok(()))?;
            status
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{duplex, sink};

    use super::*;

    #[tokio::test]
    async fn one_stream_does_not_cut_into_a_line_of_the_other() {
        let transcript = Transcript::default();
        // These pipes hold one byte, so a write ends only when the rest of it has been read.
        let (mut stdout, stdout_reader) = duplex(1);
        let (mut stderr, stderr_reader) = duplex(1);
        let program = async move {
            stdout.write_all(b"API_KEY=").await.unwrap();
            stderr.write_all(b"a warning\nunfinished").await.unwrap();
            stdout.write_all(b"hunter2\n").await.unwrap();
        };

        tokio::join!(
            program,
            transcript.copy(Some(stdout_reader), sink()),
            transcript.copy(Some(stderr_reader), sink()),
        );

        let text = transcript.into_text();
        let mut lines: Vec<&str> = text.lines().collect();
        lines.sort_unstable();
        assert_eq!(lines, ["API_KEY=hunter2", "a warning", "unfinished"]);
    }
}
