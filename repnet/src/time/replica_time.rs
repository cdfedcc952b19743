//! A client's time, or a replay's: its clock, its own inputs, its trails and what it predicts.

use super::correction::Correction;
use super::marks::{Marks, Trail};
use super::predicted_set::PredictedSet;
use super::writing::{Frame, forget_past};
use crate::Limits;
use crate::store::{Columns, Life, Store};
use repnet_netcore::{ActorIndex, PlayerId, Tick};
use repnet_reppropagate::{Facts, Replicate, Update};
use repnet_timeline::{
    Clock, ClockConfig, EncodedInput, FrameTime, InputSender, Jump, Moment, Pose, PredictedTick,
    TickRate, TrailUpdate,
};
use std::time::Duration;

/// What a client's time needs of its world.
pub(crate) struct TimeContext<'a> {
    pub(crate) store: &'a mut Store,
    pub(crate) marks: &'a Marks,
    pub(crate) limits: &'a Limits,
    /// The newest that has been heard.
    pub(crate) tick: Tick,
    pub(crate) rate: TickRate,
}

pub(crate) struct ReplicaTime {
    config: ClockConfig,
    source: TimeSource,
    /// That of the receive that is under way.
    received_at: Duration,
    frame: FrameTime,
    inputs: InputSender<PlayerId>,
    predicted: PredictedSet,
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

impl TimeSource {
    #[cfg_attr(not(feature = "replay"), expect(unused_variables))]
    fn render_time(&self, now: Duration, heard: Tick) -> Option<Moment> {
        match self {
            Self::None => None,
            Self::Link(clock) => clock.render_time(now),
            #[cfg(feature = "replay")]
            Self::Replay { share } => Some(Moment::from(heard - 1) + *share),
        }
    }
}

impl ReplicaTime {
    pub(crate) fn new(rate: TickRate) -> Self {
        Self {
            config: ClockConfig::default(),
            source: TimeSource::None,
            received_at: Duration::ZERO,
            frame: FrameTime::default(),
            inputs: InputSender::new(Duration::ZERO, rate),
            predicted: PredictedSet::default(),
            poses: Vec::new(),
        }
    }

    pub(crate) fn table_entries(&self) -> usize {
        self.inputs.player_count() + self.predicted.table_entries()
    }

    #[inline]
    pub(crate) fn predicted(&self) -> &PredictedSet {
        &self.predicted
    }

    pub(crate) fn predicted_mut(&mut self) -> &mut PredictedSet {
        &mut self.predicted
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
        self.pace_prediction();
    }

    fn pace_prediction(&mut self) {
        if let TimeSource::Link(clock) = &self.source
            && let Some(input_time) = clock.input_time(self.frame.now())
        {
            self.predicted.set_frame(self.frame.now(), input_time);
        }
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
        cx: TimeContext<'_>,
        round_trip: Option<Duration>,
    ) -> Option<Jump> {
        let (now, rate) = (self.received_at, cx.rate);
        if self.frame.set_tick(now) {
            self.predicted.clear_smoothing();
        }
        self.predicted.end_receive(cx.tick);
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
        self.predicted.restart(cx.store, cx.marks);
        self.inputs.clear();
        jump
    }

