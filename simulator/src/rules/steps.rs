//! Steps that cannot work. Each message is what the step's log would say.

use super::{declare::*, sources::*};

const SPARK_ARGUMENTS: &str = github!(
    "apache/spark/blob/05bd2247f979a1f60a215994cdd11350c0c8806f/",
    "launcher/src/main/java/org/apache/spark/launcher/SparkSubmitOptionParser.java"
);

rules! {
    /// A step's program belongs to an application that the cluster lacks, or is a whole command line
    /// in one argument.
    STEP_PROGRAM_MISSING: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Observed(github!("snowplow/dataflow-runner/issues/65")),
        message: Aws(
            "Cannot run program \"{}\" (in directory \".\"): error=2, No such file or directory"
        ),
    }

    /// A file in S3 that a step needs does not exist, and nothing can have written it.
    STEP_FILE_MISSING: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Documented(guide!("emr-enhanced-step-debugging")),
        message: Borrowed("java.io.FileNotFoundException: No such file or directory '{}'"),
    }

    /// `spark-submit` is given an option that it does not know, or an option and its value in one
    /// argument.
    SPARK_OPTION_UNKNOWN: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Reported(SPARK_ARGUMENTS),
        message: Program("Error: Unrecognized option: {}"),
    }

    /// The last option of `spark-submit` has no value.
    SPARK_VALUE_MISSING: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Reported(SPARK_ARGUMENTS),
        message: Program("Error: Missing argument for option '{}'."),
    }

    /// `spark-submit` is given no application.
    SPARK_APPLICATION_MISSING: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Reported(SPARK_ARGUMENTS),
        message: Program("Error: Missing application resource."),
    }

    /// A `--conf` of `spark-submit` is not `key=value`.
    SPARK_CONF_MALFORMED: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Reported(SPARK_ARGUMENTS),
        message: Program("Error: Invalid argument to --conf: {}"),
    }

    /// The `--deploy-mode` of `spark-submit` is neither `client` nor `cluster`.
    SPARK_DEPLOY_MODE_UNKNOWN: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Reported(SPARK_ARGUMENTS),
        message: Program("--deploy-mode must be either \"client\" or \"cluster\""),
    }

    /// The mapper or the reducer of a streaming step is sure to fail.
    STREAMING_TASK_FAILED: FailureRule {
        effect: LeavesState("the step is FAILED"),
        can_be_disabled: true,
        basis: Reported(github!("Yelp/mrjob/issues/2012")),
        message: Program("PipeMapRed.waitOutputThreads(): subprocess failed with code {}"),
    }
}
