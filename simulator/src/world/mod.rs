//! What the account is like, and what goes wrong in it.

mod event;
mod fault;
mod network;
mod outcome;

use std::collections::BTreeMap;

use emr_sim_document::{Error, Path, Source, Span, unknown};
pub use event::{Event, EventKind};
pub use fault::{Fault, FaultKind};
pub(crate) use network::{Subnet, Zone};
pub(crate) use outcome::{Outcome, Script};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::{self, InstanceType};

/// A value that cannot work: where it is, and why.
pub type Mistake = (Path, String);

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What the account is like, and what goes wrong. By default whatever is well formed exists, and
/// nothing runs out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct World {
    /// Subnets by id. One that is not listed lies in a zone that offers what the cluster needs.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) subnets: BTreeMap<String, Subnet>,
    /// Zones by name, where they differ from the default account's.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) zones: BTreeMap<String, Zone>,
    /// For each kind that is listed, only these exist.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) exists: Inventory,
    /// Instance profiles that appear only after a while, as new ones do in IAM.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) late_profiles: BTreeMap<String, Span>,
    /// Instance profiles whose role does not trust EC2.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) untrusted_profiles: Vec<String>,
    /// Security groups that are open to the world, and on which ports.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) open_security_groups: BTreeMap<String, Vec<u16>>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) quotas: Quotas,
    /// Instance types that EC2 has run out of, in every zone.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) no_capacity: Vec<String>,
    /// Dollars an hour by instance type. The default is 0.015 for each vCPU.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) spot_prices: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) regions_without_spot: Vec<String>,
    /// Whether AWS's default API rate limits hold.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) rate_limits: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) timings: Timings,
    /// How steps turn out. The first entry that matches applies.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) steps: Vec<Script>,
    /// How bootstrap actions turn out. The first entry that matches applies.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) bootstrap_actions: Vec<Script>,
    /// Calls that go wrong. Each account counts its own calls.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Vec<Fault>,
    /// Things done to clusters from outside, each with `at` or `before`.
    #[serde(skip_serializing_if = "is_default")]
    pub events: Vec<Event>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Inventory {
    /// By name or ARN.
    pub(crate) roles: Only,
    /// By name or ARN.
    pub(crate) instance_profiles: Only,
    pub(crate) key_pairs: Only,
    pub(crate) security_groups: Only,
    pub(crate) subnets: Only,
    /// By URL. One that ends in `/` stands for everything under it.
    pub(crate) s3_objects: Only,
}

/// The things of one kind that exist. Left out, they all do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Only(Option<Vec<String>>);

/// The name in an IAM ARN, or the name itself.
pub(crate) fn iam_name(name_or_arn: &str) -> &str {
    name_or_arn.rsplit('/').next().unwrap_or(name_or_arn)
}

impl Only {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.0
            .as_ref()
            .is_none_or(|names| names.iter().any(|known| iam_name(known) == iam_name(name)))
    }

    /// Anything that is not in S3, such as a file on the node, is taken to exist.
    pub(crate) fn has_object(&self, url: &str) -> bool {
        let (Some(known), Some(wanted)) = (&self.0, s3_path(url)) else {
            return true;
        };
        let mut paths = known.iter().filter_map(|url| s3_path(url));
        paths.any(|path| path == wanted || path.ends_with('/') && wanted.starts_with(path))
    }
}

/// The bucket and key of a URL in any of the three S3 schemes.
pub(crate) fn s3_path(url: &str) -> Option<&str> {
    ["s3://", "s3n://", "s3a://"]
        .iter()
        .find_map(|scheme| url.strip_prefix(scheme))
}

/// Limits for each region of an account. Left out, there is none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Quotas {
    /// EC2 vCPUs, in both markets together. Clusters that are still ending count.
    pub(crate) vcpus: Option<u64>,
    /// Clusters that have not ended.
    pub(crate) clusters: Option<u64>,
}

/// How long things take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Timings {
    /// From RunJobFlow to ready, without bootstrap actions.
    pub(crate) launch: Span,
    /// From TERMINATING to the end.
    pub(crate) terminate: Span,
    /// For a node added to a live cluster to run. Removing one takes a third of it.
    pub(crate) resize: Span,
    pub(crate) reconfigure: Span,
    /// A step that does not sleep.
    pub(crate) step: Span,
    /// A bootstrap action that does not sleep.
    pub(crate) bootstrap_action: Span,
    /// From a transient cluster's last step to TERMINATING.
    pub(crate) wind_down: Span,
    /// How long a cluster is idle before managed scaling shrinks it.
    pub(crate) managed_scale_in: Span,
    /// For a session or a persistent UI to be ready, or a notebook to run.
    pub(crate) interactive: Span,
}

