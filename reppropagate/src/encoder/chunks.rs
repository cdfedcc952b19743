//! The chunks staged for one connection, and what each of them holds.

use super::cases::Cases;
use super::cursor::{Cursor, INLINE_BITS, gamma};
use super::forms::{Classes, FormId};
use super::reruns::{MIN_CHANNELS, Reruns};
use super::run::Run;
use crate::Source;
use crate::pairs::{PAGE, Pair, Pairs, Updated};
use crate::wire::{Op, Stamp, gamma_bits};
use repnet_netcore::memory::Trim;
use repnet_netcore::{BitReader, BitWriter};
use std::ops::Range;

/// Something in a chunk other than an update.
#[derive(Clone, Debug)]
pub(crate) enum Note {
    Removal {
        channel: u32,
    },
    Piece {
        channel: u32,
        stamp: Stamp,
        blocks: Range<u32>,
    },
    /// All of a transfer, which is on its way in other pieces too.
    Repeat {
        channel: u32,
        stamp: Stamp,
    },
    Exit(Exit),
}

/// A closing channel's part in a tied change: any last state, and then a removal or a parting.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exit {
    pub(crate) channel: u32,
    pub(crate) is_removal: bool,
}

/// Where a chunk starts in each of the lists.
#[derive(Clone, Copy, Debug, Default)]
struct Start {
    byte: usize,
    updates: usize,
    notes: usize,
    forms: usize,
}

/// How far the last chunk has got.
#[derive(Clone, Copy, Debug, Default)]
struct Position {
    cursor: Cursor,
    /// The chunk ends here at the latest, in bits. Zero if no chunk is open.
    limit: usize,
    /// The channel that a gap of zero stands for.
    next: u32,
    form: Option<FormId>,
    has_tie: bool,
    is_dense: bool,
}

/// A point to which staging can be undone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Checkpoint {
    position: Position,
    chunks: usize,
    lists: Start,
}

/// How an item begins, after its gap.
#[derive(Clone, Copy)]
enum Opening {
    /// Its bits have their own [`Op`].
    Bare,
    Same,
    Earlier(u32),
    /// With the op that spells it.
    New(Op),
}

#[derive(Debug, Default)]
pub(crate) struct Chunks {
    buffer: Vec<u8>,
    starts: Vec<Start>,
    position: Position,
    /// Whether a chunk turns dense as it spells a form.
    pub(crate) wants_dense: bool,
    updates: Vec<Updated>,
    /// Entries of `updates` before this one must stay as they are.
    sealed_updates: usize,
    notes: Vec<Note>,
    /// The forms that were spelled.
    forms: Vec<FormId>,
    chunk_bytes: usize,
    overhead_bytes: usize,
}

impl Chunks {
    pub(super) fn reset(&mut self, chunk_bytes: usize, overhead_bytes: usize) {
        self.undo(Checkpoint { position: Position::default(), chunks: 0, lists: Start::default() });
        (self.chunk_bytes, self.overhead_bytes) = (chunk_bytes, overhead_bytes);
        self.wants_dense = false;
    }

    /// Gives back memory. No chunk may be staged.
    pub(super) fn trim(&mut self, trim: Trim) {
        assert!(self.starts.is_empty(), "chunks are trimmed between two stagings");
        self.buffer.clear();
        trim.vec(&mut self.buffer);
        trim.vec(&mut self.starts);
        trim.vec(&mut self.updates);
        trim.vec(&mut self.notes);
        trim.vec(&mut self.forms);
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len()
    }

    pub(crate) fn chunk_bits(&self) -> usize {
        self.chunk_bytes * 8
    }

    /// What is left of the open chunk.
    pub(crate) fn free_bits(&self) -> usize {
        self.position.limit.saturating_sub(self.position.cursor.bits)
    }

    /// The size of all chunks, with their overhead.
    #[inline]
    pub(crate) fn cost_bytes(&self) -> usize {
        let overhead = self.starts.len().saturating_mul(self.overhead_bytes);
        self.position.cursor.bits.div_ceil(8).saturating_add(overhead)
    }

    fn ends(&self) -> Start {
        Start {
            byte: self.position.cursor.bits.div_ceil(8),
            updates: self.updates.len(),
            notes: self.notes.len(),
            forms: self.forms.len(),
        }
    }

    /// A chunk's bytes, updates and notes. All are empty if there is no such chunk.
    pub(crate) fn get(&self, chunk: usize) -> (&[u8], &[Updated], &[Note]) {
        let bound = |chunk| self.starts.get(chunk).copied().unwrap_or_else(|| self.ends());
        let (from, to): (Start, Start) = (bound(chunk), bound(chunk.saturating_add(1)));
        let updates = &self.updates[from.updates..to.updates];
        (&self.buffer[from.byte..to.byte], updates, &self.notes[from.notes..to.notes])
    }

    pub(crate) fn updates(&self, since: Checkpoint) -> &[Updated] {
        &self.updates[since.lists.updates..]
    }

