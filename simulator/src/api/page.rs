//! Pages of a list, and the markers that lead from one page to the next.
//!
//! A marker holds the key of the last item that was given, so it stays valid while the list grows.

use std::str::FromStr;

use aws_smithy_types::base64;

use crate::{
    id::digest,
    rules::{self, Refusal},
};

/// AWS's page size for clusters and steps. It is also used where AWS does not publish a size.
pub(super) const DEFAULT_PAGE_SIZE: usize = 50;

/// The page size of the catalogue's lists, and of sessions, unless `MaxResults` gives one.
pub(super) const LARGE_PAGE_SIZE: usize = 100;

/// A marker starts with a checksum of this many hexadecimal digits.
const CHECKSUM_DIGITS: usize = 16;

/// Returns the page size of an operation that takes `MaxResults`.
pub(super) fn page_size(max_results: Option<i32>) -> usize {
    max_results.map_or(LARGE_PAGE_SIZE, |size| size as usize)
}

pub(super) struct Page<T> {
    pub(super) items: Vec<T>,
    /// The marker of the next page, unless this page is the last.
    pub(super) marker: Option<String>,
}

/// Cuts one page out of a list whose items have keys of type `K`.
pub(super) struct Pager<K> {
    /// A digest that stands for the list. A marker from another list is refused.
    list: u64,
    size: usize,
    /// The key of the last item of the page before.
    last_key: Option<K>,
}

impl<K: FromStr + ToString + Ord> Pager<K> {
    pub(super) fn new(list: u64, marker: Option<&str>, size: usize) -> Result<Self, Refusal> {
        let mut pager = Self {
            list,
            size,
            last_key: None,
        };
        if let Some(marker) = marker {
            let Some(key) = pager.decode_marker(marker) else {
                return Err(rules::MARKER_MALFORMED.refusal_with([&marker]));
            };
            pager.last_key = Some(key);
        }
        Ok(pager)
    }

    pub(super) fn last_key(&self) -> Option<&K> {
        self.last_key.as_ref()
    }

    /// Returns the page, from items that come in ascending order of key.
    pub(super) fn ascending<T>(&self, items: impl Iterator<Item = (K, T)>) -> Page<T> {
        self.take_page(items.filter(|(key, _)| self.last_key().is_none_or(|last| key > last)))
    }

    /// Returns the page, from items that come in descending order of key.
    pub(super) fn descending<T>(&self, items: impl Iterator<Item = (K, T)>) -> Page<T> {
        self.take_page(items.filter(|(key, _)| self.last_key().is_none_or(|last| key < last)))
    }

    fn take_page<T>(&self, remaining: impl Iterator<Item = (K, T)>) -> Page<T> {
        let mut items = Vec::new();
        let mut last_key: Option<K> = None;
        for (key, item) in remaining {
            if items.len() == self.size {
                let marker = last_key.map(|key| self.encode_marker(&key.to_string()));
                return Page { items, marker };
            }
            items.push(item);
            last_key = Some(key);
        }
        Page {
            items,
            marker: None,
        }
    }

    fn encode_marker(&self, key: &str) -> String {
        let checksum = digest(&[&self.list.to_le_bytes(), key.as_bytes()]);
        base64::encode(format!("{checksum:0CHECKSUM_DIGITS$x}{key}"))
    }

    /// Returns the key in a marker, if this list made the marker.
    fn decode_marker(&self, marker: &str) -> Option<K> {
        let text = String::from_utf8(base64::decode(marker).ok()?).ok()?;
        let key = text.get(CHECKSUM_DIGITS..)?;
        if self.encode_marker(key) != marker {
            return None;
        }
        key.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const LIST: u64 = 1;

    /// Returns a page of the numbers below `count`, newest first.
    fn newest_first(count: u32, marker: Option<&str>, size: usize) -> Page<u32> {
        let numbers = (0..count).rev().map(|number| (number, number));
        Pager::new(LIST, marker, size).unwrap().descending(numbers)
    }

    #[test]
    fn a_full_last_page_has_no_marker() {
        let page = newest_first(2, None, 2);
        assert_eq!(page.items, [1, 0]);
        assert_eq!(page.marker, None);
    }

    #[test]
    fn a_marker_stays_valid_while_the_list_grows() {
        let first = newest_first(5, None, 2);
        let second = newest_first(9, first.marker.as_deref(), 2);
        assert_eq!(first.items, [4, 3]);
        assert_eq!(second.items, [2, 1]);
    }

    #[test]
    fn a_marker_from_another_list_is_refused() {
        let marker = newest_first(5, None, 2).marker;
        let refusal = Pager::<u32>::new(LIST + 1, marker.as_deref(), 2)
            .err()
            .unwrap();
        assert_eq!(refusal.rule.id(), "marker-malformed");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn following_markers_gives_each_item_once(count in 0..40u32, size in 1..10usize) {
            let mut seen = Vec::new();
            let mut marker = None;
            loop {
                let pager = Pager::new(LIST, marker.as_deref(), size).unwrap();
                let page = pager.ascending((0..count).map(|number| (number, number)));
                prop_assert!(page.items.len() <= size);
                seen.extend(page.items);
                marker = page.marker;
                if marker.is_none() {
                    break;
                }
            }
            prop_assert_eq!(seen, Vec::from_iter(0..count));
        }

        #[test]
        fn made_up_markers_are_refused(marker in ".{0,40}") {
            prop_assert!(Pager::<String>::new(LIST, Some(&marker), 1).is_err());
        }
    }
}
