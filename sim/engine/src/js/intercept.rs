//! Standing between chosen functions and their callers. The functions keep their identity, and `new` is left alone.

use std::ffi::c_int;

use super::hooks::called_from_c;
use super::{Frame, Js, Result, Value, ffi};

#[derive(Clone, Copy)]
pub struct Interceptor {
    /// Whether to intercept the functions of this file. It must not run JavaScript.
    pub chooses: fn(Js, &str) -> bool,
    /// Runs in place of the function. It gets the function, its receiver and its arguments.
    pub call: fn(&Value, &Value, &[Value]) -> Result<Value>,
}

impl Js {
    /// Applies to the code that is compiled or loaded from now on.
    pub fn intercept_calls(self, interceptor: Interceptor) {
        self.runtime().interceptor.set(Some(interceptor));
        // SAFETY: the context is live.
        unsafe { ffi::eo_start_intercepting(self.raw()) }
    }
}

impl Value {
    /// Intercepts this function too, with all closures of its code. False if it is not written in JavaScript.
    pub fn intercept(&self) -> bool {
        // SAFETY: the value is live.
        unsafe { ffi::eo_intercept_function(self.raw) }
    }

    /// Changes a variable that this function has captured, for all that share it. False if it has none of that name.
    pub fn replace_captured(&self, name: &str, replace: impl FnOnce(Value) -> Value) -> bool {
        let (js, name) = (self.js, super::string::c_string(name));
        // SAFETY: the function is live, and the name ends with a NUL.
        let variable = || unsafe { ffi::eo_captured_variable(js.raw(), self.raw, name.as_ptr()).as_mut() };
        let Some(&mut old) = variable() else { return false };
        // SAFETY: the variable holds a reference to its value.
        let new = replace(unsafe { js.share(old) });
        // It is looked up again, since `replace` may have run code that moved it.
        let variable = variable().expect("a function's captures are fixed");
        // SAFETY: the variable's old reference is ours to give up, now that it holds the new one.
        drop(unsafe { js.own(std::mem::replace(variable, new.into_raw(js))) });
        true
    }

    /// Calls an intercepted function itself.
    pub fn call_through(&self, receiver: &Value, args: &[Value]) -> Result<Value> {
        let js = self.js;
        let args: Vec<_> = args.iter().map(|arg| arg.raw_in(js)).collect();
        // SAFETY: the values are live, and the result is owned.
        unsafe {
            js.check(ffi::eo_call_through(
                js.enter(),
                self.raw,
                receiver.raw_in(js),
                args.len() as c_int,
                args.as_ptr(),
            ))
        }
    }

    /// Where a function that is written in JavaScript begins.
    pub fn definition(&self) -> Option<Frame> {
        // SAFETY: the value is live.
        unsafe { self.js.frame(|raw| ffi::eo_describe_function(self.js.raw(), self.raw, raw)) }
    }
}

called_from_c! {
    fn eo_host_intercepts(js, file: ffi::JSValue) -> bool {
        // SAFETY: the engine passes a live value.
        let file = unsafe { js.share(file) }.as_string();
        js.runtime().interceptor.get().zip(file).is_some_and(|(interceptor, file)| (interceptor.chooses)(js, &file))
    }
    fn eo_host_intercepted(js, function: ffi::JSValue, receiver: ffi::JSValue, argc: c_int, argv: *const ffi::JSValue) -> ffi::JSValue {
        // SAFETY: the engine passes live values, with `argc` of them at `argv`.
        let (function, receiver, args) = unsafe {
            let args: Vec<_> = (0..argc as usize).map(|index| js.share(*argv.add(index))).collect();
            (js.share(function), js.share(receiver), args)
        };
        let result = js.check_stack().and_then(|()| match js.runtime().interceptor.get() {
            Some(interceptor) => (interceptor.call)(&function, &receiver, &args),
            None => function.call_through(&receiver, &args),
        });
        result.map_or(ffi::JS_EXCEPTION, |result| result.into_raw(js))
    }
}
