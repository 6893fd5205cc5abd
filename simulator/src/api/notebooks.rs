//! Notebook executions.

use std::time::Duration;

use super::{ApiResult, Call, Done, page::DEFAULT_PAGE_SIZE, studios::check_service_role};
use crate::{
    clock::Watch,
    cluster::{
        index::NotebookIndex,
        interactive::{Notebook, NotebookDefinition, S3Location},
        tags::Tags,
    },
    region::Location,
    rules,
    time::Time,
    wire::*,
};

/// How far back a list goes unless it is given `From`.
const DEFAULT_LIST_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

/// A stale read may not see an execution that has only just started.
fn visible_notebook<'a>(call: &'a Call, location: Location<NotebookIndex>) -> Option<&'a Notebook> {
    call.cluster(location.cluster).notebooks.get(location.index)
}

fn find_notebook(call: &mut Call, id: &str) -> ApiResult<Location<NotebookIndex>> {
    match call.region.notebooks.get(id) {
        Some(&location) if visible_notebook(call, location).is_some() => {
            call.admit(location.cluster)?;
            Ok(location)
        }
        _ => Err(rules::NOTEBOOK_UNKNOWN.refusal()),
    }
}

pub(super) fn start(
    call: &mut Call,
    input: StartNotebookExecutionInput,
) -> ApiResult<StartNotebookExecutionOutput> {
    let cluster = call.find_cluster(&input.execution_engine.id)?;
    let Some(path) = source_path(&input) else {
        return Err(rules::NOTEBOOK_SOURCE_MISSING.refusal());
    };
    check_service_role(call, &input.service_role)?;
    let tags = Tags::new(items(&input.tags), call.world)?;

    let id = call.region.ids.text("ex-", 29);
    let definition = NotebookDefinition {
        id: id.as_str().into(),
        cluster: call.cluster(cluster).id,
        output_uri: output_uri(&input, &id, path),
        name: input.notebook_execution_name,
        editor_id: input.editor_id,
        source: input.notebook_s3_location.map(|sent| S3Location {
            bucket: sent.bucket,
            key: sent.key,
        }),
        output: input.output_notebook_s3_location.map(|sent| S3Location {
            bucket: sent.bucket,
            key: sent.key,
        }),
        output_format: input.output_notebook_format,
        parameters: input.notebook_params,
        environment_variables: input.environment_variables,
        execution_role: input.execution_engine.execution_role_arn,
        master_security_group: input.execution_engine.master_instance_security_group_id,
        notebook_security_group: input.notebook_instance_security_group_id,
        tags,
    };
    let index = call.write(cluster, |cluster, _| cluster.start_notebook(definition));
    call.region
        .notebooks
        .insert(id.clone(), Location { cluster, index });
    Ok(StartNotebookExecutionOutput {
        notebook_execution_id: Some(id),
    })
}

/// Returns the notebook's key in S3, or else its path within an editor.
fn source_path(input: &StartNotebookExecutionInput) -> Option<&str> {
    if let Some(location) = &input.notebook_s3_location
        && let Some(key) = non_empty(&location.key)
    {
        return Some(key);
    }
    non_empty(&input.editor_id)?;
    non_empty(&input.relative_path)
}

fn output_uri(input: &StartNotebookExecutionInput, id: &str, source_path: &str) -> String {
    let source = input.notebook_s3_location.as_ref();
    let output = input.output_notebook_s3_location.as_ref();
    let output_bucket = output.and_then(|location| location.bucket.as_deref());
    let source_bucket = source.and_then(|location| location.bucket.as_deref());
    let bucket = output_bucket
        .or(source_bucket)
        .unwrap_or("aws-emr-resources");
    let output_folder = output.and_then(|location| non_empty(&location.key));
    let folder = output_folder
        .or(non_empty(&input.editor_id))
        .unwrap_or("executions");
    let file = source_path.rsplit('/').next().unwrap_or(source_path);
    format!("s3://{bucket}/{}/{id}/{file}", folder.trim_end_matches('/'))
}

pub(super) fn describe(
    call: &mut Call,
    input: DescribeNotebookExecutionInput,
) -> ApiResult<DescribeNotebookExecutionOutput> {
    let location = find_notebook(call, &input.notebook_execution_id)?;
    call.advance_for_poll(location.cluster, Watch::Notebook(location.index));
    let notebook = &call.cluster(location.cluster).notebooks[location.index];
    Ok(DescribeNotebookExecutionOutput {
        notebook_execution: Some(notebook.view(&call.region.scope)),
    })
}

/// The list is in order of id, since AWS's order is stable but is not that of time.
pub(super) fn list(
    call: &mut Call,
    input: ListNotebookExecutionsInput,
) -> ApiResult<ListNotebookExecutionsOutput> {
    let pager = call.pager("", &input.marker, DEFAULT_PAGE_SIZE)?;
    if let Some(id) = non_empty(&input.execution_engine_id)
        && let Some(cluster) = call.region.clusters.find(id)
    {
        call.admit(cluster)?;
        call.advance_for_poll(cluster, Watch::AllNotebooks);
    }
    let wanted = call.region.notebooks.iter().filter_map(|(id, &location)| {
        let notebook = visible_notebook(call, location)?;
        passes_filters(notebook, &input, call.now).then(|| (id.clone(), notebook.summary()))
    });
    let page = pager.ascending(wanted);
    Ok(ListNotebookExecutionsOutput {
        notebook_executions: Some(page.items),
        marker: page.marker,
    })
}

fn passes_filters(notebook: &Notebook, input: &ListNotebookExecutionsInput, now: Time) -> bool {
    let definition = notebook.definition();
    let editor = definition.editor_id.as_deref();
    non_empty(&input.execution_engine_id).is_none_or(|id| definition.cluster.to_string() == id)
        && non_empty(&input.editor_id).is_none_or(|id| editor == Some(id))
        && input.status.is_none_or(|status| notebook.state() == status)
        && notebook.started() >= input.from.unwrap_or(now - DEFAULT_LIST_AGE)
        && input.to.is_none_or(|to| notebook.started() <= to)
}

pub(super) fn stop(call: &mut Call, input: StopNotebookExecutionInput) -> ApiResult<Done> {
    let location = find_notebook(call, &input.notebook_execution_id)?;
    let cluster = call.cluster(location.cluster);
    let notebook = &cluster.notebooks[location.index];
    if notebook.has_ended() {
        return Err(rules::NOTEBOOK_ENDED.refusal_with([&notebook.state().name()]));
    }
    // The execution of a terminating cluster is on its way to an end already.
    if !cluster.state().is_gone() {
        call.write(location.cluster, |cluster, _| {
            cluster.stop_notebook(location.index)
        });
    }
    Ok(Done {})
}
