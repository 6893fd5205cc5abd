//! The tags of a cluster, a Studio or a session.

use std::collections::BTreeMap;

use crate::{rules::*, wire::Tag};

#[derive(Debug, Clone, Default)]
pub(crate) struct Tags(BTreeMap<String, String>);

fn check_characters(half: &str, text: &str) -> Result<(), Refusal> {
    let allowed = |it: char| it.is_alphanumeric() || it.is_whitespace() || "_.:/=+-@".contains(it);
    if !text.chars().all(allowed) {
        Err(TAG_CHARACTERS.refuse_with([&half, &text, &half]))
    } else {
        Ok(())
    }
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
            if !(1..=128).contains(&key.chars().count()) {
                return Err(TAG_KEY_LENGTH.refuse_with([&key]));
            }
            if value.chars().count() > 256 {
                return Err(TAG_VALUE_LENGTH.refuse_with([&value]));
            }
            check_characters("key", &key)?;
            check_characters("value", &value)?;
            if key.to_lowercase().starts_with("aws:") {
                return Err(TAG_KEY_RESERVED.refuse_with([&key]));
            }
            tags.0.insert(key, value);
        }
        TAGS_TOO_MANY.refuse_if(tags.0.len() > 50)?;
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
