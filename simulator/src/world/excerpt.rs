//! The part of a command's output that is kept outside its logs: its start, the start of each stack
//! trace, and its end.

use std::{borrow::Cow, collections::BTreeSet};

use emr_sim_document::secrets::mask_text;

/// An output of this size is kept whole, and no excerpt is longer.
const MAX_BYTES: usize = 6 << 10;
const START_BYTES: usize = 1024;
const TRACE_BYTES: usize = 1536;
const END_BYTES: usize = 3072;
/// A longer line loses its end.
const MAX_LINE_BYTES: usize = 500;
/// A trace keeps its heading and this many frames.
const FRAMES_KEPT: usize = 3;
/// No note of a cut is longer.
const NOTE_BYTES: usize = 48;
/// A private key has many lines, and only its first says what it is. So this much of the end is
/// masked before it is cut.
const MASKED_BYTES: usize = 16 << 10;

/// Returns an output or, if it is long, its most telling lines with a note at each cut.
pub(crate) fn excerpt(output: &str) -> Cow<'_, str> {
    if output.len() <= MAX_BYTES {
        return output.into();
    }
    let unmasked = &output[..output.floor_char_boundary(output.len().saturating_sub(MASKED_BYTES))];
    let (start, end) = output.split_at(unmasked.rfind('\n').map_or(0, |index| index + 1));
    let end = mask_text(end);
    let lines = Vec::from_iter(start.lines().chain(end.lines()));

    let mut text = String::new();
    let mut next = 0;
    for index in lines_to_keep(&lines) {
        match index - next {
            0 => {}
            1 => text += "[emr-sim left out 1 line]\n",
            count => text += &format!("[emr-sim left out {count} lines]\n"),
        }
        text += &shortened(lines[index]);
        text.push('\n');
        next = index + 1;
    }
    text.into()
}

fn lines_to_keep(lines: &[&str]) -> BTreeSet<usize> {
    let size = |index: usize| shortened(lines[index]).len() + 1;
    let indices = 0..lines.len();
    let mut kept = BTreeSet::from_iter(fitting(indices.clone(), START_BYTES, |&index| size(index)));
    kept.extend(fitting(indices.rev(), END_BYTES, |&index| size(index)));

    // The latest traces come first, since Java prints the root cause last.
    let first_frames = (1..lines.len())
        .rev()
        .filter(|&index| is_frame(lines[index]) && !is_frame(lines[index - 1]));
    let traces = first_frames
        .map(|first| first - 1..lines.len().min(first + FRAMES_KEPT))
        .filter(|trace| !kept.contains(&trace.start));
    let traces = fitting(traces, TRACE_BYTES, |trace| {
        NOTE_BYTES + trace.clone().map(size).sum::<usize>()
    });
    kept.extend(traces.into_iter().flatten());
    kept
}

/// Returns the first items, as many as fit in `room`.
fn fitting<T>(items: impl Iterator<Item = T>, room: usize, size: impl Fn(&T) -> usize) -> Vec<T> {
    let mut used = 0;
    let fits = |item: &T| {
        used += size(item);
        used <= room
    };
    items.take_while(fits).collect()
}

/// Returns whether a line is a frame of a Java or a Python trace.
fn is_frame(line: &str) -> bool {
    let words = line.trim_start();
    words.len() < line.len() && (words.starts_with("at ") || words.starts_with("File \""))
}

/// A line is cut between two words if it can be, since half of a secret would not be masked.
fn shortened(line: &str) -> Cow<'_, str> {
    if line.len() <= MAX_LINE_BYTES {
        return line.into();
    }
    let start = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
    let whole_words = start.rsplit_once(' ').map_or(start, |(words, _)| words);
    format!("{whole_words} […]").into()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn numbered(line: &str, count: usize) -> String {
        let lines = (1..=count).map(|number| line.replace('#', &number.to_string()) + "\n");
        lines.collect()
    }

    #[test]
    fn a_trace_in_the_middle_of_a_long_log_keeps_its_first_line() {
        let chatter = numbered("INFO BlockManager: Removing block broadcast_#", 500);
        let frames = numbered("\tat com.example.orders.Loader.frame#(Loader.java:1)", 150);
        let log = format!("{chatter}java.io.IOException: no orders\n{frames}{chatter}done");

        let kept = excerpt(&log);

        assert!(kept.starts_with("INFO BlockManager: Removing block broadcast_1\n"));
        let trace =
            " lines]\njava.io.IOException: no orders\n\tat com.example.orders.Loader.frame1(";
        assert!(kept.contains(trace), "{kept}");
        assert!(kept.ends_with("broadcast_500\ndone\n"));
    }

    #[test]
    fn a_cut_does_not_part_a_key_from_its_first_line() {
        let key = numbered(&"k".repeat(64), 60);
        let chatter = numbered("a line of the log, number #", 300);
        let log = format!("{chatter}-----BEGIN PRIVATE KEY-----\n{key}-----END PRIVATE KEY-----\n");
        assert!(!excerpt(&log).contains("kkk"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 48,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn an_excerpt_is_short_and_accounts_for_every_line(
            lines in prop::collection::vec("(\tat )?[aé ]{0,40}|[aé ]{400,600}", 0..80),
        ) {
            let output = lines.join("\n");
            let kept = excerpt(&output);
            prop_assert!(kept.len() <= MAX_BYTES);
            let stands_for = |line: &str| match line.strip_prefix("[emr-sim left out ") {
                Some(rest) => rest.split(' ').next().unwrap().parse().unwrap(),
                None => 1,
            };
            prop_assert_eq!(kept.lines().map(stands_for).sum::<usize>(), output.lines().count());
        }
    }
}
