// Keeps count of the program's polling loops. Node does not say which loop a request or a timer belongs to, but each
// loop has either an answer that it has not acted on, a request in flight, or a pause.
"use strict";

/** @typedef {import("./work.cjs").CallKind} CallKind */

class Pollers {
  /**
   * The answers from AWS that have been followed by neither a pause nor another call.
   * @type {CallKind[]}
   */
  #answers = [];
  /** How many loops have woken, and made no call yet. */
  #expectedCalls = 0;
  /**
   * The names of the loops that are not in a pause, the last to wake at the end.
   * @type {string[]}
   */
  #awake = [];
  #namesGiven = 0;
  /**
   * The last call to EMR since the last pause.
   * @type {CallKind | undefined}
   */
  #lastEmrCall;

  noteCall() {
    if (this.#expectedCalls > 0) this.#expectedCalls -= 1;
    else this.#answers.shift();
  }

  /** @param {CallKind} call */
  noteAnswer(call) {
    if (call !== "other-service") this.#lastEmrCall = call;
    // A loop that reads EMR and then uploads something is still waiting for EMR.
    this.#answers.push(this.#lastEmrCall ?? call);
  }

  /** Returns the kind of the call that a pause would follow, if there is one. */
  lastAnswer() {
    return this.#answers.at(-1);
  }

  countPauses() {
    return this.#namesGiven - this.#awake.length;
  }

  forgetAnswers() {
    this.#answers = [];
  }

  /** Uses up the last answer for a pause, and returns the name of the loop that makes it. */
  startPause() {
    this.#answers.pop();
    this.#lastEmrCall = undefined;
    return this.#awake.pop() ?? `loop${++this.#namesGiven}`;
  }

  /** @param {string} name */
  endPause(name) {
    this.#awake.push(name);
    this.#expectedCalls += 1;
  }

  /** Takes note that no loop which is awake is about to call. */
  noteIdle() {
    this.#expectedCalls = 0;
  }
}

exports.Pollers = Pollers;
