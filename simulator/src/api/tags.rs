//! Tagging a cluster, a Studio or a session.

use super::{Answer, Call, Done, sessions};
use crate::{rules::*, tags::Tags, wire::*};

fn retag(
    call: &mut Call,
    id: &str,
    cluster: &Option<String>,
    change: impl FnOnce(&Tags) -> Answer<Tags>,
) -> Answer<Done> {
    if id.starts_with("es-") {
        let studio = call.region.studios.get(id)?;
        studio.tags = change(&studio.tags)?;
    } else if let Some(cluster) = non_empty(cluster).filter(|_| id.starts_with("is-")) {
        let (at, session) = sessions::find(call, cluster, id)?;
        let tags = change(&call.cluster(at).sessions[session].tags)?;
        call.change(at, |cluster, _| cluster.sessions[session].tags = tags);
    } else {
        let at = call.find(id)?;
        let tags = change(&call.cluster(at).settings.tags)?;
        call.change(at, |cluster, _| cluster.settings.tags = tags);
    }
    Ok(Done {})
}

pub(super) fn add(call: &mut Call, input: AddTagsInput) -> Answer<Done> {
    retag(call, &input.resource_id, &input.cluster_id, |tags| {
        TAGS_EMPTY.refuse_if(input.tags.is_empty())?;
        tags.with(&input.tags)
    })
}

pub(super) fn remove(call: &mut Call, input: RemoveTagsInput) -> Answer<Done> {
    retag(call, &input.resource_id, &input.cluster_id, |tags| {
        Ok(tags.without(&input.tag_keys))
    })
}
