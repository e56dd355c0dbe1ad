//! Calling JavaScript from Rust, and Rust from JavaScript.

use std::ffi::{c_int, c_void};
use std::mem::{self, ManuallyDrop};
use std::slice;

use smallvec::SmallVec;

use super::convert::Args;
use super::string::c_string;
use super::{Attributes, IntoArgs, IntoJs, Js, Key, Result, Value, ffi};

/// A function that JavaScript can call.
pub type Native = fn(&Call) -> Result<Value>;

type Closure = Box<dyn Fn(&Call) -> Result<Value>>;

/// One call from JavaScript.
pub struct Call<'a> {
    pub js: Js,
    this: &'a Value,
    args: &'a [Value],
    undefined: Value,
}

impl Call<'_> {
    /// In a constructor, the new object.
    pub fn this(&self) -> &Value {
        self.this
    }

    /// `undefined` past the end.
    pub fn arg(&self, index: usize) -> &Value {
        self.args.get(index).unwrap_or(&self.undefined)
    }

    pub fn args(&self) -> &[Value] {
        self.args
    }

    pub fn len(&self) -> usize {
        self.args.len()
    }

    pub fn is_empty(&self) -> bool {
        self.args.is_empty()
    }

    /// The result of a native: `call.ok(42)`, or `call.ok(())` for `undefined`.
    pub fn ok(&self, result: impl IntoJs) -> Result<Value> {
        Ok(result.into_js(self.js))
    }
}

/// # Safety
/// The arguments must be those that QuickJS gave a native function.
#[inline]
unsafe fn dispatch(
    ctx: *mut ffi::JSContext,
    this: ffi::JSValue,
    argc: c_int,
    argv: *mut ffi::JSValue,
    body: impl FnOnce(&Call) -> Result<Value>,
) -> ffi::JSValue {
    // SAFETY: the engine keeps `this` and the arguments alive during the call, so they are lent and not dropped.
    // `ManuallyDrop<Value>` has the layout of `Value`.
    unsafe {
        let js = Js::from_raw(ctx);
        let this = ManuallyDrop::new(js.own(this));
        let args: SmallVec<[_; 8]> =
            (0..argc as usize).map(|index| ManuallyDrop::new(js.own(*argv.add(index)))).collect();
        let args = slice::from_raw_parts(args.as_ptr().cast(), args.len());
        body(&Call { js, this: &this, args, undefined: js.undefined() })
            .map_or(ffi::JS_EXCEPTION, |result| result.into_raw(js))
    }
}

unsafe extern "C" fn call_native(
    ctx: *mut ffi::JSContext,
    this: ffi::JSValue,
    argc: c_int,
    argv: *mut ffi::JSValue,
    _magic: c_int,
    native: *mut c_void,
) -> ffi::JSValue {
    // SAFETY: `Js::function` stored a `Native` as the opaque pointer.
    unsafe { dispatch(ctx, this, argc, argv, mem::transmute::<*mut c_void, Native>(native)) }
}

unsafe extern "C" fn call_closure(
    ctx: *mut ffi::JSContext,
    this: ffi::JSValue,
    argc: c_int,
    argv: *mut ffi::JSValue,
    _magic: c_int,
    closure: *mut c_void,
) -> ffi::JSValue {
    // SAFETY: `Js::closure` stored a boxed `Closure`, which lives as long as the running function.
    unsafe { dispatch(ctx, this, argc, argv, &*closure.cast::<Closure>()) }
}

unsafe extern "C" fn drop_closure(closure: *mut c_void) {
    // SAFETY: QuickJS passes the box from `Js::closure`, once.
    drop(unsafe { Box::from_raw(closure.cast::<Closure>()) });
}

impl Js {
    pub fn function(self, name: &str, native: Native) -> Value {
        let name = c_string(name);
        // SAFETY: `call_native` reads the opaque pointer as the `Native` that it is. The result is owned.
        unsafe {
            self.allocated(ffi::JS_NewCClosure(
                self.raw(),
                Some(call_native),
                name.as_ptr(),
                None,
                0,
                0,
                native as _,
            ))
        }
    }

    /// The collector does not look inside `body`, so a cycle through it is never freed.
    pub fn closure(self, name: &str, body: impl Fn(&Call) -> Result<Value> + 'static) -> Value {
        self.boxed_closure(name, Box::new(body), false)
    }

    /// A getter that replaces its property with a value. Describing the property calls it first.
    pub fn lazy_getter(self, body: impl Fn(&Call) -> Result<Value> + 'static) -> Value {
        self.boxed_closure("get", Box::new(body), true)
    }

