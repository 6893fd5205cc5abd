//! What an account sets once for a region: block public access, and system tables.

use std::collections::{BTreeMap, BTreeSet};

use super::{Answer, Call, Done, security::SecurityConfiguration};
use crate::{rules::*, wire::*};

pub(crate) struct AccountSettings {
    pub(crate) public_access: BlockPublicAccessConfiguration,
    public_access_origin: BlockPublicAccessConfigurationMetadata,
    /// The platforms whose system tables are on, and the key of each.
    system_tables: BTreeMap<SystemTablesPlatform, Option<String>>,
    pub(super) security_configurations: BTreeMap<String, SecurityConfiguration>,
}

impl Default for AccountSettings {
    fn default() -> Self {
        Self {
            public_access: BlockPublicAccessConfiguration {
                block_public_security_group_rules: true,
                permitted_public_security_group_rule_ranges: Some(vec![PortRange {
                    min_range: 22,
                    max_range: Some(22),
                }]),
            },
            public_access_origin: BlockPublicAccessConfigurationMetadata::default(),
            system_tables: BTreeMap::new(),
            security_configurations: BTreeMap::new(),
        }
    }
}

pub(super) fn get_public_access(
    call: &mut Call,
    _: GetBlockPublicAccessConfigurationInput,
) -> Answer<GetBlockPublicAccessConfigurationOutput> {
    Ok(GetBlockPublicAccessConfigurationOutput {
        block_public_access_configuration: call.region.settings.public_access.clone(),
        block_public_access_configuration_metadata: call
            .region
            .settings
            .public_access_origin
            .clone(),
    })
}

pub(super) fn put_public_access(
    call: &mut Call,
    input: PutBlockPublicAccessConfigurationInput,
) -> Answer<Done> {
    let mut wanted = input.block_public_access_configuration;
    for range in wanted
        .permitted_public_security_group_rule_ranges
        .get_or_insert_default()
    {
        let max = range.max_range.unwrap_or(range.min_range);
        if range.min_range > max {
            return Err(PORT_RANGE_BACKWARDS.refuse_with([&range.min_range, &max]));
        }
    }
    let origin = BlockPublicAccessConfigurationMetadata {
        creation_date_time: call.now,
        created_by_arn: call.region.scope.caller_arn(),
    };
    (
        call.region.settings.public_access,
        call.region.settings.public_access_origin,
    ) = (wanted, origin);
    Ok(Done {})
}

fn summary(
    settings: &AccountSettings,
    platform: SystemTablesPlatform,
    new: bool,
) -> SystemTablesConfigurationSummary {
    let key = settings.system_tables.get(&platform);
    let (mode, status) = match key {
        Some(_) if new => (SystemTablesMode::All, SystemTableStatus::Provisioning),
        Some(_) => (SystemTablesMode::All, SystemTableStatus::Active),
        None => (SystemTablesMode::None, SystemTableStatus::Disabled),
    };
    SystemTablesConfigurationSummary {
        platform,
        system_tables: SystemTablesSelection { mode },
        encryption_configuration: key.cloned().flatten().map(|key| {
            SystemTablesEncryptionConfiguration {
                kms_key_arn: Some(key),
            }
        }),
        tables: SystemTableType::ALL
            .iter()
            .map(|&table_type| SystemTable {
                table_type,
                status,
                status_reason: None,
            })
            .collect(),
    }
}

pub(super) fn get_system_tables(
    call: &mut Call,
    input: GetSystemTablesConfigurationInput,
) -> Answer<GetSystemTablesConfigurationOutput> {
    let platforms = SystemTablesPlatform::ALL
        .iter()
        .filter(|&&platform| input.platform.is_none_or(|it| it == platform));
    Ok(GetSystemTablesConfigurationOutput {
        configurations: platforms
            .map(|&it| summary(&call.region.settings, it, false))
            .collect(),
    })
}

/// Tables are PROVISIONING in this answer, and ACTIVE in the next read.
pub(super) fn put_system_tables(
    call: &mut Call,
    input: PutSystemTablesConfigurationInput,
) -> Answer<PutSystemTablesConfigurationOutput> {
    let (mut seen, mut keys) = (BTreeSet::new(), BTreeSet::new());
    for it in &input.platforms {
        if !seen.insert(it.platform) {
            return Err(
                SYSTEM_TABLES_INVALID.refuse_with([&"a platform is specified more than once"])
            );
        }
        let off_but_encrypted = it.system_tables.mode == SystemTablesMode::None
            && it.encryption_configuration.is_some();
        if off_but_encrypted {
            return Err(SYSTEM_TABLES_INVALID
                .refuse_with([&"EncryptionConfiguration is valid only when Mode is ALL"]));
        }
        keys.extend(
            it.encryption_configuration
                .as_ref()
                .and_then(|encryption| encryption.kms_key_arn.clone()),
        );
    }
    if keys.len() > 1 {
        return Err(
            SYSTEM_TABLES_INVALID.refuse_with([&"all platforms must use the same KmsKeyArn"])
        );
    }

    let (settings, mut new) = (&mut call.region.settings, Vec::new());
    for it in input.platforms {
        if it.system_tables.mode == SystemTablesMode::None {
            settings.system_tables.remove(&it.platform);
        } else if settings
            .system_tables
            .insert(it.platform, keys.first().cloned())
            .is_none()
        {
            new.push(it.platform);
        }
    }
    let configurations = SystemTablesPlatform::ALL
        .iter()
        .map(|it| summary(settings, *it, new.contains(it)))
        .collect();
    Ok(PutSystemTablesConfigurationOutput { configurations })
}
