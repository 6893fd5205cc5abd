//! The environment that points a program at the simulator, and keeps it from AWS. It is the same
//! for `exec`, a scenario's program, a real step and a test that has the pytest fixture.

use std::{collections::BTreeMap, env, ffi::OsString, process::Command};

use emr_sim_simulator::AccountId;
use serde_json::{Value, json};

use super::platform::NULL_DEVICE;

/// These hosts are never reached through a proxy.
const LOOPBACK: &str = "127.0.0.1,localhost";

/// Changes to this process's own variables. One with no value is removed.
#[derive(Clone, Default, PartialEq)]
pub struct Environment(BTreeMap<OsString, Option<OsString>>);

impl Environment {
    /// Hides the user's own AWS settings.
    pub(crate) fn without_aws_settings() -> Self {
        let names = env::vars_os().map(|(name, _)| name);
        let hidden = names.filter(|name| name.as_encoded_bytes().starts_with(b"AWS_"));
        let mut environment = Self(hidden.map(|name| (name, None)).collect());
        environment.set("AWS_CONFIG_FILE", NULL_DEVICE);
        environment.set("AWS_SHARED_CREDENTIALS_FILE", NULL_DEVICE);
        environment.set("BOTO_CONFIG", NULL_DEVICE);
        environment.set("AWS_EC2_METADATA_DISABLED", "true");
        environment
    }

    /// Returns these changes, and those that point a program at an account at `url`.
    pub(crate) fn pointed_at(&self, url: &str, account: AccountId, region: &str) -> Self {
        let mut environment = Self::without_aws_settings();
        environment.0.extend(self.0.clone());
        // Either spelling may be the one that the user has set, and the one that a client reads.
        let spellings = ["no_proxy", "NO_PROXY"].into_iter();
        let others = spellings.flat_map(env::var).find(|hosts| !hosts.is_empty());
        let exempt = others.map_or(LOOPBACK.to_owned(), |others| format!("{LOOPBACK},{others}"));
        environment.set("NO_PROXY", &exempt);
        environment.set("no_proxy", exempt);
        environment.set("AWS_ENDPOINT_URL", url);
        // Some operations put a word in front of the host, which an IP address cannot take.
        environment.set("AWS_DISABLE_HOST_PREFIX_INJECTION", "true");
        environment.set("AWS_REGION", region);
        environment.set("AWS_DEFAULT_REGION", region);
        environment.set("AWS_ACCESS_KEY_ID", account.to_string());
        environment.set("AWS_SECRET_ACCESS_KEY", "fake");
        environment
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), Some(value.into()));
    }

    /// Puts `first` in front of whatever a variable holds in this process.
    pub(crate) fn prefix(&mut self, name: &str, first: impl Into<OsString>, separator: &str) {
        let mut value = first.into();
        if let Some(rest) = env::var_os(name).filter(|rest| !rest.is_empty()) {
            value.push(separator);
            value.push(rest);
        }
        self.set(name, value);
    }

    pub(crate) fn apply_to(&self, command: &mut Command) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// Returns the changes as an object, with null for a variable that is removed.
    pub fn to_json(&self) -> Value {
        let text = |text: &OsString| text.to_string_lossy().into_owned();
        let changes = self.0.iter();
        changes
            .map(|(name, value)| (text(name), json!(value.as_ref().map(text))))
            .collect()
    }
}
