//! Which of EMR's applications bring which programs.
//!
//! The facts are from the lists of components in the Release Guide, for emr-5.36 to emr-7.14. Where
//! those leave a doubt, an application is taken to bring the program.

use super::shell::Program;

/// Programs that are installed together, and the applications that bring them. The one that they
/// belong to is first.
const COMPONENTS: [(&[&str], &[&str]); 8] = [
    (
        &[
            "spark-submit",
            "spark-example",
            "spark-shell",
            "spark-sql",
            "pyspark",
        ],
        &["Spark", "Livy", "JupyterHub", "Zeppelin"],
    ),
    (
        &["hive", "hive-script"],
        &["Hive", "HCatalog", "Presto", "Trino", "Hue", "Oozie"],
    ),
    (&["pig", "pig-script"], &["Pig", "Hue", "Oozie"]),
    (&["flink", "flink-yarn-session"], &["Flink"]),
    (&["hbase"], &["HBase", "Phoenix", "Hive"]),
    (&["presto-cli"], &["Presto", "Trino"]),
    (&["trino-cli"], &["Trino"]),
    (
        &["s3-dist-cp"],
        &["Hadoop", "HBase", "Hive", "Hue", "Oozie", "Phoenix", "Pig"],
    ),
];

/// These bring none of the programs. An application that is named nowhere here may bring any.
const OTHER_APPLICATIONS: [&str; 6] = [
    "AmazonCloudWatchAgent",
    "Ganglia",
    "MXNet",
    "TensorFlow",
    "Tez",
    "ZooKeeper",
];

/// Returns the application that a program belongs to, if it is one of EMR's.
pub(crate) fn owner_of(program: &Program) -> Option<&'static str> {
    Some(bringers_of(program)?[0])
}

fn bringers_of(program: &Program) -> Option<&'static [&'static str]> {
    let is_emrs = !program.path.contains('/') || program.path.starts_with("/usr/");
    let mut components = COMPONENTS.iter();
    let (_, bringers) = components.find(|(programs, _)| programs.contains(&program.name()))?;
    is_emrs.then_some(*bringers)
}

/// Returns whether an application is known not to bring a program.
pub(crate) fn lacks(application: &str, program: &Program) -> bool {
    let is_among = |names: &[&str]| {
        let mut names = names.iter();
        names.any(|name| name.eq_ignore_ascii_case(application))
    };
    let mut all_bringers = COMPONENTS.iter().map(|(_, bringers)| *bringers);
    let is_known = is_among(&OTHER_APPLICATIONS) || all_bringers.any(is_among);
    is_known && bringers_of(program).is_some_and(|bringers| !is_among(bringers))
}
