//! `launch`, `call`, `poll` and `wait`. They send their JSON as written, which the SDK could not.

use emr_sim_simulator::{Clock, Request};
use serde_json::{Map, Value, json};

use super::{Answer, Complaint, Runner, Trouble, expect};
use crate::format::Step;

const MAX_POLLS: usize = 20_000;
/// More reads than the `auto` clock needs to see that a client is waiting.
const AUTO_READS: usize = 6;

fn default_launch() -> Value {
    let group =
        |role| json!({"InstanceRole": role, "InstanceType": "m5.xlarge", "InstanceCount": 1});
    json!({
        "Name": "conformance-${unique}",
        "ReleaseLabel": "emr-7.2.0",
        "Applications": [{"Name": "Hadoop"}, {"Name": "Spark"}],
        "ServiceRole": "EMR_DefaultRole",
        "JobFlowRole": "EMR_EC2_DefaultRole",
        "Instances": {"KeepJobFlowAliveWhenNoSteps": true, "InstanceGroups": [group("MASTER"), group("CORE")]},
    })
}

/// Maps merge, `null` removes, and anything else replaces.
fn overlay(base: &mut Value, changes: &Map<String, Value>) {
    let Value::Object(base) = base else { return };
    for (key, change) in changes {
        match (base.get_mut(key), change) {
            (_, Value::Null) => drop(base.shift_remove(key)),
            (Some(inner @ Value::Object(_)), Value::Object(changes)) => overlay(inner, changes),
            _ => drop(base.insert(key.clone(), change.clone())),
        }
    }
}

fn launch_request(changes: &Map<String, Value>) -> Value {
    let mut request = default_launch();
    let gives = |key: &&str| {
        changes
            .get("Instances")
            .is_some_and(|instances| instances.get(key).is_some())
    };
    if ["InstanceFleets", "MasterInstanceType", "InstanceCount"]
        .iter()
        .any(gives)
    {
        overlay(
            &mut request["Instances"],
            &Map::from_iter([("InstanceGroups".to_owned(), Value::Null)]),
        );
    }
    overlay(&mut request, changes);
    request
}

pub(super) fn decode(
    status: u16,
    body: &[u8],
    error_header: Option<&str>,
    rule: Option<String>,
) -> Answer {
    let text = || {
        String::from_utf8_lossy(body)
            .chars()
            .take(300)
            .collect::<String>()
    };
    let result = if body.is_empty() {
        json!({})
    } else {
        serde_json::from_slice(body).unwrap_or_else(|_| json!({"message": text()}))
    };
    let error = (status >= 400).then(|| {
        let kind = result["__type"]
            .as_str()
            .or(error_header)
            .unwrap_or_default();
        Trouble {
            code: kind
                .rsplit('#')
                .next()
                .and_then(|code| code.split(':').next())
                .unwrap_or_default()
                .to_owned(),
            message: result["Message"]
                .as_str()
                .or(result["message"].as_str())
                .unwrap_or_default()
                .to_owned(),
            status,
            rule,
            dropped: false,
        }
    });
    Answer { result, error }
}

