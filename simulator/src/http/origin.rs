//! Keeps web pages from other origins out. SDKs and command lines send no `Origin`, so they never
//! notice.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode, uri::Authority};

use super::{control::Problem, endpoint::header};

/// A browser names the page's origin on every POST and PUT.
pub(super) fn check_origin(headers: &HeaderMap) -> Result<(), Problem> {
    let Some(origin) = headers.get("origin") else {
        return Ok(());
    };
    let page = origin
        .to_str()
        .ok()
        .and_then(|origin| origin.strip_prefix("http://"));
    if page.is_none() || page != header(headers, "host") {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "a web page from another origin may not use this server",
        ));
    }
    check_host(headers)
}

/// A public name can be pointed at this machine by whoever owns it, and their page is then of the
/// same origin.
pub(super) fn check_host(headers: &HeaderMap) -> Result<(), Problem> {
    let authority = header(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    let host = authority.as_ref().map_or("", Authority::host);
    let local = !host.contains('.')
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || [".localhost", ".local", ".internal", ".test"]
            .iter()
            .any(|suffix| host.ends_with(suffix));
    let message = "reach this server by its address or a local name, such as localhost, and not by a public one";
    if local {
        Ok(())
    } else {
        Err(Problem::new(StatusCode::FORBIDDEN, message))
    }
}
