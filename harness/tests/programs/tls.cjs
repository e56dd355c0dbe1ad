'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const https = require('node:https');
const net = require('node:net');
const { text } = require('node:stream/consumers');
const tls = require('node:tls');

// A self-signed pair that was made for this test and protects nothing.
const [key, cert] = ['key', 'crt'].map((end) => fs.readFileSync(`${__dirname}/certificates/localhost.${end}`));

async function listen(server) {
  await once(server.listen(0), 'listening');
  return server.unref().address().port;
}

async function post(options, body) {
  const [response] = await once(https.request({ method: 'POST', ...options }).end(body), 'response');
  return text(response);
}

async function main() {
  const echo = async (request, response) => response.end(`${request.socket.getProtocol()} ${await text(request)}`);
  const port = await listen(https.createServer({ key, cert }, echo));
  const long = 'x'.repeat(100_000);
  assert.equal(await post({ port, ca: cert }, long), `TLSv1.3 ${long}`);
  assert.equal(await post({ port, ca: cert }, 'again'), 'TLSv1.3 again');
  assert.equal(await post({ port, rejectUnauthorized: false, maxVersion: 'TLSv1.2' }, 'old'), 'TLSv1.2 old');
  await assert.rejects(post({ port }), { code: 'DEPTH_ZERO_SELF_SIGNED_CERT' });
  await assert.rejects(post({ port, ca: cert, servername: 'other' }), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
  await assert.rejects(post({ port: await listen(http.createServer()) }), { code: 'EPROTO' });

  const SNICallback = (name, choose) => setImmediate(choose, null, tls.createSecureContext({ key, cert, ca: cert }));
  const mutual = tls.createServer({ SNICallback, ca: cert, requestCert: true, ALPNProtocols: ['b', 'a'] }, (socket) => {
    socket.end(`${socket.servername} ${socket.alpnProtocol} ${socket.getPeerCertificate().subject.O}`);
  });
  const options = { port: await listen(mutual), ca: cert, servername: 'localhost', ALPNProtocols: ['a', 'b'] };
  assert.equal(await text(tls.connect({ ...options, key, cert })), 'localhost b Test only');
  await assert.rejects(text(tls.connect(options)), { code: 'ERR_SSL_TLSV13_ALERT_CERTIFICATE_REQUIRED' });
  await assert.rejects(text(tls.connect({ ...options, maxVersion: 'TLSv1.2' })), { code: /ALERT_HANDSHAKE_FAILURE$/ });
  assert.throws(() => tls.createSecureContext({ secureProtocol: 'SSLv3_method' }), /SSLv3 methods disabled/);
  assert.throws(() => tls.setDefaultCACertificates(['no certificate']), { code: 'ERR_CRYPTO_OPERATION_FAILED' });

  // A name may repeat a field, and a comma in a host's name must not split it.
  const odd = fs.readFileSync(`${__dirname}/certificates/odd-names.crt`);
  const viewer = tls.connect({ port: await listen(tls.createServer({ key, cert: odd })), rejectUnauthorized: false });
  await once(viewer, 'secureConnect');
  const { subject, subjectaltname } = viewer.getPeerCertificate();
  assert.deepEqual([subject.OU, subjectaltname], [['One', 'Two'], 'DNS:"a\\u002c DNS:localhost"']);
  viewer.end();

  // TLS inside TLS, as through an HTTPS proxy.
  const inner = await listen(tls.createServer({ key, cert }, (socket) => socket.end(long)));
  const proxy = await listen(tls.createServer({ key, cert }, (socket) => socket.pipe(net.connect(inner)).pipe(socket)));
  assert.equal(await text(tls.connect({ socket: tls.connect({ port: proxy, ca: cert }), ca: cert })), long);

  const bare = new tls.TLSSocket(null, { ca: cert });
  const echoes = await listen(tls.createServer({ key, cert }, (socket) => socket.pipe(socket)));
  assert.equal(await text(bare.connect(echoes, () => bare.end('first write'))), 'first write');
  console.log('ok');
}
main();
