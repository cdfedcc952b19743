//! The game's way in. Each method checks its arguments, picks its side once, and delegates.

mod actor_mut;
mod actor_ref;
mod call_writer;
mod client_write;
mod components_mut;
pub(crate) mod inspection;
mod player_ref;
mod possessor;
#[cfg(feature = "replay")]
mod reflect;
#[cfg(feature = "save")]
mod set_ups;
#[cfg(feature = "save")]
mod settings;
mod side;
mod simulation;
mod stepper;

pub use actor_mut::ActorMut;
pub use actor_ref::ActorRef;
pub use client_write::ClientWrite;
pub use components_mut::ComponentsMut;
pub use player_ref::PlayerRef;
pub use possessor::Possessor;
pub(crate) use side::Side;
pub use simulation::Simulation;
#[cfg(feature = "save")]
pub(crate) use {
    set_ups::SetUps,
    settings::{ActorSettings, SettingFlags, SettingsReader},
};

use crate::authority::{Authority, Explanation, Sight, TieStep, To, Viewer, WriteVerdict};
use crate::context::{Context, Counterpart};
use crate::limits::TEXT_BYTES;
use crate::queue::{Origin, Queued};
use crate::replica::Replica;
use crate::seen::Seen;
use crate::session::{LevelStep, MapSerial};
use crate::store::{Home, Mut, PlayerState};
use crate::time::{Correction, Handovers, InputEncoder, ReplicaTime, Step};
use crate::{Call, Error, Event, LeaveReason, Level, LoadMap, LoginId, Removed, SeatId, Spawned};
use call_writer::CallWriter;
use possessor::By;
use repnet_netcore::value::{SubObjectRef, Value};
use repnet_netcore::{ActorId, ActorIndex, Location, NetMode, PlayerId, Role, Tick};
use repnet_relevancy::{Group, LevelId, Scope};
use repnet_reppropagate::{Removal, Replicate, SubObjects};
use repnet_rpc::{Admission, CallTable, DropCounts, Incoming, Outgoing, Owner, Route, Rpc, Target};
use repnet_rpc::{CallError, DropReason, Request, RequestId, Responder};
use repnet_timeline::{CallStamp, Moment, Rewind};
use simulation::PlayersOnly;
use smallvec::SmallVec;
use std::any::{TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;
use stepper::{Running, Stepper, Steps};

/// The actors, players and events of one copy of the game.
///
/// It is the same type in every [`NetMode`], so game code is written once. A [`Server`] or a
/// [`Client`] owns it. It is `Send` and not `Sync`, since components need not be.
///
/// [`Server`]: crate::Server
/// [`Client`]: crate::Client
#[doc(alias = "UWorld")]
pub struct World {
    cx: Context,
    side: Side,
    calls: Arc<CallTable<World>>,
    call_writer: CallWriter,
    input_encoder: InputEncoder,
    steps: Steps,
    /// If it was restored.
    #[cfg(feature = "save")]
    set_ups: Option<Box<SetUps>>,
}

const SWAPPED: &str = "a world cannot be swapped for one of the other side";

// For the server, client or playback that owns it.
impl World {
    pub(crate) fn new(cx: Context, side: Side, calls: Arc<CallTable<World>>) -> Self {
        let config = cx.limits.for_own_calls(side.authority().is_some());
        let (call_writer, input_encoder) = (CallWriter::new(&config), InputEncoder::default());
        Self {
            cx,
            side,
            calls,
            call_writer,
            input_encoder,
            steps: Steps::default(),
            #[cfg(feature = "save")]
            set_ups: None,
        }
    }

    #[cfg(feature = "save")]
    pub(crate) fn expect_set_ups(&mut self, set_ups: SetUps) {
        self.set_ups = Some(set_ups.into());
    }

    /// Puts the restored actors that the game has just placed back as they were.
    #[inline]
    pub(crate) fn end_set_ups(&mut self) {
        #[cfg(feature = "save")]
        if let Some(mut set_ups) = self.set_ups.take_if(|set_ups| set_ups.has_begun()) {
            set_ups.end(self);
            self.set_ups = Some(set_ups);
        }
    }

    #[inline]
    pub(crate) fn as_authority(&self) -> (&Authority, &Context) {
        (self.side.authority().expect(SWAPPED), &self.cx)
    }

    #[inline]
    pub(crate) fn as_authority_mut(&mut self) -> (&mut Authority, &mut Context) {
        let Side::Authority(authority) = &mut self.side else { panic!("{SWAPPED}") };
        (authority, &mut self.cx)
    }

    #[inline]
    pub(crate) fn as_replica(&self) -> (&Replica, &Context) {
        (self.side.replica().expect(SWAPPED), &self.cx)
    }

    #[inline]
    pub(crate) fn as_replica_mut(&mut self) -> (&mut Replica, &mut Context) {
        let Side::Client(replica) = &mut self.side else { panic!("{SWAPPED}") };
        (replica, &mut self.cx)
    }

    /// The game has made this tick's last call.
    pub(crate) fn end_calls(&mut self, now: Duration) {
        self.tend_requests(now);
        self.call_writer.end_tick();
    }

    /// Ends the requests that will get no reply.
    #[inline]
    pub(crate) fn tend_requests(&mut self, now: Duration) {
        self.cx.requests.pass_time(now);
        self.cx.tell_outcomes();
        self.send_notices();
    }

    /// Tells askers of the requests that were refused or let go so far.
    #[inline]
    pub(crate) fn send_notices(&mut self) {
        while let Some((asker, notice)) = self.cx.requests.poll_notice(&self.calls, self.cx.tick) {
            let sent = self.side.send_answer(&mut self.cx, &self.calls, asker, notice);
            sent.expect("a notice reads as it was written");
        }
    }

    /// How many rows of all its tables are in use.
    pub(crate) fn table_entries(&self) -> usize {
        let side = match &self.side {
            Side::Authority(authority) => authority.table_entries(),
            Side::Client(replica) => replica.table_entries(),
        };
        side + self.cx.store.table_entries() + self.cx.queue.len() + self.cx.requests.open_count()
    }
}

/// # This copy of the game
impl World {
    /// What this copy of the game is.
    #[doc(alias = "GetNetMode")]
    pub fn net_mode(&self) -> NetMode {
        self.side.authority().map_or(NetMode::Client, Authority::mode)
    }

    /// Whether this copy owns the world, as all but a client do.
    pub fn is_authority(&self) -> bool {
        self.side.authority().is_some()
    }

    /// On the authority, the tick that the next send will end. On a client, the newest tick that
    /// it has heard from.
    pub fn tick(&self) -> Tick {
        self.cx.tick
    }

    /// The server's rate. A client learns it on joining.
    pub fn ticks_per_second(&self) -> u32 {
        self.cx.ticks_per_second
    }

    /// On the authority, its protocol's [revision](crate::ProtocolBuilder::revision). On a client, the
    /// lower of its own and the server's, which it learns before it loads a map or joins.
    pub fn revision(&self) -> Option<u32> {
        match &self.side {
            Side::Authority(authority) => authority.roster().revision(crate::login::PartyId::LOCAL),
            Side::Client(replica) => replica.session().revision(),
        }
    }
}

/// # Actors and components
impl World {
    /// Whether a reference to `actor` resolves here.
    pub fn contains(&self, actor: ActorId) -> bool {
        self.cx.store.actors.find_readable(actor).is_some()
    }

    /// How many actors there are.
    pub fn actor_count(&self) -> usize {
        self.cx.store.actors.live_count()
    }

    /// Every actor.
    pub fn actors(&self) -> impl Iterator<Item = ActorRef<'_>> {
        self.cx.store.actors.live().map(|(index, _)| self.at(index))
    }

    /// An actor, to ask about.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`].
    pub fn actor(&self, actor: ActorId) -> Result<ActorRef<'_>, Error> {
        Ok(self.at(self.cx.store.readable(actor)?))
    }

    /// An actor, to change.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], also for one that is going and can still be read.
    pub fn actor_mut(&mut self, actor: ActorId) -> Result<ActorMut<'_>, Error> {
        Ok(ActorMut { index: self.cx.store.live(actor)?, world: self })
    }

    fn at(&self, index: ActorIndex) -> ActorRef<'_> {
        ActorRef { world: self, index }
    }

    /// An actor's component.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    #[inline]
    pub fn get<T: 'static>(&self, actor: ActorId) -> Result<&T, Error> {
        self.cx.store.columns.get(self.cx.store.readable(actor)?).ok_or_else(|| missing::<T>(actor))
    }

    /// An actor's component, to write. On the authority, assigning to it is all that replication
    /// needs, as it is for a [borrower](ActorMut::lend). Any other write on a client stays there, until
    /// the server next changes that field or the game [reverts](Self::revert) it.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    #[inline]
    pub fn get_mut<T: 'static>(&mut self, actor: ActorId) -> Result<Mut<'_, T>, Error> {
        let index = self.cx.store.readable(actor)?;
        let column = self.cx.store.columns.of_mut();
        column.and_then(|column| column.get_mut(index)).ok_or_else(|| missing::<T>(actor))
    }

    /// For many [`get_mut`](Self::get_mut)s of one type in a row, as when an engine's changes are copied
    /// in. It looks the type up only once.
    ///
    /// ```
    /// # use repnet::prelude::*;
    /// # #[derive(Replicate, Default)]
    /// # struct Health(u8);
    /// # let protocol = Protocol::builder("game").component::<Health>().build()?;
    /// # let mut server = Server::builder(&protocol).build()?;
    /// # let world = server.world_mut();
    /// let (hurt, bare) = (world.spawn(Health(9))?.id(), world.spawn_local(())?.id());
    /// let mut healths = world.components_mut::<Health>();
    /// healths.get_mut(hurt)?.0 -= 1;
    /// assert!(matches!(healths.get_mut(bare), Err(Error::NoSuchComponent { .. })));
    /// assert_eq!(world.get::<Health>(hurt)?.0, 8);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn components_mut<T: 'static>(&mut self) -> ComponentsMut<'_, T> {
        ComponentsMut { actors: &self.cx.store.actors, column: self.cx.store.columns.of_mut() }
    }

    /// Undoes a client's own writes to a component, which goes back to what was last received. It
    /// raises no event. A field that never came keeps its value.
    ///
    /// Returns false, and changes nothing, where there is no such state: on the authority, in a replay,
    /// for an actor that is stale or this machine's own, for a borrowed component, and from an attempt
    /// to resume until the actor has come again.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], [`Error::NoSuchComponent`] or [`Error::NotRegistered`].
    pub fn revert<T: 'static>(&mut self, actor: ActorId) -> Result<bool, Error> {
        self.get::<T>(actor)?;
        let store = &mut self.cx.store;
        let (index, column) = (store.readable(actor)?, store.registered::<T>()?);
        Ok(match &mut self.side {
            Side::Authority(_) => false,
            Side::Client(replica) => replica.revert(store, index, column),
        })
    }

    /// Like [`revert`](Self::revert), for all of an actor's sub-objects of one type.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`].
    pub fn revert_sub_objects<T: Replicate>(&mut self, actor: ActorId) -> Result<bool, Error> {
        let has_any = self.actor(actor)?.get::<SubObjects<T>>().is_some();
        Ok(has_any && self.revert::<SubObjects<T>>(actor)?)
    }

    /// Judges the writes that clients have made to [lent](ActorMut::lend) components of type `T`: the
    /// newest to each. Call it in every tick, before the game reads them. The check can borrow the
    /// game's data. For a foreign type, `T` is its surrogate.
    ///
    /// From the first call on, no write to a `T` takes effect without it. A local player writes to the
    /// authority's own copy, and is not checked. On a client this does nothing.
    ///
    /// # Errors
    ///
    /// [`Error::NotLendable`].
    pub fn check_writes<T: Replicate + Clone>(
        &mut self,
        mut check: impl FnMut(&ClientWrite<'_, T>) -> WriteVerdict<T>,
    ) -> Result<(), Error> {
        let lendable = self.cx.store.catalog.lendable::<T>()?;
        while let Side::Authority(authority) = &mut self.side
            && let Some((arrival, old, new)) =
                authority.lending(&mut self.cx).next_to_check(lendable)
        {
            let verdict = check(&ClientWrite { world: self, arrival, old: &old, new: &new });
            let (authority, cx) = self.as_authority_mut();
            authority.lending(cx).conclude(arrival, verdict);
        }
        Ok(())
    }

    /// Two components at once: of two actors, or of two types on one.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], [`Error::NoSuchComponent`], or [`Error::SameComponent`] if both are
    /// one.
    pub fn get_pair_mut<A: 'static, B: 'static>(
        &mut self,
        a: ActorId,
        b: ActorId,
    ) -> Result<(Mut<'_, A>, Mut<'_, B>), Error> {
        self.get::<A>(a)?;
        self.get::<B>(b)?;
        let store = &mut self.cx.store;
        let (index_a, index_b) = (store.readable(a)?, store.readable(b)?);
        let pair = if TypeId::of::<A>() == TypeId::of::<B>() {
            let pair = store
                .columns
                .of_mut::<A>()
                .and_then(|column| column.get_pair_mut(index_a, index_b));
            pair.and_then(|[a, b]| Some((a, b.cast()?)))
        } else {
            let columns = store.columns.pair_mut::<A, B>();
            columns.and_then(|(a, b)| a.get_mut(index_a).zip(b.get_mut(index_b)))
        };
        pair.ok_or(Error::SameComponent { actor: a, component: type_name::<A>() })
    }

    /// Every actor that has a `T`, with it.
    #[inline]
    pub fn iter<T: 'static>(&self) -> impl Iterator<Item = (ActorId, &T)> {
        let store = &self.cx.store;
        let all = store.columns.of::<T>().into_iter().flat_map(|column| column.iter());
        all.filter_map(|(index, value)| Some((store.actors.live_id(index)?, value)))
    }

    /// Every actor that has a `T`, with it to write. Only those that are written count as changed.
    #[inline]
    pub fn iter_mut<T: 'static>(&mut self) -> impl Iterator<Item = (ActorId, Mut<'_, T>)> {
        let (actors, columns) = (&self.cx.store.actors, &mut self.cx.store.columns);
        let all = columns.of_mut::<T>().into_iter().flat_map(|column| column.iter_mut());
        all.filter_map(|(index, value)| Some((actors.live_id(index)?, value)))
    }

    /// On a client, each `T` that the last [`receive`](crate::Client::receive) wrote, once, with its
    /// actor. That includes first states, and may include a value that was only sent again. In a
    /// replay it covers the last `advance`, `step` or `seek`. The authority lists none.
    ///
    /// It costs in proportion to what it lists, so an engine can mirror the world with it. An actor
    /// that is not in sight yet is left out, and comes with its [`Event::Spawned`].
    pub fn changed<T: 'static>(&self) -> impl Iterator<Item = (ActorId, &T)> {
        let store = &self.cx.store;
        let source = self.side.replica().zip(store.columns.id_of::<T>());
        let actors = source.map(|(replica, column)| replica.changed(store, Some(column)));
        actors
            .into_iter()
            .flatten()
            .filter_map(|index| Some((store.actors[index].id, store.columns.get(index)?)))
    }

    /// Like [`changed`](Self::changed), for every actor of which anything was written or removed: a
    /// component, a sub-object, or a link such as its owner.
    pub fn changed_actors(&self) -> impl Iterator<Item = ActorRef<'_>> {
        let actors = self.side.replica().map(|replica| replica.changed(&self.cx.store, None));
        actors.into_iter().flatten().map(|index| self.at(index))
    }

    /// Like [`changed_actors`](Self::changed_actors), for only those whose role, owner, instigator,
    /// parent or player may have changed.
    pub fn changed_links(&self) -> impl Iterator<Item = ActorRef<'_>> {
        let actors = self.side.replica().map(|replica| replica.relinked(&self.cx.store));
        actors.into_iter().flatten().map(|index| self.at(index))
    }

    /// The sub-object that a reference names.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchSubObject`].
    pub fn sub_object<T: Replicate>(&self, of: SubObjectRef) -> Result<&T, Error> {
        let all = self.actor(of.actor())?.get::<SubObjects<T>>();
        all.and_then(|all| all.get(of.id())).ok_or(Error::NoSuchSubObject(of))
    }

    /// The sub-object that a reference names, to write.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchSubObject`].
    pub fn sub_object_mut<T: Replicate>(&mut self, of: SubObjectRef) -> Result<&mut T, Error> {
        self.sub_object::<T>(of)?;
        let all = self.get_mut::<SubObjects<T>>(of.actor())?.into_mut();
        all.get_mut(of.id()).ok_or(Error::NoSuchSubObject(of))
    }

    /// Takes a sub-object away, and returns it. Its id is not used again.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], [`Error::NoSuchSubObject`], or [`Error::NotAuthority`] if this
    /// client may not change the actor.
    pub fn remove_sub_object<T: Replicate>(&mut self, of: SubObjectRef) -> Result<T, Error> {
        self.actor_mut(of.actor())?.changer("remove a replicated actor's sub-object")?;
        self.sub_object::<T>(of)?;
        self.get_mut::<SubObjects<T>>(of.actor())?.remove(of.id()).ok_or(Error::NoSuchSubObject(of))
    }

    /// A copy of an actor's replicated components, quantized, that needs none of the game's types.
    ///
    /// It changes nothing that the game or a client can see. It takes the world mutably because a
    /// collection restarts its log of edits when it is listed, and is compared whole the next time
    /// that it is written.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`].
    #[cfg(feature = "replay")]
    pub fn reflect(&mut self, actor: ActorId) -> Result<crate::reflect::ActorData, Error> {
        let index = self.cx.store.readable(actor)?;
        Ok(reflect::actor_data(&mut self.cx.store, index))
    }
}

