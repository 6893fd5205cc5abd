//! The settings that make a step's Spark run on this machine, against the simulator's S3.
//!
//! `hooks/spark-submit` reads the files that are written here.

use std::{fs, io, path::Path, sync::LazyLock};

use emr_sim_simulator::outputs::RealStep;
use regex::Regex;

use crate::setup::FAKE_SECRET;

/// A step may not set these properties: they make sense only on YARN, or could lead Spark past the
/// simulator to AWS. Each is a pattern for the start of a name, as both Rust and grep read it.
const RESERVED_PROPERTIES: [&str; 5] = [
    r"spark\.(master|submit\.deployMode|eventLog\.)",
    r"spark\.(yarn\.appMasterEnv|executorEnv)\.(AWS_|BOTO_CONFIG|SPARK_CONF_DIR)",
    r"spark\.(yarn\.appMasterEnv|executorEnv)\.((HTTPS?|NO)_PROXY|(https?|no)_proxy)",
    r"spark\.hadoop\.fs\.s3[an]?\.impl",
    concat!(
        r"spark\.hadoop\.fs\.s3a\.(bucket\.[^= ]+\.)?",
        r"(endpoint|access\.key|secret\.key|session\.token|aws\.credentials\.provider|",
        r"path\.style\.access|proxy\.|assumed\.role\.)",
    ),
];

static RESERVED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!("^ *({})", RESERVED_PROPERTIES.join("|"));
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Fills the folder that is to be `SPARK_CONF_DIR`. `url` is the simulator's.
pub(super) fn write_settings(folder: &Path, step: &RealStep, url: &str) -> io::Result<()> {
    let local = local_properties(step, url);
    let defaults = cluster_properties(step) + &local;
    fs::write(folder.join("spark-defaults.conf"), defaults)?;
    fs::write(folder.join("local.conf"), local)?;
    fs::write(folder.join("reserved"), RESERVED.as_str())
}

/// Returns the lines for the cluster's own `spark-defaults`.
fn cluster_properties(step: &RealStep) -> String {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('\n', r"\n");
    let properties = step.spark_defaults.iter();
    properties
        .filter(|(name, _)| !RESERVED.is_match(name))
        .map(|(name, value)| format!("{}={}\n", escaped(name), escaped(value)))
        .collect()
}

/// Returns the lines for local mode and for S3.
fn local_properties(step: &RealStep, url: &str) -> String {
    let properties = [
        (
            "hadoop.fs.s3.impl",
            "org.apache.hadoop.fs.s3a.S3AFileSystem",
        ),
        (
            "hadoop.fs.s3n.impl",
            "org.apache.hadoop.fs.s3a.S3AFileSystem",
        ),
        ("hadoop.fs.s3a.endpoint", url),
        ("hadoop.fs.s3a.endpoint.region", &step.scope.region),
        ("hadoop.fs.s3a.path.style.access", "true"),
        (
            "hadoop.fs.s3a.aws.credentials.provider",
            "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        ),
        ("hadoop.fs.s3a.access.key", &step.scope.account.to_string()),
        ("hadoop.fs.s3a.secret.key", FAKE_SECRET),
        ("master", "local[*]"),
        ("driver.host", "127.0.0.1"),
        ("ui.enabled", "false"),
    ];
    let lines = properties.map(|(name, value)| format!("spark.{name}={value}\n"));
    lines.concat()
}
