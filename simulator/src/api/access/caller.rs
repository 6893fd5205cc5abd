//! Checks a request against the policies of whoever makes it.

use serde_json::Value;

use super::needs::{self, Need, PassedRole, Target};
use crate::{
    cluster::{Cluster, tags::Tags},
    iam::{Access, Judge, KeyValue, NO_TAGS, Resource, TagMap, service_names},
    protocol::Principal,
    region::Region,
    rules::{self, Refusal},
    time::Time,
    wire::{
        Operation,
        untyped::{list, texts},
    },
    world::{Surroundings, World},
};

/// A caller, with all that decides what it may do in one region.
pub(crate) struct Caller<'a> {
    principal: &'a Principal,
    region: &'a Region,
    surroundings: Surroundings<'a>,
    judge: Judge<'a>,
}

impl<'a> Caller<'a> {
    pub(crate) fn new(
        principal: &'a Principal,
        region: &'a Region,
        world: &'a World,
        now: Time,
    ) -> Self {
        let facts = &region.common.facts;
        let surroundings = Surroundings { world, facts };
        Self {
            principal,
            region,
            surroundings,
            judge: surroundings.judge(principal.actor(surroundings), &region.scope, now),
        }
    }

    pub(crate) fn authorize(&self, operation: Operation, request: &Value) -> Result<(), Refusal> {
        let world = self.surroundings.world;
        let is_machine = self.principal.is_assumed_by(service_names::STEP_FUNCTIONS);
        let needs_no_check = self.judge.allows_everything() && !is_machine;
        if needs_no_check || world.is_disabled(rules::ACCESS_DENIED.rule()) {
            return Ok(());
        }
        if is_machine {
            self.check_trusts_step_functions()?;
        }
        let request_tags = tags_in(request);
        for need in needs::of_request(operation, request) {
            let action;
            let access = match need {
                Need::Action(named, target) => {
                    action = format!("elasticmapreduce:{named}");
                    let access = self.on_target(&action, named, target);
                    with_keys_of(request, access.with_request_tags(Some(&request_tags)))
                }
                Need::PassRole(role) => self.passing(role),
            };
            if let Err(denial) = self.judge.check(&access) {
                let arn = self.principal.arn(&self.region.scope.region);
                let refusal = refusal(&arn, &access, &denial.aws_reason);
                return Err(refusal.because(denial.why()));
            }
        }
        Ok(())
    }

    /// Step Functions may be trusted under its own name, or under that of its region's endpoint.
    fn check_trusts_step_functions(&self) -> Result<(), Refusal> {
        let judge = &self.judge;
        let check = |service: &str| judge.check_role_trusts(judge.actor, service, None);
        let region = &self.region.scope.region;
        let trusted = check(&format!("states.{region}.amazonaws.com"));
        trusted
            .or_else(|_| check(service_names::STEP_FUNCTIONS))
            .map_err(|why| {
                let role = Resource::Exact(self.principal.arn(region));
                let access = Access::new("sts:AssumeRole", role);
                let reason = "because no role trust policy allows the sts:AssumeRole action";
                refusal(service_names::STEP_FUNCTIONS, &access, reason).because(why)
            })
    }

    /// Returns the refusal of an `access-denied` fault, which may name another caller.
    pub(crate) fn scripted_denial(
        &self,
        named_caller: Option<&str>,
        operation: Operation,
        request: &Value,
    ) -> Refusal {
        let target = match needs::of_request(operation, request).first() {
            Some(&Need::Action(_, target)) => target,
            _ => Target::NotNamed,
        };
        let action = format!("elasticmapreduce:{operation}");
        let own_arn = self.principal.arn(&self.region.scope.region);
        refusal(
            named_caller.unwrap_or(&own_arn),
            &self.on_target(&action, operation, target),
            &format!("because no identity-based policy allows the {action} action"),
        )
    }

    /// Checks that the caller may make the role with which EMR cleans up. The error says why not.
    pub(crate) fn check_may_make_linked_role(&self) -> Result<(), String> {
        let arn = self.region.scope.iam_arn("role", needs::LINKED_ROLE);
        let access = Access::new(needs::CREATE_LINKED_ROLE, Resource::Exact(arn))
            .with_key("iam:AWSServiceName", KeyValue::one(service_names::EMR));
        self.judge.check(&access).map_err(|denial| denial.why())
    }

