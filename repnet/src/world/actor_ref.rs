use super::actor_mut::UpdateRate;
use super::{Side, World};
use crate::Error;
use crate::authority::Audience;
use crate::store::{Lendable, Life, Links, PlayerController, PlayerState, Possession, Settings};
use crate::time::Writing;
use repnet_netcore::value::SubObjectRef;
use repnet_netcore::{ActorId, ActorIndex, Location, NetMode, PlayerId, Role, Tick};
use repnet_relevancy::{Group, Relevancy, Scope};
use repnet_reppropagate::component::{Field, field_of};
use repnet_reppropagate::{Replicate, SubObjects};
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
        self.world.cx.store.actors[self.index].id
    }

    /// Its component of type `T`.
    pub fn get<T: 'static>(self) -> Option<&'a T> {
        self.world.cx.store.columns.get(self.index)
    }

    /// The name of its kind, which is the component that it was spawned with, or else
    /// [`UnknownKind`](crate::UnknownKind).
    pub fn kind(self) -> &'a str {
        self.world.cx.store.kind(self.index)
    }

    /// Whether its [`kind`](Self::kind) is `T`.
    pub fn is<T: 'static>(self) -> bool {
        self.world.cx.store.columns.id_of::<T>()
            == Some(self.world.cx.store.actors[self.index].kind)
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

    /// Whether it is a controller: a player's, or one that was [made](crate::ActorMut::make_controller) one.
    pub fn is_controller(self) -> bool {
        self.possession().is_controller
    }

    /// The player whose controller, state or pawn it is. Every client can tell.
    pub fn player(self) -> Option<PlayerId> {
        let controller = self.get::<PlayerController>().map(|controller| controller.player);
        let state = || self.get::<PlayerState>().map(|state| state.player);
        controller.or_else(state).or(self.possession().player.filter(|_| !self.has_lapsed()))
    }

    /// The player that is found by following its owners upward. A client can tell only for its own
    /// players.
    #[doc(alias = "GetNetConnection", alias = "GetNetOwningPlayer")]
    pub fn owning_player(self) -> Option<PlayerId> {
        match &self.world.side {
            Side::Authority(authority) => authority.scene().relevancy().owning_player(self.index),
            Side::Client(replica) => replica.owning_player(&self.world.cx, self.index),
        }
    }

    /// Its field marked `location`, or on the authority the location that was set for it.
    pub fn location(self) -> Option<Location> {
        match &self.world.side {
            Side::Authority(authority) => {
                authority.scene().location(&self.world.cx.store, self.index)
            }
            Side::Client(_) => self.world.cx.store.location(self.index),
        }
    }

    /// The level that it is in. A client can tell for the actors that it has placed, and for its own.
    #[doc(alias = "GetLevel")]
    pub fn level(self) -> Option<crate::LevelId> {
        match &self.world.side {
            Side::Authority(authority) => authority.scene().relevancy().level(self.index),
            Side::Client(replica) => replica.level_of(&self.world.cx.store, self.index),
        }
    }

    /// Whether it exists on other machines too.
    pub fn is_replicated(self) -> bool {
        self.life().is_replicated()
    }

    /// Whether it was placed in the map and the server is not updating it here. It is then simulated
    /// and not this client's, whatever its [owner](Self::owner) last was.
    pub fn is_stale(self) -> bool {
        matches!(self.life(), Life::Stale | Life::StaleGoing)
    }

    /// The role of this copy.
    pub fn local_role(self) -> Role {
        self.world
            .side
            .replica()
            .map_or(Role::Authority, |replica| replica.local_role(&self.world.cx.store, self.index))
    }

    /// The role of the copy at the other end. On the server, that is the owning client's copy.
    pub fn remote_role(self) -> Role {
        match &self.world.side {
            _ if !self.is_replicated() => Role::None,
            Side::Authority(authority) => authority.remote_role(&self.world.cx.store, self.index),
            Side::Client(_) => Role::Authority,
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
            _ if self.has_lapsed() => false,
            Some(controller) => self.world.actor(controller).is_ok_and(Self::is_local_controller),
            None => self.is_local_controller(),
        }
    }

    fn is_local_controller(self) -> bool {
        if let Some(&PlayerController { player }) = self.get() {
            return self.world.side.seats().of_player(player).is_some();
        }
        self.possession().is_controller
            && (self.world.net_mode() == NetMode::Standalone
                || self.local_role() == Role::AutonomousProxy
                || (self.has_authority() && self.remote_role() != Role::AutonomousProxy))
    }

    /// Whether this client runs it ahead of the server, so that its fields marked `predict` hold a
    /// prediction. It is false on the authority.
    pub fn is_predicted(self) -> bool {
        let set = self.world.side.replica().map(|replica| replica.time().predicted());
        set.is_some_and(|set| set.is_ahead(&self.world.cx.store.actors, self.index))
    }

    /// The tick at which the server held the state that was last received. It never goes back. An
    /// actor that does not change is not sent, so its tick can be old while its state is current.
    ///
    /// On the authority this is the current tick. `None` where no state was ever received.
    pub fn state_tick(self) -> Option<Tick> {
        match &self.world.side {
            Side::Authority(_) => Some(self.world.cx.tick),
            Side::Client(replica) => replica.received(self.index).map(|got| got.tick),
        }
    }

    /// On a client, the last tick before the changes in the latest update began.
    ///
    /// If that is later than the [`state_tick`](Self::state_tick) before, the actor rested until
    /// then. If the two are far apart, its changes were kept waiting by its rate, the budget or loss.
    pub fn rested_until(self) -> Option<Tick> {
        Some(self.world.side.replica()?.received(self.index)?.rested_until)
    }

    /// Whether the server is keeping changes of this field from this client, which then holds the
    /// last value that it had, or the default if the field is marked `reset`. It is so too for a
    /// field that the server's [revision](crate::World::revision) lacks, and never on the authority.
    ///
    /// # Errors
    ///
    /// [`Error::NotRegistered`], [`Error::NoSuchField`] or [`Error::NoSuchComponent`].
    pub fn is_withheld<T: Replicate>(self, field: &str) -> Result<bool, Error> {
        self.withholds::<T>(field, |fields| fields.iter().find(|known| known.name() == field))
    }

    /// Like [`is_withheld`](Self::is_withheld), with a name that the compiler checks:
    /// `is_field_withheld(|hand: &Hand| &hand.cards)`. `field` is shown the component's default.
    ///
    /// # Errors
    ///
    /// [`Error::NotRegistered`], [`Error::NoSuchComponent`], or [`Error::NoSuchField`] if it gives
    /// something that is not replicated.
    pub fn is_field_withheld<T: Replicate, F>(
        self,
        field: impl FnOnce(&T) -> &F,
    ) -> Result<bool, Error> {
        self.withholds::<T>(type_name::<F>(), |fields| fields.get(field_of(field)?))
    }

    /// On the authority, the players that [receive](crate::ActorMut::set_chosen) its fields marked
    /// `when = Chosen`, in the order of their ids.
    pub fn chosen(self) -> impl Iterator<Item = PlayerId> {
        self.world.side.authority().into_iter().flat_map(move |authority| {
            let chosen =
                self.audience().into_iter().flat_map(|audience| audience.chosen.iter().copied());
            chosen.filter(|&player| authority.roster().party_of(player).is_ok())
        })
    }

    fn withholds<T: Replicate>(
        self,
        asked_for: &str,
        find: impl FnOnce(&[Field]) -> Option<&Field>,
    ) -> Result<bool, Error> {
        let registry = &self.world.cx.store.catalog.registry;
        let component =
            registry.id_of::<T>().ok_or(Error::NotRegistered { component: type_name::<T>() })?;
        let found = find(registry.fields(component)).ok_or_else(|| Error::NoSuchField {
            component: type_name::<T>(),
            field: asked_for.into(),
        })?;
        if !self.world.cx.store.columns[component.into()].contains(self.index) {
            return Err(super::missing::<T>(self.id()));
        }
        Ok(match &self.world.side {
            Side::Client(replica) if self.is_replicated() => {
                let since = found.since().max(registry.since(component));
                self.world.revision().is_some_and(|spoken| spoken < since)
                    || replica
                        .received(self.index)
                        .is_none_or(|got| !got.facts.admits(found.condition()))
            }
            _ => false,
        })
    }

    /// Whether its `T` is [lent](crate::ActorMut::lend). Every machine can tell.
    pub fn is_lent<T: 'static>(self) -> bool {
        let is_followed = self.life() == Life::Replicated;
        self.lendable::<T>().is_some_and(|lendable| {
            is_followed && self.world.cx.store.columns[lendable.loan.into()].contains(self.index)
        })
    }

    /// Whether its `T` is lent to a player on this machine, so that this is where to write it.
    pub fn is_borrowed<T: 'static>(self) -> bool {
        let columns = &self.world.cx.store.columns;
        self.lendable::<T>()
            .is_some_and(|lendable| Writing::has(columns, self.index, lendable.component()))
    }

    /// Its sub-objects of type `T`, oldest first.
    pub fn sub_objects<T: Replicate>(self) -> impl Iterator<Item = (SubObjectRef, &'a T)> {
        let all = self.get::<SubObjects<T>>().into_iter().flat_map(|all| all.iter());
        all.map(move |(id, value)| (SubObjectRef::new(self.id(), id), value))
    }

    fn lendable<T: 'static>(self) -> Option<&'a Lendable> {
        self.world.cx.store.catalog.lendables.iter().find(|lendable| lendable.is::<T>())
    }

    fn links(self) -> Links {
        self.world.cx.store.links(self.index)
    }

    fn possession(self) -> Possession {
        self.world.cx.store.possession(self.index)
    }

    fn life(self) -> Life {
        self.world.cx.store.actors[self.index].life()
    }

    fn has_lapsed(self) -> bool {
        self.world.cx.store.actors.has_lapsed(self.index)
    }
}

