//! Short ways to write the address of a rule's evidence.

/// Links to a page on GitHub.
macro_rules! github {
    ($($path:literal),*) => { concat!("https://github.com/", $($path),*) };
}

/// Links to a check of AWS's evaluation suite, which its authors verified on AWS.
macro_rules! suite {
    ($check:literal) => {
        github!(
            "aws/aws-emulator-evaluation-suite/blob/4df2823b/behavioral/emr/check_",
            $check,
            ".py"
        )
    };
}

/// Links to a search for text that was seen in public code whose repository is not known.
macro_rules! search {
    ($words:literal) => {
        github!("search?type=code&q=%22", $words, "%22")
    };
}

/// Links to a page of the EMR Management Guide.
macro_rules! guide {
    ($page:literal) => {
        concat!(
            "https://docs.aws.amazon.com/emr/latest/ManagementGuide/",
            $page,
            ".html"
        )
    };
}

/// Links to a page of the EMR API Reference.
macro_rules! api {
    ($page:literal) => {
        concat!(
            "https://docs.aws.amazon.com/emr/latest/APIReference/API_",
            $page,
            ".html"
        )
    };
}

pub(super) use api;
pub(super) use github;
pub(super) use guide;
pub(super) use search;
pub(super) use suite;

/// The mock of EMR in mrjob's tests.
pub(super) const MRJOB: &str =
    github!("Yelp/mrjob/blob/091572e87bc24cc64be40278dd0f5c3617c98d4b/tests/mock_boto3/emr.py");

/// An emulator whose comments record what AWS answered.
pub(super) const RECORDED: &str = github!(
    "aws/aws-emulator/blob/57b88df2bc4b14849e9c08e6976e5d20772fc6b5/",
    "services/service-com-amazonaws-emr-elasticmapreduce/src/state.rs"
);

/// A fork of that emulator, which records refusals of RunJobFlow.
pub(super) const RECORDED_LAUNCHES: &str = github!(
    "Abimael10/aws-emulator/blob/86ca25f9f600b5024e2641911bd7e226ad178988/",
    "services/service-com-amazonaws-emr-elasticmapreduce/src/state/launch_shape_refusals.rs"
);

/// A report of launches that failed in some zones and partitions.
pub(super) const ZONE_REPORT: &str = github!("hashicorp/terraform-provider-aws/pull/11688");

/// Test data that was copied from real listings of clusters.
pub(super) const CLUSTER_LISTINGS: &str = github!(
    "aquasecurity/cloudsploit/blob/f2cc939e3102f6f38c81a4b5c0a7728139de8b51/",
    "plugins/aws/emr/emrEncryptionAtRest.spec.js"
);

/// The reasons with which a client's tests end a cluster.
pub(super) const FAILURE_SAMPLES: &str = github!(
    "amzn/rheoceros/blob/5226e442372e4740b52dc9779c95f3045aec73e2/",
    "test/intelliflow/core/platform/drivers/compute/test_compute_aws.py"
);

/// The guide to reconfiguring a running cluster.
pub(super) const RECONFIGURATION: &str =
    "https://docs.aws.amazon.com/emr/latest/ReleaseGuide/emr-configure-apps-running-cluster.html";

/// AWS's list of EMR's quotas.
pub(super) const QUOTAS: &str = "https://docs.aws.amazon.com/general/latest/gr/emr.html";

/// The source of the few rules that are the simulator's own, and not AWS's.
pub(super) const OWN: &str = "docs/limits.md";
