//! The rows of the catalogue's tables.

use std::{fmt, ops::Deref, sync::Arc};

/// The major, minor and patch numbers of a release label or an AMI version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub(crate) u8, pub(crate) u8, pub(crate) u8);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(major, minor, patch) = self;
        write!(f, "{major}.{minor}.{patch}")
    }
}

/// An EC2 instance type, with the facts that ListSupportedInstanceTypes gives.
#[derive(Debug)]
pub(crate) struct InstanceType {
    /// The type's row in the table of instance types.
    pub(super) index: usize,
    pub(super) name: &'static str,
    pub(crate) memory_gb: f64,
    pub(crate) storage_gb: i32,
    /// The vCPUs as EMR counts them, which for some old types is twice EC2's count.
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
    /// Returns what one hour counts for in NormalizedInstanceHours.
    ///
    /// It is 1 for `small` and doubles with each size, so that each `xlarge` counts for 8.
    pub(crate) fn normalization_factor(&self) -> u32 {
        let (_family, size) = self.name.split_once('.').unwrap_or_default();
        match size {
            "small" => 1,
            "medium" => 2,
            "large" => 4,
            _ => 8 * size.trim_end_matches("xlarge").parse().unwrap_or(1),
        }
    }
}

/// An instance type under the name that a caller gives it. One that a world adds has the facts of
/// the type that it is like.
#[derive(Debug, Clone)]
pub(crate) struct NamedType {
    facts: &'static InstanceType,
    /// Every instance holds one of these, and an `Arc<String>` is half the size of an `Arc<str>`.
    own_name: Option<Arc<String>>,
}

impl NamedType {
    pub(crate) fn like(facts: &'static InstanceType, name: &str) -> Self {
        Self {
            facts,
            own_name: Some(Arc::new(name.to_owned())),
        }
    }

    pub(crate) fn name(&self) -> &str {
        match &self.own_name {
            Some(name) => name,
            None => self.facts.name,
        }
    }
}

impl From<&'static InstanceType> for NamedType {
    fn from(facts: &'static InstanceType) -> Self {
        Self {
            facts,
            own_name: None,
        }
    }
}

impl Deref for NamedType {
    type Target = InstanceType;

    fn deref(&self) -> &InstanceType {
        self.facts
    }
}

/// An EMR release, such as `emr-7.2.0`.
#[derive(Debug)]
pub(crate) struct Release {
    pub(crate) label: &'static str,
    pub(crate) version: Version,
    /// This is false for a label that the release guide has, but that ListReleaseLabels gives in
    /// no region.
    pub(super) listed: bool,
    /// The rows of the instance types that the release supports.
    pub(super) types: &'static [u16],
    pub(crate) applications: &'static [ReleaseApplication],
}

/// An application that a release holds.
#[derive(Debug)]
pub(crate) struct ReleaseApplication {
    pub(crate) name: &'static str,
    pub(crate) version: &'static str,
}

/// These come with other applications, and a launch cannot ask for them.
const TABLE_FORMATS: [&str; 3] = ["Hudi", "Iceberg", "Delta"];

impl Release {
    pub(crate) fn supports(&self, instance_type: &InstanceType) -> bool {
        self.types.contains(&(instance_type.index as u16))
    }

    /// Returns the version of an application, if a launch may ask for it. Case is ignored.
    pub(crate) fn application_version(&self, name: &str) -> Option<&'static str> {
        let application = self
            .applications
            .iter()
            .find(|application| application.name.eq_ignore_ascii_case(name))?;
        if TABLE_FORMATS.contains(&application.name) {
            return None;
        }
        Some(application.version)
    }

    /// Returns the Amazon Linux release of the nearest release for which a cluster was recorded.
    /// Before 5.36.0 and 6.6.0 EMR does not pick one.
    pub(crate) fn os_release(&self) -> Option<&'static str> {
        match self.version {
            Version(7, 0..=1, _) => Some("2023.4.20240528.0"),
            Version(7.., ..) => Some("2023.6.20241121.0"),
            Version(6, 6.., _) | Version(5, 36.., _) => Some("2.0.20221210.1"),
            _ => None,
        }
    }
}

/// What a cluster runs: a release, or one of the AMI versions that came before releases.
#[derive(Debug, Clone)]
pub(crate) struct Software {
    /// This is `None` for an AMI version.
    pub(crate) release: Option<&'static Release>,
    pub(crate) version: Version,
    /// The label of a release that a world adds. All else is that of the release that it is like.
    own_label: Option<Arc<str>>,
}

impl Software {
    pub(crate) fn ami(version: Version) -> Self {
        Self {
            release: None,
            version,
            own_label: None,
        }
    }

    pub(crate) fn like(release: &'static Release, label: &str) -> Self {
        Self {
            own_label: Some(label.into()),
            ..release.into()
        }
    }

    pub(crate) fn release_label(&self) -> Option<&str> {
        self.own_label.as_deref().or(Some(self.release?.label))
    }

    /// Returns the release label as error messages give it, which is `null` for an AMI version.
    pub(crate) fn label(&self) -> &str {
        self.release_label().unwrap_or("null")
    }

    pub(crate) fn applications(&self) -> &'static [ReleaseApplication] {
        self.release.map_or(&[], |release| release.applications)
    }
}

impl From<&'static Release> for Software {
    fn from(release: &'static Release) -> Self {
        Self {
            release: Some(release),
            version: release.version,
            own_label: None,
        }
    }
}

#[derive(Debug)]
pub(super) struct RegionFacts {
    pub(super) name: &'static str,
    /// The rows of the releases that the region lists. It is empty if none were recorded.
    pub(super) releases: &'static [u16],
    pub(super) zones: &'static [Zone],
}

/// An availability zone, as the default account names it.
#[derive(Debug)]
pub(super) struct Zone {
    pub(super) name: &'static str,
    pub(super) id: &'static str,
    /// One bit for each row of the instance types. It is empty if nothing was recorded.
    pub(super) offers: &'static [u64],
}

impl Zone {
    /// A zone for which nothing was recorded offers every type.
    pub(super) fn offers(&self, instance_type: &InstanceType) -> bool {
        let bit = 1 << (instance_type.index % 64);
        match self.offers.get(instance_type.index / 64) {
            Some(bits) => bits & bit != 0,
            None => true,
        }
    }
}