/// # Settings
///
/// What [`ActorMut`](crate::ActorMut) has set, or else the default. Only the authority keeps these,
/// so a client gets `None` or nothing.
impl<'a> ActorRef<'a> {
    /// Who it is relevant to.
    pub fn scope(self) -> Option<Scope> {
        self.relevancy()?.scope(self.index)
    }

    /// Whether it is relevant wherever its owner is.
    pub fn uses_owner_relevancy(self) -> Option<bool> {
        self.relevancy()?.uses_owner_relevancy(self.index)
    }

    /// How near a viewer must be to receive it.
    pub fn cull_distance(self) -> Option<f64> {
        self.relevancy()?.cull_distance(self.index)
    }

    /// The square of its [`cull_distance`](Self::cull_distance).
    pub fn cull_distance_squared(self) -> Option<f64> {
        self.relevancy()?.cull_distance_squared(self.index)
    }

    /// Whether it can be bumped into.
    pub fn has_collision(self) -> Option<bool> {
        self.relevancy()?.has_collision(self.index)
    }

    /// The groups that it is limited to. Empty if it has no limit.
    pub fn groups(self) -> &'a [Group] {
        self.relevancy().map_or(&[], |relevancy| relevancy.groups(self.index))
    }

    /// Its own priority. While it uses its owner's relevancy, the owner's counts instead.
    pub fn priority(self) -> Option<f32> {
        self.relevancy()?.own_priority(self.index)
    }

    /// How often in a second its changes are sent at most. `None` also if that has no limit.
    pub fn update_rate(self) -> Option<f32> {
        self.get::<UpdateRate>()?.0
    }

    /// Whether it was [marked](crate::ActorMut::set_autonomous) as autonomous. A player's controller
    /// and pawn are so without the mark: see [`remote_role`](Self::remote_role).
    pub fn is_marked_autonomous(self) -> Option<bool> {
        self.setting(Settings::MARKED_AUTONOMOUS)
    }

    /// Whether it stays when its player leaves.
    pub fn outlives_player(self) -> Option<bool> {
        self.setting(Settings::OUTLIVES_PLAYER)
    }

    /// Whether it replicates physics.
    pub fn replicates_physics(self) -> Option<bool> {
        self.world.is_authority().then(|| self.audience().is_some_and(|audience| audience.physics))
    }

    /// Whether its fields marked `when = Custom` are switched on.
    pub fn custom(self) -> Option<bool> {
        self.custom_switch(0)
    }

    /// Whether its fields marked `when = Custom(switch)` are switched on. No switch above 15 is.
    pub fn custom_switch(self, switch: u8) -> Option<bool> {
        let switches =
            self.audience().and_then(|audience| audience.switches.checked_shr(switch.into()));
        self.world.is_authority().then(|| switches.is_some_and(|switches| switches & 1 == 1))
    }

    /// The groups whose players receive its fields marked `when = Group`.
    pub fn field_groups(self) -> &'a [Group] {
        self.audience().map_or(&[], |audience| &audience.groups)
    }

    fn relevancy(self) -> Option<&'a Relevancy> {
        Some(self.world.side.authority()?.scene().relevancy())
    }

    fn audience(self) -> Option<&'a Audience> {
        self.world.side.authority()?.scene().audience(&self.world.cx.store.actors, self.index)
    }

    fn setting(self, setting: Settings) -> Option<bool> {
        let settings = self.world.cx.store.actors[self.index].settings;
        self.world.is_authority().then(|| settings.contains(setting))
    }
}

impl fmt::Debug for ActorRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id(), self.kind())
    }
}
