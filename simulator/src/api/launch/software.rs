//! The release or AMI version of a launch, and its applications.

use super::Answer;
use crate::{
    catalogue::{Release, Version},
    cluster::Software,
    rules::*,
    wire::{Application, RunJobFlowInput, items, non_empty},
};

const LAST_AMI: Version = Version(3, 11, 0);

fn ami_version(text: &str) -> Option<Version> {
    let numbers: Vec<u8> = text
        .split('.')
        .map(|part| part.parse().ok())
        .collect::<Option<_>>()?;
    match numbers[..] {
        [major, minor] => Some(Version(major, minor, 0)),
        [major, minor, patch] => Some(Version(major, minor, patch)),
        _ => None,
    }
}

pub(super) fn resolve(input: &RunJobFlowInput, region: &str) -> Answer<Software> {
    let version = match (
        non_empty(&input.release_label),
        non_empty(&input.ami_version),
    ) {
        (Some(label), Some(ami)) => return Err(RELEASE_AND_AMI_VERSION.refuse_with([&ami, &label])),
        (Some(label), None) => {
            let release = Release::find(label, region)
                .ok_or_else(|| RELEASE_UNKNOWN.refuse_with([&label]))?;
            PRODUCTS_WITH_RELEASE.refuse_if(
                !items(&input.supported_products).is_empty()
                    || !items(&input.new_supported_products).is_empty(),
            )?;
            return Ok(Software {
                release: Some(release),
                version: release.version,
            });
        }
        (None, Some("latest")) => LAST_AMI,
        (None, Some(ami)) => {
            let known = |version: &Version| (Version(2, 0, 0)..=LAST_AMI).contains(version);
            ami_version(ami)
                .filter(known)
                .ok_or_else(|| AMI_VERSION_UNKNOWN.refuse())?
        }
        (None, None) => non_empty(&input.instances.hadoop_version)
            .map(|_| LAST_AMI)
            .ok_or_else(|| RELEASE_MISSING.refuse())?,
    };
    APPLICATIONS_WITH_AMI_VERSION.refuse_if(!items(&input.applications).is_empty())?;
    Ok(Software {
        release: None,
        version,
    })
}

/// Those asked for, in the caller's order and case. With none, Hadoop.
pub(super) fn applications(
    input: &RunJobFlowInput,
    software: Software,
) -> Answer<Vec<Application>> {
    let named = |name: &str, version: Option<&str>| Application {
        name: Some(name.into()),
        version: version.map(str::to_owned),
        ..Default::default()
    };
    let Some(release) = software.release else {
        let hadoop =
            non_empty(&input.instances.hadoop_version).unwrap_or(if software.version.0 == 2 {
                "1.0.3"
            } else {
                "2.4.0"
            });
        let new = items(&input.new_supported_products)
            .iter()
            .filter_map(|product| product.name.as_ref());
        let products = items(&input.supported_products)
            .iter()
            .chain(new)
            .map(|name| named(name, None));
        return Ok([named("hadoop", Some(hadoop))]
            .into_iter()
            .chain(products)
            .collect());
    };
    if items(&input.applications).is_empty() {
        let first = ["Hadoop", "Spark"]
            .into_iter()
            .find_map(|name| Some(named(name, Some(release.application_version(name)?))));
        return Ok(first.into_iter().collect());
    }
    let resolved = items(&input.applications).iter().map(|asked| {
        let name = asked.name.as_deref().unwrap_or("null");
        let version = release
            .application_version(name)
            .ok_or_else(|| APPLICATION_UNKNOWN.refuse_with([&name]))?;
        Ok(Application {
            version: Some(version.to_owned()),
            ..asked.clone()
        })
    });
    resolved.collect()
}
