//! The JavaScript that `build.rs` embeds: Node's library, and the halves of our bindings in `js/`.
//! A module's bytecode is read only when it is first asked for.

use std::cell::RefCell;
use std::ops::Range;

use everyorder_engine::{Call, Js, Result, Value};

use crate::boot;

struct Module {
    id: &'static str,
    text: Range<usize>,
    bytecode: Range<usize>,
}

struct Archive {
    /// Sorted by id.
    modules: &'static [Module],
    text: &'static [u8],
    bytecode: &'static [u8],
}

macro_rules! archive {
    ($name:literal) => {
        Archive {
            modules: include!(concat!(env!("OUT_DIR"), "/", $name, ".rs")),
            text: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".text")),
            bytecode: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bytecode")),
        }
    };
}

static NODE: Archive = archive!("node");
static OWN: Archive = archive!("everyorder");

impl Archive {
    fn find(&self, id: &str) -> Option<&Module> {
        self.modules.binary_search_by_key(&id, |module| module.id).ok().map(|index| &self.modules[index])
    }

    fn load(&self, js: Js, id: &str) -> Result<Value> {
        let module =
            self.find(id).ok_or_else(|| js.throw_type_error(&format!("No such built-in module: {id}")))?;
        js.load_bytecode(&self.bytecode[module.bytecode.clone()])
    }
}

/// The id of every module of Node's library, such as `internal/timers`.
pub fn ids() -> impl Iterator<Item = &'static str> {
    NODE.modules.iter().map(|module| module.id)
}

pub fn source(id: &str) -> Option<&'static str> {
    str::from_utf8(&NODE.text[NODE.find(id)?.text.clone()]).ok()
}

/// A module of Node's library, as a function that has not run yet.
pub fn load(js: Js, id: &str) -> Result<Value> {
    NODE.load(js, id)
}

/// Runs `js/NAME.js`, which adds to `binding`.
pub fn run_own(js: Js, name: &str, binding: &Value) -> Result<()> {
    let realm = boot::realm(js);
    let loaders = realm.loaders();
    OWN.load(js, name)?
        .call((), (binding, &realm.primordials, &loaders.internal_binding, &loaders.require))?;
    Ok(())
}

#[derive(Default)]
struct Loaded(RefCell<Vec<(&'static str, Value)>>);

/// What `js/NAME.js` adds to an object that holds only `notSimulated`. It runs once, on first use.
pub fn own(js: Js, name: &'static str) -> Result<Value> {
    own_after(js, name, |_| Ok(()))
}

/// As `own`, for a file that needs `prepare` to put more on that object.
pub fn own_after(js: Js, name: &'static str, prepare: fn(&Value) -> Result<()>) -> Result<Value> {
    let loaded = &js.state::<Loaded>().0;
    if let Some((_, exports)) = loaded.borrow().iter().find(|(known, _)| *known == name) {
        return Ok(exports.clone());
    }
    let exports = js.functions(&[("notSimulated", crate::bindings::inert::not_simulated)])?;
    prepare(&exports)?;
    run_own(js, name, &exports)?;
    loaded.borrow_mut().push((name, exports.clone()));
    Ok(exports)
}

/// Passes a native's call on to a function of `js/NAME.js`, so that start-up need not load that file.
pub fn forward(call: &Call, name: &'static str, function: &str) -> Result<Value> {
    own(call.js, name)?.call_method(function, call.args())
}
