//! The harness around the simulator: scenarios, client checks, the explorer and reports.
//!
//! It is the only crate that knows both the simulator and the reconciler. For a Rust test, one line
//! gives a simulator and a real SDK client wired to it, with no socket:
//!
//! ```
//! # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
//! let emr = emr_sim_scenarios::TestEmr::new();
//!
//! let refusal = emr.client().describe_cluster().cluster_id("j-1").send().await.unwrap_err();
//! assert!(refusal.into_service_error().is_invalid_request_exception());
//! assert_eq!(emr.findings(), []);
//! # });
//! ```

mod checks;
mod companion;
mod explore;
mod expression;
mod format;
mod generated;
mod hooks;
mod interrupt;
mod outcome;
mod parallel;
mod pasted;
mod platform;
mod program;
mod proxy;
mod real_steps;
mod replay;
mod report;
mod rule_examples;
mod rule_search;
mod run;
mod sandbox;
mod session;
mod step_callback;
mod testing;
mod transcript;
mod transport;
mod unspaced;
mod variables;

pub use aws_sdk_emr;
pub use checks::{Finding, findings};
pub use emr_sim_document::Error as ParseError;
pub use emr_sim_simulator::{
    AccountId, Clock, Config, Event, EventKind, Fault, FaultKind, Journal, Operation, Time, World,
    journal::Call,
};
pub use format::Scenario;
pub use outcome::{Outcome, Verdict};
pub use run::Options;
pub use step_callback::StartedStep;
pub use testing::TestEmr;

/// What the `emr-sim` binary is made of. It is no promise to anyone else.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        checks::{
            allow, check_id, checked_simulator, final_findings, findings_so_far,
            note_client_failure, start_checking,
        },
        companion::{CompanionLease, CompanionSource},
        explore::{Discovery, Exploration, Progress},
        format::{load, parse_clock},
        generated::Generated,
        hooks::{COMMANDS_FOLDER, TIMELINE_VARIABLE},
        interrupt::Interrupt,
        parallel::in_order,
        pasted::scenario_from_paste,
        platform::{
            Stop, StopSignals, parent_id, processor_time_of_children, replace_process,
            set_program_name,
        },
        program::Program,
        replay::scenario_from,
        report::{html, journals, json, junit, text},
        rule_examples::rule_example,
        rule_search::rules_for,
        run::Remote,
        session::{Session, SessionOptions},
    };
}
