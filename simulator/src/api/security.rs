//! Security configurations, and the credentials that they make possible.

use serde_json::Value;

use super::{Answer, Call, Done};
use crate::{api::page::*, id::digest, rules::*, time::Time, wire::*};

pub(super) struct SecurityConfiguration {
    /// Byte for byte.
    text: String,
    created: Time,
    runtime_identities: bool,
    encrypts_in_transit: bool,
}

fn parse(text: String, created: Time) -> Answer<SecurityConfiguration> {
    let document = serde_json::from_str(&text).ok().filter(Value::is_object);
    let document = document.ok_or_else(|| SECURITY_CONFIGURATION_MALFORMED.refuse())?;
    let s3 = &document["EncryptionConfiguration"]["AtRestEncryptionConfiguration"]["S3EncryptionConfiguration"];
    for bucket in s3["Overrides"].as_array().into_iter().flatten().chain([s3]) {
        if let Some(mode) = bucket["EncryptionMode"].as_str() {
            if !["SSE-S3", "SSE-KMS", "CSE-KMS", "CSE-Custom"].contains(&mode) {
                return Err(SECURITY_CONFIGURATION_MODE.refuse_with([&mode]));
            }
            SECURITY_CONFIGURATION_KEY.refuse_if(
                mode.ends_with("KMS") && bucket["AwsKmsKey"].as_str().is_none_or(str::is_empty),
            )?;
        }
    }
    let is_on = |pointer| document.pointer(pointer) == Some(&Value::Bool(true));
    Ok(SecurityConfiguration {
        runtime_identities: is_on(
            "/AuthorizationConfiguration/IAMConfiguration/EnableApplicationScopedIAMRole",
        ) || is_on(
            "/AuthenticationConfiguration/IdentityCenterConfiguration/EnableIdentityCenter",
        ),
        encrypts_in_transit: is_on("/EncryptionConfiguration/EnableInTransitEncryption"),
        text,
        created,
    })
}

fn find<'a>(call: &'a Call, name: &str) -> Answer<&'a SecurityConfiguration> {
    call.region
        .settings
        .security_configurations
        .get(name)
        .ok_or_else(|| SECURITY_CONFIGURATION_UNKNOWN.refuse_with([&name]))
}

fn of_cluster<'a>(call: &'a Call, at: usize) -> Option<&'a SecurityConfiguration> {
    find(
        call,
        non_empty(&call.cluster(at).launch.described.security_configuration)?,
    )
    .ok()
}

pub(super) fn has_runtime_identities(call: &Call, at: usize) -> bool {
    of_cluster(call, at).is_some_and(|it| it.runtime_identities)
}

pub(super) fn create(
    call: &mut Call,
    input: CreateSecurityConfigurationInput,
) -> Answer<CreateSecurityConfigurationOutput> {
    let new = parse(input.security_configuration, call.now)?;
    if find(call, &input.name).is_ok_and(|old| old.text != new.text) {
        return Err(SECURITY_CONFIGURATION_EXISTS.refuse_with([&input.name]));
    }
    let kept = call
        .region
        .settings
        .security_configurations
        .entry(input.name.clone())
        .or_insert(new);
    Ok(CreateSecurityConfigurationOutput {
        name: input.name,
        creation_date_time: kept.created,
    })
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeSecurityConfigurationInput,
) -> Answer<DescribeSecurityConfigurationOutput> {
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
) -> Answer<ListSecurityConfigurationsOutput> {
    let all = call
        .region
        .settings
        .security_configurations
        .iter()
        .map(|(name, it)| {
            (
                name.clone(),
                SecurityConfigurationSummary {
                    name: Some(name.clone()),
                    creation_date_time: Some(it.created),
                },
            )
        });
    let Page {
        items: page,
        marker,
    } = call
        .pager("", input.marker.as_deref(), DEFAULT_PAGE_SIZE)?
        .ascending(all);
    Ok(ListSecurityConfigurationsOutput {
        security_configurations: Some(page),
        marker,
    })
}

pub(super) fn delete(call: &mut Call, input: DeleteSecurityConfigurationInput) -> Answer<Done> {
    find(call, &input.name)?;
    let mut live = call
        .region
        .slots
        .iter()
        .map(|slot| &slot.cluster)
        .filter(|cluster| !cluster.state().has_ended());
    let in_use = live.any(|cluster| {
        cluster.launch.described.security_configuration.as_ref() == Some(&input.name)
    });
    if in_use {
        return Err(SECURITY_CONFIGURATION_IN_USE.refuse_with([&input.name]));
    }
    call.region
        .settings
        .security_configurations
        .remove(&input.name);
    Ok(Done {})
}

pub(super) fn session_credentials(
    call: &mut Call,
    input: GetClusterSessionCredentialsInput,
) -> Answer<GetClusterSessionCredentialsOutput> {
    let at = call.find(&input.cluster_id)?;
    CREDENTIALS_NEED_RUNTIME_ROLES.refuse_if(!has_runtime_identities(call, at))?;
    CREDENTIALS_NEED_ENCRYPTION
        .refuse_if(!of_cluster(call, at).is_some_and(|it| it.encrypts_in_transit))?;
    let user = digest(&[
        input.cluster_id.as_bytes(),
        input.execution_role_arn.unwrap_or_default().as_bytes(),
    ]);
    let pair = UsernamePassword {
        username: Some(format!("u_{user:016x}")),
        password: Some(call.region.ids.text("", 32)),
    };
    Ok(GetClusterSessionCredentialsOutput {
        credentials: Some(Credentials {
            username_password: Some(pair),
        }),
        expires_at: Some(call.now + std::time::Duration::from_secs(3600)),
    })
}
