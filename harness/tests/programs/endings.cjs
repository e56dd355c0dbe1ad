'use strict';
const assert = require('node:assert/strict');
const { AsyncResource, createHook } = require('node:async_hooks');

// A `destroy` hook keeps no loop alive, and is told before `beforeExit`.
/** @type {string[]} */
const events = [];
const resource = new AsyncResource('test', { requireManualDestroy: true });
createHook({ destroy: (id) => id === resource.asyncId() && events.push('destroy') }).enable();
resource.emitDestroy();
setImmediate(() => events.push('another turn')).unref();
process.once('beforeExit', () => events.push('beforeExit'));

// A rejection in an `exit` listener is still reported.
process.on('exit', () => Promise.reject(new Error('last')));
process.on('unhandledRejection', () => {
  assert.deepEqual(events, ['destroy', 'beforeExit']);
  console.log('ok');
});
