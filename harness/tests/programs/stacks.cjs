'use strict';
const assert = require('node:assert/strict');
/** @param {any} error The names of its own frames. */
const callers = (error) => [...error.stack.matchAll(/^ {4}at (.*) \((?!node:)/gm)].map((match) => match[1]);

async function fail() {
  await Promise.resolve();
  throw new Error('late');
}
async function* produce() {
  yield await fail();
}
async function consume() {
  for await (const item of produce()) assert.fail(item);
}
async function gather() {
  await Promise.all([1, consume().finally(() => {})]);
}

gather().catch(async (error) => {
  assert.deepEqual(callers(error), ['fail', 'async produce', 'async consume', 'async Promise.all', 'async gather']);
  assert.match(error.stack, /async Promise\.all \(index 1\)/);

  // With two waiters, neither is the caller.
  const shared = fail();
  shared.catch(() => {});
  await assert.rejects(shared, (thrown) => callers(thrown).join() === 'fail');
  console.log('ok');
});
