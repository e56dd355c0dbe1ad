'use strict';
const assert = require('node:assert/strict');
const { BlockList } = require('node:net');

const list = new BlockList();
list.addRange('::1', 'ffff::', 'ipv6');
assert.deepEqual([list.check('1.1.1.1'), list.check('::ffff:1.1.1.1', 'ipv6')], [false, true]);
list.addSubnet('::ffff:0:0', 96, 'ipv6');
assert.equal(structuredClone(list).check('1.1.1.1'), true);
console.log('ok');
