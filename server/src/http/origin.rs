//! Keeps web pages from other origins out.
//!
//! SDKs and command lines send no `Origin`, so they never notice.

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode, uri::Authority};
use emr_sim_simulator::is_aws_host;

use super::{header, problem::Problem};

const LOCAL_SUFFIXES: [&str; 4] = [".localhost", ".local", ".internal", ".test"];

/// Refuses a request from another origin. A browser names the page's origin on every POST and PUT.
pub(super) fn check_origin(headers: &HeaderMap) -> Result<(), Problem> {
    if !headers.contains_key("origin") {
        return Ok(());
    }
    let page_host = header(headers, "origin").and_then(|origin| origin.strip_prefix("http://"));
    if page_host.is_none() || page_host != header(headers, "host") {
        let message = "a web page from another origin may not use this server";
        return Err(Problem::new(StatusCode::FORBIDDEN, message));
    }
    check_host(headers)
}

/// Refuses a request that any web page has sent, even one that this server has served.
pub(super) fn check_no_origin(headers: &HeaderMap) -> Result<(), Problem> {
    if headers.contains_key("origin") {
        let message = "no web page may use a server that runs steps";
        return Err(Problem::new(StatusCode::FORBIDDEN, message));
    }
    Ok(())
}

/// Like [`check_host`], but lets an SDK use any name. It also lets through the AWS hosts of the
/// requests that the proxy has caught.
pub(super) fn check_host_for_sdk(headers: &HeaderMap) -> Result<(), Problem> {
    let authority = header(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    let is_caught = authority.is_some_and(|authority| is_aws_host(authority.host()));
    let is_signed = header(headers, "authorization").is_some_and(|value| value.starts_with("AWS"));
    if is_caught || (is_signed && !is_from_browser(headers)) {
        return Ok(());
    }
    check_host(headers)
}

/// A page can sign a request, but cannot keep its browser from adding `Accept-Language`. The other
/// signs are not always there. No SDK sends any of them.
fn is_from_browser(headers: &HeaderMap) -> bool {
    let agent = header(headers, "user-agent").unwrap_or_default();
    let signs = ["accept-language", "referer", "sec-fetch-site"];
    agent.starts_with("Mozilla/") || signs.iter().any(|name| headers.contains_key(*name))
}

/// Refuses a request that reaches the server by a public name. Whoever owns such a name can point
/// it at this machine, and their page is then of the same origin.
pub(super) fn check_host(headers: &HeaderMap) -> Result<(), Problem> {
    let authority = header(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    if is_local(authority.as_ref().map_or("", Authority::host)) {
        return Ok(());
    }
    let message = "reach this server by its address or a local name, such as localhost, and not \
                   by a public one";
    Err(Problem::new(StatusCode::FORBIDDEN, message))
}

fn is_local(host: &str) -> bool {
    let is_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    is_address || !host.contains('.') || LOCAL_SUFFIXES.iter().any(|suffix| host.ends_with(suffix))
}
