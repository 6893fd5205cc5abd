//! HBase's root directory in S3, which only one cluster may use at a time.
//!
//! <https://docs.aws.amazon.com/emr/latest/ReleaseGuide/emr-hbase-s3.html>

use std::collections::BTreeSet;

use super::{Configuration, Nodes, Spec, canonical::s3_url};

impl Spec {
    /// Returns each root in S3 that the cluster's configurations, or those of its nodes, name.
    pub(crate) fn hbase_roots(&self) -> BTreeSet<String> {
        let mut roots = roots_in(&self.configurations);
        for (_, nodes) in self.node_sets() {
            roots.extend(nodes.hbase_roots());
        }
        roots
    }
}

impl Nodes {
    pub(crate) fn hbase_roots(&self) -> BTreeSet<String> {
        let mut roots = roots_in(&self.configurations);
        for config in &self.instance_type_configs {
            roots.extend(roots_in(&config.configurations));
        }
        roots
    }
}

fn roots_in(configurations: &[Configuration]) -> BTreeSet<String> {
    let mut roots = BTreeSet::new();
    for configuration in configurations {
        if let Some(root) = configuration.properties.get("hbase.rootdir") {
            let url = s3_url(root.trim());
            if url.starts_with("s3://") {
                roots.insert(url.trim_end_matches('/').to_owned());
            }
        }
    }
    roots
}
