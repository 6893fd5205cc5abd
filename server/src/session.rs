//! The one way to serve a simulator: `exec`, `serve` and a scenario's `run:` step each start a
//! session, use it, and finish it.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Instant,
};

use emr_sim_report::{Outcome, Verdict, checks::final_findings};
use tokio::{net::TcpListener, task::JoinSet};

use crate::{
    BoxFuture,
    clock::SharedClock,
    driver::Driver,
    http::{CallLog, Server},
    listen::listen_on_loopback,
    process::platform::HAS_POSIX_SHELL,
    proxy::Proxy,
    setup::{SessionAddress, Setup, SetupOptions},
    steps::ProcessRunner,
};

/// What a session is to have.
#[derive(Default)]
pub struct SessionOptions {
    /// Where it listens. Without this, it takes a free port on loopback.
    pub listener: Option<TcpListener>,
    /// Whether it serves one test, whose program can then share the simulator's time.
    pub is_private: bool,
    /// Whether the same calls must get the same answers, however long a client pauses between them.
    pub ignores_pauses: bool,
    /// Whether steps run as processes on this machine.
    pub runs_steps: bool,
    /// Whether each call gets a line on standard error.
    pub logs_calls: bool,
    /// Whether the outcome has the journal and the findings.
    pub keeps_recording: bool,
}

/// A simulator on a socket, with its proxy and its shared clock. They stop when it is dropped.
pub struct Session {
    /// Where programs find it.
    pub address: SessionAddress,
    /// Whether the client has ended with an error. The checks are told when the session finishes.
    pub has_client_failed: bool,
    driver: Arc<Driver>,
    keeps_recording: bool,
    started: Instant,
    _server: JoinSet<()>,
    shared_clock: Option<SharedClock>,
    proxy: Option<Proxy>,
}

impl Session {
    /// Starts to serve in the background.
    pub fn start(
        driver: Arc<Driver>,
        options: SessionOptions,
    ) -> BoxFuture<'static, io::Result<Self>> {
        Box::pin(Self::start_unboxed(driver, options))
    }

    async fn start_unboxed(driver: Arc<Driver>, options: SessionOptions) -> io::Result<Self> {
        let listener = match options.listener {
            Some(listener) => listener,
            None => listen_on_loopback().await?,
        };
        let mut endpoint = listener.local_addr()?;
        if let Some(reason) = reason_to_refuse(&driver, endpoint, options.runs_steps).await {
            return Err(io::Error::other(reason));
        }
        // The proxy is on loopback, which the clients of any other server may not be.
        let mut proxy = None;
        if endpoint.ip().is_loopback() {
            proxy = Some(Proxy::start(endpoint, driver.clone()).await?);
        }
        if endpoint.ip().is_unspecified() {
            endpoint.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let mut address = SessionAddress {
            endpoint,
            proxy: proxy.as_ref().map(|proxy| proxy.address.clone()),
            clock_file: None,
        };
        driver.serve_workflows_at(Some(address.url()));
        if options.runs_steps {
            // A step takes real time, so it is not put on the shared clock.
            let address = address.clone();
            driver.run_steps_with(ProcessRunner { address });
        }

        let mut shared_clock = None;
        let clock = driver.lock().time().clock;
        if clock.jumps_for_sleeps(options.is_private) {
            let started = SharedClock::start(&driver).await.map_err(|error| {
                io::Error::other(format!("the shared clock cannot start: {error}"))
            })?;
            address.clock_file = Some(started.file.clone());
            shared_clock = Some(started);
        }

        let server = Server {
            driver: driver.clone(),
            address: address.clone(),
            log: options.logs_calls.then(CallLog::start),
            pauses_from: (!options.ignores_pauses).then(Instant::now),
            shared_clock: shared_clock.as_ref().map(|clock| clock.server.clone()),
        };
        Ok(Self {
            address,
            has_client_failed: false,
            driver,
            keeps_recording: options.keeps_recording,
            started: Instant::now(),
            _server: JoinSet::from_iter([server.serve(listener)]),
            shared_clock,
            proxy,
        })
    }

    /// Writes all that points a program here, and gives its warnings.
    pub fn set_up(&self, options: &SetupOptions) -> io::Result<Setup> {
        let setup = Setup::write(&self.address, options)?;
        for warning in &setup.warnings {
            self.driver.problems.warn(warning);
        }
        Ok(setup)
    }

    /// Returns whether a client has come to the proxy for AWS, and has not trusted it.
    pub fn has_failed_handshake(&self) -> bool {
        self.proxy.as_ref().is_some_and(Proxy::has_failed_handshake)
    }

    /// Returns whether a client has waited in a way that no hook saw, so that its polls moved time.
    pub fn has_poll_moved_time(&self) -> bool {
        let clock = self.shared_clock.as_ref();
        clock.is_some_and(|clock| clock.server.has_poll_moved_time())
    }

    /// Lets the executions and the stacks that the client has left behind come to their end.
    pub async fn let_workflows_end(&self) {
        self.driver.let_workflows_end().await;
    }

    /// Makes the last deliveries unless `give_up` comes first, ends the steps that are running, and
    /// stops. The outcome has failed if something went wrong around the simulator.
    pub async fn finish(self, give_up: impl Future<Output = ()>) -> Outcome {
        let mut outcome = Outcome {
            seed: self.driver.config.seed,
            real: self.started.elapsed(),
            ..Outcome::default()
        };
        let error = tokio::select! {
            () = self.driver.finish() => self.driver.first_error(),
            () = give_up => Some("the last deliveries to the companion were interrupted".to_owned()),
        };
        self.driver.serve_workflows_at(None);
        outcome.verdict = error.map_or(Verdict::Passed, Verdict::Failed);

        let mut simulator = self.driver.lock();
        if self.has_client_failed {
            simulator.reader().note_client_failure();
        }
        if self.keeps_recording {
            outcome.findings = final_findings(&mut simulator);
            let recording = simulator.history(None).recording();
            outcome.simulated = recording.head.end.since(recording.head.start);
            outcome.recording = Some(recording);
        }
        outcome
    }
}

/// Says why a session must not listen at `address`, if it must not.
async fn reason_to_refuse(
    driver: &Driver,
    address: SocketAddr,
    runs_steps: bool,
) -> Option<String> {
    if runs_steps && !HAS_POSIX_SHELL {
        let reason = "`--run-steps` needs a POSIX shell, as EMR's nodes have; on Windows, use WSL \
                      or the fixture's `on_step`";
        return Some(reason.to_owned());
    }
    if runs_steps && !address.ip().is_loopback() {
        return Some(format!(
            "`--run-steps` lets every client run programs here, so it needs a server that listens \
             on loopback alone, and not on {}",
            address.ip()
        ));
    }
    let is_own_companion = driver.lease.as_ref()?.companion.is_at(address).await;
    let reason = "`--companion` names this server itself; give the URL of another emulator";
    is_own_companion.then(|| reason.to_owned())
}
