use super::missing;
use crate::Error;
use crate::store::{Actors, Column, Mut};
use repnet_netcore::ActorId;
use std::any::type_name;
use std::fmt;

/// Every component of one type, to write by actor. [`World::components_mut`](super::World::components_mut) gives it.
pub struct ComponentsMut<'a, T> {
    pub(super) actors: &'a Actors,
    pub(super) column: Option<&'a mut Column<T>>,
}

impl<T: 'static> ComponentsMut<'_, T> {
    /// The same as [`World::get_mut`](super::World::get_mut).
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    #[inline]
    pub fn get_mut(&mut self, actor: ActorId) -> Result<Mut<'_, T>, Error> {
        let Some(index) = self.actors.find_readable(actor) else {
            return Err(Error::NoSuchActor(actor));
        };
        let column = self.column.as_mut();
        column.and_then(|column| column.get_mut(index)).ok_or_else(|| missing::<T>(actor))
    }
}

impl<T> fmt::Debug for ComponentsMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ComponentsMut").field(&type_name::<T>()).finish()
    }
}
