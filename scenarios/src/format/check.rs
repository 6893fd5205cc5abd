//! Refuses a scenario that cannot work, before anything runs.

use std::collections::BTreeSet;

use emr_sim_document::{Path, unknown};
use emr_sim_simulator::{AccountId, Clock, Mistake, Operation, Rule};
use serde_json::Value;

use super::{Script, Step};
use crate::{
    checks::check_id,
    run::{expect, variables},
};

type Checked = Result<(), Mistake>;

/// Each verb, and the keys that may go with it beside `note`, `may_fail` and `if_failed`.
const VERBS: [(&str, &str); 16] = [
    ("launch", "expect error save region account"),
    ("call", "with body service expect error save region account"),
    ("poll", "with until expect error save region account"),
    ("wait", "expect error save region account"),
    ("plan", "timeout expect error save region account"),
    ("apply", "timeout expect error save region account"),
    ("destroy", "timeout expect error save region account"),
    ("import", "adopt timeout expect error save region account"),
    ("run", "dir timeout expect error save region account"),
    ("advance", ""),
    ("event", "account"),
    ("fault", "account"),
    ("world", ""),
    ("calm", "account"),
    ("calls", "expect save"),
    ("checks", ""),
];
const STATES: [&str; 7] = [
    "STARTING",
    "BOOTSTRAPPING",
    "RUNNING",
    "WAITING",
    "TERMINATING",
    "TERMINATED",
    "TERMINATED_WITH_ERRORS",
];

fn ensure(holds: bool, at: impl Into<Path>, message: &str) -> Checked {
    if holds {
        Ok(())
    } else {
        Err((at.into(), message.to_owned()))
    }
}

fn under(parent: impl Into<Path>, checked: Checked) -> Checked {
    checked.map_err(|(at, message)| (parent.into().extend(&at), message))
}

fn at<T>(place: impl Into<Path>, parsed: Result<T, String>) -> Result<T, Mistake> {
    parsed.map_err(|message| (place.into(), message))
}

fn check_region(region: &Option<String>) -> Checked {
    let sound = |name: &String| {
        name.len() <= 40
            && name.contains('-')
            && name
                .bytes()
                .all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-')
    };
    ensure(
        region.as_ref().is_none_or(sound),
        "region",
        "a region looks like `us-east-1`",
    )
}

impl Script {
    pub(crate) fn check(&self) -> Checked {
        ensure(!self.name.is_empty(), "name", "a scenario needs a `name`")?;
        ensure(
            !self.steps.is_empty(),
            "steps",
            "a scenario needs `steps`, and at least one",
        )?;
        let bases = ["observed", "documented", "inferred"];
        self.basis.iter().try_for_each(|basis| {
            ensure(
                bases.contains(&basis.as_str()),
                "basis",
                &unknown("basis", basis, bases),
            )
        })?;
        let clock = at("clock", self.clock.as_deref().map(str::parse).transpose())?;
        ensure(
            !matches!(clock, Some(Clock::Scaled(_))),
            "clock",
            "a scenario never really waits, so its clock is `manual`, `auto` or `instant`",
        )?;
        check_region(&self.region)?;
        under("world", self.world.check())?;
        self.allow
            .iter()
            .try_for_each(|id| at("allow", check_id(id)).map(drop))?;
        let mut known = ["region", "account", "unique"].map(str::to_owned).into();
        self.steps.iter().enumerate().try_for_each(|(index, step)| {
            under(Path::from("steps").join(index), step.check(&mut known))
        })
    }
}

impl Step {
    /// `known` is the variables that are set so far.
    fn check(&self, known: &mut BTreeSet<String>) -> Checked {
        let keys = self.keys();
        let verbs: Vec<_> = VERBS
            .iter()
            .filter(|(verb, _)| keys.contains_key(*verb))
            .collect();
        let [(verb, companions)] = verbs[..] else {
            let all = VERBS.map(|(verb, _)| verb).join(", ");
            return Err((
                verbs
                    .get(1)
                    .map_or(Path::default(), |second| second.0.into()),
                format!("a step has exactly one of: {all}"),
            ));
        };
        let belongs = |key: &str| {
            key == *verb
                || companions
                    .split(' ')
                    .chain(["note", "may_fail", "if_failed"])
                    .any(|it| it == key)
        };
        keys.keys().try_for_each(|key| {
            ensure(
                belongs(key),
                key.as_str(),
                &format!("`{key}` does not go with `{verb}`"),
            )
        })?;
        ensure(
            self.poll.is_none() || !self.until.is_empty(),
            "poll",
            "`poll` needs `until`",
        )?;
        ensure(
            self.body.is_none() || self.with.is_none(),
            "body",
            "give `with` or `body`, not both",
        )?;
        ensure(
            self.run.as_ref().is_none_or(|words| !words.is_empty()),
            "run",
            "`run` needs a program",
        )?;
        let looks_at_result = !self.expect.is_empty() || !self.save.is_empty();
        ensure(
            self.error.is_none() || !looks_at_result,
            "error",
            "a step that must fail has no result to `expect` or `save`",
        )?;
        ensure(
            self.wait.is_none() || known.contains("cluster"),
            "wait",
            "no cluster has been launched yet",
        )?;
        check_region(&self.region)?;
        at(
            "account",
            self.account
                .as_deref()
                .map(str::parse::<AccountId>)
                .transpose(),
        )?;
        self.check_names()?;
        self.check_parts()?;
        self.check_expressions()?;

        // What a step sets is there for its own `expect`, and for later steps.
        let check = |known: &BTreeSet<String>, chosen: fn(&str) -> bool| {
            keys.iter()
                .filter(|(key, _)| chosen(key))
                .try_for_each(|(key, value)| check_variables(value, known, &key.as_str().into()))
        };
        check(known, |key| !["expect", "save", "note"].contains(&key))?;
        if self.launch.is_some() || self.apply.is_some() || self.save.contains_key("cluster") {
            known.extend(["cluster", "master", "core", "task"].map(str::to_owned));
            known.extend(self.launch.as_ref().map(|_| "cluster_arn".to_owned()));
        }
        check(known, |key| key == "save")?;
        known.extend(self.save.keys().cloned());
        check(known, |key| key == "expect")
    }

