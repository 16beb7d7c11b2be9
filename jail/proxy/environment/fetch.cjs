// Node's fetch ignores the proxy variables, and a cell has no other way out.
// Nothing is loaded or changed until a program first calls fetch.
'use strict';
const plainFetch = global.fetch;

function connect({ hostname, protocol, port, servername }, done) {
  const net = require('net');
  const secure = protocol === 'https:';
  const host = hostname.replace(/^\[|\]$/g, '');
  port = Number(port) || (secure ? 443 : 80);
  const ready = (socket, event) => {
    socket.once('error', done).once(event, () => done(null, socket.off('error', done)));
  };
  const opened = (socket) => {
    if (!secure) return done(null, socket);
    const name = servername || (net.isIP(host) ? undefined : host);
    ready(require('tls').connect({ socket, host, servername: name, ALPNProtocols: ['http/1.1'] }), 'secureConnect');
  };
  const proxy = process.env.https_proxy;
  if (!proxy || (process.env.no_proxy || '').split(',').includes(host)) {
    const socket = net.connect({ host, port, autoSelectFamily: true }).once('error', done);
    return socket.once('connect', () => opened(socket.off('error', done)));
  }
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  require('http').request(proxy, { method: 'CONNECT', path, agent: false })
    .once('error', done)
    .once('connect', (reply, socket) => {
      if (reply.statusCode === 200) return opened(socket);
      socket.destroy();
      done(new Error(`the proxy answered ${reply.statusCode} ${reply.statusMessage}`));
    })
    .end();
}

let routed = false;
function route() {
  routed = true;
  new Headers(); // loads Node's HTTP client, which keeps its dispatcher under a versioned symbol
  for (const slot of Object.getOwnPropertySymbols(global)) {
    if (!String(slot).includes('undici.globalDispatcher.') || !global[slot]) continue;
    const Agent = global[slot].constructor;
    // Any other class is a dispatcher that the program chose itself.
    if (/^_?Agent$/.test(Agent.name)) global[slot] = new Agent({ connect });
  }
}

if (plainFetch) {
  global.fetch = function fetch(input, init = undefined) {
    if (!routed) route();
    return plainFetch(input, init);
  };
}