#[cold]
fn missing<T>(actor: ActorId) -> Error {
    Error::NoSuchComponent { actor, component: type_name::<T>() }
}

/// # Spawning and destroying
impl World {
    /// Spawns an actor that replicates to wherever it is relevant, such as a character. `kind` is
    /// its first component.
    ///
    /// On a client this is an error, so that code which runs on both ends cannot make a twin.
    ///
    /// # Errors
    ///
    /// [`Error::NotRegistered`], [`Error::OverLimit`] if there is no room for another actor, or
    /// [`Error::NotAuthority`] on a client.
    #[doc(alias = "SpawnActor")]
    pub fn spawn<T: Replicate>(&mut self, kind: T) -> Result<ActorMut<'_>, Error> {
        self.spawn_replicated(kind, Scope::Distance)
    }

    /// Spawns an actor that every client receives, such as the state of the match.
    ///
    /// # Errors
    ///
    /// As for [`spawn`](Self::spawn).
    #[doc(alias = "AGameState")]
    pub fn spawn_everywhere<T: Replicate>(&mut self, kind: T) -> Result<ActorMut<'_>, Error> {
        self.spawn_replicated(kind, Scope::Always)
    }

    /// Spawns an actor that is owned by `owner`, and that only its owning client receives.
    ///
    /// # Errors
    ///
    /// Those of [`spawn`](Self::spawn), [`Error::NoSuchActor`] or [`Error::ChainTooLong`].
    pub fn spawn_for_owner<T: Replicate>(
        &mut self,
        owner: ActorId,
        kind: T,
    ) -> Result<ActorMut<'_>, Error> {
        self.cx.store.live(owner)?;
        let index = self.spawn_replicated(kind, Scope::OwnerOnly)?.index;
        let owned = self.side.linker(&mut self.cx.store).set_owner(index, Some(owner));
        owned.inspect_err(|_| self.side.destroy(&mut self.cx, &[index]))?;
        Ok(ActorMut { world: self, index })
    }

    fn spawn_replicated<T: Send + 'static>(
        &mut self,
        kind: T,
        scope: Scope,
    ) -> Result<ActorMut<'_>, Error> {
        let authority = self
            .side
            .authority_to("spawn a replicated actor (`spawn_local` makes one of its own)")?;
        self.cx.store.registered::<T>()?;
        Ok(ActorMut { index: authority.spawn(&mut self.cx, kind, scope)?, world: self })
    }

    /// Spawns an actor that only the authority has, such as the rules of the match.
    ///
    /// # Errors
    ///
    /// [`Error::OverLimit`] if there is no room for another actor, or [`Error::NotAuthority`] on a
    /// client.
    #[doc(alias = "AGameMode")]
    pub fn spawn_server_only<T: Send + 'static>(&mut self, kind: T) -> Result<ActorMut<'_>, Error> {
        let authority = self.side.authority_to("spawn a server-only actor")?;
        Ok(ActorMut {
            index: authority.spawn_unreplicated(&mut self.cx, kind, Home::Spawned)?,
            world: self,
        })
    }

    /// Spawns an actor that only this machine has, such as a HUD. It stays through travel.
    ///
    /// # Errors
    ///
    /// [`Error::OverLimit`] if there is no room for another actor.
    pub fn spawn_local<T: Send + 'static>(&mut self, kind: T) -> Result<ActorMut<'_>, Error> {
        let index = match &mut self.side {
            Side::Authority(authority) => {
                authority.spawn_unreplicated(&mut self.cx, kind, Home::Machine)?
            }
            Side::Client(replica) => replica.spawn_local(&mut self.cx.store, kind),
        };
        Ok(ActorMut { world: self, index })
    }

    /// Destroys an actor. Those that it owned or carried stay, unowned and detached.
    ///
    /// Clients get its last state, and the reliable calls made on it, before its removal.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], [`Error::BelongsToPlayer`], or [`Error::NotAuthority`] for a
    /// client's copy of a replicated actor.
    pub fn destroy(&mut self, actor: ActorId) -> Result<(), Error> {
        let index = self.destructible(actor)?;
        self.side.destroy(&mut self.cx, &[index]);
        Ok(())
    }

    /// Destroys an actor together with all that it owns or carries, at any depth. Players'
    /// controllers and states among those are spared.
    ///
    /// # Errors
    ///
    /// As for [`destroy`](Self::destroy).
    pub fn destroy_tree(&mut self, actor: ActorId) -> Result<(), Error> {
        let (root, is_authority) = (self.destructible(actor)?, self.is_authority());
        let tree = self.side.linker(&mut self.cx.store).tree(root, |store, below| {
            store.actors[below].life().is_live()
                && Side::may_destroy(is_authority, store, below).is_ok()
        });
        self.side.destroy(&mut self.cx, &tree);
        Ok(())
    }

    /// Sends an actor's final state and stops replicating it. Every machine that has it keeps its
    /// copy as an actor of its own, such as a ragdoll.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], [`Error::BelongsToPlayer`], or [`Error::NotAuthority`] on a client.
    pub fn tear_off(&mut self, actor: ActorId) -> Result<(), Error> {
        let index = self.destructible(actor);
        self.side.authority_to("tear an actor off")?.tear_off(&mut self.cx.store, index?);
        Ok(())
    }

    fn destructible(&self, actor: ActorId) -> Result<ActorIndex, Error> {
        let index = self.cx.store.live(actor)?;
        Side::may_destroy(self.is_authority(), &self.cx.store, index).map(|()| index)
    }

    /// Gives a controller this pawn, and makes it the pawn's owner. The controller's last pawn and
    /// the pawn's last controller are let go.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], [`Error::BelongsToPlayer`] if the pawn is a controller or a player
    /// state, or an error of [`ActorMut::set_owner`].
    pub fn possess(&mut self, by: impl Into<Possessor>, pawn: ActorId) -> Result<(), Error> {
        let (controller, pawn) = (self.controller_of(by.into())?, self.cx.store.live(pawn)?);
        for index in [controller, pawn] {
            self.side.changer(
                &mut self.cx.store,
                index,
                "possess with, or take, a replicated actor",
            )?;
        }
        self.side.linker(&mut self.cx.store).possess(controller, pawn)
    }

    /// Lets go of a controller's pawn, which stays, with no owner. Returns the pawn.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], [`Error::NoSuchActor`], or [`Error::NotAuthority`] on a client,
    /// unless both actors are its own.
    pub fn unpossess(&mut self, by: impl Into<Possessor>) -> Result<Option<ActorId>, Error> {
        let (controller, store) = (self.controller_of(by.into())?, &mut self.cx.store);
        let pawn = store.possession(controller).pawn.and_then(|pawn| store.actors.find_live(pawn));
        for index in std::iter::once(controller).chain(pawn) {
            self.side.changer(store, index, "unpossess a replicated actor")?;
        }
        Ok(self.side.linker(store).unpossess(controller))
    }

    fn controller_of(&self, possessor: Possessor) -> Result<ActorIndex, Error> {
        self.cx.store.live(match (possessor.0, &self.side) {
            (By::Controller(controller), _) => controller,
            (By::Player(player), Side::Authority(authority)) => {
                authority.player_actors(player)?.controller
            }
            (By::Player(_), Side::Client(_)) => {
                return Err(Error::NotAuthority { action: "choose a player's pawn" });
            }
        })
    }
}

