//! Who sees what: relevancy, kept in step with the actors and players that it is about.

use super::explanation::Explanation;
use super::predicted_sets::PredictedSets;
use super::sight::Sight;
use super::view_facts::{OwnViewFactor, ViewFacts};
use super::viewer::Viewer;
use crate::Error;
use crate::context::Context;
use crate::login::PartyId;
use crate::session::Roster;
use crate::store::{Actors, Hierarchy, Settings, Store};
use foldhash::HashMap;
use repnet_netcore::memory::shrink_map_if_sparse;
use repnet_netcore::{ActorId, ActorIndex, ConnectionSlot, Location, PlayerId};
use repnet_relevancy::{Group, Relevancy};
use repnet_reppropagate::Facts;
use smallvec::SmallVec;
use std::cell::LazyCell;

const PAWN_AND_CONTROLLER_PRIORITY: f32 = 3.0;

/// What the game has set for an actor's conditions.
#[derive(Debug, Default)]
pub(crate) struct Audience {
    pub(crate) physics: bool,
    pub(crate) switches: u16,
    pub(crate) groups: SmallVec<[Group; 2]>,
    /// In ascending order. Some may have left.
    pub(crate) chosen: Vec<PlayerId>,
}

/// A player's actors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PlayerActors {
    pub(crate) controller: ActorId,
    pub(crate) state: ActorId,
}

#[derive(Debug)]
struct PlayerView {
    actors: PlayerActors,
    viewers: Vec<Viewer>,
    /// Where it views from while it has no pawn.
    last_pawn_location: Option<Location>,
}

pub(crate) struct Scene {
    relevancy: Relevancy,
    own_view_factor: Option<OwnViewFactor>,
    audiences: HashMap<ActorIndex, Audience>,
    players: HashMap<PlayerId, PlayerView>,
    predicted: PredictedSets,
    /// Actors whose fields may go to other connections than in the tick before.
    facts_changed: Vec<ActorIndex>,
}

impl Scene {
    pub(crate) fn new(relevancy: Relevancy, own_view_factor: Option<OwnViewFactor>) -> Self {
        let (audiences, players, predicted, facts_changed) = Default::default();
        Self { relevancy, own_view_factor, audiences, players, predicted, facts_changed }
    }

    #[inline]
    pub(crate) fn relevancy(&self) -> &Relevancy {
        &self.relevancy
    }

    /// For the settings that relevancy alone keeps.
    pub(crate) fn relevancy_mut(&mut self) -> &mut Relevancy {
        &mut self.relevancy
    }

    /// Its field marked `location`, or else the location that was set for it.
    pub(crate) fn location(&self, store: &Store, actor: ActorIndex) -> Option<Location> {
        store.location(actor).or_else(|| self.relevancy.location(actor))
    }

    pub(super) fn remove_actor(&mut self, actors: &Actors, actor: ActorIndex) {
        if actors[actor].settings.contains(Settings::HAS_AUDIENCE) {
            self.audiences.remove(&actor);
        }
        self.relevancy.remove(actor).expect("every actor is in relevancy");
    }

    // Players.

    pub(super) fn add_player(
        &mut self,
        store: &Store,
        id: PlayerId,
        actors: PlayerActors,
    ) -> Result<(), Error> {
        let controller = store.live(actors.controller)?;
        self.relevancy.add_player(id, controller).map_err(Error::relevancy)?;
        let viewers = vec![Viewer::pawn()];
        self.players.insert(id, PlayerView { actors, viewers, last_pawn_location: None });
        Ok(())
    }

    pub(super) fn remove_player(&mut self, id: PlayerId) {
        self.players.remove(&id);
        self.predicted.remove_player(id);
        // It has gone already if its controller has.
        let _ = self.relevancy.remove_player(id);
    }

    pub(crate) fn player_actors(&self, id: PlayerId) -> Option<PlayerActors> {
        self.players.get(&id).map(|player| player.actors)
    }

    pub(super) fn set_viewers(
        &mut self,
        store: &Store,
        id: PlayerId,
        viewers: &[Viewer],
    ) -> Result<(), Error> {
        let own = &mut self.players.get_mut(&id).ok_or(Error::NoSuchPlayer(id))?.viewers;
        viewers
            .iter()
            .filter_map(Viewer::named_target)
            .try_for_each(|target| store.live(target).map(drop))?;
        own.clear();
        own.extend_from_slice(viewers);
        self.refresh_viewers(store, id)
    }

    /// A player's viewers, and where it views from while it has no pawn.
    #[cfg(feature = "save")]
    pub(crate) fn view_of(&self, id: PlayerId) -> (&[Viewer], Option<Location>) {
        self.players.get(&id).map_or((&[], None), |it| (&it.viewers, it.last_pawn_location))
    }

    /// The inverse. A view target may have ended.
    #[cfg(feature = "save")]
    pub(crate) fn restore_view(
        &mut self,
        store: &Store,
        id: PlayerId,
        view: (Vec<Viewer>, Option<Location>),
    ) -> Result<(), Error> {
        let player = self.players.get_mut(&id).ok_or(Error::NoSuchPlayer(id))?;
        (player.viewers, player.last_pawn_location) = view;
        self.refresh_viewers(store, id)
    }

