// A network in one stack, and in another a lasting cluster and a state machine that launches its own.
const cdk = require("aws-cdk-lib");

const { aws_ec2: ec2, aws_emr: emr, aws_iam: iam, aws_stepfunctions: sfn, aws_stepfunctions_tasks: tasks } = cdk;
const RELEASE = "emr-7.2.0";

const app = new cdk.App({ context: { "@aws-cdk/aws-stepfunctions-tasks:enableEmrServicePolicyV2": true } });

function role(stack, name, service, policy) {
  return new iam.Role(stack, name, {
    assumedBy: new iam.ServicePrincipal(`${service}.amazonaws.com`),
    managedPolicies: [iam.ManagedPolicy.fromAwsManagedPolicyName(`service-role/${policy}`)],
  });
}

function addCluster(stack, subnet) {
  const service = role(stack, "Service", "elasticmapreduce", "AmazonElasticMapReduceRole");
  const nodes = role(stack, "Nodes", "ec2", "AmazonElasticMapReduceforEC2Role");
  const profile = new iam.InstanceProfile(stack, "Profile", { role: nodes });
  const cluster = new emr.CfnCluster(stack, "Cluster", {
    name: "lasting",
    releaseLabel: RELEASE,
    serviceRole: service.roleName,
    jobFlowRole: profile.instanceProfileName,
    applications: [{ name: "Spark" }],
    configurations: [{ classification: "spark-defaults", configurationProperties: { "spark.executor.cores": "2" } }],
    instances: {
      ec2SubnetId: subnet.subnetId,
      masterInstanceGroup: { instanceType: "m5.xlarge", instanceCount: 1 },
      coreInstanceGroup: { instanceType: "m5.xlarge", instanceCount: Number(app.node.tryGetContext("nodes") ?? 1) },
    },
  });
  new cdk.CfnOutput(stack, "ClusterId", { value: cluster.ref });
}

function addMachine(stack) {
  const clusterId = sfn.JsonPath.stringAt("$.up.ClusterId");
  const up = new tasks.EmrCreateCluster(stack, "Up", {
    name: "nightly",
    releaseLabel: RELEASE,
    instances: { masterInstanceType: "m5.xlarge", slaveInstanceType: "m5.xlarge", instanceCount: 2 },
    resultPath: "$.up",
  });
  const work = new tasks.EmrAddStep(stack, "Work", {
    clusterId,
    name: "load",
    jar: "command-runner.jar",
    args: ["sleep", "1200"],
    resultPath: "$.work",
  });
  const down = new tasks.EmrTerminateCluster(stack, "Down", { clusterId, resultPath: sfn.JsonPath.DISCARD });
  const definitionBody = sfn.DefinitionBody.fromChainable(up.next(work).next(down));
  const machine = new sfn.StateMachine(stack, "Machine", { definitionBody });
  new cdk.CfnOutput(stack, "MachineArn", { value: machine.stateMachineArn });
}

const vpc = new ec2.Vpc(new cdk.Stack(app, "Network"), "Vpc", { maxAzs: 1 });
const stack = new cdk.Stack(app, "Analytics");
addCluster(stack, vpc.privateSubnets[0]);
addMachine(stack);
