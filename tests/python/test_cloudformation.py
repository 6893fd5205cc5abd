"""A stack's AWS::EMR::* resources are made in the simulator. moto keeps the stack, and it takes simulated time."""

import json
import re

import boto3
import pytest
from botocore.exceptions import ClientError
from moto import mock_aws
from stacks import (
    BARE_TEMPLATE,
    OUTPUTS,
    STACK,
    TEMPLATE,
    as_parameters,
    cluster_resource,
    create,
    create_and_roll_back,
    delete,
    deploy,
    groups_of,
    live_cluster,
    outputs_of,
    physical_id,
    reasons,
    resource,
    security_configurations,
    sizes_of,
    steps_of,
    update,
)


@mock_aws
def test_a_stack_makes_a_cluster_a_group_a_step_and_a_security_configuration(emr_sim):
    emr = boto3.client("emr")

    create(CoreNodes="3", TaskNodes="4", StepsAtOnce="2", Protected="false")

    cluster = live_cluster()
    assert cluster["Status"]["State"] in ("RUNNING", "WAITING")
    assert (cluster["Name"], cluster["ReleaseLabel"]) == ("analytics-cluster", "emr-7.2.0")
    assert (cluster["StepConcurrencyLevel"], cluster["TerminationProtected"]) == (2, False)
    assert {"Key": "team", "Value": "data"} in cluster["Tags"]

    roles = {name: group["InstanceGroupType"] for name, group in groups_of(cluster).items()}
    assert roles == {"primary": "MASTER", "storage": "CORE", "workers": "TASK"}
    assert sizes_of(cluster) == {"primary": 1, "storage": 3, "workers": 4}

    assert cluster["SecurityConfiguration"] == "at-rest"
    document = json.loads(emr.describe_security_configuration(Name="at-rest")["SecurityConfiguration"])
    at_rest = document["EncryptionConfiguration"]["AtRestEncryptionConfiguration"]
    assert at_rest["S3EncryptionConfiguration"] == {"EncryptionMode": "SSE-S3"}

    [step] = steps_of(cluster)
    assert (step["Name"], step["Config"]["Args"]) == ("warm up", ["echo", "ready"])
    emr.get_waiter("step_complete").wait(ClusterId=cluster["Id"], StepId=step["Id"])


@mock_aws
def test_outputs_name_what_is_in_the_simulator(emr_sim):
    stack = create(TEMPLATE + OUTPUTS)

    cluster = live_cluster()
    assert {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]} == {
        "ClusterRef": cluster["Id"],
        "ClusterId": cluster["Id"],
        "Host": cluster["MasterPublicDnsName"],
        "Group": groups_of(cluster)["workers"]["Id"],
        "Step": steps_of(cluster)[0]["Id"],
        "Encryption": "at-rest",
    }


@mock_aws
def test_a_cluster_is_kept_alive_unless_its_template_says_otherwise(emr_sim):
    """RunJobFlow's default is the opposite. AWS's sample templates for lasting clusters leave the property out."""
    create(BARE_TEMPLATE)

    emr_sim.advance("2h")
    cluster = live_cluster()
    assert (cluster["Status"]["State"], cluster["AutoTerminate"]) == ("WAITING", False)


@mock_aws
def test_a_refused_launch_rolls_the_stack_back(emr_sim):
    reason = create_and_roll_back(Release="emr-0.0.1")

    assert "The supplied release label is invalid: emr-0.0.1." in reason
    assert "Request ID" in reason
    assert boto3.client("emr").list_clusters()["Clusters"] == []
    # What was made before the failure has been taken away again.
    assert len(emr_sim.calls("CreateSecurityConfiguration")) == 1
    assert security_configurations() == []


@mock_aws
def test_a_cluster_that_ends_while_starting_rolls_the_stack_back(emr_sim):
    emr_sim.set_world({"launches": [{"name": "analytics", "failure": "application-provisioning-failed"}]})

    reason = create_and_roll_back()

    [cluster] = boto3.client("emr").list_clusters()["Clusters"]
    assert cluster["Status"]["State"] == "TERMINATED_WITH_ERRORS"
    message = cluster["Status"]["StateChangeReason"]["Message"]
    assert re.fullmatch(r"On the master instance \(i-\w+\), application provisioning failed", message)
    assert (
        f"ElasticMapReduce Cluster with Id {cluster['Id']}, is in state TERMINATED_WITH_ERRORS and failed to stabilize "
        f"due to the following reason: {{Code: BOOTSTRAP_FAILURE,Message: {message}}}"
    ) in reason
    # The group and the step depend on the cluster, so they were never asked for.
    assert emr_sim.calls("AddInstanceGroups") == emr_sim.calls("AddJobFlowSteps") == []
    assert security_configurations() == []


