//! Refuses a scenario that cannot work, before anything runs.

use std::collections::BTreeSet;

use emr_sim_document::{Mistake, Path, require, unknown};
use emr_sim_report::checks::check_id;
use emr_sim_server::setup::check_profile_name;
use emr_sim_simulator::{Clock, Operation, Rule, Time};
use serde_json::{Map, Value};

use super::{
    expression,
    step::{ApiAction, Body, ClientAction, ControlStep, Step, StepAction},
    trouble::check_troubles,
    variables,
    written::{Calls, WrittenScenario, WrittenStep},
};

type Checked = Result<(), Mistake>;

const BASES: [&str; 4] = ["observed", "documented", "reported", "inferred"];
const STATES: [&str; 7] = [
    "STARTING",
    "BOOTSTRAPPING",
    "RUNNING",
    "WAITING",
    "TERMINATING",
    "TERMINATED",
    "TERMINATED_WITH_ERRORS",
];

/// The variables that a launch or an `apply` sets.
const CLUSTER_VARIABLES: [&str; 4] = ["cluster", "master", "core", "task"];

/// Puts `parent` in front of a mistake's path.
fn under<T>(parent: impl Into<Path>, result: Result<T, Mistake>) -> Result<T, Mistake> {
    result.map_err(|mistake| mistake.under(parent))
}

/// Gives an error message the path of the value that it is about.
fn located<T>(path: impl Into<Path>, result: Result<T, String>) -> Result<T, Mistake> {
    result.map_err(|message| Mistake::new(path, message))
}

/// Checks a scenario, and returns its steps as the runner sees them.
pub(super) fn parse_steps(written: &WrittenScenario) -> Result<Vec<Step>, Mistake> {
    check_header(written)?;
    let mut known_variables = ["region", "account", "unique"].map(str::to_owned).into();
    let mut steps = Vec::new();
    for (index, written_step) in written.steps.iter().enumerate() {
        let step = parse_step(written_step, &mut known_variables);
        steps.push(under(Path::from("steps").join(index), step)?);
    }
    for index in 0..steps.len() {
        under(
            Path::from("steps").join(index),
            check_place(written, &steps, index),
        )?;
    }
    Ok(steps)
}

/// Checks the keys of a step that depend on the rest of the scenario.
fn check_place(written: &WrittenScenario, steps: &[Step], index: usize) -> Checked {
    let step = &steps[index];
    let mut later = steps[index + 1..].iter();
    if written.steps[index].run_steps {
        let makes_calls =
            |step: &Step| matches!(step.action, StepAction::Api(_) | StepAction::Client { .. });
        let advice = "`run_steps` is for the last step that makes calls";
        require(!later.clone().any(makes_calls), "run_steps", advice)?;
    }
    let Some(troubles) = &step.trouble else {
        return Ok(());
    };
    let is_only_one = later.all(|step| step.trouble.is_none());
    require(is_only_one, "trouble", "only one step has `trouble`")?;
    let advice = "a step with `trouble` must be one that succeeds without it";
    require(
        step.client_must_succeed() && !step.if_failed,
        "trouble",
        advice,
    )?;
    under(
        "trouble",
        check_troubles(troubles, &written.world, step.runs_program()),
    )
}

fn check_header(written: &WrittenScenario) -> Checked {
    require(
        !written.name.is_empty(),
        "name",
        "a scenario needs a `name`",
    )?;
    require(
        !written.steps.is_empty(),
        "steps",
        "a scenario needs `steps`, and at least one",
    )?;
    if let Some(basis) = &written.basis
        && !BASES.contains(&basis.as_str())
    {
        return Err(Mistake::new("basis", unknown("basis", basis, BASES)));
    }
    if let Some(text) = &written.clock {
        located("clock", parse_clock(text))?;
    }
    if let Some(text) = &written.start_time {
        located("start_time", text.parse::<Time>())?;
    }
    require(
        written
            .companion
            .as_deref()
            .is_none_or(|name| name == "moto"),
        "companion",
        "a scenario's companion is `moto`; give any other with `--companion`",
    )?;
    check_region(&written.region)?;
    under("world", written.world.check())?;
    for id in &written.allow {
        located("allow", check_id(id))?;
    }
    Ok(())
}

