//! The record, in a cluster's tags, of the spec's steps that the cluster has had.
//!
//! EMR drops old steps from ListSteps, so that alone cannot say whether a step has run. The record
//! has a digest of 8 hexadecimal digits for each step, 32 to a tag, in `emr-sim:steps`,
//! `emr-sim:steps-2` and so on. An empty first tag says that the cluster has had none.
//!
//! Clusters outlive releases of emr-sim, so a step's digest must never change.

use std::hash::Hasher;

use fnv::FnvHasher;

use crate::spec::{Secrets, Spec, Step, Tags, without_empty_members};

pub(crate) const STEPS_TAG: &str = "emr-sim:steps";

const DIGEST_LENGTH: usize = 8;
const DIGESTS_IN_TAG: usize = 32;

/// These hold the 256 steps that a spec may have.
const MAX_TAGS_IN_RECORD: usize = 8;

/// The digests, the oldest first. A step that has run twice is there twice.
#[derive(Debug, Default)]
pub(crate) struct StepRecord(Vec<String>);

impl StepRecord {
    /// Returns the record that a cluster's tags hold, if they hold one.
    pub(crate) fn read(tags: &Tags) -> Option<Self> {
        tags.get(STEPS_TAG)?;
        let mut digests = Vec::new();
        for value in Self::keys().filter_map(|key| tags.get(&key)) {
            let characters: Vec<char> = value.chars().collect();
            let whole = characters.chunks_exact(DIGEST_LENGTH);
            digests.extend(whole.map(String::from_iter));
        }
        Some(Self(digests))
    }

    /// Returns the key of every tag that a record can have, in order.
    pub(crate) fn keys() -> impl Iterator<Item = String> {
        (1..=MAX_TAGS_IN_RECORD).map(|number| match number {
            1 => STEPS_TAG.to_owned(),
            _ => format!("{STEPS_TAG}-{number}"),
        })
    }

    /// Returns those of the spec's steps that the record has.
    pub(crate) fn steps_of(&self, spec: &Spec) -> Vec<Step> {
        let mut unclaimed = self.0.clone();
        let mut steps = spec.steps.clone();
        steps.retain(|step| claim(&mut unclaimed, &digest(step, &spec.secret_values)));
        steps
    }

    /// Returns the tags of this record, with `steps` in it, in at most `room` tags.
    ///
    /// Other steps give way, the oldest first. If `steps` do not fit even so, there are no tags,
    /// because a record that lacked one would say that it had not run.
    pub(crate) fn tags_with(&self, steps: &[Step], secrets: &Secrets, room: usize) -> Tags {
        let capacity = room.min(MAX_TAGS_IN_RECORD) * DIGESTS_IN_TAG;
        if capacity == 0 || steps.len() > capacity {
            return Tags::new();
        }
        let mut unrecorded: Vec<String> = steps.iter().map(|step| digest(step, secrets)).collect();
        let mut free_places = capacity - steps.len();
        let mut digests = Vec::new();
        for recorded in self.0.iter().rev() {
            if claim(&mut unrecorded, recorded) {
                digests.push(recorded.clone());
            } else if free_places > 0 {
                free_places -= 1;
                digests.push(recorded.clone());
            }
        }
        digests.reverse();
        digests.append(&mut unrecorded);

        let values = digests.chunks(DIGESTS_IN_TAG).map(<[String]>::concat);
        let mut tags: Tags = Self::keys().zip(values).collect();
        tags.entry(STEPS_TAG.to_owned()).or_default();
        tags
    }
}

/// Takes one such digest out of a list, and returns whether there was one.
fn claim(digests: &mut Vec<String>, wanted: &str) -> bool {
    let position = digests.iter().position(|digest| digest == wanted);
    position.map(|position| digests.remove(position)).is_some()
}

/// Secrets are left out. Tags are copied to every instance, where a digest would let many people
/// test a guess.
fn digest(step: &Step, secrets: &Secrets) -> String {
    let mut definition = without_empty_members(&step.canonical());
    secrets.hide_all(&mut definition);
    let mut hasher = FnvHasher::default();
    hasher.write(definition.to_string().as_bytes());
    let hash = hasher.finish();
    format!("{:08x}", (hash ^ (hash >> 32)) as u32)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn spec(steps: serde_json::Value) -> Spec {
        Spec {
            steps: serde_json::from_value(steps).unwrap(),
            ..Spec::default()
        }
    }

    fn numbered(numbers: &[u16]) -> Spec {
        let step = |number| json!({"name": format!("step {number}")});
        spec(numbers.iter().map(step).collect())
    }

    fn tags_of(spec: &Spec) -> Tags {
        StepRecord::default().tags_with(&spec.steps, &spec.secret_values, 1)
    }

    #[test]
    fn a_step_keeps_its_digest() {
        let full = json!({
            "name": "load",
            "jar": "s3n://jobs/load.jar",
            "main_class": "Load",
            "args": ["--day", "1"],
            "properties": {"a": "b"},
            "action_on_failure": "CANCEL_AND_WAIT",
        });
        let tags = tags_of(&spec(json!([{"name": "init"}, full])));
        assert_eq!(tags[STEPS_TAG], "9abff1c30aef3c78");
    }

    #[test]
    fn a_digest_says_nothing_of_a_secret() {
        let mut spec = spec(json!([{"name": "load", "args": ["db://user:${PASSWORD}@host"]}]));
        spec.secrets = vec!["PASSWORD".to_owned()];
        let with = |password: &str| spec.resolve_secrets(|_| Some(password.to_owned())).unwrap();
        assert_eq!(tags_of(&with("hunter1")), tags_of(&with("hunter2")));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 100,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_record_has_all_its_steps_and_invents_none_or_does_not_exist(
            earlier in prop::collection::vec(0..150u16, 0..120),
            later in prop::collection::vec(0..150u16, 0..120),
            room in 0..10usize,
        ) {
            let secrets = &Secrets::default();
            let (earlier, later) = (numbered(&earlier), numbered(&later));
            let first_tags = StepRecord::default().tags_with(&earlier.steps, secrets, 8);
            let first = StepRecord::read(&first_tags).unwrap();

            let tags = first.tags_with(&later.steps, secrets, room);

            prop_assert!(tags.len() <= room && tags.values().all(|value| value.len() <= 256));
            let fits = room > 0 && later.steps.len() <= room * DIGESTS_IN_TAG;
            prop_assert_eq!(!tags.is_empty(), fits);
            if let Some(record) = StepRecord::read(&tags) {
                prop_assert_eq!(&record.steps_of(&later), &later.steps);
                prop_assert_eq!(record.steps_of(&numbered(&[150, 151])), []);
                prop_assert_eq!(record.tags_with(&later.steps, secrets, room), tags);
                if room >= MAX_TAGS_IN_RECORD {
                    prop_assert_eq!(record.steps_of(&earlier), earlier.steps);
                }
            }
        }
    }
}
