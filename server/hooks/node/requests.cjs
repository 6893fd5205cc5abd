// Watches the program's HTTP requests, through `http` and through `fetch`.
"use strict";

const { subscribe } = require("node:diagnostics_channel");

/** @typedef {import("./shared_clock.cjs").SharedClock} SharedClock */
/** @typedef {{ isEmr: boolean, response?: { complete: boolean } }} Flight */

class Requests {
  #clock;
  /** @type {Map<object, Flight>} */
  #flights = new Map();
  /** How many EMR answers have been followed by neither a sleep nor another EMR request. */
  #unusedAnswers = 0;
  /** This is called whenever a request starts or ends. */
  onChange = () => {};

  /** @param {SharedClock} clock */
  constructor(clock) {
    this.#clock = clock;
    /** @type {(channel: string, handle: (message: any) => void) => void} */
    const on = (channel, handle) => subscribe(channel, handle);

    on("http.client.request.start", ({ request }) => {
      this.#start(request, request.getHeader("x-amz-target"));
      request.once("close", () => this.#end(request));
    });
    on("http.client.response.finish", ({ request, response }) => this.#answer(request, response));
    on("undici:request:create", ({ request }) => this.#start(request, request.headers));
    on("undici:request:headers", ({ request }) => this.#answer(request));
    on("undici:request:trailers", ({ request }) => this.#end(request));
    on("undici:request:error", ({ request }) => this.#end(request));
  }

  /** Returns whether any request is still waiting for its answer. */
  areInFlight() {
    // A request whose answer nobody reads is never closed.
    for (const [request, flight] of this.#flights) {
      if (flight.response?.complete) this.#flights.delete(request);
    }
    return this.#flights.size > 0;
  }

  hasUnusedAnswer() {
    return this.#unusedAnswers > 0;
  }

  /** Uses up one EMR answer, and returns whether there was one. */
  useAnswer() {
    if (this.#unusedAnswers === 0) return false;
    this.#unusedAnswers -= 1;
    return true;
  }

  /** @type {(request: object, headers: unknown) => void} */
  #start(request, headers) {
    const isEmr = String(headers).includes("ElasticMapReduce.");
    if (isEmr) {
      this.#clock.announce();
      this.useAnswer();
    }
    this.#flights.set(request, { isEmr });
    this.onChange();
  }

  /** @type {(request: object, response?: { complete: boolean }) => void} */
  #answer(request, response) {
    const flight = this.#flights.get(request);
    if (!flight) return;
    flight.response = response;
    if (flight.isEmr) this.#unusedAnswers += 1;
  }

  /** @param {object} request */
  #end(request) {
    this.#flights.delete(request);
    this.onChange();
  }
}

exports.Requests = Requests;
