// Sleeps move Date and overlap. An interval, or a time limit on a real request, never moves it.
import assert from "node:assert";
import { once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const server = http.createServer((_, response) => {
  AbortSignal.timeout(1500).addEventListener("abort", () => response.end());
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}/`;

let beats = 0;
const heartbeat = setInterval(() => beats++, 10_000);
let start = Date.now();
for (const get of [() => fetch(url), () => once(http.get(url), "response").then(([response]) => response.resume())]) {
  const cancel = new AbortController();
  const limit = sleep(20_000, null, { signal: cancel.signal }).then(() => assert.fail("the limit fired"));
  await Promise.race([get(), limit]);
  cancel.abort();
}
assert(Date.now() - start < 8000, "time moved during a request");

start = Date.now();
await Promise.all([sleep(600_000), new Promise((resolve) => setTimeout(resolve, 600_000))]);
const passed = (new Date() - start) / 1000;
assert(passed >= 599.9 && passed < 610, `${passed} s passed`);
assert(beats >= 59 && beats <= 61, `${beats} beats`);
clearInterval(heartbeat);
server.closeAllConnections();
server.close();
