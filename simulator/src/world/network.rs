//! The subnets, VPCs and zones of a world.

use std::fmt;

use emr_sim_document::{Mistake, Path, unknown};
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};

use super::{
    check::{check_id, check_zone_name},
    is_default,
};
use crate::{
    catalogue::{self, region_of_zone},
    iam::TagMap,
};

/// A subnet: the name of its zone, or a map.
// With `remote = "Self"`, serde derives plain functions for the map form, which the trait impls
// below call. An untagged enum would be shorter, but would lose the line of a misspelt key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(!remote, extend("type" = ["object", "string"]))]
pub struct Subnet {
    /// The name of its zone, such as `us-west-2d`.
    #[serde(skip_serializing_if = "is_default")]
    pub zone: Option<String>,
    /// Left out, the subnet acts as a public one, but no launch fails because of that.
    #[serde(skip_serializing_if = "is_default")]
    pub private: Option<bool>,
    /// It has no route out of its VPC.
    #[serde(skip_serializing_if = "is_default")]
    pub no_route: bool,
    /// Its only route out leads to the gateway with this id, which has been deleted.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted_gateway: Option<String>,
    /// The id of its VPC.
    #[serde(skip_serializing_if = "is_default")]
    pub vpc: Option<String>,
    /// Its tags, which the service role's policies may ask for. Left out, they are not checked.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Option<TagMap>,
    /// How many addresses it has for nodes. Left out, it has enough.
    #[serde(skip_serializing_if = "is_default")]
    pub free_addresses: Option<u64>,
}

/// A VPC.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Vpc {
    /// Its tags, which the service role's policies may ask for. Left out, they are not checked.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Option<TagMap>,
}

impl Subnet {
    pub(super) fn check(&self) -> Result<(), Mistake> {
        if let Some(zone) = &self.zone {
            check_zone_name(zone, "zone".into())?;
        }
        if let Some(vpc) = &self.vpc {
            check_id("vpc", vpc, "vpc".into())?;
        }
        Ok(())
    }

    pub(super) fn has_known_routes(&self) -> bool {
        self.private.is_some() || self.no_route || self.deleted_gateway.is_some()
    }

    /// Returns the subnet's region, if it has a zone.
    pub(crate) fn region(&self) -> Option<&str> {
        self.zone.as_deref().map(region_of_zone)
    }
}

impl Serialize for Subnet {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Subnet::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Subnet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SubnetVisitor)
    }
}

struct SubnetVisitor;

impl<'de> Visitor<'de> for SubnetVisitor {
    type Value = Subnet;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the name of a zone, or a map")
    }

    fn visit_str<E>(self, zone: &str) -> Result<Subnet, E> {
        Ok(Subnet {
            zone: Some(zone.to_owned()),
            ..Subnet::default()
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Subnet, A::Error> {
        Subnet::deserialize(MapAccessDeserializer::new(map))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Zone {
    /// The physical zone that this name stands for, such as `usw2-az4`.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) id: Option<String>,
    /// Instance types that it does not offer, beside those that the physical zone lacks.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) lacks: Vec<String>,
    /// Instance types that EC2 has run out of here.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) no_capacity: Vec<String>,
}

impl Zone {
    pub(super) fn check(&self, name: &str, path: &Path) -> Result<(), Mistake> {
        check_zone_name(name, path.clone())?;
        if let Some(id) = self.id.as_deref() {
            let region = region_of_zone(name);
            let known_ids: Vec<&str> = catalogue::zone_names(region)
                .iter()
                .filter_map(|zone_name| catalogue::zone_id(region, zone_name))
                .collect();
            if !known_ids.contains(&id) {
                return Err(Mistake::new(
                    path.join("id"),
                    unknown("zone id", id, known_ids),
                ));
            }
        }
        Ok(())
    }
}
