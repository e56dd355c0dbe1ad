//! Takes over the inner function of Node's `path` that goes through a path letter by letter. Loading packages spends up to
//! a fifth of its time there. The function is pure and never throws, so no program can tell.

use everyorder_engine::{Chars, Js, Result};

use super::realm;
use crate::version::internals::NORMALIZE_PATH;

pub(super) fn install(js: Js) -> Result<()> {
    let user = realm::require_builtin(js, "path")?.get("normalize")?;
    let replaced = user.replace_captured(NORMALIZE_PATH, |original| {
        js.closure(NORMALIZE_PATH, move |call| {
            let (path, may_leave_root, separator) = (call.arg(0), call.arg(1).to_bool(), call.arg(2));
            // `path.win32` has two separators.
            if separator.with_str(|separator| separator != "/")? {
                return original.call((), call.args());
            }
            path.with_chars(|chars| match chars {
                Chars::Latin1(units) => js.string_from_latin1(&without_dots(units, may_leave_root)),
                Chars::Utf16(units) => js.string_from_utf16(&without_dots(units, may_leave_root)),
            })?
        })
    });
    assert!(replaced, "Node's `path` has a function {NORMALIZE_PATH}");
    Ok(())
}

/// The path's segments with `.` and `..` resolved, and no slash at either end.
fn without_dots<Unit: Copy + PartialEq + From<u8>>(path: &[Unit], may_leave_root: bool) -> Vec<Unit> {
    let (slash, dot) = (Unit::from(b'/'), Unit::from(b'.'));
    let mut kept: Vec<&[Unit]> = Vec::new();
    for segment in
        path.split(|&unit| unit == slash).filter(|&segment| !segment.is_empty() && segment != [dot])
    {
        if segment != [dot, dot] || (kept.pop_if(|last| *last != segment).is_none() && may_leave_root) {
            kept.push(segment);
        }
    }
    kept.join(&slash)
}
