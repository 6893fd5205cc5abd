//! Sends the core's outputs to the companion's S3, CloudWatch and EventBridge.

use std::io::Write;

use axum::http::{Method, StatusCode};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::companion::{Companion, CompanionError};
use crate::{
    id::{ClusterId, Scope},
    outputs::{BusEvent, DataPoint, Object, Output},
};

/// PutEvents takes at most this many.
const EVENTS_IN_A_CALL: usize = 10;
/// PutMetricData takes 1,000, but an emulator's limit on the size of a form may be lower.
const POINTS_IN_A_CALL: usize = 500;

pub(super) async fn deliver(
    companion: &Companion,
    scope: &Scope,
    output: Output,
) -> Result<(), CompanionError> {
    match output {
        Output::Object(object) => put_object(companion, scope, object).await?,
        Output::Metrics(cluster, points) => {
            for batch in points.chunks(POINTS_IN_A_CALL) {
                put_metric_data(companion, scope, cluster, batch).await?;
            }
        }
        Output::Events(events) => {
            for batch in events.chunks(EVENTS_IN_A_CALL) {
                put_events(companion, scope, batch).await?;
            }
        }
        Output::RunStep(_) => {}
    }
    Ok(())
}

/// Returns whether anyone listens to the account's events. A companion that will not say has no
/// listener.
pub(super) async fn has_event_rule(
    companion: &Companion,
    scope: &Scope,
) -> Result<bool, CompanionError> {
    let answer = companion
        .json(scope, "events", "AWSEvents.ListRules", "{}".to_owned())
        .await?;
    let listed: Value = serde_json::from_str(answer.text()).unwrap_or_default();
    Ok(listed["Rules"].get(0).is_some())
}

async fn put_object(
    companion: &Companion,
    scope: &Scope,
    object: Object,
) -> Result<(), CompanionError> {
    let request = Companion::s3_request(Method::PUT, &object.url);
    if !object.is_log {
        let request = request.header("content-type", "application/octet-stream");
        let answer = companion
            .call(scope, "s3", request, object.text.into())
            .await?;
        let consequence = format!("a step's output {} was not written", object.url);
        return answer.expect_success("PutObject", &consequence).map(drop);
    }

    let request = request.header("content-type", "application/x-gzip");
    let answer = companion
        .call(scope, "s3", request, gzip(&object.text))
        .await?;
    // On AWS, a missing or forbidden log bucket fails nothing.
    if matches!(answer.status, StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
        return Ok(());
    }
    answer
        .expect_success("PutObject", "a log was not written")
        .map(drop)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let written = encoder.write_all(text.as_bytes());
    written
        .and_then(|()| encoder.finish())
        .expect("writing to memory cannot fail")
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
        add("Value", point.value.to_string());
    }
    let answer = companion.query(scope, "monitoring", &form).await?;
    answer
        .expect_success("PutMetricData", "clusters have no metrics")
        .map(drop)
}

async fn put_events(
    companion: &Companion,
    scope: &Scope,
    events: &[BusEvent],
) -> Result<(), CompanionError> {
    let to_entry = |event: &BusEvent| {
        json!({
            "Source": "aws.emr",
            "DetailType": event.detail_type,
            "Detail": event.detail,
            "Time": event.time.millis() / 1000,
            "Resources": [],
        })
    };
    let entries: Vec<Value> = events.iter().map(to_entry).collect();
    let body = json!({"Entries": entries}).to_string();
    let answer = companion
        .json(scope, "events", "AWSEvents.PutEvents", body)
        .await?;
    let consequence = "EventBridge rules get no events from EMR";
    let answer = answer.expect_success("PutEvents", consequence)?;

    let result: Value = serde_json::from_str(answer.text()).unwrap_or_default();
    if result["FailedEntryCount"].as_u64() > Some(0) {
        let message = format!("the companion refused the entries of PutEvents, so {consequence}");
        return Err(CompanionError::Refused(message));
    }
    Ok(())
}
