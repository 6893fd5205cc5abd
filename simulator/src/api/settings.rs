//! What an account sets once for a region: block public access, and system tables.

use std::collections::BTreeSet;

use super::{ApiResult, Call, Done};
use crate::{
    cluster::public_access::{PortRange, PublicAccess},
    region::SystemTables,
    rules,
    wire::{self, *},
};

pub(super) fn get_public_access(
    call: &mut Call,
    _: GetBlockPublicAccessConfigurationInput,
) -> ApiResult<GetBlockPublicAccessConfigurationOutput> {
    let access = &call.region.common.public_access;
    let ranges = access.permitted.iter().map(|range| wire::PortRange {
        min_range: range.first,
        max_range: range.last,
    });
    let metadata = match &call.region.public_access_set {
        Some((time, caller)) => BlockPublicAccessConfigurationMetadata {
            creation_date_time: *time,
            created_by_arn: caller.arn(call.region_name()),
        },
        None => BlockPublicAccessConfigurationMetadata::default(),
    };
    Ok(GetBlockPublicAccessConfigurationOutput {
        block_public_access_configuration: BlockPublicAccessConfiguration {
            block_public_security_group_rules: access.is_blocked,
            permitted_public_security_group_rule_ranges: Some(ranges.collect()),
        },
        block_public_access_configuration_metadata: metadata,
    })
}

pub(super) fn put_public_access(
    call: &mut Call,
    input: PutBlockPublicAccessConfigurationInput,
) -> ApiResult<Done> {
    let wanted = input.block_public_access_configuration;
    let mut permitted = Vec::new();
    for sent in items(&wanted.permitted_public_security_group_rule_ranges) {
        let range = PortRange {
            first: sent.min_range,
            last: sent.max_range,
        };
        if range.first > range.last_port() {
            call.world.enforce(
                &rules::PORT_RANGE_BACKWARDS,
                [&range.first, &range.last_port()],
            )?;
        }
        permitted.push(range);
    }
    call.region.common.public_access = PublicAccess {
        is_blocked: wanted.block_public_security_group_rules,
        permitted,
    };
    call.region.public_access_set = Some((call.now, call.caller.clone()));
    Ok(Done {})
}

pub(super) fn get_system_tables(
    call: &mut Call,
    input: GetSystemTablesConfigurationInput,
) -> ApiResult<GetSystemTablesConfigurationOutput> {
    let mut configurations = Vec::new();
    for &platform in SystemTablesPlatform::ALL {
        if input.platform.is_none_or(|wanted| wanted == platform) {
            configurations.push(summary(&call.region.system_tables, platform, &[]));
        }
    }
    Ok(GetSystemTablesConfigurationOutput { configurations })
}

pub(super) fn put_system_tables(
    call: &mut Call,
    input: PutSystemTablesConfigurationInput,
) -> ApiResult<PutSystemTablesConfigurationOutput> {
    let kms_key = check_platforms(&input.platforms)?;
    let tables = &mut call.region.system_tables;
    let mut just_enabled = Vec::new();
    for wanted in input.platforms {
        if wanted.system_tables.mode == SystemTablesMode::None {
            tables.disable(wanted.platform);
            continue;
        }
        if !tables.is_enabled(wanted.platform) {
            just_enabled.push(wanted.platform);
        }
        tables.enable(wanted.platform, kms_key.clone());
    }
    let summaries = SystemTablesPlatform::ALL
        .iter()
        .map(|&platform| summary(tables, platform, &just_enabled));
    Ok(PutSystemTablesConfigurationOutput {
        configurations: summaries.collect(),
    })
}

/// Checks the platforms of a request, and returns the KMS key that they share, if they name one.
fn check_platforms(platforms: &[SystemTablesConfiguration]) -> ApiResult<Option<String>> {
    let invalid = |why: &str| Err(rules::SYSTEM_TABLES_INVALID.refusal_with([&why]));
    let mut seen = BTreeSet::new();
    let mut keys = BTreeSet::new();
    for wanted in platforms {
        let is_new = seen.insert(wanted.platform);
        if !is_new {
            return invalid("a platform is specified more than once");
        }
        if let Some(encryption) = &wanted.encryption_configuration {
            if wanted.system_tables.mode == SystemTablesMode::None {
                return invalid("EncryptionConfiguration is valid only when Mode is ALL");
            }
            keys.extend(encryption.kms_key_arn.clone());
        }
    }
    if keys.len() > 1 {
        return invalid("all platforms must use the same KmsKeyArn");
    }
    Ok(keys.pop_first())
}

/// Tables are PROVISIONING in the answer that enables them, and ACTIVE in the next read.
fn summary(
    tables: &SystemTables,
    platform: SystemTablesPlatform,
    just_enabled: &[SystemTablesPlatform],
) -> SystemTablesConfigurationSummary {
    let is_enabled = tables.is_enabled(platform);
    let mode = if is_enabled {
        SystemTablesMode::All
    } else {
        SystemTablesMode::None
    };
    let status = if !is_enabled {
        SystemTableStatus::Disabled
    } else if just_enabled.contains(&platform) {
        SystemTableStatus::Provisioning
    } else {
        SystemTableStatus::Active
    };
    let encryption = tables
        .kms_key(platform)
        .map(|key| SystemTablesEncryptionConfiguration {
            kms_key_arn: Some(key.to_owned()),
        });
    let table = |&table_type| SystemTable {
        table_type,
        status,
        status_reason: None,
    };
    SystemTablesConfigurationSummary {
        platform,
        system_tables: SystemTablesSelection { mode },
        encryption_configuration: encryption,
        tables: SystemTableType::ALL.iter().map(table).collect(),
    }
}
