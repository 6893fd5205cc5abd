// Puts Node on emr-sim's clock. NODE_OPTIONS makes Node load this file at its start, so any version must be able to.
// `docs/time.md` gives the rules that it follows.
"use strict";

const OLDEST_VERSION = 18;
// Under two nested simulators Node loads two copies of this file, and the first one does the work.
const INSTALLED = Symbol.for("emr-sim.clock");

const clockFile = process.env.EMR_SIM_CLOCK_FILE;
const canBeHooked = parseInt(process.versions.node) >= OLDEST_VERSION && !Reflect.has(global, INSTALLED);

// A process that outlives the simulator may start others, and those keep real time.
if (canBeHooked && clockFile && require("node:fs").existsSync(clockFile)) {
  Reflect.defineProperty(global, INSTALLED, { value: true });
  const { shiftClocks } = require("./clocks.cjs");
  const { Scheduler } = require("./scheduler.cjs");
  const { SharedClock } = require("./shared_clock.cjs");
  const { patchTimers } = require("./timers.cjs");
  const { Work } = require("./work.cjs");

  const clock = new SharedClock(clockFile);
  shiftClocks(clock);
  patchTimers(new Scheduler(clock, new Work()));
  require("node:module").syncBuiltinESMExports();
}
