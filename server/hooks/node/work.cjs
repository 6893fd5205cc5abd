// Watches the program's real work: its HTTP requests, through `http` and through `fetch`, and its child processes.
"use strict";

const { subscribe } = require("node:diagnostics_channel");
const { errorMonitor } = require("node:events");

/** @typedef {"read" | "write" | "other-service"} CallKind */
/** @typedef {{ call?: CallKind, response?: { complete: boolean } }} Flight */

/** This tells the simulator that a request's client has its timers hooked, and which of its loops it is. */
const HOOKED_HEADER = "x-emr-sim-hooked";
/** A poll of these services may wait for EMR too. This is how a signature names them. */
const WORKFLOW_SCOPE = /\/(states|cloudformation)\/aws4_request/;
/** These keep a process alive, and are no sign of real work. Standard output is a pipe or a terminal. */
const IDLE_RESOURCES = new Set(["Timeout", "Immediate", "PipeWrap", "TTYWrap"]);

class Work {
  /** @type {Map<object, Flight>} */
  #flights = new Map();
  /** How many calls to EMR have been marked, and not answered. */
  #unanswered = 0;
  /** This is called whenever a request starts or ends. */
  onChange = () => {};
  /** @type {(call: CallKind) => void} */
  onCall = () => {};
  /** @type {(call: CallKind) => void} */
  onAnswer = () => {};
  /** This gives the number of polling loops that are in a pause. */
  countPauses = () => 0;

  constructor() {
    /** @type {(channel: string, handle: (message: any) => void) => void} */
    const on = (channel, handle) => subscribe(channel, handle);

    markHttpRequests(() => this.#nameOfCaller());
    on("http.client.request.start", ({ request }) => {
      this.#start(request, kindOfCall([request.getHeader("x-amz-target"), request.getHeader("authorization")]));
      // The pause before a retry starts on the error, which comes before the request is closed.
      request.once(errorMonitor, () => this.#end(request));
      request.once("close", () => this.#end(request));
    });
    on("http.client.response.finish", ({ request, response }) => this.#answer(request, response));
    on("undici:request:create", ({ request }) => {
      const call = kindOfCall(request.headers);
      if (isEmr(call)) request.addHeader(HOOKED_HEADER, this.#nameOfCaller());
      this.#start(request, call);
    });
    on("undici:request:headers", ({ request }) => this.#answer(request));
    on("undici:request:trailers", ({ request }) => this.#end(request));
    on("undici:request:error", ({ request }) => this.#end(request));
  }

  /** Returns whether any request is still waiting for its answer. */
  hasRequestInFlight() {
    // A request whose answer nobody reads is never closed.
    for (const [request, flight] of this.#flights) {
      if (flight.response?.complete) this.#flights.delete(request);
    }
    return this.#flights.size > 0;
  }

  /** Returns how many child processes the program is waiting for. */
  countChildren() {
    return process.getActiveResourcesInfo().filter((name) => name === "ProcessWrap").length;
  }

  /** Returns whether only timers keep the process alive. */
  isIdle() {
    return process.getActiveResourcesInfo().every((name) => IDLE_RESOURCES.has(name));
  }

  /** Loops that look at the same time get different names, since each has one more of the others ahead of it. */
  #nameOfCaller() {
    this.#unanswered += 1;
    return String(this.#unanswered + this.countPauses());
  }

  /** @type {(request: object, call: CallKind | undefined) => void} */
  #start(request, call) {
    this.#flights.set(request, { call });
    if (call) this.onCall(call);
    this.onChange();
  }

  /** @type {(request: object, response?: { complete: boolean }) => void} */
  #answer(request, response) {
    const flight = this.#flights.get(request);
    if (!flight) return;
    flight.response = response;
    this.#noteEndOfCall(flight);
  }

  /** @param {object} request */
  #end(request) {
    const flight = this.#flights.get(request);
    // A call that has lost its connection is followed by a pause and a retry, too.
    if (flight) this.#noteEndOfCall(flight);
    this.#flights.delete(request);
    this.onChange();
  }

  /** @param {Flight} flight */
  #noteEndOfCall(flight) {
    if (isEmr(flight.call)) this.#unanswered -= 1;
    if (flight.call) this.onAnswer(flight.call);
    flight.call = undefined;
  }
}

/**
 * Returns what kind of call to AWS a request is, if it is one.
 * @type {(headers: unknown) => CallKind | undefined}
 */
function kindOfCall(headers) {
  const text = String(headers);
  if (/ElasticMapReduce\.(Describe|List|Get)/.test(text)) return "read";
  if (text.includes("ElasticMapReduce.")) return "write";
  return text.includes("AWS4-") ? "other-service" : undefined;
}

/** @param {CallKind | undefined} call */
function isEmr(call) {
  return call === "read" || call === "write";
}

/**
 * `http` announces a request only once it has been sent, so the mark is added with the header that names EMR.
 * @param {() => string} nameOfCaller
 */
function markHttpRequests(nameOfCaller) {
  const { prototype } = require("node:http").OutgoingMessage;
  const realSetHeader = prototype.setHeader;
  prototype.setHeader = function setHeader(name, value) {
    const result = realSetHeader.call(this, name, value);
    if (name.toLowerCase() === "x-amz-target" && isEmr(kindOfCall(value))) {
      realSetHeader.call(this, HOOKED_HEADER, nameOfCaller());
    } else if (name.toLowerCase() === "authorization" && WORKFLOW_SCOPE.test(String(value))) {
      realSetHeader.call(this, HOOKED_HEADER, "workflows");
    }
    return result;
  };
}

exports.Work = Work;
