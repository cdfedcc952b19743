use super::columns::Columns;
use super::component_type::ComponentType;
use super::lendable::{Lendable, LoanKey};
use crate::Error;
use repnet_netcore::{ActorIndex, Location};
use repnet_reppropagate::Registry;
use std::any::type_name;

/// The replicated types of component.
pub(crate) struct Catalog {
    pub(crate) registry: Registry,
    /// In the order of their ids.
    pub(crate) components: Vec<ComponentType>,
    /// Those that can be lent, in the same order.
    pub(crate) lendables: Vec<Lendable>,
}

impl Catalog {
    /// The place of `T` among those that can be lent.
    pub(crate) fn lendable<T: 'static>(&self) -> Result<usize, Error> {
        let place = self.lendables.iter().position(Lendable::is::<T>);
        place.ok_or(Error::NotLendable { component: type_name::<T>() })
    }

    /// An actor's field marked `location`.
    pub(crate) fn location(&self, columns: &Columns, actor: ActorIndex) -> Option<Location> {
        let mut located = self.components.iter().filter(|component| component.has_location);
        located.find_map(|component| component.location(columns, actor))
    }

    /// Every loan that an actor could have.
    #[inline]
    pub(crate) fn loan_keys(&self, actor: ActorIndex) -> impl Iterator<Item = LoanKey> + use<> {
        (0..self.lendables.len()).map(move |lendable| LoanKey { actor, lendable })
    }
}
