// Follows the program's timers, tells the simulator of them, and fires those whose time has been skipped.
//
// Every timer is also a real one, so a program loses nothing if time never jumps.
"use strict";

const { clearInterval, setImmediate, setInterval } = require("node:timers");

const { Pollers } = require("./pollers.cjs");

/** @typedef {import("./shared_clock.cjs").SharedClock} SharedClock */
/** @typedef {import("./work.cjs").CallKind} CallKind */
/** @typedef {import("./work.cjs").Work} Work */
/** @typedef {NodeJS.Timeout & { _destroyed: boolean, _idleTimeout: number }} Timer */
/**
 * A "sleep" only resolves a promise. A "timeout" does anything else, and may be a time limit on real work.
 * @typedef {"sleep" | "timeout" | "interval"} Kind
 */
/**
 * The simulator knows of a timer that is a "pause" between two polls, or in the "background" or the "foreground".
 * @typedef {"new" | "real" | "pause" | "background" | "foreground" | "due" | "firing"} Stage
 */
/**
 * @typedef {object} Entry
 * @property {Timer} timer
 * @property {Kind} kind
 * @property {number} delay
 * @property {number} realStart
 * @property {number} skippedAtStart
 * @property {boolean} mayBePause Whether it was set after an answer from AWS.
 * @property {Stage} stage
 * @property {number} [sleep] The number of its sleep on the simulator.
 * @property {string} [loop] The name of the loop whose pause it is.
 */

/** A shorter timer is real, unless it is a pause. A longer one stays in the background for this long. */
const ONE_SECOND = 1000;
const RECHECK_INTERVAL = 100;
/** When several timers follow one answer, the pause is the first of these kinds, and then the shortest. */
const LIKELIEST_PAUSES = ["sleep", "timeout", "interval"];
const BACKGROUND_SLEEPER = "background";

class Scheduler {
  #clock;
  #work;
  #pollers = new Pollers();
  /** @type {Map<Timer, Entry>} */
  #entries = new Map();
  /**
   * The sleepers that hold time, because they have woken and may be about to sleep again.
   * @type {Set<string>}
   */
  #holders = new Set();
  /** Whether the program has done nothing that could be a poll since the last recheck. */
  #isQuiet = false;
  #childrenAtAnswer = 0;
  /** The real time at which the program last had an answer from EMR, or a child process. */
  #lastWork = 0;
  /**
   * The interval that has just ticked, if that was the last timer to fire. It may be behind the next call.
   * @type {Timer | undefined}
   */
  #lastTick;
  #isPlanDue = false;
  /** @type {NodeJS.Timeout | undefined} */
  #recheck;

  /**
   * @param {SharedClock} clock
   * @param {Work} work
   */
  constructor(clock, work) {
    this.#clock = clock;
    this.#work = work;
    work.onCall = () => this.#pollers.noteCall();
    work.onAnswer = (call) => this.#noteAnswer(call);
    work.countPauses = () => this.#pollers.countPauses();
    work.onChange = () => {
      this.#isQuiet = false;
      this.#planSoon();
    };
  }

  /**
   * Returns whether a timer of this kind and length could matter to the simulator, if it were set now.
   * @type {(kind: Kind, delay: number) => boolean}
   */
  isWorthFollowing(kind, delay) {
    const mayBePartOfPoll = kind === "sleep" && this.#holders.size > 0;
    return delay >= ONE_SECOND || mayBePartOfPoll || (delay > 1 && this.#pollers.lastAnswer() !== undefined);
  }

  /**
   * Follows a timer that has just been set, or set again.
   * @type {(timer: Timer, kind: Kind, delay: number, mayBePause?: boolean) => void}
   */
  follow(timer, kind, delay, mayBePause = this.#pollers.lastAnswer() !== undefined) {
    const realStart = this.#clock.realMonotonic();
    const skippedAtStart = this.#clock.skipped();
    this.#entries.set(timer, { timer, kind, delay, realStart, skippedAtStart, mayBePause, stage: "new" });
    this.#planSoon();
  }

  /** @param {Timer} timer */
  noteFired(timer) {
    const entry = this.#entries.get(timer);
    if (!entry) return;
    this.#isQuiet = false;
    this.#lastTick = entry.kind === "interval" ? timer : undefined;
    this.forget(timer);
  }

  /** @param {Timer} timer */
  forget(timer) {
    const entry = this.#entries.get(timer);
    if (!entry) return;
    if (entry.stage === "firing") timer._idleTimeout = entry.delay;
    if (entry.sleep) this.#clock.cancel(entry.sleep);
    if (entry.loop) this.#pollers.endPause(entry.loop);
    this.#entries.delete(timer);
    this.#planSoon();
  }

  /** @param {CallKind} call */
  #noteAnswer(call) {
    this.#pollers.noteAnswer(call);
    this.#childrenAtAnswer = this.#work.countChildren();
    if (call !== "other-service") this.#lastWork = this.#clock.realMonotonic();
    // An interval whose tick has called EMR is a polling loop, and is in its pause already.
    const ticking = this.#lastTick && this.#entries.get(this.#lastTick);
    const hasJustTicked = ticking && this.#clock.realMonotonic() - ticking.realStart < ONE_SECOND;
    if (hasJustTicked && call !== "other-service" && ticking.stage !== "pause") {
      if (ticking.sleep) this.#clock.cancel(ticking.sleep);
      Object.assign(ticking, { stage: "new", mayBePause: true });
    }
  }

