// Rare cases of sockets, lookups, ports, workers and files, each as Node has it on Linux.
'use strict';
const assert = require('node:assert/strict');
const { createHook, executionAsyncId } = require('node:async_hooks');
const dgram = require('node:dgram');
const dns = require('node:dns');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');
const { Worker } = require('node:worker_threads');

async function serve() {
  const server = net.createServer((socket) => socket.resume());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

async function aLookupTakesTheAsciiFormOfAName() {
  assert.equal((await dns.promises.lookup('１２７.０.０.１')).address, '127.0.0.1');
  for (const name of ['a.'.repeat(128), 'xn--a.test']) {
    const order = [];
    dns.lookup(name, (error) => order.push(error.code));
    await new Promise(process.nextTick);
    assert.deepEqual(order, ['EINVAL']);
  }
}

async function twoAddressesHaveOneConnection() {
  const [server, spare] = [await serve(), await serve()];
  const options = { host: '127.0.0.1', port: server.address().port, localPort: spare.address().port };
  await once(spare.close(), 'close');
  const client = net.connect(options);
  await once(client, 'connect');
  await assert.rejects(once(net.connect(options), 'connect'), { code: 'EADDRNOTAVAIL' });
  assert.equal(client.setTypeOfService(0x13).getTypeOfService(), 0x10);
  client.end();
  await once(server.close(), 'close');
}

async function aStreamTriggersItsRequests() {
  const [types, made] = [new Map([[0, 'nothing']]), new Set()];
  const init = (id, type, trigger) => {
    types.set(id, type);
    made.add(`${type} by ${types.get(trigger)}`).add(`${type} in ${types.get(executionAsyncId())}`);
  };
  const hook = createHook({ init }).enable();
  const server = await serve();
  const client = net.connect(server.address().port, '127.0.0.1');
  await Promise.all([once(client, 'connect'), once(server, 'connection')]);
  client.end(Buffer.alloc(20_000_000));
  await once(server.close(), 'close');
  hook.disable();
  const expected = ['TCPWRAP by TCPSERVERWRAP', 'TCPWRAP in nothing', 'WRITEWRAP by TCPWRAP', 'SHUTDOWNWRAP by TCPWRAP'];
  assert.deepEqual(expected.filter((line) => !made.has(line)), []);
}

async function ipv6HasItsOwnLimits() {
  const mapped = '::ffff:127.0.0.1';
  await assert.rejects(once(net.createServer().listen({ port: 0, host: mapped, ipv6Only: true }), 'listening'), { code: 'EINVAL' });
  const send = async (ipv6Only, from, to, size) => {
    const socket = dgram.createSocket({ type: 'udp6', ipv6Only });
    await once(socket.bind(0, from), 'listening');
    const error = await new Promise((resolve) => socket.send(Buffer.alloc(size), socket.address().port, to, resolve));
    socket.close();
    return error?.code;
  };
  assert.equal(await send(false, '::1', '::1', 65_527), undefined);
  assert.equal(await send(false, '::1', '::1', 65_528), 'EMSGSIZE');
  assert.equal(await send(false, '::', mapped, 65_507), undefined);
  assert.equal(await send(false, '::', mapped, 65_508), 'EMSGSIZE');
  assert.equal(await send(true, '::', mapped, 1), 'ENETUNREACH');
  assert.equal(await send(false, '::1', mapped, 1), 'ENETUNREACH');
}

async function aBadMessageEndsThePortsBatch() {
  const [{ port1, port2 }, order, bad] = [new MessageChannel(), [], new Blob([])];
  const clone = Object.getOwnPropertySymbols(Blob.prototype).find((key) => key.description.includes('messaging_clone'));
  bad[clone] = () => ({ data: {}, deserializeInfo: 'net:missing' });
  port2.on('messageerror', () => setImmediate(() => order.push('immediate')));
  port1.postMessage(bad);
  port1.postMessage('next');
  order.push(await new Promise((resolve) => port2.once('message', resolve)));
  assert.deepEqual(order, ['immediate', 'next']);
  port1.close();
}

async function aWorkerReportsV8sLimits() {
  const source = "const threads = require('node:worker_threads'); threads.parentPort.postMessage(threads.resourceLimits)";
  const [limits] = await once(new Worker(source, { eval: true }), 'message');
  assert.equal(limits.maxYoungGenerationSizeMb, 192);
}

async function filesTellAndKeepWhatLinuxDoes() {
  const folder = fs.mkdtempSync(`${os.tmpdir()}/edges-`);
  const [moved, replaced, events] = [`${folder}/moved`, `${folder}/replaced`, []];
  const watchers = [moved, replaced].map((path) => {
    fs.writeFileSync(path, '');
    return fs.watch(path, (event, name) => events.push(`${event} ${name}`));
  });
  fs.renameSync(moved, replaced);
  await once(watchers[0], 'change');
  await new Promise(setImmediate);
  watchers.forEach((watcher) => watcher.close());
  assert.deepEqual(events, ['change replaced', 'rename moved', 'rename replaced', 'rename replaced']);

  fs.chmodSync(replaced, 0o6755);
  fs.chownSync(replaced, -1, -1);
  fs.chmodSync(folder, 0o2700);
  fs.mkdirSync(`${folder}/inner`, 0o700);
  assert.deepEqual([replaced, `${folder}/inner`].map((path) => fs.statSync(path).mode & 0o7777), [0o755, 0o2700]);
  fs.rmSync(folder, { recursive: true });
}

aLookupTakesTheAsciiFormOfAName()
  .then(twoAddressesHaveOneConnection)
  .then(aStreamTriggersItsRequests)
  .then(ipv6HasItsOwnLimits)
  .then(aBadMessageEndsThePortsBatch)
  .then(aWorkerReportsV8sLimits)
  .then(filesTellAndKeepWhatLinuxDoes)
  .then(() => console.log('ok'));
