//! A world: what an account is like, and what goes wrong in it.
//!
//! The doc comments of the fields are also the descriptions in the world's JSON schema.

mod check;
mod command;
mod ending;
mod event;
mod existing;
pub mod facts;
mod fault;
mod inventory;
mod network;
mod outcome;
mod overrides;
mod shell_script;
mod timings;
mod unused;

use std::collections::BTreeMap;

use emr_sim_document::{Mistake, Path, Span, require};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    check::past_limit,
    ending::{Ending, LaunchEntries, LaunchFailure},
    event::{EventEffect, EventMoment, NodeLoss, ParsedEvent},
    existing::ExistingCluster,
    fault::{FaultEffect, ParsedFault},
    inventory::{Existing, iam_name},
    outcome::{CommandOutcome, EntryUses, NodeOrigin, OutcomeCause, end_of_output},
    timings::Timings,
};
use self::{
    check::{
        check_bucket_name, check_count, check_each, check_instance_type, check_price,
        check_zone_name,
    },
    ending::LaunchEntry,
    inventory::Inventory,
    network::Zone,
    outcome::CommandEntry,
};
pub use self::{
    command::Command,
    event::{Event, EventKind},
    existing::launch_request,
    fault::{Fault, FaultKind},
    inventory::{bucket_in, s3_path},
    network::Subnet,
    outcome::StepResult,
    unused::Unused,
};
use crate::{
    catalogue::{self, NamedType},
    id::looks_like_id,
    rules,
};

/// Lets serde leave a field out when it has its default value.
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
    zones: BTreeMap<String, Zone>,
    /// For each kind that is listed, only these exist.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) exists: Inventory,
    /// Instance profiles that appear only after a while, as new ones do in IAM.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) late_profiles: BTreeMap<String, Span>,
    /// Instance profiles that EMR fails to authorise, so that their launches are refused.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unauthorized_profiles: Vec<String>,
    /// Instance profiles whose role does not trust EC2, so that their clusters fail.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) untrusted_profiles: Vec<String>,
    /// Security groups that are open to the world, and on which ports.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) open_security_groups: BTreeMap<String, Vec<u16>>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) quotas: Quotas,
    /// Instance types that EC2 has run out of, in every zone.
    #[serde(skip_serializing_if = "is_default")]
    no_capacity: Vec<String>,
    /// Dollars an hour by instance type. The default is 0.015 for each vCPU.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) spot_prices: BTreeMap<String, f64>,
    /// Regions that have no spot market.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) regions_without_spot: Vec<String>,
    /// Whether AWS's default API rate limits hold.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) rate_limits: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) timings: Timings,
    /// Launches that are accepted and then fail. The first entry that matches applies.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) launches: Vec<LaunchEntry>,
    /// A reconfiguration fails, and is reverted, if one of these is part of a classification or of
    /// a `key=value` in it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) failing_configurations: Vec<String>,
    /// How steps turn out. The first entry that matches applies.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) steps: Vec<CommandEntry>,
    /// How bootstrap actions turn out. The first entry that matches applies.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) bootstrap_actions: Vec<CommandEntry>,
    /// Clusters that exist already.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) clusters: Vec<ExistingCluster>,
    /// The names of S3 buckets that are made in the companion.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) buckets: Vec<String>,
    /// Releases that the catalogue lacks, each with a known one that it is like.
    #[serde(skip_serializing_if = "is_default")]
    releases: BTreeMap<String, String>,
    /// Instance types that the catalogue lacks, each with a known one that it is like.
    #[serde(skip_serializing_if = "is_default")]
    instance_types: BTreeMap<String, String>,
    /// The ids of rules that are not to apply.
    #[serde(skip_serializing_if = "is_default")]
    disabled_rules: Vec<String>,
    /// Calls that go wrong. Each account counts its own calls.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Vec<Fault>,
    /// Things done to clusters from outside, each with `at` or `before`.
    #[serde(skip_serializing_if = "is_default")]
    pub events: Vec<Event>,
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

impl World {
    /// The message for a world that has `exists.from_companion`, when there is no companion.
    pub const NEEDS_COMPANION: &str =
        "`exists.from_companion` needs a companion; add `--companion moto`, or list what exists";

