// A time limit in `Promise.race` leaves a child process and a slow poll their time, and ends a wait that is too long.
const assert = require("node:assert");
const { execFile } = require("node:child_process");
const { promisify } = require("node:util");

const { launch, sleep, state } = require("./_emr.cjs");

const within = (limit, start) => Promise.race([sleep(limit).then(() => "too late"), start()]);

async function waitFor(cluster, wanted, pollMilliseconds) {
  while (await sleep(pollMilliseconds).then(async () => (await state(cluster)) !== wanted)) await sleep(100_000);
  return "done";
}

async function main() {
  const start = Date.now();
  const cluster = await launch();
  const work = () => promisify(execFile)("/bin/sleep", ["2"]).then(() => "done");
  assert.equal(await within(60_000_000, work), "done");

  assert.equal(await within(36_000_000, () => waitFor(cluster, "WAITING", 400)), "done");
  assert(Date.now() - start < 360_000, `${Date.now() - start} ms passed`);

  assert.equal(await within(1_000_000, () => waitFor(cluster, "TERMINATED", 0)), "too late");
  assert(Date.now() - start < 1_400_000, `${Date.now() - start} ms passed`);
  process.exit();
}

main();