    pub(crate) fn checkpoint(&mut self) -> Checkpoint {
        self.sealed_updates = self.updates.len();
        Checkpoint { position: self.position, chunks: self.starts.len(), lists: self.ends() }
    }

    pub(crate) fn undo(&mut self, to: Checkpoint) {
        self.position = to.position;
        self.starts.truncate(to.chunks);
        self.updates.truncate(to.lists.updates);
        self.notes.truncate(to.lists.notes);
        self.forms.truncate(to.lists.forms);
        self.sealed_updates = self.updates.len();
        to.position.cursor.trim(&mut self.buffer);
    }

    /// Makes the next item start a chunk.
    pub(crate) fn close(&mut self) {
        self.position.limit = 0;
    }

    fn open(&mut self) {
        let start = self.ends();
        let end = start.byte + self.chunk_bytes;
        if self.buffer.len() < end + 8 {
            self.buffer.resize(end + 8, 0);
        }
        self.starts.push(start);
        self.sealed_updates = start.updates;
        let cursor = Cursor { bits: start.byte * 8, partial: 0 };
        self.position = Position { cursor, limit: end * 8, ..Position::default() };
    }

    /// Sees to it that a chunk is open, whose items from here on are applied together.
    pub(crate) fn begin_tie(&mut self) {
        if self.free_bits() < (self.gap_bits(0) + Op::Tie.bits()) as usize {
            self.open();
        }
        if !std::mem::replace(&mut self.position.has_tie, true) {
            self.put_gap(0);
            self.put_op(Op::Tie);
        }
    }

    /// Records that the open chunk updates this channel.
    #[inline]
    pub(crate) fn record_channel(&mut self, channel: u32, reach: u8) {
        let (page, channels) = (channel / PAGE as u32, 1 << (channel % PAGE as u32));
        self.record(Updated { page, channels, reach });
    }

    #[inline]
    fn record(&mut self, new: Updated) {
        match self.updates[self.sealed_updates..].last_mut() {
            Some(last) if (last.page, last.reach) == (new.page, new.reach) => {
                last.channels |= new.channels
            }
            _ => self.updates.push(new),
        }
    }

    /// Records that the open chunk holds something other than an update.
    pub(crate) fn note(&mut self, note: Note) {
        self.notes.push(note);
    }

