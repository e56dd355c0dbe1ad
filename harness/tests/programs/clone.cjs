'use strict';
const assert = require('node:assert/strict');
const v8 = require('node:v8');

{
  const resizable = new ArrayBuffer(4, { maxByteLength: 8 });
  const fixed = new Uint8Array(resizable, 0, 4);
  const tracking = structuredClone(new Uint8Array(resizable));
  tracking.buffer.resize(8);
  assert.strictEqual(tracking.length, 8);
  resizable.resize(1);
  for (const value of [fixed, [].values(), 'a'.matchAll(/a/g), new FinalizationRegistry(() => {})]) {
    assert.throws(() => structuredClone(value), { name: 'DataCloneError' });
  }
  assert.strictEqual(structuredClone(resizable, { transfer: [resizable] }).maxByteLength, 8);

  /** @type {unknown[]} */
  const shrinking = [{ get a() { return delete shrinking[1]; } }, 2];
  assert.strictEqual(1 in structuredClone(shrinking), false);
  assert.strictEqual(structuredClone(Object.defineProperty(/a/g, 'global', { value: false })).flags, 'g');
  // An object with one property, which claims five.
  assert.throws(() => require('node:v8').deserialize(Buffer.from('ff0f6f22016149027b05', 'hex')), /Unable to deserialize/);
}

const bytes = new Uint8Array([1, 2, 3, 4]);
const value = {
  numbers: [1, -0, 2 ** 40, NaN, -(2n ** 70n), 0n],
  sparse: Object.assign([], { 3: 'd', name: 'é€' }),
  collections: new Map([[new Set([null]), new Date(5)]]),
  boxed: [Object(true), Object(1), Object('s'), Object(2n), /a/giu],
  views: [bytes, new DataView(bytes.buffer, 1, 2)],
  error: new RangeError('far', { cause: 7 }),
};
value.self = value;
for (const copy of [structuredClone(value), v8.deserialize(v8.serialize(value))]) {
  assert.deepEqual(copy, value);
  assert.equal(copy.self, copy);
}
assert.equal(v8.serialize({ a: [1, '€'] }).toString('hex'), 'ff0f6f220161410249026302ac202400027b01');
for (let length = 0; length < 30; length++) assert.throws(() => v8.deserialize(v8.serialize(value).subarray(0, length)));
assert.throws(() => v8.serialize(require('node:crypto').createSecretKey('a')), /Unserializable host object/);
assert.throws(() => new v8.Deserializer(Buffer.of()).readDouble(), { message: 'ReadDouble() failed' });
assert.throws(() => new v8.Deserializer(Buffer.from('\\')).readValue(), /Unable to deserialize/);
assert.throws(() => new v8.Serializer().transferArrayBuffer(1, new SharedArrayBuffer(1)), TypeError);

assert.throws(() => structuredClone({ f() {} }), { name: 'DataCloneError', message: 'f() {} could not be cloned.' });
assert.deepEqual([...structuredClone(bytes, { transfer: [bytes.buffer] })], [1, 2, 3, 4]);
assert.equal(bytes.length, 0);

structuredClone(new Blob(['ab', new Blob(['cd'])])).slice(1, 3).text().then((text) => {
  assert.equal(text, 'bc');
  console.log('ok');
});
