//! The tags of a cluster, a Studio or a session.

use std::collections::BTreeMap;

use crate::{
    rules::{Refusal, cluster::*},
    wire::Tag,
};

#[derive(Debug, Clone, Default)]
pub(crate) struct Tags(BTreeMap<String, String>);

fn check_characters(half: &str, text: &str) -> Result<(), Refusal> {
    let allowed = |it: char| it.is_alphanumeric() || it.is_whitespace() || "_.:/=+-@".contains(it);
    TAG_CHARACTERS.when_with(!text.chars().all(allowed), [&half, &text, &half])
}

impl Tags {
    /// These tags with more, or with new values.
    pub(crate) fn with(&self, added: &[Tag]) -> Result<Self, Refusal> {
        let mut tags = self.clone();
        for tag in added {
            let (key, value) = (
                tag.key.clone().unwrap_or_default(),
                tag.value.clone().unwrap_or_default(),
            );
            TAG_KEY_LENGTH.when_with(!(1..=128).contains(&key.chars().count()), [&key])?;
            TAG_VALUE_LENGTH.when_with(value.chars().count() > 256, [&value])?;
            check_characters("key", &key)?;
            check_characters("value", &value)?;
            TAG_KEY_RESERVED.when_with(key.to_lowercase().starts_with("aws:"), [&key])?;
            tags.0.insert(key, value);
        }
        TAGS_TOO_MANY.when(tags.0.len() > 50)?;
        Ok(tags)
    }

    pub(crate) fn without(&self, keys: &[String]) -> Self {
        let mut tags = self.clone();
        tags.0.retain(|key, _| !keys.contains(key));
        tags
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