@mock_aws
def test_counts_tags_and_concurrency_change_in_place(emr_sim):
    create()
    before = live_cluster()
    workers = groups_of(before)["workers"]["Id"]

    update(CoreNodes="3", TaskNodes="6", StepsAtOnce="4", Team="finance")

    after = live_cluster()
    assert after["Id"] == before["Id"]
    assert after["StepConcurrencyLevel"] == 4
    assert [tag["Value"] for tag in after["Tags"] if tag["Key"] == "team"] == ["finance"]
    assert sizes_of(after) == {"primary": 1, "storage": 3, "workers": 6}
    assert groups_of(after)["workers"]["Id"] == workers
    # The step did not change, so it does not run again.
    assert len(steps_of(after)) == 1


@mock_aws
def test_a_new_release_replaces_the_cluster_and_what_depends_on_it(emr_sim):
    create()
    before = live_cluster()

    update(Release="emr-7.3.0")

    after = live_cluster()
    assert after["Id"] != before["Id"]
    assert after["ReleaseLabel"] == "emr-7.3.0"
    assert after["Status"]["State"] in ("RUNNING", "WAITING")
    # The group and the step name the cluster, so they are made again on the new one.
    assert sizes_of(after) == {"primary": 1, "storage": 2, "workers": 1}
    assert [step["Name"] for step in steps_of(after)] == ["warm up"]
    old = boto3.client("emr").describe_cluster(ClusterId=before["Id"])["Cluster"]
    assert old["Status"]["State"] == "TERMINATED"


@mock_aws
def test_deleting_the_stack_ends_the_cluster(emr_sim):
    stacks = boto3.client("cloudformation")
    create()
    cluster = live_cluster()

    stacks.delete_stack(StackName=STACK)
    stacks.get_waiter("stack_delete_complete").wait(StackName=STACK)

    status = boto3.client("emr").describe_cluster(ClusterId=cluster["Id"])["Cluster"]["Status"]
    assert (status["State"], status["StateChangeReason"]["Code"]) == ("TERMINATED", "USER_REQUEST")
    assert security_configurations() == []
    assert "left-running" not in [finding.check for finding in emr_sim.findings()]


@pytest.mark.emr_sim(companion="moto", clock="shared")
def test_a_change_set_from_a_template_in_s3(emr_sim):
    """These are the calls of `cdk deploy`."""
    s3, stacks, emr = boto3.client("s3"), boto3.client("cloudformation"), boto3.client("emr")
    s3.create_bucket(Bucket="assets")
    s3.put_object(Bucket="assets", Key="analytics.yaml", Body=TEMPLATE + OUTPUTS)
    change_set = {"StackName": STACK, "ChangeSetName": "deploy"}

    stacks.create_change_set(
        **change_set,
        ChangeSetType="CREATE",
        TemplateURL=f"{emr_sim.url}/assets/analytics.yaml",
        Parameters=as_parameters({"TaskNodes": "2"}),
    )
    stacks.get_waiter("change_set_create_complete").wait(**change_set)
    # A change set that has not been executed makes nothing.
    assert emr.list_clusters()["Clusters"] == []

    stacks.execute_change_set(**change_set)
    stacks.get_waiter("stack_create_complete").wait(StackName=STACK)

    cluster = live_cluster()
    assert cluster["Status"]["State"] in ("RUNNING", "WAITING")
    assert sizes_of(cluster) == {"primary": 1, "storage": 2, "workers": 2}
    outputs = stacks.describe_stacks(StackName=STACK)["Stacks"][0]["Outputs"]
    assert {output["OutputKey"]: output["OutputValue"] for output in outputs}["ClusterId"] == cluster["Id"]


def fleet(size, **more):
    return {"TargetOnDemandCapacity": size, "InstanceTypeConfigs": [{"InstanceType": "m5.xlarge"}], **more}


