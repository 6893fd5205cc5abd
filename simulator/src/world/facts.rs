//! What the companion has said about things outside EMR, and how that combines with the world.
//!
//! The core never asks the companion itself. It hands out [`Question`]s, and takes [`Fact`]s.

use std::collections::BTreeMap;

use emr_sim_document::secrets::mask_text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Existing, Subnet, World, iam_name, is_default, s3_path};

/// The kinds of thing that EMR refers to in other services.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each name says it all")]
pub enum Subject {
    Role,
    InstanceProfile,
    KeyPair,
    SecurityGroup,
    Subnet,
    S3Object,
}

impl Subject {
    /// Returns the one spelling under which a thing is asked about and remembered.
    fn canonical(self, name: &str) -> String {
        match self {
            Self::Role | Self::InstanceProfile => iam_name(name).to_owned(),
            Self::S3Object => s3_path(name).map_or(name.to_owned(), |path| format!("s3://{path}")),
            Self::KeyPair | Self::SecurityGroup | Self::Subnet => name.to_owned(),
        }
    }

    /// Returns whether the companion can say more of such a thing than that it exists.
    pub(crate) fn has_details(self) -> bool {
        matches!(self, Self::Subnet | Self::SecurityGroup)
    }

    /// Returns whether the world lists the things of this kind that exist.
    pub(crate) fn is_listed_in(self, world: &World) -> bool {
        self.list_in(world).is_given()
    }

    fn list_in(self, world: &World) -> &Existing {
        let exists = &world.exists;
        match self {
            Self::Role => &exists.roles,
            Self::InstanceProfile => &exists.instance_profiles,
            Self::KeyPair => &exists.key_pairs,
            Self::SecurityGroup => &exists.security_groups,
            Self::Subnet => &exists.subnets,
            Self::S3Object => &exists.s3_objects,
        }
    }
}

/// Something that the core would like to know.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    /// The kind of thing that it is about.
    pub subject: Subject,
    /// That thing's name, id or URL.
    pub name: String,
    /// Whether a thing that the companion does not hold is missing, as against unknown.
    pub is_strict: bool,
}

impl Question {
    pub(crate) fn new(subject: Subject, name: &str, world: &World) -> Self {
        Self {
            subject,
            name: subject.canonical(name),
            is_strict: world.exists.from_companion,
        }
    }

    /// Returns the answer for a thing that is there.
    pub fn found(&self) -> Fact {
        Fact {
            about: self.subject,
            name: self.name.clone(),
            missing: false,
            subnet: None,
            open_ports: Vec::new(),
        }
    }

    /// Returns the answer for a thing that the companion does not hold.
    pub fn not_found(&self) -> Fact {
        Fact {
            missing: self.is_strict,
            ..self.found()
        }
    }
}

/// What is so about one thing outside EMR.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fact {
    about: Subject,
    /// Its name, id or URL.
    name: String,
    /// It does not exist.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: bool,
    /// For a subnet: its zone and its routes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subnet: Option<Subnet>,
    /// For a security group: the first and last port of each range that is open to everyone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub open_ports: Vec<[u16; 2]>,
}

impl Fact {
    /// Returns the same fact with any secret in its name masked, as in a URL with keys.
    pub(crate) fn masked(&self) -> Self {
        Self {
            name: mask_text(&self.name).into_owned(),
            ..self.clone()
        }
    }

    /// Returns whether the fact says anything that would not be assumed without it.
    fn is_news(&self) -> bool {
        self.missing || self.subnet.is_some() || !self.open_ports.is_empty()
    }
}

/// The facts of one region.
#[derive(Debug, Default)]
pub(crate) struct Facts(BTreeMap<(Subject, String), Fact>);

impl Facts {
    /// Takes a fact. Returns whether it changes what was believed.
    pub(crate) fn learn(&mut self, fact: &Fact) -> bool {
        let key = (fact.about, fact.about.canonical(&fact.name));
        if fact.is_news() {
            self.0.insert(key, fact.clone()).as_ref() != Some(fact)
        } else {
            self.0.remove(&key).is_some()
        }
    }

    /// Notes that a step has written an object.
    pub(crate) fn forget_object(&mut self, url: &str) {
        let subject = Subject::S3Object;
        self.0.remove(&(subject, subject.canonical(url)));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn says_missing(&self, subject: Subject, name: &str) -> bool {
        self.get(subject, name).is_some_and(|fact| fact.missing)
    }

    fn get(&self, subject: Subject, name: &str) -> Option<&Fact> {
        if self.is_empty() {
            return None;
        }
        self.0.get(&(subject, subject.canonical(name)))
    }
}

/// Everything outside EMR. The world's own settings go before the facts, and what neither knows of
/// exists.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub(crate) world: &'a World,
    pub(crate) facts: &'a Facts,
}

impl<'a> Surroundings<'a> {
    pub(crate) fn has(self, subject: Subject, name: &str) -> bool {
        let listed = subject.list_in(self.world);
        if !listed.is_given() {
            !self.facts.says_missing(subject, name)
        } else if subject == Subject::S3Object {
            listed.contains_object(name)
        } else {
            listed.contains(name)
        }
    }

    pub(crate) fn subnet(self, id: &str) -> Option<&'a Subnet> {
        let from_companion = || self.facts.get(Subject::Subnet, id)?.subnet.as_ref();
        self.world.subnets.get(id).or_else(from_companion)
    }

    /// A subnet whose zone is known exists in that zone's region, and in no other.
    pub(crate) fn has_subnet(self, id: &str, region: &str) -> bool {
        match self.subnet(id).and_then(Subnet::region) {
            Some(its_region) => its_region == region,
            None => self.has(Subject::Subnet, id),
        }
    }

    /// Returns whether a security group lets everyone in on a port that passes `is_forbidden`.
    pub(crate) fn is_open(self, group: &str, is_forbidden: impl Fn(u16) -> bool) -> bool {
        if let Some(ports) = self.world.open_security_groups.get(group) {
            return ports.iter().copied().any(is_forbidden);
        }
        let Some(fact) = self.facts.get(Subject::SecurityGroup, group) else {
            return false;
        };
        let ranges = fact.open_ports.iter();
        ranges
            .flat_map(|&[first, last]| first..=last)
            .any(is_forbidden)
    }
}
