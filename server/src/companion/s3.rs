//! How buckets and objects are named in requests to S3.

use axum::http::{Method, Request, request};
use emr_sim_simulator::{bucket_in, s3_path};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// The characters that S3 wants escaped in a key.
const ESCAPED_IN_KEY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// In a host that starts with a bucket's name, one of these follows that name.
const AFTER_BUCKET: [&str; 3] = [".s3.", ".s3-", ".localhost"];

/// Starts a request for an `s3://` URL, a `bucket/key` or a bucket.
pub(crate) fn request(method: Method, url: &str) -> request::Builder {
    let path = utf8_percent_encode(s3_path(url).unwrap_or(url), ESCAPED_IN_KEY);
    Request::builder().method(method).uri(format!("/{path}"))
}

/// Starts a ListObjectsV2 for the first object in the folder that an `s3://` URL names.
pub(super) fn request_for_listing(url: &str) -> request::Builder {
    let path = s3_path(url).unwrap_or(url);
    let (bucket, folder) = path.split_once('/').unwrap_or((path, ""));
    let bucket = utf8_percent_encode(bucket, ESCAPED_IN_KEY);
    let folder = utf8_percent_encode(folder, NON_ALPHANUMERIC);
    Request::get(format!(
        "/{bucket}?list-type=2&max-keys=1&prefix={folder}%2F"
    ))
}

/// Starts a GetBucketPolicy.
pub(super) fn request_for_policy(bucket: &str) -> request::Builder {
    Request::get(format!(
        "/{}?policy",
        utf8_percent_encode(bucket, ESCAPED_IN_KEY)
    ))
}

/// Returns the bucket of an `s3://` URL, unless that was left out, as by a variable that is not
/// set. An emulator may break on such a URL.
pub(super) fn bucket_of(url: &str) -> Option<&str> {
    Some(bucket_in(s3_path(url)?)).filter(|bucket| !bucket.is_empty())
}

/// The bucket and the key that a request is about. Each is empty if the request names none.
#[derive(Debug, PartialEq)]
pub(crate) struct S3Address {
    pub(crate) bucket: String,
    pub(crate) key: String,
}

impl S3Address {
    /// Takes the host and the path of an HTTP request.
    pub(crate) fn new(host: &str, path: &str) -> Self {
        let path = percent_decode_str(path.strip_prefix('/').unwrap_or(path)).decode_utf8_lossy();
        let bucket_in_host = AFTER_BUCKET
            .iter()
            .find_map(|word| host.rsplit_once(word))
            .map(|(bucket, _)| bucket)
            .filter(|bucket| *bucket != "s3");
        let (bucket, key) = match bucket_in_host {
            Some(bucket) => (bucket, &*path),
            None => path.split_once('/').unwrap_or((&path, "")),
        };
        Self {
            bucket: bucket.to_owned(),
            key: key.to_owned(),
        }
    }

    /// Returns `bucket/key`.
    pub(crate) fn path(&self) -> String {
        format!("{}/{}", self.bucket, self.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_found_in_the_host_or_in_the_path() {
        for (host, path) in [
            ("127.0.0.1:4599", "/my.data/a%20b/c"),
            ("s3.amazonaws.com", "/my.data/a%20b/c"),
            ("s3.localhost:4599", "/my.data/a%20b/c"),
            ("my.data.s3.eu-west-1.amazonaws.com", "/a%20b/c"),
            ("my.data.s3-eu-west-1.amazonaws.com", "/a%20b/c"),
            ("my.data.localhost:4599", "/a%20b/c"),
        ] {
            let address = S3Address::new(host, path);
            assert_eq!((&*address.bucket, &*address.key), ("my.data", "a b/c"));
        }
        assert_eq!(S3Address::new("localhost", "/data/").key, "");
        assert_eq!(S3Address::new("localhost", "/").bucket, "");
    }
}
