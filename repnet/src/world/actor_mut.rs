use super::{ActorRef, Side, World};
use crate::Error;
use crate::authority::{Audience, Authority};
use crate::store::{Home, Links, LoanKey, Settings, Store};
use repnet_netcore::value::SubObjectRef;
use repnet_netcore::{ActorId, ActorIndex, Issuer, Location, PlayerId, SubObjectId};
use repnet_relevancy::{Group, LevelId, Relevancy, RelevancyError, Scope};
use repnet_reppropagate::{Condition, Replicate, SubObjects};
use std::any::type_name;
use std::fmt;

const RELINK: &str = "change a replicated actor's owner, instigator or attachment";
const LEND: &str = "lend a component, or take one back";
const SET_UP: &str = "change how a replicated actor is sent";

/// The last id that an actor gave to a sub-object of any type.
#[derive(Default)]
pub(super) struct LastSubObject(pub(super) u32);

/// How many ids a restored actor passes over, since an earlier run may have given them out after the
/// save. A sub-object's id has no room for an issuer, so each issuer leaps another way, from 2¹⁶ to over 2²⁰.
fn leap_of(issuer: Issuer) -> u32 {
    const GOLDEN_RATIO: u32 = 0x9e37_79b9;
    (1 << 16) + (issuer.get().wrapping_mul(GOLDEN_RATIO) >> 12)
}

/// Updates in a second, as the game set them. Only the server's source knows them otherwise.
#[derive(Default)]
pub(super) struct UpdateRate(pub(super) Option<f32>);

/// An actor, to change. Its methods chain:
///
/// ```
/// # use repnet::prelude::*;
/// # #[derive(Replicate, Default)] struct Rifle;
/// # #[derive(Replicate, Default)] struct Ammo(u8);
/// # fn arm(world: &mut World, pawn: ActorId) -> Result<ActorId, Error> {
/// let rifle = world.spawn(Rifle)?.insert(Ammo(30))?.set_owner(pawn)?.attach(pawn)?.id();
/// # Ok(rifle) }
/// ```
///
/// A client can change only its own actors, and placed ones that are stale or that it has placed
/// since the last receive, so that code which sets up a map runs on both ends. Settings that concern
/// replication do nothing there, and state that the server has sent is written over the rest.
pub struct ActorMut<'a> {
    pub(super) world: &'a mut World,
    pub(super) index: ActorIndex,
}

