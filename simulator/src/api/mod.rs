//! The operations of EMR.
//!
//! Each handler takes its typed input, checks everything, and only then changes anything. So a
//! refused call changes nothing.

pub(crate) mod access;
pub(crate) mod admission;
mod call;
mod clusters;
mod fleets;
mod groups;
mod launch;
mod mappings;
mod notebooks;
mod page;
mod policies;
mod releases;
mod request;
mod security;
mod sessions;
mod settings;
mod steps;
mod studios;
mod tags;
mod uis;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

pub(crate) use self::call::{Call, CalledCluster};
use crate::{
    rules::{self, Refusal},
    wire::Operation,
};

/// Most answers, and a full page of clusters, fit in a buffer of this size without its growing.
const USUAL_BODY_BYTES: usize = 16 << 10;

type ApiResult<T> = Result<T, Refusal>;

/// The answer of an operation that has no output: `{}`.
#[derive(Serialize)]
struct Done {}

/// Gives a handler its typed input, and encodes its output.
fn run<In: DeserializeOwned, Out: Serialize>(
    call: &mut Call,
    input: Value,
    handler: fn(&mut Call, In) -> ApiResult<Out>,
) -> ApiResult<Vec<u8>> {
    let input = serde_json::from_value(input).map_err(|_| rules::BODY_NOT_JSON.refusal())?;
    let output = handler(call, input)?;
    let mut body = Vec::with_capacity(USUAL_BODY_BYTES);
    serde_json::to_writer(&mut body, &output).map_err(|_| rules::INTERNAL_ERROR.refusal())?;
    Ok(body)
}

/// Performs an operation whose input fits the API model, and returns the body of its answer.
pub(crate) fn perform(call: &mut Call, input: Value) -> ApiResult<Vec<u8>> {
    macro_rules! route {
        ($($operation:ident => $handler:path,)*) => {
            match call.operation {
                $(Operation::$operation => run(call, input, $handler),)*
                Operation::DescribeJobFlows => Err(rules::OPERATION_DEPRECATED.refusal()),
            }
        };
    }
    route! {
        RunJobFlow => launch::run_job_flow,
        DescribeCluster => clusters::describe,
        ListClusters => clusters::list,
        ListBootstrapActions => clusters::list_bootstrap_actions,
        ListInstances => clusters::list_instances,
        ModifyCluster => clusters::modify,
        TerminateJobFlows => clusters::terminate,
        SetTerminationProtection => clusters::set_protection,
        SetKeepJobFlowAliveWhenNoSteps => clusters::set_keep_alive,
        SetUnhealthyNodeReplacement => clusters::set_node_replacement,
        SetVisibleToAllUsers => clusters::set_visibility,
        AddInstanceGroups => groups::add,
        ListInstanceGroups => groups::list,
        ModifyInstanceGroups => groups::modify,
        AddInstanceFleet => fleets::add,
        ListInstanceFleets => fleets::list,
        ModifyInstanceFleet => fleets::modify,
        PutAutoScalingPolicy => policies::put_scaling,
        RemoveAutoScalingPolicy => policies::remove_scaling,
        PutManagedScalingPolicy => policies::put_managed,
        GetManagedScalingPolicy => policies::get_managed,
        RemoveManagedScalingPolicy => policies::remove_managed,
        PutAutoTerminationPolicy => policies::put_idle_timeout,
        GetAutoTerminationPolicy => policies::get_idle_timeout,
        RemoveAutoTerminationPolicy => policies::remove_idle_timeout,
        AddJobFlowSteps => steps::add,
        DescribeStep => steps::describe,
        ListSteps => steps::list,
        CancelSteps => steps::cancel,
        AddTags => tags::add,
        RemoveTags => tags::remove,
        ListReleaseLabels => releases::list,
        DescribeReleaseLabel => releases::describe,
        ListSupportedInstanceTypes => releases::list_instance_types,
        CreateSecurityConfiguration => security::create,
        DescribeSecurityConfiguration => security::describe,
        ListSecurityConfigurations => security::list,
        DeleteSecurityConfiguration => security::delete,
        GetClusterSessionCredentials => security::session_credentials,
        GetBlockPublicAccessConfiguration => settings::get_public_access,
        PutBlockPublicAccessConfiguration => settings::put_public_access,
        GetSystemTablesConfiguration => settings::get_system_tables,
        PutSystemTablesConfiguration => settings::put_system_tables,
        CreateStudio => studios::create,
        DescribeStudio => studios::describe,
        ListStudios => studios::list,
        UpdateStudio => studios::update,
        DeleteStudio => studios::delete,
        CreateStudioSessionMapping => mappings::create,
        GetStudioSessionMapping => mappings::get,
        ListStudioSessionMappings => mappings::list,
        UpdateStudioSessionMapping => mappings::update,
        DeleteStudioSessionMapping => mappings::delete,
        StartNotebookExecution => notebooks::start,
        DescribeNotebookExecution => notebooks::describe,
        ListNotebookExecutions => notebooks::list,
        StopNotebookExecution => notebooks::stop,
        StartSession => sessions::start,
        GetSession => sessions::get,
        GetSessionEndpoint => sessions::endpoint,
        ListSessions => sessions::list,
        TerminateSession => sessions::terminate,
        CreatePersistentAppUI => uis::create,
        DescribePersistentAppUI => uis::describe,
        GetPersistentAppUIPresignedURL => uis::persistent_url,
        GetOnClusterAppUIPresignedURL => uis::on_cluster_url,
    }
}
