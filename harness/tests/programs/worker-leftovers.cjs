// What a worker has sent or shared outlives it, also once later workers have taken its memory.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { MessageChannel, SHARE_ENV, Worker, receiveMessageOnPort } = require('node:worker_threads');

const SENDER = `
  const cells = new Int32Array(new SharedArrayBuffer(8)).fill(7);
  require('node:worker_threads').workerData.postMessage([cells, new SharedArrayBuffer(0)]);
  process.env.FROM_WORKER = 'yes';`;

async function main() {
  const { port1, port2 } = new MessageChannel();
  const sender = new Worker(SENDER, { eval: true, env: SHARE_ENV, workerData: port2, transferList: [port2] });
  await once(sender, 'exit');
  await new Worker('new (require("node:worker_threads").Worker)("", { eval: true })', { eval: true, env: SHARE_ENV }).terminate();
  await once(new Worker('Buffer.alloc(1e6, 1)', { eval: true }), 'exit');

  const [cells, empty] = receiveMessageOnPort(port1).message;
  assert.deepEqual([...cells, empty.byteLength], [7, 7, 0]);
  assert.equal(process.env.FROM_WORKER, 'yes');
  delete process.env.FROM_WORKER;
  assert.deepEqual(sender.performance.eventLoopUtilization(), { idle: 0, active: 0, utilization: 0 });
  console.log('ok');
}
main();
