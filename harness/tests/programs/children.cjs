const assert = require('assert');
const { execFile, execFileSync, fork, spawn, spawnSync } = require('child_process');
const cluster = require('cluster');
const { once } = require('events');
const fs = require('fs');
const net = require('net');
const path = require('path');
const { text } = require('stream/consumers');

const NODE = process.execPath;
const evaluate = (code, options) => spawn(NODE, ['-e', code], options);
const evaluateSync = (code, options) => spawnSync(NODE, ['-e', code], { encoding: 'utf8', ...options });
const FOR_EVER = 'setInterval(() => {}, 1000); console.log()';

function commandLines(folder) {
  const print = (...args) => execFileSync(NODE, args, { encoding: 'utf8' });
  const pipe = (...args) => execFileSync(NODE, args, { encoding: 'utf8', input: 'console.log("piped")' });
  assert.strictEqual(print('--stack-size=900', '-p', '[process.execArgv.length, process.argv[1]].join()', '--', '-x'), '3,-x\n');
  assert.deepStrictEqual([print('-v'), pipe(), pipe('-')], [`${process.version}\n`, 'piped\n', 'piped\n']);
  assert.strictEqual(spawnSync(NODE, ['--no-such-option']).status, 9);
  assert.strictEqual(evaluateSync('console.log(process.argv0, process.cwd(), process.env)', { argv0: 'x', cwd: '/tmp', env: { A: '1' } }).stdout, "x /tmp { A: '1' }\n");

  fs.writeFileSync(`${folder}/tool`, '#!/usr/bin/env node\nconsole.log(process.argv[2])', { mode: 0o755 });
  assert.strictEqual(execFileSync('./tool', ['run'], { cwd: folder, env: { PATH: path.dirname(NODE) } }).toString(), 'run\n');
  fs.symlinkSync(NODE, `${folder}/link`);
  assert.strictEqual(execFileSync(`${folder}/link`, ['-p', '1']).toString(), '1\n');
  [NODE, '/bin/sh', '/usr/bin/env'].forEach((program) => fs.accessSync(program, fs.constants.X_OK));
  const errors = [['no-such-program'], [folder], [NODE, { cwd: `${folder}/missing` }]].map((call) => spawnSync(...call).error.code);
  assert.deepStrictEqual(errors, ['ENOENT', 'EACCES', 'ENOENT']);
}

function synchronousForms() {
  const echoed = evaluateSync('fs.writeSync(1, fs.readFileSync(0)); throw new Error("no")', { input: 'x'.repeat(300_000) });
  assert.deepStrictEqual([echoed.stdout.length, echoed.status, /Error: no/.test(echoed.stderr)], [300_000, 1, true]);
  const late = evaluateSync(FOR_EVER, { timeout: 100 });
  assert.deepStrictEqual([late.status, late.signal, late.error.code], [null, 'SIGTERM', 'ETIMEDOUT']);
  assert.strictEqual(evaluateSync(`console.log('too much'); ${FOR_EVER}`, { maxBuffer: 4 }).error.code, 'ENOBUFS');
  const kinds = evaluateSync('try { fs.openSync("/dev/stdin") } catch ({ code }) { console.log(code, fs.fstatSync(0).isSocket()) }');
  assert.strictEqual(kinds.stdout, 'ENXIO true\n');
}

