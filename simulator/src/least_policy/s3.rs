//! The actions that an operation of S3 needs. Unlike EMR's, they often have other names.

use super::as_text;
use crate::{journal::Call, world::bucket_in};

/// Each action, with the operations that need it.
const ACTIONS: [(&str, &[&str]); 8] = [
    ("DeleteObject", &["DeleteObjects"]),
    (
        "GetObject",
        &[
            "GetObjectAttributes",
            "GetObjectTorrent",
            "HeadObject",
            "SelectObjectContent",
        ],
    ),
    ("ListAllMyBuckets", &["ListBuckets"]),
    (
        "ListBucket",
        &["HeadBucket", "ListObjects", "ListObjectsV2"],
    ),
    ("ListBucketMultipartUploads", &["ListMultipartUploads"]),
    ("ListBucketVersions", &["ListObjectVersions"]),
    ("ListMultipartUploadParts", &["ListParts"]),
    (
        "PutObject",
        &[
            "CompleteMultipartUpload",
            "CopyObject",
            "CreateMultipartUpload",
            "PostObject",
            "UploadPart",
            "UploadPartCopy",
        ],
    ),
];

/// A bucket's settings, as operations name them and as actions do. One action reads each, and
/// another both writes and deletes it.
const SETTINGS: [(&str, &str); 14] = [
    ("BucketAccelerate", "AccelerateConfiguration"),
    ("BucketAnalytics", "AnalyticsConfiguration"),
    ("BucketCors", "BucketCORS"),
    ("BucketEncryption", "EncryptionConfiguration"),
    (
        "BucketIntelligentTiering",
        "IntelligentTieringConfiguration",
    ),
    ("BucketInventory", "InventoryConfiguration"),
    ("BucketLifecycle", "LifecycleConfiguration"),
    ("BucketMetrics", "MetricsConfiguration"),
    ("BucketNotification", "BucketNotification"),
    ("BucketOwnershipControls", "BucketOwnershipControls"),
    ("BucketReplication", "ReplicationConfiguration"),
    ("BucketTagging", "BucketTagging"),
    ("ObjectLock", "BucketObjectLockConfiguration"),
    ("PublicAccessBlock", "BucketPublicAccessBlock"),
];

/// Returns each action that a call needs, without its service, and the resource that it is on.
pub(super) fn needs(operation: &str, call: &Call, partition: &str) -> Vec<(String, String)> {
    let request = &call.request;
    let mut action = action_of(operation);
    let Some(bucket) = request["Bucket"].as_str() else {
        return vec![(action, "*".to_owned())];
    };
    let arn_of = |bucket: &str| format!("arn:{partition}:s3:::{}", as_text(bucket));
    let mut all = Vec::new();
    if let Some(source) = request["CopySource"].as_str() {
        all.push(("GetObject".to_owned(), arn_of(bucket_in(source)) + "/*"));
    }
    // Without this, S3 answers 403 for a key that is missing.
    if action == "GetObject" && call.status == 404 {
        all.push(("ListBucket".to_owned(), arn_of(bucket)));
    }
    let is_on_objects =
        request["Key"].is_string() || ["DeleteObject", "PutObject"].contains(&&*action);
    if request["VersionId"].is_string() {
        action = action.replace("Object", "ObjectVersion");
    }
    let objects = if is_on_objects { "/*" } else { "" };
    all.push((action, arn_of(bucket) + objects));
    all
}

fn action_of(operation: &str) -> String {
    let needed = ACTIONS
        .iter()
        .find(|(_, operations)| operations.contains(&operation));
    if let Some((action, _)) = needed {
        return (*action).to_owned();
    }
    match SETTINGS.iter().find(|(name, _)| operation.contains(name)) {
        Some((_, setting)) if operation.starts_with("Get") || operation.starts_with("List") => {
            format!("Get{setting}")
        }
        Some((_, setting)) => format!("Put{setting}"),
        None => operation.to_owned(),
    }
}
