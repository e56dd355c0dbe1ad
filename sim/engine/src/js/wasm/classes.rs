//! The namespace's classes, and the methods of `Memory`, `Table` and `Global`.

use std::fmt::Display;

use wasmi::{Extern, Global, Memory, MemoryType, Mutability, Ref, RefType, Table, TableType, Val, ValType};

use super::function::{to_js, to_wasm};
use super::{Wasm, module};
use crate::{Attributes, Call, ErrorKind, Js, Native, Result, Thrown, Value};

const MAX_PAGES: u32 = 1 << 16;
const MAX_TABLE_LENGTH: u32 = 10_000_000;

pub(super) fn add(namespace: &Value) -> Result<()> {
    let js = namespace.js();
    let class = |name: &str, construct: Native, methods: &[(&str, Native)]| {
        let class = js.class(name, construct, methods)?;
        namespace.define(name, &class, Attributes::HIDDEN).map(|()| class)
    };
    let accessor = |class: Value, key: &str, get: Native, set: Option<Native>| {
        let (get, set) = (js.function(key, get), set.map(|set| js.function(key, set)));
        class.get("prototype")?.define_accessor(key, get, set, Attributes::PLAIN)
    };
    let exports: Native = |call| call.ok(&call.this().unwrap::<module::Exports>()?.0);
    let buffer: Native = |call| Wasm::of(call.js).buffer(call.js, this(call, Extern::into_memory)?);
    let table_methods: &[(&str, Native)] =
        &[("get", get_element), ("set", set_element), ("grow", grow_table)];

    class("Module", module::new_module, &[])?.set_functions(module::STATIC_METHODS)?;
    accessor(class("Instance", module::new_instance, &[])?, "exports", exports, None)?;
    accessor(class("Memory", new_memory, &[("grow", grow_memory)])?, "buffer", buffer, None)?;
    accessor(class("Table", new_table, table_methods)?, "length", table_length, None)?;
    accessor(
        class("Global", new_global, &[("valueOf", get_global)])?,
        "value",
        get_global,
        Some(set_global),
    )?;
    namespace.set_functions(&[("validate", module::validate)])
}

fn this<T>(call: &Call, pick: fn(Extern) -> Option<T>) -> Result<T> {
    pick(*call.this().unwrap::<Extern>()?).ok_or_else(|| call.js.throw_type_error("Illegal invocation"))
}

fn out_of_range(js: Js, problem: impl Display) -> Thrown {
    js.throw_error(ErrorKind::Range, &format!("WebAssembly: {problem}"))
}

/// A count or index, as WebIDL's `[EnforceRange] unsigned long`.
fn unsigned(value: &Value) -> Result<u32> {
    let whole = value.js().value(value.to_f64()?.trunc()).as_u32();
    whole.ok_or_else(|| {
        value.js().throw_type_error("WebAssembly: a size or index must be a valid unsigned number")
    })
}

/// The `initial` and `maximum` of a descriptor.
fn limits(descriptor: &Value, most_initial: u32, most: u32) -> Result<(u32, Option<u32>)> {
    let js = descriptor.js();
    if descriptor.get("address")?.as_string().is_some_and(|width| width == "i64") {
        return Err(Wasm::of(js).refuse(js, "a 64-bit WebAssembly memory or table"));
    }
    let (initial, maximum) = (unsigned(&descriptor.get("initial")?)?, descriptor.get("maximum")?);
    let maximum = (!maximum.is_undefined()).then(|| unsigned(&maximum)).transpose()?;
    if initial > most_initial || maximum.is_some_and(|maximum| !(initial..=most).contains(&maximum)) {
        return Err(out_of_range(js, "a size is outside its bounds"));
    }
    Ok((initial, maximum))
}

fn new_memory(call: &Call) -> Result<Value> {
    let (js, wasm) = (call.js, Wasm::of(call.js));
    let (initial, maximum) = limits(call.arg(0), MAX_PAGES, MAX_PAGES)?;
    if call.arg(0).get("shared")?.to_bool() {
        return Err(wasm.refuse(js, "a shared WebAssembly.Memory"));
    }
    let memory = wasm.with_store(js, |store| Memory::new(store, MemoryType::new(initial, maximum)));
    wasm.adopt(call.this(), memory.map_err(|error| out_of_range(js, error))?.into())
}

fn grow_memory(call: &Call) -> Result<Value> {
    let (js, wasm, memory) = (call.js, Wasm::of(call.js), this(call, Extern::into_memory)?);
    let pages = unsigned(call.arg(0))?;
    let before = wasm.with_store(js, |store| memory.grow(store, pages.into()));
    let before = before.map_err(|_| out_of_range(js, "Maximum memory size exceeded"))?;
    // Even growing by nothing detaches the buffer.
    wasm.detach_buffers(|buffer| buffer.is_of(memory));
    call.ok(before)
}

