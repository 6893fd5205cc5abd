//! What IAM is asked: who wants to do what to which resource, and the keys that conditions read.

use std::{collections::BTreeMap, fmt};

use crate::{id::Scope, time::Time};

/// Tags, by key.
pub type TagMap = BTreeMap<String, String>;

pub(crate) static NO_TAGS: TagMap = TagMap::new();

/// The names by which policies know AWS's services.
pub(crate) mod service_names {
    pub(crate) const EMR: &str = "elasticmapreduce.amazonaws.com";
    pub(crate) const EC2: &str = "ec2.amazonaws.com";
    pub(crate) const STEP_FUNCTIONS: &str = "states.amazonaws.com";
    pub(crate) const AUTO_SCALING: &str = "application-autoscaling.amazonaws.com";
}

/// An access that has one of these keys says so. In every other access it is absent.
const FULLY_KNOWN_KEYS: [&str; 6] = [
    "ec2:instancetype",
    "ec2:volumesize",
    "ec2:volumetype",
    "elasticmapreduce:executionrolearn",
    "iam:awsservicename",
    "iam:passedtoservice",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RequesterKind {
    Administrator,
    User,
    Role,
    Service,
}

/// What a policy can see of whoever makes an access.
#[derive(Clone, Copy)]
pub(super) struct Requester<'a> {
    pub(super) kind: RequesterKind,
    pub(super) name: &'a str,
    pub(super) path: Option<&'a str>,
    pub(super) tags: Option<&'a TagMap>,
}

/// What is known of a resource's ARN.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Resource {
    Exact(String),
    /// The ARN starts like this. The rest is not known, and has no colon.
    StartingWith(String),
    /// This is a role's ARN, but for any path that the role may have.
    RoleOfUnknownPath(String),
    Unknown,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exact(arn) | Self::RoleOfUnknownPath(arn) => f.write_str(arn),
            Self::StartingWith(start) => write!(f, "{start}*"),
            Self::Unknown => f.write_str("*"),
        }
    }
}

/// What is known of a condition key.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum KeyValue {
    Unknown,
    Absent,
    /// There is at least one value. Only a key such as `aws:TagKeys` has more.
    Present(Vec<String>),
}

impl KeyValue {
    pub(crate) fn one(value: impl ToString) -> Self {
        Self::Present(vec![value.to_string()])
    }

    pub(crate) fn many(values: impl IntoIterator<Item = impl ToString>) -> Self {
        let values = Vec::from_iter(values.into_iter().map(|value| value.to_string()));
        if values.is_empty() {
            Self::Absent
        } else {
            Self::Present(values)
        }
    }

    pub(crate) fn if_known(value: Option<impl ToString>) -> Self {
        value.map_or(Self::Unknown, Self::one)
    }
}

/// One action on one resource.
#[derive(Debug, Clone)]
pub(crate) struct Access<'a> {
    /// The service and the action, as in `ec2:RunInstances`.
    pub(crate) action: &'a str,
    pub(crate) resource: Resource,
    /// `None` stands for tags that are not known, here and in the next field.
    resource_tags: Option<&'a TagMap>,
    request_tags: Option<&'a TagMap>,
    keys: Vec<(&'static str, KeyValue)>,
}

impl<'a> Access<'a> {
    /// Makes an access that sets no tags, to a resource whose tags are not known.
    pub(crate) fn new(action: &'a str, resource: Resource) -> Self {
        Self {
            action,
            resource,
            resource_tags: None,
            request_tags: Some(&NO_TAGS),
            keys: Vec::new(),
        }
    }

    /// Makes the access of handing a role to a service.
    pub(crate) fn pass_role(role: Resource, service: Option<&str>, scope: &Scope) -> Self {
        // In China some services' names end in `.cn`, and which of them is not known.
        let service = service.filter(|_| scope.partition() != "aws-cn");
        Self::new("iam:PassRole", role).with_key("iam:PassedToService", KeyValue::if_known(service))
    }

    #[must_use]
    pub(crate) fn with_resource_tags(mut self, tags: Option<&'a TagMap>) -> Self {
        self.resource_tags = tags;
        self
    }