@mock_aws
def test_fleets_change_in_place_and_one_that_is_removed_is_emptied(emr_sim):
    def targets():
        fleets = boto3.client("emr").list_instance_fleets(ClusterId=live_cluster()["Id"])["InstanceFleets"]
        return {one["InstanceFleetType"]: one["TargetOnDemandCapacity"] for one in fleets}

    def resources(core, task):
        spark = {"Classification": "export", "ConfigurationProperties": {"SHARE": 0.5, "IS_ON": True}}
        cluster = cluster_resource(
            Instances={"MasterInstanceFleet": fleet(1), "CoreInstanceFleet": fleet(core)},
            Configurations=[{"Classification": "spark-env", "Configurations": [spark]}],
        )
        tasks = resource(
            "EMR::InstanceFleetConfig", ClusterId={"Ref": "Cluster"}, InstanceFleetType="TASK", **fleet(task)
        )
        return {"Cluster": cluster, "Tasks": tasks} if task else {"Cluster": cluster}

    assert deploy(resources(1, 2)) == "CREATE_COMPLETE"
    first = live_cluster()
    assert first["Configurations"][0]["Configurations"][0]["Properties"] == {"SHARE": "0.5", "IS_ON": "true"}
    assert (deploy(resources(3, 4)), targets()) == ("UPDATE_COMPLETE", {"MASTER": 1, "CORE": 3, "TASK": 4})
    assert (deploy(resources(3, 0)), targets()) == ("UPDATE_COMPLETE", {"MASTER": 1, "CORE": 3, "TASK": 0})
    assert live_cluster()["Id"] == first["Id"]
    emr_sim.assert_no_findings()


@mock_aws
def test_policies_switches_and_the_stacks_tags_change_in_place(emr_sim):
    emr = boto3.client("emr")
    group = {"InstanceType": "m5.xlarge", "InstanceCount": 1}
    instances = {"MasterInstanceGroup": group, "CoreInstanceGroup": group}
    limits = {"ComputeLimits": {"UnitType": "Instances", "MinimumCapacityUnits": 1, "MaximumCapacityUnits": "4"}}
    first = cluster_resource(Instances=instances, AutoTerminationPolicy={"IdleTimeout": 36000})
    deploy({"Cluster": first}, Tags=[{"Key": "old", "Value": "1"}])
    cluster = live_cluster()["Id"]

    second = cluster_resource(Instances=instances | {"TerminationProtected": True}, ManagedScalingPolicy=limits)
    assert deploy({"Cluster": second}, Tags=[{"Key": "new", "Value": "2"}]) == "UPDATE_COMPLETE"

    after = live_cluster()
    assert (after["Id"], after["TerminationProtected"], after["Tags"]) == (
        cluster,
        True,
        [{"Key": "new", "Value": "2"}],
    )
    assert "AutoTerminationPolicy" not in emr.get_auto_termination_policy(ClusterId=cluster)
    assert (
        emr.get_managed_scaling_policy(ClusterId=cluster)["ManagedScalingPolicy"]["ComputeLimits"][
            "MaximumCapacityUnits"
        ]
        == 4
    )
    with pytest.raises(ClientError, match="No updates are to be performed"):
        deploy({"Cluster": second})


@mock_aws
def test_a_studio_and_its_session_mapping(emr_sim):
    def resources(name, policy):
        studio = resource(
            "EMR::Studio",
            Name=name,
            AuthMode="SSO",
            VpcId="vpc-0123456789abcdef0",
            SubnetIds=["subnet-0123456789abcdef0"],
            ServiceRole="arn:aws:iam::123456789012:role/studio",
            UserRole="arn:aws:iam::123456789012:role/user",
            WorkspaceSecurityGroupId="sg-0123456789abcdef0",
            EngineSecurityGroupId="sg-0123456789abcdef1",
            DefaultS3Location="s3://notebooks/",
        )
        mapping = resource(
            "EMR::StudioSessionMapping",
            StudioId={"Ref": "Studio"},
            IdentityName="ada",
            IdentityType="USER",
            SessionPolicyArn=f"arn:aws:iam::123456789012:policy/{policy}",
        )
        return {"Studio": studio, "Ada": mapping}

    emr = boto3.client("emr")
    outputs = {"Outputs": {name: {"Value": {"Fn::GetAtt": f"Studio.{name}"}} for name in ("StudioId", "Arn", "Url")}}
    assert deploy(resources("first", "basic"), outputs) == "CREATE_COMPLETE"
    made = outputs_of()

    assert deploy(resources("second", "advanced"), outputs) == "UPDATE_COMPLETE"

    studio = emr.describe_studio(StudioId=made["StudioId"])["Studio"]
    assert (studio["Name"], studio["StudioArn"], studio["Url"]) == ("second", made["Arn"], made["Url"])
    [mapping] = emr.list_studio_session_mappings()["SessionMappings"]
    assert mapping["SessionPolicyArn"].endswith("advanced")
    assert (delete(), emr.list_studios()["Studios"]) == ("DELETE_COMPLETE", [])


