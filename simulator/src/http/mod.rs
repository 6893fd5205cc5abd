//! The simulator on a socket: the EMR endpoint at `/`, and the control API under `/_sim/`.

mod callback;
mod control;
mod control_request;
mod endpoint;
mod forward;
mod origin;
mod problem;
mod response;
mod s3;

use std::{io, sync::Arc};

use axum::{
    Router,
    body::{Body, Bytes},
    http::{HeaderMap, StatusCode, request::Parts},
    serve::ListenerExt,
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::net::TcpListener;

use self::problem::Problem;
use crate::{
    id::AccountId,
    journal::{CallRecord, Header},
    limits::MAX_BODY_BYTES,
    protocol::other_services::form_value,
    rules::Rule,
    shared::Shared,
    shared_clock::{ClockHandle, ClockServer},
    shell::{BoxFuture, Shell, ShellOptions},
    wire::Operation,
};

type Log = Box<dyn Fn(std::fmt::Arguments) + Send + Sync>;
type CallObserver = Box<dyn Fn(Operation) + Send + Sync>;

/// Renders what has happened in one account or, given `None`, in all.
type Render = fn(&Shared, Option<AccountId>) -> String;

/// A rendering that is served at `/_sim/<path>`.
#[derive(Clone, Copy)]
struct View {
    path: &'static str,
    content_type: &'static str,
    render: Render,
}

/// Serves a simulator over HTTP.
pub struct Server {
    shell: Shell,
    default_account: AccountId,
    log: Option<Log>,
    views: Vec<View>,
    call_observer: Option<CallObserver>,
    shared_clock: Option<ClockHandle>,
}

impl Server {
    /// Makes a server. Keep a clone of `simulator` to control it while it is served.
    pub fn new(simulator: Shared) -> Self {
        Self::with_shell(Shell::new(simulator, ShellOptions::default()))
    }

    /// Makes a server for a simulator that may have a companion, or run steps.
    #[doc(hidden)]
    pub fn with_shell(shell: Shell) -> Self {
        let default_account = shell.simulator().lock().default_account();
        Self {
            shell,
            default_account,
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

    /// Also answers `GET /_sim/<path>` with a rendering of what has happened.
    #[must_use]
    #[doc(hidden)]
    pub fn view(mut self, path: &'static str, content_type: &'static str, render: Render) -> Self {
        self.views.push(View {
            path,
            content_type,
            render,
        });
        self
    }

    fn has_page(&self) -> bool {
        self.views.iter().any(|view| view.path.is_empty())
    }

    /// Refuses a request from a web page of another origin or, if steps can start programs, from
    /// any.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Problem> {
        if self.shell.steps().can_start_programs() {
            origin::check_no_origin(headers)
        } else {
            origin::check_origin(headers)
        }
    }

    fn log_call(&self, header: &Header, call: &CallRecord) {
        let Some(log) = &self.log else { return };
        let Header { time, account, .. } = header;
        let region = header.region.as_deref().unwrap_or_default();
        let operation = &call.operation;
        let cluster = header.cluster.map(|id| id.to_string()).unwrap_or_default();
        let status = call.reply.status;
        let rule = call
            .reply
            .rule
            .map(|rule| format!(" {}", rule.id()))
            .unwrap_or_default();
        let fault = call
            .reply
            .fault
            .map(|fault| format!(" (fault: {fault})"))
            .unwrap_or_default();
        let way_out = call.reply.rule.and_then(Rule::way_out);
        let way_out = way_out.map(|text| format!(" ({text})")).unwrap_or_default();
        let unchecked = call
            .not_simulated
            .map(|work| format!(" (not simulated: {work})"))
            .unwrap_or_default();
        log(format_args!(
            "{time} {account} {region} {operation} {cluster} {status}\
             {rule}{fault}{way_out}{unchecked}"
        ));
    }

    /// Serves until the future is dropped.
    pub async fn serve(self, listener: TcpListener) -> io::Result<()> {
        self.serve_boxed(listener).await
    }

    fn serve_boxed(self, listener: TcpListener) -> BoxFuture<'static, io::Result<()>> {
        let shell = self.shell.clone();
        let routes = control::routes(&self.views).fallback(endpoint::answer);
        let router: Router = routes.with_state(Arc::new(self));
        let listener = listener.tap_io(|connection| {
            // A connection on which this fails is only slower.
            let _ = connection.set_nodelay(true);
        });
        Box::pin(async move {
            tokio::select! {
                result = axum::serve(listener, router.into_make_service()) => result,
                () = shell.keep_delivering() => Ok(()),
            }
        })
    }
}

/// Returns a header's value, if it is there and is text.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn query_value(head: &Parts, name: &str) -> Option<String> {
    form_value(head.uri.query()?.as_bytes(), name)
}

/// Returns a request's body, or `None` if it is past the limit.
async fn read_body(body: Body) -> Result<Option<Bytes>, Problem> {
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(body) => Ok(Some(body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => Ok(None),
        Err(_) => Err(Problem::new(
            StatusCode::BAD_REQUEST,
            "the body was cut short",
        )),
    }
}
