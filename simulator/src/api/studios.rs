//! Studios.

use super::{ApiResult, Call, Done, page::DEFAULT_PAGE_SIZE};
use crate::{
    cluster::tags::Tags,
    iam::{Actor, Resource, service_names},
    id::Scope,
    region::{Studio, StudioDefinition},
    rules,
    wire::{self, *},
    world::facts::Subject,
};

const MAX_SUBNETS: usize = 5;

/// Checks the service role of a Studio or of a notebook execution.
pub(super) fn check_service_role(call: &Call, role: &str) -> ApiResult<()> {
    let (surroundings, scope) = (call.surroundings(), &call.region.scope);
    let refused = || {
        let arn = scope.iam_arn("role", role);
        call.world.enforce(&rules::EDITOR_ROLE_UNKNOWN, [&arn])
    };
    if !surroundings.has(Subject::Role, role) {
        return refused();
    }
    let emr = surroundings.judge(Actor::Service(service_names::EMR), scope, call.now);
    let trusted = emr.check_may_assume(surroundings.role(role), Resource::Unknown, None);
    trusted.or_else(|why| refused().map_err(|refusal| refusal.because(why)))
}

fn check_subnets(call: &Call, subnets: &[String]) -> ApiResult<()> {
    let is_count_wrong = subnets.is_empty() || subnets.len() > MAX_SUBNETS;
    call.world
        .refuse_if(&rules::STUDIO_SUBNET_COUNT, is_count_wrong)?;
    for id in subnets {
        if !call.surroundings().has_subnet(id, call.region_name()) {
            call.world
                .enforce(&rules::STUDIO_NETWORK_UNKNOWN, [&"SubnetIds"])?;
        }
    }
    Ok(())
}

fn check_security_group(call: &Call, member: &str, id: &str) -> ApiResult<()> {
    if !call.surroundings().has(Subject::SecurityGroup, id) {
        call.world
            .enforce(&rules::STUDIO_NETWORK_UNKNOWN, [&member])?;
    }
    Ok(())
}

pub(super) fn create(call: &mut Call, input: CreateStudioInput) -> ApiResult<CreateStudioOutput> {
    let lacks_user_role = non_empty(&input.user_role).is_none();
    call.world.refuse_if(
        &rules::STUDIO_USER_ROLE_MISSING,
        input.auth_mode == AuthMode::Sso && lacks_user_role,
    )?;
    call.world.refuse_if(
        &rules::STUDIO_USER_ROLE_UNWANTED,
        input.auth_mode == AuthMode::Iam && !lacks_user_role,
    )?;
    check_service_role(call, &input.service_role)?;
    check_subnets(call, &input.subnet_ids)?;
    check_security_group(
        call,
        "WorkspaceSecurityGroupId",
        &input.workspace_security_group_id,
    )?;
    check_security_group(
        call,
        "EngineSecurityGroupId",
        &input.engine_security_group_id,
    )?;
    let definition = StudioDefinition {
        tags: Tags::new(items(&input.tags), call.world)?,
        name: input.name,
        description: input.description,
        auth_mode: input.auth_mode,
        vpc: input.vpc_id,
        subnets: input.subnet_ids,
        service_role: input.service_role,
        user_role: input.user_role,
        workspace_security_group: input.workspace_security_group_id,
        engine_security_group: input.engine_security_group_id,
        default_s3_location: input.default_s3_location,
        encryption_key: input.encryption_key_arn,
        idp_auth_url: input.idp_auth_url,
        idp_relay_state_parameter: input.idp_relay_state_parameter_name,
        idc_instance: input.idc_instance_arn,
        idc_user_assignment: input.idc_user_assignment,
        propagates_trusted_identity: input.trusted_identity_propagation_enabled,
    };

    let id = call.region.ids.text("es-", 25);
    call.region.studios.add(id.clone(), definition, call.now);
    Ok(CreateStudioOutput {
        url: Some(url(&id, &call.region.scope)),
        studio_id: Some(id),
    })
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeStudioInput,
) -> ApiResult<DescribeStudioOutput> {
    let studio = call.region.studios.get(&input.studio_id)?;
    Ok(DescribeStudioOutput {
        studio: Some(view(studio, &call.region.scope)),
    })
}

