use std::ops::{Deref, DerefMut};

/// A value that knows whether it was written since it was last taken. Reading marks nothing.
///
/// The mark moves with the value, so swap the contents of two of these, not the wrappers.
///
/// ```
/// use repnet_reppropagate::Tracked;
///
/// let mut health = Tracked::new(100);
/// assert!(health.take_dirty().is_some(), "a new value is dirty");
/// assert!(health.take_dirty().is_none());
/// *health -= 10;
/// assert_eq!(health.take_dirty(), Some(&mut 90));
/// ```
#[derive(Debug)]
pub struct Tracked<T> {
    value: T,
    is_dirty: bool,
}

impl<T> Tracked<T> {
    /// Wraps a value, which starts dirty.
    pub const fn new(value: T) -> Self {
        Self { value, is_dirty: true }
    }

    /// Whether it was written since [`take_dirty`](Self::take_dirty).
    pub const fn is_dirty(&self) -> bool {
        self.is_dirty
    }

    /// The value, if it is dirty. It is clean afterwards.
    #[inline]
    pub fn take_dirty(&mut self) -> Option<&mut T> {
        std::mem::take(&mut self.is_dirty).then_some(&mut self.value)
    }

    /// Unwraps the value.
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Tracked<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.is_dirty = true;
        &mut self.value
    }
}

impl<T: Clone> Clone for Tracked<T> {
    fn clone(&self) -> Self {
        Self::new(self.value.clone())
    }
}

impl<T: Default> Default for Tracked<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Tracked<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}
