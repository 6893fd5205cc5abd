//! The flags that several commands share.

mod companion;
mod reports;
mod selection;
mod simulation;

pub(crate) use self::{reports::Reports, selection::Selection, simulation::Simulation};
