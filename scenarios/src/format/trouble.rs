//! The `trouble` of a client's step, which makes its scenario a trial.

use emr_sim_document::{Mistake, Path, require};
use emr_sim_simulator::{Event, Fault, World, check_operation_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::is_default;

/// One thing that goes wrong for a client.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Trouble {
    /// It is armed when the step starts.
    Fault(Fault),
    /// It is set up when the step starts.
    Event(Event),
    /// Changes to the world. Maps merge, and the entries of a list go before the world's own.
    World(Map<String, Value>),
    /// The program gets SIGTERM, once this call has taken effect.
    Sigterm(CallNumber),
    /// The client is killed once this call has taken effect, and is started again.
    Sigkill(CallNumber),
    /// A second run starts just before this call, which waits until that run has caught up.
    Overlap(CallNumber),
}

/// One call of a step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallNumber {
    pub(crate) operation: String,
    /// How many calls of that operation come before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) after: u32,
}

impl Trouble {
    /// Returns the call at which something is done to the client itself, if this is such trouble.
    pub(crate) fn call(&self) -> Option<&CallNumber> {
        match self {
            Self::Sigterm(call) | Self::Sigkill(call) | Self::Overlap(call) => Some(call),
            Self::Fault(_) | Self::Event(_) | Self::World(_) => None,
        }
    }

    fn check(&self, world: &World, is_for_program: bool) -> Result<(), Mistake> {
        if let Some(call) = self.call() {
            check_operation_name(&call.operation)
                .map_err(|why| Mistake::new(Path::default(), why))?;
        }
        match self {
            Self::Fault(fault) => fault.check().map_err(|mistake| mistake.under("fault")),
            Self::Event(event) => event.check().map_err(|mistake| mistake.under("event")),
            Self::World(changes) => {
                let changed = changed_world(world, changes);
                let changed = changed.map_err(|why| Mistake::new("world", why))?;
                changed.check().map_err(|mistake| mistake.under("world"))
            }
            Self::Sigterm(_) => require(is_for_program, "sigterm", "`sigterm` is for a program"),
            Self::Sigkill(_) | Self::Overlap(_) => Ok(()),
        }
    }
}

/// Finds the first of a step's troubles that cannot work.
pub(crate) fn check_troubles(
    troubles: &[Trouble],
    world: &World,
    is_for_program: bool,
) -> Result<(), Mistake> {
    for (index, trouble) in troubles.iter().enumerate() {
        let checked = trouble.check(world, is_for_program);
        checked.map_err(|mistake| mistake.under(Path::default().join(index)))?;
    }
    require(
        troubles.iter().filter_map(Trouble::call).count() <= 1,
        Path::default(),
        "a step has at most one of `sigterm`, `sigkill` and `overlap`",
    )
}

/// Returns a world with the changes of a trouble.
pub(crate) fn changed_world(world: &World, changes: &Map<String, Value>) -> Result<World, String> {
    let mut changed = json!(world);
    merge(&mut changed, &changes.clone().into());
    serde_json::from_value(changed).map_err(|error| error.to_string())
}

fn merge(base: &mut Value, changes: &Value) {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes)) => {
            for (key, change) in changes {
                merge(base.entry(key).or_insert(Value::Null), change);
            }
        }
        (Value::Array(base), Value::Array(first)) => {
            base.splice(..0, first.iter().cloned());
        }
        (base, _) => base.clone_from(changes),
    }
}
