//! `emr-sim apply`: brings a cluster to its spec.

use std::process::ExitCode;

use super::reconciling::{ChangeArgs, Goal, change};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// Change nothing, and exit with 1, if the cluster would have to be replaced
    #[arg(long)]
    no_replace: bool,
    /// Wait for the spec's steps too. If one does not complete, keep any old cluster and exit with 1
    #[arg(long)]
    wait_for_steps: bool,
}

pub(crate) async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let goal = Goal::Apply {
        may_replace: !args.no_replace,
        needs_steps_to_complete: args.wait_for_steps,
    };
    change(args.change, goal).await
}
