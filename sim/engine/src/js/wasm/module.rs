//! `Module`, `Instance` and `validate`.

use std::rc::Rc;

use wasmi::{Extern, ExternType, Global, ImportType, Instance, Module, Mutability};
use wasmparser::{ExternalKind, Parser, Payload, TypeRef, Validator, WasmFeatures};

use super::Wasm;
use super::function::{self, to_wasm};
use crate::{Call, Native, Result, Value};

/// What Node 24 accepts.
const NODE_FEATURES: WasmFeatures =
    WasmFeatures::WASM3.union(WasmFeatures::THREADS).union(WasmFeatures::LEGACY_EXCEPTIONS);

/// `wasmi` sorts imports by kind and exports by name, but a program sees both as they were declared.
struct Compiled {
    module: Module,
    /// Each import's place among `module.imports()`.
    imports: Vec<usize>,
    exports: Vec<Export>,
}

struct Export {
    name: String,
    kind: ExternalKind,
    index: u32,
}

pub(super) struct Exports(pub(super) Value);

pub(super) const STATIC_METHODS: &[(&str, Native)] =
    &[("imports", list_imports), ("exports", list_exports), ("customSections", custom_sections)];

fn kind_of(item: &ExternType) -> ExternalKind {
    match item {
        ExternType::Func(_) => ExternalKind::Func,
        ExternType::Table(_) => ExternalKind::Table,
        ExternType::Memory(_) => ExternalKind::Memory,
        ExternType::Global(_) => ExternalKind::Global,
    }
}

fn kind_name(kind: ExternalKind) -> &'static str {
    match kind {
        ExternalKind::Func => "function",
        ExternalKind::Table => "table",
        ExternalKind::Memory => "memory",
        ExternalKind::Global => "global",
        ExternalKind::Tag => "tag",
    }
}

impl Compiled {
    fn new(module: Module, bytes: &[u8]) -> Compiled {
        let mut unplaced: Vec<_> = module.imports().map(|import| Some(kind_of(import.ty()))).collect();
        let (mut imports, mut exports) = (Vec::new(), Vec::new());
        for payload in Parser::new(0).parse_all(bytes).flatten() {
            match payload {
                Payload::ImportSection(section) => {
                    imports.extend(section.into_iter().flatten().filter_map(|import| {
                        let kind = match import.ty {
                            TypeRef::Func(_) => ExternalKind::Func,
                            TypeRef::Table(_) => ExternalKind::Table,
                            TypeRef::Memory(_) => ExternalKind::Memory,
                            TypeRef::Global(_) => ExternalKind::Global,
                            TypeRef::Tag(_) => ExternalKind::Tag,
                        };
                        unplaced.iter_mut().position(|slot| slot.take_if(|found| *found == kind).is_some())
                    }))
                }
                Payload::ExportSection(section) => {
                    exports.extend(section.into_iter().flatten().map(|export| Export {
                        name: export.name.to_owned(),
                        kind: export.kind,
                        index: export.index,
                    }))
                }
                Payload::CodeSectionStart { .. } => break,
                _ => {}
            }
        }
        Compiled { module, imports, exports }
    }

    fn of(call: &Call) -> Result<Rc<Compiled>> {
        call.arg(0)
            .wrapped()
            .ok_or_else(|| call.js.throw_type_error("Argument 0 must be a WebAssembly.Module"))
    }
}

fn module_bytes(call: &Call) -> Result<Vec<u8>> {
    if call.arg(0).byte_length().is_none() {
        return Err(call.js.throw_type_error("WebAssembly.Module(): Argument 0 must be a buffer source"));
    }
    call.arg(0).to_bytes()
}

fn check_validity(bytes: &[u8]) -> wasmparser::Result<()> {
    Validator::new_with_features(NODE_FEATURES).validate_all(bytes).map(drop)
}

pub(super) fn validate(call: &Call) -> Result<Value> {
    call.ok(check_validity(&module_bytes(call)?).is_ok())
}

