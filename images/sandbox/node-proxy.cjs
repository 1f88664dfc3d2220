// Every Node in a sandbox loads this. It sends `fetch` through the proxy on one that does not know
// NODE_USE_ENV_PROXY, which came with 22.21 and 24.
"use strict";

const [major, minor] = process.versions.node.split(".").map(Number);
const knowsTheVariable = major >= 24 || (major === 22 && minor >= 21);
const nodeFetch = globalThis.fetch;

function isBypassed(host) {
  const names = (process.env.NO_PROXY ?? "").split(",").map((name) => name.trim().replace(/^\*?\./, ""));
  return names.some((name) => name !== "" && (host === name || host.endsWith(`.${name}`)));
}

// Opens a connection for undici, which is the client behind `fetch`.
function connect({ hostname, port, protocol }, done) {
  const [host, isSecure] = [hostname.replace(/^\[|\]$/g, ""), protocol === "https:"];
  const number = Number(port) || (isSecure ? 443 : 80);
  const finish = (socket) => {
    if (!isSecure) return done(null, socket);
    const servername = require("net").isIP(host) ? undefined : host;
    const secured = require("tls").connect({ socket, host, servername, ALPNProtocols: ["http/1.1"] });
    secured.once("error", done).once("secureConnect", () => done(null, secured.off("error", done)));
  };
  if (isBypassed(host)) {
    const socket = require("net").connect(number, host);
    return socket.once("error", done).once("connect", () => finish(socket.off("error", done)));
  }
  const request = require("http").request(process.env.HTTPS_PROXY, { method: "CONNECT", path: `${hostname}:${number}` });
  request.once("error", done).once("connect", ({ statusCode }, socket) => {
    if (statusCode === 200) return finish(socket);
    socket.destroy();
    done(new Error(`the proxy answered ${statusCode} for ${hostname}:${number}`));
  });
  request.end();
}

// Node 22 would say on every start that its proxy support is experimental.
if (knowsTheVariable) {
  const emit = process.emit;
  process.emit = function (event, warning) {
    return event === "warning" && warning?.code === "UNDICI-EHPA" ? false : emit.apply(this, arguments);
  };
}

if (nodeFetch && !knowsTheVariable && process.env.HTTPS_PROXY) {
  const key = Symbol.for("undici.globalDispatcher.1");
  let isReady = false;
  globalThis.fetch = function fetch(input, options) {
    if (!isReady) {
      isReady = true;
      // This makes Node load undici. A program that has chosen another kind of dispatcher keeps it.
      new Headers();
      const Dispatcher = globalThis[key].constructor;
      if (/^_?Agent$/.test(Dispatcher.name)) globalThis[key] = new Dispatcher({ connect });
    }
    return nodeFetch(input, options);
  };
}