/// # Maps
impl World {
    /// The current map, if the server names one.
    pub fn map(&self) -> Option<&str> {
        match &self.side {
            Side::Authority(authority) => authority.roster().map().name.as_deref(),
            Side::Client(replica) => replica.session().map().name.as_deref(),
        }
    }

    /// Whether this is a server whose current map came from a [save](crate::save), and had finished
    /// loading by then. It then has the actors that start-up code would spawn.
    #[cfg(feature = "save")]
    pub fn is_map_restored(&self) -> bool {
        self.side.authority().is_some_and(|it| it.roster().is_map_restored())
    }

    /// Likewise for a load of a level.
    #[cfg(feature = "save")]
    pub fn is_level_restored(&self, level: LevelId) -> bool {
        self.side.authority().is_some_and(|it| it.roster().levels().is_restored(level))
    }

    /// Says that the map of the last [`Event::LoadMap`] is loaded here. Players join once both
    /// their own machine and the authority have said so.
    ///
    /// On a client whose server has travelled meanwhile, this does nothing, and another `LoadMap`
    /// follows. On the authority it always counts for the current map.
    pub fn finish_loading(&mut self) {
        self.end_set_ups();
        match &mut self.side {
            Side::Authority(authority) => {
                authority.edit_roster(&mut self.cx, |roster| roster.finish_loading())
            }
            Side::Client(replica) => {
                replica.edit_session(&mut self.cx, |session| session.finish_loading())
            }
        }
    }

    /// Makes an actor that is part of the map. Both ends call this with the same name while they
    /// load, and get the same id.
    ///
    /// A client keeps a placed actor that is not relevant, marked
    /// [stale](crate::ActorRef::is_stale). One that the server has destroyed is removed for late
    /// joiners too.
    ///
    /// On a server that was restored, it gives the actor from the save. What the game then sets up is
    /// undone where the save says otherwise, at [`finish_loading`](Self::finish_loading) or else at the next
    /// receive or send. One that had been destroyed is gone again by then.
    ///
    /// # Errors
    ///
    /// [`Error::NotRegistered`], [`Error::AlreadyPlaced`], or [`Error::OverLimit`] if there is no
    /// room for another actor.
    #[doc(alias = "bNetStartup")]
    pub fn place<T: Replicate>(&mut self, name: &str, kind: T) -> Result<ActorMut<'_>, Error> {
        self.place_at((None, name), kind)
    }

    fn place_at<T: Replicate>(
        &mut self,
        at: (Option<LevelId>, &str),
        kind: T,
    ) -> Result<ActorMut<'_>, Error> {
        self.cx.store.registered::<T>()?;
        let index = match &mut self.side {
            #[cfg(feature = "save")]
            Side::Authority(authority)
                if let Some(set_ups) = &mut self.set_ups
                    && let id = authority.roster().map().serial.placed_id_in(at.0, at.1)
                    && set_ups.claim(id) =>
            {
                set_ups.begin(authority, &mut self.cx, id, kind)?
            }
            Side::Authority(authority) => authority.place(&mut self.cx, at, kind)?,
            Side::Client(replica) => replica.place(&mut self.cx, at, kind)?,
        };
        Ok(ActorMut { world: self, index })
    }

    /// The id of the actor that is, or will be, placed under this name on the current map.
    pub fn placed_id(&self, name: &str) -> ActorId {
        self.placing_on().placed_id_in(None, name)
    }

    fn placing_on(&self) -> MapSerial {
        match &self.side {
            Side::Authority(authority) => authority.roster().map().serial,
            Side::Client(replica) => replica.session().placing_on().map,
        }
    }

    /// Changes the map, and keeps every connection.
    ///
    /// Players' controllers and states, local actors and those in `keep` carry over. The rest are
    /// destroyed, pawns included. Every level is unloaded, every machine gets [`Event::LoadMap`],
    /// and each player joins again.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] for one in `keep`, [`Error::OverLimit`] for a name of more than 4,096
    /// bytes, or [`Error::NotAuthority`] on a client.
    #[doc(alias = "ServerTravel")]
    pub fn travel(&mut self, map: impl Into<String>, keep: &[ActorId]) -> Result<(), Error> {
        // They are of this map, and must not hold its last calls back until the next join.
        self.send_notices();
        self.side.authority_to("travel")?.travel(&mut self.cx, Some(map.into()), keep)
    }
}

/// # Ties
impl World {
    /// Ties these actors for this tick. A client gets the tick's changes to them all at once or not
    /// at all, spawns and removals included, so an item that moves between them is always in one place.
    ///
    /// Call it before or after the changes. It binds only the actors that a client holds or is being
    /// sent, and reveals no other.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] for one that was destroyed before this tick, [`Error::OverLimit`] for
    /// more than 256, or [`Error::NotAuthority`] on a client.
    pub fn tie(&mut self, actors: impl IntoIterator<Item = ActorId>) -> Result<(), Error> {
        self.take_tie_step(TieStep::ForThisTick, &mut actors.into_iter())
    }

    /// [Ties](Self::tie) these actors in this tick and every later one, until they are
    /// [untied](Self::untie). Lasting ties that share an actor become one, so
    /// `keep_tied([ship, turret])` adds a turret to all that the ship is tied to.
    ///
    /// # Errors
    ///
    /// As for [`tie`](Self::tie).
    pub fn keep_tied(&mut self, actors: impl IntoIterator<Item = ActorId>) -> Result<(), Error> {
        self.take_tie_step(TieStep::Keep, &mut actors.into_iter())
    }

    /// Takes these actors out of their lasting ties after this tick. The others stay tied. An actor
    /// that is destroyed or torn off leaves its tie by itself, and one that is in none is passed over.
    ///
    /// # Errors
    ///
    /// [`Error::OverLimit`] for more than 256, or [`Error::NotAuthority`] on a client.
    pub fn untie(&mut self, actors: impl IntoIterator<Item = ActorId>) -> Result<(), Error> {
        self.take_tie_step(TieStep::Untie, &mut actors.into_iter())
    }

