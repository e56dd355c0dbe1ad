'use strict';
const assert = require('node:assert/strict');
const { AsyncLocalStorage, createHook } = require('node:async_hooks');
const crypto = require('node:crypto');
const zlib = require('node:zlib');

/** @type {string[]} */
const types = [];
const hook = createHook({ init: (_, type) => types.push(type) }).enable();
crypto.randomBytes(1, () => {});
crypto.hkdf('sha1', 'key', 'salt', 'info', 1, () => {});
const storage = new AsyncLocalStorage();
const gzip = storage.run('made', () => zlib.createGzip());
hook.disable();
assert.deepEqual(types, ['RANDOMBYTESREQUEST', 'DERIVEBITSREQUEST', 'ZLIB']);

const { port1 } = new MessageChannel();
port1.on('message', () => {});
assert.ok(process.getActiveResourcesInfo().includes('MessagePort'));
port1.close();
assert.equal(port1.hasRef(), true);

// A stream's callbacks run in the context that made it.
storage.run('writing', () =>
  gzip.end('text', () => {
    assert.equal(storage.getStore(), 'made');
    console.log('ok');
  }),
);
