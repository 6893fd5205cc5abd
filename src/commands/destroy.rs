//! `emr-sim destroy`: terminates a spec's cluster.

use std::process::ExitCode;

use super::reconciling::{ChangeArgs, Goal, change};

pub(crate) async fn main(args: ChangeArgs) -> anyhow::Result<ExitCode> {
    change(args, Goal::Destroy).await
}
