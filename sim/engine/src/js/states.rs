//! One value of each Rust type for a runtime. Every native call looks some up, so the slot is known when compiling.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::hash::BuildHasher;
use std::ptr;

use rustc_hash::FxBuildHasher;

use super::Js;

const SLOTS: usize = 256;

type Slot = Cell<Option<(TypeId, &'static dyn Any)>>;

pub(super) struct States([Slot; SLOTS]);

impl Default for States {
    fn default() -> Self {
        Self([const { Cell::new(None) }; SLOTS])
    }
}

impl States {
    /// The slot that holds this type, or the empty one that would.
    #[inline(always)]
    fn slot(&self, id: TypeId) -> &Slot {
        let fits = |slot: &&Slot| slot.get().is_none_or(|(held, _)| held == id);
        let first = &self.0[FxBuildHasher.hash_one(id) as usize % SLOTS];
        Some(first)
            .filter(fits)
            .or_else(|| self.0.iter().find(fits))
            .expect("there are fewer types than slots")
    }
}

impl Js {
    /// This runtime's one value of type `T`, made on first use.
    #[inline]
    pub fn state<T: Default + 'static>(self) -> &'static T {
        self.try_state().unwrap_or_else(|| self.set_state(T::default()))
    }

    /// This runtime's value of type `T`, if it has one.
    #[inline]
    pub fn try_state<T: 'static>(self) -> Option<&'static T> {
        let (_, state) = self.runtime().states.slot(TypeId::of::<T>()).get()?;
        // SAFETY: `set_state` stores each value beside its own type's id.
        Some(unsafe { &*ptr::from_ref(state).cast() })
    }

    /// Sets the value that `state` and `try_state` find from now on.
    #[cold]
    pub fn set_state<T: 'static>(self, state: T) -> &'static T {
        let state: &'static T = Box::leak(Box::new(state));
        self.runtime().states.slot(TypeId::of::<T>()).set(Some((TypeId::of::<T>(), state)));
        state
    }
}
