//! Follows an exploration while it is under way: it shows the progress, and saves each discovery.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use emr_sim_document::{secrets::mask_text, text::one_line};
use emr_sim_report::text::{length, quoted};
use emr_sim_scenarios::explore::{Discovery, Exploration, Listener};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{output, overwrite};

/// A file's name holds at most this many characters of its scenario's name.
const MAX_NAME_IN_FILE: usize = 100;
/// With no terminal for a bar, the progress is printed this often.
const TIME_BETWEEN_LINES: Duration = Duration::from_secs(5);

/// Shows progress on standard error: as a bar on a terminal, and as lines anywhere else.
pub(super) struct Terminal<'a> {
    name: String,
    folder: &'a Path,
    /// A file cannot name a companion that is already running, so the command that replays it does.
    companion_url: Option<String>,
    saved_checks: BTreeSet<&'static str>,
    bar: ProgressBar,
    /// When the first trial had ended. What came before that says little about the rest.
    first_trial: Option<Instant>,
    last_line: Instant,
}

impl<'a> Terminal<'a> {
    pub(super) fn new(name: &str, exploration: &Exploration<'a>) -> anyhow::Result<Self> {
        let name = one_line(name);
        let bar = ProgressBar::new(1)
            .with_style(ProgressStyle::with_template("{prefix} {wide_bar} {msg}")?)
            .with_prefix(name.clone())
            .with_message("running it undisturbed");
        bar.enable_steady_tick(Duration::from_millis(500));
        let companion = exploration.options.companion.as_ref();
        Ok(Self {
            name,
            folder: exploration.out,
            companion_url: companion.and_then(|source| source.url()),
            saved_checks: BTreeSet::new(),
            bar,
            first_trial: None,
            last_line: Instant::now(),
        })
    }

    fn print(&mut self, news: &str) {
        self.last_line = Instant::now();
        let line = one_line(&mask_text(&format!("{}: {news}", self.name)));
        self.bar.suspend(|| output::print_to_stderr(line));
    }

    /// Returns the name of a discovery's file, without its extension. It ends with the finding's id.
    fn file_stem(&mut self, discovery: &Discovery) -> String {
        let mut words = vec![String::from_iter(self.name.chars().take(MAX_NAME_IN_FILE))];
        if !self.saved_checks.insert(discovery.check) {
            words.push(discovery.trouble.to_lowercase());
        }
        words.push(discovery.check.to_owned());
        words
            .join("-")
            .replace(|letter: char| !letter.is_alphanumeric(), "-")
    }
}

impl Listener for Terminal<'_> {
    fn progress(&mut self, done: u64, planned: u64) {
        let mut news = format!("{done} of {planned} trials");
        let elapsed = self.first_trial.get_or_insert_with(Instant::now).elapsed();
        if done > 2 {
            let each = elapsed.as_secs_f64() / (done - 1) as f64;
            let left =
                Duration::from_secs((each * planned.saturating_sub(done) as f64).ceil() as u64);
            news += &format!(", about {} left", length(left));
        }
        if self.bar.is_hidden() && self.last_line.elapsed() >= TIME_BETWEEN_LINES {
            self.print(&news);
        }
        self.bar.set_length(planned);
        self.bar.set_position(done);
        self.bar.set_message(news);
    }

    fn save(&mut self, discovery: &Discovery) -> Result<String, String> {
        let stem = self.file_stem(discovery);
        let file = write_new(self.folder, &stem, &discovery.yaml).map_err(|error| {
            format!(
                "a file cannot be written to {}: {error}",
                self.folder.display()
            )
        })?;
        self.print(&format!(
            "found {}",
            discovery.story.lines().next().unwrap_or_default()
        ));

        let mut command = format!("emr-sim run {} -v", quoted(&file.display().to_string()));
        if let Some(url) = &self.companion_url {
            command += &format!(" --companion {}", quoted(url));
        }
        Ok(one_line(&command))
    }

    fn note(&mut self, text: &str) {
        self.print(text);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Writes a file, and returns its path. No file is ever replaced: if one of that name holds anything
/// else, the name gets a number.
fn write_new(folder: &Path, stem: &str, text: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let mut file = folder.join(format!("{stem}.yaml"));
    let mut number = 1;
    while !overwrite::write_unless_taken(&file, text)? {
        number += 1;
        file = folder.join(format!("{stem}-{number}.yaml"));
    }
    Ok(file)
}
