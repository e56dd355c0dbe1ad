// Each `pause` lets the workers end while this thread is busy.
'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const { setImmediate: immediate, setTimeout: sleep } = require('node:timers/promises');
const { Worker } = require('node:worker_threads');

const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);

async function orderOf(steps) {
  const seen = [];
  const note = (word) => seen.push(word);
  await steps(note, () => new Worker('', { eval: true }).on('exit', () => note('exit')));
  await sleep(1000);
  return seen.join(' ');
}

function portTo(listener) {
  const { port1, port2 } = new MessageChannel();
  port1.once('message', listener);
  return port2;
}

async function againstOlderPort(note, start) {
  const port = portTo(() => note('message'));
  await immediate();
  start();
  pause();
  port.postMessage(0);
}

async function main() {
  assert.equal(await orderOf(againstOlderPort), 'exit message');
  // A port that is made in a callback of the pool gets ahead of Node's own wake-up handle.
  await fs.promises.stat(__filename);
  assert.equal(await orderOf(againstOlderPort), 'message exit');

  const together = (note, start) => {
    for (const worker of [start(), start()]) worker.on('exit', () => process.nextTick(note, 'tick'));
    pause();
  };
  assert.equal(await orderOf(together), 'exit exit tick tick');

  const afterItsTurn = (note, start) => portTo(() => {
    start();
    pause();
    setImmediate(note, 'immediate');
  }).postMessage(0);
  assert.equal(await orderOf(afterItsTurn), 'exit immediate');

  const holder = new Worker(
    `const { parentPort, workerData } = require('node:worker_threads');
    require('node:fs').promises.open(workerData).then((file) => {
      globalThis.kept = file;
      parentPort.postMessage([file.fd, performance.timeOrigin, performance.now()]);
    });`,
    { eval: true, workerData: __filename },
  );
  const [[[fd, origin, now]]] = await Promise.all([once(holder, 'message'), once(holder, 'exit')]);
  assert.throws(() => fs.fstatSync(fd), { code: 'EBADF' });
  assert.ok(origin === performance.timeOrigin && now > 4000);

  const file = await fs.promises.open(__filename);
  const [unread, { port1, port2 }] = [file.fd, new MessageChannel()];
  port1.postMessage(file, [file]);
  port2.close();
  await sleep(10);
  assert.throws(() => fs.fstatSync(unread), { code: 'EBADF' });
  console.log('ok');
}
main();
