//! Starts Node's library on one thread, by the scripts and in the order of Node's own `Realm::RunBootstrapping`.

use std::cell::OnceCell;

use everyorder_engine::{Attributes, Js, Result, Value};

use super::realm::{self, Loaders, Realm};
use super::{async_wrap, environment, native_paths, natives, process_object, shape, threads, world};
use crate::version::{data, internals, library};

/// What the layers above the runtime add to it. It is the runtime's only way to call upwards.
#[derive(Clone, Copy)]
pub struct Extensions {
    /// Answers `internalBinding(name)`.
    pub create_binding: fn(Js, &str) -> Result<Value>,
    pub install_globals: fn(Js) -> Result<()>,
    /// The exit code of a program whose entry point is still awaiting when its loop ends.
    pub unsettled_await_code: fn(Js) -> Result<Option<i32>>,
}

/// Loads everything that does not depend on the program.
pub fn bootstrap(js: Js) -> Result<()> {
    let extensions = world::of(js).extensions;
    let bare = || js.object_with_prototype(&js.null());
    let private_symbols = bare();
    for name in internals::PRIVATE_SYMBOLS {
        private_symbols.set(name, js.private_symbol(name))?;
    }
    let realm = js.set_state(Realm {
        process: js.object_with_prototype(&process_prototype(js)?),
        primordials: bare(),
        symbols: shape::table(js, "symbols", data::of_binding("symbols").unwrap_or_default().1)?,
        private_symbols,
        context_exports: bare(),
        loaders: OnceCell::new(),
    });
    (extensions.install_globals)(js)?;
    for name in internals::PER_CONTEXT_SCRIPTS {
        let parameters = (&realm.context_exports, &realm.primordials, &realm.private_symbols, &realm.symbols);
        library::load(js, &format!("internal/per_context/{name}"))?.call((), parameters)?;
    }
    process_object::prepare(&realm.process)?;

    let linked = js.function("getLinkedBinding", |call| {
        Err(natives::unknown_binding(call.js, &call.arg(0).to_string()?))
    });
    let internal = js.closure("getInternalBinding", move |call| {
        (extensions.create_binding)(call.js, &call.arg(0).to_string()?)
    });
    library::load(js, "internal/bootstrap/realm")?
        .call((), (&realm.process, linked, internal, &realm.primordials))?;

    let switches = match threads::is_main_thread(js) {
        true => ["switches/is_main_thread", "switches/does_own_process_state"],
        false => ["switches/is_not_main_thread", "switches/does_not_own_process_state"],
    };
    for name in internals::BOOTSTRAP_SCRIPTS.into_iter().chain(switches) {
        run_script(js, &format!("internal/bootstrap/{name}"))?;
    }
    native_paths::install(js)?;
    realm.process.define("env", environment::env_object(js)?, Attributes::PLAIN)
}

/// Runs the program's first synchronous stretch. The caller drains ticks afterwards.
pub fn run_main(js: Js) -> Result<()> {
    let main = if threads::is_main_thread(js) {
        load_env_files(js);
        main_script(js)?
    } else {
        "internal/main/worker_thread"
    };
    async_wrap::main_scope(js, || run_script(js, main))
}

/// What Node does with its command line, as `node::StartExecution` decides it.
fn main_script(js: Js) -> Result<&'static str> {
    const SCRIPT: &str = "internal/main/run_main_module";
    let program = world::program(js);
    let has_script = !matches!(program.entry.as_str(), "" | "-");
    if has_script && program.exec_args.is_empty() {
        return Ok(SCRIPT);
    }
    let options = realm::require_builtin(js, "internal/options")?;
    let is_set = |name| Ok(options.call_method("getOptionValue", (name,))?.is_true());
    if is_set("--version")? {
        world::print(
            js,
            1,
            format!("{}\n", realm::process_object(js).get("version")?.to_string()?).as_bytes(),
        );
        world::exit(js, 0);
    }
    let other = match (is_set("[has_eval_string]")?, is_set("--check")?, is_set("--test")?) {
        (true, ..) => "internal/main/eval_string",
        (_, true, _) => "internal/main/check_syntax",
        (.., true) => "internal/main/test_runner",
        _ if has_script => return Ok(SCRIPT),
        _ => "internal/main/eval_stdin",
    };
    crate::trace::script_starts(js);
    Ok(other)
}

/// `--env-file`. A variable that is set stays, so the last file, which wins, is read first.
fn load_env_files(js: Js) {
    const BAD_ARGUMENT: i32 = 9;
    let words = &world::program(js).exec_args;
    for (index, word) in words.iter().enumerate().rev().filter(|(_, word)| word.starts_with("--env-file")) {
        let (option, path) =
            word.split_once('=').unwrap_or((word, words.get(index + 1).map_or("", String::as_str)));
        if realm::process_object(js).call_method("loadEnvFile", (path,)).map_err(|_| js.catch()).is_ok() {
            continue;
        }
        if option == "--env-file" {
            world::print(js, 2, format!("node: {path}: not found\n").as_bytes());
            world::exit(js, BAD_ARGUMENT);
        }
        world::print(js, 2, format!("{path} not found. Continuing without it.\n").as_bytes());
    }
}

fn run_script(js: Js, id: &str) -> Result<()> {
    let realm = realm::of(js);
    let Loaders { internal_binding, require } = realm.loaders();
    library::load(js, id)?.call((), (&realm.process, require, internal_binding, &realm.primordials))?;
    Ok(())
}

/// Its constructor is no class, since Jest calls it without `new` as it copies `process`.
fn process_prototype(js: Js) -> Result<Value> {
    let (constructor, prototype) = (js.function("process", |call| call.ok(())), js.functions(&[])?);
    constructor.define("prototype", &prototype, Attributes::HIDDEN)?;
    prototype.define("constructor", &constructor, Attributes::HIDDEN)?;
    Ok(prototype)
}
