'use strict';
const assert = require('node:assert');
const vm = require('node:vm');

const sandbox = vm.createContext({ given: 2 });
const script = new vm.Script('var count = (globalThis.count ?? 0) + given; function f() {} loose = [typeof process]; count');
assert.deepStrictEqual([script.runInContext(sandbox), script.runInContext(sandbox)], [2, 4]);
assert.deepStrictEqual(Object.keys(sandbox).sort(), ['count', 'f', 'given', 'loose']);
assert.strictEqual(sandbox.loose[0], 'undefined');
assert.strictEqual(sandbox.loose instanceof Array, false);
assert.strictEqual(vm.runInContext('let own = 1; own', sandbox), 1);
assert.strictEqual('own' in sandbox, false);

assert.throws(() => vm.runInNewContext('absent'), { name: 'ReferenceError', message: 'absent is not defined' });
assert.throws(() => vm.runInNewContext('eval("1")', {}, { contextCodeGeneration: { strings: false } }), { name: 'EvalError' });
assert.throws(() => vm.runInThisContext('for (;;);', { timeout: 1 }), { code: 'ERR_SCRIPT_EXECUTION_TIMEOUT' });
assert.throws(() => new vm.Script('\na b', { filename: 'bad.js' }), { stack: /^bad\.js:2\na b\n/ });
assert.match(vm.runInThisContext('new Error().stack', { filename: 'moved.js', lineOffset: 9 }), /moved\.js:10:1/);

assert.strictEqual(vm.compileFunction('return a + b', ['a', 'b'])(1, 2), 3);
assert.throws(() => vm.compileFunction('}); (function () {'), SyntaxError);
assert.throws(() => vm.runInThisContext('1;\n null.a', { filename: 'far.js', lineOffset: 5 }), { stack: /^far\.js:7\n null\.a\n/ });

// A context has the built-ins of the main one.
assert.strictEqual(vm.runInNewContext('(1234.5).toLocaleString() + "a".localeCompare("B")'), '1,234.5-1');
assert.strictEqual(vm.runInNewContext('Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)'), 'timed-out');
assert.strictEqual(require('node:util').types.isProxy(vm.runInNewContext('this')), false);

// A write goes to the sandbox and to the global object.
assert.strictEqual(vm.runInNewContext('function f() { return 1; } var v = 2; w = 3; f() + v + w', Object.freeze({})), 6);
delete sandbox.loose;
assert.strictEqual(vm.runInContext('typeof loose', sandbox), 'object');
const described = 'typeof Object.getOwnPropertyDescriptor(this, "a").get';
assert.strictEqual(vm.runInNewContext(described, { get a() { return 1; } }), 'function');
const fixed = 'Object.defineProperty(this, "a", { value: 2 })';
assert.throws(() => vm.runInNewContext(fixed, Object.freeze({ a: 1 })), { name: 'TypeError' });
console.log('ok');
