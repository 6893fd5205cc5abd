//! Everything outside EMR, as the world and the companion describe it together.

use super::{
    SecurityGroup, Subnet, Vpc, World,
    facts::{Facts, Subject},
    iam_name,
};
use crate::{
    iam::{Actor, Entity, Judge, Policy, Resource},
    id::Scope,
    time::Time,
};

/// The world's description of a thing takes the place of the companion's. What neither knows of
/// exists, and is in order.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub(crate) world: &'a World,
    pub(crate) facts: &'a Facts,
}

/// What exists.
impl Surroundings<'_> {
    pub(crate) fn has(self, subject: Subject, name: &str) -> bool {
        let listed = subject.list_in(self.world);
        if !listed.is_given() {
            !self.facts.says_missing(subject, name) || subject.is_described_in(self.world, name)
        } else if subject == Subject::S3Object {
            listed.contains_object(name)
        } else {
            listed.contains(name)
        }
    }

    /// A subnet whose zone is known exists in that zone's region, and in no other.
    pub(crate) fn has_subnet(self, id: &str, region: &str) -> bool {
        match self.subnet(id).and_then(Subnet::region) {
            Some(its_region) => its_region == region,
            None => self.has(Subject::Subnet, id),
        }
    }
}

/// The network.
impl<'a> Surroundings<'a> {
    pub(crate) fn subnet(self, id: &str) -> Option<&'a Subnet> {
        let from_companion = || self.facts.get(Subject::Subnet, id)?.subnet.as_ref();
        self.world.subnets.get(id).or_else(from_companion)
    }

    pub(crate) fn vpc(self, id: &str) -> Option<&'a Vpc> {
        let from_companion = || self.facts.get(Subject::Vpc, id)?.vpc.as_ref();
        self.world.vpcs.get(id).or_else(from_companion)
    }

    pub(crate) fn security_group(self, id: &str) -> Option<&'a SecurityGroup> {
        let fact = || self.facts.get(Subject::SecurityGroup, id);
        let from_companion = || fact()?.security_group.as_ref();
        self.world.security_groups.get(id).or_else(from_companion)
    }

    /// Returns whether a security group lets everyone in on a port that passes `is_forbidden`.
    pub(crate) fn is_open(self, id: &str, is_forbidden: impl Fn(u16) -> bool) -> bool {
        if let Some(ports) = self.world.open_security_groups.get(id) {
            return ports.iter().copied().any(is_forbidden);
        }
        if let Some(group) = self.security_group(id) {
            return group.open_ports().any(is_forbidden);
        }
        let Some(fact) = self.facts.get(Subject::SecurityGroup, id) else {
            return false;
        };
        let ranges = fact.open_ports.iter();
        ranges
            .flat_map(|&[first, last]| first..=last)
            .any(is_forbidden)
    }
}

/// Permissions. A role, a user or an instance profile is given by its name or its ARN.
impl<'a> Surroundings<'a> {
    pub(crate) fn judge(self, actor: Actor<'a>, scope: &'a Scope, now: Time) -> Judge<'a> {
        Judge {
            actor,
            organization: &self.world.organization_policies,
            scope,
            now,
        }
    }

    pub(crate) fn role(self, role: &'a str) -> Actor<'a> {
        Actor::Role(iam_name(role), self.entity(Subject::Role, role))
    }

    pub(crate) fn user(self, user: &'a str) -> Actor<'a> {
        Actor::User(iam_name(user), self.entity(Subject::User, user))
    }

    fn entity(self, subject: Subject, name: &str) -> Option<&'a Entity> {
        let from_companion = || self.facts.get(subject, name)?.entity.as_ref();
        subject.entity_in(self.world, name).or_else(from_companion)
    }

    pub(crate) fn role_arn(self, role: &str, scope: &Scope) -> Resource {
        let entity = self.entity(Subject::Role, role);
        match entity.and_then(|entity| entity.path.as_deref()) {
            _ if role.starts_with("arn:") => Resource::Exact(role.to_owned()),
            Some(path) => {
                let folders = path.trim_start_matches('/');
                Resource::Exact(scope.iam_arn("role", &format!("{folders}{}", iam_name(role))))
            }
            None => Resource::RoleOfUnknownPath(scope.iam_arn("role", role)),
        }
    }

    /// Returns the name of an instance profile's role. That is the profile's own name, unless the
    /// companion knows better.
    pub(crate) fn role_of_profile(self, profile: &'a str) -> &'a str {
        let fact = self.facts.get(Subject::InstanceProfile, profile);
        let known = fact.and_then(|fact| fact.role.as_deref());
        known.unwrap_or(iam_name(profile))
    }

    /// Returns whether an instance profile holds no role. One that a test has put beside a role
    /// that is only a stand-in is a stand-in too.
    pub(crate) fn is_profile_empty(self, profile: &str, service_role: &str) -> bool {
        let mut listed = self.world.empty_profiles.iter();
        if listed.any(|name| iam_name(name) == iam_name(profile)) {
            return true;
        }
        let is_stand_in = |role| {
            let fact = self.facts.get(Subject::Role, role);
            fact.is_some_and(|fact| fact.stand_in)
        };
        let fact = self.facts.get(Subject::InstanceProfile, profile);
        fact.is_some_and(|fact| fact.no_role)
            && !Subject::Role.is_described_in(self.world, profile)
            && ![profile, service_role].into_iter().any(is_stand_in)
    }

    pub(crate) fn bucket_policy(self, bucket: &str) -> Option<&'a Policy> {
        let from_companion = || self.facts.get(Subject::Bucket, bucket)?.policy.as_ref();
        let described = self.world.bucket_policies.get(bucket);
        described.or_else(from_companion)
    }
}
