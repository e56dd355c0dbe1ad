//! Node's command-line options: the defaults, changed by `NODE_OPTIONS` and the thread's `execArgv`.

use everyorder_engine::{Call, Js, Result, Value};

use crate::runtime::half::Half;
use crate::runtime::{collector, environment, process_object, realm, shape, world};
use crate::version::data;

const PARSER: Half =
    Half::new(&["bindings/options/parser.js"], |js| js.object().with("syntax", data::OPTION_SYNTAX));

const INVALID_ARGUMENT: i32 = 9;
/// They need a terminal or a service, or change the engine.
const NOT_SIMULATED: [&str; 14] = [
    "--abort-on-uncaught-exception",
    "--build-snapshot",
    "--disable-proto",
    "--experimental-shadow-realm",
    "--harmony-shadow-realm",
    "--help",
    "--inspect",
    "--inspect-brk",
    "--inspect-wait",
    "--interactive",
    "--jitless",
    "--permission",
    "--run",
    "--watch",
];

pub fn create(js: Js) -> Result<Value> {
    js.functions(&[
        ("getCLIOptionsValues", values),
        ("getCLIOptionsInfo", |call| PARSER.load(call.js)?.call_method("getCLIOptionsInfo", ())),
        ("getOptionsAsFlags", |call| call.ok(world::program(call.js).exec_args.clone())),
        // Each of the embedder's options is off.
        ("getEmbedderOptions", |call| Ok(call.js.object_with_prototype(&call.js.null()))),
    ])
}

/// The words that a worker may not be given, if there are any. `words` is an array, or a `NODE_OPTIONS` string.
pub fn refused_for_worker(js: Js, words: &Value) -> Result<Option<Value>> {
    let values = shape::table(js, "options", data::OPTION_DEFAULTS)?;
    let wrong = PARSER.load(js)?.call_method("parse", (words, values, true))?;
    Ok((wrong.length()? > 0).then_some(wrong))
}

/// How many of the words after `node` are its own options, and their values.
pub fn count_options(js: Js, words: &[String]) -> Result<usize> {
    match words.first() {
        Some(first) if first.starts_with('-') => {
            PARSER.load(js)?.call_method("count", (words.to_vec(),))?.to_usize()
        }
        _ => Ok(0),
    }
}

fn values(call: &Call) -> Result<Value> {
    let js = call.js;
    let values = shape::table(js, "options", data::OPTION_DEFAULTS)?;
    let exec_args = &world::program(js).exec_args;
    let from_env = environment::variables(js)?.get("NODE_OPTIONS")?;
    for words in [from_env.clone(), js.value((!exec_args.is_empty()).then(|| exec_args.to_vec()))] {
        if words.is_undefined() {
            continue;
        }
        let wrong = PARSER.load(js)?.call_method("parse", (words, &values))?;
        if wrong.length()? > 0 {
            let (name, word) = (process_object::argv0(js), wrong.get(0)?.to_string()?);
            let kind = if word.ends_with(" requires an argument") { "" } else { "bad option: " };
            world::print(js, 2, format!("{name}: {kind}{word}\n").as_bytes());
            world::exit(js, INVALID_ARGUMENT);
        }
    }
    if !exec_args.is_empty() || from_env.is_string() {
        apply(js, &values)?;
    }
    Ok(values)
}

/// Does what Node's native side does with options. The library sees to the rest.
fn apply(js: Js, values: &Value) -> Result<()> {
    if let Some(name) = values.get("[not_simulated]")?.as_string() {
        world::not_simulated(js, &format!("the option {name}"));
    }
    if values.get("--check")?.is_true() && values.get("[has_eval_string]")?.is_true() {
        let complaint =
            format!("{}: either --check or --eval can be used, not both\n", process_object::argv0(js));
        world::print(js, 2, complaint.as_bytes());
        world::exit(js, INVALID_ARGUMENT);
    }
    for name in NOT_SIMULATED {
        if values.get(name)?.to_bool() {
            crate::Remedy::DropOption.refuse(js, &format!("the option {name}"));
        }
    }
    if values.get("--expose-gc")?.is_true() {
        collector::prepare(js);
        collector::set_exposed(js, true);
        collector::add_to_context(js)?;
    }
    if values.get("--disallow-code-generation-from-strings")?.is_true() {
        js.forbid_eval();
    }
    if let title = values.get("--title")?
        && title.to_bool()
    {
        realm::process_object(js).set("title", title)?;
    }
    js.global().get("Error")?.set("stackTraceLimit", values.get("--stack-trace-limit")?)
}
