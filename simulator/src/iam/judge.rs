//! Combines the policies that bear on an access, in the order in which AWS does.

use super::{
    access::{Access, Attempt, KeyValue, Resource},
    entity::{Actor, Entity},
    explain,
    pattern::Truth,
    policy::Policy,
    statement::{Effect, Naming, Statement},
};
use crate::{id::Scope, time::Time};

/// Why an access is denied.
#[derive(Debug, Clone)]
pub(crate) struct Denial {
    /// The words with which AWS's message ends.
    pub(crate) aws_reason: String,
    /// Who may not do what, as in `etl may not iam:PassRole on role/nodes`.
    pub(crate) what: String,
    /// The policy behind that, and what it wants.
    pub(crate) cause: String,
}

impl Denial {
    pub(crate) fn why(&self) -> String {
        format!("{}: {}", self.what, self.cause)
    }
}

/// The place that policies have in a decision.
#[derive(Clone, Copy, PartialEq)]
enum Layer {
    Organization,
    Resource,
    Identity,
    Boundary,
}

impl Layer {
    /// Returns AWS's name for a policy of this layer, and that name's article.
    fn aws_name(self) -> (&'static str, &'static str) {
        match self {
            Self::Organization => ("service control policy", "a"),
            Self::Resource => ("resource-based policy", "a"),
            Self::Identity => ("identity-based policy", "an"),
            Self::Boundary => ("permissions boundary", "a"),
        }
    }

    /// Returns what `why` calls the policy at this index.
    fn name_of(self, policy: &Policy, index: usize) -> String {
        let number = index + 1;
        match (self, policy.name()) {
            (Self::Identity, Some(name)) => name.to_owned(),
            (Self::Identity, None) => format!("its policy {number}"),
            (Self::Organization, Some(name)) => format!("the organisation's policy {name}"),
            (Self::Organization, None) => format!("the organisation's policy {number}"),
            (Self::Boundary, Some(name)) => format!("its boundary {name}"),
            (Self::Boundary, None) => "its boundary".to_owned(),
            (Self::Resource, _) => "the resource's own policy".to_owned(),
        }
    }
}

/// The policies of one layer, and one attempt that they bear on.
struct Policies<'a> {
    layer: Layer,
    all: &'a [Policy],
    attempt: &'a Attempt<'a>,
    lower_case_action: &'a str,
}

impl<'a> Policies<'a> {
    /// Returns the statements about the action that have an effect, each with its policy's index.
    fn statements(&self, effect: Effect) -> impl Iterator<Item = (usize, &'a Statement)> {
        let numbered = self.all.iter().enumerate().flat_map(|(index, policy)| {
            let statements = policy.statements().unwrap_or_default();
            statements.iter().map(move |statement| (index, statement))
        });
        numbered.filter(move |(_, statement)| {
            statement.effect == effect && statement.covers_action(self.lower_case_action)
        })
    }

    fn may_allow(&self, naming: Naming) -> bool {
        let mut statements = self.statements(Effect::Allow);
        statements.any(|(_, statement)| statement.applies(self.attempt, naming) != Truth::No)
            || !self.all.iter().all(Policy::is_readable)
    }

    fn check_none_denies(&self) -> Result<(), Denial> {
        let found = self.statements(Effect::Deny).find(|(_, statement)| {
            statement.applies(self.attempt, Naming::OrItsAccount) == Truth::Yes
        });
        let Some((index, statement)) = found else {
            return Ok(());
        };
        let (aws_name, article) = self.layer.aws_name();
        let policy = self.layer.name_of(&self.all[index], index);
        Err(Denial {
            aws_reason: format!("with an explicit deny in {article} {aws_name}"),
            what: explain::what(self.attempt),
            cause: explain::deny(&policy, statement, self.attempt),
        })
    }

    fn check_one_allows(&self) -> Result<(), Denial> {
        if self.may_allow(Naming::OrItsAccount) {
            return Ok(());
        }
        let named = |(index, statement)| (self.layer.name_of(&self.all[index], index), statement);
        let near = Vec::from_iter(self.statements(Effect::Allow).map(named));
        let otherwise = || match self.all {
            [] => "it has no policy".to_owned(),
            [only] => format!("{} does not allow it", self.layer.name_of(only, 0)),
            _ => "none of its policies allows it".to_owned(),
        };
        let (aws_name, _) = self.layer.aws_name();
        let action = self.attempt.access.action;
        Err(Denial {
            aws_reason: format!("because no {aws_name} allows the {action} action"),
            what: explain::what(self.attempt),
            cause: explain::near_miss(&near, self.attempt).unwrap_or_else(otherwise),
        })
    }
}