    #[must_use]
    pub(crate) fn with_request_tags(mut self, tags: Option<&'a TagMap>) -> Self {
        self.request_tags = tags;
        self
    }

    #[must_use]
    pub(crate) fn with_key(mut self, key: &'static str, value: KeyValue) -> Self {
        self.keys.push((key, value));
        self
    }

    pub(super) fn service(&self) -> &'a str {
        self.action.split(':').next().unwrap_or_default()
    }
}

/// An access, with who makes it, where and when.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub(super) requester: Requester<'a>,
    pub(super) access: &'a Access<'a>,
    pub(super) scope: &'a Scope,
    pub(super) now: Time,
}

impl Attempt<'_> {
    /// Returns the value of a condition key, which must be in lower case.
    pub(super) fn value_of(&self, key: &str) -> KeyValue {
        let access = self.access;
        let mut own_keys = access.keys.iter();
        if let Some((_, value)) = own_keys.find(|(name, _)| name.eq_ignore_ascii_case(key)) {
            return value.clone();
        }
        if let Some((kind, tag)) = key.split_once('/') {
            return self.value_of_tag(kind, tag);
        }
        // IAM is global, and a bucket may be in any region.
        let is_regional = matches!(access.service(), "ec2" | "elasticmapreduce");
        match (key, self.requester.kind) {
            ("aws:requestedregion", _) if is_regional => KeyValue::one(&self.scope.region),
            ("ec2:region", _) if access.service() == "ec2" => KeyValue::one(&self.scope.region),
            ("aws:tagkeys", _) => match access.request_tags {
                Some(tags) => KeyValue::many(tags.keys()),
                None => KeyValue::Unknown,
            },
            ("aws:currenttime", _) => KeyValue::one(self.now),
            ("aws:epochtime", _) => KeyValue::one(self.now.millis() / 1000),
            (_, RequesterKind::Service) => KeyValue::Unknown,
            ("aws:principalaccount", _) => KeyValue::one(self.scope.account),
            ("aws:principalarn", RequesterKind::Role) => self.own_arn("role"),
            ("aws:principalarn", RequesterKind::User) => self.own_arn("user"),
            ("aws:principaltype", RequesterKind::Role) => KeyValue::one("AssumedRole"),
            ("aws:principaltype", RequesterKind::User) => KeyValue::one("User"),
            ("aws:username", RequesterKind::User) => KeyValue::one(self.requester.name),
            ("aws:username", RequesterKind::Role) => KeyValue::Absent,
            _ if FULLY_KNOWN_KEYS.contains(&key) => KeyValue::Absent,
            _ => KeyValue::Unknown,
        }
    }

    fn own_arn(&self, kind: &str) -> KeyValue {
        let Requester { name, path, .. } = self.requester;
        let name_with_path = format!("{}{name}", path.unwrap_or("/").trim_start_matches('/'));
        KeyValue::one(self.scope.iam_arn(kind, &name_with_path))
    }

    /// `kind` is the part of a key before the slash, such as `aws:resourcetag`.
    fn value_of_tag(&self, kind: &str, tag: &str) -> KeyValue {
        let (service, owner) = kind.split_once(':').unwrap_or_default();
        let tags = match owner {
            "resourcetag" => self.access.resource_tags,
            "requesttag" => self.access.request_tags,
            "principaltag" => self.requester.tags,
            _ => return KeyValue::Unknown,
        };
        if service != "aws" && service != self.access.service() {
            return KeyValue::Absent;
        }
        let Some(tags) = tags else {
            return KeyValue::Unknown;
        };
        let found = tags.iter().find(|(key, _)| is_same_tag(key, tag));
        // AWS adds tags of its own, and so may whoever assumes a role.
        let is_of_session = owner == "principaltag" && self.requester.kind == RequesterKind::Role;
        match found {
            Some((_, value)) => KeyValue::one(value),
            None if is_of_session || tag.starts_with("aws:") => KeyValue::Unknown,
            None => KeyValue::Absent,
        }
    }
}

fn is_same_tag(key: &str, lower_case: &str) -> bool {
    if key.is_ascii() {
        key.eq_ignore_ascii_case(lower_case)
    } else {
        key.to_lowercase() == lower_case
    }
}
