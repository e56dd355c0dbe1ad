//! The bytes of array buffers, typed arrays and data views. A detached or out-of-range view has none.

use std::ptr::{self, NonNull};
use std::slice;

use super::{Class, Js, Result, Value, ffi};

mod sealed {
    pub trait Sealed {}
}

/// The element type of a typed array. Every bit pattern is a value.
pub trait Element: Copy + sealed::Sealed {
    #[doc(hidden)]
    const KIND: ffi::JSTypedArrayEnum;
}

macro_rules! elements {
    ($($type:ty => $kind:ident,)+) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const KIND: ffi::JSTypedArrayEnum = ffi::$kind;
        }
    )+};
}

elements! {
    u8 => JSTypedArrayEnum_JS_TYPED_ARRAY_UINT8,
    i8 => JSTypedArrayEnum_JS_TYPED_ARRAY_INT8,
    u16 => JSTypedArrayEnum_JS_TYPED_ARRAY_UINT16,
    i16 => JSTypedArrayEnum_JS_TYPED_ARRAY_INT16,
    u32 => JSTypedArrayEnum_JS_TYPED_ARRAY_UINT32,
    i32 => JSTypedArrayEnum_JS_TYPED_ARRAY_INT32,
    u64 => JSTypedArrayEnum_JS_TYPED_ARRAY_BIG_UINT64,
    i64 => JSTypedArrayEnum_JS_TYPED_ARRAY_BIG_INT64,
    f32 => JSTypedArrayEnum_JS_TYPED_ARRAY_FLOAT32,
    f64 => JSTypedArrayEnum_JS_TYPED_ARRAY_FLOAT64,
}

/// How much of its buffer a view shows. Mirrors `eo_view_extent`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Fixed,
    /// Up to the end, as the buffer is resized.
    Tracking,
    /// Its buffer has shrunk or is detached.
    OutOfBounds,
}

/// The bytes of a `SharedArrayBuffer`. They outlive the runtime that made them.
#[derive(Clone, Copy)]
pub struct SharedMemory(NonNull<[u8]>);

impl Js {
    /// A buffer of zeros.
    pub fn array_buffer(self, len: usize) -> Result<Value> {
        // SAFETY: the context is live and the result is owned.
        unsafe { self.check(ffi::eo_new_array_buffer(self.raw(), len)) }
    }

    pub fn array_buffer_from(self, bytes: &[u8]) -> Result<Value> {
        // SAFETY: the pointer and length describe `bytes`, and the result is owned.
        unsafe { self.check(ffi::JS_NewArrayBufferCopy(self.raw(), bytes.as_ptr(), bytes.len() as _)) }
    }

    /// A `SharedArrayBuffer` of a fixed length.
    pub fn shared_buffer(self, SharedMemory(bytes): SharedMemory) -> Result<Value> {
        let (start, len) = (bytes.as_ptr().cast(), bytes.len() as _);
        // SAFETY: shared memory is never freed or moved, and the result is owned.
        unsafe { self.check(ffi::JS_NewArrayBuffer(self.raw(), start, len, 0, None, ptr::null_mut(), true)) }
    }

    /// A typed array of `len` zeros: `js.typed_array::<f64>(3)`.
    pub fn typed_array<T: Element>(self, len: usize) -> Result<Value> {
        self.array_buffer(len.saturating_mul(size_of::<T>()))?.view::<T>(0, len)
    }

    /// A typed array with a copy of `elements`.
    pub fn typed_array_from<T: Element>(self, elements: &[T]) -> Result<Value> {
        // SAFETY: an `Element` has no padding, so all of its bytes are initialised.
        let bytes = unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) };
        self.array_buffer_from(bytes)?.view::<T>(0, elements.len())
    }
}

impl Value {
    /// A typed array of `len` elements over this array buffer.
    pub fn view<T: Element>(&self, byte_offset: usize, len: usize) -> Result<Value> {
        let js = self.js;
        if !self.is_any_array_buffer() {
            return Err(js.throw_type_error("argument must be an ArrayBuffer"));
        }
        let mut args = [self.raw, js.value(byte_offset).raw, js.value(len).raw];
        // SAFETY: the buffer is live, numbers are not counted, and the result is owned.
        unsafe { js.check(ffi::JS_NewTypedArray(js.raw(), 3, args.as_mut_ptr(), T::KIND)) }
    }

    /// The array buffer under this view, and the view's offset in it.
    pub fn view_buffer(&self) -> Option<(Value, usize)> {
        let mut offset = 0;
        // SAFETY: the value is live and the result is owned.
        let buffer = unsafe { self.js.own(ffi::eo_view_buffer(self.raw, &mut offset)) };
        buffer.is_object().then_some((buffer, offset))
    }

