//! Calls and values that cross between JavaScript and WebAssembly.

use std::fmt;

use smallvec::SmallVec;
use wasmi::errors::HostError;
use wasmi::{Extern, ExternRef, Func, FuncType, Nullable, Val, ValType};

use super::Wasm;
use crate::{Js, Result, Thrown, Value};

/// Unwinds WebAssembly while an import's exception is pending.
#[derive(Debug)]
pub(super) struct Pending;

impl fmt::Display for Pending {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JavaScript exception")
    }
}

impl HostError for Pending {}

fn incompatible(js: Js) -> Thrown {
    js.throw_type_error("type incompatibility when transforming from/to JS")
}

pub(super) fn to_wasm(value: &Value, kind: ValType) -> Result<Val> {
    let js = value.js();
    Ok(match kind {
        ValType::I32 => Val::I32(value.to_i32()?),
        ValType::I64 => Val::I64(value.to_bigint64()?),
        ValType::F32 => Val::F32((value.to_f64()? as f32).into()),
        ValType::F64 => Val::F64(value.to_f64()?.into()),
        ValType::FuncRef | ValType::ExternRef if value.is_null() => Val::default_for_ty(kind),
        ValType::FuncRef => {
            let function = value.wrapped::<Extern>().and_then(|item| item.into_func());
            Val::FuncRef(Nullable::Val(function.ok_or_else(|| incompatible(js))?))
        }
        ValType::ExternRef => {
            let wasm = Wasm::of(js);
            let index = wasm.keep(value);
            Val::ExternRef(Nullable::Val(wasm.with_store(js, |store| ExternRef::new(store, index))))
        }
        ValType::V128 => return Err(incompatible(js)),
    })
}

pub(super) fn to_js(js: Js, value: &Val) -> Result<Value> {
    Ok(match *value {
        Val::I32(number) => js.value(number),
        Val::I64(number) => js.bigint(number),
        Val::F32(number) => js.value(f32::from(number)),
        Val::F64(number) => js.value(f64::from(number)),
        Val::FuncRef(Nullable::Null) | Val::ExternRef(Nullable::Null) => js.null(),
        Val::FuncRef(Nullable::Val(function)) => Wasm::of(js).object(js, function.into(), "")?,
        Val::ExternRef(Nullable::Val(reference)) => {
            let wasm = Wasm::of(js);
            let index = wasm.with_store(js, |store| reference.data(&store).downcast_ref::<usize>().copied());
            js.value(index.map(|index| wasm.values.borrow()[index].clone()))
        }
        Val::V128(_) => return Err(incompatible(js)),
    })
}

fn all_to_js(js: Js, values: &[Val]) -> Result<SmallVec<[Value; 6]>> {
    values.iter().map(|value| to_js(js, value)).collect()
}

/// The JavaScript function that calls a WebAssembly one.
pub(super) fn export(js: Js, function: Func, name: &str) -> Result<Value> {
    let wasm = Wasm::of(js);
    let signature = wasm.with_store(js, |store| function.ty(store));
    let length = signature.params().len();
    let exported = js.closure("", move |call| {
        let inputs =
            signature.params().iter().enumerate().map(|(index, &kind)| to_wasm(call.arg(index), kind));
        let inputs = inputs.collect::<Result<SmallVec<[Val; 6]>>>()?;
        let mut outputs: SmallVec<[Val; 2]> =
            signature.results().iter().copied().map(Val::default_for_ty).collect();
        let outcome = wasm.with_store(js, |store| function.call(store, &inputs, &mut outputs));
        outcome.map_err(|error| wasm.rethrow(js, &error, "RuntimeError"))?;
        let mut results = all_to_js(js, &outputs)?;
        if results.len() > 1 { Ok(js.array(results)) } else { call.ok(results.pop()) }
    });
    exported.with_signature(name, length)
}

/// The WebAssembly function that calls a JavaScript one.
pub(super) fn import(function: &Value, signature: &FuncType) -> Func {
    let js = function.js();
    let wasm = Wasm::of(js);
    let index = wasm.keep(function);
    let kinds = signature.results().to_vec();
    wasm.with_store(js, |store| {
        Func::new(store, signature.clone(), move |mut caller, inputs, outputs| {
            let js = *caller.data();
            let wasm = Wasm::of(js);
            let function = wasm.values.borrow()[index].clone();
            let call = || {
                let result = function.call((), all_to_js(js, inputs)?.as_slice())?;
                for (position, (output, &kind)) in outputs.iter_mut().zip(&kinds).enumerate() {
                    *output = to_wasm(
                        &if kinds.len() == 1 { result.clone() } else { result.get(position)? },
                        kind,
                    )?;
                }
                Ok(())
            };
            wasm.lend(&mut caller, call).map_err(|Thrown| wasmi::Error::host(Pending))
        })
    })
}
