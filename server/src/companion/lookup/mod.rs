//! Asks the companion's IAM, STS, EC2 and S3 what the core would like to know.

mod ec2;
mod iam;

use axum::http::{Method, StatusCode};
use emr_sim_simulator::{
    Principal, Scope,
    facts::{Fact, Question, Subject},
};
use serde_json::Value;

use super::{
    client::{Companion, CompanionError, CompanionReply},
    s3, xml,
};

const TAKEN_ON_TRUST: &str = "what it was asked about is taken to exist, and to be in order";

pub(crate) async fn answer(
    companion: &Companion,
    scope: &Scope,
    question: &Question,
) -> Result<Fact, CompanionError> {
    let asker = Asker {
        companion,
        scope,
        question,
    };
    match question.subject {
        Subject::Role => asker.role().await,
        Subject::User => asker.user().await,
        Subject::InstanceProfile => asker.instance_profile().await,
        Subject::Subnet => asker.subnet().await,
        Subject::Vpc => asker.vpc().await,
        Subject::SecurityGroup => asker.security_group().await,
        Subject::KeyPair => asker.key_pair().await,
        Subject::Bucket => asker.bucket().await,
        Subject::S3Object => asker.object().await,
    }
}

/// Returns whether anyone listens to the account's events. A companion that will not say has no
/// listener.
pub(crate) async fn has_event_rule(
    companion: &Companion,
    scope: &Scope,
) -> Result<bool, CompanionError> {
    let answer = companion
        .json(scope, "events", "AWSEvents.ListRules", "{}".to_owned())
        .await?;
    let listed: Value = serde_json::from_str(answer.text()).unwrap_or_default();
    let takes_events =
        |rule: &Value| rule["EventPattern"].is_string() && rule["State"] != "DISABLED";
    let rules = listed["Rules"].as_array();
    Ok(rules.is_some_and(|rules| rules.iter().any(takes_events)))
}

/// Returns the user or the role that the companion has issued a key to, if it has.
pub(crate) async fn owner_of_key(
    companion: &Companion,
    key: &str,
    region: &str,
) -> Result<Option<Principal>, CompanionError> {
    let answer = companion.identify(key, region).await?;
    let answer = answer.unless_broken("GetCallerIdentity")?;
    Ok(answer.read(|root| Principal::from_arn(xml::texts(root, "Arn").next()?)))
}

struct Asker<'a> {
    companion: &'a Companion,
    scope: &'a Scope,
    question: &'a Question,
}

impl Asker<'_> {
    fn name(&self) -> &str {
        &self.question.name
    }

    /// Calls a service that takes forms. Returns `None` if it says that there is no such thing.
    async fn query(
        &self,
        service: &str,
        version: &str,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Option<CompanionReply>, CompanionError> {
        let form = [&[("Action", action), ("Version", version)], parameters].concat();
        let answer = self.companion.query(self.scope, service, &form).await?;
        let codes = ["NoSuchEntity", ".NotFound", ".Malformed"];
        if answer.status.is_client_error() && codes.iter().any(|code| answer.text().contains(code))
        {
            return Ok(None);
        }
        answer.expect_success(action, TAKEN_ON_TRUST).map(Some)
    }

    async fn bucket(&self) -> Result<Fact, CompanionError> {
        let request = s3::request_for_policy(self.name());
        let answer = self
            .companion
            .call(self.scope, "s3", request, Vec::new())
            .await?;
        let mut fact = self.question.found();
        if answer.status != StatusCode::NOT_FOUND {
            let answer = answer.expect_success("GetBucketPolicy", TAKEN_ON_TRUST)?;
            let document = serde_json::from_str::<Value>(answer.text()).ok();
            fact.policy = document.map(Into::into);
        }
        Ok(fact)
    }

    /// An object is missing if the companion has its bucket, and neither its key nor a folder of
    /// that name.
    async fn object(&self) -> Result<Fact, CompanionError> {
        let url = &self.question.name;
        let mut fact = self.question.not_found();
        let Some(bucket) = s3::bucket_of(url) else {
            fact.missing = true;
            return Ok(fact);
        };
        if self.s3_has(url).await? {
            return Ok(self.question.found());
        }
        if self.s3_has(bucket).await? {
            fact.missing = !self.s3_has_folder(url).await?;
        }
        Ok(fact)
    }

    async fn s3_has_folder(&self, url: &str) -> Result<bool, CompanionError> {
        let request = s3::request_for_listing(url);
        let answer = self
            .companion
            .call(self.scope, "s3", request, Vec::new())
            .await?;
        let answer = answer.unless_broken("ListObjectsV2")?;
        let first_key = answer.read(|root| xml::texts(root, "Key").next().map(drop));
        Ok(first_key.is_some())
    }

    async fn s3_has(&self, bucket_or_url: &str) -> Result<bool, CompanionError> {
        let request = s3::request(Method::HEAD, bucket_or_url);
        let answer = self
            .companion
            .call(self.scope, "s3", request, Vec::new())
            .await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(false);
        }
        answer
            .expect_success("HeadObject", TAKEN_ON_TRUST)
            .map(|_| true)
    }
}
