//! An entry and its event both have a `cluster`: the one that the event reached, and the one that
//! it named. In a file the event's is `named_cluster`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::{Map, Value, json};

use crate::world::Event;

pub(super) const KEY: &str = "cluster";
pub(super) const KEY_IN_FILE: &str = "named_cluster";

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