    fn passing(&self, passed: PassedRole) -> Access<'static> {
        let (role, service) = passed.role_and_service(self.surroundings);
        let scope = &self.region.scope;
        Access::pass_role(self.surroundings.role_arn(role, scope), service, scope)
    }

    fn on_target(&self, action: &'a str, operation: Operation, target: Target) -> Access<'a> {
        let (resource, tags) = match target {
            Target::Account => (Resource::Exact("*".to_owned()), Some(&NO_TAGS)),
            Target::NotNamed => (Resource::Unknown, Some(&NO_TAGS)),
            // Whether AddTags sees the tags that it is about to give is not known.
            Target::NewCluster => (
                self.arn("cluster", "*"),
                (operation == Operation::RunJobFlow).then_some(&NO_TAGS),
            ),
            Target::NewResource => {
                let start = self.region.scope.arn(format_args!(""));
                (Resource::StartingWith(start), None)
            }
            _ => (self.arn_of(target), self.tags_of(target).map(Tags::as_map)),
        };
        Access::new(action, resource).with_resource_tags(tags)
    }

    fn arn(&self, kind: &str, id: &str) -> Resource {
        Resource::Exact(self.region.scope.arn(format_args!("{kind}/{id}")))
    }

    fn arn_of(&self, target: Target) -> Resource {
        match target {
            Target::Cluster(id) => self.arn("cluster", id),
            Target::Session { cluster, id } => {
                self.arn("cluster", &format!("{cluster}/session/{id}"))
            }
            Target::Studio(id) => self.arn("studio", id),
            Target::Notebook(id) => self.arn("notebook-execution", id),
            Target::Editor(id) => self.arn("editor", id),
            _ => match self.cluster_of(target) {
                Some(cluster) => Resource::Exact(cluster.launch.arn.clone()),
                None => Resource::Unknown,
            },
        }
    }

    fn cluster_of(&self, target: Target) -> Option<&'a Cluster> {
        let region = self.region;
        let index = match target {
            Target::Cluster(id) | Target::Session { cluster: id, .. } => {
                region.clusters.find(id)?
            }
            Target::ClusterOfUi(id) => region.uis.get(id)?.cluster,
            Target::Notebook(id) => region.notebooks.get(id)?.cluster,
            _ => return None,
        };
        Some(&region.clusters[index])
    }

    /// Returns a resource's tags, if it exists. Editors are not simulated.
    fn tags_of(&self, target: Target) -> Option<&'a Tags> {
        if let Target::Studio(id) = target {
            return Some(&self.region.studios.get(id).ok()?.definition.tags);
        }
        let cluster = self.cluster_of(target)?;
        Some(match target {
            Target::Session { id, .. } => {
                let mut sessions = cluster.sessions.iter();
                &sessions
                    .find(|session| session.id().to_string() == id)?
                    .tags
            }
            Target::Notebook(id) => {
                let index = self.region.notebooks.get(id)?.index;
                &cluster.notebooks[index].definition().tags
            }
            _ => &cluster.settings.tags,
        })
    }
}

fn refusal(caller: &str, access: &Access, reason: &str) -> Refusal {
    let ending = format!("{} {reason}", access.resource);
    rules::ACCESS_DENIED.refusal_with([&caller, &access.action, &ending])
}

fn tags_in(request: &Value) -> TagMap {
    let pair = |tag: &Value| {
        let value = tag["Value"].as_str().unwrap_or_default();
        Some((tag["Key"].as_str()?.to_owned(), value.to_owned()))
    };
    list(&request["Tags"]).iter().filter_map(pair).collect()
}

/// Adds the condition keys that come from a request's members, apart from its tags.
fn with_keys_of<'a>(request: &Value, mut access: Access<'a>) -> Access<'a> {
    const EXECUTION_ROLE: &str = "elasticmapreduce:ExecutionRoleArn";
    if let Some(keys) = request.get("TagKeys") {
        access = access.with_key("aws:TagKeys", KeyValue::many(texts(keys)));
    }
    if let Some(role) = request.get("ExecutionRoleArn") {
        access = access.with_key(EXECUTION_ROLE, KeyValue::many(texts(role)));
    }
    // The reference does not give the key to the operations that have these members.
    let of_engine = &request["ExecutionEngine"]["ExecutionRoleArn"];
    if request["StepExecutionRoleArn"].is_string() || of_engine.is_string() {
        access = access.with_key(EXECUTION_ROLE, KeyValue::Unknown);
    }
    access
}
