//! Refuses a spec that cannot work, before any call. What depends on the account or the catalogue
//! is left to EMR.

mod nodes;

use std::ops::RangeInclusive;

use aws_sdk_emr::types as sdk;
use emr_sim_document::{Mistake, Path, require, unknown};
use serde_json::Value;

use super::{
    MAX_TAGS, ReleaseNumber, Spec, fits_a_tag, is_reserved_tag, secrets::placeholder,
    without_empty_members,
};

type Checked = Result<(), Mistake>;

/// Checks a value, if there is one, against the names that are allowed.
fn one_of<'a>(
    value: impl Into<Option<&'a String>>,
    allowed: &[&str],
    path: impl Into<Path>,
) -> Checked {
    match value.into() {
        Some(value) if !allowed.contains(&value.as_str()) => Err(Mistake::new(
            path,
            unknown("value", value, allowed.iter().copied()),
        )),
        _ => Ok(()),
    }
}

/// Checks the number at `key` under `parent`, if there is one.
fn within(
    value: impl Into<Option<i32>>,
    range: RangeInclusive<i32>,
    parent: &Path,
    key: &str,
) -> Checked {
    if value.into().is_none_or(|value| range.contains(&value)) {
        return Ok(());
    }
    let message = match range.into_inner() {
        (min, i32::MAX) => format!("{key} must be at least {min}"),
        (min, max) if min == max => format!("{key} must be {min}"),
        (min, max) => format!("{key} must be between {min} and {max}"),
    };
    Err(Mistake::new(parent.join(key), message))
}

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys().map(String::as_str))
}

impl Spec {
    /// Finds the first value that cannot work, and returns the path to it with a message.
    ///
    /// [`Spec::parse`] does this already. Call it for a spec that was deserialised as part of
    /// something else.
    pub fn check(&self) -> Result<(), Mistake> {
        self.check_required_fields()?;
        self.check_account()?;
        nodes::check_all(self)?;
        self.check_settings()?;
        self.check_machine_image()?;
        self.check_monitoring()?;
        self.check_secrets()?;
        self.check_network()?;
        self.check_work()?;
        self.check_managed_scaling()?;
        self.check_tags()?;
        self.check_ignored_fields()
    }

    fn check_required_fields(&self) -> Checked {
        let name_length = self.name.chars().count();
        require(
            (1..=256).contains(&name_length),
            "name",
            "a name is 1 to 256 characters",
        )?;
        require(
            self.release_number().is_some(),
            "release_label",
            "a release label looks like `emr-7.2.0`",
        )?;
        require(
            !self.service_role.is_empty(),
            "service_role",
            "EMR has no default for this",
        )?;
        require(
            !self.instance_profile.is_empty(),
            "instance_profile",
            "EMR has no default for this",
        )?;
        let given = without_empty_members(self);
        for key in keys(&given) {
            require(
                given[key] != "",
                key,
                "this is empty; give it a value or leave it out",
            )?;
        }
        Ok(())
    }

    fn check_account(&self) -> Checked {
        let Some(account) = &self.account else {
            return Ok(());
        };
        let is_digits = account.bytes().all(|byte| byte.is_ascii_digit());
        require(
            is_digits && account.len() == 12,
            "account",
            "an account is 12 digits, with any leading zeros and no hyphens",
        )
    }

    fn check_settings(&self) -> Checked {
        let top = &Path::default();
        within(
            self.step_concurrency_level,
            1..=256,
            top,
            "step_concurrency_level",
        )?;

        if let Some(policy) = self.auto_termination_policy {
            let seconds = i32::try_from(policy.idle_timeout).unwrap_or(0);
            within(
                seconds,
                60..=604_800,
                &"auto_termination_policy".into(),
                "idle_timeout",
            )?;
        }
        one_of(
            &self.scale_down_behavior,
            sdk::ScaleDownBehavior::values(),
            "scale_down_behavior",
        )
    }

