//! How a cluster's bootstrap actions turn out on a node.

use std::time::Duration;

use crate::{
    environment::Environment,
    facts::Subject,
    world::{Command, NodeOrigin, s3_path},
};

/// The result of running the actions in order, until one fails.
pub(crate) struct BootstrapRun {
    pub(crate) duration: Duration,
    pub(crate) failure: Option<FailedAction>,
}

pub(crate) struct FailedAction {
    /// The action's place in the list, counted from 1 as EMR's messages count it.
    pub(crate) number: usize,
    pub(crate) script: String,
    /// This is `None` if the script could not be downloaded.
    pub(crate) exit_code: Option<u32>,
}

/// Works out how the actions would run now. It changes nothing.
pub(crate) fn run(actions: &[Command], nodes: NodeOrigin, env: &Environment) -> BootstrapRun {
    let usual_duration = env.timings().bootstrap_action();
    let mut duration = Duration::ZERO;
    for (index, action) in actions.iter().enumerate() {
        let failed = |exit_code| {
            Some(FailedAction {
                number: index + 1,
                script: action.program.clone(),
                exit_code,
            })
        };
        if !can_download(&action.program, env) {
            return BootstrapRun {
                duration: duration + usual_duration,
                failure: failed(None),
            };
        }
        let outcome = env.world.bootstrap_outcome(action, nodes);
        duration += outcome.duration.unwrap_or(usual_duration);
        if outcome.exit_code != 0 {
            return BootstrapRun {
                duration,
                failure: failed(Some(outcome.exit_code)),
            };
        }
    }
    BootstrapRun {
        duration,
        failure: None,
    }
}

/// AWS's own bucket of scripts is in the commercial partition, and the others cannot reach it.
fn can_download(script: &str, env: &Environment) -> bool {
    let is_in_aws_bucket =
        s3_path(script).is_some_and(|path| path.starts_with("elasticmapreduce/"));
    if is_in_aws_bucket && env.scope.partition() != "aws" {
        return false;
    }
    env.surroundings().has(Subject::S3Object, script)
}
