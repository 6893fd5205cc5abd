//! Turns what people paste into bug reports into a scenario.
//!
//! 1. `read` finds every call to EMR that the text shows, with as much as it has of the request and
//!    of AWS's answer (`seen`).
//! 2. `story` sorts the calls by cluster, and keeps what happened to each.
//! 3. `build` writes the steps. For each failure it tries the real causes first, by running them,
//!    and scripts the failure if none gives AWS's answer.

mod build;
mod read;
mod seen;
mod story;

use std::io::BufRead;

use super::Generated;

const NOTHING_FOUND: &str = "\
it shows no call to EMR, no error from EMR and no cluster. Paste one of these instead:
  - the error's own line, such as \"An error occurred (…) when calling the RunJobFlow …\"
  - the output of `aws emr describe-cluster`, for a cluster that failed
  - a debug log: `aws --debug`, boto3.set_stream_logger(\"\"), or TF_LOG=debug
  - CloudTrail's records whose eventSource is elasticmapreduce.amazonaws.com";

/// Returns a scenario for a pasted report. The error says why there is none.
pub fn scenario_from_paste(input: impl BufRead) -> Result<Generated, String> {
    let seen = read::read(input).map_err(|error| format!("it cannot be read: {error}"))?;
    let stories = story::stories(seen.calls);
    if stories.is_empty() {
        return Err(NOTHING_FOUND.to_owned());
    }
    let mut scenario = build::scenario(&stories, seen.region)?;
    if seen.has_dropped_calls {
        let warning = "the paste is long, so some of its earlier calls were left out";
        scenario.warnings.push(warning.to_owned());
    }
    Ok(scenario)
}
