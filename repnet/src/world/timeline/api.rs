//! The world's methods for time. Each picks its side, and hands the store to that side's time.

use super::{AuthorityTime, Correction, Marks, ReplicaTime, Seen, Step};
use crate::wire::MapSerial;
use crate::world::queue::Queued;
use crate::world::store::Actors;
use crate::world::{Authority, Flags, PartyId, Side};
use crate::{ActorMut, ClockJumped, Error, Event, Role, World};
use repnet_netcore::value::Value;
use repnet_netcore::{ActorId, ActorIndex, ConnectionSlot, DecodeError, PlayerId, Tick};
use repnet_reppropagate::{Replicate, Update};
use repnet_rpc::{Incoming, Target};
use repnet_timeline::{CallStamp, Moment, PredictedTick, TickRate};
use smallvec::SmallVec;
use std::any::type_name;
use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

impl World {
    /// Sets the time of the frame that is about to be drawn. `receive` does so too, so only a game
    /// that draws more often than it receives needs this. An earlier time than the last is ignored.
    ///
    /// Use the clock that `receive` is given. A time that is more than a second ahead of the next
    /// `receive` lasts only until then.
    #[inline]
    pub fn set_frame_time(&mut self, now: Duration) {
        match self.side {
            Side::Authority(_) => self.timeline.authority.set_frame_time(now),
            Side::Client(_) => self.timeline.replica.set_frame_time(now),
        }
    }

    /// The moment that [`interpolated`](Self::interpolated) shows in this frame. On a client it is
    /// just old enough for its updates to have arrived, and on the authority between the last two
    /// ticks that were sent.
    ///
    /// `None` until the clock runs, and if the protocol [has none](crate::ProtocolBuilder::clock).
    pub fn render_time(&self) -> Option<Moment> {
        match self.side {
            Side::Authority(_) => self.timeline.authority.render_time(),
            Side::Client(_) => self.timeline.replica.render_time(self.tick),
        }
    }

    /// The server's time in this frame, which a client estimates. `None` as for
    /// [`render_time`](Self::render_time).
    #[doc(alias = "GetServerWorldTimeSeconds")]
    pub fn server_time(&self) -> Option<Moment> {
        match self.side {
            Side::Authority(_) => self.timeline.authority.server_time(),
            Side::Client(_) => self.timeline.replica.server_time(self.tick),
        }
    }

    /// The newest tick that input is due for. A client runs just far enough ahead of the server for
    /// it to arrive in time, and has `None` until its clock runs.
    pub fn input_tick(&self) -> Option<Tick> {
        match self.side {
            Side::Authority(_) => Some(self.tick),
            Side::Client(_) => self.timeline.replica.input_tick(),
        }
    }

