//! A file, or standard input, that holds journals or a pasted report.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
};

use anyhow::{Context, ensure};
use emr_sim_simulator::Journal;

/// This much of the input tells a journal from a paste.
const OPENING_BYTES: u64 = 256;

/// A journal starts with one of these members, depending on whether its keys were sorted.
const JOURNAL_OPENINGS: [&str; 2] = ["{\"format\":", "{\"clock\":"];

pub(crate) struct InputFile {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) looks_like_journal: bool,
    pub(crate) content: Box<dyn BufRead>,
}

impl InputFile {
    /// Opens a file or, given `-`, standard input.
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        let is_standard_input = path.as_os_str() == "-";
        let name = if is_standard_input {
            "the input".to_owned()
        } else {
            path.display().to_string()
        };
        let cannot_read = || format!("cannot read {name}");
        let bytes: Box<dyn Read> = if is_standard_input {
            Box::new(io::stdin())
        } else {
            ensure!(
                path.metadata().with_context(cannot_read)?.is_file(),
                "{name} is not a file"
            );
            Box::new(File::open(path).with_context(cannot_read)?)
        };

        let mut rest = emr_sim_document::as_utf_8(bytes);
        let mut opening = Vec::new();
        rest.by_ref()
            .take(OPENING_BYTES)
            .read_to_end(&mut opening)
            .with_context(cannot_read)?;
        Ok(Self {
            name,
            looks_like_journal: starts_like_journal(&opening),
            content: Box::new(BufReader::new(Cursor::new(opening).chain(rest))),
        })
    }

    /// Reads it as journals. `run --journal` writes one for each scenario.
    pub(crate) fn journals(self) -> anyhow::Result<Vec<Journal>> {
        let name = self.name;
        let mut journals = Vec::new();
        for journal in serde_json::Deserializer::from_reader(self.content).into_iter::<Journal>() {
            let journal = journal.with_context(|| format!("{name} is not a journal"))?;
            ensure!(
                journal.format <= Journal::FORMAT,
                "{name} is in format {}, which needs a newer emr-sim",
                journal.format
            );
            journals.push(journal);
        }
        ensure!(!journals.is_empty(), "{name} is empty");
        Ok(journals)
    }
}

fn starts_like_journal(opening: &[u8]) -> bool {
    let start: String = String::from_utf8_lossy(opening)
        .split_whitespace()
        .collect();
    JOURNAL_OPENINGS
        .iter()
        .any(|member| start.starts_with(member))
}
