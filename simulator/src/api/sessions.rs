//! Spark Connect sessions.

use super::{Answer, Call, page::*};
use crate::{
    clock::Watch,
    id::{SessionId, looks_like_id},
    rules::*,
    tags::Tags,
    wire::*,
};

pub(super) fn find(call: &mut Call, cluster: &str, id: &str) -> Answer<(usize, usize)> {
    if !looks_like_id("is-", id) {
        return Err(SESSION_ID_MALFORMED.refuse_with([&cluster, &id]));
    }
    let at = call.find(cluster)?;
    let session = SessionId::parse(id)
        .and_then(|id| call.cluster(at).sessions.iter().position(|it| it.id == id));
    Ok((
        at,
        session.ok_or_else(|| SESSION_UNKNOWN.refuse_with([&id]))?,
    ))
}

fn find_enabled(call: &mut Call, cluster: &str) -> Answer<usize> {
    let at = call.find(cluster)?;
    if call.cluster(at).launch.described.session_enabled != Some(true) {
        Err(SESSIONS_DISABLED.refuse_with([&cluster]))
    } else {
        Ok(())
    }
    .map(|()| at)
}

pub(super) fn start(call: &mut Call, input: StartSessionInput) -> Answer<StartSessionOutput> {
    let at = find_enabled(call, &input.cluster_id)?;
    let tags = Tags::new(items(&input.tags))?;
    let token = &input.client_request_token;
    let earlier = call
        .cluster(at)
        .sessions
        .iter()
        .position(|it| token.is_some() && it.request.client_request_token == *token);
    let place =
        earlier.unwrap_or_else(|| call.change(at, |cluster, _| cluster.start_session(input, tags)));
    let session = call.cluster(at).sessions[place].view(call.cluster(at), &call.region.scope);
    Ok(StartSessionOutput {
        id: session.id,
        cluster_id: Some(session.cluster_id),
        arn: Some(session.arn),
        account_id: session.account_id,
        state: Some(SessionState::Submitted),
    })
}

pub(super) fn get(call: &mut Call, input: GetSessionInput) -> Answer<GetSessionOutput> {
    let (at, session) = find(call, &input.cluster_id, &input.session_id)?;
    call.look(at, Watch::Sessions(Some(session)));
    Ok(GetSessionOutput {
        session: call.cluster(at).sessions[session].view(call.cluster(at), &call.region.scope),
    })
}

pub(super) fn endpoint(
    call: &mut Call,
    input: GetSessionEndpointInput,
) -> Answer<GetSessionEndpointOutput> {
    let (at, place) = find(call, &input.cluster_id, &input.session_id)?;
    let session = &call.cluster(at).sessions[place];
    if !session.is_ready() {
        return Err(SESSION_NOT_READY.refuse_with([&input.session_id, &session.state().name()]));
    }
    Ok(GetSessionEndpointOutput {
        endpoint: session.endpoint(&call.region.scope.region),
        auth_token: Some(call.region.ids.text("", 40)),
        auth_token_expiration_time: Some(
            call.cluster(at).now() + std::time::Duration::from_secs(3600),
        ),
        credentials: None,
    })
}

pub(super) fn list(call: &mut Call, input: ListSessionsInput) -> Answer<ListSessionsOutput> {
    let at = find_enabled(call, &input.cluster_id)?;
    let pager = call.pager(
        &input.cluster_id,
        input.next_token.as_deref(),
        page_size(input.max_results),
    )?;
    call.look(at, Watch::Sessions(None));
    let (cluster, states) = (call.cluster(at), items(&input.session_states));
    let wanted = cluster
        .sessions
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, it)| states.is_empty() || states.contains(&it.state()));
    let Page {
        items: page,
        marker: next_token,
    } = pager.descending(wanted);
    Ok(ListSessionsOutput {
        sessions: Some(
            page.iter()
                .map(|it| it.view(cluster, &call.region.scope))
                .collect(),
        ),
        next_token,
    })
}

pub(super) fn terminate(
    call: &mut Call,
    input: TerminateSessionInput,
) -> Answer<TerminateSessionOutput> {
    let (at, session) = find(call, &input.cluster_id, &input.session_id)?;
    if call.cluster(at).sessions[session].is_live() {
        call.change(at, |cluster, _| cluster.terminate_session(session));
    }
    let state = call.cluster(at).sessions[session].state();
    Ok(TerminateSessionOutput {
        cluster_id: input.cluster_id,
        session_id: input.session_id,
        state,
    })
}
