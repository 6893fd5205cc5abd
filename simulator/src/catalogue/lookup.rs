//! Finds things in the catalogue's tables.
//!
//! Where nothing was recorded for a region or a zone, it is taken to offer everything.

use super::{
    domains::DOMAINS,
    facts,
    types::{InstanceType, NamedType, RegionFacts, Release, Zone},
};

/// Zones that only some accounts have under these names, so that no one recording shows them all.
const OTHER_ACCOUNTS_ZONES: [&str; 6] = [
    "ap-northeast-1b",
    "ca-central-1c",
    "ca-central-1d",
    "cn-north-1d",
    "eu-west-2d",
    "us-west-1c",
];

impl InstanceType {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        let index = facts::INSTANCE_TYPES
            .binary_search_by_key(&name, |instance_type| instance_type.name)
            .ok()?;
        Some(&facts::INSTANCE_TYPES[index])
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        facts::INSTANCE_TYPES
            .iter()
            .map(|instance_type| instance_type.name)
    }
}

impl NamedType {
    /// Returns a type of which only the name is known. It is taken to be like the commonest.
    pub(crate) fn unknown(name: &str) -> Self {
        let commonest = InstanceType::named("m5.xlarge").expect("the catalogue has this type");
        Self::like(commonest, name)
    }
}

impl Release {
    /// Returns the release with this label, whichever regions have it.
    pub(crate) fn labelled(label: &str) -> Option<&'static Self> {
        let mut releases = facts::RELEASES.iter();
        releases.find(|release| release.label == label)
    }

    pub(crate) fn labels() -> impl Iterator<Item = &'static str> {
        facts::RELEASES.iter().map(|release| release.label)
    }

    /// Returns the releases that ListReleaseLabels gives in a region, in its order.
    pub(crate) fn listed_in(region: &str) -> Vec<&'static Self> {
        let rows = 0..facts::RELEASES.len();
        let releases = rows.filter(|&row| is_in_region(row, region));
        let releases = releases.map(|row| &facts::RELEASES[row]);
        releases.filter(|release| release.listed).collect()
    }

    /// Returns the release with this label, if the region has it. A release that no region lists
    /// is taken to exist in all of them.
    pub(crate) fn find(label: &str, region: &str) -> Option<&'static Self> {
        let row = facts::RELEASES
            .iter()
            .position(|release| release.label == label)?;
        let release = &facts::RELEASES[row];
        (!release.listed || is_in_region(row, region)).then_some(release)
    }

    pub(crate) fn instance_types(&self) -> impl Iterator<Item = &'static InstanceType> {
        self.types
            .iter()
            .map(|&row| &facts::INSTANCE_TYPES[usize::from(row)])
    }
}

fn region_facts(region: &str) -> Option<&'static RegionFacts> {
    let index = facts::REGIONS
        .binary_search_by_key(&region, |facts| facts.name)
        .ok()?;
    Some(&facts::REGIONS[index])
}

/// Returns whether a region has the release in a row. A recording shows one day, so a release that
/// is newer than those of its line is taken to have arrived since.
fn is_in_region(row: usize, region: &str) -> bool {
    let recorded = region_facts(region).map_or(&[][..], |facts| facts.releases);
    if recorded.is_empty() || recorded.contains(&(row as u16)) {
        return true;
    }
    let version = facts::RELEASES[row].version;
    let versions = recorded
        .iter()
        .map(|&row| facts::RELEASES[usize::from(row)].version);
    let newest = versions.filter(|other| other.0 <= version.0).max();
    newest.is_some_and(|newest| newest < version)
}

fn recorded_zones(region: &str) -> &'static [Zone] {
    region_facts(region).map_or(&[], |facts| facts.zones)
}

/// Returns the name and the document of each of AWS's managed policies that is built in.
pub(crate) fn managed_policies() -> impl Iterator<Item = (&'static str, &'static str)> {
    super::policies::POLICIES.iter().copied()
}

/// Returns the partition of a region, such as `aws` or `aws-us-gov`.
pub(crate) fn partition(region: &str) -> &'static str {
    for (region_prefix, partition) in facts::PARTITIONS {
        if region.starts_with(region_prefix) {
            return partition;
        }
    }
    "aws"
}

/// Returns the names of a region's zones. A region with no recording has three.
pub(crate) fn zone_names(region: &str) -> Vec<String> {
    match recorded_zones(region) {
        [] => ["a", "b", "c"]
            .map(|letter| format!("{region}{letter}"))
            .into(),
        zones => zones.iter().map(|zone| zone.name.to_owned()).collect(),
    }
}

/// Returns the region in a zone's name, which ends with its first number.
pub(crate) fn region_of_zone(zone_name: &str) -> &str {
    let is_digit = |character: char| character.is_ascii_digit();
    let number_start = zone_name.find(is_digit).unwrap_or(zone_name.len());
    let suffix = zone_name[number_start..].trim_start_matches(is_digit);
    &zone_name[..zone_name.len() - suffix.len()]
}

/// Returns whether some account has a zone of this name in the region. Any name in the form of a
/// Local Zone's, such as `us-west-2-lax-1a`, counts.
pub(crate) fn has_zone(region: &str, zone_name: &str) -> bool {
    if region_of_zone(zone_name) != region {
        return false;
    }
    let suffix = &zone_name[region.len()..];
    let is_local_zone = suffix.starts_with('-') && suffix.matches('-').count() >= 2;
    is_local_zone
        || OTHER_ACCOUNTS_ZONES.contains(&zone_name)
        || zone_names(region).iter().any(|name| name == zone_name)
}

/// Returns the id of the physical zone that a name stands for in the default account.
pub(crate) fn zone_id(region: &str, zone_name: &str) -> Option<&'static str> {
    let zone = recorded_zones(region)
        .iter()
        .find(|zone| zone.name == zone_name)?;
    Some(zone.id)
}

pub(crate) fn zone_offers(region: &str, zone_id: &str, instance_type: &InstanceType) -> bool {
    let zone = recorded_zones(region)
        .iter()
        .find(|zone| zone.id == zone_id);
    zone.is_none_or(|zone| zone.offers(instance_type))
}

/// Returns whether any zone of the region offers the type.
pub(crate) fn region_offers(region: &str, instance_type: &InstanceType) -> bool {
    let mut has_recording = false;
    for zone in recorded_zones(region) {
        if zone.offers.is_empty() {
            continue;
        }
        if zone.offers(instance_type) {
            return true;
        }
        has_recording = true;
    }
    !has_recording
}

/// Returns the domains that AWS's hosts are under.
pub fn aws_domains() -> &'static [&'static str] {
    DOMAINS
}

/// Returns whether a host's name is under one of AWS's domains.
pub fn is_aws_host(host: &str) -> bool {
    let host = format!(".{}", host.trim_end_matches('.').to_ascii_lowercase());
    DOMAINS.iter().any(|domain| {
        host.strip_suffix(domain)
            .is_some_and(|rest| rest.ends_with('.'))
    })
}
