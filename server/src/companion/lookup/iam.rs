//! Asks IAM about roles, users and instance profiles.

use emr_sim_simulator::{Entity, Policy, Trust, facts::Fact};
use percent_encoding::percent_decode_str;
use roxmltree::Node;
use serde_json::{Value, json};

use super::Asker;
use crate::companion::{
    client::{CompanionError, CompanionReply},
    xml::{self, find, list, member},
};

/// IAM gives this many items at once, and lets nothing have more policies or groups than that.
const WHOLE_LIST: (&str, &str) = ("MaxItems", "1000");

/// What has policies. IAM's operations for all three differ only in this word.
#[derive(Clone, Copy)]
struct Holder<'a> {
    /// `Role`, `User` or `Group`.
    kind: &'static str,
    name: &'a str,
}

impl Asker<'_> {
    async fn iam(
        &self,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Option<CompanionReply>, CompanionError> {
        self.query("iam", "2010-05-08", action, parameters).await
    }

    /// Asks for a part of what an entity may do. If the companion does not give it, that part
    /// cannot be read, which is no reason to fail a run.
    async fn part(
        &self,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Option<CompanionReply>, CompanionError> {
        match self.iam(action, parameters).await {
            Err(CompanionError::Broken(_) | CompanionError::Refused(_)) => Ok(None),
            answer => answer,
        }
    }

    pub(super) async fn instance_profile(&self) -> Result<Fact, CompanionError> {
        let name = [("InstanceProfileName", self.name())];
        let Some(answer) = self.iam("GetInstanceProfile", &name).await? else {
            return Ok(self.question.not_found());
        };
        let mut fact = self.question.found();
        if let Some(role) =
            answer.read(|root| Some(first_text(find(root, "InstanceProfile")?, "RoleName")))
        {
            fact.no_role = role.is_none();
            fact.role = role;
        }
        Ok(fact)
    }

    pub(super) async fn role(&self) -> Result<Fact, CompanionError> {
        let Some(answer) = self.iam("GetRole", &[("RoleName", self.name())]).await? else {
            return Ok(self.question.not_found());
        };
        let mut fact = self.question.found();
        let trust = answer.read(|root| document_in(root, "AssumeRolePolicyDocument"));
        let Some(trust) = trust.map(Trust::from).filter(Trust::is_policy) else {
            fact.stand_in = true;
            return Ok(fact);
        };
        let mut role = self.entity("Role", &answer).await?;
        role.trusts = Some(trust);
        fact.entity = Some(role);
        Ok(fact)
    }

    pub(super) async fn user(&self) -> Result<Fact, CompanionError> {
        let name = ("UserName", self.name());
        let Some(answer) = self.iam("GetUser", &[name]).await? else {
            return Ok(self.question.not_found());
        };
        let mut user = self.entity("User", &answer).await?;
        let policies = user.policies.get_or_insert_default();
        let groups = self.part("ListGroupsForUser", &[name, WHOLE_LIST]).await?;
        match groups.and_then(|groups| listed(&groups, "Groups", "GroupName")) {
            Some(groups) => {
                for name in &groups {
                    let kind = "Group";
                    policies.extend(self.policies_of(Holder { kind, name }).await?);
                }
            }
            None => policies.push(named(None, "of its groups")),
        }
        let mut fact = self.question.found();
        fact.entity = Some(user);
        Ok(fact)
    }

    /// Completes the answer to GetRole or GetUser.
    async fn entity(
        &self,
        kind: &'static str,
        answer: &CompanionReply,
    ) -> Result<Entity, CompanionError> {
        let name = self.name();
        let mut entity = Entity {
            policies: Some(self.policies_of(Holder { kind, name }).await?),
            path: answer.read(|root| first_text(root, "Path")),
            tags: answer.read(|root| Some(xml::tags(root, ["Tags", "Key", "Value"]))),
            ..Entity::default()
        };
        if let Some(arn) = answer.read(|root| first_text(root, "PermissionsBoundaryArn")) {
            entity.boundary = Some(self.managed_policy(&arn).await?);
        }
        Ok(entity)
    }

    async fn policies_of(&self, holder: Holder<'_>) -> Result<Vec<Policy>, CompanionError> {
        let kind = holder.kind;
        let name = (&*format!("{kind}Name"), holder.name);
        let whole_list = [name, WHOLE_LIST];
        let attached = self
            .part(&format!("ListAttached{kind}Policies"), &whole_list)
            .await?;
        let inline = self
            .part(&format!("List{kind}Policies"), &whole_list)
            .await?;
        let (Some(attached), Some(inline)) = (
            attached.and_then(|answer| listed(&answer, "AttachedPolicies", "PolicyArn")),
            inline.and_then(|answer| listed(&answer, "PolicyNames", "member")),
        ) else {
            return Ok(vec![named(None, "list")]);
        };

        let mut policies = Vec::new();
        for arn in &attached {
            policies.push(self.managed_policy(arn).await?);
        }
        for policy in &inline {
            let parameters = [name, ("PolicyName", policy)];
            let answer = self.part(&format!("Get{kind}Policy"), &parameters).await?;
            let read =
                |answer: CompanionReply| answer.read(|root| document_in(root, "PolicyDocument"));
            policies.push(named(answer.and_then(read), policy));
        }
        Ok(policies)
    }

    async fn managed_policy(&self, arn: &str) -> Result<Policy, CompanionError> {
        let by_arn = Policy::from(json!(arn));
        if by_arn.is_readable() {
            return Ok(by_arn);
        }
        let policy = ("PolicyArn", arn);
        let answer = self.part("GetPolicy", &[policy]).await?;
        let version =
            answer.and_then(|answer| answer.read(|root| first_text(root, "DefaultVersionId")));
        let Some(version) = version else {
            return Ok(by_arn);
        };
        let answer = self
            .part("GetPolicyVersion", &[policy, ("VersionId", &version)])
            .await?;
        let mut document =
            answer.and_then(|answer| answer.read(|root| document_in(root, "Document")));
        if let Some(document) = &mut document
            && arn.contains(":iam::aws:policy/")
        {
            // An emulator has only the commercial partition's copy of AWS's own policies.
            emr_sim_document::json::for_each_string(document, |_, text| {
                *text = text.replace("arn:aws:", "arn:*:");
            });
        }
        Ok(named(document, by_arn.name().unwrap_or_default()))
    }
}

fn first_text(node: Node, element: &str) -> Option<String> {
    xml::texts(node, element).next().map(str::to_owned)
}

/// Returns one member of each item of a list, or the items themselves if they are named so.
fn listed(answer: &CompanionReply, list_name: &str, name: &str) -> Option<Vec<String>> {
    answer.read(|root| {
        let items = list(root, list_name).into_iter();
        let texts = items.filter_map(|item| {
            if item.has_tag_name(name) {
                item.text()
            } else {
                member(item, name)
            }
        });
        Some(texts.map(str::to_owned).collect())
    })
}

/// Reads a policy's JSON, which IAM sends URL-encoded.
fn document_in(node: Node, element: &str) -> Option<Value> {
    let text = xml::texts(node, element).next()?;
    let document = serde_json::from_str(&percent_decode_str(text).decode_utf8_lossy()).ok();
    document.filter(Value::is_object)
}

/// Makes a policy that `why` can call by its name. Without a document it cannot be read.
fn named(document: Option<Value>, name: &str) -> Policy {
    let mut document = document.unwrap_or_default();
    document["Id"] = name.into();
    document.into()
}
