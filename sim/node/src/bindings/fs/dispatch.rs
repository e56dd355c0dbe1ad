//! Makes one request in whichever form the library asked for: at once, with a callback, or with a promise.

use std::cell::Cell;

use everyorder_engine::{Call, Js, Null, Resolver, Result, Thrown, Value};
use everyorder_kernel::disk::{Reply, Request};
use everyorder_kernel::{Errno, Kernel, Work};

use crate::bindings::uv;
use crate::{event_loop, standard_input, world};

pub type Outcome = std::result::Result<Reply, Errno>;

#[derive(Default)]
struct Output {
    /// Whether a request may be using a standard stream, so that printing has to take its turn.
    is_contended: Cell<bool>,
}

/// Who is told of an asynchronous request's end.
pub enum Completion {
    /// An `FSReqCallback`.
    Callback(Value),
    Promise(Resolver),
}

impl Completion {
    /// Reads the argument that selects the form. `None` is the synchronous one.
    pub fn from_argument(argument: &Value) -> Result<Option<Self>> {
        Ok(if argument.is_object() {
            Some(Self::Callback(argument.clone()))
        } else if argument.is_symbol() {
            Some(Self::Promise(argument.js().promise()?))
        } else {
            None
        })
    }

    /// What the binding's function returns.
    pub fn handle(&self, js: Js) -> Value {
        match self {
            Self::Callback(_) => js.undefined(),
            Self::Promise(resolver) => resolver.promise.clone(),
        }
    }

    /// Delivers a value, or the pending exception.
    pub fn settle(&self, js: Js, result: Result<Value>) -> Result<()> {
        match (self, result) {
            (Self::Promise(resolver), Ok(value)) => resolver.resolve(value),
            (Self::Promise(resolver), Err(Thrown)) => resolver.reject(js.catch()),
            (Self::Callback(request), result) => {
                let value = result.map_err(|Thrown| js.catch());
                match value {
                    Ok(value) if value.is_undefined() => request.call_method("oncomplete", (Null,)),
                    Ok(value) => request.call_method("oncomplete", (Null, value)),
                    Err(error) => request.call_method("oncomplete", (error,)),
                }
                .map(drop)
            }
        }
    }
}

/// What an error says about its request.
pub struct Description {
    syscall: &'static str,
    path: Option<String>,
    destination: Option<String>,
}

impl Description {
    pub fn of(request: &Request) -> Self {
        let (path, destination) =
            (request.path().map(str::to_owned), request.destination().map(str::to_owned));
        Self { syscall: request.name(), path, destination }
    }

    pub fn throw(&self, js: Js, errno: Errno) -> Thrown {
        match uv::exception(js, errno, self.syscall, self.path.as_deref(), self.destination.as_deref()) {
            Ok(error) => js.throw(error),
            Err(thrown) => thrown,
        }
    }
}

/// Whether the nearest caller outside `fs` is one of Node's module loaders, or Node is still starting.
fn is_loading(js: Js) -> bool {
    let files = (0..).map_while(|depth| js.caller(depth)?.file.as_string());
    let mut callers =
        files.filter(|file| !file.starts_with("node:fs") && !file.starts_with("node:internal/fs/"));
    let is_loader = |file: String| {
        file.starts_with("node:internal/modules/") || file.starts_with("node:internal/source_map/")
    };
    !world::of(js).chooser.is_open() || callers.next().is_some_and(is_loader)
}

/// A synchronous system call.
pub fn perform(js: Js, request: &Request) -> Outcome {
    standard_input::load_for(js, request);
    if let Request::Close { fd: 1 | 2 } = request {
        js.state::<Output>().is_contended.set(true);
    }
    let thread = world::thread(js);
    let (has_faults, has_threads) = {
        let kernel = world::kernel(js);
        (kernel.has_disk_faults(), kernel.has_threads())
    };
    let is_programs =
        (has_faults || has_threads) && request.descriptor().is_none_or(|fd| fd > 2) && !is_loading(js);
    if is_programs && has_threads {
        world::yield_thread(js);
    }
    let call = if is_programs { Kernel::call_from_program } else { Kernel::call };
    let outcome = call(&mut world::kernel(js), thread, request);
    match (request, &outcome) {
        (Request::Write { .. }, _) => flush_output(js),
        (Request::CopyFile { .. }, Err(Errno::EAGAIN)) => world::not_simulated(
            js,
            "copyFileSync of a file that shrinks meanwhile, which never returns on Node",
        ),
        _ => {}
    }
    outcome
}

pub fn perform_or_throw(js: Js, request: &Request) -> Result<Reply> {
    perform(js, request).map_err(|errno| Description::of(request).throw(js, errno))
}

/// One trip through the thread pool.
pub fn submit(js: Js, request: Request, then: impl FnOnce(Js, Outcome) -> Result<()> + 'static) {
    standard_input::load_for(js, &request);
    let is_write = matches!(request, Request::Write { .. });
    if let Some(1 | 2) = request.descriptor() {
        js.state::<Output>().is_contended.set(true);
    }
    event_loop::submit(js, Work::Disk(request), move |js, outcome| {
        if is_write {
            flush_output(js);
        }
        then(js, outcome)
    });
}

/// Whether a synchronous write to this descriptor can be printed without asking the kernel.
pub fn prints_directly(js: Js, fd: i32) -> bool {
    matches!(fd, 1 | 2) && !js.state::<Output>().is_contended.get()
}

/// Prints what requests have written to the standard streams.
pub fn flush_output(js: Js) {
    let thread = world::thread(js);
    let output = world::kernel(js).disk(thread).take_output();
    for (fd, bytes) in output {
        world::print(js, fd, &bytes);
    }
}

/// Makes `request` in the form that argument `form` selects. `present` turns the reply into a value.
pub fn dispatch(
    call: &Call,
    form: usize,
    request: Request,
    present: impl FnOnce(Js, Reply) -> Result<Value> + 'static,
) -> Result<Value> {
    dispatch_tolerating(call, form, request, &[], present)
}

/// As `dispatch`, but the `tolerated` errors give `undefined`.
pub fn dispatch_tolerating(
    call: &Call,
    form: usize,
    request: Request,
    tolerated: &'static [Errno],
    present: impl FnOnce(Js, Reply) -> Result<Value> + 'static,
) -> Result<Value> {
    let js = call.js;
    let description = Description::of(&request);
    let conclude = move |js: Js, outcome| match outcome {
        Ok(reply) => present(js, reply),
        Err(errno) if tolerated.contains(&errno) => Ok(js.undefined()),
        Err(errno) => Err(description.throw(js, errno)),
    };
    let Some(completion) = Completion::from_argument(call.arg(form))? else {
        return conclude(js, perform(js, &request));
    };
    let handle = completion.handle(js);
    submit(js, request, move |js, outcome| completion.settle(js, conclude(js, outcome)));
    Ok(handle)
}

/// As `dispatch`, for the requests that reply with a number or with nothing.
pub fn dispatch_plain(call: &Call, form: usize, request: Request) -> Result<Value> {
    dispatch(call, form, request, |js, reply| {
        Ok(match reply {
            Reply::Descriptor(fd) => js.value(fd),
            Reply::Count(count) => js.value(count),
            _ => js.undefined(),
        })
    })
}

/// The contents of a reply whose variant the request decides.
macro_rules! payload {
    ($reply:expr, $variant:ident) => {
        match $reply {
            everyorder_kernel::disk::Reply::$variant(payload) => payload,
            other => unreachable!("expected {}, not {other:?}", stringify!($variant)),
        }
    };
}
pub(crate) use payload;