    fn check_names(&self) -> Checked {
        let request = self
            .launch
            .clone()
            .map(|members| ("launch", "RunJobFlow", Value::Object(members)));
        let call = |verb, name: &Option<String>| Some((verb, name.clone()?));
        let named = call("call", &self.call).or(call("poll", &self.poll));
        let sent = named
            .as_ref()
            .map(|(verb, name)| (*verb, name.as_str(), self.with.clone().unwrap_or_default()));
        // A step that expects an error may send anything.
        if let Some((verb, name, request)) = request.or(sent).filter(|_| self.error.is_none()) {
            let stray = at(verb, name.parse::<Operation>())?.unknown_member(&request);
            under(
                if verb == "launch" { verb } else { "with" },
                stray.map_or(Ok(()), Err),
            )?;
        }
        for state in self.wait.iter().flat_map(|states| states.all()) {
            ensure(
                STATES.contains(&state.as_str()),
                "wait",
                &unknown("state", state, STATES),
            )?;
        }
        if let Some(calls) = &self.calls {
            let mut names = calls
                .made
                .iter()
                .chain(&calls.never)
                .chain(calls.writes.iter().flatten())
                .chain(calls.count.keys());
            names.try_for_each(|name| at("calls", name.parse::<Operation>()).map(drop))?;
        }
        self.checks
            .iter()
            .flatten()
            .try_for_each(|id| at("checks", check_id(id)).map(drop))?;
        match self
            .error
            .as_ref()
            .and_then(|error| error.rule.as_ref())
            .filter(|id| Rule::find(id).is_none())
        {
            Some(id) => {
                let ids: Vec<String> = Rule::all().map(Rule::id).collect();
                Err((
                    Path::from("error").join("rule"),
                    unknown("rule", id, ids.iter().map(String::as_str)),
                ))
            }
            None => Ok(()),
        }
    }

    fn check_parts(&self) -> Checked {
        for (verb, spec) in [
            ("plan", &self.plan),
            ("apply", &self.apply),
            ("destroy", &self.destroy),
        ] {
            // With variables it can be checked only once they are filled in.
            if let Some(spec) = spec.as_ref().filter(|spec| {
                variables::names(&spec.to_json().to_string())
                    .next()
                    .is_none()
            }) {
                under(verb, spec.check())?;
            }
        }
        self.event
            .iter()
            .try_for_each(|event| under("event", event.check()))?;
        self.fault
            .iter()
            .try_for_each(|fault| under("fault", fault.check()))?;
        self.world
            .iter()
            .try_for_each(|world| under("world", world.check()))
    }

    fn check_expressions(&self) -> Checked {
        let compile =
            |expression: &str| expect::compile(&variables::stand_ins(expression)).map(drop);
        for (key, wanted) in [("expect", &self.expect), ("until", &self.until)] {
            for (expression, value) in wanted {
                let place = Path::from(key).join(expression);
                at(place.clone(), compile(expression))?;
                at(
                    place,
                    expect::pattern(value)
                        .map(|pattern| expect::regex(&variables::stand_ins(pattern)))
                        .transpose(),
                )?;
            }
        }
        self.save.iter().try_for_each(|(name, expression)| {
            at(Path::from("save").join(name), compile(expression))
        })
    }
}

fn check_variables(value: &Value, known: &BTreeSet<String>, here: &Path) -> Checked {
    let check = |text: &str, here: &Path| match variables::names(text)
        .find(|name| !known.contains(*name))
    {
        Some(name @ ("cluster" | "master" | "core" | "task")) => Err((
            here.clone(),
            format!("`{name}` is not set, as no cluster has been launched yet"),
        )),
        Some(name) => Err((
            here.clone(),
            unknown("variable", name, known.iter().map(String::as_str)),
        )),
        None => Ok(()),
    };
    match value {
        Value::String(text) => check(text, here),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .try_for_each(|(index, item)| check_variables(item, known, &here.join(index))),
        Value::Object(members) => members.iter().try_for_each(|(key, inner)| {
            check(key, &here.join(key))?;
            check_variables(inner, known, &here.join(key))
        }),
        _ => Ok(()),
    }
}
