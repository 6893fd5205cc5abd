//! Turns a journal into a scenario that makes the same calls: ids become variables, and polls are
//! folded.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::LazyLock,
};

use emr_sim_simulator::{
    Fault, FaultKind, Journal, Operation,
    journal::{Call, Entry, What},
};
use regex::Regex;
use serde_json::{Map, Value};

use crate::{
    format::{Names, Script, Step, WantedError},
    run::{expect, variables},
};

static ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:(?:j|ig|if|s|is|es|ex|p)-[0-9A-Z]{13,29}|i-[0-9a-f]{17})\b")
        .expect("the pattern is valid")
});

fn noun(id: &str) -> &'static str {
    let nouns = [
        ("j-", "cluster"),
        ("ig-", "group"),
        ("if-", "fleet"),
        ("s-", "step"),
        ("is-", "session"),
        ("es-", "studio"),
        ("ex-", "notebook"),
        ("p-", "ui"),
        ("i-", "instance"),
    ];
    nouns
        .iter()
        .find(|(prefix, _)| id.starts_with(prefix))
        .map_or("marker", |(_, noun)| noun)
}

/// What a client that makes this read is waiting on.
fn watched(operation: &str) -> Option<&'static str> {
    Some(match operation {
        "DescribeCluster" => "Cluster.Status.State",
        "DescribeStep" => "Step.Status.State",
        "ListSteps" => "Steps[].Status.State",
        "ListInstances" => "Instances[].Status.State",
        "ListInstanceGroups" => {
            "InstanceGroups[].join(' ', [Status.State, to_string(RunningInstanceCount)])"
        }
        "ListInstanceFleets" => {
            "InstanceFleets[].join(' ', [Status.State, to_string(ProvisionedOnDemandCapacity), to_string(ProvisionedSpotCapacity)])"
        }
        "GetSession" => "Session.State",
        "DescribeNotebookExecution" => "NotebookExecution.Status",
        "DescribePersistentAppUI" => "PersistentAppUI.PersistentAppUIStatus",
        _ => return None,
    })
}

fn sight(call: &Call) -> Option<Value> {
    expect::search(watched(&call.operation)?, &call.response).ok()
}

/// Each string in a value, with the JMESPath expression that leads to it.
fn strings<'a>(value: &'a Value, at: String, found: &mut Vec<(String, &'a str)>) {
    match value {
        Value::String(text) => found.push((at, text)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| strings(item, format!("{at}[{index}]"), found)),
        Value::Object(members) => {
            for (key, inner) in members
                .iter()
                .filter(|(key, _)| key.bytes().all(|it| it.is_ascii_alphanumeric()))
            {
                strings(
                    inner,
                    if at.is_empty() {
                        key.clone()
                    } else {
                        format!("{at}.{key}")
                    },
                    found,
                );
            }
        }
        _ => {}
    }
}

struct Writer {
    /// The ids and markers that some request or event uses.
    needed: HashSet<String>,
    variables: HashMap<String, String>,
    counts: BTreeMap<&'static str, usize>,
    region: Option<String>,
    steps: Vec<Step>,
}

impl Writer {
    fn with_variables(&self, value: &Value) -> Value {
        let variable = |id: &str| self.variables.get(id).map(|name| format!("${{{name}}}"));
        match value {
            Value::String(text) => variable(text)
                .unwrap_or_else(|| {
                    ID.replace_all(&variables::escape(text), |id: &regex::Captures| {
                        variable(&id[0]).unwrap_or(id[0].to_owned())
                    })
                    .into_owned()
                })
                .into(),
            Value::Array(items) => items.iter().map(|item| self.with_variables(item)).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, inner)| (variables::escape(key), self.with_variables(inner)))
                .collect(),
            other => other.clone(),
        }
    }

    /// The ids in an answer that are needed later and have no variable yet, each with where it
    /// stands.
    fn new_ids<'a>(&self, call: &'a Call) -> Vec<(String, &'a str)> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        strings(&call.response, String::new(), &mut found);
        found.retain(|(_, id)| {
            call.was_answered()
                && self.needed.contains(*id)
                && !self.variables.contains_key(*id)
                && seen.insert(*id)
        });
        found
    }

    fn save(&mut self, call: &Call) -> BTreeMap<String, String> {
        let ids = self.new_ids(call);
        let name = |(at, id): (String, &str)| {
            let count = self
                .counts
                .entry(noun(id))
                .and_modify(|count| *count += 1)
                .or_insert(1);
            let name = if *count == 1 {
                noun(id).to_owned()
            } else {
                format!("{}{count}", noun(id))
            };
            self.variables.insert(id.to_owned(), name.clone());
            (name, at)
        };
        ids.into_iter().map(name).collect()
    }

    fn place(&self, entry: &Entry) -> Step {
        let account = Some(entry.account)
            .filter(|&account| account != Default::default())
            .map(|account| account.to_string());
        Step {
            account,
            region: entry.region.clone().filter(|_| entry.region != self.region),
            ..Step::default()
        }
    }

    fn call(&mut self, entry: &Entry, call: &Call, operation: Operation) {
        let mut step = self.place(entry);
        if let Some(kind) = call.fault.filter(|&kind| kind != FaultKind::Delay) {
            let mut fault = Fault::once(operation, kind);
            let page = call
                .response
                .as_object()
                .into_iter()
                .flat_map(Map::values)
                .find_map(Value::as_array);
            fault.page_size = page
                .filter(|_| kind == FaultKind::ShortPage)
                .map(|page| page.len().max(1) as u32);
            self.steps.push(Step {
                fault: Some(fault),
                account: step.account.clone(),
                ..Step::default()
            });
        }
        let request = self.with_variables(&call.request);
        match sight(call).filter(|_| call.succeeded() && call.fault.is_none()) {
            Some(Value::String(state))
                if operation == Operation::DescribeCluster
                    && request["ClusterId"] == "${cluster}" =>
            {
                step.wait = Some(Names::One(state))
            }
            Some(seen) => {
                step.until = watched(&call.operation)
                    .map(|expression| (expression.to_owned(), seen))
                    .into_iter()
                    .collect();
                (step.poll, step.with) = (Some(call.operation.clone()), Some(request));
            }
            None if request.is_object() && operation.unknown_member(&request).is_none() => {
                (step.call, step.with) = (Some(call.operation.clone()), Some(request))
            }
            None => {
                (step.call, step.body) = (Some(call.operation.clone()), Some(request.to_string()))
            }
        }
        if !call.was_answered() {
            step.error = Some(WantedError {
                dropped: true,
                ..WantedError::default()
            });
        } else if let Some((code, _)) = call.error() {
            step.error = Some(WantedError {
                code: Some(Names::One(code.to_owned())),
                rule: call.rule.clone(),
                ..WantedError::default()
            });
        } else {
            step.save = self.save(call);
        }
        self.steps.push(step);
    }

    /// Of each read in a stretch without writes, only the last is kept. So is one that gives a
    /// variable, and one that shows a state left and later come back to.
    fn reads(&mut self, reads: &mut Vec<(&Entry, &Call, Operation)>) {
        let mut series: HashMap<_, Vec<usize>> = HashMap::new();
        for (at, (entry, call, _)) in reads.iter().enumerate() {
            series
                .entry((
                    entry.account,
                    &call.operation,
                    call.request.to_string(),
                    call.status,
                ))
                .or_default()
                .push(at);
        }
        let mut kept = HashSet::new();
        for same in series.values() {
            let last = same[same.len() - 1];
            let (start, end) = (sight(reads[same[0]].1), sight(reads[last].1));
            kept.extend(
                same.iter()
                    .copied()
                    .rfind(|&at| start == end && sight(reads[at].1) != end)
                    .into_iter()
                    .chain([last]),
            );
        }
        for (at, (entry, call, operation)) in reads.drain(..).enumerate() {
            if kept.contains(&at) || !self.new_ids(call).is_empty() {
                self.call(entry, call, operation);
            }
        }
    }
}

