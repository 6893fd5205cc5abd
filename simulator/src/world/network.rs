use std::fmt;

use emr_sim_document::{Path, unknown};
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};

use super::{Mistake, World, ensure, is_default, known_types};
use crate::catalogue::{self, InstanceType};

/// A subnet: the name of its zone, or a map.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(!remote, extend("type" = ["object", "string"]))]
pub(crate) struct Subnet {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) zone: Option<String>,
    /// Left out, the subnet acts as a public one, but no launch fails because of that.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) private: Option<bool>,
    /// It has no route out of its VPC.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) no_route: bool,
}

impl Serialize for Subnet {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// By hand, because an untagged enum would lose the line of a misspelt key.
impl<'de> Deserialize<'de> for Subnet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Subnet {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the name of a zone, or a map")
    }

    fn visit_str<E>(self, zone: &str) -> Result<Self, E> {
        Ok(Self {
            zone: Some(zone.to_owned()),
            ..self
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        Self::deserialize(MapAccessDeserializer::new(map))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Zone {
    /// The physical zone that this name stands for, such as `usw2-az4`.
    #[serde(skip_serializing_if = "is_default")]
    id: Option<String>,
    /// Instance types that it does not offer, beside those that the physical zone lacks.
    #[serde(skip_serializing_if = "is_default")]
    lacks: Vec<String>,
    /// Instance types that EC2 has run out of here.
    #[serde(skip_serializing_if = "is_default")]
    no_capacity: Vec<String>,
}

impl Zone {
    pub(super) fn check(&self, name: &str, at: &Path) -> Result<(), Mistake> {
        let region = &name[..name.len() - 1];
        let ids: Vec<_> = catalogue::zone_names(region)
            .iter()
            .filter_map(|it| catalogue::zone_id(region, it))
            .collect();
        if let Some(id) = self.id.as_deref() {
            ensure(
                ids.contains(&id),
                at.join("id"),
                &unknown("zone id", id, ids.iter().copied()),
            )?;
        }
        known_types(&self.lacks, at.join("lacks"))?;
        known_types(&self.no_capacity, at.join("no_capacity"))
    }
}

impl World {
    pub(crate) fn zone_offers(
        &self,
        region: &str,
        zone: &str,
        instance_type: &InstanceType,
    ) -> bool {
        let own = self.zones.get(zone);
        let id = own
            .and_then(|zone| zone.id.as_deref())
            .or_else(|| catalogue::zone_id(region, zone));
        !own.is_some_and(|zone| zone.lacks.iter().any(|name| name == instance_type.name))
            && id.is_none_or(|id| catalogue::zone_offers(region, id, instance_type))
    }

    pub(crate) fn has_capacity(&self, zone: &str, instance_type: &InstanceType) -> bool {
        let here = self
            .zones
            .get(zone)
            .into_iter()
            .flat_map(|zone| &zone.no_capacity);
        !self
            .no_capacity
            .iter()
            .chain(here)
            .any(|name| name == instance_type.name)
    }
}
