//! Worker threads. Each has its own engine, library and loop on the one kernel.
//!
//! Threads take turns at their polls, at calls that another thread can observe, and after a long stretch of
//! computing. Of the resource limits, those of the stack and of the old generation are enforced.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use everyorder_engine::{Call, Js, Keys, Null, Result, Value};
use everyorder_kernel::{HandleEvent, HandleId, ThreadId};

use super::fs::OpenDescriptors;
use super::messaging::{self, Channel, Inbox, Port};
use super::options;
use crate::runtime::resource::Resource;
use crate::runtime::stacks::Depth;
use crate::runtime::{boot, clock, collector, environment, event_loop, lifecycle, realm, threads, world};
use crate::version::internals;
use crate::{Ending, Program, globals};

/// V8's defaults in MiB: young generation, old generation, code range and stack.
const DEFAULT_LIMITS: [f64; 4] = [192.0, 4096.0, 0.0, 4.0];
const HEAP_LIMIT: usize = 1;
const STACK_LIMIT: usize = 3;
/// The same values take up to this many times as much room here as on V8. Less would end a worker that fits there.
const HEAP_RATIO: f64 = 3.0;
/// V8 puts arguments on the stack, in 8 bytes each.
const ARGUMENTS_IN_A_MIB: f64 = 124_000.0;
const TERMINATED: i32 = 1;

#[derive(Default)]
struct LastThreadId(Cell<u32>);

/// What every thread keeps.
#[derive(Default)]
struct Thread {
    /// `None` on the main thread.
    worker: OnceCell<Rc<Worker>>,
    parent_port: OnceCell<Value>,
    children: RefCell<Vec<Rc<Worker>>>,
}

/// A worker, as both it and its parent see it.
struct Worker {
    id: u32,
    name: String,
    is_internal: bool,
    descriptors: Rc<OpenDescriptors>,
    limits: [f64; 4],
    program: Program,
    /// Whether it was given `SHARE_ENV`.
    shares_env: bool,
    inbox: Rc<Inbox>,
    /// On the parent's loop.
    exit_signal: HandleId,
    /// The parent's object, until it is told of the exit.
    resource: Cell<Option<Resource>>,
    is_referenced: Cell<bool>,
    thread: Cell<Option<ThreadId>>,
    /// Its runtime, from its boot to its end.
    js: Cell<Option<Js>>,
    has_run: Cell<bool>,
    exit_code: Cell<Option<i32>>,
    is_out_of_memory: Cell<bool>,
}

pub fn create(js: Js) -> Result<Value> {
    let class = js.class(
        "Worker",
        construct,
        &[
            ("startThread", start),
            ("stopThread", |call| {
                world::yield_thread(call.js);
                call.ok(call.this().unwrap::<Worker>()?.terminate(call.js))
            }),
            ("ref", |call| set_referenced(call, true)),
            ("unref", |call| set_referenced(call, false)),
            ("hasRef", |call| call.ok(call.this().unwrap::<Worker>()?.is_referenced.get())),
            ("loopStartTime", |call| {
                call.ok(call.this().unwrap::<Worker>()?.running().and_then(clock::loop_start).unwrap_or(-1.0))
            }),
            ("loopIdleTime", |call| {
                let js = call.this().unwrap::<Worker>()?.running();
                call.ok(js.map_or(-1.0, |js| clock::idle_milliseconds(js, call.js)))
            }),
            ("cpuUsage", cpu_usage),
            ("getResourceLimits", |call| call.js.typed_array_from(&call.this().unwrap::<Worker>()?.limits)),
        ],
    )?;
    let binding = js.functions(&[("getEnvMessagePort", parent_port)])?.with("Worker", class)?;
    let Some(worker) = js.state::<Thread>().worker.get() else { return Ok(binding) };
    binding
        .with("threadId", worker.id)?
        .with("threadName", &worker.name)?
        .with("isMainThread", false)?
        .with("ownsProcessState", false)?
        .with("isInternalThread", worker.is_internal)?
        .with("resourceLimits", js.typed_array_from(&worker.limits)?)
}

