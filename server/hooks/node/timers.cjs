// Replaces the timer functions with ones that also tell the scheduler.
"use strict";

const timerPromises = require("node:timers/promises");
const { promisify } = require("node:util");

const { isCalledByRunner } = require("./runners.cjs");

/** @typedef {import("./scheduler.cjs").Kind} Kind */
/** @typedef {import("./scheduler.cjs").Scheduler} Scheduler */
/** @typedef {import("./scheduler.cjs").Timer} Timer */

const real = { setTimeout, setInterval, clearTimeout, promiseTimeout: timerPromises.setTimeout };

/**
 * A promise's `resolve` is a built-in function with no name.
 * @param {unknown} callback
 */
function isPromiseResolver(callback) {
  if (typeof callback !== "function") return false;
  return callback.name === "" && Function.prototype.toString.call(callback).includes("[native code]");
}

/**
 * @param {Scheduler} scheduler
 * @param {Kind} kind
 * @param {Function} callback
 * @param {number | undefined} delay
 * @param {unknown[]} args
 */
function startFollowedTimer(scheduler, kind, callback, delay, args) {
  const timer = /** @type {Timer} */ (realStarterOf(kind)(fire, delay));
  // Node has made the delay a valid number.
  const length = timer._idleTimeout;

  function fire() {
    scheduler.noteFired(timer);
    if (kind === "interval") scheduler.follow(timer, kind, length, false);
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

/** @type {(kind: Kind) => (callback: any, delay?: number, ...args: unknown[]) => NodeJS.Timeout} */
function realStarterOf(kind) {
  return kind === "interval" ? real.setInterval : real.setTimeout;
}

/** @param {Scheduler} scheduler */
function patchTimers(scheduler) {
  /**
   * Starts a timer for whoever has called `callee`. It is a plain one unless the simulator needs to know of it.
   * @type {(callee: Function, kind: Kind, callback: any, delay?: number, args?: unknown[]) => NodeJS.Timeout}
   */
  function startTimer(callee, kind, callback, delay, args = []) {
    const isFollowed =
      typeof callback === "function" && scheduler.isWorthFollowing(kind, Number(delay)) && !isCalledByRunner(callee);
    if (isFollowed) return startFollowedTimer(scheduler, kind, callback, delay, args);
    return realStarterOf(kind)(callback, delay, ...args);
  }

  /** @type {(callback: any, delay?: number, ...args: unknown[]) => NodeJS.Timeout} */
  function setTimeout(callback, delay, ...args) {
    return startTimer(setTimeout, isPromiseResolver(callback) ? "sleep" : "timeout", callback, delay, args);
  }

  /** @type {(callback: any, delay?: number, ...args: unknown[]) => NodeJS.Timeout} */
  function setInterval(callback, delay, ...args) {
    return startTimer(setInterval, "interval", callback, delay, args);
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
      const timer = startTimer(sleep, "sleep", finish, delay);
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

  /** @type {(delay?: number, value?: any, options?: import("node:timers").TimerOptions) => AsyncGenerator<any>} */
  async function* ticks(delay, value, options = {}) {
    const { signal, ref = true } = options;
    let unread = 0;
    let wake = () => {};
    const stop = () => {
      clearTimeout(timer);
      wake();
    };
    const tick = () => {
      unread += 1;
      wake();
    };
    const timer = startFollowedTimer(scheduler, "interval", tick, delay, []);
    if (!ref) timer.unref();
    signal?.addEventListener("abort", stop, { once: true });
    try {
      while (unread > 0 || !signal?.aborted) {
        if (unread === 0) await new Promise((resolve) => (wake = () => resolve(undefined)));
        for (; unread > 0; unread -= 1) yield value;
      }
      // Node's own function makes the error for a signal that has been aborted.
      await real.promiseTimeout(delay, value, options);
    } finally {
      signal?.removeEventListener("abort", stop);
      clearTimeout(timer);
    }
  }

  Object.defineProperty(setTimeout, promisify.custom, { value: sleep });
  Object.assign(globalThis, { setTimeout, setInterval, clearTimeout, clearInterval: clearTimeout });
  timerPromises.setTimeout = sleep;
  timerPromises.setInterval = ticks;
  timerPromises.scheduler.wait = (delay, options) => sleep(delay, undefined, options);
}

exports.patchTimers = patchTimers;