    pub(crate) fn render_time(&self, heard: Tick) -> Option<Moment> {
        self.source.render_time(self.frame.now(), heard)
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

    /// Has some of an actor's parts start afresh on screen, as they go or are first sent.
    pub(crate) fn forget(
        &mut self,
        store: &mut Store,
        marks: &Marks,
        actor: ActorIndex,
        keys: impl Iterator<Item = usize>,
    ) {
        for key in keys {
            forget_past(&mut store.columns, actor, [key]);
            if marks.is_predicted(key) {
                self.predicted.forget(&store.actors, actor, key);
            }
        }
    }

    /// Forgets what a link that has ended brought. By the next one's clock, a trail that has yet to
    /// be sent again would be run on past its end.
    pub(crate) fn lose_link(&mut self, store: &mut Store, marks: &Marks) {
        self.predicted.lose_link(store, marks);
        let trails = store.columns.of_mut::<Trail>().into_iter().flat_map(|all| all.iter_mut());
        trails.for_each(|(_, mut trail)| trail.clear());
    }

    /// Extends the actor's trail, keeps its state, and puts any prediction back in its place.
    #[inline(never)]
    pub(crate) fn after_update(
        &mut self,
        cx: TimeContext<'_>,
        actor: ActorIndex,
        update: &Update<'_>,
        revision: Option<u32>,
    ) {
        let TimeContext { store, marks, limits, tick, rate } = cx;
        let columns = &mut store.columns;
        if let Some(motion) = marks.motion(columns, actor) {
            self.read_poses(columns, marks, actor, update.facts(), revision);
            let news = TrailUpdate::new(update.tick(), motion).rested_until(update.rested_until());
            let news = news.extrapolating(limits.extrapolation);
            trail_of(columns, marks, actor, update.is_initial()).receive(news, &self.poses, rate);
        }
        let now = self.frame.now();
        let frame = || Frame { now, render_time: self.source.render_time(now, tick) };
        self.predicted.after_update(store, marks, (actor, update), frame);
    }

    /// Extends the trail of an actor that a replay has given the state of a tick.
    #[cfg(feature = "replay")]
    pub(crate) fn after_replayed_update(
        &mut self,
        cx: TimeContext<'_>,
        actor: ActorIndex,
        facts: Facts,
        is_initial: bool,
    ) {
        let (rate, tick, marks, columns) = (cx.rate, cx.tick, cx.marks, &mut cx.store.columns);
        self.read_poses(columns, marks, actor, facts, None);
        if !self.poses.is_empty() || columns.get::<Trail>(actor).is_some() {
            let motion = marks.motion(columns, actor).unwrap_or_default();
            let trail = trail_of(columns, marks, actor, is_initial);
            // A client's recording has the gaps that its updates had.
            if facts.admits(repnet_reppropagate::Condition::SkipReplay) {
                let news = TrailUpdate::new(tick, motion).extrapolating(cx.limits.extrapolation);
                trail.receive(news, &self.poses, rate);
            } else {
                trail.replay(tick, motion, &self.poses, rate);
            }
        }
    }

    /// Starts a frame's steps, up to the newest tick that there is input for, less the input delay.
    pub(crate) fn begin_steps(&mut self, cx: TimeContext<'_>) {
        self.pace_prediction();
        if let Some(given) = self.inputs.newest_tick() {
            let (rate, half_life) = (cx.rate, cx.limits.smoothing_half_life);
            self.predicted.begin_steps(cx.store, cx.marks, (given, cx.tick), rate, half_life);
        }
    }

    /// Readies the store for the next tick to step. Call it until it returns `None`.
    pub(crate) fn next_step(&mut self, cx: TimeContext<'_>) -> Option<PredictedTick> {
        self.predicted.next_step(cx.store, cx.marks, self.frame.now())
    }

    pub(crate) fn end_steps(&mut self, cx: TimeContext<'_>) -> Vec<Correction> {
        let frame = self.frame(cx.tick);
        self.predicted.end_steps(cx.store, cx.marks, frame)
    }

    /// Poses a copy of a component as it is drawn in this frame.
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
        let ahead = self.predicted.is_ahead(&store.actors, actor).then(|| store.actors[actor].id);
        let trail = followed_trail(store, actor);
        marks.pose(value, (&store.columns, actor), |value, key| {
            match ahead.and_then(|id| Some((id, marks.predicted_pose(value, key)?))) {
                Some((id, newest)) => self.predicted.drawn(id, key, &newest, self.frame.now()),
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
        marks.pose(value, (&store.columns, actor), |_, key| trail?.at(key, moment));
    }

    /// Poses a copy of a component as it was drawn at a render time.
    pub(crate) fn rewind<T: Replicate>(
        value: &mut T,
        store: &Store,
        marks: &Marks,
        actor: ActorIndex,
        render_time: Moment,
    ) {
        let trail = followed_trail(store, actor);
        marks.pose(value, (&store.columns, actor), |_, key| trail?.drawn(key, render_time));
    }

    /// Takes only the parts that are being sent. What the copy has of another is not the server's word.
    fn read_poses(
        &mut self,
        columns: &mut Columns,
        marks: &Marks,
        actor: ActorIndex,
        facts: Facts,
        revision: Option<u32>,
    ) {
        marks.note_bytes(columns, actor);
        let poses = marks.poses(columns, actor);
        self.poses.clear();
        self.poses.extend(poses.filter(|&(key, _)| marks.part(key).is_sent(facts, revision)));
    }
}

/// The trail of an actor that the server is updating. A torn-off or stale one is the client's to move.
fn followed_trail(store: &Store, actor: ActorIndex) -> Option<&Trail> {
    let is_followed = matches!(store.actors[actor].life(), Life::Replicated | Life::Going);
    store.columns.get(actor).filter(|_| is_followed)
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
    let mut stamps = smallvec::SmallVec::<[_; 8]>::new();
    marks.visit_stamps(columns, actor, |key, stamp| stamps.push((key, stamp)));
    let trail = columns.edit::<Trail>(actor);
    stamps.into_iter().for_each(|(key, stamp)| trail.set_stamp(key, stamp));
    trail
}
