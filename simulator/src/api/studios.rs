//! Studios.

use std::collections::BTreeMap;

use super::{Answer, Call, Done, mappings::Identity};
use crate::{
    api::page::*,
    rules::*,
    tags::Tags,
    wire::{self, *},
};

pub(super) struct Studio {
    pub(super) serial: u64,
    pub(super) described: wire::Studio,
    pub(super) tags: Tags,
    /// Each with its place among all Studios and mappings ever made, by which lists are paged.
    pub(super) mappings: Vec<(u64, SessionMappingDetail)>,
}

#[derive(Default)]
pub(crate) struct Studios {
    pub(super) all: Vec<Studio>,
    /// The users and groups that have been mapped, by id.
    pub(super) identities: BTreeMap<String, Identity>,
    made: u64,
}

impl Studios {
    pub(super) fn get(&mut self, id: &str) -> Answer<&mut Studio> {
        self.all
            .iter_mut()
            .find(|it| it.described.studio_id.as_deref() == Some(id))
            .ok_or_else(|| STUDIO_UNKNOWN.refuse())
    }

    pub(super) fn next_serial(&mut self) -> u64 {
        self.made += 1;
        self.made
    }
}

pub(super) fn check_role(call: &Call, role: &str) -> Answer<()> {
    if !call.world.exists.roles.contains(role) {
        Err(EDITOR_ROLE_UNKNOWN.refuse_with([&call.region.scope.iam_arn("role", role)]))
    } else {
        Ok(())
    }
}

fn check_subnets(subnets: &[String]) -> Answer<()> {
    STUDIO_SUBNET_COUNT.refuse_if(!(1..=5).contains(&subnets.len()))
}

pub(super) fn create(call: &mut Call, input: CreateStudioInput) -> Answer<CreateStudioOutput> {
    STUDIO_USER_ROLE_MISSING
        .refuse_if(input.auth_mode == AuthMode::Sso && non_empty(&input.user_role).is_none())?;
    check_role(call, &input.service_role)?;
    check_subnets(&input.subnet_ids)?;
    let tags = Tags::new(items(&input.tags))?;

    let (id, scope) = (call.region.ids.text("es-", 25), &call.region.scope);
    let url = Some(format!(
        "https://{id}.emrstudio-prod.{}.invalid",
        scope.region
    ));
    let described = wire::Studio {
        studio_arn: Some(scope.arn(format_args!("studio/{id}"))),
        studio_id: Some(id.clone()),
        url: url.clone(),
        creation_time: Some(call.now),
        name: Some(input.name),
        description: input.description,
        auth_mode: Some(input.auth_mode),
        vpc_id: Some(input.vpc_id),
        subnet_ids: Some(input.subnet_ids),
        service_role: Some(input.service_role),
        user_role: input.user_role,
        workspace_security_group_id: Some(input.workspace_security_group_id),
        engine_security_group_id: Some(input.engine_security_group_id),
        default_s3_location: Some(input.default_s3_location),
        idp_auth_url: input.idp_auth_url,
        idp_relay_state_parameter_name: input.idp_relay_state_parameter_name,
        idc_instance_arn: input.idc_instance_arn,
        trusted_identity_propagation_enabled: input.trusted_identity_propagation_enabled,
        idc_user_assignment: input.idc_user_assignment,
        encryption_key_arn: input.encryption_key_arn,
        tags: None,
    };
    let serial = call.region.studios.next_serial();
    call.region.studios.all.push(Studio {
        serial,
        described,
        tags,
        mappings: Vec::new(),
    });
    Ok(CreateStudioOutput {
        studio_id: Some(id),
        url,
    })
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeStudioInput,
) -> Answer<DescribeStudioOutput> {
    let studio = call.region.studios.get(&input.studio_id)?;
    Ok(DescribeStudioOutput {
        studio: Some(wire::Studio {
            tags: Some(studio.tags.view()),
            ..studio.described.clone()
        }),
    })
}

pub(super) fn list(call: &mut Call, input: ListStudiosInput) -> Answer<ListStudiosOutput> {
    let pager = call.pager("", input.marker.as_deref(), DEFAULT_PAGE_SIZE)?;
    let Page {
        items: page,
        marker,
    } = pager.descending(
        call.region
            .studios
            .all
            .iter()
            .rev()
            .map(|studio| (studio.serial, studio)),
    );
    let summary = |studio: &Studio| {
        let wire::Studio {
            studio_id,
            name,
            vpc_id,
            description,
            url,
            auth_mode,
            creation_time,
            ..
        } = studio.described.clone();
        StudioSummary {
            studio_id,
            name,
            vpc_id,
            description,
            url,
            auth_mode,
            creation_time,
        }
    };
    Ok(ListStudiosOutput {
        studios: Some(page.into_iter().map(summary).collect()),
        marker,
    })
}

pub(super) fn update(call: &mut Call, input: UpdateStudioInput) -> Answer<Done> {
    let studio = &mut call.region.studios.get(&input.studio_id)?.described;
    input.subnet_ids.as_deref().map_or(Ok(()), check_subnets)?;
    studio.name = input.name.or(studio.name.take());
    studio.description = input.description.or(studio.description.take());
    studio.subnet_ids = input.subnet_ids.or(studio.subnet_ids.take());
    studio.default_s3_location = input
        .default_s3_location
        .or(studio.default_s3_location.take());
    studio.encryption_key_arn = input
        .encryption_key_arn
        .or(studio.encryption_key_arn.take());
    Ok(Done {})
}

pub(super) fn delete(call: &mut Call, input: DeleteStudioInput) -> Answer<Done> {
    let serial = call.region.studios.get(&input.studio_id)?.serial;
    call.region
        .studios
        .all
        .retain(|studio| studio.serial != serial);
    Ok(Done {})
}
