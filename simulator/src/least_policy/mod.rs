//! The least IAM policy that allows the calls of some journals.
//!
//! It names roles and buckets. It names no id, key or account, since those differ from run to run.

mod s3;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{
    api::access::needs::{self, Need, PassedRole, Target},
    id::{AccountId, Scope},
    journal::{Call, EntryKind, Journal},
    protocol::{self, Principal},
    rules,
    wire::Operation,
    world::{Surroundings, World, facts::Facts, iam_name},
};

/// These need no permission.
const FREE_CALLS: [&str; 2] = ["sts:GetCallerIdentity", "sts:GetSessionToken"];

/// Services whose actions do not start with the name that their requests are signed for.
const ACTION_PREFIXES: [(&str, &str); 2] = [("monitoring", "cloudwatch"), ("tagging", "tag")];

/// One action on one resource, with the service that a passed role may go to.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Grant {
    action: String,
    resource: String,
    passed_to: Option<&'static str>,
}

/// A policy in the making.
#[derive(Default)]
pub struct LeastPolicy {
    grants: BTreeSet<Grant>,
    notes: BTreeSet<String>,
}

impl LeastPolicy {
    /// Adds what the calls of a journal need. With `caller`, only the calls of the role or the user
    /// of that name count.
    pub fn add(&mut self, journal: &Journal, caller: Option<&str>) {
        let mut worlds: BTreeMap<AccountId, &World> = BTreeMap::new();
        let mut facts: BTreeMap<(AccountId, &str), Facts> = BTreeMap::new();
        for entry in &journal.entries {
            let region = entry.region.as_deref().unwrap_or_default();
            let facts = facts.entry((entry.account, region)).or_default();
            match &entry.kind {
                EntryKind::World(world) => drop(worlds.insert(entry.account, world)),
                EntryKind::Fact(fact) => drop(facts.learn(fact)),
                EntryKind::Call(call) if caller.is_none_or(|name| is_made_by(call, name)) => {
                    let world = worlds
                        .get(&entry.account)
                        .copied()
                        .unwrap_or(&journal.world);
                    let scope = Scope {
                        account: entry.account,
                        region: region.into(),
                    };
                    self.add_call(call, &scope, Surroundings { world, facts });
                }
                _ => {}
            }
        }
    }

    /// Returns the policy's document, or `None` if no call has needed a permission.
    pub fn document(&self) -> Option<Value> {
        // Actions that have the same resources share a statement.
        let mut resources_by_action = BTreeMap::<_, Vec<&str>>::new();
        for grant in &self.grants {
            let resources = resources_by_action.entry((&grant.action, grant.passed_to));
            resources.or_default().push(&grant.resource);
        }
        let mut statements = BTreeMap::<_, Vec<&str>>::new();
        for ((action, passed_to), mut resources) in resources_by_action {
            if resources.contains(&"*") {
                resources = vec!["*"];
            }
            statements
                .entry((resources, passed_to))
                .or_default()
                .push(action);
        }
        let written = statements
            .into_iter()
            .map(|((resources, passed_to), actions)| {
                let mut statement =
                    json!({"Effect": "Allow", "Action": actions, "Resource": resources});
                if let Some(service) = passed_to {
                    // In China a service's name may end in `.cn`.
                    let key = json!({"iam:PassedToService": format!("{service}*")});
                    statement["Condition"] = json!({"StringLike": key});
                }
                statement
            });
        let written = Vec::from_iter(written);
        (!written.is_empty()).then(|| json!({"Version": "2012-10-17", "Statement": written}))
    }

