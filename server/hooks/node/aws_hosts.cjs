// Leads Node's requests for AWS to the simulator. Version 2 of the SDK, and the older releases of version 3, know
// neither AWS_ENDPOINT_URL nor HTTPS_PROXY. NODE_OPTIONS makes any version of Node load this file at its start.
"use strict";

const fs = require("fs");
const Module = require("module");
const net = require("net");
const path = require("path");

// Under two nested simulators Node loads two copies of this file, and the first one does the work.
const INSTALLED = Symbol.for("emr-sim.aws-hosts");
// Version 2 makes its global settings in this file.
const SDK_2_LOADER = path.join(path.sep, "aws-sdk", "lib", "node_loader.js");
// The simulator gives out hosts under these for its clusters, as `is_cluster_host` has it.
const CLUSTER_HOST = /\.(compute|emrappui-prod|emrstudio-prod|emr-sessions)\.(.*\.)?invalid$/;

/** @type {string[]} */
const awsDomains = JSON.parse(fs.readFileSync(path.join(__dirname, "aws_domains.json"), "utf8"));

/** @param {string} host */
function isForSimulator(host) {
  const name = `.${host.toLowerCase().replace(/\.$/, "")}`;
  return awsDomains.some((domain) => name.endsWith(`.${domain}`)) || CLUSTER_HOST.test(name);
}

/**
 * Gives version 2 the endpoint, so that the URLs which it signs in advance lead there too.
 * @param {string} endpoint
 */
function configureSdk2(endpoint) {
  const prototype = /** @type {any} */ (Module.prototype);
  const load = prototype.load;
  prototype.load = function (/** @type {string} */ file) {
    load.call(this, file);
    if (file.endsWith(SDK_2_LOADER)) {
      this.require("./core").config.update({ endpoint, s3ForcePathStyle: true, hostPrefixEnabled: false });
    }
  };
}

/**
 * Connects an agent to the simulator, with no TLS, when it wants AWS. That catches an SDK which Node does not load
 * itself, as under Jest or in a bundle.
 * @param {any} agentClass
 * @param {URL} endpoint
 */
function redirectConnections(agentClass, endpoint) {
  const createConnection = agentClass.prototype.createConnection;
  agentClass.prototype.createConnection = function (/** @type {any[]} */ ...args) {
    const options = args[0] || {};
    if (options.socket || !isForSimulator(String(options.host))) {
      return createConnection.apply(this, args);
    }
    return net.connect({ host: endpoint.hostname, port: Number(endpoint.port), timeout: options.timeout });
  };
}

const endpoint = process.env.AWS_ENDPOINT_URL || "";
if (/^http:\/\/[\d.]+:\d+$/.test(endpoint) && !Reflect.has(global, INSTALLED)) {
  Reflect.defineProperty(global, INSTALLED, { value: true });
  configureSdk2(endpoint);
  redirectConnections(require("http").Agent, new URL(endpoint));
  redirectConnections(require("https").Agent, new URL(endpoint));
}
