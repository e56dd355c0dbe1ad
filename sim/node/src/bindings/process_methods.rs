//! The `process` object and its native methods.
//!
//! The simulated machine reports fixed memory figures, and counts all virtual time as CPU time.

use everyorder_engine::{Attributes, Call, ErrorKind, Js, Keys, Result, Value};
use everyorder_kernel::disk::{Reply, Request};

use super::inert::ignore;
use super::{active, performance, signal_wrap, uv, worker};
use crate::trace::Place;
use crate::{boot, library, shape, world};

pub const PID: i32 = 4242;
const EXEC_PATH: &str = "/usr/local/bin/node";
const DEBUG_PORT: u32 = 9229;
/// What a shell reports for a process that `SIGABRT` ended.
const ABORTED: i32 = 134;

const MIB: f64 = 1024.0 * 1024.0;
/// `rss`, `heapTotal`, `heapUsed`, `external` and `arrayBuffers`.
pub const MEMORY_USAGE: [f64; 5] = [48.0 * MIB, 8.0 * MIB, 5.0 * MIB, 2.0 * MIB, 0.125 * MIB];
const AVAILABLE_MEMORY: f64 = 6144.0 * MIB;

// Indices into the array behind `process.exitCode`.
const EXIT_CODE: usize = 1;
const HAS_EXIT_CODE: usize = 2;

struct ExitInfo(Value);

/// Marks the error from loading a native addon, and holds the addon's path and who asked for it.
pub struct NativeAddon(pub String, pub Vec<Place>);

/// Gives `process` what it has before the library runs.
pub fn prepare(process: &Value) -> Result<()> {
    let js = process.js();
    let ExitInfo(exit_info) = js.set_state(ExitInfo(js.typed_array::<i32>(3)?));
    process.set(&boot::private_symbol(js, "exit_info_private_symbol")?, exit_info)?;
    process.set("title", "node")?;
    shape::complete(process, "process", shape::RELEASE)?;
    for (name, _) in shape::RELEASE {
        set_read_only(process, name)?;
    }
    for table in [process.get("versions")?, process.get("release")?] {
        table
            .keys(Keys::ENUMERABLE)?
            .iter()
            .try_for_each(|name| set_read_only(&table, &name.to_string()?))?;
    }
    process.set("_rawDebug", js.function("_rawDebug", raw_debug))
}

fn set_read_only(object: &Value, name: &str) -> Result<()> {
    object.define(name, object.get(name)?, Attributes { writable: false, ..Attributes::PLAIN })
}

/// `process.exitCode`.
pub fn exit_code(js: Js) -> Option<i32> {
    let ExitInfo(exit_info) = js.try_state()?;
    exit_info.element(EXIT_CODE).filter(|_| exit_info.element::<i32>(HAS_EXIT_CODE) == Some(1))
}

pub fn create(js: Js) -> Result<Value> {
    let binding = js.functions(&[
        ("patchProcessObject", patch_process_object),
        ("reallyExit", |call| world::exit(call.js, call.arg(0).to_i32()?)),
        ("abort", |call| world::exit(call.js, ABORTED)),
        ("getActiveResourcesInfo", active::resource_names),
        ("_getActiveRequests", active::requests),
        ("_getActiveHandles", active::handles),
        ("_kill", signal_wrap::kill),
        ("_rawDebug", raw_debug),
        ("cwd", |call| call.ok(world::kernel(call.js).files(world::thread(call.js)).cwd().to_owned())),
        ("chdir", change_directory),
        ("umask", umask),
        ("uptime", |call| call.ok(performance::uptime_nanoseconds(call.js) / 1e9)),
        ("cpuUsage", cpu_usage),
        ("threadCpuUsage", cpu_usage),
        ("resourceUsage", resource_usage),
        ("memoryUsage", |call| call.ok(fill(call.arg(0), &MEMORY_USAGE))),
        ("rss", |call| call.ok(MEMORY_USAGE[0])),
        ("availableMemory", |call| call.ok(AVAILABLE_MEMORY)),
        ("constrainedMemory", |call| call.ok(0)),
        ("loadEnvFile", |call| library::forward(call, "dotenv", "loadEnvFile")),
        ("dlopen", load_addon),
        ("setEmitWarningSync", ignore),
    ])?;
    let parts = js.typed_array::<u32>(3)?;
    let whole = parts.clone();
    binding
        .with("hrtimeBuffer", &parts)?
        .with("hrtime", js.closure("hrtime", move |call| call.ok(split_time(&parts, nanoseconds(call.js)))))?
        .with(
            "hrtimeBigInt",
            js.closure("hrtimeBigInt", move |call| call.ok(whole.set_element(0, nanoseconds(call.js)))),
        )
}

