//! Links to application user interfaces, on the cluster and persistent. They lead nowhere.

use serde_json::json;

use super::{Answer, Call};
use crate::{clock::Watch, id::looks_like_id, rules::*, tags::Tags, wire::*};

fn find(call: &mut Call, id: &str) -> Answer<(usize, usize)> {
    let place = call
        .region
        .attachments
        .get(id)
        .copied()
        .filter(|_| id.starts_with("p-"));
    let (at, ui) = place
        .filter(|&(at, ui)| ui < call.cluster(at).uis.len())
        .ok_or_else(|| UI_UNKNOWN.refuse_with([&id]))?;
    call.admit(at)?;
    call.look(at, Watch::Ui(ui));
    Ok((at, ui))
}

/// The token is a JWT that lasts twelve hours.
fn url(call: &mut Call, id: &str, page: &str) -> String {
    let encode = |part: serde_json::Value| {
        aws_smithy_types::base64::encode(part.to_string())
            .replace('+', "-")
            .replace('/', "_")
            .replace('=', "")
    };
    let issued = call.now.millis() / 1000;
    let (header, claims) = (
        json!({"alg": "HS256", "typ": "JWT"}),
        json!({"sub": id, "iat": issued, "exp": issued + 43_200}),
    );
    let token = format!(
        "{}.{}.{}",
        encode(header),
        encode(claims),
        call.region.ids.text("", 43)
    );
    format!(
        "https://{}.emrappui-prod.{}.invalid/{page}/?authToken={token}",
        id.to_lowercase(),
        call.region.scope.region
    )
}

pub(super) fn create(
    call: &mut Call,
    input: CreatePersistentAppUIInput,
) -> Answer<CreatePersistentAppUIOutput> {
    let arn = &input.target_resource_arn;
    let ["arn", _, _, _, _, resource] = arn.splitn(6, ':').collect::<Vec<_>>()[..] else {
        return Err(UI_TARGET_MALFORMED.refuse_with([arn]));
    };
    let at = call.find(
        resource
            .strip_prefix("cluster/")
            .ok_or_else(|| UI_TARGET_NOT_A_CLUSTER.refuse())?,
    )?;
    CLUSTER_UNKNOWN_TO_UI.refuse_if(call.cluster(at).arn().as_ref() != Some(arn))?;
    let tags = Tags::new(items(&input.tags))?;

    let id = call.region.ids.text("p-", 13);
    let described = PersistentAppUI {
        persistent_app_ui_id: Some(id.clone()),
        persistent_app_ui_type_list: Some(vec![
            PersistentAppUIType::ALL[input.profiler_type.unwrap_or(ProfilerType::Shs) as usize],
        ]),
        author_id: Some(call.region.scope.caller_arn()),
        tags: Some(tags.view()),
        ..Default::default()
    };
    let ui = call.change(at, |cluster, env| cluster.create_ui(described, env));
    call.region.attachments.insert(id.clone(), (at, ui));
    let runtime_roles = super::security::has_runtime_identities(call, at);
    Ok(CreatePersistentAppUIOutput {
        persistent_app_ui_id: Some(id),
        runtime_role_enabled_cluster: Some(runtime_roles),
    })
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribePersistentAppUIInput,
) -> Answer<DescribePersistentAppUIOutput> {
    let (at, ui) = find(call, &input.persistent_app_ui_id)?;
    Ok(DescribePersistentAppUIOutput {
        persistent_app_ui: Some(call.cluster(at).uis[ui].view()),
    })
}

pub(super) fn persistent_url(
    call: &mut Call,
    input: GetPersistentAppUIPresignedURLInput,
) -> Answer<GetPersistentAppUIPresignedURLOutput> {
    let (id, kind) = (
        &input.persistent_app_ui_id,
        input
            .persistent_app_ui_type
            .ok_or_else(|| UI_TYPE_MISSING.refuse())?,
    );
    UI_ID_MALFORMED.refuse_if(!looks_like_id("p-", id))?;
    let (at, ui) = find(call, id)?;
    let ready = call.cluster(at).uis[ui].attached.is_some();
    let presigned_url = ready.then(|| url(call, id, &kind.name().to_lowercase()));
    Ok(GetPersistentAppUIPresignedURLOutput {
        presigned_url_ready: Some(ready),
        presigned_url,
    })
}

pub(super) fn on_cluster_url(
    call: &mut Call,
    input: GetOnClusterAppUIPresignedURLInput,
) -> Answer<GetOnClusterAppUIPresignedURLOutput> {
    call.find(&input.cluster_id)?;
    let page = input
        .on_cluster_app_ui_type
        .filter(|&it| it != OnClusterAppUIType::SparkHistoryServer)
        .map_or("shs", Named::name);
    let presigned_url =
        (input.dry_run != Some(true)).then(|| url(call, &input.cluster_id, &page.to_lowercase()));
    Ok(GetOnClusterAppUIPresignedURLOutput {
        presigned_url_ready: Some(true),
        presigned_url,
    })
}
