//! The work that a client does when nothing goes wrong, without what differs from run to run.
//!
//! A name may hold a UUID, a time or a cluster's id. So two pieces of work are taken to be *alike*
//! if their names have the same lasting words: those that both undisturbed runs used, and that have
//! no digit. What is compared is how many alike pieces there are.

use std::collections::{BTreeMap, BTreeSet};

use emr_sim_report::work::{Life, Work};

/// The lasting words of a name.
type Likeness = Vec<String>;

/// The names of one kind of work, such as the steps that complete.
pub(crate) struct UsualNames {
    lasting_words: BTreeSet<String>,
    /// The names that both runs had.
    constant: BTreeSet<String>,
    groups: BTreeMap<Likeness, AlikeWork>,
}

/// The pieces of work that are alike.
#[derive(Default)]
struct AlikeWork {
    /// Their names in the first run.
    names: Vec<String>,
    /// How many the second run had.
    count_in_second: usize,
}

impl UsualNames {
    fn new(first: &[&str], second: &[&str]) -> Self {
        let words_of = |names: &[&str]| {
            BTreeSet::from_iter(names.iter().flat_map(|name| words(name)).map(str::to_owned))
        };
        let names_of =
            |names: &[&str]| BTreeSet::from_iter(names.iter().map(|&name| name.to_owned()));
        let mut usual = Self {
            lasting_words: &words_of(first) & &words_of(second),
            constant: &names_of(first) & &names_of(second),
            groups: BTreeMap::new(),
        };
        for &name in first {
            let group = usual.groups.entry(usual.likeness(name)).or_default();
            group.names.push(name.to_owned());
        }
        for name in second {
            usual
                .groups
                .entry(usual.likeness(name))
                .or_default()
                .count_in_second += 1;
        }
        usual
    }

    fn likeness(&self, name: &str) -> Likeness {
        let lasting = words(name).filter(|word| self.lasting_words.contains(*word));
        lasting.map(str::to_owned).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Returns whether both runs had this very name.
    pub(crate) fn is_constant(&self, name: &str) -> bool {
        self.constant.contains(name)
    }

    /// Returns whether two names of a trial may stand for the same piece of work.
    pub(super) fn may_be_same(&self, one: &str, other: &str) -> bool {
        if self.is_constant(one) && self.is_constant(other) {
            return one == other;
        }
        self.likeness(one) == self.likeness(other)
    }

    fn count_alike(&self, likeness: &Likeness, names: &[&str]) -> usize {
        names
            .iter()
            .filter(|name| self.likeness(name) == *likeness)
            .count()
    }

    /// Returns the usual name of a piece of work, if `names` has fewer like it than both runs had.
    pub(super) fn first_missing(&self, names: &[&str]) -> Option<&str> {
        self.groups.iter().find_map(|(likeness, group)| {
            let fewest = group.names.len().min(group.count_in_second);
            if self.count_alike(likeness, names) >= fewest {
                return None;
            }
            let absent = group
                .names
                .iter()
                .find(|name| !names.contains(&name.as_str()));
            absent.or(group.names.first()).map(String::as_str)
        })
    }

    /// Returns whether `names` has more like `name` than either run had. Work that neither run did
    /// is usual once.
    pub(super) fn has_too_many(&self, name: &str, names: &[&str]) -> bool {
        let likeness = self.likeness(name);
        let group = self.groups.get(&likeness);
        let most = group.map_or(1, |group| group.names.len().max(group.count_in_second));
        self.count_alike(&likeness, names) > most
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    let all = name.split(|letter: char| !letter.is_alphanumeric());
    all.filter(|word| !word.is_empty() && !word.contains(char::is_numeric))
}

/// The names of each kind of work that gets done.
pub(crate) struct UsualWork {
    pub(crate) steps: UsualNames,
    pub(super) uploads: UsualNames,
    pub(super) clusters: UsualNames,
}

impl UsualWork {
    pub(super) fn new(first: &Work, second: &Work) -> Self {
        Self {
            steps: UsualNames::new(&completed_steps(first), &completed_steps(second)),
            uploads: UsualNames::new(&uploads(first), &uploads(second)),
            clusters: UsualNames::new(&ready_clusters(first), &ready_clusters(second)),
        }
    }
}

fn names(lives: &[Life], is_chosen: fn(&Life) -> bool) -> Vec<&str> {
    let chosen = lives.iter().filter(|life| is_chosen(life));
    chosen.map(|life| life.name.as_str()).collect()
}

pub(super) fn completed_steps(work: &Work) -> Vec<&str> {
    names(&work.steps, Life::completes)
}

/// Returns the names of the clusters that were ready, or are going to be.
pub(super) fn ready_clusters(work: &Work) -> Vec<&str> {
    names(&work.clusters, |cluster| {
        cluster.started.is_some() || cluster.completes()
    })
}

pub(super) fn uploads(work: &Work) -> Vec<&str> {
    work.uploads.iter().map(String::as_str).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn numbered_steps_are_counted_together() {
        let names = ["part 1", "part 2", "report"];
        let usual = UsualNames::new(&names, &names);

        assert_eq!(usual.first_missing(&["part 1", "report"]), Some("part 2"));
        assert!(usual.has_too_many("part 1", &["part 1", "part 1", "part 2"]));
        assert!(!usual.may_be_same("part 1", "part 2"));
    }

    #[test]
    fn work_that_only_one_run_did_is_not_missed() {
        let usual = UsualNames::new(&["load", "load"], &["load"]);

        assert_eq!(usual.first_missing(&["load"]), None);
        assert!(!usual.has_too_many("load", &["load", "load"]));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_part_that_differs_in_each_run_hides_nothing_and_adds_nothing(
            stems in prop::collection::btree_set("[A-Z][a-z]{2,6}", 1..5),
            fresh in prop::array::uniform3("[a-f0-9]{8}-[a-f0-9]{4}|[a-z]{12}|20[0-9]{2}-[0-9]{2}T[0-9]{2}"),
        ) {
            let runs = fresh.map(|part| Vec::from_iter(stems.iter().map(|stem| format!("{stem}_{part}"))));
            let [first, second, trial] = runs.each_ref().map(|run| Vec::from_iter(run.iter().map(String::as_str)));
            let usual = UsualNames::new(&first, &second);

            prop_assert_eq!(usual.first_missing(&trial), None);
            prop_assert!(!usual.has_too_many(trial[0], &trial));
            prop_assert_eq!(usual.first_missing(&trial[1..]), Some(first[0]));
            prop_assert!(usual.has_too_many(trial[0], &[&trial[..], &trial[..1]].concat()));
        }
    }
}
