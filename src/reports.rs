//! The files that `run` and `exec` can write.

use std::{fs, path::PathBuf};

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

type Render = fn(&[Outcome]) -> String;

fn journals(outcomes: &[Outcome]) -> String {
    outcomes
        .iter()
        .filter_map(|outcome| serde_json::to_string(outcome.journal.as_ref()?).ok())
        .map(|line| line + "\n")
        .collect()
}

impl Args {
    fn wanted(&self) -> impl Iterator<Item = (&PathBuf, Render)> {
        let all: [(_, Render); 4] = [
            (&self.journal, journals),
            (&self.junit, junit),
            (&self.json, json),
            (&self.html, html),
        ];
        all.into_iter()
            .filter_map(|(file, render)| Some((file.as_ref()?, render)))
    }

    pub(crate) fn any(&self) -> bool {
        self.wanted().next().is_some()
    }

    /// Finds out before the run, and not after it, that a file cannot be written. What it holds is
    /// kept until then.
    pub(crate) fn prepare(&self) -> anyhow::Result<()> {
        self.wanted().try_for_each(|(file, _)| {
            let opened = file
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::File::options().create(true).append(true).open(file));
            opened
                .map(drop)
                .with_context(|| format!("cannot write {}", file.display()))
        })
    }

    pub(crate) fn write(&self, outcomes: &[Outcome]) -> anyhow::Result<()> {
        self.wanted().try_for_each(|(file, render)| {
            fs::write(file, render(outcomes))
                .with_context(|| format!("cannot write {}", file.display()))
        })
    }
}
