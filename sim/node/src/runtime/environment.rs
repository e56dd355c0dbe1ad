//! A thread's environment variables.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use everyorder_engine::{Attributes, Call, Js, Result, Value};

use super::half::Half;
use super::{natives, world};

/// Reads `.env` files.
pub const DOTENV: Half = Half::without_natives(&["runtime/dotenv.js"]);
const PROXY: Half = Half::new(&["runtime/environment.js"], |js| {
    js.functions(&[("changed", share_change)])?.with("variables", variables(js)?)
});

#[derive(Default)]
struct Variables(OnceCell<Value>);

/// The threads that have one environment, by `SHARE_ENV`.
type Sharers = Rc<RefCell<Vec<Js>>>;

/// This thread's variables, as a plain object.
pub fn variables(js: Js) -> Result<&'static Value> {
    let known = &js.state::<Variables>().0;
    if let Some(variables) = known.get() {
        return Ok(variables);
    }
    let variables = known.get_or_init(|| js.object());
    fill(js).map(|()| variables)
}

/// Sets the variables that the thread's program was started with.
pub fn fill(js: Js) -> Result<()> {
    let variables = variables(js)?;
    world::program(js)
        .env
        .iter()
        .try_for_each(|(name, value)| variables.define(name, value, Attributes::PLAIN))
}

/// `process.env`, a proxy around the variables.
pub fn env_object(js: Js) -> Result<Value> {
    let object = PROXY.load(js)?.get("env")?;
    natives::disguise(&object).map(|()| object)
}

fn sharers(js: Js) -> &'static Sharers {
    js.state::<OnceCell<Sharers>>().get_or_init(|| Rc::new(RefCell::new(vec![js])))
}

/// Makes a worker that has not booted yet share the environment of `parent`.
pub fn share(worker: Js, parent: Js) {
    sharers(parent).borrow_mut().push(worker);
    worker.state::<OnceCell<Sharers>>().get_or_init(|| sharers(parent).clone());
}

/// For a worker that has ended.
pub fn stop_sharing(worker: Js) {
    sharers(worker).borrow_mut().retain(|&other| other != worker);
}

/// Repeats a change to `process.env` on the threads that share it. Without a value, it is a deletion.
fn share_change(call: &Call) -> Result<Value> {
    let (name, value) = (call.arg(0).to_string()?, call.arg(1).as_string());
    for &other in sharers(call.js).borrow().iter().filter(|&&other| other != call.js) {
        let variables = variables(other)?;
        match &value {
            Some(value) => variables.define(&name, value, Attributes::PLAIN)?,
            None => drop(variables.delete(&name)?),
        }
    }
    call.ok(())
}