@mock_aws
def test_an_update_that_fails_undoes_its_changes_and_keeps_the_old_cluster(emr_sim):
    assert deploy({"Cluster": cluster_resource(), "Other": cluster_resource(Name="other")}) == "CREATE_COMPLETE"
    before = {name: physical_id(name) for name in ("Cluster", "Other")}
    step = {"Name": "a", "ActionOnFailure": "SHRUG", "HadoopJarStep": {"Jar": "a.jar"}}
    resources = {
        "Cluster": cluster_resource(StepConcurrencyLevel=5),
        "Other": cluster_resource(Name="replaced"),
        "Step": resource("EMR::Step", JobFlowId={"Ref": "Other"}, **step),
    }

    assert deploy(resources) == "UPDATE_ROLLBACK_COMPLETE"

    assert "actionOnFailure" in reasons("CREATE_FAILED")["Step"]
    assert {name: physical_id(name) for name in before} == before
    emr = boto3.client("emr")
    states = {one["Name"]: one["Status"]["State"] for one in emr.list_clusters()["Clusters"]}
    assert states == {"etl": "WAITING", "other": "WAITING", "replaced": "TERMINATED"}
    assert emr.describe_cluster(ClusterId=before["Cluster"])["Cluster"]["StepConcurrencyLevel"] == 1
    emr_sim.assert_no_findings()


@mock_aws
def test_a_resource_with_a_name_of_its_own_cannot_be_replaced(emr_sim):
    def resources(version):
        document = {"InstanceMetadataServiceConfiguration": {"MinimumInstanceMetadataServiceVersion": version}}
        return {"It": resource("EMR::SecurityConfiguration", Name="imds", SecurityConfiguration=document)}

    assert (deploy(resources(1)), deploy(resources(2))) == ("CREATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE")
    assert "Rename imds and update the stack again" in reasons("UPDATE_FAILED")["It"]


@mock_aws
def test_a_protected_cluster_fails_the_deletion_unless_it_is_retained(emr_sim):
    create(Protected="true")

    assert delete() == "DELETE_FAILED"
    assert "termination protected" in reasons("DELETE_FAILED")["Cluster"]
    assert delete(RetainResources=["Cluster", "Encryption"]) == "DELETE_COMPLETE"
    assert [finding.check for finding in emr_sim.findings()] == ["left-running"]


@mock_aws
def test_a_failure_cancels_what_is_being_made_beside_it(emr_sim):
    wrong = cluster_resource(Instances={"InstanceGroups": []}, EbsRootVolumeSize="large")
    del wrong["Properties"]["Name"]

    assert deploy({"Good": cluster_resource(), "Wrong": wrong}) == "ROLLBACK_COMPLETE"

    failures = reasons("CREATE_FAILED")
    assert failures["Good"] == "Resource creation cancelled"
    assert failures["Wrong"].splitlines()[1:] == [
        "#: required key [Name] not found",
        "#/Instances: extraneous key [InstanceGroups] is not permitted",
        "#/EbsRootVolumeSize: expected type: Integer, found: String",
    ]
    assert [one["Status"]["State"] for one in boto3.client("emr").list_clusters()["Clusters"]] == ["TERMINATED"]


@pytest.mark.parametrize(
    ("options", "status", "state"),
    [
        ({}, "ROLLBACK_COMPLETE", "TERMINATED"),
        ({"DisableRollback": True}, "CREATE_FAILED", "STARTING"),
        ({"OnFailure": "DELETE"}, "DELETE_COMPLETE", "TERMINATED"),
    ],
)
@mock_aws
def test_a_stack_that_takes_too_long_ends_as_its_options_say(emr_sim, options, status, state):
    emr_sim.set_world({"timings": {"launch": "50m"}})
    assert deploy({"Cluster": cluster_resource()}, TimeoutInMinutes=10, **options) == status
    assert boto3.client("emr").list_clusters()["Clusters"][0]["Status"]["State"] == state