    fn take_tie_step(
        &mut self,
        step: TieStep,
        actors: &mut dyn Iterator<Item = ActorId>,
    ) -> Result<(), Error> {
        let journal = self.side.authority_to("tie or untie actors")?.journal_mut();
        journal.ties_mut().push(&self.cx.store.actors, step, actors)
    }
}

/// # Levels
impl World {
    /// Loads a level of the current map on this machine, unless that has been done. An
    /// [`Event::LoadLevel`] follows.
    ///
    /// On a client this is a wish, which lasts until it unloads the level or the map changes. The
    /// event comes once it has joined and the server has loaded the level, and again for each time
    /// that the server loads it anew. A replay has the server's levels, whatever it wishes.
    ///
    /// # Errors
    ///
    /// [`Error::OverLimit`] for a name of more than 256 bytes or a client that wants more than
    /// [`Limits::levels`](crate::Limits::levels), or [`Error::NotJoined`] on one that has left.
    #[doc(alias = "LoadStreamLevel")]
    pub fn load_level(&mut self, name: &str) -> Result<(), Error> {
        match &mut self.side {
            Side::Authority(authority) => authority.load_level(&mut self.cx, name),
            Side::Client(replica) => {
                replica.edit_session(&mut self.cx, |session| session.wish_for_level(name, true))
            }
        }
    }

    /// Unloads a level on this machine, if it has it or wants it. An [`Event::UnloadLevel`] follows.
    ///
    /// The authority destroys the level's actors at once. A client loses them when the server has
    /// heard, and their last calls have run.
    #[doc(alias = "UnloadStreamLevel")]
    pub fn unload_level(&mut self, name: &str) {
        match &mut self.side {
            Side::Authority(authority) => authority.unload_level(&mut self.cx, name),
            // It fails only for a name that no level can have.
            Side::Client(replica) => {
                _ = replica
                    .edit_session(&mut self.cx, |session| session.wish_for_level(name, false))
            }
        }
    }

    /// Says that the level of an [`Event::LoadLevel`] is loaded here. Clients are offered it once the
    /// authority has said so, and each gets its actors once it has too. For a load that is over, this
    /// does nothing.
    pub fn finish_loading_level(&mut self, level: LevelId) {
        self.end_set_ups();
        match &mut self.side {
            Side::Authority(authority) => {
                authority.edit_roster(&mut self.cx, |roster| roster.levels_mut().finish(level))
            }
            Side::Client(replica) => replica.finish_loading_level(level),
        }
    }

    /// Like [`place`](Self::place), for an actor that is part of a level. Its name need only be
    /// unique there.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchLevel`], or those of [`place`](Self::place).
    pub fn place_in<T: Replicate>(
        &mut self,
        level: LevelId,
        name: &str,
        kind: T,
    ) -> Result<ActorMut<'_>, Error> {
        self.side.level(level)?;
        self.place_at((Some(level), name), kind)
    }

    /// The id of the actor that is, or will be, placed under this name in this load of a level.
    pub fn placed_id_in(&self, level: LevelId, name: &str) -> ActorId {
        self.placing_on().placed_id_in(Some(level), name)
    }

    /// This machine's load of a level, finished or not. A client has it from its
    /// [`Event::LoadLevel`] until its actors go.
    pub fn level(&self, name: &str) -> Option<LevelId> {
        let found = match &self.side {
            Side::Authority(authority) => authority.roster().levels().find(name),
            Side::Client(replica) => replica.levels().all().find(|level| level.name() == name),
        };
        found.map(Level::id)
    }

    /// Each [`level`](Self::level) of this machine, in the order that the server loaded them.
    pub fn levels(&self) -> impl Iterator<Item = &Level> {
        let own = self.side.authority().into_iter().flat_map(|it| it.roster().levels().all());
        own.chain(self.side.replica().into_iter().flat_map(|replica| replica.levels().all()))
    }

    /// The names of the levels that this machine has loaded or been asked to, and has not unloaded.
    /// A client may not have them yet.
    pub fn wanted_levels(&self) -> impl Iterator<Item = &str> {
        let own = self.side.authority().into_iter().flat_map(|it| it.roster().levels().all());
        let wished = self.side.replica().into_iter().flat_map(|it| it.session().levels().wanted());
        own.map(Level::name).chain(wished)
    }

    /// Has a player's client [load](Self::load_level) a level, as if its own game had. It hears of
    /// this once, even if it is suspended or loading the map, and again if it is restarted. A player
    /// on the authority has every level already.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], [`Error::OverLimit`] as for [`load_level`](Self::load_level), or
    /// [`Error::NotAuthority`] on a client.
    #[doc(alias = "ClientUpdateLevelStreamingStatus")]
    pub fn ask_to_load_level(&mut self, player: PlayerId, name: &str) -> Result<(), Error> {
        let authority = self.side.authority_to("ask a player to load a level")?;
        authority.edit_roster(&mut self.cx, |roster| roster.ask(player, name, true))
    }

    /// Likewise has it [unload](Self::unload_level) one, for all the players on that machine.
    ///
    /// # Errors
    ///
    /// As for [`ask_to_load_level`](Self::ask_to_load_level).
    pub fn ask_to_unload_level(&mut self, player: PlayerId, name: &str) -> Result<(), Error> {
        let authority = self.side.authority_to("ask a player to unload a level")?;
        authority.edit_roster(&mut self.cx, |roster| roster.ask(player, name, false))
    }
}

/// # Players
impl World {
    /// Every player. On a client, those whose player state it holds.
    #[doc(alias = "PlayerArray")]
    pub fn players(&self) -> impl Iterator<Item = PlayerRef<'_>> {
        self.iter::<PlayerState>().map(|(_, state)| PlayerRef { world: self, id: state.player })
    }

    /// A player, up to and including its leave event.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`].
    pub fn player(&self, id: PlayerId) -> Result<PlayerRef<'_>, Error> {
        let player = PlayerRef { world: self, id };
        let is_known = player.controller().is_some() || player.state().is_some();
        if is_known { Ok(player) } else { Err(Error::NoSuchPlayer(id)) }
    }

    /// A component of a player's state or, failing that, of its controller, to write.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`] or [`Error::NoSuchComponent`].
    pub fn player_component_mut<T: 'static>(&mut self, id: PlayerId) -> Result<Mut<'_, T>, Error> {
        let player = self.player(id)?;
        let state = player.state();
        let holder = state.filter(|&state| self.get::<T>(state).is_ok()).or(player.controller());
        self.get_mut(holder.or(state).ok_or(Error::NoSuchPlayer(id))?)
    }

    /// The first local player, once it has joined.
    pub fn local_player(&self) -> Option<PlayerId> {
        self.local_players().next()
    }

    /// The local players that have joined, in the order that they were added.
    pub fn local_players(&self) -> impl Iterator<Item = PlayerId> {
        self.side.seats().occupants().map(|occupant| occupant.player)
    }

    /// The first local player's pawn, if it has one here and can make calls on it now.
    pub fn local_pawn(&self) -> Option<ActorId> {
        let pawn = self.pawn_of(self.local_player()?)?;
        let index = self.cx.store.actors.find_readable(pawn)?;
        let can_call = |replica: &Replica| {
            replica.session().is_playing() && replica.owns(&self.cx.store, index)
        };
        self.side.replica().is_none_or(can_call).then_some(pawn)
    }

    fn pawn_of(&self, player: PlayerId) -> Option<ActorId> {
        self.player(player).ok()?.pawn()
    }

    /// Adds a player on this machine, for split screen. It has its own login, and then its own
    /// [`Event::Joined`] or [`Event::Left`]. A client that was restarted can add one once it has resumed.
    ///
    /// # Errors
    ///
    /// [`Error::OverLimit`] for too much data or too many players, [`Error::DedicatedServer`], or
    /// [`Error::NotJoined`] on a client that has left or has yet to resume.
    #[doc(alias = "CreatePlayer")]
    pub fn add_local_player(&mut self, login_data: impl AsRef<[u8]>) -> Result<SeatId, Error> {
        match &mut self.side {
            Side::Authority(authority) => authority.add_seat(&mut self.cx, login_data.as_ref()),
            Side::Client(replica) => replica.add_seat(&self.cx, login_data.as_ref(), None),
        }
    }

    /// Makes a local player leave, after the reliable calls that were made so far. When a client's
    /// last player has left, its connection ends.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchSeat`].
    pub fn remove_local_player(&mut self, seat: SeatId) -> Result<(), Error> {
        match &mut self.side {
            Side::Authority(authority) => authority.remove_seat(&mut self.cx, seat),
            Side::Client(replica) => {
                replica.edit_session(&mut self.cx, |session| session.remove_seat(seat))
            }
        }
    }

    /// Lets a login in. The player joins once the map is loaded at both ends.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchLogin`], or [`Error::NotAuthority`] on a client.
    pub fn accept(&mut self, login: LoginId) -> Result<(), Error> {
        let authority = self.side.authority_to("answer a login")?;
        authority.edit_roster(&mut self.cx, |roster| roster.accept(login, None))
    }

    /// Lets a login in as a player that is already in the game, such as the same account on another
    /// machine. That player moves there alone, with its actors, and [resumes](Event::PlayerResumed).
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchLogin`], [`Error::NoSuchPlayer`], or [`Error::NotAuthority`] on a client.
    pub fn accept_as(&mut self, login: LoginId, player: PlayerId) -> Result<(), Error> {
        let authority = self.side.authority_to("answer a login")?;
        authority.edit_roster(&mut self.cx, |roster| roster.accept(login, Some(player)))
    }

    /// Turns a login down, with a reason that its client can show. A player that was trying to
    /// resume leaves.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchLogin`], [`Error::OverLimit`] for a reason of more than 4,096 bytes, or
    /// [`Error::NotAuthority`] on a client.
    pub fn refuse(&mut self, login: LoginId, reason: impl Into<String>) -> Result<(), Error> {
        let reason = LeaveReason::Refused(short_enough(reason.into())?);
        let authority = self.side.authority_to("answer a login")?;
        authority.edit_roster(&mut self.cx, |roster| roster.refuse(login, reason))
    }

    /// Makes a player leave, with a reason that its client can show. The reliable calls made so far
    /// reach it first, within [`Limits::farewell`](crate::Limits::farewell).
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], [`Error::OverLimit`] for a reason of more than 4,096 bytes, or
    /// [`Error::NotAuthority`] on a client.
    pub fn kick(&mut self, player: PlayerId, reason: impl Into<String>) -> Result<(), Error> {
        let reason = LeaveReason::Kicked(short_enough(reason.into())?);
        let authority = self.side.authority_to("kick a player")?;
        authority.edit_roster(&mut self.cx, |roster| roster.kick(player, reason))
    }
}

