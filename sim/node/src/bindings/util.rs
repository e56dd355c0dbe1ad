//! What `util.inspect` and the library's helpers ask of the engine.

use everyorder_engine::{Attributes, Call, Class, Js, Keys, PromiseState, Result, Value};
use everyorder_kernel::Time;
use everyorder_kernel::disk::{FileKind, Reply, Request, Target};
use everyorder_kernel::net::SocketKind;

use crate::runtime::disk::perform;
use crate::runtime::held_fixed;
use crate::runtime::{environment, natives, realm, world};

const ONLY_ENUMERABLE: u32 = 2;
const SKIP_SYMBOLS: u32 = 16;

pub fn create(js: Js) -> Result<Value> {
    js.functions(&[
        ("isInsideNodeModules", is_inside_node_modules),
        ("defineLazyProperties", define_lazy_properties),
        ("getPromiseDetails", promise_details),
        ("getProxyDetails", proxy_details),
        ("getCallerLocation", caller_location),
        ("getCallSites", call_sites),
        ("previewEntries", preview_entries),
        ("getOwnNonIndexProperties", own_non_index_properties),
        ("getConstructorName", constructor_name),
        ("guessHandleType", guess_handle_type),
        ("sleep", |call| call.ok(world::sleep(call.js, Time::from_millis(call.arg(0).to_u32()?.into())))),
        ("parseEnv", |call| environment::DOTENV.forward(call, "parseEnv")),
        ("arrayBufferViewHasBuffer", |call| call.ok(true)),
    ])?
    .with("constructSharedArrayBuffer", {
        let class = js.global().get("SharedArrayBuffer")?;
        js.closure("constructSharedArrayBuffer", move |call| {
            class.construct(call.args()).inspect(held_fixed::note_nodes_buffer)
        })
    })?
    .with("privateSymbols", &realm::of(js).private_symbols)
}

/// Whether the innermost frame outside the library is in a package.
fn is_inside_node_modules(call: &Call) -> Result<Value> {
    let limit = call.arg(0).as_u32().map_or(usize::MAX, |limit| limit as usize);
    let frames = call.js.stack();
    let first =
        frames.iter().take(limit).find(|frame| !frame.file.is_empty() && !frame.file.starts_with("node:"));
    call.ok(first.is_some_and(|frame| frame.file.contains("/node_modules/")))
}

/// Properties whose first use loads a module of the library.
fn define_lazy_properties(call: &Call) -> Result<Value> {
    let (js, target, module) = (call.js, call.arg(0), call.arg(1));
    let attributes = Attributes { enumerable: call.arg(3).as_bool().unwrap_or(true), ..Attributes::PLAIN };
    for key in call.arg(2).to_vec()? {
        let getter = js.lazy_getter({
            let (target, module, key) = (target.clone(), module.clone(), key.clone());
            move |call| {
                let value = realm::require_builtin(call.js, &module.to_string()?)?.get(&key)?;
                // A frozen object keeps the getter.
                target.define(&key, &value, attributes).unwrap_or_else(|_| drop(call.js.catch()));
                Ok(value)
            }
        });
        let setter = js.closure("set", {
            let (target, key) = (target.clone(), key.clone());
            move |call| {
                let attributes = if *call.this() == target { attributes } else { Attributes::PLAIN };
                call.ok(call.this().define(&key, call.arg(0), attributes)?)
            }
        });
        target.define_accessor(&key, getter, setter, attributes)?;
    }
    call.ok(())
}

fn promise_details(call: &Call) -> Result<Value> {
    let js = call.js;
    call.ok(call.arg(0).promise_state().map(|state| match state {
        PromiseState::Pending => vec![js.value(0)],
        PromiseState::Fulfilled(value) => vec![js.value(1), value],
        PromiseState::Rejected(reason) => vec![js.value(2), reason],
    }))
}

fn proxy_details(call: &Call) -> Result<Value> {
    match call.arg(0).proxy_parts().filter(|_| natives::is_proxy(call.arg(0))) {
        Some((target, handler)) if call.len() == 1 || call.arg(1).is_true() => call.ok(vec![target, handler]),
        parts => call.ok(parts.map(|(target, _)| target)),
    }
}

fn caller_location(call: &Call) -> Result<Value> {
    let js = call.js;
    call.ok(js
        .stack()
        .get(1)
        .map(|frame| vec![js.value(frame.line), js.value(frame.column), js.string(&frame.file)]))
}

