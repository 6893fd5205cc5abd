//! Replaces the ids and markers of a recorded run with variables, since a new run gets new ones.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::LazyLock,
};

use emr_sim_document::json::{for_each_string, rename_keys};
use emr_sim_simulator::{
    Journal,
    journal::{Call, ControlUse, EntryKind},
};
use regex::{Captures, Regex};
use serde_json::Value;

use crate::format::variables;

static ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:(?:j|ig|if|s|is|es|ex|p)-[0-9A-Z]{13,29}|i-[0-9a-f]{17})\b")
        .expect("the pattern is valid")
});

/// The ids and markers of a run, and the variables that stand for them.
#[derive(Default)]
pub(super) struct Ids {
    /// The ids and markers that some request or event uses.
    needed: HashSet<String>,
    /// The name of the variable for each id that has one so far.
    variables: HashMap<String, String>,
    /// How many variables have been named after each kind of resource.
    counts: HashMap<&'static str, usize>,
}

/// A string in an answer, and the JMESPath expression that leads to it.
struct Located<'a> {
    path: String,
    text: &'a str,
}

impl Ids {
    pub(super) fn needed_by(journal: &Journal) -> Self {
        let mut ids = Self::default();
        for entry in &journal.entries {
            match &entry.kind {
                EntryKind::Call(call) => {
                    ids.need_all_in(&call.request.to_string());
                    for member in ["Marker", "NextToken"] {
                        let marker = call.request[member].as_str();
                        ids.needed.extend(marker.map(str::to_owned));
                    }
                }
                EntryKind::Event(event) => {
                    ids.need_all_in(entry.cluster.as_deref().unwrap_or_default());
                    ids.need_all_in(event.group.as_deref().unwrap_or_default());
                }
                EntryKind::Control(ControlUse::AddEvent { event }) => {
                    ids.need_all_in(event.cluster.as_deref().unwrap_or_default());
                    ids.need_all_in(event.group.as_deref().unwrap_or_default());
                }
                _ => {}
            }
        }
        ids
    }

    fn need_all_in(&mut self, text: &str) {
        for id in ID.find_iter(text) {
            self.needed.insert(id.as_str().to_owned());
        }
    }

    /// Returns `${name}` for an id that has a variable.
    fn reference(&self, id: &str) -> Option<String> {
        let name = self.variables.get(id)?;
        Some(format!("${{{name}}}"))
    }

    /// Returns the request in which each known id is replaced by its variable.
    pub(super) fn with_variables(&self, mut request: Value) -> Value {
        rename_keys(&mut request, variables::escape);
        for_each_string(&mut request, |_, text| {
            *text = self.text_with_variables(text)
        });
        request
    }

    fn text_with_variables(&self, text: &str) -> String {
        // A marker has no pattern, and is always the whole text.
        if let Some(reference) = self.reference(text) {
            return reference;
        }
        let escaped = variables::escape(text);
        let replaced = ID.replace_all(&escaped, |found: &Captures| {
            self.reference(&found[0]).unwrap_or(found[0].to_owned())
        });
        replaced.into_owned()
    }

    /// Returns whether an answer is the first to show an id that is needed later.
    pub(super) fn has_new_ids(&self, call: &Call) -> bool {
        !self.new_ids(call).is_empty()
    }

    /// Gives each new id in an answer a variable. Returns the `save` of the step that gets them.
    pub(super) fn save_new_ids(&mut self, call: &Call) -> BTreeMap<String, String> {
        let mut save = BTreeMap::new();
        for id in self.new_ids(call) {
            let name = self.next_name(kind_of(id.text));
            self.variables.insert(id.text.to_owned(), name.clone());
            save.insert(name, id.path);
        }
        save
    }

    /// Returns the ids in an answer that are needed later and have no variable yet.
    fn new_ids<'a>(&self, call: &'a Call) -> Vec<Located<'a>> {
        if !call.was_answered() {
            return Vec::new();
        }
        let mut strings = Vec::new();
        collect_strings(&call.response, String::new(), &mut strings);

        let mut seen = HashSet::new();
        let mut ids = Vec::new();
        for string in strings {
            let lacks_variable =
                self.needed.contains(string.text) && !self.variables.contains_key(string.text);
            if lacks_variable && seen.insert(string.text) {
                ids.push(string);
            }
        }
        ids
    }

    /// Returns `cluster` for the first cluster, `cluster2` for the second, and so on.
    fn next_name(&mut self, kind: &'static str) -> String {
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        if *count == 1 {
            kind.to_owned()
        } else {
            format!("{kind}{count}")
        }
    }
}

/// Returns the kind of resource that an id names.
fn kind_of(id: &str) -> &'static str {
    match id.split_once('-') {
        Some(("j", _)) => "cluster",
        Some(("ig", _)) => "group",
        Some(("if", _)) => "fleet",
        Some(("s", _)) => "step",
        Some(("is", _)) => "session",
        Some(("es", _)) => "studio",
        Some(("ex", _)) => "notebook",
        Some(("p", _)) => "ui",
        Some(("i", _)) => "instance",
        _ => "marker",
    }
}

/// Adds each string in a value to `found`. `path` leads to the value.
fn collect_strings<'a>(value: &'a Value, path: String, found: &mut Vec<Located<'a>>) {
    match value {
        Value::String(text) => found.push(Located { path, text }),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_strings(item, format!("{path}[{index}]"), found);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                // Other keys are users' own, such as property names, and would need quoting.
                if !key.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                    continue;
                }
                let separator = if path.is_empty() { "" } else { "." };
                collect_strings(member, format!("{path}{separator}{key}"), found);
            }
        }
        _ => {}
    }
}
