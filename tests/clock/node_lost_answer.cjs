// The pause after a call that has lost its connection is skipped, like any other before a retry.
const assert = require("node:assert");
const { EMRClient, ListClustersCommand } = require("@aws-sdk/client-emr");
const { sleep } = require("./_emr.cjs");

async function main() {
  const endpoint = process.env.AWS_ENDPOINT_URL;
  const fault = { operation: "ListClusters", fault: "lose-response" };
  await fetch(`${endpoint}/_sim/faults`, { method: "POST", body: JSON.stringify(fault) });
  const start = Date.now();
  try {
    await new EMRClient({ endpoint, maxAttempts: 1 }).send(new ListClustersCommand({}));
  } catch {
    await sleep(600_000);
  }
  assert(Date.now() - start >= 600_000);
}

main();