impl Runner<'_> {
    async fn send(&mut self, step: &Step, operation: &str, body: &str) -> Answer {
        let (wire, region) = (self.wire(step), self.region(step).to_owned());
        if let Some(remote) = &mut self.remote {
            return remote.send(&region, operation, body).await;
        }
        let (prefix, service) = step
            .service
            .as_deref()
            .map_or(("ElasticMapReduce", "elasticmapreduce"), |other| {
                (other, other)
            });
        let target = format!("{prefix}.{operation}");
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/20260101/{region}/{service}/aws4_request",
            wire.account
        );
        let header = |name: &str| {
            [("x-amz-target", &target), ("authorization", &authorization)]
                .iter()
                .find(|it| it.0 == name)
                .map(|it| it.1.as_str())
        };
        match wire.send(&Request::new(header, body.as_bytes())) {
            Some(reply) => decode(
                reply.status,
                &reply.body,
                None,
                reply.rule.map(|rule| rule.id()),
            ),
            None => Trouble {
                message: "the connection dropped".into(),
                dropped: true,
                ..Trouble::default()
            }
            .into(),
        }
    }

    fn cluster(&self) -> Result<Value, Complaint> {
        self.values
            .get("cluster")
            .cloned()
            .ok_or_else(|| Complaint::new("there is no cluster, since its launch failed"))
    }

    /// The first group or fleet of a kind in `${cluster}`. It is asked for once, since a repeated
    /// read can move time.
    pub(super) async fn node_set_id(
        &mut self,
        step: &Step,
        role: &str,
    ) -> Result<Value, Complaint> {
        let key = (self.cluster()?.to_string(), role.to_owned());
        for kind in ["InstanceGroup", "InstanceFleet"] {
            if !self.node_sets.contains_key(&key) {
                let listed = self
                    .send(
                        step,
                        &format!("List{kind}s"),
                        &json!({"ClusterId": self.cluster()?}).to_string(),
                    )
                    .await;
                let mut sets = listed.result[format!("{kind}s")]
                    .as_array()
                    .into_iter()
                    .flatten();
                let found = sets.find(|set| set[format!("{kind}Type")] == role.to_uppercase());
                self.node_sets
                    .extend(found.map(|set| (key.clone(), set["Id"].clone())));
            }
        }
        self.node_sets
            .get(&key)
            .cloned()
            .ok_or_else(|| Complaint::new(format!("the cluster has no {role} group or fleet")))
    }

    pub(super) async fn call_api(&mut self, step: &Step) -> Result<Answer, Complaint> {
        if let Some(changes) = &step.launch {
            let request = self.filled(step, &launch_request(changes)).await?;
            let answer = self.send(step, "RunJobFlow", &request.to_string()).await;
            if answer.error.is_none() {
                self.values.extend(
                    [("cluster", "JobFlowId"), ("cluster_arn", "ClusterArn")]
                        .map(|(name, member)| (name.to_owned(), answer.result[member].clone())),
                );
            }
            return Ok(answer);
        }
        if let Some(states) = &step.wait {
            let reached = |result: &Value| match &result["Cluster"]["Status"] {
                status if states.all().iter().any(|state| status["State"] == **state) => Ok(()),
                status => Err(Complaint::new("the cluster's state is not as expected")
                    .at(&["wait"])
                    .comparing(
                        states.all().join(" or "),
                        format!(
                            "{} {}",
                            status["State"].as_str().unwrap_or("no state"),
                            status["StateChangeReason"]
                        ),
                    )),
            };
            return self
                .poll(
                    step,
                    "DescribeCluster",
                    &json!({"ClusterId": self.cluster()?}).to_string(),
                    reached,
                )
                .await;
        }
        let body = match &step.body {
            Some(text) => self.filled(step, text).await?,
            None => self
                .filled(step, step.with.as_ref().unwrap_or(&json!({})))
                .await?
                .to_string(),
        };
        if let Some(operation) = &step.poll {
            let until = self.filled(step, &step.until).await?;
            return self
                .poll(step, operation, &body, |result| {
                    expect::holds("until", &step.until, &until, result)
                })
                .await;
        }
        Ok(self
            .send(step, step.call.as_deref().unwrap_or_default(), &body)
            .await)
    }

    /// Moves time to each next event, so it sees every state, and knows when nothing more will
    /// come.
    async fn poll(
        &mut self,
        step: &Step,
        operation: &str,
        body: &str,
        holds: impl Fn(&Value) -> Result<(), Complaint>,
    ) -> Result<Answer, Complaint> {
        let (account, started, mut last, mut unchanged) = (
            self.wire(step).account,
            std::time::Instant::now(),
            Value::Null,
            0,
        );
        let mut reads = 0;
        loop {
            reads += 1;
            let answer = self.send(step, operation, body).await;
            let Some(complaint) = holds(&answer.result)
                .err()
                .filter(|_| answer.error.is_none())
            else {
                return Ok(answer);
            };
            let give_up = |why: &str| {
                Err(Complaint {
                    message: format!("{}, {why}", complaint.message),
                    ..complaint
                })
            };
            unchanged = if answer.result == last {
                unchanged + 1
            } else {
                0
            };
            last = answer.result;
            if let Some(remote) = &self.remote {
                if !remote.pause(reads, started).await {
                    return give_up(&format!("after {reads} reads"));
                }
            } else if self.simulator.lock().clock() != Clock::Auto || unchanged >= AUTO_READS {
                let mut simulator = self.simulator.lock();
                match simulator.next_due(account) {
                    Some(by) if reads < MAX_POLLS => simulator.advance(None, by),
                    Some(_) => return give_up(&format!("after {MAX_POLLS} reads")),
                    None => return give_up("and nothing more will happen"),
                }
            }
        }
    }
}
