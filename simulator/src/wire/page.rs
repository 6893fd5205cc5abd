//! Pages and markers. A marker holds the key of the last item given, so it stays valid while the
//! list grows.

use std::str::FromStr;

use crate::{id::digest, rules::*};

/// AWS's page size for clusters and steps, and the safe guess for lists whose size is not
/// published.
pub(crate) const USUAL: usize = 50;

pub(crate) struct Pager<K> {
    /// Which list this is. A marker from another is refused.
    list: u64,
    size: usize,
    /// The key of the last item of the page before.
    pub(crate) after: Option<K>,
}

impl<K: FromStr + ToString + Ord> Pager<K> {
    pub(crate) fn new(list: u64, marker: Option<&str>, size: usize) -> Result<Self, Refusal> {
        let mut pager = Self {
            list,
            size,
            after: None,
        };
        if let Some(marker) = marker {
            pager.after = Some(
                pager
                    .key_of(marker)
                    .ok_or_else(|| MARKER_MALFORMED.refuse_with([&marker]))?,
            );
        }
        Ok(pager)
    }

    /// A page of items that come in rising order of key.
    pub(crate) fn rising<T>(
        &self,
        items: impl Iterator<Item = (K, T)>,
    ) -> (Vec<T>, Option<String>) {
        self.take(items.filter(|(key, _)| self.after.as_ref().is_none_or(|after| key > after)))
    }

    /// A page of items that come in falling order of key.
    pub(crate) fn falling<T>(
        &self,
        items: impl Iterator<Item = (K, T)>,
    ) -> (Vec<T>, Option<String>) {
        self.take(items.filter(|(key, _)| self.after.as_ref().is_none_or(|after| key < after)))
    }

    fn take<T>(&self, mut items: impl Iterator<Item = (K, T)>) -> (Vec<T>, Option<String>) {
        let (keys, page): (Vec<K>, Vec<T>) = items.by_ref().take(self.size).unzip();
        (
            page,
            items
                .next()
                .and(keys.last())
                .map(|key| self.marker(&key.to_string())),
        )
    }

    fn marker(&self, key: &str) -> String {
        let seal = digest(&[&self.list.to_le_bytes(), key.as_bytes()]);
        aws_smithy_types::base64::encode(format!("{seal:016x}{key}"))
    }

    fn key_of(&self, marker: &str) -> Option<K> {
        let text = String::from_utf8(aws_smithy_types::base64::decode(marker).ok()?).ok()?;
        text.get(16..)
            .filter(|key| self.marker(key) == marker)?
            .parse()
            .ok()
    }
}
