//! Everything in emr-sim that opens a socket or starts a process.
//!
//! A [`Driver`] owns a simulator, and does what that asks for outside: look-ups in the companion,
//! deliveries to it, and real steps. A [`Session`] puts a driver on a socket, with a proxy and the
//! shared clock. A [`setup::Setup`] points a program at that.
//!
//! This crate is internal to emr-sim, and any release may change it.

pub mod clock;
pub mod companion;
mod driver;
mod fetch;
mod http;
mod listen;
pub mod process;
mod proxy;
mod session;
pub mod setup;
mod steps;

use std::pin::Pin;

pub use driver::{CallStage, Driver, HeldCall};
pub use fetch::{fetch_address, fetch_health};
pub use session::{Session, SessionOptions};

/// An `async fn` is compiled again, with all that it awaits, in every crate that calls it. Behind
/// this box, the HTTP server and client are compiled once.
type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;
