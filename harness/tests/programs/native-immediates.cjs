// A cancelled query is answered by one of Node's own immediates. One that is set by another runs in the same phase.
'use strict';
const assert = require('node:assert/strict');
const { createSocket } = require('node:dgram');
const { Resolver } = require('node:dns');

const silent = createSocket('udp4').bind(0, '127.0.0.1', () => {
  const seen = [];
  const resolver = new Resolver();
  resolver.setServers([`127.0.0.1:${silent.address().port}`]);
  const cancelled = (callback) => {
    resolver.resolve4('a.test', callback);
    resolver.cancel();
  };
  cancelled(() => cancelled(() => seen.push('second')));
  setImmediate(() => {
    assert.deepEqual(seen, ['second']);
    silent.close();
    console.log('ok');
  });
});
