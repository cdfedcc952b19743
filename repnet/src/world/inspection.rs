//! What the inspector reads of a world without knowing its types. None of it is promised.

use super::{ActorRef, World};
use repnet_netcore::PlayerId;
use repnet_relevancy::Group;

/// The wire names of the protocol's components, in an order that never changes.
pub fn component_names(world: &World) -> impl Iterator<Item = &str> {
    let catalog = &world.cx.store.catalog;
    catalog.components.iter().map(|component| catalog.registry.name(component.id))
}

/// Whether an actor has the component that is at this place among the [names](component_names).
#[inline]
pub fn has_component(actor: ActorRef<'_>, place: usize) -> bool {
    let store = &actor.world.cx.store;
    let component = store.catalog.components.get(place);
    component.is_some_and(|component| store.columns[component.id.into()].contains(actor.index))
}

/// On the authority, the groups that a player has joined.
pub fn groups_of(world: &World, player: PlayerId) -> &[Group] {
    world.side.authority().map_or(&[], |authority| authority.scene().relevancy().groups_of(player))
}