/// Reads the monotonic clock on the program's behalf.
pub fn nanoseconds(js: Js) -> u64 {
    world::kernel(js).observe_clock(world::thread(js)).as_nanos()
}

fn split_time(parts: &Value, nanoseconds: u64) {
    let seconds = nanoseconds / 1_000_000_000;
    for (index, part) in [seconds >> 32, seconds, nanoseconds % 1_000_000_000].into_iter().enumerate() {
        parts.set_element(index, part as u32);
    }
}

pub fn fill(array: &Value, numbers: &[f64]) {
    numbers.iter().enumerate().for_each(|(index, &number)| array.set_element(index, number));
}

fn cpu_usage(call: &Call) -> Result<Value> {
    call.ok(fill(call.arg(0), &[(nanoseconds(call.js) / 1000) as f64, 0.0]))
}

fn resource_usage(call: &Call) -> Result<Value> {
    call.arg(0).set_element(2, MEMORY_USAGE[0] / 1024.0);
    cpu_usage(call)
}

fn patch_process_object(call: &Call) -> Result<Value> {
    let (js, process) = (call.js, call.arg(0));
    let program = world::program(js);
    let script = std::iter::once(&program.entry).chain(&program.args).filter(|_| worker::is_main_thread(js));
    process.set("argv", js.array(std::iter::once("node").chain(script.map(String::as_str))))?;
    process.set("execArgv", program.exec_args.clone())?;
    process.define("pid", PID, Attributes::PLAIN)?;
    set_read_only(process, "pid")?;
    process.set("ppid", PID - 1)?;
    process.set("debugPort", DEBUG_PORT)?;
    call.ok(process.set("execPath", EXEC_PATH)?)
}

fn raw_debug(call: &Call) -> Result<Value> {
    call.ok(world::print(call.js, 2, format!("{}\n", call.arg(0).to_string()?).as_bytes()))
}

fn change_directory(call: &Call) -> Result<Value> {
    let (js, path) = (call.js, call.arg(0).to_string()?);
    let outcome = world::kernel(js).call(world::thread(js), &Request::ChangeDirectory { path: path.clone() });
    let Err(errno) = outcome else { return call.ok(()) };
    let current = world::kernel(js).files(world::thread(js)).cwd().to_owned();
    Err(js.throw(uv::exception(js, errno, "chdir", Some(&current), Some(&path))?))
}

fn umask(call: &Call) -> Result<Value> {
    let request = Request::Umask { mask: call.arg(0).as_u32() };
    let reply = world::kernel(call.js).call(world::thread(call.js), &request);
    call.ok(if let Ok(Reply::Count(old)) = reply { Some(old) } else { None })
}

/// The error can be caught, so that a package with an optional addon falls back to JavaScript.
fn load_addon(call: &Call) -> Result<Value> {
    let path = call.arg(1).to_string()?;
    let message = format!("{path}: everyorder cannot load native addons");
    let error = call.js.coded_error(ErrorKind::Error, "ERR_DLOPEN_FAILED", &message);
    error.wrap(NativeAddon(path, Place::stack(call.js)))?;
    Err(call.js.throw(error))
}
