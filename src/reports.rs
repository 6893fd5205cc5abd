//! The files that `run` and `exec` can write.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Context;
use emr_sim_scenarios::{
    Outcome,
    internal::{html, json, junit},
};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Reports")]
pub(crate) struct Args {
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
    file: &'a Path,
    render: Render,
}

type Render = fn(&[Outcome]) -> String;

impl Args {
    /// Returns whether any report was asked for.
    pub(crate) fn any(&self) -> bool {
        !self.reports().is_empty()
    }

    /// Finds out before the run that a file cannot be written. What the file holds is kept for now.
    pub(crate) fn prepare(&self) -> anyhow::Result<()> {
        for Report { file, .. } in self.reports() {
            create_if_missing(file).with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(())
    }

    pub(crate) fn write(&self, outcomes: &[Outcome]) -> anyhow::Result<()> {
        for Report { file, render } in self.reports() {
            fs::write(file, render(outcomes))
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(())
    }

    fn reports(&self) -> Vec<Report<'_>> {
        let choices: [(_, Render); 4] = [
            (&self.journal, journals),
            (&self.junit, junit),
            (&self.json, json),
            (&self.html, html),
        ];
        let mut reports = Vec::new();
        for (file, render) in choices {
            if let Some(file) = file {
                reports.push(Report { file, render });
            }
        }
        reports
    }
}

fn create_if_missing(file: &Path) -> io::Result<()> {
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::File::options().create(true).append(true).open(file)?;
    Ok(())
}

/// Renders each run's journal as one line of JSON.
fn journals(outcomes: &[Outcome]) -> String {
    let mut lines = String::new();
    for outcome in outcomes {
        if let Some(journal) = &outcome.recording
            && let Ok(line) = serde_json::to_string(journal)
        {
            lines.push_str(&line);
            lines.push('\n');
        }
    }
    lines
}
