// Timers with callbacks keep their order, their arguments and their context, and a limit on real work does not fire.
const assert = require("node:assert");
const { AsyncLocalStorage } = require("node:async_hooks");
const { execFile } = require("node:child_process");
const { promisify } = require("node:util");

const headers = { "x-amz-target": "ElasticMapReduce.ListClusters" };
const listClusters = () => fetch(process.env.AWS_ENDPOINT_URL, { method: "POST", headers, body: "{}" });

function pollWithCallbacks(times, done) {
  if (times === 0) return done();
  listClusters().then((response) => response.json()).then(() => setTimeout(pollWithCallbacks, 500, times - 1, done));
}

async function main() {
  const limit = setTimeout(() => assert.fail("the limit fired"), 20_000);
  const realWork = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500)";
  await promisify(execFile)(process.execPath, ["-e", realWork]);
  clearTimeout(limit);

  let start = performance.now();
  await new Promise((done) => pollWithCallbacks(200, done));
  assert(performance.now() - start >= 100_000);

  start = process.hrtime();
  const fired = [];
  const storage = new AsyncLocalStorage();
  const restarted = setTimeout(() => fired.push("restarted"), 100_000);
  setTimeout(() => restarted.refresh(), 90_000);
  storage.run("context", () => setTimeout(() => fired.push(storage.getStore()), 150_000));
  await new Promise((resolve) => setTimeout(() => resolve(), 3_600_000));
  assert.deepStrictEqual(fired, ["context", "restarted"]);
  assert(process.hrtime(start)[0] >= 3600);

  await promisify(setTimeout)(60_000);
  class Later extends Date {}
  assert(new Later() instanceof Date && new Date().constructor === Date && new Date(0).getTime() === 0);
  assert(Math.abs(new Later() - Date.now()) < 1000);
}

main();
