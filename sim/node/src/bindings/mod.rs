//! The table behind `internalBinding(name)`. A binding is built when the library first asks for it, and then
//! gets its constants, and "not simulated" stand-ins for whatever it lacks, from [`crate::shape`].

mod active;
pub mod async_wrap;
pub mod atomics;
pub mod buffer;
mod builtins;
mod cares_wrap;
mod checks;
mod cjs_lexer;
pub mod contextify;
pub mod credentials;
mod crypto;
pub mod errors;
pub mod fs;
mod fs_dir;
mod fs_event_wrap;
pub mod globals;
mod http_parser;
pub mod inert;
mod intl;
pub mod messaging;
pub mod module_wrap;
mod modules;
mod options;
mod package_json;
pub mod performance;
mod pipe_wrap;
pub mod process_methods;
mod serdes;
pub mod signal_wrap;
mod socket_address;
pub mod stream_wrap;
mod string_decoder;
mod syntax_tree;
pub mod task_queue;
mod tcp_wrap;
mod text;
pub mod timers;
mod tls_wrap;
pub mod types;
mod typescript;
mod udp_wrap;
mod url;
mod util;
pub mod uv;
mod v8;
pub mod worker;
mod zlib;

use everyorder_engine::{ErrorKind, Js, Result, Thrown, Value};
use everyorder_kernel::disk::HOME;

use crate::{library, shape};

pub fn create(js: Js, name: &str) -> Result<Value> {
    let (name, members) = shape::of_binding(name).ok_or_else(|| unknown(js, name))?;
    let binding = match name {
        "async_context_frame" => task_queue::async_context_frame(js),
        "async_wrap" => async_wrap::create(js),
        "blob" => library::own(js, "blob"),
        "block_list" => library::own(js, "block_list"),
        "buffer" => buffer::create(js),
        "builtins" => builtins::create(js),
        "cares_wrap" => cares_wrap::create(js),
        "config" => inert::config(js),
        "cjs_lexer" => cjs_lexer::create(js),
        "contextify" => contextify::create(js),
        "credentials" => credentials::create(js),
        "diagnostics_channel" => inert::diagnostics_channel(js),
        "encoding_binding" => text::encoding_binding(js),
        "errors" => errors::create(js),
        "fs" => fs::create(js),
        "crypto" => crypto::create(js),
        "fs_event_wrap" => fs_event_wrap::create(js),
        "tls_wrap" => tls_wrap::create(js),
        "zlib" => zlib::create(js),
        "fs_dir" => fs_dir::create(js),
        "http_parser" => http_parser::create(js),
        "http2" => inert::http2(js),
        "icu" => text::icu(js),
        "inspector" => inert::inspector(js),
        "messaging" => messaging::create(js),
        "mksnapshot" => inert::mksnapshot(js),
        "module_wrap" => module_wrap::create(js),
        "modules" => modules::create(js),
        "options" => options::create(js),
        "os" => os(js),
        "performance" => performance::create(js),
        "pipe_wrap" => pipe_wrap::create(js),
        "process_methods" => process_methods::create(js),
        "report" => inert::report(js),
        "sea" => inert::sea(js),
        "serdes" => serdes::create(js),
        "signal_wrap" => signal_wrap::create(js),
        "stream_wrap" => stream_wrap::create(js),
        "string_decoder" => string_decoder::create(js),
        "symbols" => Ok(crate::boot::realm(js).symbols.clone()),
        "task_queue" => task_queue::create(js),
        "tcp_wrap" => tcp_wrap::create(js),
        "timers" => timers::create(js),
        "trace_events" => inert::trace_events(js),
        "tty_wrap" => inert::tty_wrap(js),
        "types" => types::create(js),
        "udp_wrap" => udp_wrap::create(js),
        "url" => url::create(js),
        "util" => util::create(js),
        "uv" => uv::create(js),
        "v8" => v8::create(js),
        "wasm_web_api" => inert::wasm_web_api(js),
        "worker" => worker::create(js),
        _ => Ok(js.object()),
    }?;
    shape::complete(&binding, name, members)?;
    Ok(binding)
}

pub fn unknown(js: Js, name: &str) -> Thrown {
    js.throw_coded(ErrorKind::Error, "ERR_INVALID_MODULE", &format!("No such binding: {name}"))
}

fn os(js: Js) -> Result<Value> {
    let binding = js.object().with("home", HOME)?.with("pid", process_methods::PID)?;
    library::run_own(js, "os", &binding)?;
    Ok(binding)
}
