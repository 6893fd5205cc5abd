//! Application configurations: which classifications exist, and how two lists merge.
//!
//! The names are from the tables of the EMR Release Guide. Refusing a real one would be worse than
//! accepting a wrong one. So a name is tied to releases only where a refusal was seen, and the
//! families that grow with each release are accepted whole.

use emr_sim_document::secrets::MASK;

use crate::{
    catalogue::Version,
    rules::{self, Refusal},
    wire::{Configuration, items},
    world::World,
};

/// The top-level classifications, separated by spaces.
const NAMES: &str = "\
    capacity-scheduler cloudwatch-logs container-executor container-log4j core-site \
    delta-defaults docker-conf emr-features emr-metrics emrfs-site flink-conf flink-log4j \
    flink-log4j-cli flink-log4j-session flink-log4j-yarn-session hadoop-env hadoop-kms-acls \
    hadoop-kms-env \
    hadoop-kms-java-home hadoop-kms-log4j hadoop-kms-site hadoop-log4j hadoop-ssl-client \
    hadoop-ssl-server hbase hbase-env hbase-log4j hbase-log4j2 hbase-metrics hbase-policy \
    hbase-site hcatalog-env hcatalog-server-jndi hcatalog-server-proto-hive-site \
    hcatalog-webhcat-env hcatalog-webhcat-log4j hcatalog-webhcat-log4j2 hcatalog-webhcat-site \
    hdfs-encryption-zones hdfs-env hdfs-rbf-site hdfs-site hive hive-beeline-log4j2 hive-env \
    hive-exec-log4j hive-exec-log4j2 hive-llap-daemon-log4j2 hive-log4j hive-log4j2 \
    hive-parquet-logging hive-site hiveserver2-site httpfs-env httpfs-site hudi-defaults hudi-env \
    hue-ini iceberg-defaults java-home jupyter-hub-conf jupyter-notebook-conf jupyter-s3-conf \
    jupyter-sparkmagic-conf livy-conf livy-env livy-log4j livy-log4j2 mapred-env mapred-site \
    oozie-env oozie-log4j oozie-site phoenix-hbase-metrics phoenix-hbase-site phoenix-log4j \
    phoenix-log4j2 phoenix-metrics pig-env pig-log4j pig-properties spark spark-defaults \
    spark-env spark-hive-site spark-metrics sqoop-env sqoop-oraoop-site sqoop-site tez-site \
    yarn-env yarn-site zeppelin-env zeppelin-site zookeeper-config zookeeper-log4j \
    zookeeper-logback";

/// Any top-level classification that starts with one of these is accepted.
const FAMILIES: [&str; 7] = [
    "presto-",
    "prestosql-",
    "trino-",
    "ranger-",
    "recordserver-",
    "secret-agent",
    "emr-",
];

/// The properties that have been seen masked. Another password has been seen in clear.
const MASKED_PROPERTIES: [&str; 2] = ["javax.jdo.option.ConnectionPassword", "bind_password"];

/// Checks configurations, and returns them in the form in which EMR reads them back.
pub(crate) fn accept(
    configurations: &[Configuration],
    version: Version,
    world: &World,
) -> Result<Vec<Configuration>, Refusal> {
    accept_under(None, configurations, version, world)
}

fn accept_under(
    parent: Option<&str>,
    configurations: &[Configuration],
    version: Version,
    world: &World,
) -> Result<Vec<Configuration>, Refusal> {
    let mut accepted = Vec::with_capacity(configurations.len());
    for configuration in configurations {
        let name = configuration.classification.as_deref().unwrap_or("null");
        let is_valid = match parent {
            None => is_valid_at_top(name, version),
            Some(parent) => is_valid_under(parent, name),
        };
        if !is_valid {
            let parent = parent.unwrap_or("null");
            world.enforce(&rules::CLASSIFICATION_UNKNOWN, [&name, &parent])?;
        }
        let nested = accept_under(
            Some(name),
            items(&configuration.configurations),
            version,
            world,
        )?;
        accepted.push(Configuration {
            classification: configuration.classification.clone(),
            configurations: none_if_empty(nested),
            properties: Some(configuration.properties.clone().unwrap_or_default()),
        });
    }
    Ok(accepted)
}

fn is_listed(name: &str) -> bool {
    NAMES.split(' ').any(|listed| listed == name)
}

fn is_valid_at_top(name: &str, version: Version) -> bool {
    match name {
        "spark-log4j" => version < Version(6, 8, 0),
        "spark-log4j2" => version >= Version(6, 8, 0),
        _ => is_listed(name) || FAMILIES.iter().any(|family| name.starts_with(family)),
    }
}

fn is_valid_under(parent: &str, name: &str) -> bool {
    if parent.ends_with("-env") {
        return name == "export";
    }
    // Other files name their own sections, as hue-ini does. Only what clearly belongs elsewhere is
    // refused.
    let names_a_file = name.contains('-') && is_listed(name);
    name != "export" && !names_a_file
}

/// Returns configurations as reads show them.
pub(crate) fn masked(configurations: &[Configuration]) -> Vec<Configuration> {
    let mut shown = configurations.to_vec();
    mask_in_place(&mut shown);
    shown
}

fn mask_in_place(configurations: &mut [Configuration]) {
    for configuration in configurations {
        for (key, value) in configuration.properties.iter_mut().flatten() {
            if MASKED_PROPERTIES.contains(&key.as_str()) {
                MASK.clone_into(value);
            }
        }
        mask_in_place(
            configuration
                .configurations
                .as_deref_mut()
                .unwrap_or_default(),
        );
    }
}

/// Returns a property of a top-level classification.
pub(crate) fn property<'a>(
    configurations: &'a [Configuration],
    classification: &str,
    key: &str,
) -> Option<&'a String> {
    configurations
        .iter()
        .filter(|configuration| configuration.classification.as_deref() == Some(classification))
        .find_map(|configuration| configuration.properties.as_ref()?.get(key))
}

/// Returns whether the text is part of a classification, or of a `key=value`, at any depth.
pub(crate) fn mentions(configurations: &[Configuration], text: &str) -> bool {
    configurations.iter().any(|configuration| {
        let name = configuration.classification.as_deref().unwrap_or_default();
        let mut properties = configuration.properties.iter().flatten();
        name.contains(text)
            || properties.any(|(key, value)| format!("{key}={value}").contains(text))
            || mentions(items(&configuration.configurations), text)
    })
}

/// Returns `current` with the properties of `added` laid over it, at every depth.
pub(crate) fn merge(current: &[Configuration], added: &[Configuration]) -> Vec<Configuration> {
    let mut merged = current.to_vec();
    for addition in added {
        let existing = merged
            .iter_mut()
            .find(|configuration| configuration.classification == addition.classification);
        match existing {
            Some(existing) => {
                let properties = addition.properties.clone().unwrap_or_default();
                existing
                    .properties
                    .get_or_insert_default()
                    .extend(properties);
                let nested = merge(
                    items(&existing.configurations),
                    items(&addition.configurations),
                );
                existing.configurations = none_if_empty(nested);
            }
            None => merged.push(addition.clone()),
        }
    }
    merged
}

/// EMR leaves an empty list of configurations out of some answers.
pub(crate) fn none_if_empty(configurations: Vec<Configuration>) -> Option<Vec<Configuration>> {
    if configurations.is_empty() {
        None
    } else {
        Some(configurations)
    }
}
