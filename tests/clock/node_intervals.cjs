// An interval that polls is skipped, in either form. Loops that look at one cluster together move no time by that.
const assert = require("node:assert");
const timers = require("node:timers/promises");

const { call, launch, sleep, state } = require("./_emr.cjs");

async function withCallback(cluster) {
  await new Promise((done) => {
    const interval = setInterval(async () => {
      if ((await state(cluster)) !== "WAITING") return;
      clearInterval(interval);
      done();
    }, 40_000);
  });
}

async function withIterator(cluster) {
  const stop = new AbortController();
  const poll = async () => {
    for await (const id of timers.setInterval(40_000, cluster, { signal: stop.signal })) {
      if ((await state(id)) === "WAITING") stop.abort();
    }
  };
  await assert.rejects(poll, { name: "AbortError" });
}

async function together(cluster) {
  const poll = async () => {
    while ((await state(cluster)) !== "WAITING") await sleep(40_000);
  };
  await Promise.all([poll(), poll(), poll(), poll(), poll()]);
}

async function main() {
  for (const wait of [withCallback, withIterator, together]) {
    const start = Date.now();
    await wait(await launch());
    const passed = (Date.now() - start) / 1000;
    assert(passed >= 320 && passed < 360, `${passed} s passed ${wait.name}`);
  }

  await call("ListClusters");
  await sleep(3 * 86_400_000);
  const days = new Intl.DateTimeFormat("en");
  assert.equal(days.format(), days.format(new Date()));
  assert.deepEqual(days.formatToParts(), days.formatToParts(new Date()));
}

main();