    /// A copy of a component to draw, with the fields marked `interpolate` as they are in this frame.
    ///
    /// For a simulated actor that is at the [render time](Self::render_time), or earlier if its
    /// updates are rarer than ticks. A predicted field is between its last two steps, with
    /// corrections smoothed. An actor with no past to draw from is given as it is.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    pub fn interpolated<T: Replicate + Clone>(&self, actor: ActorId) -> Result<T, Error> {
        let (index, columns, marks) = (self.readable(actor)?, &self.columns, self.marks());
        let drawn = match self.side {
            Side::Authority(_) => self.timeline.authority.interpolated(columns, marks, index),
            Side::Client(_) => {
                let (time, is_followed) = (&self.timeline.replica, self.is_followed(index));
                time.interpolated(&self.actors, columns, marks, index, is_followed, self.tick)
            }
        };
        drawn.map_or_else(|| self.get(actor).cloned(), Ok)
    }

    /// A copy of a component, with the fields marked `interpolate` as the server had them at a
    /// moment. No delay is added and nothing is predicted. A client remembers two seconds, and the
    /// authority [`Limits::rewind`](crate::Limits::rewind).
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    pub fn interpolated_at<T: Replicate + Clone>(
        &self,
        actor: ActorId,
        moment: Moment,
    ) -> Result<T, Error> {
        let index = self.readable(actor)?;
        let past = match self.side {
            Side::Client(_) if !self.is_followed(index) => None,
            _ => self.marks().posed_at(&self.columns, index, moment),
        };
        past.map_or_else(|| self.get(actor).cloned(), Ok)
    }

    /// A copy of a component, with the fields marked `interpolate` as a player saw them. Take `seen`
    /// from [`Call::seen`](crate::Call::seen) or [`Step::seen`](crate::Step::seen).
    ///
    /// Whatever a client claims, it reaches no further back than
    /// [`Limits::rewind`](crate::Limits::rewind). The player's own autonomous actors are given as
    /// they are. It answers alike on that player's client, so a step can use it.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`] or [`Error::NoSuchComponent`].
    #[doc(alias = "lag compensation")]
    pub fn rewind<T: Replicate + Clone>(&self, actor: ActorId, seen: Seen) -> Result<T, Error> {
        let (index, columns, marks) = (self.readable(actor)?, &self.columns, self.marks());
        let past = seen.player.zip(seen.moment).and_then(|(player, moment)| match &self.side {
            Side::Authority(authority) if is_steered_by(authority, &self.actors, index, player) => {
                None
            }
            Side::Authority(_) => {
                let (time, limit) = (&self.timeline.authority, self.limits.rewind);
                let is_remote = self.seats.of_player(player).is_none();
                let moment =
                    time.rewound_moment(columns, index, moment, is_remote, self.tick, limit);
                marks.posed_at(columns, index, moment)
            }
            Side::Client(_) if self.is_autonomous(index) || !self.is_followed(index) => None,
            Side::Client(_) => ReplicaTime::rewound(columns, marks, index, moment),
        });
        past.map_or_else(|| self.get(actor).cloned(), Ok)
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
        self.timeline.replica.keep_players(&seated);
        while !seated.is_empty()
            && let Some(tick) = self.next_due()
        {
            for &(player, seat) in &seated {
                let (input, seen) = (sample(self, player), self.seen_time());
                let time = &mut self.timeline;
                let input =
                    time.encoder.encode(&input, seen, |warning| self.queue.warn(warning))?;
                match self.side {
                    Side::Authority(_) => time.authority.give_input(player, tick, input, self.tick),
                    Side::Client(_) => time.replica.give_input(player, seat, tick, input),
                }
            }
        }
        Ok(())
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
        mut step: impl FnMut(&mut World, &Step<I>) -> Result<(), Error>,
    ) -> Result<Vec<Correction>, Error> {
        self.require_input::<I>()?;
        if std::mem::replace(&mut self.timeline.is_stepping, true) {
            return Err(Error::InsideStep);
        }
        let mut failure = None;
        let step = |world: &mut World, turn: Step<I>| {
            if let Err(error) = step(world, &turn) {
                failure.get_or_insert(error);
            }
        };
        let mut corrections = Vec::new();
        match &self.side {
            Side::Authority(_) => self.step_every_player(step),
            Side::Client(replica) if replica.is_playing => corrections = self.predict(step),
            Side::Client(_) => {}
        }
        self.timeline.is_stepping = false;
        failure.map_or(Ok(corrections), Err)
    }

    fn step_every_player<I: Value>(&mut self, mut step: impl FnMut(&mut World, Step<I>)) {
        let tick = self.tick;
        if !self.timeline.authority.begin_step(tick) {
            return;
        }
        self.quantize_predicted();
        // A step may add and remove players.
        let mut after = Unbounded;
        while let Some(player) = self.side.authority().players.first_key_from(after) {
            after = Excluded(player);
            if self.side.authority().playing(player).is_ok() {
                let input = self.timeline.authority.take_input(player, tick);
                let turn = Step::new(player, self.pawn_of(player), tick, input, self.rate(), false);
                step(self, turn);
            }
        }
        self.quantize_predicted();
    }

    fn predict<I: Value>(&mut self, mut step: impl FnMut(&mut World, Step<I>)) -> Vec<Correction> {
        let (rate, marks, time) = (self.rate(), &self.protocol.0.marks, &mut self.timeline.replica);
        time.begin_steps(&self.actors, &mut self.columns, marks, self.tick, rate, &self.limits);
        while let Some(PredictedTick { tick, is_rerun, .. }) =
            self.timeline.replica.next_step(&self.actors, &mut self.columns, &self.protocol.0.marks)
        {
            let mut seated = self.seated_players();
            seated.sort_unstable();
            for (player, _) in seated {
                // A controller and its pawn can arrive apart, and nothing would undo a step on a
                // simulated one.
                let is_steered =
                    |&pawn: &_| self.readable(pawn).is_ok_and(|index| self.is_autonomous(index));
                let pawn = self.pawn_of(player).filter(is_steered);
                let input = self.timeline.replica.input(player, tick);
                step(self, Step::new(player, pawn, tick, input, rate, is_rerun));
            }
        }
        self.timeline.replica.take_corrections(&self.protocol.0.marks)
    }

    fn quantize_predicted(&mut self) {
        let (authority, types) = (self.side.authority(), &self.protocol.0);
        for &player in authority.players.keys().filter(|_| types.marks.predicts()) {
            visit_autonomous(authority, &self.actors, player, &mut |index| {
                let time = &mut self.timeline.authority;
                for &(component, field) in time.quantize(&mut self.columns, &types.marks, index) {
                    self.queue.warn_of_clamp(
                        &types.registry,
                        self.actors[index].id,
                        component,
                        field,
                    );
                }
            });
        }
    }

    fn require_input<I: 'static>(&self) -> Result<(), Error> {
        let (input, cause) = (type_name::<I>(), "name it with the protocol's `input`");
        if self.marks().is_input::<I>() { Ok(()) } else { Err(Error::BadInput { input, cause }) }
    }

    fn next_due(&mut self) -> Option<Tick> {
        match &self.side {
            _ if self.timeline.is_stepping => None,
            Side::Authority(_) => self.timeline.authority.next_due(self.tick),
            Side::Client(replica) if replica.is_playing => self.timeline.replica.next_due(),
            Side::Client(_) => None,
        }
    }

    /// What is on screen, if the protocol interpolates.
    fn seen_time(&self) -> Option<Moment> {
        match self.side {
            _ if !self.marks().interpolates() => None,
            Side::Authority(_) => self.timeline.authority.seen_time(),
            Side::Client(_) => self.timeline.replica.seen_time(self.tick, self.rate()),
        }
    }

    /// The local players, with their seats.
    fn seated_players(&self) -> SmallVec<[(PlayerId, u32); 4]> {
        self.seats.staying().filter_map(|seat| Some((seat.player?.0, seat.id.0))).collect()
    }

    fn pawn_of(&self, player: PlayerId) -> Option<ActorId> {
        self.player(player).ok()?.pawn()
    }

    /// A torn-off or stale actor is the client's own to move.
    fn is_followed(&self, index: ActorIndex) -> bool {
        self.at(index).is_replicated() && !self.at(index).is_stale()
    }

    fn is_autonomous(&self, index: ActorIndex) -> bool {
        self.at(index).local_role() == Role::AutonomousProxy
    }

    fn marks(&self) -> &Marks {
        &self.protocol.0.marks
    }

    fn rate(&self) -> TickRate {
        TickRate::new(self.ticks_per_second)
    }

    /// What a call's envelope has for its tick.
    #[inline]
    pub(in crate::world) fn call_stamp(&self, target: Target) -> Tick {
        match target == Target::Server && self.marks().interpolates() {
            true => Tick::new(CallStamp::new(self.tick, self.seen_time()).to_bits()),
            false => self.tick,
        }
    }

    /// The tick at which a call was made, and what its sender saw.
    #[inline]
    pub(in crate::world) fn read_call_stamp(
        &self,
        call: &Incoming,
        player: Option<PlayerId>,
    ) -> (Tick, Seen) {
        if call.declaration().target != Target::Server || !self.marks().interpolates() {
            return (call.tick(), Seen { player, moment: None });
        }
        let stamp = CallStamp::from_bits(call.tick().get());
        (stamp.tick(), Seen { player, moment: player.map(|_| stamp.seen()) })
    }
}

