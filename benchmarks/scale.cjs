// Time and peak memory on large inputs, beside those on inputs a tenth the size. It needs GNU time.
//
//   cargo build --release --bins --example trace --example explore && node benchmarks/run.cjs scale [ROW...] [--percent 10]
'use strict';

const assert = require('node:assert');
const fs = require('node:fs');
const path = require('node:path');
const { COUNTER, bin, median, options, round, row, scratch, table, time, write } = require('./support.cjs');

const PATH = path.dirname(options.node) + path.delimiter + process.env.PATH;

/**
 * @typedef {object} Work
 * @property {string} title
 * @property {number} size The larger of the two.
 * @property {(size: number, folder: string) => (string | number)[]} prepare Writes the input, and returns the arguments.
 * @property {(size: number) => RegExp} prints What shows that the work was done.
 */

/** @type {(title: string, size: number, source: string, setUp?: (size: number, folder: string) => void) => Work} A program that counts to `size`. */
const counting = (title, size, source, setUp) => ({
  title: `\`run\`: ${title}`,
  size,
  prepare(size, folder) {
    setUp?.(size, folder);
    const frame = `const size = ${size};\nlet done = 0;\nprocess.on('exit', () => console.log(done));\n`;
    return ['run', write('main.cjs', frame + source, folder)];
  },
  prints: (size) => new RegExp(`^${size}\n$`),
});

/** @type {(choices: number) => string} Three chains of file calls, which print a digest of their order. Each call is about three choices. */
const chains = (choices) => `
  const fs = require('node:fs');
  let order = 0;
  const chain = (id) => new Promise((resolve) => {
    let left = ${Math.ceil(choices / 9)};
    (function next() {
      order = (order * 31 + id) % (1e9 + 7);
      if (left--) fs.stat('/tmp', next);
      else resolve();
    })();
  });
  const chains = Promise.all([chain(1), chain(2), chain(3)]).then(() => console.log('order', order));`;

/** @type {(command: string, flags: string[], prints: RegExp) => Work} A command on a saved run in which many calls are late. */
const onLongSchedule = (command, flags, prints) => ({
  title: `\`${[command, ...flags].join(' ')}\`: choices, over a tenth of them departures`,
  size: 1e5,
  prepare(size) {
    const project = path.join(scratch, `schedule-${size}`);
    const saved = path.join(project, 'saved/long.json');
    if (!fs.existsSync(saved)) {
      time(project, bin, ['explore', write('main.cjs', chains(size), project), '--runs=12', '--delay-budget=1h', '--out=saved']);
      const schedules = fs.readdirSync(path.dirname(saved)).map((name) => path.join(project, 'saved', name));
      const long = schedules.find((file) => {
        const { departures } = JSON.parse(fs.readFileSync(file, 'utf8'));
        return departures.length > size / 10 && departures.at(-1).step > size * 0.9;
      });
      assert(long, 'no run has enough departures');
      fs.renameSync(long, saved);
    }
    return [command, saved, ...flags];
  },
  prints: () => prints,
});

const LOST_UPDATE = `
  chains.then(async () => {
    const { readFile, writeFile } = fs.promises;
    const increment = async () => writeFile('count', String(Number(await readFile('count', 'utf8')) + 1));
    await writeFile('count', '0');
    await Promise.all([increment(), require('node:timers/promises').setTimeout(20).then(increment)]);
    require('node:assert').equal(await readFile('count', 'utf8'), '2');
  });`;

/** @type {(count: number, more?: string) => string} A file of tests, in each of which two file calls share a list. */
const testFile = (count, more = '') => `
  const assert = require('node:assert');
  const { stat } = require('node:fs/promises');
  const { test } = require('node:test');
  ${more}
  for (let n = 0; n < ${count}; n++) test('test ' + n, async () => {
    const seen = [];
    await Promise.all(['/tmp', '/'].map((name) => stat(name).then(() => seen.push(name))));
    assert.equal(seen.length, 2);
  });`;

/** @type {(title: string, size: number, testsEach: number, setUp: (size: number, folder: string) => void) => Work} */
const suite = (title, size, testsEach, setUp) => ({
  title: `\`test\`: ${title}`,
  size,
  prepare(size, folder) {
    write('package.json', JSON.stringify({ workspaces: ['packages/*'], scripts: { test: 'node --test' } }), folder);
    setUp(size, folder);
    return ['test'];
  },
  prints: (size) => new RegExp(`^${size * testsEach} passed, 0 failed$`, 'm'),
});

