//! The tests that are not scenarios, in one program so that the SDK is linked once.

mod checks;
mod clocks;
mod clones;
mod commands;
mod files;
mod generated;
mod imports;
mod invariants;
mod lifecycles;
mod limits;
mod model;
mod moves;
mod mutations;
mod operations;
mod outputs;
mod pastes;
mod proxy;
mod real_steps;
mod recipe;
mod reconciler;
mod released;
mod replays;
mod reports;
mod server;
mod shared_clock;
mod support;