fn to_element(value: &Value, kind: RefType) -> Result<Ref> {
    Ok(match kind {
        RefType::Func if value.is_undefined() => Ref::null(kind),
        _ => match to_wasm(value, kind.into())? {
            Val::FuncRef(function) => Ref::Func(function),
            Val::ExternRef(reference) => Ref::Extern(reference),
            _ => Ref::null(kind),
        },
    })
}

fn new_table(call: &Call) -> Result<Value> {
    let (js, wasm) = (call.js, Wasm::of(call.js));
    let kind = match call.arg(0).get("element")?.to_string()?.as_str() {
        "anyfunc" => RefType::Func,
        "externref" => RefType::Extern,
        _ => {
            return Err(
                js.throw_type_error("Descriptor property 'element' must be a WebAssembly reference type")
            );
        }
    };
    let ((initial, maximum), element) =
        (limits(call.arg(0), MAX_TABLE_LENGTH, u32::MAX)?, to_element(call.arg(1), kind)?);
    let table =
        wasm.with_store(js, |store| Table::new(store, TableType::new(kind, initial, maximum), element));
    wasm.adopt(call.this(), table.map_err(|error| out_of_range(js, error))?.into())
}

fn table_length(call: &Call) -> Result<Value> {
    let table = this(call, Extern::into_table)?;
    call.ok(Wasm::of(call.js).with_store(call.js, |store| table.size(store)))
}

fn get_element(call: &Call) -> Result<Value> {
    let (table, index) = (this(call, Extern::into_table)?, unsigned(call.arg(0))?);
    let element = Wasm::of(call.js).with_store(call.js, |store| table.get(store, index.into()));
    to_js(call.js, &element.ok_or_else(|| out_of_range(call.js, "invalid index into table"))?.into())
}

/// The arguments of `set` and `grow`.
fn table_arguments(call: &Call) -> Result<(Table, u64, Ref)> {
    let table = this(call, Extern::into_table)?;
    let kind = Wasm::of(call.js).with_store(call.js, |store| table.ty(store).element());
    Ok((table, unsigned(call.arg(0))?.into(), to_element(call.arg(1), kind)?))
}

fn set_element(call: &Call) -> Result<Value> {
    let (table, index, element) = table_arguments(call)?;
    let outcome = Wasm::of(call.js).with_store(call.js, |store| table.set(store, index, element));
    call.ok(outcome.map_err(|error| out_of_range(call.js, error))?)
}

fn grow_table(call: &Call) -> Result<Value> {
    let (table, count, element) = table_arguments(call)?;
    let before = Wasm::of(call.js).with_store(call.js, |store| table.grow(store, count, element));
    call.ok(before.map_err(|error| out_of_range(call.js, error))?)
}

fn new_global(call: &Call) -> Result<Value> {
    let (js, wasm) = (call.js, Wasm::of(call.js));
    let mutability = if call.arg(0).get("mutable")?.to_bool() { Mutability::Var } else { Mutability::Const };
    let kind = match call.arg(0).get("value")?.to_string()?.as_str() {
        "i32" => ValType::I32,
        "i64" => ValType::I64,
        "f32" => ValType::F32,
        "f64" => ValType::F64,
        "anyfunc" => ValType::FuncRef,
        "externref" => ValType::ExternRef,
        _ => return Err(js.throw_type_error("Descriptor property 'value' must be a WebAssembly type")),
    };
    let has_default = call.arg(1).is_undefined() && kind != ValType::ExternRef;
    let initial = if has_default { Val::default_for_ty(kind) } else { to_wasm(call.arg(1), kind)? };
    wasm.adopt(call.this(), wasm.with_store(js, |store| Global::new(store, initial, mutability)).into())
}

fn get_global(call: &Call) -> Result<Value> {
    let global = this(call, Extern::into_global)?;
    to_js(call.js, &Wasm::of(call.js).with_store(call.js, |store| global.get(store)))
}

fn set_global(call: &Call) -> Result<Value> {
    let (js, wasm, global) = (call.js, Wasm::of(call.js), this(call, Extern::into_global)?);
    let value = to_wasm(call.arg(0), wasm.with_store(js, |store| global.ty(store).content()))?;
    let outcome = wasm.with_store(js, |store| global.set(store, value));
    call.ok(outcome.map_err(|_| js.throw_type_error("Can't set the value of an immutable global."))?)
}
