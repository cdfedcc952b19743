//! The actors that a client runs ahead of the server.

use super::correction::Correction;
use super::handovers::{Handovers, teleports};
use super::marks::{Marks, Trail};
use super::writing::Frame;
use crate::store::{Actors, Catalog, Columns, Life, Store, Transition};
use foldhash::HashMap;
use repnet_netcore::{ActorId, ActorIndex, DecodeError, Location, PlayerId, Tick};
use repnet_reppropagate::{Facts, Update};
use repnet_timeline::{
    EncodedInput, Handover, InputDelay, Lifetimes, Moment, Pose, PredictedActors, PredictedTick,
    Prediction, RelayedInputs, Settled, TickRate,
};
use std::time::Duration;

/// Each tick that can be rerun keeps a state of every spawn, and a server may never answer any.
const MAX_PENDING_STATES: usize = 1 << 18;

#[derive(Default)]
pub(crate) struct PredictedSet {
    /// Those that are autonomous or shared and have predicted fields, and those that a step has spawned.
    prediction: Prediction<ActorId, Vec<u32>, usize, Pose>,
    members: HashMap<ActorId, Member>,
    /// The members that are still drawn in the past, as they were before they joined.
    entering: Vec<ActorId>,
    lifetimes: Lifetimes<ActorId>,
    /// Those that this frame's steps have brought into sight, if only for a tick.
    revived: Vec<ActorId>,
    /// All that the server's steps spawned and destroyed up to this tick has come.
    settled: Tick,
    relayed: RelayedInputs,
    delay: InputDelay,
}

#[derive(Clone, Copy)]
struct Member {
    /// An id cannot give it until the game has seen the spawn.
    row: ActorIndex,
    facts: Facts,
}

impl PredictedSet {
    pub(super) fn table_entries(&self) -> usize {
        self.members.len() + self.lifetimes.len() + self.relayed.player_count()
    }

    pub(crate) fn delay(&self) -> &InputDelay {
        &self.delay
    }

    pub(crate) fn delay_mut(&mut self) -> &mut InputDelay {
        &mut self.delay
    }

    /// Whether the game's copy of an actor holds a prediction.
    pub(crate) fn is_ahead(&self, actors: &Actors, actor: ActorIndex) -> bool {
        self.id_of(actors, actor).is_some_and(|id| self.prediction.is_ahead(id))
    }

    /// Whether an actor is a member, run ahead yet or not.
    pub(crate) fn contains(&self, actors: &Actors, actor: ActorIndex) -> bool {
        self.id_of(actors, actor).is_some()
    }

    /// An actor that is going can share its id with the one that is predicted.
    fn id_of(&self, actors: &Actors, actor: ActorIndex) -> Option<ActorId> {
        Some(actors[actor].id).filter(|id| self.members.get(id).is_some_and(|it| it.row == actor))
    }

    // What the server says.

    /// Puts the server's state back in the game's copy, since an update writes only what changed.
    #[inline(never)]
    pub(crate) fn before_update(&self, store: &mut Store, marks: &Marks, actor: ActorIndex) {
        if let Some(id) = self.id_of(&store.actors, actor) {
            self.prediction.restore(&mut Predicted::new(store, marks, &self.members), id);
        }
    }