fn short_enough(reason: String) -> Result<String, Error> {
    Error::unless_within("the length of the reason in bytes", reason.len(), TEXT_BYTES)
        .map(|()| reason)
}

/// # Relevancy
impl World {
    /// Replaces a player's viewers.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], [`Error::NoSuchActor`] for a view target, or
    /// [`Error::NotAuthority`] on a client.
    pub fn set_viewers(&mut self, player: PlayerId, viewers: &[Viewer]) -> Result<(), Error> {
        self.side.authority_to("set a player's viewers")?.set_viewers(
            &self.cx.store,
            player,
            viewers,
        )
    }

    /// On the authority, where those of a player's viewers are that are anywhere.
    pub fn viewer_locations(&self, player: PlayerId) -> impl Iterator<Item = Location> {
        self.side
            .authority()
            .into_iter()
            .flat_map(move |authority| authority.scene().viewer_locations(player))
    }

    /// On the authority, the cull distance of an actor that has none of its own.
    pub fn default_cull_distance(&self) -> Option<f64> {
        Some(self.side.authority()?.scene().relevancy().config().default_cull_distance)
    }

    /// Puts a player in a group, such as a team or a room.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], or [`Error::NotAuthority`] on a client.
    pub fn join_group(&mut self, player: PlayerId, group: Group) -> Result<(), Error> {
        self.side.authority_to("change a player's groups")?.set_in_group(player, group, true)
    }

    /// Takes a player out of a group.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], or [`Error::NotAuthority`] on a client.
    pub fn leave_group(&mut self, player: PlayerId, group: Group) -> Result<(), Error> {
        self.side.authority_to("change a player's groups")?.set_in_group(player, group, false)
    }

    /// Forces an actor on or off for one player, ahead of every rule. `None` lifts that. A
    /// player's own controller cannot be forced off.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], [`Error::NoSuchActor`], [`Error::NeededByPlayer`], or
    /// [`Error::NotAuthority`] on a client.
    pub fn set_override(
        &mut self,
        player: PlayerId,
        actor: ActorId,
        relevant: impl Into<Option<bool>>,
    ) -> Result<(), Error> {
        let (index, relevant) = (self.cx.store.live(actor)?, relevant.into());
        let authority = self.side.authority_to("override relevancy")?;
        if authority.player_actors(player)?.controller == actor && relevant == Some(false) {
            return Err(Error::NeededByPlayer(actor));
        }
        authority
            .scene_mut()
            .relevancy_mut()
            .set_override(player, index, relevant)
            .map_err(Error::relevancy)
    }

    /// Why a remote player's connection does or does not receive an actor, with the locations of
    /// the last send.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`] or [`Error::NoSuchActor`]; [`Error::LocalPlayer`] or
    /// [`Error::Suspended`] for a player without a connection; or [`Error::NotAuthority`] on a
    /// client.
    pub fn explain(&self, player: PlayerId, actor: ActorId) -> Result<Explanation, Error> {
        self.explain_with(player, actor, |_| true)
    }

    /// Like [`explain`](Self::explain), with the test that
    /// [`Server::send_with`](crate::Server::send_with) is given.
    ///
    /// # Errors
    ///
    /// As for [`explain`](Self::explain).
    pub fn explain_with(
        &self,
        player: PlayerId,
        actor: ActorId,
        mut test: impl FnMut(&Sight<'_>) -> bool,
    ) -> Result<Explanation, Error> {
        let authority =
            self.side.authority().ok_or(Error::NotAuthority { action: "explain relevancy" })?;
        authority.explain(&self.cx.store, player, actor, &mut test)
    }
}

/// # Calls
impl World {
    /// Makes a call on an actor, and says where it went. It arrives as an
    /// [`Event::Call`](crate::Event::Call), also
    /// where it runs on this machine.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`]; [`Error::Call`] if it is not registered, not allowed, too large or
    /// has no room; [`Error::NotJoined`], [`Error::Suspended`] or [`Error::NoSuchPlayer`] if the
    /// other end is not there; or [`Error::OverLimit`] if it runs here and the queue of events is
    /// full.
    pub fn call<T: Rpc>(&mut self, actor: ActorId, arguments: T) -> Result<Route, Error> {
        let (index, route) = self.route::<T>(actor)?;
        let call = self.encode(Some(actor), &arguments)?;
        self.send_call((index, route), call).map(|()| route)
    }

    #[inline(always)]
    fn route<T: Rpc>(&self, actor: ActorId) -> Result<(ActorIndex, Route), Error> {
        let index = self.cx.store.live(actor)?;
        let route = repnet_rpc::route::<T>(match &self.side {
            Side::Authority(authority) => authority.call_site(&self.cx.store, index),
            Side::Client(replica) => replica.call_site(&self.cx.store, index),
        })?;
        Ok((index, route))
    }

    #[inline(always)]
    fn send_call(&mut self, on: (ActorIndex, Route), call: Outgoing) -> Result<(), Error> {
        match &mut self.side {
            Side::Authority(authority) => authority.call(&mut self.cx, &self.calls, on, call),
            Side::Client(replica) => replica.call(&mut self.cx, &self.calls, on, call),
        }
    }

    /// Sends a call that is on no actor, and says where it went. It arrives as an
    /// [`Event::Message`](crate::Event::Message), in order with the other reliable calls of its
    /// lane.
    ///
    /// A `server` call goes [`To::Server`], and any other from the authority to players. Of several
    /// players, those that are suspended miss it, which counts as
    /// [`DropReason::NotJoined`](crate::DropReason::NotJoined).
    ///
    /// # Errors
    ///
    /// [`Error::WrongDirection`]; [`Error::NotAuthority`] for a client that writes to players;
    /// [`Error::Call`] if it is not registered, too large or has no room; [`Error::NotJoined`],
    /// [`Error::Suspended`] or [`Error::NoSuchPlayer`] if the other end is not there; or
    /// [`Error::OverLimit`] if it runs here and the queue of events is full.
    pub fn message<T: Rpc>(&mut self, to: To<'_>, arguments: T) -> Result<Route, Error> {
        self.check_direction::<T>(to)?;
        let call = self.encode(None, &arguments)?;
        self.send_message(to, call)
    }

    #[inline(always)]
    fn check_direction<T: Rpc>(&mut self, to: To<'_>) -> Result<(), Error> {
        if (to == To::Server) != (T::DECLARATION.target == Target::Server) {
            return Err(Error::WrongDirection { call: T::DECLARATION.name });
        }
        if to != To::Server {
            self.side.authority_to("send a message to players")?;
        }
        Ok(())
    }

    #[inline(always)]
    fn send_message(&mut self, to: To<'_>, call: Outgoing) -> Result<Route, Error> {
        match &mut self.side {
            Side::Authority(authority) => authority.message(&mut self.cx, &self.calls, to, call),
            Side::Client(replica) => replica.post(&self.cx, call).map(|()| Route::Server),
        }
    }

    /// How many calls did not run, at this end, by reason.
    pub fn dropped_calls(&self) -> &DropCounts {
        match &self.side {
            Side::Authority(authority) => authority.post().drops(),
            Side::Client(replica) => replica.drops(),
        }
    }

    #[inline(always)]
    fn encode<T: Rpc>(&mut self, actor: Option<ActorId>, arguments: &T) -> Result<Outgoing, Error> {
        let stamp = self.stamp(T::DECLARATION.target);
        self.call_writer.write(&mut self.cx, &self.calls, (actor, stamp), arguments)
    }

    #[inline(always)]
    fn stamp(&self, target: Target) -> Tick {
        match self.cx.marks.stamps(target) {
            true => Tick::new(CallStamp::new(self.cx.tick, self.seen_time()).to_bits()),
            false => self.cx.tick,
        }
    }
}

/// # Requests
impl World {
    /// Makes a [call](Self::call) that is to be answered. Exactly one [`Event::Outcome`] follows for
    /// the id that it returns, also where the call runs on this machine.
    ///
    /// # Errors
    ///
    /// Those of [`call`](Self::call), among them [`CallError::TooManyRequests`]. No outcome follows
    /// an error.
    pub fn request<T: Request>(
        &mut self,
        actor: ActorId,
        arguments: T,
    ) -> Result<RequestId, Error> {
        let (index, route) = self.route::<T>(actor)?;
        let receiver = match (route, &self.side) {
            (Route::Server, _) => Counterpart::Server,
            (Route::Client, Side::Authority(authority)) => {
                let owner = authority.scene().relevancy().owning_player(index);
                authority.counterpart(owner.ok_or(CallError::NotOwner)?)?
            }
            _ => Counterpart::here(&T::DECLARATION),
        };
        self.ask(receiver, Some(actor), &arguments, |world, call| {
            world.send_call((index, route), call)
        })
    }

    /// Sends a [message](Self::message) that is to be answered, [`To::Server`] or [`To::Player`].
    /// Exactly one [`Event::Outcome`] follows for the id that it returns.
    ///
    /// # Errors
    ///
    /// [`Error::SeveralReceivers`], or those of [`message`](Self::message), among them
    /// [`CallError::TooManyRequests`]. No outcome follows an error.
    pub fn request_message<T: Request>(
        &mut self,
        to: To<'_>,
        arguments: T,
    ) -> Result<RequestId, Error> {
        self.check_direction::<T>(to)?;
        let receiver = match (to, &self.side) {
            (To::Server, Side::Client(_)) => Counterpart::Server,
            (To::Player(player), Side::Authority(authority))
                if authority.seats().of_player(player).is_none() =>
            {
                authority.counterpart(player)?
            }
            (To::Server | To::Player(_), _) => Counterpart::here(&T::DECLARATION),
            _ => return Err(Error::SeveralReceivers { call: T::DECLARATION.name }),
        };
        self.ask(receiver, None, &arguments, |world, call| world.send_message(to, call).map(drop))
    }

