//! The simulator on a socket: the EMR endpoint at `/`, and the control API under `/_sim/`.

mod call_log;
mod callback;
mod control;
mod control_request;
mod endpoint;
mod forward;
mod origin;
mod problem;
mod relay;
mod response;
mod s3;
mod sts;
mod views;
mod workflows;

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    body::{Body, Bytes},
    http::{HeaderMap, StatusCode, request::Parts},
    serve::ListenerExt,
};
use emr_sim_simulator::{AccountId, MAX_BODY_BYTES, protocol::form_value};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::net::TcpListener;

pub(crate) use self::call_log::CallLog;
use self::problem::Problem;
use crate::{clock::ClockServer, driver::Driver, setup::SessionAddress};

/// What every route has to work with.
pub(crate) struct Server {
    pub(crate) driver: Arc<Driver>,
    pub(crate) address: SessionAddress,
    pub(crate) log: Option<CallLog>,
    /// The start of the real time by which a client's pauses are measured, if they are.
    pub(crate) pauses_from: Option<Instant>,
    pub(crate) shared_clock: Option<Arc<ClockServer>>,
}

impl Server {
    /// Serves until the future is dropped.
    pub(crate) async fn serve(self, listener: TcpListener) {
        let driver = self.driver.clone();
        let router: Router = control::routes()
            .fallback(endpoint::answer)
            .with_state(Arc::new(self));
        let listener = listener.tap_io(|connection| {
            // A connection on which this fails is only slower.
            let _ = connection.set_nodelay(true);
        });
        // Neither of these ever ends.
        let _ = tokio::join!(
            axum::serve(listener, router.into_make_service()).into_future(),
            driver.keep_delivering()
        );
    }

    /// Returns the account that a request is in.
    fn account_or_default(&self, named: Option<AccountId>) -> AccountId {
        named.unwrap_or(self.driver.config.account)
    }

    /// Refuses a request from a web page of another origin or, if steps can start programs, from
    /// any.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Problem> {
        if self.driver.steps.can_start_programs() {
            origin::check_no_origin(headers)
        } else {
            origin::check_origin(headers)
        }
    }
}

/// Returns a header's value, if it is there and is text.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // A request has few headers, so this is quicker than parsing and hashing the name.
    let (_, value) = headers.iter().find(|(key, _)| key.as_str() == name)?;
    value.to_str().ok()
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
