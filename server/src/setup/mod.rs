//! The variables and the files that point a program at a session, and keep it from AWS.
//!
//! They are the same for `exec`, `env`, a scenario's program, a real step and a test that has the
//! pytest fixture. They keep what they can of the user's own settings, so they are made by the
//! process that has those, which for `env` is not the server.

mod authorities;
mod hooks;
mod java;
mod java_store;
mod no_proxy;
mod profiles;

use std::{
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use emr_sim_simulator::{AccountId, Scope};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub(crate) use self::hooks::{CLOCK_FILE_VARIABLE, COMMANDS_FOLDER, HOOKED_HEADER};
pub use self::profiles::check_profile_name;
use self::{authorities::Authorities, profiles::Profiles};
use crate::process::Environment;

/// `emr-sim env` also puts the proxy's URL here, so that a later server can tell it from the user's.
pub(crate) const SHELLS_PROXY_VARIABLE: &str = "EMR_SIM_PROXY";
pub(crate) const FAKE_SECRET: &str = "fake";

/// Where a program finds the parts of a session.
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionAddress {
    /// The socket of EMR and of the control API.
    pub endpoint: SocketAddr,
    /// The proxy. A server that other machines can reach has none.
    pub proxy: Option<ProxyAddress>,
    /// The file of the shared clock, if there is one.
    pub clock_file: Option<PathBuf>,
}

/// Where a proxy is, and what it takes to trust it.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProxyAddress {
    pub(crate) socket: SocketAddr,
    /// The certificate of its authority, in PEM form.
    pub(crate) certificate: String,
}

impl SessionAddress {
    /// Returns the endpoint's URL.
    pub fn url(&self) -> String {
        format!("http://{}", self.endpoint)
    }
}

impl ProxyAddress {
    fn url(&self) -> String {
        format!("http://{}", self.socket)
    }
}

/// What differs between the programs of one session.
pub struct SetupOptions<'a> {
    /// The account that its keys are for.
    pub account: AccountId,
    /// The region that it is given.
    pub region: &'a str,
    /// The profiles that it gets beside the user's own. `None` gives it none at all, as on a node.
    pub profiles: Option<&'a [String]>,
    /// The `emr-sim` binary, which acts as `sleep` and `date` under the shared clock.
    pub executable: Option<&'a Path>,
}

/// A program's variables, and the files that they name. Those go when this is dropped.
pub struct Setup {
    /// The variables.
    pub environment: Environment,
    /// What could not be kept of the user's own settings.
    pub warnings: Vec<String>,
    folder: TempDir,
}

impl Setup {
    /// Writes all that a program needs. The error is for the user.
    pub fn write(address: &SessionAddress, options: &SetupOptions) -> io::Result<Self> {
        Self::with(Environment::without_aws_settings(), |setup| {
            setup.point_at(address, options)
        })
    }

    /// Writes all that a real step needs. It goes on top of `exports`, the cluster's own variables.
    pub(crate) fn write_for_step<'a>(
        address: &SessionAddress,
        scope: &Scope,
        exports: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> io::Result<Self> {
        let mut environment = Environment::without_aws_settings();
        for (name, value) in exports {
            environment.set(name, value);
        }
        let options = SetupOptions {
            account: scope.account,
            region: &scope.region,
            profiles: None,
            executable: None,
        };
        Self::with(environment, |setup| setup.point_at(address, &options))
    }

    /// Writes only what puts a program on a session's clock.
    pub fn write_hooks(address: &SessionAddress, executable: Option<&Path>) -> io::Result<Self> {
        Self::with(Environment::default(), |setup| {
            setup.add_hooks(address, executable)
        })
    }

    /// Writes what a moto server needs, which is to call neither AWS nor the simulator.
    pub(crate) fn write_for_moto() -> io::Result<Self> {
        Self::with(Environment::without_aws_settings(), |setup| {
            setup.environment.set(hooks::MOTO_VARIABLE, "true");
            hooks::write(setup.folder.path(), &mut setup.environment)?;
            setup.add_moto_hooks()
        })
    }

    /// Adds the files that fit moto to the simulator, for a program that has moto inside it.
    pub fn add_moto_hooks(&self) -> io::Result<()> {
        hooks::write_for_moto(self.folder.path())
    }

    fn with(
        environment: Environment,
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<Self> {
        let explained = |error| {
            io::Error::other(format!(
                "the files that point a program at the simulator cannot be written: {error}"
            ))
        };
        let mut setup = Self {
            environment,
            warnings: Vec::new(),
            folder: TempDir::with_prefix("emr-sim-setup-").map_err(explained)?,
        };
        fill(&mut setup).map_err(explained)?;
        Ok(setup)
    }

    /// Returns the variables for a shell, which outlives this process. So the files stay.
    pub fn keep_for_shell(mut self, proxy: &ProxyAddress) -> Environment {
        let _kept = self.folder.keep();
        self.environment.set(SHELLS_PROXY_VARIABLE, proxy.url());
        self.environment
    }

    fn point_at(&mut self, address: &SessionAddress, options: &SetupOptions) -> io::Result<()> {
        let environment = &mut self.environment;
        environment.set("AWS_ENDPOINT_URL", address.url());
        // Some operations put a word in front of the host, which an IP address cannot take.
        environment.set("AWS_DISABLE_HOST_PREFIX_INJECTION", "true");
        environment.set("AWS_REGION", options.region);
        environment.set("AWS_DEFAULT_REGION", options.region);
        environment.set("AWS_ACCESS_KEY_ID", options.account.to_string());
        environment.set("AWS_SECRET_ACCESS_KEY", FAKE_SECRET);

        let profiles = Profiles::of_user(&mut self.warnings);
        profiles.write(options, self.folder.path(), environment)?;
        if let Some(proxy) = &address.proxy {
            self.add_proxy(proxy, &profiles)?;
        }
        self.add_hooks(address, options.executable)
    }

    fn add_proxy(&mut self, proxy: &ProxyAddress, profiles: &Profiles) -> io::Result<()> {
        let environment = &mut self.environment;
        for name in ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"] {
            environment.set(name, proxy.url());
        }
        no_proxy::add_to(environment);

        let folder = self.folder.path();
        let authorities = Authorities::gather(&proxy.certificate, profiles.bundles());
        authorities.write(folder, environment)?;
        java::write(proxy.socket, &authorities, folder, environment)
    }

    fn add_hooks(&mut self, address: &SessionAddress, executable: Option<&Path>) -> io::Result<()> {
        let folder = self.folder.path();
        hooks::write(folder, &mut self.environment)?;
        match &address.clock_file {
            Some(file) => hooks::add_clock(file, executable, folder, &mut self.environment),
            None => Ok(()),
        }
    }
}