/// # Components
impl ActorMut<'_> {
    /// Its id.
    pub fn id(&self) -> ActorId {
        self.as_ref().id()
    }

    /// The actor, to ask about.
    pub fn as_ref(&self) -> ActorRef<'_> {
        self.world.at(self.index)
    }

    /// Adds a component that replicates with the actor, or replaces the one that it has.
    ///
    /// # Errors
    ///
    /// [`Error::NotRegistered`], or [`Error::NotAuthority`] if this client may not change the
    /// actor.
    pub fn insert<T: Replicate>(&mut self, component: T) -> Result<&mut Self, Error> {
        self.insert_foreign(component)
    }

    /// Like [`insert`](Self::insert), for a type that replicates through a [`Surrogate`](crate::Surrogate).
    ///
    /// # Errors
    ///
    /// As for [`insert`](Self::insert).
    pub fn insert_foreign<T: Send + 'static>(&mut self, component: T) -> Result<&mut Self, Error> {
        let column = self.world.cx.store.registered::<T>()?;
        self.changer("add a replicated component")?;
        let World { cx, side, .. } = self.world;
        let is_new = cx.store.columns.ensure().1.insert(self.index, component).is_none();
        match side {
            Side::Authority(authority) if is_new => {
                authority.component_added(cx, self.index, column)
            }
            Side::Authority(_) => {}
            Side::Client(replica) => replica.component_given(&mut cx.store, self.index, column),
        }
        Ok(self)
    }

    /// Adds a component of any type that stays on this machine, such as a mesh or a physics handle.
    ///
    /// # Errors
    ///
    /// [`Error::Registered`] for a type of the protocol on an actor that replicates.
    pub fn insert_local<T: Send + 'static>(&mut self, component: T) -> Result<&mut Self, Error> {
        if self.as_ref().is_replicated() && self.world.cx.store.registered::<T>().is_ok() {
            return Err(Error::Registered { component: type_name::<T>() });
        }
        self.world.cx.store.columns.ensure().1.insert(self.index, component);
        Ok(self)
    }

    /// Takes a component away, and returns it.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchComponent`], or for a type of the protocol [`Error::NotAuthority`] if this
    /// client may not change the actor.
    pub fn remove<T: 'static>(&mut self) -> Result<T, Error> {
        let (index, actor, World { cx, side, .. }) = (self.index, self.id(), &mut *self.world);
        let registered = cx.store.registered::<T>().ok();
        let changer =
            registered.map(|_| side.changer(&mut cx.store, index, "remove a replicated component"));
        let authority = changer.transpose()?.flatten();
        let removed = cx.store.columns.of_mut().and_then(|column| column.remove(index));
        let removed =
            removed.ok_or(Error::NoSuchComponent { actor, component: type_name::<T>() })?;
        if let Some((authority, column)) = authority.zip(registered) {
            authority.component_removed(cx, index, column);
        }
        Ok(removed)
    }

    /// Adds a sub-object, which travels with the actor and changes field by field.
    ///
    /// # Errors
    ///
    /// [`Error::NotRegistered`], [`Error::OverLimit`] once the actor has used up its ids, or
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "AddReplicatedSubObject")]
    pub fn add_sub_object<T: Replicate>(&mut self, value: T) -> Result<SubObjectRef, Error> {
        let registered = self.world.cx.store.registered::<SubObjects<T>>();
        registered.map_err(|_| Error::NotRegistered { component: type_name::<T>() })?;
        self.changer("add a sub-object to a replicated actor")?;
        let Store { actors, columns, .. } = &mut self.world.cx.store;
        let last = columns.edit::<LastSubObject>(self.index);
        if actors[self.index].settings.contains(Settings::RESTORED) {
            actors[self.index].settings -= Settings::RESTORED;
            last.0 = last.0.saturating_add(leap_of(actors.issuer()));
        }
        let limit = u32::MAX as usize - 1;
        Error::unless_within("the count of an actor's sub-objects", last.0 as usize, limit)?;
        last.0 += 1;
        let id = SubObjectId::new(last.0);
        columns.edit::<SubObjects<T>>(self.index).insert(id, value);
        Ok(SubObjectRef::new(self.id(), id))
    }

    /// The authority, or `None` on a client that may change this actor.
    pub(super) fn changer(
        &mut self,
        action: &'static str,
    ) -> Result<Option<&mut Authority>, Error> {
        self.world.side.changer(&mut self.world.cx.store, self.index, action)
    }
}

/// # Loans
impl ActorMut<'_> {
    /// Lends its `T` to its owning player, whose machine then assigns to it as the authority would.
    /// The loan follows the actor from owner to owner, and waits while it has none. Lending it again
    /// changes nothing.
    ///
    /// Every write is accepted, unless the game [checks](World::check_writes) them. The authority can
    /// still write to the component, which overrules the borrower.
    ///
    /// # Errors
    ///
    /// [`Error::NotLendable`], [`Error::NoSuchComponent`], [`Error::UnfitToLend`] if it is over 1 KiB,
    /// or [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "client authority")]
    pub fn lend<T: 'static>(&mut self) -> Result<&mut Self, Error> {
        let (id, key, World { cx, side, .. }) =
            (self.id(), self.loan_key::<T>()?, &mut *self.world);
        if let Some(authority) = side.changer(&mut cx.store, self.index, LEND)? {
            let component = cx.store.catalog.lendables[key.lendable].component();
            if !cx.store.columns[component.into()].contains(self.index) {
                return Err(super::missing::<T>(id));
            }
            authority.lending(cx).lend(key)?;
        }
        Ok(self)
    }

    /// Ends the loan of its `T`, if there is one. The borrower gets the authority's value.
    ///
    /// # Errors
    ///
    /// [`Error::NotLendable`], or [`Error::NotAuthority`] if this client may not change the actor.
    pub fn take_back<T: 'static>(&mut self) -> Result<&mut Self, Error> {
        let (key, World { cx, side, .. }) = (self.loan_key::<T>()?, &mut *self.world);
        if let Some(authority) = side.changer(&mut cx.store, self.index, LEND)? {
            authority.lending(cx).take_back(key);
        }
        Ok(self)
    }

    fn loan_key<T: 'static>(&self) -> Result<LoanKey, Error> {
        Ok(LoanKey { actor: self.index, lendable: self.world.cx.store.catalog.lendable::<T>()? })
    }
}