    /// Keeps the actor's state, and puts any prediction back in its place.
    pub(super) fn after_update(
        &mut self,
        store: &mut Store,
        marks: &Marks,
        (actor, update): (ActorIndex, &Update<'_>),
        frame: impl FnOnce() -> Frame,
    ) {
        let (id, facts) = (store.actors[actor].id, update.facts());
        if facts.is_predicted() && marks.has_predicted(&store.columns, actor) {
            let is_new = self.members.insert(id, Member { row: actor, facts }).is_none();
            self.entering.extend((is_new && !update.is_initial()).then_some(id));
            let teleports = teleports(&store.columns, actor);
            let predicted = &mut Predicted::new(store, marks, &self.members);
            self.prediction.confirm(predicted, id, update.tick(), teleports);
        } else if self.members.contains_key(&id) {
            self.hand_over(store, marks, id, frame(), Way::Out);
            self.remove(id);
        }
    }

    /// Leaves an actor that is going with the server's last state. If it is hidden, it stays so.
    pub(crate) fn before_removal(&mut self, store: &mut Store, marks: &Marks, actor: ActorIndex) {
        self.before_update(store, marks, actor);
        self.remove(store.actors[actor].id);
        self.lifetimes.forget(store.actors[actor].id);
    }

    fn remove(&mut self, id: ActorId) {
        if self.members.remove(&id).is_some() {
            repnet_netcore::memory::shrink_map_if_sparse(&mut self.members);
            self.prediction.remove(id);
            self.entering.retain(|&other| other != id);
        }
    }

    /// Forgets the members of a link that has ended, which a resume brings again. Its word on what
    /// the steps have spawned is still to come.
    pub(crate) fn lose_link(&mut self, store: &mut Store, marks: &Marks) {
        self.prediction.stop(&mut Predicted::new(store, marks, &self.members));
        let sent = self.members.keys().filter(|&&id| !self.lifetimes.is_unconfirmed(id));
        Vec::from_iter(sent.copied()).into_iter().for_each(|id| self.remove(id));
        self.relayed = RelayedInputs::default();
    }

    /// The clock has jumped or gone, so the ticks that were run ahead mean nothing.
    pub(super) fn restart(&mut self, store: &mut Store, marks: &Marks) {
        self.prediction.restart(&mut Predicted::new(store, marks, &self.members));
    }

    pub(crate) fn receive_inputs(
        &mut self,
        marks: &Marks,
        section: &[u8],
        heard: Tick,
        rate: TickRate,
    ) -> Result<(), DecodeError> {
        let changed = self.relayed.receive(section, marks.input_format(), heard, rate)?;
        changed.into_iter().for_each(|tick| self.prediction.rerun_from(tick));
        Ok(())
    }

    /// Drops the relayed inputs that no step will need.
    pub(super) fn end_receive(&mut self, heard: Tick) {
        if self.relayed.player_count() > 0 {
            self.relayed.confirm(self.prediction.confirmed_tick().unwrap_or(heard));
        }
    }

    // Steps.

    /// Starts a frame's steps, for which there is input up to `given`.
    pub(super) fn begin_steps(
        &mut self,
        store: &mut Store,
        marks: &Marks,
        (given, heard): (Tick, Tick),
        rate: TickRate,
        half_life: Duration,
    ) {
        let to = self.delay.target(given, self.prediction.confirmed_tick().unwrap_or(heard), rate);
        let predicted = &mut Predicted::new(store, marks, &self.members);
        self.prediction.begin(predicted, to, heard, rate, half_life);
    }

    /// Readies the store for the next tick to step. Call it until it returns `None`.
    pub(super) fn next_step(
        &mut self,
        store: &mut Store,
        marks: &Marks,
        now: Duration,
    ) -> Option<PredictedTick> {
        let next =
            self.prediction.next_tick(&mut Predicted::new(store, marks, &self.members), now)?;
        let actors = &mut store.actors;
        self.lifetimes.begin_tick(next.tick, |id, is_hidden| {
            set_hidden(actors, id, is_hidden);
            self.revived.extend((!is_hidden).then_some(id));
        });
        Some(next)
    }

    /// Returns what the frame's reruns have changed.
    pub(super) fn end_steps(
        &mut self,
        store: &mut Store,
        marks: &Marks,
        frame: Frame,
    ) -> Vec<Correction> {
        while let Some(at) = self.entering.iter().position(|&id| self.prediction.is_ahead(id)) {
            let id = self.entering.swap_remove(at);
            self.hand_over(store, marks, id, frame, Way::In);
        }
        let shown = self.prediction.corrections().filter(|it| !self.lifetimes.is_hidden(it.actor));
        shown.map(|corrected| Correction::new(&corrected, marks)).collect()
    }

    /// The next actor that the frame's steps have brought into sight, and left there.
    pub(crate) fn pop_revived(&mut self) -> Option<ActorId> {
        std::iter::from_fn(|| self.revived.pop()).find(|&id| !self.lifetimes.is_hidden(id))
    }

    pub(crate) fn confirmed_tick(&self) -> Option<Tick> {
        self.prediction.confirmed_tick()
    }

    /// The actors that the running step is to move, in the order of their ids.
    pub(crate) fn stepped<'a>(
        &'a self,
        actors: &'a Actors,
    ) -> impl Iterator<Item = (ActorId, ActorIndex)> {
        let rows = self.prediction.stepped_actors().map(|id| (id, self.members[&id].row));
        rows.filter(|&(_, row)| actors[row].life().is_live())
    }

