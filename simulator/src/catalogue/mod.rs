//! What AWS offers: releases and their applications, instance types, regions and zones.

pub(crate) mod classification;
#[rustfmt::skip]
#[path = "generated/facts.rs"]
mod facts;

/// The numbers of a release label or an AMI version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub(crate) u8, pub(crate) u8, pub(crate) u8);

#[derive(Debug)]
pub(crate) struct InstanceType {
    index: usize,
    pub(crate) name: &'static str,
    pub(crate) memory_gb: f64,
    pub(crate) storage_gb: i32,
    /// As EMR counts them, which for some old types is twice EC2's count.
    pub(crate) vcpu: u32,
    pub(crate) ec2_vcpu: u32,
    pub(crate) only_64_bits: bool,
    pub(crate) family: &'static str,
    pub(crate) ebs_optimizable: bool,
    pub(crate) ebs_optimized: bool,
    pub(crate) disks: i32,
    pub(crate) ebs_only: bool,
    pub(crate) architecture: &'static str,
}

impl InstanceType {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        facts::INSTANCE_TYPES
            .binary_search_by_key(&name, |it| it.name)
            .ok()
            .map(|at| &facts::INSTANCE_TYPES[at])
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        facts::INSTANCE_TYPES.iter().map(|it| it.name)
    }

    /// What an hour counts for in NormalizedInstanceHours: 1 for small, doubling up to 8 for each
    /// xlarge.
    pub(crate) fn normalization(&self) -> u32 {
        match self.name.split_once('.').map_or("", |(_, size)| size) {
            "small" => 1,
            "medium" => 2,
            "large" => 4,
            size => 8 * size.trim_end_matches("xlarge").parse().unwrap_or(1),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Release {
    pub(crate) label: &'static str,
    pub(crate) version: Version,
    /// False for labels that the release guide has but ListReleaseLabels gives in no region.
    listed: bool,
    types: &'static [u16],
    pub(crate) applications: &'static [(&'static str, &'static str)],
}

impl Release {
    /// In the order of ListReleaseLabels. A region with no recording has them all.
    pub(crate) fn listed_in(region: &str) -> Vec<&'static Self> {
        match recorded_releases(region) {
            Some(recorded) => recorded
                .iter()
                .map(|&at| &facts::RELEASES[usize::from(at)])
                .collect(),
            None => facts::RELEASES
                .iter()
                .filter(|release| release.listed)
                .collect(),
        }
    }

    pub(crate) fn find(label: &str, region: &str) -> Option<&'static Self> {
        let (at, release) = facts::RELEASES
            .iter()
            .enumerate()
            .find(|(_, release)| release.label == label)?;
        let offered = !release.listed
            || recorded_releases(region).is_none_or(|all| all.contains(&(at as u16)));
        offered.then_some(release)
    }

    pub(crate) fn instance_types(&self) -> impl Iterator<Item = &'static InstanceType> {
        self.types
            .iter()
            .map(|&at| &facts::INSTANCE_TYPES[usize::from(at)])
    }

    pub(crate) fn supports(&self, instance_type: &InstanceType) -> bool {
        self.types.contains(&(instance_type.index as u16))
    }

    /// The version of an application that a launch may ask for. The table formats come with others.
    pub(crate) fn application(&self, name: &str) -> Option<&'static str> {
        let found = self
            .applications
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name));
        found
            .filter(|(known, _)| !["Hudi", "Iceberg", "Delta"].contains(known))
            .map(|(_, version)| *version)
    }

    /// The Amazon Linux release of the nearest recorded cluster.
    pub(crate) fn os_release(&self) -> Option<&'static str> {
        match self.version {
            Version(7, 0..=1, _) => Some("2023.4.20240528.0"),
            Version(7.., ..) => Some("2023.6.20241121.0"),
            Version(6, 6.., _) | Version(5, 36.., _) => Some("2.0.20221210.1"),
            _ => None,
        }
    }

    /// What a cluster reports when its launch named none: only where a recording shows that AWS
    /// fills it in. A guess would be costly, as terraform-provider-aws 6.46.0 replaces a cluster
    /// that reports one that it did not ask for.
    pub(crate) fn default_os_release(&self) -> Option<&'static str> {
        self.os_release()
            .filter(|_| matches!(self.version, Version(7.., ..) | Version(6, 9, _)))
    }
}

#[derive(Debug)]
struct RegionFacts {
    name: &'static str,
    releases: &'static [u16],
    zones: &'static [Zone],
}

#[derive(Debug)]
struct Zone {
    name: &'static str,
    id: &'static str,
    /// A bit for each instance type. Empty where nothing was recorded.
    offers: &'static [u64],
}

impl Zone {
    fn offers(&self, instance_type: &InstanceType) -> bool {
        self.offers
            .get(instance_type.index / 64)
            .is_none_or(|word| word >> (instance_type.index % 64) & 1 == 1)
    }
}

fn region(name: &str) -> Option<&'static RegionFacts> {
    facts::REGIONS.iter().find(|region| region.name == name)
}

fn recorded_releases(name: &str) -> Option<&'static [u16]> {
    region(name)
        .map(|region| region.releases)
        .filter(|releases| !releases.is_empty())
}

fn zones(name: &str) -> &'static [Zone] {
    region(name).map_or(&[], |region| region.zones)
}

pub(crate) fn partition(region: &str) -> &'static str {
    facts::PARTITIONS
        .iter()
        .find(|(prefix, _)| region.starts_with(prefix))
        .map_or("aws", |(_, partition)| partition)
}

/// A region with no recording has three zones.
pub(crate) fn zone_names(region: &str) -> Vec<String> {
    match zones(region) {
        [] => ["a", "b", "c"]
            .map(|letter| format!("{region}{letter}"))
            .into(),
        known => known.iter().map(|zone| zone.name.to_owned()).collect(),
    }
}

/// The id of a zone in the default account.
pub(crate) fn zone_id(region: &str, zone: &str) -> Option<&'static str> {
    zones(region)
        .iter()
        .find(|known| known.name == zone)
        .map(|known| known.id)
}

pub(crate) fn zone_offers(region: &str, zone_id: &str, instance_type: &InstanceType) -> bool {
    zones(region)
        .iter()
        .find(|zone| zone.id == zone_id)
        .is_none_or(|zone| zone.offers(instance_type))
}

pub(crate) fn region_offers(region: &str, instance_type: &InstanceType) -> bool {
    let mut recorded = zones(region)
        .iter()
        .filter(|zone| !zone.offers.is_empty())
        .peekable();
    recorded.peek().is_none() || recorded.any(|zone| zone.offers(instance_type))
}
