use super::{Flags, Links, PlayerController, PlayerState, Possession, Side, World};
use crate::Error;
use repnet_netcore::{ActorId, ActorIndex, Location, NetMode, PlayerId, Role, Tick};
use repnet_reppropagate::Replicate;
use std::any::type_name;
use std::fmt;

/// An actor, to ask about.
///
/// The actors that it names, such as its owner, are references: on a client they may not resolve.
#[doc(alias = "AActor")]
#[derive(Clone, Copy)]
pub struct ActorRef<'a> {
    pub(super) world: &'a World,
    pub(super) index: ActorIndex,
}

impl<'a> ActorRef<'a> {
    /// Its id.
    pub fn id(self) -> ActorId {
        self.world.actors[self.index].id
    }

    /// Its component of type `T`.
    pub fn get<T: 'static>(self) -> Option<&'a T> {
        self.world.columns.get(self.index)
    }

    /// The name of its kind, which is the component that it was spawned with.
    pub fn kind(self) -> &'a str {
        let (kind, types) = (self.world.actors[self.index].kind, &self.world.protocol.0);
        match types.components.get(kind.row()) {
            Some(replicated) => types.registry.name(replicated.id),
            None => self.world.columns[kind].type_name(),
        }
    }

    /// Whether its [`kind`](Self::kind) is `T`.
    pub fn is<T: 'static>(self) -> bool {
        self.world.columns.id_of::<T>() == Some(self.world.actors[self.index].kind)
    }

    /// Whether it is a player's controller.
    pub fn is_player_controller(self) -> bool {
        self.get::<PlayerController>().is_some()
    }

    /// Whether it is a player's state.
    pub fn is_player_state(self) -> bool {
        self.get::<PlayerState>().is_some()
    }

    /// The actor that owns it.
    pub fn owner(self) -> Option<ActorId> {
        self.links().owner
    }

    /// The actor that is responsible for what it does, such as the pawn that fired it.
    pub fn instigator(self) -> Option<ActorId> {
        self.links().instigator
    }

    /// The actor that it is attached to.
    #[doc(alias = "GetAttachParentActor")]
    pub fn parent(self) -> Option<ActorId> {
        self.links().parent
    }

    /// The socket of its parent that it is attached to.
    pub fn socket(self) -> Option<u16> {
        self.links().socket
    }

    /// Whether it is hidden.
    pub fn is_hidden(self) -> bool {
        self.links().hidden
    }

    /// The controller that possesses it.
    pub fn controller(self) -> Option<ActorId> {
        self.possession().controller
    }

    /// The pawn that it possesses.
    pub fn pawn(self) -> Option<ActorId> {
        self.possession().pawn
    }

    /// The player whose controller, state or pawn it is. Every client can tell.
    pub fn player(self) -> Option<PlayerId> {
        let controller = self.get::<PlayerController>().map(|of| of.player);
        controller.or(self.get::<PlayerState>().map(|of| of.player)).or(self.possession().player)
    }

    /// The player that is found by following its owners upward. A client can tell only for its own
    /// players.
    #[doc(alias = "GetNetConnection", alias = "GetNetOwningPlayer")]
    pub fn owning_player(self) -> Option<PlayerId> {
        if let Side::Authority(authority) = &self.world.side {
            return authority.relevancy.owning_player(self.index);
        }
        let owners = std::iter::successors(Some(self), |of| self.world.actor(of.owner()?).ok());
        let mut owners = owners.take(self.world.limits.chain as usize + 1);
        owners.find_map(|owner| owner.get::<PlayerController>()).map(|of| of.player)
    }

    /// Its field marked `location`, or on the authority the location that was set for it.
    pub fn location(self) -> Option<Location> {
        let set = || self.world.side.as_authority()?.relevancy.location(self.index);
        self.location_field().or_else(set)
    }

    pub(super) fn location_field(self) -> Option<Location> {
        let mut marked = self.world.protocol.0.components.iter().filter(|of| of.has_location);
        marked.find_map(|of| of.location(&self.world.columns, self.index))
    }

    /// On the authority, how near a viewer must be to receive it.
    pub fn cull_distance(self) -> Option<f64> {
        self.world.side.as_authority()?.relevancy.cull_distance(self.index)
    }

    /// Whether it exists on other machines too.
    pub fn is_replicated(self) -> bool {
        self.has(Flags::REPLICATED)
    }

    /// Whether it was placed in the map and the server is not updating it here.
    pub fn is_stale(self) -> bool {
        self.has(Flags::STALE)
    }

    /// The role of this copy.
    pub fn local_role(self) -> Role {
        match &self.world.side {
            Side::Client(replica) if self.is_replicated() => {
                proxy(replica.received(self.index).is_some_and(|got| got.facts.is_autonomous()))
            }
            _ => Role::Authority,
        }
    }

    /// The role of the copy at the other end. On the server, that is the owning client's copy.
    pub fn remote_role(self) -> Role {
        match &self.world.side {
            _ if !self.is_replicated() => Role::None,
            Side::Client(_) => Role::Authority,
            Side::Authority(authority) => proxy(
                self.has(Flags::MARKED_AUTONOMOUS | Flags::PLAYER_DRIVEN)
                    && authority.owning_party(self.index).is_some_and(|party| !party.is_local()),
            ),
        }
    }

    /// Whether this copy is the original. That is also true of a client's own actors, so it does
    /// not mean "this is the server".
    pub fn has_authority(self) -> bool {
        self.local_role() == Role::Authority
    }

    /// Whether it is a controller, or the pawn of one, that is driven from this machine.
    pub fn is_locally_controlled(self) -> bool {
        match self.controller() {
            Some(controller) => self.world.actor(controller).is_ok_and(Self::is_local_controller),
            None => self.is_local_controller(),
        }
    }

    fn is_local_controller(self) -> bool {
        if let Some(&PlayerController { player }) = self.get() {
            return self.world.seats.of_player(player).is_some();
        }
        self.possession().is_controller
            && (self.world.mode == NetMode::Standalone
                || self.local_role() == Role::AutonomousProxy
                || (self.has_authority() && self.remote_role() != Role::AutonomousProxy))
    }

    /// The tick at which the server held the state that was last received. It never goes back. An
    /// actor that does not change is not sent, so its tick can be old while its state is current.
    ///
    /// On the authority this is the current tick. `None` where no state was ever received.
    pub fn state_tick(self) -> Option<Tick> {
        match &self.world.side {
            Side::Authority(_) => Some(self.world.tick),
            Side::Client(replica) => replica.received(self.index).map(|got| got.tick),
        }
    }

    /// On a client, the last tick before the changes in the latest update began.
    ///
    /// If that is later than the [`state_tick`](Self::state_tick) before, the actor rested until
    /// then. If the two are far apart, its changes were kept waiting by its rate, the budget or loss.
    pub fn rested_until(self) -> Option<Tick> {
        match &self.world.side {
            Side::Authority(_) => None,
            Side::Client(replica) => replica.received(self.index).map(|got| got.rested_until),
        }
    }

    /// Whether the server is keeping changes of this field from this client, which then holds the
    /// last value that it had. Never so on the authority.
    ///
    /// # Errors
    ///
    /// [`Error::NotRegistered`], [`Error::NoSuchField`] or [`Error::NoSuchComponent`].
    pub fn is_withheld<T: Replicate>(self, field: &str) -> Result<bool, Error> {
        let registry = &self.world.protocol.0.registry;
        let component =
            registry.id_of::<T>().ok_or(Error::NotRegistered { component: type_name::<T>() })?;
        let found = registry.fields(component).iter().find(|of| of.name() == field);
        let found = found.ok_or_else(|| Error::NoSuchField {
            component: type_name::<T>(),
            field: field.into(),
        })?;
        self.world.get::<T>(self.id())?;
        Ok(match &self.world.side {
            Side::Client(replica) if self.is_replicated() => {
                replica.received(self.index).is_none_or(|got| !got.facts.admits(found.condition()))
            }
            _ => false,
        })
    }

    pub(super) fn links(self) -> Links {
        self.get().copied().unwrap_or_default()
    }

    pub(super) fn possession(self) -> Possession {
        self.get().copied().unwrap_or_default()
    }

    pub(super) fn has(self, any_of: Flags) -> bool {
        self.world.actors[self.index].flags.intersects(any_of)
    }
}

fn proxy(is_autonomous: bool) -> Role {
    if is_autonomous { Role::AutonomousProxy } else { Role::SimulatedProxy }
}

impl World {
    pub(super) fn at(&self, index: ActorIndex) -> ActorRef<'_> {
        ActorRef { world: self, index }
    }
}

impl fmt::Debug for ActorRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id(), self.kind())
    }
}