/// # Links
impl ActorMut<'_> {
    /// Sets or clears its owner. A pawn that gets another owner than its controller is unpossessed.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], [`Error::OwnerCycle`], [`Error::ChainTooLong`], or
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn set_owner(&mut self, owner: impl Into<Option<ActorId>>) -> Result<&mut Self, Error> {
        self.changer(RELINK)?;
        self.world.side.linker(&mut self.world.cx.store).set_owner(self.index, owner.into())?;
        Ok(self)
    }

    /// Sets or clears the actor that is responsible for it. It is relevant to, and urgent for, a
    /// player who views that actor.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], or [`Error::NotAuthority`] if this client may not change the actor.
    pub fn set_instigator(&mut self, by: impl Into<Option<ActorId>>) -> Result<&mut Self, Error> {
        let (index, by) = (self.index, by.into());
        let by_index = by.map(|by| self.world.cx.store.live(by)).transpose()?;
        if let Some(authority) = self.changer(RELINK)? {
            authority
                .scene_mut()
                .relevancy_mut()
                .set_instigator(index, by_index)
                .map_err(Error::relevancy)?;
        }
        self.world.cx.store.columns.edit::<Links>(index).instigator = by;
        Ok(self)
    }

    /// Attaches it to another actor. Its location stays in world space.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`], [`Error::AttachmentCycle`], [`Error::ChainTooLong`], or
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn attach(&mut self, parent: ActorId) -> Result<&mut Self, Error> {
        self.set_parent(Some(parent), None)
    }

    /// Attaches it to a socket of another actor, in the game's own numbering. It is then relevant
    /// wherever that actor is.
    ///
    /// # Errors
    ///
    /// As for [`attach`](Self::attach).
    pub fn attach_to_socket(&mut self, parent: ActorId, socket: u16) -> Result<&mut Self, Error> {
        self.set_parent(Some(parent), Some(socket))
    }

    /// Detaches it, if it is attached.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn detach(&mut self) -> Result<&mut Self, Error> {
        self.set_parent(None, None)
    }

    fn set_parent(
        &mut self,
        parent: Option<ActorId>,
        socket: Option<u16>,
    ) -> Result<&mut Self, Error> {
        self.changer(RELINK)?;
        self.world.side.linker(&mut self.world.cx.store).set_parent(self.index, parent, socket)?;
        Ok(self)
    }
}

