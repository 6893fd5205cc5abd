// What the Node programs here have in common. They use no SDK, and so start quickly.
async function call(operation, request = {}) {
  const headers = { "x-amz-target": `ElasticMapReduce.${operation}` };
  const body = JSON.stringify(request);
  const response = await fetch(process.env.AWS_ENDPOINT_URL, { method: "POST", headers, body });
  return response.json();
}

async function launch() {
  const { JobFlowId } = await call("RunJobFlow", {
    Name: "clock",
    ReleaseLabel: "emr-7.2.0",
    ServiceRole: "EMR_DefaultRole",
    JobFlowRole: "EMR_EC2_DefaultRole",
    Instances: { MasterInstanceType: "m5.xlarge", InstanceCount: 1, KeepJobFlowAliveWhenNoSteps: true },
  });
  return JobFlowId;
}

const state = async (ClusterId) => (await call("DescribeCluster", { ClusterId })).Cluster.Status.State;
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

module.exports = { call, launch, sleep, state };
