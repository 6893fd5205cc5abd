// Puts Node on emr-sim's shared clock. NODE_OPTIONS makes Node load this file at its start.
// `docs/time.md` gives the rules that it follows.
"use strict";

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");

const { Requests } = require("./requests.cjs");
const { Scheduler } = require("./scheduler.cjs");
const { SharedClock } = require("./shared_clock.cjs");
const { patchTimers } = require("./timers.cjs");

/** @param {SharedClock} clock */
function shiftDate(clock) {
  const RealDate = Date;
  const realNow = Date.now;
  const now = () => realNow() + clock.offset();
  RealDate.now = now;
  // A proxy keeps `instanceof` and subclasses working.
  globalThis.Date = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [now()], newTarget),
  });
  RealDate.prototype.constructor = Date;
}

/** @param {SharedClock} clock */
function shiftMonotonicClocks(clock) {
  const realPerformanceNow = performance.now.bind(performance);
  performance.now = () => realPerformanceNow() + clock.skipped();

  const realNanoseconds = process.hrtime.bigint;
  const bigint = () => realNanoseconds() + BigInt(clock.skipped()) * 1_000_000n;
  /** @type {(since?: [number, number]) => [number, number]} */
  const hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const passed = bigint() - BigInt(seconds) * 1_000_000_000n - BigInt(nanoseconds);
    return [Number(passed / 1_000_000_000n), Number(passed % 1_000_000_000n)];
  };
  process.hrtime = Object.assign(hrtime, { bigint });
}

// Under two nested simulators Node loads two copies of this file, and the first one does the work.
const INSTALLED = Symbol.for("emr-sim.clock");
const clockFile = process.env.EMR_SIM_CLOCK_FILE;

// A process that outlives the simulator may start others, and those keep real time.
if (clockFile && fs.existsSync(clockFile) && !Reflect.has(globalThis, INSTALLED)) {
  Reflect.defineProperty(globalThis, INSTALLED, { value: true });
  const clock = new SharedClock(clockFile);
  shiftDate(clock);
  shiftMonotonicClocks(clock);
  patchTimers(new Scheduler(clock, new Requests(clock)));
  syncBuiltinESMExports();
}
