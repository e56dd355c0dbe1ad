'use strict';
const assert = require('node:assert/strict');
const crypto = require('node:crypto');
const { promisify } = require('node:util');

assert.ok(['RSA-SHA256', 'blake2b512'].every((name) => crypto.getHashes().includes(name)));
assert.ok(crypto.getCiphers().includes('chacha20-poly1305'));
assert.strictEqual(crypto.hash('RSA-SHA3-224', '').slice(0, 8), '6b4e0342');
assert.throws(() => crypto.createHash('md-5'), /Digest method not supported/);
assert.throws(() => crypto.createHmac('none', 'key'), TypeError);
assert.throws(() => crypto.pbkdf2Sync('password', 'salt', 1, 0, 'sha1'), /Deriving bits failed/);

const hex = (bytes) => Buffer.from(bytes).toString('hex');

assert.equal(crypto.createHash('md5').update('a').copy().update('bc').digest('hex'), '900150983cd24fb0d6963f7d28e17f72');
assert.equal(crypto.hash('RSA-SHA1', 'abc'), 'a9993e364706816aba3e25717850c26c9cd0d89d');
assert.throws(() => crypto.createHash('nothing'), { message: 'Digest method not supported' });
const mac = crypto.createHmac('sha256', crypto.createSecretKey('Jefe')).update('what do ya want for nothing?').digest();
assert.equal(hex(mac), '5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843');
assert.equal(hex(crypto.pbkdf2Sync('password', 'salt', 2, 8, 'sha1')), 'ea6c014dc72d6f8c');
assert.equal(hex(crypto.hkdfSync('sha256', Buffer.alloc(22, 11), '', '', 8)), '8da4e775a563c18f');
assert.throws(() => crypto.scryptSync('', '', 8, { N: 3 }), { code: 'ERR_CRYPTO_INVALID_SCRYPT_PARAMS' });
assert.throws(() => crypto.createPrivateKey('a shared secret'), { code: 'ERR_OSSL_UNSUPPORTED' });
assert.equal(`${structuredClone(crypto.createSecretKey('Jefe')).export()}`, 'Jefe');
assert.notEqual(crypto.randomUUID(), crypto.randomUUID());
assert.equal(crypto.timingSafeEqual(mac, Buffer.from(mac)), true);

const key = Buffer.alloc(32, 1);
const text = 'more than one block of text';
const transcript = crypto.createHash('sha256');
for (const [mode, ivLength] of [['ecb', 0], ['cbc', 16], ['ctr', 16], ['gcm', 12], ['gcm', 16]]) {
  const parameters = [`aes-256-${mode}`, key, Buffer.alloc(ivLength, 2)];
  const [cipher, decipher] = [crypto.createCipheriv(...parameters), crypto.createDecipheriv(...parameters)];
  if (mode === 'gcm') cipher.setAAD(key);
  const pieces = [cipher.update(text.slice(0, 20)), cipher.update(text.slice(20)), cipher.final()];
  if (mode === 'gcm') {
    decipher.setAAD(key).setAuthTag(cipher.getAuthTag());
    transcript.update(cipher.getAuthTag());
  }
  transcript.update(pieces.map(hex).join());
  assert.equal([...pieces.map((piece) => decipher.update(piece)), decipher.final()].join(''), text);
}
assert.equal(transcript.digest('base64'), 'dHyUwpXJ0sY2vWnE1zyjEgAp2tCaGjdF3LDwfOjsOWg=');
const garbled = crypto.createDecipheriv('aes-256-ecb', key, null);
garbled.update(key);
assert.throws(() => garbled.final(), { code: 'ERR_OSSL_BAD_DECRYPT' });

async function main() {
  const { subtle } = crypto;
  assert.equal(hex(await promisify(crypto.scrypt)('', '', 8, { N: 16, r: 1 })), '77d6576238657b20');
  assert.equal(hex(await subtle.digest('SHA-512', key)), crypto.hash('sha512', key));

  const signer = await subtle.importKey('jwk', { kty: 'oct', k: 'SmVmZQ' }, { name: 'HMAC', hash: 'SHA-256' }, true, ['verify']);
  assert.equal(await subtle.verify('HMAC', signer, mac, Buffer.from('what do ya want for nothing?')), true);
  assert.equal(await subtle.verify('HMAC', signer, mac, key), false);

  const secret = await subtle.generateKey({ name: 'AES-GCM', length: 128 }, false, ['encrypt', 'decrypt']);
  const algorithm = { name: 'AES-GCM', iv: crypto.getRandomValues(new Uint8Array(12)) };
  const sealed = new Uint8Array(await subtle.encrypt(algorithm, secret, key));
  assert.equal(hex(await subtle.decrypt(algorithm, secret, sealed)), hex(key));
  sealed[0] ^= 1;
  await assert.rejects(subtle.decrypt(algorithm, secret, sealed), { name: 'OperationError' });

  const zeros = Buffer.alloc(16);
  const late = crypto.createCipheriv('aes-128-gcm', zeros, zeros.subarray(4));
  late.update('a');
  assert.throws(() => late.setAAD(zeros), { code: 'ERR_CRYPTO_INVALID_STATE' });
  late.final();
  assert.equal(hex(late.getAuthTag()), '4057134504f2078a7cfaa386e4329965');
  const unpadded = crypto.createDecipheriv('aes-128-cbc', zeros, zeros);
  unpadded.update(zeros);
  assert.equal(unpadded.setAutoPadding(false).final().length, 16);
  assert.throws(() => crypto.createCipheriv('aes-128', zeros, zeros), { code: 'ERR_CRYPTO_UNKNOWN_CIPHER' });
  assert.throws(() => crypto.hash('sha1', 'a', { outputLength: 3 }), /Output length 3 is invalid for sha1/);
  const ended = crypto.createHash('sha1').end('a');
  ended.read();
  assert.throws(() => ended.update('b'), { code: 'ERR_CRYPTO_HASH_UPDATE_FAILED' });
  crypto.createDecipheriv('aes-128-gcm', zeros, zeros).setAuthTag(zeros.subarray(8));
  assert.equal((await require('node:events').once(process, 'warning'))[0].code, 'DEP0182');
  console.log('ok');
}
main();
