//! Spark Connect sessions.

use std::time::Duration;

use super::{ApiResult, Call, page::page_size};
use crate::{
    clock::Watch,
    cluster::{
        index::{ClusterIndex, SessionIndex},
        interactive::{InteractiveSession, SessionDefinition},
        tags::Tags,
    },
    id::{SessionId, looks_like_id},
    region::Location,
    rules,
    wire::{self, *},
};

const TOKEN_LIFETIME: Duration = Duration::from_secs(3600);

pub(super) fn find_session(
    call: &mut Call,
    cluster_id: &str,
    id: &str,
) -> ApiResult<Location<SessionIndex>> {
    if !looks_like_id("is-", id) {
        return Err(rules::SESSION_ID_MALFORMED.refusal_with([&cluster_id, &id]));
    }
    let cluster = call.find_cluster(cluster_id)?;
    let wanted = SessionId::parse(id);
    match call
        .cluster(cluster)
        .sessions
        .position(|session| Some(session.id()) == wanted)
    {
        Some(index) => Ok(Location { cluster, index }),
        None => Err(rules::SESSION_UNKNOWN.refusal_with([&id])),
    }
}

fn find_cluster_with_sessions(call: &mut Call, id: &str) -> ApiResult<ClusterIndex> {
    let index = call.find_cluster(id)?;
    if call.cluster(index).launch.sessions_enabled != Some(true) {
        call.world.enforce(&rules::SESSIONS_DISABLED, [&id])?;
    }
    Ok(index)
}

fn session<'a>(call: &'a Call, location: Location<SessionIndex>) -> &'a InteractiveSession {
    &call.cluster(location.cluster).sessions[location.index]
}

fn view(call: &Call, location: Location<SessionIndex>) -> wire::Session {
    let cluster = call.cluster(location.cluster);
    session(call, location).view(cluster.id, &cluster.launch.software, &call.region.scope)
}

pub(super) fn start(call: &mut Call, input: StartSessionInput) -> ApiResult<StartSessionOutput> {
    let cluster = find_cluster_with_sessions(call, &input.cluster_id)?;
    let tags = Tags::new(items(&input.tags), call.world)?;
    let definition = SessionDefinition {
        name: input.name,
        client_token: input.client_request_token,
        idle_timeout_minutes: input.session_idle_timeout_in_minutes,
        execution_role: input.execution_role_arn,
        engine_configurations: input.engine_configurations,
        monitoring: input.monitoring_configuration,
    };
    let sessions = &call.cluster(cluster).sessions;
    let with_same_token = definition
        .client_token
        .as_deref()
        .and_then(|token| sessions.position(|session| session.client_token() == Some(token)));
    let index = match with_same_token {
        Some(index) => index,
        None => call.write(cluster, |cluster, _| {
            cluster.start_session(definition, tags)
        }),
    };

    let session = view(call, Location { cluster, index });
    Ok(StartSessionOutput {
        id: session.id,
        cluster_id: Some(session.cluster_id),
        arn: Some(session.arn),
        account_id: session.account_id,
        state: Some(SessionState::Submitted),
    })
}

pub(super) fn get(call: &mut Call, input: GetSessionInput) -> ApiResult<GetSessionOutput> {
    let location = find_session(call, &input.cluster_id, &input.session_id)?;
    call.advance_for_poll(location.cluster, Watch::Session(location.index));
    Ok(GetSessionOutput {
        session: view(call, location),
    })
}

pub(super) fn endpoint(
    call: &mut Call,
    input: GetSessionEndpointInput,
) -> ApiResult<GetSessionEndpointOutput> {
    let location = find_session(call, &input.cluster_id, &input.session_id)?;
    let session = session(call, location);
    if !session.is_ready() {
        let state = session.state().name();
        return Err(rules::SESSION_NOT_READY.refusal_with([&input.session_id, &state]));
    }
    Ok(GetSessionEndpointOutput {
        endpoint: session.endpoint(call.region_name()),
        auth_token: Some(call.region.ids.text("", 40)),
        auth_token_expiration_time: Some(call.cluster(location.cluster).now() + TOKEN_LIFETIME),
        credentials: None,
    })
}

pub(super) fn list(call: &mut Call, input: ListSessionsInput) -> ApiResult<ListSessionsOutput> {
    let cluster = find_cluster_with_sessions(call, &input.cluster_id)?;
    let pager = call.pager(
        &input.cluster_id,
        &input.next_token,
        page_size(input.max_results),
    )?;
    call.advance_for_poll(cluster, Watch::AllSessions);

    let states = items(&input.session_states);
    let newest_first = call.cluster(cluster).sessions.iter_enumerated().rev();
    let wanted = newest_first
        .filter(|(_, session)| states.is_empty() || states.contains(&session.state()))
        .map(|(index, _)| (usize::from(index), index));
    let page = pager.descending(wanted);
    let views = page
        .items
        .iter()
        .map(|&index| view(call, Location { cluster, index }));
    Ok(ListSessionsOutput {
        sessions: Some(views.collect()),
        next_token: page.marker,
    })
}

pub(super) fn terminate(
    call: &mut Call,
    input: TerminateSessionInput,
) -> ApiResult<TerminateSessionOutput> {
    let location = find_session(call, &input.cluster_id, &input.session_id)?;
    if session(call, location).is_live() {
        call.write(location.cluster, |cluster, _| {
            cluster.terminate_session(location.index)
        });
    }
    Ok(TerminateSessionOutput {
        cluster_id: input.cluster_id,
        session_id: input.session_id,
        state: session(call, location).state(),
    })
}
