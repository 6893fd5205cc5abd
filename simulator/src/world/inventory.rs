//! Which of the things that a launch names exist.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Inventory {
    /// By name or ARN.
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) roles: Existing,
    /// By name or ARN.
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) instance_profiles: Existing,
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) key_pairs: Existing,
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) security_groups: Existing,
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) subnets: Existing,
    /// By URL. One that ends in `/` stands for everything under it.
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) s3_objects: Existing,
    /// By name. These are in every region, and a client may make others.
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) security_configurations: Vec<String>,
    /// For each kind that is not listed, only what the companion holds exists.
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) from_companion: bool,
}

/// The things of one kind that exist. Left out, they all do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Only")]
pub(crate) struct Existing(Option<Vec<String>>);

impl Existing {
    pub(super) const ALL: &Self = &Self(None);

    pub(crate) fn is_given(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        let Some(names) = &self.0 else {
            return true;
        };
        names
            .iter()
            .any(|listed| iam_name(listed) == iam_name(name))
    }

    /// Anything that is not in S3, such as a file on the node, is taken to exist. So is a folder
    /// that holds a listed object.
    pub(crate) fn contains_object(&self, url: &str) -> bool {
        let Some(urls) = &self.0 else {
            return true;
        };
        let Some(wanted) = s3_path(url) else {
            return true;
        };
        urls.iter().filter_map(|url| s3_path(url)).any(|listed| {
            let is_folder = listed.ends_with('/');
            let is_inside = listed
                .strip_prefix(wanted)
                .is_some_and(|rest| rest.starts_with('/'));
            listed == wanted || is_inside || (is_folder && wanted.starts_with(listed))
        })
    }
}

/// Returns the name in an IAM ARN. A plain name is returned as it is.
pub(crate) fn iam_name(name_or_arn: &str) -> &str {
    name_or_arn.rsplit('/').next().unwrap_or(name_or_arn)
}

/// Returns the bucket and key of a URL in any of the three S3 schemes.
pub fn s3_path(url: &str) -> Option<&str> {
    ["s3://", "s3n://", "s3a://"]
        .iter()
        .find_map(|scheme| url.strip_prefix(scheme))
}

/// Returns the bucket of what [`s3_path`] gives.
pub fn bucket_in(path: &str) -> &str {
    path.split_once('/').map_or(path, |(bucket, _)| bucket)
}

/// Returns the bucket of each S3 URL in a text, such as a shell script.
pub(crate) fn buckets_in(text: &str) -> impl Iterator<Item = &str> {
    let paths = text
        .match_indices("s3")
        .filter_map(|(start, _)| s3_path(&text[start..]));
    let is_in_name =
        |character: char| character.is_ascii_alphanumeric() || ".-_".contains(character);
    let names = paths.filter_map(move |path| path.split(|next| !is_in_name(next)).next());
    names.filter(|name| !name.is_empty())
}

/// Returns whether a bucket is one of EMR's own, which exist and which any cluster can read.
pub(crate) fn is_emrs_bucket(name: &str) -> bool {
    name == "elasticmapreduce" || name.ends_with(".elasticmapreduce")
}