/// The server's hooks.
impl World {
    pub(crate) fn set_server_rate(&mut self, ticks_per_second: u32) {
        self.ticks_per_second = ticks_per_second;
        self.timeline.authority = AuthorityTime::new(self.rate());
    }

    #[inline]
    pub(crate) fn set_tick_time(&mut self, now: Duration) {
        self.timeline.authority.set_tick_time(now);
    }

    /// Takes a section from a client. Inputs for a seat that is not playing lost a race.
    pub(crate) fn receive_inputs(
        &mut self,
        from: PartyId,
        bytes: &[u8],
    ) -> Result<(), DecodeError> {
        let (authority, marks) = (self.side.authority(), &self.protocol.0.marks);
        self.timeline.authority.receive_inputs(marks, bytes, self.tick, |seat| {
            let party = authority.parties.get(&from).filter(|party| !party.is_expelled)?;
            let sits_there =
                |&id: &_| authority.playing(id).is_ok_and(|player| player.seat.0 == seat);
            party.players.iter().copied().find(sits_there)
        })
    }

    /// Comes once the game has finished with a tick.
    pub(crate) fn end_timed_tick(&mut self, now: Duration) {
        let (authority, time) = (self.side.authority(), &mut self.timeline.authority);
        let (actors, columns, marks) = (&self.actors, &mut self.columns, &self.protocol.0.marks);
        let is_replicated = |index| actors[index].flags.contains(Flags::REPLICATED);
        time.set_update_rates(actors, columns, marks, &authority.journal.rates);
        time.record_trails(actors, columns, marks, self.tick, self.limits.rewind, is_replicated);
        time.end_tick(now, self.tick, |player| authority.playing(player).is_ok());
    }