    /// Says where the policy may allow more, or less, than the calls need.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.notes.iter().map(String::as_str)
    }

    fn grant(&mut self, action: &str, resource: String) {
        self.grants.insert(Grant {
            action: action.to_owned(),
            resource,
            passed_to: None,
        });
    }

    fn add_call(&mut self, call: &Call, scope: &Scope, surroundings: Surroundings) {
        let Some(operation) = Operation::named(&call.operation) else {
            return self.add_other_call(call, scope);
        };
        // A request that does not fit the API's model is refused before IAM is asked.
        let fits_model =
            || protocol::decode(operation, call.request.to_string().as_bytes()).is_ok();
        if !call.succeeded() && call.why.is_none() && !fits_model() {
            return;
        }
        if call.why.is_some() && call.rule == Some(rules::ACCESS_DENIED.rule().id()) {
            let note = format!("{operation} was denied in the run, and this policy allows it");
            self.notes.insert(note);
        }
        for need in needs::of_request(operation, &call.request) {
            match need {
                Need::Action(named, target) => {
                    let resource = pattern_for(named, target, scope);
                    self.grant(&format!("elasticmapreduce:{named}"), resource);
                }
                Need::PassRole(passed) => self.add_passed_role(passed, scope, surroundings),
            }
        }
        if operation == Operation::RunJobFlow && surroundings.world.lacks_service_linked_role() {
            let arn = scope.iam_arn("role", needs::LINKED_ROLE);
            self.grant(needs::CREATE_LINKED_ROLE, in_any_account(&arn, scope));
        }
    }

    fn add_passed_role(&mut self, passed: PassedRole, scope: &Scope, surroundings: Surroundings) {
        let (role, passed_to) = passed.role_and_service(surroundings);
        let arn = surroundings.role_arn(role, scope).to_string();
        self.grants.insert(Grant {
            action: "iam:PassRole".to_owned(),
            resource: in_any_account(&arn, scope),
            passed_to,
        });
    }

    fn add_other_call(&mut self, call: &Call, scope: &Scope) {
        let Some((service, operation)) = call.operation.split_once(':') else {
            return;
        };
        if FREE_CALLS.contains(&call.operation.as_str()) {
            return;
        }
        // The journal has `*`, or the HTTP method, for an operation whose name is not known.
        if !operation.contains(char::is_lowercase) || service == "unknown" {
            let note = format!(
                "the journal does not name some of the operations of {service}, so those are left out"
            );
            self.notes.insert(note);
        } else if service == "s3" && (call.request.is_object() || operation == "ListBuckets") {
            for (action, resource) in s3::needs(operation, call, scope.partition()) {
                self.grant(&format!("s3:{action}"), resource);
            }
        } else if let Some(role) = call.request["RoleArn"].as_str() {
            self.grant(&call.operation, in_any_account(role, scope));
        } else {
            let renamed = ACTION_PREFIXES.iter().find(|(name, _)| *name == service);
            let prefix = renamed.map_or(service, |(_, prefix)| prefix);
            self.grant(&format!("{prefix}:{operation}"), "*".to_owned());
            let note =
                format!("the journal does not name the resources in {service}, so those are `*`");
            self.notes.insert(note);
        }
    }
}

fn is_made_by(call: &Call, name: &str) -> bool {
    let caller = call.caller.as_deref().and_then(Principal::from_arn);
    caller.is_some_and(|caller| {
        caller
            .in_iam()
            .is_some_and(|(_, own)| own == iam_name(name))
    })
}

fn pattern_for(operation: Operation, target: Target, scope: &Scope) -> String {
    let resources = match target {
        Target::Account | Target::NotNamed => return "*".to_owned(),
        // AWS's messages name `cluster/*`, but its reference gives this action no type of resource.
        Target::NewCluster if operation == Operation::RunJobFlow => return "*".to_owned(),
        Target::NewCluster | Target::Cluster(_) | Target::ClusterOfUi(_) => "cluster/*",
        Target::NewResource => "*",
        Target::Session { .. } => "cluster/*/session/*",
        Target::Studio(_) => "studio/*",
        Target::Notebook(_) => "notebook-execution/*",
        Target::Editor(_) => "editor/*",
    };
    let (partition, region) = (scope.partition(), &scope.region);
    format!("arn:{partition}:elasticmapreduce:{region}:*:{resources}")
}

/// Returns a pattern for a role's ARN, in which the run's own account may be any.
fn in_any_account(arn: &str, scope: &Scope) -> String {
    as_text(arn).replacen(&format!("::{}:", scope.account), "::*:", 1)
}

/// Escapes whatever a policy would take for a wildcard or a variable.
fn as_text(name: &str) -> String {
    let escaped = name.chars().map(|character| match character {
        '*' | '?' | '$' => format!("${{{character}}}"),
        _ => character.to_string(),
    });
    escaped.collect()
}
