//! A client as many are written. It retries whatever fails, and drains its task group without
//! asking if it still can.

use serde_json::{Value, json};

fn call(operation: &str, request: &Value) -> Result<Value, ureq::Error> {
    let send = || {
        let post = ureq::post(std::env::var("AWS_ENDPOINT_URL").unwrap());
        let post = post.header("x-amz-target", format!("ElasticMapReduce.{operation}"));
        post.send(request.to_string())?.body_mut().read_to_string()
    };
    Ok(serde_json::from_str(&send().or_else(|_| send()).or_else(|_| send())?).unwrap())
}

fn newest_cluster(states: &[&str]) -> Result<Value, ureq::Error> {
    Ok(call("ListClusters", &json!({"ClusterStates": states}))?["Clusters"][0]["Id"].clone())
}

pub(crate) fn up() -> Result<(), ureq::Error> {
    let mut cluster = newest_cluster(&["STARTING", "WAITING"])?;
    if cluster.is_null() {
        let group =
            |role| json!({"InstanceRole": role, "InstanceType": "m5.xlarge", "InstanceCount": 1});
        let request = json!({
            "Name": "naive",
            "ReleaseLabel": "emr-7.2.0",
            "ServiceRole": "service",
            "JobFlowRole": "profile",
            "Instances": {
                "KeepJobFlowAliveWhenNoSteps": true,
                "InstanceGroups": (["MASTER", "CORE", "TASK"].map(group)),
            },
        });
        cluster = call("RunJobFlow", &request)?["JobFlowId"].clone();
    }
    while call("DescribeCluster", &json!({"ClusterId": cluster}))?["Cluster"]["Status"]["State"]
        == "STARTING"
    {}
    Ok(())
}

pub(crate) fn down() -> Result<(), ureq::Error> {
    let cluster = newest_cluster(&[])?;
    let groups = call("ListInstanceGroups", &json!({"ClusterId": cluster}))?;
    for group in groups["InstanceGroups"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|group| group["InstanceGroupType"] == "TASK")
    {
        call(
            "ModifyInstanceGroups",
            &json!({"InstanceGroups": [{"InstanceGroupId": group["Id"], "InstanceCount": 0}]}),
        )?;
    }
    call("TerminateJobFlows", &json!({"JobFlowIds": [cluster]})).map(drop)
}