    fn boxed_closure(self, name: &str, body: Closure, is_lazy: bool) -> Value {
        let name = c_string(name);
        let body = Box::into_raw(Box::new(body)).cast();
        // SAFETY: both callbacks read the opaque pointer as the box that it is. The result is owned.
        unsafe {
            let function = ffi::JS_NewCClosure(
                self.raw(),
                Some(call_closure),
                name.as_ptr(),
                Some(drop_closure),
                0,
                is_lazy.into(),
                body,
            );
            self.allocated(function)
        }
    }

    /// An object with one function for each row.
    pub fn functions(self, table: &[(&str, Native)]) -> Result<Value> {
        let object = self.object();
        object.set_functions(table)?;
        Ok(object)
    }

    /// A constructor that JavaScript can extend. `construct` gets the new object as `this`, usually to `wrap`
    /// something in it. If it returns an object, that is the result instead.
    pub fn class(self, name: &str, construct: Native, methods: &[(&str, Native)]) -> Result<Value> {
        self.constructor(name, construct, methods)
    }

    /// As `class`, for a `construct` that captures something.
    pub fn constructor(
        self,
        name: &str,
        construct: impl Fn(&Call) -> Result<Value> + 'static,
        methods: &[(&str, Native)],
    ) -> Result<Value> {
        let constructor = self.closure(name, move |call| {
            // In a construct call, QuickJS passes `new.target` as `this`.
            if !call.this.is_constructor() {
                return Err(call.js.throw_type_error("Cannot call constructor without `new`"));
            }
            let this = call.js.host_object(&call.this.get("prototype")?);
            let result = construct(&Call { this: &this, undefined: call.js.undefined(), ..*call })?;
            Ok(if result.is_object() { result } else { this })
        });
        // SAFETY: the function is live.
        unsafe { ffi::JS_SetConstructorBit(self.raw(), constructor.raw, true) };
        let prototype = self.functions(methods)?;
        prototype.define("constructor", &constructor, Attributes::HIDDEN)?;
        constructor.define(
            "prototype",
            prototype,
            Attributes { configurable: false, ..Attributes::HIDDEN },
        )?;
        Ok(constructor)
    }
}

fn raw_args(js: Js, args: &Args) -> SmallVec<[ffi::JSValue; 6]> {
    args.iter().map(|arg| arg.raw_in(js)).collect()
}

impl Value {
    /// Adds one function for each row.
    pub fn set_functions(&self, table: &[(&str, Native)]) -> Result<()> {
        table.iter().try_for_each(|&(name, native)| {
            self.define(name, self.js.function(name, native), Attributes::PLAIN)
        })
    }

    /// Gives a native function its `name` and `length`.
    pub fn with_signature(self, name: &str, length: usize) -> Result<Value> {
        let attributes = Attributes { writable: false, ..Attributes::HIDDEN };
        self.define("length", length, attributes)?;
        self.define("name", name, attributes)?;
        Ok(self)
    }

    pub fn is_function(&self) -> bool {
        // SAFETY: the value is live.
        unsafe { ffi::JS_IsFunction(self.js.raw(), self.raw) }
    }

    pub fn is_constructor(&self) -> bool {
        // SAFETY: the value is live.
        unsafe { ffi::JS_IsConstructor(self.js.raw(), self.raw) }
    }

    /// `function.call(&receiver, (1, "two", &three))`, or `function.call((), ())` with neither.
    pub fn call(&self, this: impl IntoJs, args: impl IntoArgs) -> Result<Value> {
        self.call_with(&this.into_js(self.js), &args.into_args(self.js))
    }

    fn call_with(&self, this: &Value, args: &Args) -> Result<Value> {
        let js = self.js;
        let mut raw = raw_args(js, args);
        // SAFETY: all values are live during the call, and the result is owned.
        unsafe {
            js.check(ffi::JS_Call(
                js.enter(),
                self.raw,
                this.raw_in(js),
                raw.len() as c_int,
                raw.as_mut_ptr(),
            ))
        }
    }

    pub fn call_method(&self, key: impl Key, args: impl IntoArgs) -> Result<Value> {
        self.get(key)?.call_with(self, &args.into_args(self.js))
    }

    /// `new constructor(...args)`.
    pub fn construct(&self, args: impl IntoArgs) -> Result<Value> {
        let js = self.js;
        let args = args.into_args(js);
        let mut raw = raw_args(js, &args);
        // SAFETY: all values are live during the call, and the result is owned.
        unsafe {
            js.check(ffi::JS_CallConstructor(js.enter(), self.raw, raw.len() as c_int, raw.as_mut_ptr()))
        }
    }
}
