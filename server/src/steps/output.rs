//! Keeps the end of what a step prints, however much that is.

use std::{collections::VecDeque, io};

use tokio::io::{AsyncRead, AsyncReadExt};

/// A log keeps this much of the end of each stream.
const MAX_LOG_BYTES: usize = 16 << 20;
const START_IS_GONE: &str = "emr-sim: only the last 16 MiB of this output are kept\n";

/// The end of one stream.
#[derive(Default)]
pub(super) struct OutputEnd {
    bytes: VecDeque<u8>,
    is_cut: bool,
}

impl OutputEnd {
    /// Reads a stream until it ends.
    pub(super) async fn read(&mut self, stream: Option<impl AsyncRead + Unpin>) -> io::Result<()> {
        let Some(mut stream) = stream else {
            return Ok(());
        };
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = stream.read(&mut buffer).await?;
            if length == 0 {
                return Ok(());
            }
            let excess = (self.bytes.len() + length).saturating_sub(MAX_LOG_BYTES);
            self.is_cut |= excess > 0;
            self.bytes.drain(..excess);
            self.bytes.extend(&buffer[..length]);
        }
    }

    pub(super) fn into_text(mut self) -> String {
        let note = if self.is_cut { START_IS_GONE } else { "" };
        note.to_owned() + &String::from_utf8_lossy(self.bytes.make_contiguous())
    }
}
