'use strict';
const assert = require('node:assert/strict');
const dgram = require('node:dgram');
const { Resolver, lookup } = require('node:dns/promises');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');

const blocked = new net.BlockList();
blocked.addSubnet('10.1.0.0', 16);
assert.deepEqual(blocked.rules, ['Subnet: IPv4 10.1.0.0/16']);
assert.deepEqual([blocked.check('10.1.2.3'), blocked.check('10.2.0.0')], [true, false]);
assert.equal(structuredClone(blocked).check(structuredClone(new net.SocketAddress({ address: '10.1.0.1' }))), true);

async function unixSocketsAreFiles() {
  const folder = fs.mkdtempSync(`${os.tmpdir()}/sockets-`);
  const server = net.createServer((socket) => socket.end());
  await once(server.listen(`${folder}/door`), 'listening');
  assert.ok(fs.statSync(`${folder}/door`).isSocket());
  await assert.rejects(once(net.createServer().listen(`${folder}/door`), 'listening'), { code: 'EADDRINUSE' });
  await once(net.connect(`${folder}/./door`).resume(), 'close');
  await once(server.close(), 'close');
  await assert.rejects(once(net.connect(`${folder}/door`), 'connect'), { code: 'ENOENT' });
  fs.rmdirSync(folder);
}

const failure = async (/** @type {import('node:events')} */ emitter) => (await once(emitter, 'error'))[0].code;

async function unixSocketsHaveTheirOwnLimits() {
  const path = `\0everyorder-${process.pid}`;
  const server = net.createServer({ pauseOnConnect: true }, (socket) => socket.unref()).listen({ path, backlog: 1 });
  const [client, second] = [net.connect(path), net.connect(path)];
  const [[socket], code] = await Promise.all([once(server, 'connection'), failure(net.connect(path))]);
  assert.equal(code, 'EAGAIN');
  second.destroy();
  socket.write(Buffer.alloc(1_000_000));
  assert.ok(socket._handle.writeQueueSize > 0);
  await once(socket.destroy(), 'close');
  client.write('x');
  assert.equal(await failure(client), 'EPIPE');
  assert.equal(await failure(net.connect('long'.repeat(30))), 'EINVAL');
  server.close();
}

async function addressesAreChecked() {
  const server = net.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const target = { host: '127.0.0.1', port: server.address().port };
  assert.equal(await failure(net.connect({ ...target, localAddress: '127.0.0.1', localPort: target.port })), 'EADDRINUSE');
  assert.equal(await failure(net.connect({ ...target, localAddress: '::1' })), 'EINVAL');
  server.close();

  const socket = dgram.createSocket('udp4');
  assert.equal(await failure(socket.bind(0, '::1')), 'EINVAL');
  await new Promise((resolve) => socket.connect(target.port, '0.0.0.0', resolve));
  assert.deepEqual([socket.address().address, socket.remoteAddress().address], ['127.0.0.1', '127.0.0.1']);
  socket.disconnect();
  assert.deepEqual(socket.address(), { address: '0.0.0.0', family: 'IPv4', port: 0 });
  socket.close();

  for (const name of ['127.1', '0x7f000001', '0177.0.1']) assert.equal((await lookup(name)).address, '127.0.0.1');
  assert.equal((await lookup('127.1', { family: 6, hints: 8 })).address, '::ffff:127.0.0.1');
}

/** A reply to `query` that gives its name the address 192.0.2.7 for a minute. */
function answer(query) {
  const questionEnd = query.indexOf(0, 12) + 5;
  const header = Buffer.from([query[0], query[1], 0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0]);
  const record = Buffer.from([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 192, 0, 2, 7]);
  return Buffer.concat([header, query.subarray(12, questionEnd), record]);
}

async function aResolverAsksTheProgramsOwnServer() {
  const server = dgram.createSocket('udp4', (query, { port }) => server.send(answer(query), port, '127.0.0.1'));
  await once(server.bind(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const resolver = new Resolver({ tries: 1 });
  resolver.setServers([`127.0.0.1:${port}`]);
  const records = resolver.resolve4('a.test', { ttl: true });
  assert.throws(() => resolver.setServers(['127.0.0.1']), { message: /"There are pending queries\." .*127\.0\.0\.1/ });
  assert.deepEqual(await records, [{ address: '192.0.2.7', ttl: 60 }]);
  await once(server.close(), 'close');
  await assert.rejects(resolver.resolve4('b.test'), { code: 'ECONNREFUSED' });

  const client = dgram.createSocket('udp4');
  client.connect(port, '127.0.0.1', () => client.send('anyone?'));
  assert.equal((await once(client, 'error'))[0].code, 'ECONNREFUSED');
  client.close();
}

unixSocketsAreFiles()
  .then(unixSocketsHaveTheirOwnLimits)
  .then(addressesAreChecked)
  .then(aResolverAsksTheProgramsOwnServer)
  .then(() => console.log('ok'));