@mock_aws
def test_a_stack_can_be_deleted_while_it_is_being_made(emr_sim):
    boto3.client("cloudformation").create_stack(StackName=STACK, TemplateBody=BARE_TEMPLATE)
    assert delete() == "DELETE_COMPLETE"
    emr_sim.assert_no_findings()
    assert boto3.client("emr").list_clusters()["Clusters"][0]["Status"]["State"] == "TERMINATED"


@mock_aws
def test_the_calls_are_the_callers_or_the_roles_and_a_throttle_is_retried(emr_sim):
    emr_sim.set_world({"caller": "reader", "roles": {"reader": {"policies": ["AmazonEMRReadOnlyAccessPolicy_v2"]}}})
    assert deploy({"Cluster": cluster_resource()}) == "ROLLBACK_COMPLETE"
    assert "assumed-role/reader" in reasons("CREATE_FAILED")["Cluster"]

    emr_sim.fault("throttle", operation="RunJobFlow", times=2)
    role = "arn:aws:iam::123456789012:role/deployer"
    assert deploy({"Cluster": cluster_resource()}, name="second", RoleARN=role) == "CREATE_COMPLETE"
    assert [call["status"] for call in emr_sim.calls("RunJobFlow") if call["workflow"] == "stack second"] == [
        400,
        400,
        200,
    ]


@mock_aws
def test_a_change_set_says_what_would_be_replaced(emr_sim):
    stacks = boto3.client("cloudformation")
    create()

    def changes(name, **parameters):
        own = {"StackName": STACK, "ChangeSetName": name}
        stacks.create_change_set(**own, UsePreviousTemplate=True, Parameters=as_parameters(parameters))
        described = stacks.describe_change_set(**own)
        stacks.delete_change_set(**own)
        with pytest.raises(stacks.exceptions.ChangeSetNotFoundException):
            stacks.describe_change_set(**own)
        found = [change["ResourceChange"] for change in described["Changes"]]
        return described["Status"], {change["LogicalResourceId"]: change["Replacement"] for change in found}

    assert changes("none") == ("FAILED", {})
    assert changes("larger", TaskNodes="3") == ("CREATE_COMPLETE", {"Workers": "False"})
    replaced = {"Cluster": "True", "Workers": "Conditional", "WarmUp": "Conditional"}
    assert changes("newer", Release="emr-7.3.0") == ("CREATE_COMPLETE", replaced)


@mock_aws
def test_a_call_whose_answer_is_lost_may_be_sent_again_with_its_token(emr_sim):
    emr_sim.fault("lose-response", operation="cloudformation:CreateStack", times=1)
    assert deploy({"Cluster": cluster_resource()}, ClientRequestToken="once") == "CREATE_COMPLETE"
    assert len(emr_sim.calls("RunJobFlow")) == 1


@mock_aws
def test_a_clusters_own_task_groups_and_their_policies_change_in_place(emr_sim):
    alarm = {
        "ComparisonOperator": "LESS_THAN",
        "MetricName": "YARNMemoryAvailablePercentage",
        "Period": "300",
        "Threshold": "1",
    }
    rule = {
        "Name": "out",
        "Action": {"SimpleScalingPolicyConfiguration": {"ScalingAdjustment": 1}},
        "Trigger": {"CloudWatchAlarmDefinition": alarm},
    }
    policy = {"AutoScalingPolicy": {"Constraints": {"MinCapacity": 1, "MaxCapacity": 9}, "Rules": [rule]}}

    def sizes_and_policies_after(first, second):
        group = {"InstanceType": "m5.xlarge", "InstanceCount": 1}
        instances = {
            "MasterInstanceGroup": group,
            "CoreInstanceGroup": group,
            "TaskInstanceGroups": [group | first, group | second],
        }
        assert deploy({"Cluster": cluster_resource(Instances=instances, AutoScalingRole="scaler")}).endswith(
            "E_COMPLETE"
        )
        groups = boto3.client("emr").list_instance_groups(ClusterId=live_cluster()["Id"])["InstanceGroups"]
        tasks = [one for one in groups if one["InstanceGroupType"] == "TASK"]
        return sorted((one["RunningInstanceCount"], "AutoScalingPolicy" in one) for one in tasks)

    assert sizes_and_policies_after(policy, {"InstanceCount": 2}) == [(1, True), (2, False)]
    assert sizes_and_policies_after({}, {"InstanceCount": 4, **policy}) == [(1, False), (4, True)]
    assert len(emr_sim.calls("RunJobFlow")) == 1