    fn ask<T: Request>(
        &mut self,
        receiver: Counterpart,
        actor: Option<ActorId>,
        arguments: &T,
        send: impl FnOnce(&mut Self, Outgoing) -> Result<(), Error>,
    ) -> Result<RequestId, Error> {
        let stamp = self.stamp(T::DECLARATION.target);
        let (request, call) =
            self.cx.requests.ask(&self.calls, receiver, actor, stamp, arguments)?;
        self.call_writer.warn_if_clamped(&mut self.cx, &call);
        send(self, call).map(|()| request).inspect_err(|_| self.cx.requests.withdraw(request))
    }

    /// Answers a request, whose responder [`Call::into_request`] gave. Returns false if nobody waits
    /// for the reply any longer: the time has run out, or the link has ended.
    ///
    /// A client gets the reply after this tick's state of the request's actor, and of the actors
    /// that the reply names and that are relevant there.
    ///
    /// # Errors
    ///
    /// [`Error::Call`] if the reply is too large or has no room, or if the responder is another
    /// world's. The asker is then told that the request went unanswered.
    pub fn reply<T: Request>(&mut self, to: Responder<T>, reply: T::Reply) -> Result<bool, Error> {
        let Self { cx, side, calls, call_writer, .. } = self;
        let Some((asker, reply)) = cx.requests.reply(calls, cx.tick, to, &reply)? else {
            return Ok(false);
        };
        call_writer.warn_if_clamped(cx, &reply);
        let reserved = side.reserve(cx, asker, &reply).map_err(Error::from);
        let sent = reserved.and_then(|()| side.send_answer(cx, calls, asker, reply.clone()));
        sent.map(|()| true)
            .inspect_err(|_| cx.requests.not_sent(asker, &reply, DropReason::QueueFull))
    }
}

/// # Events
impl World {
    /// The next event. Call it until it returns `None` in every tick.
    ///
    /// The world is free to change while an event is handled. A removal takes effect as it is
    /// polled, and a call's actor, owner and arguments are checked as it is polled.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        if self.cx.queue.is_idle(&self.cx.store.actors) {
            None
        } else {
            self.poll_event_with(|_, _| true)
        }
    }

    /// Like [`poll_event`](Self::poll_event), with one more check for every call and message. It
    /// counts as the call's own `validate`, and can borrow the game's data.
    pub fn poll_event_with(
        &mut self,
        mut check: impl FnMut(&Call, &World) -> bool,
    ) -> Option<Event> {
        self.next_event(&mut check)
    }

    fn next_event(&mut self, check: &mut dyn FnMut(&Call, &World) -> bool) -> Option<Event> {
        loop {
            self.cx.store.actors.set_leaving(None);
            let event = match self.cx.queue.pop()? {
                Queued::Call(call, origin, tick) => self.admit(call, &origin, tick, check),
                step => self.take_step(step),
            };
            if event.is_some() {
                return event;
            }
        }
    }

    fn take_step(&mut self, step: Queued) -> Option<Event> {
        let cx = &mut self.cx;
        match (step, &mut self.side) {
            (Queued::Event(event), side) => {
                if let Side::Client(replica) = side {
                    replica.recall_partings(cx, &event);
                }
                event.subject().into_iter().for_each(|actor| cx.store.actors.keep_readable(actor));
                if let Event::SpawnConfirmed(spawned) = &event {
                    cx.queue.tell_holders(cx.store.review_references(spawned.actor()));
                }
                // A change with no field is a whole sub-object that has come or gone.
                if let Event::Changed(changed) = &event
                    && changed.field().is_empty()
                {
                    cx.queue.tell_holders(cx.store.review_references(changed.actor()));
                }
                return Some(event);
            }
            (Queued::Answer(outcome, _), _) => {
                return self.take_step(Queued::Event(Event::Outcome(outcome)));
            }
            (Queued::Spawned(index), side) => {
                let actor = cx.store.actors[index].id;
                match side {
                    Side::Authority(_) => cx.store.actors.keep_readable(actor),
                    Side::Client(replica) => match cx.store.actors.find_live(actor) {
                        Some(own)
                            if !cx.store.actors[own].life().is_replicated() && own != index =>
                        {
                            replica.show_return(cx, own, index);
                            return Some(Event::Removed(Removed {
                                actor,
                                reason: Removal::Destroyed,
                            }));
                        }
                        _ => replica.show_spawn(&mut cx.store, index),
                    },
                }
                cx.queue.tell_holders(cx.store.review_references(actor));
                return Some(Event::Spawned(Spawned { actor }));
            }
            (Queued::Removed(index, reason), Side::Authority(_)) => {
                let actor = cx.store.actors[index].id;
                cx.store.actors.keep_readable(actor);
                return Some(Event::Removed(Removed { actor, reason }));
            }
            (Queued::Removed(index, reason), Side::Client(replica)) => {
                let actor = cx.store.actors[index].id;
                let reason = replica.show_removal(cx, index, reason)?;
                return Some(Event::Removed(Removed { actor, reason }));
            }
            (Queued::BeginMap(name), Side::Authority(_)) => {
                return Some(Event::LoadMap(LoadMap { name: name? }));
            }
            (Queued::BeginMap(name), Side::Client(replica)) => replica.show_map(cx, name),
            (Queued::Level(LevelStep::Begin(level)), Side::Authority(authority)) => {
                return authority.show_level(level);
            }
            (Queued::Level(step), Side::Client(replica)) => {
                return replica.take_level_step(cx, step);
            }
            (Queued::Settle(holder), _) => cx.queue.tell_holders(cx.store.settle(holder)),
            (Queued::Free(index), Side::Authority(_)) => {
                cx.queue.tell_holders(cx.store.free(index))
            }
            (Queued::Free(index), Side::Client(replica)) => replica.free(cx, index),
            (Queued::Parting(index), Side::Client(replica)) => replica.show_parting(cx, index),
            (Queued::LeaveBehind(actor), Side::Client(replica)) => replica.leave_behind(cx, actor),
            (Queued::Depart(player), Side::Authority(authority)) => authority.depart(cx, player),
            (Queued::Unseat(seat), Side::Authority(authority)) => authority.forget_seat(seat),
            (Queued::Unseat(seat), Side::Client(replica)) => {
                replica.edit_session(cx, |session| session.forget_seat(seat))
            }
            (step, _) => debug_assert!(false, "this side never queues {step:?}"),
        }
        None
    }

    /// Checks a call as it is polled.
    #[inline(always)]
    fn admit(
        &mut self,
        call: Incoming,
        origin: &Origin,
        tick: Tick,
        extra_check: &mut dyn FnMut(&Call, &World) -> bool,
    ) -> Option<Event> {
        let actor = call.actor();
        // A multicast that was made just before its actor was destroyed runs on every client, so
        // it runs here too. A server call in that place has lost a race.
        if let Some(actor) = actor.filter(|_| call.declaration().target != Target::Server) {
            self.cx.store.actors.keep_readable(actor);
        }
        let senders: SmallVec<[PlayerId; 4]>;
        let admission = match (origin, &self.side) {
            (Origin::Here { sender }, _) => Admission::local(*sender),
            (Origin::Client(callers), Side::Authority(authority)) => {
                senders = authority.senders(callers).collect();
                Admission::from_client(&senders)
            }
            _ => Admission::from_server(),
        };
        let owner_of = |actor| match (self.actor(actor), origin) {
            (Err(_), _) => Owner::NoSuchActor,
            (Ok(actor), Origin::Client(_)) if actor.is_replicated() => {
                actor.owning_player().map_or(Owner::NoPlayer, Owner::Player)
            }
            _ => Owner::NoPlayer,
        };
        let admitted = self.calls.admit_with(
            call,
            admission.tick(tick),
            &*self,
            owner_of,
            |incoming, check| {
                let sender = check.sender();
                let moment = self.cx.marks.read_stamp(&incoming).1.filter(|_| sender.is_some());
                let call = Call { incoming, sender, tick, seen: Seen { player: sender, moment } };
                extra_check(&call, self).then_some(call)
            },
        );
        match (admitted, &mut self.side) {
            (Ok(call), _) => {
                return Some(if actor.is_some() {
                    Event::Call(call)
                } else {
                    Event::Message(call)
                });
            }
            (Err(rejection), Side::Authority(authority)) => {
                authority.reject(&mut self.cx, origin, &rejection)
            }
            (Err(rejection), Side::Client(replica)) => replica.drops_mut().add(rejection.reason()),
        }
        None
    }
}

/// # Time, input and prediction
impl World {
    /// Sets the time of the frame that is about to be drawn. `receive` does so too, so only a game
    /// that draws more often than it receives needs this. An earlier time than the last is ignored.
    ///
    /// Use the clock that `receive` is given. A time that is more than a second ahead of the next
    /// `receive` lasts only until then.
    #[inline]
    pub fn set_frame_time(&mut self, now: Duration) {
        match &mut self.side {
            Side::Authority(authority) => authority.time_mut().set_frame_time(now),
            Side::Client(replica) => {
                replica.time_mut().set_frame_time(now);
                replica.release_drawn(&mut self.cx);
            }
        }
    }

    /// Has spawns, removals and multicasts wait until their actor is [drawn](Self::interpolated) at
    /// their tick, so that a rocket flies all the way to the wall and explodes there. It is off by
    /// default, and switching it off lets go of all that waits.
    ///
    /// Until then a new actor cannot be found, and a removed one is still there. One that ends with
    /// reliable calls outstanding goes out of sight on time, and its event follows a round trip later.
    /// What this machine predicts does not wait. Events fall due in `receive` and in
    /// [`set_frame_time`](Self::set_frame_time), so poll after both.
    ///
    /// It changes nothing on the authority, nor if the protocol
    /// [has no clock](crate::ProtocolBuilder::clock).
    pub fn set_events_at_render_time(&mut self, is_on: bool) {
        self.cx.events_at_render_time = is_on;
        if let Side::Client(replica) = &mut self.side {
            replica.release_drawn(&mut self.cx);
        }
    }

    /// What [`set_events_at_render_time`](Self::set_events_at_render_time) set.
    pub fn events_at_render_time(&self) -> bool {
        self.cx.events_at_render_time
    }

    /// The moment that [`interpolated`](Self::interpolated) shows in this frame. On a client it is
    /// just old enough for its updates to have arrived, and on the authority between the last two
    /// ticks that were sent.
    ///
    /// `None` until the clock runs, and if the protocol [has none](crate::ProtocolBuilder::clock).
    pub fn render_time(&self) -> Option<Moment> {
        match &self.side {
            Side::Authority(authority) => authority.time().render_time(),
            Side::Client(replica) => replica.time().render_time(self.cx.tick),
        }
    }

