//! A simulator on a socket, with everything that goes with it: its shell, its proxy and its clock.

use std::{
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use emr_sim_simulator::{Clock, Companion, Server, Shared, Shell, ShellOptions};
use tokio::net::TcpListener;

use crate::{
    checks::{Finding, final_findings, findings_so_far},
    hooks::SharedClock,
    platform::HAS_POSIX_SHELL,
    proxy::Proxy,
    real_steps, report,
    sandbox::Variables,
};

/// What a session is to have.
#[derive(Clone, Default)]
pub struct SessionOptions<'a> {
    /// The URL of the companion.
    pub companion: Option<&'a str>,
    /// Whether the companion is left alone until a control call attaches it.
    pub starts_detached: bool,
    /// Whether steps run as processes on this machine.
    pub runs_steps: bool,
    /// Whether clients that ignore the endpoint are caught.
    pub has_proxy: bool,
    /// The `emr-sim` binary, which acts as `sleep` and `date` under the shared clock.
    pub executable: Option<&'a Path>,
}

/// Everything here stops when the session is dropped.
pub struct Session {
    /// The URL of the endpoint.
    pub url: String,
    /// The simulator, and what it is connected to.
    pub shell: Shell,
    shared_clock: Option<SharedClock>,
    proxy: Option<Proxy>,
}

impl Session {
    /// Starts what goes with a server at `listener`. Serve [`Session::server`] there next.
    /// The simulator must be one that `checked_simulator` made.
    pub async fn open(
        simulator: Shared,
        listener: &TcpListener,
        options: SessionOptions<'_>,
    ) -> io::Result<Self> {
        let mut address = listener.local_addr()?;
        if options.runs_steps && !HAS_POSIX_SHELL {
            return Err(io::Error::other(
                "`--run-steps` needs a POSIX shell, as EMR's nodes have; on Windows, use WSL or \
                 the fixture's `on_step`",
            ));
        }
        if options.runs_steps && !address.ip().is_loopback() {
            return Err(io::Error::other(format!(
                "`--run-steps` lets every client run programs here, so it needs a server that \
                 listens on loopback alone, and not on {}",
                address.ip()
            )));
        }
        let mut shell_options = shell_options(options.companion).map_err(io::Error::other)?;
        if let Some(companion) = &shell_options.companion
            && companion.is_at(address).await
        {
            return Err(io::Error::other(
                "`--companion` names this server itself; give the URL of another emulator",
            ));
        }
        if address.ip().is_unspecified() {
            address = SocketAddr::from((Ipv4Addr::LOCALHOST, address.port()));
        }
        let url = format!("http://{address}");

        let mut proxy = None;
        if options.has_proxy || options.runs_steps {
            proxy = Some(Proxy::start(address).await?);
        }
        shell_options.starts_detached = options.starts_detached;
        if options.runs_steps {
            let variables = proxy.as_ref().map(Proxy::variables).unwrap_or_default();
            shell_options.run_step = Some(real_steps::runner(url.clone(), variables));
        }
        let shell = Shell::new(simulator.clone(), shell_options);

        let mut shared_clock = None;
        if simulator.lock().clock() == Clock::Shared {
            shared_clock = Some(SharedClock::start(shell.clone(), options.executable).await?);
        }
        Ok(Self {
            url,
            shell,
            shared_clock,
            proxy,
        })
    }

    /// Makes the server, with the page and the client checks beside the control API.
    pub fn server(&self) -> Server {
        let server = Server::with_shell(self.shell.clone())
            .view("", "text/html; charset=utf-8", report::live_page)
            .view("timeline", "application/json", report::live_data)
            .view("findings", "application/json", |simulator, account| {
                let findings = findings_so_far(&mut simulator.lock(), account);
                serde_json::to_string(&findings).unwrap_or_default()
            })
            .view("gaps", "application/json", |simulator, _| {
                let mut findings = final_findings(&mut simulator.lock());
                findings.retain(Finding::is_gap);
                serde_json::to_string(&findings).unwrap_or_default()
            });
        match &self.shared_clock {
            Some(clock) => clock.attach_to(server),
            None => server,
        }
    }

    /// Returns the variables that lead a program to the proxy and the shared clock.
    pub fn variables(&self) -> Variables {
        let mut variables = self
            .proxy
            .as_ref()
            .map(Proxy::variables)
            .unwrap_or_default();
        variables.extend(self.shared_clock.iter().flat_map(SharedClock::environment));
        variables
    }
}

/// Returns the options of a shell that has at most a companion, and warns on standard error.
pub(crate) fn shell_options(companion: Option<&str>) -> Result<ShellOptions, String> {
    Ok(ShellOptions {
        companion: companion.map(Companion::new).transpose()?,
        warn: Some(|message| {
            let message = emr_sim_document::text::plain(message);
            // There is nowhere left to report a failure to print.
            let _ = writeln!(io::stderr(), "emr-sim: {message}");
        }),
        ..ShellOptions::default()
    })
}
