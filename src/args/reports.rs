//! The files that `run`, `exec`, `explore` and `serve` can write.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use emr_sim_report::{
    Outcome,
    machine::{journals, json, junit},
    page::html,
};

use crate::overwrite;

/// A report is of a whole run, so its journal is larger than a server's.
pub(crate) const REPORTED_JOURNAL_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Reports")]
pub(crate) struct Reports {
    /// Write the journal: one line of JSON for each run
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write one self-contained page, with a timeline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

/// A report that was asked for.
struct Report<'a> {
    flag: &'static str,
    file: &'a Path,
    render: Render,
}

type Render = fn(&[Outcome], &mut dyn Write) -> io::Result<()>;

impl Reports {
    /// Returns whether any report was asked for.
    pub(crate) fn any(&self) -> bool {
        !self.reports().is_empty()
    }

    /// Returns whether the page was asked for.
    pub(crate) fn has_page(&self) -> bool {
        self.html.is_some()
    }

    /// Returns whether a report that shows each call was asked for.
    pub(crate) fn needs_recordings(&self) -> bool {
        self.has_page() || self.journal.is_some()
    }

    /// Refuses a file that cannot be written, or that must not be. If there is none, it empties the
    /// files, so that no report of an earlier run is left if this one is killed.
    pub(crate) fn prepare(&self, inputs: &[PathBuf]) -> anyhow::Result<()> {
        let mut reports = self.reports();
        // A pipe or a device holds nothing, and may be opened only once.
        reports.retain(|report| !is_stream(report.file));
        for report in &reports {
            report.check_replaces_nothing(inputs)?;
        }
        let mut taken = Vec::new();
        for report in &reports {
            report.open(false).with_context(|| report.cannot_write())?;
            ensure!(
                !overwrite::is_one_of(report.file, &taken),
                "two reports would go to {}; give {} a file of its own",
                report.file.display(),
                report.flag
            );
            taken.push(report.file.to_owned());
        }
        for report in &reports {
            report.open(true).with_context(|| report.cannot_write())?;
        }
        Ok(())
    }

    /// Writes every report that can be written. The error names each of the others.
    pub(crate) fn write(&self, outcomes: &[Outcome]) -> anyhow::Result<()> {
        let mut problems = Vec::new();
        for report in self.reports() {
            if let Err(error) = report.write(outcomes) {
                problems.push(format!("{}: {error}", report.cannot_write()));
            }
        }
        ensure!(problems.is_empty(), problems.join("; "));
        Ok(())
    }

    fn reports(&self) -> Vec<Report<'_>> {
        let choices: [(_, _, Render); 4] = [
            ("--junit", &self.junit, junit),
            ("--json", &self.json, json),
            ("--html", &self.html, html),
            ("--journal", &self.journal, journals),
        ];
        let mut reports = Vec::new();
        for (flag, file, render) in choices {
            if let Some(file) = file {
                reports.push(Report { flag, file, render });
            }
        }
        reports
    }
}

impl Report<'_> {
    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.file.display())
    }

    fn check_replaces_nothing(&self, inputs: &[PathBuf]) -> anyhow::Result<()> {
        let flag = self.flag;
        let name = self.file.display();
        ensure!(
            !overwrite::is_one_of(self.file, inputs),
            "{flag} would overwrite {name}, which this run reads; name another file"
        );
        ensure!(
            !overwrite::holds_a_document(self.file),
            "{flag} would overwrite {name}, which looks like a scenario, a world or a spec; \
             {flag} takes the name of the report to write"
        );
        Ok(())
    }

    fn open(&self, empties_it: bool) -> io::Result<File> {
        if let Some(folder) = self.file.parent() {
            fs::create_dir_all(folder)?;
        }
        File::options()
            .write(true)
            .create(true)
            .truncate(empties_it)
            .open(self.file)
    }

    fn write(&self, outcomes: &[Outcome]) -> io::Result<()> {
        let file = self.open(true)?;
        let result = write_buffered(&file, outcomes, self.render);
        if result.is_err() {
            // Half a report could pass for a whole one, and the next report may need its room.
            let _ = file.set_len(0);
        }
        result
    }
}

fn write_buffered(file: &File, outcomes: &[Outcome], render: Render) -> io::Result<()> {
    let mut writer = BufWriter::new(file);
    render(outcomes, &mut writer)?;
    writer.flush()
}

fn is_stream(file: &Path) -> bool {
    file.exists() && !file.is_file() && !file.is_dir()
}