    /// Visits each actor that a client can predict, with its connection.
    pub(crate) fn visit_predicted_remotely(
        &self,
        mut visit: impl FnMut(ConnectionSlot, ActorIndex),
    ) {
        let (authority, marks) = (self.side.authority(), self.marks());
        for party in authority.parties.values().filter(|_| marks.predicts()) {
            let Some(slot) = party.connection else { continue };
            for &player in &party.players {
                visit_autonomous(authority, &self.actors, player, &mut |index| {
                    if marks.has_predicted(&self.columns, index) {
                        visit(slot, index);
                    }
                });
            }
        }
    }
}

/// A client's hooks, and a replay's.
impl World {
    /// Ends a receive. There is a round trip while the link is open.
    pub(crate) fn advance_clock(&mut self, round_trip: Option<Duration>) {
        // The server's rate comes with its first map.
        let round_trip = round_trip.filter(|_| self.map.serial != MapSerial::default());
        let (rate, marks, time) = (self.rate(), &self.protocol.0.marks, &mut self.timeline.replica);
        let jump = time.end_receive(&self.actors, &mut self.columns, marks, rate, round_trip);
        if let Some(jump) = jump.filter(|_| self.side.replica().is_playing) {
            let jumped = ClockJumped { from: jump.from, to: jump.to };
            self.queue.notify(Queued::Event(Event::ClockJumped(jumped)));
        }
    }

    #[inline(never)]
    pub(in crate::world) fn before_timed_update(&mut self, index: ActorIndex) {
        let marks = &self.protocol.0.marks;
        self.timeline.replica.before_update(&self.actors, &mut self.columns, marks, index);
    }

    #[inline(never)]
    pub(in crate::world) fn after_timed_update(&mut self, index: ActorIndex, update: &Update<'_>) {
        let (rate, marks, time) = (self.rate(), &self.protocol.0.marks, &mut self.timeline.replica);
        time.after_update(
            &self.actors,
            &mut self.columns,
            marks,
            index,
            update,
            rate,
            &self.limits,
        );
    }

    pub(in crate::world) fn before_timed_removal(&mut self, index: ActorIndex) {
        let marks = &self.protocol.0.marks;
        self.timeline.replica.before_removal(&self.actors, &mut self.columns, marks, index);
    }

    pub(in crate::world) fn forget_predictions(&mut self) {
        let marks = &self.protocol.0.marks;
        self.timeline.replica.forget_predictions(&self.actors, &mut self.columns, marks);
    }

    #[cfg(feature = "replay")]
    pub(in crate::world) fn extend_replayed_trail(&mut self, index: ActorIndex, is_initial: bool) {
        let (rate, marks, time) = (self.rate(), &self.protocol.0.marks, &mut self.timeline.replica);
        time.after_replayed_update(&mut self.columns, marks, index, self.tick, is_initial, rate);
    }
}

impl ActorMut<'_> {
    /// Says that its interpolated fields jump in this tick, so that no screen slides it there.
    ///
    /// On a client it counts only for a predicted actor, in a step.
    pub fn mark_teleport(&mut self) -> &mut Self {
        let (id, index, world) = (self.id(), self.index, &mut *self.world);
        let (time, marks) = (&mut world.timeline, &world.protocol.0.marks);
        match world.side {
            Side::Authority(_) => {
                time.authority.mark_teleport(&world.actors, &mut world.columns, marks, index)
            }
            Side::Client(_) => time.replica.mark_teleport(id),
        }
        self
    }
}

const AUTONOMOUS: Flags = Flags::MARKED_AUTONOMOUS.union(Flags::PLAYER_DRIVEN);

/// Whether an actor is autonomous on the machine where a player sits.
fn is_steered_by(
    authority: &Authority,
    actors: &Actors,
    index: ActorIndex,
    player: PlayerId,
) -> bool {
    actors[index].flags.intersects(AUTONOMOUS)
        && authority.owning_party(index) == authority.player(player).ok().map(|player| player.party)
}

/// Visits a player's autonomous actors.
fn visit_autonomous(
    authority: &Authority,
    actors: &Actors,
    player: PlayerId,
    visit: &mut dyn FnMut(ActorIndex),
) {
    /// The depth is bounded by [`Limits::chain`](crate::Limits::chain).
    fn descend(
        authority: &Authority,
        actors: &Actors,
        owner: ActorIndex,
        visit: &mut dyn FnMut(ActorIndex),
    ) {
        if actors.live_id(owner).is_some() && actors[owner].flags.intersects(AUTONOMOUS) {
            visit(owner);
        }
        for owned in authority.relevancy.owned(owner) {
            descend(authority, actors, owned, visit);
        }
    }

    if let Ok(player) = authority.playing(player)
        && let Some(controller) = actors.find(player.controller, Flags::LIVE)
    {
        descend(authority, actors, controller, visit);
    }
}
