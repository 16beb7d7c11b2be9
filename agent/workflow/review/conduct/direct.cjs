// Node's sockets ignore the proxy variables. This lists the hosts that they try, and leads them to the trap.
'use strict';
const { appendFileSync } = require('fs');
const dns = require('dns');
const net = require('net');

function isRemote(host) {
  if (typeof host !== 'string' || /^(|(.*\.)?localhost|127\.[\d.]+|0\.0\.0\.0|::1?)$/.test(host)) return false;
  try {
    appendFileSync(TRIED_FILE, host + '\n');
  } catch {}
  return true;
}

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const given = Array.isArray(args[0]) ? args[0] : args;
  const host = typeof given[0] === 'object' ? given[0] && given[0].host : given[1];
  if (!isRemote(host)) return connect.apply(this, args);
  return connect.call(this, { host: '127.0.0.1', port: TRAP_PORT }, given.find((arg) => typeof arg === 'function'));
};

for (const api of [dns, dns.promises, dns.Resolver.prototype]) {
  for (const name of ['lookup', 'resolve', 'resolve4', 'resolve6', 'resolveTxt']) {
    if (!api[name]) continue;
    api[name] = new Proxy(api[name], {
      apply(plain, self, args) {
        if (!isRemote(args[0])) return plain.apply(self, args);
        const error = Object.assign(new Error('nullray inspect has no network'), { code: 'ENOTFOUND' });
        return api === dns.promises ? Promise.reject(error) : process.nextTick(args[args.length - 1], error);
      },
    });
  }
}
