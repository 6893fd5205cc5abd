//! Finds scenarios: in files and folders, or in the library that is built in.

use std::path::{Path, PathBuf};

use emr_sim_document::{Error, Source};
use include_dir::{Dir, include_dir};
use walkdir::{DirEntry, WalkDir};

use super::Scenario;

static LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/library");

/// Reads the scenarios at these paths or, given none, the library.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Scenario>, Error> {
    let mut scenarios = Vec::new();
    if paths.is_empty() {
        for file in LIBRARY.files() {
            let name = format!("scenarios/library/{}", file.path().display());
            scenarios.extend(Scenario::parse(
                Source::from_bytes(&name, file.contents())?,
                None,
            )?);
        }
    }
    for file in paths.iter().flat_map(|path| files_under(path)) {
        scenarios.extend(Scenario::read(&file)?);
    }
    Ok(scenarios)
}

/// A path that the user named is taken whatever it is called. Inside a folder, hidden entries and
/// other kinds of file are skipped.
fn files_under(path: &Path) -> Vec<PathBuf> {
    let is_named = |entry: &DirEntry| entry.depth() == 0;
    let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(path).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| is_named(entry) || !is_hidden(entry)) {
        match entry {
            Ok(entry) if entry.path().is_dir() => {}
            Ok(entry) if is_named(&entry) || has_scenario_extension(entry.path()) => {
                files.push(entry.into_path())
            }
            Ok(_) => {}
            // What cannot be walked is kept, so that reading it says why.
            Err(error) => files.extend(error.path().map(Path::to_owned)),
        }
    }
    files
}

fn has_scenario_extension(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}