    /// Another player's input for a tick, or else its last before that, with the tick that it was for.
    pub(crate) fn relayed(&self, player: PlayerId, tick: Tick) -> Option<(Tick, EncodedInput)> {
        self.relayed.latest(player, tick)
    }

    pub(crate) fn mark_teleport(&mut self, actor: ActorId) {
        self.prediction.mark_teleport(actor);
    }

    // Spawns and destroys.

    /// Whether it is too late for a tick's step to spawn or destroy. A member that lags can have it rerun.
    pub(crate) fn is_settled(&self, tick: Tick) -> bool {
        tick <= self.settled
    }

    /// Whether a step may spawn one more, or too many wait for the server's word.
    pub(crate) fn has_room_to_spawn(&self, rate: TickRate) -> bool {
        self.lifetimes.len() < MAX_PENDING_STATES / rate.reach_ticks() as usize
    }

    /// The row of an actor that only a step here has spawned so far.
    #[inline]
    pub(crate) fn unconfirmed(&self, id: ActorId) -> Option<ActorIndex> {
        self.lifetimes.is_unconfirmed(id).then(|| self.row(id))?
    }

    /// The running step has spawned an actor, perhaps not for the first time.
    pub(crate) fn spawn(&mut self, store: &mut Store, marks: &Marks, row: ActorIndex, tick: Tick) {
        let id = store.actors[row].id;
        self.members.insert(id, Member { row, facts: Facts::new().shared(true) });
        self.lifetimes.spawn(id, tick);
        set_hidden(&mut store.actors, id, false);
        self.revived.push(id);
        self.prediction.add(&Predicted::new(store, marks, &self.members), id);
    }

    /// If it `is_ending` on the server's word already, nothing may bring it back.
    pub(crate) fn destroy(
        &mut self,
        actors: &mut Actors,
        id: ActorId,
        tick: Tick,
        is_ending: bool,
    ) {
        if !self.is_settled(tick) {
            if !is_ending {
                self.lifetimes.destroy(id, tick);
            }
            set_hidden(actors, id, true);
        }
    }

    /// The server's spawn of an [unconfirmed](Self::unconfirmed) actor has come.
    pub(crate) fn confirm_spawn(&mut self, actors: &mut Actors, id: ActorId) {
        self.lifetimes.confirm(id);
        set_hidden(actors, id, self.lifetimes.is_hidden(id));
    }

    /// Brings back what the server has not destroyed by `tick`. Returns those, and the spawns up to
    /// then that it has not sent.
    pub(crate) fn settle(&mut self, actors: &mut Actors, tick: Tick) -> Vec<(ActorId, Settled)> {
        self.settled = self.settled.max(tick);
        let settled = self.lifetimes.settle(tick);
        for &(id, _) in settled.iter().filter(|(_, settled)| *settled == Settled::Survived) {
            set_hidden(actors, id, false);
            self.prediction.rerun_from(tick + 1);
        }
        settled
    }

    pub(crate) fn row(&self, id: ActorId) -> Option<ActorIndex> {
        Some(self.members.get(&id)?.row)
    }

    // Drawing.

    pub(super) fn set_frame(&mut self, now: Duration, input_time: Moment) {
        self.prediction.set_frame(now, input_time);
    }

