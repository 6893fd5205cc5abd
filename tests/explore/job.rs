//! A job that runs two steps on a cluster. It is careful, but for the habits that its arguments name.

use std::{env, error::Error, thread, time::Duration};

use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NAME: &str = "nightly";
const STEPS: [&str; 2] = ["orders", "customers"];
const ALIVE: [&str; 4] = ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"];
const TRIES: usize = 4;

pub(crate) struct Job {
    pub(crate) habits: Vec<String>,
}

/// Sends a request once. It gives `None` after an error that may pass.
fn send(operation: &str, request: &Value) -> Result<Option<Value>> {
    let post = ureq::post(env::var("AWS_ENDPOINT_URL")?);
    let post = post.config().http_status_as_error(false).build();
    let post = post.header("x-amz-target", format!("ElasticMapReduce.{operation}"));
    let Ok(mut response) = post.send(request.to_string()) else {
        return Ok(None);
    };
    let body = response.body_mut().read_to_string()?;
    match response.status().as_u16() {
        200 => Ok(Some(serde_json::from_str(&body).unwrap_or_default())),
        500.. => Ok(None),
        _ if body.contains("Throttling") || body.contains("is not valid") => Ok(None),
        _ => Err(body.into()),
    }
}

impl Job {
    pub(crate) fn run(&self) -> Result<()> {
        if self.has("is-guest") {
            return self.run_steps(&self.find_cluster()?.ok_or("the cluster is not up")?);
        }
        let cluster = self.launch()?;
        let result = self.run_steps(&cluster);
        if !self.has("does-not-wait") {
            self.end(&cluster)?;
        }
        result
    }

    fn has(&self, habit: &str) -> bool {
        self.habits.iter().any(|own| own == habit)
    }

    fn call(&self, operation: &str, request: &Value) -> Result<Value> {
        for _ in 0..if self.has("never-retries") { 1 } else { TRIES } {
            if let Some(answer) = send(operation, request)? {
                return Ok(answer);
            }
        }
        Err(format!("{operation} keeps failing").into())
    }

    /// Returns the id of the first item that is wanted, and reads no further.
    fn search(
        &self,
        list: &str,
        mut request: Value,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Result<Option<Value>> {
        loop {
            let page = self.call(&format!("List{list}"), &request)?;
            let mut items = page[list].as_array().into_iter().flatten();
            if let Some(item) = items.find(|item| is_wanted(item)) {
                return Ok(Some(item["Id"].clone()));
            }
            match page.get("Marker") {
                Some(marker) if !self.has("reads-one-page") => request["Marker"] = marker.clone(),
                _ => return Ok(None),
            }
        }
    }

    /// Sends a write, unless `find` shows that it has taken effect. One look may be stale.
    fn create(
        &self,
        operation: &str,
        request: &Value,
        id_at: &str,
        find: impl Fn() -> Result<Option<Value>>,
    ) -> Result<Value> {
        for _ in 0..TRIES {
            for _ in 0..self.looks() {
                if let Some(id) = find()? {
                    return Ok(id);
                }
            }
            if let Some(answer) = send(operation, request)? {
                return Ok(answer.pointer(id_at).ok_or("it gave no id")?.clone());
            }
            if self.has("pauses-after-an-error") {
                thread::sleep(Duration::from_secs(10));
            }
        }
        Err(format!("{operation} keeps failing").into())
    }

    fn looks(&self) -> usize {
        if self.has("never-looks") {
            0
        } else if self.has("looks-once") {
            1
        } else {
            2
        }
    }

    fn find_cluster(&self) -> Result<Option<Value>> {
        let request = json!({"ClusterStates": ALIVE});
        self.search("Clusters", request, |cluster| cluster["Name"] == NAME)
    }

    fn launch(&self) -> Result<Value> {
        let mut request = json!({
            "Name": NAME,
            "ReleaseLabel": "emr-7.2.0",
            "ServiceRole": "service",
            "JobFlowRole": "profile",
            "Instances": {
                "KeepJobFlowAliveWhenNoSteps": true,
                "MasterInstanceType": "m5.xlarge",
                "InstanceCount": 1,
            },
        });
        if !self.has("sets-no-idle-limit") {
            request["AutoTerminationPolicy"] = json!({"IdleTimeout": 3600});
        }
        let own = self.create("RunJobFlow", &request, "/JobFlowId", || self.find_cluster())?;
        if self.has("ends-twins")
            && let Some(twin) = self.search("Clusters", json!({}), |one| one["Id"] != own)?
        {
            self.end(&twin)?;
        }
        Ok(own)
    }

    fn end(&self, cluster: &Value) -> Result<()> {
        self.call("TerminateJobFlows", &json!({"JobFlowIds": [cluster]}))
            .map(drop)
    }

    fn run_steps(&self, cluster: &Value) -> Result<()> {
        for name in STEPS {
            let step = json!({"Name": name, "ActionOnFailure": "CONTINUE", "HadoopJarStep": {"Jar": "job.jar"}});
            let request = json!({"JobFlowId": cluster, "Steps": [step]});
            let listing = json!({"ClusterId": cluster});
            let find = || self.search("Steps", listing.clone(), |step| step["Name"] == name);
            let id = self.create("AddJobFlowSteps", &request, "/StepIds/0", find)?;
            if !self.has("does-not-wait") {
                self.wait_for_step(&json!({"ClusterId": cluster, "StepId": id}))?;
            }
        }
        Ok(())
    }

    fn wait_for_step(&self, request: &Value) -> Result<()> {
        loop {
            let answer = self.call("DescribeStep", request)?;
            match answer["Step"]["Status"]["State"].as_str().unwrap() {
                "PENDING" | "RUNNING" | "CANCEL_PENDING" => {}
                "COMPLETED" => return Ok(()),
                _ if self.has("takes-any-end") => return Ok(()),
                _ if self.has("knows-no-other-end") => {}
                state => return Err(format!("the step is {state}").into()),
            }
        }
    }
}
