//! The flags that several commands share.

mod client;
mod companion;
mod reports;
mod selection;
mod simulation;

pub(crate) use self::{
    client::ClientSettings,
    reports::{REPORTED_JOURNAL_BYTES, Reports},
    selection::Selection,
    simulation::Simulation,
};
