//! Runtimes and their contexts. Neither is ever taken apart: a runtime is discarded whole, or abandoned with its arena.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};

use super::states::States;
use super::value::status;
use super::{Hooks, Result, Tracer, Value, ffi, hooks, object};

/// A handle to one JavaScript context.
#[derive(Clone, Copy)]
pub struct Js(&'static Context);

struct Context {
    raw: NonNull<ffi::JSContext>,
    runtime: &'static Runtime,
}

impl PartialEq for Js {
    #[inline]
    fn eq(&self, other: &Js) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Js {}

/// What the contexts of one runtime share.
#[derive(Default)]
pub(super) struct Runtime {
    pub states: States,
    pub hooks: Cell<Hooks>,
    pub tracer: Cell<Option<Tracer>>,
    pub watcher: Cell<Option<super::Watcher>>,
    pub interceptor: Cell<Option<super::Interceptor>>,
    /// Borrowed while Rust holds a slice of some buffer, which JavaScript could otherwise detach.
    pub bytes: RefCell<()>,
    is_discarded: Cell<bool>,
    pub host_class: Cell<ffi::JSClassID>,
    /// The private symbol under which an ordinary object keeps its Rust value.
    pub host_key: OnceCell<Value>,
}

/// Hash seeds only shape tables, so a constant keeps runs identical and shows nowhere.
unsafe extern "C" fn fixed_seed(_: *mut c_void, buffer: *mut u8, len: ffi::size_t) -> c_int {
    for index in 0..len as usize {
        // SAFETY: QuickJS passes a buffer of `len` bytes.
        unsafe { buffer.add(index).write((index as u8).wrapping_mul(167).wrapping_add(91)) };
    }
    0
}

impl Js {
    /// Makes a runtime and its first context.
    #[expect(clippy::new_without_default, reason = "a runtime is too costly to make implicitly")]
    pub fn new() -> Js {
        let options = ffi::JSRuntimeOptions {
            version: ffi::JS_RUNTIME_OPTIONS_VERSION as c_int,
            malloc_functions: ptr::null(),
            malloc_opaque: ptr::null_mut(),
            random_bytes: Some(fixed_seed),
            random_opaque: ptr::null_mut(),
        };
        // SAFETY: the options are valid, and the runtime is checked before its use.
        let js = unsafe {
            let runtime = ffi::JS_NewRuntime3(&options);
            assert!(!runtime.is_null(), "no memory for a JavaScript runtime");
            Js::with_runtime(runtime, Box::leak(Box::default()))
        };
        object::register_host_class(js);
        hooks::install(js);
        js
    }

    /// Makes another context, with its own globals, in the same runtime.
    pub fn new_context(self) -> Js {
        let runtime = self.raw_runtime();
        // SAFETY: the runtime is live, and this is its shared state. Making a context cannot be left half done, so
        // it may use the few frames that lie beyond the stack's limit for natives.
        unsafe {
            let limit = ffi::eo_swap_stack_limit(runtime, 0);
            let js = Js::with_runtime(runtime, self.runtime());
            ffi::eo_swap_stack_limit(runtime, limit);
            js
        }
    }

    /// # Safety
    /// `runtime` must be live, and `shared` must be its own.
    unsafe fn with_runtime(runtime: *mut ffi::JSRuntime, shared: &'static Runtime) -> Js {
        // SAFETY: the caller passes a live runtime. The opaque pointer is only ever read as `&Context`.
        let js = unsafe {
            let ctx = NonNull::new(ffi::eo_new_context(runtime)).expect("no memory for a JavaScript context");
            let context: &Context = Box::leak(Box::new(Context { raw: ctx, runtime: shared }));
            ffi::JS_SetContextOpaque(ctx.as_ptr(), ptr::from_ref(context).cast_mut().cast());
            Js(context)
        };
        let built_ins = js.compile_function(include_str!("builtins.js"), "everyorder:builtins", &[]);
        if built_ins.and_then(|install| install.call((), ())).is_err() {
            panic!("builtins.js failed: {}", js.catch_text());
        }
        js
    }

    /// # Safety
    /// `ctx` must belong to a `Js`.
    pub(super) unsafe fn from_raw(ctx: *mut ffi::JSContext) -> Js {
        // SAFETY: `with_runtime` stored a leaked `Context` there.
        Js(unsafe { &*ffi::JS_GetContextOpaque(ctx).cast() })
    }

    /// The context, for calls that cannot run JavaScript.
    #[inline]
    pub(super) fn raw(self) -> *mut ffi::JSContext {
        assert!(!self.runtime().is_discarded.get(), "the runtime has been discarded");
        self.0.raw.as_ptr()
    }

    /// The context, for calls that may run JavaScript.
    #[inline]
    pub(super) fn enter(self) -> *mut ffi::JSContext {
        assert!(self.runtime().bytes.try_borrow_mut().is_ok(), "JavaScript may not run inside `with_bytes`");
        self.raw()
    }

    pub(super) fn raw_runtime(self) -> *mut ffi::JSRuntime {
        // SAFETY: the context is live.
        unsafe { ffi::JS_GetRuntime(self.raw()) }
    }

    #[inline]
    pub(super) fn runtime(self) -> &'static Runtime {
        self.0.runtime
    }

    pub fn global(self) -> Value {
        // SAFETY: the context is live and the result is owned.
        unsafe { self.own(ffi::JS_GetGlobalObject(self.raw())) }
    }

    /// Makes the global object a proxy of itself with this handler.
    pub fn intercept_global(self, handler: &Value) -> Result<()> {
        // SAFETY: the handler is live.
        status(unsafe { ffi::eo_intercept_global(self.enter(), handler.raw_in(self)) }).map(drop)
    }

    /// Makes `eval` and `Function` throw in this context.
    pub fn forbid_eval(self) {
        // SAFETY: the context is live.
        unsafe { ffi::eo_forbid_eval(self.raw()) }
    }

    /// Lets JavaScript use `bytes` of stack below the caller's frame; beyond that it gets a `RangeError`.
    /// Call it on the stack that JavaScript will run on.
    pub fn set_stack_size(self, bytes: usize) {
        let marker = 0u8;
        // SAFETY: the runtime is live.
        unsafe {
            ffi::eo_swap_stack_limit(self.raw_runtime(), (&raw const marker).addr().saturating_sub(bytes))
        };
    }

    /// A call with more arguments gets that `RangeError` too.
    pub fn set_most_arguments(self, count: u32) {
        // SAFETY: the context is live.
        unsafe { ffi::eo_set_most_arguments(self.raw(), count) }
    }

    /// Throws that `RangeError` if the stack has passed the limit. Native code that recurses calls it at each level.
    pub fn check_stack(self) -> Result<()> {
        // SAFETY: the context is live.
        status(unsafe { ffi::eo_check_stack(self.raw()) }).map(drop)
    }

    /// Frees unreachable cycles. Everything else is freed as its last reference goes.
    pub fn run_gc(self) {
        // SAFETY: the runtime is live.
        unsafe { ffi::JS_RunGC(self.raw_runtime()) }
    }

    /// Keeps all that is now alive for good, so that using it changes no reference count and dirties no page.
    pub fn freeze_heap(self) {
        // SAFETY: the context is live.
        unsafe { ffi::eo_freeze_heap(self.raw()) }
    }

    /// Gives back all of the runtime's memory, and runs no finalizer. It is for a thread whose fiber has been dropped:
    /// any later call into the runtime panics.
    pub fn discard(self) {
        let runtime = self.raw_runtime();
        self.runtime().is_discarded.set(true);
        // SAFETY: the runtime is live, and from now on `raw` hands out none of its contexts.
        unsafe { ffi::eo_discard_runtime(runtime) }
    }

    /// Whether an object is being freed. Nothing that a program can see may depend on that, as a frozen one never is.
    pub fn is_freeing(self) -> bool {
        // SAFETY: the context is live.
        unsafe { ffi::eo_is_freeing(self.raw()) }
    }

    /// Sets the `heap_size` at which the next collection starts.
    pub fn set_gc_threshold(self, bytes: usize) {
        // SAFETY: the runtime is live.
        unsafe { ffi::eo_set_gc_threshold(self.raw(), bytes) }
    }

    /// The bytes that this runtime has allocated and not freed.
    pub fn heap_size(self) -> usize {
        // SAFETY: the context is live.
        unsafe { ffi::eo_heap_size(self.raw()) }
    }
}
