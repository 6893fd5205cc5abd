//! Tagging a cluster, a Studio or a session.

use super::{ApiResult, Call, Done, sessions::find_session};
use crate::{cluster::tags::Tags, rules, wire::*};

pub(super) fn add(call: &mut Call, input: AddTagsInput) -> ApiResult<Done> {
    let world = call.world;
    retag(call, &input.resource_id, &input.cluster_id, |tags| {
        world.refuse_if(&rules::TAGS_EMPTY, input.tags.is_empty())?;
        tags.with(&input.tags, world)
    })
}

pub(super) fn remove(call: &mut Call, input: RemoveTagsInput) -> ApiResult<Done> {
    retag(call, &input.resource_id, &input.cluster_id, |tags| {
        Ok(tags.without(&input.tag_keys))
    })
}

/// Finds a resource by the prefix of its id, and gives it the tags that `change` returns.
fn retag(
    call: &mut Call,
    id: &str,
    cluster_id: &Option<String>,
    change: impl FnOnce(&Tags) -> ApiResult<Tags>,
) -> ApiResult<Done> {
    if id.starts_with("es-") {
        let studio = &mut call.region.studios.get_mut(id)?.definition;
        studio.tags = change(&studio.tags)?;
    } else if id.starts_with("is-")
        && let Some(cluster_id) = non_empty(cluster_id)
    {
        let session = find_session(call, cluster_id, id)?;
        let tags = change(&call.cluster(session.cluster).sessions[session.index].tags)?;
        call.write(session.cluster, |cluster, _| {
            cluster.sessions[session.index].tags = tags
        });
    } else {
        let index = call.find_cluster(id)?;
        let tags = change(&call.cluster(index).settings.tags)?;
        call.write(index, |cluster, _| cluster.settings.tags = tags);
    }
    Ok(Done {})
}
