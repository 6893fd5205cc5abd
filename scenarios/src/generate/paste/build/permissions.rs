//! Gives a caller, or a service role, the policies under which AWS says what was pasted.

use std::sync::LazyLock;

use emr_sim_simulator::{AccountId, Operation};
use regex::Regex;
use serde_json::{Value, json};

use super::draft::Draft;
use crate::{format::variables, generate::rule_search};

const PASS_ROLE: &str = "iam:PassRole";

/// People mask the account in an ARN, in any way.
static ACCOUNT_IN_ARN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "(?<start>arn:[^: ]*:[^: ]*:[^: ]*:)[^: ]+:";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A role whose name has one of these is more likely the nodes' than the service's.
const SIGNS_OF_NODE_ROLE: [&str; 4] = ["ec2", "instance", "node", "profile"];

/// The parts of an AccessDeniedException.
pub(super) struct PastedDenial {
    /// The message in the simulator's own account, without the ARN of the policy that denied.
    pub(super) message: String,
    caller: String,
    action: String,
    resource: String,
    reason: String,
}

impl PastedDenial {
    pub(super) fn read(message: &str) -> Option<Self> {
        let own_account = format!("${{start}}{}:", AccountId::default());
        let message = ACCOUNT_IN_ARN.replace_all(message, own_account);
        let message = message.split_inclusive("policy: ").next()?;
        let message = message.trim_end_matches([':', ' ', '.']);
        let mut matches = rule_search::matching(message).into_iter();
        let found = matches.find(|found| found.rule.id() == "access-denied")?;
        let [caller, action, ending] = <[String; 3]>::try_from(found.values).ok()?;
        let mut words = ending.split_whitespace();
        Some(Self {
            message: message.to_owned(),
            caller: variables::escape(&caller),
            action: variables::escape(&action),
            resource: variables::escape(words.next()?),
            reason: Vec::from_iter(words).join(" "),
        })
    }

    /// Returns the operation that most likely needed the action.
    pub(super) fn operation(&self) -> Option<Operation> {
        if self.action == PASS_ROLE || self.resource.ends_with(":cluster/*") {
            return Some(Operation::RunJobFlow);
        }
        Operation::named(self.action.strip_prefix("elasticmapreduce:")?)
    }

    /// Has the draft's last call made by the pasted caller, who may do all but the pasted action.
    /// The second draft also gives a launch what makes it need that action.
    pub(super) fn applied_to(&self, call: &Draft) -> [Draft; 2] {
        let mut signed = call.with_world(&self.world());
        if let Some(step) = signed.steps.last_mut() {
            step["caller"] = self.caller.as_str().into();
        }
        let mut completed = signed.clone();
        if let Some(launch) = completed
            .steps
            .last_mut()
            .and_then(|step| step.get_mut("launch"))
        {
            self.complete(launch);
        }
        [signed, completed]
    }

    fn world(&self) -> Value {
        let resource = if self.action == PASS_ROLE {
            &self.resource
        } else {
            "*"
        };
        let deny = json!({"Effect": "Deny", "Action": self.action, "Resource": resource});
        let deny = json!({"Statement": [deny]});
        let mut all_else =
            vec![json!({"Effect": "Allow", "NotAction": self.action, "Resource": "*"})];
        if self.action == PASS_ROLE {
            all_else.push(json!({"Effect": "Allow", "Action": PASS_ROLE, "NotResource": resource}));
        }
        let all_else = json!({"Statement": all_else});

        let has = |words| self.reason.contains(words);
        let entity = match (has("explicit deny"), has("boundary")) {
            _ if has("service control") => return json!({"organization_policies": [deny]}),
            (true, true) => json!({"boundary": deny}),
            (true, false) => json!({"policies": ["AdministratorAccess", deny]}),
            (false, true) => json!({"boundary": all_else}),
            (false, false) => json!({"policies": [all_else]}),
        };
        match Vec::from_iter(self.caller.split('/'))[..] {
            [kind, role, _session] if kind.ends_with(":assumed-role") => {
                json!({"roles": {role: entity}})
            }
            [.., user] => json!({"users": {user: entity}}),
            [] => Value::Null,
        }
    }

    fn complete(&self, launch: &mut Value) {
        if self.action != PASS_ROLE {
            launch["Tags"] = json!([{"Key": "team", "Value": "data"}]);
            return;
        }
        let path_and_name = self
            .resource
            .split_once(":role/")
            .map_or("", |(_, rest)| rest);
        let lower_case = path_and_name.to_lowercase();
        let is_for_nodes = SIGNS_OF_NODE_ROLE
            .iter()
            .any(|sign| lower_case.contains(sign));
        // Only an ARN can give a role's path, and a profile's role has none.
        match (path_and_name.contains('/'), is_for_nodes) {
            (true, _) => launch["ServiceRole"] = self.resource.as_str().into(),
            (false, true) => launch["JobFlowRole"] = path_and_name.into(),
            (false, false) => launch["ServiceRole"] = path_and_name.into(),
        }
    }
}

/// Returns the draft with a service role that is sure to end its launch with this message, if the
/// message is about that role. It is for a launch that the rule's own example does not fit.
pub(super) fn with_unfit_service_role(draft: &Draft, message: &str) -> Option<Draft> {
    let found = rule_search::matching(message).into_iter().next()?;
    let description = match found.rule.id().as_str() {
        "service-role-invalid" => json!({"trusts": ["ec2.amazonaws.com"]}),
        "service-role-lacks-ec2-permissions" => json!({"policies": []}),
        _ => return None,
    };
    let role = variables::escape(found.values.first()?);
    let mut draft = draft.with_world(&json!({"roles": {&role: description}}));
    draft.launch_mut()?["ServiceRole"] = role.into();
    Some(draft)
}
