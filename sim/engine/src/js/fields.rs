//! Numbers that Rust and JavaScript both read and write on every callback, such as Node's counters.

use std::cell::Cell;
use std::ops::Deref;
use std::ptr;

use super::{Element, Js, Result, Value, ffi};

/// A slice to Rust and a typed array to JavaScript. Its memory is never freed or moved.
pub struct Fields<T: 'static> {
    pub array: Value,
    cells: &'static [Cell<T>],
}

impl Js {
    pub fn fields<T: Element>(self, initial: &[T]) -> Result<Fields<T>> {
        let cells = Cell::from_mut(initial.to_vec().leak()).as_slice_of_cells();
        let (start, size) = (cells.as_ptr().cast_mut().cast(), size_of_val(cells) as _);
        // SAFETY: the cells are leaked, may be written through any pointer, and hold a value for every bit pattern.
        // Without a function to free it, the buffer only borrows them.
        let buffer = unsafe {
            self.check(ffi::JS_NewArrayBuffer(self.raw(), start, size, 0, None, ptr::null_mut(), false))
        }?;
        Ok(Fields { array: buffer.view::<T>(0, cells.len())?, cells })
    }
}

impl<T> Deref for Fields<T> {
    type Target = [Cell<T>];

    fn deref(&self) -> &[Cell<T>] {
        self.cells
    }
}
