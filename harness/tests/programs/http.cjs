'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const net = require('node:net');
const { text } = require('node:stream/consumers');

const server = http.createServer(async (request, response) => {
  const body = await text(request);
  response.write(`${request.method} ${request.url} ${body}`);
  response.addTrailers(request.trailers);
  response.end();
});
server.on('upgrade', (request, socket, head) => socket.end(`${request.headers.upgrade} ${head}`));

const exchange = (bytes) => text(net.connect(server.address().port).end(bytes));

async function main() {
  await once(server.listen(0), 'listening');

  const request = http.request({ port: server.address().port, method: 'PUT', path: '/a?b' });
  request.write('one ');
  request.addTrailers({ 'x-sum': '7' });
  const [response] = await once(request.end('two'), 'response');
  assert.equal(await text(response), 'PUT /a?b one two');
  assert.deepEqual(response.rawTrailers, ['x-sum', '7']);

  assert.equal(await exchange('GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\nrest'), 'echo rest');
  assert.match(await exchange(`GET /${'a'.repeat(http.maxHeaderSize - 1)}`), /^HTTP\/1.1 431 /);

  // More than 31 headers are handed over in calls of their own, after which ticks run.
  const order = [];
  const note = (/** @type {http.IncomingMessage} */ { url, rawHeaders }) => {
    order.push(`${url} ${rawHeaders.length / 2}`);
    process.nextTick(() => order.push('tick'));
  };
  server.on('request', note);
  await exchange([30, 30, 31, 70].map((extra) => `GET /x HTTP/1.1\r\nHost: a\r\n${'A: b\r\n'.repeat(extra)}\r\n`).join(''));
  server.off('request', note);
  assert.deepEqual(order, ['/x 31', '/x 31', 'tick', 'tick', '/x 32', 'tick', '/x 71', 'tick']);

  const refused = once(server, 'clientError');
  const answer = exchange('Oops');
  const [error, socket] = await refused;
  assert.deepEqual([error.code, error.bytesParsed, `${error.rawPacket}`], ['HPE_INVALID_METHOD', 1, 'Oops']);
  socket.end('no');
  assert.equal(await answer, 'no');

  await once(server.close(), 'close');
  console.log('ok');
}
main();