    /// Says why the world needs a companion, if it does.
    pub fn need_for_companion(&self) -> Option<&'static str> {
        if self.exists.from_companion {
            return Some(Self::NEEDS_COMPANION);
        }
        let advice = "`buckets` needs a companion to hold them; add `--companion moto`";
        (!self.buckets.is_empty()).then_some(advice)
    }

    /// Returns the same world for a replay, which has neither a companion nor real steps. Each of
    /// `runs` is a step's name, how long it really ran, and its exit code, in the order of
    /// starting.
    #[must_use]
    pub fn for_replay(mut self, runs: &[(String, Span, u8)]) -> Self {
        self.exists.from_companion = false;
        self.buckets.clear();
        // A step that really ran matched none of the world's own entries, so those may stay first.
        let entries = runs
            .iter()
            .map(|(name, length, code)| CommandEntry::once(name, *length, *code));
        self.steps.extend(entries);
        self
    }

    /// Makes the first launch of each account fail, as the rule with this id says.
    pub fn fail_first_launch(&mut self, rule: &str) {
        self.launches.insert(0, LaunchEntry::once(rule));
    }

    /// Returns the same world without its faults, events and rate limits.
    #[must_use]
    pub fn calmed(self) -> Self {
        Self {
            faults: Vec::new(),
            events: Vec::new(),
            rate_limits: false,
            ..self
        }
    }

    /// Returns the same world with the secrets masked in its launches, commands and messages.
    pub(crate) fn masked(&self) -> Self {
        const KEYS_WITH_FREE_TEXT: [&str; 7] = [
            "launches",
            "failing_configurations",
            "steps",
            "bootstrap_actions",
            "clusters",
            "faults",
            "events",
        ];
        let mut value = serde_json::json!(self);
        for key in KEYS_WITH_FREE_TEXT {
            if let Some(part) = value.get_mut(key) {
                emr_sim_document::secrets::mask_secrets(part);
            }
        }
        serde_json::from_value(value).unwrap_or_default()
    }

    /// Finds the first value that cannot work, apart from the launches of `clusters`.
    pub(crate) fn check_values(&self) -> Result<(), Mistake> {
        self.check_overrides()?;
        for (id, subnet) in &self.subnets {
            let path = Path::from("subnets").join(id);
            let advice = "a subnet's id is `subnet-` and then digits";
            require(looks_like_id("subnet-", id), path.clone(), advice)?;
            if let Some(zone) = &subnet.zone {
                check_zone_name(zone, path.join("zone"))?;
            }
        }
        for (name, zone) in &self.zones {
            let path = Path::from("zones").join(name);
            zone.check(name, &path)?;
            self.check_instance_types(&zone.lacks, path.join("lacks"))?;
            self.check_instance_types(&zone.no_capacity, path.join("no_capacity"))?;
        }
        self.check_instance_types(&self.no_capacity, "no_capacity".into())?;
        for (name, &dollars) in &self.spot_prices {
            let path = Path::from("spot_prices").join(name);
            self.check_instance_type(name, path.clone())?;
            check_price(dollars, path)?;
        }
        check_count("buckets", &self.buckets)?;
        check_each("buckets", &self.buckets, |name| check_bucket_name(name))?;
        check_count(
            "security_configurations",
            &self.exists.security_configurations,
        )
        .map_err(|mistake| mistake.under("exists"))?;
        check_each("launches", &self.launches, LaunchEntry::check)?;
        check_each("steps", &self.steps, CommandEntry::check_for_steps)?;
        check_each(
            "bootstrap_actions",
            &self.bootstrap_actions,
            CommandEntry::check_for_bootstrap_actions,
        )?;
        check_each("faults", &self.faults, Fault::check)?;
        check_each("events", &self.events, Event::check_in_world)
    }

    fn check_instance_type(&self, name: &str, path: Path) -> Result<(), Mistake> {
        if self.instance_types.contains_key(name) {
            return Ok(());
        }
        check_instance_type(name, path)
    }

    fn check_instance_types(&self, names: &[String], path: Path) -> Result<(), Mistake> {
        for (index, name) in names.iter().enumerate() {
            self.check_instance_type(name, path.join(index))?;
        }
        Ok(())
    }

    /// Returns whether EC2 sells the type in a zone at all.
    pub(crate) fn zone_offers(
        &self,
        region: &str,
        zone_name: &str,
        instance_type: &NamedType,
    ) -> bool {
        if self.is_disabled(rules::TYPE_NOT_IN_ZONE.rule()) {
            return true;
        }
        let mut zone_id = catalogue::zone_id(region, zone_name);
        if let Some(zone) = self.zones.get(zone_name) {
            if lists(&zone.lacks, instance_type) {
                return false;
            }
            zone_id = zone.id.as_deref().or(zone_id);
        }
        zone_id.is_none_or(|id| catalogue::zone_offers(region, id, instance_type))
    }

    /// Returns false if EC2 has run out of the type in a zone.
    pub(crate) fn has_capacity(&self, zone_name: &str, instance_type: &NamedType) -> bool {
        if lists(&self.no_capacity, instance_type) {
            return false;
        }
        let zone = self.zones.get(zone_name);
        zone.is_none_or(|zone| !lists(&zone.no_capacity, instance_type))
    }

    /// Decides how a step turns out. `uses` gives how often each entry has applied so far.
    pub(crate) fn step_outcome(
        &self,
        command: &Command,
        uses: impl Fn(usize) -> u32,
    ) -> CommandOutcome {
        CommandOutcome::decide(&self.steps, command, NodeOrigin::Launch, uses)
    }

    pub(crate) fn bootstrap_outcome(&self, command: &Command, nodes: NodeOrigin) -> CommandOutcome {
        CommandOutcome::decide(&self.bootstrap_actions, command, nodes, |_| 0)
    }
}

fn lists(names: &[String], instance_type: &NamedType) -> bool {
    names.iter().any(|name| name == instance_type.name())
}
