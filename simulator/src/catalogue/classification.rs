//! The classifications that a configuration may name, from the tables of the EMR Release Guide.
//!
//! Refusing a real one would be worse than accepting a wrong one. So a name is tied to releases
//! only where a refusal was seen, and the families that grow with each release are taken whole.

use super::Version;
use crate::{
    rules::*,
    wire::{Configuration, items},
};

const NAMES: &str = "capacity-scheduler container-executor container-log4j core-site delta-defaults docker-conf \
    emr-features emr-metrics emrfs-site flink-conf flink-log4j flink-log4j-cli flink-log4j-session \
    flink-log4j-yarn-session hadoop-env hadoop-kms-acls hadoop-kms-env hadoop-kms-java-home hadoop-kms-log4j \
    hadoop-kms-site hadoop-log4j hadoop-ssl-client hadoop-ssl-server hbase hbase-env hbase-log4j hbase-log4j2 \
    hbase-metrics hbase-policy hbase-site hcatalog-env hcatalog-server-jndi hcatalog-server-proto-hive-site \
    hcatalog-webhcat-env hcatalog-webhcat-log4j hcatalog-webhcat-log4j2 hcatalog-webhcat-site hdfs-encryption-zones \
    hdfs-env hdfs-rbf-site hdfs-site hive hive-beeline-log4j2 hive-env hive-exec-log4j hive-exec-log4j2 \
    hive-llap-daemon-log4j2 hive-log4j hive-log4j2 hive-parquet-logging hive-site hiveserver2-site httpfs-env \
    httpfs-site hudi-defaults hudi-env hue-ini iceberg-defaults java-home jupyter-hub-conf jupyter-notebook-conf \
    jupyter-s3-conf jupyter-sparkmagic-conf livy-conf livy-env livy-log4j livy-log4j2 mapred-env mapred-site oozie-env \
    oozie-log4j oozie-site phoenix-hbase-metrics phoenix-hbase-site phoenix-log4j phoenix-log4j2 phoenix-metrics \
    pig-env pig-log4j pig-properties spark spark-defaults spark-env spark-hive-site spark-metrics sqoop-env \
    sqoop-oraoop-site sqoop-site tez-site yarn-env yarn-site zeppelin-env zeppelin-site zookeeper-config \
    zookeeper-log4j zookeeper-logback";
const FAMILIES: [&str; 7] = [
    "presto-",
    "prestosql-",
    "trino-",
    "ranger-",
    "recordserver-",
    "secret-agent",
    "emr-",
];

fn is_top_level(name: &str, version: Version) -> bool {
    match name {
        "spark-log4j" => version < Version(6, 8, 0),
        "spark-log4j2" => version >= Version(6, 8, 0),
        _ => {
            NAMES.split(' ').any(|known| known == name)
                || FAMILIES.iter().any(|family| name.starts_with(family))
        }
    }
}

/// Checks configurations, and gives them as EMR reads them back.
pub(crate) fn accept(
    configurations: &[Configuration],
    version: Version,
) -> Result<Vec<Configuration>, Refusal> {
    accept_under(None, configurations, version)
}

fn accept_under(
    parent: Option<&str>,
    list: &[Configuration],
    version: Version,
) -> Result<Vec<Configuration>, Refusal> {
    let accept_one = |given: &Configuration| {
        let name = given.classification.as_deref().unwrap_or("null");
        let valid = match parent {
            None => is_top_level(name, version),
            Some(parent) if parent.ends_with("-env") => name == "export",
            // Other files have sections of their own naming, as hue-ini does.
            Some(_) => {
                name != "export"
                    && !(name.contains('-') && NAMES.split(' ').any(|file| file == name))
            }
        };
        if !valid {
            return Err(CLASSIFICATION_UNKNOWN.refuse_with([&name, &parent.unwrap_or("null")]));
        }
        let nested = accept_under(Some(name), items(&given.configurations), version)?;
        Ok(Configuration {
            classification: given.classification.clone(),
            configurations: Some(nested).filter(|nested| !nested.is_empty()),
            properties: Some(given.properties.clone().unwrap_or_default()),
        })
    };
    list.iter().map(accept_one).collect()
}
