// Jest and Vitest run this file. Their time limits and the durations that they report are real.
/* global test, expect */
const { EMRClient, waitUntilClusterRunning } = require("@aws-sdk/client-emr");

const { launch } = require("../_emr.cjs");

test("a launch takes its five minutes, and none of the runner's time", async () => {
  const start = Date.now();
  await waitUntilClusterRunning({ client: new EMRClient(), maxWaitTime: 3600 }, { ClusterId: await launch() });
  expect(Date.now() - start).toBeGreaterThanOrEqual(300_000);
  expect(new Date() - start).toBeLessThan(450_000);
}, 60_000);

test("a test that hangs is still timed out", () => new Promise(() => {}), 1100);
