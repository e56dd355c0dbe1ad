//! A small safe API over QuickJS, without lifetimes.
//!
//! A [`Js`] is a context that is never freed, so a [`Value`] may be kept anywhere. Whatever can throw returns
//! [`Result`], whose error says that an exception is pending in the engine; [`Js::catch`] takes it.

mod bytes;
mod collect;
mod context;
mod convert;
mod error;
mod ffi;
mod fields;
mod function;
mod hooks;
mod inspect;
mod intercept;
mod memory;
mod module;
mod object;
mod promise;
mod script;
mod stack;
mod states;
mod string;
mod value;
mod wasm;
mod watch;

pub use bytes::{Element, Extent, SharedMemory};
pub use context::Js;
pub use convert::{IntoArgs, IntoJs, Null};
pub use error::{ErrorKind, Result, Thrown};
pub use fields::Fields;
pub use function::{Call, Native};
pub use hooks::{Hooks, JobKind, Rejection, Tracer};
pub use inspect::Class;
pub use intercept::Interceptor;
pub use module::{Module, ModuleRequest, ModuleStatus};
pub use object::{Attributes, Key, Keys};
pub use promise::{PromiseState, Resolver};
pub use script::{CodeCache, Origin, Script};
pub use stack::{Caller, Frame};
pub use string::Chars;
pub use value::Value;
pub use wasm::WasmHost;
pub use watch::{Access, Gathering, Serial, Site, Target, Watcher};
