//! Tells the files that an output may replace from those that hold the user's work.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use emr_sim_document::Source;
use emr_sim_simulator::World;
use serde_json::Value;

/// Returns whether writing to `output` would replace one of `others`, by whatever name or link.
pub(crate) fn is_one_of(output: &Path, others: &[PathBuf]) -> bool {
    let is_same = |other: &PathBuf| {
        other.is_file() && same_file::is_same_file(output, other).unwrap_or(false)
    };
    output.is_file() && others.iter().any(is_same)
}

/// Writes a new file, or finds that it holds this very text. Returns false if it holds another.
pub(crate) fn write_unless_taken(file: &Path, text: &str) -> io::Result<bool> {
    match File::create_new(file) {
        Ok(mut new) => new.write_all(text.as_bytes()).map(|()| true),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Ok(file.is_file() && fs::read(file).is_ok_and(|held| held == text.as_bytes()))
        }
        Err(error) => Err(error),
    }
}

/// Returns whether a file holds a scenario, a world or a cluster's spec, even one with a mistake.
///
/// `run --json mine.yaml` is an easy slip for `run mine.yaml`, and then the file is no input.
pub(crate) fn holds_a_document(file: &Path) -> bool {
    if !file.is_file() {
        return false;
    }
    let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
    let has_yaml_name = extension == "yaml" || extension == "yml";
    let Ok(source) = Source::read(file) else {
        return has_yaml_name;
    };
    let Ok(documents) = source.parse_all::<Value>() else {
        return has_yaml_name;
    };
    let Some(Value::Object(keys)) = documents.first() else {
        return false;
    };
    let has_any = |names: &[&str]| names.iter().any(|name| keys.contains_key(*name));
    let is_report = has_any(&["results", "entries"]);
    let is_world = !keys.is_empty() && source.parse::<World>().is_ok();
    !is_report && (has_yaml_name || is_world || has_any(&["steps", "name"]))
}
