//! Who makes a call.
//!
//! A session token from STS spells out whose it is. So nothing has to remember the keys that were
//! issued, and one that a client has cached from an earlier run still belongs to its role.

use std::sync::Arc;

use crate::{
    catalogue,
    iam::Actor,
    id::AccountId,
    world::{Surroundings, World, facts::Subject, iam_name},
};

const TOKEN_PREFIX: &str = "emr-sim.";
/// The name of the user that stands for an account's administrator.
const ADMINISTRATOR: &str = "emr-sim";
/// The name of the session of a role that nobody has really assumed.
const DEFAULT_SESSION: &str = "emr-sim";
/// IAM's limit on the names of roles and of their sessions.
const MAX_NAME_LENGTH: usize = 64;
/// IAM's limit on an ARN.
const MAX_ARN_BYTES: usize = 2048;

/// An account, and a user or a role in it.
#[derive(Debug, Clone, PartialEq)]
pub struct Principal {
    /// The account that its calls land in.
    pub account: AccountId,
    identity: Identity,
}

#[derive(Debug, Clone, PartialEq)]
enum Identity {
    /// Whoever signs with a key that nobody has issued.
    Administrator,
    /// A user's path and name.
    User(Arc<str>),
    /// A role that has been assumed.
    Role { name: Arc<str>, session: Arc<str> },
}

impl Principal {
    /// Returns the administrator of an account.
    pub fn administrator(account: AccountId) -> Self {
        Self {
            account,
            identity: Identity::Administrator,
        }
    }

    /// Reads the ARN of a user, or of a role's session.
    pub fn from_arn(arn: &str) -> Option<Self> {
        let (service, account, resource) = parts_of(arn)?;
        let identity = match (service, resource.split_once('/')?) {
            ("iam", ("user", ADMINISTRATOR)) => Identity::Administrator,
            ("iam", ("user", name)) => Identity::User(name.into()),
            ("sts", ("assumed-role", names)) => {
                let (name, session) = names.split_once('/')?;
                Identity::role(name, session)
            }
            _ => return None,
        };
        Some(Self { account, identity })
    }

    /// Returns a user or a role of an account, as a world or a scenario names a caller: by a role's
    /// name, or by any ARN.
    pub fn named(name_or_arn: &str, account: AccountId) -> Self {
        let identity = match Self::from_arn(name_or_arn) {
            Some(principal) => principal.identity,
            None => Identity::role(iam_name(name_or_arn), DEFAULT_SESSION),
        };
        Self { account, identity }
    }

    /// Returns who this is in a world, whose `caller` takes the administrator's place.
    #[must_use]
    pub fn in_world(self, world: &World) -> Self {
        match &world.caller {
            Some(name) if self.is_administrator() => Self::named(name, self.account),
            _ => self,
        }
    }

    /// Returns the user or the role that has this principal's policies, and its name.
    pub(crate) fn in_iam(&self) -> Option<(Subject, &str)> {
        match &self.identity {
            Identity::Administrator => None,
            Identity::User(name) => Some((Subject::User, iam_name(name))),
            Identity::Role { name, .. } => Some((Subject::Role, name)),
        }
    }

    /// Returns whether this is a role that a service has assumed, which names the session after
    /// itself.
    pub(crate) fn is_assumed_by(&self, service: &str) -> bool {
        matches!(&self.identity, Identity::Role { session, .. } if **session == *service)
    }

    pub(crate) fn actor<'a>(&'a self, surroundings: Surroundings<'a>) -> Actor<'a> {
        match &self.identity {
            Identity::Administrator => Actor::Administrator,
            Identity::User(name) => surroundings.user(name),
            Identity::Role { name, .. } => surroundings.role(name),
        }
    }

    /// Reads a token that [`Principal::session_token`] has made.
    pub(super) fn from_session_token(token: &str) -> Option<Self> {
        let encoded = token.strip_prefix(TOKEN_PREFIX)?;
        let (arn, _) = form_urlencoded::parse(encoded.as_bytes()).next()?;
        Self::from_arn(&arn)
    }

    /// Returns the token of temporary keys that are this principal's.
    pub fn session_token(&self) -> String {
        let arn = self.arn_in("aws");
        let encoded = String::from_iter(form_urlencoded::byte_serialize(arn.as_bytes()));
        format!("{TOKEN_PREFIX}{encoded}")
    }

    /// Returns who this becomes by assuming a role. One whose ARN names no account is in this one.
    pub(super) fn assuming(&self, role_arn: &str, session: &str) -> Self {
        Self {
            account: parts_of(role_arn).map_or(self.account, |(_, account, _)| account),
            identity: Identity::role(iam_name(role_arn), session),
        }
    }

    /// Returns whether this is no particular user or role.
    pub fn is_administrator(&self) -> bool {
        self.identity == Identity::Administrator
    }

    /// Returns the ARN by which AWS names this principal in a region.
    pub(crate) fn arn(&self, region: &str) -> String {
        self.arn_in(catalogue::partition(region))
    }

    fn arn_in(&self, partition: &str) -> String {
        let account = self.account;
        match &self.identity {
            Identity::Administrator => {
                format!("arn:{partition}:iam::{account}:user/{ADMINISTRATOR}")
            }
            Identity::User(name) => format!("arn:{partition}:iam::{account}:user/{name}"),
            Identity::Role { name, session } => {
                format!("arn:{partition}:sts::{account}:assumed-role/{name}/{session}")
            }
        }
    }

    /// Returns the id that STS gives beside the ARN.
    pub(super) fn user_id(&self) -> String {
        match &self.identity {
            Identity::Role { session, .. } => format!("AROAEMRSIM{}:{session}", self.account),
            Identity::Administrator | Identity::User(_) => format!("AIDAEMRSIM{}", self.account),
        }
    }
}

impl Identity {
    fn role(name: &str, session: &str) -> Self {
        let shortened = |text: &str| String::from_iter(text.chars().take(MAX_NAME_LENGTH));
        Self::Role {
            name: shortened(name).into(),
            session: shortened(session).into(),
        }
    }
}

/// Returns the service, the account and the resource of an ARN.
fn parts_of(arn: &str) -> Option<(&str, AccountId, &str)> {
    let parts = Vec::from_iter(arn.splitn(6, ':'));
    match parts[..] {
        ["arn", _, service, _, account, resource] if arn.len() <= MAX_ARN_BYTES => {
            Some((service, AccountId::from_digits(account)?, resource))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_a_user_or_a_session_is_a_principal() {
        for arn in [
            "arn:aws:iam::111122223333:user/team/ada",
            "arn:aws:sts::111122223333:assumed-role/deploy/ci",
        ] {
            assert_eq!(Principal::from_arn(arn).unwrap().arn("eu-west-1"), arn);
        }
        // Emulators give the first two for a key that they do not know.
        for arn in [
            "arn:aws:sts::123456789012:user/moto",
            "arn:aws:iam::000000000000:root",
            "arn:aws:iam::111122223333:role/deploy",
            "arn:aws:iam::1:user/ada",
        ] {
            assert_eq!(Principal::from_arn(arn), None, "{arn}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_token_fits_a_header_and_gives_its_role_back(
            role in "(arn:aws:iam::[0-9]{12}:role/)?(?s).{0,80}",
            session in "(?s).{0,80}",
        ) {
            let assumed = Principal::administrator(AccountId::default()).assuming(&role, &session);
            let token = assumed.session_token();
            prop_assert!(token.bytes().all(|byte| byte.is_ascii_graphic() && !b"<&".contains(&byte)));
            prop_assert_eq!(Principal::from_session_token(&token), Some(assumed));
        }
    }
}
