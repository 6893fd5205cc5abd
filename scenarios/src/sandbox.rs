//! The environment that points a program at the simulator, and keeps it from AWS.

use std::{env, ffi::OsString, process::Command};

use emr_sim_simulator::AccountId;

use crate::platform::NULL_DEVICE;

/// These hosts are never reached through a proxy.
const LOOPBACK: &str = "127.0.0.1,localhost";

/// Variables, by name.
pub(crate) type Variables = Vec<(&'static str, OsString)>;

/// Takes the user's own AWS settings out of a command's environment.
pub(crate) fn hide_aws_settings(command: &mut Command) {
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"AWS_") {
            command.env_remove(name);
        }
    }
    command.envs([
        ("AWS_CONFIG_FILE", NULL_DEVICE),
        ("AWS_SHARED_CREDENTIALS_FILE", NULL_DEVICE),
        ("BOTO_CONFIG", NULL_DEVICE),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
}

/// Gives a command none of the user's AWS settings, and those of a simulated account.
pub(crate) fn point_at(command: &mut Command, url: &str, account: AccountId, region: &str) {
    hide_aws_settings(command);
    // Either spelling may be the one that the user has set, and the one that a client reads.
    let exempt = env::var("no_proxy").or_else(|_| env::var("NO_PROXY"));
    let exempt = exempt.map_or(LOOPBACK.to_owned(), |others| format!("{LOOPBACK},{others}"));
    command.envs([
        ("NO_PROXY", exempt.as_str()),
        ("no_proxy", &exempt),
        ("AWS_ENDPOINT_URL", url),
        // Some operations put a word in front of the host, which an IP address cannot take.
        ("AWS_DISABLE_HOST_PREFIX_INJECTION", "true"),
        ("AWS_REGION", region),
        ("AWS_DEFAULT_REGION", region),
        ("AWS_ACCESS_KEY_ID", &account.to_string()),
        ("AWS_SECRET_ACCESS_KEY", "fake"),
    ]);
}