    /// Points a player's viewers at the actors that they now mean.
    fn refresh_viewers(&mut self, store: &Store, id: PlayerId) -> Result<(), Error> {
        let player = self.players.get(&id).ok_or(Error::NoSuchPlayer(id))?;
        let controller = store.actors.find_readable(player.actors.controller);
        let pawn = controller.and_then(|controller| store.possession(controller).pawn);
        let resolve =
            |viewer: &Viewer| viewer.resolve(&store.actors, pawn, player.last_pawn_location);
        let viewers: SmallVec<[_; 2]> = player.viewers.iter().map(resolve).collect();
        self.relevancy.set_viewers(id, &viewers).map_err(Error::relevancy)
    }

    pub(crate) fn viewer_locations(&self, player: PlayerId) -> impl Iterator<Item = Location> {
        self.relevancy.viewers(player).iter().filter_map(|viewer| {
            viewer.view_location().or_else(|| self.relevancy.location(viewer.view_target()?))
        })
    }

    /// Visits the live actors that are autonomous for a player.
    pub(super) fn visit_autonomous(
        &self,
        actors: &Actors,
        player: PlayerId,
        visit: &mut dyn FnMut(ActorIndex),
    ) {
        let controller =
            self.player_actors(player).and_then(|own| actors.find_live(own.controller));
        controller
            .into_iter()
            .for_each(|controller| self.visit_autonomous_below(actors, controller, visit));
    }

    /// The depth is bounded by [`Limits::chain`](crate::Limits::chain).
    fn visit_autonomous_below(
        &self,
        actors: &Actors,
        owner: ActorIndex,
        visit: &mut dyn FnMut(ActorIndex),
    ) {
        if actors[owner].life().is_live() && actors[owner].settings.is_autonomous() {
            visit(owner);
        }
        self.relevancy
            .owned(owner)
            .for_each(|owned| self.visit_autonomous_below(actors, owned, visit));
    }

    #[inline]
    pub(crate) fn predicted(&self) -> &PredictedSets {
        &self.predicted
    }

    pub(crate) fn predicted_mut(&mut self) -> &mut PredictedSets {
        &mut self.predicted
    }

    pub(super) fn update_predicted(
        &mut self,
        cx: &Context,
        roster: &Roster,
        changed: impl FnMut(PartyId, ActorIndex),
    ) {
        self.predicted.update((&cx.store, &cx.marks), (&self.relevancy, roster), changed);
    }

    // Conditions.

    #[inline]
    pub(crate) fn audience(&self, actors: &Actors, actor: ActorIndex) -> Option<&Audience> {
        let has_one = actors[actor].settings.contains(Settings::HAS_AUDIENCE);
        has_one.then(|| self.audiences.get(&actor)).flatten()
    }

    pub(crate) fn audience_mut(&mut self, actors: &mut Actors, actor: ActorIndex) -> &mut Audience {
        actors[actor].settings |= Settings::HAS_AUDIENCE;
        self.note_changed_facts(actor);
        self.audiences.entry(actor).or_default()
    }

    /// Returns whether that is a change. It concerns only the player's connection, which the caller tells.
    pub(super) fn set_chosen(
        &mut self,
        actors: &mut Actors,
        actor: ActorIndex,
        player: PlayerId,
        is_chosen: bool,
    ) -> bool {
        actors[actor].settings |= Settings::HAS_AUDIENCE;
        let chosen = &mut self.audiences.entry(actor).or_default().chosen;
        // Nobody tells an actor that a player has left, so the list sheds those before it grows.
        if chosen.len() == chosen.capacity() {
            chosen.retain(|player| self.players.contains_key(player));
        }
        match (chosen.binary_search(&player), is_chosen) {
            (Err(place), true) => chosen.insert(place, player),
            (Ok(place), false) => _ = chosen.remove(place),
            _ => return false,
        }
        true
    }

    pub(crate) fn note_changed_facts(&mut self, actor: ActorIndex) {
        self.facts_changed.push(actor);
    }

    #[inline]
    pub(crate) fn facts_changed(&self) -> &[ActorIndex] {
        &self.facts_changed
    }

    /// The actors whose owning player or connection may have changed so far in this tick, among others.
    pub(super) fn rewired(&mut self) -> &[ActorIndex] {
        self.facts_changed.extend(self.relevancy.drain_rewired());
        &self.facts_changed
    }

    /// Completes [`facts_changed`](Self::facts_changed) for this tick, with those that `concern` anyone.
    pub(super) fn gather_changed_facts(&mut self, concern: impl Fn(ActorIndex) -> bool) {
        self.facts_changed.extend(self.relevancy.drain_rewired());
        self.facts_changed.retain(|&actor| concern(actor));
        self.facts_changed.sort_unstable();
        self.facts_changed.dedup();
    }

    pub(super) fn trim(&mut self, rows: usize) {
        self.facts_changed.shrink_to(4 * rows);
        shrink_map_if_sparse(&mut self.audiences);
    }

    pub(super) fn end_tick(&mut self) {
        self.facts_changed.clear();
    }

