//! The type checks behind `util.types`.

use everyorder_engine::Class::*;
use everyorder_engine::{Js, Result, Value};

/// Marks a proxy that stands for what on Node is no proxy: `process.env`, or the global object of a `vm` context.
struct Disguise;

pub fn disguise(proxy: &Value) -> Result<()> {
    proxy.wrap(Disguise).map(drop)
}

/// Whether this is a proxy on Node too.
pub fn is_proxy(value: &Value) -> bool {
    value.class() == Proxy && value.wrapped::<Disguise>().is_none()
}

pub fn create(js: Js) -> Result<Value> {
    macro_rules! checks {
        ($($name:literal: $classes:pat,)*) => {
            &[$(($name, |call| call.ok(matches!(call.arg(0).class(), $classes))),)*]
        };
    }
    let binding = js.functions(checks! {
        "isArgumentsObject": Arguments,
        "isArrayBuffer": ArrayBuffer,
        "isAsyncFunction": AsyncFunction | AsyncGeneratorFunction,
        "isBigIntObject": BigIntObject,
        "isBooleanObject": BooleanObject,
        "isDate": Date,
        "isGeneratorFunction": GeneratorFunction | AsyncGeneratorFunction,
        "isGeneratorObject": Generator | AsyncGenerator,
        "isMap": Map,
        "isMapIterator": MapIterator,
        "isModuleNamespaceObject": ModuleNamespace,
        "isNativeError": Error,
        "isNumberObject": NumberObject,
        "isPromise": Promise,
        "isRegExp": RegExp,
        "isSet": Set,
        "isSetIterator": SetIterator,
        "isSharedArrayBuffer": SharedArrayBuffer,
        "isStringObject": StringObject,
        "isSymbolObject": SymbolObject,
        "isWeakMap": WeakMap,
        "isWeakSet": WeakSet,
        "isAnyArrayBuffer": ArrayBuffer | SharedArrayBuffer,
        "isBoxedPrimitive": NumberObject | StringObject | BooleanObject | BigIntObject | SymbolObject,
    })?;
    binding.set_functions(&[
        ("isProxy", |call| call.ok(is_proxy(call.arg(0)))),
        // Only native addons make external values.
        ("isExternal", |call| call.ok(false)),
    ])?;
    Ok(binding)
}