/// Reads a clock, and refuses one that a scenario cannot have.
pub fn parse_clock(text: &str) -> Result<Clock, String> {
    match text.parse()? {
        Clock::Scaled(_) => Err(
            "a scenario never really waits, so its clock is `manual`, `auto`, \
                                 `shared` or `instant`"
                .to_owned(),
        ),
        clock => Ok(clock),
    }
}

fn check_region(region: &Option<String>) -> Checked {
    let Some(name) = region else { return Ok(()) };
    let is_plain = name
        .bytes()
        .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    require(
        is_plain && name.len() <= 40 && name.contains('-'),
        "region",
        "a region looks like `us-east-1`",
    )
}

fn parse_step(
    written: &WrittenStep,
    known_variables: &mut BTreeSet<String>,
) -> Result<Step, Mistake> {
    let step = Step::parse(written)?;
    let keys = written.keys();
    if let Some(key) = keys.keys().find(|key| !step.allows_key(key)) {
        return Err(Mistake::new(
            key.as_str(),
            format!("`{key}` does not go with `{}`", step.verb),
        ));
    }
    require(
        written.body.is_none() || written.with.is_none(),
        "body",
        "give `with` or `body`, not both",
    )?;
    check_region(&step.region)?;
    check_action(&step, known_variables)?;
    check_expectations(&step)?;
    check_and_learn_variables(&step, &keys, known_variables)?;
    Ok(step)
}

fn check_action(step: &Step, known_variables: &BTreeSet<String>) -> Checked {
    let verb = step.verb;
    match &step.action {
        StepAction::Api(ApiAction::Launch(members)) => check_request(
            step,
            "RunJobFlow",
            &Body::Json(members.clone().into()),
            verb,
        ),
        StepAction::Api(ApiAction::Call {
            operation, body, ..
        }) => check_request(step, operation, body, "with"),
        StepAction::Api(ApiAction::Poll {
            operation,
            body,
            until,
        }) => {
            require(!until.is_empty(), verb, "`poll` needs `until`")?;
            check_request(step, operation, body, "with")?;
            check_conditions("until", until)
        }
        StepAction::Api(ApiAction::Wait(states)) => {
            require(
                known_variables.contains("cluster"),
                verb,
                "no cluster has been launched yet",
            )?;
            match states
                .iter()
                .find(|state| !STATES.contains(&state.as_str()))
            {
                Some(state) => Err(Mistake::new(verb, unknown("state", state, STATES))),
                None => Ok(()),
            }
        }
        StepAction::Client {
            client: ClientAction::Reconcile(_, spec),
            ..
        } => {
            // A spec with variables can be checked only once they are filled in.
            let has_variables = variables::names(&spec.to_json().to_string())
                .next()
                .is_some();
            if has_variables {
                Ok(())
            } else {
                under(verb, spec.check())
            }
        }
        StepAction::Client {
            client: ClientAction::Program(program),
            ..
        } => {
            for name in &program.profiles {
                located("profiles", check_profile_name(name))?;
            }
            require(!program.words.is_empty(), verb, "`run` needs a program")
        }
        StepAction::Control(ControlStep::Event(event)) => under(verb, event.check()),
        StepAction::Control(ControlStep::Fault(fault)) => under(verb, fault.check()),
        StepAction::Control(ControlStep::World(world)) => under(verb, world.check()),
        StepAction::AssertCalls(calls) => check_call_names(calls),
        StepAction::AssertFindings(ids) => {
            for id in ids {
                located(verb, check_id(id))?;
            }
            Ok(())
        }
        StepAction::Client {
            client: ClientAction::Import { .. },
            ..
        }
        | StepAction::Control(ControlStep::Advance(_) | ControlStep::Fact(_) | ControlStep::Calm) => {
            Ok(())
        }
    }
}

