//! Finds the work for EMR in a call that has gone to the companion, where no rule applies.

use std::{collections::BTreeSet, sync::LazyLock};

use axum::http::{Method, Uri};
use emr_sim_simulator::{Scope, is_name_of_read, journal::UnsimulatedWork, protocol::form_value};
use regex::Regex;
use roxmltree::Document;
use serde_json::{Value, json};

use super::{
    client::{Companion, CompanionError, CompanionReply},
    s3::{self, S3Address},
    workflows::{Note, WorkflowService},
    xml::{list, texts},
};

const NESTED_STACK: &str = "AWS::CloudFormation::Stack";

const NO_PACKAGE: &str =
    "only the moto of `--companion moto` or `@mock_aws` can run it against the simulator";
const OTHER_EMR: &str = "EMR Serverless and EMR on EKS are not simulated";

/// How a template or a state machine names work for some kinds of EMR.
struct Signs {
    /// A resource, in JSON or in YAML. What follows a `#` is a comment.
    resource: Regex,
    /// The end of a task's ARN.
    task: Regex,
}

static OF_ANY_EMR: LazyLock<Signs> = LazyLock::new(|| {
    Signs::new(
        "EMR|EMRServerless|EMRContainers",
        "elasticmapreduce|emr|emr-?serverless|emr-?containers",
    )
});
static OF_OTHER_EMR: LazyLock<Signs> = LazyLock::new(|| {
    Signs::new(
        "EMRServerless|EMRContainers",
        "emr-?serverless|emr-?containers",
    )
});

impl Signs {
    fn new(namespaces: &str, services: &str) -> Self {
        let key = r#"(?m)(?:"Type"|^[^#\n]*(?-u:\b)Type'?)\s*:\s*["']?"#;
        let pattern = |text: String| Regex::new(&text).expect("the pattern is valid");
        Self {
            resource: pattern(format!("{key}AWS::(?:{namespaces})::")),
            task: pattern(format!(":states:::(?:aws-sdk:)?(?:{services}):")),
        }
    }

    fn work_in_template(&self, template: &str) -> Option<UnsimulatedWork> {
        if self.resource.is_match(template) {
            Some(UnsimulatedWork::Stack)
        } else if self.task.is_match(template) {
            Some(UnsimulatedWork::StateMachine)
        } else {
            None
        }
    }
}

/// Work for EMR that has gone past the simulator.
pub(crate) struct Unsimulated {
    pub(crate) work: UnsimulatedWork,
    /// What kept it from the simulator, if that is known.
    pub(crate) obstacle: Option<String>,
}

/// A client's call that the companion has answered.
pub(crate) struct AnsweredCall<'a> {
    pub(crate) companion: &'a Companion,
    pub(crate) scope: &'a Scope,
    pub(crate) service: &'a str,
    pub(crate) operation: &'a str,
    /// This is empty unless it is a form, or [`AnsweredCall::needs_body_for`] the service.
    pub(crate) body: &'a [u8],
}

type Found = Result<Option<UnsimulatedWork>, CompanionError>;

