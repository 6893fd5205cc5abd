//! How a cluster's bootstrap actions turn out on a node.

use std::time::Duration;

use super::{context::Context, node_role::NodeRole};
use crate::{
    rules,
    world::{Command, Direction, FileUse, NodeOrigin, facts::Subject, s3_path},
};

/// AWS gives no limit. In reports, an action of over 40 minutes worked, and one had failed by 47.
const TIME_LIMIT: Duration = Duration::from_secs(45 * 60);

/// The result of running the actions in order, until one fails.
pub(crate) struct BootstrapRun {
    pub(crate) duration: Duration,
    pub(crate) failure: Option<FailedAction>,
}

pub(crate) struct FailedAction {
    /// The action's place in the list, counted from 1 as EMR's messages count it.
    pub(crate) number: usize,
    pub(crate) script: String,
    pub(crate) problem: Problem,
}

pub(crate) enum Problem {
    /// The text says why.
    NotDownloaded(String),
    TimedOut,
    /// The action ended with this exit code.
    Exited(u32),
}

/// Works out how the actions would run now. It changes nothing.
pub(crate) fn run(
    actions: &[Command],
    nodes: NodeOrigin,
    role: &NodeRole,
    context: &Context,
) -> BootstrapRun {
    let usual_duration = context.timings().bootstrap_action();
    let mut duration = Duration::ZERO;
    for (index, action) in actions.iter().enumerate() {
        let failed = |problem| {
            Some(FailedAction {
                number: index + 1,
                script: action.program.clone(),
                problem,
            })
        };
        if let Err(why) = check_download(&action.program, role, context)
            && !context
                .world
                .is_disabled(rules::BOOTSTRAP_DOWNLOAD_FAILED.rule())
        {
            return BootstrapRun {
                duration: duration + usual_duration,
                failure: failed(Problem::NotDownloaded(why)),
            };
        }
        let outcome = context.world.bootstrap_outcome(action, nodes);
        let length = outcome.duration.unwrap_or(usual_duration);
        if length > TIME_LIMIT
            && !context
                .world
                .is_disabled(rules::BOOTSTRAP_ACTION_TIMED_OUT.rule())
        {
            return BootstrapRun {
                duration: duration + TIME_LIMIT,
                failure: failed(Problem::TimedOut),
            };
        }
        duration += length;
        if outcome.exit_code != 0 {
            return BootstrapRun {
                duration,
                failure: failed(Problem::Exited(outcome.exit_code)),
            };
        }
    }
    BootstrapRun {
        duration,
        failure: None,
    }
}

/// The error says why a script cannot be fetched.
fn check_download(script: &str, role: &NodeRole, context: &Context) -> Result<(), String> {
    let is_in_aws_bucket =
        s3_path(script).is_some_and(|path| path.starts_with("elasticmapreduce/"));
    if is_in_aws_bucket && context.scope.partition() != "aws" {
        return Err(format!("{script} is in AWS's commercial partition"));
    }
    if !context.surroundings().has(Subject::S3Object, script) {
        return Err(format!("{script} does not exist"));
    }
    FileUse::of_object(script, Direction::Read).map_or(Ok(()), |file| role.check_file(file))
}

impl BootstrapRun {
    /// Returns whether the action with this number, counted from 1, could not be fetched.
    pub(crate) fn could_not_fetch(&self, number: usize) -> bool {
        self.failure.as_ref().is_some_and(|failed| {
            failed.number == number && matches!(failed.problem, Problem::NotDownloaded(_))
        })
    }
}
