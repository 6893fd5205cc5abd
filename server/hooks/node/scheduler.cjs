// Follows the program's timers, sleeps on the simulator until the first of them, and fires those that are due.
//
// Every timer is also a real one, so a program loses nothing if time never jumps.
"use strict";

const realTimers = require("node:timers");

/** @typedef {import("./requests.cjs").Requests} Requests */
/** @typedef {import("./shared_clock.cjs").SharedClock} SharedClock */
/** @typedef {NodeJS.Timeout & { _destroyed: boolean, _idleTimeout: number }} Timer */
/**
 * A "sleep" only resolves a promise. A "timeout" does anything else, and may be a time limit on real work.
 * @typedef {"sleep" | "timeout" | "interval"} Kind
 */
/**
 * @typedef {object} Entry
 * @property {Timer} timer
 * @property {Kind} kind
 * @property {number} delay
 * @property {number} deadline This is on the shared clock.
 * @property {number} realStart
 * @property {boolean} followsAnswer Whether it was set after an EMR answer, and may be the pause between two polls.
 * @property {boolean} isPoll Whether it has been taken for that pause.
 * @property {boolean} isFiring
 */

/** A shorter timer is real, unless it comes between two polls. A longer one waits this long before it may drive. */
const ONE_SECOND = 1000;
/** These keep a process alive, and are no sign of real work. Standard output is a pipe or a terminal. */
const IDLE_RESOURCES = new Set(["Timeout", "Immediate", "PipeWrap", "TTYWrap"]);

class Scheduler {
  #clock;
  #requests;
  /** @type {Map<Timer, Entry>} */
  #entries = new Map();
  #isPlanDue = false;
  /** @type {{ deadline: number, drive: string, cancel: () => void } | undefined} */
  #sleep;
  /** @type {NodeJS.Timeout | undefined} */
  #recheck;

  /**
   * @param {SharedClock} clock
   * @param {Requests} requests
   */
  constructor(clock, requests) {
    this.#clock = clock;
    this.#requests = requests;
    requests.onChange = () => this.planSoon();
  }

  /**
   * Follows a timer that has just been set, or set again.
   * @type {(timer: Timer, kind: Kind, delay: number) => void}
   */
  follow(timer, kind, delay) {
    const followsAnswer = kind !== "interval" && delay > 1 && this.#requests.hasUnusedAnswer();
    if (delay < ONE_SECOND && !followsAnswer) return;
    const deadline = this.#clock.monotonic() + delay;
    const realStart = this.#clock.realMonotonic();
    const entry = { timer, kind, delay, deadline, realStart, followsAnswer, isPoll: false, isFiring: false };
    this.#entries.set(timer, entry);
    this.planSoon();
  }

  /** @param {Timer} timer */
  forget(timer) {
    const entry = this.#entries.get(timer);
    if (!entry) return;
    if (entry.isFiring) timer._idleTimeout = entry.delay;
    this.#entries.delete(timer);
    this.planSoon();
  }

  /** Plans once the program has finished reacting, by when it has cleared or unreferenced what it means to. */
  planSoon() {
    if (this.#isPlanDue || (this.#entries.size === 0 && !this.#sleep)) return;
    this.#isPlanDue = true;
    realTimers.setImmediate(() => {
      this.#isPlanDue = false;
      this.#plan();
    });
  }

  #plan() {
    this.#sortOutEntries();
    const entries = [...this.#entries.values()].sort((a, b) => a.deadline - b.deadline);
    this.#recheckWhile(entries.length > 0);
    // A request's own time limits must not fire because of a jump.
    if (entries.length === 0 || this.#requests.areInFlight()) {
      this.#cancelSleep();
      return;
    }

    const now = this.#clock.monotonic();
    const due = entries.filter((entry) => entry.deadline <= now);
    if (due.length > 0) {
      this.#cancelSleep();
      due.forEach(fireEarly);
    } else {
      this.#sleepUntil(entries[0].deadline, this.#mayDrive(entries) ? "now" : "never");
    }
  }

  /** Drops the timers that are gone, and takes one timer for each EMR answer as the pause before the next poll. */
  #sortOutEntries() {
    for (const [timer, entry] of this.#entries) {
      if (entry.followsAnswer && !timer._destroyed && timer.hasRef()) entry.isPoll = this.#requests.useAnswer();
      entry.followsAnswer = false;
      const isReal = entry.delay < ONE_SECOND && !entry.isPoll;
      if (timer._destroyed || isReal) this.#entries.delete(timer);
    }
  }

  /** @param {Entry[]} entries */
  #mayDrive(entries) {
    const candidates = entries.filter((entry) => entry.kind !== "interval" && entry.timer.hasRef());
    if (candidates.some((entry) => entry.isPoll)) return true;
    const realNow = this.#clock.realMonotonic();
    const waited = candidates.filter((entry) => realNow - entry.realStart >= ONE_SECOND);
    if (waited.some((entry) => entry.kind === "sleep")) return true;
    return waited.length > 0 && process.getActiveResourcesInfo().every((name) => IDLE_RESOURCES.has(name));
  }

  /** @type {(deadline: number, drive: "now" | "never") => void} */
  #sleepUntil(deadline, drive) {
    if (this.#sleep?.deadline === deadline && this.#sleep.drive === drive) return;
    this.#cancelSleep();
    const cancel = this.#clock.sleep(deadline - this.#clock.monotonic(), drive, () => {
      this.#sleep = undefined;
      this.planSoon();
    });
    this.#sleep = { deadline, drive, cancel };
  }

  #cancelSleep() {
    this.#sleep?.cancel();
    this.#sleep = undefined;
  }

  /**
   * Whether a timer may drive depends on real time and on other work, and nothing announces a change in those.
   * @param {boolean} isNeeded
   */
  #recheckWhile(isNeeded) {
    if (isNeeded) {
      this.#recheck ??= realTimers.setInterval(() => this.planSoon(), ONE_SECOND / 10).unref();
    } else {
      realTimers.clearInterval(this.#recheck);
      this.#recheck = undefined;
    }
  }
}

/**
 * Makes Node fire a timer within a millisecond. That keeps the timer's async context, as a direct call would not.
 * @param {Entry} entry
 */
function fireEarly(entry) {
  if (entry.isFiring) return;
  entry.isFiring = true;
  entry.timer._idleTimeout = 1;
  Object.getPrototypeOf(entry.timer).refresh.call(entry.timer);
}

exports.Scheduler = Scheduler;