#[derive(Default)]
struct ScriptIds(std::cell::RefCell<Vec<String>>);

fn script_id(js: Js, file: &str) -> usize {
    let mut files = js.state::<ScriptIds>().0.borrow_mut();
    files.iter().position(|known| known == file).unwrap_or_else(|| {
        files.push(file.to_owned());
        files.len() - 1
    }) + 1
}

fn call_sites(call: &Call) -> Result<Value> {
    let js = call.js;
    let sites = js.stack().into_iter().skip(1).take(call.arg(0).to_usize()?).map(|frame| {
        js.object_with_prototype(&js.null())
            .with("functionName", frame.function)?
            .with("scriptId", script_id(js, &frame.file).to_string())?
            .with("scriptName", frame.file)?
            .with("lineNumber", frame.line)?
            .with("columnNumber", frame.column)?
            .with("column", frame.column)
    });
    call.ok(sites.collect::<Result<Vec<_>>>()?)
}

fn preview_entries(call: &Call) -> Result<Value> {
    let (entries, is_paired) = call.arg(0).entries()?;
    if call.len() < 2 || entries.is_undefined() {
        Ok(entries)
    } else {
        call.ok(vec![entries, call.js.value(is_paired)])
    }
}

fn own_non_index_properties(call: &Call) -> Result<Value> {
    let filter = call.arg(1).to_u32()?;
    let wanted = Keys {
        strings: true,
        symbols: filter & SKIP_SYMBOLS == 0,
        only_enumerable: filter & ONLY_ENUMERABLE != 0,
    };
    let mut keys = call.arg(0).keys_beside_elements(wanted)?;
    let is_index =
        |name: &str| name.parse::<u32>().is_ok_and(|index| index < u32::MAX && index.to_string() == name);
    // A sparse array's indices come first.
    let indices = keys.partition_point(|key| key.as_string().is_some_and(|name| is_index(&name)));
    call.ok(keys.split_off(indices))
}

/// V8 remembers which constructor made an object. QuickJS does not, so an object that has lost its
/// prototype is named after its built-in class.
fn constructor_name(call: &Call) -> Result<Value> {
    let js = call.js;
    let describe = realm::of(js).primordials.get("ObjectGetOwnPropertyDescriptor")?;
    let mut holder = call.arg(0).prototype()?;
    while holder.is_object() && holder.class() != Class::Proxy {
        let descriptor = describe.call((), (&holder, "constructor"))?;
        if descriptor.is_object()
            && let constructor = descriptor.get("value")?
            && constructor.is_function()
            && let Some(name) = constructor.get("name")?.as_string().filter(|name| !name.is_empty())
        {
            return call.ok(name);
        }
        holder = holder.prototype()?;
    }
    match call.arg(0).class() {
        Class::Object
        | Class::Host
        | Class::Opaque
        | Class::Proxy
        | Class::Generator
        | Class::AsyncGenerator
        | Class::Arguments => call.ok("Object"),
        Class::ModuleNamespace => call.ok("Module"),
        Class::TypedArray => {
            realm::of(js).primordials.call_method("TypedArrayPrototypeGetSymbolToStringTag", (call.arg(0),))
        }
        class => call.ok(format!("{class:?}").trim_end_matches("Object")),
    }
}

/// The number is an index into `handleTypes` of `internal/util`.
fn guess_handle_type(call: &Call) -> Result<Value> {
    const TCP: u32 = 0;
    const UDP: u32 = 2;
    const FILE: u32 = 3;
    const PIPE: u32 = 4;
    const UNKNOWN: u32 = 5;
    let (js, fd) = (call.js, call.arg(0).to_i32()?);
    let socket = world::kernel(js).socket_kind(world::thread(js), fd);
    match socket {
        Some(SocketKind::Tcp) => return call.ok(TCP),
        Some(SocketKind::Udp) => return call.ok(UDP),
        Some(SocketKind::Unix | SocketKind::Pipe) => return call.ok(PIPE),
        // Looking at the run's own input would wait for it.
        None if (0..=2).contains(&fd) => return call.ok(FILE),
        None => {}
    }
    match perform(js, &Request::Stat(Target::Descriptor(fd))) {
        Ok(Reply::Stat(stat)) if !matches!(stat.kind, FileKind::Directory | FileKind::Anonymous) => {
            call.ok(FILE)
        }
        _ => call.ok(UNKNOWN),
    }
}
