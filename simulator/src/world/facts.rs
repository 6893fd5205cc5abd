//! What the companion has said about things outside EMR.
//!
//! The core never asks the companion itself. It hands out [`Question`]s, and takes [`Fact`]s.

use std::collections::{BTreeMap, BTreeSet};

use emr_sim_document::secrets::{mask_text, masked};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Existing, SecurityGroup, Subnet, Vpc, World, iam_name, is_default, s3_path};
use crate::iam::{Entity, Policy};

/// Past this many roles and users, it is forgotten which of them are up to date.
const MAX_UP_TO_DATE: usize = 1000;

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
    User,
    Vpc,
    Bucket,
}

impl Subject {
    /// Returns the one spelling under which a thing is asked about and remembered.
    fn canonical(self, name: &str) -> String {
        match self {
            Self::Role | Self::InstanceProfile | Self::User => iam_name(name).to_owned(),
            Self::S3Object => s3_path(name).map_or(name.to_owned(), |path| format!("s3://{path}")),
            _ => name.to_owned(),
        }
    }

    pub(super) fn list_in(self, world: &World) -> &Existing {
        let exists = &world.exists;
        match self {
            Self::Role => &exists.roles,
            Self::InstanceProfile => &exists.instance_profiles,
            Self::KeyPair => &exists.key_pairs,
            Self::SecurityGroup => &exists.security_groups,
            Self::Subnet => &exists.subnets,
            Self::S3Object => &exists.s3_objects,
            Self::User | Self::Vpc | Self::Bucket => Existing::ALL,
        }
    }

    pub(super) fn is_described_in(self, world: &World, name: &str) -> bool {
        match self {
            Self::Role | Self::User => self.entity_in(world, name).is_some(),
            Self::SecurityGroup => world.security_groups.contains_key(name),
            Self::Subnet => world.subnets.contains_key(name),
            Self::Vpc => world.vpcs.contains_key(name),
            Self::Bucket => world.bucket_policies.contains_key(name),
            Self::InstanceProfile | Self::KeyPair | Self::S3Object => false,
        }
    }

