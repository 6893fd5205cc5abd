//! What to say about a name that is not known.

use crate::text::one_line;

/// A message quotes at most this many characters of the name.
const MAX_NAME_CHARACTERS: usize = 100;
/// A longer list of choices would bury the message.
const MAX_LISTED: usize = 70;
/// A part of a name must be this long to suggest the whole.
const SHORTEST_PART: usize = 4;

/// Says that `name` is not a known `kind` of thing. It suggests a known name if one is close, and
/// otherwise lists them.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let name: String = name.chars().take(MAX_NAME_CHARACTERS).collect();
    let known: Vec<&str> = known.into_iter().collect();
    let complaint = format!("unknown {kind} `{}`", one_line(&name));
    if let Some(close) = closest(&name, &known) {
        return format!("{complaint}; did you mean `{close}`?");
    }
    match known.len() {
        0 => complaint,
        1..=MAX_LISTED => format!("{complaint}; the choices are `{}`", known.join("`, `")),
        count => format!("{complaint}; none of the {count} known ones is close to it"),
    }
}

fn closest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed = simplified(typed);
    let mut candidates = Vec::new();
    for &name in known {
        let candidate = simplified(name);
        let edits = strsim::damerau_levenshtein(&typed, &candidate);
        let is_typo = edits <= typed.len().max(candidate.len()).div_ceil(5).min(3);
        if is_typo || is_most_of(&typed, &candidate) || is_most_of(&candidate, &typed) {
            candidates.push((edits, name));
        }
    }
    let (_, name) = candidates.into_iter().min_by_key(|(edits, _)| *edits)?;
    Some(name)
}

/// Leaves out case and separators, in which people differ without making a mistake of spelling.
fn simplified(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

fn is_most_of(part: &str, whole: &str) -> bool {
    part.len() >= SHORTEST_PART && 2 * part.len() >= whole.len() && whole.contains(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [&str; 5] = ["name", "args", "stdout", "exit_code", "stale-read"];

    #[test]
    fn a_close_name_is_suggested() {
        let cases = [
            ("nmae", "name"),
            ("arg", "args"),
            ("ExitCode", "exit_code"),
            ("exit", "exit_code"),
            ("stale_reads", "stale-read"),
        ];
        for (typed, meant) in cases {
            let message = unknown("key", typed, KEYS);
            assert!(
                message.ends_with(&format!("did you mean `{meant}`?")),
                "{message}"
            );
        }
    }

    #[test]
    fn any_other_name_gets_the_choices() {
        for typed in ["stderr", "access-denied", "jar", ""] {
            let message = unknown("key", typed, KEYS);
            assert!(
                message.contains("the choices are `name`, `args`"),
                "{message}"
            );
        }
    }
}
