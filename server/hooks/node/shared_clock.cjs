// This process's link to the simulator's clock: a file that gives the time, and a port that takes sleeps.
// The simulator's `shared_clock` module describes the file and the messages.
"use strict";

const { openSync, readSync } = require("node:fs");
const { threadId } = require("node:worker_threads");

const PORT_AT = 0;
const HEAD_START_AT = 8;
const SKIPPED_AT = 16;

const realNanoseconds = process.hrtime.bigint;

class SharedClock {
  #file;
  #buffer = Buffer.alloc(8);
  #port;
  #headStart;
  #hasAnnounced = false;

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

  /** Returns the shared monotonic clock, in milliseconds. */
  monotonic() {
    return this.realMonotonic() + this.skipped();
  }

  /** Tells the simulator, once, that an EMR client here is on its clock. */
  announce() {
    if (!this.#hasAnnounced) {
      this.#hasAnnounced = true;
      this.#send("hello").end();
    }
  }

  /**
   * Starts a sleep, and returns a function that cancels it. If the simulator has gone, the sleep never ends.
   * @param {number} milliseconds
   * @param {"now" | "never"} drive Says whether the sleep may make time jump.
   * @param {() => void} onWake
   */
  sleep(milliseconds, drive, onWake) {
    const length = Math.ceil(Math.max(milliseconds, 0));
    const connection = this.#send(`sleep ${process.pid}.${threadId} ${length} ${drive}`);
    connection.once("data", () => {
      connection.destroy();
      onWake();
    });
    return () => void connection.destroy();
  }

  /** @param {string} line */
  #send(line) {
    // A program that never sleeps does not pay for loading this module.
    const connection = require("node:net").connect(this.#port, "127.0.0.1");
    connection.on("error", () => {});
    connection.write(`${line}\n`);
    // The program's own timer decides whether the process stays alive.
    return connection.unref();
  }
}

exports.SharedClock = SharedClock;