/// Refuses a misspelt operation or member. A step that expects an error may send anything.
fn check_request(step: &Step, operation: &str, body: &Body, body_key: &str) -> Checked {
    if step.error.is_some() {
        return Ok(());
    }
    let operation: Operation = located(step.verb, operation.parse())?;
    if let Body::Json(request) = body
        && let Some(mistake) = operation.unknown_member(request)
    {
        return under(body_key, Err(mistake));
    }
    Ok(())
}

fn check_call_names(calls: &Calls) -> Checked {
    let writes = calls.writes.iter().flatten();
    for name in calls
        .made
        .iter()
        .chain(&calls.never)
        .chain(writes)
        .chain(calls.count.keys())
    {
        located("calls", name.parse::<Operation>())?;
    }
    Ok(())
}

fn check_expectations(step: &Step) -> Checked {
    if let Some(error) = &step.error {
        require(
            step.expect.is_empty() && step.save.is_empty(),
            "error",
            "a step that must fail has no result to `expect` or `save`",
        )?;
        if let Some(id) = &error.rule {
            located(Path::from("error").join("rule"), Rule::named(id))?;
        }
    }
    check_conditions("expect", &step.expect)?;
    for (name, text) in &step.save {
        located(
            Path::from("save").join(name),
            expression::compile(&variables::with_stand_ins(text)),
        )?;
    }
    Ok(())
}

/// Checks the syntax of each expression and pattern under `key`, which is `expect` or `until`.
fn check_conditions(key: &str, conditions: &Map<String, Value>) -> Checked {
    for (text, wanted) in conditions {
        let path = Path::from(key).join(text);
        located(
            path.clone(),
            expression::compile(&variables::with_stand_ins(text)),
        )?;
        if let Some(pattern) = expression::pattern(wanted) {
            located(path, expression::regex(&variables::with_stand_ins(pattern)))?;
        }
    }
    Ok(())
}

/// Checks that the step uses only variables that are set, and adds those that it sets. What it sets
/// is there for its own `expect`, and for later steps.
fn check_and_learn_variables(
    step: &Step,
    keys: &Map<String, Value>,
    known: &mut BTreeSet<String>,
) -> Checked {
    let check_key = |key: &str, known: &BTreeSet<String>| match keys.get(key) {
        Some(value) => check_variables_in(value, known, &key.into()),
        None => Ok(()),
    };
    for key in keys.keys() {
        if !matches!(key.as_str(), "expect" | "save" | "note") {
            check_key(key, known)?;
        }
    }
    let is_launch = matches!(step.action, StepAction::Api(ApiAction::Launch(_)));
    if is_launch || step.is_apply() || step.save.contains_key("cluster") {
        known.extend(CLUSTER_VARIABLES.map(str::to_owned));
    }
    if is_launch {
        known.insert("cluster_arn".to_owned());
    }
    check_key("save", known)?;
    known.extend(step.save.keys().cloned());
    check_key("expect", known)
}

fn check_variables_in(value: &Value, known: &BTreeSet<String>, path: &Path) -> Checked {
    match value {
        Value::String(text) => check_variables_in_text(text, known, path)?,
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                check_variables_in(item, known, &path.join(index))?;
            }
        }
        Value::Object(members) => {
            for (key, inner) in members {
                let path = path.join(key);
                check_variables_in_text(key, known, &path)?;
                check_variables_in(inner, known, &path)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn check_variables_in_text(text: &str, known: &BTreeSet<String>, path: &Path) -> Checked {
    let Some(name) = variables::names(text).find(|name| !known.contains(*name)) else {
        return Ok(());
    };
    let message = if CLUSTER_VARIABLES.contains(&name) {
        format!("`{name}` is not set, as no cluster has been launched yet")
    } else {
        unknown("variable", name, known.iter().map(String::as_str))
    };
    Err(Mistake::new(path.clone(), message))
}
