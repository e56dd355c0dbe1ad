//! `spawnSync` and its like. The thread feeds and drains the child's pipes itself, while its loop stands still.

use everyorder_engine::{Call, Js, Null, Result, Value};
use everyorder_kernel::disk::Fd;
use everyorder_kernel::signal::{SIGKILL, SIGTERM};
use everyorder_kernel::{Errno, ExitStatus, ProcessId, Stdio, Time};

use super::{Command, ending, inherited, is_pipe};
use crate::runtime::{descriptors, disk, natives, signals, world};

const READ_SIZE: usize = 64 << 10;

/// The parent's end of one of the child's descriptors.
struct Pipe {
    fd: Fd,
    /// What is left to send, until the pipe has been shut down.
    input: Option<(Vec<u8>, usize)>,
    output: Option<Vec<u8>>,
    is_reading: bool,
}

struct Waiter {
    js: Js,
    pipes: Vec<Option<Pipe>>,
    deadline: Time,
    room: f64,
    kill_signal: i32,
    /// Why the child was killed.
    error: Option<Errno>,
    pipe_error: Option<Errno>,
}

pub fn create(js: Js) -> Result<Value> {
    js.functions(&[("spawn", spawn)])
}

fn spawn(call: &Call) -> Result<Value> {
    let (js, options, thread) = (call.js, call.arg(0), world::thread(call.js));
    let timeout = options.get("timeout")?.as_f64().filter(|&timeout| timeout > 0.0);
    let mut waiter = Waiter {
        js,
        pipes: Vec::new(),
        deadline: timeout.map_or(Time::NEVER, |timeout| world::kernel(js).now() + Time::from(timeout)),
        room: options.get("maxBuffer")?.as_f64().filter(|&room| room > 0.0).unwrap_or(f64::INFINITY),
        kill_signal: options.get("killSignal")?.as_i32().unwrap_or(SIGTERM),
        error: None,
        pipe_error: None,
    };
    let (command, mut stdio, mut far_ends) = (Command::read(options)?, Vec::new(), Vec::new());
    for entry in options.get("stdio")?.to_vec()? {
        if !is_pipe(&entry)? {
            stdio.push(Ok(inherited(&entry)?));
            waiter.pipes.push(None);
            continue;
        }
        let input =
            Some(entry.get("input")?).filter(Value::is_view).map(|input| input.to_bytes()).transpose()?;
        let (is_fed, is_reading) = (entry.get("readable")?.is_true(), entry.get("writable")?.is_true());
        let ends = world::kernel(js).add_socket_pair(thread);
        stdio.push(ends.map(|[_, far]| Stdio::Inherit(far)));
        far_ends.extend(ends.map(|[_, far]| far));
        waiter.pipes.push(ends.ok().map(|[fd, _]| Pipe {
            fd,
            input: is_fed.then(|| (input.unwrap_or_default(), 0)),
            output: is_reading.then(Vec::new),
            is_reading,
        }));
    }
    let stdio: std::result::Result<Vec<_>, _> = stdio.into_iter().collect();
    let child = stdio.and_then(|stdio| command.start(js, &stdio));
    far_ends.into_iter().for_each(|fd| waiter.close(fd));
    let status = child.map(|child| waiter.wait(child));
    waiter.close_pipes();

    let result = js.object();
    if let Some(errno) = status.err().or(waiter.error).or(waiter.pipe_error) {
        result.set("error", -errno.0)?;
    }
    let or_null = |value: Option<Value>| value.unwrap_or_else(|| js.value(Null));
    let (code, signal) = status.ok().map(ending).unzip();
    let output = waiter.pipes.iter().map(|pipe| {
        let bytes = pipe.as_ref().and_then(|pipe| pipe.output.as_ref());
        bytes.map(|bytes| natives::new_buffer(js, bytes)).transpose().map(or_null)
    });
    let output = js.array(output.collect::<Result<Vec<_>>>()?);
    result
        .with("status", or_null(code.filter(|_| signal == Some(None)).map(|code| js.value(i32::from(code)))))?
        .with("signal", or_null(signal.flatten().map(|name| js.string(name))))?
        .with("output", or_null(status.is_ok().then_some(output)))?
        .with("pid", child.map_or(0, ProcessId::pid))
}

