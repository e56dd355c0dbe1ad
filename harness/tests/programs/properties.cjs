// Seeded property operations on objects of many kinds, whose prototypes change. The digest of what they gave is Node's.
const assert = require('node:assert/strict');
const crypto = require('node:crypto');
const vm = require('node:vm');

let seed = 1;
const pick = (list) => list[(seed = (seed * 48271) % 2147483647) % list.length];
const seen = [];
const logging = { get: (target, key) => (seen.push('get'), target[key]), set: () => seen.push('set') };
const foreign = vm.runInNewContext('[() => ({ a: 1 }), () => [1, 2]]');
const makers = [
  () => ({}), () => ({ a: 1 }), () => ({ a: 1, b: 2 }), () => Object.create(null), () => [1, 2], () => () => {},
  () => new Uint8Array(2), () => new Float64Array(2), () => Object('xy'), () => new Proxy({}, logging), ...foreign,
];
const keys = ['a', 'b', 'c', 'length', 0, 1, 2, '1', Symbol('a'), Symbol.for('a')];
const operations = [
  (object) => [object.a, object.b, object.c, object.length],
  (object, key) => object[key],
  (object, key, value) => (object[key] = value),
  (object, key, value) => ((object.a = value), (object.b = value), (object.c = value)),
  (object, key) => delete object[key],
  (object, key, value) => Reflect.defineProperty(object, key, { value, writable: false, configurable: true }),
  (object, key) => Reflect.defineProperty(object, key, { get: () => 'got', set() { seen.push('put'); }, configurable: true }),
  (object, key, value, older) => Reflect.setPrototypeOf(object, older),
  (object, key, value, older) => Object.entries(Object.assign(Object.create(older), { a: value, b: value })),
  (object) => void pick([Object.preventExtensions, Object.seal, Object.freeze])(ArrayBuffer.isView(object) ? {} : object),
];

for (let lap = 0; lap < 400; lap++) {
  const objects = [0, 1, 2, 3].map(() => pick(makers)());
  for (let step = 0; step < 40; step++) {
    const [index, operation, key] = [pick([0, 1, 2, 3]), pick(operations), pick(keys)];
    try {
      seen.push(operation(objects[index], key, pick([0, 1, 3]), objects[index - 1] ?? null));
    } catch (error) {
      seen.push(error.name);
    }
  }
  seen.push(objects.map((object) => Reflect.ownKeys(object).map(String)));
}
assert.equal(crypto.hash('sha1', JSON.stringify(seen)), '33eab95b26767df11b665ca2e085fff928509acd');
console.log('ok');
