//! A Studio's session mappings.

use super::{ApiResult, Call, Done, page::DEFAULT_PAGE_SIZE};
use crate::{
    region::{Identity, SessionMapping},
    rules,
    wire::*,
    world::World,
};

/// Returns the identity that a request gives by id or by name. An unknown Studio is refused first.
fn identity(
    call: &Call,
    studio_id: &str,
    kind: IdentityType,
    id: &Option<String>,
    name: &Option<String>,
) -> ApiResult<Identity> {
    let studios = &call.region.studios;
    studios.get(studio_id)?;
    match (non_empty(id), non_empty(name)) {
        (Some(id), None) => studios.identity_by_id(kind, id),
        (None, Some(name)) => Ok(studios.identity_by_name(kind, name, call.seed)),
        _ => Err(rules::MAPPING_IDENTITY_AMBIGUOUS.refusal()),
    }
}

fn check_policy_arn(arn: &str, world: &World) -> ApiResult<()> {
    let parts: Vec<&str> = arn.splitn(6, ':').collect();
    match parts[..] {
        ["arn", _, "iam", _, _, resource] if resource.starts_with("policy/") => Ok(()),
        _ => world.enforce(&rules::MAPPING_POLICY_MALFORMED, []),
    }
}

pub(super) fn create(call: &mut Call, input: CreateStudioSessionMappingInput) -> ApiResult<Done> {
    let identity = identity(
        call,
        &input.studio_id,
        input.identity_type,
        &input.identity_id,
        &input.identity_name,
    )?;
    let auth_mode = call
        .region
        .studios
        .get(&input.studio_id)?
        .definition
        .auth_mode;
    call.world
        .refuse_if(&rules::MAPPING_NEEDS_SSO, auth_mode != AuthMode::Sso)?;
    check_policy_arn(&input.session_policy_arn, call.world)?;
    call.region.studios.add_mapping(
        &input.studio_id,
        identity,
        input.session_policy_arn,
        call.now,
    )?;
    Ok(Done {})
}

pub(super) fn get(
    call: &mut Call,
    input: GetStudioSessionMappingInput,
) -> ApiResult<GetStudioSessionMappingOutput> {
    let identity = identity(
        call,
        &input.studio_id,
        input.identity_type,
        &input.identity_id,
        &input.identity_name,
    )?;
    let mapping = call
        .region
        .studios
        .get_mut(&input.studio_id)?
        .mapping_mut(&identity)?;
    let summary = summary(&input.studio_id, mapping);
    let detail = SessionMappingDetail {
        studio_id: summary.studio_id,
        identity_id: summary.identity_id,
        identity_name: summary.identity_name,
        identity_type: summary.identity_type,
        session_policy_arn: summary.session_policy_arn,
        creation_time: summary.creation_time,
        last_modified_time: Some(mapping.modified),
    };
    Ok(GetStudioSessionMappingOutput {
        session_mapping: Some(detail),
    })
}

pub(super) fn update(call: &mut Call, input: UpdateStudioSessionMappingInput) -> ApiResult<Done> {
    let identity = identity(
        call,
        &input.studio_id,
        input.identity_type,
        &input.identity_id,
        &input.identity_name,
    )?;
    let studio = call.region.studios.get_mut(&input.studio_id)?;
    let mapping = studio.mapping_mut(&identity)?;
    check_policy_arn(&input.session_policy_arn, call.world)?;
    mapping.policy_arn = input.session_policy_arn;
    mapping.modified = call.now;
    Ok(Done {})
}

pub(super) fn delete(call: &mut Call, input: DeleteStudioSessionMappingInput) -> ApiResult<Done> {
    let identity = identity(
        call,
        &input.studio_id,
        input.identity_type,
        &input.identity_id,
        &input.identity_name,
    )?;
    call.region
        .studios
        .get_mut(&input.studio_id)?
        .remove_mapping(&identity)?;
    Ok(Done {})
}

pub(super) fn list(
    call: &mut Call,
    input: ListStudioSessionMappingsInput,
) -> ApiResult<ListStudioSessionMappingsOutput> {
    let studios = match non_empty(&input.studio_id) {
        Some(id) => std::slice::from_ref(call.region.studios.get(id)?),
        None => call.region.studios.all(),
    };
    let pager = call.pager("", &input.marker, DEFAULT_PAGE_SIZE)?;
    let mut by_serial = std::collections::BTreeMap::new();
    for studio in studios {
        for mapping in &studio.mappings {
            if input
                .identity_type
                .is_none_or(|kind| kind == mapping.identity.kind)
            {
                by_serial.insert(mapping.serial, summary(&studio.id, mapping));
            }
        }
    }
    let page = pager.ascending(by_serial.into_iter());
    Ok(ListStudioSessionMappingsOutput {
        session_mappings: Some(page.items),
        marker: page.marker,
    })
}

fn summary(studio_id: &str, mapping: &SessionMapping) -> SessionMappingSummary {
    SessionMappingSummary {
        studio_id: Some(studio_id.to_owned()),
        identity_id: Some(mapping.identity.id.clone()),
        identity_name: Some(mapping.identity.name.clone()),
        identity_type: Some(mapping.identity.kind),
        session_policy_arn: Some(mapping.policy_arn.clone()),
        creation_time: Some(mapping.created),
    }
}