    /// Checks the AMI and the root volume.
    fn check_machine_image(&self) -> Checked {
        let top = &Path::default();
        within(
            self.ebs_root_volume_size,
            10..=100,
            top,
            "ebs_root_volume_size",
        )?;
        within(
            self.ebs_root_volume_iops,
            3000..=16_000,
            top,
            "ebs_root_volume_iops",
        )?;
        within(
            self.ebs_root_volume_throughput,
            125..=1000,
            top,
            "ebs_root_volume_throughput",
        )?;
        one_of(
            &self.repo_upgrade_on_boot,
            sdk::RepoUpgradeOnBoot::values(),
            "repo_upgrade_on_boot",
        )
    }

    fn check_monitoring(&self) -> Checked {
        let Some(monitoring) = &self.monitoring_configuration else {
            return Ok(());
        };
        let path = Path::from("monitoring_configuration").join("log_type_upload_policy");
        for (log_type, policy) in &monitoring.log_type_upload_policy {
            one_of(log_type, sdk::LogType::values(), path.join(log_type))?;
            one_of(
                policy,
                sdk::LogUploadPolicyValue::values(),
                path.join(log_type),
            )?;
        }
        Ok(())
    }

    /// A secret that nothing uses is misspelt here or there, and the placeholder would be sent.
    fn check_secrets(&self) -> Checked {
        if self.secrets.is_empty() {
            return Ok(());
        }
        let text = self.to_json().to_string();
        for (index, name) in self.secrets.iter().enumerate() {
            let placeholder = placeholder(name);
            require(
                text.contains(&placeholder),
                Path::from("secrets").join(index),
                &format!("no value of the spec has `{placeholder}`"),
            )?;
            require(
                !self.name.contains(&placeholder),
                "name",
                "a name cannot hold a secret",
            )?;
        }
        Ok(())
    }

    fn check_network(&self) -> Checked {
        if !self.availability_zones.is_empty() {
            require(
                self.uses_fleets(),
                "availability_zones",
                "only fleets choose among zones",
            )?;
            require(
                self.availability_zone.is_none() && self.subnets().is_empty(),
                "availability_zones",
                "give zones, one zone or subnets, and not two of them",
            )?;
        }
        require(
            self.subnet_id.is_none() || self.subnet_ids.is_empty(),
            "subnet_ids",
            "give `subnet_id` or `subnet_ids`, not both",
        )?;
        require(
            self.availability_zone.is_none() || self.subnets().is_empty(),
            "availability_zone",
            "a subnet has its own zone, so give only one",
        )?;
        let has_master_group = self.emr_managed_master_security_group.is_some();
        let has_slave_group = self.emr_managed_slave_security_group.is_some();
        let given_key = if has_master_group {
            "emr_managed_master_security_group"
        } else {
            "emr_managed_slave_security_group"
        };
        require(
            has_master_group == has_slave_group,
            given_key,
            "give both managed security groups, or neither",
        )?;
        require(
            self.kerberos_attributes.is_none() || self.security_configuration.is_some(),
            "kerberos_attributes",
            "Kerberos needs a `security_configuration`",
        )
    }

    /// Checks the bootstrap actions and the steps.
    fn check_work(&self) -> Checked {
        require(
            self.bootstrap_actions.len() <= 16,
            "bootstrap_actions",
            "a cluster has at most 16 bootstrap actions",
        )?;
        require(
            self.steps.len() <= 256,
            "steps",
            "a cluster has at most 256 active steps",
        )?;
        let is_serial = self.step_concurrency_level.unwrap_or(1) == 1;
        for (index, step) in self.steps.iter().enumerate() {
            let path = Path::from("steps").join(index).join("action_on_failure");
            one_of(
                &step.action_on_failure,
                sdk::ActionOnFailure::values(),
                path.clone(),
            )?;
            let continues = matches!(step.action_on_failure.as_deref(), None | Some("CONTINUE"));
            require(
                continues || is_serial,
                path,
                "steps that run side by side must say CONTINUE",
            )?;
        }
        Ok(())
    }