impl AnsweredCall<'_> {
    /// Returns whether a service can be given work for EMR.
    pub(crate) fn needs_body_for(service: &str) -> bool {
        service == "cloudcontrolapi" || WorkflowService::named(service).is_some()
    }

    pub(crate) fn is_read(&self) -> bool {
        is_name_of_read(self.operation)
    }

    /// An error means that the companion has failed, so that nobody can tell.
    pub(crate) async fn unsimulated(
        &self,
        note: Option<Note>,
    ) -> Result<Option<Unsimulated>, CompanionError> {
        let (signs, obstacle) = match note {
            Some(note) if note.is_simulated => (&OF_OTHER_EMR, Some(OTHER_EMR.to_owned())),
            Some(note) => (&OF_ANY_EMR, note.obstacle),
            None => {
                let service = WorkflowService::named(self.service);
                (&OF_ANY_EMR, service.map(|_| NO_PACKAGE.to_owned()))
            }
        };
        let work = self.work(signs).await?;
        Ok(work.map(|work| Unsimulated { work, obstacle }))
    }

    async fn work(&self, signs: &LazyLock<Signs>) -> Found {
        let verbs = ["Create", "Update", "Execute", "Start", "Test"];
        let gives_work = verbs.iter().any(|verb| self.operation.starts_with(verb));
        match self.service {
            "emr-serverless" => Ok(Some(UnsimulatedWork::Serverless)),
            "emr-containers" => Ok(Some(UnsimulatedWork::Eks)),
            "cloudformation" if gives_work => self.work_in_stack(signs).await,
            "states" if gives_work => self.work_in_state_machine(signs).await,
            "cloudcontrolapi" if gives_work => {
                let request = self.json_body();
                let type_name = request["TypeName"].as_str().unwrap_or_default();
                let is_emrs = type_name.starts_with("AWS::EMR");
                Ok(is_emrs.then_some(UnsimulatedWork::Stack))
            }
            _ => Ok(None),
        }
    }

    fn json_body(&self) -> Value {
        serde_json::from_slice(self.body).unwrap_or_default()
    }

    /// A machine that is started may have been made before the simulator was.
    async fn work_in_state_machine(&self, signs: &Signs) -> Found {
        let mut machine = self.json_body();
        if self.operation.starts_with("Start") {
            let request = json!({"stateMachineArn": machine["stateMachineArn"]}).to_string();
            let target = "AWSStepFunctions.DescribeStateMachine";
            let answer = self.companion.json(self.scope, "states", target, request);
            let answer = answer.await?.unless_broken("DescribeStateMachine")?;
            machine = serde_json::from_str(answer.text()).unwrap_or_default();
        }
        let definition = machine["definition"].as_str().unwrap_or_default();
        let has_tasks = signs.task.is_match(definition);
        Ok(has_tasks.then_some(UnsimulatedWork::StateMachine))
    }

    async fn work_in_stack(&self, signs: &Signs) -> Found {
        if let Some(work) = signs.work_in_template(&self.template_of_request().await?) {
            return Ok(Some(work));
        }
        // Only the companion knows what the URL of a nested stack's template came to.
        let mut stacks = Vec::from_iter(form_value(self.body, "StackName"));
        let mut seen = BTreeSet::new();
        while let Some(stack) = stacks.pop() {
            if !seen.insert(stack.clone()) {
                continue;
            }
            let template = self.template_of_stack(&stack).await?;
            if let Some(work) = signs.work_in_template(&template) {
                return Ok(Some(work));
            }
            if template.contains(NESTED_STACK) {
                let resources = self.ask_about("DescribeStackResources", &stack).await?;
                stacks.extend(nested_stacks(resources.text()));
            }
        }
        Ok(None)
    }

    async fn template_of_request(&self) -> Result<String, CompanionError> {
        let url = form_value(self.body, "TemplateURL").and_then(|url| url.parse::<Uri>().ok());
        let Some(url) = url else {
            return Ok(form_value(self.body, "TemplateBody").unwrap_or_default());
        };
        let address = S3Address::new(url.host().unwrap_or_default(), url.path());
        let request = s3::request(Method::GET, &address.path());
        let answer = self.companion.call(self.scope, "s3", request, Vec::new());
        let answer = answer.await?.unless_broken("the GetObject of a template")?;
        Ok(answer.text().to_owned())
    }

    async fn template_of_stack(&self, stack: &str) -> Result<String, CompanionError> {
        let answer = self.ask_about("GetTemplate", stack).await?;
        let Ok(document) = Document::parse(answer.text()) else {
            return Ok(String::new());
        };
        Ok(texts(document.root(), "TemplateBody").collect())
    }

    async fn ask_about(&self, action: &str, stack: &str) -> Result<CompanionReply, CompanionError> {
        let form = [
            ("Action", action),
            ("Version", "2010-05-15"),
            ("StackName", stack),
        ];
        let answer = self.companion.query(self.scope, "cloudformation", &form);
        answer.await?.unless_broken(action)
    }
}

/// Reads DescribeStackResources, and returns the ids of the stacks among them.
fn nested_stacks(xml: &str) -> Vec<String> {
    let Ok(document) = Document::parse(xml) else {
        return Vec::new();
    };
    let resources = list(document.root(), "StackResources").into_iter();
    resources
        .filter(|&resource| texts(resource, "ResourceType").any(|name| name == NESTED_STACK))
        .filter_map(|stack| texts(stack, "PhysicalResourceId").next())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_has_work_for_emr_in_its_resources_and_its_tasks() {
        for template in [
            r##"{"Description":"#1","Resources":{"A":{"Type":"AWS::EMR::Cluster"}}}"##,
            "Resources:\r\n  A:\r\n    Type: AWS::EMR::Step\r\n",
            "Resources: {A: {'Type': 'AWS::EMRServerless::Application'}}",
        ] {
            assert_eq!(
                OF_ANY_EMR.work_in_template(template),
                Some(UnsimulatedWork::Stack)
            );
        }
        for template in [
            "Resource: !Sub arn:${AWS::Partition}:states:::elasticmapreduce:addStep.sync",
            r#"{"Ref": "AWS::Partition"}, ":states:::aws-sdk:emr:runJobFlow\"""#,
            "Resource: arn:aws:states:::emr-containers:startJobRun",
        ] {
            let work = OF_ANY_EMR.work_in_template(template);
            assert_eq!(work, Some(UnsimulatedWork::StateMachine));
        }
    }

    #[test]
    fn a_template_that_only_speaks_of_emr_has_none() {
        for template in [
            "Description: The role for an AWS::EMR::Cluster",
            "    # Type: AWS::EMR::Cluster",
            "ResourceType: AWS::EMR::Cluster",
            "Action: [elasticmapreduce:RunJobFlow, emr-serverless:StartJobRun]",
            "Resource: arn:aws:states:::lambda:invoke",
        ] {
            assert_eq!(OF_ANY_EMR.work_in_template(template), None, "{template}");
        }
    }
}
