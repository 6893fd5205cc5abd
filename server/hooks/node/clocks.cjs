// Makes Node's clocks show the simulator's time.
"use strict";

const vm = require("node:vm");

const { isCalledByRunner } = require("./runners.cjs");

/** @typedef {import("./shared_clock.cjs").SharedClock} SharedClock */

/** Finding out who reads a clock is slow, and not worth it for a difference of fewer milliseconds. */
const NOTICEABLE = 100;

/**
 * Returns what a clock gains for whoever has called `callee`.
 * @type {(milliseconds: number, callee: Function) => number}
 */
function gainFor(milliseconds, callee) {
  return Math.abs(milliseconds) >= NOTICEABLE && isCalledByRunner(callee) ? 0 : milliseconds;
}

/**
 * Shifts `Date` and `Intl`, of which each context has its own.
 * @type {(clock: SharedClock, context: typeof globalThis) => void}
 */
function shiftDates(clock, context) {
  const RealDate = context.Date;
  const realNow = RealDate.now;
  /** @type {(callee: Function) => number} */
  const nowFor = (callee) => realNow() + gainFor(clock.offset(), callee);
  const now = () => nowFor(now);
  const apply = () => new RealDate(nowFor(apply)).toString();
  /** @type {(target: DateConstructor, args: unknown[], newTarget: Function) => Date} */
  const construct = (target, args, newTarget) =>
    Reflect.construct(target, args.length ? args : [nowFor(construct)], newTarget);

  RealDate.now = now;
  // A proxy keeps `instanceof` and subclasses working.
  context.Date = new Proxy(RealDate, { apply, construct });
  RealDate.prototype.constructor = context.Date;
  // Node can be built without `Intl`.
  if (context.Intl) shiftFormats(context.Intl.DateTimeFormat.prototype, now);
}

/**
 * A format that is given no date shows the present, and does not ask `Date` for it.
 * @type {(formats: Intl.DateTimeFormat, now: () => number) => void}
 */
function shiftFormats(formats, now) {
  const realFormatOf = Object.getOwnPropertyDescriptor(formats, "format")?.get;
  Object.defineProperty(formats, "format", {
    get() {
      const format = realFormatOf?.call(this);
      return (date = now()) => format(date);
    },
  });
  const realFormatToParts = formats.formatToParts;
  formats.formatToParts = function formatToParts(date = now()) {
    return realFormatToParts.call(this, date);
  };
}

/** @param {SharedClock} clock */
function shiftMonotonicClocks(clock) {
  const realPerformanceNow = performance.now.bind(performance);
  /** @type {() => number} */
  const now = () => realPerformanceNow() + gainFor(clock.skipped(), now);
  performance.now = now;

  const realNanoseconds = process.hrtime.bigint;
  /** @type {(callee: Function) => bigint} */
  const nanosecondsFor = (callee) => realNanoseconds() + BigInt(gainFor(clock.skipped(), callee)) * 1_000_000n;
  const bigint = () => nanosecondsFor(bigint);
  /** @type {(since?: [number, number]) => [number, number]} */
  const hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const passed = nanosecondsFor(hrtime) - BigInt(seconds) * 1_000_000_000n - BigInt(nanoseconds);
    return [Number(passed / 1_000_000_000n), Number(passed % 1_000_000_000n)];
  };
  process.hrtime = Object.assign(hrtime, { bigint });
}

/**
 * Jest runs each file of tests in a context of its own.
 * @param {SharedClock} clock
 */
function shiftRunnersContexts(clock) {
  const realCreateContext = vm.createContext;
  /** @type {typeof vm.createContext} */
  const createContext = (...args) => {
    const context = realCreateContext(...args);
    if (isCalledByRunner(createContext)) shiftDates(clock, vm.runInContext("globalThis", context));
    return context;
  };
  vm.createContext = createContext;
}

/** @param {SharedClock} clock */
function shiftClocks(clock) {
  shiftDates(clock, globalThis);
  shiftMonotonicClocks(clock);
  shiftRunnersContexts(clock);
}

exports.shiftClocks = shiftClocks;