impl Waiter {
    fn close(&self, fd: Fd) {
        world::kernel(self.js).close_descriptor(world::thread(self.js), fd).expect("it is this call's own");
    }

    fn close_pipes(&mut self) {
        for place in 0..self.pipes.len() {
            let Some(pipe) = self.pipes[place].as_mut().filter(|pipe| pipe.fd >= 0) else { continue };
            (pipe.input, pipe.is_reading) = (None, false);
            let fd = std::mem::replace(&mut pipe.fd, -1);
            self.close(fd);
        }
    }

    /// Until the child has ended, and all who share its pipes have closed them.
    fn wait(&mut self, child: ProcessId) -> ExitStatus {
        let (js, thread, mut status) = (self.js, world::thread(self.js), None);
        // The pool goes on while the loop stands still, and is done long before a process has started.
        world::kernel(js).finish_all_jobs(thread);
        disk::flush_output(js);
        // A child that does not read its input may have ended before that is sent.
        let has_input = |pipe: &&Pipe| pipe.input.as_ref().is_some_and(|(bytes, _)| !bytes.is_empty());
        if let Some(pipe) = self.pipes.iter().flatten().find(has_input) {
            descriptors::before_write(world::of(js), thread, pipe.fd);
        }
        loop {
            self.transfer();
            let is_late = world::kernel(js).now() >= self.deadline;
            if let Some(errno) =
                (self.room < 0.0).then_some(Errno::ENOBUFS).or(is_late.then_some(Errno::ETIMEDOUT))
                && self.error.is_none()
            {
                (self.error, self.deadline) = (Some(errno), Time::NEVER);
                let kill = |signal| signals::send(world::of(js), thread, child.pid(), signal);
                if status.is_none() && kill(self.kill_signal).is_err() {
                    kill(SIGKILL).expect("it has not been reaped");
                }
                self.close_pipes();
            }
            let mut kernel = world::kernel(js);
            status = status.or_else(|| kernel.wait_for_child(thread, child));
            let busy = self.pipes.iter().flatten().filter(|pipe| pipe.is_reading || pipe.input.is_some());
            if let (Some(status), 0) = (status, busy.clone().count()) {
                return status;
            }
            busy.for_each(|pipe| kernel.wait_for_descriptor(thread, pipe.fd));
            kernel.park(thread, self.deadline);
            drop(kernel);
            world::of(js).switch(thread, false);
        }
    }

    /// Moves what can be moved without waiting.
    fn transfer(&mut self) {
        let (mut kernel, thread) = (world::kernel(self.js), world::thread(self.js));
        for pipe in self.pipes.iter_mut().flatten() {
            while let Some((bytes, sent)) = &mut pipe.input {
                let is_sent = *sent == bytes.len();
                let step = match is_sent {
                    true => kernel.shut_down_descriptor(thread, pipe.fd),
                    false => {
                        kernel.write_descriptor(thread, pipe.fd, &bytes[*sent..]).map(|count| *sent += count)
                    }
                };
                match step {
                    Err(Errno::EAGAIN) => break,
                    Ok(()) if !is_sent => {}
                    _ => (pipe.input, self.pipe_error) = (None, self.pipe_error.or(step.err())),
                }
            }
            while let Some(output) = pipe.output.as_mut().filter(|_| pipe.is_reading && self.room >= 0.0) {
                match kernel.read_descriptor(thread, pipe.fd, READ_SIZE) {
                    Err(Errno::EAGAIN) => break,
                    Ok(bytes) if !bytes.is_empty() => {
                        output.extend_from_slice(&bytes);
                        self.room -= bytes.len() as f64;
                    }
                    end => (pipe.is_reading, self.pipe_error) = (false, self.pipe_error.or(end.err())),
                }
            }
        }
    }
}
