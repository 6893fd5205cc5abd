//! A Studio's session mappings. Every user and group exists: a name has one id, and an id keeps its
//! first type.

use super::{Answer, Call, Done};
use crate::{api::page::*, id::IdGenerator, rules::*, wire::*};

#[derive(Clone)]
pub(super) struct Identity {
    id: String,
    name: String,
    kind: IdentityType,
}

/// Finds the Studio, then the identity, and then the place of its mapping if it has one.
fn resolve(
    call: &mut Call,
    studio: &str,
    kind: IdentityType,
    id: &Option<String>,
    name: &Option<String>,
) -> Answer<(Identity, Option<usize>)> {
    call.region.studios.get(studio)?;
    let known = &call.region.studios.identities;
    let identity = match (non_empty(id), non_empty(name)) {
        (Some(id), None) => known.get(id).cloned().unwrap_or_else(|| Identity {
            id: id.to_owned(),
            name: format!("{}-{id}", kind.name().to_lowercase()),
            kind,
        }),
        (None, Some(name)) => known
            .values()
            .find(|it| it.kind == kind && it.name == name)
            .cloned()
            .unwrap_or_else(|| Identity {
                id: IdGenerator::new(call.seed, &[kind.name(), name]).uuid(),
                name: name.to_owned(),
                kind,
            }),
        _ => return Err(MAPPING_IDENTITY_AMBIGUOUS.refuse()),
    };
    MAPPING_IDENTITY_INVALID.refuse_if(identity.kind != kind)?;
    let place = call
        .region
        .studios
        .get(studio)?
        .mappings
        .iter()
        .position(|(_, it)| it.identity_id.as_ref() == Some(&identity.id));
    Ok((identity, place))
}

fn mapped((_, place): (Identity, Option<usize>)) -> Answer<usize> {
    place.ok_or_else(|| MAPPING_UNKNOWN.refuse())
}

fn check_policy(arn: &str) -> Answer<()> {
    let parts: Vec<&str> = arn.splitn(6, ':').collect();
    MAPPING_POLICY_MALFORMED.refuse_if(
        !matches!(parts[..], ["arn", _, "iam", _, _, resource] if resource.starts_with("policy/")),
    )
}

pub(super) fn create(call: &mut Call, input: CreateStudioSessionMappingInput) -> Answer<Done> {
    let (identity, place) = resolve(
        call,
        &input.studio_id,
        input.identity_type,
        &input.identity_id,
        &input.identity_name,
    )?;
    let studios = &mut call.region.studios;
    MAPPING_NEEDS_SSO
        .refuse_if(studios.get(&input.studio_id)?.described.auth_mode != Some(AuthMode::Sso))?;
    check_policy(&input.session_policy_arn)?;
    MAPPING_EXISTS.refuse_if(place.is_some())?;
    let detail = SessionMappingDetail {
        studio_id: Some(input.studio_id.clone()),
        identity_id: Some(identity.id.clone()),
        identity_name: Some(identity.name.clone()),
        identity_type: Some(identity.kind),
        session_policy_arn: Some(input.session_policy_arn),
        creation_time: Some(call.now),
        last_modified_time: Some(call.now),
    };
    let serial = studios.next_serial();
    studios.identities.insert(identity.id.clone(), identity);
    studios
        .get(&input.studio_id)?
        .mappings
        .push((serial, detail));
    Ok(Done {})
}

pub(super) fn get(
    call: &mut Call,
    input: GetStudioSessionMappingInput,
) -> Answer<GetStudioSessionMappingOutput> {
    let at = mapped(resolve(
        call,
        &input.studio_id,
        input.identity_type,
        &input.identity_id,
        &input.identity_name,
    )?)?;
    Ok(GetStudioSessionMappingOutput {
        session_mapping: Some(
            call.region.studios.get(&input.studio_id)?.mappings[at]
                .1
                .clone(),
        ),
    })
}

pub(super) fn update(call: &mut Call, input: UpdateStudioSessionMappingInput) -> Answer<Done> {
    let at = mapped(resolve(
        call,
        &input.studio_id,
        input.identity_type,
        &input.identity_id,
        &input.identity_name,
    )?)?;
    check_policy(&input.session_policy_arn)?;
    let (_, mapping) = &mut call.region.studios.get(&input.studio_id)?.mappings[at];
    (mapping.session_policy_arn, mapping.last_modified_time) =
        (Some(input.session_policy_arn), Some(call.now));
    Ok(Done {})
}

pub(super) fn delete(call: &mut Call, input: DeleteStudioSessionMappingInput) -> Answer<Done> {
    let at = mapped(resolve(
        call,
        &input.studio_id,
        input.identity_type,
        &input.identity_id,
        &input.identity_name,
    )?)?;
    call.region
        .studios
        .get(&input.studio_id)?
        .mappings
        .remove(at);
    Ok(Done {})
}

pub(super) fn list(
    call: &mut Call,
    input: ListStudioSessionMappingsInput,
) -> Answer<ListStudioSessionMappingsOutput> {
    let studio = non_empty(&input.studio_id)
        .map(|id| call.region.studios.get(id).map(|it| it.serial))
        .transpose()?;
    let studios = call
        .region
        .studios
        .all
        .iter()
        .filter(|it| studio.is_none_or(|serial| serial == it.serial));
    let mut found: Vec<_> = studios
        .flat_map(|it| &it.mappings)
        .map(|(serial, it)| (*serial, it))
        .collect();
    found
        .retain(|(_, it)| input.identity_type.is_none() || it.identity_type == input.identity_type);
    found.sort_unstable_by_key(|(serial, _)| *serial);
    let Page {
        items: page,
        marker,
    } = call
        .pager("", input.marker.as_deref(), DEFAULT_PAGE_SIZE)?
        .ascending(found.into_iter());
    let summary = |mapping: &SessionMappingDetail| {
        let SessionMappingDetail {
            studio_id,
            identity_id,
            identity_name,
            identity_type,
            session_policy_arn,
            creation_time,
            ..
        } = mapping.clone();
        SessionMappingSummary {
            studio_id,
            identity_id,
            identity_name,
            identity_type,
            session_policy_arn,
            creation_time,
        }
    };
    Ok(ListStudioSessionMappingsOutput {
        session_mappings: Some(page.into_iter().map(summary).collect()),
        marker,
    })
}