pub(super) fn new_module(call: &Call) -> Result<Value> {
    let (wasm, bytes) = (Wasm::of(call.js), module_bytes(call)?);
    let module = Module::new(&wasm.engine, &bytes).map_err(|lack| match check_validity(&bytes) {
        Ok(()) => wasm.refuse(call.js, &format!("a feature of this WebAssembly module ({lack})")),
        Err(error) => wasm.throw(call.js, "CompileError", &format!("WebAssembly.Module(): {error}")),
    })?;
    call.this().wrap(Compiled::new(module, &bytes))?;
    call.ok(())
}

fn list_imports(call: &Call) -> Result<Value> {
    let compiled = Compiled::of(call)?;
    let sorted: Vec<_> = compiled.module.imports().collect();
    let describe = |&place: &usize| {
        let import = &sorted[place];
        let named = call.js.object().with("module", import.module())?.with("name", import.name())?;
        named.with("kind", kind_name(kind_of(import.ty())))
    };
    call.ok(compiled.imports.iter().map(describe).collect::<Result<Vec<_>>>()?)
}

fn list_exports(call: &Call) -> Result<Value> {
    let describe =
        |export: &Export| call.js.object().with("name", &export.name)?.with("kind", kind_name(export.kind));
    call.ok(Compiled::of(call)?.exports.iter().map(describe).collect::<Result<Vec<_>>>()?)
}

fn custom_sections(call: &Call) -> Result<Value> {
    let (compiled, name) = (Compiled::of(call)?, call.arg(1).to_string()?);
    let named = compiled.module.custom_sections().filter(|section| section.name() == name);
    call.ok(named.map(|section| call.js.array_buffer_from(section.data())).collect::<Result<Vec<_>>>()?)
}

fn resolve_import(imports: &Value, index: usize, import: &ImportType) -> Result<Extern> {
    let js = imports.js();
    let wasm = Wasm::of(js);
    let place = format!("WebAssembly.Instance(): Import #{index} \"{}\"", import.module());
    let owner = if imports.is_object() { imports.get(import.module())? } else { js.undefined() };
    if !owner.is_object() {
        return Err(js.throw_type_error(&format!("{place}: module is not an object or function")));
    }
    let value = owner.get(import.name())?;
    match (value.wrapped::<Extern>(), import.ty()) {
        (Some(item), _) => Ok(*item),
        (None, ExternType::Func(signature)) if value.is_function() => {
            Ok(function::import(&value, signature).into())
        }
        (None, ExternType::Global(kind))
            if value.is_number() || value.is_bigint() || kind.content().is_ref() =>
        {
            let initial = to_wasm(&value, kind.content())?;
            Ok(wasm.with_store(js, |store| Global::new(store, initial, Mutability::Const)).into())
        }
        (None, item) => {
            let kind = kind_name(kind_of(item));
            let wanted = if item.func().is_some() { "callable" } else { kind };
            let message = format!("{place} \"{}\": {kind} import requires a {wanted}", import.name());
            Err(wasm.throw(js, "LinkError", &message))
        }
    }
}

pub(super) fn new_instance(call: &Call) -> Result<Value> {
    let (js, wasm, compiled) = (call.js, Wasm::of(call.js), Compiled::of(call)?);
    if !call.arg(1).is_undefined() && !call.arg(1).is_object() {
        return Err(js.throw_type_error("WebAssembly.Instance(): Argument 1 must be an object"));
    }
    let sorted: Vec<_> = compiled.module.imports().collect();
    let mut imports = vec![None; sorted.len()];
    for (index, &place) in compiled.imports.iter().enumerate() {
        imports[place] = Some(resolve_import(call.arg(1), index, &sorted[place])?);
    }
    let imports: Vec<_> = imports.into_iter().flatten().collect();
    let instance = wasm.with_store(js, |store| Instance::new(store, &compiled.module, &imports));
    let instance = instance.map_err(|error| wasm.rethrow(js, &error, "LinkError"))?;

    let exports = js.object_with_prototype(&js.null());
    for Export { name, index, .. } in &compiled.exports {
        if let Some(item) = wasm.with_store(js, |store| instance.get_export(store, name)) {
            exports.set(name, wasm.object(js, item, &index.to_string())?)?;
        }
    }
    exports.freeze()?;
    call.this().wrap(Exports(exports))?;
    call.ok(())
}
