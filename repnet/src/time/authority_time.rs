//! The authority's time: its pace, its players' inputs, and the past that it rewinds.

use super::marks::{Marks, Trail};
use super::writing::Frame;
use super::{Pasts, Rewinds};
use crate::store::Columns;
use repnet_netcore::{ActorId, ActorIndex, ConnectionSlot, DecodeError, PlayerId, Tick};
use repnet_reppropagate::{ComponentId, Replicate};
use repnet_timeline::{
    EncodedInput, FramePacer, FrameTime, InputReceiver, InputRelay, Moment, Rewind, TickRate,
};
use std::time::Duration;

/// Whose screen a rewind is to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Onlooker {
    /// A local player sees every tick, whatever the actor's update rate.
    Local,
    /// With its connection, if the actor is on that.
    Remote(Option<ConnectionSlot>),
}

pub(crate) struct AuthorityTime {
    rate: TickRate,
    frame: FrameTime,
    pace: FramePacer,
    inputs: InputReceiver<PlayerId>,
    relay: InputRelay,
    pasts: Pasts,
    rewinds: Rewinds,
    /// Scratch, so that a steady tick allocates nothing.
    words: Vec<u32>,
    clamped: Vec<(ComponentId, usize)>,
}

impl AuthorityTime {
    pub(crate) fn new(rate: TickRate) -> Self {
        Self {
            rate,
            frame: FrameTime::default(),
            pace: FramePacer::default(),
            inputs: InputReceiver::new(rate),
            relay: InputRelay::default(),
            pasts: Pasts::default(),
            rewinds: Rewinds::default(),
            words: Vec::new(),
            clamped: Vec::new(),
        }
    }

    pub(crate) fn table_entries(&self) -> usize {
        self.inputs.player_count()
    }

    #[inline]
    pub(crate) fn set_frame_time(&mut self, now: Duration) {
        self.frame.set_frame(now);
        self.pace.frame(self.frame.now());
    }

    /// Sets the time of a receive or a send.
    #[inline]
    pub(crate) fn set_tick_time(&mut self, now: Duration) {
        self.frame.set_tick(now);
    }

    pub(crate) fn render_time(&self) -> Option<Moment> {
        self.pace.render_time(self.frame.now())
    }

    pub(crate) fn frame(&self) -> Frame {
        Frame { now: self.frame.now(), render_time: self.render_time() }
    }

    pub(crate) fn server_time(&self) -> Option<Moment> {
        Some(self.render_time()? + 1.0)
    }

    /// What is on a local player's screen.
    pub(crate) fn seen_time(&self) -> Option<Moment> {
        Some(self.frame.seen(self.render_time()?, self.rate))
    }

    /// The tick that local players owe an input for, once in each tick.
    pub(crate) fn next_due(&mut self, present: Tick) -> Option<Tick> {
        self.inputs.next_due(present)
    }

    pub(crate) fn give_input(
        &mut self,
        player: PlayerId,
        tick: Tick,
        input: EncodedInput,
        present: Tick,
    ) {
        self.inputs.offer(player, tick, input, present);
    }

    /// Takes a section from a client. `player_at` says who plays in one of its seats.
    pub(crate) fn receive_inputs(
        &mut self,
        marks: &Marks,
        section: &[u8],
        present: Tick,
        player_at: impl FnOnce(u32) -> Option<PlayerId>,
    ) -> Result<(), DecodeError> {
        if !marks.keeps_time {
            return Err(DecodeError::Invalid("kind of section"));
        }
        self.inputs.receive(section, marks.input_format(), present, player_at)
    }

    /// Returns false if this tick's steps have run already.
    pub(crate) fn begin_step(&mut self, present: Tick) -> bool {
        self.inputs.begin_step(present)
    }

    pub(crate) fn take_input(&mut self, player: PlayerId, present: Tick) -> Option<EncodedInput> {
        let input = self.inputs.take(player, present);
        self.rewinds.count_step(player, input.is_some());
        input
    }

    /// Passes on what `filter` makes of a player's input for this tick, and of those that wait.
    pub(crate) fn relay_inputs(
        &mut self,
        (player, present): (PlayerId, Tick),
        taken: Option<EncodedInput>,
        mut filter: impl FnMut(EncodedInput) -> Option<EncodedInput>,
    ) {
        let known =
            taken.map(|input| (present, input)).into_iter().chain(self.inputs.waiting(player));
        self.relay.write(present, player, known.map_while(|(tick, it)| Some((tick, filter(it)?))));
    }

    #[inline]
    pub(crate) fn relay(&self) -> &InputRelay {
        &self.relay
    }

    /// Rounds an actor's predicted fields as the wire does. Returns those that it clamped, of which
    /// the capture cannot warn, since it will find them in range.
    pub(crate) fn quantize(
        &mut self,
        columns: &mut Columns,
        marks: &Marks,
        actor: ActorIndex,
    ) -> &[(ComponentId, usize)] {
        self.clamped.clear();
        let clamped = |component, field| self.clamped.push((component, field));
        marks.save_noting(columns, actor, &mut self.words, clamped);
        marks.load(columns, actor, &self.words);
        &self.clamped
    }

    pub(crate) fn pasts(&self) -> &Pasts {
        &self.pasts
    }

    pub(crate) fn pasts_mut(&mut self) -> &mut Pasts {
        &mut self.pasts
    }

    pub(crate) fn end_tick(
        &mut self,
        now: Duration,
        present: Tick,
        is_playing: impl FnMut(PlayerId) -> bool,
    ) {
        self.inputs.retain(is_playing);
        self.pace.beat(now, present, self.rate);
        self.set_tick_time(now);
    }

    /// Poses a copy of a component as it is drawn in this frame.
    pub(crate) fn interpolate<T: Replicate>(
        &self,
        value: &mut T,
        columns: &Columns,
        marks: &Marks,
        actor: ActorIndex,
    ) {
        let render_time = self.render_time();
        self.frame.note_drawn(render_time);
        if let Some(moment) = render_time {
            self.pasts.pose_at(value, (columns, marks), actor, moment);
        }
    }

    /// Where a player saw an actor at a render time, but no more than `limit` ago.
    pub(crate) fn rewind(
        &self,
        (columns, actor, id): (&Columns, ActorIndex, ActorId),
        (render_time, onlooker): (Moment, Onlooker),
        present: Tick,
        limit: Duration,
    ) -> Rewind {
        let plain = |moment| Rewind::new(moment, present, self.rate.ticks_in(limit));
        match (columns.get::<Trail>(actor), onlooker) {
            (Some(trail), Onlooker::Remote(slot)) => slot
                .and_then(|slot| self.rewinds.on_screen(slot, (id, trail), render_time, present))
                .unwrap_or_else(|| plain(trail.seen_at(render_time, self.rate))),
            _ => plain(render_time),
        }
    }

    pub(crate) fn rewinds(&self) -> &Rewinds {
        &self.rewinds
    }

    pub(crate) fn rewinds_mut(&mut self) -> &mut Rewinds {
        &mut self.rewinds
    }

    /// The render time in a player's newest input that has yet to run.
    pub(crate) fn newest_seen(&self, player: PlayerId) -> Option<Moment> {
        self.inputs.waiting(player).last()?.1.seen()
    }
}
