//! What AWS offers: releases and their applications, instance types, regions, zones and policies.
//!
//! `types` declares the rows of the tables, `facts`, `domains` and `policies` hold the generated
//! tables, and `lookup` answers questions from them.

#[rustfmt::skip]
#[path = "generated/domains.rs"]
mod domains;
#[rustfmt::skip]
#[path = "generated/facts.rs"]
mod facts;
mod lookup;
#[rustfmt::skip]
#[path = "generated/policies.rs"]
mod policies;
mod types;

pub use lookup::{aws_domains, is_aws_host};
pub(crate) use lookup::{
    has_zone, managed_policies, partition, region_of_zone, region_offers, zone_id, zone_names,
    zone_offers,
};
pub(crate) use types::{InstanceType, NamedType, Release, Software, Version};
