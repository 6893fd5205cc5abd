//! The description of a role or a user, which IAM calls entities.

use std::borrow::Cow;

use emr_sim_document::{Mistake, Path, require, secrets::masked};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    access::{Requester, RequesterKind, TagMap},
    policy::Policy,
    statement::texts,
};

/// A role or a user.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Entity {
    /// Who may assume the role. Left out, it trusts whom it needs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusts: Option<Trust>,
    /// Left out, it may do anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policies: Option<Vec<Policy>>,
    /// Its permissions boundary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boundary: Option<Policy>,
    /// The path in its ARN, such as `/service-role/`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Its tags, which conditions read as `aws:PrincipalTag`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<TagMap>,
}

impl Entity {
    /// Returns every policy that says what it may do.
    pub(crate) fn all_policies(&self) -> impl Iterator<Item = &Policy> {
        self.policies.iter().flatten().chain(&self.boundary)
    }

    /// Finds the first mistake in a description that a user has written.
    pub(crate) fn check(&self) -> Result<(), Mistake> {
        if let Some(trust) = &self.trusts {
            trust.check().map_err(|mistake| mistake.under("trusts"))?;
        }
        for (index, policy) in self.policies.iter().flatten().enumerate() {
            let path = Path::from("policies").join(index);
            policy.check().map_err(|mistake| mistake.under(path))?;
        }
        if let Some(policy) = &self.boundary {
            let checked = policy.check();
            checked.map_err(|mistake| mistake.under("boundary"))?;
        }
        let path = self.path.as_deref().unwrap_or("/");
        let advice = "a path starts and ends with a slash, as in `/service-role/`";
        require(path.starts_with('/') && path.ends_with('/'), "path", advice)
    }

    /// Masks the secrets in its tags and its policies.
    pub(crate) fn mask_secrets(&mut self) {
        self.tags = masked(&self.tags);
        if let Some(trust) = &mut self.trusts {
            *trust = trust.0.masked_value().into();
        }
        let policies = self.policies.iter_mut().flatten();
        for policy in policies.chain(&mut self.boundary) {
            *policy = policy.masked();
        }
    }
}

/// Who makes an access. A user or a role comes with its description, if it has one.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Actor<'a> {
    /// No user or role in particular.
    Administrator,
    User(&'a str, Option<&'a Entity>),
    Role(&'a str, Option<&'a Entity>),
    Service(&'a str),
}

impl<'a> Actor<'a> {
    pub(super) fn entity(self) -> Option<&'a Entity> {
        match self {
            Self::User(_, entity) | Self::Role(_, entity) => entity,
            Self::Administrator | Self::Service(_) => None,
        }
    }

    pub(super) fn requester(self) -> Requester<'a> {
        let (kind, name) = match self {
            Self::Administrator => (RequesterKind::Administrator, "the caller"),
            Self::User(name, _) => (RequesterKind::User, name),
            Self::Role(name, _) => (RequesterKind::Role, name),
            Self::Service(name) => (RequesterKind::Service, name),
        };
        let entity = self.entity();
        Requester {
            kind,
            name,
            path: entity.and_then(|entity| entity.path.as_deref()),
            tags: entity.and_then(|entity| entity.tags.as_ref()),
        }
    }
}

/// A role's trust policy, which may be written as the list of those whom it trusts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Value")]
pub struct Trust(pub(super) Policy);

impl From<Value> for Trust {
    fn from(written: Value) -> Self {
        let is_json = |text: &str| text.trim_start().starts_with('{');
        let names = match texts(&written) {
            Ok(names) if !written.as_str().is_some_and(is_json) => names,
            _ => return Self(written.into()),
        };
        let is_service = |name: &String| name.contains(".amazonaws.com") && !name.contains(':');
        let (services, others): (Vec<_>, Vec<_>) = names.into_iter().partition(is_service);
        let document = json!({"Statement": {
            "Effect": "Allow",
            "Action": "sts:AssumeRole",
            "Principal": {"Service": services, "AWS": others},
        }});
        Self(Policy::standing_for(written, &document))
    }
}

impl Trust {
    /// Returns whether this is a trust policy at all. Tests often give a role `{}` in its place.
    pub fn is_policy(&self) -> bool {
        let statements = self.0.statements().unwrap_or_default();
        let mut principals = statements.iter().map(|statement| &statement.principals);
        !statements.is_empty() && principals.all(Option::is_some)
    }

    fn check(&self) -> Result<(), Mistake> {
        if self.0.masked_value() == json!({}) {
            return Ok(());
        }
        self.0.check()?;
        let advice =
            "`trusts` is a list of services, or a policy whose statements have `Principal`";
        require(self.is_policy(), Path::default(), advice)
    }
}

impl JsonSchema for Trust {
    fn schema_name() -> Cow<'static, str> {
        "Trust".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The services and roles that a role trusts, or its whole trust policy.",
            "type": ["array", "object", "string"],
            "items": {"type": "string"},
        })
    }
}
