//! Owned JavaScript values and their primitive readings.
//!
//! `as_*` reads a value that already has the type and runs no JavaScript. `to_*` converts as JavaScript does.

use std::fmt;
use std::mem::ManuallyDrop;

use super::{IntoJs, Js, Result, Thrown, ffi};

/// A counted reference to a JavaScript value.
pub struct Value {
    pub(super) raw: ffi::JSValue,
    pub(super) js: Js,
}

impl Js {
    /// # Safety
    /// `raw` must be a reference that the caller owns, from this runtime.
    pub(super) unsafe fn own(self, raw: ffi::JSValue) -> Value {
        Value { raw, js: self }
    }

    /// # Safety
    /// `raw` must be live and from this runtime.
    pub(super) unsafe fn share(self, raw: ffi::JSValue) -> Value {
        (*ManuallyDrop::new(Value { raw, js: self })).clone()
    }

    /// # Safety
    /// As for `own`, or the exception marker.
    pub(super) unsafe fn check(self, raw: ffi::JSValue) -> Result<Value> {
        if raw.tag == i64::from(ffi::JS_TAG_EXCEPTION) { Err(Thrown) } else { Ok(Value { raw, js: self }) }
    }

    pub fn undefined(self) -> Value {
        Value { raw: ffi::JS_UNDEFINED, js: self }
    }

    pub fn null(self) -> Value {
        Value { raw: ffi::JS_NULL, js: self }
    }

    pub fn value(self, value: impl IntoJs) -> Value {
        value.into_js(self)
    }

    pub fn bigint(self, value: i64) -> Value {
        // SAFETY: the context is live and the result is owned.
        unsafe { self.allocated(ffi::JS_NewBigInt64(self.raw(), value)) }
    }

    pub fn date(self, epoch_ms: f64) -> Value {
        // SAFETY: the context is live and the result is owned.
        unsafe { self.allocated(ffi::JS_NewDate(self.raw(), epoch_ms)) }
    }

    /// For constructors that fail only when memory is exhausted, which is fatal here as it is in Rust.
    ///
    /// # Safety
    /// As for `check`.
    pub(super) unsafe fn allocated(self, raw: ffi::JSValue) -> Value {
        // SAFETY: passed on from the caller.
        unsafe { self.check(raw) }.expect("the JavaScript heap is exhausted")
    }
}

/// Turns a C status, negative when an exception is pending, into its truth.
pub(super) fn status(code: i32) -> Result<bool> {
    if code < 0 { Err(Thrown) } else { Ok(code != 0) }
}

impl Value {
    pub fn js(&self) -> Js {
        self.js
    }

    /// The value, borrowed, for a call into `js`.
    pub(super) fn raw_in(&self, js: Js) -> ffi::JSValue {
        assert!(self.js == js || self.js.raw_runtime() == js.raw_runtime(), "a value left its runtime");
        self.raw
    }

    /// The value, with its reference, for a call into `js`.
    pub(super) fn into_raw(self, js: Js) -> ffi::JSValue {
        ManuallyDrop::new(self).raw_in(js)
    }

    fn tag(&self) -> i32 {
        self.raw.tag as i32
    }

    /// A number that no other live object has. It is an address, so neither it nor its order may show.
    pub fn identity(&self) -> usize {
        // SAFETY: the field is read only from an object, which is stored as a pointer.
        if self.is_object() { unsafe { self.raw.u.ptr.addr() } } else { 0 }
    }

    pub fn is_undefined(&self) -> bool {
        self.tag() == ffi::JS_TAG_UNDEFINED
    }

    pub fn is_null(&self) -> bool {
        self.tag() == ffi::JS_TAG_NULL
    }

    pub fn is_nullish(&self) -> bool {
        self.is_undefined() || self.is_null()
    }

    pub fn is_bool(&self) -> bool {
        self.tag() == ffi::JS_TAG_BOOL
    }

    pub fn is_number(&self) -> bool {
        matches!(self.tag(), ffi::JS_TAG_INT | ffi::JS_TAG_FLOAT64)
    }

    pub fn is_bigint(&self) -> bool {
        matches!(self.tag(), ffi::JS_TAG_BIG_INT | ffi::JS_TAG_SHORT_BIG_INT)
    }

    pub fn is_string(&self) -> bool {
        matches!(self.tag(), ffi::JS_TAG_STRING | ffi::JS_TAG_STRING_ROPE)
    }

