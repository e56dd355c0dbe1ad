//! The globals that V8 has and QuickJS lacks. Each is built when a program first reads it.

use everyorder_engine::{Attributes, Call, Js, Result, Value};
use everyorder_kernel::Work;

use super::intl;
use crate::{boot, event_loop, library, world};

/// A class, its method, and the function of `js/intl*.js` that gets the receiver and the arguments.
const LOCALE_METHODS: [(&str, &str, &str); 7] = [
    ("Array", "toLocaleString", "arrayToLocaleString"),
    ("String", "localeCompare", "localeCompare"),
    ("Number", "toLocaleString", "numberToLocaleString"),
    ("BigInt", "toLocaleString", "bigintToLocaleString"),
    ("Date", "toLocaleString", "dateToLocaleString"),
    ("Date", "toLocaleDateString", "dateToLocaleDateString"),
    ("Date", "toLocaleTimeString", "dateToLocaleTimeString"),
];

/// Every context needs these, those of `vm` too.
pub fn add_locale_methods(js: Js) -> Result<()> {
    for (class, method, implementation) in LOCALE_METHODS {
        let forward = js.closure(method, move |call| {
            intl::load(boot::process_object(js).js())?
                .call_method(implementation, (call.this(), call.arg(0), call.arg(1), call.arg(2)))
        });
        let forward = forward.with_signature(method, usize::from(class == "String"))?;
        js.global().get(class)?.get("prototype")?.define(method, forward, Attributes::HIDDEN)?;
    }
    Ok(())
}

pub fn install(js: Js) -> Result<()> {
    js.update_hooks(|hooks| hooks.utc_offset = intl::zone::local_offset_minutes);
    add_locale_methods(js)?;
    super::checks::install(js)?;
    lazy_global(js, "Intl", |js| intl::load(js)?.get("Intl"))?;
    lazy_global(js, "WebAssembly", webassembly)
}

fn lazy_global(js: Js, name: &'static str, build: fn(Js) -> Result<Value>) -> Result<()> {
    // With an argument, this is the setter.
    let settle = js.closure(name, move |call| {
        let value = if call.is_empty() { build(js)? } else { call.arg(0).clone() };
        js.global().define(name, &value, Attributes::HIDDEN).map(|()| value)
    });
    js.global().define_accessor(name, &settle, &settle, Attributes::HIDDEN)
}

fn webassembly(js: Js) -> Result<Value> {
    let binding = js.functions(&[
        ("addClasses", |call| {
            call.ok(call.js.add_webassembly(call.arg(0), |js, what| world::not_simulated(js, what))?)
        }),
        ("inBackground", in_background),
        ("notSimulated", super::inert::not_simulated),
    ])?;
    library::run_own(js, "webassembly", &binding)?;
    binding.get("namespace")
}

/// V8 compiles on threads of its own, and reports back in the poll phase as the pool does.
fn in_background(call: &Call) -> Result<Value> {
    let callback = call.arg(0).clone();
    event_loop::submit(call.js, Work::Compute("WebAssembly.compile"), move |_, _| {
        callback.call((), ()).map(drop)
    });
    call.ok(())
}
