//! The client's side: received state, kept apart from the game's copy.

mod batch;
mod config;
mod entries;
mod fields;
mod last;
mod pieces;
mod run;
mod slots;
mod states;
mod update;
mod whole;

pub use batch::Batch;
pub use config::ReceiverConfig;
pub use fields::ReceivedField;
pub use last::LastReceived;
pub(crate) use last::{CopyOf, EditedTable};
pub use update::{ComponentUpdate, Replica, Update};

use crate::chunk::{Form, Forms, INVALID_FORM, Item, Items, Piece};
use crate::shape::{ShapeId, Shapes};
use crate::wire::read_id;
use crate::{ComponentId, Facts, Registry, Removal};
use config::OVER_MEMORY_LIMIT;
use entries::Edits;
use pieces::Pieces;
use repnet_netcore::memory::shrink_map_if_sparse;
use repnet_netcore::{ActorId, BitReader, DecodeError, Tick};
use run::Run;
use slots::{Slot, Slots};
use states::{MAX_TICK, begin_delta};
use std::collections::HashMap;
use std::fmt;
use whole::Whole;

/// Whether a chunk's packet may be acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Intake {
    /// All of it was applied, superseded or safely kept.
    Taken,
    /// Some of it could not be used. Do not acknowledge the packet, and the server will send again.
    Refused,
}

/// Reads the chunks of one [`Sender`](crate::Sender) and keeps a [`Replica`] up to date.
///
/// Chunks may be lost, repeated and reordered. The replica only ever has a state that the server
/// had, and an actor's tick never goes back.
pub struct Receiver {
    registry: Registry,
    config: ReceiverConfig,
    /// Each channel with an actor is a user of its shape.
    shapes: Shapes,
    slots: Slots,
    channels: HashMap<ActorId, u32, foldhash::fast::RandomState>,
    pieces: Pieces,
    /// The memory behind all slots.
    held_bytes: usize,
    /// The latest tick of a packet that was read and not acknowledged.
    unacknowledged: Tick,
    /// The latest tick of any chunk.
    latest: Tick,
    error: Option<DecodeError>,
    forms: Forms,
    /// The forms of a look ahead through a chunk.
    forms_ahead: Forms,
    /// The forecast for the delta being applied.
    forecast: Vec<u32>,
    edits: Edits,
    whole: Whole,
    /// It reads every delta by itself, as the twin that [`Run`] is tested against.
    #[cfg(test)]
    pub(crate) is_plain: bool,
}

impl Receiver {
    /// A receiver that holds no actors.
    pub fn new(registry: &Registry, config: ReceiverConfig) -> Self {
        Self {
            registry: registry.clone(),
            edits: Edits::new(config.max_nesting),
            config,
            shapes: Shapes::new(registry),
            slots: Slots::default(),
            channels: HashMap::default(),
            pieces: Pieces::default(),
            held_bytes: 0,
            unacknowledged: Tick::default(),
            latest: Tick::default(),
            error: None,
            forms: Forms::default(),
            forms_ahead: Forms::default(),
            forecast: Vec::new(),
            whole: Whole::default(),
            #[cfg(test)]
            is_plain: false,
        }
    }

    /// Applies a chunk that was staged at `tick`.
    ///
    /// # Errors
    /// If the server is faulty or a limit was passed. Earlier items of the chunk have been applied by
    /// then, and every later read gives the same error, so close the connection.
    pub fn read(
        &mut self,
        tick: Tick,
        chunk: &[u8],
        replica: &mut impl Replica,
    ) -> Result<Intake, DecodeError> {
        if let Some(error) = &self.error {
            return Err(error.clone());
        } else if tick < self.unacknowledged {
            return Ok(Intake::Refused);
        }
        self.read_items(tick, chunk, replica).inspect_err(|error| self.error = Some(error.clone()))
    }

    /// Says that a packet of this tick will not be acknowledged, although a chunk of it was taken.
    ///
    /// Older chunks are refused from then on. Their updates would be skipped in favour of a state
    /// that the server never hears of, and it could then name a baseline that is missing here.
    pub fn unacknowledged(&mut self, tick: Tick) {
        self.unacknowledged = self.unacknowledged.max(tick);
    }

    /// The tick whose state a held actor has.
    pub fn state_tick(&self, actor: ActorId) -> Option<Tick> {
        self.slot(actor).map(|slot| slot.tick)
    }

