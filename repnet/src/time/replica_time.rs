//! A client's time, or a replay's: its clock, its own inputs, its trails and what it predicts.

use super::correction::Correction;
use super::marks::{Marks, Motion, Trail};
use super::writing::Frame;
use crate::Limits;
use crate::store::{Actors, Columns, Life, Store};
use repnet_netcore::{ActorId, ActorIndex, Location, PlayerId, Tick};
use repnet_reppropagate::{Replicate, Update};
use repnet_timeline::{
    Clock, ClockConfig, EncodedInput, FrameTime, InputSender, Jump, Moment, Pose, PredictedActors,
    PredictedTick, Prediction, TickRate, TrailUpdate,
};
use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) struct ReplicaTime {
    config: ClockConfig,
    source: TimeSource,
    /// That of the receive that is under way.
    received_at: Duration,
    frame: FrameTime,
    inputs: InputSender<PlayerId>,
    /// The autonomous actors that have predicted fields.
    prediction: Prediction<ActorId, Vec<u32>, usize, Pose>,
    /// The row of each of those, which an id cannot give until the game has seen its spawn.
    rows: BTreeMap<ActorId, ActorIndex>,
    poses: Vec<(usize, Pose)>,
}

enum TimeSource {
    /// There is no link, or the server's rate is not known yet.
    None,
    Link(Box<Clock>),
    /// How far the screen has come to the world's tick from the one before.
    #[cfg(feature = "replay")]
    Replay {
        share: f64,
    },
}

impl ReplicaTime {
    pub(crate) fn new(rate: TickRate) -> Self {
        Self {
            config: ClockConfig::default(),
            source: TimeSource::None,
            received_at: Duration::ZERO,
            frame: FrameTime::default(),
            inputs: InputSender::new(Duration::ZERO, rate),
            prediction: Prediction::default(),
            rows: BTreeMap::new(),
            poses: Vec::new(),
        }
    }

    pub(crate) fn table_entries(&self) -> usize {
        self.inputs.player_count() + self.rows.len()
    }

    pub(crate) fn set_clock_config(&mut self, config: ClockConfig) {
        self.config = config;
    }

    #[cfg(feature = "replay")]
    pub(crate) fn set_replayed_share(&mut self, share: f64) {
        self.source = TimeSource::Replay { share };
    }

    #[inline]
    pub(crate) fn set_frame_time(&mut self, now: Duration) {
        self.frame.set_frame(now);
    }

    pub(crate) fn begin_receive(&mut self, now: Duration) {
        self.received_at = now;
    }

    /// Notes the tick of a packet from the server.
    #[inline]
    pub(crate) fn observe(&mut self, tick: Tick) {
        if let TimeSource::Link(clock) = &mut self.source {
            clock.observe(self.received_at, tick);
        }
    }

    /// Moves the clock on. There is a round trip while the link is open and `rate` is the server's.
    pub(crate) fn end_receive(
        &mut self,
        actors: &Actors,
        columns: &mut Columns,
        marks: &Marks,
        rate: TickRate,
        round_trip: Option<Duration>,
    ) -> Option<Jump> {
        let now = self.received_at;
        if self.frame.set_tick(now) {
            self.prediction.clear_smoothing();
        }
        let jump = match (&mut self.source, round_trip) {
            (TimeSource::Link(clock), Some(round_trip)) => Some(clock.advance(now, round_trip)?),
            (TimeSource::Link(_), None) => {
                self.source = TimeSource::None;
                None
            }
            (_, Some(round_trip)) => {
                let mut clock = Box::new(Clock::new(rate.per_second(), self.config.clone()));
                let jump = clock.advance(now, round_trip);
                self.source = TimeSource::Link(clock);
                self.inputs.restart(now, rate);
                return jump;
            }
            (_, None) => return None,
        };
        // The clock has jumped or gone, so the ticks that were run ahead mean nothing.
        self.prediction.restart(&mut Predicted { actors, columns, marks, rows: &self.rows });
        self.inputs.clear();
        jump
    }

    #[cfg_attr(not(feature = "replay"), expect(unused_variables))]
    pub(crate) fn render_time(&self, heard: Tick) -> Option<Moment> {
        match &self.source {
            TimeSource::None => None,
            TimeSource::Link(clock) => clock.render_time(self.frame.now()),
            #[cfg(feature = "replay")]
            TimeSource::Replay { share } => Some(Moment::from(heard - 1) + *share),
        }
    }

    pub(crate) fn frame(&self, heard: Tick) -> Frame {
        Frame { now: self.frame.now(), render_time: self.render_time(heard) }
    }

    pub(crate) fn server_time(&self, heard: Tick) -> Option<Moment> {
        match &self.source {
            TimeSource::Link(clock) => clock.server_time(self.frame.now()),
            _ => Some(self.render_time(heard)? + 1.0),
        }
    }

    pub(crate) fn input_tick(&self) -> Option<Tick> {
        let TimeSource::Link(clock) = &self.source else { return None };
        clock.input_tick()
    }

