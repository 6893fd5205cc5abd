//! Finds the calls to EMR in a paste.
//!
//! Each format has a [`FormatReader`]: a pattern for its opening words, and a function that reads
//! on from there. All run over the same text, in order of position, so formats can be mixed. The
//! text passes through a window, so a log of any length takes the same memory. If no reader finds
//! anything, `bare` has the last word.

mod bare;
mod cloudtrail;
mod debug_logs;
mod error_lines;
mod lines;
mod literal;
mod message;
mod outputs;
mod reader;

use std::{
    io::{self, BufRead},
    sync::LazyLock,
};

use regex::Regex;

use self::reader::{FormatReader, Hit, ReadingState};
use super::seen::Seen;
use crate::generate::unspaced::Unspaced;

/// The window moves on by about this much at a time.
const STRIDE_BYTES: usize = 4 << 20;

/// A reader has this much text after its opening words, and this much before them.
const LOOKAHEAD_BYTES: usize = 512 << 10;
const HISTORY_BYTES: usize = 16 << 10;

static READERS: LazyLock<Vec<(Regex, &FormatReader)>> = LazyLock::new(|| {
    let formats = [
        debug_logs::READERS,
        cloudtrail::READERS,
        outputs::READERS,
        error_lines::READERS,
    ];
    let compile = |reader: &'static FormatReader| {
        let pattern = Regex::new(&format!("(?x){}", reader.opening));
        (pattern.expect("the pattern is valid"), reader)
    };
    formats.into_iter().flatten().map(compile).collect()
});

/// EMR's region, from a signature, a host name or an ARN.
static REGION: LazyLock<Regex> = LazyLock::new(|| {
    let region = "[a-z]{2}(?:-gov)?-[a-z]{4,9}-[0-9]";
    let pattern = format!("/({region})/elasticmapreduce|elasticmapreduce[.:]({region})");
    Regex::new(&pattern).expect("the pattern is valid")
});

pub(super) fn read(mut input: impl BufRead) -> io::Result<Seen> {
    let mut state = ReadingState::default();
    let mut window = String::new();
    let mut cursor = 0;
    let mut lines = lines::Lines::default();
    let mut bare = bare::BareFinds::default();
    loop {
        let wanted = cursor + STRIDE_BYTES + LOOKAHEAD_BYTES;
        let has_more = lines.fill(&mut input, &mut window, wanted)?;
        if !has_more {
            scan(&window, cursor, window.len(), &mut state);
            break;
        }
        let limit = window.floor_char_boundary(window.len() - LOOKAHEAD_BYTES);
        cursor = scan(&window, cursor, limit, &mut state).max(limit);
        if !state.calls.has_certain_call() {
            bare.look_in(&window);
        }
        let done = window.floor_char_boundary(cursor - HISTORY_BYTES);
        window.drain(..done);
        cursor -= done;
    }
    debug_logs::end_exchange(&mut state);
    if state.calls.is_empty() {
        error_lines::read_bare_denial(&window, &mut state);
    }
    if !state.calls.has_certain_call() {
        bare.look_in(&window);
        let is_guarded = state.has_other_services_error || !state.calls.is_empty();
        if let Some(call) = bare.best(is_guarded) {
            state.calls.add(call, 0);
        }
    }
    Ok(state.calls.finish())
}

/// Reads every opening that starts from `cursor` and before `limit`. Returns how far it has read.
fn scan(text: &str, mut cursor: usize, limit: usize, state: &mut ReadingState) -> usize {
    if state.calls.region.is_none()
        && let Some(found) = REGION.captures(text)
    {
        let region = found.get(1).or(found.get(2));
        state.calls.region = region.map(|region| region.as_str().to_owned());
    }

    let unspaced = Unspaced::new(text);
    let mut openings = Vec::new();
    for (index, (pattern, _)) in READERS.iter().enumerate() {
        let found = pattern.find_iter(&unspaced.text);
        openings.extend(found.map(|found| (found.start(), index, found.end())));
    }
    openings.sort_unstable();

    for (start, index, end) in openings {
        let opening = unspaced.original_range(start, end);
        // A traceback puts an exception's class before the words of the error that it wraps.
        let is_only_a_class = unspaced.text[..end].ends_with(':')
            && unspaced.text[end..].starts_with("Anerroroccurred(");
        if opening.start < cursor || opening.start >= limit || is_only_a_class {
            continue;
        }
        let (pattern, reader) = &READERS[index];
        let Some(groups) = pattern.captures(&unspaced.text[start..end]) else {
            continue;
        };
        let hit = Hit {
            before: &text[text.ceil_char_boundary(opening.start.saturating_sub(HISTORY_BYTES))
                ..opening.start],
            opening: &text[opening.clone()],
            after: &text[opening.end..text.floor_char_boundary(opening.end + LOOKAHEAD_BYTES)],
            groups,
        };
        cursor = opening.end + (reader.read)(&hit, state);
    }
    cursor
}
