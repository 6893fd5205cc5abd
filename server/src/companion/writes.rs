//! The calls that put one of the core's outputs into the companion's S3, CloudWatch or EventBridge.

use std::{io::Write, sync::Arc};

use axum::http::{Method, StatusCode};
use emr_sim_simulator::{
    ClusterId, Scope,
    outputs::{BusEvent, DataPoint, Object},
};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::{
    client::{Companion, CompanionError},
    s3,
};

/// PutMetricData takes 1,000, but an emulator's limit on the size of a form may be lower.
const POINTS_IN_A_CALL: usize = 500;

pub(crate) async fn create_bucket(
    companion: &Companion,
    scope: &Scope,
    name: &str,
) -> Result<(), CompanionError> {
    // S3 refuses a constraint that names its first region.
    let body = match &*scope.region {
        "us-east-1" => String::new(),
        region => format!(
            "<CreateBucketConfiguration xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">\
             <LocationConstraint>{region}</LocationConstraint></CreateBucketConfiguration>"
        ),
    };
    let request = s3::request(Method::PUT, name).header("content-type", "application/xml");
    let answer = companion.call(scope, "s3", request, body.into()).await?;
    if answer.status == StatusCode::CONFLICT {
        return Ok(());
    }
    let consequence = format!("the world's bucket {name} was not made");
    answer
        .expect_success("CreateBucket", &consequence)
        .map(drop)
}

pub(crate) async fn put_object(
    companion: &Companion,
    scope: &Scope,
    object: Object,
) -> Result<(), CompanionError> {
    if s3::bucket_of(&object.url).is_none() {
        return Ok(());
    }
    let request = s3::request(Method::PUT, &object.url);
    if !object.is_log {
        let request = request.header("content-type", "application/octet-stream");
        let answer = companion
            .call(scope, "s3", request, object.parts.concat().into())
            .await?;
        let consequence = format!("a step's output {} was not written", object.url);
        let call = "the PutObject of a step's output";
        return answer.expect_success(call, &consequence).map(drop);
    }

    let request = request.header("content-type", "application/x-gzip");
    let answer = companion
        .call(scope, "s3", request, gzip(&object.parts))
        .await?;
    // On AWS, a missing or forbidden log bucket fails nothing.
    if matches!(answer.status, StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
        return Ok(());
    }
    answer
        .expect_success("the PutObject of a log", "it was not written")
        .map(drop)
}

fn gzip(parts: &[Arc<str>]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let written = parts
        .iter()
        .try_for_each(|part| encoder.write_all(part.as_bytes()));
    written
        .and_then(|()| encoder.finish())
        .expect("writing to memory cannot fail")
}

/// Sends a cluster's data points. A batch that is refused does not keep the others back.
pub(crate) async fn put_points(
    companion: &Companion,
    scope: &Scope,
    cluster: ClusterId,
    points: &[DataPoint],
) -> Result<(), CompanionError> {
    let mut result = Ok(());
    for batch in points.chunks(POINTS_IN_A_CALL) {
        match put_metric_data(companion, scope, cluster, batch).await {
            Ok(()) => {}
            Err(error @ CompanionError::Unreachable(_)) => return Err(error),
            Err(error) => result = Err(error.tolerated()),
        }
    }
    result
}

async fn put_metric_data(
    companion: &Companion,
    scope: &Scope,
    cluster: ClusterId,
    points: &[DataPoint],
) -> Result<(), CompanionError> {
    let mut form = vec![
        ("Action".to_owned(), "PutMetricData".to_owned()),
        ("Version".to_owned(), "2010-08-01".to_owned()),
        ("Namespace".to_owned(), "AWS/ElasticMapReduce".to_owned()),
    ];
    for (index, point) in points.iter().enumerate() {
        let mut add = |member: &str, value: String| {
            form.push((format!("MetricData.member.{}.{member}", index + 1), value));
        };
        add("MetricName", point.metric.to_owned());
        add("Dimensions.member.1.Name", "JobFlowId".to_owned());
        add("Dimensions.member.1.Value", cluster.to_string());
        add("Timestamp", point.time.to_string());
        add("Unit", point.unit.to_owned());
        add("Value", point.value.to_string());
    }
    let answer = companion.query(scope, "monitoring", &form).await?;
    answer
        .expect_success("PutMetricData", "clusters have no metrics")
        .map(drop)
}

/// Sends one event. An emulator may give up on a batch at the first event that it cannot deliver,
/// and does not say which that was.
pub(crate) async fn put_event(
    companion: &Companion,
    scope: &Scope,
    event: &BusEvent,
) -> Result<(), CompanionError> {
    let entry = json!({
        "Source": "aws.emr",
        "DetailType": event.detail_type,
        "Detail": event.detail,
        "Time": event.time.millis() / 1000,
        "Resources": [],
    });
    let body = json!({"Entries": [entry]}).to_string();
    let answer = companion.json(scope, "events", "AWSEvents.PutEvents", body);
    let answer = answer.await.map_err(CompanionError::tolerated)?;

    let result: Value = serde_json::from_str(answer.text()).unwrap_or_default();
    if answer.status.is_success() && result["FailedEntryCount"].as_u64().unwrap_or(0) == 0 {
        return Ok(());
    }
    Err(CompanionError::Refused(format!(
        "the companion refused an event of PutEvents ({}), so a rule may not have got it",
        answer.status
    )))
}