    /// What is on a local player's screen.
    pub(crate) fn seen_time(&self, heard: Tick, rate: TickRate) -> Option<Moment> {
        Some(self.frame.seen(self.render_time(heard)?, rate))
    }

    /// Forgets the inputs of all but these players, each in its seat.
    pub(crate) fn keep_players(&mut self, seated: &[(PlayerId, u32)]) {
        self.inputs.retain(|player, seat| seated.contains(&(player, seat)));
    }

    /// The next tick that local players owe an input for.
    pub(crate) fn next_due(&mut self) -> Option<Tick> {
        let TimeSource::Link(clock) = &mut self.source else { return None };
        self.inputs.next_due(clock)
    }

    pub(crate) fn give_input(
        &mut self,
        player: PlayerId,
        seat: u32,
        tick: Tick,
        input: EncodedInput,
    ) {
        self.inputs.push(player, seat, tick, input);
    }

    pub(crate) fn input(&self, player: PlayerId, tick: Tick) -> Option<EncodedInput> {
        self.inputs.get(player, tick)
    }

    /// Gives the sections to send now: one for each player if there is new input, or else perhaps an
    /// empty one, whose ack tells the time.
    pub(crate) fn write_inputs(
        &mut self,
        now: Duration,
        room_bytes: usize,
        send: impl FnMut(&[u8]),
    ) {
        if let TimeSource::Link(clock) = &mut self.source {
            self.inputs.write(now, clock, room_bytes, send);
        }
    }

    /// Puts the server's state back in the game's copy, since an update writes only what changed.
    #[inline(never)]
    pub(crate) fn before_update(
        &self,
        actors: &Actors,
        columns: &mut Columns,
        marks: &Marks,
        actor: ActorIndex,
    ) {
        if let Some(id) = self.predicted_id(actors, actor) {
            self.prediction
                .restore(&mut Predicted { actors, columns, marks, rows: &self.rows }, id);
        }
    }

    /// Extends the actor's trail, keeps its state, and puts any prediction back in its place.
    #[inline(never)]
    pub(crate) fn after_update(
        &mut self,
        Store { actors, columns, .. }: &mut Store,
        marks: &Marks,
        actor: ActorIndex,
        update: &Update<'_>,
        rate: TickRate,
        limits: &Limits,
    ) {
        let motion = motion_of(columns, actor);
        if let Some(motion) = motion {
            self.read_poses(columns, marks, actor);
            let news = TrailUpdate::new(update.tick(), motion).rested_until(update.rested_until());
            let news = news.extrapolating(limits.extrapolation);
            trail_of(columns, marks, actor, update.is_initial()).receive(news, &self.poses, rate);
        }
        let id = actors[actor].id;
        if update.facts().is_autonomous() && marks.has_predicted(columns, actor) {
            self.rows.insert(id, actor);
            let predicted = &mut Predicted { actors, columns, marks, rows: &self.rows };
            let teleports = motion.unwrap_or_default().teleports();
            self.prediction.confirm(predicted, id, update.tick(), teleports);
        } else {
            self.forget(id);
        }
    }

    /// Extends the trail of an actor that a replay has given the state of a tick.
    #[cfg(feature = "replay")]
    pub(crate) fn after_replayed_update(
        &mut self,
        columns: &mut Columns,
        marks: &Marks,
        actor: ActorIndex,
        tick: Tick,
        is_initial: bool,
        rate: TickRate,
    ) {
        self.read_poses(columns, marks, actor);
        if !self.poses.is_empty() {
            let motion = motion_of(columns, actor).unwrap_or_default();
            trail_of(columns, marks, actor, is_initial).replay(tick, motion, &self.poses, rate);
        }
    }

    /// Leaves an actor that is going with the server's last state.
    pub(crate) fn before_removal(
        &mut self,
        actors: &Actors,
        columns: &mut Columns,
        marks: &Marks,
        actor: ActorIndex,
    ) {
        self.before_update(actors, columns, marks, actor);
        self.forget(actors[actor].id);
    }

    /// Forgets the autonomous actors of a link that has ended. A resume brings them again.
    pub(crate) fn forget_predictions(
        &mut self,
        actors: &Actors,
        columns: &mut Columns,
        marks: &Marks,
    ) {
        self.prediction.stop(&mut Predicted { actors, columns, marks, rows: &self.rows });
        while let Some((id, _)) = self.rows.pop_first() {
            self.prediction.remove(id);
        }
    }

    /// Starts a frame's steps, up to the newest tick that there is input for.
    pub(crate) fn begin_steps(
        &mut self,
        actors: &Actors,
        columns: &mut Columns,
        marks: &Marks,
        heard: Tick,
        rate: TickRate,
        limits: &Limits,
    ) {
        if let Some(to) = self.inputs.newest_tick() {
            let predicted = &mut Predicted { actors, columns, marks, rows: &self.rows };
            self.prediction.begin(predicted, to, heard, rate, limits.smoothing_half_life);
        }
    }