/// The scenario as YAML. The error is why the journal cannot make one.
pub fn scenario_from(journal: &Journal) -> Result<String, String> {
    if journal.dropped > 0 {
        return Err(format!(
            "the journal has dropped its first {} entries, so the run cannot be told from its start",
            journal.dropped
        ));
    }
    let mut needed = HashSet::new();
    for entry in &journal.entries {
        let used = match &entry.what {
            What::Call(call) => {
                needed.extend(
                    ["Marker", "NextToken"]
                        .iter()
                        .filter_map(|key| call.request[key].as_str())
                        .map(str::to_owned),
                );
                call.request.to_string()
            }
            What::Event(event) => format!("{:?} {:?}", entry.cluster, event.group),
            _ => continue,
        };
        needed.extend(ID.find_iter(&used).map(|id| id.as_str().to_owned()));
    }
    let region = journal.calls().find_map(|(entry, _)| entry.region.clone());
    let mut writer = Writer {
        needed,
        variables: HashMap::new(),
        counts: BTreeMap::new(),
        region,
        steps: Vec::new(),
    };

    let mut reads = Vec::new();
    for entry in &journal.entries {
        match &entry.what {
            // Other services, and the throttling of a rate limit, are left out.
            What::Call(call) => match call
                .operation
                .parse::<Operation>()
                .ok()
                .filter(|_| call.fault.is_some() || call.rule.as_deref() != Some("throttled"))
            {
                Some(operation) if operation.is_read() && call.fault.is_none() => {
                    reads.push((entry, call, operation))
                }
                Some(operation) => {
                    writer.reads(&mut reads);
                    writer.call(entry, call, operation);
                }
                None => {}
            },
            What::Event(event) => {
                writer.reads(&mut reads);
                let mut event = (**event).clone();
                let variable = |id: &Option<String>| {
                    Some(format!("${{{}}}", writer.variables.get(id.as_ref()?)?))
                };
                (event.cluster, event.group) = (
                    variable(&entry.cluster).or(event.cluster),
                    variable(&event.group).or(event.group),
                );
                (event.at, event.before, event.after) = (None, None, 0);
                writer.steps.push(Step {
                    event: Some(event),
                    region: None,
                    ..writer.place(entry)
                });
            }
            What::World(world) => {
                writer.reads(&mut reads);
                writer.steps.push(Step {
                    world: Some(world.clone().calmed()),
                    ..Step::default()
                });
            }
            _ => {}
        }
    }
    writer.reads(&mut reads);

    let script = Script {
        name: journal.name.clone().unwrap_or("from-a-journal".into()),
        about: Some(format!(
            "Made from a journal of {} calls.",
            journal.calls().count()
        )),
        region: writer.region.filter(|region| region != "us-east-1"),
        seed: Some(journal.seed),
        // Each cluster keeps a time of its own under `auto`, as it did in the run.
        clock: Some(journal.clock.clone()).filter(|clock| clock == "auto" || clock == "instant"),
        world: journal.world.clone().calmed(),
        steps: writer.steps,
        ..Script::default()
    };
    if script.steps.is_empty() {
        Err("the journal has no call to EMR".into())
    } else {
        Ok(emr_sim_document::to_yaml(&script))
    }
}
