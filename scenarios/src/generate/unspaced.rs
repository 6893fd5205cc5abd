//! Text without its white space. A search in it succeeds however the lines were wrapped, even
//! inside a word.

/// A text's other characters, and where each came from.
pub(crate) struct Unspaced {
    pub(crate) text: String,
    /// For each byte of `text`, its offset in the original.
    offsets: Vec<u32>,
}

impl Unspaced {
    /// The original must be under 4 GiB.
    pub(crate) fn new(original: &str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut offsets = Vec::with_capacity(original.len());
        for word in original.split_ascii_whitespace() {
            let start = (word.as_ptr().addr() - original.as_ptr().addr()) as u32;
            text.push_str(word);
            offsets.extend(start..start + word.len() as u32);
        }
        Self { text, offsets }
    }

    /// Returns the part of the original that a range of `text` came from.
    pub(crate) fn original_range(&self, start: usize, end: usize) -> std::ops::Range<usize> {
        if start == end {
            return 0..0;
        }
        self.offsets[start] as usize..self.offsets[end - 1] as usize + 1
    }
}

/// Returns the text without white space.
pub(crate) fn without_spaces(text: &str) -> String {
    text.split_ascii_whitespace().collect()
}