  /** Plans once the program has finished reacting, by when it has cleared or unreferenced what it means to. */
  #planSoon() {
    if (this.#isPlanDue || (this.#entries.size === 0 && !this.#recheck)) return;
    this.#isPlanDue = true;
    setImmediate(() => {
      this.#isPlanDue = false;
      this.#plan();
    });
  }

  #plan() {
    for (const timer of this.#entries.keys()) {
      if (timer._destroyed) this.forget(timer);
    }
    const entries = [...this.#entries.values()];
    const newEntries = entries.filter((entry) => entry.stage === "new");
    const children = this.#work.countChildren();
    if (children > 0) this.#lastWork = this.#clock.realMonotonic();
    // A timer that comes with a new child process is a time limit on that process.
    if (children > this.#childrenAtAnswer) this.#pollers.forgetAnswers();

    // A request's own time limits must not fire because of a jump.
    const hasRequest = this.#work.hasRequestInFlight();
    if (hasRequest && entries.length > 0) this.#clock.setPaused(true);
    newEntries.sort(byLikelihoodOfPause).forEach((entry) => this.#tellSimulator(entry));
    const isWaitingForChild = children > 0 && !entries.some((entry) => entry.stage === "pause");
    if (entries.length > 0) this.#clock.setPaused(hasRequest || isWaitingForChild);

    if (!hasRequest) {
      const due = entries.filter((entry) => entry.stage === "due");
      due.sort((a, b) => deadlineOf(a) - deadlineOf(b)).forEach(fireEarly);
    }
    if (!hasRequest) this.#bringAwaitedToForeground(entries);
    this.#recheckWhile(entries.length > 0 || this.#holders.size > 0);
  }

  /** @param {Entry} entry */
  #tellSimulator(entry) {
    const answer = entry.mayBePause && entry.timer.hasRef() ? this.#pollers.lastAnswer() : undefined;
    const isPause = answer === "other-service" ? entry.kind === "sleep" : answer !== undefined;
    if (!isPause && entry.delay < ONE_SECOND) {
      entry.stage = "real";
      return;
    }
    entry.stage = isPause ? "pause" : "background";
    if (isPause) entry.loop = this.#pollers.startPause();

    const sleeper = entry.loop ?? BACKGROUND_SLEEPER;
    const milliseconds = entry.delay - (this.#clock.skipped() - entry.skippedAtStart);
    const purpose = isPause && answer
      ? { follows: answer, standing: this.#hasCompany(entry) ? "beside" : "alone" }
      : { follows: "nothing", standing: "background" };
    this.#holders.delete(sleeper);
    entry.sleep = this.#clock.sleep({ sleeper, milliseconds, ...purpose }, () => {
      entry.stage = "due";
      this.#holders.add(sleeper);
      this.#isQuiet = false;
      this.#planSoon();
    });
  }

  /** @param {Entry} pause */
  #hasCompany(pause) {
    for (const entry of this.#entries.values()) {
      if (entry !== pause && entry.kind === "sleep" && entry.timer.hasRef()) return true;
    }
    return !this.#work.isIdle();
  }

  /**
   * A timer that nothing else has happened beside for a while is what the program is waiting for.
   * @param {Entry[]} entries
   */
  #bringAwaitedToForeground(entries) {
    const realNow = this.#clock.realMonotonic();
    for (const entry of entries) {
      const isOld = entry.stage === "background" && realNow - Math.max(entry.realStart, this.#lastWork) >= ONE_SECOND;
      if (!isOld || !entry.sleep || entry.kind === "interval" || !entry.timer.hasRef()) continue;
      if (this.#holders.size === 0 && (entry.kind === "sleep" || this.#work.isIdle())) {
        entry.stage = "foreground";
        this.#clock.bringToForeground(entry.sleep);
      }
    }
  }

  /** Lets time go on without the sleepers that have woken, once they have stopped doing what a poll does. */
  #releaseHolders() {
    const isInPoll = (/** @type {Entry} */ entry) => entry.kind === "sleep" && entry.stage === "real";
    const hasNewChild = this.#work.countChildren() > this.#childrenAtAnswer;
    const isAtWork = hasNewChild || this.#work.hasRequestInFlight() || [...this.#entries.values()].some(isInPoll);
    if (this.#isQuiet && !isAtWork) {
      this.#holders.forEach((sleeper) => this.#clock.reportDone(sleeper));
      this.#holders.clear();
      this.#pollers.noteIdle();
    }
    this.#isQuiet = !isAtWork;
  }

  /**
   * What a timer is for depends on real time and on other work, and nothing announces a change in those.
   * @param {boolean} isNeeded
   */
  #recheckWhile(isNeeded) {
    const recheck = () => {
      this.#releaseHolders();
      this.#planSoon();
    };
    if (isNeeded) {
      this.#recheck ??= setInterval(recheck, RECHECK_INTERVAL).unref();
    } else {
      clearInterval(this.#recheck);
      this.#recheck = undefined;
    }
  }
}

/** @type {(a: Entry, b: Entry) => number} */
function byLikelihoodOfPause(a, b) {
  return LIKELIEST_PAUSES.indexOf(a.kind) - LIKELIEST_PAUSES.indexOf(b.kind) || a.delay - b.delay;
}

/** @param {Entry} entry */
function deadlineOf(entry) {
  return entry.realStart + entry.skippedAtStart + entry.delay;
}

/**
 * Makes Node fire a timer within a millisecond. That keeps the timer's async context, as a direct call would not.
 * @param {Entry} entry
 */
function fireEarly(entry) {
  entry.stage = "firing";
  entry.timer._idleTimeout = 1;
  Object.getPrototypeOf(entry.timer).refresh.call(entry.timer);
}

exports.Scheduler = Scheduler;
