//! QuickJS's own C API, and what `c/` adds to it.
//!
//! Every function needs a live context and live values of its runtime. A `JSValue` argument is borrowed and a
//! `JSValue` result is owned, unless QuickJS documents otherwise.

use std::ffi::{c_char, c_int, c_void};

pub use rquickjs_sys::*;

/// Mirrors `EoFrame`.
#[repr(C)]
pub struct RawFrame {
    pub function: JSValue,
    pub file: JSValue,
    pub line: u32,
    pub column: u32,
}

/// Mirrors `EoUnit`.
#[repr(C)]
pub struct Unit {
    pub text: *const u8,
    pub len: usize,
    pub script: u32,
}

unsafe extern "C" {
    pub fn eo_new_context(runtime: *mut JSRuntime) -> *mut JSContext;
    pub fn eo_swap_stack_limit(runtime: *mut JSRuntime, lowest_address: usize) -> usize;
    pub fn eo_check_stack(ctx: *mut JSContext) -> c_int;
    pub fn eo_captured_variable(ctx: *mut JSContext, function: JSValue, name: *const c_char) -> *mut JSValue;
    pub fn eo_is_freeing(ctx: *mut JSContext) -> bool;
    pub fn eo_discard_runtime(rt: *mut JSRuntime);
    pub fn eo_freeze_heap(ctx: *mut JSContext);
    pub fn eo_intercept_global(ctx: *mut JSContext, handler: JSValue) -> c_int;
    pub fn eo_forbid_eval(ctx: *mut JSContext);
    pub fn eo_heap_size(ctx: *mut JSContext) -> usize;
    pub fn eo_set_gc_threshold(ctx: *mut JSContext, bytes: usize);
    pub fn eo_set_most_arguments(ctx: *mut JSContext, count: u32);

    pub fn eo_make_collectable(ctx: *mut JSContext);
    pub fn eo_collect(ctx: *mut JSContext);
    pub fn eo_end_job(ctx: *mut JSContext);
    pub fn eo_has_finalizable(ctx: *mut JSContext) -> bool;
    pub fn eo_has_due_finalizers(ctx: *mut JSContext) -> bool;
    pub fn eo_run_finalizers(ctx: *mut JSContext) -> c_int;
    pub fn eo_has_frozen_target(ctx: *mut JSContext) -> bool;
    pub fn eo_set_heap_limit(ctx: *mut JSContext, bytes: usize);

    pub fn eo_class_of(value: JSValue) -> u8;
    pub fn eo_new_error(ctx: *mut JSContext, kind: c_int, message: JSValue) -> JSValue;
    pub fn eo_entries(ctx: *mut JSContext, collection: JSValue, paired: *mut bool) -> JSValue;
    pub fn eo_keys_beside_elements(
        ctx: *mut JSContext,
        keys: *mut *mut JSPropertyEnum,
        len: *mut u32,
        value: JSValue,
        flags: c_int,
    ) -> c_int;
    pub fn eo_new_symbol(ctx: *mut JSContext, flat_description: JSValue, kind: c_int) -> JSValue;
    pub fn eo_new_latin1(ctx: *mut JSContext, bytes: *const u8, len: usize) -> JSValue;
    pub fn eo_chars(string: JSValue, len: *mut usize, wide: *mut bool) -> *const c_void;
    pub fn eo_bytes(value: JSValue, len: *mut usize) -> *mut u8;
    pub fn eo_new_array_buffer(ctx: *mut JSContext, len: usize) -> JSValue;
    pub fn eo_view_buffer(value: JSValue, offset: *mut usize) -> JSValue;
    pub fn eo_view_extent(value: JSValue) -> u8;

    pub fn eo_compile(
        ctx: *mut JSContext,
        unit: &Unit,
        file: *const c_char,
        first_line: c_int,
        kind: c_int,
    ) -> JSValue;
    pub fn eo_write_bytecode(ctx: *mut JSContext, unit: &Unit, code: JSValue, len: *mut usize) -> *mut u8;
    pub fn eo_read_bytecode(ctx: *mut JSContext, unit: &Unit, bytes: *const u8, len: usize) -> JSValue;
    pub fn eo_is_one_function(script: JSValue, len: usize) -> bool;

    pub fn eo_new_synthetic_module(
        ctx: *mut JSContext,
        file: *const c_char,
        names: *const JSAtom,
        count: usize,
        body: JSValue,
    ) -> JSValue;
    pub fn eo_set_synthetic_export(
        ctx: *mut JSContext,
        module: *mut JSModuleDef,
        name: JSAtom,
        value: JSValue,
    ) -> bool;
    pub fn eo_module_request(
        ctx: *mut JSContext,
        module: *mut JSModuleDef,
        index: usize,
        specifier: *mut JSValue,
        attributes: *mut JSValue,
    ) -> bool;
    pub fn eo_resolve_request(module: *mut JSModuleDef, index: usize, answer: *mut JSModuleDef);
    pub fn eo_module_awaits(module: *mut JSModuleDef) -> bool;
    pub fn eo_module_awaiting_at(ctx: *mut JSContext, module: *mut JSModuleDef, frame: *mut RawFrame)
    -> bool;
    pub fn eo_module_status(module: *mut JSModuleDef) -> u8;
    pub fn eo_module_error(module: *mut JSModuleDef) -> JSValue;
    pub fn eo_instantiate_module(ctx: *mut JSContext, module: *mut JSModuleDef) -> c_int;
    pub fn eo_evaluate_module(ctx: *mut JSContext, module: *mut JSModuleDef) -> JSValue;

    pub fn eo_frame(ctx: *mut JSContext, cursor: *mut *mut c_void, frame: *mut RawFrame) -> bool;
    pub fn eo_last_throw(ctx: *mut JSContext, frame: *mut RawFrame) -> bool;
    pub fn eo_error_frame(ctx: *mut JSContext, error: JSValue, nth: i32, frame: *mut RawFrame) -> bool;
    pub fn eo_caller(ctx: *mut JSContext, depth: c_int, function: *mut JSValue, file: *mut JSValue) -> bool;
    pub fn eo_caller_variable(ctx: *mut JSContext, depth: c_int, name: JSAtom) -> JSValue;
    pub fn eo_set_prepare_stack_trace(ctx: *mut JSContext, callback: JSValue);

    pub fn eo_start_watching(ctx: *mut JSContext, members: *const JSAtom, in_library: c_int, count: c_int);
    pub fn eo_stop_watching(ctx: *mut JSContext);
    pub fn eo_last_serial(ctx: *mut JSContext) -> u32;
    pub fn eo_age_objects(ctx: *mut JSContext);
    pub fn eo_serial(ctx: *mut JSContext, value: JSValue, even_if_fresh: bool) -> u32;
    pub fn eo_digest(value: JSValue) -> u64;
    pub fn eo_peek(object: JSValue, key: JSAtom) -> JSValue;
    pub fn eo_next_site(ctx: *mut JSContext, cursor: *mut *mut c_void) -> u64;
    pub fn eo_describe_site(ctx: *mut JSContext, site: *mut c_void, frame: *mut RawFrame);

    pub fn eo_start_intercepting(ctx: *mut JSContext);
    pub fn eo_intercept_function(function: JSValue) -> bool;
    pub fn eo_describe_function(ctx: *mut JSContext, function: JSValue, frame: *mut RawFrame) -> bool;
    pub fn eo_call_through(
        ctx: *mut JSContext,
        function: JSValue,
        receiver: JSValue,
        argc: c_int,
        argv: *const JSValue,
    ) -> JSValue;

    pub fn eo_take_user_code_ran(ctx: *mut JSContext) -> bool;
    pub fn eo_continuation(ctx: *mut JSContext) -> JSValue;
    pub fn eo_set_continuation(ctx: *mut JSContext, value: JSValue);
    pub fn eo_set_promise_hooks(ctx: *mut JSContext, hooks: *const JSValue);
    pub fn eo_set_tracing(ctx: *mut JSContext, on: bool);
    pub fn eo_enqueue_call(ctx: *mut JSContext, function: JSValue) -> c_int;
    pub fn eo_swap_step_deadline(ctx: *mut JSContext, deadline: u64) -> u64;
    pub fn eo_steps(ctx: *mut JSContext) -> u64;
    pub fn eo_set_step_limit(ctx: *mut JSContext, limit: u64);
}
