//! The scenario format. `docs/scenarios.md` is its reference.

mod check;
pub(crate) mod expression;
mod load;
mod step;
mod trouble;
pub(crate) mod variables;
mod written;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use emr_sim_document::{Error, Mistake, Source};
use serde_json::Value;

pub use self::{check::parse_clock, load::load};
pub(crate) use self::{
    step::{ApiAction, Body, ClientAction, ControlStep, ProgramStep, Reconcile, Step, StepAction},
    trouble::{CallNumber, Trouble, changed_world, check_troubles},
    written::{Calls, Names, WantedError, WrittenScenario, WrittenStep},
};

/// A scenario that has been read and checked.
#[derive(Debug, Clone)]
pub struct Scenario {
    pub(crate) written: WrittenScenario,
    /// There is one for each of the written steps.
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
        let documents: Vec<WrittenScenario> = source.parse_all()?;
        if documents.is_empty() {
            let mistake = Mistake::new(
                emr_sim_document::Path::default(),
                "the file holds no scenario",
            );
            return Err(source.error(0, mistake));
        }
        let source = Arc::new(source);
        let mut scenarios = Vec::new();
        for (document, written) in documents.into_iter().enumerate() {
            let steps =
                check::parse_steps(&written).map_err(|mistake| source.error(document, mistake))?;
            scenarios.push(Self {
                written,
                steps,
                source: source.clone(),
                document,
                file: file.clone(),
            });
        }
        Ok(scenarios)
    }

    /// Makes a scenario that has no file. The error says why it cannot work.
    pub(crate) fn from_written(written: WrittenScenario) -> Result<Self, String> {
        Ok(Self {
            steps: check::parse_steps(&written).map_err(|mistake| mistake.message)?,
            source: Arc::new(Source::new(&written.name, "")),
            written,
            document: 0,
            file: None,
        })
    }

    /// Returns the scenario's name.
    pub fn name(&self) -> &str {
        &self.written.name
    }

    /// Returns what the scenario says that it is about, which may be nothing.
    pub fn about(&self) -> &str {
        self.written.about.as_deref().unwrap_or_default().trim()
    }

    /// Returns the name of the scenario's file.
    pub fn origin(&self) -> &str {
        self.source.name()
    }

    /// Returns the scenario's file, and each word of its `run` steps as the file that it may name.
    pub fn possible_inputs(&self) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(self.file.clone());
        for step in &self.steps {
            if let Some(ClientAction::Program(ProgramStep { words, dir, .. })) = step.client() {
                let folder = self.program_folder(dir.as_deref());
                files.extend(words.iter().map(|word| folder.join(word)));
            }
        }
        files
    }

    /// Returns the JSON Schema of the format.
    pub fn schema() -> Value {
        schemars::schema_for!(WrittenScenario).into()
    }

    /// Returns whether a `checks` step wants a finding with this id.
    pub(crate) fn asks_for(&self, check: &str) -> bool {
        self.steps.iter().any(|step| match &step.action {
            StepAction::AssertFindings(wanted) => wanted.iter().any(|id| id == check),
            _ => false,
        })
    }

    pub(crate) fn error(&self, path: &emr_sim_document::Path, message: &str) -> Error {
        self.source
            .error(self.document, Mistake::new(path.clone(), message))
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

    /// Returns a scenario of the same file, which was derived from this one.
    pub(crate) fn with_written(&self, written: WrittenScenario) -> Self {
        let parse = |written| Step::parse(written).expect("a derived step is well formed");
        let steps = written.steps.iter().map(parse).collect();
        Self {
            written,
            steps,
            source: self.source.clone(),
            document: self.document,
            file: self.file.clone(),
        }
    }
}

/// Lets serde leave a field out when it has its default value.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
