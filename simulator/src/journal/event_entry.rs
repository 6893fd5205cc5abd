//! An entry and its event both have a `cluster`: the one that the event reached, and the one that
//! it named. In a file the event's is `named_cluster`.
//!
//! The first release wrote `cluster` twice. Such an entry is read as if it had the newer key.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, MapAccess, Visitor},
};
use serde_json::{Map, Value, json};

use crate::world::Event;

const KEY: &str = "cluster";
const KEY_IN_FILE: &str = "named_cluster";

pub(super) fn serialize<S: Serializer>(event: &Event, serializer: S) -> Result<S::Ok, S::Error> {
    let mut value = json!(event);
    if let Some(members) = value.as_object_mut() {
        rename(members, KEY, KEY_IN_FILE);
    }
    value.serialize(serializer)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Box<Event>, D::Error> {
    let mut members = Map::deserialize(from)?;
    rename(&mut members, KEY_IN_FILE, KEY);
    serde_json::from_value(members.into()).map_err(D::Error::custom)
}

fn rename(members: &mut Map<String, Value>, old: &str, new: &str) {
    if let Some(value) = members.shift_remove(old) {
        members.insert(new.to_owned(), value);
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
