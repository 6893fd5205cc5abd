// Tells a test runner's code from the program's. A runner's timeouts and durations stay real, and so do Node's own.
"use strict";

const RUNNER_PACKAGES = "@jest|@vitest|ava|birpc|jasmine|jasmine-core|jest|jest-[^/]+|mocha|tinypool|vite|vitest";
const RUNNER_FILE = new RegExp(`^node:|/node_modules/(${RUNNER_PACKAGES})/(?!.*node_modules/)`);
/** Under jsdom, a runner and a test both reach Node's timers through the window's. */
const GO_BETWEEN_FILE = /\/node_modules\/jsdom\//;
const FRAMES_THROUGH_GO_BETWEEN = 12;

/**
 * Returns the files of the code that has called `callee`, innermost first.
 * @type {(callee: Function, count: number) => string[]}
 */
function callingFiles(callee, count) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  /** @type {{ stack?: unknown }} */
  const holder = {};
  // Unlike an assignment, this does not throw if the program has frozen `Error`.
  Reflect.set(Error, "prepareStackTrace", (/** @type {unknown} */ _, /** @type {unknown} */ frames) => frames);
  Reflect.set(Error, "stackTraceLimit", count);
  Error.captureStackTrace(holder, callee);
  const frames = holder.stack;
  Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
  Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  return Array.isArray(frames) ? frames.map((frame) => String(frame.getFileName()).replaceAll("\\", "/")) : [];
}

/** @param {Function} callee */
function isCalledByRunner(callee) {
  let [file] = callingFiles(callee, 1);
  if (GO_BETWEEN_FILE.test(file)) {
    const outer = callingFiles(callee, FRAMES_THROUGH_GO_BETWEEN);
    file = outer.find((name) => !GO_BETWEEN_FILE.test(name) && !name.startsWith("node:")) ?? file;
  }
  return RUNNER_FILE.test(file);
}

exports.isCalledByRunner = isCalledByRunner;
