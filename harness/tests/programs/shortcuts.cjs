// What the engine's shortcuts must not change. Each case runs often enough for shapes to be remembered.
/* eslint-disable eqeqeq, prefer-const */
const assert = require('node:assert/strict');
const crypto = require('node:crypto');

for (let lap = 0; lap < 4; lap++) {
  // A property that was added before may since have got a setter, or become read-only, on the prototype.
  const prototype = {};
  const fill = (object) => {
    object.first = 1;
    object.second = 2;
    return object;
  };
  for (let made = 0; made < 4; made++) assert.deepEqual(Object.keys(fill(Object.create(prototype))), ['first', 'second']);
  const heard = [];
  Object.defineProperty(prototype, 'second', { set(value) { heard.push(value); }, configurable: true });
  assert.deepEqual([Object.keys(fill(Object.create(prototype))), heard], [['first'], [2]]);
  Object.defineProperty(prototype, 'second', { value: 0, writable: false });
  assert.equal(fill(Object.create(prototype)).second, 0);

  // Objects that share a shape go their own ways.
  const make = () => ({ a: 1, b: 2, c: 3 });
  const [plain, cut, frozen, closed] = [make(), make(), Object.freeze(make()), Object.preventExtensions(make())];
  delete cut.b;
  for (const object of [plain, cut, frozen, closed]) {
    object.d = 4;
    object.a = 5;
  }
  assert.deepEqual([plain, cut, frozen, closed], [{ a: 5, b: 2, c: 3, d: 4 }, { a: 5, c: 3, d: 4 }, make(), { a: 5, b: 2, c: 3 }]);

  // A proxy among the prototypes hears of every key.
  const [asked, key] = [[], Symbol('key')];
  const child = Object.create(new Proxy({}, { get: (_, name) => asked.push(name), set: (_, name) => asked.push(name) }));
  assert.deepEqual([child.x, child[key], child[0], (child.y = 1), (child[key] = 1)], [1, 2, 3, 1, 1]);
  assert.deepEqual(asked, ['x', key, '0', 'y', key]);

  // A symbol's description is another key than the symbol, and a string may be an index.
  assert.deepEqual([{ [key]: 1, key: 2 }[key.description], ['x']['0'], 'ab'['1'], new Uint8Array(1)['-0']], [2, 'x', 'b', undefined]);
  Object.assign(Uint8Array.prototype, { Infinity: 1, '-1': 1, 1.5: 1, named: 1 });
  const { Infinity: endless, '-1': negative, 1.5: fraction, named } = new Uint8Array(1);
  assert.deepEqual([endless, negative, fraction, named], [undefined, undefined, undefined, 1]);
  let text = 'abc';
  assert.equal((text.length += 1), 4);

  const [bytes, words, floats] = [new Uint8Array(2), new Uint32Array(2), new Float64Array(1)];
  [bytes[0], bytes[1], bytes[2], words[0], words[1], floats[0]] = [257, 1.5, 1, -1, '7', -0];
  assert.deepEqual([...bytes, bytes[2], ...words, floats[0]], [1, 1, undefined, 2 ** 32 - 1, 7, -0]);

  const [half, nan, big] = [lap / 2 + 0.5, NaN, 1n];
  text = text.slice(1) + 'd';
  assert.deepEqual([half * 2 === lap + 1, nan === nan, nan >= 0, big === 1, big == 1, lap == null, text === 'bcd', text !== 'bce'], [true, false, false, false, true, false, true, true]);

  // The list of arguments may have holes, or be changed by the function.
  const list = [{ kept: true }, 2];
  assert.deepEqual(((first, second) => ((list.length = 0), [first, second])).apply(null, list), [{ kept: true }, 2]);
  assert.equal(Reflect.apply((...all) => all.length, null, Object.assign([1], { length: 3 })), 3);

  assert.throws(() => {
    late = 1;
    let late;
    return late;
  }, ReferenceError);

  // A derived key is remembered by all of its inputs.
  const keys = [
    ...[['a', 's', 1, 8, 'sha1'], ['a', 's', 2, 8, 'sha1'], ['a', 's', 1, 9, 'sha1'], ['a', 's', 1, 8, 'sha256'], ['as', '', 1, 8, 'sha1']].map((inputs) => crypto.pbkdf2Sync(...inputs)),
    ...[{ N: 2 }, { N: 4 }, { N: 2, r: 2 }, { N: 2, p: 2 }].map((options) => crypto.scryptSync('a', 's', 8, options)),
  ];
  assert.equal(new Set(keys.map((derived) => derived.toString('hex'))).size, keys.length);
}

// Rust resolves the dots of a POSIX path, and Node's own code those of a Windows one.
const { posix, win32 } = require('node:path');
const segments = ['', '.', '..', '...', 'a', '.b', 'é', '\ud800'];
const longer = (paths) => paths.flatMap((path) => segments.map((segment) => `${path}/${segment}`));
for (const path of longer(longer(longer(segments))).filter((path) => !path.startsWith('//'))) {
  assert.equal(posix.normalize(path), win32.normalize(path).replaceAll('\\', '/'));
}
console.log('ok');