    /// Returns the world's description of a role or a user. Either side may give it by its ARN.
    pub(super) fn entity_in<'a>(self, world: &'a World, name: &str) -> Option<&'a Entity> {
        let described = if self == Self::User {
            &world.users
        } else {
            &world.roles
        };
        let name = iam_name(name);
        described.get(name).or_else(|| {
            let by_arn = described.iter().find(|(key, _)| iam_name(key) == name);
            by_arn.map(|(_, entity)| entity)
        })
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
    /// Returns the question about a thing, unless the world has said all that matters.
    pub(crate) fn about(subject: Subject, name: &str, world: &World) -> Option<Self> {
        let is_listed = subject.list_in(world).is_given();
        let is_strict = world.exists.from_companion && !is_listed;
        let question = Self::lenient(subject, name, world)?;
        match question.subject {
            Subject::KeyPair if !is_strict => None,
            Subject::S3Object if is_listed => None,
            Subject::User | Subject::Vpc | Subject::Bucket => Some(question),
            _ => Some(Self {
                is_strict,
                ..question
            }),
        }
    }

    /// Returns the question about a thing that exists whether the companion holds it or not.
    pub(crate) fn lenient(subject: Subject, name: &str, world: &World) -> Option<Self> {
        // The companion may still describe the VPC of a subnet that the world describes.
        if subject == Subject::Subnet
            && let Some(subnet) = world.subnets.get(name)
        {
            return Self::lenient(Subject::Vpc, subnet.vpc.as_ref()?, world);
        }
        let name = subject.canonical(name);
        let is_open = !name.is_empty() && !subject.is_described_in(world, &name);
        is_open.then_some(Self {
            subject,
            name,
            is_strict: false,
        })
    }

    /// Returns the answer for a thing that is there, with nothing more known of it.
    pub fn found(&self) -> Fact {
        Fact {
            about: self.subject,
            name: self.name.clone(),
            missing: false,
            stand_in: false,
            entity: None,
            role: None,
            no_role: false,
            subnet: None,
            vpc: None,
            security_group: None,
            open_ports: Vec::new(),
            policy: None,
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
    /// For a role: its trust is no policy, so it only stands in for one, and describes nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stand_in: bool,
    /// For a role or a user: its trust and its policies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub entity: Option<Entity>,
    /// For an instance profile: the name of its role.
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Option<String>,
    /// For an instance profile: it holds no role.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_role: bool,
    /// For a bucket: its policy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub policy: Option<Policy>,
    /// For a VPC: its tags.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vpc: Option<Vpc>,
    /// For a security group: its VPC, its tags and its rules.
    #[serde(default, skip_serializing_if = "is_default")]
    pub security_group: Option<SecurityGroup>,
    /// For a subnet: its zone, its routes and the rest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subnet: Option<Subnet>,
    /// For a security group with no other description: the first and last port of each range that is
    /// open to everyone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub open_ports: Vec<[u16; 2]>,
}

impl Fact {
    /// Returns the same fact with its secrets masked, as in a URL with keys or in a tag.
    pub(crate) fn masked(&self) -> Self {
        let mut entity = self.entity.clone();
        entity.iter_mut().for_each(Entity::mask_secrets);
        Self {
            name: mask_text(&self.name).into_owned(),
            entity,
            policy: self.policy.as_ref().map(Policy::masked),
            vpc: masked(&self.vpc),
            security_group: masked(&self.security_group),
            subnet: masked(&self.subnet),
            ..self.clone()
        }
    }

    /// Returns the question that this fact raises: about a profile's role, or a subnet's VPC.
    pub(crate) fn next_question(&self, world: &World) -> Option<Question> {
        if self.about == Subject::InstanceProfile && !self.missing {
            let role = self.role.as_ref().unwrap_or(&self.name);
            return Question::lenient(Subject::Role, role, world);
        }
        Question::lenient(Subject::Vpc, self.subnet.as_ref()?.vpc.as_ref()?, world)
    }

    /// Names what the fact leaves undescribed, and so is taken to be in order.
    pub fn left_to_trust(&self) -> Vec<String> {
        let name = &self.name;
        if let Some(entity) = &self.entity {
            let unread = entity.all_policies().filter(|policy| !policy.is_readable());
            let named =
                |policy: &Policy| format!("policy {} of {name}", policy.name().unwrap_or_default());
            return unread.map(named).collect();
        }
        let kind = match (self.about, &self.subnet) {
            _ if self.missing => None,
            (Subject::Role, _) => Some("role"),
            (Subject::User, _) => Some("user"),
            (Subject::InstanceProfile, _) if self.role.is_none() && !self.no_role => {
                Some("instance profile")
            }
            (Subject::SecurityGroup, _) if self.security_group.is_none() => Some("security group"),
            (Subject::Subnet, None) => Some("subnet"),
            (Subject::Subnet, Some(subnet)) if !subnet.has_known_routes() => Some("the routes of"),
            _ => None,
        };
        Vec::from_iter(kind.map(|kind| format!("{kind} {name}")))
    }

    /// Returns whether the fact says anything that would not be assumed without it.
    fn is_news(&self) -> bool {
        let question = Question {
            subject: self.about,
            name: self.name.clone(),
            is_strict: false,
        };
        *self != question.found()
    }
}

/// The facts of one region.
#[derive(Debug, Default)]
pub(crate) struct Facts {
    known: BTreeMap<(Subject, String), Fact>,
    /// How many of those say that an object is missing.
    missing_objects: usize,
    /// The roles and users that have been asked about since IAM last changed.
    up_to_date: BTreeSet<(Subject, String)>,
}

impl Facts {
    /// Takes a fact. Returns whether it changes what was believed.
    pub(crate) fn learn(&mut self, fact: &Fact) -> bool {
        let key = (fact.about, fact.about.canonical(&fact.name));
        if matches!(fact.about, Subject::Role | Subject::User) {
            if self.up_to_date.len() >= MAX_UP_TO_DATE {
                self.up_to_date.clear();
            }
            self.up_to_date.insert(key.clone());
        }
        let old = self.remove(&key);
        if !fact.is_news() {
            return old.is_some();
        }
        self.missing_objects += usize::from(is_of_missing_object(fact));
        self.known.insert(key, fact.clone());
        old.as_ref() != Some(fact)
    }

    fn remove(&mut self, key: &(Subject, String)) -> Option<Fact> {
        let old = self.known.remove(key)?;
        self.missing_objects -= usize::from(is_of_missing_object(&old));
        Some(old)
    }

    /// Notes that a step has written an object.
    pub(crate) fn forget_object(&mut self, url: &str) {
        let subject = Subject::S3Object;
        self.remove(&(subject, subject.canonical(url)));
    }

    /// Notes that any role or user may have changed.
    pub(crate) fn doubt_entities(&mut self) {
        self.up_to_date.clear();
    }

    pub(crate) fn is_up_to_date(&self, question: &Question) -> bool {
        let key = (question.subject, question.name.clone());
        self.up_to_date.contains(&key)
    }

    pub(crate) fn has_missing_object(&self) -> bool {
        self.missing_objects > 0
    }

    pub(crate) fn says_missing(&self, subject: Subject, name: &str) -> bool {
        self.get(subject, name).is_some_and(|fact| fact.missing)
    }

    pub(super) fn get(&self, subject: Subject, name: &str) -> Option<&Fact> {
        if self.known.is_empty() {
            return None;
        }
        self.known.get(&(subject, subject.canonical(name)))
    }
}

fn is_of_missing_object(fact: &Fact) -> bool {
    fact.about == Subject::S3Object && fact.missing
}