/** @type {(title: string, step: string) => Work} */
const inEveryOrder = (title, step) => ({
  title: `\`explore --exhaustive\`: ${title}, one after another`,
  size: 1e4,
  prepare(size, folder) {
    const source = `import { writeFile } from 'node:fs/promises';\nfor (let i = 0; i < ${size}; i++) await ${step};`;
    return ['explore', write('main.mjs', source, folder), '--exhaustive', '--runs=100'];
  },
  prints: () => /^PASS main.mjs: .*; complete/,
});

/** @type {Record<string, Work>} */
const WORK = {
  tests: suite('tests in one file', 3000, 1, (size, folder) => write('main.test.cjs', testFile(size), folder)),

  testFiles: suite('files of five tests', 500, 5, (size, folder) => {
    for (let n = 0; n < size; n++) write(`test/${n}.test.cjs`, testFile(5), folder);
  }),

  workspaces: suite('linked packages of a monorepo, with five tests each', 100, 5, (size, folder) => {
    fs.mkdirSync(path.join(folder, 'node_modules'));
    for (let n = 0; n < size; n++) {
      write(`packages/p${n}/index.js`, n > 0 ? `require('p${n >> 1}');` : '', folder);
      write(`packages/p${n}/main.test.cjs`, testFile(5, `require('p${n}');`), folder);
      fs.symlinkSync(`../packages/p${n}`, path.join(folder, `node_modules/p${n}`));
    }
  }),

  children: counting('Node children, one after another', 300, `
    (function next() {
      require('node:child_process').fork('child.cjs').on('message', () => done++).on('exit', () => done < size && next());
    })();`,
  (_, folder) => write('child.cjs', "process.send('hello', () => process.disconnect());", folder)),

  tables: {
    title: '`explore --with postgres`: tables in the schema, 100 runs',
    size: 300,
    prepare(size, folder) {
      fs.cpSync(path.join(__dirname, '../harness/tests/packages/node_modules'), path.join(folder, 'node_modules'), { recursive: true });
      const source = `import pg from 'pg';
        const pool = new pg.Pool();
        for (let n = 0; n < ${size}; n++) await pool.query('CREATE TABLE t' + n + ' (id serial PRIMARY KEY, n int)');
        await Promise.all([1, 2].map((n) => pool.query('INSERT INTO t0 (n) SELECT count(*) + $1 FROM t0', [n])));
        await pool.end();`;
      return ['explore', write('main.mjs', source, folder), '--with=postgres', '--runs=100'];
    },
    prints: () => /^PASS main.mjs: 100 runs/,
  },

  observed: {
    title: '`explore`: objects that two callbacks both change',
    size: 1e5,
    prepare(size, folder) {
      const source = `const rows = Array.from({ length: ${size} }, () => ({ last: null }));
        for (const name of ['/tmp', '/']) require('node:fs').stat(name, () => rows.forEach((row) => (row.last = name)));`;
      return ['explore', write('main.cjs', source, folder)];
    },
    prints: () => /^PASS main.cjs: .*both ways/,
  },

  everyFile: inEveryOrder('files written', "writeFile('/tmp/' + i, 'x')"),
  everyTimer: inEveryOrder('timers', 'new Promise((resolve) => setTimeout(resolve, 5))'),

  timers: counting('timers, all pending at once', 1e6, 'for (let i = 0; i < size; i++) setTimeout(() => done++, (i * 7919) % 10_000);'),

  connections: counting('connections, all open at once', 1e4, `
    const net = require('node:net');
    const sockets = [];
    const server = net.createServer((socket) => socket.pipe(socket)).listen(0, async () => {
      while (sockets.length < size) await new Promise((resolve) => sockets.push(net.connect(server.address().port, resolve)));
      for (const socket of sockets) socket.end('hello').on('data', () => done++);
      server.close();
    });`),

  files: counting('files written, listed, read and removed', 1e5, `
    const fs = require('node:fs/promises');
    (async () => {
      for (let i = 0; i < size; i++) await fs.writeFile('/tmp/' + i, 'x');
      for (const name of await fs.readdir('/tmp')) {
        done += (await fs.readFile('/tmp/' + name)).length;
        await fs.unlink('/tmp/' + name);
      }
    })();`),

  stream: counting('MiB streamed from a project file through a socket', 1024, `
    const net = require('node:net');
    const server = net.createServer((socket) => socket.on('data', (chunk) => (done += chunk.length / 2 ** 20)).on('end', () => server.close()));
    server.listen(0, () => require('node:fs').createReadStream('large').pipe(net.connect(server.address().port)));`,
  (size, folder) => fs.truncateSync(path.join(folder, write('large', '', folder)), size * 2 ** 20)),

  packages: {
    title: '`explore`: MB of `node_modules`, ten packages of it loaded',
    size: 500,
    prepare(size, folder) {
      const source = `module.exports = 1;\n${'// ten kB\n'.repeat(998)}`;
      for (let file = 0; file < size * 100; file++) write(`node_modules/p${Math.floor(file / 10)}/${file % 10 || 'index'}.js`, source, folder);
      return ['explore', write('main.cjs', `for (let i = 0; i < 10; i++) require('p' + i);\n${chains(20)}`, folder), '--runs=1000'];
    },
    prints: () => /^PASS main.cjs: 1000 runs/,
  },

  scenarios: {
    title: '`test --update`: scenarios, of 100 runs each',
    size: 1000,
    prepare(size, folder) {
      const scenario = (/** @type {number} */ n) => `runs = 100\nsource = "setTimeout(() => console.log(${n})); setImmediate(() => console.log('now'));"\n`;
      for (let n = 0; n < size; n++) write(`scenarios/${n}.toml`, scenario(n), folder);
      return ['test', '--update'];
    },
    prints: (size) => new RegExp(`^${size} passed, 0 failed`, 'm'),
  },

  replay: onLongSchedule('replay', [], /^order \d+\n$/),
  trace: onLongSchedule('replay', ['--trace'], /^order \d+\n$/),
  view: onLongSchedule('view', ['--runs=2', '--output=page.html'], /^Wrote/),

  shrink: {
    title: '`explore`: choices before a lost update, which is found, shrunk and explained',
    size: 1e5,
    prepare: (size, folder) => ['explore', write('main.cjs', chains(size) + LOST_UPDATE, folder)],
    prints: () => /^Two file operations race on .*count/m,
  },

  runs: {
    title: '`explore`: runs of a tiny program',
    size: 1e6,
    prepare: (size, folder) => ['explore', write('main.cjs', chains(9), folder), '--runs', size],
    prints: (size) => new RegExp(`^PASS main.cjs: ${size} runs`),
  },
};