    /// Readies the store for the next tick to step. Call it until it returns `None`.
    pub(crate) fn next_step(
        &mut self,
        actors: &Actors,
        columns: &mut Columns,
        marks: &Marks,
    ) -> Option<PredictedTick> {
        let predicted = &mut Predicted { actors, columns, marks, rows: &self.rows };
        self.prediction.next_tick(predicted, self.frame.now())
    }

    pub(crate) fn take_corrections(&mut self, marks: &Marks) -> Vec<Correction> {
        self.prediction.corrections().map(|corrected| Correction::new(&corrected, marks)).collect()
    }

    pub(crate) fn mark_teleport(&mut self, actor: ActorId) {
        self.prediction.mark_teleport(actor);
    }

    /// A component as it is drawn in this frame. `None` if it is missing. The trail is used only if
    /// the actor `is_followed`, which means that the server is updating it.
    pub(crate) fn interpolate<T: Replicate>(
        &self,
        value: &mut T,
        store: &Store,
        marks: &Marks,
        actor: ActorIndex,
        heard: Tick,
    ) {
        let render_time = self.render_time(heard);
        self.frame.note_drawn(render_time);
        let ahead =
            self.predicted_id(&store.actors, actor).filter(|&id| self.prediction.is_ahead(id));
        let trail = followed_trail(store, actor);
        marks.pose(value, |value, key| {
            match ahead.and_then(|id| Some((id, marks.predicted_pose(value, key)?))) {
                Some((id, newest)) => self.prediction.drawn(id, key, &newest, self.frame.now()),
                None => trail?.drawn(key, render_time?),
            }
        });
    }

    /// Poses a copy of a component as the server had it at a moment.
    pub(crate) fn pose_at<T: Replicate>(
        value: &mut T,
        store: &Store,
        marks: &Marks,
        actor: ActorIndex,
        moment: Moment,
    ) {
        let trail = followed_trail(store, actor);
        marks.pose(value, |_, key| trail?.at(key, moment));
    }

    /// A component as it was drawn at a render time. `None` if it is missing or has no past.
    pub(crate) fn rewind<T: Replicate>(
        value: &mut T,
        store: &Store,
        marks: &Marks,
        actor: ActorIndex,
        render_time: Moment,
    ) {
        let trail = followed_trail(store, actor);
        marks.pose(value, |_, key| trail?.drawn(key, render_time));
    }

    /// An actor that is going can share its id with the one that is predicted.
    fn predicted_id(&self, actors: &Actors, actor: ActorIndex) -> Option<ActorId> {
        Some(actors[actor].id).filter(|id| self.rows.get(id) == Some(&actor))
    }

    fn forget(&mut self, id: ActorId) {
        if self.rows.remove(&id).is_some() {
            self.prediction.remove(id);
        }
    }

    fn read_poses(&mut self, columns: &Columns, marks: &Marks, actor: ActorIndex) {
        self.poses.clear();
        self.poses.extend(marks.poses(columns, actor));
    }
}

/// A torn-off or stale actor is the client's own to move.
fn followed_trail(store: &Store, actor: ActorIndex) -> Option<&Trail> {
    let is_followed = matches!(store.actors[actor].life(), Life::Replicated | Life::Going);
    store.columns.get(actor).filter(|_| is_followed)
}

fn motion_of(columns: &Columns, actor: ActorIndex) -> Option<repnet_timeline::Motion> {
    columns.get::<Motion>(actor).map(|&motion| motion.into())
}

/// An actor that has come into view anew must not slide from where it was last seen.
fn trail_of<'a>(
    columns: &'a mut Columns,
    marks: &Marks,
    actor: ActorIndex,
    is_initial: bool,
) -> &'a mut Trail {
    if is_initial {
        columns.edit::<Trail>(actor).clear();
    }
    marks.stamp_trail(columns, actor);
    columns.edit(actor)
}

/// The store, as the prediction sees it. That asks only about the actors in `rows`.
struct Predicted<'a> {
    actors: &'a Actors,
    columns: &'a mut Columns,
    marks: &'a Marks,
    rows: &'a BTreeMap<ActorId, ActorIndex>,
}

impl PredictedActors<ActorId, Vec<u32>, usize, Pose> for Predicted<'_> {
    fn save(&self, actor: ActorId, state: &mut Vec<u32>) {
        self.marks.save(self.columns, self.rows[&actor], state);
    }

    fn load(&mut self, actor: ActorId, state: &Vec<u32>) {
        self.marks.load(self.columns, self.rows[&actor], state);
    }

    fn values(&self, actor: ActorId, mut visit: impl FnMut(usize, Pose)) {
        self.marks.poses(self.columns, self.rows[&actor]).for_each(|(key, pose)| visit(key, pose));
    }

    fn location(&self, actor: ActorId) -> Option<Location> {
        self.marks.location(self.columns, self.rows[&actor])
    }

    /// A step cannot move an actor whose spawn the game has not been shown.
    fn is_ready(&self, actor: ActorId) -> bool {
        self.actors.live_id(self.rows[&actor]).is_some()
    }
}