    /// `Fixed` for anything but a view.
    pub fn extent(&self) -> Extent {
        // SAFETY: the value is live.
        match unsafe { ffi::eo_view_extent(self.raw) } {
            0 => Extent::Fixed,
            1 => Extent::Tracking,
            _ => Extent::OutOfBounds,
        }
    }

    /// Valid until JavaScript next runs.
    #[inline]
    fn raw_bytes(&self) -> Option<NonNull<[u8]>> {
        let mut len = 0;
        // SAFETY: the value is live.
        let start = unsafe { ffi::eo_bytes(self.raw, &mut len) };
        Some(NonNull::slice_from_raw_parts(NonNull::new(start)?, len))
    }

    fn required_bytes(&self) -> Result<NonNull<[u8]>> {
        self.raw_bytes().ok_or_else(|| {
            self.js.throw_coded(super::ErrorKind::Type, "ERR_INVALID_ARG_TYPE", "argument must be a buffer")
        })
    }

    pub fn shared_memory(&self) -> Option<SharedMemory> {
        self.raw_bytes().filter(|_| self.class() == Class::SharedArrayBuffer).map(SharedMemory)
    }

    /// The length in bytes, if this is a buffer or a view.
    pub fn byte_length(&self) -> Option<usize> {
        self.raw_bytes().map(NonNull::len)
    }

    /// Lends the bytes of a buffer or view. `read` may make strings, buffers and errors.
    ///
    /// # Panics
    /// If `read` does anything that could run JavaScript, such as `get`, `set` or `call`.
    pub fn with_bytes<R>(&self, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let bytes = self.required_bytes()?;
        let _guard = self.js.runtime().bytes.borrow();
        // SAFETY: the guard keeps JavaScript and every writer away, and `self` keeps the buffer alive.
        Ok(read(unsafe { bytes.as_ref() }))
    }

    /// As `with_bytes`, for writing. No other buffer may be touched meanwhile: see `copy_bytes`.
    pub fn with_bytes_mut<R>(&self, write: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        let mut bytes = self.required_bytes()?;
        let _guard = self.js.runtime().bytes.borrow_mut();
        // SAFETY: the guard keeps JavaScript and every other borrower away, and `self` keeps the buffer alive.
        Ok(write(unsafe { bytes.as_mut() }))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.with_bytes(<[u8]>::to_vec)
    }

    /// Copies up to `len` bytes into `target`, which may overlap, and returns how many fitted.
    pub fn copy_bytes(&self, start: usize, target: &Value, target_start: usize, len: usize) -> Result<usize> {
        let (from, to) = (self.required_bytes()?, target.required_bytes()?);
        let len = len.min(from.len().saturating_sub(start)).min(to.len().saturating_sub(target_start));
        if len > 0 {
            self.js.enter();
            target.js.enter();
            // SAFETY: both ranges are in bounds, and `enter` checked that no slice is lent.
            unsafe {
                ptr::copy(
                    from.cast::<u8>().add(start).as_ptr(),
                    to.cast::<u8>().add(target_start).as_ptr(),
                    len,
                )
            };
        }
        Ok(len)
    }

    fn element_pointer<T: Element>(&self, index: usize) -> Option<NonNull<T>> {
        self.js.enter();
        let bytes = self.raw_bytes().filter(|bytes| index < bytes.len() / size_of::<T>())?;
        // SAFETY: the index is in bounds.
        Some(unsafe { bytes.cast::<T>().add(index) })
    }

    /// Reads this buffer or view as an array of `T`.
    pub fn element<T: Element>(&self, index: usize) -> Option<T> {
        // SAFETY: the pointer is in bounds and no slice is lent.
        self.element_pointer(index).map(|element| unsafe { element.read_unaligned() })
    }

    /// Writes to this buffer or view as an array of `T`. As in JavaScript, a write out of range does nothing.
    pub fn set_element<T: Element>(&self, index: usize, value: T) {
        if let Some(element) = self.element_pointer(index) {
            // SAFETY: the pointer is in bounds and no slice is lent.
            unsafe { element.write_unaligned(value) }
        }
    }

    /// Detaches this array buffer. Anything else is left alone.
    pub fn detach(&self) {
        // SAFETY: the value is live, and `enter` checks that no slice is lent.
        unsafe { ffi::JS_DetachArrayBuffer(self.js.enter(), self.raw) }
    }
}
