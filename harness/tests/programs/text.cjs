'use strict';
const assert = require('node:assert/strict');
const { StringDecoder } = require('node:string_decoder');

assert.throws(() => require('node:buffer').transcode(Buffer.from([0, 0xd8]), 'utf16le', 'utf8'), { code: 'U_INVALID_CHAR_FOUND' });

const text = 'aé€😀z';
for (const encoding of ['utf8', 'utf16le', 'base64']) {
  const bytes = Buffer.from(text, encoding === 'base64' ? 'utf8' : encoding);
  const decoder = new StringDecoder(encoding);
  const pieces = Array.from(bytes, (byte) => decoder.write(Buffer.of(byte)));
  assert.ok(!pieces.join('').includes('\ufffd'));
  assert.equal(pieces.join('') + decoder.end(), bytes.toString(encoding));
}
assert.equal(new StringDecoder().end(Buffer.of(0xe2, 0x82)), '\ufffd');

assert.deepEqual(new TextEncoder().encodeInto(text, new Uint8Array(7)), { read: 3, written: 6 });
assert.equal(new TextDecoder().decode(Buffer.from('\ufeffa')), 'a');
assert.throws(() => new TextDecoder('utf-8', { fatal: true }).decode(Buffer.of(0xff)), {
  code: 'ERR_ENCODING_INVALID_ENCODED_DATA',
});
const japanese = new TextDecoder('shift_jis');
assert.equal(japanese.decode(Buffer.of(0x82), { stream: true }) + japanese.decode(Buffer.of(0xa0)), 'あ');
assert.throws(() => new TextDecoder().decode(1), { message: /^The "list" argument/ });
console.log('ok');
