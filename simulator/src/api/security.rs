//! Security configurations, and the credentials that they make possible.

use std::time::Duration;

use super::{ApiResult, Call, Done, page::DEFAULT_PAGE_SIZE};
use crate::{
    cluster::index::ClusterIndex, id::digest, region::SecurityConfiguration, rules, wire::*,
};

const CREDENTIALS_LIFETIME: Duration = Duration::from_secs(3600);

fn find<'a>(call: &'a Call, name: &str) -> ApiResult<&'a SecurityConfiguration> {
    let found = call.region.security_configurations.get(name);
    found.ok_or_else(|| rules::SECURITY_CONFIGURATION_UNKNOWN.refusal_with([&name]))
}

/// Returns the configuration that a cluster was launched with, if it had one that still exists.
pub(super) fn of_cluster<'a>(
    call: &'a Call,
    index: ClusterIndex,
) -> Option<&'a SecurityConfiguration> {
    let name = non_empty(&call.cluster(index).launch.security_configuration)?;
    call.region.security_configurations.get(name)
}

/// Creating the same document under the same name twice is no error.
pub(super) fn create(
    call: &mut Call,
    input: CreateSecurityConfigurationInput,
) -> ApiResult<CreateSecurityConfigurationOutput> {
    let new = SecurityConfiguration::parse(input.security_configuration, call.now)?;
    let configurations = &mut call.region.security_configurations;
    if configurations
        .get(&input.name)
        .is_some_and(|old| old.text != new.text)
    {
        return Err(rules::SECURITY_CONFIGURATION_EXISTS.refusal_with([&input.name]));
    }
    let kept = configurations.entry(input.name.clone()).or_insert(new);
    Ok(CreateSecurityConfigurationOutput {
        name: input.name,
        creation_date_time: kept.created,
    })
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeSecurityConfigurationInput,
) -> ApiResult<DescribeSecurityConfigurationOutput> {
    let found = find(call, &input.name)?;
    Ok(DescribeSecurityConfigurationOutput {
        name: Some(input.name),
        security_configuration: Some(found.text.clone()),
        creation_date_time: Some(found.created),
    })
}

pub(super) fn list(
    call: &mut Call,
    input: ListSecurityConfigurationsInput,
) -> ApiResult<ListSecurityConfigurationsOutput> {
    let pager = call.pager("", &input.marker, DEFAULT_PAGE_SIZE)?;
    let by_name = call
        .region
        .security_configurations
        .iter()
        .map(|(name, configuration)| {
            let summary = SecurityConfigurationSummary {
                name: Some(name.clone()),
                creation_date_time: Some(configuration.created),
            };
            (name.clone(), summary)
        });
    let page = pager.ascending(by_name);
    Ok(ListSecurityConfigurationsOutput {
        security_configurations: Some(page.items),
        marker: page.marker,
    })
}

pub(super) fn delete(call: &mut Call, input: DeleteSecurityConfigurationInput) -> ApiResult<Done> {
    find(call, &input.name)?;
    let is_in_use = call.region.clusters.iter().any(|cluster| {
        !cluster.state().has_ended()
            && cluster.launch.security_configuration.as_ref() == Some(&input.name)
    });
    if is_in_use {
        call.world
            .enforce(&rules::SECURITY_CONFIGURATION_IN_USE, [&input.name])?;
    }
    call.region.security_configurations.remove(&input.name);
    Ok(Done {})
}

pub(super) fn session_credentials(
    call: &mut Call,
    input: GetClusterSessionCredentialsInput,
) -> ApiResult<GetClusterSessionCredentialsOutput> {
    let index = call.find_cluster(&input.cluster_id)?;
    let Some(security) = of_cluster(call, index) else {
        return Err(rules::CREDENTIALS_NEED_RUNTIME_ROLES.refusal());
    };
    if !security.is_from_world {
        rules::CREDENTIALS_NEED_RUNTIME_ROLES.refuse_if(!security.has_runtime_identities)?;
        call.world.refuse_if(
            &rules::CREDENTIALS_NEED_ENCRYPTION,
            !security.encrypts_in_transit,
        )?;
    }

    // One role on one cluster is always the same user.
    let role = input.execution_role_arn.unwrap_or_default();
    let user = digest(&[input.cluster_id.as_bytes(), role.as_bytes()]);
    let login = UsernamePassword {
        username: Some(format!("u_{user:016x}")),
        password: Some(call.region.ids.text("", 32)),
    };
    Ok(GetClusterSessionCredentialsOutput {
        credentials: Some(Credentials {
            username_password: Some(login),
        }),
        expires_at: Some(call.now + CREDENTIALS_LIFETIME),
    })
}
