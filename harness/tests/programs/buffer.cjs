'use strict';
const assert = require('node:assert/strict');
const { isAscii, isUtf8, transcode } = require('node:buffer');

const text = 'aé€😀';
for (const encoding of ['utf8', 'utf16le']) assert.equal(Buffer.from(text, encoding).toString(encoding), text);
assert.equal(Buffer.from(text).toString('hex'), '61c3a9e282acf09f9880');
assert.equal(Buffer.from('\ud800').toString('hex'), 'efbfbd');
assert.equal(Buffer.from('fbff', 'hex').toString('base64url'), '-_8');
assert.equal(Buffer.from('a G\nk=aGk=', 'base64').toString(), 'hi');
assert.equal(Buffer.from('61zz62', 'hex').toString(), 'a');
assert.equal(Buffer.from([0xe1]).toString('ascii'), 'a');

assert.equal(Buffer.alloc(5).write(text), 3, 'only whole characters are written');
assert.equal(Buffer.alloc(5, 'ab').toString(), 'ababa');
assert.throws(() => Buffer.alloc(2, 'zz', 'hex'), { code: 'ERR_INVALID_ARG_VALUE' });

const letters = Buffer.from('abcabc');
assert.deepEqual([letters.indexOf('bc', 2), letters.lastIndexOf('bc', -3), letters.indexOf(100)], [4, 1, -1]);
assert.equal(Buffer.from([0, 97, 0, 0]).indexOf('a', 0, 'utf16le'), -1);
letters.copy(letters, 1, 0, 4);
assert.equal(letters.toString(), 'aabcac');
assert.equal(letters.compare(Buffer.from('xab'), 1, 3, 1, 3), 0);

assert.deepEqual([isUtf8(Buffer.from([0xc3])), isAscii(letters)], [false, true]);
assert.equal(atob(btoa('\xff!')), '\xff!');
assert.throws(() => atob('a'), { name: 'InvalidCharacterError' });
assert.equal(transcode(Buffer.from('é€'), 'utf8', 'latin1').toString('latin1'), 'é?');
assert.equal(transcode(Buffer.from('aé', 'latin1'), 'ascii', 'latin1').toString(), 'a?');
assert.equal(Buffer.from('abc').lastIndexOf('', 9, 'utf16le'), 2);
assert.throws(() => Buffer.alloc(3).utf8Slice(4, 5), { code: 'ERR_OUT_OF_RANGE' });
console.log('ok');
