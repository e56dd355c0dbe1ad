//! Compiling and running source text, and saving it as bytecode.

use std::slice;

use super::string::c_string;
use super::{ErrorKind, Js, Result, Thrown, Value, ffi};

/// A column offset is made of real spaces.
const MAX_COLUMN_OFFSET: i32 = 1 << 16;

/// Where source text came from. A plain file name converts to one.
#[derive(Debug, Clone, Copy)]
pub struct Origin<'a> {
    pub file: &'a str,
    pub line_offset: i32,
    /// Applies to the first line.
    pub column_offset: i32,
    /// Tells `Hooks::import` and `Hooks::import_meta` which script asks. 0 is no script.
    pub script: u32,
}

impl<'a> From<&'a str> for Origin<'a> {
    fn from(file: &'a str) -> Origin<'a> {
        Origin { file, line_offset: 0, column_offset: 0, script: 0 }
    }
}

/// What source text is parsed as.
pub(super) enum Goal<'a> {
    Script,
    Module,
    FunctionBody(&'a [&'a str]),
}

/// A compiled script, which can run many times in the context that compiled it.
#[derive(Clone)]
pub struct Script(Value);

impl Script {
    pub fn js(&self) -> Js {
        self.0.js
    }

    /// Returns the script's completion value.
    pub fn run(&self) -> Result<Value> {
        self.0.js.run(self.0.clone())
    }
}

impl Js {
    /// The result is engine-internal code, which must not reach JavaScript.
    pub(super) fn compile(self, source: &str, origin: Origin, goal: Goal) -> Result<Value> {
        let mut first_line = origin.line_offset.saturating_add(1);
        let mut text = String::with_capacity(source.len() + 100);
        if let Goal::FunctionBody(parameters) = goal {
            // On a line of its own, so that positions do not move. It is also the text that V8 shows.
            text.extend(["(function (", &parameters.join(", "), ") {\n"]);
            first_line -= 1;
        }
        text.extend((0..origin.column_offset.min(MAX_COLUMN_OFFSET)).map(|_| ' '));
        text.extend(source.strip_prefix("#!").map_or(["", source], |rest| ["//", rest]));
        let is_function = matches!(goal, Goal::FunctionBody(_));
        text.push_str(if is_function { "\n})\0" } else { "\0" });

        let kind =
            if matches!(goal, Goal::Module) { ffi::JS_EVAL_TYPE_MODULE } else { ffi::JS_EVAL_TYPE_GLOBAL };
        let (file, len) = (c_string(origin.file), text.len() - 1);
        // SAFETY: the text has the NUL after it that the parser needs, and the result is owned.
        let code = unsafe {
            self.check(ffi::eo_compile(
                self.enter(),
                text.as_ptr().cast(),
                len,
                file.as_ptr(),
                first_line,
                kind as i32,
                origin.script,
            ))
        }?;
        // SAFETY: the code is a compiled script.
        if is_function && !unsafe { ffi::eo_is_one_function(code.raw, len - "()".len()) } {
            return Err(self.throw_error(ErrorKind::Syntax, "Unexpected token '}'"));
        }
        Ok(code)
    }

    pub(super) fn run(self, code: Value) -> Result<Value> {
        // SAFETY: the call takes the code's reference and checks its type. The result is owned.
        unsafe { self.check(ffi::JS_EvalFunction(self.enter(), code.into_raw(self))) }
    }

    pub fn compile_script<'a>(self, source: &str, origin: impl Into<Origin<'a>>) -> Result<Script> {
        self.compile(source, origin.into(), Goal::Script).map(Script)
    }

    /// Runs a sloppy script and returns its completion value.
    pub fn eval<'a>(self, source: &str, origin: impl Into<Origin<'a>>) -> Result<Value> {
        self.compile_script(source, origin)?.run()
    }

    /// A function whose body is `source`, as V8's `CompileFunction` makes: no wrapper text shifts positions.
    pub fn compile_function<'a>(
        self,
        source: &str,
        origin: impl Into<Origin<'a>>,
        parameters: &[&str],
    ) -> Result<Value> {
        self.run(self.compile(source, origin.into(), Goal::FunctionBody(parameters))?)
    }

    /// As `compile_function`, but gives bytecode for `load_bytecode`. Without its source, the text of a
    /// function is that of a native one; stack traces keep their positions.
    pub fn compile_to_bytecode(
        self,
        source: &str,
        file: &str,
        parameters: &[&str],
        keep_source: bool,
    ) -> Result<Vec<u8>> {
        let code = self.compile(source, file.into(), Goal::FunctionBody(parameters))?;
        let flags = ffi::JS_WRITE_OBJ_BYTECODE | if keep_source { 0 } else { ffi::JS_WRITE_OBJ_STRIP_SOURCE };
        let mut len = 0;
        // SAFETY: a result that is not null has `len` bytes, which are copied before they are freed.
        unsafe {
            let written = ffi::JS_WriteObject(self.raw(), &mut len, code.raw, flags as i32);
            if written.is_null() {
                return Err(Thrown);
            }
            let bytecode = slice::from_raw_parts(written, len as usize).to_vec();
            ffi::js_free(self.raw(), written.cast());
            Ok(bytecode)
        }
    }

    /// The function that `compile_to_bytecode` compiled. QuickJS trusts bytecode, so it must come from this
    /// build and never from a file that a user supplies.
    pub fn load_bytecode(self, bytecode: &[u8]) -> Result<Value> {
        let flags = ffi::JS_READ_OBJ_BYTECODE as i32;
        // SAFETY: the pointer and length describe bytecode that this engine wrote, and the result is owned.
        self.run(unsafe {
            self.check(ffi::JS_ReadObject(self.raw(), bytecode.as_ptr(), bytecode.len() as _, flags))
        }?)
    }
}
