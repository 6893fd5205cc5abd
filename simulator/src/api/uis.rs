//! Links to application user interfaces, on the cluster and persistent. They lead nowhere.

use aws_smithy_types::base64;
use serde_json::{Value, json};

use super::{ApiResult, Call, security};
use crate::{
    clock::Watch,
    cluster::{
        interactive::{Ui, UiDefinition},
        tags::Tags,
    },
    id::looks_like_id,
    region::Location,
    rules,
    wire::*,
};

const TOKEN_LIFETIME_SECONDS: i64 = 12 * 3600;

/// Finds a UI for a read, which may move time until the UI is attached.
fn read_ui<'a>(call: &'a mut Call, id: &str) -> ApiResult<&'a Ui> {
    let location = match call.region.uis.get(id) {
        // A stale read may not see a UI that has only just been made.
        Some(&found) if call.cluster(found.cluster).uis.get(found.index).is_some() => found,
        _ => return Err(rules::UI_UNKNOWN.refusal_with([&id])),
    };
    call.admit(location.cluster)?;
    call.advance_for_poll(location.cluster, Watch::Ui(location.index));
    Ok(&call.cluster(location.cluster).uis[location.index])
}

pub(super) fn create(
    call: &mut Call,
    input: CreatePersistentAppUIInput,
) -> ApiResult<CreatePersistentAppUIOutput> {
    let arn = &input.target_resource_arn;
    let cluster = call.find_cluster(cluster_id_in(arn)?)?;
    rules::CLUSTER_UNKNOWN_TO_UI.refuse_if(call.cluster(cluster).launch.arn != *arn)?;
    let tags = Tags::new(items(&input.tags), call.world)?;
    let kind = match input.profiler_type {
        None | Some(ProfilerType::Shs) => PersistentAppUIType::Shs,
        Some(ProfilerType::Tezui) => PersistentAppUIType::Tez,
        Some(ProfilerType::Yts) => PersistentAppUIType::Yts,
    };

    let id = call.region.ids.text("p-", 13);
    let definition = UiDefinition {
        id: id.clone(),
        kind,
        author: call.caller.arn(call.region_name()),
        tags,
    };
    let index = call.write(cluster, |cluster, context| {
        cluster.create_ui(definition, context)
    });
    call.region
        .uis
        .insert(id.clone(), Location { cluster, index });
    let has_runtime_roles =
        security::of_cluster(call, cluster).is_some_and(|security| security.has_runtime_identities);
    Ok(CreatePersistentAppUIOutput {
        persistent_app_ui_id: Some(id),
        runtime_role_enabled_cluster: Some(has_runtime_roles),
    })
}

fn cluster_id_in(arn: &str) -> ApiResult<&str> {
    let parts: Vec<&str> = arn.splitn(6, ':').collect();
    let ["arn", _, _, _, _, resource] = parts[..] else {
        return Err(rules::UI_TARGET_MALFORMED.refusal_with([&arn]));
    };
    resource
        .strip_prefix("cluster/")
        .ok_or_else(|| rules::UI_TARGET_NOT_A_CLUSTER.refusal())
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribePersistentAppUIInput,
) -> ApiResult<DescribePersistentAppUIOutput> {
    let ui = read_ui(call, &input.persistent_app_ui_id)?;
    Ok(DescribePersistentAppUIOutput {
        persistent_app_ui: Some(ui.view()),
    })
}

pub(super) fn persistent_url(
    call: &mut Call,
    input: GetPersistentAppUIPresignedURLInput,
) -> ApiResult<GetPersistentAppUIPresignedURLOutput> {
    let id = &input.persistent_app_ui_id;
    let Some(kind) = input.persistent_app_ui_type else {
        return Err(rules::UI_TYPE_MISSING.refusal());
    };
    rules::UI_ID_MALFORMED.refuse_if(!looks_like_id("p-", id))?;
    let is_ready = read_ui(call, id)?.is_attached();
    let mut output = GetPersistentAppUIPresignedURLOutput {
        presigned_url_ready: Some(is_ready),
        presigned_url: None,
    };
    if is_ready {
        output.presigned_url = Some(presigned_url(call, id, kind.name()));
    }
    Ok(output)
}

pub(super) fn on_cluster_url(
    call: &mut Call,
    input: GetOnClusterAppUIPresignedURLInput,
) -> ApiResult<GetOnClusterAppUIPresignedURLOutput> {
    call.find_cluster(&input.cluster_id)?;
    let page = match input.on_cluster_app_ui_type {
        None | Some(OnClusterAppUIType::SparkHistoryServer) => "shs",
        Some(other) => other.name(),
    };
    let mut output = GetOnClusterAppUIPresignedURLOutput {
        presigned_url_ready: Some(true),
        presigned_url: None,
    };
    if input.dry_run != Some(true) {
        output.presigned_url = Some(presigned_url(call, &input.cluster_id, page));
    }
    Ok(output)
}

/// Makes a link whose token has the form of a JWT. Its signature is random.
fn presigned_url(call: &mut Call, id: &str, page: &str) -> String {
    let issued = call.now.millis() / 1000;
    let header = jwt_part(json!({"alg": "HS256", "typ": "JWT"}));
    let claims =
        jwt_part(json!({"sub": id, "iat": issued, "exp": issued + TOKEN_LIFETIME_SECONDS}));
    let signature = call.region.ids.text("", 43);
    let host = format!(
        "{}.emrappui-prod.{}.invalid",
        id.to_lowercase(),
        call.region_name()
    );
    format!(
        "https://{host}/{}/?authToken={header}.{claims}.{signature}",
        page.to_lowercase()
    )
}

/// Encodes JSON in the URL-safe base 64 of a JWT.
fn jwt_part(json: Value) -> String {
    base64::encode(json.to_string())
        .replace('+', "-")
        .replace('/', "_")
        .replace('=', "")
}
