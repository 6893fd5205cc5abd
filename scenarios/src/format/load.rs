//! Finds scenarios: in files and folders, or in the library that is built in.

use std::path::{Path, PathBuf};

use emr_sim_document::{Error, Source};
use include_dir::{Dir, include_dir};

use super::Scenario;

static LIBRARY: Dir = include_dir!("$CARGO_MANIFEST_DIR/library");

fn files_under(path: &Path) -> Vec<PathBuf> {
    let is_scenario = |file: &Path| {
        file.extension().is_some_and(|it| {
            ["yaml", "yml", "json"]
                .iter()
                .any(|known| it.eq_ignore_ascii_case(known))
        })
    };
    let visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = walkdir::WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(visible);
    // What cannot be walked is kept, so that reading it says why.
    let kept = entries.filter_map(|entry| match entry {
        Ok(entry) => (!entry.path().is_dir() && (entry.depth() == 0 || is_scenario(entry.path())))
            .then(|| entry.into_path()),
        Err(error) => error.path().map(Path::to_owned),
    });
    kept.collect()
}

/// With no path, the library.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Scenario>, Error> {
    let mut scenarios = Vec::new();
    for file in paths.iter().flat_map(|path| files_under(path)) {
        scenarios.extend(Scenario::read(&file)?);
    }
    for file in LIBRARY.files().filter(|_| paths.is_empty()) {
        let name = format!("scenarios/library/{}", file.path().display());
        scenarios.extend(Scenario::parse(
            Source::from_bytes(&name, file.contents())?,
            None,
        )?);
    }
    Ok(scenarios)
}