    pub fn is_symbol(&self) -> bool {
        self.tag() == ffi::JS_TAG_SYMBOL
    }

    /// True for functions too.
    pub fn is_object(&self) -> bool {
        self.tag() == ffi::JS_TAG_OBJECT
    }

    /// Whether this is exactly `true`.
    pub fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    pub fn as_bool(&self) -> Option<bool> {
        // SAFETY: the tag says which field is set.
        self.is_bool().then(|| unsafe { ffi::JS_VALUE_GET_INT(self.raw) != 0 })
    }

    pub fn as_f64(&self) -> Option<f64> {
        // SAFETY: the tag says which field is set.
        unsafe {
            match self.tag() {
                ffi::JS_TAG_INT => Some(ffi::JS_VALUE_GET_INT(self.raw).into()),
                ffi::JS_TAG_FLOAT64 => Some(self.raw.u.float64),
                _ => None,
            }
        }
    }

    /// The number, if it is an integer in range.
    pub fn as_i32(&self) -> Option<i32> {
        self.as_f64().filter(|&number| f64::from(number as i32) == number).map(|number| number as i32)
    }

    /// The number, if it is an integer in range.
    pub fn as_u32(&self) -> Option<u32> {
        self.as_f64().filter(|&number| f64::from(number as u32) == number).map(|number| number as u32)
    }

    /// JavaScript's truthiness.
    pub fn to_bool(&self) -> bool {
        // SAFETY: the value is live.
        unsafe { ffi::JS_ToBool(self.js.raw(), self.raw) > 0 }
    }

    pub fn to_f64(&self) -> Result<f64> {
        if let Some(number) = self.as_f64() {
            return Ok(number);
        }
        let mut number = 0.0;
        // SAFETY: the value is live.
        status(unsafe { ffi::JS_ToFloat64(self.js.enter(), &mut number, self.raw) })?;
        Ok(number)
    }

    /// Converts a number or a `BigInt`, modulo 2^64.
    pub fn to_i64(&self) -> Result<i64> {
        let ctx = if self.is_number() { self.js.raw() } else { self.js.enter() };
        let mut number = 0;
        // SAFETY: the value is live.
        status(unsafe { ffi::JS_ToInt64Ext(ctx, &mut number, self.raw) })?;
        Ok(number)
    }

    /// Converts as `BigInt.asIntN(64, value)` does, which refuses a number.
    pub fn to_bigint64(&self) -> Result<i64> {
        let mut number = 0;
        // SAFETY: the value is live.
        status(unsafe { ffi::JS_ToBigInt64(self.js.enter(), &mut number, self.raw) })?;
        Ok(number)
    }

    /// Converts as `value | 0` does.
    pub fn to_i32(&self) -> Result<i32> {
        let ctx = if self.is_number() { self.js.raw() } else { self.js.enter() };
        let mut number = 0;
        // SAFETY: the value is live.
        status(unsafe { ffi::JS_ToInt32(ctx, &mut number, self.raw) })?;
        Ok(number)
    }

    /// Converts as `value >>> 0` does.
    pub fn to_u32(&self) -> Result<u32> {
        Ok(self.to_i32()? as u32)
    }

    /// Converts to a length or offset. `undefined` is 0, and a negative number is a `RangeError`.
    pub fn to_usize(&self) -> Result<usize> {
        if let Some(number) = self.as_u32() {
            return Ok(number as usize);
        }
        let mut number = 0;
        // SAFETY: the value is live.
        status(unsafe { ffi::JS_ToIndex(self.js.enter(), &mut number, self.raw) })?;
        Ok(number as usize)
    }
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Value {
        if self.tag() < 0 {
            // SAFETY: the value is live.
            unsafe { ffi::JS_DupValue(self.js.raw(), self.raw) };
        }
        Value { raw: self.raw, js: self.js }
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        if self.tag() < 0 {
            // SAFETY: this gives up the reference that the value owns. Negative tags are the counted ones.
            unsafe { ffi::JS_FreeValue(self.js.raw(), self.raw) }
        }
    }
}

/// JavaScript's `===`.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        // SAFETY: both values are live.
        unsafe { ffi::JS_IsStrictEqual(self.js.raw(), self.raw, other.raw_in(self.js)) }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.is_object() {
            return write!(formatter, "[{:?}]", self.class());
        }
        if self.is_symbol() {
            return formatter.write_str("Symbol()");
        }
        formatter.write_str(&self.to_string().map_err(|_| fmt::Error)?)
    }
}
