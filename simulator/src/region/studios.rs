//! Studios, their session mappings, and the users and groups that those name.
//!
//! Every user and group is taken to exist. A name always has the same id, and an id keeps the type
//! with which it was first mapped.

use std::collections::BTreeMap;

use crate::{
    cluster::tags::Tags,
    id::IdGenerator,
    rules::{self, Refusal},
    time::Time,
    wire::{AuthMode, IdcUserAssignment, IdentityType, Named},
};

/// A Studio as its caller asked for it.
pub(crate) struct StudioDefinition {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) auth_mode: AuthMode,
    pub(crate) vpc: String,
    pub(crate) subnets: Vec<String>,
    pub(crate) service_role: String,
    pub(crate) user_role: Option<String>,
    pub(crate) workspace_security_group: String,
    pub(crate) engine_security_group: String,
    pub(crate) default_s3_location: String,
    pub(crate) encryption_key: Option<String>,
    pub(crate) idp_auth_url: Option<String>,
    pub(crate) idp_relay_state_parameter: Option<String>,
    pub(crate) idc_instance: Option<String>,
    pub(crate) idc_user_assignment: Option<IdcUserAssignment>,
    pub(crate) propagates_trusted_identity: Option<bool>,
    pub(crate) tags: Tags,
}

pub(crate) struct Studio {
    pub(crate) id: String,
    /// The key by which lists of Studios are paged.
    pub(crate) serial: u64,
    pub(crate) created: Time,
    pub(crate) definition: StudioDefinition,
    pub(crate) mappings: Vec<SessionMapping>,
}

impl Studio {
    fn is_mapped(&self, identity: &Identity) -> bool {
        self.mappings
            .iter()
            .any(|mapping| mapping.identity.id == identity.id)
    }

    pub(crate) fn mapping_mut(
        &mut self,
        identity: &Identity,
    ) -> Result<&mut SessionMapping, Refusal> {
        self.mappings
            .iter_mut()
            .find(|mapping| mapping.identity.id == identity.id)
            .ok_or_else(|| rules::MAPPING_UNKNOWN.refusal())
    }

    pub(crate) fn remove_mapping(&mut self, identity: &Identity) -> Result<(), Refusal> {
        rules::MAPPING_UNKNOWN.refuse_if(!self.is_mapped(identity))?;
        self.mappings
            .retain(|mapping| mapping.identity.id != identity.id);
        Ok(())
    }
}

/// A user or a group of IAM Identity Center.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) kind: IdentityType,
}

pub(crate) struct SessionMapping {
    /// The key by which lists of mappings are paged.
    pub(crate) serial: u64,
    pub(crate) identity: Identity,
    pub(crate) policy_arn: String,
    pub(crate) created: Time,
    pub(crate) modified: Time,
}

#[derive(Default)]
pub(crate) struct Studios {
    /// The oldest Studio is first.
    studios: Vec<Studio>,
    /// The users and groups that have ever been mapped, by id.
    identities: BTreeMap<String, Identity>,
    /// Studios and mappings take their serial numbers from this one count.
    last_serial: u64,
}

impl Studios {
    pub(crate) fn all(&self) -> &[Studio] {
        &self.studios
    }

    pub(crate) fn get(&self, id: &str) -> Result<&Studio, Refusal> {
        Ok(&self.studios[self.position(id)?])
    }

    pub(crate) fn get_mut(&mut self, id: &str) -> Result<&mut Studio, Refusal> {
        let position = self.position(id)?;
        Ok(&mut self.studios[position])
    }

    fn position(&self, id: &str) -> Result<usize, Refusal> {
        let position = self.studios.iter().position(|studio| studio.id == id);
        position.ok_or_else(|| rules::STUDIO_UNKNOWN.refusal())
    }

    pub(crate) fn add(&mut self, id: String, definition: StudioDefinition, now: Time) {
        let serial = self.next_serial();
        self.studios.push(Studio {
            id,
            serial,
            created: now,
            definition,
            mappings: Vec::new(),
        });
    }

    pub(crate) fn remove(&mut self, id: &str) -> Result<(), Refusal> {
        self.studios.remove(self.position(id)?);
        Ok(())
    }

    pub(crate) fn add_mapping(
        &mut self,
        studio_id: &str,
        identity: Identity,
        policy_arn: String,
        now: Time,
    ) -> Result<(), Refusal> {
        rules::MAPPING_EXISTS.refuse_if(self.get(studio_id)?.is_mapped(&identity))?;
        self.identities
            .insert(identity.id.clone(), identity.clone());
        let serial = self.next_serial();
        let mapping = SessionMapping {
            serial,
            identity,
            policy_arn,
            created: now,
            modified: now,
        };
        self.get_mut(studio_id)?.mappings.push(mapping);
        Ok(())
    }

    /// Returns the identity with this id. One that was never mapped gets a name made from its id.
    pub(crate) fn identity_by_id(&self, kind: IdentityType, id: &str) -> Result<Identity, Refusal> {
        let Some(known) = self.identities.get(id) else {
            let name = format!("{}-{id}", kind.name().to_lowercase());
            return Ok(Identity {
                id: id.to_owned(),
                name,
                kind,
            });
        };
        rules::MAPPING_IDENTITY_INVALID.refuse_if(known.kind != kind)?;
        Ok(known.clone())
    }

    /// Returns the identity with this name. One that was never mapped gets an id from the seed.
    pub(crate) fn identity_by_name(&self, kind: IdentityType, name: &str, seed: u64) -> Identity {
        let known = self
            .identities
            .values()
            .find(|known| known.kind == kind && known.name == name);
        if let Some(known) = known {
            return known.clone();
        }
        let id = IdGenerator::new(seed, &[kind.name(), name]).uuid();
        Identity {
            id,
            name: name.to_owned(),
            kind,
        }
    }

    fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }
}