/// Decides what one actor may do.
#[derive(Clone, Copy)]
pub(crate) struct Judge<'a> {
    pub(crate) actor: Actor<'a>,
    /// The service control policies. Only their Deny statements count.
    pub(crate) organization: &'a [Policy],
    pub(crate) scope: &'a Scope,
    pub(crate) now: Time,
}

impl<'a> Judge<'a> {
    /// Returns whether no policy of the actor's or the organisation's can deny anything.
    pub(crate) fn allows_everything(&self) -> bool {
        let is_limited = |entity: &Entity| entity.policies.is_some() || entity.boundary.is_some();
        self.organization.is_empty() && !self.actor.entity().is_some_and(is_limited)
    }

    pub(crate) fn check(&self, access: &Access) -> Result<(), Denial> {
        self.check_on_resource(access, None)
    }

    /// Checks an access to a resource of the actor's own account, which may have a policy.
    pub(crate) fn check_on_resource(
        &self,
        access: &Access,
        resource_policy: Option<&Policy>,
    ) -> Result<(), Denial> {
        let attempt = self.attempt(access);
        let lower_case_action = access.action.to_ascii_lowercase();
        let layer = |layer, all| Policies {
            layer,
            all,
            attempt: &attempt,
            lower_case_action: &lower_case_action,
        };
        let entity = self.actor.entity();
        let own = entity.and_then(|entity| entity.policies.as_deref());
        let boundary = entity.map_or(&[][..], |entity| entity.boundary.as_slice());

        let organization = layer(Layer::Organization, self.organization);
        let of_resource = resource_policy.map_or(&[][..], std::slice::from_ref);
        let resource = layer(Layer::Resource, of_resource);
        let identity = layer(Layer::Identity, own.unwrap_or_default());
        let boundary = layer(Layer::Boundary, boundary);
        for policies in [&organization, &resource, &identity, &boundary] {
            policies.check_none_denies()?;
        }
        // A resource that names only the account leaves the decision to the actor's own policies.
        if own.is_some() && !resource.may_allow(Naming::ItselfOnly) {
            identity.check_one_allows()?;
        }
        if !boundary.all.is_empty() {
            boundary.check_one_allows()?;
        }
        Ok(())
    }

    /// Checks that the actor may assume a role. The error says why not.
    ///
    /// `source` is the ARN of the resource for which a service would assume it, if that is known.
    pub(crate) fn check_may_assume(
        &self,
        role: Actor,
        arn: Resource,
        source: Option<&str>,
    ) -> Result<(), String> {
        let trust = role.entity().and_then(|role| role.trusts.as_ref());
        let Some(trust) = trust.filter(|trust| trust.is_policy()) else {
            return Ok(());
        };
        let access = Access::new("sts:AssumeRole", arn)
            .with_key("aws:SourceAccount", KeyValue::one(self.scope.account))
            .with_key("aws:SourceArn", KeyValue::if_known(source));
        let attempt = self.attempt(&access);
        let policies = Policies {
            layer: Layer::Resource,
            all: std::slice::from_ref(&trust.0),
            attempt: &attempt,
            lower_case_action: "sts:assumerole",
        };
        let is_denied = policies.check_none_denies().is_err();
        if is_denied || !policies.may_allow(Naming::OrItsAccount) {
            let allowing = policies.statements(Effect::Allow);
            let allowing = Vec::from_iter(allowing.map(|(_, statement)| statement));
            return Err(explain::distrust(
                role.requester().name,
                &allowing,
                is_denied,
                &attempt,
            ));
        }
        if matches!(self.actor, Actor::Service(_)) {
            return Ok(());
        }
        let checked = self.check_on_resource(&access, Some(&trust.0));
        checked.map_err(|denial| denial.why())
    }

    /// Checks that a role lets a service assume it. See `check_may_assume` for `source`.
    pub(crate) fn check_role_trusts(
        &self,
        role: Actor,
        service: &str,
        source: Option<&str>,
    ) -> Result<(), String> {
        let service = Judge {
            actor: Actor::Service(service),
            ..*self
        };
        service.check_may_assume(role, Resource::Unknown, source)
    }

    fn attempt<'b>(&'b self, access: &'b Access) -> Attempt<'b> {
        Attempt {
            requester: self.actor.requester(),
            access,
            scope: self.scope,
            now: self.now,
        }
    }
}
