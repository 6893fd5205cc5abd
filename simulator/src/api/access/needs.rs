//! The permissions that each operation needs, from AWS's Service Authorization Reference.

use serde_json::Value;

use crate::{
    iam::service_names,
    wire::{
        Operation::{self, *},
        untyped::texts,
    },
    world::Surroundings,
};

/// An account's first launch needs this action, on the role with this path and name.
pub(crate) const CREATE_LINKED_ROLE: &str = "iam:CreateServiceLinkedRole";
pub(crate) const LINKED_ROLE: &str =
    "aws-service-role/elasticmapreduce.amazonaws.com/AWSServiceRoleForEMRCleanup";

/// What a permission is needed on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Target<'a> {
    /// The operation has no type of resource, so only `*` allows it.
    Account,
    /// The operation is about a resource that its request does not name.
    NotNamed,
    /// The cluster that the request launches.
    NewCluster,
    /// Any other resource that the request makes.
    NewResource,
    Cluster(&'a str),
    /// The cluster of the persistent application UI with this id.
    ClusterOfUi(&'a str),
    Session {
        cluster: &'a str,
        id: &'a str,
    },
    Studio(&'a str),
    Notebook(&'a str),
    Editor(&'a str),
}

/// A role that a request hands to a service.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum PassedRole<'a> {
    /// The reference does not always say which service the role goes to.
    Named(&'a str, Option<&'static str>),
    /// The role of this instance profile goes to EC2.
    OfProfile(&'a str),
}

impl<'a> PassedRole<'a> {
    pub(crate) fn role_and_service(
        self,
        surroundings: Surroundings<'a>,
    ) -> (&'a str, Option<&'static str>) {
        match self {
            Self::Named(role, service) => (role, service),
            Self::OfProfile(profile) => (
                surroundings.role_of_profile(profile),
                Some(service_names::EC2),
            ),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Need<'a> {
    /// The action that has this operation's name.
    Action(Operation, Target<'a>),
    PassRole(PassedRole<'a>),
}

/// Returns what a request needs, its own action first. The request may be anything.
pub(crate) fn of_request(operation: Operation, request: &Value) -> Vec<Need<'_>> {
    let mut targets = targets(operation, request);
    if targets.is_empty() {
        targets.push(Target::NotNamed);
    }
    let own = |target| Need::Action(operation, target);
    let mut needs = Vec::from_iter(targets.into_iter().map(own));
    if request["Tags"].get(0).is_some() {
        match operation {
            RunJobFlow => needs.push(Need::Action(AddTags, Target::NewCluster)),
            CreatePersistentAppUI | CreateStudio | StartNotebookExecution | StartSession => {
                needs.push(Need::Action(AddTags, Target::NewResource));
            }
            _ => {}
        }
    }
    let passed = passed_roles(operation, request).into_iter().flatten();
    needs.extend(passed.map(Need::PassRole));
    needs
}

fn text(value: &Value) -> Option<&str> {
    texts(value).next()
}

fn targets(operation: Operation, request: &Value) -> Vec<Target<'_>> {
    let member = |name: &str| text(&request[name]);
    let session = |id| {
        let cluster = member("ClusterId")?;
        Some(Target::Session { cluster, id })
    };
    let target = match operation {
        RunJobFlow => Some(Target::NewCluster),

        CreateSecurityConfiguration
        | DeleteSecurityConfiguration
        | DescribeSecurityConfiguration
        | ListSecurityConfigurations
        | GetBlockPublicAccessConfiguration
        | PutBlockPublicAccessConfiguration
        | ListClusters
        | DescribeReleaseLabel
        | ListReleaseLabels
        | ListSupportedInstanceTypes
        | CreateStudio
        | ListStudios
        | ListStudioSessionMappings
        | ListNotebookExecutions => Some(Target::Account),

        // The reference does not list these two yet.
        GetSystemTablesConfiguration | PutSystemTablesConfiguration => None,

        DeleteStudio
        | DescribeStudio
        | UpdateStudio
        | CreateStudioSessionMapping
        | DeleteStudioSessionMapping
        | GetStudioSessionMapping
        | UpdateStudioSessionMapping => member("StudioId").map(Target::Studio),

        DescribeNotebookExecution | StopNotebookExecution => {
            member("NotebookExecutionId").map(Target::Notebook)
        }
        StartNotebookExecution => {
            let cluster = text(&request["ExecutionEngine"]["Id"]).map(Target::Cluster);
            let editor = member("EditorId").map(Target::Editor);
            return cluster.into_iter().chain(editor).collect();
        }

        GetSession | GetSessionEndpoint | TerminateSession => member("SessionId").and_then(session),

        CreatePersistentAppUI => {
            let id = member("TargetResourceArn").and_then(|arn| arn.rsplit('/').next());
            id.map(Target::Cluster)
        }
        DescribePersistentAppUI | GetPersistentAppUIPresignedURL => {
            member("PersistentAppUIId").map(Target::ClusterOfUi)
        }

        AddTags | RemoveTags => member("ResourceId").and_then(|id| match id.split_once('-') {
            Some(("es", _)) => Some(Target::Studio(id)),
            Some(("is", _)) => session(id),
            Some(("ex", _)) => Some(Target::Notebook(id)),
            Some(("e", _)) => Some(Target::Editor(id)),
            _ => Some(Target::Cluster(id)),
        }),

        // ModifyInstanceGroups may name only its groups, and IAM then sees no cluster.
        _ => {
            let members = ["ClusterId", "JobFlowId", "JobFlowIds"].into_iter();
            let ids = members.flat_map(|name| texts(&request[name]));
            return ids.map(Target::Cluster).collect();
        }
    };
    target.into_iter().collect()
}

fn passed_roles(operation: Operation, request: &Value) -> Vec<Option<PassedRole<'_>>> {
    let passed = |member: &str, service| {
        let role = text(&request[member])?;
        Some(PassedRole::Named(role, service))
    };
    match operation {
        RunJobFlow => vec![
            passed("ServiceRole", Some(service_names::EMR)),
            text(&request["JobFlowRole"]).map(PassedRole::OfProfile),
            passed("AutoScalingRole", Some(service_names::AUTO_SCALING)),
        ],
        CreateStudio => vec![passed("ServiceRole", None), passed("UserRole", None)],
        StartNotebookExecution => vec![passed("ServiceRole", None)],
        StartSession => vec![passed("ExecutionRoleArn", Some(service_names::EMR))],
        _ => Vec::new(),
    }
}