pub(super) fn list(call: &mut Call, input: ListStudiosInput) -> ApiResult<ListStudiosOutput> {
    let pager = call.pager("", &input.marker, DEFAULT_PAGE_SIZE)?;
    let newest_first = call.region.studios.all().iter().rev();
    let page = pager.descending(newest_first.map(|studio| (studio.serial, studio)));
    let summaries = page
        .items
        .iter()
        .map(|studio| summary(studio, &call.region.scope));
    Ok(ListStudiosOutput {
        studios: Some(summaries.collect()),
        marker: page.marker,
    })
}

pub(super) fn update(call: &mut Call, input: UpdateStudioInput) -> ApiResult<Done> {
    let old_subnets = &call
        .region
        .studios
        .get(&input.studio_id)?
        .definition
        .subnets;
    if let Some(subnets) = &input.subnet_ids {
        check_subnets(call, subnets)?;
        if let Some(dropped) = old_subnets.iter().find(|id| !subnets.contains(id)) {
            call.world
                .enforce(&rules::STUDIO_SUBNET_DROPPED, [dropped])?;
        }
    }

    let studio = &mut call.region.studios.get_mut(&input.studio_id)?.definition;
    if let Some(subnets) = input.subnet_ids {
        studio.subnets = subnets;
    }
    if let Some(name) = input.name {
        studio.name = name;
    }
    if let Some(location) = input.default_s3_location {
        studio.default_s3_location = location;
    }
    if input.description.is_some() {
        studio.description = input.description;
    }
    if input.encryption_key_arn.is_some() {
        studio.encryption_key = input.encryption_key_arn;
    }
    Ok(Done {})
}

pub(super) fn delete(call: &mut Call, input: DeleteStudioInput) -> ApiResult<Done> {
    call.region.studios.remove(&input.studio_id)?;
    Ok(Done {})
}

fn url(studio_id: &str, scope: &Scope) -> String {
    format!(
        "https://{studio_id}.emrstudio-prod.{}.invalid",
        scope.region
    )
}

fn view(studio: &Studio, scope: &Scope) -> wire::Studio {
    let definition = &studio.definition;
    wire::Studio {
        studio_id: Some(studio.id.clone()),
        studio_arn: Some(scope.arn(format_args!("studio/{}", studio.id))),
        url: Some(url(&studio.id, scope)),
        creation_time: Some(studio.created),
        name: Some(definition.name.clone()),
        description: definition.description.clone(),
        auth_mode: Some(definition.auth_mode),
        vpc_id: Some(definition.vpc.clone()),
        subnet_ids: Some(definition.subnets.clone()),
        service_role: Some(definition.service_role.clone()),
        user_role: definition.user_role.clone(),
        workspace_security_group_id: Some(definition.workspace_security_group.clone()),
        engine_security_group_id: Some(definition.engine_security_group.clone()),
        default_s3_location: Some(definition.default_s3_location.clone()),
        encryption_key_arn: definition.encryption_key.clone(),
        idp_auth_url: definition.idp_auth_url.clone(),
        idp_relay_state_parameter_name: definition.idp_relay_state_parameter.clone(),
        idc_instance_arn: definition.idc_instance.clone(),
        idc_user_assignment: definition.idc_user_assignment,
        trusted_identity_propagation_enabled: definition.propagates_trusted_identity,
        tags: Some(definition.tags.view()),
    }
}

fn summary(studio: &Studio, scope: &Scope) -> StudioSummary {
    let full = view(studio, scope);
    StudioSummary {
        studio_id: full.studio_id,
        name: full.name,
        vpc_id: full.vpc_id,
        description: full.description,
        url: full.url,
        auth_mode: full.auth_mode,
        creation_time: full.creation_time,
    }
}
