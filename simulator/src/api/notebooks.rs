//! Notebook executions.

use super::{Answer, Call, Done, studios::check_role};
use crate::{api::page::*, clock::Watch, rules::*, tags::Tags, wire::*};

fn find(call: &mut Call, id: &str) -> Answer<(usize, usize)> {
    let place = call
        .region
        .attachments
        .get(id)
        .copied()
        .filter(|_| id.starts_with("ex-"));
    let shown = |&(at, notebook): &(usize, usize)| notebook < call.cluster(at).notebooks.len();
    let (at, notebook) = place
        .filter(shown)
        .ok_or_else(|| NOTEBOOK_UNKNOWN.refuse())?;
    Ok((call.admit(at)?, notebook))
}

pub(super) fn start(
    call: &mut Call,
    input: StartNotebookExecutionInput,
) -> Answer<StartNotebookExecutionOutput> {
    let at = call.find(&input.execution_engine.id)?;
    let in_s3 = input
        .notebook_s3_location
        .as_ref()
        .and_then(|it| non_empty(&it.key));
    let path = in_s3
        .or(non_empty(&input.editor_id).and(non_empty(&input.relative_path)))
        .ok_or_else(|| NOTEBOOK_SOURCE_MISSING.refuse())?;
    check_role(call, &input.service_role)?;
    let tags = Tags::new(items(&input.tags))?;

    let id = call.region.ids.text("ex-", 29);
    let output = input.output_notebook_s3_location.as_ref();
    let bucket = output.and_then(|it| it.bucket.clone()).or(input
        .notebook_s3_location
        .as_ref()
        .and_then(|it| it.bucket.clone()));
    let folder = output
        .and_then(|it| non_empty(&it.key))
        .or(non_empty(&input.editor_id))
        .unwrap_or("executions")
        .trim_end_matches('/');
    let file = path.rsplit('/').next().unwrap_or(path);
    let described = NotebookExecution {
        output_notebook_uri: Some(format!(
            "s3://{}/{folder}/{id}/{file}",
            bucket.as_deref().unwrap_or("aws-emr-resources")
        )),
        arn: Some(
            call.region
                .scope
                .arn(format_args!("notebook-execution/{id}")),
        ),
        notebook_execution_id: Some(id.clone()),
        editor_id: input.editor_id,
        execution_engine: Some(ExecutionEngineConfig {
            kind: Some(ExecutionEngineType::Emr),
            ..input.execution_engine
        }),
        notebook_execution_name: input.notebook_execution_name,
        notebook_params: input.notebook_params,
        notebook_instance_security_group_id: input.notebook_instance_security_group_id,
        tags: Some(tags.view()),
        notebook_s3_location: input
            .notebook_s3_location
            .map(|it| NotebookS3LocationForOutput {
                bucket: it.bucket,
                key: it.key,
            }),
        output_notebook_s3_location: input.output_notebook_s3_location.map(|it| {
            OutputNotebookS3LocationForOutput {
                bucket: it.bucket,
                key: it.key,
            }
        }),
        output_notebook_format: input.output_notebook_format,
        environment_variables: input.environment_variables,
        ..Default::default()
    };
    let notebook = call.change(at, |cluster, _| cluster.start_notebook(described));
    call.region.attachments.insert(id.clone(), (at, notebook));
    Ok(StartNotebookExecutionOutput {
        notebook_execution_id: Some(id),
    })
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeNotebookExecutionInput,
) -> Answer<DescribeNotebookExecutionOutput> {
    let (at, notebook) = find(call, &input.notebook_execution_id)?;
    let cluster = call.look(at, Watch::Notebooks(Some(notebook)));
    Ok(DescribeNotebookExecutionOutput {
        notebook_execution: Some(cluster.notebooks[notebook].view(cluster)),
    })
}

/// By id, since AWS's order is stable but is not that of time.
pub(super) fn list(
    call: &mut Call,
    input: ListNotebookExecutionsInput,
) -> Answer<ListNotebookExecutionsOutput> {
    let pager = call.pager("", input.marker.as_deref(), DEFAULT_PAGE_SIZE)?;
    let engine = non_empty(&input.execution_engine_id);
    if let Some(at) = engine.and_then(|id| call.region.find(id)) {
        call.admit(at)?;
        call.look(at, Watch::Notebooks(None));
    }
    let from = input
        .from
        .unwrap_or(call.now - std::time::Duration::from_secs(30 * 86_400));
    let all = call
        .region
        .attachments
        .iter()
        .filter(|(id, _)| id.starts_with("ex-"))
        .filter_map(|(id, &(at, notebook))| {
            let it = call
                .cluster(at)
                .notebooks
                .get(notebook)?
                .view(call.cluster(at));
            let summary = NotebookExecutionSummary {
                notebook_execution_id: it.notebook_execution_id,
                editor_id: it.editor_id,
                notebook_execution_name: it.notebook_execution_name,
                status: it.status,
                start_time: it.start_time,
                end_time: it.end_time,
                notebook_s3_location: it.notebook_s3_location,
                execution_engine_id: it.execution_engine.map(|engine| engine.id),
            };
            Some((id.clone(), summary))
        });
    let Page {
        items: page,
        marker,
    } = pager.ascending(all.filter(|(_, it)| {
        engine.is_none_or(|id| it.execution_engine_id.as_deref() == Some(id))
            && non_empty(&input.editor_id).is_none_or(|id| it.editor_id.as_deref() == Some(id))
            && (input.status.is_none() || it.status == input.status)
            && it.start_time >= Some(from)
            && (input.to.is_none() || it.start_time <= input.to)
    }));
    Ok(ListNotebookExecutionsOutput {
        notebook_executions: Some(page),
        marker,
    })
}

pub(super) fn stop(call: &mut Call, input: StopNotebookExecutionInput) -> Answer<Done> {
    let (at, place) = find(call, &input.notebook_execution_id)?;
    let notebook = &call.cluster(at).notebooks[place];
    if notebook.has_ended() {
        return Err(NOTEBOOK_ENDED.refuse_with([&notebook.state().name()]));
    }
    if !call.cluster(at).state().is_gone() {
        call.change(at, |cluster, _| cluster.stop_notebook(place));
    }
    Ok(Done {})
}
