//! Finds the values of the environment's secret variables, wherever they appear.
//!
//! They are kept for the whole process, as a CI system keeps them for a whole job. So no text can
//! be masked without them.

use std::{ffi::OsString, path::Path, sync::OnceLock};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{ByteRange, names::is_secret};

/// A shorter value would mask parts of ordinary words.
const SHORTEST_VALUE: usize = 8;

/// A value in base64 can start with a slash, as a path does. It is at least this long.
const SHORTEST_KEY: usize = 32;

const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

static SPELLINGS: OnceLock<Vec<String>> = OnceLock::new();

/// From now on, masks the value of each variable whose name is a secret's. Only a process's first
/// call counts.
pub fn mask_values_of(variables: impl IntoIterator<Item = (OsString, OsString)>) {
    SPELLINGS.get_or_init(|| {
        let mut spellings = Vec::new();
        for (name, value) in variables {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if is_secret(&name) && !is_path(&value) && !is_fake_key(&name, &value) {
                spellings.extend(spellings_of(value.trim()));
            }
        }
        spellings.sort();
        spellings.dedup();
        spellings
    });
}

/// Returns a value as it is, as JSON and a URL have it, and line by line.
fn spellings_of(value: &str) -> Vec<String> {
    let is_long_enough = |text: &&str| text.chars().count() >= SHORTEST_VALUE;
    let mut spellings = Vec::new();
    for text in value
        .lines()
        .map(str::trim)
        .chain([value])
        .filter(is_long_enough)
    {
        let quoted = serde_json::Value::from(text).to_string();
        spellings.push(text.to_owned());
        spellings.push(quoted[1..quoted.len() - 1].to_owned());
        spellings.push(utf8_percent_encode(text, ESCAPED_IN_URL).to_string());
    }
    spellings
}

fn is_path(value: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    let may_be_key = value.len() >= SHORTEST_KEY
        && value.bytes().all(is_base64)
        && value.contains(char::is_uppercase);
    let starts_as_path = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start));
    let has_drive = value.get(1..3) == Some(":\\");
    let is_there = value.contains(['/', '\\', '.']) && Path::new(value).exists();
    is_there || has_drive || (starts_as_path && !may_be_key)
}

/// The access key that emr-sim gives a program is the number of its account.
fn is_fake_key(name: &str, value: &str) -> bool {
    let is_account = value.len() == 12 && value.bytes().all(|byte| byte.is_ascii_digit());
    name == "AWS_ACCESS_KEY_ID" && is_account
}

pub(super) fn find(text: &str) -> impl Iterator<Item = ByteRange> {
    let spellings = SPELLINGS.get().into_iter().flatten();
    let found = spellings.flat_map(|spelling| text.match_indices(spelling.as_str()));
    found.map(|(start, spelling)| start..start + spelling.len())
}

pub(super) fn has_any(text: &str) -> bool {
    find(text).next().is_some()
}
