//! The simulator on a socket: the EMR endpoint at `/`, and the control API under `/_sim/`.

mod control;
mod endpoint;
mod origin;
mod problem;

use std::{io, sync::Arc};

use axum::{Router, http::HeaderMap, serve::ListenerExt};
use tokio::net::TcpListener;

use crate::{
    journal::Journal,
    shared::Shared,
    shared_clock::{ClockHandle, ClockServer},
    wire::Operation,
};

type Log = Box<dyn Fn(std::fmt::Arguments) + Send + Sync>;
type CallObserver = Box<dyn Fn(Operation) + Send + Sync>;

/// A rendering of the journal, served at `/_sim/<path>`.
#[derive(Clone, Copy)]
struct View {
    path: &'static str,
    content_type: &'static str,
    render: fn(&Journal) -> String,
}

/// Serves a simulator over HTTP.
pub struct Server {
    simulator: Shared,
    log: Option<Log>,
    views: Vec<View>,
    call_observer: Option<CallObserver>,
    shared_clock: Option<ClockHandle>,
}

impl Server {
    /// Makes a server. Keep a clone of `simulator` to control it while it is served.
    pub fn new(simulator: Shared) -> Self {
        Self {
            simulator,
            log: None,
            views: Vec::new(),
            call_observer: None,
            shared_clock: None,
        }
    }

    /// Tells `observer` of each call to EMR as it arrives. It must not block.
    #[must_use]
    #[doc(hidden)]
    pub fn observe_calls(mut self, observer: impl Fn(Operation) + Send + Sync + 'static) -> Self {
        self.call_observer = Some(Box::new(observer));
        self
    }

    /// Keeps the programs on a shared clock in step with what is done over HTTP.
    #[must_use]
    #[doc(hidden)]
    pub fn shared_clock(mut self, clock: &ClockServer) -> Self {
        self.shared_clock = Some(clock.handle());
        self
    }

    /// `log` gets a short line for each call. It must not block.
    #[must_use]
    #[doc(hidden)]
    pub fn log(mut self, log: impl Fn(std::fmt::Arguments) + Send + Sync + 'static) -> Self {
        self.log = Some(Box::new(log));
        self
    }

    /// Also answers `GET /_sim/<path>` with a rendering of the journal.
    #[must_use]
    #[doc(hidden)]
    pub fn view(
        mut self,
        path: &'static str,
        content_type: &'static str,
        render: fn(&Journal) -> String,
    ) -> Self {
        self.views.push(View {
            path,
            content_type,
            render,
        });
        self
    }

    /// Serves until the future is dropped.
    pub async fn serve(self, listener: TcpListener) -> io::Result<()> {
        let routes = control::routes(&self.views).fallback(endpoint::answer);
        let router: Router = routes.with_state(Arc::new(self));
        let listener = listener.tap_io(|connection| {
            // A connection on which this fails is only slower.
            let _ = connection.set_nodelay(true);
        });
        axum::serve(listener, router.into_make_service()).await
    }
}

/// Returns a header's value, if it is there and is text.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
