//! The release or AMI version of a launch, and its applications.

use crate::{
    api::ApiResult,
    catalogue::{Release, Software, Version},
    cluster::{Application, NewNodeSet, configuration},
    rules,
    wire::{RunJobFlowInput, items, non_empty},
    world::World,
};

/// Any of these properties of `hive-site` leads to a metastore outside the cluster.
const METASTORE_PROPERTIES: [&str; 4] = [
    "javax.jdo.option.ConnectionURL",
    "hive.metastore.uris",
    "hive.metastore.client.factory.class",
    "hive.imetastoreclient.factory.class",
];

const FIRST_AMI: Version = Version(2, 0, 0);
const LAST_AMI: Version = Version(3, 11, 0);

pub(super) fn resolve(input: &RunJobFlowInput, region: &str, world: &World) -> ApiResult<Software> {
    let version = match (
        non_empty(&input.release_label),
        non_empty(&input.ami_version),
    ) {
        (Some(label), Some(ami)) => {
            world.enforce(&rules::RELEASE_AND_AMI_VERSION, [&ami, &label])?;
            return resolve_release(label, input, region, world);
        }
        (Some(label), None) => return resolve_release(label, input, region, world),
        (None, Some("latest")) => LAST_AMI,
        (None, Some(ami)) => match parse_ami_version(ami) {
            Some(version) if (FIRST_AMI..=LAST_AMI).contains(&version) => version,
            _ => return Err(rules::AMI_VERSION_UNKNOWN.refusal()),
        },
        (None, None) if non_empty(&input.instances.hadoop_version).is_some() => LAST_AMI,
        (None, None) => return Err(rules::RELEASE_MISSING.refusal()),
    };
    world.refuse_if(
        &rules::APPLICATIONS_WITH_AMI_VERSION,
        !items(&input.applications).is_empty(),
    )?;
    Ok(Software::ami(version))
}

fn resolve_release(
    label: &str,
    input: &RunJobFlowInput,
    region: &str,
    world: &World,
) -> ApiResult<Software> {
    let Some(software) = world.release(label, region) else {
        return Err(rules::RELEASE_UNKNOWN.refusal_with([&label]));
    };
    let has_products = !items(&input.supported_products).is_empty()
        || !items(&input.new_supported_products).is_empty();
    world.refuse_if(&rules::PRODUCTS_WITH_RELEASE, has_products)?;
    Ok(software)
}

fn parse_ami_version(text: &str) -> Option<Version> {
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

/// Returns the applications that were asked for, in the caller's order and case.
pub(super) fn applications(
    input: &RunJobFlowInput,
    software: &Software,
    world: &World,
) -> ApiResult<Vec<Application>> {
    let Some(release) = software.release else {
        return Ok(ami_applications(input, software.version));
    };
    if items(&input.applications).is_empty() {
        return Ok(default_applications(release));
    }
    let mut applications = Vec::new();
    for asked in items(&input.applications) {
        let name = asked.name.as_deref().unwrap_or("null");
        let version = release.application_version(name);
        if version.is_none() {
            world.enforce(&rules::APPLICATION_UNKNOWN, [&name])?;
        }
        applications.push(Application {
            args: asked.args.clone(),
            additional_info: asked.additional_info.clone(),
            ..application(name, version)
        });
    }
    for other in ["Trino", "PrestoSQL"] {
        if asks_for(input, "Presto") && asks_for(input, other) {
            world.enforce(&rules::PRESTO_WITH_TRINO, [&other])?;
        }
    }
    Ok(applications)
}

pub(super) fn asks_for(input: &RunJobFlowInput, application: &str) -> bool {
    let mut names = items(&input.applications)
        .iter()
        .filter_map(|asked| asked.name.as_ref());
    names.any(|name| name.eq_ignore_ascii_case(application))
}

/// Hive's own database is on one master, so three masters cannot share it.
pub(super) fn check_metastore(
    input: &RunJobFlowInput,
    node_sets: &[NewNodeSet],
    world: &World,
) -> ApiResult<()> {
    if super::nodes::count_masters(node_sets) != 3 || !asks_for(input, "Hive") {
        return Ok(());
    }
    let mut lists = vec![items(&input.configurations)];
    for node_type in node_sets.iter().flat_map(|set| &set.nodes.types) {
        lists.push(&node_type.configurations);
    }
    let has_metastore = lists.iter().any(|list| {
        let is_set = |key: &&str| configuration::property(list, "hive-site", key).is_some();
        METASTORE_PROPERTIES.iter().any(is_set)
    });
    world.refuse_if(&rules::HIVE_NEEDS_METASTORE, !has_metastore)
}

/// A launch that names no application gets Hadoop, or Spark if its release has no Hadoop.
fn default_applications(release: &Release) -> Vec<Application> {
    for name in ["Hadoop", "Spark"] {
        if let Some(version) = release.application_version(name) {
            return vec![application(name, Some(version))];
        }
    }
    Vec::new()
}

/// An AMI version runs Hadoop, and reports its supported products as applications.
fn ami_applications(input: &RunJobFlowInput, version: Version) -> Vec<Application> {
    let default_hadoop = if version < Version(3, 0, 0) {
        "1.0.3"
    } else {
        "2.4.0"
    };
    let hadoop = non_empty(&input.instances.hadoop_version).unwrap_or(default_hadoop);
    let mut applications = vec![application("hadoop", Some(hadoop))];
    for name in items(&input.supported_products) {
        applications.push(application(name, None));
    }
    for product in items(&input.new_supported_products) {
        if let Some(name) = &product.name {
            applications.push(application(name, None));
        }
    }
    applications
}

fn application(name: &str, version: Option<&str>) -> Application {
    Application {
        name: name.to_owned(),
        version: version.map(str::to_owned),
        args: None,
        additional_info: None,
    }
}
