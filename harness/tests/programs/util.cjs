'use strict';
const assert = require('node:assert/strict');
const { getCallSites, inspect, parseEnv, types } = require('node:util');

assert.equal(inspect(Promise.resolve(1)), 'Promise { 1 }');
assert.equal(inspect(new Proxy({ a: 1 }, {}), { showProxy: true }), 'Proxy [ { a: 1 }, {} ]');
assert.equal(inspect(new Map([[1, 2]]).entries()), '[Map Entries] { [ 1, 2 ] }');
assert.equal(inspect(Object.assign([1], { extra: 2 })), '[ 1, extra: 2 ]');
assert.equal(inspect(Object.create(null)), '[Object: null prototype] {}');
assert.equal(inspect(AbortController), '[class AbortController]');
assert.ok(types.isBoxedPrimitive(Object(1n)) && types.isNativeError(new TypeError()) && !types.isProxy(process.env));
assert.equal((function here() { return getCallSites(1)[0].functionName; })(), 'here');
assert.deepEqual(parseEnv('# note\nexport B = "x\\ny" # tail\nA=1 #2'), { A: '1', B: 'x\ny' });
assert.throws(() => assert.ok(!inspect), { message: /assert\.ok\(!inspect\)/ });
assert.deepEqual(parseEnv('=A=1\n=\nB= \nC=2\nD="open  '), { '': '', A: '1', B: 'C=2', D: '"open' });

// These members load on first use.
const util = require('node:util');
assert.equal(Object.getOwnPropertyDescriptor(globalThis, 'BroadcastChannel').value.name, 'BroadcastChannel');
Object.create(util).parseArgs = 1;
assert.equal(typeof util.parseArgs, 'function');
assert.equal(typeof Object.freeze(util).MIMEType, 'function');
console.log('ok');
