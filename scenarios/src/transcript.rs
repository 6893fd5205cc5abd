//! Passes a program's output on, and keeps its end for the page.

use std::{collections::VecDeque, time::Duration};

use emr_sim_document::text::last_lines;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::{Mutex, SetOnce},
    time::{Instant, sleep_until},
};

/// This much of the end of the output is kept.
const KEPT_BYTES: usize = 256 << 10;

/// No pipe holds more than this. What comes after it was not printed by a program that has exited.
const MAX_BYTES_IN_PIPE: usize = 1 << 20;

/// The end of what a program has printed to both of its streams, in the order in which it came.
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
        let mut late_bytes = 0;
        while late_bytes <= MAX_BYTES_IN_PIPE {
            // What is already in the pipe comes first, so a slow reader of the copy loses nothing.
            let length = tokio::select! {
                biased;
                result = from.read(&mut buffer) => result.unwrap_or_default(),
                () = async { sleep_until(*self.deadline.wait().await).await } => 0,
            };
            let chunk = &buffer[..length];
            self.keep(chunk).await;
            if length == 0 || to.write_all(chunk).await.is_err() || to.flush().await.is_err() {
                return;
            }
            if self
                .deadline
                .get()
                .is_some_and(|&deadline| deadline < Instant::now())
            {
                late_bytes += length;
            }
        }
    }

    /// Notes that the program has exited. A child of it may still hold the streams open.
    pub(crate) fn stop_after(&self, grace: Duration) {
        // A program exits only once.
        let _ = self.deadline.set(Instant::now() + grace);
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
