//! The long texts of a run: requests, responses, events and output. Each is masked, and kept once.

use std::collections::HashMap;

use emr_sim_document::secrets::mask_text;
use emr_sim_simulator::journal::{masked_body, masked_request};
use serde_json::Value;

/// A run keeps at most this much text.
pub(super) const MAX_TEXT_BYTES: usize = 8 << 20;

/// A text as the simulator holds it, with no secret masked.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum RawText<'a> {
    Request(&'a [u8]),
    /// This is a response, or an event.
    Json(&'a [u8]),
    Output(&'a str),
}

impl RawText<'_> {
    fn length(self) -> usize {
        match self {
            Self::Output(text) => text.len(),
            Self::Request(bytes) | Self::Json(bytes) => bytes.len(),
        }
    }

    fn masked(self) -> Value {
        match self {
            Self::Output(text) => mask_text(text).into(),
            Self::Json(bytes) => masked_body(bytes),
            Self::Request(bytes) => masked_request(bytes),
        }
    }
}

/// Whatever is asked for first is kept.
#[derive(Default)]
pub(super) struct Texts<'a> {
    by_raw_text: HashMap<RawText<'a>, usize>,
    /// The index of each masked text, which is written as JSON.
    by_json: HashMap<String, usize>,
    bytes_left: usize,
}

impl<'a> Texts<'a> {
    pub(super) fn with_room(bytes: usize) -> Self {
        Self {
            bytes_left: bytes,
            ..Self::default()
        }
    }

    /// Returns the index of a text, or `None` if there is no room left for it.
    pub(super) fn keep(&mut self, raw: RawText<'a>) -> Option<usize> {
        if let Some(&index) = self.by_raw_text.get(&raw) {
            return Some(index);
        }
        if raw.length() > self.bytes_left {
            return None;
        }
        let next = self.by_json.len();
        let index = *self.by_json.entry(raw.masked().to_string()).or_insert(next);
        if index == next {
            self.bytes_left -= raw.length();
        }
        self.by_raw_text.insert(raw, index);
        Some(index)
    }

    /// Returns the texts in the order of their indices, each written as JSON.
    pub(super) fn into_list(self) -> Vec<String> {
        let mut list = vec![String::new(); self.by_json.len()];
        for (json, index) in self.by_json {
            list[index] = json;
        }
        list
    }
}
