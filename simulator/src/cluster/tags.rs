//! The tags of a cluster, a Studio, a session, a notebook execution or a persistent UI.

use std::collections::BTreeMap;

use crate::{
    rules::{self, Refusal},
    wire::Tag,
    world::World,
};

const MAX_TAGS: usize = 50;
const MAX_KEY_LENGTH: usize = 128;
const MAX_VALUE_LENGTH: usize = 256;
const ALLOWED_SYMBOLS: &str = "_.:/=+-@";

/// A set of tags that obeys EMR's rules.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tags(BTreeMap<String, String>);

impl Tags {
    pub(crate) fn new(tags: &[Tag], world: &World) -> Result<Self, Refusal> {
        Self::default().with(tags, world)
    }

    /// Returns these tags with more added. A key that is already there takes the new value.
    pub(crate) fn with(&self, added: &[Tag], world: &World) -> Result<Self, Refusal> {
        let mut tags = self.0.clone();
        for tag in added {
            let key = tag.key.clone().unwrap_or_default();
            let value = tag.value.clone().unwrap_or_default();
            check_tag(&key, &value, world)?;
            tags.insert(key, value);
        }
        world.refuse_if(&rules::TAGS_TOO_MANY, tags.len() > MAX_TAGS)?;
        Ok(Self(tags))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub(crate) fn as_map(&self) -> &BTreeMap<String, String> {
        &self.0
    }

    pub(crate) fn without(&self, keys: &[String]) -> Self {
        let mut tags = self.0.clone();
        for key in keys {
            tags.remove(key);
        }
        Self(tags)
    }

    pub(crate) fn view(&self) -> Vec<Tag> {
        self.0
            .iter()
            .map(|(key, value)| Tag {
                key: Some(key.clone()),
                value: Some(value.clone()),
            })
            .collect()
    }
}

fn check_tag(key: &str, value: &str, world: &World) -> Result<(), Refusal> {
    if key.is_empty() || key.chars().count() > MAX_KEY_LENGTH {
        world.enforce(&rules::TAG_KEY_LENGTH, [&key])?;
    }
    if value.chars().count() > MAX_VALUE_LENGTH {
        world.enforce(&rules::TAG_VALUE_LENGTH, [&value])?;
    }
    if !key.chars().all(is_allowed) {
        world.enforce(&rules::TAG_CHARACTERS, [&"key", &key, &"key"])?;
    }
    if !value.chars().all(is_allowed) {
        world.enforce(&rules::TAG_CHARACTERS, [&"value", &value, &"value"])?;
    }
    if key.to_lowercase().starts_with("aws:") {
        world.enforce(&rules::TAG_KEY_RESERVED, [&key])?;
    }
    Ok(())
}

fn is_allowed(character: char) -> bool {
    character.is_alphanumeric() || character.is_whitespace() || ALLOWED_SYMBOLS.contains(character)
}
