//! Failures of a launch whose causes are not simulated. A world's `launches` brings them about.

use super::{declare::*, sources::*};
use crate::wire::ClusterStateChangeReasonCode::*;

rules! {
    /// The launch fails inside EMR, after minutes or after an hour.
    LAUNCH_INTERNAL_ERROR: FailureRule {
        effect: EndsCluster(InternalError, None),
        basis: Observed(github!("hashicorp/terraform-provider-aws/issues/43020")),
        message: Aws("Failed to start the job flow due to an internal error"),
    }

    /// The cluster stays BOOTSTRAPPING for an hour, and then ends. The code is a guess.
    LAUNCH_HANGS: FailureRule {
        effect: EndsCluster(InternalError, None),
        basis: Observed(github!("awslabs/aws-emr-launch/issues/24")),
        message: Aws("An internal error occurred."),
    }

    /// An application cannot be installed or started, often because of its configuration.
    APPLICATION_PROVISIONING_FAILED: FailureRule {
        effect: EndsCluster(BootstrapFailure, None),
        basis: Observed(CLUSTER_LISTINGS),
        message: Aws("On the master instance ({}), application provisioning failed"),
    }

    /// An application takes too long to install or start.
    APPLICATION_PROVISIONING_TIMED_OUT: FailureRule {
        effect: EndsCluster(BootstrapFailure, None),
        basis: Observed(CLUSTER_LISTINGS),
        message: Aws("On the master instance ({}), application provisioning timed out"),
    }

    /// Hadoop does not start after the bootstrap actions. The code is a guess.
    HADOOP_FAILED_TO_LAUNCH: FailureRule {
        effect: EndsCluster(BootstrapFailure, None),
        basis: Observed(github!("snowplow/snowplow/issues/354")),
        message: Aws(
            "On the master instance ({}), after bootstrap actions were run Hadoop failed to \
             launch"
        ),
    }

    /// A bootstrap action fails on too many core and task nodes. The code is a guess.
    BOOTSTRAP_FAILED_ON_WORKERS: FailureRule {
        effect: EndsCluster(BootstrapFailure, None),
        basis: Reported(github!("Yelp/mrjob")),
        message: Aws(
            "On {} slave instances (including {} and {}), bootstrap action {} returned a \
             non-zero return code"
        ),
    }

    /// The zip file of certificates for encryption in transit holds a file with a wrong name.
    CERTIFICATES_INVALID: FailureRule {
        effect: EndsCluster(ValidationError, None),
        basis: Observed(CLUSTER_LISTINGS),
        message: Aws(
            "On the master instance ({}), Invalid S3Provider: Cannot recognize cacert.pem from \
             the S3Provider zip file."
        ),
    }

    /// Debugging is on, and the subnet cannot reach SQS. The code is a guess.
    SUBNET_WITHOUT_ROUTE_TO_SQS: FailureRule {
        effect: EndsCluster(ValidationError, None),
        basis: Reported(github!(
            "SebastianUA/terraform/blob/3f22b9500ff78a6a33105c2121c570a7232bb4bf/",
            "aws/examples/emr/main.tf"
        )),
        message: Aws(
            "The VPC/subnet configuration was invalid: Your cluster needs access to SQS to \
             enable debugging but subnet does not have route to access SQS. Learn more about \
             private subnet configurations: \
             https://docs.aws.amazon.com/ElasticMapReduce/latest/\
             ManagementGuide/emr-plan-vpc-subnet.html"
        ),
    }

    /// The volumes would pass the account's EBS quota.
    EBS_VOLUME_LIMIT: FailureRule {
        effect: EndsCluster(ValidationError, None),
        basis: Reported(FAILURE_SAMPLES),
        message: Aws("The EBS volume limit was exceeded"),
    }

    /// EC2 throttles EMR while it launches the cluster.
    EC2_THROTTLED_LAUNCH: FailureRule {
        effect: EndsCluster(InternalError, None),
        basis: Documented(guide!("emr-throttling-error")),
        message: Aws("Throttled from Amazon EC2 while launching cluster"),
    }

    /// EC2 throttles EMR while it asks for instances.
    EC2_THROTTLED_PROVISIONING: FailureRule {
        effect: EndsCluster(InternalError, None),
        basis: Documented(guide!("emr-throttling-error")),
        message: Aws("Failed to provision instances due to throttling from Amazon EC2"),
    }

    /// A world or an event gave the reason, with any code. This rule is the simulator's own.
    SCRIPTED_FAILURE: FailureRule {
        effect: EndsCluster(InternalError, None),
        basis: Inferred(OWN),
        message: Ours("{}"),
    }
}