    /// The server's time in this frame, which a client estimates. `None` as for
    /// [`render_time`](Self::render_time).
    #[doc(alias = "GetServerWorldTimeSeconds")]
    pub fn server_time(&self) -> Option<Moment> {
        match &self.side {
            Side::Authority(authority) => authority.time().server_time(),
            Side::Client(replica) => replica.time().server_time(self.cx.tick),
        }
    }

    /// The newest tick that input is due for. A client runs just far enough ahead of the server for
    /// it to arrive in time, and has `None` until its clock runs.
    pub fn input_tick(&self) -> Option<Tick> {
        self.side.replica().map_or(Some(self.cx.tick), |replica| replica.time().input_tick())
    }

    /// What is on screen, where the protocol has anything to rewind.
    fn seen_time(&self) -> Option<Moment> {
        match &self.side {
            _ if !self.cx.marks.interpolates() => None,
            Side::Authority(authority) => authority.time().seen_time(),
            Side::Client(replica) => replica.time().seen_time(self.cx.tick, self.cx.rate()),
        }
    }

    /// A copy of a component to draw, with the fields marked `interpolate` as they are in this frame.
    ///
    /// For a simulated actor that is at the [render time](Self::render_time), or earlier if its
    /// updates are rarer than ticks. A predicted field is between its last two steps, with
    /// corrections smoothed. A component that this machine has [borrowed](ActorMut::lend) is given as it
    /// is, and so is an actor with no past to draw from.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    pub fn interpolated<T: Replicate + Clone>(&self, actor: ActorId) -> Result<T, Error> {
        let ((index, mut value), Context { store, marks, .. }) = (self.copy(actor)?, &self.cx);
        match &self.side {
            _ if self.at(index).is_borrowed::<T>() => {}
            Side::Authority(authority) => {
                authority.time().interpolate(&mut value, &store.columns, marks, index)
            }
            Side::Client(replica) => {
                replica.time().interpolate(&mut value, store, marks, index, self.cx.tick)
            }
        }
        if !T::PREDICTED.is_empty() || store.catalog.lendables.iter().any(|it| it.is::<T>()) {
            let frame = match &self.side {
                Side::Authority(authority) => authority.time().frame(),
                Side::Client(replica) => replica.time().frame(self.cx.tick),
            };
            Handovers::smooth(&mut value, &store.columns, marks, index, frame.now);
        }
        Ok(value)
    }

    /// A copy of a component, with the fields marked `interpolate` as the server had them at a
    /// moment. No delay is added and nothing is predicted. A client remembers two seconds, and the
    /// authority [`Limits::rewind`](crate::Limits::rewind). Outside that it gives the nearest value, or
    /// extrapolates, where [`interpolated_at_exact`](Self::interpolated_at_exact) fails.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    pub fn interpolated_at<T: Replicate + Clone>(
        &self,
        actor: ActorId,
        moment: Moment,
    ) -> Result<T, Error> {
        let ((index, mut value), Context { store, marks, .. }) = (self.copy(actor)?, &self.cx);
        match &self.side {
            Side::Authority(authority) => {
                let (present, limit) =
                    (self.cx.tick, self.cx.rate().ticks_in(self.cx.limits.rewind));
                let (pasts, from) = (authority.time().pasts(), (&store.columns, &**marks));
                let nearest = || pasts.nearest_known::<T>(from, index, moment, present);
                if moment.since(present) < -limit && nearest().is_some() {
                    authority.time().rewinds().raise_alarm(None, moment, present);
                }
                pasts.pose_at(&mut value, from, index, moment)
            }
            Side::Client(_) => ReplicaTime::pose_at(&mut value, store, marks, index, moment),
        }
        Ok(value)
    }

    /// Like [`interpolated_at`](Self::interpolated_at), only for a moment that this machine knows.
    ///
    /// # Errors
    ///
    /// Also [`Error::OutOfReach`], if the moment is forgotten, is from before the actor was here, or is
    /// later than the last tick that was sent or received.
    pub fn interpolated_at_exact<T: Replicate + Clone>(
        &self,
        actor: ActorId,
        moment: Moment,
    ) -> Result<T, Error> {
        let Context { store, marks, tick, .. } = &self.cx;
        let (value, index) = (self.interpolated_at(actor, moment)?, store.readable(actor)?);
        let nearest = match &self.side {
            Side::Authority(authority) => authority.time().pasts().nearest_known::<T>(
                (&store.columns, marks),
                index,
                moment,
                *tick - 1,
            ),
            Side::Client(_) => marks.nearest_known::<T>(&store.columns, index, moment, *tick),
        };
        match nearest {
            Some(nearest) => Err(Error::OutOfReach { actor, wanted: moment, nearest }),
            None => Ok(value),
        }
    }

    /// A copy of a component, with the fields marked `interpolate` as a player saw them. Take `seen`
    /// from [`Call::seen`](crate::Call::seen) or [`Step::seen`](crate::Step::seen).
    ///
    /// Whatever a client claims, it reaches no further back than
    /// [`Limits::rewind`](crate::Limits::rewind). The actors that the player predicts, and what it has
    /// borrowed, are given as they are. It answers alike on that player's client, so a step can use it.
    ///
    /// One that the limit cuts short is [counted](crate::Server::player_stats), and the first raises
    /// [a warning](crate::Warning::RewindClamped). To tell each, use [`rewind_exact`](Self::rewind_exact).
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    #[doc(alias = "lag compensation")]
    pub fn rewind<T: Replicate + Clone>(&self, actor: ActorId, seen: Seen) -> Result<T, Error> {
        Ok(self.rewound(actor, seen)?.0)
    }

    /// Like [`rewind`](Self::rewind), unless the limit cuts it short.
    ///
    /// # Errors
    ///
    /// Also [`Error::OutOfReach`], on the authority.
    pub fn rewind_exact<T: Replicate + Clone>(
        &self,
        actor: ActorId,
        seen: Seen,
    ) -> Result<T, Error> {
        match self.rewound(actor, seen)? {
            (_, Some(rewind)) if rewind.is_clamped() => {
                Err(Error::OutOfReach { actor, wanted: rewind.wanted(), nearest: rewind.moment() })
            }
            (value, _) => Ok(value),
        }
    }

    /// The rewound copy, and on the authority how far back it went.
    fn rewound<T: Replicate + Clone>(
        &self,
        actor: ActorId,
        seen: Seen,
    ) -> Result<(T, Option<Rewind>), Error> {
        let ((index, mut value), Context { store, marks, .. }) = (self.copy(actor)?, &self.cx);
        let Some((player, moment)) = seen.player.zip(seen.moment) else { return Ok((value, None)) };
        match &self.side {
            Side::Authority(authority) if authority.is_written_by::<T>(store, index, player) => {}
            Side::Client(_) if self.at(index).is_borrowed::<T>() => {}
            Side::Authority(authority) => {
                if let Some(rewind) = authority.rewind(&self.cx, index, player, moment) {
                    let pasts = authority.time().pasts();
                    pasts.pose_rewound(&mut value, (&store.columns, marks), index, &rewind);
                    return Ok((value, Some(rewind)));
                }
            }
            Side::Client(replica) if replica.local_role(store, index) == Role::AutonomousProxy => {}
            Side::Client(replica) if replica.time().predicted().contains(&store.actors, index) => {}
            Side::Client(_) => ReplicaTime::rewind(&mut value, store, marks, index, moment),
        }
        Ok((value, None))
    }

    fn copy<T: Replicate + Clone>(&self, actor: ActorId) -> Result<(ActorIndex, T), Error> {
        let index = self.cx.store.readable(actor)?;
        Ok((index, self.cx.store.copy(index).ok_or_else(|| missing::<T>(actor))?))
    }

    /// Asks for each local player's input, once for each tick that has fallen due since the last
    /// call. Call it in every frame, before [`simulate`](Self::simulate). In a frame that is shorter
    /// than a tick, `sample` often does not run, so it is the place to clear a pressed button.
    ///
    /// Each input is quantized and sent in every packet until it is too late. Encoded, it may take
    /// 64 bytes.
    ///
    /// # Errors
    ///
    /// [`Error::BadInput`], or [`Error::OverLimit`] for one that takes more.
    pub fn give_input<I: Value + 'static>(
        &mut self,
        mut sample: impl FnMut(&World, PlayerId) -> I,
    ) -> Result<(), Error> {
        self.require_input::<I>()?;
        let seated = self.seated_players();
        if let Side::Client(replica) = &mut self.side {
            replica.time_mut().keep_players(&seated);
        }
        while !seated.is_empty()
            && let Some(tick) = self.next_due()
        {
            for &(player, seat) in &seated {
                let (input, seen) = (sample(self, player), self.seen_time());
                let input = self
                    .input_encoder
                    .encode(&input, seen, |warning| self.cx.queue.warn(warning))?;
                match &mut self.side {
                    Side::Authority(authority) => {
                        authority.time_mut().give_input(player, tick, input, self.cx.tick)
                    }
                    Side::Client(replica) => {
                        replica.time_mut().give_input(player, seat, tick, input)
                    }
                }
            }
        }
        Ok(())
    }

    fn require_input<I: 'static>(&self) -> Result<(), Error> {
        let (input, cause) = (type_name::<I>(), "name it with the protocol's `input`");
        if self.cx.marks.is_input::<I>() { Ok(()) } else { Err(Error::BadInput { input, cause }) }
    }

    fn seated_players(&self) -> SmallVec<[(PlayerId, u32); 4]> {
        self.side.seats().playing().map(|(player, seat)| (player, seat.0)).collect()
    }

    fn next_due(&mut self) -> Option<Tick> {
        match &mut self.side {
            _ if self.steps.running.is_some() => None,
            Side::Authority(authority) => authority.time_mut().next_due(self.cx.tick),
            Side::Client(replica) if replica.session().is_playing() => {
                replica.time_mut().next_due()
            }
            Side::Client(_) => None,
        }
    }

    /// Runs the game's step, which applies one player's input for one tick. Call it in every frame,
    /// in every net mode.
    ///
    /// The authority runs it once for each player in each tick, even one that is suspended or
    /// loading. A client runs it for its own players, for each tick that they have
    /// [given input](Self::give_input) for. It predicts the fields marked `predict` of its autonomous
    /// actors. When the server disagrees about any, it puts them all back, runs the later steps
    /// again, and returns what that changed. What a step writes elsewhere on a client stays written.
    /// A client that stops calling this, or stops giving input, shows the server's state.
    ///
    /// Both ends quantize those fields around each tick's steps, so rounding never differs.
    ///
    /// # Errors
    ///
    /// [`Error::BadInput`], [`Error::InsideStep`], or the first error of a step. The other steps
    /// still run.
    #[doc(alias = "predict", alias = "ServerMove")]
    pub fn simulate<I: Value + 'static>(
        &mut self,
        step: impl FnMut(&mut World, &Step<I>) -> Result<(), Error>,
    ) -> Result<Vec<Correction>, Error> {
        self.run_steps(&mut PlayersOnly(step, PhantomData), false)
    }

    /// Like [`simulate`](Self::simulate), for a game that also has a world step, state of its own to
    /// put back, or inputs to relay.
    ///
    /// # Errors
    ///
    /// As for [`simulate`](Self::simulate).
    #[doc(alias = "rollback")]
    pub fn simulate_with(&mut self, game: &mut impl Simulation) -> Result<Vec<Correction>, Error> {
        self.run_steps(game, true)
    }

    fn run_steps<S: Simulation>(
        &mut self,
        game: &mut S,
        has_world_step: bool,
    ) -> Result<Vec<Correction>, Error> {
        self.require_input::<S::Input>()?;
        match self.steps.running {
            Some(_) => Err(Error::InsideStep),
            None => Stepper::run(self, game, has_world_step),
        }
    }
}