impl Default for Timings {
    fn default() -> Self {
        Self {
            launch: Span::seconds(300),
            terminate: Span::seconds(90),
            resize: Span::seconds(180),
            reconfigure: Span::seconds(120),
            step: Span::seconds(60),
            bootstrap_action: Span::seconds(15),
            wind_down: Span::seconds(135),
            managed_scale_in: Span::seconds(1800),
            interactive: Span::seconds(60),
        }
    }
}

fn ensure(holds: bool, at: Path, message: &str) -> Result<(), Mistake> {
    if holds {
        Ok(())
    } else {
        Err((at, message.to_owned()))
    }
}

fn known_type(name: &str, at: Path) -> Result<(), Mistake> {
    InstanceType::named(name)
        .map(drop)
        .ok_or_else(|| (at, unknown("instance type", name, InstanceType::names())))
}

fn known_types(names: &[String], at: Path) -> Result<(), Mistake> {
    names
        .iter()
        .enumerate()
        .try_for_each(|(index, name)| known_type(name, at.join(index)))
}

fn known_zone(name: &str, at: Path) -> Result<(), Mistake> {
    let region = name.trim_end_matches(|it: char| it.is_ascii_lowercase());
    let zones = catalogue::zone_names(region);
    let well_formed =
        region.ends_with(|it: char| it.is_ascii_digit()) && name.len() == region.len() + 1;
    ensure(
        well_formed,
        at.clone(),
        &format!("`{name}` is not the name of a zone, such as `us-west-2d`"),
    )?;
    ensure(
        zones.iter().any(|zone| zone == name),
        at,
        &unknown("zone", name, zones.iter().map(String::as_str)),
    )
}

fn price(dollars: f64, at: Path) -> Result<(), Mistake> {
    ensure(
        (0.0..1e6).contains(&dollars),
        at,
        "a price is in dollars an hour, and is not negative",
    )
}

/// Checks each item of a list, and puts its place in front of a mistake's path.
fn each<T>(
    key: &str,
    items: &[T],
    check: impl Fn(&T) -> Result<(), Mistake>,
) -> Result<(), Mistake> {
    let place = |index, (at, message): Mistake| (Path::from(key).join(index).extend(&at), message);
    items
        .iter()
        .enumerate()
        .try_for_each(|(index, item)| check(item).map_err(|mistake| place(index, mistake)))
}

impl World {
    /// Reads a world, and refuses one that cannot work at the line of its mistake.
    pub fn parse(source: &Source) -> Result<Self, Error> {
        let world: Self = source.parse()?;
        world
            .check()
            .map_err(|(at, message)| source.error(0, &at, message))?;
        Ok(world)
    }

    /// The same account with nothing going wrong by itself: no faults, events or rate limits.
    #[must_use]
    #[doc(hidden)]
    pub fn calmed(self) -> Self {
        Self {
            faults: Vec::new(),
            events: Vec::new(),
            rate_limits: false,
            ..self
        }
    }

    /// For a world that was deserialised as part of something else.
    pub fn check(&self) -> Result<(), Mistake> {
        for (id, subnet) in &self.subnets {
            let at = Path::from("subnets").join(id);
            ensure(
                crate::id::has_form("subnet-", id),
                at.clone(),
                "a subnet's id is `subnet-` and then digits",
            )?;
            subnet
                .zone
                .iter()
                .try_for_each(|zone| known_zone(zone, at.join("zone")))?;
        }
        for (name, zone) in &self.zones {
            let at = Path::from("zones").join(name);
            known_zone(name, at.clone())?;
            zone.check(name, &at)?;
        }
        known_types(&self.no_capacity, "no_capacity".into())?;
        for (name, &dollars) in &self.spot_prices {
            known_type(name, Path::from("spot_prices").join(name))?;
            price(dollars, Path::from("spot_prices").join(name))?;
        }
        each("steps", &self.steps, |script| script.check(true))?;
        each("bootstrap_actions", &self.bootstrap_actions, |script| {
            script.check(false)
        })?;
        each("faults", &self.faults, Fault::check)?;
        each("events", &self.events, |event| {
            event.check()?;
            ensure(
                event.at.is_some() || event.before.is_some(),
                Path::default(),
                "a world's event needs `at` or `before`",
            )
        })
    }
}