fn parent_port(call: &Call) -> Result<Value> {
    let thread = call.js.state::<Thread>();
    if let (Some(worker), None) = (thread.worker.get(), thread.parent_port.get()) {
        let port = Port::open(call.js, worker.inbox.clone())?;
        thread.parent_port.get_or_init(|| port);
    }
    call.ok(thread.parent_port.get())
}

fn entries(object: &Value) -> Result<Vec<(String, String)>> {
    object
        .keys(Keys::ENUMERABLE)?
        .iter()
        .map(|key| Ok((key.to_string()?, object.get(key)?.to_string()?)))
        .collect()
}

/// The arguments are a URL, `env`, `execArgv`, resource limits, whether to track descriptors, whether the
/// worker is Node's own, and a name. An `env` of `null` is copied from the parent, and `undefined` is shared.
fn construct(call: &Call) -> Result<Value> {
    let (js, object, env, exec_args) = (call.js, call.this(), call.arg(1), call.arg(2));
    let mut program = world::program(js).clone();
    program.env = entries(if env.is_object() { env } else { environment::variables(js)? })?;
    let node_options = if env.is_object() { env.get("NODE_OPTIONS")? } else { js.undefined() };
    for (words, complaint) in [(&node_options, "invalidNodeOptions"), (exec_args, "invalidExecArgv")] {
        if words.to_bool()
            && let Some(refused) = options::refused_for_worker(js, words)?
        {
            return call.ok(object.set(complaint, refused)?);
        }
    }
    if exec_args.is_array() {
        program.exec_args = exec_args.to_vec()?.iter().map(Value::to_string).collect::<Result<_>>()?;
        program.exec_args.pop_if(|last| last == "--");
    }

    let LastThreadId(last_thread_id) = threads::shared(js);
    last_thread_id.update(|id| id + 1);
    let resource = Resource::new(object, "WORKER")?;
    let exit_signal = world::kernel(js).add_wakeup(world::thread(js));
    world::kernel(js).set_referenced(exit_signal, false);
    let [outer, inbox] = Channel::pair();
    let limit = |index| {
        call.arg(3).element::<f64>(index).filter(|limit| *limit > 0.0).unwrap_or(DEFAULT_LIMITS[index])
    };
    let worker = object.wrap(Worker {
        id: last_thread_id.get(),
        name: call.arg(6).to_string()?,
        descriptors: OpenDescriptors::for_child_of(js, call.arg(4).is_true()),
        is_internal: call.arg(5).is_true(),
        limits: std::array::from_fn(limit),
        program,
        shares_env: env.is_undefined(),
        inbox,
        exit_signal,
        resource: Cell::new(Some(resource)),
        is_referenced: Cell::new(true),
        thread: Cell::new(None),
        js: Cell::new(None),
        has_run: Cell::new(false),
        exit_code: Cell::new(None),
        is_out_of_memory: Cell::new(false),
    })?;
    object.set("messagePort", Port::open(js, outer)?)?;
    object.set("threadId", worker.id)?;
    object.set("threadName", &worker.name)?;
    event_loop::listen(js, exit_signal, |js, event| {
        if matches!(event, HandleEvent::Woken) {
            event_loop::callback_scope(js, || event_loop::run_from_threads(js));
        }
    });
    call.ok(())
}

fn set_referenced(call: &Call, is_referenced: bool) -> Result<Value> {
    let worker = call.this().unwrap::<Worker>()?;
    worker.is_referenced.set(is_referenced);
    call.ok(world::kernel(call.js).set_referenced(worker.exit_signal, is_referenced))
}

/// As for a process, all virtual time counts.
fn cpu_usage(call: &Call) -> Result<Value> {
    let (js, worker) = (call.js, call.this().unwrap::<Worker>()?);
    if worker.exit_code.get().is_some() {
        return call.ok(());
    }
    let (taker, micros) = (js.object(), (clock::nanoseconds(js) / 1000) as f64);
    let usage = js.object().with("user", micros)?.with("system", 0)?;
    let asker = taker.clone();
    event_loop::set_immediate_from_thread(js, worker.exit_signal, move |_| {
        asker.call_method("ondone", (Null, usage)).map(drop)
    });
    Ok(taker)
}