/** @type {(work: Work, size: number) => { ms: number, cells: string[] }} The memory is that of the largest process. */
function measure({ prepare, prints }, size) {
  const folder = fs.mkdtempSync(path.join(scratch, 'work-'));
  const { ms, stdout, stderr } = time(folder, '/usr/bin/time', ['--format', '\n%M', bin, ...prepare(size, folder)], { PATH });
  assert(prints(size).test(stdout), `${stdout.slice(-1000)}${stderr.slice(-1000)}`);
  fs.rmSync(folder, { recursive: true });
  const kib = Number(stderr.slice(-20).trim().split('\n').at(-1));
  return { ms, cells: [size.toLocaleString('en'), `${round(ms / 1000)} s`, `${round(kib / 1024)} MiB`] };
}

/** The library's column is the two examples that do the same work as these commands. */
function entryPoints() {
  const repository = path.join(__dirname, '..');
  const installed = path.join(scratch, `node_modules/everyorder/${process.platform}-${process.arch}`);
  fs.cpSync(path.join(repository, 'npm/everyorder'), path.join(scratch, 'node_modules/everyorder'), { recursive: true });
  fs.mkdirSync(installed);
  fs.symlinkSync(bin, path.join(installed, 'everyorder'));
  table('Work', 'Command line', 'npm launcher', 'Rust library');
  for (const [title, example, args] of /** @type {const} */ ([
    ['`run --trace` of three lines', 'trace', ['run', path.join(repository, 'harness/examples/queues.cjs'), '--trace']],
    ['`explore` of the lost update', 'explore', ['explore', COUNTER]],
  ])) {
    const times = [
      median(scratch, bin, [...args], 11),
      median(scratch, options.node, ['node_modules/everyorder/bin/everyorder.cjs', ...args], 11),
      median(scratch, path.join(path.dirname(bin), 'examples', example), [], 11),
    ];
    row(title, ...times.map((ms) => `${round(ms)} ms`));
  }
}

/** @param {string[]} names The rows to measure, or none for all. */
function scale(names) {
  const known = [...Object.keys(WORK), 'entry'];
  assert(names.every((name) => known.includes(name)), `the rows are: ${known.join(', ')}`);
  const isWanted = (/** @type {string} */ name) => names.length === 0 || names.includes(name);
  const chosen = Object.keys(WORK).filter(isWanted).map((name) => WORK[name]);
  if (chosen.length > 0) table('Work', 'Size', 'Time', 'Memory', 'Size', 'Time', 'Memory', 'Growth');
  for (const work of chosen) {
    const [small, large] = [1000, 100].map((share) => measure(work, Math.ceil((work.size * Number(options.percent)) / share)));
    row(work.title, ...small.cells, ...large.cells, `${round(large.ms / small.ms)}x`);
  }
  if (isWanted('entry')) entryPoints();
}

module.exports = { scale };