    /// A run into the open chunk, if that has a form. Its channels count from `base`.
    #[inline(always)]
    fn begin_run<'a>(
        &'a mut self,
        (source, cases): (&'a Source, &'a mut Cases),
        like: Pair,
        base: u32,
    ) -> Option<Run<'a>> {
        let Position { cursor, limit: limit @ 1.., next, form: Some(form), is_dense, .. } =
            self.position
        else {
            return None;
        };
        let (limit_bits, window) = (self.chunk_bits(), &mut self.buffer[..limit / 8]);
        let next = next.wrapping_sub(base);
        Some(Run { source, cases, like, form, is_dense, limit_bits, window, cursor, next })
    }

    /// Stages the deltas of a page's `due` channels, which have the same facts and acknowledged tick,
    /// for as long as they are in the current form and fit the chunk. Returns the channels that are left.
    #[inline]
    pub(super) fn run(
        &mut self,
        (source, cases, reruns): (&Source, &mut Cases, &mut Reruns),
        page: u32,
        pairs: &Pairs,
        due: u64,
    ) -> u64 {
        let (base, like) = (page * PAGE as u32, pairs.get(due.trailing_zeros() as usize));
        let reach = cases.reach_after(like.acked);
        let Some(mut run) = self.begin_run((source, cases), like, base) else { return due };
        let left = match (due.count_ones() >= MIN_CHANNELS).then(|| reruns.of_page(page as usize)) {
            Some(Some(rerun)) => run.copy_with(rerun, pairs, due),
            _ => run.copy(pairs, due),
        };
        (self.position.cursor, self.position.next) = (run.cursor, run.next.wrapping_add(base));
        if left != due {
            self.record(Updated { page, channels: due ^ left, reach });
        }
        left
    }

    /// Like [`run`](Self::run), for a cohort of channels in any pages. It takes those that it stages out
    /// of that, and returns how many of its entries are then empty.
    #[inline]
    pub(super) fn run_cohort(
        &mut self,
        from: (&Source, &mut Cases),
        pages: &[Pairs],
        (acked, cohort): (Stamp, &mut [Updated]),
    ) -> usize {
        let (start, reach) = (self.updates.len(), from.1.reach_after(acked));
        self.updates.extend(cohort.iter().map(|&entry| Updated { reach, ..entry }));
        let mut emptied = 0;
        if let Some(mut run) = self.begin_run(from, Pair { acked, ..Pair::default() }, 0) {
            emptied = run.copy_cohort(pages, cohort);
            (self.position.cursor, self.position.next) = (run.cursor, run.next);
        }
        self.updates.truncate(start + emptied + 1);
        if let Some((last, left)) = self.updates.last_mut().zip(cohort.get(emptied)) {
            last.channels ^= left.channels;
            self.updates.pop_if(|last| last.channels == 0);
        }
        emptied
    }

    /// Writes all of an item up to its `body_bits`, in a new chunk if it does not fit the open
    /// one. Returns false if it would not fit a new one either.
    #[inline]
    pub(super) fn begin_item(
        &mut self,
        channel: u32,
        form: Option<FormId>,
        body_bits: usize,
        forms: &Classes,
    ) -> bool {
        let mut opening = self.opening(form, forms);
        let is_next = |it: &Self, opening| {
            it.position.is_dense && channel == it.position.next && matches!(opening, Opening::Same)
        };
        let gap_bits = match channel.checked_sub(self.position.next) {
            Some(_) if is_next(self, opening) => 0,
            Some(gap) => self.gap_bits(gap),
            None => self.gap_bits(0) + Op::Restart.bits() + self.gap_bits(channel),
        };
        let size = |gap_bits: u32, opening| {
            let spelled = || form.map_or(0, |form| forms.get(form).spelled.len_bits());
            let opening_bits = match opening {
                Opening::Bare => 0,
                Opening::Same => Op::SameForm.bits() as usize,
                Opening::Earlier(at) => (Op::EarlierForm.bits() + gamma_bits(at)) as usize,
                Opening::New(op) => op.bits() as usize + spelled(),
            };
            gap_bits as usize + opening_bits + body_bits
        };
        if size(gap_bits, opening) > self.free_bits() {
            opening = form.map_or(Opening::Bare, |_| self.new_form(false));
            if size(gamma_bits(channel), opening) > self.chunk_bits() {
                return false;
            }
            self.open();
        }

        if channel < self.position.next {
            self.put_gap(0);
            self.put_op(Op::Restart);
            self.position.next = 0;
        }
        // In a dense chunk, the bit of that op is all the head that the next channel needs.
        if !is_next(self, opening) {
            self.put_gap(channel - self.position.next);
        }
        self.position.next = channel + 1;
        let Some(form) = form else { return true };
        self.position.form = Some(form);
        match opening {
            Opening::Bare | Opening::Same => self.put_op(Op::SameForm),
            Opening::Earlier(at) => {
                self.put_op(Op::EarlierForm);
                self.put_gamma(at);
            }
            Opening::New(op) => {
                self.put_op(op);
                self.put_all(&forms.get(form).spelled);
                self.forms.push(form);
                self.position.is_dense |= op == Op::NewDenseForm;
            }
        }
        true
    }

    #[inline]
    fn opening(&self, form: Option<FormId>, forms: &Classes) -> Opening {
        let Some(form) = form else { return Opening::Bare };
        if self.position.form == Some(form) {
            return Opening::Same;
        }
        // Different classes often settle on one form.
        let spelled = forms.get(form).spelled.as_bytes();
        let is_alike = |&other: &FormId| forms.get(other).spelled.as_bytes() == spelled;
        if self.position.form.as_ref().is_some_and(is_alike) {
            return Opening::Same;
        }
        let earlier = &self.forms[self.starts.last().map_or(0, |start| start.forms)..];
        earlier
            .iter()
            .position(is_alike)
            .map_or(self.new_form(self.position.is_dense), |at| Opening::Earlier(at as u32))
    }

    #[inline]
    pub(super) fn put(&mut self, value: u64, len: u32) {
        let has_room = self.position.cursor.put_item(&mut self.buffer, (0, 0), (value, len));
        assert!(has_room, "an item is measured before it is written");
    }

    /// Writes a gap that is not the whole head of an item.
    #[inline]
    fn put_gap(&mut self, gap: u32) {
        let ((code, len), prefix) = (gamma(gap), u32::from(self.position.is_dense));
        self.put(code << prefix, len + prefix);
    }

    #[inline]
    fn gap_bits(&self, gap: u32) -> u32 {
        gamma_bits(gap) + u32::from(self.position.is_dense)
    }

    #[inline]
    fn new_form(&self, is_dense: bool) -> Opening {
        Opening::New(if self.wants_dense && !is_dense { Op::NewDenseForm } else { Op::NewForm })
    }

    #[inline]
    fn put_op(&mut self, op: Op) {
        self.put(op.code(), op.bits());
    }

    #[inline]
    fn put_gamma(&mut self, value: u32) {
        let (code, len) = gamma(value);
        self.put(code, len);
    }

    pub(super) fn put_all(&mut self, bits: &BitWriter) {
        self.put_slice(bits.as_bytes(), bits.len_bits());
    }

    pub(super) fn put_slice(&mut self, bytes: &[u8], len_bits: usize) {
        for done in (0..len_bits).step_by(INLINE_BITS as usize) {
            let len = (len_bits - done).min(INLINE_BITS as usize) as u32;
            self.put(BitReader::new(&bytes[done / 8..]).peek() & ((1 << len) - 1), len);
        }
    }
}