/// # Predicting together
impl World {
    /// Sets whether a player predicts an actor besides its own, such as a ball. That holds while the
    /// actor is relevant to the player and has fields marked `predict`.
    ///
    /// A client gets all that it predicts from one tick, in every tick, and runs it together.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], [`Error::NoSuchActor`], [`Error::OverLimit`] for more than 256, or
    /// [`Error::NotAuthority`] on a client.
    pub fn set_predicted(
        &mut self,
        player: PlayerId,
        actor: ActorId,
        is_predicted: bool,
    ) -> Result<(), Error> {
        let authority = self.side.authority_to("choose what a player predicts")?;
        authority.roster().party_of(player)?;
        self.cx.store.live(actor)?;
        authority.scene_mut().predicted_mut().set_named(player, actor, is_predicted)
    }

    /// Has a player predict the actors within a distance of its pawn, as if they were
    /// [named](Self::set_predicted). One stays until it is a quarter further off. Of more than 256,
    /// those that are named and then the nearest are taken.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`], [`Error::InvalidSetting`] for a distance that is negative or NaN, or
    /// [`Error::NotAuthority`] on a client.
    pub fn set_prediction_distance(
        &mut self,
        player: PlayerId,
        distance: Option<f64>,
    ) -> Result<(), Error> {
        let authority = self.side.authority_to("choose what a player predicts")?;
        authority.roster().party_of(player)?;
        authority.scene_mut().predicted_mut().set_distance(player, distance)
    }

    /// In a player's step, spawns an actor both on that player's client, at once, and on the server.
    /// It has the same id on both, and a rerun of the step finds the same one.
    ///
    /// The client gets one [`Event::Spawned`], and later either [`Event::SpawnConfirmed`] or
    /// [`Event::SpawnRejected`]. It goes on predicting the actor until [`set_predicted`](Self::set_predicted)
    /// says otherwise.
    ///
    /// It returns `None` on a client in another machine's player's step. That actor comes from the
    /// server, so a wrong guess leaves nothing behind. So does one that is spawned while thousands wait
    /// for the server's word.
    ///
    /// # Errors
    ///
    /// Those of [`spawn`](Self::spawn) on the authority, [`Error::OutsideStep`], [`Error::OverLimit`] for
    /// more than 256 in one step, or [`Error::InvalidProtocol`] if the protocol has no
    /// [`predicted_spawns`](crate::ProtocolBuilder::predicted_spawns).
    pub fn spawn_predicted<T: Replicate>(
        &mut self,
        kind: T,
    ) -> Result<Option<ActorMut<'_>>, Error> {
        self.require_predicted_spawns()?;
        self.cx.store.registered::<T>()?;
        match self.steps.running {
            Some(Running::Player { player, .. }) => self.spawn_predicted_for(player, kind),
            Some(Running::Remote { .. }) => Ok(None),
            _ => {
                let (step, action) = ("a player's step", "spawn a predicted actor");
                Err(Error::OutsideStep { step, action })
            }
        }
    }

    /// Like [`spawn_predicted`](Self::spawn_predicted), in any step, such as a world step that handles
    /// every player's input. Each machine must make one player's spawns of a tick in the same order.
    ///
    /// It returns `None` on a client for another machine's player.
    ///
    /// # Errors
    ///
    /// Those of `spawn_predicted`, and [`Error::NoSuchPlayer`] on the authority.
    pub fn spawn_predicted_for<T: Replicate>(
        &mut self,
        player: PlayerId,
        kind: T,
    ) -> Result<Option<ActorMut<'_>>, Error> {
        self.require_predicted_spawns()?;
        self.cx.store.registered::<T>()?;
        let (step, action) = ("a step", "spawn a predicted actor");
        let (Running::Player { tick, .. } | Running::Remote { tick } | Running::World { tick }) =
            self.steps.running.ok_or(Error::OutsideStep { step, action })?;
        if !self.is_authority() && self.local_players().all(|local| local != player) {
            return Ok(None);
        }
        let spawned = self.steps.spawned.get_or_default(player);
        let what = "the count of actors that one step spawns";
        Error::unless_within(what, *spawned + 1, usize::from(u8::MAX) + 1)?;
        let (id, cx) = (ActorId::predicted(player, tick, *spawned as u8), &mut self.cx);
        let index = match &mut self.side {
            Side::Authority(authority) => {
                Some(authority.spawn_predicted(cx, (player, id), kind)?)
            }
            Side::Client(replica) => replica.spawn_predicted(cx, (id, tick), kind),
        };
        *spawned += 1;
        Ok(index.map(|index| ActorMut { world: self, index }))
    }

    /// In a step, destroys an actor on the authority, and hides it on a client until the server agrees.
    /// If the server does not, it is back, with no event for either.
    ///
    /// A local player's step can hide any actor, such as a pickup. Other steps hide only those in the
    /// predicted set, and leave the rest to the server.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], [`Error::BelongsToPlayer`], [`Error::OutsideStep`], or
    /// [`Error::InvalidProtocol`] as for [`spawn_predicted`](Self::spawn_predicted).
    pub fn destroy_predicted(&mut self, actor: ActorId) -> Result<(), Error> {
        self.require_predicted_spawns()?;
        let (step, action) = ("a step", "destroy an actor ahead of the server");
        let (player, tick) = match self.steps.running.ok_or(Error::OutsideStep { step, action })? {
            Running::Player { player, tick } => (Some(player), tick),
            Running::Remote { tick } | Running::World { tick } => (None, tick),
        };
        let (index, cx) = (self.cx.store.live(actor)?, &mut self.cx);
        Side::may_destroy(true, &cx.store, index)?;
        match &mut self.side {
            Side::Authority(authority) => {
                player.map(|player| authority.tie_to_step(cx, player, actor)).transpose()?;
                authority.destroy(cx, &[index]);
            }
            Side::Client(replica) if !cx.store.actors[index].life().is_replicated() => {
                replica.destroy_own(cx, &[index])
            }
            Side::Client(replica) => {
                let is_ending = replica.is_ending(actor, index);
                let (set, actors) = (replica.time_mut().predicted_mut(), &mut cx.store.actors);
                if player.is_some() || set.contains(actors, index) {
                    set.destroy(actors, actor, tick, is_ending);
                }
            }
        }
        Ok(())
    }

    fn require_predicted_spawns(&self) -> Result<(), Error> {
        match self.cx.marks.predicts_spawns {
            true => Ok(()),
            false => {
                Err(Error::protocol("a step spawns or destroys: add `predicted_spawns()` to it"))
            }
        }
    }

    /// Has a client show each input this many ticks late, so that it runs as many fewer again after a
    /// correction, and guesses less. It is 0 by default. The authority has no delay, and ignores this.
    pub fn set_input_delay_ticks(&mut self, ticks: u32) {
        if let Side::Client(replica) = &mut self.side {
            replica.time_mut().predicted_mut().delay_mut().set_least_ticks(ticks);
        }
    }

    /// The input delay now: the one that was [set](Self::set_input_delay_ticks), or what the
    /// [limit on reruns](Self::set_rerun_limit_ticks) needs.
    pub fn input_delay_ticks(&self) -> u32 {
        self.side.replica().map_or(0, |replica| replica.time().predicted().delay().ticks())
    }

    /// Sets the most ticks that a client runs again in one frame. On a link that needs more, the rest
    /// becomes input delay. With `None`, as by default, it is two seconds' worth, and adds no delay.
    /// The authority ignores this.
    pub fn set_rerun_limit_ticks(&mut self, ticks: Option<u32>) {
        if let Side::Client(replica) = &mut self.side {
            replica.time_mut().predicted_mut().delay_mut().set_rerun_limit_ticks(ticks);
        }
    }

    /// What [`set_rerun_limit_ticks`](Self::set_rerun_limit_ticks) set.
    pub fn rerun_limit_ticks(&self) -> Option<u32> {
        self.side.replica()?.time().predicted().delay().rerun_limit_ticks()
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut world = f.debug_struct("World");
        world.field("mode", &self.net_mode()).field("tick", &self.cx.tick);
        world.field("actors", &self.actor_count()).finish_non_exhaustive()
    }
}

/// Visits the actors in `count` rows from `first_row`, so that a tool can spread a survey over
/// ticks. Returns whether more rows follow.
pub fn survey<'a>(
    world: &'a World,
    first_row: usize,
    count: usize,
    mut visit: impl FnMut(ActorRef<'a>),
) -> bool {
    let mut rows = world.cx.store.actors.rows_from(first_row);
    let live = rows.by_ref().take(count).filter(|(_, row)| row.life().is_live());
    live.for_each(|(index, _)| visit(world.at(index)));
    rows.next().is_some()
}
