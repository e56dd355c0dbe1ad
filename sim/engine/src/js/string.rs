//! Strings and symbols. UTF-8 never holds a lone surrogate: it becomes U+FFFD, as on V8.

use std::ffi::CString;
use std::slice;

use super::{Js, Result, Value, ffi};

/// A string's code units as the engine stores them.
#[derive(Clone, Copy)]
pub enum Chars<'a> {
    Latin1(&'a [u8]),
    Utf16(&'a [u16]),
}

/// In the order of `eo_new_symbol`'s table.
enum SymbolKind {
    Unique,
    Registered,
    Private,
}

/// C strings end at the first NUL.
pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

impl Js {
    /// For text that is known to fit in a string. Use `string_from_utf8` for a program's data.
    pub fn string(self, text: &str) -> Value {
        // SAFETY: the pointer and length describe `text`, and the result is owned.
        unsafe { self.allocated(ffi::JS_NewStringLen(self.raw(), text.as_ptr().cast(), text.len() as _)) }
    }

    /// Invalid sequences become U+FFFD.
    pub fn string_from_utf8(self, bytes: &[u8]) -> Result<Value> {
        let text = String::from_utf8_lossy(bytes);
        // SAFETY: the pointer and length describe `text`, and the result is owned.
        unsafe { self.check(ffi::JS_NewStringLen(self.raw(), text.as_ptr().cast(), text.len() as _)) }
    }

    pub fn string_from_latin1(self, bytes: &[u8]) -> Result<Value> {
        // SAFETY: the pointer and length describe `bytes`, and the result is owned.
        unsafe { self.check(ffi::eo_new_latin1(self.raw(), bytes.as_ptr(), bytes.len())) }
    }

    pub fn string_from_utf16(self, units: &[u16]) -> Result<Value> {
        // SAFETY: the pointer and length describe `units`, and the result is owned.
        unsafe { self.check(ffi::JS_NewStringUTF16(self.raw(), units.as_ptr(), units.len() as _)) }
    }

    fn new_symbol(self, description: &str, kind: SymbolKind) -> Value {
        let description = self.string(description);
        // SAFETY: a new string is flat, and the result is owned.
        unsafe { self.allocated(ffi::eo_new_symbol(self.raw(), description.raw, kind as i32)) }
    }

    pub fn symbol(self, description: &str) -> Value {
        self.new_symbol(description, SymbolKind::Unique)
    }

    /// `Symbol.for(key)`.
    pub fn symbol_for(self, key: &str) -> Value {
        self.new_symbol(key, SymbolKind::Registered)
    }

    /// A key that is never listed or inherited, passes by proxy traps, and can be added to a frozen object.
    pub fn private_symbol(self, description: &str) -> Value {
        self.new_symbol(description, SymbolKind::Private)
    }

    pub fn parse_json(self, text: &str) -> Result<Value> {
        let terminated = [text.as_bytes(), b"\0"].concat();
        // SAFETY: the text has the NUL after it that the parser needs, and the result is owned.
        unsafe {
            self.check(ffi::JS_ParseJSON(
                self.raw(),
                terminated.as_ptr().cast(),
                text.len() as _,
                c"".as_ptr(),
            ))
        }
    }
}

impl Value {
    /// Converts to a string and lends its code units, without copying them.
    pub fn with_chars<R>(&self, read: impl FnOnce(Chars) -> R) -> Result<R> {
        let ctx = if self.is_object() { self.js.enter() } else { self.js.raw() };
        let (mut len, mut wide) = (0, false);
        // SAFETY: `JS_ToString` gives a flat string, whose units do not change while `string` refers to it.
        unsafe {
            let string = self.js.check(ffi::JS_ToString(ctx, self.raw))?;
            let units = ffi::eo_chars(string.raw, &mut len, &mut wide);
            Ok(read(if wide {
                Chars::Utf16(slice::from_raw_parts(units.cast(), len))
            } else {
                Chars::Latin1(slice::from_raw_parts(units.cast(), len))
            }))
        }
    }

    /// Converts to a string and lends it as UTF-8. ASCII is not copied.
    pub fn with_str<R>(&self, read: impl FnOnce(&str) -> R) -> Result<R> {
        self.with_chars(|chars| match chars {
            // SAFETY: ASCII is valid UTF-8.
            Chars::Latin1(bytes) if bytes.is_ascii() => read(unsafe { str::from_utf8_unchecked(bytes) }),
            Chars::Latin1(bytes) => read(&bytes.iter().copied().map(char::from).collect::<String>()),
            Chars::Utf16(units) => read(&String::from_utf16_lossy(units)),
        })
    }

    pub fn to_string(&self) -> Result<String> {
        self.with_str(str::to_owned)
    }

    /// The text, if this is a string.
    pub fn as_string(&self) -> Option<String> {
        self.is_string().then(|| self.to_string().ok()).flatten()
    }

    /// The low byte of each code unit.
    pub fn to_latin1(&self) -> Result<Vec<u8>> {
        self.with_chars(|chars| match chars {
            Chars::Latin1(bytes) => bytes.to_vec(),
            Chars::Utf16(units) => units.iter().map(|&unit| unit as u8).collect(),
        })
    }

    pub fn to_utf16(&self) -> Result<Vec<u16>> {
        self.with_chars(|chars| match chars {
            Chars::Latin1(bytes) => bytes.iter().copied().map(u16::from).collect(),
            Chars::Utf16(units) => units.to_vec(),
        })
    }
}