fn start(call: &Call) -> Result<Value> {
    let (parent, worker) = (call.js, call.this().unwrap::<Worker>()?);
    world::kernel(parent).set_referenced(worker.exit_signal, worker.is_referenced.get());
    parent.state::<Thread>().children.borrow_mut().push(worker.clone());
    let js = lifecycle::new_worker_runtime(parent, worker.program.clone());
    if worker.boot(js, parent).is_err() {
        world::of(js).finish(Ending::Crashed(format!("A worker did not start: {}", js.catch_text())));
    }
    let (starting, ending) = (worker.clone(), worker.clone());
    let body = move || {
        starting.has_run.set(true);
        starting.enforce_limits(js);
        lifecycle::run_to_exit(js, |js| boot::run_main(js).map(|()| threads::share_time(js)))
    };
    let depth = Depth::as_on_node(worker.limits[STACK_LIMIT]);
    worker.thread.set(Some(lifecycle::spawn_thread(js, depth, body, move |js, code| ending.end(js, code))));
    threads::share_time(parent);
    call.ok(())
}

impl Worker {
    fn boot(self: &Rc<Self>, js: Js, parent: Js) -> Result<()> {
        self.js.set(Some(js));
        threads::join(js, parent);
        js.state::<Thread>().worker.get_or_init(|| self.clone());
        self.descriptors.track(js);
        if self.shares_env {
            environment::share(js, parent);
        }
        boot::bootstrap(js)?;
        internals::WORKER_MODULES.iter().try_for_each(|id| realm::require_builtin(js, id).map(drop))
    }

    fn running(&self) -> Option<Js> {
        self.js.get().filter(|_| self.has_run.get())
    }

    fn enforce_limits(&self, js: Js) {
        js.set_most_arguments((self.limits[STACK_LIMIT] * ARGUMENTS_IN_A_MIB) as u32);
        // The default is beyond what a whole run may use.
        if self.limits[HEAP_LIMIT] == DEFAULT_LIMITS[HEAP_LIMIT] {
            return;
        }
        collector::prepare(js);
        js.set_heap_limit((self.limits[HEAP_LIMIT].min(1e6) * HEAP_RATIO * f64::from(1 << 20)) as usize);
        js.update_hooks(|hooks| {
            hooks.heap_limit = |js| {
                js.state::<Thread>().worker.get().inspect(|worker| worker.is_out_of_memory.set(true));
                world::exit(js, TERMINATED)
            }
        });
    }

    /// Stops the worker where it stands. `actor` is the thread that runs.
    fn terminate(&self, actor: Js) {
        if let (Some(thread), None) = (self.thread.get(), self.exit_code.get()) {
            self.end(actor, if self.has_run.get() { TERMINATED } else { 0 });
            world::kernel(actor).exit_thread(thread);
        }
    }

    fn end(&self, actor: Js, code: i32) {
        self.exit_code.set(Some(code));
        if let Some(js) = self.js.take() {
            js.state::<Thread>().children.take().iter().for_each(|child| child.terminate(actor));
            globals::forget_waiters(js);
            messaging::abandon_ports(js);
            environment::stop_sharing(js);
            world::of(js).retire(world::thread(js));
        }
        self.descriptors.close_all(actor);
        self.inbox.abandon(actor);
        let (Some(resource), signal) = (self.resource.take(), self.exit_signal) else { return };
        let is_out_of_memory = self.is_out_of_memory.get();
        event_loop::set_immediate_from_thread(resource.object.js(), signal, move |js| {
            world::kernel(js).close(signal);
            if is_out_of_memory {
                resource.call("onexit", (code, "ERR_WORKER_OUT_OF_MEMORY", "JS heap out of memory"));
            } else {
                resource.call("onexit", (code, Null, Null));
            }
            Ok(())
        });
    }
}
