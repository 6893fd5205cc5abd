//! `launch`, `call`, `poll` and `wait`. They send their JSON as written, which the SDK could not.

use std::time::{Duration, Instant};

use emr_sim_simulator::{ClientKind, Input, Principal, Request, launch_request};
use serde_json::{Map, Value, json};

use super::{
    Runner,
    answer::{CallError, StepAnswer, StepFailure},
};
use crate::format::{ApiAction, Body, Step, StepAction, variables};

const MAX_POLLS: usize = 20_000;

/// botocore lists the features in use after `m/`, and `B` stands for a waiter.
const WAITER_USER_AGENT: &str = "emr-sim m/B";

impl Runner<'_> {
    pub(super) async fn call_api(
        &mut self,
        step: &Step,
        action: &ApiAction,
    ) -> Result<StepAnswer, StepFailure> {
        match action {
            ApiAction::Launch(changes) => self.launch(step, changes).await,
            ApiAction::Call {
                operation, body, ..
            } => {
                let body = self.filled_body(step, body).await?;
                Ok(self.send(step, operation, &body).await)
            }
            ApiAction::Poll {
                operation,
                body,
                until,
            } => {
                let body = self.filled_body(step, body).await?;
                let until = self.conditions(step, "until", until).await?;
                self.poll(step, operation, &body, |result| until.check(result))
                    .await
            }
            ApiAction::Wait(states) => {
                let body = self.cluster_request()?;
                self.poll(step, "DescribeCluster", &body, |result| {
                    check_state(result, states)
                })
                .await
            }
        }
    }

    async fn launch(
        &mut self,
        step: &Step,
        changes: &Map<String, Value>,
    ) -> Result<StepAnswer, StepFailure> {
        let request = launch_request("conformance-${unique}", changes);
        let request = self.filled(step, &request).await?;
        let answer = self.send(step, "RunJobFlow", &request.to_string()).await;
        if answer.error.is_none() {
            self.set_variable("cluster", answer.result["JobFlowId"].clone());
            self.set_variable("cluster_arn", answer.result["ClusterArn"].clone());
        }
        Ok(answer)
    }

    async fn filled_body(&mut self, step: &Step, body: &Body) -> Result<String, StepFailure> {
        match body {
            Body::Text(text) => self.filled(step, text).await,
            Body::Json(value) => Ok(self.filled(step, value).await?.to_string()),
        }
    }

    /// Returns the body of a request about `${cluster}`.
    fn cluster_request(&self) -> Result<String, StepFailure> {
        match self.variables.get("cluster") {
            Some(id) => Ok(json!({"ClusterId": id}).to_string()),
            None => Err(StepFailure::new(
                "there is no cluster, since its launch failed",
            )),
        }
    }

    async fn send(&self, step: &Step, operation: &str, body: &str) -> StepAnswer {
        let region = self.region(step);
        if let Some(remote) = &self.remote {
            return remote.send(&region, operation, body).await;
        }
        let transport = self.transport(step.account);
        let other_service = match &step.action {
            StepAction::Api(ApiAction::Call { service, .. }) => service.as_deref(),
            _ => None,
        };
        let target = format!(
            "{}.{operation}",
            other_service.unwrap_or("ElasticMapReduce")
        );
        let service = other_service.unwrap_or("elasticmapreduce");
        let account = transport.account;
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={account}/20260101/{region}/{service}/aws4_request"
        );
        let (is_from_waiter, only_looks) = match step.action {
            StepAction::Api(ApiAction::Call {
                is_from_waiter,
                only_looks,
                ..
            }) => (is_from_waiter, only_looks),
            _ => (false, false),
        };
        let header = |name: &str| match name {
            "user-agent" if is_from_waiter => Some(WAITER_USER_AGENT),
            "x-amz-target" => Some(target.as_str()),
            "authorization" => Some(authorization.as_str()),
            _ => None,
        };
        let mut request = Request::new(header, body.as_bytes());
        if let Some(caller) = &step.caller {
            let caller = variables::fill_text(caller, &self.variables);
            request.principal = Some(Principal::named(&caller, account));
        }
        if only_looks {
            request.client = ClientKind::Onlooker;
        }
        match transport.send(&request).await {
            Ok(reply) => StepAnswer::decode(
                reply.status,
                &reply.body,
                None,
                reply.rule.map(|rule| rule.id()),
            ),
            Err(reason) => CallError::dropped(reason).into(),
        }
    }

    /// Returns the id of the first group or fleet with a role in `${cluster}`. It is asked for only
    /// once, since a repeated read can move time.
    pub(super) async fn node_set_id(
        &mut self,
        step: &Step,
        role: &str,
    ) -> Result<Value, StepFailure> {
        let request = self.cluster_request()?;
        let key = (request.clone(), role.to_owned());
        if let Some(id) = self.node_set_ids.get(&key) {
            return Ok(id.clone());
        }
        for kind in ["InstanceGroup", "InstanceFleet"] {
            let answer = self.send(step, &format!("List{kind}s"), &request).await;
            if answer
                .error
                .as_ref()
                .is_some_and(|error| error.code == "AccessDeniedException")
            {
                let message =
                    format!("`${{{role}}}` needs List{kind}s, which the caller is denied");
                return Err(StepFailure::new(message));
            }
            let mut sets = answer.result[format!("{kind}s")]
                .as_array()
                .into_iter()
                .flatten();
            if let Some(set) = sets.find(|set| set[format!("{kind}Type")] == role.to_uppercase()) {
                self.node_set_ids.insert(key, set["Id"].clone());
                return Ok(set["Id"].clone());
            }
        }
        Err(StepFailure::new(format!(
            "the cluster has no {role} group or fleet"
        )))
    }

    /// Repeats a read until `check` passes, or the read is refused.
    async fn poll(
        &self,
        step: &Step,
        operation: &str,
        body: &str,
        check: impl Fn(&Value) -> Result<(), StepFailure>,
    ) -> Result<StepAnswer, StepFailure> {
        let mut progress = PollProgress {
            started: Instant::now(),
            reads: 0,
            unchanged_reads: 0,
            last_result: Value::Null,
            awaits_hours: false,
        };
        loop {
            let answer = self.send(step, operation, body).await;
            if answer.error.is_some() {
                return Ok(answer);
            }
            let Err(mut failure) = check(&answer.result) else {
                return Ok(answer);
            };
            progress.note(answer.result);
            progress.awaits_hours = failure.message.contains("NormalizedInstanceHours");
            if let Err(why) = self.pass_time(step, &progress).await {
                failure.message += &format!(", {why}");
                return Err(failure);
            }
        }
    }

    /// Lets time pass before the next read. An error says why there is no point in another.
    ///
    /// The simulator is moved to its very next timer, so a poll sees every state.
    async fn pass_time(&self, step: &Step, progress: &PollProgress) -> Result<(), String> {
        if let Some(remote) = &self.remote {
            let has_patience_left = remote.pause(progress.reads, progress.started).await;
            return if has_patience_left {
                Ok(())
            } else {
                Err(format!("after {} reads", progress.reads))
            };
        }
        let mut simulator = self.driver.lock();
        let enough_reads = simulator.time().clock.reads_to_move_time();
        if enough_reads.is_some_and(|enough| progress.unchanged_reads < enough) {
            return Ok(());
        }
        let next_timeout = simulator.next_timeout(step.account.unwrap_or_default());
        let may_grow = progress.awaits_hours && progress.unchanged_reads <= READS_IN_TWO_HOURS;
        let pause = may_grow.then_some(PAUSE_FOR_HOURS);
        let Some(delay) = next_timeout.into_iter().chain(pause).min() else {
            return Err("and nothing more will happen".to_owned());
        };
        if progress.reads >= MAX_POLLS {
            return Err("after the limit of 20,000 reads".to_owned());
        }
        simulator.apply(Input::Jump(delay));
        Ok(())
    }
}

/// A poll for instance hours reads this often, and gives up once they have stood still for long.
const PAUSE_FOR_HOURS: Duration = Duration::from_secs(600);
const READS_IN_TWO_HOURS: usize = 12;

struct PollProgress {
    started: Instant,
    reads: usize,
    /// How many reads in a row have given the same as the one before.
    unchanged_reads: usize,
    last_result: Value,
    /// Whether the poll is waiting for instance hours, which grow with no timer behind them.
    awaits_hours: bool,
}

impl PollProgress {
    fn note(&mut self, result: Value) {
        self.reads += 1;
        self.unchanged_reads = if result == self.last_result {
            self.unchanged_reads + 1
        } else {
            0
        };
        self.last_result = result;
    }
}

fn check_state(described: &Value, wanted: &[String]) -> Result<(), StepFailure> {
    let status = &described["Cluster"]["Status"];
    let state = status["State"].as_str().unwrap_or("no state");
    if wanted.iter().any(|name| name == state) {
        return Ok(());
    }
    Err(StepFailure::new("the cluster's state is not as expected")
        .at(&["wait"])
        .comparing(
            wanted.join(" or "),
            format!("{state} {}", status["StateChangeReason"]),
        ))
}