async function pipes(folder) {
  // What a pipe has not taken is lost with the process.
  const hasty = evaluate('process.stdout.write(Buffer.alloc(1e6)); process.exit()', { stdio: ['ignore', 'pipe', 'pipe'] });
  const output = (hasty.stdout.pause(), hasty.stdout.on('readable', () => {}));
  await once(hasty, 'exit');
  assert((await text(output)).length < 1e6);

  const reader = evaluate('fs.createReadStream(null, { fd: 0 }).pipe(process.stdout)');
  setTimeout(() => reader.stdin.end('slow'), 100);
  assert.strictEqual(await text(reader.stdout), 'slow');

  const leaver = evaluate('child_process.spawn(process.execPath, ["-e", "setTimeout(console.log, 100, 1)"], { stdio: "inherit" }).unref()');
  assert.strictEqual(await text(leaver.stdout), '1\n');

  // A writer that is blocked hears of a reset, and is not ended by SIGPIPE.
  const flood = spawn('/usr/bin/yes', { stdio: ['ignore', 'pipe', 'ignore'] });
  await once(flood.stdout, 'readable');
  setTimeout(() => flood.stdout.destroy(), 300);
  assert.deepStrictEqual(await once(flood, 'exit'), [1, null]);

  const log = fs.openSync(`${folder}/log`, 'w');
  await once(evaluate('console.log("out"); console.error("err")', { stdio: ['ignore', log, log] }), 'close');
  fs.writeSync(log, 'parent');
  assert.strictEqual(fs.readFileSync(`${folder}/log`, 'utf8'), 'out\nerr\nparent');

  // Node holds this descriptor for its own loop, so it is open although the program never opened it.
  assert.strictEqual(fs.fstatSync(3).mode, 0o600);
  assert.strictEqual(evaluateSync('console.log(1)', { stdio: ['ignore', 'pipe', 'ignore', 3] }).stdout, '1\n');

  const [error] = await new Promise((done) => execFile('no-such-program', (...results) => done(results)));
  assert.strictEqual(error.code, 'ENOENT');
}

async function signals() {
  const polite = evaluate(`process.on('SIGTERM', () => process.exit(5)); ${FOR_EVER}`);
  await once(polite.stdout, 'data');
  polite.kill();
  assert.deepStrictEqual(await once(polite, 'exit'), [5, null]);
  assert.throws(() => process.kill(polite.pid, 0), { code: 'ESRCH' });

  const busy = evaluate('fs.writeSync(1, "x"); for (;;);');
  await once(busy.stdout, 'data');
  ['SIGSTOP', 'SIGCONT', 'SIGINT'].forEach((signal) => busy.kill(signal));
  assert.deepStrictEqual(await once(busy, 'exit'), [null, 'SIGINT']);

  // The pipe closes only once the grandchild has gone too.
  const leader = evaluate(`child_process.spawn(process.execPath, ['-e', '${FOR_EVER}'], { stdio: 'inherit' })`, { detached: true });
  await once(leader.stdout, 'data');
  process.kill(-leader.pid, 'SIGKILL');
  assert.deepStrictEqual(await once(leader, 'close'), [null, 'SIGKILL']);
}

async function ask(port) {
  return text(net.connect(port, '127.0.0.1'));
}

async function handles() {
  const child = fork(__filename, ['server'], { serialization: 'advanced' });
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  child.send(new Map([[1, 2n]]), server);
  await once(child, 'message');
  server.close();
  assert.strictEqual(await ask(port), '2');
  child.disconnect();
  assert.deepStrictEqual(await once(child, 'exit'), [0, null]);

  const workers = [cluster.fork(), cluster.fork()];
  const [[address]] = await Promise.all(workers.map((worker) => once(worker, 'listening')));
  assert.deepStrictEqual([await ask(address.port), await ask(address.port)].sort(), ['1', '2']);
  await new Promise((done) => cluster.disconnect(done));
}

async function testFiles(folder) {
  fs.writeFileSync(`${folder}/a.test.cjs`, "const { test } = require('node:test'); test('good', () => {}); test('bad', () => { throw 1 })");
  const events = await require('node:test').run({ files: [`${folder}/a.test.cjs`] }).toArray();
  const results = events.filter(({ type }) => /pass|fail/.test(type)).map(({ type, data }) => `${type} ${data.name}`);
  assert.deepStrictEqual(results, ['test:pass good', 'test:fail bad']);
}

async function main() {
  const folder = fs.mkdtempSync('/tmp/children-');
  for (const part of [commandLines, synchronousForms, pipes, signals, handles, testFiles]) await part(folder);
  fs.rmSync(folder, { recursive: true });
  console.log('ok');
}

if (cluster.isWorker) {
  net.createServer((socket) => socket.end(String(cluster.worker.id))).listen(0, '127.0.0.1');
} else if (process.argv[2] === 'server') {
  process.once('message', (map, server) => {
    server.on('connection', (socket) => socket.end(String(map.get(1)), () => server.close()));
    process.send('ready');
  });
} else {
  main();
}
