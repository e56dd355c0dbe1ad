//! Programs that each turn on one detail of libuv or Linux, with all of their orders, the ordinary one first.

pub const PRELUDE: &str = "const fs = require('fs'), net = require('net'), dgram = require('dgram'), seen = [];
const say = (word) => () => void seen.push(word), ignore = () => {};
const sayError = (error) => seen.push(error.syscall, error.code), read = (path) => fs.readFileSync(path, 'utf8');
const listen = (onSocket, then) => { const server = net.createServer(onSocket);
  server.listen(0, '127.0.0.1', () => then(server, () => net.connect(server.address().port, '127.0.0.1'))); };
process.on('exit', () => console.log(seen.join(' ')));
";

pub const PROGRAMS: &[(&str, &str, &[&str])] = &[
    (
        "a shutdown that is asked for in a poll waits for the rest of its batch",
        "const clients = []; let accepted = 0;
        const server = net.createServer((socket) => {
          socket.once('data', () => { seen.push('data'); socket.end(() => { seen.push('finish'); socket.destroy(); }); });
          if (++accepted === 2) clients.forEach((client) => client.write('x'));
        }).listen('door', () => clients.push(...[1, 2].map(() => net.connect('door').resume()))).unref();",
        &["data data finish finish"],
    ),
    (
        "a poll waits even if the pending queue has just been run",
        "const server = net.createServer({ pauseOnConnect: true }, (socket) => setImmediate(() => {
          client.end(() => {
            fs.stat('.', () => { seen.push('stat'); socket.destroy(); });
            setImmediate(say('unreferenced')).unref();
          });
        })).listen('door').unref(), client = net.connect('door');",
        &["stat unreferenced"],
    ),
    (
        "a client is connected no later than in the poll that accepts it",
        "listen(function (socket) { seen.push('accept'); setImmediate(say('check')); socket.destroy(); this.close(); },
          (server, connect) => connect().on('connect', say('connect')));",
        &["accept connect check", "connect accept check"],
    ),
    (
        "a reset before the poll makes a connection fail",
        "listen(ignore, (server, connect) => { connect().on('error', sayError); process.nextTick(() => server.close()); });",
        &["connect ECONNRESET", "read ECONNRESET"],
    ),
    (
        "a Unix socket's failure to connect comes before the poll",
        "net.connect('missing').on('error', sayError); fs.stat('.', say('stat'));",
        &["connect ENOENT stat"],
    ),
    (
        "nothing is late on a Unix socket",
        "const server = net.createServer((socket) => { socket.end('x'); setImmediate(() => setImmediate(say('check'))); })
          .listen('door').unref();
        net.connect('door').on('data', say('data'));",
        &["data check"],
    ),
    (
        "a datagram that a socket sends to itself is read in the same poll",
        "const socket = dgram.createSocket('udp4', () => {
          if (seen.push('datagram') > 1) return socket.close();
          setImmediate(say('check'));
          socket.send('x');
        }).bind(0, '127.0.0.1', () => socket.connect(socket.address().port, '127.0.0.1', () => socket.send('x')));",
        &["datagram datagram check", "datagram check datagram"],
    ),
    (
        "signals come last in a poll, in the order in which they were sent",
        "process.on('SIGINT', say('int')).on('SIGUSR2', say('usr2'));
        const { port1, port2 } = new MessageChannel();
        port1.once('message', say('message'));
        port2.postMessage(1);
        for (const signal of ['SIGUSR2', 'SIGINT', 'SIGUSR2']) process.kill(process.pid, signal);",
        &["message usr2 int usr2"],
    ),
    (
        "a watcher can hear of a job's effect a turn before its callback",
        "const watcher = fs.watch('.', () => { seen.push('event'); setImmediate(say('check')); watcher.close(); });
        fs.mkdir('folder', say('done'));",
        &["event done check", "done event check", "event check done"],
    ),
    (
        "a job that a call cannot notice makes way for one that it can",
        "fs.mkdirSync('folder'); fs.writeFileSync('folder/file', '');
        fs.unlink('folder/file', ignore); fs.rmdir('folder', ignore);
        seen.push(fs.existsSync('folder'));",
        &["true", "false"],
    ),
    (
        "a write takes its bytes from the buffer when it takes effect",
        "const buffer = Buffer.from('a');
        fs.write(fs.openSync('file', 'w'), buffer, () => seen.push(read('file')));
        fs.existsSync('elsewhere');
        buffer.write('b');",
        &["b", "a"],
    ),
    (
        "a copy empties its target before it fills it",
        "fs.writeFileSync('source', 'new'); fs.writeFileSync('target', 'old');
        fs.copyFile('source', 'target', ignore);
        seen.push(`[${read('target')}]`);",
        &["[old]", "[]", "[new]"],
    ),
    (
        "a copy takes the size of its source first, and its bytes later",
        "fs.writeFileSync('source', 'a');
        const fd = fs.openSync('source', 'r+');
        fs.copyFile('source', 'target', () => seen.push(read('target')));
        fs.writeSync(fd, 'bb');",
        &["bb", "b", "a"],
    ),
];