    fn check_managed_scaling(&self) -> Checked {
        let Some(policy) = &self.managed_scaling_policy else {
            return Ok(());
        };
        let path = &Path::from("managed_scaling_policy");
        require(
            self.is_at_least(ReleaseNumber::MANAGED_SCALING) && self.release_label != "emr-6.0.0",
            path.clone(),
            "this needs emr-5.30.0 or later, but not 6.0.0",
        )?;
        let units: &[&str] = if self.uses_fleets() {
            &["InstanceFleetUnits"]
        } else {
            &["Instances", "VCPU"]
        };
        one_of(&policy.unit_type, units, path.join("unit_type"))?;
        one_of(
            &policy.scaling_strategy,
            sdk::ScalingStrategy::values(),
            path.join("scaling_strategy"),
        )?;

        let max = policy.maximum_capacity_units;
        let max_on_demand = policy.maximum_ondemand_capacity_units;
        within(
            policy.minimum_capacity_units,
            0..=max,
            path,
            "minimum_capacity_units",
        )?;
        within(
            max_on_demand,
            0..=max,
            path,
            "maximum_ondemand_capacity_units",
        )?;
        // An on-demand core group must also fit the on-demand limit.
        let max_core = match &self.core {
            Some(core) if !core.is_fleet() && !core.is_spot() => max_on_demand.unwrap_or(max),
            _ => max,
        };
        within(
            policy.maximum_core_capacity_units,
            0..=max_core,
            path,
            "maximum_core_capacity_units",
        )?;
        require(
            matches!(
                policy.utilization_performance_index,
                None | Some(1 | 25 | 50 | 75 | 100)
            ),
            path.join("utilization_performance_index"),
            "utilization_performance_index must be 1, 25, 50, 75 or 100",
        )
    }

    fn check_tags(&self) -> Checked {
        require(
            self.tags.len() <= MAX_TAGS - 2,
            "tags",
            "a cluster has at most 50 tags, and the reconciler needs two",
        )?;
        for (key, value) in &self.tags {
            let path = Path::from("tags").join(key);
            require(
                !is_reserved_tag(key),
                path.clone(),
                "keys that start with `aws:` or `emr-sim:` are reserved",
            )?;
            require(
                (1..=128).contains(&key.chars().count()) && value.chars().count() <= 256,
                path.clone(),
                "a key is 1 to 128 characters, and a value at most 256",
            )?;
            require(
                key.chars().chain(value.chars()).all(fits_a_tag),
                path,
                "a tag holds only letters, digits, spaces and _ . : / = + - @",
            )?;
        }
        Ok(())
    }

    /// Each ignored field must be one that the spec has, or a tag.
    fn check_ignored_fields(&self) -> Checked {
        if self.lifecycle.ignore_changes.is_empty() {
            return Ok(());
        }
        let known = self.field_names();
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        for (index, field) in self.lifecycle.ignore_changes.iter().enumerate() {
            if !field.starts_with("tags.") {
                one_of(
                    field,
                    &known,
                    Path::from("lifecycle").join("ignore_changes").join(index),
                )?;
            }
        }
        Ok(())
    }

    /// Returns the name of every field as a plan shows it, such as `core.instance_count`.
    fn field_names(&self) -> Vec<String> {
        let cluster = serde_json::to_value(self).unwrap_or_default();
        let mut names: Vec<String> = keys(&cluster).map(str::to_owned).collect();
        let mut addresses = vec!["master".to_owned(), "core".to_owned()];
        addresses.extend(self.task.keys().map(|name| format!("task.{name}")));
        for address in addresses {
            // Every group and fleet has the same keys as the master.
            names.extend(keys(&cluster["master"]).map(|key| format!("{address}.{key}")));
            names.push(address);
        }
        names
    }
}
