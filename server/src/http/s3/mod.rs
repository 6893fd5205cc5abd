//! Reads what a client asks of the companion's S3.

mod route;
#[rustfmt::skip]
#[path = "generated/routes.rs"]
mod routes;

use axum::http::{Method, request::Parts};
use emr_sim_simulator::S3Change;
use percent_encoding::percent_decode_str;
use roxmltree::Document;
use serde_json::{Map, Value};

use self::route::Target;
use super::{header, query_value};
use crate::companion::{s3::S3Address, xml};

const COPY_SOURCE: &str = "x-amz-copy-source";

/// S3 takes no more keys than this in one DeleteObjects.
const MAX_DELETED_KEYS: usize = 1000;

fn address(head: &Parts) -> S3Address {
    let host = header(&head.headers, "host").unwrap_or_default();
    S3Address::new(host, head.uri.path())
}

/// Returns whether a request is for S3 Control, which signs as S3 does.
pub(super) fn is_for_control(head: &Parts) -> bool {
    head.uri.path().starts_with("/v20180820/")
}

/// Names an operation of S3, which only its method, path and query tell from the others.
pub(super) fn operation(head: &Parts) -> Option<&'static str> {
    let S3Address { bucket, key } = address(head);
    let target = match (bucket.is_empty(), key.is_empty()) {
        (true, _) => Target::Account,
        (false, true) => Target::Bucket,
        (false, false) => Target::Object,
    };
    let copies = head.headers.contains_key(COPY_SOURCE);
    let has = |name: &&str| query_value(head, name).is_some();
    let fitting = routes::ROUTES.iter().filter(|route| {
        route.method == head.method
            && route.target == target
            && route.copies == copies
            && route.parameters.iter().all(has)
    });
    let best = fitting.max_by_key(|route| route.parameters.len());
    // An upload from a form is in no SDK's model.
    let is_form_upload = head.method == Method::POST && target == Target::Bucket;
    best.map(|route| route.operation)
        .or(is_form_upload.then_some("PostObject"))
}

/// Returns the members that say what a request is about. Only DeleteObjects needs its `body`.
pub(super) fn resource(head: &Parts, body: &[u8]) -> Value {
    let S3Address { bucket, key } = address(head);
    let source = header(&head.headers, COPY_SOURCE).unwrap_or_default();
    let source = percent_decode_str(source.trim_start_matches('/')).decode_utf8_lossy();
    let texts = [
        ("Bucket", bucket),
        ("Key", key),
        ("Prefix", query_value(head, "prefix").unwrap_or_default()),
        (
            "VersionId",
            query_value(head, "versionId").unwrap_or_default(),
        ),
        ("CopySource", source.into_owned()),
    ];
    let given = texts.into_iter().filter(|(_, text)| !text.is_empty());
    let mut members = Map::from_iter(given.map(|(name, text)| (name.to_owned(), text.into())));
    if let Some(mut keys) = deleted_keys(head, body) {
        keys.truncate(MAX_DELETED_KEYS);
        members.insert("Keys".to_owned(), keys.into());
    }
    members.into()
}

/// Returns whether the request is DeleteObjects, which names its keys in its body.
pub(super) fn deletes_many(head: &Parts) -> bool {
    head.method == Method::POST && query_value(head, "delete").is_some()
}

fn deleted_keys(head: &Parts, body: &[u8]) -> Option<Vec<String>> {
    if !deletes_many(head) {
        return None;
    }
    let text = String::from_utf8_lossy(body);
    let list = Document::parse(&text).ok()?;
    Some(xml::texts(list.root(), "Key").map(str::to_owned).collect())
}

/// Returns what a request may change. Only that of DeleteObjects needs its `body`.
pub(super) fn change(head: &Parts, body: &[u8]) -> Option<S3Change> {
    if head.method.is_safe() {
        return None;
    }
    let address = address(head);
    if let Some(keys) = deleted_keys(head, body) {
        let paths = keys.iter().map(|key| format!("{}/{key}", address.bucket));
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
