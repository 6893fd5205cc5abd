//! Which platforms have their system tables turned on.

use std::collections::BTreeMap;

use crate::wire::SystemTablesPlatform;

#[derive(Default)]
pub(crate) struct SystemTables {
    /// The platforms that are on, each with its KMS key if it has one.
    enabled: BTreeMap<SystemTablesPlatform, Option<String>>,
}

impl SystemTables {
    pub(crate) fn is_enabled(&self, platform: SystemTablesPlatform) -> bool {
        self.enabled.contains_key(&platform)
    }

    pub(crate) fn kms_key(&self, platform: SystemTablesPlatform) -> Option<&str> {
        self.enabled.get(&platform)?.as_deref()
    }

    pub(crate) fn enable(&mut self, platform: SystemTablesPlatform, kms_key: Option<String>) {
        self.enabled.insert(platform, kms_key);
    }

    pub(crate) fn disable(&mut self, platform: SystemTablesPlatform) {
        self.enabled.remove(&platform);
    }
}
