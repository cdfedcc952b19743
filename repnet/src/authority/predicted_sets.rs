//! Which actors each client predicts besides its own.

use crate::Error;
use crate::login::PartyId;
use crate::session::Roster;
use crate::store::Store;
use crate::time::Marks;
use foldhash::HashMap;
use repnet_netcore::sorted::SortedMap;
use repnet_netcore::{ActorId, ActorIndex, ConnectionSlot, PlayerId};
use repnet_relevancy::{Relevancy, Status};
use repnet_reppropagate::MAX_TIED_ACTORS;

/// An actor stays in a set out to this many times the distance, so that one at the edge does not flicker.
const MARGIN: f64 = 1.25;

/// What the game has chosen for one player.
#[derive(Debug, Default)]
struct Choice {
    /// In ascending order. Some may have ended.
    named: Vec<ActorId>,
    distance: Option<f64>,
}

/// What that comes to on one connection, for all its players.
#[derive(Debug)]
pub(crate) struct PredictedSet {
    party: PartyId,
    /// In ascending order: those of this tick, and of the last.
    actors: Vec<ActorIndex>,
    before: Vec<ActorIndex>,
    /// Those that are the pawns of other machines' players.
    pawns: Vec<(ActorIndex, PlayerId)>,
}

impl PredictedSet {
    pub(crate) fn pawns(&self) -> &[(ActorIndex, PlayerId)] {
        &self.pawns
    }

    pub(crate) fn actors(&self) -> &[ActorIndex] {
        &self.actors
    }
}

#[derive(Debug, Default)]
pub(crate) struct PredictedSets {
    choices: SortedMap<PlayerId, Choice>,
    sets: HashMap<ConnectionSlot, PredictedSet>,
    /// Scratch: the actors near a pawn, with their squared distances.
    near: Vec<(f64, ActorIndex)>,
}

impl PredictedSets {
    /// Whether no client predicts more than its own.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.choices.is_empty() && self.sets.is_empty()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.choices.len() + self.sets.len()
    }

    pub(crate) fn set_named(
        &mut self,
        player: PlayerId,
        actor: ActorId,
        is_predicted: bool,
    ) -> Result<(), Error> {
        let named = &mut self.choices.get_or_default(player).named;
        match (named.binary_search(&actor), is_predicted) {
            (Err(place), true) => {
                let what = "the count of actors that a player predicts";
                Error::unless_within(what, named.len() + 1, MAX_TIED_ACTORS)?;
                named.insert(place, actor);
            }
            (Ok(place), false) => _ = named.remove(place),
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn named(&self, player: PlayerId) -> &[ActorId] {
        self.choices.get(&player).map_or(&[], |choice| &choice.named)
    }

    pub(crate) fn set_distance(
        &mut self,
        player: PlayerId,
        distance: Option<f64>,
    ) -> Result<(), Error> {
        if let Some(bad) = distance.filter(|distance| distance.is_nan() || *distance < 0.0) {
            return Err(Error::setting(format!("a prediction distance is 0 or more, not {bad}")));
        }
        self.choices.get_or_default(player).distance = distance;
        Ok(())
    }

    pub(crate) fn distance(&self, player: PlayerId) -> Option<f64> {
        self.choices.get(&player)?.distance
    }

    pub(super) fn remove_player(&mut self, player: PlayerId) {
        self.choices.remove(&player);
    }

    #[inline]
    pub(crate) fn of(&self, on: ConnectionSlot) -> Option<&PredictedSet> {
        if self.sets.is_empty() { None } else { self.sets.get(&on) }
    }

    #[inline]
    pub(crate) fn contains(&self, on: ConnectionSlot, actor: ActorIndex) -> bool {
        self.of(on).is_some_and(|set| set.actors.binary_search(&actor).is_ok())
    }

    /// Works out this tick's sets, once relevancy has. It tells of each actor that joins or leaves one.
    pub(super) fn update(
        &mut self,
        (store, marks): (&Store, &Marks),
        (relevancy, roster): (&Relevancy, &Roster),
        mut changed: impl FnMut(PartyId, ActorIndex),
    ) {
        for set in self.sets.values_mut() {
            std::mem::swap(&mut set.actors, &mut set.before);
            set.actors.clear();
        }
        self.choices.retain(|&player, choice| {
            choice.named.retain(|&actor| store.actors.find_live(actor).is_some());
            if let Some((slot, party)) = relevancy.connection(player).zip(roster.recipient(player))
            {
                let (actors, before, pawns) = Default::default();
                let set =
                    self.sets.entry(slot).or_insert(PredictedSet { party, actors, before, pawns });
                set.party = party;
                let can_join = |&actor: &ActorIndex| {
                    marks.has_predicted(&store.columns, actor)
                        && relevancy.status(slot, actor) != Status::NotRelevant
                };
                let named = choice.named.iter().filter_map(|&actor| store.actors.find_live(actor));
                let start = set.actors.len();
                set.actors.extend(named.filter(can_join));
                if let Some(distance) = choice.distance {
                    let room = MAX_TIED_ACTORS - (set.actors.len() - start);
                    find_near((store, relevancy), player, distance, set, can_join, &mut self.near);
                    set.actors.extend(self.near.iter().take(room).map(|&(_, actor)| actor));
                }
            }
            !choice.named.is_empty() || choice.distance.is_some()
        });
        self.sets.retain(|_, PredictedSet { party, actors, before, pawns }| {
            // An actor's end is the last that the client gets of it with the set.
            actors.extend(before.iter().filter(|&&actor| store.actors.is_closing(actor)));
            actors.sort_unstable();
            actors.dedup();
            for (one, other) in [(&*actors, &*before), (&*before, &*actors)] {
                let differing = one.iter().filter(|actor| other.binary_search(actor).is_err());
                differing.for_each(|&actor| changed(*party, actor));
            }
            let players = actors.iter().filter_map(|&it| Some((it, store.possession(it).player?)));
            pawns.clear();
            pawns.extend(players.filter(|&(_, player)| roster.recipient(player) != Some(*party)));
            // The last to leave go with the client's own, as any other that leaves does.
            !actors.is_empty() || !before.is_empty()
        });
    }
}

/// Lists the actors within `distance` of a player's pawn that can join its set, nearest first.
fn find_near(
    (store, relevancy): (&Store, &Relevancy),
    player: PlayerId,
    distance: f64,
    set: &PredictedSet,
    can_join: impl Fn(&ActorIndex) -> bool,
    near: &mut Vec<(f64, ActorIndex)>,
) {
    near.clear();
    let pawn = relevancy.controller(player).and_then(|it| store.possession(it).pawn);
    let pawn = pawn.and_then(|pawn| store.actors.find_live(pawn));
    let Some(center) = pawn.and_then(|pawn| relevancy.location(pawn)) else { return };
    relevancy.for_each_within(center, distance * MARGIN, |actor| {
        if let Some(location) = relevancy.location(actor).filter(|_| can_join(&actor)) {
            let squared = location.distance_squared(center);
            let is_in = squared < distance * distance || set.before.binary_search(&actor).is_ok();
            near.extend(is_in.then_some((squared, actor)));
        }
    });
    near.sort_unstable_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)));
}
