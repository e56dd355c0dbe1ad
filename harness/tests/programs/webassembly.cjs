'use strict';
const assert = require('node:assert');

/** @type {(...items: (number | number[])[]) => number[]} */
const sized = (...items) => [items.flat().length, ...items.flat()];
const name = (/** @type {string} */ text) => sized([...Buffer.from(text)]);
const [I32, END] = [0x7f, 0x0b];

// Imports `env.back(i32) -> i32`. Exports its memory, `twice(x)` = back(x) + back(x), `grow(pages)` and `trap(x)`.
const bytes = new Uint8Array([
  [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  [1, ...sized(1, 0x60, 1, I32, 1, I32)],
  [2, ...sized(1, name('env'), name('back'), 0, 0)],
  [3, ...sized(3, 0, 0, 0)],
  [5, ...sized(1, 0, 1)],
  [7, ...sized(4, name('twice'), 0, 1, name('grow'), 0, 2, name('trap'), 0, 3, name('memory'), 2, 0)],
  [
    10,
    ...sized(3, sized(0, 0x20, 0, 0x10, 0, 0x20, 0, 0x10, 0, 0x6a, END), sized(0, 0x20, 0, 0x40, 0, END), sized(0, 0, END)),
  ],
].flat());

/** @type {(back: (x: number) => number) => any} */
const instantiate = (back) => new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { back } }).exports;

// An import may call back into the instance.
const counting = instantiate((x) => (x === 0 ? 1 : counting.twice(x - 1)));
assert.strictEqual(counting.twice(3), 16);

// Growing keeps the contents and detaches the old buffer, which can never be transferred.
const before = counting.memory.buffer;
new Uint8Array(before)[5] = 7;
assert.throws(() => before.transfer(), TypeError);
assert.strictEqual(counting.grow(2), 1);
assert.strictEqual(before.byteLength, 0);
assert.strictEqual(counting.memory.buffer.byteLength, 3 * 65536);
assert.strictEqual(new Uint8Array(counting.memory.buffer)[5], 7);

assert.throws(() => counting.trap(), { name: 'RuntimeError', message: 'unreachable' });
assert.throws(() => instantiate(() => assert.fail('from the import')).twice(), { message: 'from the import' });
assert.throws(() => instantiate(/** @type {any} */ (1)), WebAssembly.LinkError);
assert.throws(() => new WebAssembly.Module(bytes.subarray(0, 20)), WebAssembly.CompileError);
assert.strictEqual(WebAssembly.validate(bytes.subarray(1)), false);

const table = new WebAssembly.Table({ element: 'anyfunc', initial: 2 });
table.set(1, counting.twice);
assert.deepStrictEqual([table.length, table.get(0), table.get(1)], [2, null, counting.twice]);
const global = new WebAssembly.Global({ value: 'i64', mutable: true }, 1n);
global.value += 1n;
assert.strictEqual(global.valueOf(), 2n);

// Imports and exports keep their declared order.
assert.deepStrictEqual(Object.keys(counting), ['twice', 'grow', 'trap', 'memory']);
assert.strictEqual(counting.grow.name, '2');
const header = [...bytes.subarray(0, 8)];
const imports = [2, ...sized(2, name('m'), name('memory'), 2, 0, 0, name('m'), name('function'), 0, 0)];
const importing = new WebAssembly.Module(new Uint8Array([...header, 1, ...sized(1, 0x60, 0, 0), ...imports]));
assert.deepStrictEqual(WebAssembly.Module.imports(importing).map((item) => item.name), ['memory', 'function']);
const [empty, other] = [0, 0].map((initial) => new WebAssembly.Memory({ initial }));
assert.ok(new WebAssembly.Instance(importing, { m: { memory: empty, function() {} } }));

assert.notStrictEqual(empty.buffer, other.buffer);
const { buffer } = counting.memory;
assert.throws(() => structuredClone(buffer, { transfer: [buffer] }), { name: 'DataCloneError' });
counting.memory.grow(0);
assert.strictEqual(buffer.byteLength, 0);
assert.throws(() => empty.grow(-1), TypeError);
assert.throws(() => new WebAssembly.Memory({ initial: 1, maximum: 70_000 }), RangeError);
assert.strictEqual(new WebAssembly.Global({ value: 'i64' }, /** @type {any} */ ('5')).value, 5n);
assert.strictEqual(new WebAssembly.Global({ value: 'externref' }).value, undefined);
// A shared memory is valid, though it cannot be run.
assert.strictEqual(WebAssembly.validate(new Uint8Array([...header, 5, ...sized(1, 3, 1, 1)])), true);

WebAssembly.instantiate(bytes, { env: { back: () => 4 } }).then(({ module, instance }) => {
  assert.deepStrictEqual(WebAssembly.Module.imports(module), [{ module: 'env', name: 'back', kind: 'function' }]);
  assert.strictEqual(/** @type {any} */ (instance.exports).twice(), 8);
  console.log('ok');
});
