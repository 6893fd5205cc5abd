//! The mapper and the reducer of a Hadoop streaming job.

use super::{files::values_of, shell::Script};
use crate::rules::{self, Failure};

/// With one of these in its arguments, a job runs no reducer.
const NO_REDUCERS: [&str; 2] = ["mapreduce.job.reduces=0", "mapred.reduce.tasks=0"];

const FAILURES_IGNORED: &str = "stream.non.zero.exit.is.failure=false";

/// Returns the failure of a job whose mapper or reducer is sure to fail.
pub(super) fn failure_of_tasks(args: &[String]) -> Option<Failure> {
    let has = |setting: &str| args.iter().any(|arg| arg.ends_with(setting));
    if has(FAILURES_IGNORED) {
        return None;
    }
    let has_no_reducers = NO_REDUCERS.into_iter().any(has)
        || values_of("-numReduceTasks", args).any(|count| count == "0");
    let tasks = ["-mapper", "-reducer"];
    let tasks = &tasks[..if has_no_reducers { 1 } else { 2 }];
    tasks.iter().find_map(|task| {
        let command = values_of(task, args).next()?;
        let exit_code = Script::of_command(words_of(command)).exit_code();
        let failure = rules::STREAMING_TASK_FAILED.failure_with([&exit_code]);
        (exit_code != 0).then(|| failure.because(format!("`{task} {command}` is sure to fail")))
    })
}

/// Splits a command as Hadoop does. It knows quotes, and nothing else of a shell's language.
fn words_of(command: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut open_quote = None;
    for character in command.chars() {
        match (character, open_quote) {
            ('\'' | '"', None) => open_quote = Some(character),
            (_, Some(quote)) if character == quote => open_quote = None,
            (' ', None) => words.push(String::new()),
            _ => words.last_mut().expect("there is a word").push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