    /// What holds between an actor and a connection, whose players are asked for only if needed.
    #[inline]
    pub(crate) fn facts<'a>(
        &self,
        actors: &Actors,
        actor: ActorIndex,
        on: ConnectionSlot,
        players: impl FnOnce() -> &'a [PlayerId],
    ) -> Facts {
        let owner = self.relevancy.owning_player(actor);
        let owns = owner.is_some_and(|owner| self.relevancy.connection(owner) == Some(on));
        let facts = Facts::new()
            .owner(owns)
            .autonomous(owns && actors[actor].settings.is_autonomous())
            .shared(self.predicted.contains(on, actor))
            .viewed(self.relevancy.is_viewed(on, actor));
        let Some(audience) = self.audience(actors, actor) else { return facts };
        let players = players();
        let is_chosen = players.iter().any(|player| audience.chosen.binary_search(player).is_ok());
        let mut groups = players.iter().flat_map(|&player| self.relevancy.groups_of(player));
        let in_group = groups.any(|group| audience.groups.contains(group));
        facts
            .physics(audience.physics)
            .switches(audience.switches)
            .group(in_group)
            .chosen(is_chosen)
    }

    // Urgency, and explanations.

    /// Gives an actor the priority that follows from its possession, unless the game has set one.
    pub(crate) fn reset_priority(&mut self, store: &Store, actor: ActorIndex) {
        let possession = store.possession(actor);
        if !store.actors[actor].settings.contains(Settings::OWN_PRIORITY) {
            let is_urgent = possession.is_controller || possession.controller.is_some();
            let priority = if is_urgent { PAWN_AND_CONTROLLER_PRIORITY } else { 1.0 };
            self.relevancy.set_priority(actor, priority).expect("every actor is in relevancy");
        }
    }

    /// Gives actors' weights for a connection, and does nothing until it is asked for one.
    #[inline]
    pub(crate) fn weights(
        &self,
        actors: &Actors,
        to: ConnectionSlot,
    ) -> impl FnMut(ActorIndex) -> f32 {
        let weigher = LazyCell::new(move || self.relevancy.weigher(to));
        #[inline(always)]
        move |actor| match &self.own_view_factor {
            None => weigher.weight(actor),
            Some(own) => weigher.weight_with(actor, |facts| own(&ViewFacts { facts, actors })),
        }
    }

    fn factor(&self, facts: ViewFacts<'_>) -> f32 {
        match &self.own_view_factor {
            Some(own) => own(&facts),
            None => facts.factor(&self.relevancy.config().view_factors),
        }
    }

    pub(super) fn explain(
        &self,
        store: &Store,
        (player, on): (PlayerId, ConnectionSlot),
        actor: ActorIndex,
        test: &mut dyn FnMut(&Sight<'_>) -> bool,
    ) -> Explanation {
        let (actors, columns) = (&store.actors, &store.columns);
        let test = &mut |sight: &_| test(&Sight { sight, actors, columns });
        let ruling = self.relevancy.explain_with(on, actor, test);
        let factor = |facts: &_| self.factor(ViewFacts { facts, actors });
        Explanation {
            chain: ruling.chain().iter().map(|&link| actors[link].id).collect(),
            sentence: ruling
                .describe_to(player, |link| format!("{} ({})", actors[link].id, store.kind(link))),
            priority: self.relevancy.priority(actor).unwrap_or_default(),
            view_factor: self.relevancy.view_factor_with(on, actor, factor),
            ruling,
        }
    }

    pub(super) fn table_entries(&self) -> usize {
        let settings = self.audiences.len() + self.predicted.table_entries();
        settings + self.players.len() + self.relevancy.table_entries()
    }
}

impl Hierarchy for Scene {
    fn set_owner(
        &mut self,
        _: &Store,
        actor: ActorIndex,
        owner: Option<ActorIndex>,
    ) -> Result<(), Error> {
        self.relevancy.set_owner(actor, owner).map_err(Error::relevancy)
    }

    fn set_parent(
        &mut self,
        _: &Store,
        actor: ActorIndex,
        parent: Option<ActorIndex>,
        socket: Option<u16>,
    ) -> Result<(), Error> {
        let linked = match (parent, socket) {
            (Some(parent), Some(_)) => self.relevancy.attach_to_socket(actor, parent),
            (Some(parent), None) => self.relevancy.attach(actor, parent),
            (None, _) => self.relevancy.detach(actor),
        };
        linked.map_err(Error::relevancy)
    }

    fn dependants(&self, _: &Store, actor: ActorIndex) -> Vec<ActorIndex> {
        self.relevancy.owned(actor).chain(self.relevancy.attached(actor)).collect()
    }

    fn possession_changed(&mut self, store: &Store, actor: ActorIndex, player: Option<PlayerId>) {
        self.note_changed_facts(actor);
        self.reset_priority(store, actor);
        let location = self.location(store, actor);
        if let Some((id, view)) = player.and_then(|id| Some((id, self.players.get_mut(&id)?))) {
            view.last_pawn_location = location;
            self.refresh_viewers(store, id).expect("a view target is a live actor");
        }
    }
}