    /// Whether a call made on this actor at `call_tick` may run: it is held, with state at least
    /// that new, or with the last state that this client was to get by then.
    pub fn covers(&self, actor: ActorId, call_tick: Tick) -> bool {
        self.slot(actor).is_some_and(|slot| slot.is_past(call_tick))
    }

    /// [`Update::rested_until`] of a held actor's latest update.
    pub fn rested_until(&self, actor: ActorId) -> Option<Tick> {
        self.slot(actor).map(|slot| slot.rested_until)
    }

    /// [`Update::facts`] of a held actor's latest update.
    pub fn facts(&self, actor: ActorId) -> Option<Facts> {
        self.slot(actor).map(|slot| slot.facts)
    }

    /// A held actor's component as it was last received, to undo this end's own writes with.
    /// `None` while it is lent to this end, which is then sent none of it.
    pub fn last_received(&self, actor: ActorId, id: ComponentId) -> Option<LastReceived<'_>> {
        let (slot, detail) = self.slots.with_detail(*self.channels.get(&actor)?)?;
        let shape = &self.shapes[slot.states.shape];
        let at =
            shape.parts.iter().position(|part| part.id == id && !part.is_borrowed(slot.facts))?;
        Some(LastReceived {
            fields: self.registry.fields(id),
            shape,
            part: &shape.parts[at],
            words: slot.states.newest(),
            tables: detail.received_tables(),
            facts: slot.facts,
            seen: detail.seen(at),
            max_nesting: self.config.max_nesting,
        })
    }

    /// A count of what it keeps for actors and their mixes of components, for finding leaks. It has
    /// no unit, and is zero once all actors have been removed.
    #[doc(hidden)]
    pub fn table_entries(&self) -> usize {
        let states = self.slots.table_entries() + self.shapes.table_entries();
        self.channels.len() + self.pieces.table_entries() + states
    }

    fn slot(&self, actor: ActorId) -> Option<&Slot> {
        self.slots.get(*self.channels.get(&actor)?)
    }

    fn read_items(
        &mut self,
        tick: Tick,
        chunk: &[u8],
        replica: &mut impl Replica,
    ) -> Result<Intake, DecodeError> {
        if tick > MAX_TICK {
            return Err(DecodeError::Invalid("tick: it is over the limit of 2^63 - 1"));
        } else if tick > self.latest {
            self.latest = tick;
            self.held_bytes -= self.slots.sweep(tick);
        }
        self.forms.clear();
        let (items, mut intake) = (&mut Items::new(chunk), Intake::Taken);
        while let Some((channel, item)) = items.read()? {
            self.check_channel(channel)?;
            if let Item::Delta(op) = item {
                let form = self.forms.read(op, &mut items.input)?;
                if self.read_delta(channel, tick, form, &mut items.input, replica)?
                    == Intake::Refused
                {
                    intake = Intake::Refused;
                }
                self.read_run(tick, items, replica)?;
            } else if let Item::Tie = item {
                if !self.can_apply_all(tick, items.clone())? {
                    intake = Intake::Refused;
                    break;
                }
                replica.begin_tie();
            } else {
                self.read_other(channel, tick, item, &mut items.input, replica)?;
            }
        }
        if intake == Intake::Refused {
            self.unacknowledged(tick);
        }
        self.edits.trim();
        self.pieces.trim();
        self.check_memory().map(|()| intake)
    }

    /// Whether every delta in the rest of a chunk has its baseline. Nothing else is ever refused.
    #[inline(never)]
    fn can_apply_all(&mut self, tick: Tick, mut items: Items<'_>) -> Result<bool, DecodeError> {
        self.forms_ahead.copy_from(&self.forms);
        while let Some((channel, item)) = items.read()? {
            let input = &mut items.input;
            match item {
                Item::Delta(op) => {
                    let form = self.forms_ahead.read(op, input)?;
                    self.forms_ahead.skip(form, input)?;
                    if form.has_entries {
                        self.edits.read(input, self.config.max_bytes)?;
                    }
                    let slot = self.slots.awaiting(channel, tick);
                    if slot.is_some_and(|(it, _)| !it.states.takes_delta(form, tick)) {
                        return Ok(false);
                    }
                }
                Item::Whole => {
                    let shape = self.parse_whole(tick, input)?;
                    self.shapes.release(shape);
                }
                Item::Piece(piece) | Item::BundlePiece(piece) => {
                    input.skip(piece.bytes().len().saturating_mul(8))?
                }
                Item::NamedRemoval(_) => _ = read_id(input)?,
                Item::Tie => return Err(DecodeError::Invalid("tie: a chunk has one at most")),
                Item::Removal(_) | Item::Parting(_) | Item::Nothing => {}
            }
        }
        Ok(true)
    }

    /// Applies any one delta.
    fn read_delta(
        &mut self,
        channel: u32,
        tick: Tick,
        form: Form,
        input: &mut BitReader<'_>,
        replica: &mut impl Replica,
    ) -> Result<Intake, DecodeError> {
        let payload = input.clone();
        self.forms.skip(form, input)?;
        self.edits.clear();
        if form.has_entries {
            self.check_memory()?;
            self.edits.read(input, self.config.max_bytes)?;
        }
        let Some((slot, detail)) = self.slots.awaiting(channel, tick) else {
            return self.add_late_delta(channel, tick, form, payload).map(|()| Intake::Taken);
        };
        let shape = &self.shapes[slot.states.shape];
        if !self.forms.fit(form, shape) {
            return Err(INVALID_FORM);
        }
        self.edits.fit(shape)?;

        let (baseline, bytes_before) = (form.baseline(tick), slot.states.heap_bytes());
        if !slot.states.seek_baseline(form, tick) || !slot.states.make_room() {
            return Ok(Intake::Refused);
        }
        let (old, new) = slot.states.push_from_oldest(tick);
        let words = begin_delta(slot.states.words_mut(new), shape, form, &mut self.forecast);
        self.forms.apply(form, payload, words, &self.forecast)?;
        self.held_bytes += slot.states.heap_bytes() - bytes_before;
        if form.has_entries {
            self.held_bytes -= detail.heap_bytes();
            self.edits.merge(detail.tables(), &shape.tables, slot.facts);
            self.held_bytes += detail.heap_bytes();
        }
        slot.advance(baseline, tick);

        let (old, new) = (slot.states.words(old), slot.states.words(new));
        let (registry, edits) = (&self.registry, &self.edits);
        let tables = if form.has_entries { detail.received_tables() } else { &[] };
        let update = Update { slot, shape, registry, old, new, edits, tables, whole: None };
        replica.update(slot.index, &update).map(|()| Intake::Taken)
    }

    /// The game never sees a delta that was overtaken, but the server may yet take it as a baseline.
    #[cold]
    fn add_late_delta(
        &mut self,
        channel: u32,
        tick: Tick,
        form: Form,
        payload: BitReader<'_>,
    ) -> Result<(), DecodeError> {
        if !self.slots.is_past(channel, tick) {
            return Err(DecodeError::Invalid("delta for a channel with no actor"));
        }
        let Some(Slot { states, .. }) = self.slots.get_mut(channel) else { return Ok(()) };
        // Leaving a gap for a state that is here would refuse deltas that are sound.
        if form.last_change(tick).is_none_or(|change| states.has_any_in(change..=tick)) {
            return Ok(());
        }
        // It may be for an earlier shape.
        let shape = &self.shapes[states.shape];
        let can_decode = self.forms.fit(form, shape) && states.serves_late(form, tick);
        self.held_bytes -= states.heap_bytes();
        let late = states.add_late(tick, can_decode.then(|| form.baseline(tick)));
        let outcome = late.map_or(Ok(()), |state| {
            let words = begin_delta(state, shape, form, &mut self.forecast);
            self.forms.apply(form, payload, words, &self.forecast)
        });
        self.held_bytes += states.heap_bytes();
        outcome
    }

    #[inline]
    fn read_run(
        &mut self,
        tick: Tick,
        items: &mut Items<'_>,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        #[cfg(test)]
        if self.is_plain {
            return Ok(());
        }
        let Some(form) = self.forms.current.filter(Form::is_short) else { return Ok(()) };
        self.edits.clear();
        let Self { registry, shapes, slots, forms, forecast, edits, .. } = self;
        Run { registry, shapes, slots, forms, forecast, edits }.apply(form, tick, items, replica)
    }

    #[inline(never)]
    fn read_other(
        &mut self,
        channel: u32,
        tick: Tick,
        item: Item,
        input: &mut BitReader<'_>,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        match item {
            Item::Whole => self.read_whole(channel, tick, input, replica)?,
            Item::Piece(piece) => {
                self.read_piece(channel, tick - piece.age, piece, input, replica)?
            }
            Item::Removal(why) if !self.slots.is_past(channel, tick) => {
                self.remove(channel, tick, why, replica)
            }
            Item::NamedRemoval(why) => {
                let actor = read_id(input)?;
                if !self.slots.is_past(channel, tick) {
                    if !self.channels.contains_key(&actor) {
                        replica.remove_inherited(actor, why);
                    }
                    self.remove(channel, tick, why, replica);
                }
            }
            Item::BundlePiece(piece) => {
                self.read_bundle_piece(channel, tick - piece.age, piece, input, replica)?
            }
            // Its last state may be of this very tick.
            Item::Parting(why) if !self.slots.is_past(channel, tick + 1) => {
                let slot = self.slots.get(channel).filter(|slot| slot.is_open());
                slot.into_iter().for_each(|slot| replica.part(slot.index, why));
            }
            Item::Removal(_) | Item::Parting(_) | Item::Nothing => {}
            Item::Delta(_) | Item::Tie => unreachable!("the caller reads these"),
        }
        self.check_memory()
    }

    /// Reads a whole update into `whole` and `edits`. The caller becomes a user of its shape.
    fn parse_whole(
        &mut self,
        tick: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<ShapeId, DecodeError> {
        self.whole.head.read(&self.registry, tick, input)?;
        let id = self.shapes.acquire(&self.registry, &self.whole.head.components);
        self.whole.read_words(&self.shapes[id], input)?;
        self.edits.read(input, self.config.max_bytes)?;
        self.edits.fit(&self.shapes[id]).map(|()| id)
    }

    fn read_whole(
        &mut self,
        channel: u32,
        tick: Tick,
        input: &mut BitReader<'_>,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        let id = self.parse_whole(tick, input)?;
        if !self.slots.is_past(channel, tick) {
            return self.apply_whole(channel, tick, id, replica);
        }
        if let Some(slot) = self.slots.get_mut(channel) {
            self.held_bytes -= slot.states.heap_bytes();
            self.whole.add_late(slot, tick, id, &self.shapes[id]);
            self.held_bytes += slot.states.heap_bytes();
        }
        self.shapes.release(id);
        Ok(())
    }

    /// Applies the update that was just read. The channel becomes the user of its shape, `id`.
    #[inline]
    fn apply_whole(
        &mut self,
        channel: u32,
        tick: Tick,
        id: ShapeId,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        let (whole, (slot, detail)) = (&mut self.whole, self.slots.ensure(channel));
        whole.is_initial = !slot.is_open();
        match whole.head.spawn {
            Some((actor, kind)) if !slot.is_open() && !self.channels.contains_key(&actor) => {
                self.channels.insert(actor, channel);
                (detail.id, slot.index, slot.tick) =
                    (actor, replica.spawn(actor, kind), whole.head.tick);
            }
            Some((actor, _)) if !slot.is_open() || actor != detail.id => {
                return Err(DecodeError::Invalid("spawn of an actor or on a channel in use"));
            }
            None if !slot.is_open() => {
                return Err(DecodeError::Invalid("update for a channel with no actor"));
            }
            _ if whole.head.tick < slot.tick => {
                return Err(DecodeError::Invalid("tick of an update"));
            }
            _ => {}
        }

        self.held_bytes -= slot.states.heap_bytes() + detail.heap_bytes();
        whole.carry_over(slot, detail, &self.shapes[slot.states.shape], &self.shapes[id]);
        if whole.is_initial || (slot.states.shape, slot.facts) != (id, whole.head.facts) {
            slot.states.reset(tick, &self.shapes[id], &whole.new);
        } else {
            slot.states.push(tick, &whole.new);
        }
        self.shapes.release(std::mem::replace(&mut slot.states.shape, id));
        let shape = &self.shapes[id];
        self.edits.merge(detail.tables(), &shape.tables, whole.granted());
        self.held_bytes += slot.states.heap_bytes() + detail.heap_bytes();
        slot.pass(tick);
        (slot.facts, slot.rested_until, slot.tick) = (whole.head.facts, slot.tick, whole.head.tick);

        let (registry, edits, old, new) = (&self.registry, &self.edits, &whole.old, &whole.new);
        let tables = detail.received_tables();
        let update = Update { slot, shape, registry, old, new, edits, tables, whole: Some(whole) };
        replica.update(slot.index, &update)
    }

    /// Files a piece of the transfer of `tick`, and applies that if it is now complete.
    fn read_piece(
        &mut self,
        channel: u32,
        tick: Tick,
        piece: Piece,
        input: &mut BitReader<'_>,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        if piece.transfer_bytes > self.config.max_update_bytes {
            return Err(DecodeError::Invalid("update: it is over the receiver's size limit"));
        }
        let Some(bytes) = self.assemble(channel, tick, piece, input)? else { return Ok(()) };
        let body = &mut BitReader::new(&bytes);
        let removal = Removal::read(body)?;
        self.read_whole(channel, tick, body, replica)?;
        if let Some(why) = removal {
            self.remove(channel, tick, why, replica);
        } else if body.read_bool() == Ok(true) {
            let slot = self.slots.get(channel).filter(|slot| slot.is_open());
            slot.into_iter().for_each(|slot| replica.expect_destruction(slot.index));
        }
        self.pieces.bytes = bytes;
        Ok(())
    }

    /// Files a piece of the bundle of `tick`, and applies all its items if it is now complete.
    fn read_bundle_piece(
        &mut self,
        carrier: u32,
        tick: Tick,
        piece: Piece,
        input: &mut BitReader<'_>,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        if piece.transfer_bytes > self.config.max_bytes {
            return Err(OVER_MEMORY_LIMIT);
        }
        let Some(bytes) = self.assemble(carrier, tick, piece, input)? else { return Ok(()) };
        if self.slots.get(carrier).is_some_and(Slot::is_open) {
            return Err(DecodeError::Invalid("bundle on a channel in use"));
        }
        // With no actor there, this only keeps a late piece from starting it again.
        self.remove(carrier, tick, Removal::Destroyed, replica);
        replica.begin_tie();
        let mut items = Items::new(&bytes);
        while let Some((channel, item)) = items.read()? {
            self.check_channel(channel)?;
            if matches!(item, Item::Delta(_) | Item::Tie | Item::BundlePiece(_)) {
                return Err(DecodeError::Invalid("kind of item in a bundle"));
            }
            self.read_other(channel, tick, item, &mut items.input, replica)?;
        }
        Ok(())
    }

    /// Files a piece. Returns its transfer if that is now complete.
    fn assemble(
        &mut self,
        channel: u32,
        tick: Tick,
        piece: Piece,
        input: &mut BitReader<'_>,
    ) -> Result<Option<Vec<u8>>, DecodeError> {
        self.pieces.bytes.clear();
        input.read_bytes(piece.bytes().len(), &mut self.pieces.bytes)?;
        if self.slots.is_past(channel, tick) || !self.pieces.add(channel, tick, piece)? {
            return Ok(None);
        }
        self.pieces.supersede(channel, tick);
        Ok(Some(std::mem::take(&mut self.pieces.bytes)))
    }

    /// Closes a channel, whose spawn may never have arrived.
    fn remove(&mut self, channel: u32, tick: Tick, why: Removal, replica: &mut impl Replica) {
        self.pieces.supersede(channel, tick);
        let (slot, detail) = self.slots.ensure(channel);
        slot.pass(tick);
        if slot.is_open() {
            self.shapes.release(slot.states.shape);
            self.held_bytes -= slot.states.heap_bytes() + detail.heap_bytes();
            slot.states.clear();
            detail.rare = None;
            self.held_bytes += slot.states.heap_bytes();
            self.channels.remove(&detail.id);
            shrink_map_if_sparse(&mut self.channels);
            replica.remove(slot.index, detail.id, why);
        }
        self.held_bytes -= self.slots.vacate(channel);
    }

    #[inline]
    fn check_channel(&self, channel: u32) -> Result<(), DecodeError> {
        let over = DecodeError::Invalid("channel: it is over the receiver's actor limit");
        if channel < self.config.max_actors { Ok(()) } else { Err(over) }
    }

    fn check_memory(&self) -> Result<(), DecodeError> {
        let tables = self.slots.heap_bytes() + self.shapes.heap_bytes() + self.pieces.heap_bytes();
        if self.held_bytes + tables > self.config.max_bytes {
            Err(OVER_MEMORY_LIMIT)
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").field("held", &self.channels.len()).finish_non_exhaustive()
    }
}
