//! `fs`: each function turns its arguments into one disk request, and the reply into a value.
//!
//! The synchronous, callback and promise forms of a call share that request. A read fills its buffer only
//! when it calls back.

pub mod arguments;
mod contents;
pub mod dispatch;
pub mod handle;
mod loader;
mod make_path;
pub mod metadata;
pub mod names;
mod remove;
mod stat_watcher;

use everyorder_engine::{Js, Result, Value};
use everyorder_kernel::Errno;

use crate::library;

pub fn create(js: Js) -> Result<Value> {
    let binding = js.functions(&[
        ("rmSync", remove::remove),
        ("describeInC", |call| call.ok(Errno(call.arg(0).to_i32()?).c_message())),
        ("cpSyncCheckPaths", |call| library::forward(call, "fs_copy", "checkPaths")),
        ("cpSyncOverrideFile", |call| library::forward(call, "fs_copy", "overrideFile")),
        ("cpSyncCopyDir", |call| library::forward(call, "fs_copy", "copyDirectory")),
    ])?;
    for table in [contents::FUNCTIONS, loader::FUNCTIONS, metadata::FUNCTIONS, names::FUNCTIONS] {
        binding.set_functions(table)?;
    }
    metadata::StatArrays::install(&binding)?;
    handle::install(&binding)?;
    binding
        .with("FSReqCallback", js.class("FSReqCallback", |call| call.ok(()), &[])?)?
        .with("StatWatcher", stat_watcher::class(js)?)?
        .with("kUsePromises", js.symbol("fs_use_promises_symbol"))
}
