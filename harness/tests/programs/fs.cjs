'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');

const folder = fs.mkdtempSync(`${os.tmpdir()}/fs-`);
process.chdir(folder);

assert.equal(fs.mkdirSync('a/b/c', { recursive: true }), 'a');
fs.writeFileSync('a/b/file', 'hello');
fs.symlinkSync('b/file', 'a/link');
fs.utimesSync('a/link', 1, 2.5);
assert.equal(fs.statSync('a/b/file').mtimeMs, 2500);
assert.equal(fs.statSync('a/link', { bigint: true }).size, 5n);
assert.equal(fs.statSync('a/b/file/x', { throwIfNoEntry: false }), undefined);
assert.throws(() => fs.renameSync('x', 'y'), {
  message: "ENOENT: no such file or directory, rename 'x' -> 'y'",
  errno: -2,
  path: 'x',
  dest: 'y',
});
assert.throws(() => fs.writeSync(999, 'x'), { code: 'EBADF', syscall: 'write' });
assert.throws(() => fs.closeSync(-1), { code: 'ERR_OUT_OF_RANGE' });
assert.throws(() => fs.mkdirSync('a/b/file/x', { recursive: true }), { code: 'ENOTDIR' });

fs.cpSync('a', 'copy', { recursive: true });
assert.deepEqual(fs.readdirSync('copy', { recursive: true }).sort(), ['b', 'b/c', 'b/file', 'link']);
assert.equal(fs.readlinkSync('copy/link'), `${fs.realpathSync('.')}/a/b/file`);

assert.throws(() => fs.writeFileSync('/dev/null', 'x', { flush: true }), { code: 'EINVAL', syscall: 'fsync' });
fs.writeFileSync('empty', '');
fs.utimesSync('empty', 1, 1.123456789);
fs.copyFileSync('empty', 'twin');
assert.equal(fs.statSync('twin', { bigint: true }).mtimeNs, 1123456789n);
assert.throws(() => fs.copyFileSync('a', 'twin'), { code: 'EISDIR', syscall: 'copyfile', dest: 'twin' });
assert.equal(fs.existsSync('twin'), false);

fs.symlinkSync('nowhere', 'copy/dangling');
assert.throws(() => fs.mkdirSync('copy/dangling/x', { recursive: true }), { code: 'ENOENT' });
assert.throws(() => fs.cpSync('copy/dangling', 'twin'), { code: 'ENOENT', syscall: 'lstat' });
fs.cpSync('copy', 'twin', { recursive: true, dereference: true });
assert.ok(fs.lstatSync('twin/link').isSymbolicLink());
assert.throws(() => fs.cpSync('copy', 'twin', { recursive: true }), { errno: 17, message: "EEXIST, File exists 'twin'" });
assert.throws(() => fs.rmSync('twin/.', { recursive: true }), { code: '', errno: -4094 });
assert.deepEqual(fs.readdirSync('twin'), []);

/** The names in the events of a new folder, up to the check phase after the first. `change` starts them. */
async function watched(change, onEvent = (/** @type {string} */ _name) => {}) {
  process.chdir(fs.mkdtempSync(`${folder}/watched-`));
  fs.writeFileSync('a', '');
  fs.writeFileSync('b', '');
  const closed = fs.watch('.');
  fs.mkdirSync('too early');
  closed.close();
  const names = [];
  const watcher = fs.watch('.', (_kind, name) => onEvent(names[names.push(name) - 1]));
  change();
  await once(watcher, 'change');
  await new Promise(setImmediate);
  watcher.close();
  process.chdir(folder);
  return names;
}

async function main() {
  const append = (/** @type {string} */ name) => fs.appendFileSync(name, 'x');
  assert.equal((await watched(() => Array.from({ length: 200 }, (_, name) => fs.mkdirSync(`${name}`)))).length, 200);
  assert.deepEqual(await watched(() => ['a', 'b'].map(append), (name) => name === 'a' && append('b')), ['a', 'b', 'b']);
  assert.deepEqual(await watched(() => fs.chownSync('a', process.getuid(), -1)), ['a']);

  const handle = await fs.promises.open('a/link', 'r+');
  await handle.writev([Buffer.from('J'), Buffer.from('E')]);
  const buffers = [Buffer.alloc(2), Buffer.alloc(2)];
  assert.equal((await handle.readv(buffers)).bytesRead, 3);
  assert.equal(buffers.join(), 'll,o\0');
  await handle.close();
  assert.equal(await fs.promises.readFile('a/b/file', 'utf8'), 'JEllo');

  const entries = await Array.fromAsync(await fs.promises.opendir('a', { bufferSize: 1 }));
  assert.deepEqual(entries.map((entry) => `${entry.name} ${entry.isDirectory()}`).sort(), ['b true', 'link false']);

  const events = [];
  const watcher = fs.watch('a', (kind, name) => events.push(`${kind} ${name}`));
  fs.writeFileSync('a/new', '1');
  fs.appendFileSync('a/new', '2');
  fs.renameSync('a/new', 'a/newer');
  await once(watcher, 'change');
  await fs.promises.unlink('a/newer');
  await new Promise(setImmediate);
  watcher.close();
  assert.deepEqual(events, ['rename new', 'change new', 'rename new', 'rename newer', 'rename newer']);

  const poller = fs.watchFile('late', { interval: 10 }, () => {});
  assert.equal((await once(poller, 'change'))[0].ino, 0);
  fs.writeFileSync('late', '');
  assert.ok((await once(poller, 'change'))[0].isFile());
  fs.unwatchFile('late');
  fs.rmSync('late/below-a-file', { recursive: true, force: true });

  fs.rmSync(folder, { recursive: true });
  assert.equal(fs.existsSync(folder), false);
  fs.write(1, 'ok\n', assert.ifError);
}
main();
