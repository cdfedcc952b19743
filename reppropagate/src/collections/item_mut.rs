use std::ops::{Deref, DerefMut};

/// An item met while iterating. It is marked as changed only if it is written through.
#[derive(Debug)]
pub struct ItemMut<'a, T> {
    pub(super) value: &'a mut T,
    pub(super) is_dirty: &'a mut bool,
}

impl<T> Deref for ItemMut<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value
    }
}

impl<T> DerefMut for ItemMut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        *self.is_dirty = true;
        self.value
    }
}
