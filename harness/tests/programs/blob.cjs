'use strict';
const assert = require('node:assert/strict');
const { resolveObjectURL } = require('node:buffer');
const fs = require('node:fs');
const { tmpdir } = require('node:os');

async function main() {
  const zipped = new Blob(['ab', Buffer.from('cd')]).stream().pipeThrough(new CompressionStream('gzip'));
  const moved = structuredClone(zipped, { transfer: [zipped] });
  const chunks = await Array.fromAsync(moved.pipeThrough(new DecompressionStream('gzip')));
  assert.equal(Buffer.concat(chunks).toString(), 'abcd');

  let microtasks = 0;
  const reading = new Blob([new Blob(['a', 'b']), new Blob([]), 'c']).arrayBuffer().then(() => microtasks);
  while (++microtasks < 20) await Promise.resolve();
  assert.equal(await reading, 7);

  const url = URL.createObjectURL(new Blob(['kept']));
  assert.equal(await resolveObjectURL(url).text(), 'kept');
  URL.revokeObjectURL(url);
  assert.equal(resolveObjectURL(url), undefined);

  const folder = fs.mkdtempSync(`${tmpdir()}/blob-`);
  fs.writeFileSync(`${folder}/long`, `${'x'.repeat(70_000)}yz`);
  const file = await fs.openAsBlob(`${folder}/long`);
  assert.equal((await new Blob([file.slice(1), '!']).text()).slice(69_998), 'xyz!');
  fs.appendFileSync(`${folder}/long`, '.');
  await assert.rejects(file.text(), { name: 'NotReadableError' });
  fs.rmSync(folder, { recursive: true });
  console.log('ok');
}
main();