    pub(super) fn drawn(
        &self,
        id: ActorId,
        key: usize,
        newest: &Pose,
        now: Duration,
    ) -> Option<Pose> {
        self.prediction.drawn(id, key, newest, now)
    }

    /// What was predicted of a part was never the server's.
    pub(super) fn forget(&mut self, actors: &Actors, actor: ActorIndex, key: usize) {
        self.id_of(actors, actor).into_iter().for_each(|id| self.prediction.forget(id, key));
    }

    pub(super) fn clear_smoothing(&mut self) {
        self.prediction.clear_smoothing();
    }

    /// Has a member drawn on from where it was, as it passes between its trail and its prediction.
    fn hand_over(&self, store: &mut Store, marks: &Marks, id: ActorId, frame: Frame, way: Way) {
        let Frame { now, render_time } = frame;
        let ahead =
            self.prediction.shown(&mut Predicted::new(store, marks, &self.members), id, now);
        let (actor, columns) = (self.members[&id].row, &mut store.columns);
        let past = columns.get::<Trail>(actor).zip(render_time);
        let Some((trail, moment)) = past.filter(|(trail, at)| !trail.awaits_teleport(*at)) else {
            return;
        };
        let ahead = ahead.into_iter().filter(|&(key, _)| marks.is_predicted(key));
        let handovers = Vec::from_iter(ahead.filter_map(|(key, ahead)| {
            let (behind, shown) = (trail.drawn(key, moment)?, |pose| {
                Handovers::drawn(columns, actor, (key, pose), now)
            });
            Some(match way {
                Way::In => (key, Handover::taking(shown(behind), ahead, now)),
                Way::Out => (key, Handover::giving_up(shown(ahead), behind, now)),
            })
        }));
        Handovers::begin(columns, actor, teleports(columns, actor), handovers);
    }
}

#[derive(Clone, Copy)]
enum Way {
    In,
    Out,
}

fn set_hidden(actors: &mut Actors, id: ActorId, is_hidden: bool) {
    let Some(row) = actors.find(id) else { return };
    match (actors[row].life(), is_hidden) {
        (Life::Replicated, true) => actors.advance(row, Transition::Part),
        (Life::Parting, false) => actors.advance(row, Transition::Reveal),
        _ => {}
    }
}

/// The store, as the prediction sees it. That asks only about `members`.
struct Predicted<'a> {
    catalog: &'a Catalog,
    actors: &'a Actors,
    columns: &'a mut Columns,
    marks: &'a Marks,
    members: &'a HashMap<ActorId, Member>,
}

impl<'a> Predicted<'a> {
    fn new(store: &'a mut Store, marks: &'a Marks, members: &'a HashMap<ActorId, Member>) -> Self {
        let Store { catalog, actors, columns, .. } = store;
        Self { catalog, actors, columns, marks, members }
    }
}

impl PredictedActors<ActorId, Vec<u32>, usize, Pose> for Predicted<'_> {
    fn save(&self, actor: ActorId, state: &mut Vec<u32>) {
        self.marks.save(self.columns, self.members[&actor].row, state);
    }

    fn load(&mut self, actor: ActorId, state: &Vec<u32>) {
        self.marks.load(self.columns, self.members[&actor].row, state);
    }

    fn values(&self, actor: ActorId, mut visit: impl FnMut(usize, Pose)) {
        let poses = self.marks.poses(self.columns, self.members[&actor].row);
        poses.for_each(|(key, pose)| visit(key, pose));
    }

    fn location(&self, actor: ActorId) -> Option<Location> {
        self.catalog.location(self.columns, self.members[&actor].row)
    }

    fn tolerates(&self, actor: ActorId, predicted: &Vec<u32>, actual: &Vec<u32>) -> bool {
        self.marks.tolerates(predicted, actual, self.members[&actor].facts)
    }

    /// A step cannot move an actor whose spawn the game has not been shown.
    fn is_ready(&self, actor: ActorId) -> bool {
        self.actors[self.members[&actor].row].life() != Life::Arriving
    }
}
