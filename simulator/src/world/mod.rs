//! A world: what an account is like, and what goes wrong in it.
//!
//! The doc comments of the fields are also the descriptions in the world's JSON schema.

mod check;
pub(crate) mod command;
mod ending;
mod event;
mod excerpt;
mod existing;
pub mod facts;
mod fault;
mod inventory;
mod network;
mod outcome;
mod overrides;
mod security_group;
mod surroundings;
mod timings;
mod unused;

use std::collections::BTreeMap;

use emr_sim_document::{Mistake, Path, Span, require};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    check::past_limit,
    command::{Direction, FileUse},
    ending::{Ending, LaunchEntries, LaunchFailure},
    event::{EventEffect, EventMoment, NodeLoss, ParsedEvent, StepUpset},
    excerpt::excerpt,
    existing::ExistingCluster,
    fault::{FaultEffect, ParsedFault},
    inventory::{Existing, buckets_in, iam_name, is_emrs_bucket},
    outcome::{CommandOutcome, EntryUses, NodeOrigin, OutcomeCause},
    surroundings::Surroundings,
    timings::Timings,
};
use self::{
    check::{
        check_bucket_name, check_count, check_each, check_each_named, check_id,
        check_instance_type, check_price,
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
    fault::{DEFAULT_STALENESS, Fault, FaultKind, check_operation_name},
    inventory::{bucket_in, s3_path},
    network::{Subnet, Vpc},
    outcome::StepResult,
    security_group::{IngressRule, Ports, SecurityGroup},
    unused::Unused,
};
use crate::{
    catalogue::{self, NamedType},
    iam::{Entity, Policy},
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
    /// VPCs by id.
    #[serde(skip_serializing_if = "is_default")]
    vpcs: BTreeMap<String, Vpc>,
    /// Security groups by id.
    #[serde(skip_serializing_if = "is_default")]
    security_groups: BTreeMap<String, SecurityGroup>,
    /// Roles by name. An instance profile has the role of its own name, unless the companion knows
    /// better.
    #[serde(skip_serializing_if = "is_default")]
    roles: BTreeMap<String, Entity>,
    /// IAM users by name.
    #[serde(skip_serializing_if = "is_default")]
    users: BTreeMap<String, Entity>,
    /// Who signs the calls whose key names nobody else: a role's name, or the ARN of a user or of a
    /// role's session.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) caller: Option<String>,
    /// Service control policies. Only their Deny statements count.
    #[serde(skip_serializing_if = "is_default")]
    organization_policies: Vec<Policy>,
    /// The policies of S3 buckets, by the bucket's name.
    #[serde(skip_serializing_if = "is_default")]
    bucket_policies: BTreeMap<String, Policy>,
    /// `false` says that the account has never run EMR, and so lacks AWSServiceRoleForEMRCleanup.
    #[serde(skip_serializing_if = "is_default")]
    service_linked_role: Option<bool>,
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
    /// Instance profiles that hold no role, so that their clusters fail.
    #[serde(skip_serializing_if = "is_default")]
    empty_profiles: Vec<String>,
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
    /// Dollars an hour by instance type, which is also what no bid means. The default is 0.033 for
    /// each vCPU and 0.00375 for each GiB.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) on_demand_prices: BTreeMap<String, f64>,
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

    pub(crate) fn lacks_service_linked_role(&self) -> bool {
        self.service_linked_role == Some(false)
    }

    /// Returns the same world with the secrets masked in its launches, commands, messages, tags and
    /// policies.
    pub(crate) fn masked(&self) -> Self {
        const KEYS_WITH_FREE_TEXT: [&str; 10] = [
            "subnets",
            "vpcs",
            "security_groups",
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
        let mut world: Self = serde_json::from_value(value).unwrap_or_default();
        let entities = world.roles.values_mut().chain(world.users.values_mut());
        entities.for_each(Entity::mask_secrets);
        let of_buckets = world.bucket_policies.values_mut();
        for policy in of_buckets.chain(&mut world.organization_policies) {
            *policy = policy.masked();
        }
        world
    }

    /// Finds the first value that cannot work, apart from the launches of `clusters`.
    pub(crate) fn check_values(&self) -> Result<(), Mistake> {
        self.check_overrides()?;
        self.check_network()?;
        self.check_permissions()?;
        for (name, zone) in &self.zones {
            let path = Path::from("zones").join(name);
            zone.check(name, &path)?;
            self.check_instance_types(&zone.lacks, path.join("lacks"))?;
            self.check_instance_types(&zone.no_capacity, path.join("no_capacity"))?;
        }
        self.check_instance_types(&self.no_capacity, "no_capacity".into())?;
        self.check_prices("spot_prices", &self.spot_prices)?;
        self.check_prices("on_demand_prices", &self.on_demand_prices)?;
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

    fn check_network(&self) -> Result<(), Mistake> {
        check_each_named("subnets", &self.subnets, |id, subnet| {
            check_id("subnet", id, Path::default())?;
            subnet.check()
        })?;
        check_each_named("vpcs", &self.vpcs, |id, _| {
            check_id("vpc", id, Path::default())
        })?;
        check_each_named("security_groups", &self.security_groups, |id, group| {
            check_id("sg", id, Path::default())?;
            group.check()
        })
    }

    fn check_permissions(&self) -> Result<(), Mistake> {
        check_each_named("roles", &self.roles, |_, role| role.check())?;
        check_each_named("users", &self.users, |_, user| user.check())?;
        check_each_named("bucket_policies", &self.bucket_policies, |name, policy| {
            check_bucket_name(name)?;
            policy.check()
        })?;
        check_each(
            "organization_policies",
            &self.organization_policies,
            Policy::check,
        )?;
        let is_named = self
            .caller
            .as_ref()
            .is_none_or(|caller| !iam_name(caller).is_empty());
        require(
            is_named,
            "caller",
            "`caller` is a role's name, or the ARN of a user or a session",
        )
    }

    fn check_prices(&self, key: &str, prices: &BTreeMap<String, f64>) -> Result<(), Mistake> {
        for (name, &dollars) in prices {
            let path = Path::from(key).join(name);
            self.check_instance_type(name, path.clone())?;
            check_price(dollars, path)?;
        }
        Ok(())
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
