'use strict';
const assert = require('node:assert/strict');
const { Worker, isMainThread } = require('node:worker_threads');

if (isMainThread) {
  new Worker(__filename).on('exit', (code) => {
    assert.equal(code, 0);
    console.log('ok');
  });
} else {
  // A worker's stack has other memory beside it, so cloning must stop at its end however much is left.
  /** @type {unknown[]} */
  let nested = [];
  for (let depth = 0; depth < 20_000; depth++) nested = [nested];
  let [failures, tries] = [0, 0];
  const descend = () => {
    try {
      descend();
    } catch (error) {
      if (tries++ < 100) throw error;
      try {
        structuredClone(nested);
      } catch (thrown) {
        if (thrown instanceof RangeError) failures++;
      }
    }
  };
  descend();
  assert.equal(failures, 1);
}
