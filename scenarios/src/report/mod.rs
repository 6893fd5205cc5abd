//! Renderings of outcomes: for a terminal, for CI, for programs, and for a browser.

mod machine;
mod page;
pub mod text;

pub use machine::{journals, json, junit};
pub use page::html;
pub(crate) use page::{live_data, live_page};
pub(crate) use text::{explain, heading, repeat_command};
