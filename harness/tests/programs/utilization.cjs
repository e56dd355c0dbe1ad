// The script reads no clock, so the loop starts at the very first moment.
'use strict';
const assert = require('node:assert/strict');

setTimeout(() => {
  const { idle, active } = performance.eventLoopUtilization();
  assert.ok(idle > 0 && active >= 0);
  console.log('ok');
}, 50);
