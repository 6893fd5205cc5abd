//! The scenario format. `docs/scenarios.md` is its reference.

mod check;
mod load;
mod step;
mod written;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use emr_sim_document::{Error, Source};
use serde_json::Value;

pub use self::{check::parse_clock, load::load};
pub(crate) use self::{
    step::{Action, ApiAction, Body, ClientAction, Control, Reconcile, Step},
    written::{Calls, Names, Script, WantedError, WrittenStep},
};

/// The region of a scenario that names none.
pub(crate) const DEFAULT_REGION: &str = "us-east-1";

/// A scenario that has been read and checked.
#[derive(Debug, Clone)]
pub struct Scenario {
    pub(crate) script: Script,
    /// There is one for each of the script's written steps.
    pub(crate) steps: Vec<Step>,
    source: Arc<Source>,
    /// The scenario's place among the documents of its file.
    document: usize,
    /// This is `None` for the built-in library.
    pub(crate) file: Option<PathBuf>,
}

impl Scenario {
    /// Reads the scenarios of a file. One that cannot work is refused at the line of its mistake.
    pub fn read(file: &Path) -> Result<Vec<Self>, Error> {
        Self::parse(Source::read(file)?, Some(file.to_owned()))
    }

    pub(crate) fn parse(source: Source, file: Option<PathBuf>) -> Result<Vec<Self>, Error> {
        let scripts: Vec<Script> = source.parse_all()?;
        if scripts.is_empty() {
            return Err(source.error(0, &Default::default(), "the file holds no scenario"));
        }
        let source = Arc::new(source);
        let mut scenarios = Vec::new();
        for (document, script) in scripts.into_iter().enumerate() {
            let steps = check::parse_steps(&script)
                .map_err(|(path, message)| source.error(document, &path, message))?;
            scenarios.push(Self {
                script,
                steps,
                source: source.clone(),
                document,
                file: file.clone(),
            });
        }
        Ok(scenarios)
    }

    /// Makes a scenario that has no file. The error says why the script cannot work.
    pub(crate) fn from_script(script: Script) -> Result<Self, String> {
        Ok(Self {
            steps: check::parse_steps(&script).map_err(|(_, message)| message)?,
            source: Arc::new(Source::new(&script.name, "")),
            script,
            document: 0,
            file: None,
        })
    }

    /// Returns the scenario's name.
    pub fn name(&self) -> &str {
        &self.script.name
    }

    /// Returns what the scenario says that it is about, which may be nothing.
    pub fn about(&self) -> &str {
        self.script.about.as_deref().unwrap_or_default().trim()
    }

    /// Returns the name of the scenario's file.
    pub fn origin(&self) -> &str {
        self.source.name()
    }

    /// Returns the scenario's file, and each word of its `run` steps as the file that it may name.
    #[doc(hidden)]
    pub fn possible_inputs(&self) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(self.file.clone());
        for step in &self.steps {
            if let Some(ClientAction::Program { words, dir }) = step.client() {
                let folder = self.program_folder(dir.as_deref());
                files.extend(words.iter().map(|word| folder.join(word)));
            }
        }
        files
    }

    /// Returns the JSON Schema of the format.
    pub fn schema() -> Value {
        schemars::schema_for!(Script).into()
    }

    pub(crate) fn error(&self, path: &emr_sim_document::Path, message: &str) -> Error {
        self.source.error(self.document, path, message)
    }

    /// Returns the folder in which a program runs, given its step's `dir`.
    pub(crate) fn program_folder(&self, dir: Option<&Path>) -> PathBuf {
        let own_folder = self
            .file
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""));
        Path::new(".")
            .join(own_folder)
            .join(dir.unwrap_or(Path::new(".")))
    }

    /// Returns a scenario of the same file, with a script that was derived from this one's.
    pub(crate) fn with_script(&self, script: Script) -> Self {
        let parse = |written| Step::parse(written).expect("a derived step is well formed");
        let steps = script.steps.iter().map(parse).collect();
        Self {
            script,
            steps,
            source: self.source.clone(),
            document: self.document,
            file: self.file.clone(),
        }
    }
}
