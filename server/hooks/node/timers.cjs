// Replaces the timer functions with ones that also tell the scheduler.
"use strict";

const timerPromises = require("node:timers/promises");
const { promisify } = require("node:util");

/** @typedef {import("./scheduler.cjs").Kind} Kind */
/** @typedef {import("./scheduler.cjs").Scheduler} Scheduler */
/** @typedef {import("./scheduler.cjs").Timer} Timer */

const real = { setTimeout, setInterval, clearTimeout, promiseTimeout: timerPromises.setTimeout };

/**
 * A promise's `resolve` is a built-in function with no name.
 * @param {Function} callback
 */
function isPromiseResolver(callback) {
  return callback.name === "" && Function.prototype.toString.call(callback).includes("[native code]");
}

/**
 * @param {Scheduler} scheduler
 * @param {Kind} kind
 * @param {Function} callback
 * @param {number | undefined} delay
 * @param {unknown[]} args
 */
function startTimer(scheduler, kind, callback, delay, args) {
  const start = kind === "interval" ? real.setInterval : real.setTimeout;
  const timer = /** @type {Timer} */ (start(fire, delay));
  // Node has made the delay a valid number.
  const length = timer._idleTimeout;

  function fire() {
    scheduler.forget(timer);
    if (kind === "interval") scheduler.follow(timer, kind, length);
    callback.apply(timer, args);
  }

  const realRefresh = timer.refresh;
  timer.refresh = () => {
    scheduler.forget(timer);
    realRefresh.call(timer);
    scheduler.follow(timer, kind, length);
    return timer;
  };
  scheduler.follow(timer, kind, length);
  return timer;
}

/** @param {Scheduler} scheduler */
function patchTimers(scheduler) {
  /** @type {(callback: any, delay?: number, ...args: unknown[]) => NodeJS.Timeout} */
  function setTimeout(callback, delay, ...args) {
    if (typeof callback !== "function") return real.setTimeout(callback, delay);
    return startTimer(scheduler, isPromiseResolver(callback) ? "sleep" : "timeout", callback, delay, args);
  }

  /** @type {(callback: any, delay?: number, ...args: unknown[]) => NodeJS.Timeout} */
  function setInterval(callback, delay, ...args) {
    if (typeof callback !== "function") return real.setInterval(callback, delay);
    return startTimer(scheduler, "interval", callback, delay, args);
  }

  /** @param {any} timer */
  function clearTimeout(timer) {
    scheduler.forget(timer);
    real.clearTimeout(timer);
  }

  /** @type {(delay?: number, value?: any, options?: import("node:timers").TimerOptions) => Promise<any>} */
  function sleep(delay, value, options = {}) {
    const { signal, ref = true } = options;
    return new Promise((resolve) => {
      // Node's own function makes the error for a signal that has been aborted.
      const abort = () => resolve(real.promiseTimeout(delay, value, options));
      if (signal?.aborted) return abort();
      const timer = startTimer(scheduler, "sleep", finish, delay, []);
      if (!ref) timer.unref();
      signal?.addEventListener("abort", cancel, { once: true });

      function finish() {
        signal?.removeEventListener("abort", cancel);
        resolve(value);
      }

      function cancel() {
        clearTimeout(timer);
        abort();
      }
    });
  }

  Object.defineProperty(setTimeout, promisify.custom, { value: sleep });
  Object.assign(globalThis, { setTimeout, setInterval, clearTimeout, clearInterval: clearTimeout });
  timerPromises.setTimeout = sleep;
  timerPromises.scheduler.wait = (delay, options) => sleep(delay, undefined, options);
}

exports.patchTimers = patchTimers;
