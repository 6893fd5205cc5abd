//! A scenario as it is written in a file.
//!
//! These types mirror the file key for key. They give the JSON schema, let a mistake be shown at
//! its line, and are what `explore` and `to-scenario` write. The runner uses `step` instead.

use std::{collections::BTreeMap, path::PathBuf};

use emr_sim_client::Spec;
use emr_sim_document::Span;
use emr_sim_simulator::{Event, Fault, World, facts::Fact};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{is_default, trouble::Trouble};

/// Declares a part of the format in which every key may be left out, and is then not written
/// either.
macro_rules! optional_keys {
    (
        $(#[$meta:meta])*
        struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $kind:ty,)* }
    ) => {
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        $(#[$meta])*
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $(
                $(#[$field_meta])*
                #[serde(skip_serializing_if = "is_default")]
                pub(crate) $field: $kind,
            )*
        }
    };
}

optional_keys! {
    /// A scripted run against a simulated EMR.
    #[schemars(title = "Scenario", extend("required" = ["name", "steps"]))]
    struct WrittenScenario {
        name: String,
        about: Option<String>,
        /// `observed`, `documented`, `reported` or `inferred`.
        basis: Option<String>,
        /// A link to the evidence.
        source: Option<String>,
        /// `us-east-1` unless given.
        region: Option<String>,
        seed: Option<u64>,
        /// `manual` unless given, or `auto`, `shared` or `instant`.
        clock: Option<String>,
        /// When it starts, such as 2026-06-01T00:00:00Z. It is the start of 2026 unless given.
        start_time: Option<String>,
        /// `moto` starts a companion, unless `--companion` names one.
        companion: Option<String>,
        world: World,
        /// The ids of findings that are turned off, such as `never-happened`.
        allow: Vec<String>,
        steps: Vec<WrittenStep>,
    }
}

optional_keys! {
    /// One verb, and the keys that go with it.
    #[schemars(rename = "Step")]
    struct WrittenStep {
        /// What the step shows. `-v` prints it.
        note: Option<String>,
        /// RunJobFlow, with these members laid over the default request.
        #[serde(deserialize_with = "deserialize_launch")]
        launch: Option<Map<String, Value>>,
        /// An operation, sent once and as written.
        call: Option<String>,
        /// An operation, repeated until every `until` holds.
        poll: Option<String>,
        /// A state, or a list of them, for `${cluster}` to reach.
        wait: Option<Names>,
        #[serde(serialize_with = "serialize_spec")]
        plan: Option<Spec>,
        #[serde(serialize_with = "serialize_spec")]
        apply: Option<Spec>,
        #[serde(serialize_with = "serialize_spec")]
        destroy: Option<Spec>,
        /// A cluster id. The result has its `spec`, and that spec's `plan`.
        import: Option<String>,
        advance: Option<Span>,
        event: Option<Event>,
        fault: Option<Fault>,
        /// Something that is so outside EMR, as a companion would say it.
        fact: Option<Fact>,
        /// A new world.
        world: Option<World>,
        /// `true` drops the faults and events that are waiting.
        calm: bool,
        /// A program and its arguments, run in the scenario's folder.
        run: Option<Vec<String>>,
        /// Asserts on the calls that were made.
        calls: Option<Calls>,
        /// Asserts that the client checks find exactly these, in the calls of the reconciler and of
        /// programs.
        checks: Option<Vec<String>>,

        with: Option<Value>,
        /// For `call`: the body as text, in place of `with`.
        body: Option<String>,
        /// For `call`: the service to sign for, if not EMR.
        service: Option<String>,
        /// For `call`: mark it as a stock waiter of boto3 marks its reads.
        waiter: bool,
        /// For `call`: it only looks, so the `auto` clock does not take it for a poll.
        look: bool,
        /// For `run`: the working folder, from the scenario's own.
        dir: Option<PathBuf>,
        /// For `run`: the profiles that the program gets, beside the user's own.
        profiles: Vec<String>,
        /// For `run`: steps really run on this machine, as under `--run-steps`.
        run_steps: bool,
        /// For a client: what goes wrong for it. The run is then compared with an undisturbed one.
        trouble: Option<Vec<Trouble>>,
        /// For `import`: also apply the spec.
        adopt: bool,
        /// For the reconciler, in simulated time; for a program, in real time.
        timeout: Option<Span>,
        region: Option<String>,
        account: Option<String>,
        /// Who signs the call: a role's name, or the ARN of a user or of a role's session.
        caller: Option<String>,
        /// JMESPath expressions, and the values that they must come to have.
        until: Map<String, Value>,
        /// JMESPath expressions, and the values that they must have.
        expect: Map<String, Value>,
        /// The step must fail, in this way.
        error: Option<WantedError>,
        /// Variables, and the JMESPath expressions that give them.
        save: BTreeMap<String, String>,
        /// The scenario goes on even if this step fails.
        may_fail: bool,
        /// Run only if the last `may_fail` step did fail.
        if_failed: bool,
    }
}

optional_keys! {
    struct WantedError {
        /// One code, or a list of those allowed.
        code: Option<Names>,
        message: Option<String>,
        message_has: Option<String>,
        /// The body's `ErrorCode`.
        error_code: Option<String>,
        status: Option<u16>,
        /// The id of the simulator's rule.
        rule: Option<String>,
        /// The connection dropped.
        dropped: bool,
    }
}

optional_keys! {
    /// About the calls of the last step that made any, unless `since_start`.
    struct Calls {
        since_start: bool,
        /// Operations that were called in this order, with any others between.
        made: Vec<String>,
        never: Vec<String>,
        /// Exactly the calls that were not reads, in order.
        writes: Option<Vec<String>>,
        count: BTreeMap<String, usize>,
    }
}

/// One name, or a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, or a list of names")]
pub(crate) enum Names {
    One(String),
    Many(Vec<String>),
}

impl Names {
    pub(crate) fn all(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}

/// A bare `launch:` is the default request.
fn deserialize_launch<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Map<String, Value>>, D::Error> {
    Option::deserialize(deserializer).map(|given: Option<_>| Some(given.unwrap_or_default()))
}

/// Writes a spec without the fields that were left out.
fn serialize_spec<S: Serializer>(spec: &Option<Spec>, serializer: S) -> Result<S::Ok, S::Error> {
    spec.as_ref().map(Spec::to_json).serialize(serializer)
}

impl WrittenStep {
    /// Returns the keys that the step has, with their values.
    pub(crate) fn keys(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(keys)) => keys,
            _ => Map::new(),
        }
    }
}
