//! Refusals of RunJobFlow.

use super::{declare::*, sources::*};

rules! {
    /// The release label does not exist in the region.
    RELEASE_UNKNOWN: RefusalRule {
        effect: Validation,
        basis: Observed(suite!("op_run_job_flow_unknown_release_label_fails")),
        message: Aws("The supplied release label is invalid: {}."),
    }

    /// A launch gives both an AMI version and a release label.
    RELEASE_AND_AMI_VERSION: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED),
        message: Aws(
            "Only one AMI version and release label may be specified. Provided AMI: {}, release \
             label: {}."
        ),
    }

    /// There is no default release.
    RELEASE_MISSING: RefusalRule {
        effect: Validation,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Must specify exactly one of the following: release label, AMI version, or Hadoop \
             version."
        ),
    }

    /// AMI versions end before 4.0.
    AMI_VERSION_UNKNOWN: RefusalRule {
        effect: Validation,
        basis: Inferred(MRJOB),
        message: Borrowed("The supplied ami version is invalid."),
    }

    /// Supported products belong to AMI versions.
    PRODUCTS_WITH_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Cannot specify supported products when release label is used. Specify applications \
             instead."
        ),
    }

    /// Applications belong to release labels.
    APPLICATIONS_WITH_AMI_VERSION: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Cannot specify applications when AMI version is used. Specify supported products or \
             new supported products instead."
        ),
    }

    /// The release has no such application. Hudi, Iceberg and Delta cannot be asked for.
    APPLICATION_UNKNOWN: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(api!("RunJobFlow")),
        message: Aws("Specified application: {} is invalid."),
    }

    /// A cluster has Presto or Trino, which was once called PrestoSQL.
    PRESTO_WITH_TRINO: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(
            "https://docs.aws.amazon.com/emr/latest/ReleaseGuide/emr-presto-considerations.html"
        ),
        message: Ours("Presto and {} cannot be installed on the same cluster."),
    }

    /// Hive on three masters needs a metastore outside the cluster. That it is refused at once is a
    /// guess.
    HIVE_NEEDS_METASTORE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(github!(
            "BrenKenna/audioValidation/blob/d5cc8e3776fbeef0d86fec88eda6bb56f2b7c564/",
            "spark-emr/terraform/private-cluster.tf"
        )),
        message: Aws(
            "To install Hive on an Amazon EMR cluster with multiple master nodes, you must first \
             configure an external metastore in hive-site."
        ),
    }

    /// JobFlowRole has no default.
    INSTANCE_PROFILE_MISSING: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED),
        message: Aws("InstanceProfile is required for creating cluster."),
    }

    /// The instance profile does not exist, or not yet.
    INSTANCE_PROFILE_UNKNOWN: RefusalRule {
        effect: Validation,
        cause: Temporary,
        can_be_disabled: true,
        basis: Observed(suite!("op_run_job_flow_rejects_unknown_instance_profile")),
        message: Aws("Invalid InstanceProfile: {}."),
    }

    /// EMR cannot authorise the instance profile, as happens for a minute after it is made.
    INSTANCE_PROFILE_UNTRUSTED: RefusalRule {
        effect: OtherError("AccessDeniedException", 400),
        cause: Temporary,
        can_be_disabled: true,
        basis: Reported(RECORDED),
        message: Aws("Failed to authorize instance profile {}."),
    }

    /// ServiceRole has no default.
    SERVICE_ROLE_MISSING: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED),
        message: Aws("ServiceRole is required for creating cluster."),
    }

    /// The release has no such classification, or not at that depth.
    CLASSIFICATION_UNKNOWN: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws("Classification '{}' is not valid for parent classification '{}'."),
    }

    /// Capacity is given in more than one of the three forms, or in none. A bare InstanceCount is
    /// no form.
    CAPACITY_FORMS_MIXED: RefusalRule {
        effect: Validation,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "Please configure instances using one and only one of the following: instance groups; \
             instance fleets; instance count, master and slave instance type."
        ),
    }

    /// A cluster of groups needs a master group.
    MASTER_GROUP_MISSING: RefusalRule {
        effect: Validation,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Zero master instance groups supplied, you must specify exactly one master instance \
             group."
        ),
    }

    /// A cluster has one master group.
    MASTER_GROUP_REPEATED: RefusalRule {
        effect: Validation,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Multiple master instance groups supplied, you must specify exactly one master \
             instance group."
        ),
    }

    /// A task group needs a core group.
    TASK_GROUP_WITHOUT_CORE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("Clusters with task nodes must also define core nodes."),
    }

    /// A group given at launch has at least one instance.
    GROUP_EMPTY_AT_LAUNCH: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("azavea/terraform-aws-emr-cluster/issues/6")),
        message: Aws("An instance group must have at least one instance."),
    }

    /// A cluster of fleets needs a master fleet.
    MASTER_FLEET_MISSING: RefusalRule {
        effect: Validation,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "No master instance fleets were supplied; you must specify exactly one master \
             instance fleet."
        ),
    }

    /// A task fleet needs a core fleet.
    TASK_FLEET_WITHOUT_CORE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Clusters with task instance fleets must also define core instance fleets."
        ),
    }

    /// Fleets need release 4.8.0 or later, but not 5.0.x.
    FLEETS_NEED_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("Instance fleets are not available for the release {}."),
    }

    /// Three masters need core nodes.
    THREE_MASTERS_WITHOUT_CORE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "A HA based cluster must have core instance group. Please specify a core instance \
             group and resubmit."
        ),
    }

    /// Releases before 5.23.0 run one master.
    THREE_MASTERS_NEED_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws("A master instance group must specify a single instance."),
    }

    /// A fleet of three masters needs 5.36.1, 6.8.1, 6.9.1, 6.10.1, 6.11.1, or 6.12.0 or later.
    THREE_MASTER_FLEET_NEEDS_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(guide!("emr-plan-ha-considerations")),
        message: Ours(
            "Instance fleets with multiple primary nodes are not supported for the release {}."
        ),
    }

    /// Three masters are on demand.
    THREE_MASTERS_ON_SPOT: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(guide!("emr-plan-ha-considerations")),
        message: Ours("A cluster with multiple primary nodes must launch them on demand."),
    }

    /// A placement group needs three masters.
    PLACEMENT_NEEDS_THREE_MASTERS: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "Placement group support for master node is available only for multi-master cluster \
             and not for single-master cluster."
        ),
    }

    /// Only masters can be in a placement group.
    PLACEMENT_ROLE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws("Placement group supports only the following instance role: [MASTER]"),
    }

    /// The placement strategy is SPREAD or NONE.
    PLACEMENT_STRATEGY: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "Placement group for master node supports only the following placement strategy: \
             [SPREAD, NONE]"
        ),
    }

    /// A role has one placement group.
    PLACEMENT_REPEATED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Reported(RECORDED_LAUNCHES),
        message: Aws(
            "Placement group supports single placement strategy for an instance role. Found \
             multiple strategy for the following instance role: MASTER"
        ),
    }

    /// Only fleets choose among subnets.
    SUBNETS_WITH_GROUPS: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed(
            "Only one subnet may be specified for clusters configured with instance groups."
        ),
    }

    /// Fleets choose among subnets or among zones.
    SUBNETS_WITH_ZONES: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(api!("Ec2InstanceAttributes")),
        message: Ours("Ec2SubnetIds and AvailabilityZones cannot be specified together."),
    }

    /// The subnet id is not of the form `subnet-…`.
    SUBNET_MALFORMED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(github!("dimajix/terraform-emr-training/issues/1")),
        message: Aws("The supplied ec2SubnetId is not valid."),
    }

    /// The zone is not in the region.
    ZONE_UNKNOWN: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(api!("PlacementType")),
        message: Ours("The availability zone '{}' is not valid."),
    }

    /// The two managed security groups are given together or not at all.
    SECURITY_GROUPS_UNPAIRED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(guide!("emr-sg-specify")),
        message: Ours(
            "EmrManagedMasterSecurityGroup and EmrManagedSlaveSecurityGroup must be specified \
             together."
        ),
    }

    /// The launch names a security configuration that does not exist.
    LAUNCH_SECURITY_CONFIGURATION_UNKNOWN: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(api!("RunJobFlow")),
        message: Ours("Security configuration with name \"{}\" does not exist."),
    }

    /// The root volume is 10 to 100 GiB.
    ROOT_VOLUME_SIZE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(guide!("emr-custom-ami-boot-volume-size")),
        message: Ours("The EBS root volume size must be from 10 to 100 GiB."),
    }

    /// The root volume has 3,000 to 16,000 IOPS, and 125 to 1,000 MiB/s.
    ROOT_VOLUME_SPEED: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(guide!("emr-custom-ami-root-volume-size")),
        message: Ours(
            "The EBS root volume must have from 3000 to 16000 IOPS, and a throughput from 125 to \
             1000 MiB/s."
        ),
    }

    /// The root volume has at most 500 IOPS for each GiB, and 1 MiB/s for every 4 IOPS.
    ROOT_VOLUME_RATIO: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(guide!("emr-custom-ami-root-volume-size")),
        message: Ours(
            "The EBS root volume can have at most 500 IOPS per GiB, and 0.25 MiB/s per IOPS."
        ),
    }

    /// Steps side by side need 5.28.0, log encryption 5.30.0 but not 6.0.0, root volume IOPS and
    /// throughput 6.15.0, and sessions emr-spark-8.0.0.
    SETTING_NEEDS_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(api!("RunJobFlow")),
        message: Ours("{} is not supported for the release {}."),
    }

    /// Custom AMIs need release 5.7.0 or later.
    CUSTOM_AMI_NEEDS_RELEASE: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(MRJOB),
        message: Borrowed("Custom AMI is not allowed"),
    }

    /// A launch by AMI version takes no custom AMI.
    CUSTOM_AMI_WITH_AMI_VERSION: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(github!("getmoto/moto/pull/2037")),
        message: Borrowed("Custom AMI is not supported in this version of EMR"),
    }

    /// A custom AMI is given for the cluster or for its nodes. That it is refused at once is a
    /// guess.
    CUSTOM_AMI_AT_BOTH_LEVELS: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(guide!("emr-custom-ami")),
        message: Ours(
            "A custom AMI cannot be specified for both the cluster and its instances."
        ),
    }

    /// Logs in CloudWatch need release 7.11.0 or later, and the application AmazonCloudWatchAgent.
    CLOUDWATCH_LOGS_NEED_AGENT: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(guide!("emr-plan-logging-cw")),
        message: Ours(
            "CloudWatch logging requires release emr-7.11.0 or later, and the \
             AmazonCloudWatchAgent application."
        ),
    }

    /// `on-customer-s3only` needs a LogUri, and is not for the logs of persistent UIs.
    LOG_POLICY_INVALID: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Documented(api!("S3LoggingConfiguration")),
        message: Ours(
            "The upload policy on-customer-s3only requires a LogUri, and is not allowed for \
             persistent-ui-logs."
        ),
    }

    /// A cluster has at most 16 bootstrap actions.
    BOOTSTRAP_ACTIONS_TOO_MANY: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(guide!("emr-plan-bootstrap")),
        message: Ours("A cluster can have at most 16 bootstrap actions."),
    }

    /// A bootstrap script is in S3, or on the node under `file:`. The words after "S3" are from a
    /// client that copies the check.
    BOOTSTRAP_PATH_INVALID: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Observed(github!("Yelp/mrjob/issues/899")),
        message: Aws(
            "Invalid bootstrap action path, must be a location in Amazon S3 or a local path \
             starting with 'file:'."
        ),
    }

    /// EMR's own bootstrap actions for AMI versions do not go with a release. Which they are is a
    /// guess.
    BOOTSTRAP_ACTION_NEEDS_AMI_VERSION: RefusalRule {
        effect: Validation,
        can_be_disabled: true,
        basis: Inferred(github!("snowplow/snowplow/issues/3919")),
        message: Aws("The supplied bootstrap action(s): {} are not supported by release '{}'."),
    }

    /// StepConcurrencyLevel is below 1, or above 6400.
    LAUNCH_CONCURRENCY_INVALID: RefusalRule {
        effect: Validation,
        basis: Reported(RECORDED),
        message: Aws("Invalid step concurrency level. Allowed level is from 1 to 256"),
    }

    /// StepConcurrencyLevel is from 257 to 6400.
    LAUNCH_CONCURRENCY_TOO_HIGH: RefusalRule {
        effect: Validation,
        basis: Reported(RECORDED),
        message: Aws(
            "StepConcurrencyLevel {} exceeds the maximum (256) for StepExecutionMode STANDARD. \
             Set StepExecutionMode to DISTRIBUTED for up to 6400 concurrent steps."
        ),
    }

    /// The tags of a launch break a rule of AddTags.
    LAUNCH_TAGS_INVALID: RefusalRule {
        effect: Validation,
        basis: Inferred(guide!("emr-plan-tags-restrictions")),
        message: Borrowed("{}"),
    }

    /// The account has as many active clusters as its quota allows.
    CLUSTER_QUOTA: RefusalRule {
        effect: Validation,
        cause: Temporary,
        can_be_disabled: true,
        basis: Documented(QUOTAS),
        message: Ours(
            "The limit of {} active clusters for this account and region has been reached."
        ),
    }
}