/// # Who receives it, how urgently, and which of its fields
impl ActorMut<'_> {
    /// Sets who it is relevant to. An actor that does not replicate stays so.
    ///
    /// # Errors
    ///
    /// [`Error::NeededByPlayer`] for `Scope::Nobody` on a player's controller, or
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "bAlwaysRelevant", alias = "bOnlyRelevantToOwner")]
    pub fn set_scope(&mut self, scope: Scope) -> Result<&mut Self, Error> {
        if scope == Scope::Nobody && self.as_ref().is_player_controller() {
            return Err(Error::NeededByPlayer(self.id()));
        }
        let scope = if self.as_ref().is_replicated() { scope } else { Scope::Nobody };
        self.tune(|relevancy, actor| relevancy.set_scope(actor, scope))
    }

    /// Makes it relevant wherever its owner is, and gives it its owner's priority.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "bNetUseOwnerRelevancy")]
    pub fn set_uses_owner_relevancy(&mut self, on: bool) -> Result<&mut Self, Error> {
        self.tune(|relevancy, actor| relevancy.set_uses_owner_relevancy(actor, on))
    }

    /// Sets its location in world space. An actor with a field marked `location` needs no such call.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn set_location(&mut self, location: impl Into<Location>) -> Result<&mut Self, Error> {
        self.tune(|relevancy, actor| relevancy.set_location(actor, location))
    }

    /// Sets how near a viewer must be to receive it.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] if it is negative or NaN, or [`Error::NotAuthority`] if this
    /// client may not change the actor.
    pub fn set_cull_distance(&mut self, distance: f64) -> Result<&mut Self, Error> {
        self.tune(|relevancy, actor| relevancy.set_cull_distance(actor, distance))
    }

    /// Like [`set_cull_distance`](Self::set_cull_distance), with the square of the distance.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] if it is negative or NaN, or [`Error::NotAuthority`] if this
    /// client may not change the actor.
    #[doc(alias = "NetCullDistanceSquared")]
    pub fn set_cull_distance_squared(&mut self, squared: f64) -> Result<&mut Self, Error> {
        self.tune(|relevancy, actor| relevancy.set_cull_distance_squared(actor, squared))
    }

    /// Sets the flag that tells clients not to draw it. A hidden actor without collision is not
    /// relevant by distance.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "SetActorHiddenInGame")]
    pub fn set_hidden(&mut self, hidden: bool) -> Result<&mut Self, Error> {
        self.tune(|relevancy, actor| relevancy.set_hidden(actor, hidden))?;
        if self.as_ref().is_hidden() != hidden {
            self.world.cx.store.columns.edit::<Links>(self.index).hidden = hidden;
        }
        Ok(self)
    }

    /// Says whether it can be bumped into, which keeps it relevant while hidden. On by default.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn set_collision(&mut self, collides: bool) -> Result<&mut Self, Error> {
        self.tune(|relevancy, actor| relevancy.set_collision(actor, collides))
    }

    /// Hides it from every player outside these groups but its owner. No groups means no limit.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn set_groups(&mut self, groups: &[Group]) -> Result<&mut Self, Error> {
        self.tune(|relevancy, actor| relevancy.set_groups(actor, groups))
    }

    /// Puts it in a level, or back in the map. Only clients that have that level receive it, and it
    /// is destroyed when this machine unloads the level. What it owns or carries stays where it is.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchLevel`], [`Error::PlacedActor`], [`Error::BelongsToPlayer`], or
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn set_level(&mut self, level: impl Into<Option<LevelId>>) -> Result<&mut Self, Error> {
        let (id, index, level) = (self.id(), self.index, level.into());
        self.changer("move a replicated actor to another level")?;
        let World { cx, side, .. } = self.world;
        level.map(|level| side.level(level)).transpose()?;
        if cx.store.actors[index].home == Home::Placed {
            return Err(Error::PlacedActor(id));
        } else if cx.store.is_players(index) {
            return Err(Error::BelongsToPlayer(id));
        }
        match side {
            Side::Authority(_) => return self.tune(|it, actor| it.set_level(actor, level)),
            Side::Client(replica) => replica.set_level(&mut cx.store, index, level),
        }
        Ok(self)
    }

    /// Sets its claim on a budget that cannot fit every change: 1 by default, and 3 for pawns and
    /// controllers.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] unless it is finite and more than 0, or [`Error::NotAuthority`] if
    /// this client may not change the actor.
    #[doc(alias = "NetPriority")]
    pub fn set_priority(&mut self, priority: f32) -> Result<&mut Self, Error> {
        self.tune(|relevancy, actor| relevancy.set_priority(actor, priority))?;
        self.set(Settings::OWN_PRIORITY, true);
        Ok(self)
    }

    /// Limits how often its changes are sent. `None`, the default, means in every tick.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] unless it is more than 0, or [`Error::NotAuthority`] if this
    /// client may not change the actor.
    #[doc(alias = "NetUpdateFrequency")]
    pub fn set_update_rate(
        &mut self,
        per_second: impl Into<Option<f32>>,
    ) -> Result<&mut Self, Error> {
        let (index, per_second) = (self.index, per_second.into());
        if per_second.is_some_and(|rate| rate.is_nan() || rate <= 0.0) {
            return Err(Error::setting("an update rate must be more than 0"));
        }
        let per_tick = per_second.map(|rate| rate / self.world.cx.ticks_per_second as f32);
        if let Some(authority) = self.changer(SET_UP)? {
            authority.journal_mut().set_rate(index, per_tick);
            self.world.cx.store.columns.edit::<UpdateRate>(index).0 = per_second;
        }
        Ok(self)
    }

    /// Sends its changes in this tick, whatever its update rate.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "ForceNetUpdate")]
    pub fn force_update(&mut self) -> Result<&mut Self, Error> {
        let index = self.index;
        if let Some(authority) = self.changer(SET_UP)? {
            authority.journal_mut().force(index);
        }
        Ok(self)
    }

    /// Makes it autonomous on its owner's client, as a player's controller and pawn always are.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "SetAutonomousProxy")]
    pub fn set_autonomous(&mut self, autonomous: bool) -> Result<&mut Self, Error> {
        let index = self.index;
        if let Some(authority) = self.changer(SET_UP)? {
            authority.scene_mut().note_changed_facts(index);
        }
        self.set(Settings::MARKED_AUTONOMOUS, autonomous);
        Ok(self)
    }

    /// Makes it a controller with no player, such as an AI's. Possessing a pawn does so too.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "AAIController")]
    pub fn make_controller(&mut self) -> Result<&mut Self, Error> {
        self.changer("make a replicated actor a controller")?;
        self.world.side.linker(&mut self.world.cx.store).make_controller(self.index);
        Ok(self)
    }

    /// Says whether it stays when the player whose controller, state or pawn it is leaves. By
    /// default it is destroyed.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn set_outlives_player(&mut self, outlives: bool) -> Result<&mut Self, Error> {
        self.changer("choose whether a replicated actor outlives its player")?;
        self.set(Settings::OUTLIVES_PLAYER, outlives);
        Ok(self)
    }

    /// Says whether it replicates physics, for fields marked `when = SimulatedOrPhysics`.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "bRepPhysics")]
    pub fn set_replicates_physics(&mut self, on: bool) -> Result<&mut Self, Error> {
        self.edit_audience(|audience| audience.physics = on)
    }

    /// Switches its fields marked `when = Custom` on or off. They start off.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    #[doc(alias = "DOREPLIFETIME_ACTIVE_OVERRIDE")]
    pub fn set_custom(&mut self, on: bool) -> Result<&mut Self, Error> {
        self.set_custom_switch(0, on)
    }

    /// Switches its fields marked `when = Custom(switch)` on or off.
    ///
    /// # Errors
    ///
    /// [`Error::OverLimit`] for a switch above 15, or [`Error::NotAuthority`] if this client may
    /// not change the actor.
    pub fn set_custom_switch(&mut self, switch: u8, on: bool) -> Result<&mut Self, Error> {
        Error::unless_within("the switch", switch.into(), usize::from(Condition::SWITCHES) - 1)?;
        let (bit, value) = (1 << switch, u16::from(on) << switch);
        self.edit_audience(|audience| audience.switches = audience.switches & !bit | value)
    }

    /// Sets the groups whose players receive its fields marked `when = Group`.
    ///
    /// # Errors
    ///
    /// [`Error::NotAuthority`] if this client may not change the actor.
    pub fn set_field_groups(&mut self, groups: &[Group]) -> Result<&mut Self, Error> {
        self.edit_audience(|audience| audience.groups = groups.into())
    }

    /// Sets whether a player receives its fields marked `when = Chosen`, as whoever has opened a
    /// chest does. Nobody is chosen at first.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchPlayer`] on choosing one that has left, or [`Error::NotAuthority`] if this
    /// client may not change the actor.
    pub fn set_chosen(&mut self, player: PlayerId, is_chosen: bool) -> Result<&mut Self, Error> {
        let World { cx, side, .. } = self.world;
        if let Some(authority) = side.changer(&mut cx.store, self.index, SET_UP)? {
            authority.set_chosen(&mut cx.store, self.index, player, is_chosen)?;
        }
        Ok(self)
    }

    fn tune(
        &mut self,
        set: impl FnOnce(&mut Relevancy, ActorIndex) -> Result<(), RelevancyError>,
    ) -> Result<&mut Self, Error> {
        let index = self.index;
        if let Some(authority) = self.changer(SET_UP)? {
            set(authority.scene_mut().relevancy_mut(), index).map_err(Error::relevancy)?;
        }
        Ok(self)
    }

    /// Says that its interpolated fields jump in this tick, so that no screen slides it there.
    ///
    /// On a client it counts only for a predicted actor, in a step, and for what it has borrowed.
    pub fn mark_teleport(&mut self) -> &mut Self {
        let (id, World { cx, side, .. }) = (self.id(), &mut *self.world);
        match side {
            Side::Authority(authority) => {
                authority.time_mut().pasts_mut().mark_teleport(
                    &cx.store.actors,
                    &mut cx.store.columns,
                    &cx.marks,
                    self.index,
                );
            }
            Side::Client(replica) => {
                replica.time_mut().predicted_mut().mark_teleport(id);
                let borrower = replica.borrowings_mut().borrower_mut();
                cx.store.catalog.loan_keys(self.index).for_each(|key| borrower.mark_teleport(key));
            }
        }
        self
    }

    fn edit_audience(&mut self, edit: impl FnOnce(&mut Audience)) -> Result<&mut Self, Error> {
        let World { cx, side, .. } = self.world;
        if let Some(authority) = side.changer(&mut cx.store, self.index, SET_UP)? {
            edit(authority.scene_mut().audience_mut(&mut cx.store.actors, self.index));
        }
        Ok(self)
    }

    fn set(&mut self, setting: Settings, is_on: bool) {
        self.world.cx.store.actors[self.index].settings.set(setting, is_on);
    }
}

impl fmt::Debug for ActorMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}
