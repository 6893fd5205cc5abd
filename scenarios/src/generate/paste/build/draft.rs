//! A scenario in the making. Its parts are JSON, as they will be written.

use emr_sim_simulator::{DEFAULT_REGION, Journal, journal::Call};
use serde_json::{Map, Value, json};

use crate::{
    format::{
        Scenario, WrittenScenario,
        variables::{self, Variables},
    },
    run::Options,
};

/// Where the request that fails in a scenario is from.
#[derive(Clone, Copy)]
pub(super) enum RequestOrigin {
    AsPasted,
    /// The paste has only the error, so the request is made up.
    NotShown,
    /// Something was added to the pasted request.
    Completed,
}

/// All of the paste's text in it is escaped, so that none is taken for a variable.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) region: String,
    pub(super) world: Map<String, Value>,
    pub(super) steps: Vec<Value>,
    /// The lines of the comment at the top. They hold none of the paste's own text.
    pub(super) comments: Vec<String>,
    pub(super) warnings: Vec<String>,
}

impl Draft {
    pub(super) fn new(region: Option<&str>) -> Self {
        Self {
            region: region.unwrap_or(DEFAULT_REGION).to_owned(),
            ..Self::default()
        }
    }

    #[must_use]
    pub(super) fn with_step(&self, step: Value) -> Self {
        let mut draft = self.clone();
        draft.steps.push(step);
        draft
    }

    /// Returns the draft with more in its world. Maps merge, and lists grow.
    #[must_use]
    pub(super) fn with_world(&self, more: &Value) -> Self {
        let mut world = Value::Object(self.world.clone());
        merge(&mut world, more);
        Self {
            world: world.as_object().cloned().unwrap_or_default(),
            ..self.clone()
        }
    }

    /// Returns the members of the launch that `${cluster}` stands for.
    pub(super) fn launch(&self) -> Option<&Value> {
        Some(&self.steps[self.launch_position()?]["launch"])
    }

    pub(super) fn launch_mut(&mut self) -> Option<&mut Value> {
        let position = self.launch_position()?;
        Some(&mut self.steps[position]["launch"])
    }

    fn launch_position(&self) -> Option<usize> {
        let is_launch = |step: &Value| step.get("launch").is_some() && step["error"].is_null();
        self.steps.iter().rposition(is_launch)
    }

    pub(super) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// Says that a failure comes about as it does on AWS, and whose request brings it about.
    pub(super) fn note_real_cause(&mut self, rule: &str, origin: RequestOrigin) {
        let see = format!("see `emr-sim rules {rule}`.");
        match origin {
            RequestOrigin::AsPasted => self.comments.push(format!("Real cause: {see}")),
            RequestOrigin::NotShown => self.comments.extend([
                format!("Real cause: {see}"),
                "The paste does not show your request, so this is a small one that fails alike."
                    .to_owned(),
            ]),
            RequestOrigin::Completed => {
                self.comments.push(format!("Likely cause: {see}"));
                let warning = "the pasted request does not fail in this way by itself, so it was \
                               given what the rule needs";
                self.warn(warning.to_owned());
            }
        }
    }

    /// Says that a fault stands in for the cause of a failure that has a rule.
    pub(super) fn note_fault(&mut self, rule: &str) {
        self.comments.push(format!(
            "Scripted with a fault: see `emr-sim rules {rule}`."
        ));
    }

    /// Says that a failure is only acted out, and why.
    pub(super) fn note_scripted(&mut self, why: &str) {
        self.comments.push(format!("Scripted: {why}."));
        self.warn(format!("the failure is scripted: {why}"));
    }

    /// Adds the steps of another story, under that story's own world.
    pub(super) fn append(&mut self, next: Self) {
        self.steps.push(json!({"world": next.world}));
        self.steps.extend(next.steps);
        self.comments.extend(next.comments);
        self.warnings.extend(next.warnings);
    }

    pub(super) fn written(&self) -> Result<WrittenScenario, String> {
        let region = Some(&self.region).filter(|&region| region != DEFAULT_REGION);
        // A scenario's own world has no variables, and so no escapes either.
        let world = variables::fill(self.world.clone().into(), &Variables::new());
        let written = json!({
            "name": "from-a-report",
            "region": region,
            "world": world,
            "steps": self.steps,
        });
        serde_json::from_value(written).map_err(|error| error.to_string())
    }

    /// Runs the draft. The error says why it does not pass.
    pub(super) fn run(&self) -> Result<Journal, String> {
        let options = Options {
            keep_recording: true,
            ..Options::default()
        };
        let outcome = Scenario::from_written(self.written()?)?.run(&options);
        match outcome.failure {
            Some(failure) => Err(failure.summary()),
            None => Ok(outcome.recording.ok_or_else(String::new)?.to_journal()),
        }
    }

    /// Runs the draft, whose last step may fail, and returns the last call that it made.
    pub(super) fn last_call(&self) -> Option<Call> {
        let mut lenient = self.clone();
        lenient.steps.last_mut()?["may_fail"] = true.into();
        let journal = lenient.run().ok()?;
        journal.calls().next_back().map(|(_, call)| call.clone())
    }
}

fn merge(base: &mut Value, more: &Value) {
    match (base, more) {
        (Value::Object(members), Value::Object(added)) => {
            for (key, value) in added {
                merge(members.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(items), Value::Array(added)) => items.extend(added.iter().cloned()),
        (_, Value::Null) => {}
        (base, _) => *base = more.clone(),
    }
}
