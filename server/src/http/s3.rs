//! Reads what a client asks of the companion's S3.

use axum::http::{Method, request::Parts};
use emr_sim_simulator::S3Change;
use roxmltree::Document;

use super::{header, query_value};
use crate::companion::s3::S3Address;

fn address(head: &Parts) -> S3Address {
    let host = header(&head.headers, "host").unwrap_or_default();
    S3Address::new(host, head.uri.path())
}

/// Names the usual operations of S3, which only their method, path and query tell apart.
pub(super) fn operation(head: &Parts) -> Option<String> {
    let has = |name: &str| query_value(head, name).is_some();
    let S3Address { bucket, key } = address(head);
    let is_object = !key.is_empty();
    let is_bucket = !is_object && !bucket.is_empty();
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    // A parameter with no value, such as `?tagging`, names another part of the object or bucket.
    let is_plain = query
        .into_iter()
        .all(|(key, value)| !value.is_empty() || key == "prefix");

    let name = match head.method {
        _ if deletes_many(head) => "DeleteObjects",
        Method::POST if has("uploads") => "CreateMultipartUpload",
        Method::POST if has("uploadId") => "CompleteMultipartUpload",
        Method::PUT if has("uploadId") => "UploadPart",
        Method::GET if has("list-type") => "ListObjectsV2",
        _ if !is_plain || has("uploadId") => return None,
        Method::PUT if head.headers.contains_key("x-amz-copy-source") => "CopyObject",
        Method::GET if is_object => "GetObject",
        Method::HEAD if is_object => "HeadObject",
        Method::PUT if is_object => "PutObject",
        Method::DELETE if is_object => "DeleteObject",
        Method::GET if is_bucket => "ListObjects",
        Method::HEAD if is_bucket => "HeadBucket",
        Method::PUT if is_bucket => "CreateBucket",
        Method::DELETE if is_bucket => "DeleteBucket",
        Method::GET => "ListBuckets",
        _ => return None,
    };
    Some(name.to_owned())
}

/// Returns whether the request is DeleteObjects, which names its keys in its body.
pub(super) fn deletes_many(head: &Parts) -> bool {
    head.method == Method::POST && query_value(head, "delete").is_some()
}

/// Returns what a request may change. Only that of DeleteObjects needs its `body`.
pub(super) fn change(head: &Parts, body: &[u8]) -> Option<S3Change> {
    if head.method.is_safe() {
        return None;
    }
    let address = address(head);
    if deletes_many(head)
        && let Ok(list) = Document::parse(&String::from_utf8_lossy(body))
    {
        let keys = list.descendants().filter(|node| node.has_tag_name("Key"));
        let paths = keys.filter_map(|key| Some(format!("{}/{}", address.bucket, key.text()?)));
        return Some(S3Change::Removal(paths.collect()));
    }
    Some(if address.key.is_empty() {
        S3Change::Bucket(address.bucket)
    } else if head.method == Method::DELETE {
        S3Change::Removal([address.path()].into())
    } else {
        S3Change::Upload(address.path())
    })
}
