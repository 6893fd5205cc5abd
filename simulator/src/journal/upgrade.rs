//! The ways in which older journals differ from today's. They all have `format: 1`.
//!
//! - An event's entry had the key `cluster` twice.
//! - An `internal-error` fault had another code.
//! - A journal with no `world_since` has the world that its run ended with, and no `control` entry.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde_json::{Map, Value};

use super::{
    EntryKind, Journal,
    event_entry::{KEY, KEY_IN_FILE},
};
use crate::{
    rules,
    world::{FaultKind, World},
};

impl Journal {
    /// Returns the journal as today's simulator would have written it. If that cannot be known, it
    /// returns each guess, the best first.
    pub fn upgraded(mut self) -> Vec<Self> {
        let mut was_world_set_later = false;
        for entry in &mut self.entries {
            match &mut entry.kind {
                EntryKind::Call(call) if call.fault == Some(FaultKind::InternalError) => {
                    if let Some(code) = call.response.get_mut("__type") {
                        *code = rules::INTERNAL_ERROR.rule().error_type().into();
                    }
                }
                EntryKind::World(world) => was_world_set_later |= **world == self.world,
                _ => {}
            }
        }
        if self.world_since.is_some() || !was_world_set_later {
            return vec![self];
        }
        let mut from_default_world = self.clone();
        from_default_world.world = World::default();
        vec![from_default_world, self]
    }

    /// Returns whether the journal says where each event was set up.
    pub fn has_controls(&self) -> bool {
        self.world_since.is_some()
    }
}

/// Reads the members of an entry, and gives a second `cluster` its newer key.
pub(super) struct EntryMembers;

impl<'de> Visitor<'de> for EntryMembers {
    type Value = Map<String, Value>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an entry of a journal")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Map::new();
        while let Some((mut key, value)) = map.next_entry::<String, Value>()? {
            if key == KEY && members.contains_key(KEY) {
                KEY_IN_FILE.clone_into(&mut key);
            }
            members.insert(key, value);
        }
        Ok(members)
    }
}
