//! What kind of built-in object a value is, and its hidden contents. Nothing here runs JavaScript.

use super::{Result, Value, ffi};

/// Mirrors `eo_class_of`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Class {
    Primitive,
    /// Any object that is not listed here.
    Object,
    Array,
    Error,
    NumberObject,
    StringObject,
    BooleanObject,
    SymbolObject,
    BigIntObject,
    Arguments,
    Date,
    ModuleNamespace,
    Function,
    GeneratorFunction,
    AsyncFunction,
    AsyncGeneratorFunction,
    RegExp,
    ArrayBuffer,
    SharedArrayBuffer,
    TypedArray,
    DataView,
    Map,
    Set,
    WeakMap,
    WeakSet,
    MapIterator,
    SetIterator,
    Generator,
    AsyncGenerator,
    Proxy,
    Promise,
    /// Any other built-in with hidden state, such as a `WeakRef` or an array's iterator.
    Opaque,
    /// Made by `Js::class` or `Js::host_object`.
    Host,
}

impl Value {
    pub fn class(&self) -> Class {
        if self.is_host_object() {
            return Class::Host;
        }
        // SAFETY: the value is live, and the C function returns only discriminants of `Class`.
        unsafe { std::mem::transmute::<u8, Class>(ffi::eo_class_of(self.raw)) }
    }

    pub fn is_array(&self) -> bool {
        self.class() == Class::Array
    }

    pub fn is_error(&self) -> bool {
        self.class() == Class::Error
    }

    pub fn is_promise(&self) -> bool {
        self.class() == Class::Promise
    }

    pub fn is_any_array_buffer(&self) -> bool {
        matches!(self.class(), Class::ArrayBuffer | Class::SharedArrayBuffer)
    }

    /// A typed array or a data view.
    pub fn is_view(&self) -> bool {
        matches!(self.class(), Class::TypedArray | Class::DataView)
    }

    /// The target and handler of a proxy, both `null` once it is revoked.
    pub fn proxy_parts(&self) -> Option<(Value, Value)> {
        let js = self.js;
        let part = |read: unsafe extern "C" fn(*mut ffi::JSContext, ffi::JSValue) -> ffi::JSValue| {
            // SAFETY: the proxy is live and the result is owned.
            unsafe { js.check(read(js.raw(), self.raw)) }.unwrap_or_else(|_| {
                js.catch();
                js.null()
            })
        };
        (self.class() == Class::Proxy).then(|| (part(ffi::JS_GetProxyTarget), part(ffi::JS_GetProxyHandler)))
    }

    /// What is in a map or set, weak or not, or is left in its iterator, as one flat array; and whether that
    /// alternates keys and values. Any other value gives `undefined`.
    pub fn entries(&self) -> Result<(Value, bool)> {
        let mut paired = false;
        // SAFETY: the value is live and the result is owned.
        let entries = unsafe { self.js.check(ffi::eo_entries(self.js.raw(), self.raw, &mut paired)) }?;
        Ok((entries, paired))
    }
}
