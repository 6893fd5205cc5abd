// This process's link to the simulator's clock: a file that gives the time, and a port that takes sleeps.
// The server's `clock::file` and `clock::message` describe them.
"use strict";

const { openSync, readSync } = require("node:fs");
const { threadId } = require("node:worker_threads");

const PORT_AT = 0;
const HEAD_START_AT = 8;
const SKIPPED_AT = 16;

const realNanoseconds = process.hrtime.bigint;

/** @param {string} sleeper */
function fullName(sleeper) {
  return `${process.pid}.${threadId}.${sleeper}`;
}

class SharedClock {
  #file;
  #buffer = Buffer.alloc(8);
  #port;
  #headStart;
  /** @type {import("node:net").Socket | undefined} */
  #connection;
  #sleepsStarted = 0;
  /** @type {Map<number, () => void>} */
  #wakers = new Map();
  #isPaused = false;

  /** @param {string} clockFile */
  constructor(clockFile) {
    this.#file = openSync(clockFile, "r");
    this.#port = this.#read(PORT_AT);
    this.#headStart = this.#read(HEAD_START_AT);
  }

  /** @param {number} position */
  #read(position) {
    readSync(this.#file, this.#buffer, 0, 8, position);
    return Number(this.#buffer.readBigInt64LE());
  }

  /** Returns how many milliseconds have been jumped over, which is what the monotonic clocks gain. */
  skipped() {
    return this.#read(SKIPPED_AT);
  }

  /** Returns how many milliseconds the simulator's date and time are ahead of the real ones. */
  offset() {
    return this.#headStart + this.skipped();
  }

  /** Returns a real monotonic clock, in milliseconds. */
  realMonotonic() {
    return Number(realNanoseconds() / 1000n) / 1000;
  }

  /**
   * Starts a sleep, and returns its number. If the simulator has gone, the sleep never ends.
   * @param {{ sleeper: string, milliseconds: number, follows: string, standing: string }} sleep
   * @param {() => void} onWake
   */
  sleep({ sleeper, milliseconds, follows, standing }, onWake) {
    const number = ++this.#sleepsStarted;
    this.#wakers.set(number, onWake);
    const length = Math.ceil(Math.max(milliseconds, 0));
    this.#send(`sleep ${number} ${fullName(sleeper)} ${length} ${follows} ${standing}`);
    return number;
  }

  /** @param {number} sleep */
  bringToForeground(sleep) {
    this.#send(`foreground ${sleep}`);
  }

  /** @param {number} sleep */
  cancel(sleep) {
    if (this.#wakers.delete(sleep)) this.#send(`cancel ${sleep}`);
  }

  /** @param {string} sleeper */
  reportDone(sleeper) {
    this.#send(`done ${fullName(sleeper)}`);
  }

  /** @param {boolean} isPaused Says whether this process's sleeps are to leave time alone. */
  setPaused(isPaused) {
    if (isPaused === this.#isPaused) return;
    this.#isPaused = isPaused;
    this.#send(isPaused ? "pause" : "resume");
  }

  /** @param {string} line */
  #send(line) {
    this.#connection ??= this.#connect();
    this.#connection.write(`${line}\n`);
  }

  #connect() {
    // A program that never sleeps does not pay for loading this module.
    const connection = require("node:net").connect({ port: this.#port, host: "127.0.0.1", noDelay: true });
    let unread = "";
    connection.on("data", (received) => {
      const lines = `${unread}${received}`.split("\n");
      unread = lines.pop() ?? "";
      for (const sleep of lines.map(Number)) {
        const onWake = this.#wakers.get(sleep);
        this.#wakers.delete(sleep);
        onWake?.();
      }
    });
    connection.on("error", () => {});
    connection.write("process\n");
    // The program's own timers decide whether the process stays alive.
    return connection.unref();
  }
}

exports.SharedClock = SharedClock;
